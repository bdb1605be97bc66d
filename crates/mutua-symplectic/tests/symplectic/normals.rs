use mutua_symplectic::densities::{
    BayesianProduct, Convolve, Distribution, Family, MultivariateNormal, Normal,
};
use mutua_symplectic::{
    Fourier, LeafPoint, Lift, RootTwoSigma, Sigma, Unitriangular, bayesian_power,
    convolution_power, residual,
};
use proptest::prelude::*;

use crate::{assert_holds, assert_refused, seeded};

fn track() -> MultivariateNormal {
    MultivariateNormal::new(&[1.0, 0.0, 0.0], &[[3.0, 1.0, 1.0], [1.0, 2.0, 0.0], [1.0, 0.0, 5.0]])
        .unwrap()
}

#[test]
fn whole_powers_are_repeated_convolutions_and_products() {
    let (mut sum, mut product) = (track(), track());
    for copies in 2..6 {
        (sum, product) =
            (sum.convolve(&track()).unwrap(), product.bayesian_product(&track()).unwrap());
        let powers = [convolution_power, bayesian_power]
            .map(|power| power(&track(), copies.into()).unwrap());
        assert_holds(residual(&powers[0].parameters(), &sum.parameters()));
        assert_holds(residual(&powers[1].parameters(), &product.parameters()));
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn fractional_powers_add(a in 0.01..5.0_f64, b in 0.01..5.0_f64) {
        let [x, y, both] = [a, b, a + b].map(|copies| convolution_power(&track(), copies).unwrap());
        assert_holds(residual(&x.convolve(&y).unwrap().parameters(), &both.parameters()));
        let [x, y, both] = [a, b, a + b].map(|copies| bayesian_power(&track(), copies).unwrap());
        assert_holds(residual(&x.bayesian_product(&y).unwrap().parameters(), &both.parameters()));
    }

    #[test]
    fn the_correspondence_is_an_involution_at_any_scale(mean in -9.0..9.0_f64, ln_sd in -300.0..300.0_f64) {
        let (normal, fourier) = (Normal::new(mean, ln_sd.exp()).unwrap(), Fourier::new(&[0.0], &[1.0], Sigma).unwrap());
        let back = fourier.carry_normal(&fourier.carry_normal(&normal).unwrap()).unwrap();
        assert_holds(residual(&[back.mean() / mean, back.sd() / normal.sd()], &[1.0; 2]));
    }
}

#[test]
fn a_normal_comes_back_from_its_leaf_to_the_last_bit() {
    let point = LeafPoint::from_normal(&track(), RootTwoSigma).unwrap();
    assert_eq!(point.to_normal(&track()), Ok(track()));
    // Eliminating by hand: σ² = (3, 5/3, 23/5) and m = (1, −1/3, −2/5).
    assert_holds(residual(&point.triangle().unwrap(), &[1.0 / 3.0, 1.0 / 3.0, -0.2]));
    let expected = [1.0, -1.0 / 3.0, -0.4, 3_f64.sqrt(), (5_f64 / 3.0).sqrt(), 4.6_f64.sqrt()];
    assert_holds(residual(&point.in_chart(Sigma).coordinates().unwrap(), &expected));
    let elsewhere = LeafPoint::new(&[0.0; 3], &[1.0; 3], &[0.0; 3], RootTwoSigma).unwrap();
    assert_refused(point.convolution(&elsewhere), "different leaves");
}

#[test]
fn a_nearly_singular_covariance_keeps_its_digits() {
    // σ₂² = d − 1/3, and 3d − 1 is found without rounding by a fused multiply-add.
    let d = 1.0 / 3.0 + 1e-13;
    let start = MultivariateNormal::new(&[0.0, 1.0], &[[3.0, 1.0], [1.0, d]]).unwrap();
    let second = Lift::new(&start).unwrap().after_time(0.0).unwrap().second;
    assert!((second.mean()[1] * d.mul_add(3.0, -1.0) / -3.0 - 1.0).abs() < 1e-15);
}

#[test]
fn a_flow_beyond_the_range_of_numbers_says_what_left_it() {
    let lift = |mean, sd| Lift::new(&Normal::new(mean, sd).unwrap()).unwrap();
    assert_refused(lift(1.0, 1.0).after_time(1e300), "copies");
    assert_refused(lift(1.0, 1.0).after_time(-1500.0), "too small");
    assert_refused(lift(1.0, 1.0).after_time(f64::NAN), "`time`");
    assert_refused(lift(1.0, 1.0).after_copies(0.0), "`copies`");
    assert_refused(lift(1e300, 1.0).after_copies(1e9), "first factor, the mean");
    assert_refused(lift(1.0, 1e-200).after_time(0.0), "second factor, the mean");
    assert_refused(lift(0.0, 1e200).after_copies(1e230), "first factor, the sd");
    assert_refused(lift(0.0, 1e-200).after_copies(1e-240), "the sd is positive, but too small");
    // Here σ² overflows, although nothing in the answer does.
    let end = lift(1e300, 1e200).after_copies(1e-100).unwrap();
    assert_holds(residual(&[end.second.mean() * 1e100, end.second.sd() * 1e150], &[-1.0, 1.0]));
    assert_refused(Lift::new(&"gamma(1, 2)".parse::<Distribution>().unwrap()), "not `gamma`");
}

#[test]
fn a_unitriangular_matrix_reduces_to_the_unit_cube() {
    let group = Unitriangular::new(&[1.0, 2.0, 3.0]).unwrap();
    // Entry (0, 2) of r γ is γ₀₂ + r₀₁ γ₁₂ + r₀₂ = γ₀₂ + 2.5 · 2 + 0.25.
    let reduced = group.reduce(&[2.5, 0.25, -1.5]).unwrap();
    assert_eq!((reduced.point, reduced.gamma), (vec![0.5, 0.25, 0.5], vec![-2.0, -5.0, 2.0]));
    assert_refused(group.reduce(&[1e10, 0.0, 1e10]), "too large");
}
