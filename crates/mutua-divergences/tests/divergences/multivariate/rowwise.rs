//! Divergences row by row, against single calls and outside values.

use mutua_divergences::densities::{Distribution, Family, Members};
use mutua_divergences::{Divergence, Kind, Method, Route};

use super::{Random, assert_close, parse};

fn members(texts: &[&str]) -> Members<'static> {
    Members::from_vec(texts.iter().map(|text| parse(text)).collect()).unwrap()
}

/// Numbers alone, as an array gives them.
fn as_numbers(rows: &[Distribution]) -> Members<'static> {
    let numbers: Vec<f64> = rows.iter().flat_map(Family::parameters).collect();
    Members::from_rows(rows[0].clone(), numbers).unwrap()
}

#[track_caller]
fn assert_matches_single_calls(p: &Members<'_>, q: &Members<'_>, kind: Kind) {
    let divergence = Divergence::new(kind);
    let found = divergence.rowwise(p, q).unwrap();
    assert_eq!(found.values.len(), p.len().max(q.len()));
    for (row, (&value, &error)) in found.values.iter().zip(&found.errors).enumerate() {
        let [p, q] = [p, q].map(|side| side.get(row.min(side.len() - 1)));
        let single = divergence.between(&p, &q).unwrap();
        let is_close =
            value == single.value || (value - single.value).abs() <= error + single.error;
        assert!(is_close, "{kind:?} of {p} and {q} is {single}, not {value:e} ± {error:e}");
        assert!(error <= 1e-10 * value.abs() || value == 0.0);
    }
}

#[test]
fn rows_equal_single_calls_from_far_apart_to_equal() {
    let mut random = Random::new(12);
    let pairs = [
        ["normal(1e9, 1)", "normal(1e9, 1e-3)"],
        ["gamma(2, 3)", "gamma(1e8, 1e-4)"],
        ["beta(0.5, 20)", "beta(3, 3)"],
        ["poisson(0)", "poisson(30)"],
        ["bernoulli(1e-30)", "bernoulli(0.9)"],
        ["von_mises(3.1, 50)", "von_mises(-3.1, 0.1)"],
        ["categorical([0.2, 0, 0.8])", "categorical([0.1, 0.4, 0.5])"],
        ["categorical([0.2, 0.5, 0.3])", "categorical([0.999999, 1e-6, 1e-30])"],
        ["von_mises_fisher([0.6, 0, 0.8], 7)", "von_mises_fisher([0, 0.6, 0.8], 2e5)"],
        ["diagonal_normal([1e6, 0], [1, 1e-9])", "diagonal_normal([1e6, 1], [1.2, 5])"],
        [
            "multivariate_normal([1e8, 0], [[1e6, 9e-4], [9e-4, 1e-12]])",
            "multivariate_normal([1e8, 1], [[1, 0], [0, 1]])",
        ],
    ];
    let kinds = [Kind::Kl, Kind::Jeffreys, Kind::Hellinger, Kind::Renyi(0.3), Kind::Renyi(2.0)];
    for pair in pairs.map(|pair| pair.map(parse)) {
        let p: Vec<_> = (0..10).map(|i| random.nudged(&pair[i % 2], 0.01)).collect();
        let nudges = [0.0, 1e-13, 1e-9, 1e-6, 1e-4, 1e-2];
        let mut q: Vec<_> = p.iter().zip(nudges).map(|(p, by)| random.nudged(p, by)).collect();
        q.extend_from_slice(&p[1..5]);
        let (p, q) = (as_numbers(&p), as_numbers(&q));
        let summed = [Kind::JensenShannon, Kind::TotalVariation, Kind::CrossEntropy];
        for &kind in kinds.iter().chain(summed.iter().filter(|_| pair[0].name() == "categorical")) {
            assert_matches_single_calls(&p, &q, kind);
        }
        assert_matches_single_calls(&p.slice(0..1), &q, Kind::Bhattacharyya);
        assert_matches_single_calls(&p, &q.slice(1..2), Kind::Kl);
    }
}

#[test]
fn rows_without_a_common_formula_are_found_singly() {
    let (p, q) = (["normal(0, 1)", "gamma(2, 1)"], ["logistic(1, 2)", "gamma(3, 1)"]);
    assert_matches_single_calls(&members(&p), &members(&q), Kind::Kl);
    let found = Divergence::default().rowwise(&members(&p), &members(&q)).unwrap();
    assert_eq!(found.method, Method::Quadrature);

    // Only the logarithms know that the second class is possible: KL is 1000 − ln 2.
    let sure = Members::from_logits(2, vec![0.0, -2000.0]).unwrap();
    let found = Divergence::default().rowwise(&members(&["categorical([0.5, 0.5])"]), &sure);
    assert_close(found.unwrap().values[0], 1000.0 - 2_f64.ln(), 1e-12);

    let wrong = members(&["normal(0, 1)", "poisson(1)"]);
    assert_eq!(Divergence::default().rowwise(&members(&p), &wrong).unwrap_err().row, Some(1));
    let three = members(&[p[0]; 3]);
    assert!(Divergence::default().rowwise(&three, &wrong).unwrap_err().cause.is_bad_input());
}

#[test]
fn the_split_normals_formula_is_its_integral() {
    // From mpmath's quadrature at 40 digits.
    let p = ["split_normal(0, 1, 2)", "split_normal(0, 1, 2)", "split_normal(1, 1, 2)"];
    let close = "split_normal(1.0000000009313226, 1, 2.0000000037252903)";
    let q = ["split_normal(1.5, 3, 0.5)", "split_normal(-12, 0.01, 40)", close];
    let found = Divergence::default().rowwise(&members(&p), &members(&q)).unwrap().values;
    let expected = [1.142_859_027_559_037, 2.142_438_768_407_055_5, 3.838_038_549_936_196e-18];
    found
        .into_iter()
        .zip(expected)
        .for_each(|(found, expected)| assert_close(found, expected, 1e-10));

    let mut random = Random::new(13);
    let mut member = |reach: f64| {
        let [mode, minus, plus] = [reach, 2.0, 2.0].map(|reach| random.around(reach));
        parse(&format!("split_normal({mode}, {}, {})", minus.exp(), plus.exp()))
    };
    let p = as_numbers(
        &[0.01, 1.0, 3.0, 30.0].repeat(4).into_iter().map(&mut member).collect::<Vec<_>>(),
    );
    let q = as_numbers(&(0..16).map(|_| member(0.01)).collect::<Vec<_>>());
    let [closed, integrated] = [Route::Auto, Route::Quadrature]
        .map(|route| Divergence::default().with_route(route).rowwise(&p, &q).unwrap());
    assert_eq!((closed.method, integrated.method), (Method::ClosedForm, Method::Quadrature));
    closed.values.iter().zip(integrated.values).for_each(|(&a, b)| assert_close(a, b, 1e-9));
}

#[test]
fn unchecked_columns_are_answered_only_if_they_are_members() {
    let odd = [0.0, -0.0, -1.0, -2.5, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    for name in ["normal", "gamma", "beta"] {
        let family = mutua_divergences::densities::FamilyName::find(name).unwrap();
        let good = [1.5, 2.0, 4.0, 0.5];
        // Each subset of the four numbers is spoilt, since two wrong signs may cancel.
        for (spoilt, odd) in (0..16).flat_map(|bits| odd.map(|odd| (bits, odd))) {
            let [a, b, c, d] =
                [0, 1, 2, 3].map(|k| if spoilt >> k & 1 == 1 { odd * good[k] } else { good[k] });
            let (like, mut found) = (family.like(1).unwrap(), [0.0]);
            let columns: [&[&[f64]]; 2] = [&[&[a], &[b]], &[&[c], &[d]]];
            let is_answered = Divergence::default().try_rowwise(like.view(), columns, &mut found);
            assert!(is_answered || spoilt > 0, "{name}");
            if is_answered {
                let [p, q] = [[a, b], [c, d]].map(|own| family.from_numbers(&own).unwrap());
                let expected =
                    Divergence::default().with_route(mutua_divergences::Route::Quadrature);
                let expected = expected.between(&p, &q).unwrap().value;
                assert!((found[0] / expected - 1.0).abs() < 1e-9, "{p} {q}");
            }
        }
    }
}
