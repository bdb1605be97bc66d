//! The e-, m- and shortest paths, drawn together in the view that suits the family.

use std::io::{self, Write};

use kuva::prelude::{Layout, Plot};
use mutua::densities::{Distribution, Family};
use mutua::manifold::geodesic;
use mutua::names::distinct_names;

use crate::failure::Result;
use crate::plot::{self, Panel};

/// How many pieces a path is drawn in, and how many of them lie between two marks.
const PIECES: usize = 200;
const BETWEEN_MARKS: usize = 25;

struct Path {
    name: String,
    colour: &'static str,
    members: Vec<Distribution>,
}

type Point = (f64, f64);

impl Path {
    /// The line, and marks that are equally spaced in the affine parameter.
    fn plots(&self, place: impl Fn(usize, &[f64]) -> Point) -> [Plot; 2] {
        let points: Vec<Point> = self
            .members
            .iter()
            .enumerate()
            .map(|(index, member)| place(index, &member.parameters()))
            .collect();
        let marks = plot::dots(points.iter().copied().step_by(BETWEEN_MARKS), self.colour);
        [plot::line(points, self.colour).with_legend(&self.name).into(), marks.into()]
    }
}

pub(super) fn panels(p: &Distribution, q: &Distribution, chosen: f64) -> Result<Vec<Panel>> {
    let mut wanted = vec![
        (1.0, "e-geodesic".to_owned(), plot::VERMILION),
        (0.0, "shortest (Fisher–Rao)".to_owned(), plot::BLUE),
        (-1.0, "m-geodesic".to_owned(), plot::GREEN),
    ];
    if wanted.iter().all(|&(alpha, ..)| alpha != chosen) {
        wanted.push((chosen, format!("α = {chosen}"), plot::PURPLE));
    }
    let mut paths = Vec::new();
    for (alpha, name, colour) in wanted {
        match geodesic(p, q, alpha).and_then(|path| path.points(PIECES + 1)) {
            Ok(members) => paths.push(Path { name, colour, members }),
            Err(error) if alpha == chosen => return Err(error.into()),
            Err(error) => {
                writeln!(io::stderr(), "warning: the plot leaves out the {name} path: {error}")?
            }
        }
    }
    let (title, names) = (format!("Geodesics of {}", p.name()), distinct_names(p));
    let together = |place: &dyn Fn(&[f64]) -> Point| -> Vec<Plot> {
        paths.iter().flat_map(|path| path.plots(|_, parameters| place(parameters))).collect()
    };
    Ok(match p {
        Distribution::MultivariateNormal(normal) if normal.dimension() == 2 => ellipses(&paths)?,
        Distribution::Categorical(_) if names.len() == 3 => {
            vec![triangle(&title, together(&in_triangle))]
        }
        Distribution::VonMises(_) => {
            let plots = together(&|x| (x[1] * x[0].cos(), x[1] * x[0].sin()));
            let axes = ["concentration · cos(mean)", "concentration · sin(mean)"];
            vec![Panel::new(&title, axes, plots).with_layout(Layout::with_equal_aspect)]
        }
        Distribution::Categorical(_) | Distribution::Binomial(_) => against_time(&paths, &names),
        _ if names.len() == 2 => {
            vec![Panel::new(&title, [&names[0], &names[1]], together(&|x| (x[0], x[1])))]
        }
        _ => against_time(&paths, &names),
    })
}

fn in_triangle(probabilities: &[f64]) -> Point {
    (probabilities[1] + 0.5 * probabilities[2], 0.75_f64.sqrt() * probabilities[2])
}

fn triangle(title: &str, mut plots: Vec<Plot>) -> Panel {
    let corners =
        [0, 1, 2, 0].map(|class| in_triangle(&[0, 1, 2].map(|other| f64::from(class == other))));
    plots.insert(0, plot::line(corners, plot::GREY).into());
    let axes = ["class 1 on the left, class 2 on the right", "toward class 3"];
    Panel::new(title, axes, plots).with_layout(Layout::with_equal_aspect)
}

/// One panel for each path, on the same axes, with the ellipses of one standard deviation.
fn ellipses(paths: &[Path]) -> Result<Vec<Panel>> {
    let level = -(-0.5_f64).exp_m1();
    let outlines = |path: &Path| -> Result<Vec<Vec<Point>>> {
        let members = path.members.iter().step_by(BETWEEN_MARKS);
        members
            .filter_map(|member| member.view().as_normal())
            .map(|normal| {
                Ok(normal.ellipse([0, 1], level, 120)?.into_iter().map(Point::from).collect())
            })
            .collect()
    };
    let outlines: Vec<_> = paths.iter().map(outlines).collect::<Result<_>>()?;
    let everything: Vec<Plot> = outlines
        .iter()
        .flatten()
        .map(|outline| plot::line(outline.clone(), plot::GREY).into())
        .collect();
    let panel = |(path, outlines): (&Path, Vec<Vec<Point>>)| {
        let last = outlines.len() - 1;
        let drawn = outlines.into_iter().enumerate().map(|(index, outline)| match index {
            _ if index == 0 || index == last => plot::line(outline, "black").into(),
            _ => plot::line(outline, path.colour).with_stroke_width(1.2).into(),
        });
        let means = path.members.iter().map(|member| member.parameters()).map(|x| (x[0], x[1]));
        let track = [
            plot::line(means.clone(), path.colour).into(),
            plot::dots(means.step_by(BETWEEN_MARKS), path.colour).into(),
        ];
        let shared =
            Layout::auto_from_plots(&everything).with_title(&path.name).with_equal_aspect();
        Panel::new(&path.name, ["", ""], drawn.chain(track).collect())
            .with_layout(|_| shared.with_x_label("first variate").with_y_label("second variate"))
    };
    Ok(paths.iter().zip(outlines).map(panel).collect())
}

/// The parameters that change most, each against the affine parameter.
fn against_time(paths: &[Path], names: &[String]) -> Vec<Panel> {
    const MAX_PANELS: usize = 3;
    let all: Vec<_> = paths.iter().flat_map(|path| &path.members).map(Family::parameters).collect();
    let range = |entry: usize| {
        let values = all.iter().map(|parameters| parameters[entry]);
        values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
    };
    let mut entries: Vec<(f64, usize)> =
        (0..names.len()).map(|entry| (range(entry), entry)).collect();
    entries.sort_by(|a, b| b.0.total_cmp(&a.0));
    entries.truncate(entries.iter().filter(|(range, _)| *range > 0.0).count().clamp(1, MAX_PANELS));
    entries.sort_by_key(|&(_, entry)| entry);
    let panel = |(_, entry): (f64, usize)| {
        let place =
            |index: usize, parameters: &[f64]| (index as f64 / PIECES as f64, parameters[entry]);
        let plots = paths.iter().flat_map(|path| path.plots(place)).collect();
        Panel::new(
            &format!("{} along the geodesics", names[entry]),
            ["affine parameter", &names[entry]],
            plots,
        )
    };
    entries.into_iter().map(panel).collect()
}
