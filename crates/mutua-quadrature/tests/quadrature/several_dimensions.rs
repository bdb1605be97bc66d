use std::f64::consts::{PI, TAU};
use std::sync::atomic::{AtomicUsize, Ordering};

use mutua_core::{Error, Estimate, LnFn, Method, Result, Space, Tolerance};
use mutua_numerics::special::{ln_add_exp, ln_gamma};
use mutua_quadrature::{Cubature, Moments, UnitCube};
use proptest::prelude::*;

use crate::{assert_honest, seeded};

fn ln_mass(space: &Space, ln_field: impl Fn(&[f64]) -> f64 + Send + Sync) -> Result<Estimate> {
    Cubature::new(space, &LnFn(ln_field)).ln_mass()
}

#[track_caller]
fn assert_mass(space: &Space, ln_field: impl Fn(&[f64]) -> f64 + Send + Sync, exact: f64) {
    assert_honest(ln_mass(space, ln_field), exact, 1e-8);
}

/// The posterior of a mean and an sd from normal rows of unit variance, against `dm ds / s²`.
fn normal_rows(rows: f64, mean: f64) -> impl Fn(&[f64]) -> f64 + Send + Sync {
    move |x| {
        -(rows + 2.0) * x[1].ln()
            - 0.5 * rows * ((1.0 + (x[0] - mean).powi(2)) / x[1].powi(2) - 1.0)
    }
}

/// Its mass, from the normal-inverse-gamma normaliser.
fn normal_rows_ln_mass(rows: f64) -> f64 {
    let shape = 0.5 * rows;
    0.5 * (TAU / rows).ln() + ln_gamma(shape) - shape * shape.ln() + shape - 2_f64.ln()
}

fn dirichlet(alpha: &[f64]) -> (impl Fn(&[f64]) -> f64 + Send + Sync, f64) {
    let ln_mass =
        alpha.iter().map(|&a| ln_gamma(a)).sum::<f64>() - ln_gamma(alpha.iter().sum::<f64>());
    (move |p: &[f64]| p.iter().zip(alpha).map(|(p, a)| (a - 1.0) * p.ln()).sum(), ln_mass)
}

#[test]
fn a_million_rows_cost_no_more_than_ten() {
    let cost = |rows: f64| {
        let (evaluations, posterior) = (AtomicUsize::new(0), normal_rows(rows, 3.0));
        let field = LnFn(|x: &[f64]| {
            evaluations.fetch_add(1, Ordering::Relaxed);
            posterior(x)
        });
        let moments = Cubature::new(&Space::half_plane(), &field).moments().unwrap();
        assert!((moments.ln_mass.value - normal_rows_ln_mass(rows)).abs() < 1e-8);
        assert_honest(moments.variances[0].clone(), 1.0 / (rows - 2.0), 2e-8 / rows);
        evaluations.into_inner()
    };
    assert!(cost(1e6) <= cost(10.0));
}

#[test]
fn funnels_have_the_moments_that_their_tails_allow() {
    let moments = |rows| {
        Cubature::new(&Space::half_plane(), &LnFn(normal_rows(rows, -7.0))).moments().unwrap()
    };
    let Moments { ln_mass, means, variances } = moments(3.0);
    assert_honest(Ok(ln_mass), normal_rows_ln_mass(3.0), 1e-8);
    assert_honest(means[0].clone(), -7.0, 1e-8);
    assert_honest(variances[0].clone(), 1.0, 2e-8);
    assert_honest(means[1].clone(), (6.0 / PI).sqrt(), 1e-8);

    let Moments { means, variances, .. } = moments(2.0);
    assert_honest(means[1].clone(), PI.sqrt(), 2e-8);
    assert!(
        variances.iter().all(|variance| matches!(variance, Err(Error::Divergent(_)))),
        "{variances:?}"
    );

    let Moments { ln_mass, means, .. } = moments(1.0);
    assert_honest(Ok(ln_mass), normal_rows_ln_mass(1.0), 1e-8);
    assert!(means.iter().all(|mean| matches!(mean, Err(Error::Divergent(_)))), "{means:?}");

    let neck = |x: &[f64]| -x[1].powi(2) / 18.0 - 0.5 * x[1] - 0.5 * x[0].powi(2) * (-x[1]).exp();
    assert_mass(&Space::euclidean(2), neck, (3.0 * TAU).ln());
}

#[test]
fn every_kind_of_space_has_its_volume() {
    let unit_box = Space::Product(vec![Space::Interval { low: -1.0, high: 2.0 }; 3]);
    assert_mass(&unit_box, |_| 0.0, 27_f64.ln());
    assert_mass(&Space::torus(2), |_| 0.0, 2.0 * TAU.ln());
    assert_mass(&Space::Sphere { entries: 2 }, |_| 0.0, TAU.ln());
    assert_mass(&Space::Sphere { entries: 3 }, |_| 0.0, (4.0 * PI).ln());
    assert_mass(&Space::Simplex { classes: 4 }, |_| 0.0, -6_f64.ln());
    assert_mass(&Space::Finite { size: 7 }, |_| 0.0, 7_f64.ln());
    let parts = vec![Space::Circle, Space::Finite { size: 2 }, Space::Simplex { classes: 3 }];
    assert_mass(&Space::Union(parts), |_| 0.0, (TAU + 2.5).ln());
}

#[test]
fn curved_and_discrete_spaces_have_their_normalisers() {
    // 1 / (a − cos θ) integrates to 2π / √(a² − 1), whatever the other angle adds to θ.
    let poisson_kernels = |x: &[f64]| -(1.0001 - (x[0] - 3.0).cos()).ln() - (2.0 - x[1].cos()).ln();
    assert_mass(&Space::torus(2), poisson_kernels, (TAU * TAU / (3.0 * 2.0001e-4_f64).sqrt()).ln());
    for kappa in [2.0, 1e4_f64] {
        let fisher = |x: &[f64]| kappa * (0.6 * x[0] - 0.8 * x[2] - 1.0);
        let exact = (TAU / kappa * -(-2.0 * kappa).exp_m1()).ln();
        assert_mass(&Space::Sphere { entries: 3 }, fisher, exact);
    }
    let wishart = |x: &[f64]| 3.5 * (x[0] * x[2] - x[1] * x[1]).ln() - x[0] - x[2];
    assert_mass(
        &Space::PositiveDefinite { size: 2 },
        wishart,
        0.5 * PI.ln() + ln_gamma(5.0) + ln_gamma(4.5),
    );
    let counted = Space::Product(vec![Space::NATURAL_NUMBERS, Space::LINE]);
    let poisson_and_normal =
        |x: &[f64]| x[0] * 40_f64.ln() - ln_gamma(x[0] + 1.0) - 0.5 * (x[1] - x[0]).powi(2);
    let moments = Cubature::new(&counted, &LnFn(poisson_and_normal)).moments().unwrap();
    assert_honest(Ok(moments.ln_mass), 40.0 + 0.5 * TAU.ln(), 1e-8);
    assert_honest(moments.variances[1].clone(), 41.0, 1e-6);
}

#[test]
fn kinks_and_jumps_are_integrated() {
    assert_mass(&Space::LINE, |x| -(x[0] - 0.3).abs(), 2_f64.ln());
    assert_mass(&Space::LINE, |x| if x[0] > 2.0 { 2.0 - x[0] } else { f64::NEG_INFINITY }, 0.0);
    let laplace = |x: &[f64]| -(x[0] - 0.3).abs() / x[1] - 6.0 * x[1].ln() - 1.0 / x[1];
    assert_mass(&Space::half_plane(), laplace, 12_f64.ln());
}

#[test]
fn separate_modes_are_all_found_and_counted() {
    let bell = |x: &[f64], at: f64| -8.0 * ((x[0] - at).powi(2) + (x[1] - at).powi(2));
    let field = LnFn(|x: &[f64]| ln_add_exp(bell(x, 3.0), bell(x, -4.0) + 2_f64.ln()));
    let plane = Space::euclidean(2);
    assert_honest(Cubature::new(&plane, &field).ln_mass(), (3.0 * PI / 8.0).ln(), 1e-8);
    let modes = Cubature::new(&plane, &field).modes().unwrap();
    assert_eq!(modes.len(), 2);
    assert!((modes[0].point[0] + 4.0).abs() < 1e-10 && (modes[1].point[1] - 3.0).abs() < 1e-10);
    assert!((modes[0].covariance[(0, 0)] * 16.0 - 1.0).abs() < 1e-7);
}

#[test]
fn a_mode_ignores_the_chart_and_may_sit_on_a_kink() {
    let mode = |space: &Space, field: &(dyn Fn(&[f64]) -> f64 + Send + Sync)| {
        Cubature::new(space, &LnFn(field)).modes().map(|modes| modes[0].point.clone())
    };
    let top = mode(&Space::Simplex { classes: 3 }, &dirichlet(&[2.0, 3.0, 8.0]).0).unwrap();
    assert!((top[0] - 0.1).abs() < 1e-10 && (top[2] - 0.7).abs() < 1e-10, "{top:?}");
    let top = mode(&Space::half_plane(), &|x| -((x[0] - 0.3).abs() + 1.0) / x[1] - 4.0 * x[1].ln())
        .unwrap();
    assert!((top[0] - 0.3).abs() < 1e-10 && (top[1] - 0.25).abs() < 1e-7, "{top:?}");
    assert_eq!(mode(&Space::UNIT_INTERVAL, &|x| 7.0 * x[0].ln()), Ok(vec![1.0]));
    let top = mode(&Space::half_plane(), &|x| -(x[0] - 2.0).powi(2) - x[1]).unwrap();
    assert!((top[0] - 2.0).abs() < 1e-10 && top[1] == 0.0, "{top:?}");
    assert!(mode(&Space::POSITIVE, &|x| -x[0].recip()).is_err());
    assert!(mode(&Space::Circle, &|_| 0.0).is_err());
}

#[test]
fn an_improper_field_is_never_given_a_mass() {
    let outcomes = [
        ln_mass(&Space::LINE, |_| 0.0),
        ln_mass(&Space::LINE, |x| x[0]),
        ln_mass(&Space::LINE, |x| -0.5 * x[0].powi(2).ln_1p()),
        ln_mass(&Space::POSITIVE, |x| -x[0].ln() - x[0]),
        ln_mass(&Space::euclidean(2), |x| -(x[0] - x[1]).powi(2)),
        ln_mass(&Space::euclidean(2), |x| -(x[0].powi(2) + x[1].powi(2)).ln_1p()),
        ln_mass(&Space::half_plane(), |x| -2.0 * x[1].ln() - (1.0 + x[0].powi(2)) / x[1].powi(2)),
        ln_mass(&Space::NATURAL_NUMBERS, |x| -x[0].ln_1p()),
    ];
    for (index, outcome) in outcomes.into_iter().enumerate() {
        assert!(matches!(outcome, Err(Error::Divergent(_))), "{index}: {outcome:?}");
    }
    assert!(matches!(ln_mass(&Space::LINE, |_| f64::NAN), Err(Error::NotFinite(_))));
    assert!(matches!(
        ln_mass(&Space::LINE, |x| (1.0 - x[0].powi(2)).ln()),
        Err(Error::NotFinite(_))
    ));
    assert!(ln_mass(&Space::Interval { low: 1.0, high: 0.0 }, |_| 0.0).unwrap_err().is_bad_input());
}

#[test]
fn many_dimensions_are_sampled_with_an_honest_error() {
    let alpha: Vec<f64> = (0..12).map(|class| 4.0 + 3.0 * f64::from(class)).collect();
    let (field, exact) = dirichlet(&alpha);
    let estimate = ln_mass(&Space::Simplex { classes: 12 }, field).unwrap();
    assert_eq!(estimate.method, Method::QuasiMonteCarlo);
    assert_honest(Ok(estimate), exact, 1e-3);
    for seed in 0..10 {
        let product = UnitCube::new(6).with_seed(seed).integrate(1, |points, values| {
            for (i, value) in values.iter_mut().enumerate() {
                *value = points.point(i).iter().map(|x| x + 0.5).product();
            }
        });
        assert_honest(product.map(|estimates| estimates[0]), 1.0, 1.01e-3);
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let alpha = [9.0, 14.0, 20.0, 11.0, 30.0, 12.0, 25.0];
    let run = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            [(4, 1e-9), (7, 1e-2)].map(|(classes, tolerance)| {
                let (space, field) =
                    (Space::Simplex { classes }, LnFn(dirichlet(&alpha[..classes]).0));
                Cubature::new(&space, &field)
                    .with_tolerance(Tolerance::new(tolerance).unwrap())
                    .moments()
                    .unwrap()
            })
        })
    };
    assert_eq!(run(1), run(3));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_normal_is_integrated_wherever_and_however_narrow_it_is(
        ln_sds in prop::array::uniform2(-18.0..18.0_f64),
        offsets in prop::array::uniform2(-1e4..1e4_f64),
        shear in -100.0..100.0_f64,
    ) {
        let field = |x: &[f64]| {
            let [a, b] = [0, 1].map(|axis| x[axis] / ln_sds[axis].exp() - offsets[axis]);
            -0.5 * (a * a + (b - shear * a).powi(2))
        };
        assert_mass(&Space::euclidean(2), field, TAU.ln() + ln_sds[0] + ln_sds[1]);
    }

    #[test]
    fn a_dirichlet_has_its_mass_and_means(ln_alpha in prop::array::uniform3(-1.0..7.0_f64)) {
        let alpha = ln_alpha.map(f64::exp);
        let (field, exact) = dirichlet(&alpha);
        let moments = Cubature::new(&Space::Simplex { classes: 3 }, &LnFn(field)).smooth().moments().unwrap();
        prop_assert!((moments.ln_mass.value - exact).abs() < 1e-8);
        assert_honest(moments.means[0].clone(), alpha[0] / alpha.iter().sum::<f64>(), 1e-8);
    }
}
