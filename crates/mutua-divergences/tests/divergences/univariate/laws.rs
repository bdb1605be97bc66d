//! Laws, each run on every univariate family in the register, and on mixtures of them.

use mutua_divergences::densities::{Distribution, Family, Mixture, Points, Space};
use mutua_divergences::{Divergence, Error, Kind, kl};
use mutua_quadrature::Integral;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{by_both_routes, parsed};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

/// One member of each family, with parameters whose sizes are within `decades` of 1, and a mixture
/// on each space.
fn members(seed: u64, decades: f64) -> Vec<Distribution> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut number = || {
        let size = 10_f64.powf(rng.random_range(-decades..decades));
        [size, size, -size, (4.0 * size).ceil()][rng.random_range(0..4)]
    };
    let mut members = Vec::new();
    for family in Distribution::families() {
        let mut attempt = |_| {
            let numbers: Vec<f64> = family.parameters.iter().map(|_| number()).collect();
            family.from_numbers(&numbers).ok().filter(|member| member.view().is_univariate())
        };
        members.extend((0..500).find_map(&mut attempt));
    }
    assert!(members.len() >= 19);
    for names in [["normal", "gamma"], ["poisson", "geometric"], ["von_mises", "von_mises"]] {
        let mut parts =
            names.map(|name| members.iter().find(|member| member.name() == name).unwrap().clone());
        if parts[0] == parts[1] {
            parts[1] = parsed("von_mises(1, 2)");
        }
        members.push(Mixture::new(&[0.25, 0.75], parts).unwrap().into());
    }
    members
}

/// Every pair of families that share a space.
fn pairs(seed: u64, decades: f64) -> Vec<(Distribution, Distribution)> {
    let (firsts, seconds) = (members(seed, decades), members(!seed, decades));
    let all = firsts.iter().flat_map(|p| seconds.iter().map(move |q| (p.clone(), q.clone())));
    all.filter(|(p, q)| p.view().check_same_space(q.view()).is_ok()).collect()
}

fn is_discrete(member: &Distribution) -> bool {
    matches!(member.support(), Space::Counts { .. })
}

proptest! {
    #![proptest_config(seeded(3))]

    /// By the plain quadrature of another crate, between two far quantiles.
    #[test]
    fn the_density_integrates_to_the_cdf_and_so_has_unit_mass(seed: u64) {
        for member in members(seed, 0.3) {
            let [low, middle, high] = [1e-6, 0.5, 1.0 - 1e-3].map(|share| member.quantile(share).unwrap());
            let (integral, before) = match is_discrete(&member) {
                true => (Integral::counts(low, high), low - 1.0),
                false => (Integral::over(low, high).around(middle, 1.0).break_at(middle).break_at(0.0), low),
            };
            let inside = integral.of_batch(|x, values| {
                member.ln_densities(Points::new(x, x.len()), values).unwrap();
                values.iter_mut().for_each(|value| *value = value.exp());
            });
            let outside = member.cdf(before).unwrap() + member.survival(high).unwrap();
            prop_assert!((inside.unwrap().value + outside - 1.0).abs() < 1e-9, "{member}");
        }
    }

    #[test]
    fn the_quantile_is_the_least_point_at_which_the_cdf_reaches_a_share(seed: u64, share in 0.01..0.99_f64) {
        for member in members(seed, 0.7) {
            let x = member.quantile(share).unwrap();
            let step = if is_discrete(&member) { 0.5 } else { 1e-9 * x.abs() + 1e-12 };
            let [before, after] = [x - step, x + step].map(|x| member.cdf(x).unwrap());
            prop_assert!(before < share && share <= after, "{member} at {share}");
        }
    }

    #[test]
    fn samples_match_the_moments_and_the_cdf(seed: u64) {
        const COUNT: f64 = 2000.0;
        for member in members(seed, 0.5) {
            let sample = member.sample(COUNT as usize, seed).unwrap();
            let mean_of = |f: &dyn Fn(f64) -> f64| sample.iter().map(|&x| f(x)).sum::<f64>() / COUNT;
            if member.support() == Space::Circle {
                let (mean, length) = (member.mean().unwrap(), (-0.5 * member.variance().unwrap()).exp());
                prop_assert!((mean_of(&|x| (x - mean).cos()) - length).abs() < 4.0 / COUNT.sqrt(), "{member}");
                continue;
            }
            if let (Ok(mean), Ok(variance)) = (member.mean(), member.variance()) {
                prop_assert!((mean_of(&|x| x) - mean).abs() <= 5.0 * (variance / COUNT).sqrt(), "{member}");
            }
            let x = member.quantile(0.3).unwrap();
            let below = mean_of(&|drawn| f64::from(drawn <= x));
            prop_assert!((below - member.cdf(x).unwrap()).abs() < 2.5 / COUNT.sqrt(), "{member}");
        }
    }

    #[test]
    fn natural_and_expectation_parameters_lead_back(seed: u64) {
        for member in members(seed, 1.5).iter().filter(|member| member.variance() != Ok(0.0)) {
            let parameters = member.parameters();
            let Some(natural) = member.natural_parameters(&parameters) else { continue };
            let expectation = member.expectation_parameters(&parameters).unwrap();
            for back in [member.parameters_from_natural(&natural), member.parameters_from_expectation(&expectation)] {
                let back = member.with_parameters(&back.unwrap()).unwrap();
                prop_assert!(kl(member, &back).unwrap().value < 1e-16, "{member} came back as {back}");
            }
        }
    }

    #[test]
    fn kl_is_unchanged_by_a_change_of_variable(
        [a, b] in prop::array::uniform2(0.3..5.0_f64),
        [s, t] in prop::array::uniform2(0.3..3.0_f64),
    ) {
        // Each row is one pair of laws, seen through x, 1/x or −ln x, and an affine map.
        let (location, other) = (-s.ln(), -t.ln());
        for row in [
            [format!("gamma({a}, {s})|log_normal({other}, {b})"), format!("inverse_gamma({a}, {s})|log_normal({}, {b})", -other)],
            [format!("weibull({a}, {s})|log_normal(0, {b})"), format!("gumbel({location}, {})|normal(0, {b})", 1.0 / a)],
            [format!("pareto(1, {a})|pareto(1, {b})"), format!("beta({a}, 1)|beta({b}, 1)")],
            [format!("logistic(0, {s})|student_t(1, {t}, {a})"), format!("logistic(1e6, {})|student_t(999996, {}, {a})", 4.0 * s, 4.0 * t)],
        ] {
            let [first, second] = row.each_ref().map(|pair| {
                let (p, q) = pair.split_once('|').unwrap();
                kl(&parsed(p), &parsed(q)).unwrap().value
            });
            prop_assert!((first / second - 1.0).abs() < 1e-9, "{row:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(1))]

    #[test]
    fn closed_forms_agree_with_quadrature(seed: u64) {
        for (p, q) in pairs(seed, 0.7) {
            for kind in [Kind::Kl, Kind::Bhattacharyya] {
                match by_both_routes(kind, &p, &q) {
                    [Ok(a), Ok(b)] => {
                        let agree = a.value == b.value || (a.value - b.value).abs() <= a.error + b.error;
                        prop_assert!(agree, "{kind:?} of {p} and {q}: {a} against {b}");
                    }
                    [Err(Error::Overflow(_)), Err(Error::Overflow(_))] => {}
                    both => prop_assert!(false, "{kind:?} of {p} and {q}: {both:?}"),
                }
            }
        }
    }

    /// Gibbs' inequality is the weakest link of this chain.
    #[test]
    fn gibbs_and_pinsker_bound_kl_from_below(seed: u64) {
        for (p, q) in pairs(seed, 0.5) {
            let of = |kind| match Divergence::new(kind).between(&p, &q) {
                Err(Error::Overflow(_)) => f64::MAX,
                found => found.unwrap().value,
            };
            let (hellinger, variation) = (of(Kind::Hellinger), of(Kind::TotalVariation));
            let slack = 1.0 + 1e-9;
            prop_assert!(0.0 <= hellinger && hellinger <= variation * slack && variation <= 1.0, "{p} and {q}");
            prop_assert!(2.0 * variation * variation <= of(Kind::Kl) * slack, "{p} and {q}");
        }
    }

    /// The work has a stated bound, and reaching it would be an error here.
    #[test]
    fn every_pair_from_1e_minus_12_to_1e12_has_an_answer_or_overflows(seed: u64) {
        for (p, q) in pairs(seed, 12.0) {
            match kl(&p, &q) {
                Ok(found) => prop_assert!(found.value >= 0.0 && found.error <= 1e-10 * found.value, "{p} and {q}: {found}"),
                Err(error) => prop_assert!(matches!(error, Error::Overflow(_)), "{p} and {q}: {error}"),
            }
        }
    }
}
