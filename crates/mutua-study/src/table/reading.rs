//! What is learned about a table as a whole while its blocks go by.

use std::sync::{Mutex, PoisonError};

use mutua_core::parallel;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::layout::Layout;
use super::names::{self, quoted};
use super::options::{Log, Options, Unit};
use super::weights::WeightProfile;
use super::{Request, Weights};
use crate::failure::{Failure, Result};

const BLOCKS_PER_THREAD: usize = 16;
/// So many skipped lines are listed, and the rest are counted.
const LISTED_LINES: usize = 100;

/// What a table's numbers mean, beyond the distributions that they give.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Meaning {
    /// The names of the classes of soft labels, if they have any.
    pub classes: Vec<String>,
    /// Whether estimates are the logarithms of ratios.
    pub holds_ratios: bool,
    /// The unit in which angles were given, and are shown.
    pub unit: Option<Unit>,
    /// The coordinates of tracks that are angles, from 0.
    pub angles: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Reading {
    pub meaning: Meaning,
    /// What was skipped or ignored.
    pub notes: Vec<String>,
    pub weights: WeightProfile,
    rows: usize,
    skipped: usize,
    first_skipped: Vec<u64>,
    last_row: Option<(u64, String)>,
}

impl Reading {
    pub fn new(options: &Options, request: &Request) -> Self {
        let holds_ratios = options.log == Some(Some(Log::Logs));
        let meaning = Meaning {
            classes: options.classes.clone(),
            holds_ratios,
            unit: options.unit,
            angles: request.angles.into(),
        };
        Self { meaning, ..Self::default() }
    }

    pub fn describe(&mut self, layout: &Layout) {
        self.meaning.classes = layout.classes();
        self.meaning.holds_ratios = layout.form.holds_ratios();
        self.notes.extend(layout.ignored());
        self.weights.has_percent =
            layout.weight.is_some_and(|column| layout.header.names[column].contains('%'));
    }

    /// Parses the blocks and works on their batches, noting what each has to tell.
    pub fn follow<B, T: Send>(
        &mut self,
        blocks: impl Iterator<Item = Result<B>> + Send,
        parse: impl Fn(B) -> Result<Batch> + Sync,
        work: impl Fn(Batch) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let on_block = |block| {
            let mut batch = parse(block)?;
            let (rows, weights) = (batch.data.len(), WeightProfile::of(&batch));
            let remarks = std::mem::take(&mut batch.remarks);
            Ok((rows, weights, remarks, (rows > 0).then(|| work(batch)).transpose()?))
        };
        in_order(blocks, on_block, |(rows, weights, remarks, result)| {
            self.rows += rows;
            self.weights.merge(weights);
            self.skipped += remarks.skipped.len();
            self.first_skipped
                .extend(remarks.skipped.iter().take(LISTED_LINES - self.first_skipped.len()));
            self.last_row = remarks.last_row.or(self.last_row.take());
            result.map_or(Ok(()), &mut take)
        })
    }

    /// Makes the checks that need every row.
    pub fn finish(mut self, request: &Request) -> Result<Self> {
        if self.rows == 0 {
            let cause = if self.skipped == 0 {
                "it has no rows of data"
            } else {
                "every row has a missing value"
            };
            return Err(Failure::BadInput(cause.into()));
        }
        if let Some((line, label)) =
            self.last_row.as_ref().filter(|(_, label)| self.rows > 2 && names::is_summary(label))
        {
            return Err(Failure::BadInput(format!(
                "line {line}: the last row is labelled {}, and seems to sum up the others; remove it, or rename it if it is a row of its own",
                quoted(label)
            )));
        }
        match request.weights {
            Weights::Checked => self.weights.check()?,
            Weights::Trusted | Weights::Ignored => self.weights = WeightProfile::default(),
        }
        if self.skipped > 0 {
            let lines: Vec<_> = self.first_skipped.iter().map(u64::to_string).collect();
            let more = if self.skipped > lines.len() { ", …" } else { "" };
            let rows = if self.skipped == 1 {
                "row with a missing value, on line"
            } else {
                "rows with a missing value, on lines"
            };
            self.notes.push(format!("skipped {} {rows} {}{more}", self.skipped, lines.join(", ")));
        }
        Ok(self)
    }
}

/// Runs `work` on the blocks in parallel, and hands the results to `take` in order.
/// It stops at the first failure in that order.
pub fn in_order<B, T: Send>(
    blocks: impl Iterator<Item = Result<B>> + Send,
    work: impl Fn(B) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    // A table of one block is done before threads could start.
    let round = match blocks.size_hint() {
        (_, Some(0 | 1)) => 1,
        _ => BLOCKS_PER_THREAD * rayon::current_num_threads(),
    };
    let blocks = Mutex::new(blocks.enumerate());
    loop {
        let results = parallel::map_indices(round, |_| {
            let (index, block) = blocks.lock().unwrap_or_else(PoisonError::into_inner).next()?;
            Some((index, block.and_then(&work)))
        });
        let mut results: Vec<_> = results.into_iter().flatten().collect();
        let is_last = results.len() < round;
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().try_for_each(|(_, result)| take(result?))?;
        if is_last {
            return Ok(());
        }
    }
}
