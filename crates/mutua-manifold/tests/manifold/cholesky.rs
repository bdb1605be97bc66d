use mutua_manifold::densities::Family;
use mutua_manifold::numerics::Dual;
use mutua_manifold::{Axis, CholeskyKl, CholeskyPoint, Geometry, distance};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{assert_all_near, assert_near};

fn random_point(n: usize, seed: u64) -> CholeskyPoint {
    let mut rng = StdRng::seed_from_u64(seed + 100 * n as u64);
    let mut draw = |count, low: f64, high| -> Vec<f64> {
        (0..count).map(|_| rng.random_range(low..high)).collect()
    };
    CholeskyPoint::new(&draw(n, -2.0, 2.0), &draw(n, 0.5, 2.0), &draw(n * (n - 1) / 2, -1.0, 1.0))
        .unwrap()
}

fn automatic(point: &CholeskyPoint) -> Geometry {
    Geometry::from_contrast(CholeskyKl { dimension: point.dimension() }, &point.coordinates())
        .unwrap()
}

#[test]
fn the_chart_presents_the_same_density_and_kl_as_the_family() {
    for n in 1..=5 {
        let [p, q] = [1, 2].map(|seed| random_point(n, seed));
        let [normal, other] = [&p, &q].map(|point| point.to_normal().unwrap());
        assert_near(p.kl(&q), mutua_divergences::kl(&normal, &other).unwrap().value, 1e-10);
        assert_near(p.ln_density(q.mean()), normal.ln_density(q.mean()).unwrap(), 1e-10);
        assert_all_near(
            &CholeskyPoint::from_normal(&normal).coordinates(),
            &p.coordinates(),
            1e-10,
        );
    }
}

#[test]
fn the_metric_and_every_christoffel_symbol_equal_the_automatic_derivatives() {
    for n in 1..=5 {
        let point = random_point(n, 3);
        let (geometry, axes) = (automatic(&point), point.axes());
        assert_all_near(point.metric().entries(), geometry.metric().unwrap().entries(), 1e-10);
        let identity = mutua_manifold::numerics::Matrix::identity(axes.len());
        assert_all_near(
            point.metric().times(&point.inverse_metric()).entries(),
            identity.entries(),
            1e-10,
        );
        // A symbol that was wrong, or wrongly zero, would show in a contraction with random vectors.
        let size = axes.len();
        for (seed, alpha) in [(7, 1.0), (10, 0.0), (13, -1.0)] {
            let [u, v, w] = [0, 1, 2].map(|offset| random_point(n, seed + offset).coordinates());
            let indices =
                (0..size.pow(3)).map(|at| [at / size / size, at / size % size, at % size]);
            let term = |[i, j, k]: [usize; 3]| {
                point.christoffel(alpha, [axes[i], axes[j], axes[k]]) * u[i] * v[j] * w[k]
            };
            let expected = geometry.christoffel_along(alpha, &u, &v, &w).unwrap().value;
            assert_near(indices.map(term).sum(), expected, 1e-10);
        }
    }
}

/// Coordinates `y` are affine for a connection when `∂ᵢ∂ⱼ y = Γᵏᵢⱼ ∂ₖ y`.
#[test]
fn the_natural_and_expectation_parameters_are_affine() {
    type Second = Dual<Dual>;
    type Coordinates = fn(&CholeskyPoint<Second>) -> Vec<Second>;
    for n in 1..=5 {
        let point = random_point(n, 4);
        let (axes, inverse, at) = (point.axes(), point.inverse_metric(), point.coordinates());
        let cases: [(f64, Coordinates, usize); 3] = [
            (1.0, CholeskyPoint::natural_parameters, axes.len()),
            (-1.0, CholeskyPoint::expectation_parameters, axes.len()),
            (1.0, CholeskyPoint::leaf_affine_parameters, 2 * n),
        ];
        for (alpha, coordinates, moving) in cases {
            for (i, j) in (0..moving).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let lowered: Vec<f64> =
                    axes.iter().map(|&k| point.christoffel(alpha, [axes[i], axes[j], k])).collect();
                let germ = |k: usize| {
                    let raised: f64 = inverse.row(k).iter().zip(&lowered).map(|(a, b)| a * b).sum();
                    Dual::line(
                        Dual::line(at[k], f64::from(k == i)),
                        Dual::line(f64::from(k == j), -raised),
                    )
                };
                let moved: Vec<Second> = (0..at.len()).map(germ).collect();
                for y in coordinates(&CholeskyPoint::from_coordinates(n, &moved)) {
                    assert_near(y.derivative(1).derivative(1), 0.0, 1e-10);
                }
            }
        }
    }
}

#[test]
fn the_second_fundamental_form_is_the_part_of_the_connection_across_the_leaves() {
    for n in 2..=5 {
        let point = random_point(n, 5);
        let (axes, inverse) = (point.axes(), point.inverse_metric());
        for (i, j) in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
            let lowered =
                |k: usize| point.christoffel(0.3, [Axis::Mean(i), Axis::Mean(j), axes[k]]);
            let raised = |row: usize| (0..axes.len()).map(|k| inverse[(row, k)] * lowered(k)).sum();
            let across: Vec<f64> = (2 * n..axes.len()).map(raised).collect();
            assert_all_near(&point.second_fundamental_form(0.3, i, j), &across, 1e-10);
        }
        assert!(point.second_fundamental_form(0.0, 0, 1).iter().any(|entry| entry.abs() > 1e-3));
    }
}

#[test]
fn scalar_curvature_does_not_depend_on_the_chart() {
    for n in 1..=2 {
        let point = random_point(n, 6);
        let by_covariance =
            Geometry::of(&crate::Distribution::from(point.to_normal().unwrap())).unwrap();
        let [found, expected] = [automatic(&point), by_covariance]
            .map(|chart| chart.scalar_curvature(0.4).unwrap().value);
        assert_near(found, expected, 1e-10);
    }
}

#[test]
fn a_leaf_is_a_product_of_half_planes_and_no_shortcut() {
    let p = CholeskyPoint::new(&[0.0, 0.0], &[1.0, 1.0], &[0.5]).unwrap();
    let q = CholeskyPoint::new(&[3.0, 4.5], &[1.0, 1.0], &[0.5]).unwrap();
    // Both leaf means move by 3, and each half-plane gives √2 acosh(1 + 3²/4).
    let within = p.leaf_distance(&q).unwrap().value;
    assert_near(within, 2.0 * 3.25_f64.acosh(), 1e-14);
    assert!(
        distance(&p.to_normal().unwrap(), &q.to_normal().unwrap()).unwrap().value < within - 0.1
    );
    assert!(p.leaf_distance(&random_point(2, 1)).is_err());
}
