//! The sets on which densities live, and in which parameters lie.

use std::f64::consts::{PI, TAU};
use std::fmt;

/// A manifold, possibly discrete or disconnected, with a coordinate volume form.
///
/// A point is a slice of [`width`](Space::width) numbers.
#[derive(Debug, Clone, PartialEq)]
pub enum Space {
    /// The whole numbers from `low` to `high`, which may be infinite, with the counting measure.
    Counts {
        /// The first point.
        low: f64,
        /// The last point.
        high: f64,
    },
    /// The classes `0, …, size − 1`, with the counting measure.
    Finite {
        /// How many classes.
        size: usize,
    },
    /// An interval of the line, with length. Either end may be infinite.
    Interval {
        /// The lower end.
        low: f64,
        /// The upper end.
        high: f64,
    },
    /// Angles in radians, with arc length.
    Circle,
    /// Probability vectors. A point holds every entry; the volume is Lebesgue measure in all but the last.
    Simplex {
        /// How many entries.
        classes: usize,
    },
    /// Unit vectors, with surface area.
    Sphere {
        /// How many entries: 3 for the ordinary sphere.
        entries: usize,
    },
    /// Positive-definite matrices, by their upper triangle row by row, with Lebesgue measure in it.
    PositiveDefinite {
        /// How many rows.
        size: usize,
    },
    /// Tuples: a point holds one point of each factor, in order.
    Product(Vec<Space>),
    /// A disjoint union. A point is the index of its part, then a point of that part, then zeros.
    Union(Vec<Space>),
}

impl Space {
    /// The whole line.
    pub const LINE: Self = Self::Interval { low: f64::NEG_INFINITY, high: f64::INFINITY };
    /// The positive numbers.
    pub const POSITIVE: Self = Self::Interval { low: 0.0, high: f64::INFINITY };
    /// The numbers from 0 to 1.
    pub const UNIT_INTERVAL: Self = Self::Interval { low: 0.0, high: 1.0 };
    /// 0, 1, 2, and so on.
    pub const NATURAL_NUMBERS: Self = Self::Counts { low: 0.0, high: f64::INFINITY };

    /// ℝⁿ.
    pub fn euclidean(dimension: usize) -> Self {
        Self::Product(vec![Self::LINE; dimension])
    }

    /// Pairs of a number and a positive number, such as a mean and an sd.
    pub fn half_plane() -> Self {
        Self::Product(vec![Self::LINE, Self::POSITIVE])
    }

    /// Tuples of angles.
    pub fn torus(dimension: usize) -> Self {
        Self::Product(vec![Self::Circle; dimension])
    }

    /// How many numbers a point holds.
    pub fn width(&self) -> usize {
        match self {
            Self::Counts { .. } | Self::Finite { .. } | Self::Interval { .. } | Self::Circle => 1,
            Self::Simplex { classes: entries } | Self::Sphere { entries } => *entries,
            Self::PositiveDefinite { size } => size * (size + 1) / 2,
            Self::Product(factors) => factors.iter().map(Self::width).sum(),
            Self::Union(parts) => 1 + parts.iter().map(Self::width).max().unwrap_or(0),
        }
    }

    /// The dimension as a manifold: 0 for a discrete set, and the largest part's for a union.
    pub fn dimension(&self) -> usize {
        match self {
            Self::Counts { .. } | Self::Finite { .. } => 0,
            Self::Interval { .. } | Self::Circle | Self::PositiveDefinite { .. } => self.width(),
            Self::Simplex { .. } | Self::Sphere { .. } => self.width().saturating_sub(1),
            Self::Product(factors) => factors.iter().map(Self::dimension).sum(),
            Self::Union(parts) => parts.iter().map(Self::dimension).max().unwrap_or(0),
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |spaces: &[Self], joint| {
            spaces.iter().map(Self::to_string).collect::<Vec<_>>().join(joint)
        };
        match self {
            Self::Counts { low, high } if high.is_finite() => {
                write!(formatter, "the counts from {low} to {high}")
            }
            Self::Counts { low, .. } => write!(formatter, "the counts from {low} up"),
            Self::Finite { size } => write!(formatter, "{size} classes"),
            Self::Interval { .. } if *self == Self::LINE => write!(formatter, "the line"),
            Self::Interval { low, high } => write!(formatter, "the interval from {low} to {high}"),
            Self::Circle => write!(formatter, "the circle"),
            Self::Simplex { classes } => write!(formatter, "the simplex of {classes} classes"),
            Self::Sphere { entries } => write!(formatter, "the sphere in {entries} dimensions"),
            Self::PositiveDefinite { size } => {
                write!(formatter, "the positive-definite {size} × {size} matrices")
            }
            Self::Product(factors) if factors.iter().all(|factor| *factor == Self::LINE) => {
                write!(formatter, "{}-dimensional space", factors.len())
            }
            Self::Product(factors) => write!(formatter, "({})", list(factors, " × ")),
            Self::Union(parts) => write!(formatter, "({})", list(parts, " or ")),
        }
    }
}

/// The same angle in (−π, π].
pub fn wrap_angle(radians: f64) -> f64 {
    if -PI < radians && radians <= PI {
        return radians;
    }
    // Sine and cosine reduce by the true 2π, which `TAU` is not.
    let wrapped = radians.sin().atan2(radians.cos());
    if wrapped <= -PI { wrapped + TAU } else { wrapped }
}
