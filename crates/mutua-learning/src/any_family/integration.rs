//! One side's function times a volume form: whether its mass is finite, and its marginals.

use mutua_core::{Error, Estimate, Field, LnFn, Points, Result, Space, Tolerance, Volume};
use mutua_densities::Metric;
use mutua_quadrature::{Cubature, Mode, Quantity, Summary, Tail};

use super::dirichlet::Concentrations;
use super::domain::Domain;
use super::interpolant::Interpolant;
use super::modes::SEARCH_WEIGHT;
use super::objective::Objective;
use super::problem::Problem;
use crate::{Direction, Posterior, VolumeKind};

/// Unless a tolerance is given, an evidence with a larger relative error than this has failed.
const MAX_ERROR: f64 = 1e-2;
/// Far away the rows look alike, so the tails are those of this many, with the whole weight.
const TAIL_ROWS: usize = 4;
/// More weight only lightens a tail, but beyond this its rounding would hide the slope.
const TAIL_WEIGHT: f64 = 1e6;
/// How far tails are followed where KL is an integral, which costs the more the more scales it spans.
const INTEGRAL_REACH: f64 = 24.0;
/// With more parameters than this, the tails are followed only if the weight is small beside them.
const MAX_PROBED: usize = 6;
/// Below this weight the tails are long. Where each value in three dimensions is itself an integral,
/// the looser default tolerance then saves most of the work.
const LIGHT_WEIGHT: f64 = 16.0;
const LIGHT_TOLERANCE: f64 = 1e-3;
const LIGHT_BUDGET: usize = 1 << 15;
/// A maximum that is this many nats below the highest has no mass.
const NO_MASS: f64 = 100.0;

pub(super) struct Integration<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) domain: &'a Domain,
    pub(super) volume: Volume,
    /// If the rows are Dirichlet, and have a centroid.
    dirichlet: Option<Concentrations<'a>>,
    tolerance: Tolerance,
    /// The relative error that is aimed at.
    aim: f64,
    pub(super) starts: Vec<Vec<f64>>,
    interpolant: Option<Interpolant>,
    tails: Vec<Tail>,
}

/// The tolerance, if it is given; or else the default for a dimension.
pub(crate) fn aim(tolerance: Tolerance, dimension: usize) -> f64 {
    if tolerance.is_given() { tolerance.relative() } else { Cubature::summary_tolerance(dimension) }
}

/// The logarithm of a mass, if its error is acceptable.
pub(crate) fn judged(ln_mass: Estimate, tolerance: Tolerance) -> Result<Estimate> {
    let Estimate { value, error, .. } = ln_mass;
    let allowed = if tolerance.is_given() { tolerance.allowed_error(1.0) } else { MAX_ERROR };
    if error <= allowed { Ok(ln_mass) } else { Err(Error::ToleranceMissed { value, error }) }
}

/// The reason for a mass that is infinite as the parameter `name` goes to its lower (0) or upper (1) `end`.
pub(crate) fn unnormalisable(volume: &Volume, name: &str, end: usize) -> Error {
    Error::Undefined(format!(
        "it cannot be normalised: its mass against the {} volume is infinite as `{name}` {}",
        volume.name(),
        ["falls", "rises"][end],
    ))
}

impl Problem<'_> {
    /// Fails with [`Error::Undefined`], and the reason, if the posterior cannot be normalised.
    pub(super) fn integration<'b>(
        &'b self,
        maxima: &[Mode],
        (kind, volume): (VolumeKind, &Volume),
        tolerance: Tolerance,
    ) -> Result<Integration<'b>> {
        let domain = self.domain.as_ref().ok_or_else(massless)?;
        let volume =
            self.logarithms.map_or(Ok(volume.clone()), |own| own.volume(kind, domain.origin[0]))?;
        let (dimension, weight) = (domain.space.dimension(), self.weight());
        let is_light = dimension > 2 && !self.objective.is_closed() && weight < LIGHT_WEIGHT;
        let aim = if is_light && !tolerance.is_given() {
            LIGHT_TOLERANCE
        } else {
            aim(tolerance, dimension)
        };
        let has_mass =
            |mode: &&Mode| (maxima[0].ln_value - mode.ln_value) * weight / SEARCH_WEIGHT < NO_MASS;
        let mut starts: Vec<_> =
            maxima.iter().filter(has_mass).map(|mode| mode.point.clone()).collect();
        starts.extend(starts.is_empty().then(|| domain.starts[0].clone()));
        let centroid = self
            .only_row
            .as_deref()
            .filter(|_| matches!(self.objective.family.facts().metric, Some(Metric::Dirichlet)));
        let dirichlet = centroid.map(|centroid| Concentrations {
            centroid,
            weight,
            direction: self.objective.data.direction,
            volume: kind,
        });
        let mut own = Integration {
            problem: self,
            domain,
            volume,
            dirichlet,
            tolerance,
            aim,
            starts,
            interpolant: None,
            tails: Vec::new(),
        };
        own.tails = own.tails()?;
        let spike = own.spike().map(|entry| (entry, 0));
        let ends = own
            .tails
            .iter()
            .enumerate()
            .filter_map(|(entry, tail)| Some((entry, tail.divergence()?)));
        if let Some((entry, end)) = spike.into_iter().chain(ends).next() {
            // Each of a Weibull's parameters falls as the Gumbel's rises.
            let end = end ^ usize::from(self.logarithms.is_some());
            return Err(unnormalisable(&own.volume, &self.names[domain.places[entry]], end));
        }
        if own.starts.len() == 1 {
            own.interpolant =
                Interpolant::new(self, domain, maxima.first(), aim, tolerance.is_given());
            own.interpolant.iter().for_each(|fit| own.starts[0].clone_from(&fit.peak));
        }
        Ok(own)
    }
}

fn massless() -> Error {
    Error::Undefined("it has no mass: the divergence is infinite for almost every member".into())
}

/// A `power` of an objective, to an absolute `accuracy`, times the volume form of an integration.
struct Measure<'a> {
    integration: &'a Integration<'a>,
    objective: &'a Objective<'a>,
    power: f64,
    accuracy: f64,
}

impl Field for Measure<'_> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        let Integration { domain, volume, interpolant, .. } = self.integration;
        domain.evaluate(points, &mut |parameters| {
            match interpolant {
                Some(fit) => points.evaluate(fit, values),
                None => self.objective.ln_values_to(self.accuracy, parameters, values),
            }
            let mut ln_volumes = vec![0.0; points.count()];
            volume.ln_values(parameters, &mut ln_volumes);
            let pairs = values.iter_mut().zip(ln_volumes);
            pairs
                .filter(|pair| *pair.0 != f64::NEG_INFINITY)
                .for_each(|(value, own)| *value = *value * self.power + own);
        });
    }
}

impl Integration<'_> {
    /// The measure, less the interpolant's level.
    pub(super) fn measure(&self) -> impl Field {
        Measure {
            integration: self,
            objective: &self.problem.objective,
            power: 1.0,
            accuracy: 0.1 * self.aim,
        }
    }

    pub(super) fn cubature<'b>(&'b self, field: &'b dyn Field) -> Cubature<'b> {
        let (problem, domain) = (self.problem, self.domain);
        let mut cubature = Cubature::new(&domain.space, field);
        if let Some(location) = domain.location {
            // Narrow members of a heavy-tailed family have a peak at each of a few points.
            let (rows, points) =
                (problem.objective.data.rows.len(), problem.objective.data.points.len());
            let most = if rows + points <= 8 { 8 } else { 3 };
            let landmarks = problem.locations(domain, [most * usize::from(rows <= 8), most]);
            cubature = cubature.with_marks(location, landmarks, problem.kinks(domain));
        }
        let cubature = if problem.is_smooth(domain) { cubature.smooth() } else { cubature };
        self.starts.iter().fold(cubature, |own, start| own.start(start))
    }

    /// The logarithm of the evidence, from that of the mass of the [measure](Self::measure).
    pub(super) fn ln_evidence(&self, ln_mass: Estimate) -> Result<Estimate> {
        let objective = &self.problem.objective;
        if objective.is_exhausted() {
            return Err(Error::NotConverged(
                "within the limit on work, the integral of a KL that has no closed form".into(),
            ));
        }
        let (level, error) =
            self.interpolant.as_ref().map_or((0.0, 0.0), |fit| (fit.level, fit.error));
        let error =
            error + objective.error_at(&self.domain.parameters(&self.starts[0]), 0.1 * self.aim);
        Ok(Estimate { value: ln_mass.value + level, error: ln_mass.error + error, ..ln_mass })
    }

    fn for_tails<'b>(&'b self, objective: &'b Objective<'b>) -> Measure<'b> {
        Measure {
            integration: self,
            objective,
            power: (TAIL_WEIGHT / self.problem.weight()).min(1.0),
            accuracy: 1e-4,
        }
    }

    fn tails(&self) -> Result<Vec<Tail>> {
        let (problem, dimension) = (self.problem, self.domain.space.dimension());
        let Objective { family, data, .. } = &problem.objective;
        if let Some(own) = self.dirichlet {
            return Ok(own.tails());
        }
        if dimension > MAX_PROBED && problem.weight() > 2.0 * dimension as f64 + 10.0 {
            return Ok(vec![Tail::LIGHT; self.domain.places.len()]);
        }
        let objective = &Objective::new(*family, data.thinned(TAIL_ROWS))?;
        let measure = self.for_tails(objective);
        self.cubature(&measure).tails(if objective.is_closed() {
            Tail::MAX_REACH
        } else {
            INTEGRAL_REACH
        })
    }

    /// A positive entry, if the mass is infinite where that shrinks to 0. No search would find it: it
    /// is a spike on the heaviest point, or needs another parameter to be extreme too, as a Student
    /// t's scale needs a small `df`.
    fn spike(&self) -> Option<usize> {
        /// Beyond this size for each unit of weight, a change in the logarithm is lost to rounding.
        const MAX_SIZE: f64 = 1e6;
        let (domain, data) = (self.domain, &self.problem.objective.data);
        let (location, mut start) =
            (domain.location.filter(|_| domain.is_box())?, domain.starts[0].clone());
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
        let (start, measure) =
            (domain.space.free_coordinates(&start), self.for_tails(&self.problem.objective));
        let diverges = |shrinking: usize, (other, nudge): (usize, f64)| {
            let [near, nearer] = [-0.5 * Tail::MAX_REACH, -Tail::MAX_REACH].map(|logarithm| {
                let mut at = start.clone();
                at[other] += nudge;
                at[shrinking] = logarithm;
                domain.ln_density(&measure, &at) + width_power * logarithm
            });
            near.abs() < MAX_SIZE * data.weight().clamp(1.0, TAIL_WEIGHT)
                && nearer >= near - 1e-9 * near.abs() - 1e-6
        };
        let positive = || domain.factors().filter(|own| *own.1 == Space::POSITIVE).map(|own| own.0);
        let extremes = || positive().flat_map(|entry| [(entry, -40.0), (entry, 40.0)]);
        positive().find(|&entry| extremes().any(|extreme| diverges(entry, extreme)))
    }

    /// `tail` is the probability on each side of an interval.
    pub(super) fn posterior(&self, tail: f64) -> Result<Posterior<()>> {
        let (problem, domain) = (self.problem, self.domain);
        let restored = |place: usize| {
            move |x: f64| {
                problem.logarithms.map_or(x, |own| own.restore(place, x + domain.origin[place]))
            }
        };
        let transforms: Vec<_> = domain.places.iter().map(|&place| restored(place)).collect();
        let quantity = |(entry, transform)| {
            let finite_moments = match (problem.logarithms, entry) {
                (None, _) => Tail::finite_moments(self.tails[entry]),
                // The logarithm of a Weibull's scale has a power-law tail, except in a consensus.
                (Some(_), 0) => {
                    2 * u32::from(problem.objective.data.direction == Direction::ToRows)
                }
                (Some(_), _) => self.tails[entry].reciprocal().finite_moments(),
            };
            Quantity { entry, transform, finite_moments }
        };
        let quantities: Vec<_> =
            transforms.iter().map(|own| own as _).enumerate().map(quantity).collect();
        let (mut ln_evidence, summaries) = match self.normal_limit(&quantities, tail) {
            Some(found) => found,
            None => self.summaries(&quantities, tail)?,
        };
        ln_evidence.value += problem.logarithms.map_or(0.0, |own| own.ln_jacobian);
        let mut posterior = Posterior::proper(Vec::new(), ln_evidence);
        for (summary, &place) in summaries.iter().zip(&domain.places) {
            let origin = if problem.logarithms.is_some() { 0.0 } else { domain.origin[place] };
            posterior.add_marginal(&problem.names[place], summary, origin, 1.0);
        }
        if problem.logarithms.is_some() {
            posterior.parameters.reverse();
        }
        Ok(posterior)
    }

    fn summaries(
        &self,
        quantities: &[Quantity<'_>],
        tail: f64,
    ) -> Result<(Estimate, Vec<Summary>)> {
        let (measure, space) = (self.measure(), &self.domain.space);
        let is_light = self.aim != aim(self.tolerance, space.dimension());
        let summaries = |cubature: Cubature<'_>, quantities: &[Quantity<'_>]| {
            let cubature = if is_light { cubature.with_budget(LIGHT_BUDGET) } else { cubature };
            match is_light || self.tolerance.is_given() {
                true => {
                    cubature.with_tolerance(Tolerance::new(self.aim)?).summaries(quantities, tail)
                }
                false => cubature.summaries(quantities, tail),
            }
        };
        let found = if *space == Space::Product(vec![Space::UNIT_INTERVAL]) {
            let start = space.free_coordinates(&self.starts[0])[0].clamp(-MAX_LOGIT, MAX_LOGIT);
            let (field, transform) =
                (LnFn(|logit: &[f64]| ln_density_of_logit(&measure, logit[0])), &logistic);
            summaries(
                Cubature::new(&Space::LINE, &field).start(&[start]),
                &[Quantity { transform, ..quantities[0] }],
            )
        } else if let Some(proposal) =
            self.dirichlet.filter(|_| space.dimension() > 3).and_then(Concentrations::proposal)
        {
            summaries(self.cubature(&measure).with_proposal(&proposal), quantities)
        } else {
            summaries(self.cubature(&measure), quantities)
        };
        let (ln_mass, summaries) = found.map_err(|failure| match failure {
            Error::Undefined(_) if measure.ln_value(&self.starts[0]) == f64::NEG_INFINITY => {
                massless()
            }
            Error::Undefined(cause) => {
                Error::NotConverged(format!("the search for the mass ({cause})"))
            }
            failure => failure,
        })?;
        let (ln_evidence, rounding) = (self.ln_evidence(ln_mass)?, 16.0 * f64::EPSILON);
        // No rule removes the rounding of a large logarithm, so it does not count against one.
        let error = ln_evidence.error - rounding * ln_evidence.value.abs();
        judged(Estimate { error, ..ln_evidence }, self.tolerance)?;
        Ok((ln_evidence, summaries))
    }
}

/// The logit of the last probability below 1.
const MAX_LOGIT: f64 = 36.0;

fn logistic(logit: f64) -> f64 {
    (1.0 + (-logit).exp()).recip()
}

/// A `measure` of one probability, as a density of its logit. Near 1 the probability is rounded, but
/// the logarithm is a line in the logit there, so two probabilities that `f64` does hold give it.
fn ln_density_of_logit(measure: &dyn Field, logit: f64) -> f64 {
    let at = |p: f64| [p.ln() - (-p).ln_1p(), measure.ln_value(&[p]) + p.ln() + (-p).ln_1p()];
    let p = logistic(logit.min(MAX_LOGIT));
    let near = if p > 0.0 { at(p) } else { [logit, f64::NAN] };
    if p < 0.999 || near[1] == f64::NEG_INFINITY {
        return near[1];
    }
    let other = at(p - (1e-3 * (1.0 - p)).max(f64::EPSILON));
    near[1] + (other[1] - near[1]) / (other[0] - near[0]) * (logit - near[0])
}
