//! The SIMD loops that fill a tile and check it.

use mutua_numerics::{InstructionSet, Kernel, Lanes, Mask, Numbers, Real, Tracked, dispatch};

use super::embedding::Terms;

/// How many columns are packed side by side.
pub(super) const PANEL: usize = 8;
/// A number of rows that the kernels of every instruction set take without waste.
pub(super) const STRIP: usize = 12;
/// How many features are taken at once: those of a strip then stay in the first cache.
pub(super) const DEPTH: usize = 256;
/// A panel starts with the four [`Terms`] of its columns, and their features follow.
pub(super) const HEADER: usize = 4;

/// Some rows against some panels of columns.
pub(super) struct Tile<'a, 'b> {
    /// How many features a member has.
    pub(super) width: usize,
    /// The rows' features, one row after another.
    pub(super) rows: &'a [f64],
    pub(super) terms: &'a [Terms],
    pub(super) panels: &'a [f64],
    /// Where each row's entries go. The last panel may not fit whole.
    pub(super) values: &'a mut [&'b mut [f64]],
}

/// What a feature of a row and the same feature of a column add to their entry.
pub(super) trait Rule {
    /// Mark it `#[inline(always)]`.
    fn add<L: Lanes>(sum: L, of_row: L, of_column: L) -> L;
}

/// An entry as any formula of the features of its row and its column.
pub(super) trait Pairing {
    fn entry<L: Lanes>(&self, row: &[Tracked<L>], column: &[Tracked<L>]) -> Tracked<L>;
}

/// The rule of a matrix product.
pub(super) struct Multiply;

impl Rule for Multiply {
    #[inline(always)]
    fn add<L: Lanes>(sum: L, of_row: L, of_column: L) -> L {
        of_row.mul_add(of_column, sum)
    }
}

impl Tile<'_, '_> {
    /// Fills it with the two offsets plus the matrix product.
    pub(super) fn multiply(self) {
        // Twelve registers hold the sums. Each sum is made in the same order either way.
        match InstructionSet::current() {
            InstructionSet::Avx512 => self.sum::<Multiply, STRIP>(),
            _ => self.sum::<Multiply, { STRIP / 2 }>(),
        }
    }

    /// Fills it with the two offsets plus the sum of `R` over the features, for `ROWS` rows at once.
    pub(super) fn sum<R: Rule, const ROWS: usize>(self) {
        dispatch(Sums::<R, ROWS>(self, std::marker::PhantomData));
    }

    /// Fills it with `formula`, or with NaN where its rounding bound is above the relative `tolerance`.
    pub(super) fn evaluate(self, formula: &impl Pairing, tolerance: f64) {
        dispatch(Evaluation { tile: self, formula, tolerance });
    }
}

struct Sums<'a, 'b, R, const ROWS: usize>(Tile<'a, 'b>, std::marker::PhantomData<R>);

impl<R: Rule, const ROWS: usize> Kernel for Sums<'_, '_, R, ROWS> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Tile { width, rows, terms, panels, values } = self.0;
        let depth = width.div_ceil(width.div_ceil(DEPTH));
        for start in (0..width).step_by(depth) {
            let depth = depth.min(width - start);
            for (strip, values) in values.chunks_mut(ROWS).enumerate() {
                // A short strip repeats its last row.
                let (mut features, mut offsets) = ([&rows[..0]; ROWS], [0.0; ROWS]);
                for r in 0..ROWS {
                    let row = strip * ROWS + r.min(values.len() - 1);
                    (features[r], offsets[r]) =
                        (&rows[row * width + start..][..depth], terms[row].offset);
                }
                let columns = values[0].len();
                for first in (0..columns).step_by(L::LEN) {
                    let panel = &panels[first / PANEL * PANEL * (HEADER + width)..];
                    let lane = first % PANEL / L::LEN * L::LEN;
                    let (packed, _) = panel[(HEADER + start) * PANEL..].as_chunks::<PANEL>();
                    let packed = &packed[..depth];
                    let mut sums = [L::zero(); ROWS];
                    for k in 0..depth {
                        let of_column = L::load(&packed[k][lane..]);
                        for r in 0..ROWS {
                            sums[r] = R::add(sums[r], L::constant(features[r][k]), of_column);
                        }
                    }
                    let of_column = L::load(&panel[lane..]);
                    for r in 0..ROWS {
                        if let Some(values) = values.get_mut(r) {
                            let values = &mut values[first..];
                            let before = if start == 0 {
                                of_column + offsets[r]
                            } else {
                                L::load_padded(values)
                            };
                            (before + sums[r]).store_truncated(values);
                        }
                    }
                }
            }
        }
    }
}

struct Evaluation<'a, 'b, F> {
    tile: Tile<'a, 'b>,
    formula: &'a F,
    tolerance: f64,
}

impl<F: Pairing> Kernel for Evaluation<'_, '_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Tile { width, rows, panels, values, .. } = self.tile;
        let mut pair = Numbers::from_elem(Tracked::<L>::zero(), 2 * width);
        let pair = pair.as_mut_slice();
        for (row, values) in rows.chunks(width).zip(values) {
            for k in 0..width {
                pair[k] = Tracked::constant(row[k]);
            }
            for first in (0..values.len()).step_by(L::LEN) {
                let panel = &panels[first / PANEL * PANEL * (HEADER + width) + first % PANEL..];
                for k in 0..width {
                    pair[width + k] = Tracked::exact(L::load(&panel[(HEADER + k) * PANEL..]));
                }
                let Tracked { value, error } = self.formula.entry(&pair[..width], &pair[width..]);
                let trusted = error.less(value * self.tolerance);
                L::select(trusted, value, L::constant(f64::NAN))
                    .store_truncated(&mut values[first..]);
            }
        }
    }
}

/// Finds the entries of one row of a tile whose rounding may be too large for them.
pub(super) struct Check<'a> {
    pub(super) width: usize,
    /// The row's terms. As for the columns, the errors have been divided by the tolerance.
    pub(super) terms: Terms,
    /// The [`worst_terms`] of the columns.
    pub(super) worst: Terms,
    pub(super) panels: &'a [f64],
    /// The entries must keep their digits as differences from this, too.
    pub(super) ceiling: f64,
    /// Doubtful entries become NaN.
    pub(super) values: &'a mut [f64],
    pub(super) first_column: usize,
    /// Their columns are added here.
    pub(super) doubtful: &'a mut Vec<usize>,
}

impl Kernel for Check<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        const RUN: usize = 4 * PANEL;
        // Nearly all entries are large enough even for the worst column, which is quick to see.
        let (row, worst) = (self.terms, self.worst);
        let least = row.size * worst.slack + row.slack * worst.size + row.error + worst.error;
        let (low, high) = (L::constant(least), L::constant(self.ceiling - least));
        for start in (0..self.values.len()).step_by(RUN) {
            if let Some(run) = self.values[start..].first_chunk::<RUN>() {
                let mut inside = low.equal(low);
                for lane in (0..RUN).step_by(L::LEN) {
                    let value = L::load(&run[lane..]);
                    inside = inside & low.less(value) & value.less(high);
                }
                if inside.all() {
                    continue;
                }
            }
            for first in (start..self.values.len().min(start + RUN)).step_by(L::LEN) {
                self.by_column::<L>(first);
            }
        }
    }
}

impl Check<'_> {
    /// Checks the lanes from `first` on, each against its own column's terms.
    #[inline(always)]
    fn by_column<L: Lanes>(&mut self, first: usize) {
        let Terms { size, slack, error, .. } = self.terms;
        let header = &self.panels[first / PANEL * PANEL * (HEADER + self.width) + first % PANEL..];
        let end = self.values.len().min(first + L::LEN);
        let values = &mut self.values[first..end];
        let value = L::load_padded(values);
        let least = L::load(&header[PANEL..]) * slack
            + L::load(&header[2 * PANEL..]) * size
            + (L::load(&header[3 * PANEL..]) + error);
        let trusted = least.less(value.abs()) & !(-least + self.ceiling).less(value);
        if !trusted.all() {
            L::select(trusted, value, L::constant(f64::NAN)).store_truncated(values);
            note_doubtful(values, self.first_column + first, self.doubtful);
        }
    }
}

/// The largest of each term among the columns in `panels`, or NaN if one is.
pub(super) fn worst_terms(panels: &[f64], width: usize) -> Terms {
    let largest = |term: usize| {
        let panels = panels.chunks_exact(PANEL * (HEADER + width));
        let numbers = panels.flat_map(|panel| &panel[term * PANEL..][..PANEL]);
        numbers.fold(0.0, |most: f64, &own| if own > most || own.is_nan() { own } else { most })
    };
    Terms { offset: 0.0, size: largest(1), slack: largest(2), error: largest(3) }
}

#[cold]
fn note_doubtful(values: &[f64], first_column: usize, doubtful: &mut Vec<usize>) {
    doubtful.extend(
        (first_column..).zip(values).filter(|(_, value)| value.is_nan()).map(|(column, _)| column),
    );
}
