//! The rows of one block of a table.

use std::borrow::Cow;
use std::sync::Arc;

use mutua_densities::{Distribution, Normal, VonMises};

/// Many short texts in one allocation.
#[derive(Debug, Clone, Default)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The text at `index`, or nothing beyond the last.
    pub fn get(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        &self.joined[index.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The label of the row at `index`: its own, or else its number.
    pub fn label(&self, index: usize) -> Cow<'_, str> {
        match self.get(index) {
            "" => (index + 1).to_string().into(),
            label => label.into(),
        }
    }
}

/// Valid distributions. The forms that come by the million are held as columns.
#[derive(Debug)]
pub enum Data {
    Estimates {
        means: Vec<f64>,
        sds: Vec<f64>,
    },
    /// In radians. The concentration is common, and is to be estimated if it is not given.
    Bearings {
        angles: Vec<f64>,
        concentration: Option<f64>,
    },
    /// Each vote is the index of its class, whose soft label is among `ballots`.
    Votes {
        votes: Vec<usize>,
        ballots: Arc<[Distribution]>,
    },
    Members(Vec<Distribution>),
}

impl Data {
    pub fn len(&self) -> usize {
        match self {
            Self::Estimates { means: column, .. } | Self::Bearings { angles: column, .. } => {
                column.len()
            }
            Self::Votes { votes, .. } => votes.len(),
            Self::Members(members) => members.len(),
        }
    }

    pub fn member(&self, index: usize) -> mutua_core::Result<Cow<'_, Distribution>> {
        Ok(match self {
            Self::Estimates { means, sds } => {
                Cow::Owned(Normal::new(means[index], sds[index])?.into())
            }
            Self::Bearings { angles, concentration: Some(concentration) } => {
                Cow::Owned(VonMises::new(angles[index], *concentration)?.into())
            }
            Self::Bearings { .. } => {
                let cause = "bearings need --concentration, or a column `concentration`";
                return Err(mutua_core::Error::InvalidInput(cause.into()));
            }
            Self::Votes { votes, ballots } => Cow::Borrowed(&ballots[votes[index]]),
            Self::Members(members) => Cow::Borrowed(&members[index]),
        })
    }
}

#[derive(Debug)]
pub struct Batch {
    pub data: Data,
    /// Empty if the table has no weights.
    pub weights: Vec<f64>,
    /// Empty if the table has no labels, or they were not asked for.
    pub labels: Texts,
    /// Empty unless the rows are grouped.
    pub groups: Texts,
    pub votes: Texts,
    pub remarks: Remarks,
}

/// What a block has to tell about the table as a whole.
#[derive(Debug, Default)]
pub struct Remarks {
    /// The lines left out for a missing value.
    pub skipped: Vec<u64>,
    pub has_percent_weights: bool,
    /// The line and the label of the last row.
    pub last_row: Option<(u64, String)>,
}

impl Batch {
    pub fn new(data: Data) -> Self {
        let [labels, groups, votes] = Default::default();
        Self { data, weights: Vec::new(), labels, groups, votes, remarks: Remarks::default() }
    }

    pub fn weight(&self, index: usize) -> f64 {
        self.weights.get(index).copied().unwrap_or(1.0)
    }
}
