//! Theorem 1 and Corollary 1 as operations on distributions.

use mutua_core::{Error, Result};

use super::pair::copies;
use super::{Chart, Fourier, Gaussian, LeafPoint, Sigma};

/// A normal together with its partner across a correspondence `F(ε, δ)`: a start for the contact
/// Hamiltonian field `Y`.
///
/// The flow convolves the first with itself, and multiplies the second by itself (Corollary 1).
///
/// ```
/// use mutua_symplectic::densities::Normal;
/// use mutua_symplectic::Lift;
///
/// let end = Lift::new(&Normal::new(1.0, 0.5)?)?.after_copies(4.0)?;
/// assert_eq!((end.first, end.second), (Normal::new(4.0, 1.0)?, Normal::new(-4.0, 1.0)?));
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Lift<N> {
    start: N,
    factors: [LeafPoint<Sigma>; 2],
}

/// A point of the flow of a [`Lift`]. Each parameter is right to a relative 1e-14, unless it is a
/// mean or a covariance between two variables that underflows.
#[derive(Debug, Clone, PartialEq)]
pub struct Lifted<N> {
    /// The convolution of `copies` copies of the first factor's start.
    pub first: N,
    /// The Bayesian product of `copies` copies of the second factor's start.
    pub second: N,
    /// `K = e^(time/2)`.
    pub copies: f64,
    /// The time for which `Y` has been followed.
    pub time: f64,
}

impl<N: Gaussian> Lift<N> {
    /// Lifts to `F(0, 1)` in the chart `s = σ`, so the second factor starts at `(−m/σ², 1/σ)`.
    ///
    /// # Errors
    /// The distribution is not normal.
    pub fn new(normal: &N) -> Result<Self> {
        let n = normal.moments()?.0.len();
        Self::through(normal, &Fourier::new(&vec![0.0; n], &vec![1.0; n], Sigma)?)
    }

    /// Lifts to any `F(ε, δ)`.
    ///
    /// # Errors
    /// The distribution is not normal, or the numbers of variables differ.
    pub fn through<C: Chart>(normal: &N, fourier: &Fourier<C>) -> Result<Self> {
        let first = LeafPoint::from_normal(normal, Sigma)?;
        let second = fourier.in_chart(Sigma)?.carry(&first)?;
        Ok(Self { start: normal.clone(), factors: [first, second] })
    }

    /// Both factors after this time, which may be negative.
    ///
    /// # Errors
    /// The time is not finite, or `f64` cannot hold the result; the message says which part.
    pub fn after_time(&self, time: f64) -> Result<Lifted<N>> {
        Ok(Lifted { time, ..self.after_copies(copies(time)?)? })
    }

    /// Both factors at the time `2 ln K`, for `K` copies.
    ///
    /// # Errors
    /// `copies` is not positive and finite, or `f64` cannot hold the result.
    pub fn after_copies(&self, copies: f64) -> Result<Lifted<N>> {
        let [first, second] = self.leaf_points(copies)?;
        let normal = |point: LeafPoint<Sigma>, which: &str| {
            point.to_normal(&self.start).map_err(|error| match error {
                Error::Overflow(what) => Error::Overflow(format!("in the {which} factor, {what}")),
                Error::Undefined(why) => Error::Undefined(format!("in the {which} factor, {why}")),
                other => other,
            })
        };
        let (first, second) = (normal(first, "first")?, normal(second, "second")?);
        Ok(Lifted { first, second, copies, time: 2.0 * copies.ln() })
    }

    /// The same as the points `(m, s)` and `(M, S)`, in time linear in the number of variables.
    ///
    /// # Errors
    /// Unless `copies` is positive and finite.
    pub fn leaf_points(&self, copies: f64) -> Result<[LeafPoint<Sigma>; 2]> {
        let [first, second] = &self.factors;
        Ok([first.convolution_power(copies)?, second.bayesian_power(copies)?])
    }
}

/// The convolution of `copies` copies of a normal, `N(K μ, K Σ)`. `K` need not be whole.
///
/// # Errors
/// The distribution is not normal, `copies` is not positive and finite, or `f64` cannot hold the result.
pub fn convolution_power<N: Gaussian>(normal: &N, copies: f64) -> Result<N> {
    LeafPoint::from_normal(normal, Sigma)?.convolution_power(copies)?.to_normal(normal)
}

/// The Bayesian product of `copies` copies of a normal, `N(μ, Σ / K)`. `K` need not be whole.
///
/// # Errors
/// As for [`convolution_power`].
pub fn bayesian_power<N: Gaussian>(normal: &N, copies: f64) -> Result<N> {
    LeafPoint::from_normal(normal, Sigma)?.bayesian_power(copies)?.to_normal(normal)
}
