//! `mutua simulate`.

use std::io::{self, Write};
use std::path::PathBuf;

use kuva::prelude::Plot;
use mutua::densities::{Distribution, Family};
use mutua::divergences::kl;
use mutua::learning::{Dialogue, Simulation, parameter_names};
use serde::Serialize;

use crate::csv_output::{self, CsvWriter};
use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};
use crate::json::Number;
use crate::plot::{self, Panel, PlotFile};
use crate::rounding::significant;
use crate::{files, progress};

const AGENTS: [&str; 2] = ["first", "second"];
/// The most parameters that are plotted or shown on a terminal.
const MAX_SHOWN: usize = 3;

/// Let two agents draw actions from their posteriors, and learn from each other at once
///
/// An action is a member of the family of P and Q, and the agents are coupled by exp(−KL(x ‖ y)).
/// The first holds the consensus of the second's actions, and the second the population of the
/// first's. They start as if they had perceived P and Q for --weight rounds.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  mutua simulate 'normal(-2, 1)' 'normal(2, 1)' --rounds 200 --seed 7 --plot agents.svg"
)]
pub(crate) struct Arguments {
    /// The mode of the first agent's prior
    #[arg(value_name = "P", default_value = "normal(-2, 1)", requires = "second")]
    first: String,
    /// The mode of the second agent's prior, in the same family
    #[arg(value_name = "Q", default_value = "normal(2, 1)")]
    second: String,
    /// How many times they act
    #[arg(long, visible_alias = "steps", value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    rounds: u32,
    /// The same seed gives the same trace
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many rounds each prior is worth
    #[arg(long, value_name = "W", default_value_t = 5.0, allow_hyphen_values = true)]
    weight: f64,
    /// Write every action and mode as a table
    #[arg(long, value_name = "FILE.csv")]
    trace: Option<PathBuf>,
    /// Draw the actions and modes, and the divergence between the agents (.svg or .png)
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PlotFile>,
}

#[derive(Serialize)]
struct Answer {
    seed: u64,
    rounds: u32,
    priors: [Distribution; 2],
    trace: Vec<Round>,
}

#[derive(Serialize)]
struct Round {
    round: u32,
    actions: [Distribution; 2],
    /// Those of the posteriors after this round.
    modes: [Distribution; 2],
    /// From the first mode to the second.
    kl: Number,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    files::check_outputs(
        [],
        arguments.trace.as_deref().into_iter().chain(arguments.plot.as_ref().map(PlotFile::path)),
    )?;
    let priors = [
        invocation.read_distribution("P", &arguments.first)?,
        invocation.read_distribution("Q", &arguments.second)?,
    ];
    let trace = invocation.timed(Phase::Compute, || simulate(&priors, arguments))?;
    let answer = Answer { seed: arguments.seed, rounds: arguments.rounds, priors, trace };
    let names = parameter_names(&answer.priors[0]);
    if let Some(path) = &arguments.trace {
        invocation.timed(Phase::Write, || {
            csv_output::save(path, |csv| write_trace(csv, &answer.trace, &names))
        })?;
    }
    if let Some(file) = &arguments.plot {
        invocation.timed(Phase::Write, || file.save(panels(&answer.trace, &names)))?;
    }
    invocation.answer(&answer, |output| describe(output, &answer, &names))
}

fn simulate(priors: &[Distribution; 2], arguments: &Arguments) -> Result<Vec<Round>> {
    let mut simulation =
        Simulation::new(Dialogue::new(&priors[0], &priors[1], arguments.weight)?, arguments.seed);
    let bar = progress::bar(Some(arguments.rounds.into()));
    let mut play = |round: u32| -> mutua::Result<Round> {
        bar.inc(1);
        let (actions, agents) = (simulation.round()?, simulation.agents());
        let modes = agents.modes()?;
        let kl = Number(kl(&modes[0], &modes[1])?.value);
        Ok(Round {
            round,
            actions: [agents.member(&actions[0])?, agents.member(&actions[1])?],
            modes,
            kl,
        })
    };
    let explain = |round: u32, error: mutua::Error| match round {
        1 => Failure::NoAnswer(format!(
            "no action can be drawn from a prior ({error}); a larger --weight may help"
        )),
        _ => Failure::NoAnswer(format!("round {round}: {error}")),
    };
    (1..=arguments.rounds).map(|round| play(round).map_err(|error| explain(round, error))).collect()
}

fn write_trace(csv: &mut CsvWriter, trace: &[Round], names: &[String]) -> io::Result<()> {
    let groups = ["action", "mode"]
        .into_iter()
        .flat_map(|kind| AGENTS.map(|agent| format!("{agent}_{kind}")));
    let columns = groups.flat_map(|group| names.iter().map(move |name| format!("{group}_{name}")));
    csv.header(["round".into()].into_iter().chain(columns).chain(["kl".into()]))?;
    for round in trace {
        let parameters = round.actions.iter().chain(&round.modes).flat_map(Family::parameters);
        let mut numbers = [round.round.into()].into_iter().chain(parameters).chain([round.kl.0]);
        numbers.try_for_each(|number| csv.number(number))?;
        csv.end_row()?;
    }
    Ok(())
}

fn describe(output: &mut dyn Write, answer: &Answer, names: &[String]) -> io::Result<()> {
    let Answer { seed, rounds, trace, .. } = answer;
    let shown = |member: &Distribution| {
        let values: Vec<_> = member
            .parameters()
            .iter()
            .take(MAX_SHOWN)
            .map(|&value| significant(value, 3))
            .collect();
        format!("({}{})", values.join(", "), if names.len() > MAX_SHOWN { ", …" } else { "" })
    };
    if let Some(Round { modes: [first, second], kl, .. }) = trace.last() {
        let (family, kl) = (first.name(), significant(kl.0, 3));
        writeln!(
            output,
            "After round {rounds} with seed {seed}, the agents' modes are {kl} nats apart."
        )?;
        writeln!(
            output,
            "first:   {family}{}\nsecond:  {family}{}\n",
            shown(first),
            shown(second)
        )?;
    }
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    table.set_header(["round", "first's action", "second's action", "KL between modes"]);
    let is_shown =
        |round: &&Round| round.round.is_power_of_two() || round.round == *rounds || *rounds <= 12;
    for Round { round, actions, kl, .. } in trace.iter().filter(is_shown) {
        table.add_row([
            round.to_string(),
            shown(&actions[0]),
            shown(&actions[1]),
            significant(kl.0, 3),
        ]);
    }
    writeln!(output, "{}", table.trim_fmt())
}

/// For each of the first few parameters, the actions as dots and the modes as lines; then the divergence.
fn panels(trace: &[Round], names: &[String]) -> Vec<Panel> {
    let panel = |(entry, name): (usize, &String)| {
        let mut plots = Vec::<Plot>::new();
        for (agent, colour) in [plot::BLUE, plot::VERMILION].into_iter().enumerate() {
            let series = |members: fn(&Round) -> &[Distribution; 2]| {
                trace.iter().map(move |round| {
                    (round.round.into(), members(round)[agent].parameters()[entry])
                })
            };
            plots.push(plot::dots(series(|round| &round.actions), colour).with_size(2.0).into());
            plots.push(
                plot::line(series(|round| &round.modes), colour).with_legend(AGENTS[agent]).into(),
            );
        }
        Panel::new(&format!("{name}: actions (dots) and modes (lines)"), ["round", name], plots)
    };
    let divergences =
        trace.iter().map(|round| (round.round.into(), round.kl.0)).filter(|(_, kl)| kl.is_finite());
    let divergence = Panel::new(
        "KL between the modes",
        ["round", "nats"],
        vec![plot::line(divergences, plot::GREY).into()],
    );
    names.iter().enumerate().take(MAX_SHOWN).map(panel).chain([divergence]).collect()
}
