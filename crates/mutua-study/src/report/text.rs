//! The report in plain words, on one screen, and the sentences that kinds of rows share.

use indexmap::IndexMap;
use mutua_core::{Method, parallel};
use mutua_densities::Distribution;
use mutua_learning::{Criterion, Heterogeneity, Side, VolumeKind};

use super::{Report, sources};
use crate::failure::Result;
use crate::format::page::{Page, cells, counted, name, some_of};
use crate::format::rounding::{percent, significant};
use crate::group::Group;
use crate::kind::Headline;
use crate::pooled::Pooled;
use crate::table::shortened;

/// So many of the rows that stand out are named.
pub(crate) const TOP_OUTLIERS: usize = 3;
const TOP_GROUPS: usize = 15;

impl Report<'_> {
    /// The answer and what a reader should know of it, in lines of at most 80 characters.
    ///
    /// # Errors
    /// The rows are not grouped, and have no answer.
    pub fn text(&self) -> Result<String> {
        let mut page = Page::default();
        let only =
            self.of_only(|pooled| self.timer.computing(|| self.kind.describe(&mut page, pooled)));
        only.unwrap_or_else(|| self.describe_groups(&mut page))?;
        for note in &self.context.study.notes {
            page.say(format!("Note: {note}."));
        }
        Ok(page.into())
    }

    /// The answers of the first groups, at most `count` of them.
    pub(super) fn headlines(&self, count: usize) -> Vec<(Group<'_>, Result<Headline>)> {
        let headline = |index| {
            let group = self.context.group(index);
            (group, group.checked().and_then(|group| self.kind.headline(group)))
        };
        self.timer
            .computing(|| parallel::map_indices(self.context.study.groups().min(count), headline))
    }

    fn describe_groups(&self, page: &mut Page) -> Result<()> {
        let (study, headlines) = (self.context.study, self.headlines(TOP_GROUPS));
        let (groups, by) = (study.groups(), name(study.by().unwrap_or_default()));
        let rows =
            (0..groups).map(|group| self.context.group(group).len()).fold(0, u64::saturating_add);
        let disagreeing = match self.disagreeing()? {
            0 => "none".into(),
            count => count.to_string(),
        };
        page.say(format!(
            "The {} fall into {} by {by}. The rows disagree in {disagreeing} of them.",
            counted(rows, "row"),
            counted(groups as u64, "group")
        ));

        let verdicts =
            self.timer.computing(|| self.kind.answers(&self.context, 0..headlines.len()).verdicts);
        let mut heading = cells([&by, "rows", "agree"]);
        let first = headlines.iter().find_map(|(_, headline)| headline.as_ref().ok());
        heading.extend(
            first.iter().flat_map(|first| &first.cells).map(|&(heading, _)| heading.into()),
        );
        let mut reasons = Vec::new();
        let lines = headlines.iter().zip(verdicts).map(|((group, headline), verdict)| {
            let agreement = match verdict {
                Ok(disagree) if group.len() > 1 => {
                    if disagree {
                        "no"
                    } else {
                        "yes"
                    }
                }
                _ => "",
            };
            let mut line = cells([&name(group.name()), &group.len().to_string(), agreement]);
            match headline {
                Ok(headline) => line.extend(headline.cells.iter().map(|(_, cell)| cell.clone())),
                Err(failure) => {
                    reasons.push(format!("No answer for {}: {failure}.", name(group.name())));
                    line.push("no answer".into());
                }
            }
            line
        });
        page.table([heading].into_iter().chain(lines));
        reasons.iter().take(TOP_OUTLIERS).for_each(|reason| page.say(reason));
        if groups > TOP_GROUPS {
            page.say(format!("These are the first {TOP_GROUPS} groups; the JSON and the table (--output) have all."));
        }
        self.found_reliability()?.into_iter().for_each(|found| page.append(&found.page));
        Ok(())
    }
}

/// The posteriors that a table on the screen shows.
pub(crate) fn shown_sides(pooled: &Pooled) -> &'static [Side] {
    const SIDES: &[Side] = &[Side::Population, Side::Consensus, Side::Conventional];
    if pooled.context().options.all { SIDES } else { &SIDES[..2] }
}

/// `Q = 152.2 on 12 df, p = 2.0e-26, I² = 92%`.
pub(crate) fn heterogeneity(test: &Heterogeneity) -> String {
    let df = if test.df.fract() == 0.0 { test.df.to_string() } else { significant(test.df, 3) };
    let q = significant(test.q, if test.q < 100.0 { 3 } else { 4 });
    format!("Q = {q} on {df} df, {}, I² = {}", chance(test.p_value), percent(test.i_squared))
}

pub(crate) fn chance(p_value: f64) -> String {
    if p_value < 1e-300 { "p < 1e-300".into() } else { format!("p = {}", significant(p_value, 2)) }
}

/// A row as a sentence names it.
pub(crate) fn row_name(group: Group, row: usize) -> String {
    let label = group.label(row);
    if label.bytes().all(|byte| byte.is_ascii_digit()) {
        format!("row {}", name(&label))
    } else {
        name(&label)
    }
}

/// The row with the largest share of the consensus, and those that stand out. `brief` words a mode.
pub(crate) fn describe_sources(
    page: &mut Page,
    pooled: &Pooled,
    brief: &dyn Fn(&Distribution) -> String,
) -> Result<()> {
    let rows = pooled.summary().rows();
    let Some(sources) = pooled.sources()?.filter(|_| rows > 1) else { return Ok(()) };
    let largest = sources
        .largest_shares(1)?
        .into_iter()
        .find(|source| source.share * rows as f64 > 1.0 + 1e-9);
    if let Some(source) = largest {
        let (row, share) = (row_name(pooled.group, source.index), percent(source.share));
        let rest = sources::without(pooled, &sources, &source, 1)
            .map(|rest| format!("; without it the consensus is {}", brief(&rest)));
        page.say(format!("Largest share: {row}, with {share}{}.", rest.unwrap_or_default()));
    }
    if !sources.outliers().is_empty() {
        let named = some_of(
            sources.outliers().iter().map(|&row| row_name(pooled.group, row)),
            TOP_OUTLIERS,
        );
        let rest = sources
            .summary_without_outliers()?
            .consensus_mode()?
            .map(|rest| format!(", on {}", brief(&rest)));
        page.say(format!("Without {named}, the rest agree{}.", rest.unwrap_or_default()));
    }
    Ok(())
}

/// The last lines: why a posterior or a part of one is missing, and what the posteriors assume.
pub(crate) fn close(page: &mut Page, pooled: &Pooled) {
    let options = pooled.context().options;
    let mut gaps: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for &side in shown_sides(pooled) {
        // Weights that add up to 1 leave gaps by design, and vetoes have their own sentence.
        let is_explained = options.criterion().is_some()
            || side == Side::Consensus && !pooled.diagnostics.vetoes.is_empty();
        if let (Some(reason), false) = (&pooled.side(side).reason, is_explained) {
            let name =
                if side == Side::Conventional { "conventional posterior" } else { side.name() };
            gaps.entry(reason).or_default().push(name);
        }
    }
    for (reason, sides) in gaps {
        page.say(format!("For the {}: {reason}.", sides.join(" and the ")));
    }

    let prior = options.prior.as_ref().map_or("flat".into(), |prior| {
        format!("{}, with weight {},", shortened(&prior.to_string(), 60), options.prior_weight())
    });
    let volume = match pooled.learned.volume {
        VolumeKind::FisherRao => "Fisher–Rao",
        VolumeKind::Coordinate => "coordinate",
        VolumeKind::Perks => "Perks",
    };
    let mut basis = format!("The prior is {prior} in the {volume} volume.");
    let shown = shown_sides(pooled).iter().map(|&side| pooled.side(side));
    let integrated =
        shown.filter(|side| side.method != Method::ClosedForm && side.error.is_finite());
    if let Some(side) = integrated.max_by(|a, b| a.error.total_cmp(&b.error)) {
        // An error too small to reach the digits shown is left to the JSON.
        let error =
            if side.error > 1e-6 { format!(", to {:.0e}", side.error) } else { String::new() };
        basis += &format!(" Integrals are by {}{error}.", side.method);
    }
    if let Some(criterion) = options.criterion() {
        let size = if criterion == Criterion::Trace { "trace" } else { "determinant" };
        basis += &format!(
            " The weights add up to 1 and minimise the {size}, so the consensus holds however the rows are correlated."
        );
    }
    if let Some(second) = &pooled.study().second {
        basis += &format!(
            " The population is that of the {} of --second.",
            counted(second.rows(), "row")
        );
    }
    page.say(basis);
}
