//! Tensors, geodesics and the contact flow, for each member of a batch.

use mutua::densities::{Distribution, RowError};
use mutua::manifold::{self, Geometry};
use mutua::names::distinct_names;
use mutua::parallel::map_indices;
use mutua::symplectic::Lift;
use mutua::{Error, Tolerance};
use pyo3::prelude::*;

use crate::arrays::{Broadcast, Numpy, common_shape, entries, shaped};
use crate::batch::Batch;
use crate::fault::{Fault, Result};
use crate::threads::positive;

/// What `find` gives at each place of a batch, on all threads; or the first failure.
fn at_each<T: Send>(
    shape: &[usize],
    find: impl Fn(usize) -> mutua::Result<T> + Sync,
) -> Result<Vec<T>> {
    let count = entries(shape)?;
    if count == 0 {
        return Err(Fault::bad_input("there are no distributions"));
    }
    let placed = |(row, found): (usize, mutua::Result<T>)| {
        found.map_err(|cause| Fault::in_batch(RowError::at(row, cause), shape))
    };
    map_indices(count, find).into_iter().enumerate().map(placed).collect()
}

/// The metric, cubic tensor, connection and curvature: each one's entries, and their errors.
type Tensors = [[Vec<f64>; 2]; 4];
const RANKS: [usize; 4] = [2, 3, 3, 0];

fn tensors(
    member: &Distribution,
    alpha: f64,
    tolerance: Option<Tolerance>,
) -> mutua::Result<(Vec<usize>, Tensors)> {
    let geometry =
        tolerance.into_iter().fold(Geometry::try_from(member)?, Geometry::with_tolerance);
    // It comes first because its limit on the size is the lowest. Python masks the NaN.
    let curvature = match geometry.scalar_curvature(alpha) {
        Err(Error::Undefined(_)) => [f64::NAN; 2],
        found => found.map(|found| [found.value, found.error])?,
    };
    let (metric, cubic, connection) =
        (geometry.metric()?, geometry.cubic()?, geometry.christoffel(alpha)?);
    let parts = [
        [metric.entries(), metric.errors()],
        [cubic.entries(), cubic.errors()],
        [connection.entries(), connection.errors()],
        [&curvature[..1], &curvature[1..]],
    ];
    Ok((geometry.coordinates(), parts.map(|part| part.map(<[f64]>::to_vec))))
}

/// The names of the coordinates, the [`Tensors`], and their errors.
#[pyfunction]
pub(crate) fn geometry<'py>(
    py: Python<'py>,
    p: &Batch,
    alpha: f64,
    tolerance: Option<f64>,
) -> Result<(Vec<String>, Vec<Numpy<'py>>, Vec<Numpy<'py>>)> {
    let tolerance = tolerance.map(Tolerance::new).transpose()?;
    let (names, found) = p.with(py, |members| {
        p.check_one_family(members)?;
        entries(&p.shape_with(&[members.width(); 3]))?;
        let found = at_each(&p.shape, |row| tensors(&members.get(row), alpha, tolerance))?;
        Ok((distinct_names(members.like()), found))
    })?;
    let coordinates = &found[0].0;
    if found.iter().any(|(own, _)| own != coordinates) {
        return Err(Fault::bad_input(
            "the members differ in their coordinates; take them one at a time",
        ));
    }
    let side = |side: usize| {
        let stacked = |(part, rank): (usize, usize)| {
            let all = found.iter().flat_map(|(_, parts)| &parts[part][side]).copied().collect();
            shaped(py, all, &p.shape_with(&vec![coordinates.len(); rank]))
        };
        RANKS.into_iter().enumerate().map(stacked).collect::<Result<_>>()
    };
    Ok((coordinates.iter().map(|&entry| names[entry].clone()).collect(), side(0)?, side(1)?))
}

/// The points of each path, and the largest error of any.
#[pyfunction]
pub(crate) fn geodesic(
    py: Python<'_>,
    p: &Batch,
    q: &Batch,
    points: i64,
    alpha: f64,
) -> Result<(Batch, f64)> {
    let (points, shape) = (positive("points", points)?, common_shape(py, &p.shape, &q.shape)?);
    let (of_q, whole) = (q.lend(py), [&shape[..], &[points]].concat());
    entries(&whole)?;
    p.with(py, |starts| {
        let ends = of_q.members()?;
        let (starts, ends) =
            (Broadcast::new(starts, &p.shape, &shape), Broadcast::new(&ends, &q.shape, &shape));
        let paths = at_each(&shape, |place| {
            let path = manifold::geodesic(&starts.get(place), &ends.get(place), alpha)?;
            Ok((path.points(points)?, path.error()))
        })?;
        let error = paths.iter().fold(0.0, |largest, (_, error)| error.max(largest));
        Ok((Batch::of_vec(paths.into_iter().flat_map(|(path, _)| path).collect(), whole)?, error))
    })
}

/// Both factors, the number of copies, and the time.
#[pyfunction]
pub(crate) fn flow(
    py: Python<'_>,
    p: &Batch,
    time: Option<f64>,
    copies: Option<f64>,
) -> Result<(Batch, Batch, f64, f64)> {
    let (follow, extent): (fn(&Lift<Distribution>, f64) -> _, _) = match (time, copies) {
        (Some(time), None) => (Lift::after_time, time),
        (None, Some(copies)) => (Lift::after_copies, copies),
        _ => return Err(Fault::bad_input("give either `time` or `copies`")),
    };
    p.with(py, |members| {
        let ends = at_each(&p.shape, |row| follow(&Lift::new(&members.get(row))?, extent))?;
        let (copies, time) = (ends[0].copies, ends[0].time);
        let (first, second) = ends.into_iter().map(|end| (end.first, end.second)).unzip();
        Ok((
            Batch::of_vec(first, p.shape.clone())?,
            Batch::of_vec(second, p.shape.clone())?,
            copies,
            time,
        ))
    })
}
