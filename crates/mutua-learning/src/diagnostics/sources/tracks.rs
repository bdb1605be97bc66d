//! A track against the fusion of the others.

use mutua_core::Result;
use mutua_densities::Family;
use mutua_numerics::{Kernel, Lanes, Mask, Matrix, Real};

use super::ranking::Ranking;
use super::{DOMINANT, Sources};
use crate::summary::batch::{Batch, lane_weights};
use crate::summary::sums::Sums;
use crate::summary::tracks::Tracks;

/// All the tracks, with the covariance of their fused mean.
#[derive(Debug)]
pub(super) struct Fusion<'a> {
    sums: &'a Tracks,
    covariance: Matrix,
}

impl<'a> Fusion<'a> {
    pub(super) fn new(sums: &'a Tracks) -> Self {
        Self { sums, covariance: sums.information().positive_definite_inverse() }
    }

    pub(super) fn dimension(&self) -> usize {
        self.sums.dimension()
    }

    pub(super) fn share(&self, numbers: &[f64], weight: f64) -> f64 {
        self.compare(&numbers[self.dimension()..], weight).share()
    }

    /// A row's mean less the fused mean.
    fn gap(&self, numbers: &[f64]) -> Matrix {
        Matrix::from_fn(self.dimension(), 1, |at, _| self.sums.gap(at, numbers[at]))
    }

    #[inline(always)]
    fn compare<R: Real>(&self, triangle: &[R], weight: R) -> Comparison<R> {
        let d = self.dimension();
        let own = Matrix::from_upper_triangle(d, triangle);
        let fused = Matrix::from_fn(d, d, |i, j| R::constant(self.covariance[(i, j)]));
        Comparison { precision: own.positive_definite_inverse(), own, fused, weight }
    }
}

/// One track's covariance `C`, and the covariance `S` of a fusion in which it has the weight `w`.
struct Comparison<R> {
    own: Matrix<R>,
    precision: Matrix<R>,
    fused: Matrix<R>,
    weight: R,
}

impl<R: Real> Comparison<R> {
    #[inline(always)]
    fn share(&self) -> R {
        self.weight * self.fused.dot(&self.precision) / self.own.rows() as f64
    }

    /// The sum of the track's shares in all directions bounds the largest of them.
    #[inline(always)]
    fn may_dominate(&self) -> R::Mask {
        !(self.share() * self.own.rows() as f64).below(DOMINANT)
    }

    /// The squared length of the track's `gap` from the fusion, in units of that gap's covariance
    /// `A + (1 − w) A C⁻¹ S`, where `A = C − w S`. It equals the one from the fusion of the others.
    #[inline(always)]
    fn squared_residual(&self, gap: Matrix<R>) -> R {
        let mut covariance = self.own.clone();
        add_multiple(&mut covariance, -self.weight, &self.fused);
        if !self.weight.equal(R::one()).all() {
            let term = covariance.times(&self.precision).times(&self.fused);
            add_multiple(&mut covariance, self.weight.complement(), &term);
        }
        squared_length(gap, &covariance)
    }
}

#[inline(always)]
fn add_multiple<R: Real>(target: &mut Matrix<R>, factor: R, addend: &Matrix<R>) {
    for i in 0..target.rows() {
        for j in 0..target.rows() {
            target[(i, j)] += factor * addend[(i, j)];
        }
    }
}

#[inline(always)]
fn squared_length<R: Real>(gap: Matrix<R>, covariance: &Matrix<R>) -> R {
    let white = covariance.cholesky().solve_lower(gap);
    white.dot(&white)
}

impl<F: Family> Sources<'_, F> {
    pub(super) fn track_residual(
        &self,
        fusion: &Fusion<'_>,
        index: usize,
        numbers: &[f64],
        weight: f64,
    ) -> Result<f64> {
        let mut comparison = fusion.compare(&numbers[fusion.dimension()..], weight);
        if !comparison.may_dominate() {
            return Ok(comparison.squared_residual(fusion.gap(numbers)).sqrt());
        }
        match self.rows.summary_without(&self.summary, index)?.sums {
            Sums::Tracks(rest) if rest.weight() > 0.0 => {
                let others = Fusion::new(&rest);
                add_multiple(&mut comparison.own, 1.0, &others.covariance);
                Ok(squared_length(others.gap(numbers), &comparison.own).sqrt())
            }
            _ => Ok(0.0),
        }
    }
}

/// The keys of tracks on lanes. The residual of one that may dominate is left as NaN.
pub(super) struct TrackKeys<'a> {
    pub(super) fusion: &'a Fusion<'a>,
    pub(super) run: &'a Batch<'a>,
    pub(super) ranking: Ranking,
    pub(super) keys: &'a mut [f64],
}

impl Kernel for TrackKeys<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { fusion, run, ranking, keys } = self;
        let (means, covariances) = run.columns.split_at(fusion.dimension());
        let gaps_along = |(at, means): (usize, &&[f64])| -> Vec<f64> {
            means.iter().map(|&mean| fusion.sums.gap(at, mean)).collect()
        };
        let gaps: Vec<_> = means.iter().enumerate().map(gaps_along).collect();
        let mut triangle = vec![L::zero(); covariances.len()];
        for start in (0..run.len()).step_by(L::LEN) {
            for (entry, column) in triangle.iter_mut().zip(covariances) {
                *entry = L::load_padded(&column[start..]);
            }
            let comparison = fusion.compare(&triangle, lane_weights(run.weights, start, run.len()));
            let key = match ranking {
                Ranking::Share => comparison.share(),
                Ranking::Residual => {
                    let gap =
                        Matrix::from_fn(gaps.len(), 1, |at, _| L::load_padded(&gaps[at][start..]));
                    let square = comparison.squared_residual(gap);
                    L::select(comparison.may_dominate(), L::constant(f64::NAN), square)
                }
            };
            key.store_truncated(&mut keys[start..]);
        }
    }
}
