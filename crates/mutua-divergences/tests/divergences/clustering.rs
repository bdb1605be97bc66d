//! Clusters against planted groups and their definition, and reductions against Runnalls' merging.

use mutua_divergences::clustering::{Clustering, Clusters, Direction, reduce};
use mutua_divergences::densities::{Distribution, Family, Members, Mixture, MultivariateNormal};
use mutua_divergences::{Divergence, Kind, Tolerance, kl, right_centroid};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn members(texts: impl IntoIterator<Item: AsRef<str>>) -> Members<'static> {
    Members::from_vec(texts.into_iter().map(|text| text.as_ref().parse().unwrap()).collect())
        .unwrap()
}

fn fit(
    rows: &Members<'_>,
    weights: Option<&[f64]>,
    clusters: usize,
    direction: Direction,
) -> Clusters<Distribution> {
    Clustering { direction, ..Clustering::new(clusters) }.fit(rows, weights, &|| {}).unwrap()
}

/// Row `i` is in group `i % 5`. `write` gets the group, and two numbers near 1.
fn planted(count: usize, write: fn(f64, f64, f64) -> String) -> Members<'static> {
    let rng = &mut StdRng::seed_from_u64(3);
    members(
        (0..count).map(|row| {
            write((row % 5) as f64, rng.random_range(0.9..1.1), rng.random_range(0.9..1.1))
        }),
    )
}

#[test]
fn planted_groups_are_recovered_in_both_directions() {
    let families: [fn(f64, f64, f64) -> String; 7] = [
        |k, a, b| format!("normal({}, {b})", 4.0 * k + a),
        |k, a, b| format!("gamma({}, {b})", 3_f64.powf(k) * a * 2.0),
        |k, a, _| format!("poisson({})", (k + a).powi(3)),
        |k, a, b| {
            format!(
                "dirichlet([{}, {}, 3])",
                (1.0 + 2.0 * k).powi(2) * a,
                (9.0 - 2.0 * k).powi(2) * b
            )
        },
        |k, a, b| format!("von_mises({}, {})", 1.25 * k + a, 20.0 * b),
        |k, a, b| format!("multivariate_normal([{a}, {}], [[{b}, 0.5], [0.5, 1]])", 3.0 * k),
        // Inner products cannot tell these apart: two sets of groups, each 1e10 sds from the origin.
        |k, a, b| format!("normal({}, {b})", 4.0 * k + a + if k < 2.0 { 1e10 } else { -1e10 }),
    ];
    for rows in families.map(|write| planted(60, write)) {
        for direction in Direction::ALL {
            let expected: Vec<usize> = (0..60).map(|row| row % 5).collect();
            assert_eq!(
                fit(&rows, None, 5, direction).assignments,
                expected,
                "{} {direction}",
                rows.like()
            );
        }
    }
}

#[test]
fn centres_are_centroids_and_the_loss_is_the_weighted_sum() {
    let rows = planted(40, |k, a, b| format!("beta({}, {})", 1.0 + k * a, 2.0 * b));
    let weights: Vec<f64> = (0..40).map(|row| (row % 4) as f64).collect();
    let found = fit(&rows, Some(&weights), 3, Direction::Population);
    let mut loss = 0.0;
    for (row, &cluster) in rows
        .iter()
        .zip(&found.assignments)
        .zip(&weights)
        .map(|((row, cluster), weight)| ((row, weight), cluster))
    {
        let costs: Vec<f64> =
            found.centres.iter().map(|centre| kl(&row.0, centre).unwrap().value).collect();
        assert!(costs.iter().all(|&cost| cost >= costs[cluster]));
        loss += row.1 * costs[cluster];
    }
    assert!((found.loss.value / loss - 1.0).abs() < 1e-9);
    for (cluster, centre) in found.centres.iter().enumerate() {
        let own: Vec<f64> = (0..40)
            .map(|row| weights[row] * f64::from(found.assignments[row] == cluster))
            .collect();
        let expected = right_centroid(&rows.iter().collect::<Vec<_>>(), Some(&own)).unwrap();
        assert!(kl(centre, &expected).unwrap().value < 1e-20);
    }
}

#[test]
fn zeros_and_repeated_rows_are_clustered() {
    let rows = ["[0.5, 0.5, 0, 0, 0]", "[0, 0, 1, 0, 0]", "[1, 0, 0, 0, 0]", "[0, 0, 0.5, 0.5, 0]"];
    let rows = members(rows.repeat(2).iter().map(|row| format!("categorical({row})")));
    let found = fit(&rows, None, 2, Direction::Population);
    assert_eq!(found.assignments, [0, 1].repeat(4));
    assert_eq!(found.centres[0].parameters()[..], [0.75, 0.25, 0.0, 0.0, 0.0]);
    assert_eq!(
        fit(&rows, None, 2, Direction::Consensus).centres[1].parameters()[..],
        [0.0, 0.0, 1.0, 0.0, 0.0]
    );
    let every = fit(&rows, None, 6, Direction::Population);
    assert_eq!((every.assignments, every.loss.value), ([0, 1, 2, 3].repeat(2), 0.0));
    let vetoed = Clustering { direction: Direction::Consensus, ..Clustering::new(1) }.fit(
        &rows,
        None,
        &|| {},
    );
    assert!(vetoed.unwrap_err().to_string().contains("no consensus"));
}

#[test]
fn a_small_far_cluster_is_found_among_many_rows_on_any_number_of_threads() {
    let mut rows = planted(3000, |k, a, b| format!("normal({}, {b})", 4.0 * k + a));
    rows.push("normal(400, 1)".parse().unwrap());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| fit(&rows, None, 6, Direction::Population))
    });
    assert_eq!(one, three);
    assert_eq!(one.assignments, (0..3000).map(|row| row % 5).chain([5]).collect::<Vec<_>>());
}

#[test]
fn bad_counts_and_families_are_refused() {
    let normals = members(["normal(0, 1)", "normal(1, 1)"]);
    let others =
        [members(["normal(0, 1)", "gamma(1, 1)"]), members(["cauchy(0, 1)", "cauchy(1, 1)"])];
    for (rows, clusters) in [(&normals, 0), (&normals, 3), (&others[0], 1), (&others[1], 1)] {
        assert!(Clustering::new(clusters).fit(rows, None, &|| {}).unwrap_err().is_bad_input());
    }
    assert!(reduce(&normals, None, 0, 0, &|| {}).unwrap_err().is_bad_input());
}

/// A weight, a mean and the upper triangle of a covariance in the plane.
type Component = [f64; 6];

/// Runnalls (2007): merge the pair that adds least to `Σ w ln det Σ`, and repeat.
fn runnalls(mut parts: Vec<Component>, count: usize) -> Vec<Component> {
    let merge = |a: &Component, b: &Component| {
        let (share, x, y) = (b[0] / (a[0] + b[0]), b[1] - a[1], b[2] - a[2]);
        let between = [0.0, 0.0, 0.0, x * x, x * y, y * y];
        let mut merged: Component =
            std::array::from_fn(|k| a[k] + share * (b[k] - a[k] + (1.0 - share) * between[k]));
        merged[0] = a[0] + b[0];
        merged
    };
    let size = |part: &Component| part[0] * (part[3] * part[5] - part[4] * part[4]).ln();
    while parts.len() > count {
        let pairs = (0..parts.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
        let costs = pairs.map(|(i, j)| {
            (size(&merge(&parts[i], &parts[j])) - size(&parts[i]) - size(&parts[j]), i, j)
        });
        let (_, i, j) = costs.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        parts[i] = merge(&parts[i], &parts[j]);
        parts.swap_remove(j);
    }
    parts
}

#[test]
fn a_reduction_loses_a_fifth_less_than_runnalls_merging() {
    let mixture = |parts: &[Component]| {
        let normals = parts.iter().map(|part| {
            Distribution::from(
                MultivariateNormal::from_upper_triangle(&part[1..3], &part[3..]).unwrap(),
            )
        });
        Mixture::new(&parts.iter().map(|part| part[0]).collect::<Vec<_>>(), normals).unwrap()
    };
    for seed in 1..=3 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut draw = |_| {
            let [weight, x, y, a, b, c, d] = [(); 7].map(|()| rng.random_range(-1.0..1.0));
            [
                weight + 1.0,
                6.0 * x,
                6.0 * y,
                a * a + b * b + 0.1,
                a * c + b * d,
                c * c + d * d + 0.1,
            ]
        };
        let parts: Vec<Component> = (0..200).map(&mut draw).collect();
        let original = mixture(&parts);
        let rows = Members::of(original.components()).unwrap();
        let found = reduce(&rows, Some(original.weights()), 15, 0, &|| {}).unwrap();
        let divergence = Divergence::new(Kind::Kl).with_tolerance(Tolerance::new(0.03).unwrap());
        let merged = divergence.between(&original, &mixture(&runnalls(parts, 15))).unwrap();
        assert_eq!(found.mixture.weights().len(), 15);
        assert!(
            found.kl.value + found.kl.error < 0.8 * (merged.value - merged.error),
            "{} against {merged}",
            found.kl
        );
    }
}
