//! Nodes `z = sinh(v + 0.003 sinh 3v)` for evenly spaced `v`: a double-exponential map whose second
//! stage starts late, so that the bulk of an integrand is left nearly undistorted.

use std::sync::{LazyLock, OnceLock};

use super::{MAX_HALVINGS, RUN, Trapezoid};

/// The largest `v`. There `z` is about 1e18, and a Cauchy's tail has fallen below rounding.
const REACH: f64 = 3.4;
/// The fewest and the most runs of nodes in a first pass. With fewer, the map itself is not resolved.
const MIN_SIZE: usize = 7;
const MAX_SIZE: usize = 144;

/// Distances are binned by their exponent and four more bits, from ⅛ up.
const BIN_SHIFT: u32 = 52 - 4;
const FIRST_BIN: u64 = 0.125_f64.to_bits() >> BIN_SHIFT;

/// The nodes of one pass, and the logarithms of their weights.
pub(super) struct Table {
    pub(super) z: Vec<f64>,
    pub(super) ln_weights: Vec<f64>,
}

/// `z` and `dz/dv`.
fn map(v: f64) -> (f64, f64) {
    let cube = (3.0 * v).exp();
    let u = v + 0.0015 * (cube - cube.recip());
    let z = u.sinh();
    (z, (1.0 + z * z).sqrt() * (1.0 + 0.0045 * (cube + cube.recip())))
}

fn bin(distance: f64) -> usize {
    ((distance.max(0.125).to_bits() >> BIN_SHIFT) - FIRST_BIN) as usize
}

impl Table {
    pub(super) fn even() -> &'static Self {
        static EVEN: LazyLock<Table> = LazyLock::new(|| Table {
            z: (0..Trapezoid::BATCH).map(|k| k as f64).collect(),
            ln_weights: vec![0.0; Trapezoid::BATCH],
        });
        &EVEN
    }

    /// The nodes that the last of these `halvings` adds to a first pass of `size` runs. The weights
    /// are those of the first pass.
    pub(super) fn graded(size: usize, halvings: usize) -> &'static Self {
        static TABLES: [[OnceLock<Table>; MAX_HALVINGS + 1]; MAX_SIZE + 1] =
            [const { [const { OnceLock::new() }; _] }; _];
        TABLES[size][halvings].get_or_init(|| {
            let (count, density) = (size * RUN, 1 << halvings.saturating_sub(1));
            let (step, shift) = (2.0 * REACH / count as f64, if halvings > 0 { 0.5 } else { 0.0 });
            let node = |index: usize| {
                let place = (index as f64 + shift) / density as f64 - 0.5 * (count - 1) as f64;
                let (z, slope) = map(place * step);
                (z, (step * slope).ln())
            };
            let (z, ln_weights) = (0..count * density).map(node).unzip();
            Self { z, ln_weights }
        })
    }

    /// The least size whose step in `v` is at most `step`. Sizes are rounded up to four significant
    /// bits, so that few tables are built.
    #[inline]
    pub(super) fn size_for(step: f64) -> Option<usize> {
        let runs = 2.0 * REACH / RUN as f64 / step;
        let size = (runs < MAX_SIZE as f64).then(|| (runs as usize + 1).max(MIN_SIZE))?;
        let spare = (1 << size.ilog2().saturating_sub(3)) - 1;
        Some((size + spare) & !spare)
    }

    /// The first node and the count of whole runs that reach past both ends, as far as there are any.
    #[inline]
    pub(super) fn covering(size: usize, [low, high]: [f64; 2]) -> (usize, usize) {
        /// For each bin, a fraction of the reach at which `z` is past it. Inverting the map for
        /// each integral would take a tenth of its time.
        static PAST: LazyLock<Vec<f64>> = LazyLock::new(|| {
            let mut past = Vec::new();
            for fraction in (1..=256).map(|k| f64::from(k) / 256.0) {
                past.resize(bin(map(fraction * REACH).0), fraction);
            }
            past
        });
        let (all, past) = (size * RUN, &*PAST);
        let within = |z: f64| (past.get(bin(z)).unwrap_or(&1.0) * (all / 2) as f64 + 0.5) as usize;
        let (low, high) = (all / 2 - within(-low), all / 2 + within(high));
        let count = (high - low + 2).next_multiple_of(RUN).min(all);
        ((low + high).saturating_sub(count).div_ceil(2).min(all - count), count)
    }
}
