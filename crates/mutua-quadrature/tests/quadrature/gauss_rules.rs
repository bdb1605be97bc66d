//! Smooth peaks that are nearly normal, or wide on a bounded space, or only seem so.

use std::f64::consts::TAU;
use std::sync::atomic::{AtomicUsize, Ordering};

use mutua_core::{LnFn, Space};
use mutua_numerics::special::{ln_add_exp, ln_gamma};
use mutua_quadrature::{Cubature, gauss_of_atoms};
use proptest::prelude::*;

use crate::{assert_honest, seeded};

/// The logarithm of a product of gamma densities of these shapes and mean 1.
fn gammas(shapes: &[f64], x: &[f64]) -> f64 {
    let ln = |(&a, &x): (&f64, &f64)| {
        a * (x.ln() - (x - 1.0)) - x.ln() + (a * (a.ln() - 1.0) - ln_gamma(a))
    };
    shapes.iter().zip(x).map(ln).sum()
}

#[test]
fn a_nearly_normal_peak_takes_few_points() {
    let (space, points) = (Space::Product(vec![Space::POSITIVE; 4]), AtomicUsize::new(0));
    let field = LnFn(|x: &[f64]| {
        points.fetch_add(1, Ordering::Relaxed);
        gammas(&[1e4, 2e4, 3e4, 4e4], x)
    });
    let moments = Cubature::new(&space, &field).start(&[1.0; 4]).smooth().moments().unwrap();
    assert_honest(moments.variances[1].clone(), 1.0 / 2e4, 1e-8 / 2e4);
    assert!(points.into_inner() < 20_000);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_gauss_rule_of_atoms_keeps_their_moments(
        atoms in prop::collection::vec([-1.0..1.0_f64, 0.01..1.0], 1..60),
        size in 1..8_usize,
    ) {
        let rule = gauss_of_atoms(&atoms, size);
        prop_assert!(rule.len() <= size);
        for power in 0..2 * size as i32 {
            let moment = |atoms: &[[f64; 2]]| -> f64 {
                atoms.iter().map(|[place, mass]| mass * place.powi(power)).sum()
            };
            prop_assert!((moment(&rule) - moment(&atoms)).abs() < 1e-10);
        }
    }

    #[test]
    fn gammas_have_their_moments(ln_shapes in prop::collection::vec(2.0..9.0_f64, 1..3)) {
        let shapes: Vec<f64> = ln_shapes.into_iter().map(f64::exp).collect();
        let space = Space::Product(vec![Space::POSITIVE; shapes.len()]);
        let field = LnFn(|x: &[f64]| gammas(&shapes, x));
        let moments = Cubature::new(&space, &field).smooth().moments().unwrap();
        prop_assert!(moments.ln_mass.value.abs() < 1e-8);
        assert_honest(moments.means[0].clone(), 1.0, 1e-8);
        assert_honest(moments.variances[0].clone(), 1.0 / shapes[0], 2e-8 / shapes[0]);
    }

    #[test]
    fn a_wide_dirichlet_has_its_moments(
        alpha in prop::collection::vec(prop_oneof![Just(1.0), 0.9..1.6, 1.0..9.0_f64], 2..4),
    ) {
        let total: f64 = alpha.iter().sum();
        let field = LnFn(|x: &[f64]| x.iter().zip(&alpha).map(|(x, a)| (a - 1.0) * x.ln()).sum());
        let space = Space::Simplex { classes: alpha.len() };
        let moments = Cubature::new(&space, &field).smooth().moments().unwrap();
        let ln_mass = alpha.iter().map(|&a| ln_gamma(a)).sum::<f64>() - ln_gamma(total);
        prop_assert!((moments.ln_mass.value - ln_mass).abs() <= moments.ln_mass.error + 1e-13);
        let mean = alpha[1] / total;
        assert_honest(moments.means[1].clone(), mean, 1e-8);
        assert_honest(moments.variances[1].clone(), mean * (1.0 - mean) / (total + 1.0), 1e-8);
    }

    #[test]
    fn a_faint_wide_part_is_not_missed(ln_weight in -20.0..-5.0_f64, sd in 1.2..8.0_f64) {
        let field = LnFn(|x: &[f64]| {
            let square = x[0] * x[0] + x[1] * x[1];
            ln_add_exp(-0.5 * square, ln_weight - 0.5 * square / (sd * sd) - 2.0 * sd.ln())
        });
        let space = Space::euclidean(2);
        let moments = Cubature::new(&space, &field).start(&[0.0; 2]).smooth().moments().unwrap();
        let weight = ln_weight.exp();
        prop_assert!((moments.ln_mass.value - TAU.ln() - weight.ln_1p()).abs() < 1e-8);
        let variance = moments.variances[0].clone().unwrap().value;
        prop_assert!((variance - (1.0 + weight * sd * sd) / (1.0 + weight)).abs() < 2e-8);
    }
}
