//! The Jensen–Shannon divergence and the total variation of categorical distributions, whose terms
//! do not factor into one of the row and one of the column.

use std::f64::consts::LN_2;

use mutua_numerics::special::mass_divergence;
use mutua_numerics::{Lanes, Tracked, outlined};

use super::{ROUNDING, write_rounding};
use crate::Kind;
use crate::pairwise::embedding::{Care, Embedder, Embedding, Side, Terms};
use crate::pairwise::kernels::{Pairing, Rule, Tile};
use crate::pairwise::operands::Operands;

pub(super) struct Unfactored<'a> {
    pub(super) members: &'a Operands<'a>,
    pub(super) kind: Kind,
    pub(super) tolerance: f64,
}

impl Embedder for Unfactored<'_> {
    fn about(&self, _rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        Box::new(Halves { all: self, care })
    }
}

/// The features are half of each probability and, if thorough, then half of each one's rounding error.
struct Halves<'a> {
    all: &'a Unfactored<'a>,
    care: Care,
}

impl Embedding for Halves<'_> {
    fn width(&self) -> usize {
        self.all.members.rows.width() * if self.care == Care::Thorough { 2 } else { 1 }
    }

    fn embed(&self, _side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        for ((&member, features), terms) in
            members.iter().zip(features.chunks_mut(self.width())).zip(terms)
        {
            let (rounded, excesses) = features.split_at_mut(self.all.members.rows.width());
            rounded.copy_from_slice(&self.all.members.parameters(member));
            if self.care == Care::Thorough {
                write_rounding(self.all.members, member, rounded, excesses);
            }
            features.iter_mut().for_each(|feature| *feature *= 0.5);
            match (self.all.kind, self.care) {
                (_, Care::Thorough) => {}
                (Kind::JensenShannon, _) => {
                    let present = features.iter().filter(|&&half| half > 0.0);
                    terms.offset = present.map(|half| half * (2.0 * half).ln()).sum();
                    terms.error = 2.0 * ROUNDING * (1.0 - terms.offset);
                }
                _ => terms.error = 0.5 * ROUNDING,
            }
        }
    }

    fn combine(&self, tile: Tile<'_, '_>) {
        match (self.all.kind, self.care) {
            (_, Care::Thorough) => tile.evaluate(self, self.all.tolerance),
            (Kind::JensenShannon, _) => tile.sum::<MixedEntropy, 2>(),
            _ => tile.sum::<Distance, 4>(),
        }
    }

    fn is_product(&self) -> bool {
        false
    }

    fn transform(&self, values: &mut [f64]) {
        // Rounding must not take disjoint members past the bound.
        let largest = if self.all.kind == Kind::JensenShannon { LN_2 } else { 1.0 };
        values.iter_mut().for_each(|value| *value = value.clamp(0.0, largest));
    }
}

/// The thorough sum: it is slower, but its terms are positive and know the exact gaps.
impl Pairing for Halves<'_> {
    fn entry<L: Lanes>(&self, p: &[Tracked<L>], q: &[Tracked<L>]) -> Tracked<L> {
        outlined!(L, {
            let (classes, mut sum, mut distance) = (p.len() / 2, L::zero(), L::zero());
            for k in 0..classes {
                let (from, to) = (p[k].value, q[k].value);
                let gap = (to - from) + (q[classes + k].value - p[classes + k].value);
                distance += gap.abs();
                if self.all.kind == Kind::JensenShannon {
                    let middle = (from + to) * 0.5;
                    sum += mass_divergence(from, middle, gap * 0.5)
                        + mass_divergence(to, middle, gap * -0.5);
                }
            }
            let (value, slope) = if self.all.kind == Kind::JensenShannon {
                (sum, sum.sqrt())
            } else {
                (distance, L::one())
            };
            let rounding = ROUNDING * (8.0 + (classes as f64).sqrt());
            Tracked { value, error: value * rounding + slope * (ROUNDING * ROUNDING) }
        })
    }
}

/// `|p − q| / 2`.
struct Distance;

impl Rule for Distance {
    #[inline(always)]
    fn add<L: Lanes>(sum: L, of_row: L, of_column: L) -> L {
        sum + (of_row - of_column).abs()
    }
}

/// `−m ln m` for the mean `m` of `p` and `q`.
struct MixedEntropy;

impl Rule for MixedEntropy {
    #[inline(always)]
    fn add<L: Lanes>(sum: L, of_row: L, of_column: L) -> L {
        let mean = of_row + of_column;
        (-mean).mul_add((mean + f64::MIN_POSITIVE).ln(), sum)
    }
}
