//! A smooth function of one variable, tabulated as piecewise Chebyshev series.

use std::f64::consts::PI;
use std::sync::LazyLock;

use mutua_core::{Error, Estimate, Result};
use mutua_numerics::{Lanes, Real};

const NODES: usize = 16;

/// `Tₖ` at each Chebyshev node of the first kind; row 1 is the nodes themselves.
static COSINES: LazyLock<[[f64; NODES]; NODES]> = LazyLock::new(|| {
    let angle = |node: usize| PI * (node as f64 + 0.5) / NODES as f64;
    std::array::from_fn(|k| std::array::from_fn(|node| (k as f64 * angle(node)).cos()))
});

#[derive(Debug, Clone)]
pub(super) struct Table {
    pieces: Vec<Piece>,
    /// The largest error in any piece.
    pub(super) error: f64,
}

#[derive(Debug, Clone)]
struct Piece {
    start: f64,
    /// Two divided by its width.
    stretch: f64,
    coefficients: [f64; NODES],
}

impl Table {
    /// Tabulates `function` from 0 to `end`, in pieces no wider than `widest`, to within `tolerance`
    /// or the function's own error.
    pub(super) fn new(
        end: f64,
        widest: f64,
        tolerance: f64,
        mut function: impl FnMut(f64) -> Result<Estimate>,
    ) -> Result<Self> {
        const MOST_PIECES: usize = 4096;
        let count = (end / widest).ceil().max(1.0);
        let mut spans: Vec<_> =
            (0..count as usize).rev().map(|i| (end * i as f64 / count, end / count)).collect();
        let mut table = Self { pieces: Vec::new(), error: 0.0 };
        while let Some((start, width)) = spans.pop() {
            let (mut values, mut noise) = ([0.0; NODES], 0.0_f64);
            for (value, node) in values.iter_mut().zip(COSINES[1]) {
                let estimate = function(start + 0.5 * width * (1.0 + node))?;
                (*value, noise) = (estimate.value, noise.max(estimate.error));
            }
            // Taking out a constant keeps its rounding from every other coefficient.
            let level = values[NODES / 2];
            let mut coefficients = COSINES.map(|cosines| {
                let terms =
                    values.iter().zip(cosines).map(|(value, cosine)| (value - level) * cosine);
                terms.sum::<f64>() * (2.0 / NODES as f64)
            });
            coefficients[0] = 0.5 * coefficients[0] + level;
            let tail = coefficients[NODES - 1].abs().max(0.25 * coefficients[NODES - 2].abs());
            if tail <= tolerance.max(noise) {
                table.pieces.push(Piece { start, stretch: 2.0 / width, coefficients });
                table.error = table.error.max(tail + noise);
            } else if table.pieces.len() + spans.len() < MOST_PIECES {
                spans.extend([(start + 0.5 * width, 0.5 * width), (start, 0.5 * width)]);
            } else {
                return Err(Error::ToleranceMissed { value: level, error: tail });
            }
        }
        Ok(table)
    }

    /// The values at `x`, which must be in the range. It is quickest when the lanes are close.
    #[inline(always)]
    pub(super) fn at<L: Lanes>(&self, x: L) -> L {
        let mut lanes = [0.0; 8];
        x.store(&mut lanes);
        let (mut least, mut most) = (lanes[0], lanes[0]);
        for &lane in &lanes[..L::LEN] {
            (least, most) = (Real::min(least, lane), Real::max(most, lane));
        }
        let first = self.pieces.partition_point(|piece| piece.start <= least).saturating_sub(1);
        let mut values = self.pieces[first].at(x);
        for piece in &self.pieces[first + 1..] {
            if piece.start > most {
                break;
            }
            values = L::select(x.below(piece.start), values, piece.at(x));
        }
        values
    }
}

impl Piece {
    /// Clenshaw's recurrence.
    #[inline(always)]
    fn at<L: Lanes>(&self, x: L) -> L {
        let t = (x - self.start) * self.stretch - 1.0;
        let (twice, mut next, mut after) = (t + t, L::zero(), L::zero());
        for k in (1..NODES).rev() {
            (next, after) = (twice.mul_add(next, L::constant(self.coefficients[k]) - after), next);
        }
        t.mul_add(next, L::constant(self.coefficients[0]) - after)
    }
}
