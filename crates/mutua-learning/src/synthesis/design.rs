//! Moderators as the columns of a linear model, made orthonormal by Gram and Schmidt's method.

use std::collections::HashMap;

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, add_multiple};

/// The most coefficients in a model, its intercept included.
pub const MAX_COEFFICIENTS: usize = 64;

/// A column that is this near to the span of the others leaves its coefficient half the digits.
const COLLINEAR: f64 = 1e-7;

/// Something known of each row, in which the mean of its true value is linear.
#[derive(Debug, Clone, PartialEq)]
pub struct Moderator {
    /// The name of its column.
    pub name: String,
    /// Its value in each row.
    pub values: Values,
}

/// The values of a [`Moderator`].
#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    /// Numbers, which get one slope.
    Numbers(Vec<f64>),
    /// Subgroups. Each but the first gets its difference from the first.
    Levels {
        /// The subgroups' names.
        names: Vec<String>,
        /// Each row's subgroup, as a place in `names`.
        of_rows: Vec<usize>,
    },
}

impl Moderator {
    /// A column of numbers.
    pub fn numbers(name: impl Into<String>, values: impl Into<Vec<f64>>) -> Self {
        Self { name: name.into(), values: Values::Numbers(values.into()) }
    }

    /// A column of text, whose subgroups come in order of first appearance.
    pub fn levels<'a>(name: impl Into<String>, values: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut names, mut places) = (Vec::new(), HashMap::new());
        let place = |level: &'a str| {
            *places.entry(level).or_insert_with(|| {
                names.push(level.to_owned());
                names.len() - 1
            })
        };
        let of_rows = values.into_iter().map(place).collect();
        Self { name: name.into(), values: Values::Levels { names, of_rows } }
    }

    /// How many columns it adds to the model.
    pub(super) fn width(&self) -> usize {
        match &self.values {
            Values::Numbers(_) => 1,
            Values::Levels { names, .. } => names.len().saturating_sub(1),
        }
    }

    fn columns(&self) -> Result<Vec<(String, Vec<f64>)>> {
        match &self.values {
            Values::Numbers(numbers) => Ok(vec![(self.name.clone(), numbers.clone())]),
            Values::Levels { names, .. } if names.len() < 2 => Err(constant(&self.name)),
            Values::Levels { names, of_rows } => {
                let column = |(level, name)| {
                    let is_in = of_rows.iter().map(|&own| f64::from(own == level));
                    (format!("{}={name}", self.name), is_in.collect())
                };
                Ok(names.iter().enumerate().skip(1).map(column).collect())
            }
        }
    }
}

fn constant(name: &str) -> Error {
    Error::InvalidInput(format!("the moderator `{name}` is the same in every row"))
}

/// The model's columns `X = Q R`. Fits are made in `Q`, whose first column is 1 and whose others
/// have mean 0: so the first coefficient is the effect at the moderators' averages.
#[derive(Debug, Clone)]
pub(super) struct Design {
    /// Those of the columns of `X`, from `intercept` on.
    pub(super) names: Vec<String>,
    /// `Q`, row after row. It is empty if there is only the intercept.
    rows: Vec<f64>,
    /// `Rᵀ`.
    factor: Matrix,
}

impl Design {
    pub(super) fn new(
        moderators: &[Moderator],
        count: usize,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let width = 1 + moderators.iter().map(Moderator::width).sum::<usize>();
        Error::check_limit("the number of coefficients", width, MAX_COEFFICIENTS)?;
        let mut design = Self {
            names: vec!["intercept".into()],
            rows: Vec::new(),
            factor: Matrix::identity(width),
        };
        if moderators.is_empty() {
            return Ok(design);
        }
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let total: f64 = (0..count).map(weight).sum();
        if total < width as f64 + 1.0 - 1e-9 {
            return Err(Error::InvalidInput(format!(
                "too few rows for these moderators: {width} coefficients and tau need {} rows, but there are {total}",
                width + 1
            )));
        }
        let mean_product = |a: &[f64], b: &[f64]| {
            (0..count).map(|row| weight(row) * a[row] * b[row]).sum::<f64>() / total
        };
        let mut basis = vec![vec![1.0; count]];
        for (name, mut column) in
            moderators.iter().map(Moderator::columns).collect::<Result<Vec<_>>>()?.concat()
        {
            if column.len() != count || column.iter().any(|x| !x.is_finite()) {
                return Err(Error::InvalidInput(format!(
                    "the moderator `{name}` needs a finite value in each row"
                )));
            }
            if design.names.contains(&name) || name == "tau" {
                return Err(Error::InvalidInput(format!("two parameters would be named `{name}`")));
            }
            let size = column.iter().fold(f64::MIN_POSITIVE, |size, x| x.abs().max(size));
            column.iter_mut().for_each(|x| *x /= size);
            let (own, mut parts) = (basis.len(), vec![0.0; basis.len()]);
            // The second pass removes what rounding left of the first.
            for earlier in (0..own).chain(0..own) {
                let part = mean_product(&column, &basis[earlier]);
                add_multiple(&mut column, -part, &basis[earlier]);
                parts[earlier] += part;
            }
            let length = mean_product(&column, &column).sqrt();
            let spread = parts[1..].iter().fold(length, |spread, part| spread.hypot(*part));
            if spread < 1e-13 {
                return Err(constant(&name));
            }
            if length < COLLINEAR * spread {
                let others = design.names[1..].join("`, `");
                return Err(Error::InvalidInput(format!(
                    "the moderators are collinear: `{name}` follows from `{others}`; leave one out"
                )));
            }
            parts.push(length);
            parts.iter().enumerate().for_each(|(at, part)| design.factor[(own, at)] = part * size);
            basis.push(column.iter().map(|x| x / length).collect());
            design.names.push(name);
        }
        design.rows =
            (0..count).flat_map(|row| basis.iter().map(move |column| column[row])).collect();
        Ok(design)
    }

    pub(super) fn width(&self) -> usize {
        self.names.len()
    }

    /// The direction, among the fitted coefficients, of one row's mean.
    pub(super) fn row(&self, row: usize) -> &[f64] {
        if self.rows.is_empty() { &[1.0] } else { &self.rows[row * self.width()..][..self.width()] }
    }

    /// The direction of `x · β`, for the coefficients β of the original columns.
    pub(super) fn direction(&self, x: &[f64]) -> Vec<f64> {
        self.factor.solve_lower(Matrix::from_column(x)).entries().to_vec()
    }

    /// The direction of one of those coefficients.
    pub(super) fn coefficient(&self, column: usize) -> Vec<f64> {
        self.direction(Matrix::identity(self.width()).row(column))
    }

    /// The mean of each original column.
    pub(super) fn averages(&self) -> Vec<f64> {
        (0..self.width()).map(|column| self.factor[(column, 0)]).collect()
    }

    /// `ln det R`.
    pub(super) fn ln_volume(&self) -> f64 {
        self.factor.ln_diagonal_product()
    }
}
