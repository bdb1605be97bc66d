//! The answers of many groups of rows at once, on SIMD lanes and threads, with no allocation for each.
//!
//! The rows of a group lie together, and group `g` is rows `ends[g − 1]..ends[g]`. Each function
//! gives only the answer to act on and its verdict. For all three posteriors of one group, use
//! [`Rows`](crate::Rows).
//!
//! ```
//! use mutua_learning::Options;
//! use mutua_learning::densities::Members;
//! use mutua_learning::groups::Groups;
//!
//! // Two items, each seen by two models.
//! let rows = Members::from_counts(2, vec![9.0, 1.0, 8.0, 2.0, 1.0, 19.0, 19.0, 1.0])?;
//! let items = Groups::new(&rows, None, &[2, 4])?.labels(0..2, &Options::default())?;
//! assert!((items.numbers(0)[0] - 0.85).abs() < 1e-15);
//! assert!(items.answers[1].clone()?.disagree);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bearings;
mod labels;
mod reliability;
mod tracks;

use std::ops::Range;

use mutua_core::{Error, Result, parallel};
use mutua_densities::{Family, Members, MembersView};

pub use self::bearings::{BearingAnswer, bearings};
pub use self::labels::{LabelAnswer, votes};
pub use self::reliability::{Calibration, Reliability};
pub use self::tracks::TrackAnswer;
use crate::summary::batch::{Weighted, check_sizes, cut};

/// So many groups are worth a thread.
const GROUPS_IN_TASK: usize = 512;

/// Weighted rows of one family, in groups.
#[derive(Debug, Clone, Copy)]
pub struct Groups<'a> {
    rows: Weighted<'a>,
    ends: &'a [usize],
    angles: &'a [usize],
}

/// The answers of a run of groups, counted from the first of the run.
#[derive(Debug, Clone, PartialEq)]
pub struct Answers<T> {
    /// Each group's answer, or why it has none.
    pub answers: Vec<Result<T>>,
    /// Each group's [`numbers`](Self::numbers), one group after another.
    pub all_numbers: Vec<f64>,
}

impl<T> Answers<T> {
    /// The vector that goes with a group's answer: its probabilities, or its fused parameters.
    pub fn numbers(&self, group: usize) -> &[f64] {
        let width = self.all_numbers.len() / self.answers.len();
        &self.all_numbers[group * width..][..width]
    }
}

impl<'a> Groups<'a> {
    /// `rows` in groups with these `ends`. The `weights` are 1 by default.
    ///
    /// # Errors
    /// The rows are not of one family. The answers check the weights and the ends that they use.
    pub fn new<F: Family>(
        rows: &'a Members<'_, F>,
        weights: Option<&'a [f64]>,
        ends: &'a [usize],
    ) -> Result<Self> {
        Ok(Self {
            rows: Weighted { weights, ..Weighted::new(rows.view(), None, None)? },
            ends,
            angles: &[],
        })
    }

    /// Gives soft labels the [numbers of votes](crate::Summary::add_counts) behind them.
    #[must_use]
    pub fn with_totals(self, totals: Option<&'a [f64]>) -> Self {
        Self { rows: Weighted { totals, ..self.rows }, ..self }
    }

    /// Declares these coordinates of tracks to be [angles](crate::Summary::with_angles).
    #[must_use]
    pub fn with_angles(self, angles: &'a [usize]) -> Self {
        Self { angles, ..self }
    }

    fn members(&self) -> MembersView<'a> {
        self.rows.members
    }

    fn in_tasks<T: Send>(
        &self,
        groups: Range<usize>,
        task: impl Fn(Range<usize>) -> Answers<T> + Sync,
    ) -> Result<Answers<T>> {
        let Weighted { members, weights, totals } = self.rows;
        check_layout(members.len(), &[weights, totals], self.ends, groups.clone())?;
        Ok(in_tasks(groups, task))
    }
}

/// The rows of some consecutive `groups`.
pub(crate) fn rows_of(ends: &[usize], groups: Range<usize>) -> Range<usize> {
    let start = |group: usize| group.checked_sub(1).map_or(0, |before| ends[before]);
    start(groups.start)..start(groups.end)
}

/// Passes when these `groups` lie among so many `rows`, and each column of `sizes` suits them.
pub(crate) fn check_layout(
    rows: usize,
    sizes: &[Option<&[f64]>],
    ends: &[usize],
    groups: Range<usize>,
) -> Result<()> {
    let used =
        ends.get(groups.start.saturating_sub(1)..groups.end).filter(|_| groups.start <= groups.end);
    if !used.is_some_and(|ends| ends.is_sorted() && ends.last().is_none_or(|&end| end <= rows)) {
        return Err(Error::InvalidInput(format!(
            "the groups' ends must exist, be in order, and lie within the {rows} rows"
        )));
    }
    let used = rows_of(ends, groups);
    sizes.iter().flatten().try_for_each(|sizes| match sizes.len() == rows {
        true => check_sizes("weight", Some(&sizes[used.clone()]), used.len()),
        false => check_sizes("weight", Some(sizes), rows),
    })
}

fn in_tasks<T: Send>(
    groups: Range<usize>,
    task: impl Fn(Range<usize>) -> Answers<T> + Sync,
) -> Answers<T> {
    let runs: Vec<_> = cut(groups, GROUPS_IN_TASK).collect();
    let parts = parallel::map_indices(runs.len(), |run| task(runs[run].clone()));
    let joined = parts.into_iter().reduce(|mut all, part| {
        all.answers.extend(part.answers);
        all.all_numbers.extend(part.all_numbers);
        all
    });
    joined.unwrap_or(Answers { answers: Vec::new(), all_numbers: Vec::new() })
}

/// The total weight of some `rows`, if it can be learned from.
fn weight_of(weights: Option<&[f64]>, rows: Range<usize>) -> Result<f64> {
    let weight = weights.map_or(rows.len() as f64, |weights| weights[rows].iter().sum());
    crate::summary::check_total_weight(weight).map(|()| weight)
}
