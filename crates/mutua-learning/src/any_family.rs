//! Posteriors of mutual learning for any family, by integration.
//!
//! An [`Objective`](objective::Objective) is `ln f` or `ln g` as a function of the parameters. A
//! [`Problem`] puts it on its [`Domain`](domain::Domain) and finds its mode. An
//! [`Integration`](integration::Integration) judges its tails, and hands it to a
//! [`Cubature`](mutua_quadrature::Cubature). The family is a [`View`], so all is compiled once.

mod coarse_graining;
mod data;
mod dirichlet;
mod domain;
mod integration;
mod interpolant;
mod modes;
mod normal_limit;
mod objective;
mod problem;
mod weibull;

use mutua_core::{Result, Volume};
use mutua_densities::View;

pub use self::coarse_graining::CoarseGraining;
pub(crate) use self::data::Data;
pub(crate) use self::integration::{aim, judged, unnormalisable};
pub(crate) use self::objective::Divergences;
pub(crate) use self::problem::MAX_PARAMETERS;
use self::problem::Problem;
use crate::options::tail_outside;
use crate::{Options, Posterior, VolumeKind};

/// The posterior against a volume form, with the parameters of its mode. One that cannot be
/// normalised or integrated is no error.
pub(crate) fn posterior(
    family: View<'_>,
    data: Data,
    volume: (VolumeKind, &Volume),
    options: &Options,
) -> Result<Posterior<Vec<f64>>> {
    let (tail, problem) = (tail_outside(options.level)?, Problem::new(family, data)?);
    let maxima = problem.maxima();
    let mode = problem.mode(&maxima);
    let found = match mode.as_ref().and_then(|mode| problem.sole_member(mode)) {
        Some(certain) => Ok(certain),
        None => problem
            .integration(&maxima, volume, options.tolerance)
            .and_then(|own| own.posterior(tail)),
    };
    let mut posterior = Posterior::of_outcome(found, mode)?;
    if posterior.mode.is_none() {
        posterior
            .reason
            .get_or_insert("it has no mode: no single member attains its maximum".into());
    }
    Ok(posterior)
}

/// The parameters at which the function is largest, if there are any.
pub(crate) fn mode(family: View<'_>, data: Data) -> Result<Option<Vec<f64>>> {
    let problem = Problem::new(family, data)?;
    Ok(problem.mode(&problem.maxima()))
}
