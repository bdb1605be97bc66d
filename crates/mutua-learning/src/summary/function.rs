//! The function that one side of mutual learning has learned, before any volume form.

use mutua_numerics::{Numbers, Real};

/// One of the three posteriors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Consensus,
    Population,
    Conventional,
}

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

/// Rows or points of one width, one after another, each with a weight.
#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Items {
    pub(crate) numbers: Vec<f64>,
    pub(crate) weights: Vec<f64>,
}

impl Items {
    pub(crate) fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[f64], f64)> + Clone {
        let width = self.numbers.len().checked_div(self.weights.len()).unwrap_or(1);
        self.numbers.chunks(width.max(1)).zip(self.weights.iter().copied())
    }

    /// Appends an item unless it has no weight. One that repeats an early item joins it, so that a
    /// stream of a few distinct values takes no room.
    pub(crate) fn push(&mut self, item: &[f64], weight: f64) {
        const SEARCHED: usize = 4;
        let repeated = self.iter().take(SEARCHED).position(|(known, _)| known == item);
        match repeated {
            Some(index) => self.weights[index] += weight,
            None if weight == 0.0 => {}
            None => {
                self.numbers.extend_from_slice(item);
                self.weights.push(weight);
            }
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        other.iter().for_each(|(item, weight)| self.push(item, weight));
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.weights.iter_mut().for_each(|weight| *weight *= factor);
        self.drop_weightless();
    }

    /// Takes up to `weight` from the items that equal `item`, and returns what they could not cover.
    pub(crate) fn withdraw(&mut self, item: &[f64], weight: f64) -> f64 {
        let negligible = 1e-12 * weight;
        let mut wanted = weight;
        for (known, held) in self.numbers.chunks(item.len()).zip(&mut self.weights) {
            if known == item && wanted > negligible {
                let taken = if *held <= wanted + negligible { *held } else { wanted };
                *held -= taken;
                wanted -= taken;
            }
        }
        self.drop_weightless();
        if wanted > negligible { wanted } else { 0.0 }
    }

    fn drop_weightless(&mut self) {
        if self.weights.contains(&0.0) {
            let all = std::mem::take(self);
            self.extend(&all);
        }
    }

    pub(crate) fn is_valid(&self, width: usize) -> bool {
        self.numbers.len() == width * self.weights.len()
            && self.numbers.iter().all(|number| number.is_finite())
            && self.weights.iter().all(|weight| *weight > 0.0 && weight.is_finite())
    }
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
    Tracks(Peak, Vec<usize>),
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
            Self::Tracks(peak, _) | Self::Labels(peak, _) => Some(peak),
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
            Function::Tracks(peak, _) | Function::Labels(peak, _) => peak.into(),
            Function::Terms(terms) => terms,
        }
    }
}
