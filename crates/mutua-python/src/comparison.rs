//! Divergences and Fisher–Rao distances: member by member, or of all pairs.

use mutua::densities::{Distribution, Family, Members, RowError};
use mutua::divergences::{Divergence, Kind, Pairwise, Symmetry};
use mutua::manifold::FisherRao;
use mutua::{Error, Estimate, Route, Tolerance};
use mutua_study::Method;
use numpy::PyArrayMethods;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::arrays::{Broadcast, Numpy, common_shape, empty, shaped};
use crate::batch::{Batch, Loan};
use crate::fault::{Fault, Result};
use crate::threads::{positive, run, run_here};

/// How far one distribution is from another.
#[pyclass(frozen, module = "mutua._native")]
pub(crate) struct Comparison {
    /// `None` for the Fisher–Rao distance.
    divergence: Option<Divergence>,
    tolerance: Option<Tolerance>,
}

impl Comparison {
    fn metric(&self, like: &Distribution) -> mutua::Result<FisherRao<Distribution>> {
        Ok(self.tolerance.into_iter().fold(FisherRao::new(like)?, FisherRao::with_tolerance))
    }

    fn between(&self, py: Python<'_>, p: &Distribution, q: &Distribution) -> Result<Estimate> {
        let Some(divergence) = self.divergence else {
            return run(py, || Ok(self.metric(p)?.distance(p, q)?));
        };
        let find = || Ok(divergence.between(p, q)?);
        // On the line, even an integral takes only microseconds, unless a mixture is huge.
        let is_brief =
            |own: &Distribution| own.view().is_univariate() && own.view().mixed().is_none();
        if is_brief(p) && is_brief(q) { run_here(find) } else { run(py, find) }
    }

    fn fill(
        &self,
        [p, q]: [&Members; 2],
        values: &mut [f64],
        errors: &mut [f64],
    ) -> std::result::Result<(), RowError> {
        match self.divergence {
            Some(divergence) => divergence.rowwise_into(p.view(), q.view(), values, errors),
            None => self.metric(p.like())?.rowwise(p, q, values, errors),
        }
        .map(drop)
    }

    fn try_unchecked(&self, [p, q]: &[Loan; 2], values: &mut [f64]) -> Option<bool> {
        let ((family, p), (other, q)) = (p.columns()?, q.columns()?);
        let like = family.like(1).ok().filter(|_| family.name == other.name)?;
        Some(self.divergence?.try_rowwise(like.view(), [&p, &q], values))
    }

    /// [Runs](run) `work` on all pairs of `p` and `q`, or of `p` alone.
    fn of_pairs<T: Send>(
        &self,
        py: Python<'_>,
        (p, q): (&Batch, Option<&Batch>),
        work: impl FnOnce(Pairwise<'_, Distribution>) -> mutua::Result<T> + Send,
    ) -> Result<T> {
        let (of_p, of_q) = (p.lend(py), q.map(|q| q.lend(py)));
        run(py, || {
            let (rows, columns) = (of_p.members()?, of_q.as_ref().map(Loan::members).transpose()?);
            let (rows, columns) = (&*rows, columns.as_deref());
            let pairs = Pairwise::of(rows).numbered_from(0, 0);
            let pairs = columns.into_iter().fold(pairs, Pairwise::against_members);
            if let Some(divergence) = self.divergence {
                return Ok(work(pairs.with_divergence(divergence))?);
            }
            p.check_one_family(rows)?;
            q.zip(columns).map_or(Ok(()), |(q, columns)| q.check_one_family(columns))?;
            let metric = self.metric(rows.like())?;
            let distances = metric.prepare(rows, columns)?;
            let runs = |row, columns, values: &mut [f64]| distances.fill(row, columns, values);
            Ok(work(pairs.with_runs(&runs, Symmetry::Symmetric))?)
        })
    }
}

#[pymethods]
impl Comparison {
    #[new]
    fn new(kind: &str, order: Option<f64>, method: &str, tolerance: Option<f64>) -> Result<Self> {
        let tolerance = tolerance.map(Tolerance::new).transpose()?;
        let method: Method = serde_json::from_value(method.into())
            .map_err(|cause| Fault::bad_input(format!("`method`: {cause}")))?;
        if kind == "fisher_rao" {
            return match (order, method) {
                (None, Method::Auto) => Ok(Self { divergence: None, tolerance }),
                _ => Err(Fault::bad_input("the Fisher–Rao distance takes no `order` or `method`")),
            };
        }
        let divergence = Divergence::new(Kind::named(kind, order)?).with_route(Route::from(method));
        Ok(Self {
            divergence: Some(tolerance.into_iter().fold(divergence, Divergence::with_tolerance)),
            tolerance,
        })
    }

    fn rowwise(
        &self,
        py: Python<'_>,
        p: &Batch,
        q: &Batch,
        with_errors: bool,
    ) -> Result<Py<PyAny>> {
        if let (Some(p), Some(q)) = (p.single(), q.single()) {
            let Estimate { value, error, .. } = self.between(py, p, q)?;
            return Ok(if with_errors {
                (value, error).into_py_any(py)
            } else {
                value.into_py_any(py)
            }?);
        }
        let shape = common_shape(py, &p.shape, &q.shape)?;
        let (values, errors) =
            (empty(py, &shape)?, empty(py, if with_errors { &shape } else { &[0] })?);
        {
            let (mut values, mut errors) = (values.readwrite(), errors.readwrite());
            let (values, errors) = (values.as_slice_mut()?, errors.as_slice_mut()?);
            let loans = [p.lend(py), q.lend(py)];
            run(py, || {
                if !with_errors
                    && p.shape == q.shape
                    && self.try_unchecked(&loans, values) == Some(true)
                {
                    return Ok(());
                }
                let members = [loans[0].members()?, loans[1].members()?];
                let sides = [
                    Broadcast::new(&members[0], &p.shape, &shape),
                    Broadcast::new(&members[1], &q.shape, &shape),
                ];
                let length = sides[0].run_length().min(sides[1].run_length());
                let mut errors = errors.chunks_mut(length);
                (0..).step_by(length).zip(values.chunks_mut(length)).try_for_each(
                    |(first, values)| {
                        let [p, q] =
                            sides.each_ref().map(|side| side.at(first..first + values.len()));
                        let filled = self.fill([&p, &q], values, errors.next().unwrap_or_default());
                        filled.map_err(|error| Fault::in_run(error, first, &shape))
                    },
                )
            })?;
        }
        Ok(if with_errors { (values, errors).into_py_any(py) } else { values.into_py_any(py) }?)
    }

    /// With the largest relative error.
    fn matrix<'py>(
        &self,
        py: Python<'py>,
        p: &Batch,
        q: Option<&Batch>,
    ) -> Result<(Numpy<'py>, f64)> {
        let matrix = empty(py, &p.shape_with(&q.unwrap_or(p).shape))?;
        let mut room = matrix.readwrite();
        let room = room.as_slice_mut()?;
        let accuracy = self.of_pairs(py, (p, q), |pairs| pairs.matrix_into(room))?;
        Ok((matrix, accuracy.relative_error))
    }

    fn nearest<'py>(
        &self,
        py: Python<'py>,
        p: &Batch,
        q: Option<&Batch>,
        k: i64,
        excludes_self: bool,
    ) -> Result<(Numpy<'py, isize>, Numpy<'py>)> {
        let (k, columns) = (positive("k", k)?, q.unwrap_or(p).shape.iter().product::<usize>());
        // The library would give fewer, and so an answer of another shape.
        Error::check_limit("`k`", k, columns.saturating_sub(excludes_self.into()))?;
        let (indices, values) = self.of_pairs(py, (p, q), |pairs| {
            let found = if excludes_self { pairs.nearest_others(k) } else { pairs.nearest(k) }?;
            Ok(found.iter().flatten().map(|near| (near.column as isize, near.value)).unzip())
        })?;
        let shape = p.shape_with(&[k]);
        Ok((shaped(py, indices, &shape)?, shaped(py, values, &shape)?))
    }
}
