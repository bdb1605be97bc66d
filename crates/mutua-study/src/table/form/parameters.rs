//! Any family by the names of its parameters; a vector or a matrix has a column for each entry.

use std::f64::consts::TAU;

use mutua_densities::{Array, FamilyName, Members, RowError, Shape};

use super::{Angle, Fit, Flaw, Form, Lack, lack};
use crate::failure::Result;
use crate::table::header::{Header, Kind};
use crate::table::layout::Role;
use crate::table::options::{Options, Unit};
use crate::table::{heading, names, refuse};

const SDS: &[&str] = &["sd", "se", "std", "sigma"];
const VARIANCES: &[&str] = &["var", "variance"];
const CORRELATIONS: &[&str] = &["cor", "corr", "correlation", "rho"];

/// How a row gives one number of a parameter.
#[derive(Debug, Clone, Copy)]
enum Entry {
    Zero,
    Column(usize),
    Angle(Angle),
    /// A covariance, from two sds (or their squares) and a correlation. That is 1 where the sds are
    /// one column, and 0 where they are two, unless it has a column.
    Covariance {
        sds: [usize; 2],
        are_squared: bool,
        correlation: Option<usize>,
    },
}

#[derive(Debug)]
pub(in crate::table) struct Parameters {
    family: &'static FamilyName,
    /// The shape of each parameter in one row.
    shapes: Vec<Vec<usize>>,
    /// All their numbers, each with the factor that turns degrees into radians.
    entries: Vec<(Entry, f64)>,
    /// The unit of its angles, unless they are just a parameter in radians.
    pub(super) shown_unit: Option<Unit>,
}

fn indexed(stems: &[&str], index: std::fmt::Arguments, header: &Header) -> Option<usize> {
    stems.iter().find_map(|stem| header.keyed(&format!("{stem}_{index}")))
}

fn vector(stems: &[&str], header: &Header) -> Result<Vec<usize>, String> {
    let find = |index: usize| indexed(stems, format_args!("{index}"), header);
    let columns: Vec<_> = (1..).map_while(find).collect();
    // An entry numbered from 0, or beyond a gap, must not be left out unnoticed.
    if columns.is_empty() || find(0).or(find(columns.len() + 2)).is_some() {
        return Err(format!("`{0}_1`, `{0}_2`, … numbered from 1 with no gap", stems[0]));
    }
    Ok(columns)
}

/// The entry of a symmetric matrix, from either triangle.
fn cell(stems: &[&str], [i, j]: [usize; 2], header: &Header) -> Option<usize> {
    let find = |i: usize, j: usize| indexed(stems, format_args!("{}_{}", i + 1, j + 1), header);
    find(i, j).or_else(|| find(j, i))
}

fn cells(size: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..size).flat_map(move |i| (0..size).map(move |j| [i, j]))
}

fn matrix(stems: &[&str], least_size: usize, header: &Header) -> Result<Vec<Entry>, String> {
    let size = (0..).map_while(|i| cell(stems, [i, i], header)).count().max(least_size);
    let lacking = |[i, j]: [usize; 2]| format!("`{}_{}_{}`", stems[0], i + 1, j + 1);
    cells(size)
        .map(|at| cell(stems, at, header).map(Entry::Column).ok_or_else(|| lacking(at)))
        .collect()
}

/// Whether a column such as `cov_1_2` or a plain `rho` forbids taking the correlations for 0.
fn has_correlations(header: &Header) -> bool {
    let names = header.free().map(|column| &header.names[column]).chain(header.renamed.keys());
    names.map(|name| names::key(name)).any(|key| {
        let stem = key.split('_').next().unwrap_or_default();
        CORRELATIONS.contains(&stem) || names::among("cov covariance", stem)
    })
}

/// A covariance from sds or variances, with every correlation or with none.
fn covariance_from_sds(header: &Header) -> Option<Result<Vec<Entry>, String>> {
    let (sds, are_squared) = [SDS, VARIANCES]
        .into_iter()
        .find_map(|stems| Some((vector(stems, header).ok()?, stems == VARIANCES)))?;
    let is_correlated = has_correlations(header);
    let entry = |[i, j]: [usize; 2]| match cell(CORRELATIONS, [i, j], header) {
        None if i != j && is_correlated => Err(format!("`cor_{}_{}`", i + 1, j + 1)),
        correlation => Ok(Entry::Covariance { sds: [sds[i], sds[j]], are_squared, correlation }),
    };
    Some(cells(sds.len()).map(entry).collect())
}

/// The entries of one parameter, or the columns that it lacks.
fn parameter(
    family: &FamilyName,
    index: usize,
    size: usize,
    header: &Header,
) -> Result<Vec<Entry>, String> {
    let name = family.parameters[index];
    let stems = family.column_names(name);
    match family.shapes[index] {
        Shape::Number => {
            let column = header.all(stems.iter().copied()).next();
            Ok(vec![Entry::Column(column.ok_or_else(|| format!("`{name}`"))?)])
        }
        // A stack of covariances has means of 0.
        Shape::Vector if header.kind == Kind::Array && header.keyed("cov_1_1").is_some() => {
            Ok(vec![Entry::Zero; header.free().count().isqrt()])
        }
        Shape::Vector => Ok(vector(stems, header)?.into_iter().map(Entry::Column).collect()),
        Shape::Matrix if name == "covariance" && cell(stems, [0, 0], header).is_none() => {
            covariance_from_sds(header).unwrap_or_else(|| matrix(stems, size, header))
        }
        Shape::Matrix => matrix(stems, size, header),
        Shape::Distributions => Err("JSON Lines".into()),
    }
}

/// `angles` are the coordinates of a track that wrap, from 0.
pub(super) fn fit(
    family: &'static FamilyName,
    header: &Header,
    options: &Options,
    angles: &[usize],
) -> Result<Fit, Lack> {
    let (mut shapes, mut entries, mut needs, mut size) = (Vec::new(), Vec::new(), Vec::new(), 1);
    for (index, shape) in family.shapes.iter().enumerate() {
        let own = parameter(family, index, size, header).unwrap_or_else(|lacking| {
            needs.push(lacking);
            Vec::new()
        });
        shapes.push(match shape {
            Shape::Vector => vec![own.len()],
            Shape::Matrix => vec![own.len().isqrt(); 2],
            _ => Vec::new(),
        });
        size = shapes[index].first().copied().unwrap_or(size).max(1);
        entries.extend(own.into_iter().map(|entry| (entry, 1.0)));
    }
    let mut columns: Vec<_> =
        entries.iter().flat_map(|(entry, _)| entry.columns()).flatten().collect();
    columns.sort_unstable();
    columns.dedup();
    if family.parameters == ["mean", "sd"] && options.family.is_none() && has_correlations(header) {
        return Err(lack("no correlations", &[]));
    }
    if !needs.is_empty() {
        return Err(lack(needs.join(" and "), &columns));
    }
    let form =
        Parameters { family, shapes, entries, shown_unit: None }.settled(header, options, angles);
    let mut fit = Fit::new(family.name, &columns, Role::Number, form.map(Form::Parameters));
    if let Ok(Form::Parameters(form)) = &fit.form {
        for (entry, _) in &form.entries {
            if let Entry::Angle(angle) = entry {
                fit.columns[columns.partition_point(|&column| column < angle.column)].1 =
                    Role::Angle;
            }
        }
    }
    Ok(fit)
}

impl Entry {
    fn columns(self) -> [Option<usize>; 3] {
        match self {
            Self::Zero => [None; 3],
            Self::Column(column) | Self::Angle(Angle { column, .. }) => [Some(column), None, None],
            Self::Covariance { sds: [i, j], correlation, .. } => [Some(i), Some(j), correlation],
        }
    }

    #[inline]
    fn value(&self, row: &[f64]) -> Result<f64, Flaw> {
        Ok(match *self {
            Self::Zero => 0.0,
            Self::Column(column) => row[column],
            Self::Angle(angle) => angle.radians(row)?,
            Self::Covariance { sds: [i, j], are_squared, correlation } => {
                let (least, range) = if i == j { (1.0, "1") } else { (-1.0, "between -1 and 1") };
                let check = |at: usize| {
                    Flaw::unless(row, at, (least - 1e-6..=1.0 + 1e-6).contains(&row[at]), range)
                };
                let correlation = correlation.map_or(Ok(0.0), check)?;
                let own = Flaw::unless(row, i, row[i] > 0.0, "positive")?;
                match (i == j, are_squared) {
                    (true, true) => own,
                    // A vast sd marks an axis that is not measured, and its square may overflow.
                    (true, false) => (own * own).min(f64::MAX),
                    (false, _) if correlation == 0.0 => 0.0,
                    (false, true) => own.sqrt() * row[j].abs().sqrt() * correlation,
                    (false, false) => own * row[j] * correlation,
                }
            }
        })
    }
}

impl Parameters {
    /// The same, with its units checked and its angles known.
    fn settled(mut self, header: &Header, options: &Options, angles: &[usize]) -> Result<Self> {
        let size = self.shapes[0].first().copied().unwrap_or(0);
        let first_column = |entry: &(Entry, f64)| entry.0.columns()[0];
        for (axis, mean) in self.entries[..size].iter().enumerate() {
            let sd = indexed(SDS, format_args!("{}", axis + 1), header);
            first_column(mean)
                .zip(sd)
                .map_or(Ok(()), |(mean, sd)| heading::check_units(header, mean, sd))?;
        }
        if let (Some(column), "von_mises") = (first_column(&self.entries[0]), self.family.name) {
            if options.concentration.is_some() {
                return refuse(
                    "the table has a column `concentration`; drop --concentration, or give --ignore concentration",
                );
            }
            let is_parameter = header.find(names::ANGLE).is_none()
                && options
                    .unit
                    .or(Angle::new(column, header, options).ok().map(|angle| angle.unit))
                    .is_none()
                && header.numbers(&[column]).iter().all(|row| row[0].abs() <= TAU);
            let angle = if is_parameter {
                Angle::parameter(column, options)
            } else {
                Angle::new(column, header, options)?
            };
            (self.entries[0].0, self.shown_unit) =
                (Entry::Angle(angle), (!is_parameter).then_some(angle.unit));
        } else if self.family.parameters == ["mean", "covariance"]
            && self.entries.len() == size + size * size
        {
            if angles.is_empty() && options.unit.is_some() {
                return refuse("with --unit, --wrap must say which coordinates are angles");
            }
            for axis in (0..size).filter(|axis| angles.contains(axis)) {
                let Some(column) = first_column(&self.entries[axis]) else { continue };
                let angle = Angle::new(column, header, options)?;
                (self.entries[axis].0, self.shown_unit) = (Entry::Angle(angle), Some(angle.unit));
                for other in 0..size {
                    self.entries[size + axis * size + other].1 *= angle.unit.size();
                    self.entries[size + other * size + axis].1 *= angle.unit.size();
                }
            }
        }
        Ok(self)
    }

    #[inline]
    pub(super) fn push(&self, row: &[f64], numbers: &mut Vec<f64>) -> Result<(), Flaw> {
        for (entry, factor) in &self.entries {
            numbers.push(entry.value(row)? * factor);
        }
        Ok(())
    }

    pub(super) fn members(&self, numbers: &[f64]) -> Result<Members<'static>, RowError> {
        let (width, mut start) = (self.entries.len(), 0);
        let array = |(&name, shape): (&&'static str, &Vec<usize>)| {
            let own = numbers.get(start..).unwrap_or_default();
            start += shape.iter().product::<usize>();
            let strides = [&[width][..], shape.get(1..).unwrap_or_default(), &[1]].concat();
            let shape = [&[numbers.len() / width][..], shape].concat();
            (name, Array::strided(own, &shape, &strides[..shape.len()]))
        };
        let arrays: Vec<_> = self.family.parameters.iter().zip(&self.shapes).map(array).collect();
        self.family.members(arrays).map(Members::into_owned)
    }
}
