//! Vector and wide arithmetic against the standard library, over all of `f64`.

use mutua_numerics::{Formula, Real, Wide, formula};
use proptest::prelude::*;

use crate::{on_every_instruction_set, seeded};

fn assert_matches(formula: impl Formula, x: f64, expected: f64) {
    for found in on_every_instruction_set(&formula, &[x]) {
        let close =
            (found - expected).abs() <= 2.0 * f64::EPSILON * expected.abs().max(f64::MIN_POSITIVE);
        let flushed = found == 0.0 && expected.is_subnormal();
        assert!(
            close || flushed || found == expected || found.is_nan() && expected.is_nan(),
            "{found:e} for {expected:e} at {x:e}"
        );
    }
}

fn assert_all_match(x: f64) {
    assert_matches(formula!(|x| x[0].exp()), x, x.exp());
    assert_matches(formula!(|x| x[0].exp_m1()), x, x.exp_m1());
    assert_matches(formula!(|x| x[0].ln()), x, x.ln());
    assert_matches(formula!(|x| x[0].ln_1p()), x, x.ln_1p());
    assert_matches(formula!(|x| x[0].sin()), x, x.sin());
    assert_matches(formula!(|x| x[0].cos()), x, x.cos());
}

#[test]
fn vector_functions_match_std_at_special_values() {
    for x in [
        0.0,
        1.0,
        5e-324,
        f64::MIN_POSITIVE,
        708.39,
        708.4,
        709.78,
        709.79,
        746.0,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ] {
        assert_all_match(x);
        assert_all_match(-x);
    }
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn vector_functions_match_std_to_two_units(x in prop_oneof![-2.0..2.0, -720.0..720.0, -1e9..1e9, any::<f64>()]) {
        assert_all_match(x);
    }

    #[test]
    fn a_gap_less_its_logarithm_keeps_its_digits(size in -12.0..3.0_f64, is_below: bool) {
        let gap = 10_f64.powf(size);
        let gap = if is_below { -gap / (1.0 + gap) } else { gap };
        let expected = f64::from(Wide::from(gap) - Wide::from(gap).ln_1p());
        for found in on_every_instruction_set(&formula!(|x| x[0].minus_ln(x[0] + 1.0)), &[gap]) {
            prop_assert!((found / expected - 1.0).abs() < 16.0 * f64::EPSILON, "{found:e} at {gap:e}");
        }
    }

    #[test]
    fn wide_arithmetic_rounds_to_that_of_f64(a in prop::num::f64::ANY, ratio in -4.0..4.0_f64, far in any::<f64>()) {
        for b in [a * ratio, far] {
            let (x, y) = (Wide::from(a), Wide::from(b));
            for (wide, plain) in [(x, a), (x + y, a + b), (x - y, a - b), (x * y, a * b), (x / y, a / b), (x.sqrt(), a.sqrt())] {
                let rounded = f64::from(wide);
                // A subnormal result is rounded twice.
                prop_assert!(rounded == plain || (rounded - plain).abs() <= 5e-324 || rounded.is_nan() && plain.is_nan());
            }
            prop_assert_eq!((x.less(y), x.equal(y)), (a < b, a == b));
        }
    }

    #[test]
    fn wide_division_undoes_multiplication(a in 0.1..10.0_f64, b in 0.1..10.0_f64) {
        let (x, y) = (Wide::from(a).sqrt(), Wide::from(b).sqrt());
        prop_assert!((x * y / y / x - 1.0).abs().below(Wide::EPSILON));
    }
}
