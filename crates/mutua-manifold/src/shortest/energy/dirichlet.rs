//! The energy of a path of betas or Dirichlets.

mod lopsided;

use mutua_core::Result;
use mutua_numerics::Lanes;
use mutua_numerics::special::{ln_add_exp, ln_ratio};

use super::lagrangian::Vectorised;
use super::{Grading, Problem};
use crate::information::gamma_shape_with_slope;
use crate::shortest::{Ends, Shortest, ln_cross_ratio};
use crate::vectors::advanced;

/// Dirichlets, by logits `z` of the mean and then `s = ln Σα`. Only differences of logits count.
///
/// With `yᵢ` the rate of `ln(αᵢ/Σα)` and `r` for `gamma_shape`, the squared speed is
/// `Σ αᵢ yᵢ² + Σ r(αᵢ) (s′ + yᵢ)² − r(Σα) s′²`, which does not cancel for large α.
#[derive(Clone, Copy)]
struct Dirichlet;

impl Vectorised for Dirichlet {
    const FIRST_LOGARITHM: usize = 0;

    #[inline(always)]
    fn terms<L: Lanes>(self, position: &mut [L], velocity: &[L], terms: &mut [[L; 3]]) -> L {
        let classes = position.len() - 1;
        let (total, growth) = (position[classes].exp(), velocity[classes]);
        let mut largest = position[0];
        for &logit in &position[1..classes] {
            largest = largest.max(logit);
        }
        let (mut sum, mut drift) = (L::zero(), L::zero());
        for i in 0..classes {
            position[i] = (position[i] - largest).exp();
            sum += position[i];
            drift += position[i] * velocity[i];
        }
        let unit = total / sum;
        drift = drift / sum;
        let (mut squared_speed, mut pull, mut push, mut shape_stiffness) =
            (L::zero(), L::zero(), L::zero(), L::zero());
        for i in 0..classes {
            let (alpha, y) = (position[i] * unit, velocity[i] - drift);
            let ((r, slope), rate) = (gamma_shape_with_slope(alpha), growth + y);
            let force = (alpha * y.square() + slope * rate.square()) * 0.5;
            squared_speed += alpha * y.square() + r * rate.square();
            (pull, push, shape_stiffness) = (pull + r * rate, push + force, shape_stiffness + r);
            terms[i] = [alpha * y + r * rate, force, alpha + r];
        }
        // Each logit also moves every share, through the normalisation.
        let inverse = sum.recip();
        for i in 0..classes {
            let share = position[i] * inverse;
            terms[i][0] -= share * pull;
            terms[i][1] -= share * (push + pull * (velocity[i] - drift));
        }
        let (r, slope) = gamma_shape_with_slope(total);
        terms[classes] =
            [pull - r * growth, push - slope * growth.square() * 0.5, shape_stiffness - r];
        squared_speed - r * growth.square()
    }
}

fn largest_class(alpha: &[f64]) -> usize {
    (0..alpha.len()).fold(0, |best, i| if alpha[i] > alpha[best] { i } else { best })
}

pub(crate) fn dirichlet(ends: Ends<'_>) -> Result<Shortest> {
    let Ends { from, to, .. } = ends;
    if lopsided::is_lopsided(from) || lopsided::is_lopsided(to) {
        return lopsided::shortest(ends);
    }
    let largest = largest_class(from);
    let logit_gap = |i: usize| {
        if i == largest {
            0.0
        } else {
            ln_cross_ratio([to[i], from[largest], from[i], to[largest]])
        }
    };
    let [total, other_total] = [from, to].map(|alpha| alpha.iter().sum::<f64>());
    let added: f64 = from.iter().zip(to).map(|(from, to)| to - from).sum();
    let growth = if added.abs() < 0.5 * total {
        (added / total).ln_1p()
    } else {
        ln_ratio(other_total, total)
    };
    let gap: Vec<f64> = (0..from.len()).map(logit_gap).chain([growth]).collect();
    let logits = from.iter().map(|&alpha| ln_ratio(alpha, from[largest]));
    let start: Vec<f64> = logits.chain([total.ln()]).collect();
    let origin = start.clone();
    // The diagonal gives each logit and the total a stiffness near 1, but the largest class can change
    // alone, at a cost that falls with the sum of the others.
    let span = lopsided::least_span(from).min(lopsided::least_span(to));
    let softness = if span < 1.0 { 2.0 * from.len() as f64 / span.powi(2) } else { 1.0 };
    // Its curvature is negative, so there is one geodesic.
    Problem {
        detours: &[],
        lagrangian: &Dirichlet,
        grading: Grading::Even,
        softness,
        start: &start,
        gap: &gap,
    }
    .shortest(ends, move |offset| {
        let mut point = advanced(&origin, 1.0, offset);
        let ln_total = point.pop().unwrap_or_default();
        let ln_sum = point.iter().fold(f64::NEG_INFINITY, |sum, &z| ln_add_exp(sum, z));
        point.iter().map(|logit| (logit - ln_sum + ln_total).exp()).collect()
    })
}
