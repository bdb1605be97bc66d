//! The built-in families on the line, the circle and the counts.
//!
//! To add one, write its file in this folder and name it in the list below.

pub(crate) mod definition;
pub(crate) mod prelude;

crate::distribution::register! { with_univariate_families:
    normal: Normal;
    log_normal: LogNormal;
    split_normal: SplitNormal;
    exponential: Exponential;
    gamma: Gamma;
    inverse_gamma: InverseGamma;
    beta: Beta;
    von_mises: VonMises;
    student_t: StudentT;
    cauchy: Cauchy;
    laplace: Laplace;
    logistic: Logistic;
    gumbel: Gumbel;
    weibull: Weibull;
    rayleigh: Rayleigh;
    pareto: Pareto;
    uniform: Uniform;
    bernoulli: Bernoulli;
    binomial: Binomial;
    poisson: Poisson;
    geometric: Geometric;
}
