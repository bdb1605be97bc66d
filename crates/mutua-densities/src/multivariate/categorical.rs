//! The categorical family.

mod shortcuts;

use mutua_core::Error;
use mutua_numerics::DoubleDouble;
use mutua_numerics::special::mass_divergence;
use rand::RngExt;

use super::prelude::*;
use crate::{DefaultVolume, Value};

/// The lowest finite logarithm of a probability, well inside the range of extended precision.
const LOWEST_LOGARITHM: f64 = -1e15;

/// One of the classes `0, …, K − 1`, each with its probability.
///
/// Its natural parameters are all `K` logarithms of the probabilities, to which any constant may be
/// added, and its sufficient statistic is 1 for the class drawn and 0 for the others.
///
/// ```
/// use mutua_densities::Categorical;
///
/// let thirds = Categorical::new(&[0.33, 0.33, 0.33])?;
/// assert!((thirds.probabilities()[0] - 1.0 / 3.0).abs() < 1e-15);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Categorical {
    probabilities: Vec<f64>,
    given: Given,
}

/// What the caller gave. Renormalising it rounds, which would spoil the divergence from a neighbour.
#[derive(Debug, Clone, PartialEq)]
enum Given {
    /// The probabilities themselves, with this sum.
    Probabilities(DoubleDouble),
    /// Numbers in proportion to them, with this sum.
    Shares(Vec<f64>, DoubleDouble),
    /// The logarithms of such numbers, and of their sum.
    Logarithms(Vec<f64>, f64),
}

impl Categorical {
    /// The distribution with these `probabilities`, renormalised. Any of them may be 0.
    ///
    /// # Errors
    /// One is negative or not finite, their sum is not within 0.02 of 1, or there are more than
    /// [`MAX_CLASSES`](crate::MAX_CLASSES).
    pub fn new(probabilities: &[f64]) -> Result<Self> {
        checks::classes("probabilities", probabilities.len(), 1)?;
        let total = checks::total_of_shares("probabilities", probabilities)?;
        let given = probabilities.to_vec();
        Ok(match checks::renormalised(probabilities, total.value()) {
            Some(probabilities) => Self { probabilities, given: Given::Shares(given, total) },
            None => Self { probabilities: given, given: Given::Probabilities(total) },
        })
    }

    /// The distribution in which each of the `classes` is equally probable.
    ///
    /// # Errors
    /// There are none, or more than [`MAX_CLASSES`](crate::MAX_CLASSES).
    pub fn uniform(classes: usize) -> Result<Self> {
        checks::classes("probabilities", classes, 1)?;
        Self::new(&vec![1.0 / classes as f64; classes])
    }

    /// The distribution whose probabilities are in proportion to `counts`, such as votes.
    ///
    /// ```
    /// let votes = mutua_densities::Categorical::from_counts(&[6.0, 2.0, 0.0])?;
    /// assert_eq!(votes.probabilities(), [0.75, 0.25, 0.0]);
    /// # Ok::<(), mutua_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// One is negative or not finite, their sum is zero or overflows, or there are more than
    /// [`MAX_CLASSES`](crate::MAX_CLASSES).
    pub fn from_counts(counts: &[f64]) -> Result<Self> {
        checks::classes("counts", counts.len(), 1)?;
        let total = checks::positive_total("counts", counts)?;
        Self::new(&counts.iter().map(|count| count / total).collect::<Vec<_>>())
    }

    /// The distribution whose probabilities have these logarithms. Divergences keep their meaning
    /// when a probability is too small for `f64`.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or a logarithm is finite and below −1e15.
    pub fn from_ln_probabilities(ln_probabilities: &[f64]) -> Result<Self> {
        const NAME: &str = "ln_probabilities";
        checks::classes(NAME, ln_probabilities.len(), 1)?;
        checks::each(NAME, ln_probabilities, "between -1e15 and 0, or -inf", |entry| {
            (LOWEST_LOGARITHM..0.1).contains(&entry) || entry == f64::NEG_INFINITY
        })?;
        let shares: Vec<f64> = ln_probabilities.iter().map(|entry| entry.exp()).collect();
        // Taking 1 from the largest term keeps the digits of a sum that is barely more than that term.
        let largest = index_of_largest(ln_probabilities);
        let terms = shares.iter().enumerate().filter(|&(i, _)| i != largest);
        let excess = terms
            .fold(DoubleDouble::from(ln_probabilities[largest].exp_m1()), |sum, (_, &share)| {
                sum + share
            })
            .value();
        checks::near_one(NAME, "have exponentials that sum to", 1.0 + excess)?;
        Ok(Self {
            probabilities: checks::renormalised(&shares, 1.0 + excess).unwrap_or(shares),
            given: Given::Logarithms(ln_probabilities.to_vec(), excess.ln_1p()),
        })
    }

    /// The softmax of `logits`: probabilities in proportion to their exponentials. `−∞` gives 0.
    ///
    /// # Errors
    /// One is NaN or `+∞`, all are `−∞`, or [`from_ln_probabilities`](Self::from_ln_probabilities) fails.
    pub fn from_logits(logits: &[f64]) -> Result<Self> {
        checks::each("logits", logits, "finite, or -inf", |logit| logit < f64::INFINITY)?;
        let largest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if largest.is_infinite() {
            return Err(Error::InvalidInput("at least one of the logits must be finite".into()));
        }
        let ln_total = logits.iter().map(|logit| (logit - largest).exp()).sum::<f64>().ln();
        Self::from_ln_probabilities(
            &logits.iter().map(|logit| logit - largest - ln_total).collect::<Vec<_>>(),
        )
    }

    /// The probability of each class. One that is too small for `f64` is 0 here.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// The logarithm of each probability, which is `−∞` only for a class that cannot occur.
    pub fn ln_probabilities(&self) -> Vec<f64> {
        match &self.given {
            Given::Logarithms(entries, ln_total) => {
                entries.iter().map(|entry| entry - ln_total).collect()
            }
            _ => self.probabilities.iter().map(|p| p.ln()).collect(),
        }
    }

    /// How many classes there are.
    pub fn classes(&self) -> usize {
        self.probabilities.len()
    }

    /// Whether a class that can occur has lost digits of its probability to underflow.
    pub fn underflows(&self) -> bool {
        let Given::Logarithms(entries, _) = &self.given else { return false };
        entries
            .iter()
            .zip(&self.probabilities)
            .any(|(entry, &p)| entry.is_finite() && p < f64::MIN_POSITIVE)
    }

    fn dimension(&self) -> usize {
        self.classes()
    }

    /// The classes that `draw` would give, by bisection and not by a pass over all classes for each.
    pub(crate) fn draw_many(&self, rng: &mut dyn Rng, classes: &mut [f64]) {
        let mut sum = 0.0;
        let add = |p| {
            sum += p;
            sum
        };
        let cumulative: Vec<f64> = self.probabilities.iter().map(add).collect();
        for class in classes {
            // The last sum may fall short of 1 by its rounding.
            let share = rng.random::<f64>() * sum;
            *class = cumulative.partition_point(|&below| below <= share) as f64;
        }
    }

    fn can_occur(&self, class: usize) -> bool {
        match &self.given {
            Given::Logarithms(entries, _) => entries[class].is_finite(),
            _ => self.probabilities[class] > 0.0,
        }
    }

    fn expectation(&self, of_class: impl Fn(f64) -> f64) -> f64 {
        self.probabilities.iter().enumerate().map(|(class, p)| p * of_class(class as f64)).sum()
    }
}

fn index_of_largest(entries: &[f64]) -> usize {
    (0..entries.len()).max_by(|&i, &j| entries[i].total_cmp(&entries[j])).unwrap_or(0)
}

fn entropy<R: Real>(probabilities: &[R]) -> R {
    outlined!(R, {
        let mut sum = R::zero();
        for &p in probabilities {
            sum -= p * R::select(p.is_zero(), R::one(), p).ln();
        }
        sum
    })
}

fn normalised<R: Real>(shares: Numbers<R>) -> Numbers<R> {
    let total = shares.iter().fold(R::zero(), |total, &share| total + share);
    shares.iter().map(|&share| share / total).collect()
}

impl Family for Categorical {
    basics!();

    fn facts(&self) -> Facts {
        let (default_volume, pooling) = (DefaultVolume::Perks, Pooling::Categorical);
        Facts { default_volume, pooling, ..Facts::of(Metric::Categorical) }
    }

    fn signature(&self) -> Vec<Parameter> {
        let space = Space::Simplex { classes: self.classes() };
        vec![Parameter { name: "probabilities", space, role: Role::Shape }]
    }

    fn parameters(&self) -> Numbers {
        Numbers::from_slice(&self.probabilities)
    }

    fn precise_parameters<R: Real>(&self) -> Numbers<R> {
        let divided = |shares: &[f64], total: DoubleDouble| {
            let exact = total == DoubleDouble::from(1.0);
            let total = R::constant(total.high) + total.low;
            let shares = shares.iter().map(|&share| R::constant(share));
            shares.map(|share| if exact { share } else { share / total }).collect()
        };
        match &self.given {
            Given::Probabilities(total) => divided(&self.probabilities, *total),
            Given::Shares(shares, total) => divided(shares, *total),
            Given::Logarithms(entries, _) => {
                // Where the exponential underflows, the floor keeps the class possible, and a
                // rounding bound shows that its size is unknown.
                let floor = if R::EXTENDED { 0.0 } else { f64::MIN_POSITIVE };
                let share = |&entry: &f64| {
                    if entry.is_finite() { R::constant(entry).exp() + floor } else { R::zero() }
                };
                normalised(entries.iter().map(share).collect())
            }
        }
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        checks::count(self, parameters, self.classes())?;
        Self::new(parameters)
    }

    fn support(&self) -> Space {
        Space::Finite { size: self.classes() }
    }

    #[inline(always)]
    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        let mut chosen = R::zero();
        for (class, &probability) in parameters.iter().enumerate() {
            chosen = R::select(point[0].equal(R::constant(class as f64)), probability, chosen);
        }
        chosen.ln()
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, _parameters: &[R]) -> R {
        R::zero()
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        // Adding up runs, and then their sums, keeps the rounding bound small for very many classes.
        const RUN: usize = 1024;
        outlined!(R, {
            let mut total = R::zero();
            for (p, q) in p.chunks(RUN).zip(q.chunks(RUN)) {
                let mut sum = R::zero();
                for (&p, &q) in p.iter().zip(q) {
                    sum += mass_divergence(p, q, q - p);
                }
                total += sum;
            }
            Some(total)
        })
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(entropy(parameters))
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(parameters.iter().map(|p| p.ln()).collect())
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(Numbers::from_slice(parameters))
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        let drawn =
            |class| R::select(point[0].equal(R::constant(class as f64)), R::one(), R::zero());
        Some((0..self.classes()).map(drawn).collect())
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        let largest = natural.iter().copied().reduce(R::max)?;
        let share = |&entry: &R| {
            if entry.to_f64() == f64::NEG_INFINITY { R::zero() } else { (entry - largest).exp() }
        };
        let possible =
            largest.to_f64().is_finite() && natural.iter().all(|entry| !entry.to_f64().is_nan());
        possible.then(|| normalised(natural.iter().map(share).collect()))
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        let rounded: Vec<f64> = expectation.iter().map(|entry| entry.to_f64()).collect();
        checks::total_of_shares("expectation", &rounded).ok()?;
        Some(Numbers::from_slice(expectation))
    }

    fn mean_vector(&self) -> Result<Numbers> {
        Ok(Numbers::from_slice(&[self.expectation(|class| class)]))
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        let mean = self.expectation(|class| class);
        Ok(Matrix::from_column(&[self.expectation(|class| (class - mean).powi(2))]))
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let mut rest: f64 = rng.random();
        let reached = self.probabilities.iter().position(|p| {
            rest -= p;
            rest < 0.0
        });
        let class = reached.unwrap_or_else(|| index_of_largest(&self.probabilities));
        checks::room(point, 1)?[0] = class as f64;
        Ok(())
    }

    fn shrunk(&self) -> Result<Vec<(f64, Numbers)>> {
        let largest = self.probabilities[index_of_largest(&self.probabilities)];
        let modes = (0..self.classes()).filter(|&class| self.probabilities[class] == largest);
        let share = 1.0 / modes.clone().count() as f64;
        Ok(modes.map(|class| (share, Numbers::from_slice(&[class as f64]))).collect())
    }
}

impl Notation for Categorical {
    const NAME: &'static str = "categorical";
    const PARAMETERS: &'static [&'static str] = &["probabilities"];
    const SHAPES: &'static [Shape] = &[Shape::Vector];
    const ALTERNATIVES: &'static [&'static str] = &["ln_probabilities"];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self> {
        match (arguments.has("probabilities"), arguments.has("ln_probabilities")) {
            (true, true) => Err(Error::InvalidInput(
                "`categorical` takes `probabilities` or `ln_probabilities`, not both".into(),
            )),
            (false, true) => Self::from_ln_probabilities(&arguments.vector("ln_probabilities")?),
            _ => Self::new(&arguments.vector("probabilities")?),
        }
    }

    fn arguments(&self) -> Vec<(&'static str, Value)> {
        vec![match &self.given {
            Given::Logarithms(entries, _) => ("ln_probabilities", Value::Vector(entries.clone())),
            _ => ("probabilities", Value::Vector(self.probabilities.clone())),
        }]
    }

    fn like(size: usize) -> Result<Self> {
        Self::uniform(size)
    }
}
