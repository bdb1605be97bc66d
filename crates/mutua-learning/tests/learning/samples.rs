//! Samples against the marginals that quadrature gives.

use mutua_learning::{Belief, LnFn, Space, Votes};
use rand::SeedableRng;
use rand::rngs::StdRng;

const COUNT: usize = 1000;
/// `√n D` exceeds this once in a thousand times, by Kolmogorov's law.
const CRITICAL: f64 = 1.95;

fn assert_kolmogorov_smirnov(belief: &Belief, entries: &[usize]) {
    let posterior = belief.normalise().unwrap();
    let samples = posterior.samples(COUNT, &mut StdRng::seed_from_u64(1)).unwrap();
    assert_eq!(samples.len(), COUNT);
    for &entry in entries {
        let law = posterior.marginal(entry).unwrap();
        let mut shares: Vec<f64> =
            samples.iter().map(|x| law.cdf(x[entry]).unwrap().value).collect();
        shares.sort_by(f64::total_cmp);
        let gap =
            |(rank, share): (usize, &f64)| (share * COUNT as f64 - rank as f64 - 0.5).abs() + 0.5;
        let statistic =
            shares.iter().enumerate().map(gap).fold(0.0, f64::max) / (COUNT as f64).sqrt();
        assert!(statistic < CRITICAL, "entry {entry} of {belief:?} gives {statistic}");
    }
}

#[test]
fn samples_pass_a_kolmogorov_smirnov_test_against_the_marginals() {
    let funnel = LnFn(|x: &[f64]| -9.0 * x[1].ln() - 4.0 * (1.0 + x[0] * x[0]) / (x[1] * x[1]));
    let lopsided = LnFn(|x: &[f64]| 2.0 * (x[0] - 3.0).cos() + 0.5 * (2.0 * x[0]).sin());
    assert_kolmogorov_smirnov(&Belief::new(Space::half_plane(), funnel), &[0, 1]);
    assert_kolmogorov_smirnov(&Belief::new(Space::Circle, lopsided), &[0]);
    assert_kolmogorov_smirnov(
        &Belief::new(Space::Simplex { classes: 3 }, Votes(vec![1.0, 0.0, 6.0])),
        &[0, 2],
    );
    assert_kolmogorov_smirnov(
        &Belief::new(Space::Sphere { entries: 3 }, LnFn(|x: &[f64]| 2.0 * x[0] - x[2])),
        &[0, 1],
    );
}

#[test]
fn a_seed_fixes_the_samples_and_a_point_keeps_its_share() {
    let space =
        Space::Union(vec![Space::Finite { size: 1 }, Space::Interval { low: 0.0, high: 3.0 }]);
    let posterior = Belief::flat(space).normalise().unwrap();
    let draw = |seed| posterior.samples(COUNT, &mut StdRng::seed_from_u64(seed)).unwrap();
    assert_eq!(draw(1), draw(1));
    assert_ne!(draw(1), draw(2));
    // A quarter of the mass is on the point; the sd of the count is 14.
    let on_point = draw(1).iter().filter(|x| x[0] == 0.0).count();
    assert!((200..300).contains(&on_point), "{on_point}");
}
