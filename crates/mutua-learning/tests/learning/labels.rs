//! Soft labels.

use std::f64::consts::FRAC_PI_2;

use mutua_learning::{Predictive, Route};
use mutua_quadrature::Integral;
use statrs::function::gamma::ln_gamma;

use super::*;

fn shares(rows: &[Distribution], class: usize) -> impl Iterator<Item = f64> {
    rows.iter().map(move |row| row.parameters()[class])
}

fn means(side: &Posterior<Distribution>) -> Vec<f64> {
    side.parameters.iter().map(|marginal| marginal.mean.unwrap()).collect()
}

/// The integral of `f(x, length − x)` from 0 to `length`. With `x = length sin² t`, an inverse square
/// root at either end is smooth.
fn along(length: f64, f: impl Fn(f64, f64) -> f64) -> f64 {
    let integrand = |t: f64| {
        let (sine, cosine) = t.sin_cos();
        f(length * sine * sine, length * cosine * cosine) * 2.0 * length * sine * cosine
    };
    Integral::over(0.0, FRAC_PI_2).of(integrand).unwrap().value
}

proptest! {
    #![proptest_config(seeded(4))]

    /// Mori, *Double Contingency of Communications in Bayesian Learning*, Proposition 1.
    #[test]
    fn proposition_1_the_modes_are_the_geometric_and_the_arithmetic_mean(rows in label_rows(4, 1..12), other in label_rows(4, 1..2)) {
        let (summary, count) = (Summary::of(&rows).unwrap(), rows.len() as f64);
        let geometric = [0, 1, 2, 3].map(|class| shares(&rows, class).product::<f64>().powf(count.recip()));
        let arithmetic = [0, 1, 2, 3].map(|class| shares(&rows, class).sum::<f64>() / count);
        let learned = learned(&summary);
        assert_all_near(&mode_of(&learned.consensus), &label(&geometric).parameters(), 1e-13);
        assert_all_near(&mode_of(&learned.population), &arithmetic, 1e-13);
        let (ln_f, ln_g) = (|x| summary.ln_consensus(x).unwrap().value, |y| summary.ln_population(y).unwrap().value);
        let modes = [label(&geometric), label(&arithmetic)];
        prop_assert!(ln_f(&modes[0]) > ln_f(&other[0]) && ln_g(&modes[1]) > ln_g(&other[0]));
    }

    /// The same paper's Theorem 1.
    #[test]
    fn theorem_1_moving_labels_to_vertices_deforms_the_population_into_the_conventional_posterior(rows in label_rows(4, 1..12)) {
        let sharpened = |row: &Distribution| {
            let largest = row.parameters().into_iter().fold(0.0, f64::max);
            label(&row.parameters().iter().map(|p| (p / largest).powf(1e6)).collect::<Vec<_>>())
        };
        let vertices: Vec<_> = rows.iter().map(sharpened).collect();
        let learn = |rows| Summary::of(rows).unwrap().learn(&against(VolumeKind::Coordinate));
        let conventional = learn(&rows).unwrap().conventional;
        assert_same(&learn(&vertices).unwrap().population, &conventional, 1e-12);
        // That is Dirichlet(1 + counts), whose evidence is a multinomial beta function.
        let counts = [0, 1, 2, 3].map(|class| 1.0 + shares(&vertices, class).sum::<f64>());
        let ln_beta = counts.map(ln_gamma).iter().sum::<f64>() - ln_gamma(counts.iter().sum());
        assert_near(conventional.ln_evidence.unwrap(), ln_beta, 1e-12);
        assert_all_near(&means(&conventional), &label(&counts).parameters(), 1e-13);
    }

    #[test]
    fn the_dirichlet_and_its_quadrature_agree(rows in label_rows(3, 2..30)) {
        let summary = Summary::of(&rows).unwrap();
        let options = against(VolumeKind::Coordinate);
        let integrated = summary.learn(&Options { route: Route::Quadrature, ..options });
        assert_all_same(&integrated.unwrap(), &summary.learn(&options).unwrap(), 1e-7);
    }
}

#[test]
fn the_consensus_is_the_integral_of_the_definition_against_either_volume() {
    let rows = [label(&[6.0, 3.0, 1.0]), label(&[2.0, 2.0, 1.0]), label(&[1.0, 7.0, 0.1])];
    let ln_products = [0, 1, 2].map(|class| shares(&rows, class).product::<f64>().ln());
    for (volume, power) in [(VolumeKind::Coordinate, 0.0), (VolumeKind::FisherRao, -0.5)] {
        let factor =
            |class: usize, x: f64| (x * ln_products[class] + (power - 3.0 * x) * x.ln()).exp();
        let density =
            |x: f64, rest: f64| factor(0, x) * along(rest, |y, z| factor(1, y) * factor(2, z));
        let mass = along(1.0, density);
        let consensus = Summary::of(&rows).unwrap().learn(&against(volume)).unwrap().consensus;
        let first = &consensus.parameters[0];
        assert_within(consensus.ln_evidence.unwrap(), mass.ln(), 1e-10);
        let mean = along(1.0, |x, rest| x * density(x, rest)) / mass;
        let variance = along(1.0, |x, rest| (x - mean).powi(2) * density(x, rest)) / mass;
        assert_all_near(&[first.mean.unwrap(), first.sd.unwrap()], &[mean, variance.sqrt()], 1e-9);
        let low = first.interval.unwrap()[0];
        assert_near(along(low, |x, _| density(x, 1.0 - x)) / mass, 0.025, 1e-8);
    }
}

#[test]
fn with_almost_no_weight_the_consensus_is_the_volume_itself() {
    let summary = weighted(&[label(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 1e-300])], 1e-150);
    for volume in [VolumeKind::Coordinate, VolumeKind::FisherRao, VolumeKind::Perks] {
        let learned = summary.learn(&against(volume)).unwrap();
        assert_same(&learned.consensus, &learned.population, 1e-9);
    }
}

#[test]
fn with_a_huge_weight_the_consensus_of_one_row_tends_to_its_population() {
    let learned = learned(&weighted(&[label(&[1.0, 2.0, 3.0, 4.0, 5.0])], 1e14));
    for (consensus, population) in
        learned.consensus.parameters.iter().zip(&learned.population.parameters)
    {
        assert_near(consensus.sd.unwrap(), population.sd.unwrap(), 1e-8);
        assert_all_near(&consensus.interval.unwrap(), &population.interval.unwrap(), 1e-12);
    }
}

/// Each mean comes from its own chain of tables, so their sum is a check on them all.
#[test]
fn the_means_of_many_classes_add_up_to_one() {
    let counts: Vec<f64> =
        (0..40).map(|class| if class % 9 == 0 { 1e-300 } else { 0.7_f64.powi(class) }).collect();
    for (weight, volume) in [1.0, 1e5]
        .into_iter()
        .flat_map(|weight| [(weight, VolumeKind::FisherRao), (weight, VolumeKind::Perks)])
    {
        let consensus =
            weighted(&[label(&counts)], weight).learn(&against(volume)).unwrap().consensus;
        assert_near(means(&consensus).iter().sum(), 1.0, 1e-10);
    }
}

#[test]
fn vetoes_leave_the_consensus_on_a_face_or_nowhere() {
    let learn =
        |rows: &[Distribution]| Summary::of(rows).unwrap().learn(&against(VolumeKind::Coordinate));
    let on_face = learn(&[label(&[1.0, 3.0, 0.0]), label(&[1.0, 1.0, 2.0])]).unwrap().consensus;
    let mut of_face = learn(&[label(&[1.0, 3.0]), label(&[1.0, 1.0])]).unwrap().consensus;
    // The second row gives the face half its probability.
    of_face.ln_evidence = of_face.ln_evidence.map(|ln| ln + 0.5_f64.ln());
    assert_eq!((on_face.parameters[2].interval, mode_of(&on_face)[2]), (Some([0.0, 0.0]), 0.0));
    assert!(on_face.reason.is_some());
    assert_same(
        &Posterior { parameters: on_face.parameters[..2].to_vec(), ..on_face },
        &of_face,
        1e-12,
    );

    let at_vertex = learn(&[label(&[1.0, 0.0]), label(&[1.0, 3.0])]).unwrap().consensus;
    assert_near(at_vertex.ln_evidence.unwrap(), 0.25_f64.ln(), 1e-14);
    let nowhere = learn(&[label(&[1.0, 0.0]), label(&[0.0, 1.0])]).unwrap();
    assert!(nowhere.consensus.mode.is_none() && nowhere.is_answered());
}

#[test]
fn a_probability_that_underflows_is_no_veto() {
    let rows = [[0.0, -2000.0], [-2001.0, 0.0]]
        .map(|ln| Categorical::from_ln_probabilities(&ln).unwrap().into());
    let mode: Distribution = Summary::of(&rows).unwrap().consensus_mode().unwrap().unwrap();
    assert_near(mode.parameters()[1], 1.0 / (1.0 + (-0.5_f64).exp()), 1e-12);
}

#[test]
fn tied_classes_share_a_row_and_prediction_follows_the_rule_of_succession() {
    let summary = Summary::of(&[label(&[2.0, 2.0, 1.0]), label(&[3.0, 1.0, 1.0])]).unwrap();
    assert_eq!(mode_of(&learned(&summary).conventional), [0.75, 0.25, 0.0]);
    let Predictive::Categorical(next) =
        summary.predictive(&against(VolumeKind::Coordinate)).unwrap()
    else {
        panic!("soft labels predict a class")
    };
    assert_all_near(next.probabilities(), &[0.4, 0.32, 0.28], 1e-14);
}

/// Up to a total weight of 500 the tables are on a fixed grid, and beyond it they are adaptive.
#[test]
fn the_fixed_grid_and_the_adaptive_tables_agree() {
    let row = [label(&[50.0, 0.01, 3.0, 1e-5, 0.4])];
    let [fixed, adaptive] =
        [499.0 - 1e-9, 499.0 + 1e-9].map(|weight| learned(&weighted(&row, weight)).consensus);
    assert_same(&fixed, &adaptive, 1e-8);
}
