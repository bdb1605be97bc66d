//! The library's families, as Python needs them to make a class of each.

use mutua::densities::{Distribution, Family, FamilyName, Members, RowError, Shape};
use pyo3::prelude::*;

use crate::fault::Result;

type Convert = fn(usize, Vec<f64>) -> std::result::Result<Members<'static>, RowError>;
/// What soft labels may be given as, beyond what their notation knows.
pub(crate) const SOFT_LABELS: [(&str, Convert); 2] =
    [("logits", Members::from_logits), ("counts", Members::from_counts)];

type Description = (&'static str, Vec<(&'static str, Option<u8>)>, Vec<&'static str>);

/// Each family's name; its parameters, with how many axes one value has; and their alternatives.
#[pyfunction]
pub(crate) fn families() -> Vec<Description> {
    let axes = |shape: &Shape| match shape {
        Shape::Number => Some(0),
        Shape::Vector => Some(1),
        Shape::Matrix => Some(2),
        Shape::Distributions => None,
    };
    let describe = |family: &FamilyName| {
        let is_of_labels = family.like(2).is_ok_and(|like| like.view().as_categorical().is_some());
        let more = SOFT_LABELS.iter().filter(|_| is_of_labels).map(|(name, _)| name);
        let parameters = family.parameters.iter().copied().zip(family.shapes.iter().map(axes));
        (
            family.name,
            parameters.collect(),
            family.alternatives.iter().chain(more).copied().collect(),
        )
    };
    Distribution::families().iter().map(describe).collect()
}

/// The name of a family, if there is one; otherwise the error gives the nearest.
#[pyfunction]
pub(crate) fn find_family(name: &str) -> Result<&'static str> {
    Ok(FamilyName::find(name)?.name)
}
