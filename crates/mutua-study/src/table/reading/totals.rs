//! What the blocks of a table tell about the whole, and the checks that need every row.

use super::Reader;
use crate::failure::{Failure, Result};
use crate::table::batch::{Batch, Skip};
use crate::table::header::Origin;
use crate::table::layout::Layout;
use crate::table::names::{self, quoted};
use crate::table::weights::WeightProfile;
use crate::table::{Weights, refuse};

/// So many skipped lines are listed, and the rest are counted.
const LISTED_LINES: usize = 100;

/// What the blocks of one table have told so far.
#[derive(Default)]
pub(super) struct Totals {
    rows: usize,
    weights: WeightProfile,
    /// How many lines were left out for each reason, and the first of them.
    skipped: [(usize, Vec<String>); 3],
    last_row: Option<(u64, Vec<u8>)>,
    first_failure: Option<Failure>,
}

impl Totals {
    pub(super) fn new(layout: &Layout) -> Self {
        let mut totals = Self::default();
        totals.weights.has_percent =
            layout.weight.is_some_and(|at| layout.header.names[at].contains('%'));
        totals
    }

    pub(super) fn of(batch: &mut Batch) -> Self {
        let (weights, remarks) = (WeightProfile::of(batch), std::mem::take(&mut batch.remarks));
        Self {
            rows: batch.len(),
            weights,
            skipped: remarks.skipped.map(|lines| (lines.len(), lines)),
            last_row: remarks.last_row,
            first_failure: batch.bad_rows.first().map(|row| row.failure.clone()),
        }
    }

    pub(super) fn add(&mut self, later: Self) {
        self.rows += later.rows;
        self.weights.merge(later.weights);
        for ((count, lines), (more, later)) in self.skipped.iter_mut().zip(later.skipped) {
            *count += more;
            lines.extend(later.into_iter().take(LISTED_LINES - lines.len()));
        }
        self.last_row = later.last_row.or(self.last_row.take());
        self.first_failure = self.first_failure.take().or(later.first_failure);
    }
}

impl Reader<'_> {
    /// Makes the checks that need every row of a table.
    pub(super) fn conclude(
        &mut self,
        totals: Totals,
        layout: &Layout,
        origin: &Origin,
    ) -> Result<()> {
        if totals.rows == 0 {
            let named = format!("{}: ", origin.name);
            return match (totals.first_failure, totals.skipped.map(|(count, _)| count > 0)) {
                (Some(failure), _) => refuse(failure.to_string().trim_start_matches(&named)),
                (_, [_, _, true]) => refuse(
                    "no study says anything of the ratio: each has no events, or only events",
                ),
                (_, [true, ..]) => refuse("every row has a missing value"),
                (_, [_, true, _]) => {
                    refuse("it has no rows of data, only comments that start with `# `")
                }
                _ => refuse("it has no rows of data"),
            };
        }
        if let Some((line, label)) = totals.last_row.filter(|_| totals.rows > 2) {
            let label = String::from_utf8_lossy(&label);
            if names::is_summary(&label) {
                return refuse(format!(
                    "{} {line}: the last row is labelled {}, and seems to sum up the others; remove it, or rename it if it is a row of its own",
                    layout.line,
                    quoted(&label)
                ));
            }
        }
        if self.request.weights == Weights::Checked {
            totals.weights.check()?;
            self.reading.weights.merge(totals.weights);
        }
        for (reason, one, many) in [
            (Skip::Missing, "row with a missing value", "rows with a missing value"),
            (Skip::Comment, "comment", "comments"),
            (
                Skip::Uninformative,
                "study with no events, or only events",
                "studies with no events, or only events",
            ),
        ] {
            let (count, lines) = &totals.skipped[reason as usize];
            let (what, plural) = if *count == 1 { (one, "") } else { (many, "s") };
            let more = if *count > lines.len() { ", …" } else { "" };
            if *count > 0 {
                let (line, lines) = (layout.line, lines.join(", "));
                self.note(
                    origin,
                    format!("skipped {count} {what}, on {line}{plural} {lines}{more}"),
                );
            }
        }
        Ok(())
    }
}
