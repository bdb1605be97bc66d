//! Labels in long form: each row names a class, and the classes are known only at the end.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use mutua::densities::Distribution;

use super::batch::{Batch, Data};
use super::form::Classes;
use super::names::{listed, quoted};
use super::options::Options;
use crate::failure::{Failure, Result};

/// More than this means a column of free text, not of classes.
const MOST_CLASSES: usize = 2000;

/// Turns the votes of `batches` into soft labels, and returns the classes: those of `--classes`,
/// or else all that were voted for, sorted so that the order of the rows does not matter.
pub(super) fn count(batches: &mut [Batch], options: &Options) -> Result<Vec<String>> {
    let mut classes = options.classes.clone();
    if classes.is_empty() {
        let voted: BTreeSet<_> = batches.iter().flat_map(|batch| batch.votes.iter()).collect();
        classes = voted.into_iter().map(str::to_owned).collect();
        classes.sort_by_key(|class| class.parse::<i64>().ok());
    }
    mutua::Error::check_limit("the number of classes in long form", classes.len(), MOST_CLASSES)?;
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
