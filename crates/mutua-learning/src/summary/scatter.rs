//! The weighted mean and scatter of one variable.

use mutua_numerics::Lanes;

use super::batch::lane_weights;
use super::total::Total;

/// Sums of squares are taken about a trial centre. While the centre's own offset makes up more than
/// this share of them, it is moved to the mean and they are taken again.
pub(crate) const MAX_CANCELLED: f64 = 0.9;

/// Each move of a trial centre gains sixteen digits, so this many cross the range of `f64`.
pub(crate) const MAX_RECENTRINGS: usize = 40;

/// `Σ w`, the weighted mean of `x`, and `Σ w (x − mean)²`.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Scatter {
    pub(crate) weight: Total,
    pub(crate) mean: Total,
    pub(crate) squares: Total,
}

impl Scatter {
    /// Of `scale` times each of `values`, which must not be empty.
    #[inline(always)]
    pub(crate) fn of<L: Lanes>(values: &[f64], scale: f64, weights: Option<&[f64]>) -> Self {
        let (mut centre, mut scatter) = (values[0] * scale, Self::default());
        for _ in 0..MAX_RECENTRINGS {
            // The last, short block is kept out of the loop, whose sums then stay in registers.
            let (mut sums, whole) = ([L::zero(); 3], values.len() - values.len() % L::LEN);
            for start in (0..whole).step_by(L::LEN) {
                let weight = match weights {
                    Some(weights) => L::load(&weights[start..]),
                    None => L::one(),
                };
                add_powers(&mut sums, weight, L::load(&values[start..]) * scale - centre);
            }
            if whole < values.len() {
                let weight = lane_weights::<L>(weights, whole, values.len());
                add_powers(&mut sums, weight, L::load_padded(&values[whole..]) * scale - centre);
            }
            let (weight, first, second) = (sums[0].sum(), sums[1].sum(), sums[2].sum());
            let offset = if weight > 0.0 { first / weight } else { 0.0 };
            let squares = second - first * offset;
            scatter = Self {
                weight: weight.into(),
                mean: Total::from(centre) + offset,
                squares: if squares < 0.0 { 0.0 } else { squares }.into(),
            };
            let moves = first * offset > MAX_CANCELLED * second && centre + offset != centre;
            if !moves {
                break;
            }
            centre += offset;
        }
        scatter
    }

    /// Takes in `other`, whose weight is negative if it is being taken out.
    pub(crate) fn merge(&mut self, other: &Self) {
        let (own, added) = (self.weight.value(), other.weight.value());
        if own == 0.0 {
            *self = *other;
        } else if added != 0.0 {
            self.weight += other.weight;
            let (total, gap) = (self.weight.value(), (other.mean - self.mean).value());
            let (from_own, to_other) = (gap * (added / total), gap * (own / total));
            self.mean = self.mean.between(from_own, to_other, other.mean);
            self.squares += other.squares + own * from_own * gap;
        }
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.weight = self.weight.scaled(factor);
        self.squares = self.squares.scaled(factor);
    }

    /// Multiplies the variable by a power of two.
    pub(crate) fn stretch(&mut self, factor: f64) {
        self.mean = self.mean.scaled(factor);
        self.squares = self.squares.scaled(factor).scaled(factor);
    }

    pub(crate) fn variance(&self) -> f64 {
        self.squares.value() / self.weight.value()
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.weight.is_size() && self.mean.is_finite() && self.squares.is_size()
    }
}

/// Adds `weight` times the powers 0, 1 and 2 of `gap`.
#[inline(always)]
fn add_powers<L: Lanes>(sums: &mut [L; 3], weight: L, gap: L) {
    *sums = [sums[0] + weight, weight.mul_add(gap, sums[1]), (weight * gap).mul_add(gap, sums[2])];
}
