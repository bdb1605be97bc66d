//! How Python makes a [`Batch`], and what it asks of one.

use mutua::Space;
use mutua::densities::{
    Distribution, Family, FamilyName, Members, Mixture, Pooling, RowError, Shape, Value,
};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString, PyTuple};

use super::{Batch, Loan, Storage};
use crate::arrays::{Broadcast, Numpy, Strided, entries, shaped};
use crate::fault::{Fault, Result};
use crate::threads::{run, run_here};

/// A Python number. An array is not one, even if it has just one entry.
fn number(value: &Bound<'_, PyAny>) -> Option<f64> {
    let is_number = value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>();
    is_number.then(|| value.extract().ok())?
}

/// One member's parameter as it is written: its numbers, and their shape.
fn entries_of(member: &Distribution, name: &str) -> (Vec<f64>, Vec<usize>) {
    let value = member.arguments().into_iter().find(|(own, _)| *own == name);
    // A soft label that underflows is written by its logarithms instead.
    match value.map_or_else(|| Value::Vector(member.parameters().to_vec()), |(_, value)| value) {
        Value::Number(number) => (vec![number], vec![]),
        Value::Vector(numbers) => (numbers.clone(), vec![numbers.len()]),
        Value::Matrix(rows) => (rows.concat(), vec![rows.len(); 2]),
        Value::Distributions(_) => (vec![], vec![0]),
    }
}

#[pymethods]
impl Batch {
    /// One member, if it is given a plain number for each parameter. This is the quick way in.
    #[staticmethod]
    fn of_numbers(
        family: &str,
        args: &Bound<'_, PyTuple>,
        named: &Bound<'_, PyDict>,
    ) -> Result<Option<Self>> {
        let family = FamilyName::find(family)?;
        let mut given = args.iter();
        let mut next = |name| number(&given.next().or_else(|| named.get_item(name).ok()?)?);
        let numbers: Option<Vec<_>> = family.parameters.iter().map(&mut next).collect();
        let fits = family.shapes.iter().all(|&shape| shape == Shape::Number)
            && args.len() + named.len() == family.parameters.len();
        Ok(numbers
            .filter(|_| fits)
            .map(|all| family.from_numbers(&all))
            .transpose()?
            .map(Self::from))
    }

    /// Each array has a row for each member, or one for all.
    #[staticmethod]
    fn of_arrays(
        py: Python<'_>,
        family: &str,
        arrays: &Bound<'_, PyDict>,
        shape: Vec<usize>,
    ) -> Result<Self> {
        let each = |(name, array): (Bound<PyAny>, Bound<PyAny>)| {
            PyResult::Ok((name.extract()?, Strided::new(&array.cast_into()?)?))
        };
        let arrays = arrays.iter().map(each).collect::<PyResult<_>>()?;
        let batch = Self { storage: Storage::Arrays(FamilyName::find(family)?, arrays), shape };
        let only = batch.read(py, |members| Ok(batch.shape.is_empty().then(|| members.get(0))))?;
        Ok(only.map_or(batch, Self::from))
    }

    /// The `weights` have a row for each mixture, and the `components` broadcast to the `shape`.
    #[staticmethod]
    fn of_mixtures(
        py: Python<'_>,
        weights: Vec<Vec<f64>>,
        components: Vec<PyRef<'_, Self>>,
        shape: Vec<usize>,
    ) -> Result<Self> {
        let loans: Vec<_> = components.iter().map(|component| component.lend(py)).collect();
        run(py, || {
            let members = loans.iter().map(Loan::members).collect::<Result<Vec<_>>>()?;
            let spread = |(own, loan): (_, &Loan)| Broadcast::new(own, &loan.batch.shape, &shape);
            let parts: Vec<_> = members.iter().map(|own| &**own).zip(&loans).map(spread).collect();
            let mixture = |(row, weights): (usize, &Vec<f64>)| {
                mutua::parallel::checkpoint();
                let mixture = Mixture::new(weights, parts.iter().map(|part| part.get(row)));
                mixture
                    .map(Into::into)
                    .map_err(|cause| Fault::in_batch(RowError::at(row, cause), &shape))
            };
            Self::of_vec(
                weights.iter().enumerate().map(mixture).collect::<Result<_>>()?,
                shape.clone(),
            )
        })
    }

    #[staticmethod]
    fn of_text(text: &Bound<'_, PyString>) -> Result<Self> {
        let text = text.to_cow()?;
        run_here(|| Ok(text.parse::<Distribution>()?.into()))
    }

    /// Reads what [`state`](Self::state) wrote.
    #[staticmethod]
    fn of_state(py: Python<'_>, text: &str, shape: Vec<usize>) -> Result<Self> {
        run(py, || {
            let (like, members): (Distribution, Vec<Distribution>) = serde_json::from_str(text)?;
            Self::new(Members::of(&members).unwrap_or_else(|_| Members::empty(like)), shape)
        })
    }

    #[staticmethod]
    fn joined(py: Python<'_>, batches: Vec<PyRef<'_, Self>>, shape: Vec<usize>) -> Result<Self> {
        let loans: Vec<_> = batches.iter().map(|batch| batch.lend(py)).collect();
        run(py, || {
            let (first, rest) =
                loans.split_first().ok_or_else(|| Fault::bad_input("there are no batches"))?;
            let mut all = first.members()?.into_owned();
            rest.iter().try_for_each(|loan| loan.members().map(|members| all.append(&members)))?;
            Self::new(all, shape)
        })
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    /// `None` if the members are of families with several names.
    #[getter]
    fn family(&self) -> Option<&'static str> {
        match &self.storage {
            Storage::One(member) => Some(member.name()),
            Storage::Arrays(family, _) => Some(family.name),
            Storage::Owned(members) => Some(members.like().name()).filter(|&name| {
                members.view().is_one_family() || members.iter().all(|member| member.name() == name)
            }),
        }
    }

    fn select(&self, py: Python<'_>, rows: Vec<usize>, shape: Vec<usize>) -> Result<Self> {
        self.read(py, |members| Self::new(members.select(&rows), shape))
    }

    fn text(&self) -> Option<String> {
        self.single().map(Distribution::to_string)
    }

    fn json(&self, py: Python<'_>) -> Result<String> {
        self.read(py, |members| Ok(serde_json::to_string(&Vec::from_iter(members.iter()))?))
    }

    /// The members, after one that stands for their family even if there are none.
    fn state(&self, py: Python<'_>) -> Result<String> {
        self.read(py, |all| Ok(serde_json::to_string(&(all.like(), Vec::from_iter(all.iter())))?))
    }

    fn table<'py>(&self, py: Python<'py>) -> Result<Numpy<'py>> {
        let (numbers, width) = self.read(py, |members| {
            self.check_one_family(members)?;
            Ok((members.rows(0..members.len(), &mut Vec::new()).to_vec(), members.width()))
        })?;
        shaped(py, numbers, &self.shape_with(&[width]))
    }

    fn parameter<'py>(&self, py: Python<'py>, name: &str) -> Result<Numpy<'py>> {
        let (numbers, each) = self.read(py, |members| {
            let (mut all, each) = (Vec::new(), entries_of(members.like(), name).1);
            for (numbers, shape) in members.iter().map(|member| entries_of(&member, name)) {
                all.extend(numbers);
                if shape != each {
                    return Err(Fault::bad_input(format!("the members' `{name}` differ in size")));
                }
            }
            Ok((all, each))
        })?;
        shaped(py, numbers, &self.shape_with(&each))
    }

    /// Of mixtures: a batch for each place among their components.
    fn components(&self, py: Python<'_>) -> Result<Vec<Self>> {
        self.read(py, |members| {
            let parts = |member: &Distribution| match member {
                Distribution::Mixture(mixture) => mixture.components().to_vec(),
                _ => Vec::new(),
            };
            let all: Vec<_> = members.iter().map(|member| parts(&member)).collect();
            let count = parts(members.like()).len();
            if all.iter().any(|own| own.len() != count) {
                return Err(Fault::bad_input("the mixtures differ in their number of components"));
            }
            let place = |at: usize| all.iter().map(|own| own[at].clone()).collect();
            (0..count).map(|at| Self::of_vec(place(at), self.shape.clone())).collect()
        })
    }

    fn point_shape<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyTuple>> {
        let shape = self.read(py, |members| {
            let like = members.like();
            Ok(match like.support() {
                Space::PositiveDefinite { size } => vec![size; 2],
                support if support.width() == 1 && !has_vectors(like) => vec![],
                support => vec![support.width()],
            })
        })?;
        Ok(PyTuple::new(py, shape)?)
    }

    fn entropies<'py>(&self, py: Python<'py>) -> Result<Numpy<'py>> {
        let values =
            self.with(py, |members| members.entropies().map_err(|error| self.fault(error)))?;
        shaped(py, values, &self.shape)
    }

    /// There is a point for each place of the `shape`, to which the members broadcast.
    fn ln_densities<'py>(
        &self,
        points: PyReadonlyArray1<'py, f64>,
        shape: Vec<usize>,
    ) -> Result<Numpy<'py>> {
        let (py, count) = (points.py(), entries(&shape)?);
        let points = points.as_slice().map_err(PyErr::from)?;
        let values = self.with(py, |members| {
            let (spread, width) =
                (Broadcast::new(members, &self.shape, &shape), points.len() / count.max(1));
            let of_run = |first: usize| {
                let places = first..count.min(first + spread.run_length());
                let found = spread
                    .at(places.clone())
                    .ln_densities(&points[first * width..places.end * width]);
                found.map_err(|error| Fault::in_run(error, first, &shape))
            };
            let mut runs = (0..count).step_by(spread.run_length()).map(of_run);
            let first = runs.next().transpose()?.unwrap_or_default();
            runs.try_fold(first, |mut all, run| run.map(|run| all.extend(run)).map(|()| all))
        })?;
        shaped(py, values, &shape)
    }
}

/// Whether a point is a vector, even of one entry.
fn has_vectors(like: &Distribution) -> bool {
    matches!(like.facts().pooling, Pooling::MultivariateNormal | Pooling::DiagonalNormal)
}
