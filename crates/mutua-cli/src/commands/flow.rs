//! `mutua flow`.

use std::path::PathBuf;

use kuva::prelude::Plot;
use mutua::densities::Distribution;
use mutua::symplectic::{Lift, Lifted};
use serde::Serialize;

use super::collection;
use crate::failure::Result;
use crate::files;
use crate::invocation::{Invocation, Phase};
use crate::plot::{self, Panel, PlotFile};
use mutua_study::format::rounding::significant;

/// Enough for a curve to look smooth.
const SEGMENTS: u32 = 96;

/// Follow the contact flow from a normal: convolution on one factor, Bayesian product on the other
///
/// P has covariance Rᵀ diag(σ²) R and mean Rᵀm, with R upper unitriangular. Its partner on the second
/// factor is (−m/σ², 1/σ), with the same R. After time T, the first factor is the convolution of
/// K = exp(T/2) copies of its start, and the second is the Bayesian product of K copies of its start.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  mutua flow 'normal(1, 0.5)' --copies 4 --plot flow.svg")]
pub(crate) struct Arguments {
    /// A normal or multivariate_normal, such as 'normal(1, 0.5)'
    #[arg(value_name = "P")]
    start: String,
    #[command(flatten)]
    extent: Extent,
    /// Write the two factors as .jsonl, .csv or .npy, which the other commands read
    #[arg(long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Draw both factors along the flow (.svg or .png)
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PlotFile>,
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct Extent {
    /// How long to follow the flow; a negative time goes back
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    time: Option<f64>,
    /// How many copies to combine; it need not be whole
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    copies: Option<f64>,
}

#[derive(Serialize)]
struct Answer<'a> {
    first: &'a Distribution,
    second: &'a Distribution,
    copies: f64,
    time: f64,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let output = arguments.output.as_deref();
    files::check_outputs(
        [],
        output.into_iter().chain(arguments.plot.as_ref().map(PlotFile::path)),
    )?;
    let start = invocation.read_distribution("P", &arguments.start)?;
    let (lift, Lifted { first, second, copies, time }) =
        invocation.timed(Phase::Compute, || {
            let lift = Lift::new(&start)?;
            let end = match arguments.extent {
                Extent { copies: Some(copies), .. } => lift.after_copies(copies),
                Extent { time, .. } => lift.after_time(time.unwrap_or_default()),
            };
            end.map(|end| (lift, end))
        })?;
    collection::save(invocation, output, &[first.clone(), second.clone()], &[], &[])?;
    if let Some(file) = &arguments.plot {
        invocation.timed(Phase::Write, || file.save(panels(&lift, copies)?))?;
    }
    invocation.answer(&Answer { first: &first, second: &second, copies, time }, |output| {
        let [time, copies] = [time, copies].map(|value| significant(value, 6));
        writeln!(
            output,
            "Time {time} of the contact flow combines {copies} copies of each start."
        )?;
        writeln!(output, "first, by convolution:        {first}")?;
        writeln!(output, "second, by Bayesian product:  {second}")
    })
}

/// Each variable's path on the half-plane, for both factors.
fn panels(lift: &Lift<Distribution>, copies: f64) -> Result<Vec<Panel>> {
    let names = [
        ("First factor: convolution", ["location m", "scale s"]),
        ("Second factor: Bayesian product", ["location M", "scale S"]),
    ];
    let panel = |(factor, (title, axes)): (usize, (&str, [&str; 2]))| {
        let at = |segment| {
            lift.leaf_points(copies.powf(f64::from(segment) / f64::from(SEGMENTS)))?[factor]
                .coordinates()
        };
        let path = (0..=SEGMENTS).map(at).collect::<mutua::Result<Vec<_>>>()?;
        let n = path[0].len() / 2;
        let place = |point: &Vec<f64>, i: usize| (point[i], point[n + i]);
        let line = |(i, colour): (usize, &str)| {
            let line = plot::line(path.iter().map(|point| place(point, i)), colour);
            let is_named = (2..=plot::PALETTE.len()).contains(&n);
            if is_named { line.with_legend(format!("variable {}", i + 1)) } else { line }.into()
        };
        let mut plots: Vec<Plot> =
            (0..n).zip(plot::PALETTE.into_iter().cycle()).map(line).collect();
        let dots = |point, colour| plot::dots((0..n).map(|i| place(point, i)), colour);
        plots.push(dots(&path[0], plot::GREY).with_legend("start").into());
        let ends = dots(&path[path.len() - 1], "black").with_size(5.5);
        plots.push(ends.with_legend(format!("{} copies", significant(copies, 3))).into());
        Ok(Panel::new(title, axes, plots))
    };
    names.into_iter().enumerate().map(panel).collect()
}
