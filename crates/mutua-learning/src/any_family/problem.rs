//! One side's function on its domain, and whether it has a finite mass.

use mutua_core::{Error, Field, Points, Result, Space, Volume};
use mutua_densities::Role;

use super::domain::Domain;
use super::formulas::Formulas;
use super::objective::{Data, Objective};
use super::surface::{MOST_CHECKED, Measure, Surface};
use crate::bayes::tails::Tails;
use crate::bayes::unrolled::{Axis, Unrolled};

/// The most parameters of a family that is integrated.
const MOST_PARAMETERS: usize = 64;
/// With more parameters than this, the tails are followed only if the weight is small beside them.
const MOST_PROBED: usize = 6;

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

    /// The tails, followed from the parameters `start`. They are those of a few of the rows with
    /// the whole weight, since far away the rows look alike.
    pub(super) fn tails(&self, domain: &Domain, start: &[f64], volume: &Volume) -> Result<Tails> {
        let chart = domain.chart.wholly();
        let dimension = chart.axes().len();
        if dimension > MOST_PROBED && self.weight() > 2.0 * dimension as f64 + 10.0 {
            return Ok(Tails::light(chart));
        }
        let data = self.objective.data.thinned(MOST_CHECKED / 3);
        let (objective, start) = (Objective::new(self.family, data)?, chart.coordinates(start));
        let function = Surface { objective: &objective, ..self.surface(&chart, &start) };
        let measure = Measure { function: &function, chart: &chart, volume };
        Ok(Tails::measure(chart.clone(), &measure, &start))
    }

    /// The entry of the scale, if the mass is infinite where members shrink onto the heaviest point.
    /// That spike is too narrow to be found by any search.
    pub(super) fn collapse(&self, domain: &Domain, volume: &Volume) -> Option<usize> {
        let layout = self.family.layout();
        let scale = layout
            .iter()
            .position(|own| own.role == Role::Scale && own.space == Space::POSITIVE)?;
        let (point, _) = self.objective.data.points.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let (&[location], mut start) = (&domain.locations[..], domain.starts[0].clone()) else {
            return None;
        };
        start[location] = point[0];
        let (chart, start) = (&domain.chart, domain.chart.coordinates(&start));
        let axes = chart.axes();
        let (_, _, of_scale) = chart.layout().find(|&(_, entry, _)| entry == scale)?;
        let function = self.surface(chart, &start);
        let measure = Measure { function: &function, chart, volume };
        let diverges = |(axis, nudge): (usize, f64)| {
            let [near, nearer] = [-150.0, -300.0].map(|ln_scale| {
                let mut at = start.clone();
                at[axis] += nudge;
                at[of_scale] = ln_scale;
                let mut value = [0.0];
                measure.ln_values(Points::new(&at, 1), &mut value);
                // The spike is as wide as the scale.
                value[0] + ln_scale
            });
            near.is_finite() && nearer >= near - 1e-9 * near.abs() - 1e-6
        };
        let shapes = (0..axes.len()).filter(|&axis| matches!(axes[axis], Axis::Logarithmic { .. }));
        shapes.flat_map(|axis| [(axis, -40.0), (axis, 40.0)]).any(diverges).then_some(scale)
    }
}
