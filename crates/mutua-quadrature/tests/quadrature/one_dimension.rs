use std::f64::consts::{PI, TAU};

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_numerics::formula;
use mutua_numerics::special::ln_gamma;
use mutua_quadrature::{Integral, Size, gauss_legendre};
use proptest::prelude::*;

use crate::{assert_honest, seeded};

const INFINITY: f64 = f64::INFINITY;

#[track_caller]
fn assert_exact(outcome: Result<Estimate>, exact: f64) {
    assert_honest(outcome, exact, 1.001e-10 * exact.abs());
}

fn batch(function: impl Fn(f64) -> f64) -> impl Fn(&[f64], &mut [f64]) {
    move |x, values| values.iter_mut().zip(x).for_each(|(value, &x)| *value = function(x))
}

fn bell(x: f64, centre: f64, sd: f64) -> f64 {
    (-0.5 * ((x - centre) / sd).powi(2)).exp() / (sd * TAU.sqrt())
}

#[test]
fn gauss_legendre_is_exact_to_twice_its_size() {
    for count in [1, 2, 5, 32, 200] {
        let rule = gauss_legendre(count);
        let degree = 2 * count as i32 - 2;
        let sum: f64 = rule.nodes.iter().zip(&rule.weights).map(|(x, w)| w * x.powi(degree)).sum();
        assert!((sum * f64::from(degree + 1) / 2.0 - 1.0).abs() < 1e-13, "{count}: {sum}");
    }
}

#[test]
fn every_kind_of_range_is_integrated() {
    assert_exact(Integral::over(0.0, PI).of(f64::sin), 2.0);
    assert_exact(
        Integral::over(0.0, 100.0).of(|x| (20.0 * x).sin().powi(2)),
        50.0 - 4000_f64.sin() / 80.0,
    );
    assert_exact(Integral::over(2.0, INFINITY).of(|x| (-x).exp()), (-2_f64).exp());
    assert_exact(Integral::over(-INFINITY, -1.0).of(|x| (-x).powf(-1.2)), 5.0);
    assert_exact(Integral::line().of_formula(&formula!(|x| (x[0].square() + 1.0).recip())), PI);
    assert_exact(Integral::circle().of(|x| 1.0 / (5.0 - 3.0 * x.cos())), PI / 2.0);
    assert_exact(Integral::over(1.0, 1.0).of(f64::exp), 0.0);
}

#[test]
fn a_corner_beside_a_closed_end_is_seen() {
    for corner in [1e-3, 1e-4, 1e-5] {
        let found = Integral::over(0.0, 1.0).closed().of(|x| 1.0 + 1e3 * (corner - x).max(0.0));
        assert_exact(found, 1.0 + 500.0 * corner * corner);
    }
}

#[test]
fn singular_ends_and_break_points_are_integrated() {
    assert_exact(Integral::over(0.0, 1.0).of(f64::ln), -1.0);
    assert_exact(Integral::over(0.0, 1.0).of(|x| x.powf(-0.95)), 20.0);
    assert_exact(Integral::over(0.0, INFINITY).of(|x| (-x).exp() / x.sqrt()), PI.sqrt());
    assert_exact(Integral::over(-1.0, 4.0).break_at(0.0).of(|x| x.abs().powf(-0.5)), 6.0);
    let beta = Integral::over(3.0, 4.0).of_distances(|nodes, values| {
        for (i, value) in values.iter_mut().enumerate() {
            *value = nodes.from_low[i].powf(-0.1) * nodes.to_high[i].powf(-0.9);
        }
    });
    assert_exact(beta, PI / (0.1 * PI).sin());
}

#[test]
fn a_far_peak_is_found_or_reported() {
    assert_exact(Integral::line().of(|x| bell(x, 1000.0, 1.0)), 1.0);
    assert!(matches!(Integral::line().of(|x| bell(x, 1e12, 1.0)), Err(Error::Undefined(_))));
    assert_exact(Integral::over(0.0, 1e4).of(|x| bell(x, 1234.0, 0.1)), 1.0);
    let apart = Integral::line().around(0.0, 1.0).around(15.0, 2e-3).smooth();
    assert_exact(apart.of(|x| bell(x, 0.0, 1.0) + bell(x, 15.0, 2e-3)), 2.0);
    let ln_mass = Integral::line().ln_of(batch(|x| 5000.0 - 0.5 * (x - 1e5).powi(2)));
    assert_honest(ln_mass, 5000.0 + 0.5 * TAU.ln(), 2e-10);
    let ln_factorial = Integral::over(0.0, INFINITY).ln_of(batch(|x| 1000.0 * x.ln() - x));
    assert_honest(ln_factorial, ln_gamma(1001.0), 2e-10);
}

#[test]
fn divergent_integrals_are_errors() {
    let outcomes = [
        Integral::over(0.0, 1.0).of(|x| 1.0 / x),
        Integral::over(0.0, 1.0).of(|x| 1.0 / (1.0 - x)),
        Integral::over(0.0, 1.0).of(|x| x.powi(-3)),
        Integral::over(0.0, INFINITY).of(|x| x / (1.0 + x * x)),
        Integral::over(0.0, INFINITY).of(f64::exp),
        Integral::line().of(|x| x / (1.0 + x * x)),
        Integral::line().of(|_| 1.0),
        Integral::line().ln_of(batch(|x| x)),
        Integral::counts(1.0, INFINITY).of(f64::recip),
    ];
    for (index, outcome) in outcomes.into_iter().enumerate() {
        assert!(matches!(outcome, Err(Error::Divergent(_))), "{index}: {outcome:?}");
    }
}

#[test]
fn a_missed_tolerance_is_an_error_after_bounded_work() {
    let mut evaluations = 0;
    let wild = Integral::over(0.0, 1.0).of(|x| {
        evaluations += 1;
        (1e9 * x).sin()
    });
    assert!(matches!(wild, Err(Error::ToleranceMissed { .. })), "{wild:?}");
    assert!(evaluations <= Integral::MAX_EVALUATIONS + 2048);
    let cancelling = Integral::over(0.0, TAU);
    assert!(matches!(cancelling.of(f64::sin), Err(Error::ToleranceMissed { .. })));
    assert_honest(cancelling.relative_to(Size::Magnitude).of(f64::sin), 0.0, 4e-10);
    assert!(matches!(Integral::over(-1.0, 1.0).of(f64::sqrt), Err(Error::NotFinite(_))));
}

#[test]
fn bad_ranges_and_hints_are_refused() {
    for integral in [
        Integral::over(1.0, 0.0),
        Integral::over(f64::NAN, 0.0),
        Integral::line().around(0.0, 0.0),
        Integral::line().around(INFINITY, 1.0),
        Integral::line().break_at(f64::NAN),
    ] {
        assert!(integral.of(|_| 1.0).unwrap_err().is_bad_input());
    }
}

#[test]
fn several_integrands_share_their_nodes() {
    let moments = Integral::line().relative_to(Size::Magnitude).of_several(5, |x, values| {
        for (power, values) in values.chunks_mut(x.len()).enumerate() {
            batch(|x| x.powi(power as i32) * bell(x, 0.0, 1.0))(x, values);
        }
    });
    for (moment, exact) in moments.unwrap().into_iter().zip([1.0, 0.0, 1.0, 0.0, 3.0]) {
        assert_honest(Ok(moment), exact, 3e-10);
    }
}

#[test]
fn a_batch_of_integrals_keeps_its_order_and_its_failures() {
    let powers = Integral::over(0.0, 1.0)
        .of_each(3, |index, x, values| batch(|x| x.powi(index as i32 - 1))(x, values));
    assert!(matches!(powers[0], Err(Error::Divergent(_))));
    assert_exact(powers[2].clone(), 0.5);
}

#[test]
fn sums_of_any_width_are_cheap() {
    assert_exact(Integral::counts(1.0, 100.0).of(|k| k), 5050.0);
    assert_exact(Integral::counts(1.0, 1e12).of(|k| k), 0.5e12 * (1e12 + 1.0));
    assert_exact(Integral::counts(1.0, INFINITY).of(|k| k.powi(-2)), PI * PI / 6.0);
    assert_exact(Integral::counts(3.0, 2.0).of(|k| k), 0.0);
    for rate in [0.5, 1e-3, 1e-9, 1e-20_f64] {
        let mut evaluations = 0;
        let geometric = Integral::counts(0.0, INFINITY).of(|k| {
            assert!(k >= 0.0 && k.fract() == 0.0);
            evaluations += 1;
            (-rate * k).exp()
        });
        assert_exact(geometric, -1.0 / (-rate).exp_m1());
        assert!(evaluations < 20_000, "{evaluations}");
    }
    assert_exact(Integral::counts(0.0, INFINITY).around(1e12, 1e6).of(|k| bell(k, 1e12, 1e6)), 1.0);
}

#[test]
fn cumulative_integrals_invert_to_quantiles() {
    let cauchy = Integral::line().cumulative(batch(|x| 1.0 / (1.0 + x * x))).unwrap();
    for x in [-300.0, -1.0, 0.0, 0.3, 12.0_f64] {
        assert_honest(Ok(cauchy.below(x)), PI / 2.0 + x.atan(), 4e-10);
        assert_honest(Ok(cauchy.above(x)), PI / 2.0 - x.atan(), 4e-10);
        assert!((cauchy.quantile(0.5 + x.atan() / PI).unwrap() - x).abs() < 1e-9 * (1.0 + x * x));
    }
    assert!(cauchy.quantile(1e-30).is_err());
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_error_covers_an_unannounced_kink_or_jump(
        place in 0.01..0.99_f64, ln_size in -20.0..0.0_f64, power in 0..3_i32, digits in 4..12_i32,
    ) {
        let (size, tolerance) = (ln_size.exp(), 10_f64.powi(-digits));
        let integral = Integral::over(0.0, 1.0).with_tolerance(Tolerance::new(tolerance).unwrap());
        let outcome = integral.of(|x| x.exp() + if x > place { size * (x - place).powi(power) } else { 0.0 });
        let exact = 1_f64.exp_m1() + size * (1.0 - place).powi(power + 1) / f64::from(power + 1);
        assert_honest(outcome, exact, 3.0 * tolerance);
    }

    #[test]
    fn the_error_covers_an_unannounced_cusp(place in 0.01..0.99_f64, power in 0.0..2.0_f64, digits in 4..12_i32) {
        let tolerance = 10_f64.powi(-digits);
        let integral = Integral::over(0.0, 1.0).with_tolerance(Tolerance::new(tolerance).unwrap());
        let exact = (place.powf(power + 1.0) + (1.0 - place).powf(power + 1.0)) / (power + 1.0);
        assert_honest(integral.of(|x| (x - place).abs().powf(power)), exact, tolerance);
    }

    #[test]
    fn smooth_integrands_take_few_nodes(
        ln_scales in prop::array::uniform2(-1.0..1.0_f64), gap in -4.0..4.0_f64,
    ) {
        let [a, b] = ln_scales.map(f64::exp);
        let ln_cauchy = |x: f64, scale: f64| (scale / (PI * (scale * scale + x * x))).ln();
        let mut evaluations = 0;
        let kl = Integral::line().around(0.0, a).around(gap, b).smooth().of(|x| {
            evaluations += 1;
            ln_cauchy(x, a).exp() * (ln_cauchy(x, a) - ln_cauchy(x - gap, b))
        });
        assert_exact(kl, (((a - b).powi(2) + gap * gap) / (4.0 * a * b)).ln_1p());
        prop_assert!(evaluations < 1000);
    }

    #[test]
    fn every_hinted_peak_is_counted(
        peaks in prop::collection::vec((-1.0..1.0_f64, -8.0..8.0_f64, 0.0..9.0_f64), 1..6),
    ) {
        let peaks: Vec<_> = peaks.iter().map(|(x, ln_sd, ln_far)| (x * (ln_sd + ln_far).exp(), ln_sd.exp())).collect();
        let integral = peaks.iter().fold(Integral::line(), |integral, &(x, sd)| integral.around(x, sd));
        let outcome = integral.of(|x| peaks.iter().map(|&(centre, sd)| bell(x, centre, sd)).sum());
        let Estimate { value, .. } = outcome.unwrap();
        prop_assert!((value / peaks.len() as f64 - 1.0).abs() < 1e-10);
    }
}
