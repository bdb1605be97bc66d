//! The search for the shortest lift, among the several minima that a far pair can have.
//!
//! K is the area that the mean sweeps out. It is zero if the mean goes straight. The other minima
//! are for a mean that moves in stages, first along the axes where the second normal is narrow.

use mutua_numerics::{Matrix, Scalar};
use nalgebra::DMatrix;

use super::dense;
use super::lift::Lift;
use super::newton::{descend, skew_part};
use super::svd::Svd;
use super::whitening::Whitened;

/// Only pairs farther apart than this have been seen to have a second minimum.
const FAR: f64 = 6.0;
/// How many ways of moving in two stages are measured, and how many of the shortest are improved.
/// The sweep compares the result with a search from many starts.
const MAX_CUTS: usize = 7;
const MAX_DESCENTS: usize = 3;

/// The shortest lift of `pair`, of which `plain` is the rounding.
pub(super) fn least<R: Scalar>(pair: &Whitened<R>, plain: &Whitened<f64>, slack: f64) -> Lift<R> {
    let straight = descend(pair, Lift::new(pair, DMatrix::zeros(pair.size(), pair.size())), slack);
    if straight.energy < FAR * FAR || pair.size() == 1 {
        return straight;
    }
    let stages = Stages::of(plain);
    let one_by_one = descend(pair, Lift::new(pair, stages.area(|_, _| true)), slack);
    // A way between the two extremes may be shorter than either, even where they lead to one minimum.
    let cuts = if pair.size() > 2 { stages.widest_cuts() } else { Vec::new() };
    let in_two = |cut: usize| Lift::new(pair, stages.area(|i, j| (i < cut) != (j < cut)));
    let mut starts: Vec<Lift<R>> = cuts.into_iter().map(in_two).collect();
    starts.sort_by(|a, b| a.energy.total_cmp(&b.energy));
    let others = starts.into_iter().take(MAX_DESCENTS).map(|start| descend(pair, start, slack));
    let lower = |best: Lift<R>, lift: Lift<R>| {
        if lift.energy + lift.uncertainty() < best.energy + best.uncertainty() {
            lift
        } else {
            best
        }
    };
    others.fold(lower(straight, one_by_one), lower)
}

/// The axes of the second normal, widest first, and the shift along each.
struct Stages {
    axes: Svd<f64>,
    shift: Matrix,
}

impl Stages {
    fn of(pair: &Whitened<f64>) -> Self {
        let axes = Svd::of(&pair.stretch);
        Self { shift: axes.vectors.times(&pair.shift), axes }
    }

    /// The K of a mean that moves along two axes at different times where `are_apart` says so.
    /// Between two such axes, it minimises the norm of the lift.
    fn area(&self, are_apart: impl Fn(usize, usize) -> bool) -> DMatrix<f64> {
        let (widths, axes) = (&self.axes.values, dense(&self.axes.vectors));
        let area = |i: usize, j: usize| match are_apart(i, j) {
            true => {
                0.5 * self.shift[(i, 0)] * self.shift[(j, 0)] * (widths[i] / widths[j]).ln().tanh()
            }
            false => 0.0,
        };
        skew_part(axes.tr_mul(&DMatrix::from_fn(widths.len(), widths.len(), area)) * axes) * 0.5
    }

    /// The axes that are narrowest beside the one before.
    fn widest_cuts(&self) -> Vec<usize> {
        let fall = |cut: usize| self.axes.values[cut] / self.axes.values[cut - 1];
        let mut cuts: Vec<usize> = (1..self.axes.values.len()).collect();
        cuts.sort_by(|&a, &b| fall(a).total_cmp(&fall(b)));
        cuts.truncate(MAX_CUTS);
        cuts
    }
}
