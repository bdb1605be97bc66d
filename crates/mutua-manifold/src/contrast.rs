//! Contrast functions, from which all the geometry is derived.

use mutua_core::Space;
use mutua_numerics::Real;

/// A smooth `φ(x, y) ≥ 0` that vanishes where `x = y`, such as KL or a Bregman divergence.
///
/// ```
/// use mutua_core::Space;
/// use mutua_manifold::{Contrast, Geometry};
/// use mutua_numerics::Real;
///
/// struct ItakuraSaito;
///
/// impl Contrast for ItakuraSaito {
///     fn space(&self) -> Space {
///         Space::POSITIVE
///     }
///
///     fn between<R: Real>(&self, x: &[R], y: &[R]) -> R {
///         x[0] / y[0] - (x[0] / y[0]).ln() - 1.0
///     }
/// }
///
/// let metric = Geometry::from_contrast(ItakuraSaito, &[2.0])?.metric()?;
/// assert_eq!(metric[[0, 0]], 0.25);
/// # Ok::<(), mutua_core::Error>(())
/// ```
pub trait Contrast: Send + Sync + 'static {
    /// Where `x` and `y` lie.
    fn space(&self) -> Space;

    /// `φ(x, y)`. It is differentiated where `x = y`, so it must not be clamped or branch there.
    fn between<R: Real>(&self, x: &[R], y: &[R]) -> R;
}
