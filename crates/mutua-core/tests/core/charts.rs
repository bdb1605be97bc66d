use std::f64::consts::PI;

use mutua_core::{Space, wrap_angle};
use mutua_numerics::{Dual, Matrix};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn charted_space() -> impl Strategy<Value = Space> {
    prop::sample::select(vec![
        Space::LINE,
        Space::POSITIVE,
        Space::Interval { low: f64::NEG_INFINITY, high: 2.0 },
        Space::Interval { low: -1.0, high: 4.0 },
        Space::Circle,
        Space::Simplex { classes: 4 },
        Space::Sphere { entries: 2 },
        Space::Sphere { entries: 4 },
        Space::PositiveDefinite { size: 3 },
        Space::Product(vec![Space::Sphere { entries: 3 }, Space::half_plane(), Space::torus(2)]),
    ])
}

/// `ln √det(JᵀJ)`, for the derivatives `J` of the entries in which the space's volume is measured.
fn automatic_ln_jacobian(space: &Space, free: &[f64]) -> f64 {
    let measured = space.width() - usize::from(matches!(space, Space::Simplex { .. }));
    let transposed = Matrix::from_fn(free.len(), measured, |axis, entry| {
        let moved: Vec<_> =
            (0..free.len()).map(|i| Dual::line(free[i], f64::from(i == axis))).collect();
        let mut point = vec![Dual::fixed(0.0); space.width()];
        space.point_at(&moved, &mut point);
        point[entry].derivative(1)
    });
    transposed.times(&transposed.transpose()).cholesky().ln_diagonal_product()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_chart_reports_its_own_jacobian(space in charted_space(), free in prop::array::uniform6(-1.5..1.5)) {
        let free = &free[..space.dimension()];
        let reported = space.point_at(free, &mut vec![0.0; space.width()]);
        prop_assert!((reported - automatic_ln_jacobian(&space, free)).abs() < 1e-9);
    }

    #[test]
    fn free_coordinates_undo_a_chart(space in charted_space(), free in prop::array::uniform6(-1.5..1.5_f64)) {
        let (free, mut point) = (&free[..space.dimension()], vec![0.0; space.width()]);
        space.point_at(free, &mut point);
        let back = space.free_coordinates(&point);
        prop_assert_eq!(back.len(), free.len());
        prop_assert!(back.iter().zip(free).all(|(back, free)| (back - free).abs() < 1e-11));
    }

    #[test]
    fn wrapping_keeps_the_direction(angle in -1e9..1e9_f64) {
        let wrapped = wrap_angle(angle);
        prop_assert!(-PI < wrapped && wrapped <= PI);
        prop_assert!((wrapped.sin() - angle.sin()).hypot(wrapped.cos() - angle.cos()) < 1e-15);
    }
}

#[test]
fn charts_do_not_overflow_far_out() {
    let mut point = [0.0; 3];
    assert_eq!(Space::Simplex { classes: 3 }.point_at(&[900.0, -100.0], &mut point), -1900.0);
    assert_eq!(point, [1.0, 0.0, 0.0]);
    assert_eq!(Space::UNIT_INTERVAL.point_at(&[-900.0], &mut point[..1]), -900.0);
}

#[test]
fn a_discrete_factor_keeps_its_entries() {
    let parts = Space::Union(vec![Space::Circle, Space::half_plane()]);
    assert_eq!((parts.width(), parts.dimension()), (3, 2));
    let space = Space::Product(vec![Space::Finite { size: 5 }, parts, Space::POSITIVE]);
    let mut point = [4.0, 1.0, 7.0, 8.0, 0.0];
    space.point_at(&[0.0], &mut point);
    assert!(!space.has_chart());
    assert_eq!(point, [4.0, 1.0, 7.0, 8.0, 1.0]);
    assert_eq!(space.free_coordinates(&point), [0.0]);
}
