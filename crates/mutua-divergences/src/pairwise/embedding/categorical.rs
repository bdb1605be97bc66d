//! The divergences between categorical distributions that are matrix products.

mod unfactored;

use mutua_core::parallel::map_indices;
use mutua_densities::Precision;
use mutua_numerics::special::{exp_remainder, ln_1p_remainder_given, ln_ratio};
use mutua_numerics::{Kernel, Lanes, Tracked, Wide, dispatch};

use super::{Care, Embedder, Embedding, Side, Terms, mean};
use crate::Kind;
use crate::pairwise::kernels::PANEL;
use crate::pairwise::operands::Operands;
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

pub(super) fn embedder<'a>(
    members: &'a Operands<'a>,
    kind: Kind,
    tolerance: f64,
) -> Option<Box<dyn Embedder + 'a>> {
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
    let supports = if may_be_infinite { supports(members) } else { Vec::new() };
    // A class that has only underflowed is not ruled out, and no other member may seem to be.
    if !supports.is_empty() && (0..members.len()).any(|member| members.underflows(member)) {
        return None;
    }
    Some(Box::new(Members { members, sum, supports, both_ways: kind == Kind::Jeffreys }))
}

/// For each run of 64 classes, which of them can occur in each member; or nothing, if all can.
fn supports(members: &Operands<'_>) -> Vec<Vec<u64>> {
    let bits = |classes: &[f64]| classes.iter().fold(0, |bits, &p| bits << 1 | u64::from(p > 0.0));
    let mut scratch = Vec::new();
    let has_zero =
        |member| members.row(member, &mut scratch).iter().fold(false, |any, &p| any | (p == 0.0));
    if !(0..members.len()).any(has_zero) {
        return Vec::new();
    }
    let of_member = |member| members.parameters(member).chunks(64).map(bits).collect();
    let words: Vec<Vec<u64>> = map_indices(members.len(), of_member);
    (0..words[0].len()).map(|word| words.iter().map(|own| own[word]).collect()).collect()
}

/// Writes what a member's true probabilities exceed the `rounded` ones by.
fn write_rounding(all: &Operands<'_>, member: usize, rounded: &[f64], excesses: &mut [f64]) {
    let member = all.member(member);
    let precise = Tracked::<Wide>::formulas(member.view());
    for ((excess, precise), &rounded) in excesses.iter_mut().zip(precise.parameters()).zip(rounded)
    {
        *excess = (precise.value - rounded).into();
    }
}

struct Members<'a> {
    members: &'a Operands<'a>,
    sum: Sum,
    /// See [`supports`]. It is also empty if it cannot matter.
    supports: Vec<Vec<u64>>,
    both_ways: bool,
}

impl Embedder for Members<'_> {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        // Of all the rows, so that it is 0 only where they all are.
        let mut centre = mean(rows.iter().map(|&row| self.members.parameters(row))).into_vec();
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
        member: usize,
        side: Side,
        [high, low, spare]: &mut [Vec<f64>; 3],
        features: &mut [f64],
    ) -> Terms {
        high[..features.len()].copy_from_slice(self.all.members.row(member, spare));
        let (sum, centre) = (self.all.sum, &self.centre);
        let mut terms = dispatch(Centred { sum, side, centre, high, low: None, features });
        let power = if let Sum::Overlap { order, .. } = sum { order.max(1.0) } else { 1.0 };
        if self.care == Care::Thorough && terms.size < 1e-3 {
            // This near the centre, the rounding of the probabilities themselves would show.
            write_rounding(self.all.members, member, high, low);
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
        self.all.members.rows.width()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        let mut scratch = [1.0, 0.0, 0.0].map(|padding| vec![padding; self.centre.len()]);
        for ((&member, features), terms) in
            members.iter().zip(features.chunks_mut(self.width())).zip(terms)
        {
            *terms = if self.all.members.underflows(member) {
                Terms::UNKNOWN
            } else {
                self.centred(member, side, &mut scratch, features)
            };
        }
    }

    fn is_product(&self) -> bool {
        self.all.sum == Sum::Kl && self.all.supports.is_empty()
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
