//! Priors that stay in their family, and the observations that keep them there.

use mutua_core::{Error, Field, LnFn, Points, Result};
use mutua_densities::{
    BayesianProduct, Beta, Dirichlet, Family, Gamma, NormalInverseGamma, NormalInverseWishart,
};
use mutua_numerics::{Matrix, Real};

/// A family of priors that the updating map preserves (A. Mori, *Global Geometry of Bayesian
/// Statistics*, §2.3). The observation `O` is also the likelihood that a [`Belief`](super::Belief)
/// takes, so both ways give one posterior.
///
/// ```
/// use mutua_learning::{Conjugate, Trials, densities::Beta};
///
/// let posterior = Beta::new(1.0, 1.0)?.update(&Trials { successes: 7.0, failures: 3.0 })?;
/// assert_eq!(posterior, Beta::new(8.0, 4.0)?);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
pub trait Conjugate<O: Field>: Family {
    /// The posterior.
    ///
    /// # Errors
    /// The observation has a negative count, a number that is not finite, or the wrong size.
    fn update(&self, observation: &O) -> Result<Self>;
}

/// Outcomes of trials with a chance `p` of success: the likelihood `p^successes (1 − p)^failures`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Trials {
    /// How many succeeded.
    pub successes: f64,
    /// How many failed.
    pub failures: f64,
}

/// Events that come at a rate `λ`: the likelihood `λ^count exp(−λ exposure)`. It serves for Poisson
/// counts and for exponential waiting times.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Events {
    /// How many came.
    pub count: f64,
    /// For how long they were awaited.
    pub exposure: f64,
}

/// How often each class was drawn: the likelihood `Π pₖ^votesₖ` on the simplex.
#[derive(Debug, Clone, PartialEq)]
pub struct Votes(pub Vec<f64>);

/// One point from a normal whose mean and variance are both unknown. The likelihood is a function
/// of the mean and then the variance, or the upper triangle of the covariance.
#[derive(Debug, Clone, PartialEq)]
pub struct Draw(pub Vec<f64>);

/// A measurement with its error, such as a normal or a von Mises: its density is the likelihood.
#[derive(Debug, Clone, PartialEq)]
pub struct Measured<F>(pub F);

fn amount(name: &str, value: f64) -> Result<f64> {
    if value >= 0.0 && value.is_finite() {
        Ok(value)
    } else {
        Err(Error::invalid_parameter(name, "zero or positive, and finite", value))
    }
}

fn check_size(what: &str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::InvalidInput(format!("{what} has {found} entries, but the prior has {expected}")))
}

/// `ln x^power`, where `0⁰` is 1.
fn ln_power(x: f64, power: f64) -> f64 {
    if power == 0.0 { 0.0 } else { power * x.ln() }
}

impl Field for Trials {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        LnFn(|p: &[f64]| ln_power(p[0], self.successes) + ln_power(1.0 - p[0], self.failures))
            .ln_values(points, values);
    }
}

impl Conjugate<Trials> for Beta {
    fn update(&self, trials: &Trials) -> Result<Self> {
        let alpha = self.alpha() + amount("successes", trials.successes)?;
        Self::new(alpha, self.beta() + amount("failures", trials.failures)?)
    }
}

impl Field for Events {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        LnFn(|rate: &[f64]| ln_power(rate[0], self.count) - rate[0] * self.exposure)
            .ln_values(points, values);
    }
}

impl Conjugate<Events> for Gamma {
    fn update(&self, events: &Events) -> Result<Self> {
        let shape = self.shape() + amount("count", events.count)?;
        Self::new(shape, self.rate() + amount("exposure", events.exposure)?)
    }
}

impl Field for Votes {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        if points.width() != self.0.len() {
            return values.fill(f64::NAN);
        }
        LnFn(|p: &[f64]| p.iter().zip(&self.0).map(|(&p, &votes)| ln_power(p, votes)).sum())
            .ln_values(points, values);
    }
}

impl Conjugate<Votes> for Dirichlet {
    fn update(&self, Votes(votes): &Votes) -> Result<Self> {
        check_size("the list of votes", votes.len(), self.classes())?;
        let sums =
            self.alpha().iter().zip(votes).map(|(a, &votes)| Ok(a + amount("votes", votes)?));
        Self::new(&sums.collect::<Result<Vec<f64>>>()?)
    }
}

impl Field for Draw {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        let size = self.0.len();
        if points.width() != size * (size + 3) / 2 {
            return values.fill(f64::NAN);
        }
        let ln_density = |x: &[f64]| {
            let factor = Matrix::from_upper_triangle(size, &x[size..]).cholesky();
            let white = factor.solve_lower(Matrix::from_fn(size, 1, |i, _| self.0[i] - x[i]));
            -0.5 * (white.dot(&white) + size as f64 * f64::ln_2pi()) - factor.ln_diagonal_product()
        };
        LnFn(ln_density).ln_values(points, values);
    }
}

impl Conjugate<Draw> for NormalInverseGamma {
    fn update(&self, Draw(point): &Draw) -> Result<Self> {
        check_size("the point", point.len(), 1)?;
        let (gap, count) = (point[0] - self.mean(), self.count() + 1.0);
        let scale = self.scale() + 0.5 * self.count() / count * gap * gap;
        Self::new(self.mean() + gap / count, count, self.shape() + 0.5, scale)
    }
}

impl Conjugate<Draw> for NormalInverseWishart {
    fn update(&self, Draw(point): &Draw) -> Result<Self> {
        check_size("the point", point.len(), self.dimension())?;
        let gaps: Vec<f64> = point.iter().zip(self.mean()).map(|(x, mean)| x - mean).collect();
        let (count, earlier) = (self.count() + 1.0, self.scale());
        let mean: Vec<f64> =
            self.mean().iter().zip(&gaps).map(|(m, gap)| m + gap / count).collect();
        let entry =
            |i: usize, j: usize| earlier[(i, j)] + self.count() / count * (gaps[i] * gaps[j]);
        let row = |i: usize| (0..gaps.len()).map(|j| entry(i, j)).collect();
        let scale: Vec<Vec<f64>> = (0..gaps.len()).map(row).collect();
        Self::new(&mean, count, self.df() + 1.0, &scale)
    }
}

impl<F: Family> Field for Measured<F> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        if self.0.ln_densities(points, &mut values[..points.count()]).is_err() {
            values.fill(f64::NAN);
        }
    }
}

impl<F: Family + BayesianProduct> Conjugate<Measured<F>> for F {
    fn update(&self, Measured(measurement): &Measured<F>) -> Result<Self> {
        self.bayesian_product(measurement)
    }
}
