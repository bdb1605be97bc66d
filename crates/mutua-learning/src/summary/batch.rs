//! Rows given as columns of numbers.

use std::ops::Range;

use mutua_core::{Error, Result};
use mutua_numerics::{Kernel, Lanes, Numbers, dispatch};

/// Equally long columns, with a weight for each row unless all are 1.
#[derive(Debug, Clone)]
pub(crate) struct Batch<'a> {
    pub(crate) columns: Vec<&'a [f64]>,
    pub(crate) weights: Option<&'a [f64]>,
}

/// Where the numbers of a batch come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Members of the family, which were checked when they were made.
    Members,
    Unchecked,
}

impl<'a> Batch<'a> {
    /// Checks that there are `width` columns of one length, and that the weights are weights.
    pub(crate) fn new(
        columns: &'a [impl AsRef<[f64]>],
        weights: Option<&'a [f64]>,
        width: usize,
    ) -> Result<Self> {
        if columns.len() != width {
            let found = columns.len();
            return Err(Error::InvalidInput(format!(
                "the rows need {width} columns, but there are {found}"
            )));
        }
        let batch = Self::trusted(columns, weights);
        if batch.columns.iter().chain(&weights).any(|column| column.len() != batch.len()) {
            return Err(Error::InvalidInput("the columns or the weights differ in length".into()));
        }
        for (index, &weight) in weights.unwrap_or_default().iter().enumerate() {
            check_weight(weight).map_err(|error| in_row(index, &error))?;
        }
        Ok(batch)
    }

    /// Columns that have been through [`new`](Self::new) before.
    pub(crate) fn trusted(columns: &'a [impl AsRef<[f64]>], weights: Option<&'a [f64]>) -> Self {
        Self { columns: columns.iter().map(AsRef::as_ref).collect(), weights }
    }

    pub(crate) fn single(row: &'a [f64], weight: &'a f64) -> Self {
        Self { columns: row.chunks(1).collect(), weights: Some(std::slice::from_ref(weight)) }
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.first().map_or(0, |column| column.len())
    }

    pub(crate) fn row(&self, index: usize) -> Numbers {
        self.columns.iter().map(|column| column[index]).collect()
    }

    pub(crate) fn weight(&self, index: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[index])
    }

    pub(crate) fn total_weight(&self) -> f64 {
        self.weights.map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    /// The rows in `range`, as far as there are any.
    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        let range = range.start..range.end.min(self.len());
        Self {
            columns: self.columns.iter().map(|column| &column[range.clone()]).collect(),
            weights: self.weights.map(|weights| &weights[range]),
        }
    }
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

pub(crate) fn check_weight(weight: f64) -> Result<()> {
    if (0.0..f64::INFINITY).contains(&weight) {
        Ok(())
    } else {
        Err(Error::invalid_parameter("weight", "finite and not negative", weight))
    }
}

pub(crate) fn in_row(index: usize, error: &Error) -> Error {
    Error::InvalidInput(format!("row {}: {error}", index + 1))
}
