//! The energy of a path of Student t or normal-inverse-gamma distributions, each in a chart that
//! makes its metric diagonal.

use mutua_core::Result;
use mutua_numerics::special::ln_ratio;
use mutua_numerics::{Dual, Lanes, Real, outlined};

use super::lagrangian::Vectorised;
use super::{DETOUR, Grading, Problem};
use crate::information::{gamma_shape, student};
use crate::shortest::{Ends, Shortest, ln_cross_ratio};

/// A metric that is diagonal. Its first coordinate is a location, on which it does not depend.
#[derive(Clone, Copy)]
enum Orthogonal {
    /// In `(μ, ln σ + w, w)`, with `w = ln(1 + 1/ν)`.
    StudentT,
    /// In `(mean, ln(shape/scale), ln count, ln shape)`.
    NormalInverseGamma,
}

impl Vectorised for Orthogonal {
    const FIRST_LOGARITHM: usize = 1;

    #[inline(always)]
    fn terms<L: Lanes>(self, x: &mut [L], velocity: &[L], terms: &mut [[L; 3]]) -> L {
        // Each entry depends on the last coordinate, and the first also on others through its unit.
        let last = x.len() - 1;
        let (entries, ln_unit_slopes) = outlined!(L, {
            let own = Dual::variable(x[last]);
            match self {
                Self::StudentT => {
                    let g = student(own.exp_m1());
                    let location = g.location * ((own - Dual::fixed(x[1])) * 2.0).exp();
                    ([location, g.scale, g.tails, g.tails], [0.0, -2.0, 0.0, 0.0])
                }
                Self::NormalInverseGamma => {
                    let (location, shape) = (Dual::fixed((x[1] + x[2]).exp()), own.exp());
                    (
                        [location, shape, Dual::constant(0.5), gamma_shape(shape)],
                        [0.0, 1.0, 1.0, 0.0],
                    )
                }
            }
        });
        let sideways = entries[0].value() * velocity[0].square() * 0.5;
        let (mut squared_speed, mut force) = (L::zero(), L::zero());
        for i in 0..x.len() {
            let [entry, slope] = entries[i].0;
            squared_speed += entry * velocity[i].square();
            force += slope * velocity[i].square() * 0.5;
            terms[i] = [entry * velocity[i], sideways * ln_unit_slopes[i], entry];
        }
        terms[last][1] = force;
        squared_speed
    }
}

pub(crate) fn student_t(ends: Ends<'_>) -> Result<Shortest> {
    let [location, scale, df] = [0, 1, 2].map(|entry| ends.from[entry]);
    let (tails, other_df) = (df.recip().ln_1p(), ends.to[2]);
    let heavier = if (other_df / df - 1.0).abs() < 0.5 {
        ((df - other_df) / other_df / (df + 1.0)).ln_1p()
    } else {
        other_df.recip().ln_1p() - tails
    };
    let gap = [(ends.to[0] - location) / scale, ln_ratio(ends.to[1], scale) + heavier, heavier];
    let start = [0.0, tails, tails];
    Problem {
        lagrangian: &Orthogonal::StudentT,
        grading: Grading::Even,
        softness: 1.0,
        start: &start,
        gap: &gap,
        // With very heavy tails at one end, the usual detour misses a geodesic in two thousand.
        detours: &[(1, 2.0 * DETOUR)],
    }
    .shortest(ends, move |x| {
        // Beside a nearly normal end, rounding must not carry the path past the normals.
        let df = (tails + x[2]).exp_m1().max(0.5 / df.max(other_df)).recip();
        vec![location + scale * x[0], scale * (x[1] - x[2]).exp(), df]
    })
}

pub(crate) fn normal_inverse_gamma(ends: Ends<'_>) -> Result<Shortest> {
    let ([mean, count, shape, scale], to) = ([0, 1, 2, 3].map(|entry| ends.from[entry]), ends.to);
    let unit = (scale / shape).sqrt() / count.sqrt();
    let sharper = ln_cross_ratio([to[2], scale, shape, to[3]]);
    let gap = [(to[0] - mean) / unit, sharper, ln_ratio(to[1], count), ln_ratio(to[2], shape)];
    let (lagrangian, start) = (&Orthogonal::NormalInverseGamma, [0.0, 0.0, 0.0, shape.ln()]);
    Problem {
        lagrangian,
        grading: Grading::Even,
        softness: 1.0,
        start: &start,
        gap: &gap,
        detours: &[1, 2, 3].map(|axis| (axis, DETOUR)),
    }
    .shortest(ends, move |x| {
        vec![
            mean + unit * x[0],
            count * x[2].exp(),
            shape * x[3].exp(),
            scale * (x[3] - x[1]).exp(),
        ]
    })
}
