//! The cubature of one side's posterior, once its mass is known to be finite.

use mutua_core::{Error, Estimate, Field, Result, Space, Tolerance, Volume};
use mutua_quadrature::{Cubature, Mode};

use super::domain::Domain;
use super::interpolant::Interpolant;
use super::problem::Problem;
use super::summits::SEARCH_WEIGHT;
use super::surface::Measure;
use crate::bayes::tails::Tails;
use crate::bayes::unrolled::Axis;

/// By dimension, the tolerance that is aimed at by default. A lattice's error estimate is that of
/// twice its step, so its true error is far smaller.
const DEFAULT_TOLERANCES: [f64; 5] = [1e-10, 1e-9, 1e-7, 1e-5, 1e-3];
/// The tolerances that are tried when the default one is missed.
const FALLBACKS: [f64; 3] = [1e-6, 1e-4, 1e-2];
/// The fewest rows and points, and the least weight, for an [`Interpolant`].
const INTERPOLATED_FROM: usize = 200;

pub(super) struct Integration<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) domain: &'a Domain,
    pub(super) summits: &'a [Mode],
    pub(super) volume: &'a Volume,
    pub(super) tails: Tails,
}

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
            return Err(improper(
                volume,
                &format!(" where `{}` shrinks to 0 at a point", names[entry]),
            ));
        }
        let top = summits.first().map(|top| domain.chart.point(&top.point));
        let tails = self.tails(domain, top.as_ref().unwrap_or(&domain.starts[0]), volume)?;
        if let Some((entry, is_upper)) = tails.divergence() {
            let way = if is_upper { "rises" } else { "falls" };
            return Err(improper(volume, &format!(" as `{}` {way}", names[entry])));
        }
        Ok(Integration { problem: self, domain, summits, volume, tails })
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
    /// The evidence, and whatever else `task` finds beside the cubature's own mass. It meets a
    /// tolerance that the caller chose, or else does as well as the dimension allows.
    pub(super) fn run<T>(
        &self,
        asked: Tolerance,
        task: &dyn Fn(&Attempt<'_>) -> Result<(Estimate, T)>,
    ) -> Result<(Estimate, T)> {
        let (problem, chart) = (self.problem, &self.domain.chart);
        let space = Space::Product(chart.spaces());
        let mut tolerances = vec![asked.relative()];
        if asked == Tolerance::DEFAULT {
            let first =
                DEFAULT_TOLERANCES[space.dimension().clamp(1, DEFAULT_TOLERANCES.len()) - 1];
            tolerances = [first]
                .into_iter()
                .chain(FALLBACKS.into_iter().filter(|&own| own > first))
                .collect();
        }
        let starts = self.starts();
        let (surface, interpolant) =
            (problem.surface(chart, &starts[0]), self.interpolant(tolerances[0]));
        let (function, level, error): (&dyn Field, _, _) = match &interpolant {
            Some(fit) => (fit, fit.level, fit.error + 4.0 * f64::EPSILON * fit.level.abs()),
            None => (&surface, 0.0, 0.0),
        };
        let measure = Measure { function, chart, volume: self.volume };
        let cubature =
            starts.iter().fold(Cubature::new(&space, &measure), |own, start| own.start(start));
        let centre = &chart.point(&starts[0]);
        let mut tolerances = tolerances.into_iter().peekable();
        let outcome = loop {
            let tolerance = tolerances.next().map_or(Ok(asked), Tolerance::new)?;
            let is_last = tolerances.peek().is_none();
            match task(&Attempt {
                cubature: cubature.clone().tolerance(tolerance),
                centre,
                is_last,
            }) {
                Err(failure) if !is_last && is_shortfall(&failure) => {}
                outcome => break outcome,
            }
        };
        let (mass, found) = outcome.map_err(|failure| match failure {
            Error::Divergent(_) => improper(self.volume, ""),
            Error::Undefined(_) if self.summits.is_empty() => massless(),
            _ => Error::Undefined(format!("it could not be integrated: {failure}")),
        })?;
        let error = mass.error + error + problem.objective.error_at(centre);
        Ok((Estimate { value: mass.value + level, error, ..mass }, found))
    }

    /// The summits that have mass at the true weight, or else a point inside the domain.
    fn starts(&self) -> Vec<Vec<f64>> {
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
        let fits =
            axes.len() <= 3 && !axes.contains(&Axis::Kept) && !problem.family.support_moves();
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
