//! The file of a `--plot` option.

use std::path::{Path, PathBuf};
use std::str::FromStr;

pub(crate) use mutua_study::plot::*;

use crate::failure::Result;
use crate::files;

/// A path that ends in `.svg` or `.png`.
#[derive(Debug, Clone)]
pub(crate) struct PlotFile(PathBuf);

impl FromStr for PlotFile {
    type Err = &'static str;

    fn from_str(path: &str) -> Result<Self, Self::Err> {
        match files::extension(Path::new(path)).as_str() {
            "svg" | "png" => Ok(Self(path.into())),
            _ => Err("the name of a plot must end in .svg or .png"),
        }
    }
}

impl PlotFile {
    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Draws the panels side by side, and writes the file.
    pub(crate) fn save(&self, panels: Vec<Panel>) -> Result<()> {
        self.write(&Figure::of(panels)?)
    }

    pub(crate) fn write(&self, figure: &Figure) -> Result<()> {
        let bytes = if files::extension(&self.0) == "png" {
            figure.png()?
        } else {
            figure.svg().into_bytes()
        };
        files::write_atomically(&self.0, |output| Ok(output.write_all(&bytes)?))
    }
}
