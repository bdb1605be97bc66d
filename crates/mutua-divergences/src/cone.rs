//! Relative entropy on the cone of positive multiples of distributions.

use mutua_core::{Error, Estimate, Result};
use mutua_densities::Family;
use mutua_numerics::Tracked;
use mutua_numerics::special::{ln_ratio, mass_divergence};

/// The density `mass · distribution`.
#[derive(Debug, Clone, PartialEq)]
pub struct Unnormalised<F> {
    mass: f64,
    distribution: F,
}

impl<F: Family> Unnormalised<F> {
    /// The multiple of `distribution` that has this `mass`.
    ///
    /// # Errors
    /// Unless the mass is positive and finite.
    pub fn new(mass: f64, distribution: F) -> Result<Self> {
        if mass > 0.0 && mass.is_finite() {
            return Ok(Self { mass, distribution });
        }
        Err(Error::invalid_parameter("mass", "positive and finite", mass))
    }

    /// Its integral.
    pub fn mass(&self) -> f64 {
        self.mass
    }

    /// Its normalisation.
    pub fn distribution(&self) -> &F {
        &self.distribution
    }

    /// `∫ u ln(u/v) = m KL(p ‖ q) + m ln(m/n)` for `u = m p` and `v = n q`, as in Mori's *Global
    /// Geometry of Bayesian Statistics*, (5). It may be negative, and its error is a fraction of its
    /// two terms.
    ///
    /// # Errors
    /// As for [`kl`](crate::kl).
    pub fn relative_entropy(&self, other: &Unnormalised<impl Family>) -> Result<Estimate> {
        let [m, n] = [self.mass, other.mass].map(Tracked::exact);
        self.with_mass_term(other, m * ln_ratio(m, n))
    }

    fn with_mass_term(&self, other: &Unnormalised<impl Family>, term: Tracked) -> Result<Estimate> {
        let kl = crate::kl(&self.distribution, &other.distribution)?;
        if kl.value.is_infinite() {
            return Ok(kl);
        }
        match (Tracked { value: kl.value, error: kl.error }) * self.mass + term {
            Tracked { value, error } if value.is_finite() => Ok(Estimate { value, error, ..kl }),
            _ => Err(Error::Overflow("the divergence".into())),
        }
    }
}

/// `∫ u ln(u/v) − u + v`: the extension of KL to the cone that is never negative. It has the same
/// symmetric sum, and so the same metric, as [`Unnormalised::relative_entropy`].
///
/// ```
/// use mutua_divergences::densities::Normal;
/// use mutua_divergences::{Unnormalised, cone_kl};
///
/// let [u, v] = [1.0, 2.0].map(|mass| Unnormalised::new(mass, Normal::STANDARD));
/// assert!((cone_kl(&u?, &v?)?.value - (1.0 - 2_f64.ln())).abs() < 1e-15);
/// # Ok::<(), mutua_divergences::Error>(())
/// ```
///
/// # Errors
/// As for [`kl`](crate::kl).
pub fn cone_kl(u: &Unnormalised<impl Family>, v: &Unnormalised<impl Family>) -> Result<Estimate> {
    let [m, n] = [u.mass, v.mass].map(Tracked::exact);
    u.with_mass_term(v, mass_divergence(m, n, n - m))
}
