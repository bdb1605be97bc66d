//! What is learned about a table as a whole while its blocks go by.

use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::layout::Layout;
use super::names::{self, quoted};
use super::options::{Log, Options, Unit};
use super::weights::WeightProfile;
use super::{Request, Weights, blocks};
use crate::failure::{Failure, Result};

/// So many skipped lines are listed, and the rest are counted.
const LISTED_LINES: usize = 100;

/// What a table's numbers mean, beyond the distributions that they give.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Meaning {
    /// The names of the classes of soft labels, if they have any.
    pub(crate) classes: Vec<String>,
    /// Whether estimates are the logarithms of ratios.
    pub(crate) holds_ratios: bool,
    /// The unit in which angles were given, and are shown.
    pub(crate) unit: Option<Unit>,
    /// The coordinates of tracks that are angles, from 0.
    pub(crate) angles: Vec<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) meaning: Meaning,
    /// What was skipped or ignored.
    pub(crate) notes: Vec<String>,
    pub(crate) weights: WeightProfile,
    rows: usize,
    skipped: usize,
    first_skipped: Vec<u64>,
    last_row: Option<(u64, String)>,
}

impl Reading {
    pub(super) fn new(options: &Options, request: &Request) -> Self {
        let holds_ratios = options.log == Some(Some(Log::Logs));
        let meaning = Meaning {
            classes: options.classes.clone(),
            holds_ratios,
            unit: options.unit,
            angles: request.angles.into(),
        };
        Self { meaning, ..Self::default() }
    }

    pub(super) fn describe(&mut self, layout: &Layout) {
        self.meaning.classes = layout.classes();
        self.meaning.holds_ratios = layout.form.holds_ratios();
        self.notes.extend(layout.ignored());
        self.weights.has_percent =
            layout.weight.is_some_and(|column| layout.header.names[column].contains('%'));
    }

    /// Parses the blocks and works on their batches, noting what each has to tell.
    pub(super) fn follow<B, T: Send>(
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
        blocks::in_order(blocks, on_block, |(rows, weights, remarks, result)| {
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
    pub(super) fn finish(mut self, request: &Request) -> Result<Self> {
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
