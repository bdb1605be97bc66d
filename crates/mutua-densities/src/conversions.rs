//! Conversions from the matching distributions of statrs.
//!
//! They are `TryFrom` where statrs accepts parameters that define no distribution, such as an
//! infinite rate, and `From` otherwise.

use mutua_core::{Error, Result};
use statrs::distribution as theirs;
use statrs::statistics::Distribution as _;

macro_rules! try_from {
    ($($theirs:ident => $ours:ident, |$source:ident| ($($parameter:expr),+);)+) => {$(
        impl TryFrom<theirs::$theirs> for crate::$ours {
            type Error = Error;

            fn try_from($source: theirs::$theirs) -> Result<Self> {
                Self::new($($parameter),+)
            }
        }
    )+};
}

try_from! {
    Normal => Normal, |d| (d.mean().unwrap_or(f64::NAN), d.std_dev().unwrap_or(f64::NAN));
    LogNormal => LogNormal, |d| (d.location(), d.scale());
    Exp => Exponential, |d| (d.rate());
    Gamma => Gamma, |d| (d.shape(), d.rate());
    Erlang => Gamma, |d| (d.shape() as f64, d.rate());
    ChiSquared => Gamma, |d| (d.shape(), d.rate());
    StudentsT => StudentT, |d| (d.location(), d.scale(), d.freedom());
    Cauchy => Cauchy, |d| (d.location(), d.scale());
    Laplace => Laplace, |d| (d.location(), d.scale());
    Gumbel => Gumbel, |d| (d.location(), d.scale());
    Weibull => Weibull, |d| (d.shape(), d.scale());
    Pareto => Pareto, |d| (d.scale(), d.shape());
    Uniform => Uniform, |d| (d.min(), d.max());
    Binomial => Binomial, |d| (d.n() as f64, d.p());
    Poisson => Poisson, |d| (d.lambda());
}

macro_rules! from {
    ($($theirs:ident => $ours:ident, |$source:ident| ($($parameter:expr),+);)+) => {$(
        impl From<theirs::$theirs> for crate::$ours {
            fn from($source: theirs::$theirs) -> Self {
                Self::new($($parameter),+).expect("statrs makes the same checks")
            }
        }
    )+};
}

// statrs counts a geometric's trials, from 1, so that is not the same distribution as ours.
from! {
    Bernoulli => Bernoulli, |d| (d.p());
    Beta => Beta, |d| (d.shape_a(), d.shape_b());
    InverseGamma => InverseGamma, |d| (d.shape(), d.rate());
}
