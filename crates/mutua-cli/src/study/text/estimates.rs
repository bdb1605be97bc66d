//! Estimates with error bars, in words.

use mutua::densities::Normal;

use super::page::{Page, cells};
use super::{Scale, open};
use crate::rounding::significant;
use crate::study::answer::{Answer, central_interval};
use crate::study::report::Report;

pub(super) fn describe(page: &mut Page, report: &Report, answer: &Answer) {
    let (scale, found) = (Scale::of(answer, 0), &answer.diagnostics);
    let [consensus, population, conventional] = answer.marginals("mean");
    let noun = if scale == Scale::Ratio { "ratio" } else { "mean" };
    let phrase = |centre: String, range: String| format!("{centre} (95% interval {range})");

    let finding = match found.random_effects {
        _ if !found.disagree => format!(
            "The consensus {noun} is {}.",
            phrase(scale.centre(consensus), scale.range(consensus))
        ),
        Some(fit) => {
            let estimate = phrase(
                scale.estimate(fit.mean, Some(fit.sd), None),
                scale.interval(fit.interval, Some(fit.sd)),
            );
            format!("Allowing for that, the {noun} is {estimate}.")
        }
        None => {
            format!("Allowing for that, the population's {noun} is {}.", scale.centre(population))
        }
    };
    open(page, answer, "estimate", finding);

    let row = |name: &str, marginal| cells([name, &scale.centre(marginal), &scale.range(marginal)]);
    let mut rows = vec![row("consensus (fixed effect)", consensus)];
    if let (Some(spread), Some(mean), true) =
        (found.spread.first(), consensus.and_then(|mean| mean.mean), report.is_of_rows_alone())
    {
        let sd = spread.intersection_sd;
        let interval = Normal::new(mean, sd).and_then(|law| central_interval(&law)).ok();
        let range = interval.map(|interval| scale.interval(interval, Some(sd))).unwrap_or_default();
        rows.push(cells([
            "  if the rows are correlated",
            &scale.estimate(mean, Some(sd), None),
            &range,
        ]));
    }
    if let Some(fit) = found.random_effects {
        let at = if found.disagree { 0 } else { rows.len() };
        let random = [
            cells([
                "random effects",
                &scale.estimate(fit.mean, Some(fit.sd), None),
                &scale.interval(fit.interval, Some(fit.sd)),
            ]),
            cells([
                &format!("  a new row's true {noun}"),
                "",
                &scale.interval(fit.prediction_interval, None),
            ]),
        ];
        rows.splice(at..at, random);
    }
    rows.push(row("population", population));
    rows.extend(
        answer
            .predictive_interval(report)
            .map(|interval| cells(["  one more draw", "", &scale.interval(interval, None)])),
    );
    rows.push(row("conventional", conventional));
    let heading = if scale == Scale::Ratio { "ratio" } else { "mean ± its uncertainty" };
    page.table([cells(["", heading, "95% interval"])].into_iter().chain(rows));

    let of_logarithms = if scale == Scale::Ratio { " (of logarithms)" } else { "" };
    if let Some(fit) = found.random_effects {
        let (tau, tau_squared) =
            (significant(fit.tau_squared.sqrt(), 2), significant(fit.tau_squared, 3));
        page.say(format!("Spread of the rows' true means{of_logarithms}: τ = {tau} (τ² = {tau_squared}, by REML)."));
    }
    if let (Some(spread), None) = (found.spread.first(), report.extras.second) {
        let [within, between] = [spread.within_sd, spread.between_sd].map(|sd| scale.width(sd));
        let whole = scale.width(spread.population_sd());
        page.say(format!("Spread of the population{of_logarithms}: {whole}, from {within} within rows and {between} between them."));
    }
}
