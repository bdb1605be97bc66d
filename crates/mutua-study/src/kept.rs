//! All the rows of a study, by column, with each group's rows together.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use mutua_core::Error;
use mutua_densities::{Distribution, Family, Members, RowError};
use mutua_learning::synthesis::Shape;
use mutua_learning::{Rows, Summary, faded_weights};

use crate::dictionary::Dictionary;
use crate::failure::{Failure, Result};
use crate::table::{Batch, Data, Moderator, Texts};

/// A column that is empty says nothing of any row: weights and totals are then 1, and shapes normal.
#[derive(Debug, Clone)]
pub(crate) struct Kept {
    len: usize,
    pub(crate) data: Data,
    pub(crate) weights: Vec<f64>,
    /// The number of votes behind each soft label.
    pub(crate) totals: Vec<f64>,
    pub(crate) shapes: Vec<Shape>,
    /// The raw data of a measure, row by row.
    pub(crate) raw: Vec<f64>,
    pub(crate) moderators: Vec<Moderator>,
    /// Each vote's annotator, as a number in `annotator_names`.
    pub(crate) annotators: Vec<u32>,
    pub(crate) annotator_names: Dictionary,
    /// Where each group's rows end.
    pub(crate) ends: Vec<usize>,
    /// In the table's order, since they are read seldom.
    labels: Texts,
    /// Each row's place in the table. Empty if no row has moved.
    places: Vec<usize>,
    /// The number by which the table's first row is known, if it has no label.
    first_number: usize,
}

/// Puts `more`, for `rows` rows, after a column for `before` rows. Either may be empty, for `default`.
fn extend<T: Clone>(column: &mut Vec<T>, before: usize, more: &[T], rows: usize, default: T) {
    if !(column.is_empty() && more.is_empty()) {
        column.resize(before, default.clone());
        column.extend_from_slice(more);
        column.resize(before + rows, default);
    }
}

/// The entries of `column`, each `width` long, at these `places`.
fn reorder<T: Clone>(column: &mut Vec<T>, places: &[usize]) {
    let width = column.len() / places.len();
    *column = match width {
        0 => return,
        1 => places.iter().map(|&place| column[place].clone()).collect(),
        _ => places.iter().flat_map(|place| &column[place * width..][..width]).cloned().collect(),
    };
}

pub(crate) fn mismatch() -> Failure {
    Failure::BadInput("the files do not hold rows of one kind, with the same columns".into())
}

impl Kept {
    pub(crate) fn new(first: Batch) -> Self {
        let len = first.len();
        let Batch { data, weights, totals, shapes, raw, moderators, labels, annotators, .. } =
            first;
        let mut annotator_names = Dictionary::default();
        let annotators =
            annotators.iter().map(|name| annotator_names.number(name) as u32).collect();
        let (ends, places, first_number) = (Vec::new(), Vec::new(), 1);
        Self {
            len,
            data,
            weights,
            totals,
            shapes,
            raw,
            moderators,
            annotators,
            annotator_names,
            ends,
            labels,
            places,
            first_number,
        }
    }

    pub(crate) fn append(&mut self, batch: &Batch) -> Result<()> {
        let (before, rows) = (self.len, batch.len());
        match (&mut self.data, &batch.data) {
            (Data::Members(members), Data::Members(more)) => Arc::make_mut(members).append(more),
            (Data::Bearings { angles, .. }, Data::Bearings { angles: more, .. }) => {
                angles.extend(more)
            }
            (Data::Votes(votes), Data::Votes(more)) => votes.extend(more),
            _ => return Err(mismatch()),
        }
        self.len += rows;
        extend(&mut self.weights, before, &batch.weights, rows, 1.0);
        extend(&mut self.totals, before, &batch.totals, rows, 1.0);
        extend(&mut self.shapes, before, &batch.shapes, rows, Shape::Normal);
        if self.raw.is_empty() != batch.raw.is_empty()
            || self.annotators.is_empty() != batch.annotators.is_empty()
        {
            return Err(mismatch());
        }
        self.raw.extend(&batch.raw);
        self.annotators
            .extend(batch.annotators.iter().map(|name| self.annotator_names.number(name) as u32));
        for pair in self.moderators.iter_mut().zip(&batch.moderators) {
            match pair {
                (Moderator::Numbers(numbers), Moderator::Numbers(more)) => numbers.extend(more),
                (Moderator::Levels(levels), Moderator::Levels(more)) => levels.append(more),
                _ => return Err(mismatch()),
            }
        }
        if !batch.labels.is_empty() {
            (self.labels.len()..before).for_each(|_| self.labels.push(""));
            self.labels.append(&batch.labels);
        }
        Ok(())
    }

    /// Brings together the rows of each of `count` groups, by a stable counting sort. `groups` has
    /// each row's, or nothing if there is only one.
    pub(crate) fn sort(&mut self, groups: Vec<u32>, count: usize, first_number: usize) {
        self.first_number = first_number;
        self.ends = vec![if groups.is_empty() { self.len } else { 0 }; count];
        groups.iter().for_each(|&group| self.ends[group as usize] += 1);
        (1..count).for_each(|group| self.ends[group] += self.ends[group - 1]);
        if groups.is_sorted() {
            return;
        }
        let (mut places, mut free) = (vec![0; groups.len()], self.ends.clone());
        for (place, group) in groups.into_iter().enumerate().rev() {
            free[group as usize] -= 1;
            places[free[group as usize]] = place;
        }
        match &mut self.data {
            Data::Members(members) => *members = members.select(&places).into(),
            Data::Bearings { angles, .. } => reorder(angles, &places),
            Data::Votes(votes) => reorder(votes, &places),
        }
        [&mut self.weights, &mut self.totals, &mut self.raw]
            .into_iter()
            .for_each(|column| reorder(column, &places));
        reorder(&mut self.shapes, &places);
        reorder(&mut self.annotators, &places);
        for moderator in &mut self.moderators {
            match moderator {
                Moderator::Numbers(numbers) => reorder(numbers, &places),
                Moderator::Levels(levels) => {
                    *levels = places.iter().map(|&place| levels.get(place)).collect()
                }
            }
        }
        self.places = places;
    }

    /// Multiplies each row's weight by `factor`, once for every later row of its group.
    pub(crate) fn fade(&mut self, factor: f64) {
        self.weights.resize(self.len, 1.0);
        for group in 0..self.ends.len() {
            let range = self.range(group);
            let faded = faded_weights(self.weights[range.clone()].iter().copied(), factor);
            self.weights[range].copy_from_slice(&faded);
        }
    }

    /// The rows of one group.
    pub(crate) fn range(&self, group: usize) -> Range<usize> {
        group.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[group]
    }

    /// The weights of these rows, unless all are 1.
    pub(crate) fn weights(&self, range: Range<usize>) -> Option<&[f64]> {
        part(&self.weights, &range)
    }

    pub(crate) fn has_labels(&self) -> bool {
        !self.labels.is_empty()
    }

    /// The distinct labels, and each row's among them, if there are at most half as many as rows.
    pub(crate) fn recurring_labels(&self) -> Option<(Dictionary, Vec<u32>)> {
        let mut labels = Dictionary::default();
        // They are read in the table's order, in which they lie in memory and mostly repeat.
        let number = |place| {
            Some(labels.number(&self.label_at(place)) as u32)
                .filter(|&number| 2 * (number as usize) < self.len)
        };
        let mut numbers = (0..self.len).map(number).collect::<Option<Vec<_>>>()?;
        if !self.places.is_empty() {
            reorder(&mut numbers, &self.places);
        }
        Some((labels, numbers))
    }

    /// A row's label, or else its number in the table.
    pub(crate) fn label(&self, row: usize) -> Cow<'_, str> {
        self.label_at(self.places.get(row).copied().unwrap_or(row))
    }

    #[inline]
    fn label_at(&self, place: usize) -> Cow<'_, str> {
        match self.labels.get(place) {
            "" => (place + self.first_number).to_string().into(),
            label => label.into(),
        }
    }

    /// These rows, as the library holds them. `empty` says how they are summarised.
    pub(crate) fn rows(
        &self,
        empty: &Summary<Distribution>,
        range: Range<usize>,
    ) -> Result<Rows<Distribution>> {
        let mut rows = Rows::new(empty);
        let [weights, totals] =
            [&self.weights, &self.totals].map(|column| part(column, &range).map(<[f64]>::to_vec));
        match &self.data {
            Data::Members(members) if range.len() == members.len() => {
                rows.add_counts(members.clone(), weights, totals)
            }
            Data::Members(members) => {
                rows.add_counts(members.slice(range).into_owned(), weights, totals)
            }
            Data::Bearings { angles, .. } => {
                rows.add_columns(vec![angles[range].to_vec()], weights)
            }
            Data::Votes(votes) => rows.add_members(soft_labels(empty, &votes[range])?, weights),
        }?;
        Ok(rows)
    }
}

/// These entries of a column, unless it is empty.
fn part<'a>(column: &'a [f64], range: &Range<usize>) -> Option<&'a [f64]> {
    column.get(range.clone()).filter(|_| !column.is_empty())
}

/// Each vote as a soft label that is sure of its class.
fn soft_labels(summary: &Summary<Distribution>, votes: &[u32]) -> Result<Members<'static>> {
    const MAX_NUMBERS: usize = 1 << 28;
    let classes = summary.like().parameters().len();
    Error::check_limit(
        "the votes of one group times the classes",
        votes.len() * classes,
        MAX_NUMBERS,
    )?;
    let mut shares = vec![0.0; votes.len() * classes];
    shares.chunks_mut(classes).zip(votes).for_each(|(row, &vote)| row[vote as usize] = 1.0);
    Ok(Members::from_rows(summary.like().clone(), shares).map_err(RowError::into_error)?)
}

/// Adds these rows of `data` to `summary`. Empty `weights` or `totals` are all 1.
pub(crate) fn add_to(
    summary: &mut Summary<Distribution>,
    data: &Data,
    range: Range<usize>,
    weights: &[f64],
    totals: &[f64],
) -> Result<()> {
    let (weights, totals) = (part(weights, &range), part(totals, &range));
    Ok(match data {
        Data::Members(members) => summary.add_counts(&members.slice(range), weights, totals),
        Data::Bearings { angles, .. } => summary.add_columns(&[&angles[range]], weights),
        Data::Votes(votes) => summary.add_members(&soft_labels(summary, &votes[range])?, weights),
    }?)
}
