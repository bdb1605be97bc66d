//! `mutua cluster`.

mod picture;

use std::io::{self, Write};
use std::path::PathBuf;

use mutua::densities::Distribution;
use mutua::divergences::clustering::{Clustering, Clusters, Direction};
use mutua_study::format::page::{counted, name, some_of};
use mutua_study::format::rounding::percent;
use serde::Serialize;

use super::collection::{self, Input};
use crate::csv_output;
use crate::failure::Result;
use crate::invocation::{Invocation, Phase};
use crate::plot::PlotFile;

/// Which rows belong together: k-means under KL, for any exponential family
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Clusters are numbered from 0, in the order of their first rows.

Examples:
  mutua cluster trials.csv --clusters 3 --plot clusters.svg
  mutua cluster topics.npy --family categorical --clusters 30 --output rows.csv --centres centres.npy")]
pub(crate) struct Arguments {
    /// How many clusters to find
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    clusters: usize,
    /// The loss: population for KL(row ‖ centre), whose centres cover their rows, or consensus for
    /// KL(centre ‖ row), whose centres are what their rows agree on
    #[arg(long, default_value_t)]
    direction: Direction,
    /// Chooses the random starts
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How many searches to make; the best is kept
    #[arg(long, value_name = "N", default_value_t = Clustering::new(1).starts)]
    starts: usize,
    /// Write each row's label, cluster and KL as CSV
    #[arg(long, value_name = "OUT.csv")]
    output: Option<PathBuf>,
    /// Write the centres as .jsonl, .csv or .npy, which the other commands read
    #[arg(long, value_name = "OUT", alias = "centers")]
    centres: Option<PathBuf>,
    /// Draw the rows and the centres (.svg or .png)
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PlotFile>,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Answer<'a> {
    centres: &'a [Distribution],
    assignments: &'a [usize],
    weights: &'a [f64],
    loss: f64,
    error: f64,
    direction: &'static str,
    iterations: usize,
    converged: bool,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let Arguments { clusters, direction, seed, starts, .. } = *arguments;
    let outputs = [
        arguments.output.as_deref(),
        arguments.centres.as_deref(),
        arguments.plot.as_ref().map(PlotFile::path),
    ];
    let rows = arguments.input.read(invocation, &outputs)?;
    let options = Clustering { direction, seed, starts, ..Clustering::new(clusters) };
    let found = collection::search(invocation, |progress| {
        options.fit(&rows.members, Some(&rows.weights), progress)
    })?;
    collection::save(invocation, outputs[1], &found.centres, &[], &rows.classes)?;
    invocation.timed(Phase::Write, || -> Result<()> {
        if let Some(path) = outputs[0] {
            csv_output::save(path, |csv| {
                csv.header(["label", "cluster", "kl"])?;
                for (row, label) in rows.labels.iter().enumerate() {
                    csv.text(label)?;
                    csv.text(&found.assignments[row].to_string())?;
                    csv.number(found.divergences[row])?;
                    csv.end_row()?;
                }
                Ok(())
            })?;
        }
        arguments
            .plot
            .iter()
            .try_for_each(|file| file.save(vec![picture::panel(&rows.members, &found)?]))
    })?;
    let answer = Answer {
        centres: &found.centres,
        assignments: &found.assignments,
        weights: &found.weights,
        loss: found.loss.value,
        error: found.loss.error,
        direction: direction.name(),
        iterations: found.iterations,
        converged: found.converged,
    };
    invocation.answer(&answer, |output| describe(&found, &options, &rows.labels, output))
}

fn describe(
    found: &Clusters<Distribution>,
    options: &Clustering,
    labels: &[String],
    output: &mut dyn Write,
) -> io::Result<()> {
    /// A centre that takes more characters than this is left to `--centres`.
    const MAX_LENGTH: usize = 200;
    let kl = if options.direction == Direction::Population {
        "KL(row ‖ centre)"
    } else {
        "KL(centre ‖ row)"
    };
    let (rows, clusters) =
        (counted(labels.len() as u64, "row"), counted(found.centres.len() as u64, "cluster"));
    writeln!(
        output,
        "{rows} in {clusters}. The sum of {kl} is {} nats.",
        collection::shown(found.loss)
    )?;
    if found.centres.len() < options.clusters {
        writeln!(output, "Too few rows differ for {} clusters.", options.clusters)?;
    } else if !found.converged {
        writeln!(output, "Rows were still changing cluster after {} rounds.", found.iterations)?;
    }
    let mut members = vec![Vec::new(); found.centres.len()];
    labels
        .iter()
        .zip(&found.assignments)
        .for_each(|(label, &cluster)| members[cluster].push(label));
    for (cluster, (centre, own)) in found.centres.iter().zip(members).enumerate() {
        let (size, share) = (counted(own.len() as u64, "row"), percent(found.weights[cluster]));
        writeln!(
            output,
            "\n{cluster}: {size} ({share}): {}",
            some_of(own.iter().map(|label| name(label)), 3)
        )?;
        Some(centre.to_string())
            .filter(|text| text.len() <= MAX_LENGTH)
            .map_or(Ok(()), |text| writeln!(output, "   {text}"))?;
    }
    Ok(())
}
