use mutua_symplectic::{
    BigInt, Bundle, Cusp, Fourier, LeafPair, Map, Sigma, Sign, Submanifold, random_points, residual,
};

use crate::{assert_fails, assert_holds, assert_refused, points};

fn integers(values: &[i64]) -> Vec<BigInt> {
    values.iter().map(|&value| value.into()).collect()
}

fn product(left: &[Vec<BigInt>], right: &[Vec<BigInt>]) -> Vec<Vec<BigInt>> {
    let row = |row: &Vec<BigInt>| {
        let mut sums = vec![BigInt::ZERO; row.len()];
        for (factor, entries) in row.iter().zip(right).filter(|(factor, _)| factor.bits() > 0) {
            for (sum, entry) in sums.iter_mut().zip(entries).filter(|(_, entry)| entry.bits() > 0) {
                *sum += factor * entry;
            }
        }
        sums
    };
    left.iter().map(row).collect()
}

/// By Bareiss's elimination, in which every division is exact.
fn determinant(matrix: &[Vec<BigInt>]) -> BigInt {
    let (mut rows, mut previous) = (matrix.to_vec(), BigInt::from(1));
    for k in 0..matrix.len() {
        let pivot = (k..rows.len()).find(|&i| rows[i][k].bits() > 0).unwrap();
        if pivot != k {
            rows.swap(k, pivot);
            rows[k].iter_mut().for_each(|entry| *entry = -&*entry);
        }
        let (top, below) = rows[k..].split_first_mut().unwrap();
        for row in below {
            for j in k + 1..row.len() {
                if row[j].bits() + row[k].bits() > 0 {
                    row[j] = (&row[j] * &top[k] - &row[k] * &top[j]) / &previous;
                }
            }
        }
        previous = top[k].clone();
    }
    previous
}

fn assert_is_a_cusp(cusp: &Cusp) {
    let (matrices, lattice) = (cusp.monodromies(), cusp.lattice());
    // Matrices that commute with one whose eigenvalues are distinct all commute with each other.
    let mut eigenvalues = cusp.bundle().scalings()[0].clone();
    eigenvalues.sort_by(f64::total_cmp);
    assert!(eigenvalues.is_sorted_by(|a, b| a < b));
    for (matrix, zeta) in matrices.iter().zip(cusp.bundle().scalings()) {
        assert_eq!(determinant(matrix), 1.into());
        assert_eq!(product(matrix, &matrices[0]), product(&matrices[0], matrix));
        let matrix: Vec<Vec<f64>> = matrix
            .iter()
            .map(|row| row.iter().map(|x| x.to_string().parse().unwrap()).collect())
            .collect();
        for (row, zeta) in lattice.iter().zip(zeta) {
            for (l, entry) in row.iter().enumerate() {
                let terms = || row.iter().zip(&matrix).map(|(b, a)| b * a[l]);
                let size: f64 = terms().map(f64::abs).sum();
                assert!((zeta * entry - terms().sum::<f64>()).abs() <= 1e-14 * size);
            }
        }
    }
}

#[test]
fn the_monodromies_commute_and_have_determinant_one() {
    (1..=12).for_each(|n| assert_is_a_cusp(&Cusp::new(n).unwrap()));
    // (x² − 1)(x² − 9)(x² − 25) − 1.
    assert_eq!(Cusp::new(3).unwrap().polynomial(), integers(&[-226, 0, 259, 0, -35, 0, 1]));
}

#[test]
fn the_smallest_scaling_keeps_its_digits() {
    // θ₁ − a₁ = 1/Π (θ₁ − aₖ) over the other nodes, which is 1/(2²³ 23!) to 28 digits.
    let product: f64 = (1..24).map(|k| 2.0 * f64::from(k)).product();
    assert!(
        (Cusp::new(12).unwrap().bundle().scalings()[0][0] * product * product - 1.0).abs() < 1e-14
    );
    assert_refused(Cusp::new(33), "the limit is 32");
    assert_refused(Cusp::new(usize::MAX), "the limit is 32");
    assert_refused(Cusp::new(0), "at least 1");
}

fn own(polynomial: &[i64], units: &[&[i64]]) -> mutua_core::Result<Cusp> {
    Cusp::from_units(
        &integers(polynomial),
        &units.iter().map(|unit| integers(unit)).collect::<Vec<_>>(),
    )
}

#[test]
fn a_users_field_and_units_are_checked() {
    let golden = own(&[-1, -1, 1], &[&[0, 0, 1]]).unwrap();
    assert_eq!(golden.monodromies(), [[integers(&[1, 1]), integers(&[1, 2])]]);
    assert_is_a_cusp(&golden);
    // The least solution of Pell's equation for 61.
    assert_is_a_cusp(&own(&[-61, 0, 1], &[&[1_766_319_049, 226_153_980]]).unwrap());

    assert_refused(own(&[-2, 0, 2], &[&[3, 2]]), "monic");
    assert_refused(own(&[-2, 0, 0, 1], &[&[3, 2]]), "even");
    assert_refused(own(&[2, 0, 1], &[&[3, 2]]), "not all real");
    assert_refused(own(&[4, 0, -4, 0, 1], &[&[1], &[1], &[1]]), "distinct");
    assert_refused(own(&[-9, 0, 1], &[&[3, 2]]), "has the root");
    assert_refused(own(&[-2, 0, 1], &[]), "needs 1");
    assert_refused(own(&[-2, 0, 1], &[&[2, 1]]), "not a unit");
    assert_refused(own(&[-2, 0, 1], &[&[1, 1]]), "negative conjugate");
    assert_refused(own(&[-2, 0, 1], &[&[-2, 0, 1]]), "zero");
    assert_refused(own(&[-2, 0, 1], &[&[1]]), "not independent");
    // (θ − 1)², its square, and (θ + 1)².
    assert_refused(
        own(&[8, 0, -10, 0, 1], &[&[1, -2, 1], &[1, -4, 6, -4, 1], &[1, 2, 1]]),
        "not independent",
    );
}

#[test]
fn the_secondary_leaf_and_its_functions_descend_to_any_bundle() {
    let (epsilon, delta) = ([0.4, -1.0], [1.5, 0.7]);
    let scalings =
        vec![vec![2.0, 0.5, 1.0, 1.0], vec![3.0, 1.0, 1.0 / 3.0, 1.0], vec![1.0, 1.25, 1.0, 0.8]];
    let deck = Bundle::new(&epsilon, scalings).unwrap().scaling(&[1, -1, 2]).unwrap();
    let (pair, places) = (LeafPair::new(2, Sigma).unwrap(), points(8));
    // That scaling is (2/3, 25/32, 3, 16/25).
    let moved = Fourier::new(&epsilon, &[1.5 * 25.0 / 48.0, 0.7 * 48.0 / 25.0], Sigma).unwrap();
    let fourier = Fourier::new(&epsilon, &delta, Sigma).unwrap();
    assert_holds(moved.stereograph().pull_back(&deck).residual(&fourier.stereograph(), &places));
    let on_leaf = Submanifold::zero_set(fourier.equations()).point_near(&places[0]).unwrap();
    assert_holds(deck.then(&moved.equations()).size(&[on_leaf]));
    assert_holds(pair.extended_field().related_residual(&deck, &pair.extended_field(), &places));

    assert_refused(Bundle::new(&[0.0], vec![vec![2.0, 0.6]]), "product");
    assert_refused(Bundle::new(&[0.0], vec![vec![-1.0, -1.0]]), "positive");
}

#[test]
fn lambda_and_h_descend_to_the_cusp_but_y_does_not() {
    for n in 1..=3 {
        let cusp = Cusp::new(n).unwrap().with_epsilon(&vec![0.5; n]).unwrap();
        let (pair, places) = (LeafPair::new(n, Sigma).unwrap(), points(4 * n));
        let unit =
            |length: usize, k: usize| (0..length).map(|j| i64::from(j == k)).collect::<Vec<_>>();
        let translations: Vec<_> =
            (0..2 * n).map(|k| cusp.translation(&unit(2 * n, k)).unwrap()).collect();
        let scalings = (0..2 * n - 1).map(|k| cusp.bundle().scaling(&unit(2 * n - 1, k)).unwrap());
        for deck in scalings.chain(translations.clone()) {
            for lambda in Sign::BOTH.map(|sign| pair.lambda(sign)) {
                assert_holds(lambda.pull_back(&deck).residual(&lambda, &places));
            }
            assert_holds(pair.height().pull_back(&deck).residual(&pair.height(), &places));
            let on_n = pair.hypersurface().then(&deck).then(pair.height().as_map());
            assert_holds(on_n.size(&points(4 * n - 1)));
        }
        let field = pair.extended_field();
        assert_fails(field.related_residual(&translations[0], &field, &places));
    }
}

#[test]
fn equivalent_points_reduce_to_one() {
    for n in 1..=2 {
        let cusp = Cusp::new(n).unwrap().with_epsilon(&vec![-0.5; n]).unwrap();
        let deck = |steps: &[i64], exponents: &[i64]| -> Map {
            cusp.translation(steps).unwrap().then(&cusp.bundle().scaling(exponents).unwrap())
        };
        for point in random_points(&vec![0.2..5.0; 4 * n], 10, 2) {
            let reduced = cusp.reduce(&point).unwrap();
            let base = cusp.bundle().base_coordinates(&reduced.point).unwrap();
            assert!(base.iter().all(|t| (0.0..1.0).contains(t)));
            let back = deck(&reduced.steps, &reduced.exponents).at(&reduced.point).unwrap();
            assert!(residual(&back, &point).unwrap() < 1e-9);
            let other =
                deck(&[3, -2, 1, 5][..2 * n], &[1, -1, 0][..2 * n - 1]).at(&reduced.point).unwrap();
            assert!(residual(&cusp.reduce(&other).unwrap().point, &reduced.point).unwrap() < 1e-9);
        }
    }
    assert_refused(Cusp::new(1).unwrap().reduce(&[1e30, 1.0, 0.0, 1.0]), "cells");
    assert_refused(Cusp::new(1).unwrap().reduce(&[0.0, -1.0, 0.0, 1.0]), "positive");
}

#[test]
fn y_is_followed_from_one_lift() {
    let (cusp, start) = (Cusp::new(1).unwrap(), [0.1, 0.5, 0.2, 2.0]);
    let (time, root) = (2.0 * 1.21_f64.ln(), 1.1);
    let end = cusp.follow(&start, time).unwrap().point;
    assert_holds(residual(&end, &[0.121, 0.5 * root, 0.2, 2.0 / root]));
    let other_lift = cusp.translation(&[1, 0]).unwrap().at(&start).unwrap();
    assert_holds(residual(&cusp.follow(&other_lift, 0.0).unwrap().point, &start));
    assert_fails(residual(&cusp.follow(&other_lift, time).unwrap().point, &end));
}
