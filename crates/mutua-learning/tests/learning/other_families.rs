//! Bearings, other exponential families, and families that keep their rows.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use mutua_densities::{Gamma, LogNormal, Numbers, Parameter, Poisson, Real, Role, Space};
use mutua_learning::{Concentration, Learning, Route, learn};
use mutua_quadrature::Integral;

use super::*;

fn bearings(concentration: Option<f64>, angles: &[f64]) -> Summary<Distribution> {
    let mut summary = Summary::of_bearings(concentration).unwrap();
    summary.add_columns(&[angles], None).unwrap();
    summary
}

fn round_the_circle(f: impl Fn(f64) -> f64) -> f64 {
    Integral::over(-PI, PI).of(f).unwrap().value
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn the_posteriors_of_bearings_are_the_integrals_of_their_definitions(
        angles in prop::collection::vec(-7.0..7.0_f64, 1..12),
        concentration in 0.1..20.0_f64,
    ) {
        let normaliser = round_the_circle(|x| (concentration * x.cos()).exp());
        let c = round_the_circle(|x| concentration * x.cos() * (concentration * x.cos()).exp()) / normaliser;
        let product = |factor: &dyn Fn(f64) -> f64| {
            round_the_circle(|x| angles.iter().map(|angle| factor((x - angle).cos())).product()).ln()
        };
        let summary = bearings(Some(concentration), &angles);
        let learned = learned(&summary);
        assert_within(learned.consensus.ln_evidence.unwrap(), product(&|cos| (c * (cos - 1.0)).exp()), 1e-9);
        assert_within(learned.conventional.ln_evidence.unwrap(), product(&|cos| (concentration * cos).exp() / normaliser), 1e-9);
        prop_assert_eq!(&learned.consensus, &learned.population);
        let integrated = summary.learn(&Options { route: Route::Quadrature, ..Options::default() });
        assert_all_same(&integrated.unwrap(), &learned, 1e-8);
    }
}

#[test]
fn bearings_that_balance_have_no_direction() {
    let angles = [0.0, 1.0, 2.0, 3.0].map(|quarter| 0.5 + quarter * FRAC_PI_2);
    for concentration in [Some(2.0), None] {
        let learned = learned(&bearings(concentration, &angles));
        assert!(learned.is_answered() && learned.consensus.mode.is_none());
        assert_eq!(marginal(&learned.consensus, "mean").mean, None);
    }
}

#[test]
fn the_concentration_is_the_maximum_likelihood_estimate() {
    let Some(Concentration::Estimated(found)) = bearings(None, &[-0.8, 0.8]).concentration() else {
        panic!("it can be estimated")
    };
    let density = |x: f64| (found * x.cos()).exp();
    assert_near(
        round_the_circle(|x| x.cos() * density(x)) / round_the_circle(density),
        0.8_f64.cos(),
        1e-10,
    );
    // For close angles it is the reciprocal of their variance.
    assert_near(
        bearings(None, &[1.0 - 1e-8, 1.0 + 1e-8]).concentration().unwrap().value(),
        1e16,
        1e-7,
    );
    assert!(
        bearings(None, &[1.0, 1.0 + TAU]).learn(&Options::default()).unwrap_err().is_bad_input()
    );
}

#[test]
fn a_von_mises_prior_on_bearings_is_the_density_of_their_direction() {
    let summary = bearings(Some(3.0), &[0.0]);
    let prior =
        summary.prior_from(&"von_mises(1.5707963267948966, 4)".parse().unwrap(), 1.0).unwrap();
    let conventional =
        Learning::from(&summary).with_prior(&prior).run(&Options::default()).unwrap().conventional;
    assert_near(mode_of(&conventional)[0], 4_f64.atan2(3.0), 1e-14);
}

#[test]
fn the_predictive_density_of_bearings_integrates_to_one() {
    let summary = bearings(Some(2.0), &[0.3, 1.0, -0.4]);
    let density = |angle| summary.ln_predictive(&[angle], &Options::default()).unwrap().value.exp();
    assert_near(round_the_circle(density), 1.0, 1e-10);
}

/// The population of Poisson rows is a gamma distribution, and its predictive a negative binomial.
#[test]
fn an_exponential_family_is_integrated_about_its_centroid() {
    let rates = [2.5, 4.25, 7.25];
    let summary =
        Summary::of(&rates.map(|rate| Distribution::from(Poisson::new(rate).unwrap()))).unwrap();
    let learned = summary.learn(&against(VolumeKind::Coordinate)).unwrap();
    let ln_constant: f64 = rates.iter().map(|rate| rate - rate * rate.ln()).sum();
    let ln_mass = (1..=14).map(|k| f64::from(k).ln()).sum::<f64>() - 15.0 * 3_f64.ln();
    assert_within(learned.population.ln_evidence.unwrap(), ln_constant + ln_mass, 1e-9);
    assert_near(marginal(&learned.population, "rate").mean.unwrap(), 5.0, 1e-9);
    assert_near(mode_of(&learned.consensus)[0], rates.iter().product::<f64>().cbrt(), 1e-14);
    assert_near(mode_of(&learned.conventional)[0], 13.0 / 3.0, 1e-14);
    let none_next = summary.ln_predictive(&[0.0], &against(VolumeKind::Coordinate)).unwrap();
    assert_near(none_next.value, 15.0 * 0.75_f64.ln(), 1e-8);
}

/// Log-normal rows are normal ones by another name, but go by the route of any exponential family.
#[test]
fn centroids_keep_their_digits_far_from_the_origin() {
    let rows: Vec<_> =
        (0..9).map(|i| (1e9 + f64::from(i).sin(), 0.5 + 0.1 * f64::from(i))).collect();
    let by_name =
        Summary::of(&rows.iter().map(|&(mean, sd)| normal(mean, sd)).collect::<Vec<_>>()).unwrap();
    let pooled: Vec<Distribution> =
        rows.iter().map(|&(mu, sigma)| LogNormal::new(mu, sigma).unwrap().into()).collect();
    let pooled = Summary::of(&pooled).unwrap();
    let mode =
        |summary: &Summary<Distribution>| summary.population_mode().unwrap().unwrap().parameters();
    assert_all_near(&mode(&pooled), &mode(&by_name), 1e-12);
    let (found, expected) = (pooled.diagnostics().unwrap(), by_name.diagnostics().unwrap());
    assert_near(found.consensus_divergence.unwrap(), expected.consensus_divergence.unwrap(), 1e-12);
    assert_near(
        found.population_divergence.unwrap(),
        expected.population_divergence.unwrap(),
        1e-12,
    );
}

#[test]
fn a_long_stream_of_gamma_rows_is_the_product_of_its_factors() {
    let column =
        |step: f64| (0..9000).map(|i| 2.0 + (f64::from(i) * step).sin()).collect::<Vec<_>>();
    let (shapes, rates, at) =
        (column(1.0), column(0.3), Distribution::from(Gamma::new(2.5, 1.5).unwrap()));
    let mut summary = Summary::new(&at);
    summary.add_columns(&[&shapes, &rates], None).unwrap();
    let sum = |kl: &dyn Fn(&[f64]) -> Option<f64>, skipped| {
        -shapes
            .iter()
            .zip(&rates)
            .skip(skipped)
            .map(|(&shape, &rate)| kl(&[shape, rate]).unwrap())
            .sum::<f64>()
    };
    for removed in 0..2 {
        assert_near(
            summary.ln_consensus(&at).unwrap().value,
            sum(&|row| at.kl_formula(&[2.5, 1.5], row), removed),
            1e-12,
        );
        assert_near(
            summary.ln_population(&at).unwrap().value,
            sum(&|row| at.kl_formula(row, &[2.5, 1.5]), removed),
            1e-12,
        );
        summary
            .remove(&at.with_parameters(&[shapes[removed], rates[removed]]).unwrap(), 1.0)
            .unwrap();
    }
}

#[test]
fn von_mises_rows_with_their_own_concentrations_add_as_vectors() {
    let rows = parsed(&["von_mises(0, 6)", "von_mises(1.5707963267948966, 8)"]);
    let mode = Summary::of(&rows).unwrap().consensus_mode().unwrap().unwrap();
    assert_all_near(&mode.parameters(), &[4_f64.atan2(3.0), 5.0], 1e-14);
}

#[test]
fn a_family_with_no_sufficient_statistic_learns_from_its_rows() {
    let rows = parsed(&["cauchy(-1, 1)", "cauchy(1, 1)", "cauchy(-1, 1)", "cauchy(1, 1)"]);
    let learned = learn(&rows).unwrap();
    // KL between Cauchy distributions is symmetric, and the mode is midway along their geodesic.
    assert_same(&learned.consensus, &learned.population, 1e-7);
    assert_within(mode_of(&learned.consensus)[0], 0.0, 1e-8);
    assert_near(mode_of(&learned.consensus)[1], 2_f64.sqrt(), 1e-8);
}

/// Waiting times, by their mean. It states only what every family must.
#[derive(Debug, Clone, PartialEq)]
struct Wait(f64);

impl Family for Wait {
    fn name(&self) -> &'static str {
        "wait"
    }

    fn signature(&self) -> Vec<Parameter> {
        vec![Parameter { name: "mean", space: Space::POSITIVE, role: Role::Scale }]
    }

    fn parameters(&self) -> Numbers {
        Numbers::from_slice(&[self.0])
    }

    fn with_parameters(&self, parameters: &[f64]) -> mutua_learning::Result<Self> {
        Ok(Self(parameters[0]))
    }

    fn support(&self) -> Space {
        Space::POSITIVE
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        -point[0] / parameters[0]
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        parameters[0].ln()
    }
}

/// The Fisher–Rao volume does not depend on how the parameters are chosen.
#[test]
fn a_family_of_your_own_has_the_evidence_of_its_built_in_twin() {
    let own = learn(&[Wait(0.5), Wait(2.0), Wait(4.0)]).unwrap();
    let twin =
        learn(&parsed(&["exponential(2)", "exponential(0.5)", "exponential(0.25)"])).unwrap();
    for (own, twin) in [
        (own.consensus, twin.consensus),
        (own.population, twin.population),
        (own.conventional, twin.conventional),
    ] {
        assert_near(mode_of(&own)[0] * mode_of(&twin)[0], 1.0, 1e-8);
        assert_within(own.ln_evidence.unwrap(), twin.ln_evidence.unwrap(), 1e-8);
    }
}
