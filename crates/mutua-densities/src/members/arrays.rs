//! Members of any built-in family, from one array for each named parameter.

use mutua_core::Result;
use mutua_core::parallel::{map_chunks_mut, map_indices};

use super::{Column, Members, RowError, TASK_NUMBERS, invalid};
use crate::multivariate::definite::{positions, symmetrised};
use crate::{Distribution, FamilyName, Shape, Value};

/// A borrowed array of one parameter. Its first axis is the rows, and may have length 1 to serve
/// for all of them. One more axis makes each row a vector, and two more a matrix.
#[derive(Debug, Clone)]
pub struct Array<'a> {
    numbers: &'a [f64],
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl<'a> Array<'a> {
    /// An array in row-major order.
    pub fn new(numbers: &'a [f64], shape: &[usize]) -> Self {
        let stride =
            |axis| shape[axis + 1..].iter().fold(1, |all: usize, &n| all.saturating_mul(n));
        Self::strided(numbers, shape, &(0..shape.len()).map(stride).collect::<Vec<_>>())
    }

    /// An array in which a step along each axis is a step of so many `numbers`.
    pub fn strided(numbers: &'a [f64], shape: &[usize], strides: &[usize]) -> Self {
        Self { numbers, shape: shape.into(), strides: strides.into() }
    }

    fn check(&self, name: &str, kind: Shape, len: usize) -> Result<(), RowError> {
        let shape = &self.shape;
        let (fits, wanted) = match kind {
            Shape::Number => (shape.len() == 1, "a number"),
            Shape::Vector => (shape.len() == 2, "a vector"),
            Shape::Matrix => (shape.len() == 3 && shape[1] == shape[2], "a square matrix"),
            Shape::Distributions => (false, "a list of distributions"),
        };
        if !fits || shape.len() != self.strides.len() {
            let own = shape.get(1..).unwrap_or_default();
            return Err(invalid(format!("each `{name}` must be {wanted}, but has shape {own:?}")));
        }
        if shape[0] != len && shape[0] != 1 {
            return Err(invalid(format!("`{name}` has {} rows, but another has {len}", shape[0])));
        }
        let reach = |(&n, &stride): (&usize, &usize)| n.saturating_sub(1).saturating_mul(stride);
        let last = shape.iter().zip(&self.strides).map(reach).fold(0, usize::saturating_add);
        if last >= self.numbers.len() && !shape.contains(&0) {
            return Err(invalid(format!("`{name}` has too few numbers for its shape {shape:?}")));
        }
        Ok(())
    }

    fn column(&self, place: &[usize]) -> Column<'a> {
        let first: usize = place.iter().zip(&self.strides[1..]).map(|(i, step)| i * step).sum();
        let numbers = self.numbers.get(first..).unwrap_or_default();
        Column::strided(numbers, self.strides[0], self.shape[0])
    }

    fn matrix(&self, row: usize) -> Vec<Vec<f64>> {
        let line = |i| (0..self.shape[2]).map(|j| self.column(&[i, j]).at(row)).collect();
        (0..self.shape[1]).map(line).collect()
    }

    fn value(&self, row: usize) -> Value {
        let row = row.min(self.shape[0] - 1);
        match self.shape[..] {
            [_, size] => Value::Vector((0..size).map(|i| self.column(&[i]).at(row)).collect()),
            [_, _, _] => Value::Matrix(self.matrix(row)),
            _ => Value::Number(self.column(&[]).at(row)),
        }
    }

    /// The columns of the upper triangles. They are borrowed, unless a matrix must be symmetrised.
    fn triangle(&self, name: &str) -> Result<Vec<Column<'a>>, RowError> {
        let (size, [row_step, down, across]) = (self.shape[1], [0, 1, 2].map(|k| self.strides[k]));
        let offsets = |(i, j)| (i * down + j * across, j * down + i * across);
        let mirrored: Vec<_> = positions(size).map(offsets).collect();
        let apart: Vec<_> = mirrored.iter().copied().filter(|(a, b)| a != b).collect();
        let is_symmetric = |row: usize| {
            let own = &self.numbers[row * row_step..];
            apart.iter().fold(true, |all, &(upper, lower)| all & (own[upper] == own[lower]))
        };
        let (len, length) = (self.shape[0], TASK_NUMBERS.div_ceil(mirrored.len()));
        let rows = |task: usize| task * length..len.min((task + 1) * length);
        if !map_indices(len.div_ceil(length), |task| rows(task).all(is_symmetric)).contains(&false)
        {
            return Ok(positions(size).map(|(i, j)| self.column(&[i, j])).collect());
        }
        let mut columns = vec![vec![0.0; len]; mirrored.len()];
        let mut parts: Vec<_> =
            columns.iter_mut().map(|column| column.chunks_mut(length)).collect();
        let next_part = |_| parts.iter_mut().filter_map(Iterator::next).collect();
        let mut tasks: Vec<Vec<&mut [f64]>> = (0..len.div_ceil(length)).map(next_part).collect();
        let outcomes = map_chunks_mut(&mut tasks, 1, |task, columns| {
            for (at, row) in rows(task).enumerate() {
                let own = &self.numbers[row * row_step..];
                let triangle = symmetrised(name, size, &|i, j| own[i * down + j * across]);
                let triangle = triangle.map_err(|cause| RowError::at(row, cause))?;
                columns[0].iter_mut().zip(triangle).for_each(|(column, entry)| column[at] = entry);
            }
            Ok(())
        });
        outcomes.into_iter().collect::<Result<(), RowError>>()?;
        Ok(columns.into_iter().map(Column::from).collect())
    }
}

impl FamilyName {
    /// Many members, from an array for each parameter, which is not copied unless it must be.
    ///
    /// ```
    /// use mutua_densities::{Array, FamilyName};
    ///
    /// let (means, covariance) = ([0.0, 0.0, 1.0, 2.0, 5.0, 5.0], [2.0, 1.0, 1.0, 2.0]);
    /// let tracks = FamilyName::find("multivariate_normal")?.members([
    ///     ("mean", Array::new(&means, &[3, 2])),
    ///     ("covariance", Array::new(&covariance, &[1, 2, 2])),
    /// ])?;
    /// assert_eq!(tracks.get(1), "multivariate_normal([1, 2], [[2, 1], [1, 2]])".parse()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`build`](Self::build), with the first bad row; or the arrays have the wrong shapes.
    pub fn members<'a, 'n>(
        &self,
        arrays: impl IntoIterator<Item = (&'n str, Array<'a>)>,
    ) -> Result<Members<'a>, RowError> {
        self.members_of(arrays.into_iter().collect())
    }

    fn members_of<'a>(&self, arrays: Vec<(&str, Array<'a>)>) -> Result<Members<'a>, RowError> {
        let lengths = arrays.iter().filter_map(|(_, array)| array.shape.first().copied());
        let len = lengths.into_iter().find(|&len| len != 1).unwrap_or(1);
        for (name, array) in &arrays {
            array.check(name, self.shape(name)?, len)?;
        }
        if len == 0 {
            let size = arrays.iter().find_map(|(_, array)| array.shape.get(1).copied());
            return Ok(Members::empty(self.like(size.unwrap_or(1))?));
        }
        let build = |row: usize| -> Result<Distribution, RowError> {
            let values = arrays.iter().map(|(name, array)| (*name, array.value(row)));
            self.build(values).map_err(|cause| RowError::at(row, cause))
        };
        // The first row shows that the names and sizes fit together.
        let (like, mut columns) = (build(0)?, Vec::new());
        for name in self.parameters {
            let Some((_, array)) = arrays.iter().find(|(given, _)| given == name) else {
                // Only the family's constructor knows what an alternative means.
                return Ok(Members::from_vec((0..len).map(build).collect::<Result<_, _>>()?)?);
            };
            match array.shape[..] {
                [_, size] if arrays.len() == 1 && array.strides == [size, 1] => {
                    return Members::from_rows(like, &array.numbers[..len * size]);
                }
                [_, size] => columns.extend((0..size).map(|i| array.column(&[i]))),
                [_, _, _] => columns.extend(array.triangle(name)?),
                _ => columns.push(array.column(&[])),
            }
        }
        Members::new(like, columns)
    }
}
