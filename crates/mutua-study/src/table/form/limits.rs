//! Confidence limits: the error that they imply, and whether they agree with an error bar.

use crate::table::cell::Cell;

/// Limits are lopsided when their two arms differ by more than this part of their width.
const LOPSIDED: f64 = 0.1;
/// How far an arm may be from z standard errors beyond rounding, so that 2 passes for 1.96.
const ARM_TOLERANCE: f64 = 0.025;

/// Which of an estimate, its error bar and its limits are ratios, and which logarithms.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Scales {
    /// All are on the scale that is pooled.
    Same,
    /// The estimate and its limits are ratios, and the error is that of the logarithm, as in PLINK.
    Ratio,
    /// All are ratios: the error is the ratio times that of its logarithm, as in Stata.
    RatioError,
    /// Only the limits are ratios.
    RatioLimits,
}

impl Scales {
    pub(super) fn has_ratio_estimate(self) -> bool {
        matches!(self, Self::Ratio | Self::RatioError)
    }

    /// Whether each limit lies `z` errors from the estimate, or further if it `may_be_wider`, once
    /// each number may be off by its `slack`. The numbers are the estimate, the error and the limits.
    pub(super) fn agree(
        self,
        numbers: [f64; 4],
        slack: [f64; 4],
        z: f64,
        may_be_wider: bool,
    ) -> bool {
        let range = |index: usize, is_ratio: bool| {
            let ends = [numbers[index] - slack[index], numbers[index] + slack[index]];
            if is_ratio { [ends[0].max(0.0).ln(), ends[1].ln()] } else { ends }
        };
        let mut error = range(1, false);
        if self == Self::RatioError {
            let ratio = range(0, false);
            error = [error[0] / ratio[1], error[1] / ratio[0].max(0.0)];
        }
        let shortest = z * error[0] * (1.0 - ARM_TOLERANCE);
        let longest =
            if may_be_wider { f64::INFINITY } else { z * error[1] * (1.0 + ARM_TOLERANCE) };
        let fits = |from: [f64; 2], to: [f64; 2], arms: f64| {
            to[1] - from[0] >= arms * shortest && to[0] - from[1] <= arms * longest
        };
        let centre = range(0, self.has_ratio_estimate());
        let [lower, upper] = [2, 3].map(|index| range(index, self != Self::Same));
        fits(lower, centre, 1.0) && fits(centre, upper, 1.0) && fits(lower, upper, 2.0)
    }
}

/// Half a unit in the last decimal place that `number` needs: the most that printing rounded off.
pub(super) fn rounding(number: f64) -> f64 {
    let is_exact = |scale: &f64| {
        let scaled = number * scale;
        (scaled - scaled.round()).abs() <= 4.0 * f64::EPSILON * scaled.abs()
    };
    (0..300).map(|places| 10_f64.powi(places)).find(is_exact).map_or(0.0, |scale| 0.5 / scale)
}

/// Half a unit in the last place of a column whose `cells` all print the same number of decimals.
/// Their trailing zeros tell what the numbers alone cannot.
pub(super) fn fixed_rounding<'a>(cells: impl Iterator<Item = &'a Cell>) -> Option<f64> {
    let places = |cell: &Cell| {
        let Cell::Text(text) = cell else { return None };
        let digits = text.rsplit_once(['.', ','])?.1;
        digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(digits.len() as i32)
    };
    let mut all = cells.filter(|cell| cell.is_number()).map(places);
    let first = all.next()??;
    all.all(|own| own == Some(first)).then(|| 0.5 / 10_f64.powi(first))
}

/// Whether rows of mean, lower and upper are lopsided as they are, and far less so in logarithms.
pub(super) fn are_ratios(rows: &[Vec<f64>]) -> bool {
    let lopsidedness = |scale: fn(f64) -> f64| {
        let arms =
            rows.iter().map(|row| (scale(row[0]) - scale(row[1]), scale(row[2]) - scale(row[0])));
        arms.map(|(left, right)| (right - left) / (right + left)).sum::<f64>() / rows.len() as f64
    };
    let plain = lopsidedness(|number| number);
    plain > LOPSIDED && lopsidedness(f64::ln).abs() < plain / 3.0
}
