//! The table and the chart.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Context;
use kuva::prelude::*;
use mutua::numerics::InstructionSet;

use crate::outcome::{Outcome, Rival, Run};

const PAGE: &str = "docs/performance.md";
const CHART: &str = "docs/images/peers.svg";
/// The generated part of the page lies between two of these lines.
const MARK: &str = "<!-- cargo xtask peers -->\n";

pub(crate) const HEADER: &str = "| workload | mutua | error | peer | its time | its error | ratio | target |\n\
                                 |---|--:|--:|---|--:|--:|--:|--:|";

fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize;
    format!("{value:.decimals$}")
}

fn cells(Run { seconds, error, bytes }: &Run) -> String {
    let (scale, unit) = [(1.0, "s"), (1e-3, "ms")]
        .into_iter()
        .find(|(scale, _)| seconds >= scale)
        .unwrap_or((1e-6, "µs"));
    let memory = bytes.map(|bytes| format!(", {:.0} MB", bytes as f64 / 1e6)).unwrap_or_default();
    format!("{} {unit}{memory} | {error:.0e}", three_digits(seconds / scale))
}

pub(crate) fn rows(outcome: &Outcome) -> String {
    let row = |(index, rival): (usize, &Rival)| {
        let ours = if index == 0 {
            format!("{} | {}", outcome.title, cells(&outcome.ours))
        } else {
            "| |".into()
        };
        let (ratio, verdict) = (
            three_digits(outcome.speedup(rival)),
            if outcome.meets_target(rival) { "" } else { ", **missed**" },
        );
        format!(
            "| {ours} | {} | {} | {ratio}× | {}×{verdict} |",
            rival.name,
            cells(&rival.run),
            rival.target.speed
        )
    };
    let rows = outcome.rivals.iter().enumerate().map(row);
    rows.chain(outcome.missing.iter().cloned()).collect::<Vec<_>>().join("\n")
}

pub(crate) fn conditions(outcomes: &[Outcome]) -> String {
    let versions: BTreeSet<_> =
        outcomes.iter().flat_map(|outcome| &outcome.rivals).map(|rival| &*rival.version).collect();
    let (processor, set) = (
        std::env::var("MUTUA_PROCESSOR").unwrap_or_default(),
        format!("{:?}", InstructionSet::current()),
    );
    format!(
        "Measured on {processor} with {}, against {}.",
        set.to_uppercase(),
        Vec::from_iter(versions).join(", ")
    )
}

pub(crate) fn write_docs(outcomes: &[Outcome]) -> anyhow::Result<()> {
    let page = fs::read_to_string(PAGE)?;
    let [before, _, after] = page
        .split(MARK)
        .collect::<Vec<_>>()
        .try_into()
        .ok()
        .context("the page has lost its marks")?;
    let table = outcomes.iter().map(rows).collect::<Vec<_>>().join("\n");
    fs::write(
        PAGE,
        format!("{before}{MARK}{HEADER}\n{table}\n\n{}\n{MARK}{after}", conditions(outcomes)),
    )?;
    Ok(fs::write(CHART, chart(outcomes))?)
}

/// Each workload's ratio to its fastest peer.
fn chart(outcomes: &[Outcome]) -> String {
    let fastest = |outcome: &Outcome| {
        let rival = outcome.rivals.iter().min_by(|a, b| a.run.seconds.total_cmp(&b.run.seconds))?;
        let ratio = outcome.speedup(rival);
        Some((format!("{}: {}× {}", outcome.title, three_digits(ratio), rival.name), ratio.log10()))
    };
    let bars: Vec<_> = outcomes.iter().rev().filter_map(fastest).collect();
    let plots =
        vec![BarPlot::new().with_bars(bars).with_horizontal(true).with_color("#0072B2").into()];
    let layout = Layout::auto_from_plots(&plots)
        .with_title("Speed against the fastest peer")
        .with_x_label("times as fast")
        .with_x_tick_step(1.0)
        .with_x_tick_format(TickFormat::Custom(std::sync::Arc::new(|power| {
            format!("{}×", 10_f64.powf(power))
        })))
        .with_width(960.0)
        .with_height(120.0 + 24.0 * outcomes.len() as f64);
    render_to_svg(plots, layout)
}
