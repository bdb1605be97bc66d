//! The geodesic of any connection between two points: Gauss collocation of `x″ + Γ(x′, x′) = 0` in
//! free coordinates, by Newton's method, with the far end moved out in stages.

use std::sync::Arc;

use mutua_core::{Error, Result};
use nalgebra::{DMatrix, DVector, Dyn, LU};

use super::Geodesic;
use crate::connection::Connection;
use crate::grid::{Curve, Grid};
use crate::shortest::energy::automatic_curve;
use crate::shortest::{Goal, Path};
use crate::vectors::advanced;
use crate::{Geometry, Tensor};

/// Newton's steps solve dense equations, which take about half a second at this size.
const MAX_UNKNOWNS: usize = 1200;

impl Geometry {
    /// The geodesic of the α-connection from here to the point `to`. At α = 0 it is the shortest
    /// among its neighbours; otherwise it is the one that grows from this point as its end moves out.
    ///
    /// # Errors
    /// As on the [type](Self); or `to` is not inside the space, or no geodesic to it is found.
    pub fn geodesic_to(&self, to: &[f64], alpha: f64) -> Result<Geodesic<Vec<f64>>> {
        let (path, error) = self.path_to(to, alpha)?;
        Ok(Geodesic { ends: [self.point.clone(), to.to_vec()], member: Arc::from(path), error })
    }

    /// The velocity with which [`geodesic_to`](Self::geodesic_to) starts, which [`exp`](Self::exp) undoes.
    ///
    /// # Errors
    /// As there.
    pub fn log(&self, to: &[f64], alpha: f64) -> Result<Tensor<1>> {
        let (curve, length) = self.curve_to(to, alpha)?;
        let start = self.chart.free(&self.point);
        let velocity = self.chart.jacobian(&self.point, &start)
            * DVector::from(curve.grid.values_at(&curve.velocity, 0.0));
        // A polynomial's end is less sure than its mean square, by about its degree.
        let error = curve.deviation * length * curve.grid.len() as f64;
        let inverse = self.metric_matrix()?.try_inverse().ok_or_else(no_geodesic)?;
        let errors = inverse.diagonal().iter().map(|span| span.sqrt() * error).collect();
        Ok(Tensor { dimension: self.dimension(), entries: velocity.data.into(), errors })
    }

    fn metric_matrix(&self) -> Result<DMatrix<f64>> {
        Ok(DMatrix::from_row_slice(self.dimension(), self.dimension(), self.metric()?.entries()))
    }

    pub(super) fn path_to(&self, to: &[f64], alpha: f64) -> Result<(Path, f64)> {
        let (curve, length) = self.curve_to(to, alpha)?;
        let error = curve.deviation * length;
        Ok((Box::new(self.chart.path(&self.point, curve)), error))
    }

    /// The curve, and about how long it is.
    fn curve_to(&self, to: &[f64], alpha: f64) -> Result<(Curve, f64)> {
        let connection = Connection::new(self, alpha)?;
        self.chart.check(to)?;
        let (start, gap) = (self.chart.free(&self.point), self.chart.gap(&self.point, to));
        if gap.iter().all(|&entry| entry == 0.0) {
            let grid = Grid::coarsest();
            return Ok((Curve { grid, velocity: grid.constants(&gap), deviation: 0.0 }, 0.0));
        }
        if alpha == 0.0 {
            let (length, curve) =
                automatic_curve(self, [&self.point, to], Goal::Path, self.tolerance)?;
            return Ok((curve, length.value));
        }
        Collocation { connection, tolerance: self.tolerance.relative(), start, gap }.solve()
    }
}

fn no_geodesic() -> Error {
    Error::NotConverged(
        "the search for a geodesic of this connection, which need not exist,".into(),
    )
}

struct Collocation<'a> {
    connection: Connection<'a>,
    tolerance: f64,
    start: Vec<f64>,
    gap: Vec<f64>,
}

/// The velocities at the nodes of a grid, for the end at a share of the gap.
#[derive(Clone)]
struct Stage {
    grid: &'static Grid,
    share: f64,
    velocity: Vec<f64>,
}

struct Settled {
    stage: Stage,
    /// How far the guess was from it, as a share of the length.
    first_step: f64,
    length: f64,
}

/// The equations near a stage.
struct Linearised {
    jacobian: LU<f64, Dyn, Dyn>,
    metrics: Vec<DMatrix<f64>>,
}

impl Linearised {
    /// The root of the energy of these velocities.
    fn norm(&self, grid: &Grid, velocity: &[f64]) -> f64 {
        let square = |(node, metric): (usize, &DMatrix<f64>)| {
            let own = DVector::from(grid.at_node(velocity, node));
            own.dot(&(metric * &own)) * grid.weights[node]
        };
        self.metrics.iter().enumerate().map(square).sum::<f64>().sqrt()
    }
}

impl Collocation<'_> {
    fn solve(&self) -> Result<(Curve, f64)> {
        /// A stride doubles after each success, so few of these are needed where a geodesic exists.
        const MAX_STAGES: usize = 60;
        /// The accuracy of a stage, which only has to start the next.
        const ROUGH: f64 = 1e-3;
        /// Strides this short beside the way so far mean that the geodesic is ceasing to exist.
        const STALLED: f64 = 1e-3;
        let grid = Grid::coarsest();
        let still = Stage { grid, share: 0.0, velocity: vec![0.0; self.gap.len() * grid.len()] };
        let (mut stage, mut stride, mut slope) = (still, 1.0_f64, grid.constants(&self.gap));
        for _ in 0..MAX_STAGES {
            let share = (stage.share + stride).min(1.0);
            stride = share - stage.share;
            let guess =
                Stage { share, velocity: advanced(&stage.velocity, stride, &slope), ..stage };
            let Ok(Settled { stage: found, .. }) = self.settle(guess, ROUGH) else {
                stride *= 0.3;
                if stride < STALLED * stage.share {
                    break;
                }
                continue;
            };
            if share == 1.0 {
                return self.refine(found);
            }
            slope = found
                .velocity
                .iter()
                .zip(&stage.velocity)
                .map(|(new, old)| (new - old) / stride)
                .collect();
            (stage, stride) = (found, 2.0 * stride);
            if stage.grid.has_rough_tail(&stage.velocity, ROUGH) {
                // The tolerance will need at least twice the nodes that a rough curve does.
                let grid = self.finer(stage.grid, MAX_UNKNOWNS / 2)?;
                let guess = Stage { grid, velocity: grid.refined(&stage.velocity), ..stage };
                (stage, slope) = (self.settle(guess, ROUGH)?.stage, grid.refined(&slope));
            }
        }
        Err(no_geodesic())
    }

    fn finer(&self, grid: &Grid, most_unknowns: usize) -> Result<&'static Grid> {
        grid.finer()
            .filter(|finer| finer.len() * self.gap.len() <= most_unknowns)
            .ok_or_else(no_geodesic)
    }

    /// Adds nodes until that no longer moves the curve.
    fn refine(&self, mut stage: Stage) -> Result<(Curve, f64)> {
        loop {
            let grid = self.finer(stage.grid, MAX_UNKNOWNS)?;
            let guess = Stage { grid, velocity: grid.refined(&stage.velocity), ..stage };
            let Settled { stage: found, first_step: deviation, length } =
                self.settle(guess, 0.1 * self.tolerance)?;
            stage = found;
            if deviation <= self.tolerance {
                return Ok((Curve { grid, velocity: stage.velocity, deviation }, length));
            }
        }
    }

    /// The solution near `stage`, by Newton's method.
    fn settle(&self, mut stage: Stage, tolerance: f64) -> Result<Settled> {
        /// With a kept Jacobian each step gains a factor of 4, so these reach any tolerance.
        const MAX_STEPS: usize = 40;
        let mut near = self.linearise(&stage)?;
        let (mut first, mut last, mut is_fresh) = (None, f64::INFINITY, true);
        for _ in 0..MAX_STEPS {
            let step = near.jacobian.solve(&self.residual(&stage)?).ok_or_else(no_geodesic)?;
            let length = near.norm(stage.grid, &stage.velocity);
            let size = near.norm(stage.grid, step.as_slice()) / length;
            // The Jacobian is costly, so it is kept while the steps shrink quickly.
            if !is_fresh && size > 0.25 * last && size > tolerance {
                (near, is_fresh) = (self.linearise(&stage)?, true);
                continue;
            }
            if size.is_nan() || size > last.min(1.0).max(tolerance) {
                break;
            }
            stage.velocity = advanced(&stage.velocity, -1.0, step.as_slice());
            let first_step = *first.get_or_insert(size);
            if size <= tolerance {
                return Ok(Settled { stage, first_step, length });
            }
            (last, is_fresh) = (size, false);
        }
        Err(no_geodesic())
    }

    /// The position and the velocity at each node.
    fn states(&self, Stage { grid, velocity, .. }: &Stage) -> Vec<[Vec<f64>; 2]> {
        let mut position = grid.constants(&self.start);
        grid.add_integrals(velocity, 1.0, &mut position);
        (0..grid.len())
            .map(|node| [grid.at_node(&position, node), grid.at_node(velocity, node)])
            .collect()
    }

    /// `Γ(v, v)`.
    fn bending(&self, position: &[f64], velocity: &[f64]) -> Result<DVector<f64>> {
        Ok(self.connection.turning(position, velocity)? * DVector::from_column_slice(velocity))
    }

    /// `v − gap + ∫ Γ(v, v)`, with the integral's constant chosen so that its mean is zero.
    fn residual(&self, stage: &Stage) -> Result<DVector<f64>> {
        let grid = stage.grid;
        let bendings: Vec<_> =
            self.states(stage).iter().map(|[x, v]| self.bending(x, v)).collect::<Result<_>>()?;
        let turned = grid.centred_integration() * DMatrix::from_columns(&bendings).transpose();
        let wanted = DVector::from(grid.constants(&self.gap)) * stage.share;
        Ok(DVector::from_column_slice(&stage.velocity) - wanted
            + DVector::from_column_slice(turned.as_slice()))
    }

    fn linearise(&self, stage: &Stage) -> Result<Linearised> {
        let (grid, n) = (stage.grid, self.gap.len());
        let (mut metrics, mut by_velocity, mut by_position) = (Vec::new(), Vec::new(), Vec::new());
        for [position, velocity] in self.states(stage) {
            let turning = self.connection.turning(&position, &velocity)?;
            let bending = &turning * DVector::from_column_slice(&velocity);
            let metric = self.connection.metric(&position)?;
            let slope = |i: usize| {
                let mut moved = position.clone();
                moved[i] += (1e-6 / metric[(i, i)].sqrt())
                    .min(1e-6 * position[i].abs().max(1.0))
                    .max(1e-13 * position[i].abs());
                Ok((self.bending(&moved, &velocity)? - &bending) / (moved[i] - position[i]))
            };
            by_position
                .push(DMatrix::from_columns(&(0..n).map(slope).collect::<Result<Vec<_>>>()?));
            by_velocity.push(turning * 2.0);
            metrics.push(metric);
        }
        let (nodes, integration, centred) =
            (grid.len(), grid.integration(), grid.centred_integration());
        let mut jacobian = DMatrix::identity(n * nodes, n * nodes);
        for (k, i) in (0..n).flat_map(|k| (0..n).map(move |i| (k, i))) {
            let change = DMatrix::from_fn(nodes, nodes, |q, r| {
                by_position[q][(k, i)] * integration[(q, r)]
                    + f64::from(q == r) * by_velocity[q][(k, i)]
            });
            let mut block = jacobian.view_mut((k * nodes, i * nodes), (nodes, nodes));
            block += &centred * change;
        }
        Ok(Linearised { jacobian: jacobian.lu(), metrics })
    }
}
