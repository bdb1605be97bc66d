//! The rows of one block of a table.

use std::borrow::Cow;
use std::sync::Arc;

use mutua_densities::{Column, Members, VonMises};
use mutua_learning::synthesis::Shape;

use super::refuse;
use crate::failure::{Failure, Result};

/// Many short texts in one allocation.
#[derive(Debug, Clone, Default)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    /// Adds `text` at the end.
    #[inline]
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
    }

    /// Adds all of `later` at the end.
    pub fn append(&mut self, later: &Self) {
        let start = self.joined.len();
        self.joined.push_str(&later.joined);
        self.ends.extend(later.ends.iter().map(|end| start + end));
    }

    /// How many texts there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The text at `index`, or nothing beyond the last.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        &self.joined[index.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    /// Each text in turn.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The label of the row at `index`: its own, or else its number from 1.
    pub fn label(&self, index: usize) -> Cow<'_, str> {
        match self.get(index) {
            "" => (index + 1).to_string().into(),
            label => label.into(),
        }
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut all = Self::default();
        texts.into_iter().for_each(|text| all.push(text.as_ref()));
        all
    }
}

/// What the rows of a [`Batch`] say.
#[derive(Debug, Clone)]
pub enum Data {
    /// A distribution in each row.
    Members(Arc<Members<'static>>),
    /// Directions with a common concentration.
    Bearings {
        /// In radians, and doubled if they are [axial](super::Meaning::axial).
        angles: Vec<f64>,
        /// It is to be estimated if it is not given.
        concentration: Option<f64>,
    },
    /// One vote in each row: an index into the [classes](super::Meaning::classes).
    Votes(Vec<u32>),
}

/// A column on which estimates may depend.
#[derive(Debug, Clone)]
pub enum Moderator {
    /// A number for each row.
    Numbers(Vec<f64>),
    /// The name of each row's subgroup.
    Levels(Texts),
}

/// A row that is no distribution, and so fails its group.
#[derive(Debug, Clone)]
pub struct BadRow {
    /// The name of its group.
    pub group: String,
    /// The line or the row of its source on which it stands.
    pub line: u64,
    /// How many good rows of its batch lie above it.
    pub before: usize,
    /// Where it is, and what is wrong.
    pub failure: Failure,
}

/// Valid rows that follow each other in a table. A column that the table lacks is empty.
#[derive(Debug, Clone)]
pub struct Batch {
    /// What each row says.
    pub data: Data,
    /// The line or the row of its source on which each stands.
    pub lines: Vec<u64>,
    /// How many times each counts.
    pub weights: Vec<f64>,
    /// Their labels, if those were asked for.
    pub labels: Texts,
    /// The names of their groups.
    pub groups: Texts,
    /// Who cast each vote, or gave each soft label.
    pub annotators: Texts,
    /// The exact likelihoods of estimates, if the table can have any but the normal.
    pub shapes: Vec<Shape>,
    /// The raw data of one row after another, in the order of the measure's columns, if labels were
    /// asked for.
    pub raw: Vec<f64>,
    /// For rows of counts, the number of votes in each.
    pub totals: Vec<f64>,
    /// One column for each of the [moderators](super::Meaning::moderators).
    pub moderators: Vec<Moderator>,
    /// The rows of a grouped table that were not valid. A batch may hold nothing else.
    pub bad_rows: Vec<BadRow>,
    /// The votes as text, until the classes are known, and then how many those are.
    pub(super) votes: Texts,
    pub(super) classes: usize,
    /// What stands before a line's number in a message.
    pub(super) prefix: Arc<str>,
    pub(super) remarks: Remarks,
}

/// What a block has to tell about its table as a whole.
#[derive(Debug, Clone, Default)]
pub(super) struct Remarks {
    /// The lines left out for a missing value, as comments, and as studies that say nothing.
    pub(super) skipped: [Vec<String>; 3],
    pub(super) has_percent_weights: bool,
    /// The line and the label of the last row.
    pub(super) last_row: Option<(u64, Vec<u8>)>,
}

/// Why a line is left out: an index into [`Remarks::skipped`].
#[derive(Debug, Clone, Copy)]
pub(super) enum Skip {
    Missing,
    Comment,
    Uninformative,
}

impl Batch {
    pub(super) fn new(prefix: Arc<str>) -> Self {
        let [labels, groups, annotators, votes] = Default::default();
        let [weights, raw, totals] = Default::default();
        let (lines, shapes, moderators, bad_rows, remarks) = Default::default();
        let (data, classes) = (Data::Votes(Vec::new()), 0);
        Self {
            data,
            lines,
            weights,
            labels,
            groups,
            annotators,
            shapes,
            raw,
            totals,
            moderators,
            bad_rows,
            votes,
            classes,
            prefix,
            remarks,
        }
    }

    /// How many good rows it has.
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Whether it has no good row.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The weight of a `row`.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    /// Where a `row` stands, for a message: `trials.csv: line 7`.
    pub fn place(&self, row: usize) -> String {
        format!("{} {}", self.prefix, self.lines[row])
    }

    /// The rows as distributions. A vote is a soft label that is sure of its class.
    ///
    /// # Errors
    /// They are bearings with no concentration.
    pub fn members(&self) -> Result<Cow<'_, Members<'static>>> {
        let members = match &self.data {
            Data::Members(members) => return Ok(Cow::Borrowed(members)),
            Data::Votes(_) => return self.smoothed(0.0).map(Cow::Owned),
            Data::Bearings { concentration: None, .. } => {
                return refuse("bearings need --concentration, or a column `concentration`");
            }
            &Data::Bearings { ref angles, concentration: Some(concentration) } => Members::new(
                VonMises::new(0.0, concentration)?.into(),
                vec![angles.clone().into(), Column::constant(concentration)],
            ),
        };
        Ok(Cow::Owned(members.map_err(|error| error.cause)?))
    }

    /// Soft labels or votes, with `pseudo_count` added to every class of every row. A row of
    /// probabilities counts as one vote.
    ///
    /// # Errors
    /// The rows are of another kind.
    pub fn smoothed(&self, pseudo_count: f64) -> Result<Members<'static>> {
        let (classes, mut counts) = match &self.data {
            Data::Votes(votes) => {
                let mut counts = vec![0.0; votes.len() * self.classes];
                let rows = counts.chunks_mut(self.classes).zip(votes);
                rows.for_each(|(row, &vote)| row[vote as usize] = 1.0);
                (self.classes, counts)
            }
            Data::Members(members)
                if matches!(members.like(), mutua_densities::Distribution::Categorical(_)) =>
            {
                members.check_one_family().map_err(|error| error.cause)?;
                (members.width(), members.rows(0..members.len(), &mut Vec::new()).to_vec())
            }
            _ => return refuse("--smooth is for soft labels"),
        };
        for (index, row) in counts.chunks_mut(classes).enumerate() {
            let total = self.totals.get(index).unwrap_or(&1.0);
            row.iter_mut().for_each(|share| *share = *share * total + pseudo_count);
        }
        Ok(Members::from_counts(classes, counts).map_err(|error| error.cause)?)
    }
}
