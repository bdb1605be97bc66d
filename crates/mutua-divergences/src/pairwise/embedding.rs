//! Members as vectors of features, from which a whole tile of entries follows at once.
//!
//! In an exponential family, for any member `r`,
//! `KL(p ‖ q) = KL(p ‖ r) + KL(r ‖ q) + (ηₚ − ηᵣ) · (θᵣ − θ_q)`. The three terms are no larger than
//! the divergences from `r`, so a central `r` loses few digits, wherever the members are.

mod categorical;
mod diagonal;
mod exponential;
mod normal;
mod overlap;

use mutua_densities::Pooling;
use mutua_numerics::Numbers;

use super::kernels::Tile;
use super::operands::Operands;
use crate::{Divergence, Kind};

/// Which argument of the divergence a member is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Row,
    Column,
}

/// Whether features that cancel are worth finding again in extended precision.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    Quick,
    Thorough,
}

/// What a member brings to its entries besides its features. The error of an entry is at most
/// `size · slack′ + slack · size′ + error + error′`, where the primes mark the other member's.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Terms {
    /// It is added to each entry.
    pub(super) offset: f64,
    /// A norm of the features.
    pub(super) size: f64,
    /// The same norm of their errors.
    pub(super) slack: f64,
    /// The error of the offset.
    pub(super) error: f64,
}

impl Terms {
    /// For a member whose entries must all be found by single calls.
    const UNKNOWN: Self = Self { offset: f64::NAN, size: 0.0, slack: 0.0, error: 0.0 };

    /// The largest of each bound among `all`, or NaN if one is.
    pub(super) fn worst(all: &[Self]) -> Self {
        let larger = |most: f64, own: f64| if own > most || own.is_nan() { own } else { most };
        all.iter().fold(Self::default(), |most, own| Self {
            offset: 0.0,
            size: larger(most.size, own.size),
            slack: larger(most.slack, own.slack),
            error: larger(most.error, own.error),
        })
    }
}

/// Members are numbered with the rows first, and then the columns unless those are the rows.
pub(super) trait Embedding: Sync {
    /// How many features a member has.
    fn width(&self) -> usize;

    /// Writes the features of the `members`, one member after another, and their terms.
    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]);

    fn combine(&self, tile: Tile<'_, '_>) {
        tile.multiply();
    }

    /// Whether every entry is just its two offsets plus the product of its features.
    fn is_product(&self) -> bool {
        true
    }

    /// Marks the infinite entries of the member `row` against the members from `first` on.
    fn mark_infinite(&self, _row: usize, _first: usize, _values: &mut [f64]) {}

    /// A number from which [`transform`](Self::transform) subtracts the sums.
    fn ceiling(&self) -> f64 {
        f64::INFINITY
    }

    /// Turns sums into entries.
    fn transform(&self, _values: &mut [f64]) {}
}

/// Makes the embedding that suits some rows.
pub(super) trait Embedder: Sync {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_>;

    /// Whether another choice of rows gives another embedding.
    fn has_centre(&self) -> bool {
        true
    }
}

/// The embedder for this divergence of members of one family, if it has one.
pub(super) fn embedder<'a>(
    all: &'a Operands<'a>,
    divergence: Divergence,
) -> Option<Box<dyn Embedder + 'a>> {
    let (kind, tolerance) = (divergence.kind(), divergence.tolerance().relative());
    // The bounds leave out a few roundings, which matter only at the very tightest tolerances.
    if tolerance < 1e-13 {
        return None;
    }
    let is_kl = matches!(kind, Kind::Kl | Kind::Jeffreys | Kind::CrossEntropy | Kind::Renyi(1.0));
    let found: Box<dyn Embedder> = match all.like().facts().pooling {
        Pooling::Categorical => categorical::embedder(all, kind, tolerance)?,
        pooling if !is_kl => return overlap::embedder(all, pooling, kind, tolerance),
        Pooling::MultivariateNormal => Box::new(normal::Normals { all, tolerance }),
        Pooling::DiagonalNormal => Box::new(diagonal::Diagonals(all)),
        _ => exponential::embedder(all)?,
    };
    Some(match kind {
        Kind::Jeffreys => Box::new(Jeffreys(found)),
        Kind::CrossEntropy => Box::new(CrossEntropy(found, all)),
        _ => found,
    })
}

/// Up to 32 of the `rows`, evenly spaced. A centre need only be roughly central.
fn sample(rows: &[usize]) -> impl Iterator<Item = usize> + Clone {
    rows.iter().copied().step_by(rows.len().div_ceil(32).max(1))
}

/// The mean of some vectors, which is exact if they are all equal.
fn mean<V: AsRef<[f64]>>(mut vectors: impl Iterator<Item = V>) -> Numbers {
    let Some(first) = vectors.next() else { return Numbers::new() };
    let (first, mut count) = (first.as_ref(), 1.0);
    let mut sums = vec![0.0; first.len()];
    for vector in vectors {
        sums.iter_mut()
            .zip(vector.as_ref().iter().zip(first))
            .for_each(|(sum, (entry, first))| *sum += entry - first);
        count += 1.0;
    }
    first.iter().zip(sums).map(|(first, sum)| first + sum / count).collect()
}

/// KL in both directions: each member has the features of both sides.
struct Jeffreys<T>(T);

impl Embedder for Jeffreys<Box<dyn Embedder + '_>> {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        Box::new(Jeffreys(self.0.about(rows, care)))
    }
}

impl Embedding for Jeffreys<Box<dyn Embedding + '_>> {
    fn width(&self) -> usize {
        2 * self.0.width()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        let width = self.0.width();
        let (mut half, mut own) = (vec![0.0; members.len() * width], terms.to_vec());
        for role in [Side::Row, Side::Column] {
            self.0.embed(role, members, &mut half, &mut own);
            let start = if role == side { 0 } else { width };
            for (features, half) in features.chunks_mut(2 * width).zip(half.chunks(width)) {
                features[start..][..width].copy_from_slice(half);
            }
            for (sum, own) in terms.iter_mut().zip(&own) {
                (sum.offset, sum.error) = (sum.offset + own.offset, sum.error + own.error);
                (sum.size, sum.slack) = (sum.size.hypot(own.size), sum.slack.hypot(own.slack));
            }
        }
    }

    fn is_product(&self) -> bool {
        self.0.is_product()
    }

    fn mark_infinite(&self, row: usize, first: usize, values: &mut [f64]) {
        self.0.mark_infinite(row, first, values);
    }
}

/// KL plus the row's entropy.
struct CrossEntropy<'a, T>(T, &'a Operands<'a>);

impl Embedder for CrossEntropy<'_, Box<dyn Embedder + '_>> {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        Box::new(CrossEntropy(self.0.about(rows, care), self.1))
    }
}

impl Embedding for CrossEntropy<'_, Box<dyn Embedding + '_>> {
    fn width(&self) -> usize {
        self.0.width()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        self.0.embed(side, members, features, terms);
        for (terms, &member) in terms.iter_mut().zip(members).filter(|_| side == Side::Row) {
            *terms = self.1.member(member).view().entropy().map_or(Terms::UNKNOWN, |entropy| {
                let error = terms.error + entropy.error + f64::EPSILON * terms.offset;
                Terms { offset: terms.offset + entropy.value, error, ..*terms }
            });
        }
    }

    fn is_product(&self) -> bool {
        self.0.is_product()
    }

    fn mark_infinite(&self, row: usize, first: usize, values: &mut [f64]) {
        self.0.mark_infinite(row, first, values);
    }
}
