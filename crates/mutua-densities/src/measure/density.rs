//! A positive function on a space with a volume form.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mutua_core::{Error, Estimate, Field, Points, Result, Space, Tolerance, Volume};
use mutua_numerics::Numbers;
use mutua_numerics::special::exp_remainder;
use mutua_quadrature::{Cubature, Integral};

use crate::Family;

/// A density as in A. Mori, *Double Contingency of Communications in Bayesian Learning*, §2.1: a
/// positive function `f` on a [`Space`] with a [`Volume`] form. Its mass `|f|` need not be 1, or finite.
///
/// It is a [`Field`], and cheap to clone. Only the methods that return an [`Estimate`] integrate.
///
/// ```
/// use mutua_core::{LnFn, Space};
/// use mutua_densities::{Density, Normal};
///
/// let prior = Density::new(Space::LINE, LnFn(|x: &[f64]| -x[0].powi(4)));
/// let posterior = prior.times(&Density::of(&Normal::new(1.0, 0.5)?))?;
///
/// // The identity of §2.3: against the prior as a volume form, entropy is minus relative entropy.
/// let entropy = posterior.against(prior.as_volume("prior")).entropy()?.value;
/// let gained = posterior.relative_entropy(&prior)?.value;
/// assert!((entropy - (prior.ln_mass()?.value - gained)).abs() < 1e-8);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Density {
    pub(super) space: Space,
    pub(super) function: Arc<dyn Field>,
    pub(super) volume: Volume,
    /// Points near which the mass may be.
    pub(super) starts: Vec<Numbers>,
    pub(super) tolerance: Option<Tolerance>,
}

/// A product of fields, each to the power 1 or −1, and of `exp(ln_factor)`.
struct Product {
    factors: Vec<(Arc<dyn Field>, f64)>,
    ln_factor: f64,
}

impl Field for Product {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        values.fill(self.ln_factor);
        let mut terms = vec![0.0; points.count()];
        for (factor, power) in &self.factors {
            factor.ln_values(points, &mut terms);
            for (value, term) in values.iter_mut().zip(&terms) {
                // Where an earlier factor vanishes, the later ones do not matter.
                *value += if *value == f64::NEG_INFINITY { 0.0 } else { power * term };
            }
        }
    }
}

struct OfMember<F>(F);

impl<F: Family> Field for OfMember<F> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        if self.0.ln_densities(points, &mut values[..points.count()]).is_err() {
            values.fill(f64::NAN);
        }
    }
}

impl Density {
    /// The density with this `function`, against the coordinate volume of `space`.
    pub fn new(space: Space, function: impl Field + 'static) -> Self {
        let (function, volume) = (Arc::new(function), Volume::coordinate());
        Self { space, function, volume, starts: Vec::new(), tolerance: None }
    }

    /// The probability density of `member`, against the coordinate volume of its support.
    pub fn of<F: Family>(member: &F) -> Self {
        let view = member.view();
        let centre = |part: crate::View<'_>| {
            if part.is_univariate() {
                let median = mutua_numerics::special::Shares::from_below(0.5);
                return part.quantile(median).ok().map(|x| Numbers::from_slice(&[x]));
            }
            // A random point is in the support and in the bulk, which the mean may not be.
            let mut point = Numbers::from_elem(0.0, part.support().width());
            let mut rng: rand::rngs::StdRng = rand::SeedableRng::seed_from_u64(0);
            part.draw_into(&mut rng, &mut point).ok().map(|()| point)
        };
        let starts = view.parts::<f64>().into_iter().filter_map(|(_, part)| centre(part)).collect();
        Self { starts, ..Self::new(member.support(), OfMember(member.clone())) }
    }

    /// Says that there is mass near `point`. Give one for each mode that is narrow or far from the origin.
    #[must_use]
    pub fn near(mut self, point: &[f64]) -> Self {
        self.starts.push(point.into());
        self
    }

    /// Sets the tolerance of its integrals, whose default is that of [`Cubature`].
    #[must_use]
    pub fn with_tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Where it lives.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The volume form against which it is a density.
    pub fn volume(&self) -> &Volume {
        &self.volume
    }

    /// The same function against another `volume`. That is another measure, with another mass.
    #[must_use]
    pub fn with_volume(&self, volume: Volume) -> Self {
        Self { volume, ..self.clone() }
    }

    /// The same measure against another `volume`: the function is multiplied by the old form over
    /// the new. The mass and every relative entropy stay, and the entropy changes.
    #[must_use]
    pub fn against(&self, volume: Volume) -> Self {
        let mut measure = self.measure();
        measure.factors.push((Arc::new(volume.clone()), -1.0));
        Self { function: Arc::new(measure), volume, ..self.clone() }
    }

    /// The measure `f dvol`, as a volume form called `name`.
    pub fn as_volume(&self, name: impl Into<String>) -> Volume {
        Volume::new(name, self.measure())
    }

    /// The product of the two functions, against this one's volume form. Once
    /// [`normalised`](Self::normalised) it is the Bayesian product.
    ///
    /// # Errors
    /// The spaces differ, or are parts of the line or of the counts that do not meet.
    pub fn times(&self, other: &Self) -> Result<Self> {
        let factors = vec![(self.function.clone(), 1.0), (other.function.clone(), 1.0)];
        Ok(Self {
            space: self.shared_space(other)?.ok_or_else(super::product::disjoint)?,
            function: Arc::new(Product { factors, ln_factor: 0.0 }),
            starts: [&self.starts[..], &other.starts].concat(),
            ..self.clone()
        })
    }

    /// `ln |f|`, where `|f| = ∫ f dvol`.
    ///
    /// # Errors
    /// The mass is infinite, or the integral misses its tolerance.
    pub fn ln_mass(&self) -> Result<Estimate> {
        let measure = self.measure();
        let found = self.cubature(&measure).ln_mass();
        if found.is_ok() || !matches!(self.space, Space::Interval { .. }) {
            return found;
        }
        // A flat top between two kinks has no mode to whiten by, but on a line none is needed.
        let integral = self
            .starts
            .iter()
            .filter_map(|start| start.first().copied())
            .fold(Integral::on(&self.space)?, Integral::break_at);
        let integral = self.tolerance.into_iter().fold(integral, Integral::with_tolerance);
        integral.ln_of(|x, values| measure.ln_values(Points::new(x, x.len()), values)).or(found)
    }

    /// The mass `|f| = ∫ f dvol`.
    ///
    /// # Errors
    /// As for [`ln_mass`](Self::ln_mass), or it is too large for `f64`.
    pub fn mass(&self) -> Result<Estimate> {
        let ln = self.ln_mass()?;
        match ln.value.exp() {
            f64::INFINITY => Err(Error::Overflow("the mass".into())),
            value => Ok(Estimate { value, error: value * ln.error.exp_m1(), ..ln }),
        }
    }

    /// The probability density `f / |f|`.
    ///
    /// # Errors
    /// As for [`ln_mass`](Self::ln_mass), or the mass is 0.
    pub fn normalised(&self) -> Result<Self> {
        let ln_factor = -self.ln_mass()?.value;
        if ln_factor.is_infinite() {
            return Err(Error::Undefined("a density of mass 0 cannot be normalised".into()));
        }
        let function = Arc::new(Product { factors: vec![(self.function.clone(), 1.0)], ln_factor });
        Ok(Self { function, ..self.clone() })
    }

    /// The entropy `−∫ p ln p dvol` of `p = f / |f|`, which depends on the volume form.
    ///
    /// # Errors
    /// As for [`ln_mass`](Self::ln_mass), or the entropy is infinite.
    pub fn entropy(&self) -> Result<Estimate> {
        let ln_mass = self.ln_mass()?;
        let mean = self.mean_of(&*self.function, &|ln| ln_mass.value - ln)?;
        Ok(Estimate { error: mean.error + ln_mass.error, ..mean })
    }

    /// The relative entropy, or KL, of this probability measure from that of `other`. Each is its
    /// function times its own volume form, normalised.
    ///
    /// # Errors
    /// The spaces differ, or an integral diverges or misses its tolerance.
    pub fn relative_entropy(&self, other: &Self) -> Result<Estimate> {
        if self.shared_space(other)?.as_ref() != Some(&self.space) {
            return Ok(Estimate::exact(f64::INFINITY));
        }
        let (own, theirs) = (self.ln_mass()?, other.ln_mass()?);
        let factors =
            vec![(Arc::new(other.measure()) as _, 1.0), (Arc::new(self.measure()) as _, -1.0)];
        let ratio = Product { factors, ln_factor: own.value - theirs.value };
        let vanishes = AtomicBool::new(false);
        let mean = self.mean_of(&ratio, &|ln| {
            vanishes.fetch_or(ln == f64::NEG_INFINITY, Ordering::Relaxed);
            if ln.is_finite() { -ln } else { 0.0 }
        })?;
        if vanishes.into_inner() {
            return Ok(Estimate { value: f64::INFINITY, error: 0.0, ..mean });
        }
        let plain = Estimate {
            value: mean.value.max(0.0),
            error: mean.error + own.error + theirs.error,
            ..mean
        };
        if plain.value > 0.01 || self.space != other.space {
            return Ok(plain);
        }
        // Between close measures that mean cancels. But with r = q/p, it is also ln E r − E ln r, in
        // which the errors of the masses drop out, and what is left has a positive integrand.
        let close = self.mean_of(&ratio, &|ln| exp_remainder(ln + mean.value)).map(|found| {
            // The logarithms are known only to their rounding.
            let rounding = 8.0 * f64::EPSILON * (1.0 + own.value.abs() + theirs.value.abs());
            let error = found.error
                + (rounding + found.value.sqrt()) * rounding
                + (mean.error + found.value) * mean.error;
            Estimate { value: found.value.ln_1p(), error, ..found }
        });
        let agrees = |close: &Estimate| {
            close.error < plain.error
                && (close.value - plain.value).abs() <= plain.error + close.error
        };
        Ok(close.ok().filter(agrees).unwrap_or(plain))
    }

    /// The density of `f dvol` against the coordinate volume.
    fn measure(&self) -> Product {
        let factors = vec![(self.function.clone(), 1.0), (Arc::new(self.volume.clone()) as _, 1.0)];
        Product { factors, ln_factor: 0.0 }
    }

    fn cubature<'a>(&'a self, measure: &'a Product) -> Cubature<'a> {
        let cubature = self
            .starts
            .iter()
            .fold(Cubature::new(&self.space, measure), |cubature, start| cubature.start(start));
        self.tolerance.into_iter().fold(cubature, Cubature::with_tolerance)
    }

    /// The mean of `transform(ln field)` under this probability measure.
    fn mean_of(
        &self,
        field: &dyn Field,
        transform: &(dyn Fn(f64) -> f64 + Sync),
    ) -> Result<Estimate> {
        let measure = self.measure();
        let mut found = self.cubature(&measure).expectations(1, |points, values| {
            let mut weights = vec![0.0; points.count()];
            measure.ln_values(points, &mut weights);
            field.ln_values(points, values);
            for (value, weight) in values.iter_mut().zip(weights) {
                *value = if weight.is_finite() { transform(*value) } else { 0.0 };
            }
        })?;
        found.means.swap_remove(0)
    }

    /// Where both live, if anywhere.
    fn shared_space(&self, other: &Self) -> Result<Option<Space>> {
        match (&self.space, &other.space) {
            (&Space::Interval { low, high }, &Space::Interval { low: from, high: to }) => {
                let (low, high) = (low.max(from), high.min(to));
                Ok((low < high).then_some(Space::Interval { low, high }))
            }
            (&Space::Counts { low, high }, &Space::Counts { low: from, high: to }) => {
                let (low, high) = (low.max(from), high.min(to));
                Ok((low <= high).then_some(Space::Counts { low, high }))
            }
            (own, theirs) if own == theirs => Ok(Some(own.clone())),
            (own, theirs) => Err(Error::InvalidInput(format!(
                "one density is on {own}, but the other is on {theirs}"
            ))),
        }
    }
}

/// The function `f`.
impl Field for Density {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        self.function.ln_values(points, values);
    }
}

impl fmt::Debug for Density {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Density")
            .field("space", &self.space)
            .field("volume", &self.volume)
            .finish_non_exhaustive()
    }
}
