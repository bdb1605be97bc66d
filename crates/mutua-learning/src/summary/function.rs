//! The function that one side of mutual learning has learned, before any volume form.

use mutua_numerics::{Numbers, Real};

use super::items::Items;
use super::tracks::Packing;

/// `ln_height − weight · KL`, where KL is between the argument and the `mode`: from the argument
/// for the consensus, and to it otherwise.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Peak {
    pub(crate) mode: Numbers,
    pub(crate) weight: f64,
    pub(crate) ln_height: f64,
    /// The rounding in `ln_height`.
    pub(crate) error: f64,
}

impl Peak {
    /// A peak whose height is the sum of `terms`, each an average of rounded logarithms times `weight`.
    pub(crate) fn new(mode: Numbers, weight: f64, terms: &[f64]) -> Self {
        let error = rounding(terms) + rounding(&[weight]);
        Self { mode, weight, ln_height: terms.iter().sum(), error }
    }
}

/// An estimate of the rounding in a sum of `terms` that each took a few operations.
pub(crate) fn rounding(terms: &[f64]) -> f64 {
    4.0 * f64::EPSILON * terms.iter().map(|term| term.abs()).sum::<f64>()
}

/// The entropy of a normal distribution whose covariance has this determinant.
pub(crate) fn normal_entropy(dimension: usize, ln_determinant: f64) -> f64 {
    0.5 * (ln_determinant + dimension as f64 * (f64::ln_2pi() + 1.0))
}

/// `ln_constant − Σ w KL` over the `rows`, plus the log-likelihood of the `points`.
#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct Terms {
    pub(crate) rows: Items,
    pub(crate) points: Items,
    pub(crate) ln_constant: f64,
    /// The rounding in `ln_constant`.
    pub(crate) error: f64,
}

impl Terms {
    pub(crate) fn multiply(&mut self, other: &Self) {
        self.rows.extend(&other.rows);
        self.points.extend(&other.points);
        self.ln_constant += other.ln_constant;
        self.error += other.error;
    }
}

impl From<Peak> for Terms {
    fn from(Peak { mode, weight, ln_height, error }: Peak) -> Self {
        let rows = Items { numbers: mode.to_vec(), weights: vec![weight] };
        Self { rows, points: Items::default(), ln_constant: ln_height, error }
    }
}

/// A side's function, in the most reduced form that its family allows.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Function {
    Normal(Peak),
    /// With the coordinates that wrap.
    Tracks(Peak, Packing, Vec<usize>),
    /// With the logarithms of the mode, which may underflow.
    Labels(Peak, Vec<f64>),
    Bearings(Peak),
    /// Of any other exponential family.
    Pooled(Peak),
    Terms(Terms),
}

impl Function {
    pub(crate) fn peak(&self) -> Option<&Peak> {
        match self {
            Self::Normal(peak) | Self::Bearings(peak) | Self::Pooled(peak) => Some(peak),
            Self::Tracks(peak, ..) | Self::Labels(peak, _) => Some(peak),
            Self::Terms(_) => None,
        }
    }
}

impl From<Function> for Terms {
    fn from(function: Function) -> Self {
        match function {
            Function::Normal(peak) | Function::Bearings(peak) | Function::Pooled(peak) => {
                peak.into()
            }
            Function::Tracks(peak, ..) | Function::Labels(peak, _) => peak.into(),
            Function::Terms(terms) => terms,
        }
    }
}
