//! Any family by the names of its parameters; a vector or a matrix has a column for each entry.

use std::f64::consts::TAU;

use mutua_densities::{Distribution, FamilyName, MultivariateNormal, Value};

use super::{Fit, Flaw, Form, Lack};
use crate::failure::{Failure, Result};
use crate::table::header::Header;
use crate::table::names;
use crate::table::options::{Options, Unit};

const COVARIANCE: &[&str] = &["cov", "covariance"];
const CORRELATION: &[&str] = &["cor", "corr", "correlation", "rho"];

/// The columns that hold one parameter.
#[derive(Debug)]
enum Columns {
    Number(usize),
    Vector(Vec<usize>),
    /// An entry with no column is that of the identity.
    Matrix(Vec<Vec<Option<usize>>>),
}

impl Columns {
    fn all(&self) -> Vec<usize> {
        match self {
            Self::Number(column) => vec![*column],
            Self::Vector(columns) => columns.clone(),
            Self::Matrix(rows) => rows.iter().flatten().flatten().copied().collect(),
        }
    }

    fn value(&self, row: &[f64]) -> Value {
        let entry = |i: usize, (j, column): (usize, &Option<usize>)| {
            column.map_or(f64::from(i == j), |column| row[column])
        };
        let line = |(i, line): (usize, &Vec<_>)| {
            line.iter().enumerate().map(|cell| entry(i, cell)).collect()
        };
        match self {
            Self::Number(column) => Value::Number(row[*column]),
            Self::Vector(columns) => {
                Value::Vector(columns.iter().map(|&column| row[column]).collect())
            }
            Self::Matrix(lines) => Value::Matrix(lines.iter().enumerate().map(line).collect()),
        }
    }
}

#[derive(Debug)]
pub struct Parameters {
    family: FamilyName,
    arguments: Vec<(&'static str, Columns)>,
    /// What to multiply a column by, to turn degrees into radians.
    factors: Vec<(usize, f64)>,
}

fn vector(stems: &[&str], header: &Header) -> Result<Vec<usize>, Lack> {
    let find =
        |index: usize| stems.iter().find_map(|stem| header.find(&[&format!("{stem}_{index}")]));
    let columns: Vec<_> = (1..).map_while(find).collect();
    // An entry numbered from 0, or beyond a gap, must not be left out unnoticed.
    if columns.is_empty() || find(0).or(find(columns.len() + 2)).is_some() {
        return Err(format!("`{0}_1`, `{0}_2`, … numbered from 1 with no gap", stems[0]));
    }
    Ok(columns)
}

fn entry(stems: &[&str], [i, j]: [usize; 2], header: &Header) -> Option<usize> {
    let find = |i: usize, j: usize| {
        stems.iter().find_map(|stem| header.find(&[&format!("{stem}_{}_{}", i + 1, j + 1)]))
    };
    find(i, j).or_else(|| find(j, i))
}

/// One triangle or both. With `size` unknown, the diagonal tells it.
fn matrix(stems: &[&str], size: Option<usize>, header: &Header) -> Result<Columns, Lack> {
    let diagonal = (0..).map_while(|i| entry(stems, [i, i], header)).count();
    let size = size.unwrap_or(1).max(diagonal);
    let cell = |i: usize, j: usize| match entry(stems, [i, j], header) {
        None if i != j || stems != CORRELATION => {
            Err(format!("`{}_{}_{}`", stems[0], i + 1, j + 1))
        }
        column => Ok(column),
    };
    let lines = (0..size).map(|i| (0..size).map(|j| cell(i, j)).collect());
    Ok(Columns::Matrix(lines.collect::<Result<_, _>>()?))
}

fn track(header: &Header) -> Result<Vec<(&'static str, Columns)>, Lack> {
    let mean = vector(&["mean"], header)?;
    let size = Some(mean.len());
    let mut arguments = vec![("mean", Columns::Vector(mean))];
    match (matrix(COVARIANCE, size, header), vector(&["sd", "se"], header)) {
        (Err(_), Ok(sds)) if entry(COVARIANCE, [0, 0], header).is_none() => {
            arguments.push(("sd", Columns::Vector(sds)));
            arguments.push(("correlation", matrix(CORRELATION, size, header)?));
        }
        (covariance, _) => arguments.push(("covariance", covariance?)),
    }
    Ok(arguments)
}

pub(super) fn fit(
    family: &FamilyName,
    header: &Header,
    options: &Options,
    angles: &[usize],
) -> Result<Fit, Lack> {
    let number = |keys: &[&str]| {
        header.find(keys).map(Columns::Number).ok_or_else(|| format!("`{}`", keys[0]))
    };
    let columns_of = |parameter: &'static str| match (family.name, parameter) {
        ("mixture", _) => Err("JSON Lines".into()),
        ("von_mises", "mean") => number(names::ANGLE).or_else(|_| number(&["mean"])),
        ("dirichlet", _) | ("von_mises_fisher" | "normal_inverse_wishart", "mean") => {
            vector(&[parameter], header).map(Columns::Vector)
        }
        (name, "scale") if name.ends_with("wishart") => matrix(&[parameter], None, header),
        _ => number(&[parameter]),
    };
    let arguments = match family.name {
        "multivariate_normal" => track(header)?,
        _ => family
            .parameters
            .iter()
            .map(|&name| Ok((name, columns_of(name)?)))
            .collect::<Result<_, Lack>>()?,
    };
    let mut columns: Vec<_> = arguments.iter().flat_map(|(_, columns)| columns.all()).collect();
    columns.sort_unstable();
    columns.dedup();
    let factors = match (family.name, &arguments[0].1) {
        ("von_mises", &Columns::Number(angle)) => {
            bearing_factor(angle, header, options).map(|factor| vec![(angle, factor)])
        }
        ("multivariate_normal", _) => track_factors(&arguments, angles, options),
        _ => Ok(Vec::new()),
    };
    let form =
        factors.map(|factors| Form::Parameters(Parameters { family: *family, arguments, factors }));
    Ok(Fit { family: family.name, columns, form })
}

fn bearing_factor(angle: usize, header: &Header, options: &Options) -> Result<f64> {
    if options.concentration.is_some() {
        return Err(Failure::BadInput(
            "the table has a column `concentration`; drop --concentration, or give --ignore concentration".into(),
        ));
    }
    // The parameter called `mean` is in radians by definition, unless its values say otherwise.
    let is_parameter = header.find(names::ANGLE).is_none()
        && header.numbers(&[angle], options).iter().all(|row| row[0].abs() <= TAU);
    if is_parameter && options.unit.is_none() {
        Ok(1.0)
    } else {
        options.stated_unit().map(Unit::size)
    }
}

fn track_factors(
    arguments: &[(&str, Columns)],
    angles: &[usize],
    options: &Options,
) -> Result<Vec<(usize, f64)>> {
    if angles.is_empty() {
        return match options.unit {
            Some(_) => Err(Failure::BadInput(
                "with --unit, --wrap must say which coordinates are angles".into(),
            )),
            None => Ok(Vec::new()),
        };
    }
    let unit = options.stated_unit()?;
    let factor = |axis: usize| if angles.contains(&axis) { unit.size() } else { 1.0 };
    let mut factors = Vec::new();
    for (name, columns) in arguments {
        match columns {
            Columns::Vector(columns) => {
                factors.extend(columns.iter().enumerate().map(|(i, &column)| (column, factor(i))))
            }
            Columns::Matrix(lines) if *name == "covariance" => {
                for (i, line) in lines.iter().enumerate() {
                    factors.extend(
                        line.iter()
                            .flatten()
                            .enumerate()
                            .map(|(j, &column)| (column, factor(i) * factor(j))),
                    );
                }
            }
            _ => {}
        }
    }
    Ok(factors)
}

impl Parameters {
    pub fn member(&self, row: &[f64]) -> Result<Distribution, Flaw> {
        let mut scaled = row.to_vec();
        for &(column, factor) in &self.factors {
            scaled[column] = row[column] * factor;
        }
        let values: Vec<_> =
            self.arguments.iter().map(|(name, columns)| (*name, columns.value(&scaled))).collect();
        Ok(match &values[..] {
            [
                (_, Value::Vector(mean)),
                ("sd", Value::Vector(sds)),
                (_, Value::Matrix(correlations)),
            ] => MultivariateNormal::from_correlations(mean, sds, correlations)?.into(),
            _ => self.family.build(values)?,
        })
    }
}
