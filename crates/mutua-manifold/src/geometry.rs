//! The metric, connections and curvature of a contrast at a point.

mod curvature;
mod declared;
mod frame;
mod local;
mod quantity;

use std::fmt;

use mutua_core::{Error, Estimate, Method, Result, Space, Tolerance};
use mutua_densities::{Distribution, Family, Metric, View};
use mutua_numerics::{Accurate, Real, Tracked};

pub(crate) use local::Local;
pub(crate) use quantity::Quantity;
use quantity::Third;

use crate::chart::Chart;
use crate::flat::Flat;
use crate::information::declared_metric;
use crate::pairing::{ErasedContrast, OfFamily, Source, check_support};
use crate::precision::{Bounded, Precise, germ};
use crate::symmetry::Symmetries;
use crate::{Contrast, Tensor};

/// The geometry that a contrast φ gives at one point, by automatic differentiation.
///
/// The [`coordinates`](Self::coordinates) are the entries of the point, and tangent vectors are
/// given in them. Each component meets the [tolerance](Self::with_tolerance) (1e-10, or 1e-8 by
/// quadrature), relative to itself or to the size that a unit component has in an orthonormal frame. Where `f64`
/// cancels or overflows, 74 digits are used, for third derivatives in up to 24 coordinates. A component that cannot be told from zero is zero.
///
/// | forms | most coordinates |
/// |---|---|
/// | [`inner`](Self::inner), [`cubic_along`](Self::cubic_along), [`christoffel_along`](Self::christoffel_along) | any number |
/// | metric, volume, natural gradient, sectional curvature | 500 |
/// | cubic tensor, Christoffel symbols, scalar curvature of an exponential family | 100 |
/// | any other curvature, [`exp`](Self::exp), [`geodesic_to`](Self::geodesic_to) | 24 |
///
/// ```
/// use mutua_densities::Normal;
/// use mutua_manifold::Geometry;
///
/// let geometry = Geometry::of(&Normal::new(0.0, 2.0)?)?;
/// assert!((geometry.metric()?[[1, 1]] - 0.5).abs() < 1e-14);
/// assert!((geometry.scalar_curvature(0.0)?.value + 1.0).abs() < 1e-12);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// Every method fails past its limit, on a vector of the wrong length, on an input that is not
/// finite, and where a component is infinite, too large for `f64`, or misses the tolerance. Those
/// that invert the metric fail where it is singular.
#[derive(Clone)]
pub struct Geometry {
    source: Source,
    pub(crate) chart: Chart,
    pub(crate) point: Vec<f64>,
    pub(crate) tolerance: Tolerance,
    pub(crate) symmetries: Symmetries,
    pub(crate) declared: Option<Metric>,
    pub(crate) has_unique_geodesics: bool,
    method: Method,
    on_cone: bool,
    is_dually_flat: bool,
}

// The limits on the coordinates keep each form to seconds: their work grows as n³, n⁴ and n⁵.
const MAX_FOR_METRIC: usize = 500;
const MAX_FOR_CUBIC: usize = 100;
pub(crate) const MAX_FOR_CURVATURE: usize = 24;

impl Geometry {
    /// The Fisher geometry of the family of `member`, at `member`: that of KL, from its closed form
    /// if it has one and by quadrature if not.
    ///
    /// # Errors
    /// The support depends on the parameters, or `member` is on the boundary of its family.
    pub fn of<F: Family>(member: &F) -> Result<Self> {
        Self::of_view(member.view())
    }

    pub(crate) fn of_view(member: View<'_>) -> Result<Self> {
        let formulas = <Tracked as mutua_densities::Precision>::formulas(member);
        let is_closed =
            formulas.expectation().and(formulas.natural()).is_some() || member.has_closed_kl();
        let geometry = Self::of_family(member, is_closed)?;
        Ok(Self {
            is_dually_flat: Flat::suits(member),
            declared: declared_metric(member),
            has_unique_geodesics: member.facts().has_unique_geodesics,
            ..geometry
        })
    }

    /// As [`of`](Self::of), but by quadrature of the density's derivatives whatever closed forms
    /// there are. A density with a kink then gives its metric alone.
    ///
    /// # Errors
    /// As for [`of`](Self::of).
    pub fn by_quadrature<F: Family>(member: &F) -> Result<Self> {
        Self::of_family(member.view(), false)
    }

    fn of_family(member: View<'_>, is_closed: bool) -> Result<Self> {
        check_support(member)?;
        let (chart, symmetries) =
            (Chart::of_signature(&member.signature())?, Symmetries::of(member));
        let family = OfFamily {
            member: member.to_owned(),
            symmetries: symmetries.clone(),
            integrates: !is_closed,
        };
        let geometry =
            Self { symmetries, ..Self::new(Source::Family(family), chart, &member.parameters())? };
        Ok(match is_closed {
            true => geometry,
            false => {
                Self { method: Method::Quadrature, tolerance: Tolerance::new(1e-8)?, ..geometry }
            }
        })
    }

    /// The geometry of any `contrast` at `point`.
    ///
    /// # Errors
    /// The point is not strictly inside a smooth space, or φ or its slope does not vanish on the
    /// diagonal there.
    pub fn from_contrast(contrast: impl Contrast, point: &[f64]) -> Result<Self> {
        let chart = Chart::of_space(&contrast.space())?;
        chart.check(point)?;
        let (zero, still) = (Precise::zero(), vec![Real::zero(); chart.dimension()]);
        // Along irrational slopes, no two terms of a gradient cancel by accident.
        let slant = |k: usize| germ(zero, zero, zero, Real::constant((k as f64 + 2.0).sqrt()));
        let moving: Vec<_> = (0..chart.dimension()).map(slant).collect();
        let found = contrast.between(&chart.stepped(point, &moving), &chart.stepped(point, &still));
        if [found.value(), found.mixed()].iter().any(|part| part.accurate().value.abs() > 1e-12) {
            return Err(Error::InvalidInput(
                "a contrast and its slope must vanish where its two arguments are equal".into(),
            ));
        }
        Self::new(Source::Contrast(ErasedContrast::new(contrast)), chart, point)
    }

    fn new(source: Source, chart: Chart, point: &[f64]) -> Result<Self> {
        chart.check(point)?;
        if chart.dimension() == 0 {
            return Err(Error::Undefined("a single point has no geometry".into()));
        }
        let (point, tolerance) = (point.to_vec(), Tolerance::DEFAULT);
        Ok(Self {
            source,
            chart,
            point,
            tolerance,
            symmetries: Symmetries::default(),
            declared: None,
            has_unique_geodesics: false,
            method: Method::ClosedForm,
            on_cone: false,
            is_dually_flat: false,
        })
    }

    /// The geometry of the same contrast at another point.
    ///
    /// # Errors
    /// The point is not strictly inside the space.
    pub fn at(&self, point: &[f64]) -> Result<Self> {
        self.chart.check(point)?;
        Ok(Self { point: point.to_vec(), ..self.clone() })
    }

    /// The geometry of the cone of unnormalised densities `eᵗ p`, whose contrast is
    /// `∫ V ln(V/V′)` and whose metric is `eᵗ (g + dt²)`. The last coordinate is `t`, at `ln_mass`.
    ///
    /// # Errors
    /// `ln_mass` is not finite, or this is a cone already.
    pub fn cone(&self, ln_mass: f64) -> Result<Self> {
        if self.on_cone {
            return Err(Error::InvalidInput("the densities are unnormalised already".into()));
        }
        let mut cone =
            Self { on_cone: true, is_dually_flat: false, declared: None, ..self.clone() };
        cone.chart.push(&Space::LINE)?;
        cone.at(&[&self.point[..], &[ln_mass]].concat())
    }

    /// The same geometry, held to another tolerance.
    #[must_use]
    pub fn with_tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    /// The point, which for a family is its [parameters](Family::parameters).
    pub fn point(&self) -> &[f64] {
        &self.point
    }

    /// Which entries of the [`point`](Self::point) are coordinates: all but the fixed parameters,
    /// the last of a list of probabilities, and the entry of a unit vector that is largest in size.
    pub fn coordinates(&self) -> Vec<usize> {
        self.chart.independent(&self.point)
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.chart.dimension()
    }

    /// Whether the derivatives come from a closed form or by quadrature.
    pub fn method(&self) -> Method {
        self.method
    }
}

#[expect(clippy::missing_errors_doc, reason = "they are the same for all, and stated on the type")]
impl Geometry {
    /// `gᵢⱼ = −∂ᵢ∂′ⱼ φ`: for KL, the Fisher information `E[∂ᵢℓ ∂ⱼℓ]`.
    pub fn metric(&self) -> Result<Tensor<2>> {
        self.tensor(Quantity::Metric)
    }

    /// The Amari–Chentsov tensor `Tᵢⱼₖ = (∂ₖ∂′ᵢ∂′ⱼ − ∂ᵢ∂ⱼ∂′ₖ) φ`: for KL, `E[∂ᵢℓ ∂ⱼℓ ∂ₖℓ]`. It is
    /// twice the T of Mori's paper.
    pub fn cubic(&self) -> Result<Tensor<3>> {
        self.tensor(Quantity::Third(Third::Cubic))
    }

    /// `Γ^α_{ij,k} = Γ⁰_{ij,k} − (α/2) Tᵢⱼₖ` at `[i, j, k]`, with all indices down. α = 1 is the
    /// e-connection, −1 the m-connection and 0 that of Levi-Civita.
    pub fn christoffel(&self, alpha: f64) -> Result<Tensor<3>> {
        self.tensor(Quantity::Third(Third::Christoffel { alpha: finite_alpha(alpha)? }))
    }

    /// `g(∇ᵢ∇ⱼ∂ₖ − ∇ⱼ∇ᵢ∂ₖ, ∂ₗ)` at `[i, j, k, l]`, for the α-connection.
    pub fn riemann(&self, alpha: f64) -> Result<Tensor<4>> {
        self.tensor(Quantity::Riemann { alpha: finite_alpha(alpha)? })
    }

    /// `gⁱˡ Rᵢⱼₖₗ` at `[j, k]`.
    pub fn ricci(&self, alpha: f64) -> Result<Tensor<2>> {
        self.tensor(Quantity::Ricci { alpha: finite_alpha(alpha)? })
    }

    /// `gʲᵏ gⁱˡ Rᵢⱼₖₗ`, which is twice the Gaussian curvature on a surface.
    pub fn scalar_curvature(&self, alpha: f64) -> Result<Estimate> {
        let (alpha, metric) = (finite_alpha(alpha)?, self.declared);
        if let Some(found) =
            metric.and_then(|metric| declared::scalar_curvature(metric, self, alpha))
        {
            return found;
        }
        let standard = metric.and_then(|metric| declared::standard_point(metric, &self.point));
        self.at(standard.as_ref().unwrap_or(&self.point))?.number(Quantity::Scalar { alpha })
    }

    /// `(R(u, v, v, u) + R(v, u, u, v)) / 2`, over the squared area that `u` and `v` span.
    pub fn sectional_curvature(&self, alpha: f64, u: &[f64], v: &[f64]) -> Result<Estimate> {
        let plane = self.vectors([u, v])?;
        self.number(Quantity::Sectional { alpha: finite_alpha(alpha)?, plane })
    }

    /// `ln √det g`: the density of Jeffreys' prior in these coordinates.
    pub fn ln_volume(&self) -> Result<Estimate> {
        self.number(Quantity::LnVolume)
    }

    /// `g⁻¹ · gradient`: the direction of steepest ascent of a function that has this gradient.
    pub fn natural_gradient(&self, gradient: &[f64]) -> Result<Tensor<1>> {
        self.tensor(Quantity::Raised(self.vectors([gradient])?[0]))
    }

    /// `g(u, v)`, without forming the metric.
    pub fn inner(&self, u: &[f64], v: &[f64]) -> Result<Estimate> {
        self.number(Quantity::Inner(self.vectors([u, v])?))
    }

    /// `T(u, v, w)`, without forming the [`cubic`](Self::cubic) tensor.
    pub fn cubic_along(&self, u: &[f64], v: &[f64], w: &[f64]) -> Result<Estimate> {
        self.number(Quantity::ThirdAlong(Third::Cubic, self.vectors([u, v, w])?))
    }

    /// `Γ^α_{ij,k} uⁱ vʲ wᵏ`, without forming the [`christoffel`](Self::christoffel) symbols.
    pub fn christoffel_along(
        &self,
        alpha: f64,
        u: &[f64],
        v: &[f64],
        w: &[f64],
    ) -> Result<Estimate> {
        let third = Third::Christoffel { alpha: finite_alpha(alpha)? };
        self.number(Quantity::ThirdAlong(third, self.vectors([u, v, w])?))
    }

    pub(crate) fn vectors<'a, const N: usize>(
        &self,
        vectors: [&'a [f64]; N],
    ) -> Result<[&'a [f64]; N]> {
        let dimension = self.dimension();
        let fits =
            |vector: &&[f64]| vector.len() == dimension && vector.iter().all(|x| x.is_finite());
        if vectors.iter().all(fits) {
            return Ok(vectors);
        }
        Err(Error::InvalidInput(format!("a tangent vector here is {dimension} finite numbers")))
    }

    pub(crate) fn check_dimension(&self, limit: usize) -> Result<()> {
        Error::check_limit("the number of coordinates", self.dimension(), limit)
    }

    fn evaluate(&self, quantity: Quantity<'_>) -> Result<Vec<Accurate>> {
        self.check_dimension(match quantity {
            Quantity::Inner(_) | Quantity::ThirdAlong(..) => usize::MAX,
            Quantity::Third(_) => MAX_FOR_CUBIC,
            Quantity::Scalar { .. } if self.is_dually_flat => MAX_FOR_CUBIC,
            Quantity::Scalar { .. } | Quantity::Ricci { .. } | Quantity::Riemann { .. } => {
                MAX_FOR_CURVATURE
            }
            _ => MAX_FOR_METRIC,
        })?;
        quantity.evaluate(self.local(None, quantity), self.tolerance, &|| Ok(()))
    }

    fn local<'a>(&'a self, free: Option<&'a [f64]>, quantity: Quantity<'_>) -> Local<'a> {
        let accuracy = match (quantity, 2e-3 * self.tolerance.relative()) {
            // A volume is integrated in an orthonormal frame, where nothing cancels.
            (Quantity::LnVolume, accuracy) => accuracy,
            (_, accuracy) => accuracy.min(2e-13),
        };
        Local { geometry: self, free, accuracy }
    }

    fn tensor<const ORDER: usize>(&self, quantity: Quantity<'_>) -> Result<Tensor<ORDER>> {
        let (entries, errors) =
            self.evaluate(quantity)?.iter().map(|found| (found.value, found.error)).unzip();
        Ok(Tensor { dimension: self.dimension(), entries, errors })
    }

    fn number(&self, quantity: Quantity<'_>) -> Result<Estimate> {
        let Accurate { value, error, .. } = self.evaluate(quantity)?[0];
        Ok(Estimate { value, error, method: self.method })
    }

    /// The components of `quantity` in free coordinates, at those given.
    pub(crate) fn at_free(&self, free: &[f64], quantity: Quantity<'_>) -> Result<Vec<f64>> {
        self.at_free_within(free, quantity, &|| Ok(()))
    }

    /// The same, with a say in whether to turn to extended precision.
    pub(crate) fn at_free_within(
        &self,
        free: &[f64],
        quantity: Quantity<'_>,
        afford_digits: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<f64>> {
        // A rounding bound is far above the rounding, and the solvers measure their own errors.
        let leeway = match quantity {
            Quantity::Turning { .. } | Quantity::Symbols { .. } => 1e4,
            Quantity::Kinetic(_) => 1e2,
            _ => 1.0,
        };
        let found = quantity.evaluate(
            self.local(Some(free), quantity),
            self.tolerance.scaled(leeway),
            afford_digits,
        )?;
        Ok(found.iter().map(|found| found.value).collect())
    }
}

/// [`Geometry::of`].
impl TryFrom<&Distribution> for Geometry {
    type Error = Error;

    fn try_from(member: &Distribution) -> Result<Self> {
        Self::of(member)
    }
}

impl fmt::Debug for Geometry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Geometry").field("point", &self.point).finish_non_exhaustive()
    }
}

pub(crate) fn finite_alpha(alpha: f64) -> Result<f64> {
    if alpha.is_finite() {
        Ok(alpha)
    } else {
        Err(Error::invalid_parameter("alpha", "finite", alpha))
    }
}
