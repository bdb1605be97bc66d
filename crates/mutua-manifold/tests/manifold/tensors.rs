use mutua_manifold::densities::{Distribution, Family};
use mutua_manifold::numerics::Real;
use mutua_manifold::{Contrast, Field, Geometry, Space, Tolerance, fisher_rao_volume};

use crate::{assert_all_near, assert_near, member};

const EXPONENTIAL: [&str; 17] = [
    "normal(1, 2)",
    "log_normal(0.3, 0.7)",
    "exponential(3)",
    "gamma(2.5, 0.4)",
    "inverse_gamma(0.7, 3)",
    "beta(0.6, 4)",
    "von_mises(1, 2.5)",
    "bernoulli(0.2)",
    "binomial(7, 0.6)",
    "poisson(4)",
    "geometric(0.3)",
    "categorical([0.25, 0.125, 0.625])",
    "dirichlet([0.2, 0.3, 0.1])",
    "multivariate_normal([1, 2], [[2, 1], [1, 3]])",
    "wishart(3.5, [[2, 1], [1, 3]])",
    "normal_inverse_gamma(1, 2, 3, 4)",
    "normal_inverse_wishart([1, 2], 3, 4, [[2, 1], [1, 3]])",
];
const OTHERS: [&str; 6] = [
    "cauchy(1, 2)",
    "laplace(1, 2)",
    "logistic(1, 2)",
    "gumbel(1, 2)",
    "weibull(1.5, 2)",
    "student_t(1, 2, 3)",
];

fn geometry(text: &str) -> Geometry {
    Geometry::try_from(&member(text)).unwrap()
}

/// `∂ₖ gᵢⱼ = Γ^α_{ki,j} + Γ^−α_{kj,i}`, with the left side by differences.
#[test]
fn opposite_connections_are_dual() {
    for text in [
        "gamma(2.5, 0.4)",
        "von_mises(1, 2.5)",
        "laplace(1, 2)",
        "weibull(1.5, 2)",
        "student_t(1, 2, 3)",
    ] {
        let here = geometry(text);
        let [ahead, behind] = [0.7, -0.7].map(|alpha| here.christoffel(alpha).unwrap());
        let n = here.dimension();
        for k in 0..n {
            let [after, before] = [1e-5, -1e-5].map(|step| {
                let mut point = here.point().to_vec();
                point[k] += step;
                here.at(&point).unwrap().metric().unwrap()
            });
            for (i, j) in (0..n * n).map(|at| (at / n, at % n)) {
                assert_near(
                    ahead[[k, i, j]] + behind[[k, j, i]],
                    (after[[i, j]] - before[[i, j]]) / 2e-5,
                    1e-7,
                );
            }
        }
    }
}

struct KlOf(Distribution);

impl Contrast for KlOf {
    fn space(&self) -> Space {
        Space::Product(self.0.signature().into_iter().map(|parameter| parameter.space).collect())
    }

    fn between<R: Real>(&self, x: &[R], y: &[R]) -> R {
        self.0.kl_formula(x, y).unwrap()
    }
}

/// As a plain contrast, where nothing tells the engine that it is flat.
#[test]
fn exponential_families_are_flat_at_alpha_one_and_minus_one() {
    for p in EXPONENTIAL[..14].iter().map(|text| member(text)).filter(|p| p.name() != "binomial") {
        let plain = Geometry::from_contrast(KlOf(p.clone()), &p.parameters()).unwrap();
        // Proving a zero to the default tolerance would take the slow, extended precision.
        let plain = plain.with_tolerance(Tolerance::new(1e-5).unwrap());
        for alpha in [1.0, -1.0] {
            plain
                .riemann(alpha)
                .unwrap()
                .entries()
                .iter()
                .for_each(|&entry| assert_near(entry, 0.0, 1e-9));
        }
        assert_all_near(
            plain.ricci(0.0).unwrap().entries(),
            Geometry::of(&p).unwrap().ricci(0.0).unwrap().entries(),
            1e-9,
        );
    }
    // The Cauchy family has no cubic tensor, so each of its connections is the curved one of Levi-Civita.
    assert_near(geometry("cauchy(0, 1)").scalar_curvature(1.0).unwrap().value, -4.0, 1e-10);
}

#[test]
fn a_mixture_of_distant_normals_has_the_metrics_of_its_weight_and_its_components() {
    let metric = geometry("mixture([0.25, 0.75], [normal(0, 1), normal(60, 2)])").metric().unwrap();
    // 1 / (w (1 − w)), then each weight times 1/sd² and 2/sd².
    for (i, expected) in [16.0 / 3.0, 0.25, 0.5, 0.1875, 0.375].into_iter().enumerate() {
        assert_near(metric[[i, i]], expected, 1e-8);
    }
    assert!(geometry("mixture([0.3, 0.7], [normal(0, 1), normal(3, 2)])").cubic().is_ok());
}

#[test]
fn quadrature_agrees_with_the_closed_forms() {
    for text in
        ["gamma(0.3, 2)", "beta(0.6, 4)", "von_mises(1, 2.5)", "poisson(40)", "gumbel(1e9, 1e-3)"]
    {
        let (closed, integrated) =
            (geometry(text), Geometry::by_quadrature(&member(text)).unwrap());
        assert_all_near(
            integrated.christoffel(0.5).unwrap().entries(),
            closed.christoffel(0.5).unwrap().entries(),
            1e-9,
        );
        assert_near(
            integrated.scalar_curvature(0.5).unwrap().value,
            closed.scalar_curvature(0.5).unwrap().value,
            1e-9,
        );
    }
}

#[test]
fn the_known_volumes_equal_the_automatic_ones() {
    let extremes = [
        "gamma(1e15, 1e-7)",
        "beta(1e12, 3e13)",
        "beta(1e-9, 1e-20)",
        "dirichlet([1e9, 1e-12, 1e-11])",
        "von_mises(0, 1e12)",
        "student_t(0, 1, 1e6)",
        "inverse_wishart(1e10, [[2, 1], [1, 3]])",
        "von_mises_fisher([0, 0, 1], 7)",
    ];
    for text in EXPONENTIAL.iter().chain(&OTHERS).chain(&extremes) {
        let p = member(text);
        let known = fisher_rao_volume(&p).unwrap().ln_value(&p.parameters());
        assert_near(known, geometry(text).ln_volume().unwrap().value, 1e-10);
    }
}

#[test]
fn constant_curvatures_hold_at_any_scale() {
    // A plane (a dμ² + c dσ²)/σ² has Gaussian curvature −1/c, and the simplex is a sphere of radius 2.
    for (text, gaussian) in [
        ("normal(1e12, 1e-100)", -0.5),
        ("laplace(3, 1e80)", -1.0),
        ("cauchy(0, 2)", -2.0),
        ("categorical([1e-30, 0.5, 0.5])", 0.25),
    ] {
        assert_near(geometry(text).scalar_curvature(0.0).unwrap().value, 2.0 * gaussian, 1e-10);
    }
    let sphere = geometry("categorical([0.125, 0.25, 0.125, 0.5])");
    assert_near(
        sphere.sectional_curvature(0.0, &[1.0, 2.0, 0.0], &[0.5, 0.0, -1.0]).unwrap().value,
        0.25,
        1e-10,
    );
}

#[test]
fn the_scalar_curvature_is_the_trace_of_the_ricci_tensor() {
    // The first takes the family's symmetries, and the second is found at the point itself.
    for text in [
        "categorical([0.125, 0.25, 0.125, 0.5])",
        "multivariate_normal([1, 2], [[2, 1], [1, 3]])",
        "wishart(3, [[2, 1], [1, 3]])",
        "normal_inverse_wishart([1, 2], 2, 3, [[2, 1], [1, 3]])",
        "von_mises_fisher([0.48, 0.6, 0.64], 2)",
    ] {
        let here = geometry(text);
        let ricci = here.ricci(0.5).unwrap();
        let rows = ricci.entries().chunks(here.dimension()).enumerate();
        let trace = rows.map(|(i, row)| here.natural_gradient(row).unwrap()[[i]]).sum();
        assert_near(here.scalar_curvature(0.5).unwrap().value, trace, 1e-9);
    }
}

#[test]
fn directional_forms_need_no_dense_tensor() {
    // For a categorical, g(u, u) = Σ u²/p and T(u, u, u) = Σ u³/p².
    let uniform = geometry(&format!("categorical({:?})", [1.0 / 1024.0; 1024]));
    let mut u = vec![0.0; 1023];
    u[..2].fill(1.0);
    assert_near(uniform.inner(&u, &u).unwrap().value, 6.0 * 1024.0, 1e-10);
    assert_near(uniform.cubic_along(&u, &u, &u).unwrap().value, -6.0 * 1024.0 * 1024.0, 1e-10);
    assert!(uniform.cubic().unwrap_err().is_bad_input());
    let steepest = geometry("normal(5, 2)").natural_gradient(&[1.0, 1.0]).unwrap();
    assert_all_near(steepest.entries(), &[4.0, 2.0], 1e-12);
}

#[test]
fn the_cone_has_the_metric_of_its_base_and_its_mass() {
    for base in
        [geometry("normal(0, 2)"), Geometry::by_quadrature(&member("normal(0, 2)")).unwrap()]
    {
        let metric = base.cone(3_f64.ln()).unwrap().metric().unwrap();
        assert_all_near(metric.entries(), &[0.75, 0.0, 0.0, 0.0, 1.5, 0.0, 0.0, 0.0, 3.0], 1e-10);
    }
}

#[test]
fn what_has_no_geometry_is_refused_with_the_reason() {
    let reason = |text| Geometry::try_from(&member(text)).unwrap_err().to_string();
    assert!(reason("uniform(0, 1)").contains("support depends"));
    assert!(reason("pareto(1, 2)").contains("support depends"));
    assert!(reason("bernoulli(0)").contains("strictly inside"));
    assert!(geometry("normal(0, 1e-200)").metric().unwrap_err().to_string().contains("too large"));
    let kinked = Geometry::by_quadrature(&member("laplace(0, 2)")).unwrap();
    assert_near(kinked.metric().unwrap()[[0, 0]], 0.25, 1e-10);
    assert!(kinked.christoffel(0.0).unwrap_err().to_string().contains("kink"));
}

#[test]
fn a_student_t_keeps_its_curvature_as_it_nears_the_normals() {
    let [far, near] = [100, 200]
        .map(|df| geometry(&format!("student_t(0, 1, {df})")).scalar_curvature(0.0).unwrap());
    // The metric is smooth in 1/df, so the curvature has a limit.
    assert_near(far.value, near.value, 3e-2);
    assert!(near.error < 1e-7);
}

#[test]
fn the_curvature_of_dirichlets_equals_that_from_derivatives() {
    let geometry = Geometry::of(&member("dirichlet([0.5, 2, 7])")).unwrap();
    let (ricci, axes) =
        (geometry.ricci(0.3).unwrap(), [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
    let raised = axes.map(|axis| geometry.natural_gradient(&axis).unwrap());
    let trace = (0..9).map(|k| raised[k / 3][[k % 3]] * ricci[[k / 3, k % 3]]).sum();
    assert_near(geometry.scalar_curvature(0.3).unwrap().value, trace, 1e-9);
}
