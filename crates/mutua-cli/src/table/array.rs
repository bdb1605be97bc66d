//! NumPy's `.npy` files: one row for each distribution, with no header.

use std::io::{self, BufReader, Read};

use mutua::densities::FamilyName;
use npyz::{NpyFile, Order};

use super::Request;
use super::batch::Batch;
use super::blocks::BLOCK_BYTES;
use super::form::{Classes, Flaw, Form};
use super::header::Header;
use super::layout::Layout;
use super::number::Fault;
use super::options::Plain as Options;
use crate::failure::{Failure, Result};

const MOST_COLUMNS: u64 = 1_000_000;

type Numbers = Box<dyn Iterator<Item = io::Result<f64>> + Send>;

/// The numbers of an array, row after row.
pub(super) struct Array {
    numbers: Numbers,
    pub(super) width: usize,
    rows_read: u64,
}

/// Whole rows, and the number of the first.
pub(super) struct Slab {
    pub(super) numbers: Vec<f64>,
    first_row: u64,
}

fn unreadable(error: impl std::fmt::Display) -> Failure {
    Failure::BadInput(format!("this is not a whole .npy array of numbers ({error})"))
}

fn numbers<R: Read + Send + 'static>(file: NpyFile<R>) -> Result<Numbers> {
    macro_rules! try_types {
        ($file:ident: $($type:ty)+) => {
            $(let $file = match $file.try_data::<$type>() {
                Ok(entries) => return Ok(Box::new(entries.map(|entry| Ok(entry? as f64)))),
                Err(file) => file,
            };)+
        };
    }
    try_types!(file: f64 f32 i64 i32 i16 i8 u64 u32 u16 u8);
    Err(unreadable(format_args!(
        "its type is {}; save it as float32 or float64",
        file.dtype().descr()
    )))
}

impl Array {
    pub(super) fn new(input: impl Read + Send + 'static) -> Result<Self> {
        let file =
            NpyFile::new(BufReader::with_capacity(BLOCK_BYTES, input)).map_err(unreadable)?;
        let width = match *file.shape() {
            [width @ 1..=MOST_COLUMNS] | [_, width @ 1..=MOST_COLUMNS] => width as usize,
            ref shape => {
                return Err(Failure::BadInput(format!(
                    "the array must have rows of 1 to {MOST_COLUMNS} numbers, but its shape is {shape:?}"
                )));
            }
        };
        let is_by_columns = file.order() == Order::Fortran;
        let mut numbers = numbers(file)?;
        if is_by_columns {
            let mut columns = Vec::new();
            numbers
                .try_for_each(|number| number.map(|number| columns.push(number)))
                .map_err(unreadable)?;
            let height = columns.len() / width;
            numbers = Box::new(
                (0..columns.len()).map(move |at| Ok(columns[at % width * height + at / width])),
            );
        }
        Ok(Self { numbers, width, rows_read: 0 })
    }

    /// The columns are classes, or else the parameters of the stated family in order.
    pub(super) fn layout(&self, options: &Options, request: &Request) -> Result<Layout> {
        let family = FamilyName::find(options.stated_family().unwrap_or("categorical"))?;
        let names: Vec<String> = match family.name {
            "categorical" if !options.classes.is_empty() => options.classes.clone(),
            "categorical" => (1..=self.width).map(|class| class.to_string()).collect(),
            "dirichlet" => (1..=self.width).map(|index| format!("alpha_{index}")).collect(),
            _ => family.parameters.iter().map(|&name| name.into()).collect(),
        };
        if names.len() != self.width {
            let (found, needed) = (self.width, names.len());
            return Err(Failure::BadInput(format!(
                "the array has {found} columns, but {needed} are needed"
            )));
        }
        let options = Options { family: Some(family.name.into()), ..options.clone() };
        Layout::new(Header::named(names), &options, request)
    }
}

impl Iterator for Array {
    type Item = Result<Slab>;

    fn next(&mut self) -> Option<Result<Slab>> {
        let length = (BLOCK_BYTES / size_of::<f64>()).next_multiple_of(self.width);
        let numbers: io::Result<Vec<_>> = self.numbers.by_ref().take(length).collect();
        let first_row = self.rows_read + 1;
        self.rows_read += (length / self.width) as u64;
        match numbers {
            Ok(numbers) => (!numbers.is_empty()).then_some(Ok(Slab { numbers, first_row })),
            Err(error) => Some(Err(unreadable(error))),
        }
    }
}

impl Slab {
    pub(super) fn batch(&self, layout: &Layout, options: &Options) -> Result<Batch> {
        let mut batch = Batch::new(layout.form.no_data());
        let may_be_infinite =
            matches!(&layout.form, Form::Classes(classes) if Classes::holds_logarithms(classes));
        for (row, number) in self.numbers.chunks(layout.roles.len()).zip(self.first_row..) {
            let column = row
                .iter()
                .position(|entry| entry.is_nan() || (entry.is_infinite() && !may_be_infinite));
            let outcome = match column.map(|column| row[column]) {
                None => layout.form.push(row, &mut batch.data),
                Some(entry) if entry.is_infinite() => {
                    Err(Flaw { column, cause: format!("{entry} {}", Fault::NotFinite) })
                }
                Some(_) if !options.skip_missing => {
                    Err(Flaw { column, cause: format!("NaN {}", Fault::Missing) })
                }
                Some(_) => {
                    batch.remarks.skipped.push(number);
                    Ok(())
                }
            };
            outcome.map_err(|flaw| layout.locate(flaw, format!("row {number}")))?;
        }
        Ok(batch)
    }
}
