//! What every plot shares: its colours, its frame and its file.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use kuva::RasterBackend;
use kuva::prelude::{Figure, Layout, LinePlot, Plot, ScatterPlot, SvgBackend, TickFormat};

use crate::failure::{Failure, Result};
use crate::{files, labels, rounding};

// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
pub(crate) const BLUE: &str = "#0072b2";
pub(crate) const VERMILION: &str = "#d55e00";
pub(crate) const GREEN: &str = "#009e73";
pub(crate) const PURPLE: &str = "#cc79a7";
pub(crate) const ORANGE: &str = "#e69f00";
pub(crate) const SKY: &str = "#56b4e9";
pub(crate) const PALETTE: [&str; 6] = [BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY];
/// For the data behind an answer.
pub(crate) const GREY: &str = "#808080";

const PANEL_SIZE: (f64, f64) = (720.0, 520.0);
const LONGEST_LABEL: usize = 32;

/// A user's text, made fit to draw: short, on one line, and not mistaken for TeX between `$` signs.
pub(crate) fn label(text: &str) -> String {
    labels::shortened(text, LONGEST_LABEL).replace('$', "\\$")
}

/// A line through `points`.
pub(crate) fn line(points: impl IntoIterator<Item = (f64, f64)>, colour: &str) -> LinePlot {
    LinePlot::new().with_data(points).with_color(colour).with_stroke_width(2.0)
}

/// A dot at each of `points`.
pub(crate) fn dots(points: impl IntoIterator<Item = (f64, f64)>, colour: &str) -> ScatterPlot {
    ScatterPlot::new().with_data(points).with_color(colour).with_size(4.0)
}

/// kuva keeps three decimals, so that close ticks would read alike. This drops only rounding noise.
fn tick(value: f64) -> String {
    rounding::rounded(format!("{value:.13e}").parse().unwrap_or(value), 0.0)
}

/// One pair of axes, and what is drawn on them.
pub(crate) struct Panel {
    plots: Vec<Plot>,
    layout: Layout,
}

impl Panel {
    /// Named axes, with ranges that hold `plots`.
    pub(crate) fn new(title: &str, [x, y]: [&str; 2], plots: Vec<Plot>) -> Self {
        let mut layout =
            Layout::auto_from_plots(&plots).with_title(title).with_x_label(x).with_y_label(y);
        // kuva pads a single value by 1, which a large one does not feel.
        for (range, data) in [
            (&mut layout.x_range, &mut layout.data_x_range),
            (&mut layout.y_range, &mut layout.data_y_range),
        ] {
            if range.0 == range.1 && range.0 != 0.0 {
                let margin = 0.1 * range.0.abs();
                *range = (range.0 - margin, range.1 + margin);
                *data = Some(*range);
            }
        }
        for format in [&mut layout.x_tick_format, &mut layout.y_tick_format] {
            if matches!(format, TickFormat::Auto) {
                *format = TickFormat::Custom(Arc::new(tick));
            }
        }
        Self { plots, layout }
    }

    /// Changes the layout, as in `panel.with_layout(Layout::with_equal_aspect)`.
    pub(crate) fn with_layout(self, change: impl FnOnce(Layout) -> Layout) -> Self {
        Self { layout: change(self.layout), ..self }
    }

    /// Ticks cannot be laid along a range that is not finite.
    fn is_drawable(&self) -> bool {
        [self.layout.x_range, self.layout.y_range]
            .iter()
            .all(|(low, high)| (high - low).is_finite())
    }
}

/// The value of a `--plot` option: a path that ends in `.svg` or `.png`.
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

    /// Draws the panels side by side, and writes the file atomically.
    pub(crate) fn save(&self, panels: Vec<Panel>) -> Result<()> {
        let cannot_draw =
            |cause: &str| Failure::NoAnswer(format!("cannot draw {}: {cause}", self.0.display()));
        if !panels.iter().all(Panel::is_drawable) {
            return Err(cannot_draw("its axes would not be finite"));
        }
        let height = panels.iter().filter_map(|panel| panel.layout.height).reduce(f64::max);
        let figure = Figure::new(1, panels.len())
            .with_cell_size(PANEL_SIZE.0, height.unwrap_or(PANEL_SIZE.1));
        let (plots, layouts) = panels.into_iter().map(|panel| (panel.plots, panel.layout)).unzip();
        let scene = figure.with_plots(plots).with_layouts(layouts).render();
        let bytes = if files::extension(&self.0) == "png" {
            RasterBackend::new().render_scene(&scene).map_err(|cause| cannot_draw(&cause))?
        } else {
            SvgBackend.render_scene(&scene).into_bytes()
        };
        files::write_atomically(&self.0, |output| Ok(output.write_all(&bytes)?))
    }
}
