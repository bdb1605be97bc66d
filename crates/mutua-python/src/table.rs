//! Columns of numbers and of text, copied from an Arrow C stream or from Python's objects.

use std::fmt::Write;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};
use mutua_study::table::{Columns, Texts};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyString, PyType};

use crate::fault::Result;
use crate::threads::run;

/// `f64` holds every integer below this, and identifiers beyond it must stay apart.
const MAX_EXACT_INTEGER: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// NaN and the empty text are missing values.
enum Column {
    Numbers(Vec<f64>),
    Texts(Texts),
}

/// Named columns that nobody can change.
#[pyclass(frozen, module = "mutua._native")]
pub(crate) struct Table(Vec<(String, Column)>);

impl Table {
    pub(crate) fn columns(&self) -> Columns<'_> {
        self.0.iter().fold(Columns::new(), |table, (name, column)| match column {
            Column::Numbers(numbers) => table.numbers(name, numbers),
            Column::Texts(texts) => table.borrowed_texts(name, texts),
        })
    }
}

impl Column {
    fn of_objects(values: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(numbers) = values.extract::<PyReadonlyArray1<f64>>() {
            return Ok(Self::Numbers(numbers.as_array().to_vec()));
        }
        let mut texts = Texts::default();
        for value in values.try_iter()? {
            let value = value?;
            match value.cast::<PyString>() {
                Ok(text) => texts.push(text.to_str()?),
                // NaN and NaT are not equal to themselves, and pandas' NA will not say.
                Err(_) if value.is_none() || value.ne(&value).unwrap_or(true) => texts.push(""),
                Err(_) => texts.push(value.str()?.to_str()?),
            }
        }
        Ok(Self::Texts(texts))
    }

    fn of_arrow(chunks: &[&ArrayRef], kind: &DataType) -> std::result::Result<Self, ArrowError> {
        let plain = if let DataType::Dictionary(_, values) = kind { values } else { kind };
        // A decimal is read from its digits, as it would be from a file.
        if plain.is_floating() || plain.is_integer() {
            let mut numbers = Vec::with_capacity(chunks.iter().map(|chunk| chunk.len()).sum());
            for chunk in chunks {
                let chunk = cast(chunk, &DataType::Float64)?;
                let chunk = chunk.as_primitive::<Float64Type>();
                match chunk.null_count() {
                    0 => numbers.extend_from_slice(chunk.values()),
                    _ => numbers.extend(chunk.iter().map(|number| number.unwrap_or(f64::NAN))),
                }
            }
            if plain.is_floating() || !numbers.iter().any(|x| x.abs() >= MAX_EXACT_INTEGER) {
                return Ok(Self::Numbers(numbers));
            }
        }
        let (mut texts, mut text) = (Texts::default(), String::new());
        for &chunk in chunks {
            let chunk = match plain {
                // The names of time zones would need their database.
                DataType::Timestamp(unit, Some(_)) => {
                    cast(chunk, &DataType::Timestamp(*unit, Some("+00:00".into())))?
                }
                _ => chunk.clone(),
            };
            let formatter = ArrayFormatter::try_new(&chunk, &FormatOptions::new())?;
            for row in 0..chunk.len() {
                text.clear();
                formatter.value(row).write(&mut text as &mut dyn Write)?;
                texts.push(&text);
            }
        }
        Ok(Self::Texts(texts))
    }
}

#[pymethods]
impl Table {
    /// Each column is an array of float64, or else objects that are read as text.
    #[new]
    fn new(columns: Vec<(String, Bound<'_, PyAny>)>) -> PyResult<Self> {
        let read = |(name, values)| Ok((name, Column::of_objects(&values)?));
        columns.into_iter().map(read).collect::<PyResult<_>>().map(Self)
    }

    /// Takes what a frame's `__arrow_c_stream__` gives.
    #[staticmethod]
    fn of_arrow(capsule: &Bound<'_, PyCapsule>) -> Result<Self> {
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        #[expect(unsafe_code, reason = "the C stream interface is a pointer")]
        // SAFETY: By Arrow's PyCapsule interface, a capsule of this name holds a valid stream, which
        // its consumer moves out and leaves marked as released. `from_raw` does just that.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
        run(capsule.py(), || {
            let reader = RecordBatchStreamReader::try_new(stream)?;
            let schema = reader.schema();
            let batches = reader.collect::<std::result::Result<Vec<RecordBatch>, _>>()?;
            let columns = mutua::parallel::map_indices(schema.fields().len(), |at| {
                let (field, chunks) =
                    (schema.field(at), batches.iter().map(|batch| batch.column(at)));
                Ok((
                    field.name().clone(),
                    Column::of_arrow(&Vec::from_iter(chunks), field.data_type())?,
                ))
            });
            columns.into_iter().collect::<Result<_>>().map(Self)
        })
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| &**name).collect()
    }

    #[expect(clippy::type_complexity, reason = "it is pickle's protocol")]
    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Vec<(&str, Py<PyAny>)>,))> {
        let values = |column: &Column| match column {
            Column::Numbers(numbers) => PyArray1::from_slice(py, numbers).into_py_any(py),
            Column::Texts(texts) => Vec::from_iter(texts.iter()).into_py_any(py),
        };
        let columns = self.0.iter().map(|(name, column)| Ok((&**name, values(column)?)));
        Ok((py.get_type::<Self>(), (columns.collect::<PyResult<_>>()?,)))
    }
}
