use mutua_core::parallel;
use mutua_manifold::densities::{Distribution, MultivariateNormal};
use mutua_manifold::numerics::Matrix;
use mutua_manifold::{FisherRao, Tolerance, distance, distance_bounds, frechet_mean};
use nalgebra::{DMatrix, DVector};
use proptest::array::{uniform3, uniform4};
use proptest::proptest;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{assert_near, member, seeded};

fn apart(p: &str, q: &str) -> f64 {
    distance(&member(p), &member(q)).unwrap().value
}

/// One member of each family, from four numbers of moderate size.
fn members([a, b, c, d]: [f64; 4]) -> Vec<Distribution> {
    let [x, y, z, w] = [a, b, c, d].map(f64::exp);
    let (share, matrix) =
        (x / (x + y), format!("[[{}, {c}], [{c}, {}]]", z + c.abs(), w + c.abs()));
    let texts = [
        format!("gumbel({a}, {y})"),
        format!("weibull({x}, {y})"),
        format!("geometric({share})"),
        format!("categorical([{}, {}, 0.5])", share / 2.0, 0.5 - share / 2.0),
        format!("gamma({x}, {y})"),
        format!("dirichlet([{x}, {y}, {z}])"),
        format!("von_mises({}, {y})", 3.0 * a),
        format!("student_t({a}, {y}, {z})"),
        format!("wishart({}, {matrix})", 1.0 + x),
        format!("normal_inverse_gamma({a}, {y}, {z}, {w})"),
        format!("multivariate_normal([{a}, {b}], {matrix})"),
    ];
    texts.iter().map(|text| member(text)).collect()
}

fn normal(mean: &DVector<f64>, root: &DMatrix<f64>) -> MultivariateNormal {
    let covariance = root * root.transpose();
    let covariance = Matrix::from_fn(mean.len(), mean.len(), |i, j| covariance[(i, j)]);
    MultivariateNormal::from_upper_triangle(
        mean.as_slice(),
        &covariance.upper_triangle().collect::<Vec<_>>(),
    )
    .unwrap()
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn the_distance_is_symmetric_and_obeys_the_triangle_inequality(numbers in uniform3(uniform4(-1.5..1.5_f64))) {
        let [ps, qs, rs] = numbers.map(members);
        for ((p, q), r) in ps.iter().zip(&qs).zip(&rs) {
            let [there, back, onward, direct] = [(p, q), (q, p), (q, r), (p, r)].map(|(a, b)| distance(a, b).unwrap().value);
            assert_near(back, there, 2e-10);
            assert!(direct <= (there + onward) * (1.0 + 2e-10));
        }
    }

    #[test]
    fn the_distance_is_invariant_under_affine_maps_of_the_data(seed in 0..u64::MAX) {
        let mut rng = StdRng::seed_from_u64(seed);
        let [a, b, map] = [(); 3].map(|()| DMatrix::from_fn(3, 3, |i, j| rng.random_range(-1.0..1.0) + 2.0 * f64::from(i == j)));
        let [x, y, shift] = [(); 3].map(|()| DVector::from_fn(3, |_, _| rng.random_range(-5.0..5.0)));
        let mapped = |mean, root| normal(&(&map * mean + &shift), &(&map * root));
        let before = distance(&normal(&x, &a), &normal(&y, &b)).unwrap().value;
        assert_near(distance(&mapped(&x, &a), &mapped(&y, &b)).unwrap().value, before, 1e-9);
        let student = |location: f64, scale: f64, df| format!("student_t({location}, {scale}, {df})");
        let (stretch, by) = (shift[0], shift[1]);
        assert_near(
            apart(&student(stretch * x[0] + by, stretch.abs(), 3), &student(stretch * y[0] + by, 2.0 * stretch.abs(), 9)),
            apart(&student(x[0], 1.0, 3), &student(y[0], 2.0, 9)),
            1e-9,
        );
    }
}

#[test]
fn far_and_badly_scaled_normals_lie_between_the_bounds() {
    parallel::map_indices(400, |seed| {
        let mut rng = StdRng::seed_from_u64(seed as u64);
        let size = 2 + seed % 9;
        let [a, b] = [(); 2].map(|()| {
            let axes = DMatrix::from_fn(size, size, |_, _| rng.random_range(-1.0..1.0)).qr().q();
            let (digits, middle) = (rng.random_range(0.0..3.0), rng.random_range(0.0..1.0));
            axes * DMatrix::from_diagonal(&DVector::from_fn(size, |i, _| {
                10_f64.powf(digits * (i as f64 / (size - 1) as f64 - middle))
            }))
        });
        let direction = DVector::from_fn(size, |_, _| rng.random_range(-1.0..1.0)).normalize();
        let (p, q) = (
            normal(&DVector::zeros(size), &a),
            normal(&(&a * direction * rng.random_range(0.0..100.0)), &b),
        );
        let (found, bounds) = (distance(&p, &q).unwrap(), distance_bounds(&p, &q).unwrap());
        assert!(
            bounds.lower.value <= found.value + found.error
                && found.value <= bounds.upper.value + found.error,
            "{seed}"
        );
    });
}

#[test]
fn families_that_are_one_manifold_agree() {
    // Each pair goes by two different methods.
    assert_near(
        apart("multivariate_normal([1], [[4]])", "multivariate_normal([90], [[0.25]])"),
        apart("normal(1, 2)", "normal(90, 0.5)"),
        1e-10,
    );
    assert_near(
        apart("beta(0.7, 1e14)", "beta(30, 2e14)"),
        apart("gamma(0.7, 1)", "gamma(30, 2)"),
        1e-9,
    );
    assert_near(
        apart("von_mises(0, 1e16)", "von_mises(3e-8, 4e16)"),
        apart("normal(0, 1)", "normal(3, 0.5)"),
        1e-9,
    );
    assert_near(
        apart(
            "normal_inverse_wishart([1], 2, 6, [[8]])",
            "normal_inverse_wishart([2], 1, 3, [[2]])",
        ),
        apart("normal_inverse_gamma(1, 2, 3, 4)", "normal_inverse_gamma(2, 1, 1.5, 1)"),
        1e-9,
    );
}

#[test]
fn lopsided_betas_have_their_distances() {
    // From shooting along Hamilton's equations, with SciPy's DOP853 at a tolerance of 1e-12.
    let cases = [
        ("beta(4e-5, 2e-4)", "beta(50, 3e-6)", 4.049_970_691_567),
        ("beta(4e-6, 4e3)", "beta(8e4, 1e-5)", 4.576_417_785_681),
    ];
    for (p, q, expected) in cases {
        assert_near(apart(p, q), expected, 1e-10);
    }
}

#[test]
fn the_error_covers_a_direction_that_the_descent_is_slow_in() {
    // Each is the length of the geodesic by Romberg's method on Jeffreys divergences, with its error.
    let cases = [
        (
            "dirichlet([2302.937478291534, 0.002948952550923782, 0.0004800860772358395, 0.0002759606466884779, 0.10677509922417915])",
            "dirichlet([2303.1097254682804, 0.0059406991218562185, 0.00048008589968337673, 0.00018721342964870803, 0.10677510066961642])",
            0.800_680_755_369_625,
            1e-13,
        ),
        (
            "beta(0.07611388907811033, 1978.7130532312726)",
            "beta(0.27617090206618555, 1979.0323983558076)",
            1.297_244_742_715_213,
            3e-13,
        ),
    ];
    for (p, q, expected, error) in cases {
        let found = distance(&member(p), &member(q)).unwrap();
        assert!(
            (found.value - expected).abs() <= found.error + error,
            "{found} should be {expected}"
        );
    }
}

#[test]
fn the_shorter_of_two_geodesics_is_found_from_either_end() {
    // The search is not symmetric, and without detours each pair's two answers differ by 0.2% or more.
    for (p, q) in [
        ("student_t(0, 1.07, 0.003655)", "student_t(45.36, 90.42, 158.3)"),
        ("student_t(0, 0.0286, 0.00031)", "student_t(8.716, 16.53, 26.97)"),
        ("student_t(0, 0.00825, 0.000566)", "student_t(23.02, 49.01, 27.96)"),
    ] {
        assert_near(apart(p, q), apart(q, p), 1e-9);
    }
}

#[test]
fn the_end_of_a_path_does_not_drift() {
    let (p, q) = (
        "student_t(0, 142999012.36231494, 67.25707052702087)",
        "student_t(375595.0328929636, 142999010.72819299, 9.631065912203963)",
    );
    let (p, q) = (member(p), member(q));
    let metric = FisherRao::new(&p).unwrap().with_tolerance(Tolerance::new(1e-12).unwrap());
    // From SciPy's BFGS on the energy of polynomial paths, in the textbook's metric.
    assert_near(metric.distance(&q, &p).unwrap().value, 0.150_210_108, 1e-9);
}

#[test]
fn tiny_probabilities_have_their_distance() {
    // Near 0 the distance is 2 |√p − √q|.
    assert_near(apart("bernoulli(1e-214)", "bernoulli(9e-214)") * 1e107, 4.0, 1e-14);
}

#[test]
fn far_normals_take_the_shortest_of_their_geodesics() {
    let normal = |mean: [f64; 5], variances: [f64; 5]| {
        normal(
            &DVector::from_row_slice(&mean),
            &DMatrix::from_diagonal(&DVector::from_row_slice(&variances).map(f64::sqrt)),
        )
    };
    let p = normal([0.0; 5], [1.0; 5]);
    let q = normal([37.0, 20.0, 110.0, 140.0, 7200.0], [4.4e-9, 0.12, 1.2, 5.0, 5.2e5]);
    // The least of SciPy's minima of the lifts' distance, from random starts. Another is 29.6304.
    assert_near(distance(&p, &q).unwrap().value, 29.251_910, 1e-7);
    // Here the straight start and the fully staged one both lead to 25.3917. From BFGS at random starts.
    let p = "multivariate_normal([0, 0, 0], [[5.960464477539063e-8, 0, 0], [0, 5.960464477539063e-8, 0], [0, 0, 5.960464477539063e-8]])";
    let q = "multivariate_normal([0.0589213239873119, 0.001971198238876479, 2.1361258276071693], [[1.7862718171713178e-6, 0, 0], [0, 9.27250516129142e-16, 0], [0, 0, 0.5067327709623052]])";
    assert_near(apart(p, q), 25.370_901_585, 1e-8);
}

#[test]
fn opposite_bearings_are_joined_through_the_uniform_distribution() {
    let legs =
        apart("von_mises(0, 5)", "von_mises(0, 0)") + apart("von_mises(0, 0)", "von_mises(1, 80)");
    assert_near(apart("von_mises(0, 5)", "von_mises(3.141592653589793, 80)"), legs, 1e-9);
}

#[test]
fn close_members_keep_their_digits() {
    // The step is 2⁻⁴⁰, and the distance is √g times it.
    let (step, near) = (0.5_f64.powi(40), 1.0 + 0.5_f64.powi(40));
    let cases = [
        ("gamma(4, 1)".to_owned(), format!("gamma(4, {near})"), 2.0),
        ("beta(1, 1)".to_owned(), format!("beta(1, {near})"), 1.0),
        ("student_t(1, 1, 1)".to_owned(), format!("student_t({near}, 1, 1)"), 0.5_f64.sqrt()),
        (
            "multivariate_normal([1, 0], [[1, 0], [0, 1]])".to_owned(),
            format!("multivariate_normal([{near}, 0], [[1, 0], [0, {near}]])"),
            1.5_f64.sqrt(),
        ),
        // A scale matrix has the metric (df/2) tr(M⁻¹ dM)², and here (M⁻¹)₂₂ = 2.
        (
            "wishart(8, [[2, 1], [1, 1]])".to_owned(),
            format!("wishart(8, [[2, 1], [1, {near}]])"),
            4.0,
        ),
        (
            "normal_inverse_wishart([0, 0], 1, 8, [[2, 1], [1, 1]])".to_owned(),
            format!("normal_inverse_wishart([0, 0], 1, 8, [[2, 1], [1, {near}]])"),
            4.0,
        ),
    ];
    for (p, q, speed) in cases {
        assert_near(apart(&p, &q) / step, speed, 1e-10);
    }
}

#[test]
fn the_frechet_mean_is_the_centre_of_symmetry() {
    let corners =
        ["dirichlet([9, 1, 2])", "dirichlet([1, 2, 9])", "dirichlet([2, 9, 1])"].map(member);
    let centre = frechet_mean(&corners, None).unwrap();
    for corner in &corners {
        assert_near(
            distance(&centre.mean, corner).unwrap().value.powi(2),
            centre.variance.value,
            1e-6,
        );
    }
    let ends = ["normal(-4, 1)", "normal(4, 1)", "normal(0, 3)"].map(member);
    // The half-ellipse μ² + 2σ² = 18 joins the first two, and the third is its top.
    assert!(
        distance(&frechet_mean(&ends, Some(&[2.0, 2.0, 1.0])).unwrap().mean, &ends[2])
            .unwrap()
            .value
            < 1e-6
    );
    assert!(frechet_mean(&ends, Some(&[1.0, -1.0, 1.0])).is_err());
}

#[test]
fn members_of_different_families_are_refused() {
    for (p, q) in [
        ("normal(0, 1)", "cauchy(0, 1)"),
        ("binomial(3, 0.5)", "binomial(4, 0.5)"),
        ("dirichlet([1, 2])", "dirichlet([1, 2, 3])"),
    ] {
        assert!(distance(&member(p), &member(q)).unwrap_err().is_bad_input());
    }
}
