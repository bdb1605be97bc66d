//! A prior, and the likelihoods that have multiplied it.

use std::fmt;
use std::sync::Arc;

use mutua_core::{Field, LnFn, Points, Result, Space, Tolerance, Volume};
use mutua_densities::{Density, Family};
use mutua_numerics::Numbers;
use mutua_quadrature::{Cubature, Mode};

use super::Probability;

/// The state of a learner: a positive function `f` on a [`Space`] with a [`Volume`] form, whose mass
/// need not be finite (A. Mori, *Double Contingency of Communications in Bayesian Learning*, §2.1).
///
/// Learning multiplies `f` by a likelihood. That integrates nothing, and does not involve the volume
/// form. Only [`normalise`](Self::normalise) does.
///
/// ```
/// use mutua_learning::{Belief, LnFn, Space};
///
/// let seven_of_ten = LnFn(|p: &[f64]| 7.0 * p[0].ln() + 3.0 * (1.0 - p[0]).ln());
/// let posterior = Belief::flat(Space::UNIT_INTERVAL).update(seven_of_ten).normalise()?;
/// assert!((posterior.mean(0)?.value - 8.0 / 12.0).abs() < 1e-8);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Belief {
    space: Space,
    volume: Volume,
    factors: Vec<Arc<dyn Field>>,
    starts: Vec<Numbers>,
}

/// The density `ρₓ` that a learner at the point `x` expects of a datum.
///
/// A closure `|x, datum| ln ρₓ(datum)` is one, and so is a [`Model`].
pub trait Likelihood: Clone + Send + Sync + 'static {
    /// `ln ρₓ(datum)`.
    fn ln_likelihood(&self, x: &[f64], datum: &[f64]) -> f64;
}

impl<L: Fn(&[f64], &[f64]) -> f64 + Clone + Send + Sync + 'static> Likelihood for L {
    fn ln_likelihood(&self, x: &[f64], datum: &[f64]) -> f64 {
        self(x, datum)
    }
}

/// The [`Likelihood`] of the family of this member: `x` holds its [parameters](Family::parameters).
#[derive(Debug, Clone)]
pub struct Model<F>(pub F);

impl<F: Family> Likelihood for Model<F> {
    fn ln_likelihood(&self, x: &[f64], datum: &[f64]) -> f64 {
        match self.0.with_parameters(x) {
            Ok(member) => member.ln_density(datum).unwrap_or(f64::NAN),
            Err(_) if x.len() == self.0.parameters().len() => f64::NEG_INFINITY,
            Err(_) => f64::NAN,
        }
    }
}

impl Belief {
    /// The constant 1, against the coordinate volume of `space`.
    pub fn flat(space: Space) -> Self {
        Self { space, volume: Volume::coordinate(), factors: Vec::new(), starts: Vec::new() }
    }

    /// The function `prior`, against the coordinate volume of `space`.
    pub fn new(space: Space, prior: impl Field + 'static) -> Self {
        Self::flat(space).update(prior)
    }

    /// The same function against another volume form.
    pub fn with_volume(self, volume: Volume) -> Self {
        Self { volume, ..self }
    }

    /// Names a point near a mode. Name all of them or none: with none, they are searched for.
    pub fn near(mut self, point: &[f64]) -> Self {
        self.starts.push(point.into());
        self
    }

    /// The posterior `l · f`, for a likelihood `l` that is already a function of the point alone.
    pub fn update(mut self, likelihood: impl Field + 'static) -> Self {
        self.factors.push(Arc::new(likelihood));
        self
    }

    /// The updating map `(datum, f) ↦ (x ↦ ρₓ(datum) f(x))` of A. Mori, *Global Geometry of Bayesian
    /// Statistics*, §2.2.
    pub fn observe(self, likelihood: &impl Likelihood, datum: &[f64]) -> Self {
        let (likelihood, datum) = (likelihood.clone(), Numbers::from_slice(datum));
        self.update(LnFn(move |x: &[f64]| likelihood.ln_likelihood(x, &datum)))
    }

    /// Where it lives.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The volume form against which it is a density.
    pub fn volume(&self) -> &Volume {
        &self.volume
    }

    /// The local maxima of `f` itself, highest first. They do not depend on the volume form, and need
    /// no finite mass.
    ///
    /// # Errors
    /// As for [`Cubature::modes`].
    pub fn modes(&self) -> Result<Vec<Mode>> {
        self.cubature().modes()
    }

    /// The probability `f dvol / ∫ f dvol`, to the default tolerance of [`Cubature`].
    ///
    /// # Errors
    /// [`Divergent`](mutua_core::Error::Divergent) if the mass is infinite, and otherwise as for
    /// [`Cubature`].
    pub fn normalise(&self) -> Result<Probability> {
        Probability::new(self.measure(), None)
    }

    /// The same, to this `tolerance`.
    ///
    /// # Errors
    /// As for [`normalise`](Self::normalise).
    pub fn normalise_to(&self, tolerance: Tolerance) -> Result<Probability> {
        Probability::new(self.measure(), Some(tolerance))
    }

    /// The same measure against the coordinate volume.
    fn measure(&self) -> Self {
        self.clone().update(self.volume.clone()).with_volume(Volume::coordinate())
    }

    /// Integrals of `f` against the coordinate volume.
    pub(super) fn cubature(&self) -> Cubature<'_> {
        let cubature = Cubature::new(&self.space, self);
        self.starts.iter().fold(cubature, |cubature, start| cubature.start(start))
    }
}

impl From<Density> for Belief {
    fn from(prior: Density) -> Self {
        Self::flat(prior.space().clone()).with_volume(prior.volume().clone()).update(prior)
    }
}

/// A density has entropies, convolutions and relative entropies.
impl From<Belief> for Density {
    fn from(belief: Belief) -> Self {
        let density = Self::new(belief.space.clone(), belief.clone()).with_volume(belief.volume);
        belief.starts.iter().fold(density, |density, start| density.near(start))
    }
}

/// The function `f`.
impl Field for Belief {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        values.fill(0.0);
        let mut terms = vec![0.0; points.count()];
        for factor in &self.factors {
            factor.ln_values(points, &mut terms);
            // What has been ruled out stays so, even where a later likelihood is undefined.
            let open = values.iter_mut().zip(&terms).filter(|pair| *pair.0 != f64::NEG_INFINITY);
            open.for_each(|(value, term)| *value += term);
        }
    }
}

impl fmt::Debug for Belief {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Belief");
        fields.field("space", &self.space).field("volume", &self.volume).finish_non_exhaustive()
    }
}
