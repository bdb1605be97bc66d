//! The entropy and the log-density of each of many members.

use mutua_core::parallel::map_chunks_mut;
use mutua_core::{Error, Space, Tolerance};
use mutua_numerics::{Numbers, Real, Tracked};

use super::{Members, MembersView, RowError, invalid, row_count};
use crate::view::contains;
use crate::{Family, Operand, Precision};

/// How many parameters a thread takes at a time: few, since a row may need an integral.
const TASK_NUMBERS: usize = 4096;

impl<F: Family> Members<'_, F> {
    /// The [entropy](Family::entropy) of each member, to the default tolerance.
    ///
    /// # Errors
    /// That of the first member that has none.
    pub fn entropies(&self) -> Result<Vec<f64>, RowError> {
        self.view().entropies()
    }

    /// The [log-density](Family::ln_density) of each member at its own point. The `points` come one
    /// after another. One member serves for every point, and one point for every member.
    ///
    /// # Errors
    /// The points are not whole, or not as many as the members, or an entry of one is NaN.
    pub fn ln_densities(&self, points: &[f64]) -> Result<Vec<f64>, RowError> {
        self.view().ln_densities(points)
    }
}

impl MembersView<'_> {
    /// The error of the numbers that the table gives, as a fraction of each.
    pub fn rounding(self) -> f64 {
        // Even a sum that is taken for 1 may differ from it by two units.
        if self.table.divisors.is_empty() { 0.0 } else { 3.0 * f64::EPSILON }
    }

    /// Runs `task` on all threads, on runs of `count` values, each with its first row.
    fn fill(
        self,
        count: usize,
        task: impl Fn(usize, &mut [f64]) -> Result<(), RowError> + Sync,
    ) -> Result<Vec<f64>, RowError> {
        let length = TASK_NUMBERS.div_ceil(self.width().max(1)).next_multiple_of(8);
        let mut values = vec![f64::NAN; count];
        let tasks = map_chunks_mut(&mut values, length, |index, run| task(index * length, run));
        tasks.into_iter().collect::<Result<(), _>>().map(|()| values)
    }

    fn entropies(self) -> Result<Vec<f64>, RowError> {
        let (family, rounding) = (Tracked::formulas(self.like()), self.rounding());
        self.fill(self.len(), |first, values| {
            let (rows, mut scratch) = (first..first + values.len(), Vec::new());
            let (columns, mut errors) = (self.columns(rows.clone(), &mut scratch), values.to_vec());
            let members = Operand { rounding, ..Operand::exact(&columns) };
            if self.is_one_family()
                && !self.like().shortcuts().quick_entropies(members, [values, &mut errors])
            {
                for (at, (value, error)) in values.iter_mut().zip(&mut errors).enumerate() {
                    let entry = |column: &&[f64]| {
                        Tracked::uncertain(column[at], rounding * column[at].abs())
                    };
                    if let Some(found) =
                        family.at(&Numbers::from_iter(columns.iter().map(entry))).entropy()
                    {
                        (*value, *error) = (found.value, found.error);
                    }
                }
            }
            for ((row, value), error) in rows.zip(values).zip(errors) {
                if !error.less(Tolerance::DEFAULT.relative() * value.abs()) {
                    let found = self.member(row).view().entropy();
                    *value = found.map_err(|cause| RowError::at(row, cause))?.value;
                }
            }
            Ok(())
        })
    }

    fn ln_densities(self, points: &[f64]) -> Result<Vec<f64>, RowError> {
        let (like, support) = (self.like(), self.like().support());
        let width = support.width();
        let count = row_count(points.len(), width)?;
        if let Some(at) = points.iter().position(|x| x.is_nan()) {
            let cause = Error::invalid_parameter("point", "made of numbers", f64::NAN);
            return Err(RowError::at(at / width, cause));
        }
        if self.len() == 1 {
            return Ok(self.member(0).view().ln_densities_of(points)?);
        }
        if count != self.len() && count != 1 {
            return Err(invalid(format!("there are {} members, but {count} points", self.len())));
        }
        let point = |row: usize| &points[row.min(count - 1) * width..][..width];
        // Without a stable kernel, a univariate formula needs the rounding bound of a single call.
        let is_on_lanes = self.is_one_family()
            && like.has_fixed_support()
            && (like.has_stable_kernel() || !like.is_univariate());
        self.fill(self.len(), |first, values| {
            let rows = first..first + values.len();
            if is_on_lanes {
                let of_axis = |axis| rows.clone().map(|row| point(row)[axis]).collect();
                let coordinates: Vec<Vec<f64>> = (0..width).map(of_axis).collect();
                let (at, mut scratch) =
                    (Vec::from_iter(coordinates.iter().map(Vec::as_slice)), vec![]);
                like.ln_density_of_each(&self.columns(rows.clone(), &mut scratch), &at, values);
            }
            for (row, value) in rows.zip(values) {
                let is_inside = support == Space::LINE || contains(&support, point(row));
                if !(value.is_finite() && is_inside && self.original(row).is_none()) {
                    let found = self.member(row).view().ln_density(point(row));
                    *value = found.map_err(|cause| RowError::at(row, cause))?;
                }
            }
            Ok(())
        })
    }
}
