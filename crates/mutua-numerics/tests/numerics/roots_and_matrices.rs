//! Root finding and small matrices.

use mutua_numerics::{Matrix, bracketed_root};
use proptest::prelude::*;

use crate::seeded;

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_step_at_any_scale_is_found_in_bounded_work(step in prop::num::f64::NORMAL) {
        let mut calls = 0;
        let function = |x| { calls += 1; if x < step { -1.0 } else { 1.0 } };
        let root = bracketed_root(function, f64::NEG_INFINITY, f64::INFINITY, 0.0).unwrap();
        prop_assert!((root.value - step).abs() <= root.error && root.error <= 1e-15 * step.abs() && calls <= 260);
    }

    #[test]
    fn a_smooth_root_takes_few_steps(target in 1.1..20.0_f64) {
        let mut calls = 0;
        let root = bracketed_root(|x| { calls += 1; x.exp() - target }, 0.0, 3.0, 0.0).unwrap();
        prop_assert!((root.value - target.ln()).abs() < 3e-15 && calls <= 16, "{} calls", calls);
    }

    #[test]
    fn the_inverse_of_a_positive_definite_matrix_undoes_it(entries in prop::collection::vec(-1.0..1.0_f64, 10)) {
        let symmetric = Matrix::from_upper_triangle(4, &entries);
        prop_assert_eq!(symmetric.upper_triangle().collect::<Vec<_>>(), entries);
        let dominant = Matrix::from_fn(4, 4, |i, j| symmetric[(i, j)] + if i == j { 5.0 } else { 0.0 });
        let product = dominant.times(&dominant.positive_definite_inverse());
        for (found, expected) in product.entries().iter().zip(Matrix::<f64>::identity(4).entries()) {
            prop_assert!((found - expected).abs() < 1e-14);
        }
    }
}

#[test]
fn no_root_is_claimed_without_a_change_of_sign() {
    assert_eq!(bracketed_root(|x| x * x + 1.0, -1.0, 1.0, 0.0), None);
    assert_eq!(bracketed_root(f64::ln, -1.0, 2.0, 0.0), None);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_maximum_is_found_at_a_smooth_top_a_kink_or_an_end(top in -3.0..3.0_f64, skew in 0.1..10.0_f64) {
        let smooth = |x: f64| x - top - (skew * (x - top)).exp_m1() / skew;
        let kinked = |x: f64| (x - top).min(skew * (top - x));
        let flat = |x: f64| -(x - top).powi(8);
        for (function, most) in [(&smooth as &dyn Fn(f64) -> f64, 45), (&kinked, 90), (&flat, 120)] {
            let mut count = 0;
            let counted = |x| {
                count += 1;
                Ok::<_, ()>(function(x))
            };
            let found = mutua_numerics::bracketed_maximum(counted, [-2.0, 2.0], &[], 1e-6).unwrap();
            prop_assert!((found.point - top.clamp(-2.0, 2.0)).abs() <= found.width && found.width <= 1e-6);
            prop_assert!(count <= most, "{count} evaluations");
        }
    }
}
