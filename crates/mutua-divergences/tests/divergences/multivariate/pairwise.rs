//! Matrices and neighbours, against single calls.

use std::sync::atomic::{AtomicUsize, Ordering};

use mutua_divergences::densities::{Categorical, DiagonalNormal, Distribution, Family, Members};
use mutua_divergences::{Divergence, Estimate, Kind, Neighbour, Pairwise, Symmetry};

use super::{Random, assert_close, parse};

/// Ways to scatter rows: widely, as near-duplicates, and as two tight clusters with exact repeats.
fn scatterings(
    random: &mut Random,
    first: &Distribution,
    second: &Distribution,
) -> [Vec<Distribution>; 3] {
    let clustered = |random: &mut Random, i: usize| {
        random.nudged([first, second][i % 2], if i < 4 { 0.0 } else { 1e-7 })
    };
    [
        (0..13).map(|i| random.nudged([first, second][i % 2], 0.01)).collect(),
        (0..13).map(|_| random.nudged(first, 1e-11)).collect(),
        (0..25).map(|i| clustered(random, i)).collect(),
    ]
}

#[track_caller]
fn assert_matches_single_calls(rows: &[Distribution], kind: Kind) {
    let divergence = Divergence::new(kind);
    let matrix = Pairwise::new(rows).with_divergence(divergence).matrix().unwrap();
    for (i, j) in
        (0..rows.len() * rows.len()).step_by(17).map(|at| (at / rows.len(), at % rows.len()))
    {
        let single = divergence.between(&rows[i], &rows[j]).unwrap();
        let allowed = matrix.accuracy().relative_error * single.value.abs() + single.error;
        let close =
            matrix[(i, j)] == single.value || (matrix[(i, j)] - single.value).abs() <= allowed;
        assert!(
            close,
            "{kind:?} of {} and {} is {single}, not {:e}",
            rows[i],
            rows[j],
            matrix[(i, j)]
        );
    }
}

#[test]
fn entries_equal_single_calls_in_every_kind_of_family() {
    let mut random = Random::new(5);
    let normals = [[(3, 3), (3, 3)], [(5, 0), (5, 0)]]
        .map(|pair| pair.map(|(size, spare)| Distribution::from(random.normal(size, spare))));
    let others = [
        ["normal(1e9, 1)", "normal(1e9, 1e-3)"],
        ["gamma(2, 3)", "gamma(1e8, 1e-4)"],
        ["beta(0.5, 20)", "beta(3, 3)"],
        ["poisson(3)", "poisson(1e6)"],
        ["von_mises(3.1, 50)", "von_mises(-3.1, 0.1)"],
        ["diagonal_normal([1e9, 0], [1, 1e-20])", "diagonal_normal([-3, 1], [1e4, 5])"],
        ["von_mises_fisher([0.6, 0, 0.8], 7)", "von_mises_fisher([0, 0.6, 0.8], 2e5)"],
        ["split_normal(0, 1, 2)", "split_normal(3, 0.1, 5)"],
        ["laplace(0, 1)", "laplace(5, 3)"],
        ["uniform(-1, 1)", "uniform(-2, 5)"],
        ["dirichlet([2, 3, 1])", "dirichlet([400, 1e-3, 2])"],
        ["wishart(6, [[2, 0.6], [0.6, 0.5]])", "wishart(90, [[1, -0.3], [-0.3, 0.8]])"],
        [
            "multivariate_normal([1e8, 0], [[1e6, 9e-4], [9e-4, 1e-12]])",
            "multivariate_normal([1e8, 1], [[1, 0], [0, 1]])",
        ],
    ];
    for [first, second] in others.map(|pair| pair.map(parse)).into_iter().chain(normals) {
        let scatterings = scatterings(&mut random, &first, &second);
        scatterings.iter().for_each(|rows| assert_matches_single_calls(rows, Kind::Kl));
        assert_matches_single_calls(&scatterings[0], Kind::Jeffreys);
    }
}

#[test]
fn entries_equal_single_calls_in_every_kind_of_divergence() {
    let mut random = Random::new(6);
    let pairs = [
        ["categorical([0.2, 0.5, 0.3])", "categorical([0.999999, 1e-6, 1e-30])"],
        ["categorical([0.2, 0, 0.8, 0])", "categorical([0.1, 0.4, 0.5, 0])"],
        ["normal(1, 2)", "normal(3, 1)"],
        ["gamma(2, 3)", "gamma(2.5, 2)"],
        [
            "diagonal_normal([1e6, 0, 2], [1, 2, 1e-9])",
            "diagonal_normal([1e6, 1, 2], [1.2, 2, 1e-9])",
        ],
        [
            "multivariate_normal([1, -2], [[2, 0.6], [0.6, 0.5]])",
            "multivariate_normal([0, -1], [[1, -0.3], [-0.3, 0.8]])",
        ],
    ];
    let closed = [
        Kind::Kl,
        Kind::Jeffreys,
        Kind::CrossEntropy,
        Kind::Hellinger,
        Kind::Bhattacharyya,
        Kind::Renyi(0.3),
        Kind::Renyi(2.0),
    ];
    for [first, second] in pairs.map(|pair| pair.map(parse)) {
        let summed = [Kind::JensenShannon, Kind::TotalVariation]
            .into_iter()
            .filter(|_| first.name() == "categorical");
        for rows in scatterings(&mut random, &first, &second) {
            closed
                .into_iter()
                .chain(summed.clone())
                .for_each(|kind| assert_matches_single_calls(&rows, kind));
        }
    }
}

fn soft_labels(random: &mut Random, count: usize, classes: usize) -> Vec<Categorical> {
    (0..count).map(|_| Categorical::from_logits(&random.vector(classes, 3.0)).unwrap()).collect()
}

#[test]
fn tiles_cover_matrices_of_any_shape() {
    let mut random = Random::new(7);
    for (rows, columns, classes) in
        [(0, 3, 2), (3, 0, 2), (1, 300, 2), (101, 13, 300), (13, 1100, 3)]
    {
        let (rows, columns) =
            (soft_labels(&mut random, rows, classes), soft_labels(&mut random, columns, classes));
        let done = AtomicUsize::new(0);
        let count = |entries| _ = done.fetch_add(entries, Ordering::Relaxed);
        let matrix = Pairwise::new(&rows).against(&columns).with_progress(&count).matrix().unwrap();
        assert_eq!(done.into_inner(), rows.len() * columns.len());
        for (i, p) in rows.iter().enumerate() {
            for (q, &found) in columns.iter().zip(matrix.row(i)) {
                let terms =
                    p.probabilities().iter().zip(q.probabilities()).map(|(p, q)| p * (p / q).ln());
                assert!((found - terms.sum::<f64>()).abs() < 1e-13);
            }
        }
    }
}

#[test]
fn neighbours_are_the_smallest_entries_in_order() {
    let mut random = Random::new(8);
    let pairs = [
        ["normal(0, 1)", "normal(4, 1)"],
        ["categorical([1, 0])", "categorical([0.5, 0.5])"],
        ["uniform(-1, 1)", "uniform(-2, 5)"],
    ];
    for [first, second] in pairs.map(|pair| pair.map(parse)) {
        for rows in scatterings(&mut random, &first, &second) {
            let pairwise = Pairwise::new(&rows);
            let (matrix, nearest, others) = (
                pairwise.matrix().unwrap(),
                pairwise.nearest(9).unwrap(),
                pairwise.nearest_others(99).unwrap(),
            );
            let mut written = vec![Neighbour::default(); 9 * rows.len()];
            pairwise.nearest_into(9, &mut written).unwrap();
            assert!(written.chunks(9).eq(nearest.iter()));
            for i in 0..rows.len() {
                let mut sorted: Vec<_> = matrix
                    .row(i)
                    .iter()
                    .enumerate()
                    .map(|(column, &value)| Neighbour { column, value })
                    .collect();
                sorted.sort_by(|a, b| a.value.total_cmp(&b.value));
                assert_eq!(nearest.row(i), &sorted[..9]);
                sorted.retain(|entry| entry.column != i);
                assert_eq!(others.row(i), sorted);
            }
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let mut random = Random::new(9);
    let mut rows = soft_labels(&mut random, 100, 5);
    rows.extend((0..100).map(|_| random.nudged(&rows[0], 1e-8)).collect::<Vec<_>>());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Pairwise::new(&rows).matrix().unwrap())
    });
    assert_eq!(one.entries(), three.entries());
}

#[test]
fn a_symmetric_function_is_called_for_half_of_the_entries() {
    let rows: Vec<Distribution> = (1..=40).map(|rate| parse(&format!("poisson({rate})"))).collect();
    let calls = AtomicUsize::new(0);
    let gap = |p: &Distribution, q: &Distribution| {
        calls.fetch_add(1, Ordering::Relaxed);
        Ok(Estimate::exact((p.mean()? - q.mean()?).abs()))
    };
    let matrix = Pairwise::new(&rows).with_function(&gap, Symmetry::Symmetric).matrix().unwrap();
    assert_eq!(calls.into_inner(), 40 * 41 / 2);
    (0..1600).for_each(|at: usize| {
        assert_close(matrix.entries()[at], (at / 40).abs_diff(at % 40) as f64, 1e-13)
    });
}

#[test]
fn a_failure_names_its_entry() {
    let rows = ["normal(0, 1)", "gamma(2, 1)", "poisson(1)"].map(parse);
    let error = Pairwise::new(&rows).matrix().unwrap_err();
    assert!(
        error.is_bad_input() && error.to_string().starts_with("row 1 against column 3"),
        "{error}"
    );
    assert!(Pairwise::new(&rows[..2]).matrix_into(&mut [0.0; 3]).unwrap_err().is_bad_input());
}

#[test]
fn symmetric_kinds_are_mirrored_exactly() {
    let mut random = Random::new(10);
    let mut rows = soft_labels(&mut random, 70, 4);
    rows.extend((0..70).map(|i| random.nudged(&rows[i % 2], 1e-8)).collect::<Vec<_>>());
    let members = Members::of(&rows).unwrap();
    for kind in [Kind::Jeffreys, Kind::Hellinger, Kind::JensenShannon] {
        let half = Pairwise::of(&members).with_divergence(kind).matrix().unwrap();
        let whole = Pairwise::new(&rows).against(&rows).with_divergence(kind).matrix().unwrap();
        for (i, j) in (0..140 * 140).map(|at| (at / 140, at % 140)) {
            assert_eq!(half[(i, j)], half[(j, i)]);
            assert_close(half[(i, j)], whole[(i, j)], 2e-10);
        }
    }
}

/// Single precision cannot order near-duplicates, tell a far cluster's members apart, or hold an
/// outlier. The expected neighbours come from the textbook formula, in which these do not cancel.
#[test]
fn screening_in_single_precision_loses_no_neighbour() {
    let mut random = Random::new(11);
    let mut member = |centre: f64, reach: f64| {
        let means: Vec<f64> = random.vector(9, reach).iter().map(|mean| mean + centre).collect();
        let sds: Vec<f64> = random.vector(9, reach.min(0.5)).iter().map(|ln| ln.exp()).collect();
        DiagonalNormal::new(&means, &sds).unwrap()
    };
    let kinds = [(0.0, 1.0), (0.0, 1.0), (0.5, 1e-3), (300.0, 1.0), (0.0, 1.0)];
    let mut all: Vec<_> = (0..1500).map(|i| member(kinds[i % 5].0, kinds[i % 5].1)).collect();
    (all[7], all[8]) = (member(1e25, 1e20), all[9].clone());
    let textbook = |p: &DiagonalNormal, q: &DiagonalNormal| -> f64 {
        let term = |i: usize| {
            let (ratio, shift) = (p.sd()[i] / q.sd()[i], (p.mean()[i] - q.mean()[i]) / q.sd()[i]);
            0.5 * (ratio * ratio - 1.0 + shift * shift) - ratio.ln()
        };
        (0..9).map(term).sum()
    };
    // The first rows have the outlier, which spoils their centre for all.
    for rows in [&all[..14], &all[9..110]] {
        let nearest = Pairwise::new(rows).against(&all).nearest(4).unwrap();
        for (p, found) in rows.iter().zip(nearest.iter()) {
            let mut expected: Vec<_> = all.iter().map(|q| textbook(p, q)).zip(0..).collect();
            expected.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (found, &(value, column)) in found.iter().zip(&expected) {
                assert_eq!(found.column, column);
                assert_close(found.value, value, 1e-8);
            }
        }
    }
}
