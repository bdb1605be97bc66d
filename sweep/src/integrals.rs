//! Integrals on a line with a fault that the rule is not told of, against their antiderivatives.

use mutua_core::Tolerance;
use mutua_quadrature::Integral;

use crate::random::Random;
use crate::verdict::{Outcome, Reference, judge};

pub(crate) fn case(random: &mut Random) -> Outcome {
    let tolerance = Tolerance::new(random.decades(-12.0, -4.0)).expect("it is in range");
    let (place, size) = (random.uniform(0.01, 0.99), random.decades(-10.0, 0.0));
    let (power, rate) =
        (random.pick(&[0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0]), random.uniform(0.1, 12.0));
    let (is_wide, is_two_sided) = (random.chance(0.2), random.chance(0.5) && power > 0.0);
    let (found, value) = if is_wide {
        // A faint component, up to 250 times as wide as the one that is announced.
        let bell = |x: f64, sd: f64| (-0.5 * (x / sd).powi(2)).exp() / sd;
        let integral = Integral::line().around(0.0, 1.0).with_tolerance(tolerance);
        let found = integral.of(|x| bell(x, 1.0) + size * bell(x - place, 2.0 * rate * rate + 1.0));
        (found, std::f64::consts::TAU.sqrt() * (1.0 + size))
    } else {
        // A jump, a cusp or a kink under a smooth function.
        let fault =
            |x: f64| if x > place || is_two_sided { (x - place).abs().powf(power) } else { 0.0 };
        let found = Integral::over(0.0, 1.0)
            .with_tolerance(tolerance)
            .of(|x| (-rate * x).exp() + size * fault(x));
        let sides =
            (1.0 - place).powf(power + 1.0) + f64::from(is_two_sided) * place.powf(power + 1.0);
        (found, -(-rate).exp_m1() / rate + size * sides / (power + 1.0))
    };
    let reference = Reference { value, error: 4.0 * f64::EPSILON * value };
    let describe =
        || format!("{:?} at {tolerance:?}", (is_wide, is_two_sided, place, size, power, rate));
    Outcome { kind: "integral", verdict: judge(&found, Some(reference), describe) }
}
