//! Convolution within a family.

use mutua_core::{Error, Result};
use mutua_numerics::Numbers;

use super::closed::{by_axes, closed_under, not_closed, pairs, widened};
use crate::{Distribution, Family, Mixture, Normal};

/// Convolution, `(p ∗ q)(x) = ∫ p(y) q(x − y) dy`: the distribution of a sum of independent draws.
///
/// ```
/// use mutua_densities::{Convolve, Normal};
///
/// let sum = Normal::new(1.0, 3.0)?.convolve(&Normal::new(2.0, 4.0)?)?;
/// assert_eq!(sum, Normal::new(3.0, 5.0)?);
/// # Ok::<(), mutua_core::Error>(())
/// ```
pub trait Convolve: Sized {
    /// `self ∗ other`.
    ///
    /// # Errors
    /// The spaces differ, or the result is not in the family, which is
    /// [`Undefined`](Error::Undefined): [`Density::convolve`](crate::Density::convolve) takes any pair.
    fn convolve(&self, other: &Self) -> Result<Self>;
}

fn outside(p: &impl Family, q: &impl Family) -> Error {
    not_closed("convolution", "convolve", p, q)
}

/// The member whose parameters are the sums of those of `p` and `q`.
fn summed<F: Family>(p: &F, q: &F) -> Result<F> {
    p.view().check_same_space(q.view())?;
    p.with_parameters(
        &p.parameters().iter().zip(q.parameters()).map(|(p, q)| p + q).collect::<Numbers>(),
    )
}

/// The member whose first parameter is the sum of those of `p` and `q`, which must share the rest.
fn first_summed<F: Family>(p: &F, q: &F) -> Result<F> {
    let (mut parameters, others) = (p.parameters(), q.parameters());
    if parameters[1..] != others[1..] {
        return Err(outside(p, q));
    }
    parameters[0] += others[0];
    p.with_parameters(&parameters)
}

closed_under! {
    Convolve::convolve;
    Normal => |p, q| Self::new(p.mean() + q.mean(), p.sd().hypot(q.sd())),
    MultivariateNormal => |p, q| summed(p, q),
    DiagonalNormal => |p, q| by_axes(p, q, Normal::convolve),
    Cauchy => |p, q| summed(p, q),
    Poisson => |p, q| Self::new(p.rate() + q.rate()),
    /// The rates must be equal.
    Gamma => |p, q| first_summed(p, q),
    /// The probabilities must be equal.
    Binomial => |p, q| first_summed(p, q),
    /// The scales must be equal.
    Wishart => |p, q| p.view().check_same_space(q.view()).and_then(|()| first_summed(p, q)),
}

/// Also exponentials, which give a gamma; Bernoullis, which give a binomial; and mixtures.
impl Convolve for Distribution {
    fn convolve(&self, other: &Self) -> Result<Self> {
        if !matches!((self, other), (Self::Mixture(_), _) | (_, Self::Mixture(_))) {
            return within_family(&widened(self)?, &widened(other)?)
                .unwrap_or_else(|| Err(outside(self, other)));
        }
        let pairs = pairs(self, other)?;
        let weights: Vec<f64> = pairs.iter().map(|pair| pair.0).collect();
        let components = pairs.iter().map(|(_, p, q)| p.convolve(q)).collect::<Result<Vec<_>>>()?;
        Ok(Mixture::new(&weights, components)?.into())
    }
}
