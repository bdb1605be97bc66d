//! Nodes that are even in the bulk and spread doubly exponentially into the tails.

use std::ops::Range;
use std::sync::OnceLock;

use super::sums::RUN;

/// How many nodes there are on each side of the centre, from the coarsest table to the finest.
pub(super) const HALF_COUNTS: [u16; 16] =
    [28, 32, 36, 40, 48, 56, 64, 76, 88, 104, 128, 160, 208, 288, 400, 576];
/// The range of `v`, at whose ends the nodes are about 1e17 scales out.
pub(super) const REACH: f64 = 3.4;

/// Distances from the centre fall into bins by their exponent and this many more bits.
const BIN_BITS: u32 = 4;
const BINS: usize = 64 << BIN_BITS;
const BIN_SHIFT: u32 = 52 - BIN_BITS;
/// The first bin holds every distance up to about this.
const NEAREST: u64 = 0.125_f64.to_bits() >> BIN_SHIFT;

/// The nodes `sinh(v + 0.003 sinh 3v)` for evenly spaced `v`, and the logarithms of their weights.
pub(super) struct Table {
    pub(super) nodes: Vec<f64>,
    pub(super) ln_weights: Vec<f64>,
    /// For each bin, how many positive nodes come before its end. A search would take a tenth of
    /// the time of the integral.
    within: Vec<u16>,
}

impl Table {
    #[inline]
    pub(super) fn get(level: usize) -> &'static Self {
        static TABLES: [OnceLock<Table>; HALF_COUNTS.len()] = [const { OnceLock::new() }; _];
        TABLES[level].get_or_init(|| Self::new(HALF_COUNTS[level]))
    }

    fn new(half_count: u16) -> Self {
        let half = f64::from(half_count);
        let step = REACH / half;
        let node = |index: u16| {
            let v = (f64::from(index) + 0.5 - half) * step;
            let u = v + 0.003 * (3.0 * v).sinh();
            (u.sinh(), (step * u.cosh() * (1.0 + 0.009 * (3.0 * v).cosh())).ln())
        };
        let (nodes, ln_weights): (Vec<f64>, _) = (0..2 * half_count).map(node).unzip();
        let within = |bin: u64| {
            let end = f64::from_bits((NEAREST + bin + 1) << BIN_SHIFT);
            nodes[half_count.into()..].partition_point(|&node| node < end) as u16
        };
        Self { within: (0..BINS as u64).map(within).collect(), nodes, ln_weights }
    }

    /// Whole runs of nodes that reach past both of these ends, as far as there are any.
    #[inline]
    pub(super) fn covering(&self, [low, high]: [f64; 2]) -> Range<usize> {
        let within = |distance: f64| {
            let bin = (distance.max(0.125).to_bits() >> BIN_SHIFT) - NEAREST;
            usize::from(self.within[(bin as usize).min(BINS - 1)])
        };
        let all = self.nodes.len();
        let (low, high) = (all / 2 - within(-low), all / 2 + within(high));
        let count = (high - low + 2).next_multiple_of(RUN).min(all);
        let first = (low + high).saturating_sub(count).div_ceil(2).min(all - count);
        first..first + count
    }
}
