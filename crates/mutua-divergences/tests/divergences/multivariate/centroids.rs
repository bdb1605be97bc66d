//! Centroids, against their definitions.

use mutua_divergences::densities::{Distribution, Family, Normal};
use mutua_divergences::{jeffreys_centroid, kl, left_centroid, right_centroid};

use super::{Random, assert_close, parse};

#[test]
fn no_nearby_member_is_nearer_than_a_centroid() {
    let (mut random, weights) = (Random::new(4), [0.5, 2.0, 1.0]);
    let normals = [(); 3].map(|()| Distribution::from(random.normal(3, 2)));
    let others = [
        ["normal(0, 1)", "normal(300, 1e-3)", "normal(-2, 50)"],
        ["gamma(0.3, 1)", "gamma(20, 0.1)", "gamma(2, 5)"],
        ["poisson(1e-3)", "poisson(40)", "poisson(2)"],
        [
            "categorical([0.2, 0.8, 0])",
            "categorical([0.999, 0.001, 0])",
            "categorical([0.5, 0.5, 0])",
        ],
        ["dirichlet([2, 3, 1])", "dirichlet([40, 1, 2])", "dirichlet([0.5, 0.5, 9])"],
        [
            "von_mises_fisher([1, 0, 0], 5)",
            "von_mises_fisher([0, 1, 0], 50)",
            "von_mises_fisher([0, 0.6, 0.8], 1)",
        ],
    ];
    for members in others.map(|texts| texts.map(parse)).into_iter().chain([normals]) {
        type Find = fn(&[Distribution], Option<&[f64]>) -> mutua_divergences::Result<Distribution>;
        let sides: [(Find, f64, f64); 3] =
            [(left_centroid, 1.0, 0.0), (right_centroid, 0.0, 1.0), (jeffreys_centroid, 1.0, 1.0)];
        for (find, from, to) in sides {
            let term =
                |c: &Distribution, p| from * kl(c, p).unwrap().value + to * kl(p, c).unwrap().value;
            let cost = |c: &Distribution| {
                members.iter().zip(weights).map(|(p, weight)| weight * term(c, p)).sum::<f64>()
            };
            let centroid = find(&members, Some(&weights))
                .unwrap_or_else(|error| panic!("{}: {error}", members[0]));
            for _ in 0..8 {
                assert!(
                    cost(&centroid) <= cost(&random.nudged(&centroid, 1e-5)) * (1.0 + 1e-14),
                    "{centroid}"
                );
            }
        }
    }
}

#[test]
fn centroids_keep_their_digits_far_from_the_origin() {
    let members = [Normal::new(1e9 - 3.0, 4.0).unwrap(), Normal::new(1e9 + 3.0, 4.0).unwrap()];
    assert_eq!(right_centroid(&members, None).unwrap().parameters()[..], [1e9, 5.0]);
    // About a shared mean, the variance is the geometric mean of the other centroids'.
    assert_close(jeffreys_centroid(&members, None).unwrap().sd(), 20_f64.sqrt(), 1e-12);
}

#[test]
fn a_centroid_that_does_not_exist_is_an_error() {
    let disjoint = ["categorical([1, 0])", "categorical([0, 1])"].map(parse);
    assert!(left_centroid(&disjoint, None).is_err());
    assert!(
        jeffreys_centroid(&["categorical([1, 0])", "categorical([0.5, 0.5])"].map(parse), None)
            .is_err()
    );
    assert_eq!(left_centroid(&disjoint, Some(&[1.0, 0.0])).unwrap(), disjoint[0]);
    assert!(right_centroid(&[parse("cauchy(0, 1)")], None).unwrap_err().is_bad_input());
}
