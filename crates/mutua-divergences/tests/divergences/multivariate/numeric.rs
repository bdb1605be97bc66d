//! Integrals in several dimensions, against closed forms and against integrals on the line.

use mutua_divergences::densities::{Distribution, Mixture, MultivariateNormal, Normal};
use mutua_divergences::{Divergence, Error, Estimate, Kind, Method, Route, Tolerance};

use super::{Random, assert_close, parse};

#[track_caller]
fn assert_within(found: Estimate, expected: Estimate, relative: f64) {
    assert!(found.error <= relative * found.value, "{found} is too rough");
    assert!(
        (found.value - expected.value).abs() <= found.error + expected.error,
        "{found} is not {expected}"
    );
}

/// A mixture of normals that differ only along the diagonal of space, and that mixture on the line.
fn along_diagonal(size: usize, origin: f64, parts: &[[f64; 3]]) -> [Distribution; 2] {
    let weights: Vec<f64> = parts.iter().map(|part| part[0]).collect();
    let root = (size as f64).sqrt();
    let mut in_space = parts.iter().map(|&[_, shift, variance]| {
        let row =
            |i| (0..size).map(|j| f64::from(i == j) + (variance - 1.0) / size as f64).collect();
        MultivariateNormal::new(
            &vec![origin + shift; size],
            &(0..size).map(row).collect::<Vec<Vec<f64>>>(),
        )
        .unwrap()
        .into()
    });
    let mut on_line = parts
        .iter()
        .map(|&[_, shift, variance]| Normal::new(shift * root, variance.sqrt()).unwrap().into());
    match parts {
        [_] => [in_space.next().unwrap(), on_line.next().unwrap()],
        _ => [
            Mixture::new(&weights, in_space).unwrap().into(),
            Mixture::new(&weights, on_line).unwrap().into(),
        ],
    }
}

#[test]
fn mixtures_that_differ_along_one_line_have_the_divergence_on_that_line() {
    let kinds = [Kind::Kl, Kind::JensenShannon, Kind::Bhattacharyya, Kind::Renyi(1.5)];
    for (size, origin, accuracy) in [(1, 0.0, 1e-10), (2, 1e9, 1e-10), (6, 0.0, 2e-2)] {
        let [p, of_p] = along_diagonal(size, origin, &[[0.25, -1.0, 0.5], [0.75, 1.5, 1.25]]);
        let [q, of_q] = along_diagonal(size, origin, &[[0.5, 0.0, 2.0], [0.5, 2.0, 0.75]]);
        for divergence in kinds.map(Divergence::new) {
            // Sampling is asked for less than it would give, to keep the test short.
            let loose = Tolerance::new(accuracy).unwrap();
            let divergence = if size > 2 { divergence.with_tolerance(loose) } else { divergence };
            assert_within(
                divergence.between(&p, &q).unwrap(),
                divergence.between(&of_p, &of_q).unwrap(),
                accuracy,
            );
        }
    }
}

#[test]
fn normals_have_exact_jensen_shannon_and_total_variation_in_any_dimension() {
    for size in [1, 2, 16] {
        for [shift, variance] in
            [[0.5, 3.0], [0.75, 1.0], [0.0, 1.0 / 1024.0], [2_f64.powi(-30), 1.0], [40.0, 2.0]]
        {
            let ([p, of_p], [q, of_q]) = (
                along_diagonal(size, 0.0, &[[1.0, 0.0, 1.0]]),
                along_diagonal(size, 0.0, &[[1.0, shift, variance]]),
            );
            for divergence in [Kind::JensenShannon, Kind::TotalVariation].map(Divergence::new) {
                assert_within(
                    divergence.between(&p, &q).unwrap(),
                    divergence.between(&of_p, &of_q).unwrap(),
                    1e-10,
                );
            }
        }
    }
    // From mpmath, as ln 2 − E ln(1 + q/p).
    let [p, q] = [0.0, 2.0].map(|shift| along_diagonal(16, 0.0, &[[1.0, shift, 1.0]])[0].clone());
    assert_close(
        Divergence::new(Kind::JensenShannon).between(&p, &q).unwrap().value,
        0.693_053_645_482_92,
        1e-12,
    );
    // Round normals cross on a circle, and the mass outside radius r is exp(−r²/2σ²).
    let [p, q] = [
        "multivariate_normal([0, 0], [[1, 0], [0, 1]])",
        "multivariate_normal([0, 0], [[2, 0], [0, 2]])",
    ]
    .map(parse);
    assert_close(Divergence::new(Kind::TotalVariation).between(&p, &q).unwrap().value, 0.25, 1e-10);
}

#[test]
fn quadrature_agrees_with_the_closed_forms() {
    for ([p, q], accuracy) in [
        (["categorical([0.2, 0.5, 0.3, 0])", "categorical([0.6, 0.1, 0.2, 0.1])"], 1e-10),
        (["dirichlet([2, 3.5, 1.5])", "dirichlet([4, 1.2, 2.5])"], 1e-7),
        (["dirichlet([2, 3, 1, 4, 2, 2, 5, 1])", "dirichlet([4, 1, 2, 2, 3, 1, 3, 2])"], 2e-2),
        (["von_mises_fisher([0.6, 0, 0.8], 7)", "von_mises_fisher([0, 0.6, 0.8], 2.5)"], 1e-7),
        (["normal_inverse_gamma(1, 2.5, 7, 3)", "normal_inverse_gamma(0.5, 1, 5, 4)"], 1e-7),
    ] {
        for divergence in [Kind::Kl, Kind::Hellinger].map(Divergence::new) {
            let numeric = divergence
                .with_route(Route::Quadrature)
                .with_tolerance(Tolerance::new(accuracy).unwrap());
            let numeric = numeric.between(&parse(p), &parse(q)).unwrap();
            assert_within(numeric, divergence.between(&parse(p), &parse(q)).unwrap(), accuracy);
        }
    }
}

#[test]
fn pinskers_inequality_holds_for_normals() {
    let mut random = Random::new(3);
    for size in 1..8 {
        let p = random.normal(size, 6);
        for q in [random.normal(size, 6), random.nudged(&p, 1e-6)] {
            let [kl, variation] = [Kind::Kl, Kind::TotalVariation]
                .map(|kind| Divergence::new(kind).between(&p, &q).unwrap().value);
            assert!(0.0 < variation && 2.0 * variation * variation <= kl);
        }
    }
}

#[test]
fn a_sampled_answer_states_its_method_and_fails_only_a_chosen_tolerance() {
    let [p, q] = ["dirichlet([2, 3, 1, 4])", "dirichlet([4, 1, 2, 2])"].map(parse);
    let variation = Divergence::new(Kind::TotalVariation).with_route(Route::Quadrature);
    assert_eq!(variation.between(&p, &q).unwrap().method, Method::MonteCarlo);
    let strict = variation.with_tolerance(Tolerance::new(1e-9).unwrap());
    assert!(matches!(strict.between(&p, &q), Err(Error::ToleranceMissed { .. })));
}

#[test]
fn a_tail_that_no_part_covers_makes_renyi_infinite() {
    let crossed = "mixture([0.5, 0.5], [multivariate_normal([0, 0], [[1, 0], [0, 0.01]]), multivariate_normal([0, 0], [[0.01, 0], [0, 1]])])";
    let found = Divergence::new(Kind::Renyi(2.0))
        .between(&parse("multivariate_normal([0, 0], [[1, 0], [0, 1]])"), &parse(crossed));
    assert_eq!(found.unwrap().value, f64::INFINITY);
}

#[test]
fn normals_that_differ_along_a_sparse_direction_have_the_divergence_on_that_line() {
    let mut random = Random::new(5);
    for size in [24, 40, 40, 40, 64] {
        let v: Vec<f64> =
            (0..size).map(|i| f64::from(i == 3 || random.around(1.0) > 0.6)).collect();
        let normal = |gain: f64| {
            let row =
                |i: usize| (0..size).map(|j| f64::from(i == j) + gain * v[i] * v[j]).collect();
            MultivariateNormal::new(
                &vec![0.0; size],
                &(0..size).map(row).collect::<Vec<Vec<f64>>>(),
            )
        };
        let along = Normal::new(0.0, (1.0 + v.iter().sum::<f64>() / 128.0).sqrt()).unwrap();
        let divergence = Divergence::new(Kind::JensenShannon);
        let found = divergence.between(&normal(0.0).unwrap(), &normal(1.0 / 128.0).unwrap());
        assert_within(
            found.unwrap(),
            divergence.between(&Normal::STANDARD, &along).unwrap(),
            1e-10,
        );
    }
}

#[test]
fn dirichlets_of_tiny_concentration_have_a_jensen_shannon_divergence() {
    let [p, q] = ["dirichlet([0.01, 0.01, 0.01])", "dirichlet([1, 1, 1])"].map(parse);
    let divergence = Divergence::new(Kind::JensenShannon);
    let exact = divergence.between(&p, &q).unwrap();
    // From mpmath, by its own log-gamma of a complex argument.
    assert_close(exact.value, 0.6805650350820015, 1e-10);
    // As a mixture it can only be sampled, which checks the formula.
    let twice: Distribution = Mixture::new(&[0.5, 0.5], [p.clone(), p]).unwrap().into();
    assert_within(divergence.between(&twice, &q).unwrap(), exact, 1e-2);
}
