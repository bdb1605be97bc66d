//! Every function, in every scalar type, against mpmath.

use mutua_numerics::special::*;
use mutua_numerics::{Formula, Real, Tracked, Wide, evaluate_accurately, formula};

use crate::on_every_instruction_set;

struct Case {
    function: &'static str,
    arguments: Vec<f64>,
    value: Wide,
}

impl Formula for Case {
    #[inline(always)]
    fn evaluate<R: Real>(&self, arguments: &[R]) -> R {
        let (first, x, order) = (arguments[0], arguments[arguments.len() - 1], self.arguments[0]);
        match self.function {
            "sqrt" => x.sqrt(),
            "exp" => x.exp(),
            "exp_m1" => x.exp_m1(),
            "ln" => x.ln(),
            "ln_1p" => x.ln_1p(),
            "sin" => x.sin(),
            "cos" => x.cos(),
            "ln_1p_remainder" => ln_1p_remainder(x),
            "exp_remainder" => exp_remainder(x),
            "softplus" => softplus(x),
            "ln_1m_exp" => ln_1m_exp(x),
            "versine" => versine(x),
            "ln_ratio" => ln_ratio(first, x),
            "ratio_divergence" => ratio_divergence(first, x),
            "ln_add_exp" => ln_add_exp(first, x),
            "stirling_remainder" => stirling_remainder(x),
            "ln_gamma" => ln_gamma(x),
            "ln_beta" => ln_beta(first, x),
            "digamma" => digamma(x),
            "digamma_remainder" => digamma_remainder(x),
            "polygamma" => polygamma(order as u32, x),
            "bessel_ln" => bessel_i(order, x).ln,
            "bessel_ln_scaled" => bessel_i(order, x).ln_scaled,
            "bessel_ratio" => bessel_i(order, x).ratio,
            "bessel_ratio_complement" => bessel_i(order, x).ratio_complement,
            unknown => panic!("no function is called {unknown}"),
        }
    }
}

impl Case {
    /// The error that the function's documentation allows.
    fn allowed_error(&self) -> f64 {
        let (size, first) = (f64::from(self.value).abs(), self.arguments[0]);
        match self.function {
            "stirling_remainder" if first < 10.0 => 5e-15 * (1.0 + size),
            "ln_gamma" => 5e-15 * (1.0 + size),
            "ln_beta" => 2e-14 * (1.0 + size),
            "digamma" => 2e-15 * (1.0 + size),
            "digamma_remainder" => 1e-14 * size,
            "polygamma" if first > 4.0 => 2e-14 * size,
            "polygamma" | "ln_1p_remainder" | "exp_remainder" => 2e-15 * size,
            "ratio_divergence" => 3e-15 * size,
            bessel if bessel.starts_with("bessel") => {
                size * if first > 14.0 { 1e-12 } else { 1e-13 }
            }
            _ => 1e-15 * size,
        }
    }

    fn miss(&self, found: impl Into<Wide>) -> f64 {
        (found.into() - self.value).abs().into()
    }
}

fn cases() -> Vec<Case> {
    let numbers = |text: &str| {
        text.split_whitespace().map(|word| word.parse().unwrap()).collect::<Vec<f64>>()
    };
    let parse = |line: &'static str| {
        let (call, parts) = line.split_once(':').unwrap();
        let (function, arguments) = call.split_once(' ').unwrap();
        Case {
            function,
            arguments: numbers(arguments),
            value: Wide::irrational(&numbers(parts).try_into().unwrap()),
        }
    };
    let cases: Vec<_> = include_str!("values.txt").lines().skip(1).map(parse).collect();
    assert!(cases.len() > 250);
    cases
}

#[test]
fn f64_and_lanes_are_as_accurate_as_documented() {
    for case in cases() {
        for found in on_every_instruction_set(&case, &case.arguments) {
            let (miss, allowed) = (case.miss(found), case.allowed_error());
            assert!(
                miss <= allowed,
                "{}{:?} is off by {miss:e}, not {allowed:e}",
                case.function,
                case.arguments
            );
        }
    }
}

fn assert_bound_holds<R: Real + Into<Wide>>(case: &Case) -> f64 {
    let Tracked::<R> { value, error } =
        case.evaluate(&case.arguments.iter().map(|&x| Tracked::constant(x)).collect::<Vec<_>>());
    let (miss, bound) = (case.miss(value), f64::from(error.into()));
    assert!(
        miss <= bound,
        "{}{:?} is off by {miss:e}, beyond its bound {bound:e}",
        case.function,
        case.arguments
    );
    bound
}

#[test]
fn the_rounding_bound_holds_in_f64() {
    // The ratio of these arguments overflows, and then no bound is claimed.
    for case in cases().iter().filter(|case| case.arguments != [1e-200, 1e200]) {
        assert_bound_holds::<f64>(case);
    }
}

#[test]
fn wide_numbers_keep_over_sixty_digits_within_their_bound() {
    for case in cases() {
        let bound = assert_bound_holds::<Wide>(&case);
        assert!(
            bound <= 1e-64 * (1.0 + f64::from(case.value).abs()),
            "{}{:?}: {bound:e}",
            case.function,
            case.arguments
        );
    }
}

#[test]
fn accurate_evaluation_tells_overflow_from_infinity_and_noise_from_zero() {
    let evaluate_exp = |x| evaluate_accurately(&formula!(|x| x[0].exp()), &[x], 1e-10);
    assert!(evaluate_exp(1e3).overflowed && evaluate_exp(1e300).overflowed);
    assert!(
        !evaluate_exp(f64::INFINITY).overflowed
            && evaluate_exp(f64::INFINITY).value == f64::INFINITY
    );

    let nothing = evaluate_accurately(
        &formula!(|x| ln_gamma(x[0] + 1.0) - ln_gamma(x[0]) - x[0].ln()),
        &[0.3],
        1e-10,
    );
    assert!(nothing.value == 0.0 && nothing.error < 1e-60);
    let saturated = evaluate_accurately(&formula!(|x| x[0].exp().ln()), &[1e30], 1e-10);
    assert!(saturated.error >= (saturated.value - 1e30).abs());
}

#[test]
fn the_half_step_of_the_gamma_function_has_its_values_at_whole_numbers() {
    // Γ(n + ½) = √π · ½ · 3/2 ⋯ (n − ½).
    let mut ratio = 2.0 / std::f64::consts::PI.sqrt();
    for n in (1..30).map(f64::from) {
        let found = mutua_numerics::special::ln_gamma_half_step(n);
        assert!((found - (n.sqrt() * ratio).ln()).abs() < 2e-15, "{n}");
        ratio *= n / (n + 0.5);
    }
}

#[test]
fn chi_squared_tails_agree_with_mpmath() {
    for (df, statistic, tail) in [
        (1.0, 0.5, 0.4795001221869535),
        (2.0, 3.0, 0.22313016014842982),
        (3.0, 1e-8, 0.999999999999734),
        (4.0, 30.0, 4.8944371280292126e-6),
        (7.0, 700.0, 6.896512574090327e-147),
        (63.0, 70.0, 0.2543673051527195),
        (64.0, 1100.0, 1.5827127988652894e-188),
        (65.0, 70.0, 0.3135147742883791),
        (2.5, 4.0, 0.19484695835948726),
    ] {
        assert!((chi_squared_tail(df, statistic) / tail - 1.0).abs() < 1e-13, "{df}, {statistic}");
    }
}

#[test]
fn the_logarithm_of_the_normal_cdf_agrees_with_mpmath() {
    for (z, ln) in [
        (-1000.0, -500007.82669481216),
        (-30.0, -454.3212439563432),
        (-2.5, -5.08164827727869),
        (1.0, -0.17275377902344988),
        (7.0, -1.279812543886654e-12_f64),
    ] {
        for found in on_every_instruction_set(&formula!(|x| ln_normal_cdf(x[0])), &[z]) {
            assert!((found - ln).abs() < 2e-13 + 1e-15 * ln.abs(), "{z}");
        }
    }
}
