//! What every plot shares: its colours, its frame and its formats.

use std::sync::Arc;

use kuva::RasterBackend;
use kuva::prelude::{Layout, LinePlot, Plot, ScatterPlot, SvgBackend, TickFormat};
use kuva::render::render::Scene;

use crate::failure::{Failure, Result};
use crate::format::rounding;
use crate::table::shortened;

/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
pub const PALETTE: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
/// Of the [`PALETTE`].
pub const BLUE: &str = PALETTE[0];
/// Of the [`PALETTE`].
pub const VERMILION: &str = PALETTE[1];
/// Of the [`PALETTE`].
pub const GREEN: &str = PALETTE[2];
/// Of the [`PALETTE`].
pub const PURPLE: &str = PALETTE[3];
/// Of the [`PALETTE`].
pub const ORANGE: &str = PALETTE[4];

/// For the data behind an answer.
pub const GREY: &str = "#808080";

const PANEL_SIZE: (f64, f64) = (720.0, 520.0);
const LONGEST_LABEL: usize = 32;

/// A user's text, made fit to draw: short, on one line, and not mistaken for TeX between `$` signs.
pub fn label(text: &str) -> String {
    shortened(text, LONGEST_LABEL).replace('$', "\\$")
}

/// A line through `points`.
pub fn line(points: impl IntoIterator<Item = (f64, f64)>, colour: &str) -> LinePlot {
    LinePlot::new().with_data(points).with_color(colour).with_stroke_width(2.0)
}

/// A dot at each of `points`.
pub fn dots(points: impl IntoIterator<Item = (f64, f64)>, colour: &str) -> ScatterPlot {
    ScatterPlot::new().with_data(points).with_color(colour).with_size(4.0)
}

/// kuva keeps three decimals, so that close ticks would read alike. This drops only rounding noise.
pub(crate) fn tick(value: f64) -> String {
    rounding::rounded(format!("{value:.13e}").parse().unwrap_or(value), 0.0)
}

/// One pair of axes, and what is drawn on them.
pub struct Panel {
    plots: Vec<Plot>,
    layout: Layout,
}

impl Panel {
    /// Named axes, with ranges that hold `plots`.
    pub fn new(title: &str, [x, y]: [&str; 2], plots: Vec<Plot>) -> Self {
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
    pub fn with_layout(self, change: impl FnOnce(Layout) -> Layout) -> Self {
        Self { layout: change(self.layout), ..self }
    }

    /// Ticks cannot be laid along a range that is not finite.
    fn is_drawable(&self) -> bool {
        [self.layout.x_range, self.layout.y_range]
            .iter()
            .all(|(low, high)| (high - low).is_finite())
    }
}

/// A finished picture.
pub struct Figure(Scene);

/// For a picture that is drawn line by line.
impl From<Scene> for Figure {
    fn from(scene: Scene) -> Self {
        Self(scene)
    }
}

impl Figure {
    /// These panels, side by side.
    ///
    /// # Errors
    /// The range of an axis is not finite.
    pub fn of(panels: Vec<Panel>) -> Result<Self> {
        if !panels.iter().all(Panel::is_drawable) {
            return Err(cannot_draw("its axes would not be finite"));
        }
        let height = panels.iter().filter_map(|panel| panel.layout.height).reduce(f64::max);
        let grid = kuva::prelude::Figure::new(1, panels.len())
            .with_cell_size(PANEL_SIZE.0, height.unwrap_or(PANEL_SIZE.1));
        let (plots, layouts) = panels.into_iter().map(|panel| (panel.plots, panel.layout)).unzip();
        Ok(Self(grid.with_plots(plots).with_layouts(layouts).render()))
    }

    /// As an SVG document.
    pub fn svg(&self) -> String {
        SvgBackend.render_scene(&self.0)
    }

    /// As a PNG file. Its font has no Chinese, Japanese or Korean.
    ///
    /// # Errors
    /// It cannot be rasterised.
    pub fn png(&self) -> Result<Vec<u8>> {
        RasterBackend::new().render_scene(&self.0).map_err(|cause| cannot_draw(&cause))
    }
}

fn cannot_draw(cause: &str) -> Failure {
    Failure::NoAnswer(format!("cannot draw the figure: {cause}"))
}
