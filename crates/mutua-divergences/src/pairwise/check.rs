//! Finding the entries whose rounding may be too large for them.

use mutua_numerics::{Lanes, Mask, outlined};

use super::embedding::Terms;
use super::kernels::PANEL;

/// The least entries of a row that are accurate enough, in the columns of a panel from `lane` on.
/// Nearly all entries are above them even for the worst row of a strip, which is quick to see.
#[inline(always)]
pub(super) fn least_entry<L: Lanes>(row: Terms, header: &[[f64; PANEL]], lane: usize) -> L {
    let errors = L::load(&header[3][lane..]) + row.error;
    let errors = L::load(&header[2][lane..]).mul_add(L::constant(row.size), errors);
    L::load(&header[1][lane..]).mul_add(L::constant(row.slack), errors)
}

/// The check of some rows, each by its own terms, in the lanes from column `first` on.
pub(super) struct Check<'a> {
    pub(super) terms: &'a [Terms],
    pub(super) header: &'a [[f64; PANEL]],
    pub(super) ceiling: f64,
    pub(super) first_row: usize,
    pub(super) first: usize,
}

impl Check<'_> {
    #[cold]
    pub(super) fn run<L: Lanes>(self, values: &mut [&mut [f64]], doubtful: &mut Vec<[usize; 2]>) {
        outlined!(L, {
            for (r, (values, &terms)) in values.iter_mut().zip(self.terms).enumerate() {
                let least = least_entry::<L>(terms, self.header, self.first % PANEL);
                let value = L::load_padded(&values[self.first..]);
                let trusted = least.less(value.abs()) & !(-least + self.ceiling).less(value);
                if !trusted.all() {
                    let place = [self.first_row + r, self.first];
                    store_doubtful(value, trusted, place, values, doubtful);
                }
            }
        })
    }
}

/// Stores `value` in a row from a column on, but NaN in the lanes that are not `trusted`.
#[inline(always)]
pub(super) fn store_doubtful<L: Lanes>(
    value: L,
    trusted: L::Mask,
    [row, first]: [usize; 2],
    values: &mut [f64],
    doubtful: &mut Vec<[usize; 2]>,
) {
    L::select(trusted, value, L::constant(f64::NAN)).store_truncated(&mut values[first..]);
    for (column, value) in values.iter().enumerate().skip(first).take(L::LEN) {
        if value.is_nan() {
            doubtful.push([row, column]);
        }
    }
}
