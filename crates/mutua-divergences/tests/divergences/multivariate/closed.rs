//! Closed forms of KL where the textbook formulas lose their digits.

use mutua_divergences::densities::{
    Categorical, Distribution, Family, MultivariateNormal, NormalInverseWishart, Wishart,
};
use mutua_divergences::{Divergence, Kind, Route, Tolerance, kl};
use mutua_numerics::Wide;

use super::{Random, assert_close, parse};

#[test]
fn the_quick_kl_of_matrix_families_is_within_its_error() {
    let mut random = Random::new(1);
    for (size, spare) in [(1, 1), (2, 0), (3, 3), (8, 0), (8, 8), (20, 0), (20, 20)] {
        for fraction in [0.0, 1e-7, 1e-13] {
            let p = random.normal(size, spare);
            let q = if fraction == 0.0 {
                random.normal(size, spare)
            } else {
                random.nudged(&p, fraction)
            };
            let forms = |normal: &MultivariateNormal, df: f64| -> [Distribution; 3] {
                let covariance = normal.covariance();
                let rows: Vec<&[f64]> = covariance.entries().chunks(size).collect();
                let conjugate = NormalInverseWishart::new(normal.mean(), 2.0, df, &rows).unwrap();
                [normal.clone().into(), Wishart::new(df, &rows).unwrap().into(), conjugate.into()]
            };
            for (p, q) in forms(&p, 25.0).iter().zip(&forms(&q, 25.0 + 1e3 * fraction)) {
                let quick = p.view().quick_kl(q.view()).unwrap();
                let exact = f64::from(
                    p.kl_formula::<Wide>(&p.precise_parameters(), &q.precise_parameters()).unwrap(),
                );
                assert!(
                    (quick.value - exact).abs() <= quick.error,
                    "{p} ‖ {q}: {quick} is not {exact:e}"
                );
            }
        }
    }
}

#[test]
fn normals_in_128_dimensions_need_no_extended_precision() {
    let mut random = Random::new(2);
    let p = random.normal(128, 128);
    for q in [random.normal(128, 128), random.nudged(&p, 1e-9)] {
        let quick = p.view().quick_kl(q.view()).unwrap();
        assert!(quick.error < 1e-10 * quick.value, "{quick}");
    }
}

#[test]
fn rounding_in_a_renormalisation_does_not_spoil_a_close_pair() {
    let step = 2_f64.powi(-50);
    let (p, q) = (
        Categorical::new(&[0.495, 0.495]).unwrap(),
        Categorical::new(&[0.495 + step, 0.495 - step]).unwrap(),
    );
    // −½ ln(1 − x²) for the relative change x.
    assert_close(kl(&p, &q).unwrap().value, 0.5 * (step / 0.495).powi(2), 1e-10);

    // The directions differ by the angle 0.7 step / |mean|², and A(κ) = coth κ − 1/κ.
    let [p, q] = [0.7, 0.7 + step].map(|y| parse(&format!("von_mises_fisher([0.7, {y:?}, 0], 2)")));
    assert_close(
        kl(&p, &q).unwrap().value,
        (2_f64.tanh().recip() - 0.5) * (step / 1.4).powi(2),
        1e-10,
    );
}

#[test]
fn probabilities_that_underflow_keep_their_meaning() {
    let of = |entries: &[f64]| Categorical::from_ln_probabilities(entries).unwrap();
    let (sure, ruled_out) = (of(&[0.0, -3e7]), of(&[0.0, f64::NEG_INFINITY]));
    assert_close(
        kl(&Categorical::new(&[0.5, 0.5]).unwrap(), &sure).unwrap().value,
        1.5e7 - 2_f64.ln(),
        1e-12,
    );
    assert_close(kl(&of(&[-1e-7, 1e-7_f64.ln()]), &sure).unwrap().value, 3.0, 1e-6);
    assert_eq!(kl(&sure, &ruled_out).unwrap().value, f64::INFINITY);
    assert_eq!(kl(&ruled_out, &sure).unwrap().value, 0.0);
}

#[test]
fn wishart_against_inverse_wishart_is_closed_or_infinite() {
    let (wishart, inverse) = (
        parse("wishart(9, [[0.2, 0.05], [0.05, 0.1]])"),
        parse("inverse_wishart(10, [[9, 1], [1, 7]])"),
    );
    for (p, q) in [(&wishart, &inverse), (&inverse, &wishart)] {
        let rough = Divergence::default().with_tolerance(Tolerance::new(1e-4).unwrap());
        let numeric = rough.with_route(Route::Quadrature).between(p, q).unwrap();
        assert_close(kl(p, q).unwrap().value, numeric.value, 1e-4);
        assert_eq!(Divergence::new(Kind::Renyi(1.5)).between(p, q).unwrap().value, f64::INFINITY);
    }
    assert_eq!(kl(&parse("wishart(3, [[1, 0], [0, 1]])"), &inverse).unwrap().value, f64::INFINITY);
}

#[test]
fn renyi_of_infinite_order_is_the_largest_log_ratio() {
    let largest = |p, q| {
        Divergence::new(Kind::Renyi(f64::INFINITY)).between(&parse(p), &parse(q)).unwrap().value
    };
    let standard = "multivariate_normal([0, 0], [[1, 0], [0, 1]])";
    // ln 2, and δ² / (2 (4 − 1)) from the means.
    assert_close(
        largest(standard, "multivariate_normal([3, 0], [[4, 0], [0, 1]])"),
        2_f64.ln() + 1.5,
        1e-12,
    );
    assert_eq!(largest(standard, "multivariate_normal([0, 3], [[4, 0], [0, 1]])"), f64::INFINITY);
    assert_close(
        largest("categorical([0.5, 0.5, 0])", "categorical([0.125, 0.875, 0])"),
        4_f64.ln(),
        1e-14,
    );
}

#[test]
fn renyi_between_normals_is_within_its_error_of_extended_precision() {
    let (mut random, mut infinite) = (Random::new(12), 0);
    for case in 0..60 {
        let p = random.normal(1 + case % 6, 1 + case % 4);
        let q = match case % 3 {
            0 => random.normal(p.dimension(), 3),
            near => random.nudged(&p, [1e-4, 1e-9][near - 1]),
        };
        for order in [1e-6, 0.3, 0.999, 1.2, 40.0] {
            let [of_p, of_q] = [&p, &q].map(|member| member.precise_parameters::<Wide>());
            let wide = p.chernoff_formula(&of_p, &of_q, Wide::from(order)).unwrap();
            let expected = f64::from(wide) / (1.0 - order);
            let found = Divergence::new(Kind::Renyi(order)).between(&p, &q).unwrap();
            infinite += usize::from(expected.is_infinite());
            let miss = if found.value == expected { 0.0 } else { (found.value - expected).abs() };
            assert!(miss <= found.error, "{found} is not {expected:e}");
        }
    }
    assert!(infinite > 10);
}
