//! The structures of Mori's *Global Geometry of Bayesian Statistics*, for `n`-variate normals. The
//! numbers in parentheses are that paper's.

mod fourier;
mod gaussian;
mod geodesic;
mod leaf;
mod lift;
mod pair;
mod point;
mod section;
mod transverse;

use std::fmt::Debug;

use mutua_core::{Error, Result};

pub use fourier::Fourier;
pub use gaussian::Gaussian;
pub use geodesic::IntensiveGeodesic;
pub use leaf::Leaf;
pub use lift::{Lift, Lifted, bayesian_power, convolution_power};
pub use pair::{Foliation, LeafPair, Sign};
pub use point::LeafPoint;
pub use section::BiUnitriangular;
pub use transverse::{ReducedPoint, Unitriangular};

/// Which multiple of the standard deviation σ the scale `s` is.
///
/// The paper uses two without telling them apart. Here they are types, so a point in one cannot be
/// given to a structure in the other:
///
/// ```compile_fail
/// use mutua_symplectic::{Fourier, LeafPoint, RootTwoSigma, Sigma};
///
/// let point = LeafPoint::new(&[1.0], &[2.0], &[], RootTwoSigma)?;
/// Fourier::new(&[0.0], &[1.0], Sigma)?.carry(&point)?;
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
pub trait Chart: Copy + Debug + Send + Sync {
    /// `s² / σ²`.
    const SQUARED_RATIO: f64;
}

/// The chart `s = σ`, in which (37) and (38) hold as printed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sigma;

/// The chart `s = √2 σ`, in which a leaf is a product of Poincaré half-planes (Proposition 3).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RootTwoSigma;

impl Chart for Sigma {
    const SQUARED_RATIO: f64 = 1.0;
}

impl Chart for RootTwoSigma {
    const SQUARED_RATIO: f64 = 2.0;
}

/// Of the structures that are formulas; points and lifts may have any number.
const MAX_VARIABLES: usize = 64;

pub(crate) fn check_variables(n: usize) -> Result<()> {
    if n == 0 {
        return Err(Error::InvalidInput("the number of variables must be at least 1".into()));
    }
    Error::check_limit("the number of variables", n, MAX_VARIABLES)
}

/// `(m, s, M, S)`, from the first `4n` coordinates.
fn quarters<T>(x: &[T], n: usize) -> [&[T]; 4] {
    std::array::from_fn(|k| &x[k * n..(k + 1) * n])
}
