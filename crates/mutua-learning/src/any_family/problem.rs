//! One side's function on its domain.

use mutua_core::{Error, Estimate, Field, Method, Points, Result, Space};
use mutua_densities::View;

use super::data::Data;
use super::domain::Domain;
use super::objective::Objective;
use super::weibull::Logarithms;
use crate::learned::names_of;
use crate::summary::function::rounding;
use crate::{Marginal, Posterior};

/// The most parameters of a family that is integrated.
pub(crate) const MAX_PARAMETERS: usize = 64;
/// The kinks of more rows or points than this are too faint to be worth a cut at each.
const MAX_KINKS: usize = 200;

pub(super) struct Problem<'a> {
    /// There is none if every member has an infinite divergence.
    pub(super) domain: Option<Domain>,
    pub(super) objective: Objective<'a>,
    /// The name of each parameter.
    pub(super) names: Vec<String>,
    /// The one row, if that is all there is, and so the mode.
    pub(super) only_row: Option<Vec<f64>>,
    /// If the objective is of Gumbel rows that stand for Weibull ones.
    pub(super) logarithms: Option<Logarithms>,
}

/// `power` times an objective, on a domain.
pub(super) struct Tempered<'a> {
    pub(super) objective: &'a Objective<'a>,
    pub(super) domain: &'a Domain,
    pub(super) power: f64,
}

impl Field for Tempered<'_> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        self.domain
            .evaluate(points, &mut |parameters| self.objective.ln_values(parameters, values));
        values.iter_mut().for_each(|value| *value *= self.power);
    }
}

impl<'a> Problem<'a> {
    pub(super) fn new(family: View<'a>, mut data: Data) -> Result<Self> {
        if family.mixed().is_some() {
            return Err(Error::Undefined(
                "mixtures cannot be learned: relabelling the components changes the parameters but \
                 not the distribution, so their posterior would mean nothing"
                    .into(),
            ));
        }
        let mut names = names_of(&family.signature());
        Error::check_limit(
            "the number of parameters to integrate over",
            names.len(),
            MAX_PARAMETERS,
        )?;
        if data.len() == 0 {
            return Err(Error::InvalidInput("there is nothing to learn from".into()));
        }
        let only_row = data.only_row().map(|(row, _)| row.to_vec());
        let logarithms = Logarithms::take(family, &mut data);
        let family = if logarithms.is_some() {
            names.reverse();
            Logarithms::family()
        } else {
            family
        };
        let domain = Domain::new(family, &mut data);
        Ok(Self { domain, objective: Objective::new(family, data)?, names, only_row, logarithms })
    }

    pub(super) fn weight(&self) -> f64 {
        self.objective.data.weight()
    }

    /// The objective with its total weight scaled to `weight`.
    pub(super) fn at_weight<'b>(&'b self, domain: &'b Domain, weight: f64) -> Tempered<'b> {
        Tempered { objective: &self.objective, domain, power: weight / self.weight() }
    }

    /// The locations of the rows and the points, or of about `most` of each.
    pub(super) fn locations(&self, domain: &Domain, most: [usize; 2]) -> Vec<f64> {
        let Data { rows, points, .. } = &self.objective.data;
        let Some(location) = domain.location else { return Vec::new() };
        [
            rows.thinned(most[0]).items().coordinate(domain.places[location]),
            points.thinned(most[1]).items().coordinate(0),
        ]
        .concat()
    }

    /// Whether the family vouches that the function is analytic.
    pub(super) fn is_smooth(&self, domain: &Domain) -> bool {
        let family = self.objective.family;
        let is_doubtful = family.is_univariate() && family.bulk().is_ok_and(|bulk| !bulk.smooth);
        family.has_fixed_support() && !(is_doubtful && domain.location.is_some())
    }

    /// The kinks along the location, for a family whose peak is a corner.
    pub(super) fn kinks(&self, domain: &Domain) -> Vec<f64> {
        let Data { rows, points, .. } = &self.objective.data;
        let all_or_none = |count: usize| if count <= MAX_KINKS { count } else { 0 };
        let points = if self.objective.has_running_sums() {
            points.len()
        } else {
            all_or_none(points.len())
        };
        if self.objective.has_corner {
            self.locations(domain, [all_or_none(rows.len()), points])
        } else {
            Vec::new()
        }
    }

    /// The posterior if the rows rule out all the values of one parameter but that of the `mode`, as
    /// a Bernoulli row with `p = 0` does. Like a soft label's, it is then on the face that remains.
    pub(super) fn sole_member(&self, mode: &[f64]) -> Option<Posterior<()>> {
        let domain = self.domain.as_ref().filter(|own| own.walls.is_empty())?;
        let (&[place], Some((_, &Space::Interval { low, high }))) =
            (&domain.places[..], domain.factors().next())
        else {
            return None;
        };
        let (at, inside) = (mode[place], domain.parameters(&domain.point_at(&[0.0]).0));
        if (at != low && at != high) || self.objective.ln_value(&inside) != f64::NEG_INFINITY {
            return None;
        }
        let value = Some(self.objective.ln_value(mode)).filter(|value| value.is_finite())?;
        let error = rounding(&[value, self.weight()]) + self.objective.error_at(mode, 0.0);
        let (name, mean) = (self.names[place].clone(), Some(at));
        let certain = Marginal {
            name,
            mean,
            sd: Some(0.0),
            median: mean,
            interval: Some([at; 2]),
            errors: None,
        };
        Some(Posterior {
            reason: Some(
                "a row is at the end of the range, and rules out every other value".into(),
            ),
            ..Posterior::proper(
                vec![certain],
                Estimate { value, error, method: Method::ClosedForm },
            )
        })
    }
}
