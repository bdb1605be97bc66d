//! Laws that tie each family's formulas to its density.

use mutua_core::Tolerance;
use mutua_densities::{Density, Distribution, Family};
use mutua_numerics::{Real, Wide};

use super::{PAIRS, assert_close, parse};

fn pairs() -> impl Iterator<Item = [Distribution; 2]> {
    let diagonal = ["diagonal_normal([1, -2], [2, 0.6])", "diagonal_normal([0, -1], [1.5, 0.8])"];
    PAIRS.into_iter().chain([diagonal]).map(|pair| pair.map(parse))
}

fn members() -> impl Iterator<Item = Distribution> {
    let larger = [
        "normal_inverse_wishart([1, -2], 2.5, 15, [[2, 0.6], [0.6, 0.5]])",
        "wishart(2.5, [[2, 0.6, 0], [0.6, 0.5, 0.1], [0, 0.1, 1]])",
        "dirichlet([0.2, 0.5, 30, 2, 1])",
        "von_mises_fisher([0.6, 0.8], 0.3)",
        "von_mises_fisher([0.5, 0.5, 0.5, 0, 0.5], 1e6)",
    ];
    pairs().map(|[first, _]| first).chain(larger.map(parse))
}

#[test]
fn densities_have_unit_mass_and_their_closed_entropy_and_kl() {
    for [p, q] in pairs() {
        let density = Density::of(&p).with_tolerance(Tolerance::new(1e-6).unwrap());
        assert_close(density.mass().unwrap().value, 1.0, 2e-5);
        assert_close(density.entropy().unwrap().value, p.entropy().unwrap().value, 2e-5);
        let kl = p.kl_formula(&p.parameters(), &q.parameters()).unwrap();
        assert_close(density.relative_entropy(&Density::of(&q)).unwrap().value, kl, 2e-5);
    }
}

/// The mean of `values` must be within five standard errors of `expected`.
#[track_caller]
fn assert_mean(member: &Distribution, values: impl Iterator<Item = f64> + Clone, expected: f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    let error = values.map(|value| (value - mean).powi(2)).sum::<f64>().sqrt() / count;
    assert!((mean - expected).abs() <= 5.0 * error, "{member}: {mean} ± {error} is not {expected}");
}

#[test]
fn samples_have_the_stated_moments_and_expectation_parameters() {
    for member in members() {
        let (width, sample) = (member.support().width(), member.sample(6000, 1).unwrap());
        let (mean, covariance) =
            (member.mean_vector().unwrap(), member.covariance_matrix().unwrap());
        for i in 0..width {
            assert_mean(&member, sample.chunks(width).map(|x| x[i]), mean[i]);
            for j in 0..=i {
                let products = sample.chunks(width).map(|x| (x[i] - mean[i]) * (x[j] - mean[j]));
                assert_mean(&member, products, covariance[(i, j)]);
            }
        }
        let statistics: Vec<_> =
            sample.chunks(width).map(|x| member.sufficient_statistic(x).unwrap()).collect();
        for (k, &expected) in
            member.expectation_parameters(&member.parameters()).unwrap().iter().enumerate()
        {
            assert_mean(&member, statistics.iter().map(|statistic| statistic[k]), expected);
        }
    }
}

#[test]
fn the_log_ratio_of_two_members_is_linear_in_the_sufficient_statistic() {
    for [p, q] in pairs() {
        let [of_p, of_q] =
            [&p, &q].map(|member| member.natural_parameters(&member.parameters()).unwrap());
        let rest = |x: &[f64]| {
            let statistic = p.sufficient_statistic(x).unwrap();
            let linear: f64 =
                (0..statistic.len()).map(|k| (of_p[k] - of_q[k]) * statistic[k]).sum();
            p.ln_density(x).unwrap() - q.ln_density(x).unwrap() - linear
        };
        let (sample, width) = (p.sample(6, 2).unwrap(), p.support().width());
        sample.chunks(width).for_each(|x| assert_close(rest(x), rest(&sample[..width]), 1e-11));
    }
}

#[test]
fn natural_and_expectation_parameters_lead_back_to_the_member() {
    let extreme = [
        "dirichlet([1e-8, 1e-2])",
        "dirichlet([1e12, 3e11, 5])",
        "dirichlet([1e-6, 1e9, 2])",
        "wishart(1e10, [[1e6, 0], [0, 1e-12]])",
        "inverse_wishart(1.000001, [[2, 1], [1, 2]])",
        "von_mises_fisher([0, 0.6, 0.8], 1e-9)",
        "normal_inverse_gamma(1e9, 1e-8, 1e-3, 1e-8)",
        "categorical([0, 0.25, 0.75])",
    ];
    for member in members().chain(extreme.map(parse)) {
        let parameters = member.precise_parameters::<Wide>();
        let from_natural =
            member.parameters_from_natural(&member.natural_parameters(&parameters).unwrap());
        let from_expectation = member
            .parameters_from_expectation(&member.expectation_parameters(&parameters).unwrap());
        for found in [from_natural, from_expectation] {
            for (&found, &expected) in
                found.unwrap_or_else(|| panic!("{member}")).iter().zip(&parameters)
            {
                assert!(
                    (found - expected).abs().less(expected.abs() * 1e-20 + 1e-40),
                    "{member}: {:e}",
                    f64::from(found)
                );
            }
        }
    }
}

#[test]
fn a_batch_of_densities_equals_single_calls() {
    for member in members() {
        let (width, sample) = (member.support().width(), member.sample(11, 3).unwrap());
        let numbers: Vec<f64> =
            (0..width).flat_map(|axis| sample.chunks(width).map(move |x| x[axis])).collect();
        let mut values = [0.0; 11];
        member.ln_densities(mutua_core::Points::new(&numbers, 11), &mut values).unwrap();
        for (point, value) in sample.chunks(width).zip(values) {
            assert_close(value, member.ln_density(point).unwrap(), 1e-10);
        }
    }
}
