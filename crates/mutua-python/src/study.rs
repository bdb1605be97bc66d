//! Rows in their groups, and each view of their answer.

use std::borrow::Cow;
use std::collections::HashMap;

use mutua_study::table::{self, Array, Source};
use mutua_study::{Cells, Needs, Options, Report, Sheet};
use numpy::{PyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use serde_json::{Map, Value, json};

use crate::batch::Batch;
use crate::fault::{Fault, Result, respelt};
use crate::table::Table;
use crate::threads::run;

/// The options that Python's keywords give, as a JSON object.
fn options(written: &str) -> Result<Options> {
    let mut keywords: Map<String, Value> = serde_json::from_str(written)?;
    // One at a time, so that an error can name its keyword.
    for (name, value) in &mut keywords {
        let check = |value: &Value| serde_json::from_value::<Options>(json!({ name: value }));
        let Err(cause) = check(value) else { continue };
        if cause.to_string().starts_with("unknown field") {
            return Err(PyTypeError::new_err(format!("there is no option `{name}`")).into());
        }
        // A choice may be spelt with underscores, and a list given as its one entry.
        let others =
            [value.as_str().map(|word| word.replace('_', "-").into()), Some(json!([value]))];
        let other = others.into_iter().flatten().find(|other| check(other).is_ok());
        *value = other.ok_or_else(|| Fault::bad_input(format!("`{name}`: {cause}")))?;
    }
    Ok(serde_json::from_value(keywords.into())?)
}

#[derive(FromPyObject)]
enum Rows<'py> {
    Table(PyRef<'py, Table>),
    Doubles(PyReadonlyArrayDyn<'py, f64>),
    Singles(PyReadonlyArrayDyn<'py, f32>),
}

/// A view of a report, and why some part of it has no answer.
type Checked<T> = (T, Option<String>);
type PythonSheet = Vec<(String, Py<PyAny>)>;

/// It pickles as its summaries.
#[pyclass(frozen, module = "mutua._native")]
pub(crate) struct Study(mutua_study::Study);

impl Study {
    fn show<T: Send>(
        &self,
        py: Python<'_>,
        written: &str,
        view: impl FnOnce(&Report) -> mutua_study::Result<T> + Send,
    ) -> Result<Checked<T>> {
        let options = options(written)?;
        run(py, || {
            let report = self.0.report(&options)?;
            Ok((view(&report)?, report.check().err().map(|failure| respelt(&failure.to_string()))))
        })
    }
}

/// Numbers as an array with NaN, texts as a list with `None`, and truths as a masked array.
fn to_python(py: Python<'_>, sheet: Sheet) -> PyResult<PythonSheet> {
    let convert = |name: &str, cells| match cells {
        Cells::Numbers(numbers) => PyArray1::from_vec(py, numbers).into_py_any(py),
        Cells::Texts(texts) => {
            let mut latest = ("", py.None());
            // A text that repeats is made once.
            let cells = texts.iter().map(|text| {
                if text != latest.0 {
                    let spelt =
                        if name == "failure" { respelt(text).into() } else { Cow::from(text) };
                    latest = (text, Some(spelt).filter(|_| !text.is_empty()).into_py_any(py)?);
                }
                Ok(latest.1.clone_ref(py))
            });
            cells.collect::<PyResult<Vec<_>>>()?.into_py_any(py)
        }
        Cells::Truths(truths) => {
            let are = |sought| PyArray1::from_iter(py, truths.iter().map(|&truth| truth == sought));
            Ok(py
                .import("numpy.ma")?
                .call_method1("MaskedArray", (are(Some(true)), are(None)))?
                .unbind())
        }
    };
    let column = |(name, cells): (String, _)| convert(&name, cells).map(|cells| (name, cells));
    sheet.into_columns().into_iter().map(column).collect()
}

#[pymethods]
impl Study {
    /// Reads the saved form.
    #[new]
    fn load(py: Python<'_>, saved: &[u8]) -> Result<Self> {
        run(py, || Ok(Self(mutua_study::Study::load(saved)?)))
    }

    #[staticmethod]
    fn read(
        py: Python<'_>,
        rows: Rows<'_>,
        members: Option<&Batch>,
        written: &str,
        second: Option<&Self>,
    ) -> Result<Self> {
        let options = options(written)?;
        let read = |source: &dyn Source| {
            let mut study = mutua_study::Study::read(source, &options)?;
            second.map_or(Ok(()), |second| study.set_second(&second.0, "second"))?;
            Ok(Self(study))
        };
        match (&rows, members) {
            (Rows::Table(table), members) => {
                let columns = table.columns();
                match members {
                    Some(batch) => batch.with(py, |all| {
                        batch.check_one_family(all)?;
                        read(&columns.members(all.slice(0..all.len())))
                    }),
                    None => run(py, || read(&columns)),
                }
            }
            (Rows::Doubles(array), _) => {
                let array = Array::of(array.shape(), array.as_slice()?);
                run(py, || read(&array))
            }
            (Rows::Singles(array), _) => {
                let array = Array::of(array.shape(), array.as_slice()?);
                run(py, || read(&array))
            }
        }
    }

    fn saved(&self, py: Python<'_>) -> Result<Vec<u8>> {
        let mut saved = Vec::new();
        run(py, || Ok(self.0.save(&mut saved)?))?;
        Ok(saved)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>(), (self.saved(py)?,)))
    }

    fn merged(&self, py: Python<'_>, other: &Self) -> Result<Self> {
        run(py, || {
            let mut both = self.0.clone();
            both.merge(&other.0)?;
            Ok(Self(both))
        })
    }

    #[getter]
    fn by(&self) -> Option<&str> {
        self.0.by()
    }

    #[getter]
    fn groups(&self) -> usize {
        self.0.groups()
    }

    fn group_names(&self) -> Vec<&str> {
        self.0.group_names().collect()
    }

    /// The place of each of these groups among all.
    fn numbers_of<'py>(
        &self,
        py: Python<'py>,
        names: Vec<Option<String>>,
    ) -> Result<Bound<'py, PyArray1<isize>>> {
        let numbers: HashMap<_, _> = self.0.group_names().zip(0..).collect();
        let find =
            |name: &Option<String>| numbers.get(name.as_deref().unwrap_or_default()).copied();
        let found: Option<_> = names.iter().map(find).collect();
        Ok(PyArray1::from_vec(py, found.ok_or_else(|| Fault::bad_input("there is no such group"))?))
    }

    /// The row of the table in which each group first appears.
    fn first_rows<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u64>> {
        PyArray1::from_slice(py, self.0.first_lines())
    }

    /// What must be brought together to answer for rows like these.
    fn needs(&self, written: &str) -> Result<&'static str> {
        Ok(match self.0.needs(&options(written)?) {
            Needs::Summaries => "summaries",
            Needs::Groups => "groups",
            Needs::Table => "table",
        })
    }

    /// Passes if none of the options is one that acts only while rows are read.
    #[staticmethod]
    fn check_for_summaries(written: &str) -> Result<()> {
        let Options { by, weights, forget, wrap, table, .. } = options(written)?;
        let is_plain = |table: &table::Options| {
            format!("{table:?}") == format!("{:?}", table::Options::default())
        };
        if by.is_none()
            && weights.is_none()
            && forget.is_none()
            && wrap.is_empty()
            && is_plain(&table)
        {
            return Ok(());
        }
        Err(Fault::bad_input("an option says how to read rows, so it belongs to `Summary.of`"))
    }

    /// Passes if the options suit the rows.
    fn check(&self, py: Python<'_>, written: &str) -> Result<()> {
        self.show(py, written, |_| Ok(())).map(drop)
    }

    fn json(&self, py: Python<'_>, written: &str) -> Result<Checked<String>> {
        self.show(py, written, |report| report.json())
    }

    fn text(&self, py: Python<'_>, written: &str) -> Result<Checked<String>> {
        self.show(py, written, |report| Ok(respelt(&report.text()?)))
    }

    fn sheet(&self, py: Python<'_>, name: &str, written: &str) -> Result<Checked<PythonSheet>> {
        let (sheet, failure) = self.show(py, written, |report| match name {
            "sources" => report.sources(),
            "reliability" => report.reliability(),
            _ => report.table(),
        })?;
        Ok((to_python(py, sheet)?, failure))
    }

    fn picture(&self, py: Python<'_>, written: &str, png: bool) -> Result<Vec<u8>> {
        let draw = |report: &Report| {
            let figure = report.figure()?;
            if png { figure.png() } else { Ok(figure.svg().into_bytes()) }
        };
        Ok(self.show(py, written, draw)?.0)
    }
}
