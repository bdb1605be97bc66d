//! A piecewise Chebyshev table, filled where it is read.

use std::sync::OnceLock;

use mutua_numerics::{Lanes, Real};

use super::{MAX_DEGREE, Series};

/// A function that needs parts narrower than 2⁻¹² of a cell is not smooth.
const MAX_HALVINGS: i32 = 12;

/// A function that is worth a [`Table`].
pub trait Smooth {
    /// Its value at `x`, which may be at either end of the table.
    fn sample(&self, x: f64) -> Sample;
}

/// One value of a [`Smooth`] function.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    /// NaN if the function has none.
    pub value: f64,
    /// The absolute error accepted in the table there.
    pub accepted: f64,
}

impl Sample {
    /// The function has no value.
    pub const MISSING: Self = Self { value: f64::NAN, accepted: f64::NAN };
}

/// A function on equal cells, each of which is fitted when it is first read. What a cell holds does
/// not depend on who reads it first, so threads may share a table.
#[derive(Debug)]
pub struct Table<S> {
    /// What is tabulated.
    pub function: S,
    end: f64,
    cells: Vec<OnceLock<Vec<Series>>>,
}

impl<S: Smooth> Table<S> {
    /// Of `function` from 0 to `end`, in cells no wider than `widest`.
    pub fn new(function: S, end: f64, widest: f64) -> Self {
        let cells = (0..(end / widest).ceil().max(1.0) as usize).map(|_| OnceLock::new()).collect();
        Self { function, end, cells }
    }

    /// The values at `x`, taken as the end where it is past that, and NaN in a cell that could not
    /// be fitted. It is quickest for close lanes.
    #[inline(always)]
    pub fn at<L: Lanes>(&self, x: L) -> L {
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
            let parts = self.cells[cell].get_or_init(|| self.fill(cell));
            let first = parts.partition_point(|part| part.span[0] <= least).saturating_sub(1);
            for part in &parts[first..] {
                values = Some(match values {
                    None => part.at(x),
                    Some(_) if part.span[0] > most => break,
                    Some(earlier) => L::select(x.below(part.span[0]), earlier, part.at(x)),
                });
            }
        }
        values.unwrap_or(L::constant(f64::NAN))
    }

    /// Halves the cell until the series of each part converges.
    #[cold]
    fn fill(&self, cell: usize) -> Vec<Series> {
        let whole = [cell, cell + 1].map(|edge| self.end * edge as f64 / self.cells.len() as f64);
        let (mut spans, mut parts) = (vec![(whole, 0)], Vec::new());
        while let Some((span @ [low, high], halvings)) = spans.pop() {
            let middle = low.midpoint(high);
            let Sample { value, accepted } = self.function.sample(middle);
            let mut function =
                |x: f64| if x == middle { value } else { self.function.sample(x).value };
            match Series::fit(span, accepted, &mut function) {
                Some(series) => parts.push(series),
                None if value.is_finite() && halvings < MAX_HALVINGS => {
                    spans.extend([([middle, high], halvings + 1), ([low, middle], halvings + 1)]);
                }
                None => return vec![Series::through(whole, &[f64::NAN; MAX_DEGREE + 1])],
            }
        }
        parts
    }
}
