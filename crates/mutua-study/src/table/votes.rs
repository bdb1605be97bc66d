//! Votes: each names a class, and the classes are known only at the end.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::batch::{Batch, Data};
use super::names::{listed, quoted};
use super::refuse;
use crate::failure::{Failure, Result};

/// More than this means a column of free text, not of classes.
const MAX_CLASSES: usize = 2000;

/// Numbers the votes of `batches` by their classes, and returns those: the `stated` ones, or else
/// all that were voted for, sorted so that the order of the rows does not matter.
pub(super) fn count(batches: &mut [Batch], stated: &[String]) -> Result<Vec<String>> {
    let mut classes = stated.to_vec();
    if classes.is_empty() {
        let voted: HashSet<_> = batches.iter().flat_map(|batch| batch.votes.iter()).collect();
        classes = voted.into_iter().map(str::to_owned).collect();
        classes.sort_by_cached_key(|class| (class.parse::<i64>().ok(), class.clone()));
        check_distinct(&classes)?;
    }
    mutua_core::Error::check_limit("the number of classes voted for", classes.len(), MAX_CLASSES)?;
    if let [only] = &classes[..] {
        return refuse(format!("the only class is {}; name them all with --classes", quoted(only)));
    }
    let indices: HashMap<_, _> = classes.iter().map(String::as_str).zip(0..).collect();
    for batch in batches {
        let index = |(row, vote)| {
            indices.get(vote).copied().ok_or_else(|| {
                let (vote, classes) = (quoted(vote), listed(&classes));
                Failure::BadInput(format!("the label {vote} is not among --classes {classes}"))
                    .at(batch.place(row))
            })
        };
        let votes = batch.votes.iter().enumerate().map(index).collect::<Result<_>>()?;
        (batch.data, batch.classes, batch.votes) =
            (Data::Votes(votes), classes.len(), Default::default());
    }
    Ok(classes)
}

/// Refuses classes that are probably one class typed in two ways, such as `cat` and `Cat.`.
fn check_distinct(classes: &[String]) -> Result<()> {
    let mut seen = HashMap::new();
    for class in classes {
        let folded: String = class
            .nfkc()
            .flat_map(char::to_lowercase)
            .filter(|symbol| !symbol.is_control())
            .collect();
        // `1` and `1.0` are alike too.
        let likeness = folded
            .parse()
            .map_or_else(|_| folded.trim_end_matches('.').into(), |number: f64| number.to_string());
        if let Some(other) = seen.insert(likeness, class) {
            return refuse(format!(
                "the labels {} and {} look like one class; spell them alike, or name every class with --classes",
                quoted(other),
                quoted(class)
            ));
        }
    }
    Ok(())
}
