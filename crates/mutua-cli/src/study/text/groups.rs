//! Many groups, one line for each.

use mutua::densities::Distribution;

use super::page::{Page, cells, counted, name};
use super::{Scale, basis, parameters};
use crate::labels::shortened;
use crate::rounding::percent;
use crate::study::answer::Answer;
use crate::study::report::Answers;

const TOP_GROUPS: usize = 15;

pub(super) fn describe(page: &mut Page, answers: &Answers) {
    let study = answers.report.study;
    let (groups, by) = (study.groups.len(), name(study.by.as_deref().unwrap_or_default()));
    let rows = study.groups.values().map(|pool| pool.summary().rows()).fold(0, u64::saturating_add);
    let disagrees = |group: usize| {
        study.groups[group].summary().diagnostics().is_ok_and(|found| found.disagree)
    };
    let split = answers
        .computing(|| mutua::parallel::map_indices(groups, disagrees))
        .into_iter()
        .filter(|&split| split)
        .count();
    let finding = if split == 0 { "none".into() } else { split.to_string() };
    page.say(format!(
        "The {} fall into {} by {by}. The rows disagree in {finding} of them.",
        counted(rows, "row"),
        counted(groups as u64, "group")
    ));

    let is_estimate = matches!(study.groups[0].summary().like(), Distribution::Normal(_));
    let has_fits = is_estimate && study.groups[0].rows().is_some();
    let heading = cells([
        &by,
        "rows",
        "agree",
        "consensus",
        if has_fits { "random effects" } else { "population" },
    ]);
    let lines = answers.first.iter().take(TOP_GROUPS).map(|(group, answer)| match answer {
        Ok(answer) => {
            let [consensus, other] = estimates(answer, has_fits);
            cells([
                &name(group),
                &answer.summary().rows().to_string(),
                &agreement(answer),
                &consensus,
                &other,
            ])
        }
        Err(failure) => {
            cells([&name(group), "", "", &shortened(&format!("no answer: {failure}"), 70)])
        }
    });
    page.table([heading].into_iter().chain(lines));
    if groups > TOP_GROUPS {
        page.say(format!(
            "These are the first {TOP_GROUPS} groups; --output FILE.csv writes them all."
        ));
    }
    if split > 0 {
        page.say("Where the rows disagree, the consensus claims too much; the last column allows for that.");
    }
    if let Some(answer) = answers.first.iter().find_map(|(_, answer)| answer.as_ref().ok()) {
        page.say(basis(answers.report, answer));
    }
}

fn agreement(answer: &Answer) -> String {
    match (answer.diagnostics.disagree, answer.diagnostics.heterogeneity) {
        _ if answer.summary().rows() == 1 => String::new(),
        (true, Some(test)) => format!("no (I² = {})", percent(test.i_squared)),
        (true, None) => "no".into(),
        (false, _) => "yes".into(),
    }
}

/// The consensus, and the estimate that allows for disagreement.
fn estimates(answer: &Answer, has_fits: bool) -> [String; 2] {
    let scale = Scale::of(answer, 0);
    let has_one_mean = matches!(answer.like(), Distribution::Normal(_) | Distribution::VonMises(_));
    let [consensus, population] =
        [&answer.learned.consensus, &answer.learned.population].map(|side| {
            match (&side.mode, side.parameter("mean")) {
                (_, Some(mean)) if has_one_mean && scale == Scale::Ratio => {
                    format!("{} ({})", scale.centre(Some(mean)), scale.range(Some(mean)))
                }
                (_, Some(mean)) if has_one_mean => scale.centre(Some(mean)),
                (Some(mode), _) => parameters::brief(answer, mode),
                (None, _) => scale.centre(None),
            }
        });
    let fit = answer.diagnostics.random_effects.map(|fit| {
        let estimate = scale.estimate(fit.mean, Some(fit.sd), None);
        if scale == Scale::Ratio {
            format!("{estimate} ({})", scale.interval(fit.interval, Some(fit.sd)))
        } else {
            estimate
        }
    });
    [consensus, if has_fits { fit.unwrap_or_default() } else { population }]
}
