//! The divergences between categorical distributions that are matrix products.

mod unfactored;

use mutua_densities::{Categorical, Family};
use mutua_numerics::special::{exp_remainder, ln_1p_remainder_given, ln_ratio};
use mutua_numerics::{Kernel, Lanes, Wide, dispatch};

use super::{Care, Embedder, Embedding, Side, Terms, mean};
use crate::Kind;
use crate::pairwise::kernels::PANEL;
use unfactored::Unfactored;

/// How far, as a norm, the rounded probabilities of a member may be from the true ones.
const ROUNDING: f64 = 2.0 * f64::EPSILON;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Sum {
    Kl,
    /// `1 − Σ pᵅ q¹⁻ᵅ`, and for all but the Hellinger distance the factor of `ln Σ pᵅ q¹⁻ᵅ`.
    Overlap {
        order: f64,
        factor: Option<f64>,
    },
}

pub(super) fn embedder(
    members: Vec<&Categorical>,
    kind: Kind,
    tolerance: f64,
) -> Option<Box<dyn Embedder + '_>> {
    let sum = match kind {
        Kind::Kl | Kind::Jeffreys | Kind::CrossEntropy | Kind::Renyi(1.0) => Sum::Kl,
        Kind::Hellinger => Sum::Overlap { order: 0.5, factor: None },
        Kind::Bhattacharyya => Sum::Overlap { order: 0.5, factor: Some(-1.0) },
        Kind::Renyi(order @ 1e-3..=16.0) => {
            Sum::Overlap { order, factor: Some((order - 1.0).recip()) }
        }
        Kind::JensenShannon | Kind::TotalVariation => {
            return Some(Box::new(Unfactored { members, kind, tolerance }));
        }
        _ => return None,
    };
    let may_be_infinite = matches!(sum, Sum::Kl | Sum::Overlap { order: 1.0.., .. });
    let mut supports = Vec::new();
    if may_be_infinite && members.iter().any(|member| member.probabilities().contains(&0.0)) {
        let bits =
            |classes: &[f64]| classes.iter().fold(0, |bits, &p| bits << 1 | u64::from(p > 0.0));
        let word = |word: usize| {
            members
                .iter()
                .map(move |member| {
                    bits(member.probabilities()[64 * word..].chunks(64).next().unwrap_or_default())
                })
                .collect()
        };
        supports = (0..members[0].classes().div_ceil(64)).map(word).collect();
        // A class that has only underflowed is not ruled out, and no other member may seem to be.
        if members.iter().any(|member| member.underflows()) {
            return None;
        }
    }
    Some(Box::new(Members { members, sum, supports, both_ways: kind == Kind::Jeffreys }))
}

/// Writes what the true probabilities exceed the rounded ones by.
fn write_rounding(member: &Categorical, excesses: &mut [f64]) {
    let pairs = member.precise_parameters::<Wide>().into_iter().zip(member.probabilities());
    excesses
        .iter_mut()
        .zip(pairs)
        .for_each(|(excess, (precise, &rounded))| *excess = (precise - rounded).into());
}

struct Members<'a> {
    members: Vec<&'a Categorical>,
    sum: Sum,
    /// For each run of 64 classes, which of them can occur in each member. Empty if it cannot matter.
    supports: Vec<Vec<u64>>,
    both_ways: bool,
}

impl Embedder for Members<'_> {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        // Of all the rows, so that it is 0 only where they all are.
        let mut centre = mean(rows.iter().map(|&row| self.members[row].probabilities())).into_vec();
        centre.resize(centre.len().next_multiple_of(PANEL), 1.0);
        Box::new(About { all: self, centre, care })
    }
}

struct About<'a> {
    all: &'a Members<'a>,
    /// Padded to whole lanes with ones, as each member is, so that the padding adds nothing.
    centre: Vec<f64>,
    care: Care,
}

impl About<'_> {
    fn centred(
        &self,
        member: &Categorical,
        side: Side,
        scratch: &mut [Vec<f64>; 2],
        features: &mut [f64],
    ) -> Terms {
        let [high, low] = scratch;
        high[..features.len()].copy_from_slice(member.probabilities());
        let (sum, centre) = (self.all.sum, &self.centre);
        let mut terms = dispatch(Centred { sum, side, centre, high, low: None, features });
        let power = if let Sum::Overlap { order, .. } = sum { order.max(1.0) } else { 1.0 };
        if self.care == Care::Thorough && terms.size < 1e-3 {
            // This near the centre, the rounding of the probabilities themselves would show.
            write_rounding(member, low);
            terms = dispatch(Centred { sum, side, centre, high, low: Some(low), features });
            terms.error += 1e-30 * terms.size;
        } else {
            terms.slack += power * ROUNDING * (1.0 + terms.size);
            terms.error += power * ROUNDING * (terms.size + terms.offset.abs());
        }
        terms
    }
}

impl Embedding for About<'_> {
    fn width(&self) -> usize {
        self.all.members[0].classes()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        let mut scratch = [1.0, 0.0].map(|padding| vec![padding; self.centre.len()]);
        for ((&member, features), terms) in
            members.iter().zip(features.chunks_mut(self.width())).zip(terms)
        {
            let member = self.all.members[member];
            *terms = if member.underflows() {
                Terms::UNKNOWN
            } else {
                self.centred(member, side, &mut scratch, features)
            };
        }
    }

    fn mark_infinite(&self, row: usize, first: usize, values: &mut [f64]) {
        for supports in &self.all.supports {
            let own = supports[row];
            let watched = if self.all.both_ways { u64::MAX } else { own };
            for (value, theirs) in values.iter_mut().zip(&supports[first..]) {
                *value = if (own ^ theirs) & watched == 0 { *value } else { f64::INFINITY };
            }
        }
    }

    fn ceiling(&self) -> f64 {
        match self.all.sum {
            Sum::Overlap { order: ..1.0, factor: Some(_) } => 1.0,
            _ => f64::INFINITY,
        }
    }

    fn transform(&self, values: &mut [f64]) {
        match self.all.sum {
            Sum::Kl => {}
            Sum::Overlap { factor: Some(factor), .. } => dispatch(FromOverlap { factor, values }),
            Sum::Overlap { factor: None, .. } => {
                values.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0))
            }
        }
    }
}

/// One member's features and terms about the centre `r`, from its probabilities `high + low`.
struct Centred<'a> {
    sum: Sum,
    side: Side,
    centre: &'a [f64],
    high: &'a [f64],
    low: Option<&'a [f64]>,
    features: &'a mut [f64],
}

impl Kernel for Centred<'_> {
    type Output = Terms;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Terms {
        let (mut offset, mut magnitude, mut square) = (L::zero(), L::zero(), L::zero());
        for (index, features) in self.features.chunks_mut(L::LEN).enumerate() {
            let (p, r) =
                (L::load(&self.high[index * L::LEN..]), L::load(&self.centre[index * L::LEN..]));
            let (absent, outside) = (p.is_zero(), r.is_zero());
            // The logarithm of a zero is slow, and is not used.
            let unused = absent | outside;
            let (mut gap, mut ln) =
                (p - r, ln_ratio(L::select(unused, L::one(), p), L::select(unused, L::one(), r)));
            if let Some(low) = self.low {
                let low = L::load(&low[index * L::LEN..]);
                (gap, ln) = (gap + low, ln + low / p);
            }
            let relative = gap / r;
            // Each case gives its term of the offset, that term for p = 0 and over p for r = 0, and
            // the feature without the weight r that a row's has.
            let (term, if_absent, if_outside, feature) = match (self.sum, self.side) {
                (Sum::Overlap { order, .. }, side) => {
                    let power = if side == Side::Row { order } else { 1.0 - order };
                    let term =
                        ln_1p_remainder_given(relative, ln) * power - exp_remainder(ln * power);
                    let feature = L::select(absent, -L::one(), (ln * power).exp_m1());
                    (term, 1.0 - power, power, if side == Side::Row { feature } else { -feature })
                }
                (_, Side::Row) => (
                    relative * ln - ln_1p_remainder_given(relative, ln),
                    1.0,
                    f64::INFINITY,
                    relative,
                ),
                // If q is 0 where p is too, the class adds nothing; if not, the entry is marked infinite.
                (_, Side::Column) => (
                    ln_1p_remainder_given(relative, ln),
                    -1.0,
                    1.0,
                    L::select(absent, L::zero(), -ln),
                ),
            };
            let term =
                L::select(absent, r * if_absent, L::select(outside, p * if_outside, r * term));
            let feature = L::select(outside, L::zero(), feature);
            (offset, magnitude, square) =
                (offset + term, magnitude + term.abs(), (r * feature).mul_add(feature, square));
            (if self.side == Side::Row { r * feature } else { feature }).store_truncated(features);
        }
        let size = square.sum().sqrt();
        // Near order 1 the two parts of an overlap's term cancel, and each is about the size squared.
        let parts = if self.sum == Sum::Kl { 0.0 } else { size * size.min(1.0) };
        let rounding = 8.0 * f64::EPSILON;
        Terms {
            offset: offset.sum(),
            size,
            slack: rounding * size,
            error: rounding * (magnitude.sum() + parts),
        }
    }
}

struct FromOverlap<'a> {
    factor: f64,
    values: &'a mut [f64],
}

impl Kernel for FromOverlap<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for values in self.values.chunks_mut(L::LEN) {
            let sum = L::load_padded(values);
            L::select(sum.above(f64::MAX), sum, (-sum).ln_1p() * self.factor)
                .store_truncated(values);
        }
    }
}
