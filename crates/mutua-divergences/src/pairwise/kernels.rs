//! The SIMD loops that fill a tile.

use mutua_numerics::{InstructionSet, Kernel, Lanes, Mask, Numbers, Real, Tracked, dispatch};

use super::check::{Check, least_entry, store_doubtful};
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
    /// The rows' terms. As for the columns, the errors have been divided by the tolerance.
    pub(super) terms: &'a [Terms],
    pub(super) panels: &'a [f64],
    /// Where each row's entries go. The last panel may not fit whole.
    pub(super) values: &'a mut [&'b mut [f64]],
    /// The entries must keep their digits as differences from this, too.
    pub(super) ceiling: f64,
    /// An entry whose rounding may be too large for it becomes NaN, and its row and column go here.
    pub(super) doubtful: &'a mut Vec<[usize; 2]>,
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
        match (self.width, InstructionSet::current()) {
            (1, _) => dispatch(Narrow::<1>(self)),
            (2, _) => dispatch(Narrow::<2>(self)),
            (4, _) => dispatch(Narrow::<4>(self)),
            // Twelve registers hold the sums. Each sum is made in the same order either way.
            (_, InstructionSet::Avx512) => self.sum::<Multiply, STRIP>(),
            _ => self.sum::<Multiply, { STRIP / 2 }>(),
        }
    }

    /// Fills it with the two offsets plus the sum of `R` over the features, for `ROWS` rows at once.
    pub(super) fn sum<R: Rule, const ROWS: usize>(self) {
        dispatch(Sums::<R, ROWS>(self, std::marker::PhantomData));
    }

    /// Fills it with `formula`, whose rounding bound must be within the relative `tolerance`.
    pub(super) fn evaluate(self, formula: &impl Pairing, tolerance: f64) {
        dispatch(Evaluation { tile: self, formula, tolerance });
    }
}

struct Sums<'a, 'b, R, const ROWS: usize>(Tile<'a, 'b>, std::marker::PhantomData<R>);

impl<R: Rule, const ROWS: usize> Kernel for Sums<'_, '_, R, ROWS> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Tile { width, rows, terms, panels, values, ceiling, doubtful } = self.0;
        let (depth, columns) = (width.div_ceil(width.div_ceil(DEPTH)), values[0].len());
        let panels = panels.as_chunks::<PANEL>().0.chunks_exact(HEADER + width);
        let mut features = vec![[0.0; ROWS]; depth];
        for start in (0..width).step_by(depth) {
            let end = width.min(start + depth);
            for (strip, values) in values.chunks_mut(ROWS).enumerate() {
                let (first_row, count) = (strip * ROWS, values.len());
                let terms = &terms[first_row..][..count];
                // Side by side, the rows need one register for their address. A short strip repeats its last.
                for r in 0..ROWS {
                    let own = &rows[(first_row + r.min(count - 1)) * width..][start..end];
                    features.iter_mut().zip(own).for_each(|(all, &feature)| all[r] = feature);
                }
                let worst = Terms::worst(terms);
                for (index, panel) in panels.clone().take(columns.div_ceil(PANEL)).enumerate() {
                    let (header, packed) = (&panel[..HEADER], &panel[HEADER..][start..end]);
                    for lane in (0..PANEL).step_by(L::LEN) {
                        let first = index * PANEL + lane;
                        if first >= columns {
                            break;
                        }
                        let sums = sums::<L, R, ROWS>(&features, packed, lane);
                        let least = least_entry::<L>(worst, header, lane);
                        let mut trusted = least.equal(least);
                        for ((values, sum), terms) in values.iter_mut().zip(&sums).zip(terms) {
                            let offsets =
                                (start == 0).then_some((&header[0][lane..], terms.offset));
                            let Some(whole) = values.get_mut(first..first + L::LEN) else {
                                add_to_last(&mut values[first..], sum, offsets);
                                trusted = trusted & !trusted;
                                continue;
                            };
                            let before = match offsets {
                                Some((of_columns, of_row)) => L::load(of_columns) + of_row,
                                None => L::load(whole),
                            };
                            let value = before + L::load(sum);
                            value.store(whole);
                            trusted = trusted & least.less(value);
                        }
                        if end == width && !(trusted.all() && ceiling == f64::INFINITY) {
                            Check { terms, header, ceiling, first_row, first }
                                .run::<L>(values, doubtful);
                        }
                    }
                }
            }
        }
    }
}

/// Adds `sums` to the offsets of the columns and the row, or else to the entries so far, where too
/// few columns are left to fill the lanes.
#[cold]
fn add_to_last(values: &mut [f64], sums: &[f64], offsets: Option<(&[f64], f64)>) {
    for (lane, (value, sum)) in values.iter_mut().zip(sums).enumerate() {
        *value = offsets.map_or(*value, |(of_columns, of_row)| of_columns[lane] + of_row) + sum;
    }
}

/// A product of so few features that those of a panel stay in registers while the rows go by.
struct Narrow<'a, 'b, const WIDTH: usize>(Tile<'a, 'b>);

impl<const WIDTH: usize> Kernel for Narrow<'_, '_, WIDTH> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Tile { rows, terms, panels, values, ceiling, doubtful, .. } = self.0;
        let (rows, columns) = (rows.as_chunks::<WIDTH>().0, values[0].len());
        let panels = panels.as_chunks::<PANEL>().0;
        let worst = Terms::worst(terms);
        for first in (0..columns).step_by(L::LEN) {
            let panel = &panels[first / PANEL * (HEADER + WIDTH)..][..HEADER + WIDTH];
            let (header, lane) = (&panel[..HEADER], first % PANEL / L::LEN * L::LEN);
            let (offsets, mut of_columns) = (L::load(&header[0][lane..]), [L::zero(); WIDTH]);
            for k in 0..WIDTH {
                of_columns[k] = L::load(&panel[HEADER + k][lane..]);
            }
            let least = least_entry::<L>(worst, header, lane);
            let mut trusted = least.equal(least);
            for ((values, of_row), terms) in values.iter_mut().zip(rows).zip(terms) {
                let mut value = offsets + terms.offset;
                for k in 0..WIDTH {
                    value = Multiply::add(value, L::constant(of_row[k]), of_columns[k]);
                }
                match values.get_mut(first..first + L::LEN) {
                    Some(whole) => value.store(whole),
                    None => value.store_truncated(&mut values[first..]),
                }
                trusted = trusted & least.less(value);
            }
            if !(trusted.all() && ceiling == f64::INFINITY) {
                Check { terms, header, ceiling, first_row: 0, first }.run::<L>(values, doubtful);
            }
        }
    }
}

/// The sums of some rows with the columns of a panel from `lane` on.
#[inline(always)]
fn sums<L: Lanes, R: Rule, const ROWS: usize>(
    of_rows: &[[f64; ROWS]],
    of_columns: &[[f64; PANEL]],
    lane: usize,
) -> [[f64; PANEL]; ROWS] {
    let mut sums = [L::zero(); ROWS];
    for (of_rows, of_columns) in of_rows.iter().zip(of_columns) {
        let of_column = L::load(&of_columns[lane..]);
        for r in 0..ROWS {
            sums[r] = R::add(sums[r], L::constant(of_rows[r]), of_column);
        }
    }
    let mut stored = [[0.0; PANEL]; ROWS];
    for r in 0..ROWS {
        sums[r].store(&mut stored[r]);
    }
    stored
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
        let Tile { width, rows, panels, values, doubtful, .. } = self.tile;
        let mut pair = Numbers::from_elem(Tracked::<L>::zero(), 2 * width);
        let pair = pair.as_mut_slice();
        for (r, (row, values)) in rows.chunks(width).zip(values).enumerate() {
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
                if trusted.all() {
                    value.store_truncated(&mut values[first..]);
                } else {
                    store_doubtful(value, trusted, [r, first], values, doubtful);
                }
            }
        }
    }
}
