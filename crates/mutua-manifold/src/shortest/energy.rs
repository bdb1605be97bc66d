//! Shortest paths of any metric, by minimising the energy `∫ g(x′, x′) dt`, which is then the squared
//! length.
//!
//! The unknowns are the velocities at Gauss nodes, which keep their digits where the metric is huge.
//! The energy never rises, so the search cannot wander as shooting does; a far end is reached by
//! moving it out in stages, and the nodes are refined until two levels agree. Where the curvature
//! is positive, far members may be joined by several geodesics, and which one is reached depends on
//! the way that the end came. So it is also brought in by detours.

mod automatic;
mod descent;
mod dirichlet;
mod grading;
mod lagrangian;
mod orthogonal;
mod preconditioner;

use mutua_core::{Estimate, Method, Result, Tolerance};

pub(crate) use automatic::{automatic, automatic_curve};
use descent::Iterate;
pub(crate) use dirichlet::dirichlet;
use grading::Grading;
use lagrangian::Lagrangian;
pub(crate) use orthogonal::{normal_inverse_gamma, student_t};

use super::{Ends, Goal, Path, Shortest, no_convergence, within_tolerance};
use crate::grid::{Curve, Grid};
use crate::vectors::{advanced, difference};

/// How far a detour usually goes. Half as far misses geodesics of normal-inverse-gammas.
const DETOUR: f64 = 10.0;

/// The path that `solve` finds from the start, or else from the end. The stages in which the far
/// end is moved out differ between the two, and so do the rare pairs at which they fail.
pub(crate) fn from_either_end(
    solve: &dyn Fn(Ends<'_>) -> Result<Shortest>,
    ends: Ends<'_>,
) -> Result<Shortest> {
    solve(ends).or_else(|_| {
        let back = solve(Ends { from: ends.to, to: ends.from, ..ends })?;
        let path = back.path.map(|path| -> Path { Box::new(move |t| path(1.0 - t)) });
        Ok(Shortest { path, ..back })
    })
}

/// A path is sought from `start` to `start + gap`.
#[derive(Clone, Copy)]
struct Problem<'a> {
    lagrangian: &'a dyn Lagrangian,
    grading: Grading,
    /// About how many times softer than the preconditioner the metric is in its softest direction.
    softness: f64,
    start: &'a [f64],
    gap: &'a [f64],
    /// Where far members may have several geodesics: the logarithms along which detours are tried,
    /// each with how far they go.
    detours: &'a [(usize, f64)],
}

impl Problem<'_> {
    /// `parameters` makes a member from a change in the coordinates.
    fn shortest(
        self,
        ends: Ends<'_>,
        parameters: impl Fn(&[f64]) -> Vec<f64> + Send + Sync + 'static,
    ) -> Result<Shortest> {
        let (length, curve) = self.solve(ends.goal, ends.tolerance)?;
        let (deviation, grading) = (curve.deviation * length.value, self.grading);
        let path = (ends.goal == Goal::Path).then(|| -> Path {
            Box::new(move |t| Ok(parameters(&curve.offset(grading.place(t)))))
        });
        Ok(Shortest { length, deviation, path })
    }

    /// The shortest of the geodesics that the direct way and the detours lead to.
    fn solve(self, goal: Goal, tolerance: Tolerance) -> Result<(Estimate, Curve)> {
        /// In random Student ts and normal-inverse-gammas, no pair nearer than 5.4 had two geodesics.
        const UNIQUE_BELOW: f64 = 4.0;

        /// A generous bound on the relative error in the length of a settled path.
        const ROUGHNESS: f64 = 0.02;
        let mut best =
            self.polished(self.continuation(None, self.gap, usize::MAX)?, goal, tolerance)?;
        if best.0.value < UNIQUE_BELOW {
            return Ok(best);
        }
        for (axis, step) in self.detours.iter().flat_map(|&(axis, far)| [(axis, -far), (axis, far)])
        {
            // One that needs many more nodes than the finished path has strayed where no short one goes.
            let Ok(rough) = self.by_way_of(axis, step, 4 * best.1.grid.len()) else { continue };
            let excess = rough.energy.sqrt() / best.0.value - 1.0;
            match (excess < ROUGHNESS).then(|| self.polished(rough, goal, tolerance)) {
                Some(Ok(other)) if other.0.value + other.0.error + best.0.error < best.0.value => {
                    best = other
                }
                Some(Err(error)) if excess < -ROUGHNESS => return Err(error),
                _ => {}
            }
        }
        Ok(best)
    }

    /// A path whose end has been moved past its place by a `step` along one `axis`, and back.
    fn by_way_of(self, axis: usize, step: f64, max_nodes: usize) -> Result<Iterate> {
        let mut back = vec![0.0; self.gap.len()];
        back[axis] = -step;
        let leg = |path, shift: &[f64]| {
            self.settled(self.continuation(path, shift, max_nodes)?, max_nodes)
        };
        leg(Some(leg(None, &difference(self.gap, &back))?), &back)
    }

    /// The geodesic near a `coarse` path.
    fn polished(
        self,
        mut coarse: Iterate,
        goal: Goal,
        tolerance: Tolerance,
    ) -> Result<(Estimate, Curve)> {
        /// A smaller share of the energy is lost in its rounding.
        const MIN_SLACK: f64 = 1e-26;
        /// A path whose energy grows this much as it is refined has gone rough beyond repair.
        const MAX_GROWTH: f64 = 100.0;
        /// In the sweep, the error left by a descent has been up to 6 times its excess over the length.
        const MARGIN: f64 = 12.0;
        let slack = (0.5 * goal.slack(tolerance)).max(MIN_SLACK);

        let (is_short, ceiling) = (coarse.energy < 1.0, MAX_GROWTH * coarse.energy);
        // The coarsest grid resolves only a short path, so only that is worth polishing on it.
        coarse.descend(self, if is_short { slack } else { slack.max(1e-5) }, goal);
        let mut level_slack = slack;
        loop {
            let grid = coarse.grid.finer().ok_or_else(no_convergence)?;
            let mut fine = coarse.refined(self, grid, self.gap)?;
            let moved = fine.decrement;
            fine.descend(self, level_slack, goal);
            if fine.energy > ceiling {
                return Err(no_convergence());
            }
            let (length, miss) = (fine.energy.sqrt(), fine.miss(self.gap));
            let unconverged = MARGIN * fine.excess_energy() / length + 32.0 * f64::EPSILON * length;
            // Two levels can agree by chance, but then the coarse path still has a gradient on the fine one.
            let error =
                2.0 * (length - coarse.energy.sqrt()).abs() + moved / length + unconverged + miss;
            let deviation = ((moved + fine.decrement).sqrt() + miss) / length;
            let is_settled = match goal {
                Goal::Length => error <= tolerance.allowed_error(length),
                Goal::Path => deviation <= tolerance.relative(),
            };
            if is_settled || grid.finer().is_none() {
                let length = within_tolerance(length, error, Method::Solved, tolerance)?;
                let curve = Curve { grid, velocity: fine.velocity, deviation };
                return if is_settled { Ok((length, curve)) } else { Err(no_convergence()) };
            }
            // While the levels differ much, there is no use in polishing them.
            level_slack = slack.max(1e-3 * (error / length).powi(2));
            coarse = fine;
        }
    }

    /// A path that is near a geodesic, from moving the end of the `best` one, or of none, by `shift`.
    fn continuation(
        self,
        mut best: Option<Iterate>,
        shift: &[f64],
        max_nodes: usize,
    ) -> Result<Iterate> {
        /// Enough for stages of a thousandth of the gap.
        const MAX_TRIALS: usize = 2000;

        /// How much longer one stage may make the path.
        const GROWTH: f64 = 12.0;
        let (coarsest, leaps) = (Grid::coarsest(), self.grading.leaps());

        let (mut reached, mut stride) = (0.0, 1.0_f64);
        for _ in 0..MAX_TRIALS {
            let is_last = reached + stride >= 1.0;
            stride = stride.min(1.0 - reached);
            let further: Vec<f64> = shift.iter().map(|shift| shift * stride).collect();
            let (trial, length) = match &best {
                None => {
                    let mut velocity = coarsest.constants(&further);
                    self.grading.apply(coarsest, 1, &mut velocity);
                    (Iterate::new(self, coarsest, velocity), 0.0)
                }
                Some(best) => {
                    let velocity = advanced(&best.velocity, 1.0, &best.cheapest_change(&further));
                    (Iterate::new(self, best.grid, velocity), best.energy.sqrt())
                }
            };
            let growth = trial.as_ref().map_or(f64::INFINITY, |trial| trial.energy.sqrt() - length);
            let Some(trial) =
                trial.ok().filter(|trial| growth <= GROWTH && trial.leap <= leaps.of_stage)
            else {
                stride *= (GROWTH / growth.max(1.0)).clamp(1e-3, 0.5);
                continue;
            };
            if is_last {
                return Ok(trial);
            }
            (best, reached, stride) =
                (Some(self.settled(trial, max_nodes)?), reached + stride, 4.0 * stride);
        }
        Err(no_convergence())
    }

    /// The path after a rough descent, on enough nodes for its end to be moved again.
    fn settled(self, mut path: Iterate, max_nodes: usize) -> Result<Iterate> {
        /// The share of the energy to which it is settled, since the next stage will move it anyway.
        const ROUGH: f64 = 1e-3;
        path.descend(self, ROUGH, Goal::Path);
        // A node and a half for each unit of length keeps the path within reach of the next stage.
        while path.leap > 0.5 * self.grading.leaps().of_stage
            || (path.grid.len() as f64) < 1.5 * path.energy.sqrt()
        {
            let grid = path.grid.finer().filter(|grid| grid.len() <= max_nodes);
            let gap = path.grid.totals(&path.velocity);
            path = path.refined(self, grid.ok_or_else(no_convergence)?, &gap)?;
            path.descend(self, ROUGH, Goal::Path);
        }
        Ok(path)
    }
}
