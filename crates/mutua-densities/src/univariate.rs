//! The built-in families on the line, the circle and the counts.
//!
//! To add one, write its file in this folder and name it in the list below.

pub(crate) mod definition;
pub(crate) mod prelude;

/// Declares and exports each family, and keeps the list for [`Distribution`](crate::Distribution).
macro_rules! register {
    ($($module:ident::$type:ident,)+) => {
        $(
            pub(crate) mod $module;
            pub use $module::$type;
        )+

        macro_rules! with_univariate_families {
            ($callback:ident, $others:tt) => {
                $callback! { [$($type)+] $others }
            };
        }
        pub(crate) use with_univariate_families;
    };
}

register! {
    normal::Normal,
    log_normal::LogNormal,
    exponential::Exponential,
    gamma::Gamma,
    inverse_gamma::InverseGamma,
    beta::Beta,
    von_mises::VonMises,
    student_t::StudentT,
    cauchy::Cauchy,
    laplace::Laplace,
    logistic::Logistic,
    gumbel::Gumbel,
    weibull::Weibull,
    rayleigh::Rayleigh,
    pareto::Pareto,
    uniform::Uniform,
    bernoulli::Bernoulli,
    binomial::Binomial,
    poisson::Poisson,
    geometric::Geometric,
}
