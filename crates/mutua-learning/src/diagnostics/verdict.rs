//! The tests and thresholds by which rows are said to disagree.

use std::f64::consts::LN_2;

use mutua_numerics::special::chi_squared_tail;

/// The chance of a false alarm that a verdict accepts.
pub const SIGNIFICANCE: f64 = 0.05;

/// The mutual information, in nats, above which soft labels disagree: half a bit. Between a normal
/// row and a draw from it, it is `−½ ln(1 − I²)`, so this is the customary I² of 50%.
pub const MAX_AGREEING_INFORMATION: f64 = 0.5 * LN_2;

/// Cochran's test that the rows have one mean. For tracks it says nothing of their covariances.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Heterogeneity {
    /// `Σ w (μ − μ̂)ᵀ Σ⁻¹ (μ − μ̂)`. For bearings of a given concentration it is `Σ w (1 − cos)` about
    /// their mean direction, over the mean of `1 − cos` at that concentration.
    pub q: f64,
    /// The dimension times one less than the total weight.
    pub df: f64,
    /// The probability that χ² with `df` degrees of freedom exceeds `q`.
    pub p_value: f64,
    /// `(Q − df)/Q`, or 0 if that is negative: the share of the scatter that is beyond chance.
    pub i_squared: f64,
}

impl Heterogeneity {
    pub(crate) fn new(q: f64, dimension: usize, weight: f64) -> Option<Self> {
        let df = dimension as f64 * (weight - 1.0);
        has_second_row(weight).then(|| Self {
            q,
            df,
            p_value: chi_squared_tail(df, q),
            i_squared: if q > df { 1.0 - df / q } else { 0.0 },
        })
    }

    /// Whether the test finds disagreement, at 5%.
    pub fn is_significant(self) -> bool {
        self.p_value < SIGNIFICANCE
    }
}

/// The likelihood-ratio test that rows of counts are draws from one distribution.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct GTest {
    /// G: twice the number of votes, times the mutual information of the rows weighted by their votes.
    pub statistic: f64,
    /// The mean of G if the rows agree. With many votes it is `(rows − 1)(classes − 1)`; with few,
    /// that number would raise false alarms in a long table.
    pub df: f64,
    /// The probability that χ² with `df` degrees of freedom exceeds G.
    pub p_value: f64,
}

impl GTest {
    /// From the votes for each class, `Σ w n H(row)`, and each row's `[n, w]`. Single votes give the
    /// same G however they are dealt to the rows, so it takes two votes a row on average.
    pub(crate) fn new(
        classes: &[f64],
        entropy: f64,
        sizes: impl Iterator<Item = [f64; 2]> + Clone,
    ) -> Option<Self> {
        let (votes, rows) = (classes.iter().sum::<f64>(), sizes.clone().map(|size| size[1]).sum());
        if !(has_second_row(rows) && votes >= (2.0 - 1e-9) * rows) {
            return None;
        }
        let shares = || classes.iter().filter(|&&count| count > 0.0).map(|count| count / votes);
        let pooled = -votes * shares().map(|p| p * p.ln()).sum::<f64>();
        // G is the rows' deviance from the true shares, less that of their total.
        let deviance = |n: f64| shares().map(|p| mean_deviance(n, p)).sum::<f64>();
        let (mut df, mut last) = (-deviance(votes.round()), [0.0; 2]);
        for [n, weight] in sizes {
            last = if n == last[0] { last } else { [n, deviance(n)] };
            df += weight * last[1];
        }
        let statistic = (2.0 * (pooled - entropy)).max(0.0);
        (df > 0.0).then(|| Self { statistic, df, p_value: chi_squared_tail(df, statistic) })
    }
}

/// `2 E[x ln(x / np)]` for a binomial `x`.
fn mean_deviance(n: f64, p: f64) -> f64 {
    // From here on, the next term of Williams' expansion is below a thousandth.
    const MIN_EXPANDED: f64 = 20.0;
    let (mean, ln_none) = (n * p, n * (-p).ln_1p());
    if mean >= MIN_EXPANDED || ln_none < -600.0 || p >= 1.0 {
        return (1.0 - p) * (1.0 + (1.0 + p) / (6.0 * mean));
    }
    let (mut mass, mut sum, mut x) = (ln_none.exp(), 0.0, 1.0);
    while x <= n && (x <= mean + 1.0 || mass > 1e-6 * mean) {
        mass *= (n + 1.0 - x) / x * (p / (1.0 - p));
        sum += mass * x * (x / mean).ln();
        x += 1.0;
    }
    2.0 * sum
}

/// Whether soft labels with this mutual `information`, and perhaps a `test` of their counts, disagree.
pub(crate) fn labels_disagree(information: f64, test: Option<GTest>) -> bool {
    test.map_or(information > MAX_AGREEING_INFORMATION, |test| test.p_value < SIGNIFICANCE)
}

/// Rayleigh's test that bearings have no preferred direction.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Rayleigh {
    /// The length `R` of the mean unit vector.
    pub resultant_length: f64,
    /// `W R²`, for the total weight `W`.
    pub statistic: f64,
    /// Greenwood and Durand's approximation `exp(√(1 + 4W + 4W²(1 − R²)) − 1 − 2W)`.
    pub p_value: f64,
}

impl Rayleigh {
    /// Whether the test finds a preferred direction, at 5%.
    pub fn finds_direction(&self) -> bool {
        self.p_value < SIGNIFICANCE
    }

    pub(crate) fn new(resultant_length: f64, weight: f64) -> Self {
        // The root less `1 + 2W`, without the subtraction.
        let (outer, inner) = (1.0 + 2.0 * weight, 2.0 * weight * resultant_length.min(1.0));
        let ln_p = -inner * (inner / (outer + (outer - inner).sqrt() * (outer + inner).sqrt()));
        Self { resultant_length, statistic: weight * resultant_length.powi(2), p_value: ln_p.exp() }
    }
}

/// Weights that add up to 1 must not pass for more by their rounding.
fn has_second_row(weight: f64) -> bool {
    weight > 1.0 + 1e-9
}
