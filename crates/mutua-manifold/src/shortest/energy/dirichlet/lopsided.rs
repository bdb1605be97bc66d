//! Dirichlets of which one class has nearly all of the total, while the others' parameters are small.
//!
//! That class is then almost free to change. Its metric is a small difference of the usual terms,
//! and it changes abruptly at an end of the path.

use mutua_core::Result;
use mutua_numerics::special::ln_ratio;
use mutua_numerics::{Dual, Real};
use nalgebra::DMatrix;

use super::largest_class;
use crate::information::gamma_shape_with_slope;
use crate::shortest::energy::lagrangian::{Lagrangian, NodeTerms, Terms};
use crate::shortest::energy::{Grading, Problem};
use crate::shortest::{Ends, Shortest};

pub(super) fn is_lopsided(alpha: &[f64]) -> bool {
    /// The preconditioner is dense, so its cost is cubic in the classes.
    const MAX_CLASSES: usize = 32;
    let largest = largest_class(alpha);
    sum_without(largest, alpha.len(), |i| alpha[i]) < 0.05 * alpha[largest].min(1.0)
        && alpha.len() <= MAX_CLASSES
}

pub(super) fn shortest(ends: Ends<'_>) -> Result<Shortest> {
    /// Gaps in the logarithms overstate the length of a path beyond this.
    const LONGEST_GUESS: f64 = 3.0;
    let start: Vec<f64> = ends.from.iter().map(|alpha| alpha.ln()).collect();
    let gap: Vec<f64> = ends.to.iter().zip(ends.from).map(|(&a, &b)| ln_ratio(a, b)).collect();
    let spans = [ends.from, ends.to].map(least_span);
    let largest = [ends.from, ends.to].map(largest_class);
    let leg =
        |i: usize| gap[i].abs() * if largest == [i; 2] { spans[0].max(spans[1]) } else { 1.0 };
    let grading =
        Grading::new(spans, (0..gap.len()).map(leg).fold(0.0, f64::max).min(LONGEST_GUESS));
    let origin = start.clone();
    let member =
        move |offset: &[f64]| origin.iter().zip(offset).map(|(a, b)| (a + b).exp()).collect();
    Problem {
        detours: &[],
        lagrangian: &Lopsided,
        grading,
        softness: 1.0,
        start: &start,
        gap: &gap,
    }
    .shortest(ends, member)
}

/// About the length in which the logarithm of the largest parameter changes by 1.
pub(super) fn least_span(alpha: &[f64]) -> f64 {
    let largest = largest_class(alpha);
    (sum_without(largest, alpha.len(), |i| alpha[i]) * (1.0 + 2.0 / alpha[largest])).sqrt().min(1.0)
}

fn sum_without(left_out: usize, count: usize, term: impl Fn(usize) -> f64) -> f64 {
    (0..count).filter(|&i| i != left_out).map(term).sum()
}

/// In the coordinates `ln αᵢ`, with the rates `vᵢ`. The squared speed is that of
/// [`Dirichlet`](super::Dirichlet), with the terms of the largest class and of the total combined.
struct Lopsided;

impl Lagrangian for Lopsided {
    fn evaluate(&self, position: &[f64], velocity: &[f64], terms: &mut Terms) -> Result<()> {
        terms.fill(position, velocity, |position, velocity| Ok(at_node(position, velocity)))
    }
}

/// How much `gamma_shape` and its slope are larger at `largest` than at `largest + rest`.
fn excesses(largest: f64, rest: f64) -> (f64, f64) {
    let span = (rest / largest).ln_1p();
    if span > 3e-3 {
        let [own, whole] = [largest, largest + rest].map(gamma_shape_with_slope);
        return (own.0 - whole.0, own.1 - whole.1);
    }
    // Gauss's rule of two points, where the difference would cancel.
    let [a, b] = [-1.0, 1.0].map(|side| {
        let alpha = largest * (0.5 * span * (1.0 + side / 3_f64.sqrt())).exp();
        gamma_shape_with_slope(Dual::line(alpha, alpha)).1
    });
    let [of_shape, of_slope] = ((a + b) * (-0.5 * span)).0;
    (of_shape, of_slope)
}

fn at_node(position: &[f64], v: &[f64]) -> NodeTerms {
    /// Keeps the preconditioner positive definite where two parameters are huge.
    const RIDGE: f64 = 1e-13;
    let alpha: Vec<f64> = position.iter().map(|x| x.exp()).collect();
    let (classes, k) = (alpha.len(), largest_class(&alpha));
    let rest = sum_without(k, classes, |i| alpha[i]);
    let total = alpha[k] + rest;
    let (shares, others): (Vec<f64>, _) = (alpha.iter().map(|a| a / total).collect(), rest / total);
    // The rate of the largest share's logarithm, and that of the total's.
    let lead = sum_without(k, classes, |i| shares[i] * (v[k] - v[i]));
    let growth = v[k] - lead;
    let (r_total, slope_total) = gamma_shape_with_slope(total);

    let mut found = NodeTerms {
        squared_speed: 0.0,
        momentum: vec![0.0; classes],
        force: vec![0.0; classes],
        metric: DMatrix::from_fn(classes, classes, |i, j| {
            -(total + r_total) * shares[i] * shares[j]
        }),
    };
    for (i, &share) in shares.iter().enumerate() {
        let y = (v[i] - v[k]) + lead;
        if i == k {
            // `r(αₖ) vₖ² − r(Σα) s′²` is `(r(αₖ) − r(Σα)) vₖ² + r(Σα) (vₖ² − s′²)`, and both are small.
            let ((r, slope), squares) = (excesses(alpha[k], rest), lead * (v[k] + growth));
            let steepening =
                slope * v[k].square() + slope_total * (squares + others * growth.square());
            found.squared_speed += r * v[k].square() + r_total * squares;
            found.momentum[k] = r * v[k] + r_total * (lead + others * growth);
            found.force[k] = 0.5 * steepening;
            found.metric[(k, k)] = alpha[k] * others + r + r_total * others * (1.0 + share);
        } else {
            let (r, slope) = gamma_shape_with_slope(alpha[i]);
            found.squared_speed += r * v[i].square();
            found.momentum[i] = r * v[i] - r_total * share * growth;
            found.force[i] = 0.5 * (slope * v[i].square() - slope_total * share * growth.square());
            found.metric[(i, i)] = alpha[i] * (1.0 - share) + r - r_total * share.square();
        }
        found.squared_speed += alpha[i] * y.square();
        found.momentum[i] += alpha[i] * y;
        found.force[i] += (0.5 * alpha[i] * y - r_total * growth * share) * y;
        found.metric[(i, i)] *= 1.0 + RIDGE;
    }
    found
}
