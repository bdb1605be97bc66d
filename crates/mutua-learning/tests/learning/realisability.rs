use mutua_learning::{Error, realise};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const INFINITY: f64 = f64::INFINITY;

/// Checks the realisation by the definition of KL, from the logarithms alone.
#[track_caller]
fn assert_realised(matrix: &[impl AsRef<[f64]>]) {
    let realisation = realise(matrix).unwrap();
    let rows: Vec<_> = realisation.distributions.iter().map(|p| p.ln_probabilities()).collect();
    for (p, targets) in rows.iter().zip(matrix) {
        assert!((p.iter().map(|ln| ln.exp()).sum::<f64>() - 1.0).abs() < 1e-14);
        for (q, &target) in rows.iter().zip(targets.as_ref()) {
            let possible = p.iter().zip(q).filter(|(p, _)| p.is_finite());
            let kl: f64 = possible
                .map(|(p, q)| if q.is_finite() { p.exp() * (p - q) } else { INFINITY })
                .sum();
            assert!(
                kl == target || (kl / target - 1.0).abs() <= realisation.error,
                "{kl} for {target}"
            );
        }
    }
    assert!(realisation.error < 1e-9);
}

#[test]
fn a_hundred_random_matrices_are_realised() {
    let mut rng = StdRng::seed_from_u64(1);
    for trial in 0..100 {
        let size = 2 + trial % 19;
        let mut entry = |i, j| if i == j { 0.0 } else { 10_f64.powf(rng.random_range(-3.0..3.0)) };
        let matrix: Vec<Vec<f64>> =
            (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect();
        assert_realised(&matrix);
    }
}

#[test]
fn equal_points_infinite_entries_and_extreme_scales_are_realised() {
    assert_realised(&[[0.0]]);
    assert_realised(&[[0.0, 2.0, 0.0], [3.0, 0.0, 3.0], [0.0, 2.0, 0.0]]);
    assert_realised(&[[0.0, 1.0, 2.0], [INFINITY, 0.0, INFINITY], [INFINITY, 4.0, 0.0]]);
    assert_realised(&[[0.0, INFINITY], [INFINITY, 0.0]]);
    assert_realised(&[[0.0, 1e-200], [3e-200, 0.0]]);
    assert_realised(&[[0.0, 1e-6, 1e6], [1e6, 0.0, 1e-6], [1.0, 1e6, 0.0]]);
}

#[test]
fn the_condition_that_fails_is_named() {
    let cases: [(&[[f64; 3]], &str); 6] = [
        (
            &[[0.0, 1.0, 1.0], [1.0, 0.5, 1.0], [1.0, 1.0, 0.0]],
            "diagonal must be zero, but entry (2, 2)",
        ),
        (&[[0.0, 1.0, 1.0], [1.0, 0.0, -1.0], [1.0, 1.0, 0.0]], "negative, but entry (2, 3)"),
        (&[[0.0, 0.0, 1.0], [2.0, 0.0, 1.0], [1.0, 1.0, 0.0]], "points 1 and 2 are at zero"),
        (
            &[[0.0, 0.0, 1.0], [0.0, 0.0, 1.0], [1.0, 2.0, 0.0]],
            "entry (3, 2) is 2.0 and entry (3, 1) is 1.0",
        ),
        (&[[0.0, 1.0, INFINITY], [1.0, 0.0, 1.0], [1.0, 1.0, 0.0]], "entry (1, 3) is infinite"),
        (&[[0.0, 1e-20, 1.0], [1.0, 0.0, 1e20], [1.0, 1.0, 0.0]], "64-bit"),
    ];
    for (matrix, cause) in cases {
        let failure = realise(matrix).unwrap_err();
        assert!(
            matches!(&failure, Error::Undefined(reason) if reason.contains(cause)),
            "{failure}"
        );
    }
    assert!(realise(&[[0.0, 1.0]]).unwrap_err().is_bad_input());
    assert!(realise(&[[f64::NAN]]).unwrap_err().is_bad_input());
}
