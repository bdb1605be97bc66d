//! A track against the fusion of the others.

use mutua_core::{Result, wrap_angle};
use mutua_densities::Family;
use mutua_numerics::{Kernel, Lanes, add_multiple};

use super::ranking::Ranking;
use super::{DOMINANT, Sources};
use crate::diagnostics::outliers::OutlierSearch;
use crate::summary::batch::{Batch, Weighted, lane_weights};
use crate::summary::sums::Sums;
use crate::summary::tracks::Tracks;

/// The sums of some tracks, with the precision and the covariance of their fused mean.
#[derive(Debug)]
pub(super) struct Fusion {
    pub(super) sums: Tracks,
    information: Vec<f64>,
    covariance: Vec<f64>,
}

impl Fusion {
    pub(super) fn new(sums: &Tracks) -> Self {
        Self { sums: sums.clone(), information: sums.information(), covariance: sums.covariance() }
    }

    /// Writes each track's share or squared residual. The residual of one that may dominate is NaN.
    pub(super) fn write_keys(&self, run: &Batch<'_>, ranking: Ranking, keys: &mut [f64]) {
        self.sums.packing().run(run.len(), TrackKeys { fusion: self, run, ranking, keys });
    }

    pub(super) fn key(&self, numbers: &[f64], weight: f64, ranking: Ranking) -> f64 {
        let mut key = [0.0];
        self.write_keys(
            &Batch { columns: numbers.chunks(1).collect(), weights: Some(&[weight]) },
            ranking,
            &mut key,
        );
        key[0]
    }
}

/// The outliers among `rows` that disagree, and whose sums these are.
pub(super) fn outliers(sums: &Tracks, rows: Weighted<'_>) -> Vec<usize> {
    let mut numbers = rows.members.rows(0..rows.members.len(), &mut Vec::new()).to_vec();
    for at in sums.angles() {
        for row in numbers.chunks_mut(rows.members.width()) {
            row[at] = wrap_angle(sums.gap(at, row[at]));
        }
    }
    OutlierSearch::new(sums.packing()).run(&numbers, rows.weights).to_vec()
}

impl<F: Family> Sources<'_, F> {
    /// Against the others that are no outliers, which `kept` holds.
    pub(super) fn track_residual(
        &self,
        kept: &Fusion,
        index: usize,
        numbers: &[f64],
        weight: f64,
    ) -> Result<f64> {
        let is_outlier = self.outliers.binary_search(&index).is_ok();
        let mut square =
            kept.key(numbers, if is_outlier { 0.0 } else { weight }, Ranking::Residual);
        if square.is_nan() {
            let left_out = [&self.outliers[..], &[index]].concat();
            square = match self.rows.summary_without(&self.summary, &left_out)?.sums {
                Sums::Tracks(rest) if rest.weight() > 0.0 => {
                    Fusion::new(&rest).key(numbers, 0.0, Ranking::Residual)
                }
                _ => 0.0,
            };
        }
        Ok(square.max(0.0).sqrt())
    }
}

struct TrackKeys<'a> {
    fusion: &'a Fusion,
    run: &'a Batch<'a>,
    ranking: Ranking,
    keys: &'a mut [f64],
}

impl Kernel for TrackKeys<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { fusion, run, ranking, keys } = self;
        let packing = fusion.sums.packing();
        let (d, entries) = (packing.dimension, packing.len());
        let spread =
            |matrix: &[f64]| -> Vec<L> { matrix.iter().map(|&entry| L::constant(entry)).collect() };
        let (information, covariance) = (spread(&fusion.information), spread(&fusion.covariance));
        let [mut own, mut precision, mut others, mut pivots, mut gap, mut pull] =
            [entries, entries, entries, 2 * d, d, d].map(|count| vec![L::zero(); count]);
        for start in (0..run.len()).step_by(L::LEN) {
            for (entry, column) in own.iter_mut().zip(&run.columns[d..]) {
                *entry = packing.covariance(L::load_padded(&column[start..]));
            }
            precision.copy_from_slice(&own);
            packing.invert(&mut precision, &mut pivots);
            let weight = lane_weights::<L>(run.weights, start, run.len());
            // The sum of its shares in all directions, which bounds the largest.
            let leverage = weight * packing.trace(&covariance, &precision);
            if matches!(ranking, Ranking::Share) {
                (leverage / d as f64).store_truncated(&mut keys[start..]);
                continue;
            }
            others.copy_from_slice(&information);
            add_multiple(&mut others, -weight, &precision);
            packing.invert(&mut others, &mut pivots);
            for i in 0..d {
                let mut lanes = [0.0; 8];
                let means = lanes[..L::LEN].iter_mut().zip(&run.columns[i][start..]);
                means.for_each(|(lane, &mean)| *lane = fusion.sums.gap(i, mean));
                (gap[i], pull[i]) = (L::load(&lanes), L::zero());
            }
            // Its gap from the others is their covariance times `information` times its gap from all.
            packing.add_product(&information, &gap, &mut pull);
            gap.fill(L::zero());
            packing.add_product(&others, &pull, &mut gap);
            // Halving keeps the sum of two vast variances finite.
            own.iter_mut().zip(&others).for_each(|(own, &other)| *own = *own * 0.5 + other * 0.5);
            packing.invert(&mut own, &mut pivots);
            let square = packing.quadratic(&own, &gap) * 0.5;
            L::select(leverage.below(DOMINANT), square, L::constant(f64::NAN))
                .store_truncated(&mut keys[start..]);
        }
    }
}
