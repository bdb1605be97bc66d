//! Votes as the names of classes: one in each row, or one in each annotator's column.

use std::collections::HashSet;

use super::{Fit, Form};
use crate::failure::Result;
use crate::table::header::Header;
use crate::table::layout::Role;
use crate::table::names::{self, ANNOTATOR, VOTE, listed};
use crate::table::options::Options;
use crate::table::refuse;

/// The column that names each row's annotator.
pub(in crate::table) fn annotator(header: &Header) -> Option<usize> {
    header.find(ANNOTATOR).or_else(|| header.all(ANNOTATOR.usual.split(' ')).next())
}

/// The fit of a table of votes. `numeric` are the columns that could instead be classes.
pub(super) fn fit(header: &Header, options: &Options, numeric: &[usize]) -> Option<Fit> {
    let long = |column| Fit::new("categorical", &[column], Role::Text, Ok(Form::Votes(column)));
    let wide = |columns: Result<Vec<usize>>| {
        let read = columns.clone().unwrap_or_default();
        Fit::new("categorical", &read, Role::Text, columns.map(Form::Ballots))
    };
    if !options.annotators.is_empty() {
        let columns = options.annotators.iter().map(|name| header.called(name, "--annotators"));
        return Some(wide(columns.collect()));
    }
    let names_columns = |name: &String| header.called(name, "").is_ok();
    let has_class_columns =
        !options.classes.is_empty() && options.classes.iter().all(names_columns);
    let named = named_annotators(header).filter(|_| !has_class_columns);
    if options.counts || options.logits {
        let names = listed(named?.iter().map(|&column| &header.names[column]));
        return Some(wide(refuse(format!(
            "the columns {names} are named like annotators; drop --counts and --logits if each holds the classes that one annotator chose, or else name them in --classes"
        ))));
    }
    let is_unexplained = |&&column: &&usize| !names::is_identifier(&header.names[column]);
    let is_alone = |&vote: &usize| {
        numeric.iter().filter(is_unexplained).filter(|&&other| other != vote).count() < 2
    };
    let vote = header.find(VOTE).filter(is_alone);
    if annotator(header).is_some() {
        let usual = || header.all(VOTE.usual.split(' ')).find(is_alone);
        return vote.or_else(usual).map(long);
    }
    let shared = || shared_vocabulary(header, options).filter(|_| !has_class_columns);
    // Words that repeat may describe the rows of any table, so they are the last thing to go by.
    let guessed = |columns| Fit { is_fallback: true, ..wide(Ok(columns)) };
    let named = named.map(|columns| wide(Ok(columns)));
    named
        .or_else(|| {
            shared()
                .filter(|_| {
                    numeric.iter().filter(is_unexplained).count()
                        < 1 + usize::from(options.family.is_some())
                        || !options.classes.is_empty()
                })
                .map(guessed)
        })
        .or_else(|| vote.filter(|_| options.stated_family().is_some()).map(long))
}

/// Columns called `rater_1`, `rater_2` or the like, unless they hold fractions.
fn named_annotators(header: &Header) -> Option<Vec<usize>> {
    let columns: Vec<_> =
        header.free().filter(|&column| names::is_one_annotator(&header.names[column])).collect();
    let is_whole =
        |&column: &usize| header.numbers(&[column]).iter().all(|row| row[0].fract() == 0.0);
    (columns.len() > 1 && columns.iter().all(is_whole)).then_some(columns)
}

/// Columns that hold only the stated classes, or else columns of words that each share one with
/// another.
fn shared_vocabulary(header: &Header, options: &Options) -> Option<Vec<usize>> {
    let vocabulary = |column: usize| -> (usize, HashSet<_>) {
        let cells = header.cells(column).filter(|cell| cell.is_words() || cell.is_number());
        (column, cells.map(|cell| cell.text()).collect())
    };
    let is_candidate = |&column: &usize| {
        let name = &header.names[column];
        !(names::is_label(name) || names::is_index(name) || names::is_known(&names::key(name)))
            && (header.has_text(column) || !options.classes.is_empty())
    };
    let all: Vec<_> = header.free().filter(is_candidate).map(vocabulary).collect();
    let (mut seen, mut shared) = (HashSet::new(), HashSet::new());
    shared.extend(all.iter().flat_map(|(_, words)| words).filter(|word| !seen.insert(*word)));
    let holds_votes = |(_, words): &&(usize, HashSet<_>)| match options.classes.is_empty() {
        true => words.iter().any(|word| shared.contains(word)),
        false => {
            let is_class =
                |word: &&std::borrow::Cow<str>| options.classes.iter().any(|class| class == *word);
            2 * words.iter().filter(is_class).count() > words.len()
        }
    };
    let columns: Vec<_> = all.iter().filter(holds_votes).map(|&(column, _)| column).collect();
    // A column of known answers beside the votes would pass for the best annotator.
    let is_key = |&column: &usize| {
        names::key(&header.names[column])
            .split('_')
            .any(|word| names::among("truth true gold correct majority consensus", word))
    };
    let columns: Vec<_> = columns.into_iter().filter(|column| !is_key(column)).collect();
    (columns.len() > 1).then_some(columns)
}
