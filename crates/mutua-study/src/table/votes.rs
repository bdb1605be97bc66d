//! Labels in long form: each row names a class, and the classes are known only at the end.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use mutua_densities::Distribution;
use unicode_normalization::UnicodeNormalization;

use super::batch::{Batch, Data};
use super::form::Classes;
use super::names::{listed, quoted};
use super::options::Options;
use crate::failure::{Failure, Result};

/// More than this means a column of free text, not of classes.
const MOST_CLASSES: usize = 2000;

/// Turns the votes of `batches` into soft labels, and returns the classes: those of `--classes`,
/// or else all that were voted for, sorted so that the order of the rows does not matter.
pub fn count(batches: &mut [Batch], options: &Options) -> Result<Vec<String>> {
    let mut classes = options.classes.clone();
    if classes.is_empty() {
        let voted: BTreeSet<_> = batches.iter().flat_map(|batch| batch.votes.iter()).collect();
        classes = voted.into_iter().map(str::to_owned).collect();
        classes.sort_by_key(|class| class.parse::<i64>().ok());
        check_distinct(&classes)?;
    }
    mutua_core::Error::check_limit(
        "the number of classes in long form",
        classes.len(),
        MOST_CLASSES,
    )?;
    if let [only] = &classes[..] {
        let cause = format!("the only class is {}; name them all with --classes", quoted(only));
        return Err(Failure::BadInput(cause));
    }
    let ballot = |class: usize| {
        let counts = (0..classes.len()).map(|other| f64::from(other == class)).collect();
        Classes::smoothed(counts, options.smooth.unwrap_or(0.0))
            .map_err(|flaw| Failure::BadInput(flaw.cause))
    };
    let ballots: Arc<[Distribution]> = (0..classes.len()).map(ballot).collect::<Result<_>>()?;
    let indices: HashMap<_, _> = classes.iter().map(String::as_str).zip(0..).collect();
    let index = |vote: &str| {
        indices.get(vote).copied().ok_or_else(|| {
            Failure::BadInput(format!(
                "the label {} is not among --classes {}",
                quoted(vote),
                listed(&classes)
            ))
        })
    };
    for batch in batches {
        let votes = std::mem::take(&mut batch.votes).iter().map(index).collect::<Result<_>>()?;
        batch.data = Data::Votes { votes, ballots: ballots.clone() };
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
            return Err(Failure::BadInput(format!(
                "the labels {} and {} look like one class; spell them alike, or name every class with --classes",
                quoted(other),
                quoted(class)
            )));
        }
    }
    Ok(())
}
