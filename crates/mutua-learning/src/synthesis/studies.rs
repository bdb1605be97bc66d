//! The rows of one synthesis, and the choices that a caller has.

use std::borrow::Cow;
use std::sync::Arc;

use mutua_core::{Error, Result, Tolerance};
use mutua_densities::{Family, Normal};

use super::curve::Curve;
use super::design::Moderator;
use super::exact::MAX_EXACT_ROWS;
use super::lattice::{Goal, TauPrior};
use super::mixture::{Frame, Tail};
use super::normal::Priors;
use super::shape::{Row, Shape, positive, require};
use super::terms::{Columns, MAX_UNBINNED, Terms};
use crate::Summary;
use crate::summary::sums::Sums;

/// How the rows' true values vary.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Tau {
    /// With an sd τ whose prior is Jeffreys': `τ √Σ w (sd² + τ²)⁻²`. Rows of counts take
    /// `HalfNormal(1.0)` instead if fewer than three have no zero cell, with one more for each slope.
    #[default]
    Jeffreys,
    /// With an sd τ whose prior is half of a normal distribution with this sd.
    HalfNormal(f64),
    /// They do not: the rows measure one thing.
    Zero,
}

/// The choices in a synthesis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// The prior of the mean, at the moderators' averages if there are any. It is flat by default.
    pub prior: Option<Normal>,
    /// The prior of τ.
    pub tau: Tau,
    /// The probability inside each central interval: 0.95 by default.
    pub level: f64,
    /// The error accepted in a quantile, relative to the width of its interval. One that is given
    /// is met, or the fit fails. The default is 1e-10 for normal rows, and 1e-5 for exact shapes.
    pub tolerance: Tolerance,
}

impl Default for Settings {
    fn default() -> Self {
        Self { prior: None, tau: Tau::Jeffreys, level: 0.95, tolerance: Tolerance::DEFAULT }
    }
}

impl Settings {
    pub(super) fn priors(&self, frame: Frame) -> Result<Priors> {
        let tau = match self.tau {
            Tau::Jeffreys => TauPrior::Jeffreys,
            Tau::HalfNormal(scale) => {
                TauPrior::HalfNormal(positive("the scale of tau", scale)? / frame.unit)
            }
            Tau::Zero => TauPrior::Zero,
        };
        // A prior that is wider still is flat to the last digit, and its variance would overflow.
        let variance = |prior: &Normal| (prior.sd() / frame.unit).clamp(1e-100, 1e100).powi(2);
        Ok(Priors {
            tau,
            mean: self.prior.map(|prior| [frame.inward(prior.mean()), variance(&prior)]),
        })
    }

    /// For the quantiles of the mean and of a new row, and nothing else.
    pub(super) fn goal(&self, is_exact: bool) -> Result<Goal> {
        let tail = Tail::outside(self.level)?;
        let relative =
            if is_exact && !self.tolerance.is_given() { 1e-5 } else { self.tolerance.relative() };
        // At these steps the normal distribution function at a fixed point is integrated to 1e-17
        // and to 1e-8, whatever the posterior.
        let step = if relative < 1e-6 { 0.125 } else { 0.25 };
        // The density at an interval's end, times its width, is above the tail for any t law.
        let error = (relative.min(1e-3) * tail.share).max(1e-15);
        Ok(Goal { tail, error, moments: 0.0, interpolates: false, step })
    }
}

/// Estimates of one thing, each the likelihood of its own true value. They may be borrowed.
///
/// ```
/// use mutua_learning::synthesis::{Settings, Studies};
///
/// let studies = Studies::new(&[0.3, 0.9, 0.5, 1.4], &[0.2, 0.3, 0.2, 0.4])?;
/// let found = studies.fit(&Settings::default())?.synthesis()?;
/// let [low, high] = found.mean.quantiles.interval;
/// assert!(low < found.mean.quantiles.median && found.new.quantiles.interval[1] > high);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Studies<'a> {
    means: Cow<'a, [f64]>,
    sds: Cow<'a, [f64]>,
    weights: Option<Cow<'a, [f64]>>,
    shapes: Cow<'a, [Shape]>,
    densities: Vec<Arc<Curve>>,
    /// Bins of the rows, if a summary had them.
    binned: Option<Terms>,
    pub(super) moderators: Vec<Moderator>,
}

impl<'a> Studies<'a> {
    /// Normal rows.
    ///
    /// # Errors
    /// There are none, the columns differ in length, or a mean or an sd is not valid.
    pub fn new(means: &'a [f64], sds: &'a [f64]) -> Result<Self> {
        Self { means: means.into(), sds: sds.into(), ..Self::default() }.checked()
    }

    /// Rows with their exact shapes, such as those of a [`Measure`](super::Measure).
    ///
    /// # Errors
    /// As for [`new`](Self::new) and [`with_shapes`](Self::with_shapes).
    pub fn of_rows(rows: &[Row]) -> Result<Self> {
        let (means, sds, shapes): (Vec<_>, Vec<_>, Vec<_>) =
            rows.iter().map(|row| (row.mean, row.sd, row.shape)).collect();
        Self { means: means.into(), sds: sds.into(), ..Self::default() }
            .checked()?
            .with_shapes(shapes)
    }

    /// Rows of any family on the line, a caller's own too. The normal row that stands for one, in
    /// the prior of τ and in the classical tests, has its median and its central 68%.
    ///
    /// # Errors
    /// There are none or too many, or one is not a density on the line.
    pub fn of(rows: &[impl Family]) -> Result<Self> {
        Error::check_limit("the number of rows with exact shapes", rows.len(), MAX_EXACT_ROWS)?;
        let (densities, means, sds): (Vec<_>, Vec<_>, Vec<_>) =
            rows.iter().map(Curve::of_member).collect::<Result<_>>()?;
        Self { means: means.into(), sds: sds.into(), densities, ..Self::default() }.checked()
    }

    fn checked(self) -> Result<Self> {
        if self.is_empty() {
            return Err(Error::InvalidInput("there are no rows".into()));
        }
        self.check_length("sd", self.sds.len())?;
        let is_valid = |(mean, sd): (&f64, &f64)| mean.is_finite() & (*sd > 0.0) & sd.is_finite();
        if let Some(row) = self.means.iter().zip(&*self.sds).position(|row| !is_valid(row)) {
            Row::normal(self.means[row], self.sds[row]).map_err(|error| in_row(row, &error))?;
        }
        Ok(self)
    }

    fn check_length(&self, what: &str, found: usize) -> Result<()> {
        match self.len() {
            rows if rows == found => Ok(()),
            rows => Err(Error::InvalidInput(format!(
                "each of {rows} rows needs a {what}, but there are {found}"
            ))),
        }
    }

    /// Each row counts this many times: its weight is a power of its overlap.
    ///
    /// # Errors
    /// There is not one for each row, one is negative or not finite, or all are 0.
    pub fn with_weights(self, weights: impl Into<Cow<'a, [f64]>>) -> Result<Self> {
        let weights = weights.into();
        self.check_length("weight", weights.len())?;
        for (row, &weight) in weights.iter().enumerate() {
            require(
                "weight",
                weight,
                weight >= 0.0 && weight.is_finite(),
                "finite and not negative",
            )
            .map_err(|error| in_row(row, &error))?;
        }
        positive("the total weight", weights.iter().sum())?;
        Ok(Self { weights: Some(weights), binned: None, ..self })
    }

    /// The rows' exact shapes. None at all says that they are normal.
    ///
    /// # Errors
    /// There is not one for each row, or one is impossible.
    pub fn with_shapes(self, shapes: impl Into<Cow<'a, [Shape]>>) -> Result<Self> {
        let shapes = shapes.into();
        if shapes.iter().all(|&shape| shape == Shape::Normal) {
            return Ok(self);
        }
        self.check_length("shape", shapes.len())?;
        shapes
            .iter()
            .enumerate()
            .try_for_each(|(row, shape)| shape.check().map_err(|error| in_row(row, &error)))?;
        Ok(Self { shapes, ..self })
    }

    /// Makes the mean linear in these columns, with a flat prior on their coefficients.
    #[must_use]
    pub fn with_moderators(self, moderators: Vec<Moderator>) -> Self {
        Self { moderators, ..self }
    }

    /// Takes the bins of a long table from a `summary` of the same rows and weights, which saves
    /// passes over them. One of another number of rows is ignored.
    #[must_use]
    pub fn with_summary(self, summary: &Summary<impl Family>) -> Self {
        let is_apt = self.len() > MAX_UNBINNED && summary.rows() == self.len() as u64;
        let (Sums::Estimates(sums), true) = (&summary.sums, is_apt) else { return self };
        let terms = |digest| Terms::of_digest(digest, sums.by_precision.mean.value(), sums.unit);
        Self { binned: sums.digest.as_ref().map(terms), ..self }
    }

    pub(super) fn terms(&self, may_bin: bool) -> Terms {
        self.binned
            .clone()
            .filter(|_| may_bin)
            .unwrap_or_else(|| Terms::of(self.columns(), may_bin))
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.means.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.means.is_empty()
    }

    /// Whether any row is not normal.
    pub fn is_exact(&self) -> bool {
        !(self.shapes.is_empty() && self.densities.is_empty())
    }

    /// One row. That of a family's member is the normal row that stands for it.
    ///
    /// # Panics
    /// There is no such row.
    pub fn row(&self, row: usize) -> Row {
        Row {
            mean: self.means[row],
            sd: self.sds[row],
            shape: self.shapes.get(row).copied().unwrap_or_default(),
        }
    }

    /// How many times a row counts.
    ///
    /// # Panics
    /// There are weights, and no such row.
    pub fn weight(&self, row: usize) -> f64 {
        self.columns().weight(row)
    }

    /// The moderators.
    pub fn moderators(&self) -> &[Moderator] {
        &self.moderators
    }

    pub(super) fn columns(&self) -> Columns<'_> {
        Columns { means: &self.means, sds: &self.sds, weights: self.weights.as_deref() }
    }

    /// Each row's likelihood. It is empty if all are normal.
    pub(super) fn curves(&self) -> Result<Vec<Arc<Curve>>> {
        Error::check_limit(
            "the number of rows with exact shapes",
            self.shapes.len(),
            MAX_EXACT_ROWS,
        )?;
        let of_shapes = (0..self.shapes.len()).map(|row| Curve::of_row(self.row(row)));
        Ok(of_shapes.chain(self.densities.iter().cloned()).collect())
    }
}

fn in_row(row: usize, error: &Error) -> Error {
    Error::InvalidInput(format!("row {}: {error}", row + 1))
}
