//! Which delimiter parts the fields of a text.

use std::cmp::Reverse;

use super::{IsKnown, OPENING_RECORDS, Opening, Record};
use crate::table::blocks::Blocks;
use crate::table::fields::SPACES;

/// Commas are tried last, since they also turn up in labels and as decimal marks.
const DELIMITERS: [u8; 3] = *b"\t;,";

pub(super) fn choose(blocks: &Blocks, is_known: IsKnown) -> u8 {
    let trial = |delimiter| Trial::new(blocks, delimiter, is_known);
    let best = DELIMITERS.map(trial).into_iter().min_by_key(|trial| Reverse(trial.merit()));
    let best = best.expect("there are delimiters");
    // Spaces turn up in headings and labels, so they part fields only where nothing else does.
    let is_regular = best.widths[0] > 1 && best.widths[1].wrapping_sub(best.widths[0]) <= 1;
    if is_regular && best.known > 0 {
        return best.delimiter;
    }
    let spaced = trial(SPACES);
    let is_spaced = spaced.widths.iter().all(|&width| width > 1) && !spaced.has_punctuation;
    let is_better = match is_regular {
        true => spaced.known > 1 && spaced.line < best.line,
        false => spaced.known > best.known || (best.known == 0 && spaced.rows >= best.rows),
    };
    if is_spaced && is_better { SPACES } else { best.delimiter }
}

/// What the first records look like under one delimiter.
#[derive(Default)]
struct Trial {
    delimiter: u8,
    /// The header's line, and how many of its names are known and filled in.
    line: u64,
    known: usize,
    filled: usize,
    has_unnamed: bool,
    /// Whether a comma or a semicolon is left in the header.
    has_punctuation: bool,
    /// The number of cells in the header, or else the first row, and in the row below it.
    widths: [usize; 2],
    /// How many records are as wide as the header.
    alike: usize,
    /// How many records look like rows of data.
    rows: usize,
}

impl Trial {
    fn new(blocks: &Blocks, delimiter: u8, is_known: IsKnown) -> Self {
        let opening = Opening::split(blocks, delimiter, OPENING_RECORDS).0;
        let (records, header) = (&opening.records, opening.header(is_known));
        let Some((top, below)) = records[header.unwrap_or(0)..].split_first() else {
            return Self { delimiter, ..Self::default() };
        };
        let (known, filled) =
            header.map_or((0, 0), |_| (top.merit(is_known).0, top.filled().count()));
        // Only a known name makes a table of one column likely: `0,5` is otherwise two numbers.
        let is_row =
            |record: &&Record| record.is_like_data() && (known > 0 || record.numbers() > 1);
        let next = below.iter().find(|record| !record.is_comment).unwrap_or(top);
        Self {
            delimiter,
            line: top.line,
            known,
            filled,
            // Under `,angle` the row `1,8` is an index and an angle, and not the angle 1.8.
            has_unnamed: known > 0 && top.cells.len() > filled,
            has_punctuation: top.cells.iter().any(|cell| cell.text().contains([',', ';'])),
            widths: [top.cells.len(), next.cells.len()],
            alike: records.iter().filter(|record| record.cells.len() == top.cells.len()).count(),
            rows: records.iter().filter(is_row).count(),
        }
    }

    fn merit(&self) -> impl Ord + use<> {
        (self.known, self.has_unnamed, self.rows, self.filled > 1, self.alike)
    }
}
