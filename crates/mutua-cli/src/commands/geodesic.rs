//! `mutua geodesic`.

mod picture;

use std::path::PathBuf;

use mutua::densities::Distribution;
use mutua::manifold::geodesic;
use serde::Serialize;

use super::collection;
use crate::failure::Result;
use crate::files;
use crate::invocation::{Invocation, Phase};
use crate::plot::PlotFile;

/// The straightest path between two members of one family, as a list of distributions
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  mutua geodesic 'normal(-3, 1)' 'normal(3, 0.5)' --points 5
  mutua geodesic 'categorical([0.8, 0.15, 0.05])' 'categorical([0.05, 0.15, 0.8])' --alpha 1 --plot paths.svg")]
pub(crate) struct Arguments {
    /// Where it starts, such as 'normal(0, 1)'
    p: String,
    /// Where it ends
    q: String,
    /// Which connection: 0 gives the shortest path, 1 the e-geodesic and -1 the m-geodesic
    #[arg(long, value_name = "A", default_value_t = 0.0, allow_hyphen_values = true)]
    alpha: f64,
    /// How many points, with both ends, equally spaced in the affine parameter
    #[arg(long, value_name = "N", default_value_t = 11)]
    points: usize,
    /// Write the points as .jsonl, .csv or .npy, which the other commands read
    #[arg(long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Draw the e-, m- and shortest paths together, as .svg or .png
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PlotFile>,
}

#[derive(Serialize)]
struct Report {
    points: Vec<Distribution>,
    alpha: f64,
    /// How far a point may be from the true path, in the Fisher metric.
    error: f64,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let Arguments { alpha, points, ref plot, .. } = *arguments;
    let output = arguments.output.as_deref();
    files::check_outputs([], output.into_iter().chain(plot.as_ref().map(PlotFile::path)))?;
    let p = invocation.read_distribution("P", &arguments.p)?;
    let q = invocation.read_distribution("Q", &arguments.q)?;
    let report = invocation.timed(Phase::Compute, || -> Result<Report> {
        let path = geodesic(&p, &q, alpha)?;
        Ok(Report { points: path.points(points)?, alpha, error: path.error() })
    })?;
    collection::save(invocation, output, &report.points, &[], &[])?;
    if let Some(file) = plot {
        let panels = invocation.timed(Phase::Compute, || picture::panels(&p, &q, alpha))?;
        invocation.timed(Phase::Write, || file.save(panels))?;
    }
    invocation.answer(&report, |output| {
        if let Some(path) = &arguments.output {
            return writeln!(output, "Wrote {points} points to {}.", path.display());
        }
        report.points.iter().try_for_each(|point| writeln!(output, "{point}"))
    })
}
