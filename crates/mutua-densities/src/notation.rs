//! Distributions by name: as text, as JSON, and from named values.

#[cfg(feature = "serde")]
pub(crate) mod serialization;
mod text;

use mutua_core::{Error, Result, Space};
use mutua_numerics::Matrix;
use smallvec::SmallVec;

use crate::{Distribution, Family, MAX_CLASSES, MAX_DIMENSIONS};

/// The value of one parameter, as it is written.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// A number.
    Number(f64),
    /// A list of numbers.
    Vector(Vec<f64>),
    /// A list of rows.
    Matrix(Vec<Vec<f64>>),
    /// The components of a mixture.
    Distributions(Vec<Distribution>),
}

/// Which kind of [`Value`] a parameter is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// A number.
    Number,
    /// A list of numbers.
    Vector,
    /// A symmetric matrix.
    Matrix,
    /// The components of a mixture.
    Distributions,
}

/// How a built-in family is written.
pub(crate) trait Notation: Family {
    const NAME: &'static str;
    /// In the order in which they are given without names.
    const PARAMETERS: &'static [&'static str];
    const SHAPES: &'static [Shape];
    /// What each one's column may be called in a table, where that is not just its name.
    const COLUMNS: &'static [&'static [&'static str]] = &[];
    /// Names of vectors that may stand in for one of the parameters.
    const ALTERNATIVES: &'static [&'static str] = &[];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self>;

    /// Some member whose vectors and matrices have this size.
    fn like(size: usize) -> Result<Self>;

    fn arguments(&self) -> Vec<(&'static str, Value)> {
        written(self.view())
    }
}

fn written(member: crate::View<'_>) -> Vec<(&'static str, Value)> {
    let parameters = member.parameters();
    let mut rest = &parameters[..];
    let argument = |crate::Parameter { name, space, .. }| {
        let own;
        (own, rest) = rest.split_at(space.width());
        let value = match space {
            Space::PositiveDefinite { size } => {
                let matrix = Matrix::from_upper_triangle(size, own);
                Value::Matrix(matrix.entries().chunks(size).map(<[f64]>::to_vec).collect())
            }
            Space::Product(_) | Space::Simplex { .. } | Space::Sphere { .. } => {
                Value::Vector(own.to_vec())
            }
            _ => Value::Number(own[0]),
        };
        (name, value)
    };
    member.signature().into_iter().map(argument).collect()
}

/// The names of a built-in family and of its parameters, and a way to build its members.
///
/// ```
/// use mutua_densities::{FamilyName, Value};
///
/// let family = FamilyName::find("poisson")?;
/// assert_eq!(family.build([("rate", Value::Number(2.0))])?, family.from_numbers(&[2.0])?);
/// assert!(FamilyName::find("poison").unwrap_err().to_string().contains("`poisson`"));
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct FamilyName {
    /// The family's name.
    pub name: &'static str,
    /// The names of its parameters, in order.
    pub parameters: &'static [&'static str],
    /// What kind of value each is.
    pub shapes: &'static [Shape],
    /// Names of vectors that may stand in for one of the parameters.
    pub alternatives: &'static [&'static str],
    columns: &'static [&'static [&'static str]],
    like: fn(usize) -> Result<Distribution>,
    construct: fn(&mut Arguments) -> Result<Distribution>,
}

impl FamilyName {
    pub(crate) const fn of<F: Notation + Into<Distribution>>() -> Self {
        Self {
            name: F::NAME,
            parameters: F::PARAMETERS,
            shapes: F::SHAPES,
            alternatives: F::ALTERNATIVES,
            columns: F::COLUMNS,
            like: |size| F::like(size).map(F::into),
            construct: |given| F::from_arguments(given).map(F::into),
        }
    }

    /// The family of this name.
    ///
    /// # Errors
    /// There is none; the message gives the nearest name.
    pub fn find(name: &str) -> Result<&'static Self> {
        let all = Distribution::families();
        all.iter().find(|family| family.name == name).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|family| family.name).collect();
            Error::InvalidInput(format!(
                "there is no family {}",
                misspelt(name, &names, "families")
            ))
        })
    }

    /// The member with these named values.
    ///
    /// # Errors
    /// A name is unknown, repeated or missing, or a value is out of range.
    pub fn build<'a>(
        &self,
        values: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Result<Distribution> {
        let mut given = self.no_arguments();
        for (name, value) in values {
            given.add(self.parameter(name)?, value)?;
        }
        self.finish(given)
    }

    /// The member with these numbers as its parameters, in order.
    ///
    /// # Errors
    /// As for [`build`](Self::build), or the family takes something other than numbers.
    pub fn from_numbers(&self, numbers: &[f64]) -> Result<Distribution> {
        let mut given = self.no_arguments();
        for (index, &number) in numbers.iter().enumerate() {
            given.values.push((self.parameter_at(index)?, Value::Number(number)));
        }
        self.finish(given)
    }

    /// Some member whose vectors and matrices have this `size`, to stand for the family.
    ///
    /// # Errors
    /// It has no members of that size, or it is the mixture, which has no one size.
    pub fn like(&self, size: usize) -> Result<Distribution> {
        let has_matrix = self.shapes.contains(&Shape::Matrix);
        Error::check_limit(
            "the size",
            size,
            if has_matrix { MAX_DIMENSIONS } else { MAX_CLASSES },
        )?;
        (self.like)(size)
    }

    /// What the column of a `parameter` may be called in a table, best first. For a vector or a
    /// matrix these are stems, such as `cov` for `cov_1_2`.
    pub fn column_names(&self, parameter: &str) -> &'static [&'static str] {
        let Some(at) = self.parameters.iter().position(|&own| own == parameter) else { return &[] };
        let declared = self.columns.get(at).filter(|names| !names.is_empty());
        declared.copied().unwrap_or(&self.parameters[at..=at])
    }

    pub(crate) fn shape(&self, name: &str) -> Result<Shape> {
        let name = self.parameter(name)?;
        let at = self.parameters.iter().position(|&own| own == name);
        Ok(at.map_or(Shape::Vector, |at| self.shapes[at]))
    }

    fn no_arguments(&self) -> Arguments {
        Arguments { family: self.name, values: SmallVec::new() }
    }

    fn parameter(&self, name: &str) -> Result<&'static str> {
        let known = self.parameters.iter().chain(self.alternatives).copied();
        known.clone().find(|&known| known == name).ok_or_else(|| {
            let advice = misspelt(name, &known.collect::<Vec<_>>(), "parameters");
            Error::InvalidInput(format!("`{}` has no parameter {advice}", self.name))
        })
    }

    fn parameter_at(&self, index: usize) -> Result<&'static str> {
        self.parameters.get(index).copied().ok_or_else(|| {
            let (name, all) = (self.name, self.parameters.join(", "));
            Error::InvalidInput(format!("there are too many parameters for `{name}({all})`"))
        })
    }

    fn finish(&self, mut given: Arguments) -> Result<Distribution> {
        let member = (self.construct)(&mut given)?;
        match given.values.first() {
            None => Ok(member),
            Some((name, _)) => Err(Error::InvalidInput(format!(
                "`{name}` and the parameter that it stands for, or that stands for it, are both given"
            ))),
        }
    }
}

/// The unknown `name`, and the nearest of the `known` ones, or all of them if none is near.
fn misspelt(name: &str, known: &[&str], plural: &str) -> String {
    let name: String = name.chars().take(40).collect();
    let likeness = |known: &&&str| (strsim::jaro_winkler(&name.to_lowercase(), known) * 1e3) as u32;
    match known.iter().max_by_key(likeness) {
        Some(nearest) if likeness(&nearest) >= 750 => {
            format!("`{}`; did you mean `{nearest}`?", name.escape_debug())
        }
        _ => format!("`{}`; the {plural} are {}", name.escape_debug(), known.join(", ")),
    }
}

/// A list as it is read, one entry at a time. Its first entry settles what kind it is.
struct List(Value);

/// One entry of a [`List`].
enum Entry {
    Value(Value),
    Distribution(Distribution),
}

impl List {
    fn new() -> Self {
        Self(Value::Vector(Vec::new()))
    }

    fn push(&mut self, entry: Entry) -> Result<()> {
        let empty = matches!(&self.0, Value::Vector(entries) if entries.is_empty());
        match (&mut self.0, entry) {
            (Value::Vector(entries), Entry::Value(Value::Number(x))) => entries.push(x),
            (Value::Matrix(rows), Entry::Value(Value::Vector(row))) => rows.push(row),
            (Value::Distributions(all), Entry::Distribution(member)) => all.push(member),
            (list, Entry::Value(Value::Vector(row))) if empty => *list = Value::Matrix(vec![row]),
            (list, Entry::Distribution(first)) if empty => {
                *list = Value::Distributions(vec![first])
            }
            _ => {
                let rule =
                    "a list must hold only numbers, only rows of numbers, or only distributions";
                return Err(Error::InvalidInput(rule.into()));
            }
        }
        Ok(())
    }
}

/// Refuses lists inside more lists than the deepest mixture of matrices needs.
fn check_depth(depth: usize) -> Result<()> {
    Error::check_limit("the nesting of lists", depth, crate::MAX_NESTING + 2)
}

/// The values given for a family, under names that it knows, each at most once.
pub(crate) struct Arguments {
    family: &'static str,
    values: SmallVec<[(&'static str, Value); 4]>,
}

impl Arguments {
    fn add(&mut self, name: &'static str, value: Value) -> Result<()> {
        if self.has(name) {
            return Err(Error::InvalidInput(format!("`{name}` is given twice")));
        }
        self.values.push((name, value));
        Ok(())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.values.iter().any(|(given, _)| *given == name)
    }

    fn take(&mut self, name: &str) -> Result<Value> {
        match self.values.iter().position(|(given, _)| *given == name) {
            Some(index) => Ok(self.values.swap_remove(index).1),
            None => Err(Error::InvalidInput(format!("`{}` needs `{name}`", self.family))),
        }
    }

    fn wrong_shape(&self, name: &str, shape: &str) -> Error {
        Error::InvalidInput(format!("`{name}` of `{}` must be {shape}", self.family))
    }

    pub(crate) fn number(&mut self, name: &str) -> Result<f64> {
        match self.take(name)? {
            Value::Number(number) => Ok(number),
            _ => Err(self.wrong_shape(name, "a number")),
        }
    }

    pub(crate) fn vector(&mut self, name: &str) -> Result<Vec<f64>> {
        match self.take(name)? {
            Value::Vector(entries) => Ok(entries),
            _ => Err(self.wrong_shape(name, "a list of numbers, such as [1, 2]")),
        }
    }

    pub(crate) fn matrix(&mut self, name: &str) -> Result<Vec<Vec<f64>>> {
        match self.take(name)? {
            Value::Matrix(rows) => Ok(rows),
            _ => Err(self.wrong_shape(name, "a list of rows, such as [[1, 0], [0, 1]]")),
        }
    }

    pub(crate) fn distributions(&mut self, name: &str) -> Result<Vec<Distribution>> {
        match self.take(name)? {
            Value::Distributions(members) => Ok(members),
            _ => Err(self.wrong_shape(name, "a list of distributions")),
        }
    }
}
