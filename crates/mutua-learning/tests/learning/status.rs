//! What a posterior says of itself: its status, its errors, and a tolerance that is given.

use mutua_learning::{Learning, MarginalErrors, Side, Status, Tolerance, learn};

use super::*;

fn to(tolerance: f64) -> Options {
    Options { tolerance: Tolerance::new(tolerance).unwrap(), ..Options::default() }
}

#[test]
fn a_tolerance_that_equals_the_default_is_still_met() {
    let summary =
        weighted(&parsed(&["dirichlet([2.4, 3.1, 2.3])", "dirichlet([3.2, 3.8, 3.7])"]), 200.0);
    let population = |options| Learning::from(&summary).side(Side::Population, &options).unwrap();
    let (usual, given) = (population(Options::default()), population(to(1e-10)));
    assert_eq!(given.status, Status::Proper);
    assert!(usual.error > 1e-10 && given.error <= 1e-10, "{} and {}", usual.error, given.error);
    assert_within(usual.ln_evidence.unwrap(), given.ln_evidence.unwrap(), usual.error);
}

#[test]
fn a_missed_tolerance_is_a_failure_and_an_infinite_mass_is_not() {
    let learned =
        weighted(&rows("gumbel", &[[2.0, 1.0], [3.5, 0.6]]), 4.0).learn(&to(1e-15)).unwrap();
    let (side, reason) = learned.failure().unwrap();
    assert!(reason.contains("tolerance"), "{reason}");
    assert!(learned.side(side).error > 1e-15 && learned.side(side).mode.is_some());

    let one_row = learn(&rows("gumbel", &[[2.0, 1.0]])).unwrap();
    assert_eq!((one_row.consensus.status, one_row.failure()), (Status::Improper, None));
}

#[test]
fn the_errors_of_a_marginal_cover_the_closed_form() {
    let rows = rows("normal", &[[1.0, 2.0], [3.0, 1.0], [2.0, 0.5], [0.0, 1.0], [4.0, 3.0]]);
    let options = Options { route: Route::Quadrature, ..to(1e-4) };
    let (found, closed) = (weighted(&rows, 1.0).learn(&options).unwrap(), learn(&rows).unwrap());
    for side in Side::ALL {
        for (found, closed) in found.side(side).parameters.iter().zip(&closed.side(side).parameters)
        {
            let errors = found.errors.unwrap();
            assert_within(found.mean.unwrap(), closed.mean.unwrap(), errors.mean);
            assert_within(found.sd.unwrap(), closed.sd.unwrap(), errors.sd);
            assert_within(found.median.unwrap(), closed.median.unwrap(), errors.median);
            for end in 0..2 {
                assert_within(
                    found.interval.unwrap()[end],
                    closed.interval.unwrap()[end],
                    errors.interval[end],
                );
            }
        }
    }
}

#[test]
fn no_digit_is_shown_beyond_the_error() {
    let errors =
        Some(MarginalErrors { mean: 0.004, sd: 1e-9, median: 0.0, interval: [0.07, 300.0] });
    let (mean, sd, interval) = (Some(12.34567), Some(1.23456), Some([10.12345, 45678.9]));
    let marginal = Marginal { name: "rate".into(), mean, sd, median: None, interval, errors };
    assert_eq!(format!("{marginal:.4}"), "rate = 12.35 ± 1.2346 (10.1 to 4.6e4)");
}

#[cfg(feature = "serde")]
#[test]
fn a_posterior_serialises_with_its_status_and_its_parameters_by_name() {
    let json = serde_json::to_value(learn(&[normal(9.0, 3.0)]).unwrap()).unwrap();
    assert_eq!(
        (&json["volume"], &json["consensus"]["status"]),
        (&"fisher-rao".into(), &"improper".into())
    );
    assert_eq!(json["consensus"]["parameters"]["mean"]["sd"], 3.0);
    assert!(
        json["consensus"]["parameters"]["sd"].is_null()
            && json["conventional"]["parameters"].is_null()
    );
}

/// The rows differ in scale by a factor of 350, and one is 700 of its scales away.
#[test]
fn logistic_rows_that_are_far_apart_have_a_consensus() {
    let rows = rows(
        "logistic",
        &[[-0.68, 0.0946], [-1.87, 0.104], [-0.523, 11.8], [-0.397, 0.0336], [146.0, 0.198]],
    );
    let found =
        Learning::from(&weighted(&rows, 1.0)).side(Side::Consensus, &Options::default()).unwrap();
    // From a trapezoid rule for KL, on a Gauss–Legendre grid in NumPy.
    assert_within(found.ln_evidence.unwrap(), -755.998_050_766_7, 1e-7);
    assert_within(marginal(&found, "location").mean.unwrap(), -0.485_024_752_0, 1e-8);
    assert_within(marginal(&found, "scale").sd.unwrap(), 0.042_558_916_6, 1e-8);
}

#[test]
fn the_perks_volume_is_for_soft_labels_only() {
    let refusal =
        weighted(&[normal(0.0, 1.0)], 3.0).learn(&against(VolumeKind::Perks)).unwrap_err();
    assert!(refusal.is_bad_input() && refusal.to_string().contains("soft labels"));
}

/// A fortieth of this consensus has a `df` below 0.35, where a member's mass spans hundreds of decades.
#[test]
fn two_student_rows_have_a_consensus() {
    let rows = rows("student_t", &[[1.2904, 1.0457, 5.4233], [-0.4516, 0.6809, 5.6068]]);
    let summary = weighted(&rows, 1.0);
    let found = Learning::from(&summary).side(Side::Consensus, &Options::default()).unwrap();
    // From another route: a lattice over the parameters, with an adaptive integral for each KL.
    assert_eq!(found.status, Status::Proper, "{:?}", found.reason);
    assert_within(found.ln_evidence.unwrap(), 1.0452, found.error + 1e-3);
    assert_within(marginal(&found, "scale").median.unwrap(), 0.2107, 0.01);
}
