//! The weights for which the covariance intersection `(Σ w Σ⁻¹)⁻¹` is smallest.
//!
//! Either size is a convex function of the weights, and few rows have any weight at its minimum. So
//! Newton's method runs on a short list of rows, to which the most useful of the others is added until
//! none is of any use.

use std::collections::{BTreeSet, HashMap};

use mutua_core::{Error, Result, parallel};
use mutua_densities::Family;
use mutua_numerics::{Matrix, bracketed_root, dot};

use crate::summary::sums::Sums;
use crate::{Rows, Side};

/// The size of a covariance that [`Rows::optimal_weights`] minimises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Criterion {
    /// Its determinant, which does not depend on the units of the coordinates.
    #[default]
    Determinant,
    /// Its trace.
    Trace,
}

impl<F: Family> Rows<F> {
    /// The tightest fusion of normal or multivariate normal rows that holds however their errors are
    /// correlated: their consensus mode under the [optimal weights](Self::optimal_weights).
    ///
    /// ```
    /// use mutua_learning::densities::MultivariateNormal;
    /// use mutua_learning::{Criterion, Rows};
    ///
    /// let radar = MultivariateNormal::from_upper_triangle(&[0.0, 0.0], &[1.0, 0.0, 4.0])?;
    /// let camera = MultivariateNormal::from_upper_triangle(&[5.0, 5.0], &[4.0, 0.0, 1.0])?;
    /// let fused = Rows::of(&[radar, camera])?.covariance_intersection(Criterion::Determinant)?;
    /// assert!((fused.mean()[0] - 1.0).abs() < 1e-9 && (fused.mean()[1] - 4.0).abs() < 1e-9);
    /// # Ok::<(), mutua_learning::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`optimal_weights`](Self::optimal_weights), or the rows have no consensus.
    pub fn covariance_intersection(&self, criterion: Criterion) -> Result<F> {
        let rows = self.reweighted(&self.optimal_weights(criterion)?)?;
        let summary = rows.summary();
        // The function fails with the reason why there is no mode.
        let function = summary.sums.function(summary.like().view(), Side::Consensus, None)?;
        let mode = summary.mode_of(&function, Side::Consensus)?;
        mode.ok_or_else(|| Error::Undefined("the rows have no consensus".into()))
    }

    /// The weights, adding up to 1, that minimise the covariance intersection `(Σ w Σ⁻¹)⁻¹` of normal
    /// or multivariate normal rows. That fusion holds however the rows' errors are correlated; it is
    /// the consensus of the [reweighted](Self::reweighted) rows.
    ///
    /// Rows with the same covariance share their weight equally, and rows of weight 0 keep it.
    ///
    /// # Errors
    /// The rows are of another family, or the search does not converge.
    pub fn optimal_weights(&self, criterion: Criterion) -> Result<Vec<f64>> {
        self.summary().check_usable()?;
        let packing = match &self.summary().sums {
            Sums::Estimates(_) => return self.most_precise(),
            Sums::Tracks(sums) => sums.packing(),
            _ => {
                return Err(Error::InvalidInput(format!(
                    "optimal weights are for normal and multivariate normal rows, not {}",
                    self.summary().like().name()
                )));
            }
        };
        let (dimension, mut places) = (packing.dimension, HashMap::new());
        let (mut triangles, mut copies, mut place_of_row) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..self.len() {
            let (numbers, weight) = self.numbers(index)?;
            let triangle = &numbers[dimension..];
            place_of_row.push((weight > 0.0).then(|| {
                let key: Vec<u64> = triangle.iter().map(|entry| (entry + 0.0).to_bits()).collect();
                let place = *places.entry(key).or_insert(copies.len());
                if place == copies.len() {
                    triangles.extend_from_slice(triangle);
                    copies.push(0.0);
                }
                copies[place] += 1.0;
                place
            }));
        }
        // Each coordinate is measured in its least sd, so that a vast variance overflows nothing.
        let covariances = || triangles.chunks(packing.len());
        let sd = |i: usize| {
            covariances()
                .map(|own| packing.covariance(own[packing.diagonal(i)]))
                .fold(f64::MAX, f64::min)
                .sqrt()
        };
        let units: Vec<f64> = (0..dimension).map(sd).collect();
        let precision = |parameters: &[f64]| {
            let covariance = parameters.iter().map(|&entry| packing.covariance(entry)).collect();
            let mut matrix = Matrix::zeros(dimension, dimension);
            for ((i, j), entry) in packing.entries().zip(packing.inverse(covariance).0) {
                let entry = entry * units[i] * units[j];
                (matrix[(i, j)], matrix[(j, i)]) = (entry, entry);
            }
            matrix
        };
        let largest = units.iter().copied().fold(0.0, f64::max);
        let costs = units.iter().map(|unit| (unit / largest).powi(2)).collect();
        let weights =
            Design { precisions: covariances().map(precision).collect(), costs, criterion }
                .minimise()?;
        Ok(place_of_row
            .into_iter()
            .map(|place| place.map_or(0.0, |at| weights[at] / copies[at]))
            .collect())
    }

    /// In one dimension all the weight goes to the estimates with the least sd.
    fn most_precise(&self) -> Result<Vec<f64>> {
        let sd = |index| {
            self.numbers(index)
                .map(|(row, weight)| if weight > 0.0 { row[1] } else { f64::INFINITY })
        };
        let sds = (0..self.len()).map(sd).collect::<Result<Vec<f64>>>()?;
        let least = sds.iter().copied().fold(f64::INFINITY, f64::min);
        let ties = sds.iter().filter(|&&sd| sd == least).count() as f64;
        Ok(sds.into_iter().map(|sd| f64::from(sd == least) / ties).collect())
    }
}

struct Design {
    precisions: Vec<Matrix>,
    /// What the variance of each coordinate counts for in the trace.
    costs: Vec<f64>,
    criterion: Criterion,
}

/// A short list of rows, each with a weight.
type Blend = Vec<(usize, f64)>;

/// The covariance intersection of a blend, and the matrix whose product with a row's precision is the
/// relative rate at which that row shrinks it. The rates average to 1 over the blend.
struct Fused {
    covariance: Matrix,
    rates: Matrix,
}

impl Design {
    fn minimise(&self) -> Result<Vec<f64>> {
        const SETTLED: f64 = 1e-11;
        const ACCEPTED: f64 = 1e-7;
        // One row may be blind along an axis, so the search starts from the sharpest along each.
        let (rows, d) = (0..self.precisions.len(), self.costs.len());
        let sharpest = |i: usize| {
            rows.clone()
                .max_by(|&a, &b| self.precisions[a][(i, i)].total_cmp(&self.precisions[b][(i, i)]))
        };
        let first: BTreeSet<usize> = (0..d).filter_map(sharpest).collect();
        let mut blend: Blend = first.iter().map(|&row| (row, 1.0 / first.len() as f64)).collect();
        let mut excess = f64::INFINITY;
        for _ in 0..100 + 4 * self.precisions[0].entries().len() {
            let rates = self.fuse(&blend).rates;
            let rate = |row: usize| rates.dot(&self.precisions[row]);
            let of_rows = parallel::map_indices(self.precisions.len(), rate);
            let best =
                (0..of_rows.len()).max_by(|&a, &b| of_rows[a].total_cmp(&of_rows[b])).unwrap_or(0);
            // By convexity, this bounds how far the size is above its minimum.
            excess = of_rows[best] - 1.0;
            if excess <= SETTLED {
                break;
            }
            if blend.iter().all(|&(row, _)| row != best) {
                blend.push((best, 0.0));
            }
            let towards_best: Vec<f64> =
                blend.iter().map(|&(row, weight)| f64::from(row == best) - weight).collect();
            self.descend(&mut blend, &towards_best);
            for _ in 0..4 {
                let direction = self.newton_direction(&blend);
                self.descend(&mut blend, &direction);
            }
        }
        if excess.is_nan() || excess > ACCEPTED {
            return Err(Error::NotConverged("the search for the optimal weights".into()));
        }
        let (mut weights, total) =
            (vec![0.0; self.precisions.len()], blend.iter().map(|row| row.1).sum::<f64>());
        blend.into_iter().for_each(|(row, weight)| weights[row] = weight / total);
        Ok(weights)
    }

    fn information(&self, blend: impl Iterator<Item = (usize, f64)> + Clone) -> Matrix {
        let d = self.precisions[0].rows();
        Matrix::from_fn(d, d, |i, j| {
            blend.clone().map(|(row, weight)| weight * self.precisions[row][(i, j)]).sum()
        })
    }

    fn fuse(&self, blend: &Blend) -> Fused {
        self.fuse_information(&self.information(blend.iter().copied()))
    }

    fn fuse_information(&self, information: &Matrix) -> Fused {
        let (covariance, d) = (information.positive_definite_inverse(), information.rows());
        let (slope, size) = match self.criterion {
            Criterion::Determinant => (covariance.clone(), d as f64),
            Criterion::Trace => {
                let costed = Matrix::from_fn(d, d, |i, j| self.costs[i] * covariance[(i, j)]);
                (covariance.times(&costed), (0..d).map(|i| costed[(i, i)]).sum())
            }
        };
        Fused { rates: Matrix::from_fn(d, d, |i, j| slope[(i, j)] / size), covariance }
    }

    /// A change of the weights that keeps their sum.
    fn newton_direction(&self, blend: &Blend) -> Vec<f64> {
        let (Fused { covariance, rates }, count) = (self.fuse(blend), blend.len());
        let precision = |at: usize| &self.precisions[blend[at].0];
        let bent: Vec<Matrix> =
            (0..count).map(|at| covariance.times(precision(at)).times(&rates)).collect();
        // Rows whose precisions are linearly dependent leave flat directions, which need a ridge.
        let curvature = Matrix::from_fn(count, count, |a, b| {
            bent[a].dot(precision(b)) * if a == b { 1.0 + 1e-12 } else { 1.0 }
        });
        let inverse = curvature.positive_definite_inverse();
        let gains: Vec<f64> = (0..count).map(|at| rates.dot(precision(at)) - 1.0).collect();
        let (free, level) = (applied(&inverse, &gains), applied(&inverse, &vec![1.0; count]));
        let multiplier = dot(&level, &gains) / level.iter().sum::<f64>();
        free.iter().zip(&level).map(|(free, level)| free - multiplier * level).collect()
    }

    /// Moves to the minimum along `direction`, and drops a row whose weight runs out on the way.
    fn descend(&self, blend: &mut Blend, direction: &[f64]) {
        let reach = |at: usize| {
            if direction[at] < 0.0 { blend[at].1 / -direction[at] } else { f64::INFINITY }
        };
        let farthest = (0..blend.len()).map(reach).fold(f64::INFINITY, f64::min);
        let moved = |step: f64| -> Blend {
            let weight = |at: usize| {
                if step == reach(at) { 0.0 } else { blend[at].1 + step * direction[at] }
            };
            (0..blend.len()).map(|at| (blend[at].0, weight(at))).filter(|row| row.1 > 0.0).collect()
        };
        let drift: f64 = direction.iter().sum();
        let change =
            self.information(blend.iter().zip(direction).map(|(row, &change)| (row.0, change)));
        let gain = |step: f64| self.fuse(&moved(step)).rates.dot(&change) - drift;
        if !farthest.is_finite() || gain(0.0) <= 0.0 {
            return blend.retain(|row| row.1 > 0.0);
        }
        let step = bracketed_root(gain, 0.0, farthest, 0.0).map_or(farthest, |root| root.value);
        *blend = moved(step);
    }
}

fn applied(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    (0..matrix.rows()).map(|i| dot(matrix.row(i), vector)).collect()
}
