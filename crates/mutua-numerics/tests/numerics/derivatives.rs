//! Jets against derivatives worked out by hand.

use mutua_numerics::special::{bessel_i, digamma, ln_gamma, polygamma, softplus};
use mutua_numerics::{Jet, Real, formula, gradient, hessian};
use proptest::prelude::*;

use crate::seeded;

fn assert_derivatives<const N: usize>(jet: Jet<f64, N>, expected: [f64; N], tolerance: f64) {
    for (order, expected) in expected.into_iter().enumerate() {
        let found = jet.derivative(order);
        assert!(
            (found - expected).abs() <= tolerance * (1.0 + expected.abs()),
            "order {order}: {found} for {expected}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn elementary_functions_have_their_textbook_derivatives(x in 0.1..5.0_f64) {
        let (t, (sin, cos), root) = (Jet::<f64, 4>::variable(x), x.sin_cos(), x.sqrt());
        assert_derivatives(t.sin(), [sin, cos, -sin, -cos], 1e-14);
        assert_derivatives(t.sqrt(), [root, 0.5 / root, -0.25 / (x * root), 0.375 / (x * x * root)], 1e-14);
        assert_derivatives(t.square().ln(), [2.0 * x.ln(), 2.0 / x, -2.0 / (x * x), 4.0 / x.powi(3)], 1e-14);
        assert_derivatives(t.exp_m1().ln_1p(), [x, 1.0, 0.0, 0.0], 1e-14);
        assert_derivatives(t.square().sin().square() + t.square().cos().square(), [1.0, 0.0, 0.0, 0.0], 1e-11);
    }

    #[test]
    fn the_derivatives_of_ln_gamma_are_the_polygammas(ln_x in -10.0..20.0_f64) {
        let x = ln_x.exp();
        let expected = [statrs::function::gamma::ln_gamma(x), digamma(x), polygamma(1, x), polygamma(2, x), polygamma(3, x)];
        assert_derivatives(ln_gamma(Jet::variable(x)), expected, 1e-13);
    }

    #[test]
    fn the_bessel_ratio_obeys_its_riccati_equation(ln_x in -8.0..8.0_f64, twice_order in 0..30_u32) {
        let (x, order) = (ln_x.exp(), f64::from(twice_order) / 2.0);
        let bessel = bessel_i(order, Jet::<f64, 3>::variable(x));
        let ratio = bessel.ratio.value();
        assert_derivatives(bessel.ln, [bessel.ln.value(), ratio, 1.0 - ratio * ratio - (2.0 * order + 1.0) * ratio / x], 1e-13);
    }
}

#[test]
fn derivatives_hold_where_formulas_switch() {
    assert_derivatives(softplus(Jet::variable(0.0)), [2_f64.ln(), 0.5, 0.25, 0.0], 1e-15);
    // ln I₀(x) = x²/4 − x⁴/64 + …
    assert_derivatives(bessel_i(0.0, Jet::variable(0.0)).ln, [0.0, 0.0, 0.5, 0.0, -0.375], 1e-15);
}

#[test]
fn gradient_and_hessian_of_a_polynomial() {
    let f = formula!(|x| x[0].powi(3) * x[1] + x[1].square());
    assert_eq!(gradient(&f, &[2.0, 5.0]).as_slice(), [60.0, 18.0]);
    assert_eq!(hessian(&f, &[2.0, 5.0]).entries(), [60.0, 12.0, 12.0, 2.0]);
}
