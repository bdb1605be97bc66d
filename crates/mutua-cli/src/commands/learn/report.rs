//! What `learn` and `merge` share: the options of the answer, and where it goes.

use std::io::Write;
use std::path::{Path, PathBuf};

use mutua::densities::Distribution;
use mutua::learning::VolumeKind;
use mutua_study::{FigureKind, Method, Model, Options, Report, Study};

use crate::failure::Result;
use crate::invocation::{Invocation, Phase};
use crate::plot::PlotFile;
use crate::table::choice;
use crate::{files, progress};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The answer")]
#[group(id = "report")]
pub(crate) struct Arguments {
    /// Estimates: whether each row has a true value of its own, or all measure one [default: random]
    #[arg(long, value_parser = choice::<Model>(&["random", "common"]))]
    model: Option<Model>,
    /// Estimates: a half-normal prior of this scale on the spread τ of the true values
    #[arg(long, value_name = "S")]
    tau_scale: Option<f64>,
    /// Start from this distribution, as from an earlier row, instead of from a flat prior
    #[arg(long, value_name = "DISTRIBUTION")]
    prior: Option<Distribution>,
    /// How many rows the prior is worth [default: 1]
    #[arg(long, value_name = "ROWS")]
    prior_weight: Option<f64>,
    /// The volume form of the flat prior [default: the family's]
    #[arg(long, value_parser = choice::<VolumeKind>(&["fisher-rao", "coordinate", "perks"]))]
    volume: Option<VolumeKind>,
    /// Whether to integrate the posteriors even where they have closed forms
    #[arg(long, default_value = "auto", value_parser = choice::<Method>(&["auto", "quadrature"]))]
    method: Method,
    /// The relative error that every integral must meet [default: by the number of parameters]
    #[arg(long, value_name = "T")]
    tolerance: Option<f64>,
    /// Show every posterior, on the screen and in --output
    #[arg(long)]
    all: bool,
    /// Draw the rows and the answer, as SVG or PNG
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PlotFile>,
    /// Which picture to draw [default: the one that suits the rows]
    #[arg(long, value_name = "KIND", requires = "plot", value_parser = choice::<FigureKind>(&["forest", "contours", "funnel", "moderator"]))]
    figure: Option<FigureKind>,
    /// Write the answer as a table, with one row for each group
    #[arg(long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    /// Write a summary of the rows, for `mutua merge`
    #[arg(long, value_name = "STATE.json")]
    save: Option<PathBuf>,
}

/// The files that only `learn` can write, since they need the rows.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tables<'a> {
    pub(crate) sources: Option<&'a Path>,
    pub(crate) reliability: Option<&'a Path>,
}

impl Arguments {
    pub(crate) fn plain(&self) -> Options {
        let &Self {
            model, tau_scale, prior_weight, volume, method, tolerance, all, figure, ..
        } = self;
        let prior = self.prior.clone();
        Options {
            model,
            tau_scale,
            prior,
            prior_weight,
            volume,
            method,
            tolerance,
            all,
            figure,
            ..Options::default()
        }
    }

    pub(crate) fn saves(&self) -> bool {
        self.save.is_some()
    }

    /// The files that will be written.
    pub(crate) fn outputs<'a>(&'a self, tables: Tables<'a>) -> impl Iterator<Item = &'a Path> {
        let plot = self.plot.as_ref().map(PlotFile::path);
        [plot, self.output.as_deref(), self.save.as_deref(), tables.sources, tables.reliability]
            .into_iter()
            .flatten()
    }

    /// Writes the files, and then prints the answer.
    pub(crate) fn run(
        &self,
        study: &Study,
        options: &Options,
        tables: Tables,
        invocation: &Invocation,
    ) -> Result<()> {
        let bar = progress::bar(Some(study.groups() as u64));
        let progress = |done| {
            if done < study.groups() {
                bar.set_position(done as u64)
            } else {
                bar.finish_and_clear()
            }
        };
        let report =
            invocation.timed(Phase::Write, || study.report(options))?.with_progress(&progress);
        let written = invocation.timed(Phase::Write, || self.write_files(study, &report, tables));
        let printed = written.and_then(|()| {
            invocation.print_fallibly(|output| match invocation.wants_json() {
                true => report.write_json(output),
                false => Ok(output.write_all(report.text()?.as_bytes())?),
            })
        });
        invocation.count_as_computing(Phase::Write, report.compute_time());
        printed.and_then(|()| report.check())
    }

    fn write_files(&self, study: &Study, report: &Report, tables: Tables) -> Result<()> {
        // What may not suit the rows comes first, so that it stops the run before any file changes.
        let reliability = tables.reliability.map(|_| report.reliability()).transpose()?;
        let figure = self.plot.as_ref().map(|_| report.figure()).transpose()?;
        let write = |path: Option<&Path>, fill: &dyn Fn(&mut dyn Write) -> Result<()>| {
            path.map_or(Ok(()), |path| files::write_atomically(path, fill))
        };
        write(self.save.as_deref(), &|output| study.save(output))?;
        write(self.output.as_deref(), &|output| report.write_table(output))?;
        write(tables.sources, &|output| report.write_sources(output))?;
        write(tables.reliability, &|output| {
            Ok(reliability.iter().try_for_each(|sheet| sheet.write_csv(output))?)
        })?;
        self.plot.iter().zip(&figure).try_for_each(|(file, figure)| file.write(figure))
    }
}
