//! An array with no headings, as a table.

use std::ops::Range;
use std::sync::Arc;

use super::header::{Header, Origin};
use super::reading::Reader;
use super::rows::Rows;
use super::{BLOCK_CELLS, Source, refuse};
use crate::failure::Result;

/// An array's rows have at most this many numbers.
const MAX_WIDTH: usize = 1_000_000;

/// Fills a slice with the numbers of an array from an index on, both in row-major order.
pub type ReadNumbers<'a> = Arc<dyn Fn(usize, &mut [f64]) + Send + Sync + 'a>;

/// An array of numbers. Its rows, classes and items are numbered from 0.
///
/// With one or two axes, each row is a soft label, or the stated family's parameters in order.
/// Three axes are such rows for each item ([`items_axis`](super::Options::items_axis)), or else a
/// stack of covariances.
///
/// ```
/// use mutua_study::table::{self, Array, Options, Request};
///
/// let models_by_items = Array::of(&[2, 2, 2], &[0.9_f32, 0.1, 0.5, 0.5, 0.8, 0.2, 0.25, 0.75]);
/// let options = Options { items_axis: Some(1), ..Options::default() };
/// let (batches, _) = table::read_all(&models_by_items, &options, &Request::default())?;
/// assert!(batches[0].groups.iter().eq(["0", "0", "1", "1"]));
/// assert_eq!(batches[0].members()?.get(3), "categorical([0.25, 0.75])".parse()?);
/// # Ok::<(), mutua_study::Failure>(())
/// ```
pub struct Array<'a> {
    shape: Vec<usize>,
    read: ReadNumbers<'a>,
}

impl<'a> Array<'a> {
    /// The array of this `shape` whose numbers `read` gives.
    pub fn new(shape: &[usize], read: ReadNumbers<'a>) -> Self {
        Self { shape: shape.into(), read }
    }

    /// The array of these `numbers`, in row-major order. It panics unless they fill the `shape`.
    pub fn of<T: Copy + Into<f64> + Sync>(shape: &[usize], numbers: &'a [T]) -> Self {
        assert_eq!(
            shape.iter().product::<usize>(),
            numbers.len(),
            "the numbers must fill the shape"
        );
        let read = |start: usize, row: &mut [f64]| {
            row.iter_mut()
                .zip(&numbers[start..])
                .for_each(|(entry, &number)| *entry = number.into());
        };
        Self::new(shape, Arc::new(read))
    }

    /// Reads an array that need not be in memory at once. `load` makes a range of its numbers
    /// readable. The ranges follow each other, or else each is the whole array.
    ///
    /// # Errors
    /// As for [`Reader::table`].
    pub fn stream(
        shape: &[usize],
        origin: &Origin,
        reader: &mut Reader,
        load: &mut (dyn FnMut(Range<usize>) -> Result<ReadNumbers<'a>> + Send),
    ) -> Result<()> {
        let axis = reader.options.items_axis;
        // A row is one member of one item.
        let (items, members, row_shape) = match (shape, axis) {
            (&[items, members, _], Some(0)) | (&[members, items, _], Some(1)) => {
                (items, members, &shape[2..])
            }
            (_, Some(_)) => {
                return refuse(format!(
                    "--items-axis must be 0 or 1, in an array of three axes whose last holds the classes; this one has the shape {shape:?}"
                ));
            }
            ([] | [_], None) => (1, 1, shape),
            (&[rows, ..], None) => (rows, 1, &shape[1..]),
        };
        let width = row_shape.iter().fold(1, |all: usize, &size| all.saturating_mul(size));
        let total = items.checked_mul(members).and_then(|rows| rows.checked_mul(width));
        let Some(total) = total.filter(|_| (1..=MAX_WIDTH).contains(&width)) else {
            return refuse(format!(
                "the array must have rows of 1 to {MAX_WIDTH} numbers, but its shape is {shape:?}"
            ));
        };
        let header = Header::of_array(row_shape, reader.options)?;
        let (len, step) = (items * members, BLOCK_CELLS.div_ceil(width));
        let blocks = (0..len).step_by(step).map(|start| {
            let block = start..len.min(start + step);
            let needed =
                if axis == Some(1) { 0..total } else { block.start * width..block.end * width };
            Ok((block, load(needed)?))
        });
        let fill = |(block, read): &(Range<usize>, ReadNumbers), rows: &mut Rows| {
            let mut numbers = vec![0.0; width];
            for row in block.clone() {
                let (item, member) = (row / members, row % members);
                read(
                    width * if axis == Some(1) { member * items + item } else { row },
                    &mut numbers,
                );
                rows.numbers(&numbers);
                if axis.is_some() {
                    rows.number(width, item as f64);
                    rows.number(width + 1, member as f64);
                }
                rows.end(item as u64)?;
            }
            Ok(())
        };
        reader.table(header, &Origin { counts_from_zero: true, ..origin.clone() }, blocks, fill)
    }
}

impl Source for Array<'_> {
    fn read(&self, reader: &mut Reader) -> Result<()> {
        Self::stream(&self.shape, &Origin::default(), reader, &mut |_| Ok(self.read.clone()))
    }
}
