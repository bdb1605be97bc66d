//! A family that declares only the required methods gets what the built-in one has formulas for.

use mutua_densities::{Distribution, Error, Family, Numbers, Parameter, Real, Result, Space};

use super::{assert_close, parsed};

/// A built-in member with all that it declares hidden, and its normaliser off by `slip`.
#[derive(Debug, Clone, PartialEq)]
struct Bare<F> {
    member: F,
    slip: f64,
}

impl<F: Family> Family for Bare<F> {
    fn name(&self) -> &'static str {
        "bare"
    }

    fn signature(&self) -> Vec<Parameter> {
        self.member.signature()
    }

    fn parameters(&self) -> Numbers {
        self.member.parameters()
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        Ok(Self { member: self.member.with_parameters(parameters)?, slip: self.slip })
    }

    fn support(&self) -> Space {
        self.member.support()
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        self.member.ln_kernel(parameters, point)
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        self.member.ln_normalizer(parameters) + self.slip
    }
}

fn bare<F: Family + TryFrom<Distribution, Error = Error>>(text: &str) -> Bare<F> {
    Bare { member: parsed(text).try_into().unwrap(), slip: 0.0 }
}

fn assert_matches_its_formulas(own: &Bare<impl Family>) {
    let built_in = &own.member;
    assert_close(own.mean().unwrap(), built_in.mean().unwrap(), 1e-10);
    assert_close(own.variance().unwrap(), built_in.variance().unwrap(), 1e-10);
    assert_close(own.entropy().unwrap().value, built_in.entropy().unwrap().value, 1e-10);
    for share in [1e-30, 0.3] {
        let x = built_in.upper_quantile(share).unwrap();
        assert_close(own.survival(x).unwrap(), built_in.survival(x).unwrap(), 1e-9);
        assert_close(own.upper_quantile(share).unwrap(), x, 1e-9);
    }
    let sample = own.sample(400, 1).unwrap();
    let offset = sample.iter().sum::<f64>() / 400.0 - built_in.mean().unwrap();
    assert!(offset.abs() < 4.0 * (built_in.variance().unwrap() / 400.0).sqrt());
}

#[test]
fn numeric_defaults_match_the_formulas() {
    use mutua_densities::{Gamma, Poisson, StudentT};
    assert_matches_its_formulas(&bare::<StudentT>("student_t(1000, 0.01, 2.5)"));
    assert_matches_its_formulas(&bare::<Gamma>("gamma(0.2, 1e6)"));
    assert_matches_its_formulas(&bare::<mutua_densities::SplitNormal>("split_normal(1, 2, 0.5)"));
    assert_matches_its_formulas(&bare::<Poisson>("poisson(7.5)"));
}

#[test]
fn measured_tails_decide_which_moments_exist() {
    let heavy = bare::<mutua_densities::StudentT>("student_t(3, 1, 2)");
    assert_close(heavy.mean().unwrap(), 3.0, 1e-10);
    assert!(matches!(heavy.variance(), Err(Error::Undefined(_))));
}

#[test]
fn a_wrong_normaliser_is_noticed() {
    let wrong = Bare { slip: 0.1, ..bare::<mutua_densities::Gamma>("gamma(2, 1)") };
    assert!(wrong.mean().unwrap_err().to_string().contains("mass 0.904"));
}

#[test]
fn fixed_parameters_part_families_and_a_name_claims_nothing() {
    let of = bare::<mutua_densities::Binomial>;
    assert!(of("binomial(5, 0.3)").is_same_family(&of("binomial(5, 0.6)")));
    assert!(!of("binomial(5, 0.3)").is_same_family(&of("binomial(6, 0.3)")));
    assert!(of("binomial(5, 0.3)").facts().metric.is_none());
}
