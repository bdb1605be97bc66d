//! NumPy's `.npy` files.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use mutua_study::table::{Array, Origin, ReadNumbers, Reader};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::failure::{Failure, Result};

/// Turns the bytes of some numbers into those numbers.
type Decode = fn(&[u8], &mut [f64]);

/// An array whose header has been read.
pub(super) struct Npy<R> {
    input: R,
    pub(super) shape: Vec<usize>,
    is_by_columns: bool,
    size: usize,
    decode: Decode,
    /// All the numbers, once they have been needed at once.
    whole: Option<ReadNumbers<'static>>,
}

fn unreadable(cause: impl std::fmt::Display) -> Failure {
    Failure::BadInput(format!("this is not a whole .npy array of numbers ({cause})"))
}

pub(super) fn read(input: impl Read + Send, origin: &Origin, reader: &mut Reader) -> Result<()> {
    let mut array = Npy::new(input)?;
    Array::stream(&array.shape.clone(), origin, reader, &mut |range| array.load(range))
}

/// The size of one number of this type, and its decoder.
fn decoder(dtype: &DType) -> Option<(usize, Decode)> {
    let DType::Plain(plain) = dtype else { return None };
    macro_rules! decode {
        ($from_bytes:path, $widen:expr) => {
            |bytes: &[u8], numbers: &mut [f64]| {
                let pairs = numbers.iter_mut().zip(bytes.as_chunks().0);
                pairs.for_each(|(number, bytes)| *number = $widen($from_bytes(*bytes)));
            }
        };
    }
    macro_rules! decoders {
        ($($kind:pat, $size:literal => $type:ident, $widen:expr;)+) => {
            match (plain.type_char(), plain.size_field(), plain.endianness() == Endianness::Big) {
                $(($kind, $size, false) => Some(($size, decode!($type::from_le_bytes, $widen))),
                ($kind, $size, true) => Some(($size, decode!($type::from_be_bytes, $widen))),)+
                _ => None,
            }
        };
    }
    use half::f16;
    decoders! {
        TypeChar::Float, 8 => f64, f64::from;
        TypeChar::Float, 4 => f32, f64::from;
        TypeChar::Float, 2 => f16, f64::from;
        TypeChar::Int, 8 => i64, |number| number as f64;
        TypeChar::Int, 4 => i32, f64::from;
        TypeChar::Int, 2 => i16, f64::from;
        TypeChar::Int, 1 => i8, f64::from;
        TypeChar::Uint, 8 => u64, |number| number as f64;
        TypeChar::Uint, 4 => u32, f64::from;
        TypeChar::Uint, 2 => u16, f64::from;
        TypeChar::Uint | TypeChar::Bool, 1 => u8, f64::from;
    }
}

impl<R: Read> Npy<R> {
    pub(super) fn new(mut input: R) -> Result<Self> {
        let header = NpyHeader::from_reader(&mut input).map_err(unreadable)?;
        let (size, decode) = decoder(&header.dtype()).ok_or_else(|| {
            unreadable(format_args!(
                "its type is {}; save it as float32 or float64",
                header.dtype().descr()
            ))
        })?;
        let shape = header.shape().iter().map(|&size| size as usize).collect();
        Ok(Self {
            input,
            shape,
            is_by_columns: header.order() == Order::Fortran,
            size,
            decode,
            whole: None,
        })
    }

    /// Makes a `range` of the numbers readable: the one after the last, or else all.
    pub(super) fn load(&mut self, range: Range<usize>) -> Result<ReadNumbers<'static>> {
        if let Some(whole) = &self.whole {
            return Ok(whole.clone());
        }
        let (size, decode, total) = (self.size, self.decode, self.shape.iter().product());
        let range = if self.is_by_columns { 0..total } else { range };
        let length = range.len().saturating_mul(size);
        // A header may claim more than there is, so room that cannot be had is not insisted on.
        let mut bytes = Vec::new();
        let _ = bytes.try_reserve_exact(length);
        if self.input.by_ref().take(length as u64).read_to_end(&mut bytes)? < length {
            return Err(unreadable("it ends early"));
        }
        let (first, shape) = (range.start, self.shape.clone());
        let read: ReadNumbers = if self.is_by_columns {
            Arc::new(move |start, numbers: &mut [f64]| {
                for (index, number) in (start..).zip(numbers.chunks_mut(1)) {
                    let step = |(rest, at): (usize, usize), &axis: &usize| {
                        (rest / axis, at * axis + rest % axis)
                    };
                    decode(&bytes[size * shape.iter().rev().fold((index, 0), step).1..], number);
                }
            })
        } else {
            Arc::new(move |start, numbers: &mut [f64]| {
                decode(&bytes[size * (start - first)..], numbers)
            })
        };
        self.whole = (range.len() == total).then(|| read.clone());
        Ok(read)
    }
}
