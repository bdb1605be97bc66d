use mutua_divergences::kl;
use mutua_manifold::densities::Family;
use mutua_manifold::{Geometry, Tolerance, distance, e_projection, geodesic, m_projection};

use crate::{assert_all_near, assert_near, member};

const PAIRS: [(&str, &str); 9] = [
    ("gamma(2, 1)", "gamma(5, 4)"),
    ("beta(0.8, 3)", "beta(4, 2)"),
    ("von_mises(2.8, 2)", "von_mises(-2.5, 4)"),
    ("categorical([0.5, 0.25, 0.25])", "categorical([0.125, 0.25, 0.625])"),
    (
        "multivariate_normal([0, 0], [[1, 0], [0, 2]])",
        "multivariate_normal([1, 1], [[2, 1], [1, 1]])",
    ),
    ("inverse_wishart(4, [[1, 0], [0, 2]])", "inverse_wishart(3, [[2, 1], [1, 1]])"),
    ("weibull(1, 1)", "weibull(2, 1.5)"),
    ("von_mises_fisher([0.6, 0, 0.8], 2)", "von_mises_fisher([0, 0.8, 0.6], 5)"),
    ("geometric(0.2)", "geometric(0.7)"),
];

#[test]
fn a_shortest_path_divides_the_distance_evenly() {
    let hard = [
        ("student_t(0, 1, 2)", "student_t(30, 0.2, 1e9)"),
        ("beta(1e6, 1e6)", "beta(1e6, 2e6)"),
        ("beta(0.01, 3)", "beta(2, 0.5)"),
        ("binomial(9, 0)", "binomial(9, 0.7)"),
    ];
    for (p, q) in PAIRS.iter().chain(&hard).map(|(p, q)| (member(p), member(q))) {
        let (whole, between) =
            (distance(&p, &q).unwrap().value, geodesic(&p, &q, 0.0).unwrap().point(0.3).unwrap());
        assert_near(distance(&p, &between).unwrap().value, 0.3 * whole, 1e-8);
        assert_near(distance(&between, &q).unwrap().value, 0.7 * whole, 1e-8);
    }
}

#[test]
fn the_solved_geodesics_equal_the_closed_forms() {
    for (p, q) in [PAIRS[0], PAIRS[3]].iter().map(|(p, q)| (member(p), member(q))) {
        for alpha in [1.0, 0.0, -1.0] {
            let solved = Geometry::of(&p)
                .unwrap()
                .geodesic_to(&q.parameters(), alpha)
                .unwrap()
                .point(0.6)
                .unwrap();
            let closed = geodesic(&p, &q, alpha).unwrap().point(0.6).unwrap();
            assert!(
                distance(&p.with_parameters(&solved).unwrap(), &closed).unwrap().value < 1e-8,
                "{p} at {alpha}"
            );
        }
    }
}

#[test]
fn a_tabulated_connection_serves_every_location_and_scale() {
    // Minus the logarithm of a Weibull variate is Gumbel. One table has a shape, and the other none.
    let gumbel =
        |shape: f64, scale: f64| member(&format!("gumbel({}, {})", -scale.ln(), 1.0 / shape));
    let path = geodesic(&member("weibull(1, 2)"), &member("weibull(2.5, 3)"), 1.0).unwrap();
    let image = geodesic(&gumbel(1.0, 2.0), &gumbel(2.5, 3.0), 1.0).unwrap();
    let point = path.point(0.4).unwrap().parameters();
    let expected = image.point(0.4).unwrap().parameters();
    assert_all_near(&gumbel(point[0], point[1]).parameters(), &expected, 1e-8);
}

#[test]
fn exp_undoes_log() {
    for ((p, q), alpha) in [(PAIRS[0], 0.0), (PAIRS[3], 0.5), (PAIRS[2], -0.6)] {
        let (here, to) = (Geometry::try_from(&member(p)).unwrap(), member(q).parameters());
        let here = here.with_tolerance(Tolerance::new(1e-8).unwrap());
        let velocity = here.log(&to, alpha).unwrap();
        assert_all_near(&here.exp(velocity.entries(), alpha).unwrap().point, &to, 1e-7);
        if alpha == 0.0 {
            let speed = here.inner(velocity.entries(), velocity.entries()).unwrap().value.sqrt();
            assert_near(speed, distance(&member(p), &member(q)).unwrap().value, 1e-8);
        }
    }
}

#[test]
fn transport_keeps_inner_products_or_natural_components() {
    let here = Geometry::try_from(&member("gamma(2, 1)")).unwrap();
    let (vector, velocity) = ([0.3, -1.0], [1.0, 0.8]);
    let carried = here.transport(&vector, &velocity, 0.0).unwrap();
    let there = here.at(&carried.point).unwrap();
    assert_near(
        there.inner(&carried.vector, &carried.vector).unwrap().value,
        here.inner(&vector, &vector).unwrap().value,
        1e-9,
    );
    // Shape and rate are affine for the e-connection, whose geodesics may run off the edge.
    assert_all_near(&here.transport(&vector, &velocity, 1.0).unwrap().vector, &vector, 1e-9);
    assert!(here.exp(&[0.0, -2.0], 1.0).is_err());
}

#[test]
fn projections_obey_the_theorem_of_pythagoras() {
    let [p, a, b] =
        ["dirichlet([2, 3, 1])", "dirichlet([1, 1, 1])", "dirichlet([4, 2, 3])"].map(member);
    let kl = |p, q| kl(p, q).unwrap().value;
    let span = [a, b];
    let (by_m, by_e) = (m_projection(&p, &span).unwrap(), e_projection(&p, &span).unwrap());
    for r in &span {
        assert_near(kl(&p, &by_m) + kl(&by_m, r), kl(&p, r), 1e-10);
        assert_near(kl(r, &by_e) + kl(&by_e, &p), kl(r, &p), 1e-10);
    }
}
