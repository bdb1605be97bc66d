//! Matrices of divergences, and the nearest columns of each row.

mod answers;
mod buffer;
mod check;
mod direct;
mod embedding;
mod kernels;
mod lanes;
mod tiles;

use std::fmt;

use mutua_core::{Error, Estimate, Result};
use mutua_densities::Family;
use mutua_densities::internal::View;

use crate::{Divergence, Kind, Route};
use answers::Answer;
pub use answers::{Accuracy, Nearest, Neighbour, PairwiseMatrix};
use buffer::Buffer;
use direct::Job;
use lanes::LaneFormula;

/// The most entries that [`Pairwise::matrix`] or [`Pairwise::nearest`] allocates: 8 GiB of numbers.
pub const MOST_ENTRIES: usize = 1 << 30;

/// Whether a function of two members may have its arguments swapped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symmetry {
    /// It may, so half of a square matrix is copied from the other half.
    Symmetric,
    /// It may not.
    Directed,
}

type Function<'a, F> = &'a (dyn Fn(&F, &F) -> Result<Estimate> + Sync);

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
    rows: &'a [F],
    columns: Option<&'a [F]>,
    divergence: Divergence,
    function: Option<(Function<'a, F>, Symmetry)>,
    progress: &'a (dyn Fn(usize) + Sync),
}

impl<F> fmt::Debug for Pairwise<'_, F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Pairwise")
            .field("rows", &self.rows.len())
            .field("columns", &self.columns.unwrap_or(self.rows).len())
            .field("divergence", &self.divergence)
            .finish_non_exhaustive()
    }
}

impl<'a, F: Family> Pairwise<'a, F> {
    /// KL(rowᵢ ‖ rowⱼ).
    pub fn new(rows: &'a [F]) -> Self {
        Self {
            rows,
            columns: None,
            divergence: Divergence::new(Kind::Kl),
            function: None,
            progress: &|_| {},
        }
    }

    /// Compares the rows with these `columns` instead.
    #[must_use]
    pub fn against(self, columns: &'a [F]) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// Uses this kind of divergence: a [`Kind`], or a [`Divergence`] with its tolerance.
    #[must_use]
    pub fn with_divergence(self, divergence: impl Into<Divergence>) -> Self {
        Self { divergence: divergence.into(), function: None, ..self }
    }

    /// Uses any `function` of a row and a column, such as a distance, in place of a divergence.
    #[must_use]
    pub fn with_function(
        self,
        function: &'a (dyn Fn(&F, &F) -> Result<Estimate> + Sync),
        symmetry: Symmetry,
    ) -> Self {
        Self { function: Some((function, symmetry)), ..self }
    }

    /// Calls `progress`, from any thread, with each number of entries that has just been finished.
    #[must_use]
    pub fn with_progress(self, progress: &'a (dyn Fn(usize) + Sync)) -> Self {
        Self { progress, ..self }
    }

    /// The whole matrix.
    ///
    /// # Errors
    /// It would have more than [`MOST_ENTRIES`], or an entry has no answer; the message counts its
    /// row and column from 1.
    pub fn matrix(&self) -> Result<PairwiseMatrix> {
        let (rows, columns) = (self.rows.len(), self.columns().len());
        Error::check_limit("the number of entries", rows.saturating_mul(columns), MOST_ENTRIES)?;
        let mut entries = Buffer::zeros(rows * columns);
        let accuracy = self.matrix_into(&mut entries)?;
        Ok(PairwiseMatrix { entries, rows, columns, accuracy })
    }

    /// Writes the matrix into `entries`, row by row.
    ///
    /// # Errors
    /// `entries` has another length, or an entry has no answer.
    pub fn matrix_into(&self, entries: &mut [f64]) -> Result<Accuracy> {
        let columns = self.columns().len();
        self.check_room(entries.len(), columns)?;
        self.run(entries.chunks_mut(columns.max(1)).map(Answer::Row).collect(), Diagonal::Kept)
    }

    /// The `count` smallest entries of each row, or all if there are fewer, without holding the
    /// matrix. Equal entries come in the order of their columns.
    ///
    /// # Errors
    /// As for [`matrix`](Self::matrix), where the limit is on the size of the answer.
    pub fn nearest(&self, count: usize) -> Result<Nearest> {
        self.allocate_nearest(count.min(self.columns().len()), Diagonal::Kept)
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
        Error::check_limit("the number of neighbours", count, self.columns().len())?;
        self.fill_nearest(count, neighbours, Diagonal::Kept)
    }

    fn allocate_nearest(&self, count: usize, diagonal: Diagonal) -> Result<Nearest> {
        let rows = self.rows.len();
        Error::check_limit(
            "the number of neighbours of all rows",
            rows.saturating_mul(count),
            MOST_ENTRIES / 2,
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

    fn columns(&self) -> &'a [F] {
        self.columns.unwrap_or(self.rows)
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
        let (rows, columns) = (self.rows, self.columns());
        let members: Vec<&F> = rows.iter().chain(self.columns.unwrap_or_default()).collect();
        let views: Vec<View<'_>> = members.iter().map(|member| member.view()).collect();
        let first_column = members.len() - columns.len();
        let entry = |row: usize, column: usize| match self.function {
            Some((function, _)) => function(&rows[row], &columns[column]),
            None => self.divergence.between_views(views[row], views[first_column + column]),
        };
        let symmetry = match (self.function, self.divergence.kind()) {
            _ if self.columns.is_some() => Symmetry::Directed,
            (Some((_, symmetry)), _) => symmetry,
            (_, Kind::Kl | Kind::CrossEntropy | Kind::Renyi(_)) => Symmetry::Directed,
            _ => Symmetry::Symmetric,
        };
        // Preparing a member costs about as much as a few entries.
        let is_large =
            answers.len().saturating_mul(columns.len()) > 4 * (rows.len() + columns.len());
        let has_formulas = is_large
            && self.function.is_none()
            && self.divergence.route() == Route::Auto
            && views.iter().all(|&view| views[0].is_same_family(view));
        let formula = has_formulas.then(|| LaneFormula::new(&members, self.divergence)).flatten();
        let formula = formula.as_ref();
        let job = Job {
            entry: &entry,
            formula,
            progress: self.progress,
            columns: columns.len(),
            first_column,
            diagonal,
        };
        if has_formulas
            && let Some(embedder) = embedding::embedder(&members, &views, formula, self.divergence)
        {
            return tiles::fill(&job, &*embedder, self.divergence.tolerance(), answers);
        }
        job.fill(answers, symmetry)
    }
}

/// Whether a row may be among its own nearest columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Diagonal {
    Kept,
    Skipped,
}
