//! Pooled rows, and everything that `learn` and `merge` report about them.

mod answer;
mod figure;
mod json;
mod options;
mod pool;
mod report;
mod scale;
mod sheets;
mod state;
mod text;

use indexmap::IndexMap;
use indexmap::map::Entry;

pub(crate) use self::options::Options;
pub(crate) use self::pool::Pool;
pub(crate) use self::report::Extras;
use crate::failure::{Failure, Result};
use crate::table::{Meaning, listed, quoted};

/// In order of first appearance. Rows that are not grouped form one group with no name.
pub(crate) type Groups = IndexMap<String, Pool>;

/// One table's rows, or those of several merged. It has at least one group.
#[derive(Debug)]
pub(crate) struct Study {
    pub(crate) meaning: Meaning,
    /// The column that the rows are grouped by.
    pub(crate) by: Option<String>,
    pub(crate) groups: Groups,
    /// What was skipped or ignored in reading.
    pub(crate) notes: Vec<String>,
}

impl Study {
    /// Refuses rows that mean something else than these do.
    pub(crate) fn check_fits(&self, other: &Self) -> Result<()> {
        self.groups[0].summary().check_fits(other.groups[0].summary()).map_err(|error| {
            let advice = if self.meaning.classes.is_empty() {
                ""
            } else {
                "; give each table the same --classes"
            };
            Failure::BadInput(format!("{error}{advice}"))
        })?;
        let (ours, theirs) = (&self.meaning, &other.meaning);
        let grouping = |study: &Self| {
            study.by.as_deref().map_or("nothing".into(), |by| quoted(&by.to_lowercase()))
        };
        let cause = if ours.classes != theirs.classes {
            let [ours, theirs] = [ours, theirs].map(|meaning| listed(&meaning.classes));
            format!("the classes are [{theirs}], not [{ours}]; give each table the same --classes")
        } else if ours.holds_ratios != theirs.holds_ratios {
            "only one of them holds the logarithms of ratios; read both with --log".into()
        } else if grouping(self) != grouping(other) {
            format!("the rows are grouped by {}, not by {}", grouping(other), grouping(self))
        } else {
            return Ok(());
        };
        Err(Failure::BadInput(cause))
    }

    pub(crate) fn merge(&mut self, other: Self) -> Result<()> {
        self.check_fits(&other)?;
        for (name, pool) in other.groups {
            match self.groups.entry(name) {
                Entry::Occupied(ours) => ours.into_mut().merge(pool)?,
                Entry::Vacant(place) => drop(place.insert(pool)),
            }
        }
        Ok(())
    }

    /// The name of a class, counted from 0.
    fn class(&self, index: usize) -> String {
        self.meaning.classes.get(index).cloned().unwrap_or_else(|| (index + 1).to_string())
    }
}
