//! Any family, in its own parameters, with the logarithm taken from its shortest paths.

use mutua_core::{Error, Result, Space, Tolerance, parallel};
use mutua_densities::{AnyMember, MembersView};

use super::{BLOCK, Manifold};
use crate::chart::angle_gap;
use crate::distance::{SolvedPath, Solver};
use crate::geodesic::beyond_range;
use crate::vectors::{advanced, difference};

pub(super) struct General<'a> {
    solver: &'a Solver,
    members: MembersView<'a>,
    rows: &'a [(usize, f64)],
    tolerance: Tolerance,
    /// Which entries of the parameters are angles.
    is_angle: Vec<bool>,
}

type Weighted<'a> = (AnyMember<'a>, f64);

impl<'a> General<'a> {
    pub(super) fn new(
        solver: &'a Solver,
        members: MembersView<'a>,
        rows: &'a [(usize, f64)],
    ) -> Result<Self> {
        let spaces = members.like().signature().into_iter().map(|own| own.space);
        let is_angle =
            spaces.flat_map(|space| vec![space == Space::Circle; space.width()]).collect();
        Ok(Self { solver, members, rows, tolerance: Tolerance::new(1e-9)?, is_angle })
    }

    fn member(&self, point: &[f64]) -> Result<AnyMember<'static>> {
        self.members.like().with_parameters(point).map_err(beyond_range)
    }

    /// The inductive mean, which moves toward each member in turn by its share of the weight so far.
    fn inductive_mean(
        &self,
        mut members: impl Iterator<Item = Result<Weighted<'a>>>,
    ) -> Result<Weighted<'a>> {
        let first =
            members.next().ok_or_else(|| Error::InvalidInput("there are no members".into()))??;
        members.try_fold(first, |(mean, seen), next| {
            let (member, weight) = next?;
            let path = self.solver.route(mean.view(), member.view(), self.tolerance)?.path;
            Ok((self.member(&path(weight / (seen + weight))?)?, seen + weight))
        })
    }
}

impl Manifold for General<'_> {
    fn start(&self) -> Result<Vec<f64>> {
        let blocks = parallel::map_indices(self.rows.len().div_ceil(BLOCK), |block| {
            let rows = self.rows[block * BLOCK..].iter().take(BLOCK);
            self.inductive_mean(rows.map(|&(row, share)| Ok((self.members.member(row), share))))
        });
        Ok(self.inductive_mean(blocks.into_iter())?.0.view().parameters().to_vec())
    }

    /// By Newton's series of forward differences, with shorter steps until its last term is negligible.
    fn log(&self, point: &[f64], row: usize, velocity: &mut Vec<f64>) -> Result<f64> {
        /// With steps of 0.02 in the metric, this order leaves about 1e-12.
        const ORDER: usize = 7;
        let (from, to) = (self.member(point)?, self.members.member(row));
        let SolvedPath { length, path, .. } =
            self.solver.route(from.view(), to.view(), self.tolerance)?;
        let (start, mut step) = (path(0.0)?, (0.02 / length.value).min(1.0 / ORDER as f64));
        for _ in 0..12 {
            let points: Vec<Vec<f64>> =
                (1..=ORDER).map(|k| path(k as f64 * step)).collect::<Result<_>>()?;
            let slope = |entry: usize| {
                let gap = |point: &Vec<f64>| match self.is_angle[entry] {
                    true => angle_gap(start[entry], point[entry]),
                    false => point[entry] - start[entry],
                };
                let mut gaps: Vec<f64> =
                    std::iter::once(0.0).chain(points.iter().map(gap)).collect();
                let (reach, mut sum) = (gaps.iter().map(|gap| gap.abs()).sum::<f64>(), 0.0);
                for order in 1..=ORDER {
                    gaps = difference(&gaps[..gaps.len() - 1], &gaps[1..]);
                    sum -= gaps[0] / order as f64;
                }
                // An entry that hardly moves is rounded like the largest, if they came from one matrix.
                let size = start.iter().fold(0.0, |most: f64, other| most.max(other.abs()));
                (gaps[0].abs() <= 3e-9 * reach + 1e-11 * start[entry].abs() + 1e-14 * size)
                    .then_some(sum / step)
            };
            if let Some(found) = (0..start.len()).map(slope).collect() {
                *velocity = found;
                return Ok(length.value);
            }
            step *= 0.25;
        }
        Err(Error::NotConverged("the direction of a geodesic".into()))
    }

    fn exp(&self, point: &[f64], step: &[f64]) -> Result<Vec<f64>> {
        Ok(self.member(&advanced(point, 1.0, step))?.view().parameters().to_vec())
    }

    /// From the distance along a step that is short enough to be nearly straight.
    fn norm(&self, point: &[f64], vector: &[f64]) -> Result<f64> {
        let (from, mut share) = (self.member(point)?, 1.0);
        for _ in 0..40 {
            let to = self.member(&advanced(point, share, vector));
            match to
                .and_then(|to| self.solver.distance(from.view(), to.view(), Tolerance::new(1e-4)?))
            {
                Ok(length) if length.value < 0.1 => return Ok(length.value / share),
                _ => share *= 0.1,
            }
        }
        Err(Error::NotConverged("the length of a step toward the mean".into()))
    }

    fn parameters(&self, point: &[f64]) -> (Vec<f64>, f64) {
        // Roundings of alternate signs, since a common factor may change nothing.
        let rounding =
            |(k, x): (usize, &f64)| x * f64::EPSILON * if k % 2 == 0 { -1.0 } else { 1.0 };
        let rounding: Vec<f64> = point.iter().enumerate().map(rounding).collect();
        (point.to_vec(), self.norm(point, &rounding).unwrap_or(0.0))
    }

    fn accuracy(&self) -> f64 {
        self.tolerance.relative()
    }
}
