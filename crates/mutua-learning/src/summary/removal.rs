//! Taking rows out of a summary: gradually, or one at a time.

use mutua_core::{Error, Result};
use mutua_densities::{Family, Members};

use super::batch::{Weighted, check_size};
use super::{Memo, NEGLIGIBLE_WEIGHT, Summary, Sums, no_rows};

impl<F: Family> Summary<F> {
    /// Multiplies the weight of every row so far by `factor`. Called before each new row, it makes a
    /// stream forget its past at a geometric rate.
    ///
    /// # Errors
    /// The factor is not between 0 and 1.
    pub fn forget(&mut self, factor: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&factor) {
            return Err(Error::invalid_parameter("forgetting factor", "between 0 and 1", factor));
        }
        if self.weight() * factor < NEGLIGIBLE_WEIGHT {
            *self = Self { rows: self.rows, ..self.emptied() };
        } else {
            self.weight = self.weight.scaled(factor);
            self.sums.reweigh(factor);
            self.memo = Memo::default();
            self.largest_sizes.iter_mut().for_each(|size| *size *= factor);
        }
        Ok(())
    }

    /// Takes out a row that was added, and that now has this `weight`. The sums keep the absolute
    /// rounding that they had with it.
    ///
    /// # Errors
    /// The sums cannot have held that row; or it outweighs the rest a million times, so that
    /// subtracting it would leave them few digits. Then nothing is changed.
    pub fn remove(&mut self, row: &F, weight: f64) -> Result<()> {
        self.check_row(row)?;
        check_size("weight", weight)?;
        let members = Members::of(std::slice::from_ref(row))?;
        self.subtract(
            Weighted { members: members.view(), weights: Some(&[weight]), totals: None },
            0,
        )
    }

    /// [Removes](Self::remove) one `row` of `all`.
    pub(crate) fn subtract(&mut self, all: Weighted<'_>, row: usize) -> Result<()> {
        const MIN_SHARE_LEFT: f64 = 1e-6;
        let (parameters, weight) = (all.members.parameters(row), all.weight(row));
        let mut rest = Self { memo: Memo::default(), ..self.clone() };
        rest.rows = self.rows.checked_sub(1).ok_or_else(no_rows)?;
        rest.weight = self.weight - weight.into();
        if rest.rows == 0 && rest.weight().abs() <= 1e-9 * weight {
            *self = self.emptied();
            return Ok(());
        }
        match &mut rest.sums {
            Sums::Pooled(pooled) => pooled.remove(self.like.view(), &parameters, weight)?,
            Sums::Kept(rows) => {
                if rows.withdraw(&parameters, weight) > 0.0 {
                    return Err(Error::InvalidInput("the row is not among the summary's".into()));
                }
            }
            sums => {
                sums.subtract(self.like.view(), self.sums.of(all, row..row + 1, &mut Vec::new()))
            }
        }
        rest.largest_sizes = self.sums.sizes(self.weight());
        for (largest, &earlier) in rest.largest_sizes.iter_mut().zip(&self.largest_sizes) {
            *largest = largest.max(earlier);
        }
        let mut sizes = rest.sums.sizes(rest.weight()).into_iter().zip(&rest.largest_sizes);
        if !(rest.is_valid() && sizes.all(|(size, largest)| size >= MIN_SHARE_LEFT * largest)) {
            return Err(Error::Undefined(
                "the row cannot be subtracted: it was never added, or it swamps the other rows' \
                 digits; summarise them afresh"
                    .into(),
            ));
        }
        *self = rest;
        Ok(())
    }
}
