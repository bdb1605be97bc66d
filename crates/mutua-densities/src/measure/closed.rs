//! How an operation within single families extends to [`Distribution`]s and their mixtures.

use mutua_core::{Error, Result};

use crate::{DiagonalNormal, Distribution, Family, Normal};

/// The error for a pair whose `operation` is in no family, which `method` of a density can do.
pub(super) fn not_closed(operation: &str, method: &str, p: &impl Family, q: &impl Family) -> Error {
    Error::Undefined(format!(
        "the {operation} of this `{}` and this `{}` is in no family; `Density::{method}` finds it numerically",
        p.name(),
        q.name()
    ))
}

/// The components of a mixture with their weights. Anything else is its own only component.
pub(super) fn components(member: &Distribution) -> Vec<(f64, &Distribution)> {
    match member {
        Distribution::Mixture(mixture) => {
            mixture.weights().iter().copied().zip(mixture.components()).collect()
        }
        _ => vec![(1.0, member)],
    }
}

/// Every component of `p` with every component of `q`, and the product of their weights.
pub(super) fn pairs<'a>(
    p: &'a Distribution,
    q: &'a Distribution,
) -> Result<Vec<(f64, &'a Distribution, &'a Distribution)>> {
    let (p, q) = (components(p), components(q));
    Error::check_limit(
        "the number of pairs of components",
        p.len().saturating_mul(q.len()),
        crate::MAX_COMPONENTS,
    )?;
    Ok(p.iter()
        .flat_map(|&(of_p, p)| q.iter().map(move |&(of_q, q)| (of_p * of_q, p, q)))
        .collect())
}

/// The same member in the widest family that holds it: an exponential is a gamma, and so on.
pub(super) fn widened(member: &Distribution) -> Result<Distribution> {
    Ok(match member {
        Distribution::Exponential(member) => crate::Gamma::new(1.0, member.rate())?.into(),
        Distribution::Bernoulli(member) => crate::Binomial::new(1.0, member.p())?.into(),
        Distribution::StudentT(member) if member.df() == 1.0 => {
            crate::Cauchy::new(member.location(), member.scale())?.into()
        }
        _ => member.clone(),
    })
}

/// An `operation` on normals, along each axis.
pub(super) fn by_axes(
    p: &DiagonalNormal,
    q: &DiagonalNormal,
    operation: fn(&Normal, &Normal) -> Result<Normal>,
) -> Result<DiagonalNormal> {
    p.view().check_same_space(q.view())?;
    let along = |member: &DiagonalNormal, i: usize| Normal::new(member.mean()[i], member.sd()[i]);
    let axis = |i| operation(&along(p, i)?, &along(q, i)?).map(|it| (it.mean(), it.sd()));
    let (mean, sd): (Vec<f64>, Vec<f64>) = (0..p.dimension()).map(axis).collect::<Result<_>>()?;
    DiagonalNormal::new(&mean, &sd)
}

/// Implements `$trait` for each family from an expression of the two members, and defines
/// `within_family`, which applies it to two [`Distribution`]s of one of those families.
macro_rules! closed_under {
    ($trait:ident::$method:ident; $($(#[$doc:meta])* $family:ident => |$p:ident, $q:ident| $body:expr,)+) => {
        $($(#[$doc])*
        impl $trait for crate::$family {
            fn $method(&self, other: &Self) -> Result<Self> {
                let ($p, $q) = (self, other);
                $body
            }
        })+

        fn within_family(p: &Distribution, q: &Distribution) -> Option<Result<Distribution>> {
            match (p, q) {
                $((Distribution::$family(p), Distribution::$family(q)) => Some(p.$method(q).map(Into::into)),)+
                _ => None,
            }
        }
    };
}
pub(super) use closed_under;
