//! Matrices of divergences, and the nearest columns of each row.

mod answers;
mod buffer;
mod check;
mod direct;
mod embedding;
mod kernels;
mod operands;
mod route;
mod screen;
mod tiles;

use std::fmt;
use std::ops::Range;

use mutua_core::{Error, Estimate, Result};
use mutua_densities::{Family, Members};

use crate::Divergence;
use answers::Answer;
pub use answers::{Accuracy, Nearest, Neighbour, PairwiseMatrix};
use buffer::Buffer;
use operands::{Given, Operands};
use route::{Diagonal, Reporting};

/// The most entries that [`Pairwise::matrix`] or [`Pairwise::nearest`] allocates: 8 GiB of numbers.
pub const MAX_ENTRIES: usize = 1 << 30;

/// Whether a function of two members may have its arguments swapped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symmetry {
    /// It may, so half of a square matrix is copied from the other half.
    Symmetric,
    /// It may not.
    Directed,
}

/// Writes the entries of one row in some columns, for [`Pairwise::with_runs`]. It returns the entry
/// of the largest relative error with the least exact method, or else a column and why it failed.
pub type Runs<'a> =
    &'a (dyn Fn(usize, Range<usize>, &mut [f64]) -> Result<Estimate, (usize, Error)> + Sync);

/// What an entry is.
enum Measure<'a, F> {
    Divergence(Divergence),
    Function(&'a (dyn Fn(&F, &F) -> Result<Estimate> + Sync), Symmetry),
    Runs(Runs<'a>, Symmetry),
}

/// The divergence of every row from every column: by default KL, with the rows as the columns.
///
/// Within an exponential family most entries come from one matrix product, taken about a central
/// member. Each has a bound on its rounding, and one that misses the tolerance is found again:
/// about a nearer centre if there are many, and otherwise by the family's own formula.
/// The number of threads changes no bit of the answer.
///
/// ```
/// use mutua_densities::Normal;
/// use mutua_divergences::Pairwise;
///
/// let rows = [Normal::new(0.0, 1.0)?, Normal::new(3.0, 1.0)?, Normal::new(1.0, 1.0)?];
/// assert_eq!(Pairwise::new(&rows).matrix()?.row(0), [0.0, 4.5, 0.5]);
/// assert_eq!(Pairwise::new(&rows).nearest_others(1)?.row(0)[0].column, 2);
/// # Ok::<(), mutua_core::Error>(())
/// ```
pub struct Pairwise<'a, F> {
    rows: Given<'a, F>,
    columns: Option<Given<'a, F>>,
    measure: Measure<'a, F>,
    reporting: Reporting<'a>,
}

impl<F> fmt::Debug for Pairwise<'_, F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pairwise").finish_non_exhaustive()
    }
}

impl<'a, F: Family> Pairwise<'a, F> {
    /// KL(rowᵢ ‖ rowⱼ).
    pub fn new(rows: &'a [F]) -> Self {
        Self::starting(Given::Objects(rows))
    }

    /// The same for rows that are held as [`Members`].
    pub fn of(rows: &'a Members<'a, F>) -> Self {
        Self::starting(Given::Members(rows))
    }

    fn starting(rows: Given<'a, F>) -> Self {
        let measure = Measure::Divergence(Divergence::default());
        let reporting = Reporting { progress: &|_| {}, first_numbers: [1; 2] };
        Self { rows, columns: None, measure, reporting }
    }

    /// Compares the rows with these `columns` instead.
    #[must_use]
    pub fn against(self, columns: &'a [F]) -> Self {
        Self { columns: Some(Given::Objects(columns)), ..self }
    }

    /// The same for columns that are held as [`Members`].
    #[must_use]
    pub fn against_members(self, columns: &'a Members<'a, F>) -> Self {
        Self { columns: Some(Given::Members(columns)), ..self }
    }

    /// Uses this kind of divergence: a [`Kind`](crate::Kind), or a [`Divergence`] with its tolerance.
    #[must_use]
    pub fn with_divergence(self, divergence: impl Into<Divergence>) -> Self {
        Self { measure: Measure::Divergence(divergence.into()), ..self }
    }

    /// Uses any `function` of a row and a column, such as a distance, in place of a divergence.
    #[must_use]
    pub fn with_function(
        self,
        function: &'a (dyn Fn(&F, &F) -> Result<Estimate> + Sync),
        symmetry: Symmetry,
    ) -> Self {
        Self { measure: Measure::Function(function, symmetry), ..self }
    }

    /// The same for a function that finds a run of entries at once, by their indices.
    #[must_use]
    pub fn with_runs(self, runs: Runs<'a>, symmetry: Symmetry) -> Self {
        Self { measure: Measure::Runs(runs, symmetry), ..self }
    }

    /// Calls `progress`, from any thread, with each number of entries that has just been finished.
    #[must_use]
    pub fn with_progress(self, progress: &'a (dyn Fn(usize) + Sync)) -> Self {
        Self { reporting: Reporting { progress, ..self.reporting }, ..self }
    }

    /// Numbers the rows and the columns from these in a message, and not from 1.
    #[must_use]
    pub fn numbered_from(self, row: usize, column: usize) -> Self {
        Self { reporting: Reporting { first_numbers: [row, column], ..self.reporting }, ..self }
    }

    /// The whole matrix.
    ///
    /// # Errors
    /// It would have more than [`MAX_ENTRIES`], or an entry has no answer; the message counts its
    /// row and column from 1.
    pub fn matrix(&self) -> Result<PairwiseMatrix> {
        let (rows, columns) = (self.rows.len(), self.width());
        Error::check_limit("the number of entries", rows.saturating_mul(columns), MAX_ENTRIES)?;
        let mut entries = Buffer::zeros(rows * columns);
        let accuracy = self.matrix_into(&mut entries)?;
        Ok(PairwiseMatrix { entries, rows, columns, accuracy })
    }

    /// Writes the matrix into `entries`, row by row.
    ///
    /// # Errors
    /// `entries` has another length, or an entry has no answer.
    pub fn matrix_into(&self, entries: &mut [f64]) -> Result<Accuracy> {
        let columns = self.width();
        self.check_room(entries.len(), columns)?;
        self.run(entries.chunks_mut(columns.max(1)).map(Answer::Row).collect(), Diagonal::Kept)
    }

    /// The `count` smallest entries of each row, or all if there are fewer, without holding the
    /// matrix. Equal entries come in the order of their columns.
    ///
    /// # Errors
    /// As for [`matrix`](Self::matrix), where the limit is on the size of the answer.
    pub fn nearest(&self, count: usize) -> Result<Nearest> {
        self.allocate_nearest(count.min(self.width()), Diagonal::Kept)
    }

    /// Like [`nearest`](Self::nearest), but row `i` leaves out column `i`, which is itself.
    ///
    /// # Errors
    /// As there, or the columns are [not the rows](Self::against).
    pub fn nearest_others(&self, count: usize) -> Result<Nearest> {
        if self.columns.is_some() {
            return Err(Error::InvalidInput(
                "a row is not among the columns, so it cannot be left out".into(),
            ));
        }
        self.allocate_nearest(count.min(self.rows.len().saturating_sub(1)), Diagonal::Skipped)
    }

    /// Writes the `count` smallest entries of each row into `neighbours`, row by row.
    ///
    /// # Errors
    /// There are fewer columns than `count`, `neighbours` has another length, or an entry has no answer.
    pub fn nearest_into(&self, count: usize, neighbours: &mut [Neighbour]) -> Result<Accuracy> {
        Error::check_limit("the number of neighbours", count, self.width())?;
        self.fill_nearest(count, neighbours, Diagonal::Kept)
    }

    fn allocate_nearest(&self, count: usize, diagonal: Diagonal) -> Result<Nearest> {
        let rows = self.rows.len();
        Error::check_limit(
            "the number of neighbours of all rows",
            rows.saturating_mul(count),
            MAX_ENTRIES / 2,
        )?;
        let mut neighbours = vec![Neighbour::default(); rows * count];
        let accuracy = self.fill_nearest(count, &mut neighbours, diagonal)?;
        Ok(Nearest { neighbours, rows, count, accuracy })
    }

    fn fill_nearest(
        &self,
        count: usize,
        neighbours: &mut [Neighbour],
        diagonal: Diagonal,
    ) -> Result<Accuracy> {
        self.check_room(neighbours.len(), count)?;
        self.run(neighbours.chunks_mut(count.max(1)).map(Answer::Nearest).collect(), diagonal)
    }

    fn width(&self) -> usize {
        self.columns.as_ref().unwrap_or(&self.rows).len()
    }

    fn check_room(&self, room: usize, width: usize) -> Result<()> {
        match self.rows.len() {
            rows if rows.checked_mul(width) == Some(room) => Ok(()),
            rows => Err(Error::InvalidInput(format!(
                "the answer is {rows} × {width}, but there is room for {room}"
            ))),
        }
    }

    fn run(&self, answers: Vec<Answer<'_>>, diagonal: Diagonal) -> Result<Accuracy> {
        if answers.is_empty() {
            return Ok(Accuracy::EXACT);
        }
        let (rows, columns) = (self.rows.members()?, self.columns.as_ref().map(Given::members));
        let columns = columns.transpose()?;
        let operands = Operands::new(rows.view(), columns.as_deref().map(Members::view));
        let fill = |divergence, runs: Option<(Runs<'_>, Symmetry)>| {
            route::fill(&operands, divergence, runs, self.reporting, answers, diagonal)
        };
        match self.measure {
            Measure::Divergence(divergence) => fill(divergence, None),
            Measure::Runs(runs, symmetry) => fill(Divergence::default(), Some((runs, symmetry))),
            Measure::Function(function, symmetry) => {
                let (rows, columns) =
                    (self.rows.objects(), self.columns.as_ref().map(Given::objects));
                let columns = columns.as_deref().unwrap_or(&rows);
                let runs = |row: usize, run: Range<usize>, values: &mut [f64]| {
                    let mut accuracy = Accuracy::EXACT;
                    for (column, value) in run.zip(values) {
                        let found =
                            function(&rows[row], &columns[column]).map_err(|why| (column, why))?;
                        (*value, accuracy) = (found.value, accuracy.and(Accuracy::of(found)));
                    }
                    Ok(Estimate {
                        value: 1.0,
                        error: accuracy.relative_error,
                        method: accuracy.method,
                    })
                };
                fill(Divergence::default(), Some((&runs, symmetry)))
            }
        }
    }
}
