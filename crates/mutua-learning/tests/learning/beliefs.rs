//! Posteriors on each kind of space, against integrals done by hand.

use std::f64::consts::{LN_2, PI, TAU};

use mutua_learning::densities::{Beta, Density, Dirichlet, Gamma, Normal, NormalInverseGamma};
use mutua_learning::{
    Belief, Conjugate, Draw, Error, Events, Field, LnFn, Measured, Model, Space, Trials, Volume,
    Votes,
};

use crate::assert_within;

#[test]
fn a_finite_set_follows_bayes_rule() {
    let prior = Belief::new(Space::Finite { size: 3 }, LnFn(|x: &[f64]| (x[0] + 1.0).ln()));
    let heads = |x: &[f64], count: &[f64]| count[0] * [0.2_f64, 0.5, 0.9][x[0] as usize].ln();
    let posterior = prior.observe(&heads, &[2.0]).normalise().unwrap();
    let total = 0.04 + 2.0 * 0.25 + 3.0 * 0.81;
    assert_within(posterior.ln_mass().value, f64::ln(total), 1e-14);
    assert_within(posterior.marginal(0).unwrap().density(1.0).unwrap(), 0.5 / total, 1e-14);
}

#[test]
fn an_improper_prior_on_the_half_plane_gives_students_law() {
    let prior = Belief::new(Space::half_plane(), LnFn(|x: &[f64]| -x[1].ln()));
    assert!(matches!(prior.normalise(), Err(Error::Divergent(_))));
    let normal = |x: &[f64], datum: &[f64]| -x[1].ln() - 0.5 * ((datum[0] - x[0]) / x[1]).powi(2);
    let data = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0];
    let posterior =
        data.iter().fold(prior, |belief, &x| belief.observe(&normal, &[x])).normalise().unwrap();
    // The standard error is 1, and the 97.5% point of t with 10 degrees is from R's `qt`.
    assert_within(posterior.sd(0).unwrap().value, f64::sqrt(10.0 / 8.0), 1e-7);
    let [_, high] = posterior.marginal(0).unwrap().interval(0.95).unwrap();
    assert_within(high.value, 6.0 + 2.228138851986274, 1e-6);
    assert_within(posterior.expectation(|x| x[1] * x[1]).unwrap().value, 110.0 / 8.0, 1e-6);
}

#[test]
fn an_angle_has_a_circular_mean_and_an_interval_across_the_cut() {
    let belief = Belief::new(Space::torus(2), LnFn(|x: &[f64]| 2.0 * (x[0] - 3.1).cos()));
    let posterior = belief.update(LnFn(|x: &[f64]| (x[1] - x[0]).cos())).normalise().unwrap();
    // I₀(1), I₀(2) and I₁(2), from Abramowitz and Stegun.
    let (i0_at_1, i0, i1) = (1.2660658777520084, 2.2795853023360673, 1.590636854637329);
    assert_within(posterior.ln_mass().value, f64::ln(TAU * TAU * i0 * i0_at_1), 1e-8);
    assert_within(posterior.mean(1).unwrap().value, 3.1, 1e-7);
    assert_within(posterior.sd(0).unwrap().value, (-2.0 * f64::ln(i1 / i0)).sqrt(), 1e-7);
    let [from, to] = posterior.marginal(0).unwrap().interval(0.5).unwrap();
    assert_within(3.1 - from.value, to.value + TAU - 3.1, 1e-6);
}

#[test]
fn a_sphere_has_langevins_mean() {
    let belief = Belief::new(Space::Sphere { entries: 3 }, LnFn(|x: &[f64]| 3.0 * x[1]));
    let posterior = belief.normalise().unwrap();
    assert_within(posterior.ln_mass().value, (4.0 * PI * 3_f64.sinh() / 3.0).ln(), 1e-8);
    assert_within(posterior.mean(1).unwrap().value, 1.0 / 3_f64.tanh() - 1.0 / 3.0, 1e-8);
}

#[test]
fn a_disjoint_union_weighs_a_fair_coin_against_any_coin() {
    let space = Space::Union(vec![Space::Finite { size: 1 }, Space::UNIT_INTERVAL]);
    let four_heads = LnFn(|x: &[f64]| if x[0] == 0.0 { -4.0 * LN_2 } else { 4.0 * x[1].ln() });
    let posterior = Belief::new(space, four_heads).normalise().unwrap();
    assert_within(posterior.mean(0).unwrap().value, 0.2 / (0.2 + 0.0625), 1e-8);
}

#[test]
fn several_modes_are_all_found() {
    let belief = Belief::new(Space::LINE, LnFn(|x: &[f64]| -4.0 * (x[0] * x[0] - 9.0).powi(2)));
    let mut modes: Vec<f64> = belief.modes().unwrap().iter().map(|mode| mode.point[0]).collect();
    modes.sort_by(f64::total_cmp);
    assert_eq!(modes.len(), 2);
    assert_within(modes[0], -3.0, 1e-8);
    assert_within(belief.normalise().unwrap().mean(0).unwrap().value, 0.0, 1e-7);
}

#[test]
fn a_tail_decides_however_far_out_it_shows() {
    let with_tail = |power: f64| {
        let ln_tail = move |x: f64| -200.0 - power * x.abs().ln_1p();
        let ln = move |x: &[f64]| {
            mutua_learning::numerics::special::ln_add_exp(-x[0] * x[0], ln_tail(x[0]))
        };
        Belief::new(Space::LINE, LnFn(ln)).normalise()
    };
    assert!(matches!(with_tail(1.0), Err(Error::Divergent(_))));
    let posterior = with_tail(3.0).unwrap();
    assert_within(posterior.mean(0).unwrap().value, 0.0, 1e-8);
    assert!(matches!(posterior.sd(0), Err(Error::Divergent(_))));
    assert!(posterior.mean(1).unwrap_err().is_bad_input());
}

#[test]
fn the_volume_form_changes_no_update_and_no_mode() {
    let jeffreys = Volume::new("jeffreys", LnFn(|p: &[f64]| -0.5 * (p[0] * (1.0 - p[0])).ln()));
    let trials = Trials { successes: 7.0, failures: 3.0 };
    let plain = Belief::flat(Space::UNIT_INTERVAL).update(trials);
    let curved = Belief::flat(Space::UNIT_INTERVAL).with_volume(jeffreys).update(trials);
    assert_eq!(plain.ln_value(&[0.3]), curved.ln_value(&[0.3]));
    assert_eq!(plain.modes().unwrap(), curved.modes().unwrap());
    assert_within(curved.modes().unwrap()[0].point[0], 0.7, 1e-9);
    assert_within(curved.normalise().unwrap().mean(0).unwrap().value, 7.5 / 11.0, 1e-8);
}

/// The updating map takes the prior to a constant times the conjugate posterior.
fn assert_conjugate<P: Conjugate<O>, O: Field + 'static>(
    prior: P,
    observation: O,
    points: [&[f64]; 2],
) {
    let posterior = prior.update(&observation).unwrap();
    let belief = Belief::from(Density::of(&prior)).update(observation);
    let [first, second] = points.map(|x| belief.ln_value(x) - posterior.ln_density(x).unwrap());
    assert_within(first, second, 1e-12);
}

#[test]
fn conjugate_priors_stay_in_their_cone() {
    let trials = Trials { successes: 2.0, failures: 5.0 };
    assert_conjugate(Beta::new(2.0, 0.5).unwrap(), trials, [&[0.2], &[0.9]]);
    let events = Events { count: 3.0, exposure: 1.5 };
    assert_conjugate(Gamma::new(2.0, 0.5).unwrap(), events, [&[0.2], &[4.0]]);
    let (prior, votes) = (Dirichlet::new(&[1.0, 2.0, 3.0]).unwrap(), Votes(vec![4.0, 0.0, 1.0]));
    assert_conjugate(prior, votes, [&[0.2, 0.3, 0.5], &[0.7, 0.2, 0.1]]);
    let prior = NormalInverseGamma::new(1.0, 2.0, 3.0, 4.0).unwrap();
    assert_conjugate(prior, Draw(vec![2.5]), [&[0.2, 0.3], &[3.0, 2.0]]);
    let prior = mutua_learning::densities::NormalInverseWishart::new(
        &[1.0, 0.0],
        2.0,
        4.0,
        &[[2.0, 0.5], [0.5, 1.0]],
    );
    assert_conjugate(
        prior.unwrap(),
        Draw(vec![2.5, -1.0]),
        [&[0.2, 0.3, 1.0, 0.2, 2.0], &[3.0, 2.0, 4.0, -1.0, 1.0]],
    );
    let measured = Measured(Normal::new(3.0, 0.5).unwrap());
    assert_conjugate(Normal::new(0.0, 2.0).unwrap(), measured, [&[0.2], &[4.0]]);
    assert!(
        Beta::new(5.0, 5.0).unwrap().update(&Trials { successes: -1.0, failures: 0.0 }).is_err()
    );
}

#[test]
fn a_family_is_a_likelihood_for_its_parameters() {
    let model = Model(Normal::new(0.0, 1.0).unwrap());
    let belief = Belief::flat(Space::half_plane()).observe(&model, &[1.0]).observe(&model, &[5.0]);
    let mode = &belief.modes().unwrap()[0].point;
    assert_within(mode[0], 3.0, 1e-8);
    assert_within(mode[1], 2.0, 1e-8);
}
