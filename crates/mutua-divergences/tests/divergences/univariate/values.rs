use std::f64::consts::LN_2;

use mutua_divergences::densities::Normal;
use mutua_divergences::{Divergence, Error, Kind, Method, Tolerance, Unnormalised, cone_kl, kl};

use super::{by_both_routes, parsed};

const INF: f64 = f64::INFINITY;

#[track_caller]
fn assert_value(kind: Kind, p: &str, q: &str, expected: f64) {
    for found in by_both_routes(kind, &parsed(p), &parsed(q)) {
        let found = found.unwrap_or_else(|error| panic!("{kind:?} of {p} and {q}: {error}"));
        let slack = found.error + 1e-15 * expected.abs();
        let is_right = found.value == expected || (found.value - expected).abs() <= slack;
        assert!(
            is_right && found.error <= 1e-10 * found.value.abs() + 1e-50,
            "{kind:?} of {p} and {q}: {found}"
        );
    }
}

/// The figures are from mpmath at 50 digits.
#[test]
fn kl_matches_mpmath() {
    let humps = "mixture([0.25, 0.75], [normal(-2, 0.5), normal(1, 1)])";
    for (p, q, expected) in [
        ("student_t(0, 1, 4)", "student_t(1, 2, 7)", 0.32333979966070966),
        ("student_t(1e9, 1, 4)", "student_t(1000000001, 2, 7)", 0.32333979966070966),
        ("student_t(0, 1, 3)", "student_t(0, 1, 3.000000001)", 8.455740330094517e-21),
        (humps, "mixture([0.5, 0.5], [normal(-1, 1), normal(3, 0.25)])", 1.346287366410017),
        (
            humps,
            "mixture([0.25, 0.75], [normal(-2, 0.5), normal(1.000000000001, 1)])",
            3.293605445617602e-25,
        ),
        ("poisson(3)", "geometric(0.25)", 0.3178703803266645),
    ] {
        assert_value(Kind::Kl, p, q, expected);
    }
}

#[test]
fn the_relatives_match_mpmath() {
    for (kind, expected) in [
        (Kind::JensenShannon, 0.15384942995991125),
        (Kind::Bhattacharyya, 0.20315609517405196),
        (Kind::Hellinger, -(-0.20315609517405196_f64).exp_m1()),
        (Kind::Chernoff, 0.2230457741655545),
        (Kind::TotalVariation, 0.43431335314288514),
        (Kind::Renyi(3.0), 0.9240933550053567),
        (Kind::Renyi(INF), 1.3513181166724104),
        (Kind::Jeffreys, INF),
    ] {
        assert_value(kind, "normal(0, 1)", "cauchy(1, 1)", expected);
    }
    // Between two distant peaks the integrand has poles close to the axis.
    assert_value(Kind::JensenShannon, "normal(0, 1)", "normal(8, 1)", 0.6930536454829199);
}

#[test]
fn extreme_pairs_match_their_definitions() {
    // For normals of one sd, z apart, the Rényi divergence of order α is α z²/2.
    for order in [-2.0, 1e-9, 0.5, 1.0 - 1e-12, 1.0, 30.0] {
        assert_value(Kind::Renyi(order), "normal(0, 2)", "normal(2e-10, 2)", order * 0.5e-20);
        assert_value(Kind::Renyi(order), "normal(0, 2)", "normal(2e5, 2)", order * 0.5e10);
    }
    // E exp(−x) is exp(σ²/2), and that mass lies thirty sds out.
    assert_value(Kind::CrossEntropy, "normal(0, 30)", "gumbel(0, 1)", 450_f64.exp());
    // With one shape a, KL is a (r − 1 − ln r) for the ratio r of the rates.
    for shape in [1e-12, 1e12] {
        let [p, q] = [1, 2].map(|rate| format!("gamma({shape}, {rate})"));
        assert_value(Kind::Kl, &p, &q, shape * (1.0 - LN_2));
    }
    assert_value(Kind::Kl, "geometric(1e-12)", "geometric(2e-12)", 1.0 - LN_2 + 0.5e-12);
    let (entropy, ln_width) = (0.5 * (std::f64::consts::TAU.ln() + 1.0), 2e200_f64.ln());
    assert_value(
        Kind::Renyi(0.5),
        "normal(0, 1)",
        "uniform(-1e200, 1e200)",
        ln_width - entropy + 0.5 - LN_2,
    );
    // These integrands still matter where p has underflowed and ln q has overflowed.
    let slow =
        |p: &str, q: &str| by_both_routes(Kind::Kl, &parsed(p), &parsed(q)).map(Result::unwrap);
    for [closed, numeric] in
        [slow("gamma(1.014, 1)", "inverse_gamma(3, 1)"), slow("logistic(0, 0.975)", "gumbel(0, 1)")]
    {
        assert!((closed.value - numeric.value).abs() <= closed.error + numeric.error);
    }
    assert_value(Kind::Kl, "exponential(2)", "weibull(1, 0.5)", 0.0);
    assert_value(Kind::Renyi(0.0), "uniform(0, 1)", "uniform(0, 2)", LN_2);
    assert_value(Kind::Renyi(0.0), "normal(0, 1)", "gamma(1, 2)", 0.0);
    assert_value(Kind::Renyi(INF), "exponential(2)", "exponential(1)", LN_2);
    assert_value(Kind::Renyi(INF), "laplace(0, 1)", "laplace(3, 1)", 3.0);
    assert_value(Kind::Chernoff, "uniform(0, 1)", "uniform(0, 2)", LN_2);
    assert_value(Kind::Bhattacharyya, "uniform(0, 1)", "uniform(1, 2)", INF);
    assert_value(Kind::JensenShannon, "bernoulli(0)", "bernoulli(1)", LN_2);
    assert_value(Kind::TotalVariation, "binomial(2, 0.5)", "bernoulli(0.5)", 0.25);
}

#[test]
fn infinity_is_decided_exactly_at_each_threshold() {
    for (order, p, finite, infinite) in [
        (1.0, "pareto(1, 2)", "weibull(1.9999999999999998, 1)", "weibull(2, 1)"),
        (1.0, "laplace(0, 1)", "gumbel(0, 1.0000000000000002)", "gumbel(0, 1)"),
        (1.0, "gamma(1, 1)", "log_normal(0, 1)", "inverse_gamma(3, 1)"),
        (1.0, "poisson(1e-9)", "geometric(0.999)", "binomial(1000000, 0.5)"),
        (2.0, "exponential(1)", "exponential(1.9999999999999998)", "exponential(2)"),
        (2.0, "beta(1, 1)", "beta(1.999, 1)", "beta(1, 2)"),
        (
            1.0,
            "uniform(-1, 1)",
            "mixture([0.5, 0.5], [uniform(-1, 0), gamma(3, 1)])",
            "mixture([0.5, 0.5], [uniform(-1, 0), inverse_gamma(3, 1)])",
        ),
    ] {
        let value =
            |q| Divergence::new(Kind::Renyi(order)).between(&parsed(p), &parsed(q)).unwrap().value;
        assert!(value(finite).is_finite() && value(infinite) == INF, "{p}");
    }
}

#[test]
fn what_cannot_be_answered_is_an_error() {
    assert!(kl(&parsed("normal(0, 1)"), &parsed("poisson(1)")).unwrap_err().is_bad_input());
    for found in by_both_routes(Kind::Kl, &parsed("normal(0, 100)"), &parsed("gumbel(0, 1)")) {
        assert!(matches!(found, Err(Error::Overflow(_))));
    }
    let chi_squared = |t: f64| (t - 1.0).powi(2);
    let (p, q) = (parsed("normal(0, 2)"), parsed("normal(0, 1)"));
    assert!(Divergence::default().of_function(chi_squared, &p, &q).is_err());
}

#[test]
fn a_closure_gives_the_built_in_kinds() {
    let (p, q) = (parsed("normal(0, 1)"), parsed("cauchy(1, 1)"));
    let of = |f: fn(f64) -> f64| Divergence::default().of_function(f, &p, &q).unwrap().value;
    assert!((of(|t| 0.5 * (t - 1.0).abs()) - 0.43431335314288514).abs() < 1e-10);
    assert!((of(|t| t * t.ln()) - kl(&p, &q).unwrap().value).abs() < 1e-10);
    // Here p/q is beyond f64 where much of the mass is. KL is σ²/2 − ½ − ln σ.
    let (wide, narrow) = (parsed("normal(0, 30)"), Normal::STANDARD);
    let found = Divergence::default().of_function(|t| t * t.ln(), &wide, &narrow).unwrap();
    assert!((found.value / (449.5 - 30_f64.ln()) - 1.0).abs() < 1e-10);
}

#[test]
fn the_method_and_the_tolerance_are_honoured() {
    let (p, q) = (parsed("gamma(3, 2)"), Normal::STANDARD);
    assert_eq!(kl(&p, &q).unwrap().method, Method::ClosedForm);
    let fine = Divergence::default().with_tolerance(Tolerance::new(1e-13).unwrap());
    let found = fine.between(&parsed("student_t(0, 1, 4)"), &parsed("student_t(1, 2, 7)")).unwrap();
    assert!(found.method == Method::Quadrature && found.error <= 1e-13 * found.value);
}

/// Mori's *Global Geometry of Bayesian Statistics*, (6).
#[test]
fn along_a_ray_of_the_cone_the_symmetric_sum_is_the_mass_times_the_squared_step() {
    let (t, step) = (2.0_f64, 1e-3);
    let [u, v] = [0.5, -0.5]
        .map(|half| Unnormalised::new((t + half * step).exp(), Normal::STANDARD).unwrap());
    let papers = u.relative_entropy(&v).unwrap().value + v.relative_entropy(&u).unwrap().value;
    let extended = cone_kl(&u, &v).unwrap().value + cone_kl(&v, &u).unwrap().value;
    for sum in [papers, extended] {
        assert!((sum / (t.exp() * step * step) - 1.0).abs() < 1e-6);
    }
}

/// The figures are from mpmath at 40 digits.
#[test]
fn a_narrow_peak_is_seen_beside_a_broad_kink() {
    let broad = "mixture([0.5, 0.5], [laplace(0, 1), normal(1, 1)])";
    assert_value(Kind::Kl, "normal(1e-7, 1e-5)", broad, 11.08558494818823);
    assert_value(Kind::Hellinger, "normal(1e-7, 1e-5)", "laplace(0, 1)", 0.9949934043603884);
}

/// In exact fractions, the order 2 is `ln(1 + (a − b)² / (b (1 − b)))`.
#[test]
fn a_probability_that_rounds_to_one_keeps_its_error() {
    let (p, q) = ("bernoulli(0.9999999999999983)", "bernoulli(0.999999999999864)");
    assert_value(Kind::Renyi(2.0), p, q, 1.3269204329418815e-13);
}

#[test]
fn a_count_that_is_certain_has_no_tail() {
    assert_value(Kind::Kl, "geometric(1)", "bernoulli(0.75)", 2.0 * LN_2);
}

/// The ratio of two binomials is greatest at an end, and a Poisson's to a geometric's at its mode.
#[test]
fn the_greatest_ratio_of_counts_is_at_a_whole_number() {
    assert_value(Kind::Renyi(INF), "binomial(10, 0.5)", "binomial(10, 0.25)", 10.0 * LN_2);
    assert_value(Kind::Renyi(INF), "poisson(100.25)", "geometric(0.5)", 97.37400933747925);
}

/// A family of the user's own whose normaliser is wrong stands for any mass that the nodes miss.
#[test]
fn a_density_without_unit_mass_on_the_nodes_is_refused() {
    use mutua_divergences::densities::{Bulk, Family, Numbers, Parameter, Real, Space};

    #[derive(Debug, Clone, PartialEq)]
    struct Heavy(f64);

    impl Family for Heavy {
        fn name(&self) -> &'static str {
            "heavy"
        }
        fn signature(&self) -> Vec<Parameter> {
            Vec::new()
        }
        fn parameters(&self) -> Numbers {
            Numbers::new()
        }
        fn with_parameters(&self, _: &[f64]) -> Result<Self, Error> {
            Ok(self.clone())
        }
        fn support(&self) -> Space {
            Space::LINE
        }
        fn ln_kernel<R: Real>(&self, _: &[R], x: &[R]) -> R {
            (x[0] / self.0).square() * -0.5
        }
        fn ln_normalizer<R: Real>(&self, _: &[R]) -> R {
            R::ln_2pi() * 0.5 + (self.0.ln() - 1e-4)
        }
        fn has_stable_kernel(&self) -> bool {
            true
        }
        fn bulk(&self) -> Option<Bulk> {
            Some(Bulk::new(0.0, self.0))
        }
    }
    for sd in [2.0, 1e-7] {
        for kind in [Kind::Kl, Kind::JensenShannon, Kind::TotalVariation] {
            let found = Divergence::new(kind).between(&Heavy(sd), &parsed("cauchy(0, 1)"));
            assert!(
                matches!(&found, Err(Error::Undefined(why)) if why.contains("mass")),
                "{found:?}"
            );
        }
    }
}

/// `E exp(−x/s)` is `exp(σ²/2s² − μ/s)`, here about `exp(1000)`, and its mass lies 100 sds out.
#[test]
fn a_peak_where_the_logarithm_of_a_density_overflows_is_seen() {
    for found in by_both_routes(Kind::Kl, &parsed("normal(40, 1)"), &parsed("gumbel(0, 0.01)")) {
        assert!(matches!(found, Err(Error::Overflow(_))), "{found:?}");
    }
    // With σ/s twice μ/σ, that expectation is 1.
    let entropy = 0.5 * (std::f64::consts::TAU.ln() + 1.0);
    let expected = 64.0 * 128.0 + 1.0 - 7.0 * LN_2 - entropy;
    assert_value(Kind::Kl, "normal(64, 1)", "gumbel(0, 0.0078125)", expected);
}

/// The order 0 is `−ln Q(p > 0)`, and a geometric puts `2⁻²⁰¹` past 200.
#[test]
fn the_order_zero_feels_a_faint_tail_outside_the_support() {
    let renyi = Divergence::new(Kind::Renyi(0.0));
    let found = renyi.between(&parsed("binomial(200, 0.01)"), &parsed("geometric(0.5)")).unwrap();
    assert!((found.value / 0.5_f64.powi(201) - 1.0).abs() < 1e-10, "{found}");
}

/// The terms peak near the count 6e45.
#[test]
fn a_peak_beyond_the_last_exact_count_is_not_summed() {
    let (p, q) = (parsed("poisson(266)"), parsed("poisson(1.4)"));
    let [closed, summed] = by_both_routes(Kind::Renyi(20.0), &p, &q);
    assert!((closed.unwrap().value / (1.4 * 190_f64.powi(20) / 19.0) - 1.0).abs() < 1e-10);
    assert!(matches!(summed, Err(Error::NotConverged(_))), "{summed:?}");
}

/// The figures are from mpmath at 30 digits.
#[test]
fn far_peaks_of_a_ratio_of_mixtures_are_seen() {
    let p = "mixture([0.7363096882203518, 0.26369031177964813], [
        student_t(2.8806584769553623, 1.548170964000344, 2349.686456813543),
        student_t(0.0008035146251221682, 0.38332279817472525, 881.6073657088496)])";
    let q = "mixture([0.16071605671610734, 0.24961468049731908, 0.5896692627865736], [
        uniform(45.834649326254265, 46.39011760349698),
        logistic(-2.542077222476913, 1.4577840112786957),
        exponential(0.8631656723762171)])";
    assert_value(Kind::Renyi(-0.5), p, q, -776.6559215784956);

    let p = "mixture([0.9998780598705176, 6.756968496639115e-5, 5.4370444515969426e-5], [
        gumbel(0.014475836527340089, 1.2673051242505612e-7),
        gumbel(0.014485112679801678, 2.3992732604988e-7),
        gumbel(0.014497065815021637, 1.6761200098654074e-7)])";
    let q = "student_t(0.014485107764563297, 2.357405903803413e-7, 202.68149063579165)";
    assert_value(Kind::Renyi(INF), p, q, 333.649711563646);
}
