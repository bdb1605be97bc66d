//! One side's function on its domain, and whether it has a finite mass.

use mutua_core::{Error, Field, Result, Space, Volume};

use super::data::Data;
use super::domain::Domain;
use super::objective::Objective;
use super::surface::{Measure, Surface};
use crate::bayes::unrolled::{Axis, Factor, Unrolled};
use crate::formulas::{Direction, Formulas};

/// The most parameters of a family that is integrated.
const MOST_PARAMETERS: usize = 64;
/// The most rows, or points that are summed one by one, whose kinks are cut at.
const MOST_KINKS: usize = 200;

pub(super) struct Problem<'a> {
    pub(super) family: &'a dyn Formulas,
    /// There is none if every member has an infinite divergence.
    pub(super) domain: Option<Domain>,
    pub(super) objective: Objective<'a>,
}

impl<'a> Problem<'a> {
    pub(super) fn new(family: &'a dyn Formulas, mut data: Data) -> Result<Self> {
        if family.member().mixed().is_some() {
            return Err(Error::Undefined(
                "mixtures cannot be learned: relabelling the components changes the parameters but \
                 not the distribution, so their posterior would mean nothing"
                    .into(),
            ));
        }
        let count = family.own_parameters().len();
        Error::check_limit("the number of parameters to integrate over", count, MOST_PARAMETERS)?;
        if data.len() == 0 {
            return Err(Error::InvalidInput("there is nothing to learn from".into()));
        }
        let domain = Domain::new(family, &mut data);
        Ok(Self { family, domain, objective: Objective::new(family, data)? })
    }

    pub(super) fn weight(&self) -> f64 {
        self.objective.data.weight()
    }

    /// The objective itself, on the coordinates of `chart`.
    pub(super) fn surface<'b>(&'b self, chart: &'b Unrolled, start: &'b [f64]) -> Surface<'b> {
        Surface { family: self.family, objective: &self.objective, chart, start, power: 1.0 }
    }

    /// The coordinate of the location, for a family that has just one.
    pub(super) fn location_axis(&self, domain: &Domain) -> Option<usize> {
        let &[location] = &domain.locations[..] else { return None };
        domain.chart.layout().find(|&(_, entry, _)| entry == location).map(|(.., axis)| axis)
    }

    /// The locations of the rows and the points, or of about `most` of each, in increasing order.
    pub(super) fn places(&self, domain: &Domain, most: [usize; 2]) -> Vec<f64> {
        let Data { rows, points, .. } = &self.objective.data;
        let &[location] = &domain.locations[..] else { return Vec::new() };
        let mut places = rows.thinned(most[0]).items().coordinate(location).to_vec();
        places.extend(points.thinned(most[1]).items().coordinate(0));
        places.sort_by(f64::total_cmp);
        places.dedup();
        places
    }

    /// Whether the family vouches that the function is analytic.
    pub(super) fn is_smooth(&self, domain: &Domain) -> bool {
        let member = self.family.member();
        let is_doubtful = member.is_univariate() && member.bulk().is_ok_and(|bulk| !bulk.smooth);
        let may_have_kinks = is_doubtful && domain.locations.len() == 1;
        !(may_have_kinks || self.family.support_moves())
    }

    /// The kinks along the location, for a family whose peak may be a corner. Those of many rows are
    /// too faint to matter, since KL smooths them twice.
    pub(super) fn kinks(&self, domain: &Domain) -> Vec<f64> {
        let data = &self.objective.data;
        if !self.objective.has_corner {
            return Vec::new();
        }
        let all_or_none = |count: usize| if count <= MOST_KINKS { count } else { 0 };
        let points = if self.objective.has_running_sums() {
            data.points.len()
        } else {
            all_or_none(data.points.len())
        };
        self.places(domain, [all_or_none(data.rows.len()), points])
    }

    /// The entry of a positive parameter, if the mass is infinite where that shrinks to 0. No search
    /// would find it: it is a spike on the heaviest point, or needs another parameter to be extreme
    /// too, as a Student t's scale needs a small `df`.
    pub(super) fn collapse(&self, domain: &Domain, volume: &Volume) -> Option<usize> {
        /// Beyond this size for each unit of weight, a change in the logarithm is lost to rounding.
        const LARGEST: f64 = 1e6;
        let (&[location], mut start) = (&domain.locations[..], domain.starts[0].clone()) else {
            return None;
        };
        let data = &self.objective.data;
        // The power of the parameter to which the width in the location is proportional.
        let width_power = match data.points.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((point, _)) => {
                start[location] = point[0];
                1.0
            }
            // Rows smooth the function, so that it has no spike.
            None if data.direction == Direction::FromRows => 0.0,
            None => return None,
        };
        let (chart, start) = (&domain.chart, domain.chart.coordinates(&start));
        let axes = chart.axes();
        let function = self.surface(chart, &start);
        let measure = Measure { function: &function, chart, volume };
        let diverges = |shrinking: usize, (other, nudge): (usize, f64)| {
            let [near, nearer] = [-150.0, -300.0].map(|logarithm| {
                let mut at = start.clone();
                at[other] += nudge;
                at[shrinking] = logarithm;
                measure.ln_value(&at) + width_power * logarithm
            });
            near.abs() < LARGEST * self.weight().max(1.0)
                && nearer >= near - 1e-9 * near.abs() - 1e-6
        };
        let logarithms =
            (0..axes.len()).filter(|&axis| matches!(axes[axis], Axis::Logarithmic { .. }));
        let extremes = logarithms.flat_map(|axis| [(axis, -40.0), (axis, 40.0)]);
        let (_, entry, _) = chart.layout().find(|&(factor, _, axis)| {
            *factor == Factor::Free(Space::POSITIVE)
                && extremes.clone().any(|extreme| diverges(axis, extreme))
        })?;
        Some(entry)
    }
}
