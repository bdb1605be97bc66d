//! Weighted rows as the kernels read them.

use std::ops::Range;

use mutua_core::{Error, Result};
use mutua_densities::{MembersView, RowError};
use mutua_numerics::{Kernel, Lanes, dispatch};

/// Members of one family, with a weight for each unless all are 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Weighted<'a> {
    pub(crate) members: MembersView<'a>,
    pub(crate) weights: Option<&'a [f64]>,
    /// For soft labels that are the shares of votes, how many votes each has.
    pub(crate) totals: Option<&'a [f64]>,
}

impl<'a> Weighted<'a> {
    pub(crate) fn new(
        members: MembersView<'a>,
        weights: Option<&'a [f64]>,
        totals: Option<&'a [f64]>,
    ) -> Result<Self> {
        members.check_one_family().map_err(RowError::into_error)?;
        check_sizes("weight", weights, members.len())?;
        check_sizes("total", totals, members.len())?;
        Ok(Self { members, weights, totals })
    }

    pub(crate) fn weight(self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn batch<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Vec<f64>) -> Batch<'s> {
        let weights = self.weights.map(|weights| &weights[rows.clone()]);
        Batch { columns: self.members.columns(rows, scratch).into_vec(), weights }
    }
}

/// Passes when there is one of the `sizes` for each of the `rows`, finite and not negative.
pub(crate) fn check_sizes(name: &str, sizes: Option<&[f64]>, rows: usize) -> Result<()> {
    let Some(sizes) = sizes else { return Ok(()) };
    if sizes.len() != rows {
        let found = sizes.len();
        return Err(Error::InvalidInput(format!("there are {rows} rows, but {found} {name}s")));
    }
    let check = |(row, &size)| check_size(name, size).map_err(|cause| RowError::at(row, cause));
    sizes.iter().enumerate().try_for_each(check).map_err(RowError::into_error)
}

#[inline]
pub(crate) fn check_size(name: &str, size: f64) -> Result<()> {
    if (0.0..f64::INFINITY).contains(&size) {
        Ok(())
    } else {
        Err(Error::invalid_parameter(name, "finite and not negative", size))
    }
}

/// A run of [`Weighted`] rows, with each column contiguous.
#[derive(Debug, Clone)]
pub(crate) struct Batch<'a> {
    pub(crate) columns: Vec<&'a [f64]>,
    pub(crate) weights: Option<&'a [f64]>,
}

impl<'a> Batch<'a> {
    pub(crate) fn len(&self) -> usize {
        self.columns.first().map_or(0, |column| column.len())
    }

    pub(crate) fn weight(&self, index: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[index])
    }

    pub(crate) fn total_weight(&self) -> f64 {
        self.weights.map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    /// Its rows, `length` at a time.
    pub(crate) fn runs(&self, length: usize) -> Vec<Self> {
        let run = |rows: Range<usize>| Self {
            columns: self.columns.iter().map(|column| &column[rows.clone()]).collect(),
            weights: self.weights.map(|weights| &weights[rows]),
        };
        cut(0..self.len(), length).map(run).collect()
    }
}

/// `range` in pieces of this `length`. The last may be shorter.
pub(crate) fn cut(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}

/// Runs a kernel over this many `rows`, on lanes unless there are too few to fill them.
pub(crate) fn run_on_rows<K: Kernel>(rows: usize, kernel: K) -> K::Output {
    if rows < 6 { kernel.run::<f64>() } else { dispatch(kernel) }
}

/// The weights of the rows from `start` on, and zero for lanes past the last of `rows`.
#[inline(always)]
pub(crate) fn lane_weights<L: Lanes>(weights: Option<&[f64]>, start: usize, rows: usize) -> L {
    const LANE_NUMBERS: [f64; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
    let loaded = match weights {
        Some(weights) => L::load_padded(&weights[start..]),
        None => L::one(),
    };
    if start + L::LEN <= rows {
        return loaded;
    }
    L::select(L::load(&LANE_NUMBERS).below((rows - start) as f64), loaded, L::zero())
}
