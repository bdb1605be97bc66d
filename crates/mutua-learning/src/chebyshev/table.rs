//! A smooth function of one variable, tabulated as piecewise Chebyshev series where it is asked for.

use std::f64::consts::PI;
use std::sync::{LazyLock, OnceLock};

use mutua_numerics::{Lanes, Real};

use super::series_at;

const NODES: usize = 20;

/// `Tₖ` at each Chebyshev node of the first kind; row 1 is the nodes themselves.
static COSINES: LazyLock<[[f64; NODES]; NODES]> = LazyLock::new(|| {
    let angle = |node: usize| PI * (node as f64 + 0.5) / NODES as f64;
    std::array::from_fn(|k| std::array::from_fn(|node| (k as f64 * angle(node)).cos()))
});

/// A function that is worth tabulating.
pub(crate) trait Smooth {
    fn sample(&self, x: f64) -> Sample;
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Sample {
    /// NaN if the function has none.
    pub(crate) value: f64,
    /// The absolute error accepted in the table there.
    pub(crate) accepted: f64,
}

impl Sample {
    pub(crate) const MISSING: Self = Self { value: f64::NAN, accepted: f64::NAN };
}

/// The range is cut into equal cells, and each is filled when it is first read. What it holds does not
/// depend on who reads it first, so threads may share a table.
#[derive(Debug)]
pub(crate) struct Table<S> {
    pub(crate) function: S,
    end: f64,
    cells: Vec<OnceLock<Vec<Piece>>>,
}

#[derive(Debug)]
struct Piece {
    start: f64,
    /// Two divided by its width.
    stretch: f64,
    coefficients: [f64; NODES],
}

impl<S: Smooth> Table<S> {
    /// Of `function` from 0 to `end`, in cells no wider than `widest`.
    pub(crate) fn new(function: S, end: f64, widest: f64) -> Self {
        let cells = (0..(end / widest).ceil().max(1.0) as usize).map(|_| OnceLock::new()).collect();
        Self { function, end, cells }
    }

    /// The values at `x`, taken as the end where it is past that. It is quickest for close lanes.
    #[inline(always)]
    pub(crate) fn at<L: Lanes>(&self, x: L) -> L {
        let (x, mut lanes) = (x.min(L::constant(self.end)), [0.0; 8]);
        x.store(&mut lanes);
        let (mut least, mut most) = (lanes[0], lanes[0]);
        for &lane in &lanes[..L::LEN] {
            (least, most) = (Real::min(least, lane), Real::max(most, lane));
        }
        let cell_of =
            |x: f64| ((x / self.end * self.cells.len() as f64) as usize).min(self.cells.len() - 1);
        let mut values = None;
        for cell in cell_of(least)..cell_of(most) + 1 {
            let pieces = self.cells[cell].get_or_init(|| self.fill(cell));
            let first = pieces.partition_point(|piece| piece.start <= least).saturating_sub(1);
            for piece in &pieces[first..] {
                values = Some(match values {
                    None => piece.at(x),
                    Some(_) if piece.start > most => break,
                    Some(earlier) => L::select(x.below(piece.start), earlier, piece.at(x)),
                });
            }
        }
        values.unwrap_or(L::constant(f64::NAN))
    }

    /// Halves the cell until each part's series converges. If one does not, the cell holds NaN.
    #[cold]
    fn fill(&self, cell: usize) -> Vec<Piece> {
        const MOST_HALVINGS: i32 = 12;
        let whole = self.end / self.cells.len() as f64;
        let (mut spans, mut pieces) = (vec![(cell as f64 * whole, whole)], Vec::new());
        while let Some((start, width)) = spans.pop() {
            let samples =
                COSINES[1].map(|node| self.function.sample(start + 0.5 * width * (1.0 + node)));
            // Taking out a constant keeps its rounding from every other coefficient.
            let Sample { value: level, accepted } = samples[NODES / 2];
            let mut coefficients = COSINES.map(|cosines| {
                let terms = samples
                    .iter()
                    .zip(cosines)
                    .map(|(sample, cosine)| (sample.value - level) * cosine);
                terms.sum::<f64>() * (2.0 / NODES as f64)
            });
            coefficients[0] = 0.5 * coefficients[0] + level;
            let tail = 0.5 * coefficients[NODES - 1].abs() + 0.125 * coefficients[NODES - 2].abs();
            if tail <= accepted {
                pieces.push(Piece { start, stretch: 2.0 / width, coefficients });
            } else if tail.is_finite() && width > whole * 0.5_f64.powi(MOST_HALVINGS) {
                spans.extend([(start + 0.5 * width, 0.5 * width), (start, 0.5 * width)]);
            } else {
                return vec![Piece {
                    start: cell as f64 * whole,
                    stretch: 0.0,
                    coefficients: [f64::NAN; NODES],
                }];
            }
        }
        pieces
    }
}

impl Piece {
    #[inline(always)]
    fn at<L: Lanes>(&self, x: L) -> L {
        series_at(&self.coefficients, (x - self.start) * self.stretch - 1.0)
    }
}
