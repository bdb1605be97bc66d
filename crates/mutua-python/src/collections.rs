//! Clusters, reduced mixtures and means.

use mutua::densities::Distribution;
use mutua::divergences::clustering::{self, Clustering, Direction};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::arrays::{Numpy, entries, shaped};
use crate::batch::Batch;
use crate::fault::{Fault, Result};
use crate::threads::positive;

type Weights<'py> = Option<PyReadonlyArray1<'py, f64>>;

fn slice<'a>(weights: &'a Weights<'_>) -> Result<Option<&'a [f64]>> {
    Ok(weights.as_ref().map(|weights| weights.as_slice()).transpose()?)
}

fn unsigned(seed: i128) -> Result<u64> {
    seed.try_into()
        .map_err(|_| Fault::bad_input(format!("the seed must be from 0 to 2⁶⁴ − 1, but is {seed}")))
}

/// The fields of Python's `Clusters`, in order.
type Clusters<'py> = (Batch, Numpy<'py, isize>, Numpy<'py>, f64, f64, usize, bool);

#[pyfunction]
pub(crate) fn cluster<'py>(
    py: Python<'py>,
    p: &Batch,
    weights: Weights<'py>,
    clusters: i64,
    direction: &str,
    search: (Option<i128>, Option<i64>, Option<i64>),
) -> Result<Clusters<'py>> {
    let (usual, (seed, starts, steps)) = (Clustering::new(positive("clusters", clusters)?), search);
    let clustering = Clustering {
        direction: direction.parse()?,
        seed: seed.map_or(Ok(usual.seed), unsigned)?,
        starts: starts.map_or(Ok(usual.starts), |starts| positive("starts", starts))?,
        max_iterations: steps
            .map_or(Ok(usual.max_iterations), |steps| positive("max_iterations", steps))?,
        ..usual
    };
    let weights = slice(&weights)?;
    let found = p.with_one_family(py, |members| clustering.fit(members, weights, &|| {}))?;
    let (count, assignments) =
        (found.centres.len(), found.assignments.iter().map(|&at| at as isize));
    Ok((
        Batch::of_vec(found.centres, vec![count])?,
        shaped(py, assignments.collect(), &p.shape)?,
        shaped(py, found.weights, &[count])?,
        found.loss.value,
        found.loss.error,
        found.iterations,
        found.converged,
    ))
}

fn listed(py: Python<'_>, centres: &Batch) -> Result<Vec<Distribution>> {
    centres.with(py, |members| Ok(members.iter().collect()))
}

/// Each member's nearest centre, and its divergence.
#[pyfunction]
pub(crate) fn assign<'py>(
    py: Python<'py>,
    p: &Batch,
    centres: &Batch,
    direction: &str,
) -> Result<(Numpy<'py, isize>, Numpy<'py>)> {
    let (direction, centres) = (direction.parse::<Direction>()?, listed(py, centres)?);
    let found = p.with(py, |members| Ok(direction.assign(members, &centres)?.0))?;
    let (indices, values) = found.iter().map(|near| (near.column as isize, near.value)).unzip();
    Ok((shaped(py, indices, &p.shape)?, shaped(py, values, &p.shape)?))
}

/// The divergence between each member and each centre.
#[pyfunction]
pub(crate) fn to_centres<'py>(
    py: Python<'py>,
    p: &Batch,
    centres: &Batch,
    direction: &str,
) -> Result<Numpy<'py>> {
    let (direction, centres) = (direction.parse::<Direction>()?, listed(py, centres)?);
    let shape = p.shape_with(&[centres.len()]);
    entries(&shape)?;
    shaped(py, p.with(py, |members| Ok(direction.divergences(members, &centres)?))?, &shape)
}

/// The mixture, the KL that was lost, and its error.
#[pyfunction]
pub(crate) fn reduce(
    py: Python<'_>,
    p: &Batch,
    weights: Weights<'_>,
    components: i64,
    seed: i128,
) -> Result<(Batch, f64, f64)> {
    let (weights, components, seed) =
        (slice(&weights)?, positive("components", components)?, unsigned(seed)?);
    let found =
        p.with(py, |members| Ok(clustering::reduce(members, weights, components, seed, &|| {})?))?;
    Ok((Distribution::from(found.mixture).into(), found.kl.value, found.kl.error))
}

#[pyfunction]
pub(crate) fn mean(py: Python<'_>, p: &Batch, weights: Weights<'_>, kind: &str) -> Result<Batch> {
    let (weights, kind) = (slice(&weights)?, kind.parse()?);
    p.with_one_family(py, |members| {
        Ok(mutua::mean::mean(members, weights, kind, &|| {})?.mean.into())
    })
}
