//! Tracks, in words.

use mutua_densities::Family;
use mutua_learning::Side;

use super::{Answer, Tracks, disagree};
use crate::failure::Result;
use crate::format::page::{Page, counted, some_of};
use crate::format::rounding::percent;
use crate::format::scale::{NONE, Scale};
use crate::pooled::Pooled;
use crate::report::text::{TOP_OUTLIERS, close, heterogeneity, row_name, shown_sides};

const TOP_COORDINATES: usize = 10;
/// So many coordinates fit in a sentence.
const IN_SENTENCE: usize = 3;

impl Tracks {
    pub(super) fn describe_answer(
        self,
        page: &mut Page,
        pooled: &Pooled,
        answer: &Answer,
    ) -> Result<()> {
        let (study, rows) = (pooled.study(), pooled.summary().rows());
        let errors = match pooled.context().options.criterion() {
            _ if rows == 1 => "",
            Some(_) => ", however their errors are correlated",
            None => ", if their errors are independent",
        };
        page.say(format!(
            "The fusion of the {} is {}{errors}.",
            counted(rows, "track"),
            self.words(study, &answer.fused, IN_SENTENCE)
        ));
        if let Some(test) = &answer.verdict.heterogeneity {
            let finding = match disagree(&answer.verdict) {
                true => "But their means disagree, so do not trust it",
                false if test.i_squared > 0.5 => {
                    "They are too few to show whether their means disagree"
                }
                false => "Their means differ by no more than chance",
            };
            page.say(format!("{finding}: {}.", heterogeneity(test)));
        }
        if let Some(rest) = answer.rest() {
            let outliers = answer.verdict.outliers.iter().map(|&row| row_name(pooled.group, row));
            let others = rows - answer.verdict.outliers.len() as u64;
            let rest = self.words(study, rest, IN_SENTENCE);
            page.say(format!(
                "Without {} the other {others} agree, and fuse to {rest}.",
                some_of(outliers, TOP_OUTLIERS)
            ));
        } else if disagree(&answer.verdict) && pooled.given.is_some() {
            page.say("No majority of them agrees. They may not be of one target, or their covariances are too small; the population covers them all.");
        }
        self.tabulate(page, pooled, answer);
        if let Some(sources) = pooled.sources()?.filter(|_| rows > 1 && answer.rest().is_none()) {
            for source in sources
                .largest_shares(1)?
                .iter()
                .filter(|source| source.share * rows as f64 > 1.0 + 1e-9)
            {
                let rest = sources.summary_without(source.index)?.consensus_mode().ok().flatten();
                let rest = rest.filter(|_| pooled.context().is_of_rows_alone()).map(|rest| {
                    let mean = rest.parameters();
                    let coordinate =
                        |i| Scale::of(study, i).value(mean[i], self.sd(&answer.fused, i));
                    format!(
                        "; without it the fusion is at ({})",
                        some_of((0..self.dimension).map(coordinate), IN_SENTENCE)
                    )
                });
                page.say(format!(
                    "Largest share: {}, with {}{}.",
                    row_name(pooled.group, source.index),
                    percent(source.share),
                    rest.unwrap_or_default()
                ));
            }
            let far = sources.farthest(TOP_OUTLIERS + 1)?;
            let far = some_of(
                far.iter()
                    .filter(|row| row.stands_out)
                    .map(|row| row_name(pooled.group, row.index)),
                TOP_OUTLIERS,
            );
            if !far.is_empty() && pooled.context().is_of_rows_alone() {
                page.say(format!("Standing out all the same: {far}."));
            }
        }
        close(page, pooled);
        Ok(())
    }

    fn tabulate(self, page: &mut Page, pooled: &Pooled, answer: &Answer) {
        let study = pooled.study();
        // Under other weights or a prior, the rows' intersection is not that of the answer.
        let spread =
            if pooled.context().is_of_rows_alone() { &pooled.diagnostics.spread[..] } else { &[] };
        let sides = shown_sides(pooled).iter().filter(|&&side| side != Side::Consensus);
        let sides: Vec<_> = sides
            .filter_map(|&side| Some((side, pooled.side(side).mode.as_ref()?.parameters())))
            .collect();
        let mut heading = vec!["± uncertainty", "fusion"];
        heading.extend(spread.first().map(|_| "if correlated"));
        heading.extend(answer.rest().map(|_| "without outliers"));
        heading.extend(sides.iter().map(|(side, _)| side.name()));
        let lines = (0..self.dimension.min(TOP_COORDINATES)).map(|i| {
            let (scale, name) = (Scale::of(study, i), format!("mean_{}", i + 1));
            let estimate = |parameters: &[f64]| {
                scale.estimate(parameters[i], Some(self.sd(parameters, i)), None)
            };
            let width = |sd: f64| {
                if sd.is_finite() { format!("± {}", scale.width(sd)) } else { NONE.into() }
            };
            let mut line = vec![name.clone(), estimate(&answer.fused)];
            line.extend(spread.get(i).map(|spread| width(spread.intersection_sd)));
            line.extend(answer.rest().map(estimate));
            line.extend(sides.iter().map(
                |(side, mode)| match pooled.side(*side).parameters.get(i) {
                    None => scale.value(mode[i], self.sd(mode, i)) + " (mode)",
                    marginal => scale.centre(marginal),
                },
            ));
            line
        });
        page.table([heading.into_iter().map(String::from).collect()].into_iter().chain(lines));
        if self.dimension > TOP_COORDINATES {
            page.say(format!("These are the first {TOP_COORDINATES} of {} coordinates; the JSON and the table (--output) have all.", self.dimension));
        }
    }
}
