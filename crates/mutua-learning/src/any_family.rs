//! Posteriors of mutual learning for any family, by integration.
//!
//! The family is erased at once, so that everything below is compiled only once. An
//! [`Objective`](objective::Objective) is `ln f` or `ln g` as a function of the parameters; a
//! [`Surface`](surface::Surface) shows it in coordinates without a boundary; and a
//! [`Problem`] finds its mode, judges its tails, and integrates it.

mod coarse_graining;
mod deviations;
mod domain;
mod formulas;
mod integration;
mod interpolant;
mod mixture_rule;
mod moving_mean;
mod normal_limit;
mod objective;
mod problem;
mod profile;
mod report;
mod slices;
mod summits;
mod surface;
mod survey;
mod vast;
mod weighted;

use mutua_core::{Error, Method, Result, Volume};
use mutua_densities::Family;
use mutua_manifold::fisher_rao_volume;
use mutua_numerics::Numbers;

pub use self::coarse_graining::CoarseGraining;
use self::objective::{Data, Direction};
use self::problem::Problem;
use self::weighted::Weighted;
use crate::options::tail_outside;
use crate::{Inference, Marginal, Options, VolumeKind, parameter_names};

/// What one side learns from. Each row and each point comes with its weight.
#[derive(Debug)]
pub(crate) enum Side<'a, F> {
    /// `ln f(x) = −Σ w KL(x ‖ row)`.
    Consensus { rows: &'a [(F, f64)] },
    /// `ln g(y) = −Σ w KL(row ‖ y) + Σ w ln h_y(point)`. Either list may be empty.
    Population { rows: &'a [(F, f64)], points: &'a [(Numbers, f64)] },
}

impl<F: Family> Side<'_, F> {
    /// The posterior over the family of `like`. One that cannot be normalised is no error.
    pub(crate) fn infer(
        &self,
        like: &F,
        volume: VolumeKind,
        options: &Options,
    ) -> Result<Inference<F>> {
        let (tail, names) = (tail_outside(options.level)?, parameter_names(like));
        let (problem, volume) = (Problem::new(like, self.data())?, volume_form(like, volume)?);
        let summits = problem.summits();
        let mode = member_at(like, problem.mode(&summits));
        let integration = problem.integration(&summits, &volume, &names);
        let (evidence, marginals) =
            match integration.and_then(|own| own.report(tail, options.tolerance)) {
                Err(Error::Undefined(reason)) => {
                    return Ok(Inference {
                        method: Method::Quadrature,
                        ..Inference::improper(mode, reason)
                    });
                }
                report => report?,
            };
        let named =
            |(entry, own): (usize, Marginal)| Marginal { name: names[entry].clone(), ..own };
        Ok(Inference {
            reason: mode
                .is_none()
                .then(|| "it has no mode: no single member attains its maximum".into()),
            mode,
            parameters: marginals.into_iter().map(named).collect(),
            ln_evidence: Some(evidence.value),
            method: evidence.method,
            error: evidence.error,
        })
    }

    /// The member of the family of `like` at which the function is largest, if there is one.
    pub(crate) fn mode(&self, like: &F) -> Result<Option<F>> {
        let problem = Problem::new(like, self.data())?;
        Ok(member_at(like, problem.mode(&problem.summits())))
    }

    fn data(&self) -> Data {
        let (direction, rows, points) = match *self {
            Self::Consensus { rows } => (Direction::ToRows, rows, &[][..]),
            Self::Population { rows, points } => (Direction::FromRows, rows, points),
        };
        let rows = rows.iter().map(|(row, weight)| (row.parameters(), *weight));
        Data { direction, rows: Weighted::new(rows), points: Weighted::new(points.iter().cloned()) }
    }
}

fn member_at<F: Family>(like: &F, parameters: Option<Vec<f64>>) -> Option<F> {
    like.with_parameters(&parameters?).ok()
}

fn volume_form(like: &impl Family, volume: VolumeKind) -> Result<Volume> {
    match volume {
        VolumeKind::FisherRao => fisher_rao_volume(like),
        VolumeKind::Coordinate => Ok(Volume::coordinate()),
    }
}
