//! Bregman centroids: the member of an exponential family that is nearest, on average, to several others.

mod jeffreys;

use mutua_core::parallel::map_indices;
use mutua_core::{Error, Result};
use mutua_densities::{Family, Formulas, Members, MembersView, Precision, RowError};
use mutua_numerics::{Numbers, Real, Scalar, Tracked, Wide, add_multiple};

use crate::clustering::Direction;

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
    Direction::Consensus.centroid(&Members::of(members)?, weights)
}

/// The `c` that minimises `Σ wᵢ KL(pᵢ ‖ c)`: the mean of the expectation parameters, which matches
/// the moments of the mixture. In learning it is the mode of the population.
///
/// # Errors
/// As for [`left_centroid`].
pub fn right_centroid<F: Family>(members: &[F], weights: Option<&[f64]>) -> Result<F> {
    Direction::Population.centroid(&Members::of(members)?, weights)
}

/// The `c` that minimises `Σ wᵢ (KL(c ‖ pᵢ) + KL(pᵢ ‖ c))`, to a Fisher–Rao distance of 1e-12.
///
/// That sum is a constant plus `KL(c ‖ left) + KL(right ‖ c)` for the other two centroids, so the
/// search does not depend on the number of members.
///
/// # Errors
/// As for [`left_centroid`], or the search does not settle.
pub fn jeffreys_centroid<F: Family>(members: &[F], weights: Option<&[f64]>) -> Result<F> {
    jeffreys_centroid_of(&Members::of(members)?, weights)
}

/// The [`jeffreys_centroid`] of [`Members`].
///
/// # Errors
/// As there.
pub fn jeffreys_centroid_of<F: Family>(
    members: &Members<'_, F>,
    weights: Option<&[f64]>,
) -> Result<F> {
    let (view, rows) = (members.view(), counted_rows(members.view(), weights)?);
    let (left, right) = (
        centroid(view, &rows, Direction::Consensus)?,
        centroid(view, &rows, Direction::Population)?,
    );
    members.like().with_parameters(&rounded(&jeffreys::minimise(view.like(), &left, &right)?))
}

/// A row, and its weight.
pub(crate) type Weighted = (usize, f64);

/// The rows that have weight, with their shares of it, once they are known to have centroids.
pub(crate) fn counted_rows(
    members: MembersView<'_>,
    weights: Option<&[f64]>,
) -> Result<Vec<Weighted>> {
    members.check_one_family().map_err(RowError::into_error)?;
    let like = members.like();
    if Tracked::<f64>::formulas(like).natural().is_none() || !like.has_fixed_support() {
        let name = like.name();
        return Err(Error::InvalidInput(format!(
            "a centroid needs an exponential family, which `{name}` is not"
        )));
    }
    Ok(members.shares(weights)?.into_iter().enumerate().filter(|row| row.1 > 0.0).collect())
}

pub(crate) fn rounded(parameters: &[impl Scalar]) -> Vec<f64> {
    parameters.iter().map(|entry| entry.to_f64()).collect()
}

/// The parameters of the centroid of some `rows`: from `f64` if their rounding bounds are small, and
/// else from extended precision.
pub(crate) fn centroid(
    members: MembersView<'_>,
    rows: &[Weighted],
    direction: Direction,
) -> Result<Vec<Wide>> {
    /// The rounding accepted, relative to each parameter or as a Fisher–Rao distance.
    const ACCURACY: f64 = 1e-13;
    let is_sharp = |found: &Formulas<'_, Tracked>| {
        let moved = |by: f64| {
            let entries = found.parameters().iter().map(|x| Tracked::exact(x.value + by * x.error));
            found.at(&entries.collect::<Numbers<Tracked>>())
        };
        found.parameters().iter().all(|entry| entry.error <= ACCURACY * entry.value.abs())
            || moved(0.0)
                .kl(&moved(1.0))
                .is_some_and(|kl| 2.0 * (kl.value + kl.error) < ACCURACY.square())
    };
    let found: Option<Vec<Wide>> = match mean::<Tracked>(members, rows, direction).filter(is_sharp)
    {
        Some(quick) => Some(quick.parameters().iter().map(|entry| entry.value.into()).collect()),
        None => mean::<Tracked<Wide>>(members, rows, direction)
            .map(|found| found.parameters().iter().map(|entry| entry.value).collect()),
    };
    found.filter(|found| found.iter().all(|entry| entry.is_finite())).ok_or_else(|| {
        Error::Undefined("there is no centroid, since no member of the family has a finite divergence from all of these".into())
    })
}

fn mean<'a, R: Precision>(
    members: MembersView<'a>,
    rows: &[Weighted],
    direction: Direction,
) -> Option<Formulas<'a, R>> {
    let mut sums = sums::<R>(members, rows, direction)?;
    let total = sums.pop()?;
    sums.iter_mut().for_each(|sum| *sum = *sum / total);
    direction.member(&R::formulas(members.like()), &sums)
}

/// The weighted sums of the coordinates and then of the weights, by pairwise summation.
fn sums<R: Precision>(
    members: MembersView<'_>,
    rows: &[Weighted],
    direction: Direction,
) -> Option<Vec<R>> {
    /// Up to this many rows are added in turn, and up to this many on one thread.
    const IN_TURN: usize = 32;
    const ON_ONE_THREAD: usize = 512;
    if rows.len() > IN_TURN {
        let (first, second) = rows.split_at(rows.len() / 2);
        let half = |index: usize| sums::<R>(members, [first, second][index], direction);
        let mut halves =
            if rows.len() > ON_ONE_THREAD { map_indices(2, half) } else { vec![half(0), half(1)] };
        let (second, mut first) = (halves.pop()??, halves.pop()??);
        first.iter_mut().zip(second).for_each(|(sum, term)| *sum += term);
        return Some(first);
    }
    let (like, mut sums, mut total) = (R::formulas(members.like()), Vec::new(), R::zero());
    for &(row, weight) in rows {
        let given = || {
            like.at(&members.parameters(row).into_iter().map(R::constant).collect::<Numbers<R>>())
        };
        let coordinates =
            direction.coordinates(&members.original(row).map_or_else(given, R::formulas))?;
        sums.resize(coordinates.len(), R::zero());
        add_multiple(&mut sums, R::constant(weight), &coordinates);
        total += R::constant(weight);
    }
    sums.push(total);
    Some(sums)
}
