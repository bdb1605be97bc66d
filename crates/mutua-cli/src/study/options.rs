//! The options that `learn` and `merge` share.

use std::path::{Path, PathBuf};

use mutua::Tolerance;
use mutua::densities::Distribution;
use mutua::learning::{self, VolumeKind};

use crate::failure::Result;
use crate::plot::PlotFile;
use crate::route::RouteName;
use crate::table::positive;

#[derive(Debug, clap::Args)]
#[group(id = "report")]
pub(crate) struct Options {
    /// Start from this distribution, as from an earlier row, instead of from a flat prior
    #[arg(long, value_name = "DISTRIBUTION")]
    pub(super) prior: Option<Distribution>,
    /// How many rows the prior is worth
    #[arg(long, value_name = "ROWS", default_value_t = 1.0, requires = "prior", value_parser = positive)]
    pub(super) prior_weight: f64,
    /// The volume form of the flat prior [default: coordinate for soft labels, bearings and moving supports, else fisher-rao]
    #[arg(long, value_enum)]
    volume: Option<Volume>,
    /// How to find the posteriors
    #[arg(long, value_enum, default_value = "auto")]
    method: RouteName,
    /// The relative error accepted in an integral [default: 1e-10]
    #[arg(long, value_name = "T")]
    tolerance: Option<f64>,
    /// Draw the rows and the posteriors, as SVG or PNG
    #[arg(long, value_name = "FILE.svg")]
    pub(super) plot: Option<PlotFile>,
    /// Write the answer as a table, with one row for each group
    #[arg(long, value_name = "FILE.csv")]
    pub(super) output: Option<PathBuf>,
    /// Write a summary of the rows, for `mutua merge`
    #[arg(long, value_name = "STATE.json")]
    pub(super) save: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Volume {
    /// √det g, which is Jeffreys' prior
    FisherRao,
    /// Lebesgue measure in the parameters
    Coordinate,
}

impl Options {
    pub(crate) fn saves(&self) -> bool {
        self.save.is_some()
    }

    /// The files that will be written.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Path> {
        [self.plot.as_ref().map(PlotFile::path), self.output.as_deref(), self.save.as_deref()]
            .into_iter()
            .flatten()
    }

    pub(super) fn learning(&self) -> Result<learning::Options> {
        let volume = self.volume.map(|volume| match volume {
            Volume::FisherRao => VolumeKind::FisherRao,
            Volume::Coordinate => VolumeKind::Coordinate,
        });
        let route = self.method.into();
        let tolerance = self.tolerance.map_or(Ok(Tolerance::DEFAULT), Tolerance::new)?;
        Ok(learning::Options { volume, route, tolerance, ..learning::Options::default() })
    }
}
