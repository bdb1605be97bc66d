//! The entry points.

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_densities::Family;
use mutua_densities::View;

use crate::integrand::Integrand;
use crate::pair::Pair;
use crate::{Kind, Route};

/// `KL(p ‖ q) = ∫ p ln(p/q)` in nats, to a relative 1e-10. It is never negative.
///
/// # Errors
/// As for [`Divergence::between`].
pub fn kl(p: &impl Family, q: &impl Family) -> Result<Estimate> {
    Divergence::default().between(p, q)
}

/// A kind of divergence, with the way to find it. The default is KL, to a relative 1e-10.
///
/// ```
/// use mutua_divergences::densities::Poisson;
/// use mutua_divergences::{Divergence, Kind, Route};
///
/// let renyi = Divergence::new(Kind::Renyi(2.0)).with_route(Route::Quadrature);
/// let found = renyi.between(&Poisson::new(3.0)?, &Poisson::new(2.0)?)?;
/// assert!((found.value - 0.5).abs() < 1e-10); // (3 − 2)² / 2
/// # Ok::<(), mutua_divergences::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[must_use]
pub struct Divergence {
    kind: Kind,
    route: Route,
    tolerance: Tolerance,
}

impl From<Kind> for Divergence {
    fn from(kind: Kind) -> Self {
        Self::new(kind)
    }
}

impl Divergence {
    /// This kind, by the best route, to the default tolerance.
    pub fn new(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Sets the route.
    pub fn with_route(self, route: Route) -> Self {
        Self { route, ..self }
    }

    /// Sets the error accepted. Missing one that was [given](Tolerance::is_given) is always an
    /// error, whereas by default a sampled answer, in many dimensions, comes with the error it has.
    pub fn with_tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    /// The kind.
    pub fn kind(self) -> Kind {
        self.kind
    }

    /// The route.
    pub fn route(self) -> Route {
        self.route
    }

    /// The error accepted.
    pub fn tolerance(self) -> Tolerance {
        self.tolerance
    }

    /// The divergence of `p` from `q`. All parts of the line count as one space, as do all counts.
    ///
    /// # Errors
    /// They are on different spaces, the order is NaN, the tolerance is missed, or the answer is
    /// finite but too large for `f64`.
    pub fn between(self, p: &impl Family, q: &impl Family) -> Result<Estimate> {
        self.between_views(p.view(), q.view())
    }

    /// [`between`](Self::between), for members whose types are erased.
    pub(crate) fn between_views(self, p: View<'_>, q: View<'_>) -> Result<Estimate> {
        let pair = Pair::new(p, q, self.route, self.tolerance)?;
        match self.kind {
            Kind::Kl => pair.kl(),
            Kind::CrossEntropy => pair.cross_entropy(),
            Kind::Jeffreys => pair.jeffreys(),
            Kind::JensenShannon => pair.bounded(Integrand::JensenShannon, std::f64::consts::LN_2),
            Kind::Hellinger => pair.hellinger(),
            Kind::Bhattacharyya => pair.chernoff(0.5),
            Kind::Chernoff => pair.chernoff_information(),
            Kind::TotalVariation => pair.bounded(Integrand::TotalVariation, 1.0),
            Kind::Renyi(order) => pair.renyi(order),
        }
    }

    /// The f-divergence `∫ q f(p/q)`, to this tolerance; the kind and the route play no part.
    ///
    /// `f` is called with ratios from 1e-300 to 1e300. Beyond them it is continued as a constant, a
    /// logarithm or a power, whichever it was last seen to follow. The ratio is an `f64`, so
    /// near-equal arguments keep fewer digits than in the built-in kinds.
    ///
    /// ```
    /// use mutua_divergences::Divergence;
    /// use mutua_divergences::densities::Normal;
    ///
    /// let (p, q) = (Normal::new(1.0, 1.0)?, Normal::new(0.0, 1.0)?);
    /// let chi_squared = Divergence::default().of_function(|t| (t - 1.0).powi(2), &p, &q)?;
    /// assert!((chi_squared.value - 1_f64.exp_m1()).abs() < 1e-9);
    /// # Ok::<(), mutua_divergences::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`between`](Self::between). A closure cannot be analysed, so an infinite divergence is
    /// an error too.
    pub fn of_function(
        self,
        f: impl Fn(f64) -> f64 + Sync,
        p: &impl Family,
        q: &impl Family,
    ) -> Result<Estimate> {
        match Pair::new(p.view(), q.view(), self.route, self.tolerance)? {
            pair if pair.is_equal() && f(1.0).is_finite() => Ok(Estimate::exact(f(1.0))),
            pair => pair.integral(Integrand::Custom(&f)).map_err(|error| match error {
                Error::Overflow(_) => Error::NotFinite("the f-divergence".into()),
                error => error,
            }),
        }
    }
}
