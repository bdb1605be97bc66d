//! A belief divided by its mass, and what can be asked of it.

use std::sync::OnceLock;

use mutua_core::{Error, Estimate, Field, Result, Space, Tolerance};
use mutua_numerics::Numbers;
use mutua_quadrature::{Cubature, Quantity, Spread, Tail};
use rand::Rng;

use super::{Belief, MarginalLaw, sampling};

/// Beyond this many dimensions only the integrals themselves can find that a tail diverges.
const MAX_PROBED: usize = 8;

/// The probability `f dvol / ∫ f dvol` of a [`Belief`] whose mass is finite.
///
/// An `entry` is a position in a point of the [`Space`], counted from 0. Every method fails with
/// [`Error::InvalidInput`] for one that the points do not have, and as a [`Cubature`] does.
#[derive(Debug, Clone)]
pub struct Probability {
    measure: Belief,
    tolerance: Option<Tolerance>,
    ln_mass: Estimate,
    /// That of each entry.
    tails: Vec<Tail>,
    spreads: OnceLock<Result<Vec<Spread>>>,
}

impl Probability {
    pub(super) fn new(measure: Belief, tolerance: Option<Tolerance>) -> Result<Self> {
        let (space, cubature) = (measure.space(), cubature(&measure, tolerance));
        let ln_mass = cubature.ln_mass()?;
        let tails = if space.has_chart() && space.dimension() <= MAX_PROBED {
            cubature.tails(Tail::MAX_REACH)?
        } else {
            vec![Tail::LIGHT; space.width()]
        };
        if let Some(entry) = tails.iter().position(|tail| tail.divergence().is_some()) {
            return Err(Error::Divergent(format!("the mass, far out along entry {entry},")));
        }
        Ok(Self { measure, tolerance, ln_mass, tails, spreads: OnceLock::new() })
    }

    /// `ln ∫ f dvol`. For a proper prior times a likelihood it is the logarithm of the evidence.
    pub fn ln_mass(&self) -> Estimate {
        self.ln_mass
    }

    /// The logarithm of the probability density at `point`, against the coordinate volume.
    ///
    /// # Errors
    /// The point has the wrong number of entries, or the belief is undefined there.
    pub fn ln_density(&self, point: &[f64]) -> Result<Estimate> {
        let (found, width) = (point.len(), self.tails.len());
        if found != width {
            return Err(Error::InvalidInput(format!("a point has {width} entries, not {found}")));
        }
        match self.measure.ln_value(point) - self.ln_mass.value {
            value if value.is_nan() => Err(Error::NotFinite(format!("the belief at {point:?}"))),
            value => Ok(Estimate { value, ..self.ln_mass }),
        }
    }

    /// The mean of one entry. For an angle it is the circular mean, in (−π, π].
    ///
    /// # Errors
    /// [`Error::Divergent`] if it is infinite, and [`Error::Undefined`] for angles that balance.
    pub fn mean(&self, entry: usize) -> Result<Estimate> {
        self.spread(entry)?.mean.clone()
    }

    /// The standard deviation of one entry. For an angle it is `√(−2 ln R)`.
    ///
    /// # Errors
    /// As for [`mean`](Self::mean).
    pub fn sd(&self, entry: usize) -> Result<Estimate> {
        self.spread(entry)?.sd.clone()
    }

    /// The covariance of two entries. An angle is taken within half a turn of its mean.
    ///
    /// # Errors
    /// As for the [`sd`](Self::sd) of either.
    pub fn covariance(&self, first: usize, second: usize) -> Result<Estimate> {
        let deviation = |entry: usize| -> Result<_> {
            let (mean, is_angle) = (self.sd(entry).and(self.mean(entry))?, self.is_angle(entry));
            Ok(move |point: &[f64]| match point[entry] - mean.value {
                offset if is_angle => mutua_core::wrap_angle(offset),
                offset => offset,
            })
        };
        let (first, second) = (deviation(first)?, deviation(second)?);
        self.expectation(|point| first(point) * second(point))
    }

    /// The mean of `function`, to the tolerance times the mean of its absolute value.
    ///
    /// # Errors
    /// [`Error::Divergent`] if the integral does not settle where the probability lies.
    pub fn expectation(&self, function: impl Fn(&[f64]) -> f64 + Sync) -> Result<Estimate> {
        let mut found = self.cubature().expectations(1, |points, values| {
            values
                .iter_mut()
                .enumerate()
                .for_each(|(i, value)| *value = function(&points.point(i)));
        })?;
        found.means.swap_remove(0)
    }

    /// The distribution of one entry, for its median, quantiles and intervals.
    ///
    /// # Errors
    /// See [`Probability`].
    pub fn marginal(&self, entry: usize) -> Result<MarginalLaw> {
        self.check(entry)?;
        // Angles that balance have no mean, and may be cut anywhere.
        let centre = || self.mean(entry).map_or(0.0, |mean| mean.value);
        MarginalLaw::new(&self.cubature(), entry, self.is_angle(entry).then(centre))
    }

    /// `count` independent points. The same state of `rng` gives the same points.
    ///
    /// On a line or a circle they invert the distribution function. Elsewhere they are drawn by
    /// rejection from weighted points, and their law is within `0.1 / √count` of this one in total
    /// variation: a tenth of the sample's own noise.
    ///
    /// # Errors
    /// `count` is above 2²⁰, or the weights are too uneven for that bound.
    pub fn samples(&self, count: usize, rng: &mut impl Rng) -> Result<Vec<Numbers>> {
        Error::check_limit("the number of samples", count, sampling::MAX_SAMPLES)?;
        let space = self.measure.space();
        if space.has_chart() && space.width() == 1 {
            sampling::by_inversion(&self.marginal(0)?, count, rng)
        } else {
            sampling::by_rejection(space, &self.cubature(), count, rng)
        }
    }

    /// One of the [`samples`](Self::samples).
    ///
    /// # Errors
    /// As there.
    pub fn sample(&self, rng: &mut impl Rng) -> Result<Numbers> {
        Ok(self.samples(1, rng)?.swap_remove(0))
    }

    fn cubature(&self) -> Cubature<'_> {
        cubature(&self.measure, self.tolerance)
    }

    fn check(&self, entry: usize) -> Result<()> {
        let (space, width) = (self.measure.space(), self.tails.len());
        (entry < width).then_some(()).ok_or_else(|| {
            Error::InvalidInput(format!(
                "a point of {space} has {width} entries, so no entry {entry}"
            ))
        })
    }

    fn is_angle(&self, entry: usize) -> bool {
        fn is_angle(space: &Space, mut entry: usize) -> bool {
            let Space::Product(factors) = space else { return *space == Space::Circle };
            let factor = factors
                .iter()
                .find(|own| entry.checked_sub(own.width()).map(|rest| entry = rest).is_none());
            factor.is_some_and(|factor| is_angle(factor, entry))
        }
        is_angle(self.measure.space(), entry)
    }

    fn spread(&self, entry: usize) -> Result<&Spread> {
        self.check(entry)?;
        let all = self.spreads.get_or_init(|| {
            let quantity =
                |(entry, tail): (usize, &Tail)| Quantity::new(entry, tail.finite_moments());
            Ok(self
                .cubature()
                .spreads(&self.tails.iter().enumerate().map(quantity).collect::<Vec<_>>())?
                .1)
        });
        all.as_ref().map(|all| &all[entry]).map_err(Error::clone)
    }
}

fn cubature(measure: &Belief, tolerance: Option<Tolerance>) -> Cubature<'_> {
    tolerance.into_iter().fold(measure.cubature(), Cubature::with_tolerance)
}
