//! Numbers for people to read, with no more digits than they deserve.

/// Numbers whose leading digit lies in these decimal places are written without an exponent.
const PLAIN_PLACES: std::ops::Range<i32> = -5..12;
const MAX_DIGITS: i32 = 16;

/// The decimal place of the leading digit, once `value` is rounded to `digits` digits.
fn leading_place(value: f64, digits: i32) -> i32 {
    let scientific = format!("{value:.*e}", (digits - 1) as usize);
    scientific.rsplit('e').next().and_then(|exponent| exponent.parse().ok()).unwrap_or(0)
}

/// `value`, rounded to a multiple of 10^`place`.
fn to_place(value: f64, place: i32) -> String {
    if !value.is_finite() {
        return value.to_string();
    }
    let leading = leading_place(value, MAX_DIGITS);
    let place = place.max(leading + 1 - MAX_DIGITS);
    let is_zero = value == 0.0 || value.abs().log10() < f64::from(place) - 2_f64.log10();
    match (is_zero, PLAIN_PLACES.contains(&leading)) {
        (true, _) if PLAIN_PLACES.contains(&place) => {
            format!("{:.*}", (-place).max(0) as usize, 0.0)
        }
        (true, _) => "0".into(),
        (false, true) if place <= 0 => format!("{value:.*}", -place as usize),
        (false, true) => {
            format!("{:.0}", (value / 10_f64.powi(place)).round() * 10_f64.powi(place))
        }
        (false, false) => format!("{value:.*e}", (leading - place).max(0) as usize),
    }
}

/// `value` to `digits` significant digits: `0.0405`, `152`, `2.00e-26`.
pub fn significant(value: f64, digits: i32) -> String {
    if value == 0.0 {
        return "0".into();
    }
    to_place(value, leading_place(value, digits) + 1 - digits)
}

/// `value`, down to the second digit of its `uncertainty`. One that is exact keeps all its digits.
pub fn rounded(value: f64, uncertainty: f64) -> String {
    if uncertainty == 0.0 {
        format!("{value:?}").trim_end_matches(".0").into()
    } else if uncertainty.is_finite() {
        to_place(value, leading_place(uncertainty, 2) - 1)
    } else {
        significant(value, 3)
    }
}

/// `-0.430 ± 0.040`.
pub fn plus_minus(value: f64, uncertainty: f64) -> String {
    format!("{} ± {}", rounded(value, uncertainty), significant(uncertainty, 2))
}

/// A fraction as a percentage, which reads 0% or 100% only if it is.
pub fn percent(fraction: f64) -> String {
    match 100.0 * fraction {
        percent @ (0.0 | 9.95..99.5 | 100.0) => format!("{percent:.0}%"),
        ..0.05 => "<0.1%".into(),
        99.95..100.0 => ">99.9%".into(),
        percent => format!("{percent:.1}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_ends_at_the_second_digit_of_its_uncertainty() {
        assert_eq!(plus_minus(-0.430285, 0.040499), "-0.430 ± 0.040");
        assert_eq!(plus_minus(1234.5, 0.0996), "1234.50 ± 0.10");
        assert_eq!(plus_minus(4_027_893.8, 1234.0), "4027900 ± 1200");
        assert_eq!(plus_minus(-0.0001, 0.3), "0.00 ± 0.30");
        assert_eq!(plus_minus(4.0123e-9, 4.7e-11), "4.012e-9 ± 4.7e-11");
        assert_eq!(plus_minus(0.1, 1e-300), "0.1000000000000000 ± 1.0e-300");
        assert_eq!(rounded(2.5e300, 0.0), "2.5e300");
    }

    #[test]
    fn a_percentage_is_never_rounded_to_all_or_nothing() {
        let shown = [0.0, 1e-9, 0.0123, 0.9212, 0.997, 0.99999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.1%", "1.2%", "92%", "99.7%", ">99.9%", "100%"]);
    }
}
