//! Multivariate normals: structured pairs whose distance is known, and far pairs against a search.

use mutua_densities::{Distribution, MultivariateNormal};
use mutua_manifold::distance;
use mutua_numerics::{Matrix, Real, Scalar, Wide, add_multiple, dot};

use super::closed::{hyperbolic, normal_metric};
use super::judge_pair;
use crate::random::Random;
use crate::verdict::{Outcome, Reference, Verdict, judge};

/// `N(0, I)` and `N(shift, diag(variances))`, carried by a `map` and by units across 16 decades.
/// The units are powers of two, which round nothing.
fn carried(
    random: &mut Random,
    map: &Matrix,
    shift: &[f64],
    variances: &[f64],
) -> [Distribution; 2] {
    let size = shift.len();
    let (common, spread) = (random.uniform(-26.0, 26.0), random.pick(&[0.0, 26.0]));
    let units: Vec<f64> =
        (0..size).map(|_| (common + random.uniform(-spread, spread)).round().exp2()).collect();
    let map = Matrix::from_fn(size, size, |i, j| map[(i, j)] * units[i]);
    let mut pair = [(&vec![0.0; size][..], &vec![1.0; size][..]), (shift, variances)].map(
        |(shift, variances)| {
            let covariance = Matrix::from_fn(size, size, |i, j| map[(i, j)] * variances[j])
                .times(&map.transpose());
            let (mean, triangle) =
                (map.times(&Matrix::from_column(shift)), covariance.upper_triangle());
            let normal = MultivariateNormal::from_upper_triangle(
                mean.entries(),
                &triangle.collect::<Vec<_>>(),
            );
            normal.expect("the covariance is well within range").into()
        },
    );
    pair.rotate_left(random.below(2));
    pair
}

/// A unit triangular matrix of small integers, with which covariances are diagonal, tridiagonal,
/// those of a random walk, nearly equicorrelated, or sparse.
fn integer_map(random: &mut Random, size: usize) -> Matrix {
    let pattern = random.below(5);
    Matrix::from_fn(size, size, |i, j| match pattern {
        _ if i <= j => f64::from(i == j),
        0 => 0.0,
        1 => f64::from(i == j + 1),
        2 => 1.0,
        3 => f64::from(j == 0),
        _ => f64::from(random.chance(1.0 / size as f64)) * random.sign(),
    })
}

/// Pairs whose every entry is exact. The mean stays, or moves a little along one common axis,
/// and the path is then a product of those of univariate normals.
pub(super) fn structured(random: &mut Random) -> Outcome {
    let is_shifted = random.chance(0.3);
    // The cost grows as the cube of the size, so large sizes are rare.
    let size = match random.below(if is_shifted { 3000 } else { 600 }) {
        0 => random.pick(&[64, 100, 128]),
        1..20 => 12 + random.below(30),
        _ => 1 + random.below(8),
    };
    let (pattern, step) = (random.below(5), (-random.uniform(3.0, 36.0)).round().exp2());
    let reach = if is_shifted { 2.0 } else { random.pick(&[2.0, 14.0]) };
    let variance = |axis: usize| {
        let own =
            (256 + random.below(256)) as f64 / 256.0 * random.uniform(-reach, reach).round().exp2();
        match pattern {
            0 => own,
            1 if axis == size / 2 => own,
            2 if axis == size / 2 => 1.0 + step,
            3 => 1.0 + step * (random.below(7) as f64 - 3.0),
            4 if axis.is_multiple_of(2) => 4.0,
            _ => 1.0,
        }
    };
    let (variances, mut shift): (Vec<f64>, _) =
        ((0..size).map(variance).collect(), vec![0.0; size]);
    if is_shifted {
        shift[random.below(size)] = random.pick(&[step, 0.25, 1.5]);
    }
    let leg = |(&shift, &variance): (&f64, &f64)| {
        let other = [shift.into(), Wide::from(variance).sqrt()];
        hyperbolic(normal_metric(), [Wide::zero(), Wide::one()], other).square()
    };
    let value = shift
        .iter()
        .zip(&variances)
        .map(leg)
        .fold(Wide::zero(), |sum, leg| sum + leg)
        .sqrt()
        .to_f64();
    let map = integer_map(random, size);
    let [p, q] = carried(random, &map, &shift, &variances);
    let verdict = judge_pair(random, [&p, &q], Reference { value, error: 0.0 });
    Outcome { kind: "distance: structured normals", verdict }
}

/// Far pairs have several geodesics. The answer must be the shortest that many starts can find.
pub(super) fn far(random: &mut Random) -> Outcome {
    const STARTS: usize = 12;
    /// What the search resolves, as a share of the length.
    const RESOLUTION: f64 = 1e-6;
    let (size, spread, zeros) =
        (2 + random.below(4), random.pick(&[1.0, 2.0, 4.0]), random.pick(&[0.0, 0.0, 0.4]));
    let sds: Vec<f64> = (0..size).map(|_| random.decades(-spread, spread)).collect();
    let along = |sd: &f64| {
        f64::from(!random.chance(zeros)) * random.sign() * random.decades(-0.5, 2.5) * sd.max(1.0)
    };
    let shift: Vec<f64> = sds.iter().map(along).collect();
    let variances: Vec<f64> = sds.iter().map(|sd| sd * sd).collect();
    // Mixing the axes rounds the narrow variances, so it is kept for those that can bear it.
    let map = if spread < 2.0 { integer_map(random, size) } else { Matrix::identity(size) };
    let [p, q] = carried(random, &map, &shift, &variances);
    let lengths = (0..STARTS).map(|_| local_minimum(random, &shift, &sds));
    let value = lengths.fold(f64::INFINITY, f64::min);
    let (found, reference) = (distance(&p, &q), Reference { value, error: RESOLUTION * value });
    let verdict = match &found {
        Ok(found) if found.value < value - reference.error => Verdict::Unchecked,
        _ => judge(&found, Some(reference), || format!("'{p}' '{q}'")),
    };
    Outcome { kind: "distance: far normals, many starts", verdict }
}

/// The length of the shortest of Eriksen's lifts near a random one, by BFGS.
fn local_minimum(random: &mut Random, shift: &[f64], sds: &[f64]) -> f64 {
    const MAX_STEPS: usize = 150;
    let places: Vec<(usize, usize)> =
        (0..shift.len()).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
    let (count, reach) = (places.len(), |i: usize| shift[i].abs() + sds[i].max(1.0));
    let units: Vec<f64> = places.iter().map(|&(i, j)| 0.5 * reach(i) * reach(j)).collect();
    let start = |(k, &(i, j)): (usize, &(usize, usize))| match random.below(3) {
        0 => units[k] * random.uniform(-1.0, 1.0),
        _ => 0.5 * shift[i] * shift[j] * random.pick(&[-1.0, 0.0, 1.0]),
    };
    let mut skew: Vec<f64> = places.iter().enumerate().map(start).collect();
    let mut inverse =
        Matrix::from_fn(count, count, |i, j| f64::from(i == j) * 1e-2 * units[i] * units[j]);
    let (mut energy, mut gradient) = lift(shift, sds, &places, &skew);
    for _ in 0..MAX_STEPS {
        let direction = inverse.times(&Matrix::from_column(&gradient));
        let mut trials = (0..25).map(|cuts| {
            let step: Vec<f64> =
                direction.entries().iter().map(|x| -x * 0.3_f64.powi(cuts)).collect();
            let moved: Vec<f64> = skew.iter().zip(&step).map(|(a, b)| a + b).collect();
            (lift(shift, sds, &places, &moved), step)
        });
        let Some(((lower, slope), step)) = trials.find(|trial| trial.0.0 < energy) else { break };
        let change: Vec<f64> = slope.iter().zip(&gradient).map(|(a, b)| a - b).collect();
        let (product, image) = (dot(&step, &change), inverse.times(&Matrix::from_column(&change)));
        if product > 0.0 {
            let (image, factor) = (image.entries(), 1.0 + dot(image.entries(), &change) / product);
            let update = |i: usize, j: usize| {
                factor * step[i] * step[j] - step[i] * image[j] - image[i] * step[j]
            };
            inverse =
                Matrix::from_fn(count, count, |i, j| inverse[(i, j)] + update(i, j) / product);
        }
        add_multiple(&mut skew, 1.0, &step);
        let has_stalled = energy - lower < 1e-13 * energy;
        (energy, gradient) = (lower, slope);
        if has_stalled {
            break;
        }
    }
    energy.sqrt()
}

/// The squared length of the lift that has this `skew` part, and its gradient.
fn lift(shift: &[f64], sds: &[f64], places: &[(usize, usize)], skew: &[f64]) -> (f64, Vec<f64>) {
    let size = shift.len();
    let mut columns = vec![vec![0.0; 2 * size + 1]; 2 * size + 1];
    columns[size][size] = 1.0;
    for j in 0..size {
        (columns[j][j], columns[j][size]) = (1.0 / sds[j], shift[j] / sds[j]);
        (columns[size][size + 1 + j], columns[size + 1 + j][size + 1 + j]) = (-shift[j], sds[j]);
        (0..size).for_each(|i| columns[j][size + 1 + i] = -0.5 * shift[i] * shift[j] / sds[j]);
    }
    for (&(i, j), entry) in places.iter().zip(skew) {
        columns[j][size + 1 + i] += entry / sds[j];
        columns[i][size + 1 + j] -= entry / sds[i];
    }
    orthogonalise(&mut columns);
    // The singular values come in reciprocal pairs, and the large ones have the digits.
    columns.sort_by(|a, b| dot(b, b).total_cmp(&dot(a, a)));
    let (mut energy, mut gradient) = (0.0, vec![0.0; skew.len()]);
    for column in &columns[..size] {
        let (square, bottom) = (dot(column, column), &column[size + 1..]);
        energy += 0.5 * square.ln().powi(2);
        for (slope, &(i, j)) in gradient.iter_mut().zip(places) {
            *slope += 2.0 * square.ln() * (bottom[i] * column[j] - bottom[j] * column[i]) / square;
        }
    }
    (energy, gradient)
}

/// Hestenes' rotations.
fn orthogonalise(columns: &mut [Vec<f64>]) {
    for _ in 0..30 {
        let mut has_turned = false;
        for j in 1..columns.len() {
            let (earlier, later) = columns.split_at_mut(j);
            for first in earlier {
                let second = &mut later[0];
                let (a, b, product) = (dot(first, first), dot(second, second), dot(first, second));
                if product * product > 1e-22 * a * b {
                    let (sine, cosine) = (0.5 * (2.0 * product / (a - b)).atan()).sin_cos();
                    for (x, y) in first.iter_mut().zip(second) {
                        (*x, *y) = (cosine * *x + sine * *y, cosine * *y - sine * *x);
                    }
                    has_turned = true;
                }
            }
        }
        if !has_turned {
            return;
        }
    }
}
