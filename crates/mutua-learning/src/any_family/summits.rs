//! The maxima of one side's function, inside its domain and on the boundary.

use mutua_core::{Field, Space};
use mutua_quadrature::{Cubature, Mode};

use super::domain::Domain;
use super::objective::Objective;
use super::problem::Problem;
use super::surface::Surface;
use crate::bayes::unrolled::{Axis, Factor, Unrolled};

/// The weight at which maxima are sought. It does not move them, and suits finite differences.
pub(super) const SEARCH_WEIGHT: f64 = 100.0;
/// With more rows than this, all but the last steps of a search use only this many.
const MOST_SEARCHED: usize = 128;

impl Problem<'_> {
    /// The local maxima inside the domain, highest first, in its coordinates and at [`SEARCH_WEIGHT`].
    pub(super) fn summits(&self) -> Vec<Mode> {
        let Some(Domain { chart, starts, .. }) = &self.domain else { return Vec::new() };
        let mut starts: Vec<_> = starts.iter().map(|start| chart.coordinates(start)).collect();
        if self.objective.data.len() > MOST_SEARCHED
            && let Ok(few) = Objective::new(self.family, self.objective.data.thinned(MOST_SEARCHED))
        {
            let rough = self.climb_from_each(&few, chart, &starts);
            starts.truncate(usize::from(rough.is_empty()));
            starts.extend(rough.into_iter().take(4).map(|summit| summit.point));
        }
        self.climb_from_each(&self.objective, chart, &starts)
    }

    /// The parameters at which the function is largest.
    pub(super) fn mode(&self, summits: &[Mode]) -> Option<Vec<f64>> {
        let (domain, data) = (self.domain.as_ref()?, &self.objective.data);
        if data.rows.len() == 1 && data.points.is_empty() {
            return Some(domain.parameters(&data.rows.items().point(0)));
        }
        let inside = summits.first().map(|summit| domain.chart.point(&summit.point));
        let height = |point: &[f64]| self.objective.ln_value(point);
        let floor = height(inside.as_ref().unwrap_or(&domain.starts[0]));
        let on_faces = self.faces(domain).into_iter().filter_map(|face| {
            let start = face.coordinates(&domain.starts[0]);
            let summit = self.climb(&self.objective, &face, &start, SEARCH_WEIGHT)?;
            Some(face.point(&summit.point))
                .filter(|point| height(point) >= floor - 1e-12 * floor.abs())
        });
        let inside = inside.filter(|_| !self.is_on_plateau(&domain.chart, &summits[0].point));
        let best = on_faces.max_by(|a, b| height(a).total_cmp(&height(b))).or(inside)?;
        Some(domain.parameters(&best))
    }

    /// Whether the climb stopped only because the function levels off toward an end of a parameter's
    /// range, as a Student t's does when `df` grows.
    fn is_on_plateau(&self, chart: &Unrolled, summit: &[f64]) -> bool {
        let height = |at: &[f64]| self.objective.ln_value(&chart.point(at));
        let level = height(summit) - 1e-11 * self.weight();
        let is_level = |axis: usize, step: f64| {
            let mut moved = summit.to_vec();
            moved[axis] += step;
            height(&moved) >= level
        };
        let logarithms = chart.axes().into_iter().enumerate();
        let mut logarithms =
            logarithms.filter(|(_, axis)| matches!(axis, Axis::Logarithmic { .. }));
        logarithms.any(|(axis, _)| is_level(axis, 3.0) || is_level(axis, -3.0))
    }

    /// The maximum above `start`, with the total weight scaled to `weight`.
    pub(super) fn climb(
        &self,
        objective: &Objective<'_>,
        chart: &Unrolled,
        start: &[f64],
        weight: f64,
    ) -> Option<Mode> {
        let surface =
            Surface { objective, power: weight / self.weight(), ..self.surface(chart, start) };
        let space = Space::Product(chart.spaces());
        Cubature::new(&space, &surface).start(start).modes().ok()?.into_iter().next()
    }

    fn climb_from_each(
        &self,
        objective: &Objective<'_>,
        chart: &Unrolled,
        starts: &[Vec<f64>],
    ) -> Vec<Mode> {
        let mut summits: Vec<Mode> = Vec::new();
        for start in starts {
            let surface = Surface { objective, ..self.surface(chart, start) };
            if !summits.iter().any(|summit| rises(&surface, start, &summit.point))
                && let Some(found) = self.climb(objective, chart, start, SEARCH_WEIGHT)
                && !summits.iter().any(|summit| rises(&surface, &found.point, &summit.point))
            {
                summits.push(found);
            }
        }
        summits.sort_by(|a, b| b.ln_value.total_cmp(&a.ln_value));
        summits
    }

    /// The domain with some of its numbers held at ends that belong to the family, such as a rate of 0.
    fn faces(&self, domain: &Domain) -> Vec<Unrolled> {
        let mut faces = vec![domain.chart.clone()];
        for (index, (factor, entry, _)) in domain.chart.layout().enumerate() {
            let Factor::Free(Space::Interval { low, high }) = *factor else { continue };
            let is_member = |&end: &f64| {
                let mut parameters = domain.starts[0].clone();
                parameters[entry] = end;
                self.family.with(&parameters, |_| ()).is_ok()
            };
            let earlier = faces.len().min(8);
            for end in [low, high].into_iter().filter(is_member) {
                faces.extend_from_within(..earlier);
                faces
                    .iter_mut()
                    .rev()
                    .take(earlier)
                    .for_each(|face| face.factors[index] = Factor::Held(end));
            }
        }
        faces.split_off(1)
    }
}

/// Whether the straight way from one point to another meets no valley, so that both are on one hill.
fn rises(surface: &Surface<'_>, from: &[f64], to: &[f64]) -> bool {
    const SHARES: [f64; 8] = [0.0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0];
    let way =
        from.iter().zip(to).flat_map(|(from, to)| SHARES.map(|share| from + share * (to - from)));
    let mut heights = [0.0; SHARES.len()];
    surface
        .ln_values(mutua_core::Points::new(&way.collect::<Vec<_>>(), SHARES.len()), &mut heights);
    let slack = 1e-10 * (surface.objective.data.weight() + heights[SHARES.len() - 1].abs());
    heights.windows(2).all(|pair| pair[1] >= pair[0] - slack)
}
