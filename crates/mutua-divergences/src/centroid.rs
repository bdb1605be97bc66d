//! The member of an exponential family that is nearest, on average, to several others.

use mutua_core::parallel::map_indices;
use mutua_core::{Error, Result};
use mutua_densities::Family;
use mutua_densities::internal::Precision;
use mutua_numerics::{Numbers, Real, Scalar, Tracked, Wide};

mod jeffreys;

/// The `c` that minimises `Σ wᵢ KL(c ‖ pᵢ)`: the mean of the natural parameters, which is the
/// normalised geometric mean of the densities. Without `weights`, all count equally. In learning
/// it is the mode of the consensus.
///
/// ```
/// use mutua_divergences::densities::Normal;
/// use mutua_divergences::{left_centroid, right_centroid};
///
/// let members = [Normal::new(-3.0, 4.0)?, Normal::new(3.0, 4.0)?];
/// assert_eq!(left_centroid(&members, None)?, Normal::new(0.0, 4.0)?);
/// assert_eq!(right_centroid(&members, None)?, Normal::new(0.0, 5.0)?);
/// # Ok::<(), mutua_divergences::Error>(())
/// ```
///
/// # Errors
/// The members are not of one exponential family; the weights are not one for each, finite, and
/// non-negative with a positive sum; or no member has a finite divergence from them all.
pub fn left_centroid<F: Family>(members: &[F], weights: Option<&[f64]>) -> Result<F> {
    let members = Weighted::new(members, weights)?;
    members.member(&members.centroid(Side::Left)?)
}

/// The `c` that minimises `Σ wᵢ KL(pᵢ ‖ c)`: the mean of the expectation parameters, which matches
/// the moments of the mixture. In learning it is the mode of the population.
///
/// # Errors
/// As for [`left_centroid`].
pub fn right_centroid<F: Family>(members: &[F], weights: Option<&[f64]>) -> Result<F> {
    let members = Weighted::new(members, weights)?;
    members.member(&members.centroid(Side::Right)?)
}

/// The `c` that minimises `Σ wᵢ (KL(c ‖ pᵢ) + KL(pᵢ ‖ c))`, to a Fisher–Rao distance of 1e-12.
///
/// That sum is a constant plus `KL(c ‖ left) + KL(right ‖ c)` for the other two centroids, so the
/// search does not depend on the number of members.
///
/// # Errors
/// As for [`left_centroid`], or the search does not settle.
pub fn jeffreys_centroid<F: Family>(members: &[F], weights: Option<&[f64]>) -> Result<F> {
    let members = Weighted::new(members, weights)?;
    let (left, right) = (members.centroid(Side::Left)?, members.centroid(Side::Right)?);
    members.member(&jeffreys::minimise(members.0[0].0, &left, &right)?)
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

/// The members that count, at least one, with their weights.
struct Weighted<'a, F>(Vec<(&'a F, f64)>);

impl<'a, F: Family> Weighted<'a, F> {
    fn new(members: &'a [F], weights: Option<&[f64]>) -> Result<Self> {
        let given = weights.unwrap_or_default();
        if weights.is_some() && given.len() != members.len() {
            return Err(Error::InvalidInput(format!(
                "there are {} members, but {} weights",
                members.len(),
                given.len()
            )));
        }
        if let Some(&weight) = given.iter().find(|weight| !(0.0..f64::INFINITY).contains(*weight)) {
            return Err(Error::invalid_parameter("weight", "non-negative and finite", weight));
        }
        let weights = given.iter().copied().chain(std::iter::repeat(1.0));
        let counted: Vec<_> =
            members.iter().zip(weights).filter(|&(_, weight)| weight > 0.0).collect();
        let Some(&(first, _)) = counted.first() else {
            return Err(Error::InvalidInput(
                "a centroid needs a member with a positive weight".into(),
            ));
        };
        if let Some((other, _)) = counted.iter().find(|(other, _)| !first.is_same_family(other)) {
            let (first, other) = (first.name(), other.name());
            return Err(Error::InvalidInput(format!(
                "a centroid needs one family of one size, but has a `{first}` and a `{other}`"
            )));
        }
        if first.natural_parameters(&first.precise_parameters::<Wide>()).is_none()
            || !first.has_fixed_support()
        {
            return Err(Error::InvalidInput(format!(
                "a centroid needs an exponential family, which `{}` is not",
                first.name()
            )));
        }
        Ok(Self(counted))
    }

    /// Its parameters: from `f64` if their rounding bounds are small, and else from extended precision.
    fn centroid(&self, side: Side) -> Result<Numbers<Wide>> {
        let is_sharp = |entry: &Tracked| entry.error <= 1e-13 * entry.value.abs();
        let quick = self.mean::<Tracked>(side).filter(|found| found.iter().all(is_sharp));
        let found =
            quick.map(|found| found.iter().map(|entry| Wide::constant(entry.value)).collect());
        let found = found.or_else(|| {
            Some(self.mean::<Tracked<Wide>>(side)?.iter().map(|entry| entry.value).collect())
        });
        found.filter(|found: &Numbers<Wide>| found.iter().all(|entry| entry.is_finite())).ok_or_else(|| {
            Error::Undefined("there is no centroid, since no member of the family has a finite divergence from all of these".into())
        })
    }

    fn mean<R: Precision>(&self, side: Side) -> Option<Numbers<R>> {
        const RUN: usize = 256;
        let add = |mut sums: Numbers<R>, terms: Numbers<R>| {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            sums
        };
        // The weight rides along as a last entry.
        let term = |&(member, weight): &(&F, f64)| {
            let parameters = member.precise_parameters::<R>();
            let entries = if side == Side::Left {
                member.natural_parameters(&parameters)
            } else {
                member.expectation_parameters(&parameters)
            };
            Some(entries?.into_iter().chain([R::one()]).map(|entry| entry * weight).collect())
        };
        let of_run = |run: usize| {
            let mut terms = self.0[run * RUN..].iter().take(RUN).map(term);
            let first = terms.next()??;
            terms.try_fold(first, |sums, terms| Some(add(sums, terms?)))
        };
        let runs: Vec<_> =
            map_indices(self.0.len().div_ceil(RUN), of_run).into_iter().collect::<Option<_>>()?;
        let mut sums = runs.into_iter().reduce(add)?;
        let (total, like) = (sums.pop()?, self.0[0].0);
        sums.iter_mut().for_each(|sum| *sum = *sum / total);
        if side == Side::Left {
            like.parameters_from_natural(&sums)
        } else {
            like.parameters_from_expectation(&sums)
        }
    }

    fn member(&self, parameters: &[Wide]) -> Result<F> {
        self.0[0]
            .0
            .with_parameters(&parameters.iter().map(|entry| entry.to_f64()).collect::<Numbers>())
    }
}
