//! Posteriors of mutual learning for any family, by integration.
//!
//! The family is erased at once, so that everything below is compiled only once. An
//! [`Objective`](objective::Objective) is `ln f` or `ln g` as a function of the parameters; a
//! [`Surface`](surface::Surface) shows it in coordinates without a boundary; and a
//! [`Problem`] finds its mode, judges its tails, and integrates it: in [`slices`] for two or three
//! parameters, and by a [`Cubature`](mutua_quadrature::Cubature) otherwise.

mod coarse_graining;
mod data;
mod domain;
mod integration;
mod interpolant;
mod normal_limit;
mod objective;
mod problem;
mod report;
mod slices;
mod summits;
mod surface;

use mutua_core::{Error, Method, Result, Volume};
use mutua_densities::Family;

pub use self::coarse_graining::CoarseGraining;
pub(crate) use self::data::Data;
use self::problem::Problem;
use self::report::Report;
use crate::options::tail_outside;
use crate::{Marginal, Options, Posterior, VolumeKind, parameter_names};

/// The posterior over the family of `like`. One that cannot be normalised is no error.
pub(crate) fn posterior<F: Family>(
    like: &F,
    data: Data,
    volume: VolumeKind,
    options: &Options,
) -> Result<Posterior<F>> {
    let problem = Problem::new(like, data)?;
    let found = solve(&problem, &volume.form(like)?, &parameter_names(like), options)?;
    let mode = member_at(like, found.mode.clone());
    let mut posterior = found.with_mode(mode);
    if posterior.mode.is_none() {
        posterior
            .reason
            .get_or_insert("it has no mode: no single member attains its maximum".into());
    }
    Ok(posterior)
}

/// The member of the family of `like` at which the function is largest, if there is one.
pub(crate) fn mode<F: Family>(like: &F, data: Data) -> Result<Option<F>> {
    let problem = Problem::new(like, data)?;
    Ok(member_at(like, problem.mode(&problem.summits())))
}

/// The posterior, with the parameters of its mode. `names` are those of their entries.
fn solve(
    problem: &Problem<'_>,
    volume: &Volume,
    names: &[String],
    options: &Options,
) -> Result<Posterior<Vec<f64>>> {
    let (tail, summits) = (tail_outside(options.level)?, problem.summits());
    let mode = problem.mode(&summits);
    let (report, reason) = match mode.as_ref().and_then(|mode| problem.sole_member(mode)) {
        Some(report) => {
            let reason = "a row is at the end of the range, and rules out every other value";
            (Ok(report), Some(reason.into()))
        }
        None => {
            let integration = problem.integration(&summits, volume, names);
            (integration.and_then(|own| own.report(tail, options.tolerance)), None)
        }
    };
    let Report { ln_evidence, marginals } = match report {
        Err(Error::Undefined(reason)) => {
            return Ok(Posterior {
                method: Method::Quadrature,
                ..Posterior::improper(mode, reason)
            });
        }
        Err(bad) if bad.is_bad_input() => return Err(bad),
        Err(failure) => return Ok(Posterior::failed(mode, failure)),
        Ok(report) => report,
    };
    let named = |(entry, own): (usize, Marginal)| Marginal { name: names[entry].clone(), ..own };
    let parameters = marginals.into_iter().map(named).collect();
    Ok(Posterior { mode, reason, ..Posterior::proper(parameters, ln_evidence) })
}

fn member_at<F: Family>(like: &F, parameters: Option<Vec<f64>>) -> Option<F> {
    like.with_parameters(&parameters?).ok()
}
