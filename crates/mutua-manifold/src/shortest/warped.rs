//! Families whose geodesics lie in surfaces of revolution. A shape or a concentration is the radial
//! coordinate; the rest of the parameters move along a geodesic of their own, through the angle.

use mutua_core::{Estimate, Result, wrap_angle};
use mutua_numerics::special::ln_ratio;
use mutua_numerics::{Matrix, Real, Wide, dot};

use super::normal::CovarianceGeodesic;
use super::revolution::{Problem, Solution, Surface};
use super::{Ends, Goal, Path, Shortest, ln_cross_ratio};
use crate::chart::angle_gap;
use crate::information::directional;
use crate::vectors::{advanced, norm};

/// `ln f` at the two ends, and its rise from the first to the second with all its digits.
struct Radii {
    ln: [f64; 2],
    rise: f64,
}

impl Radii {
    fn of_shapes(from: f64, to: f64) -> Self {
        Self { ln: [0.5 * from.ln(), 0.5 * to.ln()], rise: 0.5 * ln_ratio(to, from) }
    }

    fn of_concentrations(entries: usize, from: f64, to: f64) -> Self {
        // The uniform distribution is on the axis, and anything this near it is as good.
        let floor = (1e-20 * from.max(to).min(1.0)).max(1e-300);
        let (from, to) = (from.max(floor), to.max(floor));
        let [at_from, at_to] = [from, to].map(|kappa| directional(entries, kappa));
        let ln =
            [(from, at_from), (to, at_to)].map(|(kappa, g)| 0.5 * (kappa.ln() + g.resultant.ln()));
        let growth = ln_ratio(to, from);
        let of_resultant = if growth.abs() < 1e-3 {
            // Simpson's rule, where the difference would cancel.
            let middle = directional(entries, from.sqrt() * to.sqrt());
            let [start, middle, end] = [at_from, middle, at_to].map(|g| g.slope / g.resultant);
            growth * (start + 4.0 * middle + end) / 6.0
        } else {
            ln_ratio(at_to.resultant, at_from.resultant)
        };
        Self { ln, rise: 0.5 * (growth + of_resultant) }
    }
}

/// `parameters` makes a member from its radial parameter and its share of the angle.
fn on_surface(
    surface: Surface,
    Radii { ln, rise }: Radii,
    angle: f64,
    ends: Ends<'_>,
    parameters: impl Fn(f64, f64) -> Vec<f64> + Send + Sync + 'static,
) -> Result<Shortest> {
    if rise == 0.0 && angle == 0.0 {
        return Ok(ends.still());
    }
    let is_outward = rise >= 0.0;
    let problem =
        Problem { surface, ln_radius: ln[usize::from(!is_outward)], rise: rise.abs(), angle };
    let Solution { length, arc, deviation } = problem.solve(ends.goal, ends.tolerance)?;
    let trace = (ends.goal == Goal::Path).then(|| arc.trace(ends.tolerance)).transpose()?;
    let path = trace.map(|trace| -> Path {
        let oriented = move |share: f64| if is_outward { share } else { 1.0 - share };
        Box::new(move |t| {
            let (radial, turned) = trace.at(oriented(t))?;
            Ok(parameters(radial, oriented(turned)))
        })
    });
    Ok(Shortest { length, deviation: length.error + deviation, path })
}

/// The angle is the change in `ln(shape / rate)`.
pub(crate) fn gamma(ends: Ends<'_>) -> Result<Shortest> {
    let (shape, rate) = (ends.from[0], ends.from[1]);
    let turn = ln_cross_ratio([ends.to[0], rate, shape, ends.to[1]]);
    let radii = Radii::of_shapes(shape, ends.to[0]);
    on_surface(Surface::Gamma { size: 1 }, radii, turn.abs(), ends, move |own, share| {
        vec![own, (rate.ln() + ln_ratio(own, shape) - share * turn).exp()]
    })
}

/// The angle is the distance between the matrices `df · scale`, or `scale / df` for an `inverse`.
pub(crate) fn wishart(size: usize, inverse: bool, ends: Ends<'_>) -> Result<Shortest> {
    let power = if inverse { -1 } else { 1 };
    let (df, other_df) = (ends.from[0], ends.to[0]);
    let growth = (Wide::from(other_df) / df).powi(power);
    // Where the degrees of freedom differ, an error in the angle counts only beside that length.
    let floor = ln_ratio(other_df, df).abs() / df.min(other_df).sqrt();
    let inner = ends.tolerance.scaled(0.25);
    let inner = inner.or_absolute(inner.relative() * floor);
    let stretch = CovarianceGeodesic::between(size, &ends.from[1..], &ends.to[1..], growth, inner)?;
    let (angle, radii) = (stretch.length, Radii::of_shapes(0.5 * df, 0.5 * other_df));
    let member = move |shape: f64, share| {
        let (own_df, matrix): (f64, Matrix) = (2.0 * shape, stretch.at(share));
        let factor = (df / own_df).powi(power);
        std::iter::once(own_df).chain(matrix.upper_triangle().map(|entry| entry * factor)).collect()
    };
    let mut shortest = on_surface(Surface::Gamma { size }, radii, angle.value, ends, member)?;
    let Estimate { value, error, .. } = &mut shortest.length;
    *error += angle.error * (0.5 * df.min(other_df)).sqrt().min(*value / angle.value);
    Ok(shortest)
}

pub(crate) fn von_mises(ends: Ends<'_>) -> Result<Shortest> {
    let (mean, turn) = (ends.from[0], angle_gap(ends.from[0], ends.to[0]));
    directed(2, turn.abs(), ends, move |share| vec![wrap_angle(mean + share * turn)])
}

/// `chords` are the lengths of the difference and of the sum of the two means.
pub(crate) fn von_mises_fisher(chords: [Estimate; 2], ends: Ends<'_>) -> Result<Shortest> {
    let [gap, sum] = chords;
    let (chords, squares) = ([gap.value, sum.value], gap.value.square() + sum.value.square());
    let error = 2.0 * (gap.error * sum.value + sum.error * gap.value) / squares;
    let entries = ends.from.len() - 1;
    let (start, angle) = (ends.from[..entries].to_vec(), 2.0 * chords[0].atan2(chords[1]));
    // The nearer of the second mean and its opposite leaves the more digits in a difference.
    let sign = if chords[0] < chords[1] { -1.0 } else { 1.0 };
    let step = advanced(&ends.to[..entries], sign, &start);
    let toward = normalised(advanced(&step, -dot(&step, &start), &start));
    let mut shortest = directed(entries, angle, ends, move |share| {
        let (sine, cosine) = (share * angle).sin_cos();
        normalised(start.iter().zip(&toward).map(|(a, b)| cosine * a + sine * b).collect())
    })?;
    // The length grows no faster than in proportion to the angle.
    shortest.length.error += shortest.length.value * error / angle.max(f64::MIN_POSITIVE);
    Ok(shortest)
}

/// Zero stays zero: between equal or opposite means the path does not leave their line.
fn normalised(mut vector: Vec<f64>) -> Vec<f64> {
    let length = norm(&vector).max(f64::MIN_POSITIVE);
    vector.iter_mut().for_each(|entry| *entry /= length);
    vector
}

/// `mean` gives the direction at each share of the `angle`.
fn directed(
    entries: usize,
    angle: f64,
    ends: Ends<'_>,
    mean: impl Fn(f64) -> Vec<f64> + Send + Sync + 'static,
) -> Result<Shortest> {
    let [from, to] = [ends.from, ends.to].map(|point| point[point.len() - 1]);
    if from == 0.0 && to == 0.0 {
        return Ok(ends.still());
    }
    let radii = Radii::of_concentrations(entries, from, to);
    on_surface(Surface::Directional { entries }, radii, angle, ends, move |concentration, share| {
        let mut point = mean(share);
        point.push(concentration);
        point
    })
}
