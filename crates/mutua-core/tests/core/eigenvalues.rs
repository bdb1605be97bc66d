use std::f64::consts::PI;

use mutua_core::{Error, SymmetricEigen};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[test]
fn the_second_difference_has_its_known_spectrum_at_any_scale() {
    for (size, scale) in [(0, 1.0), (1, 1.0), (2, 1e-300), (7, 1e300), (60, 1.0)] {
        let entry = |i: usize, j: usize| scale * [2.0, -1.0, 0.0][(i - j).min(2)];
        let eigen = SymmetricEigen::new(size, entry).unwrap();
        for (k, value) in eigen.values.iter().enumerate() {
            let expected = 4.0 * (0.5 * PI * (k + 1) as f64 / (size + 1) as f64).sin().powi(2);
            assert!((value - scale * expected).abs() <= eigen.error);
            assert!(eigen.error < 1e-13 * scale);
        }
    }
}

#[test]
fn a_matrix_that_is_not_finite_is_refused() {
    assert!(matches!(SymmetricEigen::new(2, |_, _| f64::NAN), Err(Error::NotFinite(_))));
    assert!(matches!(SymmetricEigen::new(3, |_, _| f64::MAX), Err(Error::Overflow(_))));
    assert_eq!(SymmetricEigen::new(2, |_, _| 0.0).unwrap().values, [0.0; 2]);
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_sparse_outer_product_has_one_eigenvalue_off_the_shift(
        v in prop::collection::vec(prop_oneof![3 => Just(0.0), 1 => Just(1.0), 1 => -1.0..1.0_f64, 1 => (-300.0..0.0).prop_map(f64::exp)], 2..45),
        shift in prop_oneof![Just(0.0), Just(1.0)],
    ) {
        let eigen = SymmetricEigen::new(v.len(), |i, j| v[i] * v[j] + shift * f64::from(i == j)).unwrap();
        let top = shift + v.iter().map(|x| x * x).sum::<f64>();
        let slack = eigen.error + 4.0 * f64::EPSILON * top; // The entries were rounded too.
        let (last, rest) = eigen.values.split_last().unwrap();
        prop_assert!((last - top).abs() <= slack && rest.iter().all(|value| (value - shift).abs() <= slack));
    }

    #[test]
    fn a_graded_matrix_is_rebuilt_from_its_decomposition(
        entries in prop::collection::vec(-1.0..1.0_f64, 144),
        ln_scales in prop::collection::vec(-40.0..0.0_f64, 12),
    ) {
        let entry = |i: usize, j: usize| entries[12 * i + j] * (ln_scales[i] + ln_scales[j]).exp();
        let SymmetricEigen { values, vectors, error } = SymmetricEigen::new(12, entry).unwrap();
        for (i, j) in (0..12).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let rebuilt: f64 = (0..12).map(|k| values[k] * vectors[(k, i)] * vectors[(k, j)]).sum();
            prop_assert!((rebuilt - entry(i, j)).abs() <= 8.0 * error);
        }
    }
}
