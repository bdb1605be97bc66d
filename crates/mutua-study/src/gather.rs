//! From a table's batches to a [`Study`].

use std::collections::BTreeMap;

use mutua_core::Error;
use mutua_densities::{Categorical, Distribution, RowError};
use mutua_learning::{Summary, faded_weights};

use crate::dictionary::Dictionary;
use crate::failure::{Failure, Result};
use crate::kept::{Kept, add_to, mismatch};
use crate::study::Store;
use crate::table::{self, Batch, Data, Reading, Source};
use crate::timer::Timer;
use crate::{Options, Study};

/// Groups are numbered in 32 bits.
const MAX_GROUPS: usize = u32::MAX as usize;

/// A batch, after the work that needs no other.
enum Part {
    Rows(Box<Batch>),
    /// Of rows that are neither grouped nor kept, made while they were in the cache.
    Summary(Box<Summary<Distribution>>),
}

struct Gathering<'a> {
    options: &'a Options,
    angles: &'a [usize],
    names: Dictionary,
    first_lines: Vec<u64>,
    failures: BTreeMap<usize, Failure>,
    /// The group of each row that is kept.
    groups: Vec<u32>,
    kept: Option<Kept>,
    summaries: Vec<Summary<Distribution>>,
}

impl Study {
    /// Reads a table. Rows stream through in constant memory under
    /// [`no_diagnostics`](Options::no_diagnostics), if their family is exponential.
    ///
    /// # Errors
    /// The table is bad or ambiguous, or an option does not suit it. A bad row of a grouped table
    /// fails only its group, in the [`Report`](crate::Report).
    pub fn read(source: &dyn Source, options: &Options) -> Result<Self> {
        options.check()?;
        let angles: Vec<_> = options.wrap.iter().map(|number| number - 1).collect();
        let (names, first_lines, failures, groups, kept, summaries) = Default::default();
        let mut gathering = Gathering {
            options,
            angles: &angles,
            names,
            first_lines,
            failures,
            groups,
            kept,
            summaries,
        };
        let timer = Timer::default();
        let prepare = |batch| timer.computing_beside_others(|| prepare(batch, options, &angles));
        let take = |part| match part {
            Part::Rows(batch) if keeps(&batch, options) => gathering.keep(*batch),
            Part::Rows(batch) => timer.computing(|| gathering.summarise(&batch)),
            Part::Summary(later) => timer.computing(|| gathering.append(*later)),
        };
        let reading =
            table::read(source, &options.table, &options.request(&angles), prepare, take)?;
        let study = timer.computing(|| gathering.finish(reading))?;
        Ok(Self { compute_time: timer.spent(), ..study })
    }
}

/// Whether the rows are kept: for the diagnostics, or because no summary could give their answer.
fn keeps(batch: &Batch, options: &Options) -> bool {
    let needs_rows = !batch.shapes.is_empty()
        || !batch.moderators.is_empty()
        || matches!(batch.data, Data::Votes(_));
    needs_rows || !options.no_diagnostics
}

/// No rows yet, set up for those of `data`. Votes are for one of so many `classes`.
fn empty_summary(
    data: &Data,
    options: &Options,
    angles: &[usize],
    classes: usize,
) -> Result<Summary<Distribution>> {
    let mut summary = match data {
        Data::Members(members) => Summary::new(members.like()),
        Data::Bearings { concentration, .. } => Summary::of_bearings(*concentration)?,
        Data::Votes(_) => {
            Summary::new(&Categorical::new(&vec![1.0 / classes as f64; classes])?.into())
        }
    };
    if let Some(count) = options.table.smooth {
        summary = summary.with_smoothing(count)?;
    }
    if angles.is_empty() {
        return Ok(summary);
    }
    summary.with_angles(angles).map_err(|error| Failure::from(error).at("--wrap"))
}

fn prepare(mut batch: Batch, options: &Options, angles: &[usize]) -> Result<Part> {
    if keeps(&batch, options) || !batch.groups.is_empty() || batch.is_empty() {
        return Ok(Part::Rows(batch.into()));
    }
    if let Some(factor) = options.forget {
        batch.weights = faded_weights((0..batch.len()).map(|row| batch.weight(row)), factor);
    }
    let mut summary = empty_summary(&batch.data, options, angles, 0)?;
    add_to(&mut summary, &batch.data, 0..batch.len(), &batch.weights, &batch.totals)?;
    Ok(Part::Summary(summary.into()))
}

impl Gathering<'_> {
    /// Puts the group of each row of `batch` after those in `groups`, and notes the groups that fail.
    fn number_groups(&mut self, batch: &Batch) -> Result<()> {
        Error::check_limit(
            "the number of groups",
            self.names.len() + batch.len() + batch.bad_rows.len(),
            MAX_GROUPS,
        )?;
        let mut bad_rows = batch.bad_rows.iter().peekable();
        for row in 0..=batch.groups.len() {
            while let Some(bad) = bad_rows.next_if(|bad| bad.before <= row) {
                self.failures
                    .entry(self.names.number(&bad.group))
                    .or_insert_with(|| bad.failure.clone());
                self.first_lines.resize(self.names.len(), bad.line);
            }
            if row < batch.groups.len() {
                self.groups.push(self.names.number(batch.groups.get(row)) as u32);
                self.first_lines.resize(self.names.len(), batch.lines[row]);
            }
        }
        Ok(())
    }

    fn keep(&mut self, batch: Batch) -> Result<()> {
        self.number_groups(&batch)?;
        match &mut self.kept {
            _ if batch.is_empty() => {}
            Some(kept) => kept.append(&batch)?,
            None => self.kept = Some(Kept::new(batch)),
        }
        Ok(())
    }

    fn append(&mut self, later: Summary<Distribution>) -> Result<()> {
        let Some(summary) = self.summaries.first_mut() else {
            self.summaries.push(later);
            return Ok(());
        };
        if let Some(factor) = self.options.forget {
            summary.forget(factor.powf(later.rows() as f64))?;
        }
        Ok(summary.merge(&later)?)
    }

    /// Adds each run of rows that share a group to that group's summary.
    fn summarise(&mut self, batch: &Batch) -> Result<()> {
        self.number_groups(batch)?;
        if !batch.is_empty() {
            self.summaries.resize(
                self.names.len(),
                empty_summary(&batch.data, self.options, self.angles, 0)?,
            );
        }
        let (groups, mut start) = (std::mem::take(&mut self.groups), 0);
        for run in groups.chunk_by(|one, next| one == next && self.options.forget.is_none()) {
            let summary = &mut self.summaries[run[0] as usize];
            self.options.forget.map_or(Ok(()), |factor| summary.forget(factor))?;
            add_to(summary, &batch.data, start..start + run.len(), &batch.weights, &batch.totals)?;
            start += run.len();
        }
        Ok(())
    }

    fn finish(mut self, reading: Reading) -> Result<Study> {
        let Reading { meaning, by, notes, weights, first_number, .. } = reading;
        if by.is_none() {
            self.names.number("");
        }
        let (empty, store) = match (self.kept, self.summaries.first()) {
            (Some(mut kept), None) => {
                if let Data::Members(members) = &kept.data {
                    members.check_one_family().map_err(RowError::into_error)?;
                }
                kept.sort(self.groups, self.names.len(), first_number);
                self.options.forget.into_iter().for_each(|factor| kept.fade(factor));
                (
                    empty_summary(&kept.data, self.options, self.angles, meaning.classes.len())?,
                    Store::Rows(kept.into()),
                )
            }
            (None, Some(first)) => {
                let empty = first.emptied();
                self.summaries.resize(self.names.len(), empty.clone());
                (empty, Store::Summaries(self.summaries))
            }
            (None, None) => {
                return Err(self.failures.into_values().next().unwrap_or_else(mismatch));
            }
            (Some(_), Some(_)) => return Err(mismatch()),
        };
        let study = Study {
            first_lines: self.first_lines,
            failures: self.failures,
            notes,
            ..Study::new(meaning, by, self.names, empty, store)
        };
        if self.options.forget.is_none() {
            weights.check_totals((0..study.groups()).map(|group| study.weight(group)))?;
        }
        Ok(study)
    }
}
