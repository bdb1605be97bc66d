//! The metrics whose shortest paths are found by their energy, each in a chart that makes it nearly
//! diagonal.

use mutua_core::{Estimate, Result, Tolerance};
use mutua_numerics::special::ln_ratio;
use mutua_numerics::{Dual, Kernel, Lanes, Real, dispatch, outlined};
use nalgebra::{DMatrix, DVector};

use super::{Lagrangian, Problem, Terms};
use crate::chart::advanced;
use crate::geometry::{Geometry, MOST_FOR_CURVATURE, Quantity};
use crate::grid::Curve;
use crate::known::information::{gamma_shape, student};
use crate::shortest::{Ends, Goal, Shortest, judged, ln_cross_ratio};

/// A Lagrangian that is written for a block of nodes.
pub(super) trait Vectorised: Copy {
    const FIRST_LOGARITHM: usize;

    /// Writes each coordinate's `[momentum, force, stiffness]`, and returns the squared speed.
    fn terms<L: Lanes>(self, position: &[L], velocity: &[L], terms: &mut [[L; 3]]) -> L;
}

struct AtNodes<'a, V> {
    metric: V,
    position: &'a [f64],
    velocity: &'a [f64],
    terms: &'a mut Terms,
}

impl<V: Vectorised> Kernel for AtNodes<'_, V> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Terms { squared_speed, momentum, force, stiffness, .. } = self.terms;
        let (nodes, dimension) = (squared_speed.len(), momentum.len() / squared_speed.len());
        let (mut state, mut terms) =
            (vec![L::zero(); 2 * dimension], vec![[L::zero(); 3]; dimension]);
        let (position, velocity) = state.split_at_mut(dimension);
        for first in (0..nodes).step_by(L::LEN) {
            for i in 0..dimension {
                position[i] = L::load(&self.position[i * nodes + first..]);
                velocity[i] = L::load(&self.velocity[i * nodes + first..]);
            }
            self.metric.terms(position, velocity, &mut terms).store(&mut squared_speed[first..]);
            for (i, found) in terms.iter().enumerate() {
                found[0].store(&mut momentum[i * nodes + first..]);
                found[1].store(&mut force[i * nodes + first..]);
                found[2].store(&mut stiffness[i * nodes + first..]);
            }
        }
    }
}

impl<V: Vectorised> Lagrangian for V {
    fn first_logarithm(&self) -> usize {
        V::FIRST_LOGARITHM
    }

    fn evaluate(&self, position: &[f64], velocity: &[f64], terms: &mut Terms) -> Result<()> {
        dispatch(AtNodes { metric: *self, position, velocity, terms });
        Ok(())
    }
}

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
    fn terms<L: Lanes>(self, x: &[L], velocity: &[L], terms: &mut [[L; 3]]) -> L {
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
    Problem { lagrangian: &Orthogonal::StudentT, start: &start, gap: &gap }.shortest(
        ends,
        move |x| {
            // Beside a nearly normal end, rounding must not carry the path past the normals.
            let df = (tails + x[2]).exp_m1().max(0.5 / df.max(other_df)).recip();
            vec![location + scale * x[0], scale * (x[1] - x[2]).exp(), df]
        },
    )
}

pub(crate) fn normal_inverse_gamma(ends: Ends<'_>) -> Result<Shortest> {
    let ([mean, count, shape, scale], to) = ([0, 1, 2, 3].map(|entry| ends.from[entry]), ends.to);
    let unit = (scale / shape).sqrt() / count.sqrt();
    let sharper = ln_cross_ratio([to[2], scale, shape, to[3]]);
    let gap = [(to[0] - mean) / unit, sharper, ln_ratio(to[1], count), ln_ratio(to[2], shape)];
    let (lagrangian, start) = (&Orthogonal::NormalInverseGamma, [0.0, 0.0, 0.0, shape.ln()]);
    Problem { lagrangian, start: &start, gap: &gap }.shortest(ends, move |x| {
        vec![
            mean + unit * x[0],
            count * x[2].exp(),
            shape * x[3].exp(),
            scale * (x[3] - x[1]).exp(),
        ]
    })
}

/// Any geometry, in its free coordinates.
impl Lagrangian for Geometry {
    fn first_logarithm(&self) -> usize {
        self.dimension()
    }

    fn evaluate(&self, position: &[f64], velocity: &[f64], terms: &mut Terms) -> Result<()> {
        let (nodes, n) = (terms.squared_speed.len(), self.dimension());
        for node in 0..nodes {
            let gather = |values: &[f64]| values[node..].iter().step_by(nodes).copied().collect();
            let (position, velocity): (Vec<f64>, Vec<f64>) = (gather(position), gather(velocity));
            let found = self.at_free(&position, Quantity::Kinetic(&velocity))?;
            let (metric, velocity) =
                (DMatrix::from_row_slice(n, n, &found[..n * n]), DVector::from(velocity));
            let momentum = &metric * &velocity;
            terms.squared_speed[node] = momentum.dot(&velocity);
            for i in 0..n {
                terms.momentum[i * nodes + node] = momentum[i];
                terms.force[i * nodes + node] = found[n * n + i];
                terms.stiffness[i * nodes + node] = metric[(i, i)];
            }
            terms.dense.push(metric);
        }
        Ok(())
    }
}

/// The shortest path between two points of `geometry`, in its free coordinates.
pub(crate) fn automatic_curve(
    geometry: &Geometry,
    [from, to]: [&[f64]; 2],
    goal: Goal,
    tolerance: Tolerance,
) -> Result<(Estimate, Curve)> {
    geometry.check_dimension(MOST_FOR_CURVATURE)?;
    let (start, gap) = (geometry.chart.free(from), geometry.chart.gap(from, to));
    let (length, curve) =
        Problem { lagrangian: geometry, start: &start, gap: &gap }.solve(goal, tolerance)?;
    let mut error = length.error;
    for t in [0.0, 1.0] {
        let position = advanced(&start, t, &gap);
        let (metric, velocity) =
            (geometry.free_metric(&position)?, curve.grid.values_at(&curve.velocity, t));
        let extent = |vector: &[f64]| -> f64 {
            (0..gap.len()).map(|i| metric[(i, i)].sqrt() * vector[i].abs()).sum()
        };
        // Far from diagonal, a squared speed is a small difference of large terms.
        error += 0.25 * f64::EPSILON * extent(&velocity).powi(2) / length.value;
        if geometry.chart.has_rounded_gaps() {
            let moved =
                position.iter().zip(&gap).map(|(&x, &gap)| if gap == 0.0 { 0.0 } else { x });
            error += f64::EPSILON * extent(&moved.collect::<Vec<_>>());
        }
    }
    Ok((judged(length.value, error, length.method, tolerance)?, curve))
}

pub(crate) fn automatic(geometry: &Geometry, ends: Ends<'_>) -> Result<Shortest> {
    let (length, curve) =
        automatic_curve(geometry, [ends.from, ends.to], ends.goal, ends.tolerance)?;
    let deviation = curve.deviation * length.value;
    let path = || geometry.chart.path(ends.from, curve);
    Ok(Shortest { deviation, ..ends.exact(length, path) })
}
