//! Special functions. Those generic over [`Real`](crate::Real) run on lanes, differentiate, and
//! reach the full precision of [`Wide`](crate::Wide).
//!
//! Like `f64::ln`, each returns NaN outside its domain; the crates above check parameters first.

mod bessel;
mod bregman;
mod gamma;
mod incomplete_beta;
mod incomplete_gamma;
mod logarithms;
mod normal;
mod shares;

pub use bessel::{BesselI, bessel_i};
pub use bregman::{
    ln_1p_remainder_given, ln_gamma_divergence, ln_gamma_ratio, mass_divergence,
    stirling_divergence,
};
pub use gamma::{
    STIRLING, digamma, digamma_remainder, ln_beta, ln_gamma, ln_gamma_half_step, polygamma,
    stirling_remainder,
};
pub use incomplete_beta::{beta_quantile, beta_quantile_odds, beta_shares, beta_shares_at_odds};
pub use incomplete_gamma::{chi_squared_tail, gamma_quantile, gamma_shares};
pub use logarithms::{
    exp_remainder, ln_1m_exp, ln_1p_remainder, ln_add_exp, ln_ratio, ratio_divergence, softplus,
    versine,
};
pub use normal::{NORMAL_PEAK, ln_normal_cdf, normal_quantile, normal_shares, scaled_normal_tail};
pub use shares::Shares;
