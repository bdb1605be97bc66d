//! Seeded inputs. Scales and shapes are log-uniform.

use std::io::{self, Write};

use mutua::densities::{
    Beta, Categorical, DiagonalNormal, Dirichlet, Distribution, Gamma, Laplace, LogNormal, Mixture,
    MultivariateNormal, Normal, Poisson, StudentT, Weibull,
};
use mutua::numerics::Matrix;
use mutua::numerics::special::ln_gamma;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Two distributions to compare.
pub type Pair = (Distribution, Distribution);

/// A source of workloads.
#[derive(Debug)]
pub struct Draw(StdRng);

fn valid<F: Into<Distribution>>(member: mutua::Result<F>) -> Distribution {
    member.expect("the drawn parameters are in range").into()
}

impl Draw {
    /// The source that this seed fixes.
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    /// `count` pairs of the workload with this name.
    pub fn pairs(&mut self, workload: &str, count: usize) -> Vec<Pair> {
        let mut pair = || match workload {
            "positive" => self.positive_pair(),
            "kinked" => (self.member("normal"), self.member("laplace")),
            _ => (self.member(workload), self.member(workload)),
        };
        (0..count).map(|_| pair()).collect()
    }

    /// `count` distributions of the workload with this name.
    pub fn members(&mut self, workload: &str, count: usize) -> Vec<Distribution> {
        (0..count).map(|_| self.member(workload)).collect()
    }

    /// A name may end in a size: `mvn8` has eight dimensions, and `mixtures2` two components.
    fn member(&mut self, workload: &str) -> Distribution {
        let kind = workload.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let size = workload[kind.len()..].parse().unwrap_or(5);
        match kind {
            "normal" => valid(Normal::new(self.uniform(5.0), self.scale(0.3, 2.0))),
            "far_normal" => valid(Normal::new(1e6 + self.uniform(1e-3), self.scale(3e-4, 2e-3))),
            "mixtures" => {
                let weights = self.shares(&vec![2.0; size]);
                valid(Mixture::new(&weights, self.members("normal", size)))
            }
            "student" => {
                valid(StudentT::new(self.uniform(3.0), self.scale(0.3, 3.0), self.scale(1.0, 30.0)))
            }
            "laplace" => valid(Laplace::new(self.uniform(5.0), self.scale(0.3, 2.0))),
            "poisson" => valid(Poisson::new(self.scale(0.5, 50.0))),
            "weibull" => valid(Weibull::new(self.scale(1.0, 3.0), self.scale(0.5, 2.0))),
            "gamma" => valid(Gamma::new(self.shape(), self.scale(0.2, 5.0))),
            "gamma_distance" => valid(Gamma::new(self.shape(), self.scale(0.5, 20.0))),
            "beta" | "beta_distance" => valid(Beta::new(self.shape(), self.shape())),
            "dirichlet_distance" => valid(Dirichlet::new(&[(); 5].map(|()| self.shape()))),
            "categorical" => valid(Categorical::new(&self.shares(&vec![1.0; size]))),
            "diagonal" => {
                let (means, sds): (Vec<_>, Vec<_>) =
                    (0..size).map(|_| (self.gaussian(), self.scale(0.5, 2.0))).unzip();
                valid(DiagonalNormal::new(&means, &sds))
            }
            "mvn" => self.multivariate_normal(size),
            _ => panic!("no workload is called {workload}"),
        }
    }

    /// A standard normal mean, and a Wishart(2d) covariance whose mean is ½ to 2 times the identity.
    fn multivariate_normal(&mut self, dimension: usize) -> Distribution {
        let size = (self.scale(0.5, 2.0) / (2 * dimension) as f64).sqrt();
        let root = Matrix::from_fn(dimension, 2 * dimension, |_, _| size * self.gaussian());
        let covariance: Vec<_> = root.times(&root.transpose()).upper_triangle().collect();
        let mean: Vec<_> = (0..dimension).map(|_| self.gaussian()).collect();
        valid(MultivariateNormal::from_upper_triangle(&mean, &covariance))
    }

    /// A gamma, and a log-normal or a Weibull whose mean and relative spread are within 1.5 times its own.
    fn positive_pair(&mut self) -> Pair {
        let (shape, rate) = (self.shape(), self.scale(0.2, 5.0));
        let mean = shape / rate * self.scale(1.0 / 1.5, 1.5);
        let variation = self.scale(1.0 / 1.5, 1.5) / shape.sqrt();
        let q = if self.0.random() {
            let variance = (variation * variation).ln_1p();
            valid(LogNormal::new(mean.ln() - variance / 2.0, variance.sqrt()))
        } else {
            let shape = variation.powf(-1.086); // Justus's approximation.
            valid(Weibull::new(shape, mean / ln_gamma(1.0 + 1.0 / shape).exp()))
        };
        (valid(Gamma::new(shape, rate)), q)
    }

    /// The means and sds of estimates of one quantity, with some scatter beyond their error bars.
    pub fn normal_rows(&mut self, count: usize) -> [Vec<f64>; 2] {
        let (means, sds) = self.estimates().take(count).unzip();
        [means, sds]
    }

    fn estimates(&mut self) -> impl Iterator<Item = (f64, f64)> {
        let centre = self.uniform(5.0);
        std::iter::repeat_with(move || {
            let sd = self.scale(0.3, 2.0);
            (centre + sd.hypot(0.5) * self.gaussian(), sd)
        })
    }

    /// Writes [`normal_rows`](Self::normal_rows) as a table, with every digit.
    ///
    /// # Errors
    /// Those of `output`.
    pub fn write_normal_rows(&mut self, count: usize, output: impl Write) -> io::Result<()> {
        let mut output = io::BufWriter::new(output);
        writeln!(output, "mean,sd")?;
        self.estimates().take(count).try_for_each(|(mean, sd)| writeln!(output, "{mean},{sd}"))?;
        output.flush()
    }

    /// Writes five votes on each item, by 150 annotators who know its class with a chance of 0.3 to 0.9.
    ///
    /// # Errors
    /// Those of `output`.
    pub fn write_votes(&mut self, count: usize, mut output: impl Write) -> io::Result<()> {
        writeln!(output, "item,annotator,label")?;
        (0..count).try_for_each(|vote| {
            let (item, annotator) = (vote / 5, 5 * self.0.random_range(0..30) + vote % 5);
            let knows = self.0.random_bool(0.3 + 0.004 * annotator as f64);
            let label = if knows { item % 4 } else { self.0.random_range(0..4) };
            writeln!(output, "{item},{annotator},{label}")
        })
    }

    /// Soft labels over four classes, scattered about one centre.
    pub fn simplex_rows(&mut self, count: usize) -> Vec<Vec<f64>> {
        let alpha: Vec<_> = self.shares(&[5.0; 4]).iter().map(|share| 20.0 * share).collect();
        (0..count).map(|_| self.shares(&alpha)).collect()
    }

    fn uniform(&mut self, reach: f64) -> f64 {
        self.0.random_range(-reach..reach)
    }

    fn gaussian(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    fn scale(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low.ln()..high.ln()).exp()
    }

    fn shape(&mut self) -> f64 {
        self.scale(0.5, 20.0)
    }

    /// A Dirichlet draw.
    fn shares(&mut self, alpha: &[f64]) -> Vec<f64> {
        let gamma = |shape| rand_distr::Gamma::new(shape, 1.0).expect("the shape is positive");
        let draws: Vec<f64> = alpha.iter().map(|&shape| self.0.sample(gamma(shape))).collect();
        let total: f64 = draws.iter().sum();
        draws.iter().map(|draw| draw / total).collect()
    }
}
