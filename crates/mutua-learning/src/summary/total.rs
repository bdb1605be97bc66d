//! Running totals, and the weighted mean and scatter of one variable.

use std::ops::{Add, AddAssign, Sub};

use mutua_numerics::{DoubleDouble, Lanes, Wide};

use super::batch::lane_weights;

/// A number held as the unevaluated sum of two, so that neither a long stream nor a distant origin
/// costs it digits.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Total(f64, f64);

impl Total {
    pub(crate) fn value(self) -> f64 {
        self.0 + self.1
    }

    /// `self − origin`, for a nearby `origin`.
    pub(crate) fn offset_from(self, origin: f64) -> f64 {
        (self.0 - origin) + self.1
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    pub(crate) fn is_finite(self) -> bool {
        self.value().is_finite()
    }

    /// Whether it is finite and not negative.
    pub(crate) fn is_size(self) -> bool {
        (0.0..f64::INFINITY).contains(&self.value())
    }

    /// The point that is `to_end` short of `end` and `from_start` past `self`. Stepping from the
    /// nearer of the two keeps the digits of a dominant one.
    pub(crate) fn between(self, from_start: f64, to_end: f64, end: Self) -> Self {
        if from_start.abs() <= to_end.abs() { self + from_start } else { end + -to_end }
    }

    fn parts(self) -> DoubleDouble {
        DoubleDouble { high: self.0, low: self.1 }
    }
}

impl From<f64> for Total {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

impl From<DoubleDouble> for Total {
    fn from(DoubleDouble { high, low }: DoubleDouble) -> Self {
        Self(high, low)
    }
}

impl From<Wide> for Total {
    fn from(value: Wide) -> Self {
        DoubleDouble::<f64>::from(value).into()
    }
}

impl From<Total> for Wide {
    fn from(total: Total) -> Self {
        total.parts().into()
    }
}

impl<T: Into<Total>> Add<T> for Total {
    type Output = Self;

    fn add(self, other: T) -> Self {
        (self.parts() + other.into().parts()).into()
    }
}

impl<T: Into<Total>> AddAssign<T> for Total {
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}

impl Sub for Total {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        (self.parts() - other.parts()).into()
    }
}

/// Sums of squares are taken about a trial centre. While the centre's own offset makes up more than
/// this share of them, it is moved to the mean and they are taken again.
pub(crate) const MOST_CANCELLED: f64 = 0.9;

/// Each move of a trial centre gains sixteen digits, so this many cross the range of `f64`.
pub(crate) const MOST_RECENTRINGS: usize = 40;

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
        for _ in 0..MOST_RECENTRINGS {
            let (mut weight, mut first, mut second) = (L::zero(), L::zero(), L::zero());
            for start in (0..values.len()).step_by(L::LEN) {
                let w = lane_weights::<L>(weights, start, values.len());
                let gap = L::load_padded(&values[start..]) * scale - centre;
                weight += w;
                first = w.mul_add(gap, first);
                second = (w * gap).mul_add(gap, second);
            }
            let (weight, first, second) = (weight.sum(), first.sum(), second.sum());
            let offset = if weight > 0.0 { first / weight } else { 0.0 };
            let squares = second - first * offset;
            scatter = Self {
                weight: weight.into(),
                mean: Total::from(centre) + offset,
                squares: if squares < 0.0 { 0.0 } else { squares }.into(),
            };
            let moves = first * offset > MOST_CANCELLED * second && centre + offset != centre;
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

/// After a removal, makes a sum of squares zero if it cannot be told from the rounding of what it was.
pub(crate) fn clear_residue(squares: &mut Total, before: Total) {
    if squares.value().abs() <= 64.0 * f64::EPSILON * before.value() {
        *squares = Total::default();
    }
}
