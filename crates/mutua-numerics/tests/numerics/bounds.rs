//! The error bounds that some special functions bring, against their values to 74 digits.

use mutua_numerics::special::{
    digamma_remainder, ln_1p_remainder, stirling_divergence, stirling_remainder,
};
use mutua_numerics::{Formula, Real, Tracked, Wide, formula};
use proptest::prelude::*;

use crate::{on_every_instruction_set, seeded};

/// The true arguments are `x` times 1 + `slips`, and the bound is told how far off `x` is.
fn assert_bound_holds(formula: impl Formula, x: [f64; 2], slips: [f64; 2]) {
    let truth = [0, 1].map(|k| Wide::from(x[k]) * (Wide::one() + slips[k]));
    let told = [0, 1].map(|k| Tracked { value: x[k], error: (x[k] * slips[k]).abs() });
    let (exact, bound) = (formula.evaluate(&truth), formula.evaluate(&told).error);
    for found in on_every_instruction_set(&formula, &x) {
        let miss = f64::from((exact - found).abs());
        assert!(miss <= bound, "{x:?} {slips:?} is off by {miss:e}, beyond {bound:e}");
    }
}

fn slip() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), Just(0.0), -1e-13..1e-13, -4e-4..4e-4]
}

fn size() -> impl Strategy<Value = f64> {
    prop_oneof![0.01..16.0, 8.0..16.0, (-40.0..40.0).prop_map(f64::exp)]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_bounds_of_the_gamma_functions_hold(
        a in size(),
        gap in prop_oneof![-0.3..0.3, -1e-6..1e-6],
        slips in [slip(), slip()],
    ) {
        let x = [a, a * (1.0 + gap)];
        assert_bound_holds(formula!(|x| stirling_remainder(x[0])), x, slips);
        assert_bound_holds(formula!(|x| digamma_remainder(x[0])), x, slips);
        assert_bound_holds(formula!(|x| stirling_divergence(x[0], x[1])), x, slips);
    }

    #[test]
    fn the_bound_of_the_logarithm_s_series_holds(
        x in prop_oneof![-0.33..0.5, -1e-7..1e-7],
        slip in slip(),
    ) {
        assert_bound_holds(formula!(|x| ln_1p_remainder(x[0])), [x, 1.0], [slip, 0.0]);
    }
}
