//! Multistart search for the maxima of one side's function, inside its domain and on the boundary.

use mutua_core::{Field, Points, Space};
use mutua_numerics::Matrix;
use mutua_quadrature::{Cubature, Mode};

use super::domain::Domain;
use super::objective::Objective;
use super::problem::{Problem, Tempered};

/// The weight at which maxima are sought. It does not move them, and suits finite differences.
pub(super) const SEARCH_WEIGHT: f64 = 100.0;
/// With more rows than this, all but the last steps of a search use only this many.
const MAX_SEARCHED: usize = 128;
/// How many of the maxima of those rows are refined with all of them.
const MAX_REFINED: usize = 4;

impl Problem<'_> {
    /// The local maxima inside the domain, highest first, at [`SEARCH_WEIGHT`]. One row needs no
    /// search, and its maximum has no covariance.
    pub(super) fn maxima(&self) -> Vec<Mode> {
        let Some(domain) = &self.domain else { return Vec::new() };
        if self.only_row.is_some() {
            let (point, covariance) = (domain.starts[0].clone(), Matrix::identity(0));
            return vec![Mode { point, ln_value: 0.0, covariance }];
        }
        // Moving an end of the support away from the rows never helps, so the maximum is on a face.
        if !domain.walls.is_empty() {
            return Vec::new();
        }
        let (function, mut starts) = (self.at_weight(domain, SEARCH_WEIGHT), domain.starts.clone());
        if let Some(few) = self.thinned() {
            let rough = maxima_from(&Tempered { objective: &few, ..function }, &starts);
            starts.truncate(usize::from(rough.is_empty()));
            starts.extend(rough.into_iter().take(MAX_REFINED).map(|mode| mode.point));
        }
        maxima_from(&function, &starts)
    }

    fn thinned(&self) -> Option<Objective<'_>> {
        let Objective { family, data, .. } = &self.objective;
        (data.len() > MAX_SEARCHED)
            .then(|| Objective::new(*family, data.thinned(MAX_SEARCHED)).ok())?
    }

    /// The parameters at which the function is largest.
    pub(super) fn mode(&self, maxima: &[Mode]) -> Option<Vec<f64>> {
        let domain = self.domain.as_ref()?;
        if self.only_row.is_some() {
            return self.only_row.clone();
        }
        let inside = maxima.first().map(|mode| &mode.point);
        let height = |parameters: &[f64]| self.objective.ln_value(parameters);
        let floor = height(&domain.parameters(inside.unwrap_or(&domain.starts[0])));
        let on_faces = self.faces(domain).into_iter().filter_map(|face| {
            let mode = maximise(&self.at_weight(&face, SEARCH_WEIGHT), &face.starts[0])?;
            Some(face.parameters(&mode.point))
                .filter(|own| height(own) >= floor - 1e-12 * floor.abs())
        });
        let inside = inside.filter(|point| !self.is_on_plateau(domain, point));
        let best = on_faces.max_by(|a, b| height(a).total_cmp(&height(b)));
        let best = best.or(inside.map(|point| domain.parameters(point)))?;
        let parameters = best.iter().zip(&domain.origin).map(|(own, origin)| own + origin);
        Some(match self.logarithms {
            Some(own) => parameters
                .enumerate()
                .rev()
                .map(|(place, value)| own.restore(place, value))
                .collect(),
            None => parameters.collect(),
        })
    }

    /// Whether the search stopped only because the function levels off toward an end of a parameter's
    /// range, as a Student t's does when `df` grows: a factor of e³ then costs only rounding.
    fn is_on_plateau(&self, domain: &Domain, point: &[f64]) -> bool {
        let function = self.at_weight(domain, 1.0);
        let level = function.ln_value(point) - 1e-11;
        let is_level = |entry: usize, space: &Space, step: f64| {
            let mut moved = point.to_vec();
            space.point_at(
                &[space.free_coordinates(&point[entry..])[0] + step],
                &mut moved[entry..],
            );
            function.ln_value(&moved) >= level
        };
        let mut intervals = domain
            .factors()
            .filter(|own| matches!(own.1, Space::Interval { .. }) && *own.1 != Space::LINE);
        intervals.any(|(entry, space)| is_level(entry, space, 3.0) || is_level(entry, space, -3.0))
    }

    /// The domain with its walls held, and with other parameters held at ends that belong to the
    /// family, such as a rate of 0.
    fn faces(&self, domain: &Domain) -> Vec<Domain> {
        /// Faces of faces multiply, so only this many are cut further.
        const MAX_CUT: usize = 8;
        let at_walls =
            |face: Domain, &(entry, wall): &(usize, f64)| face.holding(domain.places[entry], wall);
        let mut faces = Vec::from_iter(domain.walls.iter().try_fold(domain.clone(), at_walls));
        for (entry, space) in domain.factors() {
            let (&Space::Interval { low, high }, place) = (space, domain.places[entry]) else {
                continue;
            };
            let is_member = |&end: &f64| {
                let mut parameters = domain.parameters(&domain.starts[0]);
                parameters[place] = end;
                self.objective.family.with_parameters(&parameters).is_ok()
            };
            let ends = [low, high].into_iter().filter(is_member);
            let cut = ends.flat_map(|end| {
                faces.iter().take(MAX_CUT).filter_map(move |face| face.holding(place, end))
            });
            faces.extend(cut.collect::<Vec<_>>());
        }
        faces.retain(|face| face.places.len() < domain.places.len());
        faces
    }
}

/// The maximum above `start`.
pub(super) fn maximise(function: &Tempered<'_>, start: &[f64]) -> Option<Mode> {
    Cubature::new(&function.domain.space, function).start(start).modes().ok()?.into_iter().next()
}

fn maxima_from(function: &Tempered<'_>, starts: &[Vec<f64>]) -> Vec<Mode> {
    let mut maxima: Vec<Mode> = Vec::new();
    for start in starts {
        let is_new =
            |point: &[f64]| !maxima.iter().any(|known| rises(function, point, &known.point));
        if is_new(start) {
            maxima.extend(maximise(function, start).filter(|found| is_new(&found.point)));
        }
    }
    maxima.sort_by(|a, b| b.ln_value.total_cmp(&a.ln_value));
    maxima
}

/// Whether the straight way from one point to another meets no valley, so that both are on one hill.
fn rises(function: &Tempered<'_>, from: &[f64], to: &[f64]) -> bool {
    const SHARES: [f64; 8] = [0.0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0];
    let [from, to] = [from, to].map(|point| function.domain.space.free_coordinates(point));
    let way = SHARES.map(|share| {
        let free: Vec<f64> =
            from.iter().zip(&to).map(|(from, to)| from + share * (to - from)).collect();
        function.domain.point_at(&free).0
    });
    let columns = (0..way[0].len()).flat_map(|entry| way.iter().map(move |point| point[entry]));
    let mut heights = [0.0; SHARES.len()];
    function.ln_values(Points::new(&columns.collect::<Vec<_>>(), SHARES.len()), &mut heights);
    let slack = 1e-10 * (SEARCH_WEIGHT + heights[SHARES.len() - 1].abs());
    heights.windows(2).all(|pair| pair[1] >= pair[0] - slack)
}
