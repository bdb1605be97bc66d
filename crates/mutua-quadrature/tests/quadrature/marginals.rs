use std::f64::consts::PI;

use mutua_numerics::special::ln_add_exp;
use mutua_quadrature::{Cubature, LnFn, Space, Tolerance};

use crate::assert_honest;

/// Checks the distribution function of an entry at some places, and that its quantiles lead back.
#[track_caller]
fn assert_law(
    space: Space,
    entry: usize,
    ln_field: impl Fn(&[f64]) -> f64 + Send + Sync,
    cdf: impl Fn(f64) -> f64,
    places: &[f64],
) {
    let tolerance = if space.dimension() > 5 { 1e-2 } else { 1e-7 };
    let field = LnFn(ln_field);
    let cubature = Cubature::new(&space, &field).with_tolerance(Tolerance::new(tolerance).unwrap());
    let marginal = cubature.marginal(entry).unwrap();
    for &x in places {
        assert_honest(Ok(marginal.cdf(x)), cdf(x), tolerance);
        assert!((cdf(marginal.quantile(cdf(x)).unwrap()) - cdf(x)).abs() <= tolerance);
    }
}

#[test]
fn a_funnel_has_a_student_marginal() {
    let two_rows = |x: &[f64]| -4.0 * x[1].ln() - (1.0 + x[0] * x[0]) / (x[1] * x[1]);
    let student = |t: f64| 0.5 + 0.5 * t / t.hypot(1.0);
    assert_law(Space::half_plane(), 0, two_rows, student, &[-40.0, -0.2, 3.0]);
    assert_law(Space::half_plane(), 1, two_rows, |s| (-s.powi(-2)).exp(), &[0.5, 2.0, 30.0]);
    let marginal = Cubature::new(&Space::half_plane(), &LnFn(two_rows)).marginal(1).unwrap();
    assert!((marginal.density(1.0) - 2.0 * (-1_f64).exp()).abs() < 1e-7);
}

#[test]
fn every_entry_of_a_simplex_sphere_or_matrix_has_a_marginal() {
    for classes in [2, 4, 8] {
        let beta = |p: f64| 1.0 - (1.0 - p).powi(classes as i32 - 1);
        assert_law(Space::Simplex { classes }, classes - 1, |_| 0.0, beta, &[0.05, 0.3]);
    }
    // By Archimedes, each entry of a uniform point on the sphere is uniform.
    let fisher = |z: f64| (3.0 * (z + 1.0)).exp_m1() / 6_f64.exp_m1();
    assert_law(Space::Sphere { entries: 3 }, 1, |x| 3.0 * x[1], fisher, &[-0.5, 0.9]);
    assert_law(Space::Sphere { entries: 2 }, 1, |_| 0.0, |y| 0.5 + y.asin() / PI, &[-0.5, 0.9]);
    // A Wishart matrix of 4 degrees of freedom has χ² diagonals, and a sum of two Laplace variables beside them.
    let wishart = |x: &[f64]| 0.5 * (x[0] * x[2] - x[1] * x[1]).max(0.0).ln() - 0.5 * (x[0] + x[2]);
    let chi_squared = |x: f64| 1.0 - (1.0 + 0.5 * x) * (-0.5 * x).exp();
    assert_law(Space::PositiveDefinite { size: 2 }, 2, wishart, chi_squared, &[1.0, 9.0]);
    let laplace_sum = |x: f64| 1.0 - 0.25 * (2.0 + x) * (-x).exp();
    assert_law(Space::PositiveDefinite { size: 2 }, 1, wishart, laplace_sum, &[0.5, 4.0]);
}

#[test]
fn angles_kinks_and_several_modes_have_marginals() {
    let cardioid = |x: &[f64]| (0.5 * x[0].cos()).ln_1p() - (x[1] - x[0].sin()).powi(2);
    let cylinder = Space::Product(vec![Space::Circle, Space::LINE]);
    let marginal =
        Cubature::new(&cylinder, &LnFn(cardioid)).start(&[0.0, 0.0]).marginal(0).unwrap();
    assert_honest(Ok(marginal.cdf(1.0)), 0.5 + (1.0 + 0.5 * 1_f64.sin()) / (2.0 * PI), 1e-8);
    let laplace = |x: &[f64]| -x[0].abs() - (x[1] - x[0]).powi(2);
    assert_law(Space::euclidean(2), 0, laplace, |x| 1.0 - 0.5 * (-x).exp(), &[0.1, 3.0]);
    let ln_logistic = |x: f64| -x.abs() - 2.0 * (-x.abs()).exp().ln_1p();
    let pair = |x: &[f64]| ln_add_exp(ln_logistic(x[0] - 40.0), ln_logistic(x[0] + 40.0));
    let cdf = |x: f64| 0.5 / (1.0 + (40.0 - x).exp()) + 0.5 / (1.0 + (-40.0 - x).exp());
    assert_law(Space::LINE, 0, pair, cdf, &[-41.0, 42.0]);
}

#[test]
fn a_discrete_entry_has_whole_quantiles() {
    let field = LnFn(|x: &[f64]| x[0] * 0.9_f64.ln());
    let geometric = Cubature::new(&Space::NATURAL_NUMBERS, &field).marginal(0).unwrap();
    assert!((geometric.cdf(3.5).value - (1.0 - 0.9_f64.powi(4))).abs() < 1e-8);
    assert!((geometric.density(1.0) - 0.09).abs() < 1e-8);
    assert_eq!([0.05, 0.5].map(|p| geometric.quantile(p)), [Ok(0.0), Ok(6.0)]);
}

#[test]
fn weighted_points_have_the_law_of_the_field() {
    let space = Space::Union(vec![Space::Finite { size: 1 }, Space::POSITIVE]);
    let points =
        Cubature::new(&space, &LnFn(|x: &[f64]| -0.25 * x[1])).weighted_points(4096).unwrap();
    let mean =
        |entry: usize| points.iter().map(|(point, weight)| point[entry] * weight).sum::<f64>();
    assert!(
        (mean(0) - 0.8).abs() < 1e-3 && (mean(1) - 3.2).abs() < 1e-2,
        "{} {}",
        mean(0),
        mean(1)
    );
}

/// Neal's funnel: `v` is standard normal, and given `v` the other entry is normal with variance `eᵛ`.
#[test]
fn a_funnel_has_the_summaries_of_its_parts() {
    use mutua_quadrature::Quantity;

    let funnel = LnFn(|x: &[f64]| -0.5 * (x[1] * x[1] + x[1] + x[0] * x[0] * (-x[1]).exp()));
    let quantities =
        [Quantity::new(0, 2), Quantity { entry: 1, transform: &|v| (-v).exp(), finite_moments: 2 }];
    let (ln_mass, found) =
        Cubature::new(&Space::euclidean(2), &funnel).summaries(&quantities, 0.025).unwrap();
    assert_honest(Ok(ln_mass), std::f64::consts::TAU.ln(), 1e-8);
    assert_honest(found[0].spread.sd.clone(), 0.25_f64.exp(), 1e-7);
    assert_honest(found[1].spread.mean.clone(), 0.5_f64.exp(), 1e-7);
    assert_honest(found[1].quantiles[0].clone(), (-1.959_963_984_540_054_f64).exp(), 1e-7);
}

/// Three independent entries: Student's t with 3 degrees, an inverse gamma of shape 1.5, and a Lomax of shape ½.
#[test]
fn the_tails_tell_the_moments_that_exist() {
    use mutua_quadrature::Tail;

    let space = Space::Product(vec![Space::LINE, Space::POSITIVE, Space::POSITIVE]);
    let field = |power: f64| {
        LnFn(move |x: &[f64]| {
            -2.0 * (x[0] * x[0]).ln_1p() - 2.5 * x[1].ln() - x[1].recip() - power * x[2].ln_1p()
        })
    };
    let tails = |power| {
        Cubature::new(&space, &field(power)).start(&[0.0, 1.0, 1.0]).tails(Tail::MAX_REACH).unwrap()
    };
    assert_eq!(tails(1.5).iter().map(|tail| tail.finite_moments()).collect::<Vec<_>>(), [2, 1, 0]);
    assert!(tails(1.5).iter().all(|tail| tail.divergence().is_none()));
    let line = LnFn(|x: &[f64]| -x[0].ln_1p());
    assert_eq!(
        Cubature::new(&Space::POSITIVE, &line).start(&[1.0]).tails(100.0).unwrap()[0].divergence(),
        Some(1)
    );
}
