//! Text, lines and polygons at given pixels, and axes that are labelled on the reported scale.

use kuva::render::render::{PathData, Primitive, Scene, TextAnchor};
use kuva::render::render_utils::generate_ticks;

use crate::failure::{Failure, Result};
use crate::format::scale::Scale;
use crate::plot::{Figure, tick};

pub(super) const INK: &str = "#000000";
pub(super) const FONT_SIZE: f64 = 12.0;
pub(super) const MARGIN: f64 = 16.0;

pub(super) type Point = (f64, f64);

/// About how many pixels a text takes. Characters beyond the alphabets are taken to be square.
pub(super) fn width_of(text: &str) -> f64 {
    let width = |character: char| match character {
        '\u{2e80}'.. | 'm' | 'w' | 'M' | 'W' | '%' => 1.0,
        'i' | 'l' | 'j' | 't' | 'f' | 'r' | ' ' | '.' | ',' | '(' | ')' | '/' | '-' => 0.38,
        'A'..='Z' | '=' | '&' => 0.75,
        _ => 0.64,
    };
    FONT_SIZE * text.chars().map(width).sum::<f64>()
}

pub(super) struct Canvas(Scene);

impl Canvas {
    pub(super) fn new(width: f64, height: f64) -> Self {
        let mut scene = Scene::new(width.ceil(), height.ceil());
        scene.font_family = Some("DejaVu Sans, Verdana, Liberation Sans, Arial, sans-serif".into());
        Self(scene)
    }

    /// A text whose middle is at the height `y`.
    pub(super) fn text(&mut self, (x, y): Point, content: &str, anchor: TextAnchor, bold: bool) {
        let (size, y) = (FONT_SIZE as u32, y + 0.35 * FONT_SIZE);
        if !content.is_empty() {
            self.0.add(Primitive::Text {
                x,
                y,
                content: content.into(),
                size,
                anchor,
                rotate: None,
                bold,
                color: None,
            });
        }
    }

    pub(super) fn line(
        &mut self,
        points: impl IntoIterator<Item = Point>,
        colour: &str,
        stroke_width: f64,
        is_dashed: bool,
    ) {
        let (points, stroke_dasharray) =
            (points.into_iter().collect(), is_dashed.then(|| "4 3".into()));
        self.0.add(Primitive::PolyLine {
            points,
            stroke: colour.into(),
            stroke_width,
            stroke_dasharray,
        });
    }

    pub(super) fn polygon(
        &mut self,
        points: impl IntoIterator<Item = Point>,
        fill: &str,
        outline: &str,
    ) {
        let corners: Vec<_> = points.into_iter().map(|(x, y)| format!("{x:.2} {y:.2}")).collect();
        let (d, fill) = (format!("M {} Z", corners.join(" L ")), Some(fill.into()));
        let path = PathData {
            d,
            fill,
            stroke: outline.into(),
            stroke_width: 1.0,
            opacity: None,
            stroke_dasharray: None,
        };
        self.0.add(Primitive::Path(path.into()));
    }

    pub(super) fn rectangle(
        &mut self,
        [left, right]: [f64; 2],
        [top, bottom]: [f64; 2],
        colour: &str,
    ) {
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], colour, colour);
    }

    pub(super) fn bubble(&mut self, (cx, cy): Point, r: f64, colour: &str) {
        let (fill, stroke) = (colour.into(), Some(colour.into()));
        self.0.add(Primitive::Circle {
            cx,
            cy,
            r,
            fill,
            fill_opacity: Some(0.45),
            stroke,
            stroke_width: Some(1.0),
        });
    }

    /// Draws an axis across, at the height `y`, with its title below it.
    pub(super) fn axis_across(&mut self, axis: &Axis, y: f64, title: &str) {
        self.line(axis.pixels.map(|x| (x, y)), INK, 1.0, false);
        for (x, label) in axis.ticks(|label| width_of(label) + 10.0) {
            self.line([(x, y), (x, y + 5.0)], INK, 1.0, false);
            self.text((x, y + 15.0), &label, TextAnchor::Middle, false);
        }
        self.text(
            (axis.pixels[0].midpoint(axis.pixels[1]), y + 35.0),
            title,
            TextAnchor::Middle,
            false,
        );
    }

    /// Draws an upright axis at `x`, with its title at the canvas's left edge.
    pub(super) fn axis_up(&mut self, axis: &Axis, x: f64, title: &str) {
        self.line(axis.pixels.map(|y| (x, y)), INK, 1.0, false);
        for (y, label) in axis.ticks(|_| 2.0 * FONT_SIZE) {
            self.line([(x - 5.0, y), (x, y)], INK, 1.0, false);
            self.text((x - 8.0, y), &label, TextAnchor::End, false);
        }
        let (x, y, size) =
            (MARGIN + FONT_SIZE, axis.pixels[0].midpoint(axis.pixels[1]), FONT_SIZE as u32);
        let (anchor, rotate) = (TextAnchor::Middle, Some(-90.0));
        self.0.add(Primitive::Text {
            x,
            y,
            content: title.into(),
            size,
            anchor,
            rotate,
            bold: false,
            color: None,
        });
    }

    pub(super) fn finish(self) -> Figure {
        self.0.into()
    }
}

/// It is even in pooled values, so that of ratios is logarithmic.
pub(super) struct Axis {
    pub(super) range: [f64; 2],
    pub(super) pixels: [f64; 2],
    scale: Scale,
}

impl Axis {
    /// Holds these values, with this share of their range to spare at each end.
    pub(super) fn new(
        [low, high]: [f64; 2],
        spare: f64,
        pixels: [f64; 2],
        scale: Scale,
    ) -> Result<Self> {
        let spare = (spare * (high - low)).max(1e-14 * low.abs()).max(f64::MIN_POSITIVE);
        let range = [low - spare, high + spare];
        if !(range[1] - range[0]).is_finite() {
            return Err(Failure::NoAnswer(
                "cannot draw the figure: its axes would not be finite".into(),
            ));
        }
        Ok(Self { range, pixels, scale })
    }

    pub(super) fn holds(&self, value: f64) -> bool {
        (self.range[0]..=self.range[1]).contains(&value)
    }

    /// The pixel of a value, or of the end that it lies beyond.
    pub(super) fn at(&self, value: f64) -> f64 {
        let share = ((value - self.range[0]) / (self.range[1] - self.range[0])).clamp(0.0, 1.0);
        self.pixels[0] + share * (self.pixels[1] - self.pixels[0])
    }

    /// The pixel and the label of round reported values, the roundest first, where there is `room`.
    fn ticks(&self, room: impl Fn(&str) -> f64) -> Vec<(f64, String)> {
        const ENOUGH: usize = 4;
        let [low, high] = self.range.map(|end| self.scale.reported(end));
        let decades = |digit: f64| {
            (0..300).flat_map(move |power| {
                [digit * 10_f64.powi(power), digit * 10_f64.powi(-power - 1)]
            })
        };
        let in_unit = |digit| {
            decades(digit)
                .filter(|share| *share < 1.0)
                .flat_map(|share| [share, 1.0 - share, -share])
        };
        let mut choices: Vec<Vec<f64>> = match self.scale {
            Scale::Ratio => {
                vec![decades(1.0).collect(), decades(5.0).chain(decades(2.0)).collect()]
            }
            Scale::Bounded(_) if self.range[1] - self.range[0] > 3.0 => {
                vec![[0.0, 0.5, -0.5].into_iter().chain(in_unit(1.0)).chain(in_unit(3.0)).collect()]
            }
            _ => Vec::new(),
        };
        choices.extend((high - low).is_normal().then(|| generate_ticks(low, high, 6)));
        let mut ticks: Vec<(f64, String)> = Vec::new();
        for choice in choices {
            if ticks.len() >= ENOUGH {
                break;
            }
            for reported in choice {
                let value = match self.scale {
                    Scale::Ratio => reported.ln(),
                    Scale::Bounded(measure) => measure.pooled(reported),
                    _ => reported,
                };
                // A 0 that was reached by steps has rounding noise.
                let reported = if reported.abs() < 1e-9 * (high - low) && self.scale == Scale::Plain
                {
                    0.0
                } else {
                    reported
                };
                let label = tick(reported);
                let is_clear = |(pixel, other): &(f64, String)| {
                    (pixel - self.at(value)).abs() >= room(other).midpoint(room(&label))
                };
                if self.holds(value) && ticks.iter().all(is_clear) {
                    ticks.push((self.at(value), label));
                }
            }
        }
        ticks
    }
}
