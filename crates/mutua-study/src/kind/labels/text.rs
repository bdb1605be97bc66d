//! Soft labels, in words.

use mutua_densities::Family;
use mutua_learning::groups::LabelAnswer;
use mutua_learning::{MAX_AGREEING_INFORMATION, Side};

use super::{Answer, ranked_classes};
use crate::Study;
use crate::failure::Result;
use crate::format::page::{Page, counted, name, some_of};
use crate::format::rounding::{percent, significant};
use crate::format::scale::{NONE, Scale};
use crate::pooled::Pooled;
use crate::report::text::{TOP_OUTLIERS, chance, close, row_name, shown_sides};
use crate::table::Data;

const TOP_CLASSES: usize = 10;

/// `59% (14% to 91%)`.
pub(super) fn share(estimate: f64, [low, high]: [f64; 2]) -> String {
    format!("{} ({} to {})", percent(estimate), percent(low), percent(high))
}

/// `cat`, or `cat or dog` if they tie.
pub(super) fn leaders(study: &Study, answer: &Answer) -> String {
    let names: Vec<_> = answer.leaders().take(3).map(|class| name(&study.class(class))).collect();
    if names.len() > 2 {
        format!("{} or {} others", names[0], answer.leaders().count() - 1)
    } else {
        names.join(" or ")
    }
}

pub(super) fn describe(page: &mut Page, pooled: &Pooled, answer: &Answer) -> Result<()> {
    let (study, rows) = (pooled.study(), pooled.summary().rows());
    let LabelAnswer { estimate, interval: [low, high], .. } = answer.found;
    let are_votes = study.kept().is_some_and(|kept| matches!(kept.data, Data::Votes(_)));
    let subject = counted(rows, if are_votes { "vote" } else { "soft label" });
    page.say(format!(
        "The leading class is {}, with {} on average (95% interval {} to {}).",
        leaders(study, answer),
        percent(estimate),
        percent(low),
        percent(high)
    ));
    if rows > 1 {
        page.say(verdict(&subject, &answer.found));
        describe_outliers(page, pooled)?;
    }

    let has_mode = |side: &&Side| pooled.side(**side).mode.is_some();
    let sides: Vec<_> =
        shown_sides(pooled).iter().filter(has_mode).map(|&side| pooled.side(side)).collect();
    let modes: Vec<_> =
        sides.iter().filter_map(|side| side.mode.as_ref()).map(Family::parameters).collect();
    let names = shown_sides(pooled).iter().filter(has_mode).map(|side| side.name());
    let classes = ranked_classes(pooled);
    let lines = classes.iter().take(TOP_CLASSES).map(|&class| {
        let cells = sides.iter().zip(&modes).map(|(side, mode)| match side.parameters.get(class) {
            Some(marginal) if marginal.sd == Some(0.0) => {
                if mode[class] == 0.0 { "vetoed" } else { "1" }.into()
            }
            Some(marginal) => marginal.interval.map_or(NONE.into(), |interval| {
                // Rounding all three at one place keeps the mode inside its interval.
                let [mode, low, high] = [mode[class], interval[0], interval[1]]
                    .map(|p| Scale::Plain.value(p, marginal.sd.unwrap_or(0.1)));
                format!("{mode} ({low} to {high})")
            }),
            None => significant(mode[class], 2),
        });
        [name(&study.class(class))].into_iter().chain(cells).collect()
    });
    let heading = ["mode (95% interval)"].into_iter().chain(names).map(String::from).collect();
    page.table([heading].into_iter().chain(lines));
    if classes.len() > TOP_CLASSES {
        page.say(format!("These are the first {TOP_CLASSES} of {} classes; the JSON and the table (--output) have all.", classes.len()));
    }
    // Every single vote vetoes the other classes, which is no news.
    if !are_votes {
        describe_vetoes(page, pooled, classes.len());
    }
    close(page, pooled);
    Ok(())
}

fn verdict(subject: &str, found: &LabelAnswer) -> String {
    let information =
        format!("their mutual information is {} nats", significant(found.mutual_information, 2));
    let limit = format!("half a bit ({MAX_AGREEING_INFORMATION:.2})");
    let Some(test) = found.g_test else {
        return match found.disagree {
            true => format!("The {subject} disagree: {information}, above {limit}."),
            false => format!("The {subject} differ little: {information}, below {limit}."),
        };
    };
    let finding = match found.disagree {
        true => "disagree by more than chance",
        false if found.mutual_information > MAX_AGREEING_INFORMATION => {
            "have too few votes to show whether they disagree"
        }
        false => "differ by no more than chance",
    };
    let [g, df] = [test.statistic, test.df].map(|number| significant(number, 3));
    format!("The {subject} {finding}: G = {g} on {df} df, {}; {information}.", chance(test.p_value))
}

fn describe_outliers(page: &mut Page, pooled: &Pooled) -> Result<()> {
    let Some(sources) = pooled.sources()?.filter(|sources| !sources.outliers().is_empty()) else {
        return Ok(());
    };
    let Some(rest) = sources.summary_without_outliers()?.population_mode()? else { return Ok(()) };
    let (rows, shares) =
        (sources.outliers().iter().map(|&row| row_name(pooled.group, row)), rest.parameters());
    let class = LabelAnswer::leading_class(&shares);
    page.say(format!(
        "Without {} the rest agree, and give {} {}.",
        some_of(rows, TOP_OUTLIERS),
        name(&pooled.study().class(class)),
        percent(shares[class])
    ));
    Ok(())
}

fn describe_vetoes(page: &mut Page, pooled: &Pooled, classes: usize) {
    let mut vetoes = pooled.diagnostics.vetoes.clone();
    if vetoes.is_empty() {
        return;
    }
    // A class that few rows veto is the one whose loss is a surprise.
    vetoes.sort_by_key(|veto| veto.rows);
    let named = vetoes.iter().map(|veto| {
        let first = pooled.rows().and_then(|rows| rows.vetoes(veto.class).next());
        let by = match (first.map(|row| row_name(pooled.group, row)), veto.rows) {
            (Some(row), 1) => row,
            (Some(row), rows) => format!("{row} and {}", counted(rows - 1, "other")),
            (None, rows) => counted(rows, "row"),
        };
        format!("{} (by {by})", name(&pooled.study().class(veto.class)))
    });
    let extent = if vetoes.len() == classes {
        "every class".into()
    } else {
        format!("{} of the {classes} classes", vetoes.len())
    };
    page.say(format!(
        "Zeros veto {extent} in the consensus: {}. --smooth COUNT lifts the vetoes.",
        some_of(named, TOP_OUTLIERS)
    ));
}
