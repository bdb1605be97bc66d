//! The reliability of annotators, as JSON, in words and as a table.

use mutua_core::Result;
use mutua_learning::crowd::{Annotator, Crowd};
use serde::Serialize;
use serde_json::json;

use crate::format::Sheet;
use crate::format::page::{Page, cells, counted, name};
use crate::format::rounding::{percent, rounded};
use crate::group::Context;
use crate::kept::Kept;
use crate::kind::Reliability;
use crate::table::Data;

/// The screen shows so many of the best annotators, and as many of the worst.
const SHOWN: usize = 5;

#[derive(Serialize)]
struct Named<'a> {
    annotator: &'a str,
    #[serde(flatten)]
    found: Annotator,
}

/// `None` unless there are items whose annotators can be compared. A prior is one on the population,
/// and so asks for that.
pub(super) fn learn(context: &Context) -> Option<Result<Crowd>> {
    let study = context.study;
    let kept = study.kept().filter(|kept| {
        study.groups() > 1 && !kept.annotators.is_empty() && context.is_of_rows_alone()
    })?;
    let Data::Votes(votes) = &kept.data else { return None };
    let crowd = Crowd::learn(
        votes,
        study.meaning.classes.len(),
        &kept.annotators,
        kept.weights(0..votes.len()),
        &kept.ends,
    );
    Some(crowd).filter(|crowd| !crowd.as_ref().is_ok_and(|crowd| !crowd.is_learned))
}

pub(super) fn reliability(crowd: &Result<Crowd>, kept: &Kept) -> Reliability {
    let (mut page, mut sheet) = (Page::default(), Sheet::default());
    let annotators = crowd.as_ref().map_or(&[][..], |crowd| &crowd.annotators);
    let named =
        |(who, &found)| Ok::<_, ()>(Named { annotator: kept.annotator_names.name(who), found });
    let all: Vec<_> = annotators.iter().enumerate().map(named).collect();
    (sheet.of(&all).text("annotator", |own| own.annotator))
        .number("votes", |own| own.found.votes)
        .number("accuracy", |own| own.found.accuracy)
        .number("accuracy_sd", |own| own.found.accuracy_sd)
        .number("kappa", |own| own.found.kappa);
    let mut all: Vec<_> = all.into_iter().flatten().collect();
    if let Err(cause) = crowd {
        let reason =
            format!("each item has its shares of the votes, and no annotator is rated: {cause}");
        page.say(format!("Note: {reason}."));
        return Reliability {
            json: [("annotators".into(), json!(null)), ("reason".into(), json!(reason))]
                .into_iter()
                .collect(),
            page,
            sheet,
        };
    }
    let json = [("annotators".into(), json!(all))].into_iter().collect();

    let count = all.len();
    page.say(format!(
        "The votes are weighed by the reliability of their {}, learned with the items.",
        counted(count as u64, "annotator")
    ));
    all.sort_by(|a, b| b.found.kappa.total_cmp(&a.found.kappa));
    all.drain(SHOWN.min(count)..count.saturating_sub(SHOWN).max(SHOWN.min(count)));
    let lines = all.iter().map(|&Named { annotator, found }| {
        let accuracy = format!("{} ± {}", percent(found.accuracy), percent(found.accuracy_sd));
        cells([
            &name(annotator),
            &format!("{:.0}", found.votes),
            &accuracy,
            &rounded(found.kappa, 0.1),
        ])
    });
    page.table(
        [cells(["annotator", "votes", "right", "κ (0 is guessing)"])].into_iter().chain(lines),
    );
    if count > all.len() {
        page.say(format!(
            "These are the best {SHOWN} and the worst {SHOWN}; the JSON and --reliability have all."
        ));
    }
    Reliability { json, page, sheet }
}
