//! The cubature of one side's posterior, once its mass is known to be finite.

use mutua_core::{Error, Estimate, Field, Result, Space, Tolerance, Volume};
use mutua_quadrature::{Cubature, Mode};

use super::domain::Domain;
use super::interpolant::Interpolant;
use super::objective::Objective;
use super::problem::Problem;
use super::summits::SEARCH_WEIGHT;
use super::surface::{MOST_CHECKED, Measure, Near, Surface};
use crate::bayes::tails::Tails;
use crate::bayes::unrolled::Axis;

/// By dimension, the tolerance that is aimed at by default. The error estimates are cautious,
/// so the true errors are far smaller. The last is for sampling, where a third of the error costs
/// nine times the work.
const DEFAULT_TOLERANCES: [f64; 6] = [1e-10, 1e-8, 1e-5, 1e-4, 1e-3, 3e-3];
/// Below this weight the tails are long. Where each value in three dimensions is itself an integral,
/// a looser tolerance then saves most of the work.
const LIGHT_WEIGHT: f64 = 16.0;
const LIGHT_TOLERANCE: f64 = 1e-3;
/// The tolerances that are tried when the default one is missed.
const FALLBACKS: [f64; 3] = [1e-6, 1e-4, 1e-2];
/// The fewest rows and points, and the least weight, for an [`Interpolant`].
const INTERPOLATED_FROM: usize = 200;
/// With more parameters than this, the tails are followed only if the weight is small beside them.
const MOST_PROBED: usize = 6;

pub(super) struct Integration<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) domain: &'a Domain,
    pub(super) summits: &'a [Mode],
    pub(super) volume: &'a Volume,
    pub(super) tails: Tails,
}

/// Finds the mass of a measure, and more, given the tolerances to try.
type Task<'a, T> = dyn Fn(&dyn Field, &[f64]) -> Result<(Estimate, T)> + 'a;

/// One try at some integrals.
pub(super) struct Attempt<'a> {
    /// It is over the coordinates of the domain's chart.
    pub(super) cubature: Cubature<'a>,
    /// Parameters in the bulk.
    pub(super) centre: &'a [f64],
    /// Whether no looser tolerance will be tried.
    pub(super) is_last: bool,
}

/// Whether a looser tolerance might succeed.
pub(super) fn is_shortfall(failure: &Error) -> bool {
    matches!(failure, Error::ToleranceMissed { .. } | Error::NotFinite(_))
}

impl Problem<'_> {
    /// Fails with [`Error::Undefined`], and the reason, if the posterior cannot be normalised.
    /// `names` are those of the parameters' entries.
    pub(super) fn integration<'b>(
        &'b self,
        summits: &'b [Mode],
        volume: &'b Volume,
        names: &[String],
    ) -> Result<Integration<'b>> {
        let domain = self.domain.as_ref().ok_or_else(massless)?;
        if let Some(entry) = self.collapse(domain, volume) {
            return Err(improper(volume, &format!(" as `{}` shrinks to 0", names[entry])));
        }
        let mut integration = Integration {
            problem: self,
            domain,
            summits,
            volume,
            tails: Tails::light(domain.chart.wholly()),
        };
        integration.follow_tails()?;
        if let Some((entry, is_upper)) = integration.tails.divergence() {
            let way = if is_upper { "rises" } else { "falls" };
            return Err(improper(volume, &format!(" as `{}` {way}", names[entry])));
        }
        Ok(integration)
    }
}

fn improper(volume: &Volume, place: &str) -> Error {
    let name = volume.name();
    Error::Undefined(format!(
        "it cannot be normalised: its mass against the {name} volume is infinite{place}"
    ))
}

fn massless() -> Error {
    Error::Undefined("it has no mass: the divergence is infinite for almost every member".into())
}

impl Integration<'_> {
    /// The tails are those of a few of the rows with the whole weight, since far away the rows look alike.
    fn follow_tails(&mut self) -> Result<()> {
        let (problem, chart) = (self.problem, self.domain.chart.wholly());
        let dimension = chart.axes().len();
        if dimension > MOST_PROBED && problem.weight() > 2.0 * dimension as f64 + 10.0 {
            return Ok(());
        }
        let objective =
            Objective::new(problem.family, problem.objective.data.thinned(MOST_CHECKED / 3))?;
        let start = chart.coordinates(&self.domain.chart.point(&self.starts()[0]));
        let function = Surface { objective: &objective, ..problem.surface(&chart, &start) };
        let measure = Measure { function: &function, chart: &chart, volume: self.volume };
        self.tails = if dimension == 2 && self.has_slices() {
            self.tails_of_slices(&measure)
        } else if !objective.is_closed() {
            let near = Near { function: &measure, axes: chart.axes(), start: &start };
            Tails::measure(chart.clone(), &near, &start)
        } else {
            Tails::measure(chart.clone(), &measure, &start)
        };
        Ok(())
    }

    /// The evidence, and whatever else `task` finds beside the mass of the measure that it is given.
    /// It is also given the [tolerances](Self::tolerances) to try.
    pub(super) fn with_measure<T>(
        &self,
        asked: Tolerance,
        task: &Task<'_, T>,
    ) -> Result<(Estimate, T)> {
        let (problem, chart) = (self.problem, &self.domain.chart);
        let tolerances = self.tolerances(asked);
        let start = self.starts().swap_remove(0);
        let (surface, interpolant) =
            (problem.surface(chart, &start), self.interpolant(tolerances[0]));
        let (function, level, error): (&dyn Field, _, _) = match &interpolant {
            Some(fit) => (fit, fit.level, fit.error + 4.0 * f64::EPSILON * fit.level.abs()),
            None => (&surface, 0.0, 0.0),
        };
        let outcome = task(&Measure { function, chart, volume: self.volume }, &tolerances);
        if problem.objective.is_exhausted() {
            return Err(Error::NotConverged(
                "within the limit on work, the integral of a KL that has no closed form".into(),
            ));
        }
        let (mass, found) = outcome.map_err(|failure| match failure {
            Error::Divergent(_) => improper(self.volume, ""),
            Error::Undefined(_) if self.summits.is_empty() => massless(),
            Error::Undefined(cause) => Error::NotConverged(format!("the integral ({cause})")),
            failure => failure,
        })?;
        let error = mass.error + error + problem.objective.error_at(&chart.point(&start));
        Ok((Estimate { value: mass.value + level, error, ..mass }, found))
    }

    /// The caller's tolerance, or else the best for the dimension and some looser ones.
    fn tolerances(&self, asked: Tolerance) -> Vec<f64> {
        if asked != Tolerance::DEFAULT {
            return vec![asked.relative()];
        }
        let dimension = Space::Product(self.domain.chart.spaces()).dimension();
        let mut first = DEFAULT_TOLERANCES[dimension.clamp(1, DEFAULT_TOLERANCES.len()) - 1];
        if dimension > 2
            && !self.problem.objective.is_closed()
            && self.problem.weight() < LIGHT_WEIGHT
        {
            first = LIGHT_TOLERANCE;
        }
        [first].into_iter().chain(FALLBACKS.into_iter().filter(|&own| own > first)).collect()
    }

    /// As [`with_measure`](Self::with_measure), for a `task` on a cubature, which is tried at each tolerance in turn.
    pub(super) fn by_cubature<T>(
        &self,
        asked: Tolerance,
        task: &dyn Fn(&Attempt<'_>) -> Result<(Estimate, T)>,
    ) -> Result<(Estimate, T)> {
        let (space, starts) = (Space::Product(self.domain.chart.spaces()), self.starts());
        let centre = &self.domain.chart.point(&starts[0]);
        self.with_measure(asked, &|measure, tolerances| {
            let mut cubature = Cubature::new(&space, measure);
            if self.problem.is_smooth(self.domain) {
                cubature = cubature.smooth();
            }
            let cubature = starts.iter().fold(cubature, |own, start| own.start(start));
            let attempt = |index: usize| {
                let cubature = cubature.clone().with_tolerance(Tolerance::new(tolerances[index])?);
                task(&Attempt { cubature, centre, is_last: index + 1 == tolerances.len() })
            };
            (1..tolerances.len()).fold(attempt(0), |outcome, index| match outcome {
                Err(failure) if is_shortfall(&failure) => attempt(index),
                outcome => outcome,
            })
        })
    }

    /// The summits that have mass at the true weight, or else a point inside the domain.
    pub(super) fn starts(&self) -> Vec<Vec<f64>> {
        let depth = |summit: &Mode| {
            (self.summits[0].ln_value - summit.ln_value) * self.problem.weight() / SEARCH_WEIGHT
        };
        let high = self.summits.iter().filter(|summit| depth(summit) < 100.0);
        let starts: Vec<_> = high.map(|summit| summit.point.clone()).collect();
        if starts.is_empty() || self.problem.family.support_moves() {
            return vec![self.domain.chart.coordinates(&self.domain.starts[0])];
        }
        starts
    }

    fn interpolant(&self, tolerance: f64) -> Option<Interpolant> {
        let (problem, chart) = (self.problem, &self.domain.chart);
        let (axes, count) = (chart.axes(), problem.objective.data.len());
        let is_worthwhile = count.min(problem.weight() as usize) >= INTERPOLATED_FROM;
        let fits = axes.len() <= 3
            && !axes.contains(&Axis::Kept)
            && !problem.family.support_moves()
            && problem.kinks(self.domain).is_empty();
        let summit =
            self.summits.first().filter(|_| is_worthwhile && fits && self.starts().len() == 1)?;
        let (surface, shrink) =
            (problem.surface(chart, &summit.point), (SEARCH_WEIGHT / problem.weight()).sqrt());
        // The more rows there are, the less a sum at every node can be afforded.
        let allowed = tolerance.max(1e-15 * (count as f64).powi(2)).max(1e-14 * problem.weight());
        Interpolant::fit(&surface, summit, shrink, tolerance)
            .filter(|fit| fit.error <= 100.0 * allowed)
    }
}
