//! NumPy's arrays, in and out.

use std::borrow::Cow;
use std::ops::Range;

use mutua::Error;
use mutua::densities::{Array, Distribution, Members};
use mutua::divergences::MAX_ENTRIES;
use numpy::{Element, PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::fault::Result;

pub(crate) type Numpy<'py, T = f64> = Bound<'py, PyArrayDyn<T>>;

/// An array of float64 that can be read where it is, at any stride.
pub(crate) struct Strided {
    /// A view of our own, whose shape and strides nobody else can set.
    array: Py<PyArrayDyn<f64>>,
    pub(crate) shape: Vec<usize>,
    /// In numbers, and 0 along an axis with no second entry.
    strides: Vec<usize>,
}

impl Strided {
    /// It is copied only if it is misaligned or runs backwards.
    pub(crate) fn new(given: &Numpy<'_>) -> PyResult<Self> {
        let is_usable = given.is_aligned() && given.strides().iter().all(|&s| s >= 0 && s % 8 == 0);
        let array: Numpy =
            given.call_method0(if is_usable { "view" } else { "copy" })?.cast_into()?;
        let stride = |(&length, &bytes)| if length > 1 { bytes as usize / 8 } else { 0 };
        let strides = array.shape().iter().zip(array.strides()).map(stride).collect();
        Ok(Self { shape: array.shape().into(), strides, array: array.unbind() })
    }

    pub(crate) fn lend(&self, py: Python<'_>) -> Lent<'_> {
        let reach = self.shape.iter().zip(&self.strides).map(|(n, s)| n.saturating_sub(1) * s);
        let (start, span) = (self.array.bind(py).data(), reach.sum::<usize>() + 1);
        let numbers = match self.shape.contains(&0) {
            true => &[],
            #[expect(unsafe_code, reason = "rust-numpy lends a slice only of a contiguous array")]
            // SAFETY: The array is aligned and runs forwards, so its first and last entries bound a
            // run of one allocation, which `self` keeps alive. As with NumPy's own functions, the
            // caller must not write to it from another thread during a call.
            false => unsafe { std::slice::from_raw_parts(start, span) },
        };
        Lent { numbers, shape: &self.shape, strides: &self.strides }
    }
}

/// The numbers of a [`Strided`] array, for use without the GIL.
#[derive(Clone, Copy)]
pub(crate) struct Lent<'a> {
    numbers: &'a [f64],
    pub(crate) shape: &'a [usize],
    strides: &'a [usize],
}

impl<'a> Lent<'a> {
    pub(crate) fn array(self) -> Array<'a> {
        Array::strided(self.numbers, self.shape, self.strides)
    }

    /// Its numbers, if it is one contiguous column.
    pub(crate) fn column(self) -> Option<&'a [f64]> {
        matches!(self.strides, [0 | 1])
            .then_some(self.numbers)
            .filter(|own| own.len() == self.shape[0])
    }

    /// Every entry, in row-major order.
    pub(crate) fn to_vec(self) -> Vec<f64> {
        let (count, mut all) = (self.shape.iter().product(), Vec::new());
        all.reserve_exact(count);
        for_each_offset(self.shape, self.strides, 0..count, |at| all.push(self.numbers[at]));
        all
    }
}

/// Visits `Σ index × stride` for these `places` of an array, in row-major order.
fn for_each_offset(
    shape: &[usize],
    strides: &[usize],
    places: Range<usize>,
    mut visit: impl FnMut(usize),
) {
    let (length, step) = (shape.last().copied().unwrap_or(1), strides.last().copied().unwrap_or(0));
    let mut place = places.start;
    while place < places.end {
        let (mut rest, mut first) = (place, 0);
        for (length, stride) in shape.iter().zip(strides).rev() {
            first += rest % length * stride;
            rest /= length;
        }
        let count = (length - place % length).min(places.end - place);
        (0..count).for_each(|at| visit(first + at * step));
        place += count;
    }
}

/// The members of a batch, repeated as NumPy broadcasts it to a larger shape.
pub(crate) struct Broadcast<'a> {
    members: &'a Members<'a>,
    shape: &'a [usize],
    strides: Vec<usize>,
}

impl<'a> Broadcast<'a> {
    /// How many parameters are repeated at a time, which bounds the memory that repeating takes.
    const RUN_NUMBERS: usize = 1 << 20;

    pub(crate) fn new(members: &'a Members<'a>, own: &[usize], shape: &'a [usize]) -> Self {
        let (mut strides, mut stride) = (vec![0; shape.len()], 1);
        for (room, &length) in strides.iter_mut().rev().zip(own.iter().rev()) {
            *room = if length > 1 { stride } else { 0 };
            stride *= length;
        }
        Self { members, shape, strides }
    }

    fn is_in_place(&self) -> bool {
        self.members.len() == 1 || self.members.len() == self.shape.iter().product::<usize>()
    }

    /// How many places to ask for at a time.
    pub(crate) fn run_length(&self) -> usize {
        match self.is_in_place() {
            true => self.shape.iter().product::<usize>().max(1),
            false => Self::RUN_NUMBERS.div_ceil(self.members.width()),
        }
    }

    /// The members at these `places`, or the only one if it serves for all.
    pub(crate) fn at(&self, places: Range<usize>) -> Cow<'a, Members<'a>> {
        if self.is_in_place() {
            let is_all = self.members.len() == 1 || self.members.len() == places.len();
            return if is_all {
                Cow::Borrowed(self.members)
            } else {
                Cow::Owned(self.members.slice(places))
            };
        }
        let mut rows = Vec::with_capacity(places.len());
        for_each_offset(self.shape, &self.strides, places, |row| rows.push(row));
        Cow::Owned(self.members.select(&rows))
    }

    /// The member at this `place`.
    pub(crate) fn get(&self, place: usize) -> Distribution {
        let mut row = 0;
        for_each_offset(self.shape, &self.strides, place..place + 1, |found| row = found);
        self.members.get(row)
    }
}

/// How many entries an answer of this `shape` has, if that is within the limit.
pub(crate) fn entries(shape: &[usize]) -> Result<usize> {
    let count = shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length));
    Error::check_limit("the number of entries", count, MAX_ENTRIES)?;
    Ok(count)
}

/// Room for an answer, which must all be written. NumPy allocates it, so that it gets huge pages, or a `MemoryError`.
pub(crate) fn empty<'py>(py: Python<'py>, shape: &[usize]) -> Result<Numpy<'py>> {
    entries(shape)?;
    Ok(py.import("numpy")?.call_method1("empty", (shape,))?.cast_into().map_err(PyErr::from)?)
}

/// These `values` as an array, with no copy.
pub(crate) fn shaped<'py, T: Element>(
    py: Python<'py>,
    values: Vec<T>,
    shape: &[usize],
) -> Result<Numpy<'py, T>> {
    Ok(PyArray1::from_vec(py, values).reshape(shape)?)
}

/// The shape to which two batches broadcast.
pub(crate) fn common_shape(py: Python<'_>, p: &[usize], q: &[usize]) -> Result<Vec<usize>> {
    if p == q || q.is_empty() {
        return Ok(p.into());
    }
    let shapes = pyo3::types::PyDict::new(py);
    for (name, shape) in [("p", p), ("q", q)] {
        shapes.set_item(name, pyo3::types::PyTuple::new(py, shape)?)?;
    }
    Ok(py.import("mutua._arrays")?.call_method1("broadcast_shapes", (shapes,))?.extract()?)
}
