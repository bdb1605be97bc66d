use std::f64::consts::{LN_2, PI};

use mutua_densities::{Beta, Error, Family, Gamma, Normal, Points, Space};

use super::{assert_close, parsed};

enum Tail {
    Below(f64),
    Above(f64),
}
use Tail::{Above, Below};

/// From mpmath at 60 digits.
const TAILS: [(&str, f64, Tail); 19] = [
    ("split_normal(2, 2, 0.5)", 1.0, Below(0.493_660_061_961_579)),
    ("split_normal(1, 2, 0.5)", 1.2, Below(0.862_168_696_644_129_7)),
    ("split_normal(1, 2, 0.5)", 6.0, Above(3.047_941_209_664_21e-24)),
    ("gamma(1e12, 1)", 1.000003e12, Above(0.0013499098499169014)),
    ("gamma(1e12, 1)", 0.99997e12, Below(4.862750805536816e-198)),
    ("gamma(1e-12, 1)", 1e-5, Above(1.0935719799984722e-11)),
    ("gamma(3.5, 1)", 600.0, Above(7.061924746633294e-255)),
    ("beta(1e8, 1e8)", 0.5002, Above(7.708619109041338e-9)),
    ("beta(2, 1e7)", 1e-5, Above(3.7553985544763594e-42)),
    ("beta(1e-10, 3)", 0.01, Above(3.125120185560295e-10)),
    ("beta(1e12, 0.5)", 0.99999999999, Below(7.744209728765875e-6)),
    ("student_t(0, 1, 1e9)", -30.0, Below(4.9077098439837305e-198)),
    ("student_t(0, 1, 0.01)", 1e200, Above(0.0048526328575587)),
    ("inverse_gamma(2.5, 3)", 0.01, Below(2.022417284281403e-127)),
    ("normal(0, 1)", -37.0, Below(5.725571222524577e-300)),
    ("von_mises(0, 800)", -0.5, Below(8.597179888560272e-45)),
    ("von_mises(1, 2)", 2.5, Above(0.04283315165898046)),
    ("poisson(1e12)", 0.99999e12, Below(7.618621981672863e-24)),
    ("binomial(1e9, 0.25)", 2.501e8, Above(1.4103998072458853e-13)),
];

#[test]
fn tails_and_their_inverses_match_mpmath() {
    for (text, x, tail) in TAILS {
        let member = parsed(text);
        let (share, expected, back) = match tail {
            Below(share) => (member.cdf(x), share, member.quantile(share)),
            Above(share) => (member.survival(x), share, member.upper_quantile(share)),
        };
        assert_close(share.unwrap(), expected, 1e-11);
        assert_close(back.unwrap(), x, 1e-11);
    }
}

#[test]
fn densities_are_right_on_and_beyond_the_boundary() {
    let (nothing, infinity) = (f64::NEG_INFINITY, f64::INFINITY);
    for (text, x, expected) in [
        ("gamma(1, 2)", 0.0, LN_2),
        ("gamma(0.5, 2)", 0.0, infinity),
        ("gamma(3, 2)", 0.0, nothing),
        ("gamma(3, 2)", -1.0, nothing),
        ("beta(2, 1)", 1.0, LN_2),
        ("log_normal(0, 1)", 0.0, nothing),
        ("inverse_gamma(2, 1)", 0.0, nothing),
        ("normal(0, 1)", infinity, nothing),
        ("poisson(2)", 0.5, nothing),
        ("binomial(3, 1)", 3.0, 0.0),
        ("binomial(4, 0.5)", 1.0, -2.0 * LN_2),
        ("mixture([0.5, 0.5], [uniform(0, 1), uniform(2, 3)])", 1.5, nothing),
        ("mixture([0.5, 0.5], [uniform(0, 1), uniform(2, 3)])", 2.5, -LN_2),
    ] {
        let (member, mut batch) = (parsed(text), [0.0]);
        member.ln_densities(Points::new(&[x], 1), &mut batch).unwrap();
        for found in [member.ln_density(&[x]).unwrap(), batch[0]] {
            assert!(
                found == expected || (found - expected).abs() < 1e-13,
                "{text} at {x}: {found}"
            );
        }
    }
    assert!(parsed("dirichlet([1, 1, 1])").ln_density(&[0.0]).unwrap_err().is_bad_input());
}

#[test]
fn a_huge_shape_keeps_the_digits_of_the_density() {
    // Stirling's series: the density at the mean is exp(−1/(12a)) / √(2πa).
    let found = Gamma::new(1e12, 1.0).unwrap().ln_density(&[1e12]).unwrap();
    assert_close(found, -0.5 * (2e12 * PI).ln() - 1.0 / 12e12, 1e-14);
}

#[test]
fn the_tails_decide_which_moments_exist() {
    assert!(matches!(parsed("cauchy(0, 1)").mean(), Err(Error::Undefined(_))));
    assert!(matches!(parsed("pareto(1, 2)").variance(), Err(Error::Undefined(_))));
    assert!(matches!(parsed("log_normal(0, 100)").mean(), Err(Error::Overflow(_))));
    assert_eq!(parsed("pareto(1, 2)").mean(), Ok(2.0));
    let mixture = parsed("mixture([0.5, 0.5], [normal(-1, 1), student_t(3, 1, 4)])");
    assert_close(mixture.variance().unwrap(), 0.5 * (1.0 + 2.0) + 4.0, 1e-14);
}

#[test]
fn a_row_shrinks_to_its_mean_median_or_modes() {
    for (text, expected) in [
        ("gamma(3, 2)", &[1.5][..]),
        ("pareto(1, 1)", &[2.0]),
        ("poisson(3)", &[3.0]),
        ("poisson(3.7)", &[3.0]),
        ("geometric(0.3)", &[0.0]),
        ("bernoulli(0.5)", &[0.0, 1.0]),
        ("binomial(9, 0.3)", &[2.0, 3.0]),
        ("binomial(10, 0.3)", &[3.0]),
    ] {
        let found = parsed(text).shrunk().unwrap();
        assert_eq!(found.len(), expected.len(), "{text}");
        for ((weight, point), &x) in found.iter().zip(expected) {
            assert_eq!(*weight, 1.0 / expected.len() as f64);
            assert_close(point[0], x, 1e-15);
        }
    }
}

#[test]
fn a_mixture_with_a_gap_has_the_least_quantile() {
    let mixture = parsed("mixture([0.5, 0.5], [uniform(0, 1), uniform(2, 3)])");
    assert_eq!(mixture.support(), Space::Interval { low: 0.0, high: 3.0 });
    assert_close(mixture.quantile(0.5).unwrap(), 1.0, 1e-14);
    assert_close(mixture.quantile(0.75).unwrap(), 2.5, 1e-14);
    assert_close(mixture.entropy().unwrap().value, LN_2, 1e-11);
    assert!(mixture.quantile(1.5).unwrap_err().is_bad_input());
}

#[test]
fn statrs_converts() {
    use statrs::distribution as theirs;
    assert_eq!(Normal::try_from(theirs::Normal::new(1.0, 2.0).unwrap()), Normal::new(1.0, 2.0));
    assert_eq!(Ok(Beta::from(theirs::Beta::new(1.0, 2.0).unwrap())), Beta::new(1.0, 2.0));
    assert!(Gamma::try_from(theirs::Gamma::new(1.0, f64::INFINITY).unwrap()).is_err());
}
