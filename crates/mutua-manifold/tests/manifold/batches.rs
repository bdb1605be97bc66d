//! Many members at once: distances on lanes, and means.

use mutua_manifold::densities::{Distribution, Family, Members};
use mutua_manifold::{FisherRao, distance, frechet_mean, geodesic};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{assert_all_near, assert_near, member};

/// Eleven members of each family, of which the last two are close and equal.
fn tables() -> Vec<Vec<Distribution>> {
    let writers: [fn([f64; 3]) -> String; 10] = [
        |[a, b, _]| format!("normal({a}, {b})"),
        |[a, b, _]| format!("gumbel({a}, {b})"),
        |[a, b, _]| format!("weibull({a}, {b})"),
        |[a, b, c]| format!("diagonal_normal([{a}, 1, {c}], [{b}, 2, {a}])"),
        |[a, _, _]| format!("geometric({})", a / 4.0),
        |[a, _, _]| format!("binomial(7, {})", a / 4.0),
        |[a, b, c]| {
            format!(
                "categorical([{}, {}, 0, {}])",
                a / (a + b + c),
                b / (a + b + c),
                c / (a + b + c)
            )
        },
        |[a, b, c]| {
            format!(
                "multivariate_normal([1, 2, 3], [[{a}, 0.1, 0], [0.1, {b}, 0.1], [0, 0.1, {c}]])"
            )
        },
        |[a, b, c]| format!("multivariate_normal([{c}, 0], [[{a}, 0.1], [0.1, {b}]])"),
        |[a, b, _]| format!("gamma({a}, {b})"),
    ];
    let rng = &mut StdRng::seed_from_u64(2);
    let mut numbers: Vec<[f64; 3]> =
        (0..9).map(|_| [(); 3].map(|()| rng.random_range(0.2..3.9))).collect();
    numbers.extend([numbers[0].map(|x| x + 1e-9 * x * x), numbers[1]]);
    writers.iter().map(|write| numbers.iter().map(|&own| member(&write(own))).collect()).collect()
}

#[test]
fn batches_give_the_distances_of_single_pairs() {
    for table in tables() {
        let (rows, metric) = (Members::of(&table).unwrap(), FisherRao::new(&table[0]).unwrap());
        let (all, mut values, mut errors) =
            (metric.prepare(&rows, None).unwrap(), [0.0; 11], [0.0; 11]);
        for row in 0..2 {
            let mut run = [0.0; 10];
            let worst = all.fill(row, 1..11, &mut run).unwrap();
            metric.rowwise(&rows, &rows.slice(row..row + 1), &mut values, &mut errors).unwrap();
            assert!(worst.error <= 1e-10 * worst.value);
            for (column, other) in table.iter().enumerate().skip(1) {
                let single = distance(&table[row], other).unwrap();
                assert!(
                    (values[column] - single.value).abs() <= errors[column] + single.error,
                    "{other}"
                );
                assert!((run[column - 1] - single.value).abs() <= 2e-10 * single.value, "{other}");
            }
        }
    }
}

#[test]
fn each_row_may_have_its_own_trials() {
    let [p, q] = [0, 1].map(|p| {
        Members::from_vec([1, 4].map(|trials| member(&format!("binomial({trials}, {p})"))).to_vec())
            .unwrap()
    });
    let mut values = [0.0; 2];
    FisherRao::new(p.like()).unwrap().rowwise(&p, &q, &mut values, &mut []).unwrap();
    // A quarter turn, on a circle of radius 2√trials.
    assert_all_near(&values, &[std::f64::consts::PI, std::f64::consts::TAU], 1e-15);
}

#[test]
fn the_mean_of_two_lies_on_their_geodesic() {
    for table in tables() {
        let found = frechet_mean(&table[..2], Some(&[3.0, 1.0])).unwrap();
        let expected = geodesic(&table[0], &table[1], 0.0).unwrap().point(0.25).unwrap();
        let gap = distance(&found.mean, &expected).unwrap().value;
        assert!(
            gap <= found.error + 1e-9 && found.error < 1e-7,
            "{found:?} is {gap} from {expected}"
        );
    }
}

#[test]
fn no_nearby_member_has_a_smaller_variance_than_the_mean() {
    for table in tables() {
        let found = frechet_mean(&table, None).unwrap();
        let variance = |centre: &Distribution| {
            table.iter().map(|own| distance(centre, own).unwrap().value.powi(2)).sum::<f64>() / 11.0
        };
        assert_near(variance(&found.mean), found.variance.value, 1e-9);
        for toward in &table[..3] {
            let nearby = geodesic(&found.mean, toward, 0.0).unwrap().point(1e-3).unwrap();
            assert!(variance(&nearby) > found.variance.value, "{}", found.mean);
        }
    }
}

#[test]
fn the_mean_of_covariances_is_pyriemanns() {
    let covariances = ["[[2, 1], [1, 1]]", "[[1, 0], [0, 9]]", "[[50, -7], [-7, 1]]"];
    let rows = covariances.map(|own| member(&format!("multivariate_normal([0, 0], {own})")));
    // From pyriemann's mean_riemann, at a tolerance of 1e-15.
    assert_all_near(
        &frechet_mean(&rows, None).unwrap().mean.parameters()[2..],
        &[3.6360371698507588, -0.28381013647640607, 0.5942271532686052],
        1e-11,
    );
}

#[test]
fn means_are_found_far_from_the_origin_and_beyond_squares() {
    let offset =
        frechet_mean(&["normal(999999999996, 1)", "normal(1000000000004, 1)"].map(member), None)
            .unwrap();
    // The top of the half-ellipse μ² + 2σ² = 18.
    assert!(
        distance(&offset.mean, &member("normal(1e12, 3)")).unwrap().value <= offset.error
            && offset.error < 1e-3
    );
    let wide = frechet_mean(&["normal(0, 1e-200)", "normal(0, 1e200)"].map(member), None).unwrap();
    assert_all_near(&wide.mean.parameters(), &[0.0, 1.0], 1e-5);
}
