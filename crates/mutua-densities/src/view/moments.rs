//! Means, variances, entropy, and the point that a member shrinks to.

use std::cell::LazyCell;

use mutua_core::{Error, Estimate, Result, Space, Tolerance};
use mutua_numerics::special::Shares;
use mutua_numerics::{Numbers, Real, Tracked, Wide};

use super::{Precision, View, ends};
use crate::{Growth, Moment, Site, closed_form};

impl View<'_> {
    /// [`Family::entropy`](crate::Family::entropy).
    ///
    /// # Errors
    /// As there.
    pub fn entropy(self) -> Result<Estimate> {
        closed_form!("the entropy", Tolerance::DEFAULT, |R| R::formulas(self).entropy())
            .unwrap_or_else(|| self.integrated_entropy())
    }

    pub(crate) fn mean(self) -> Result<f64> {
        self.check_finite_moment("mean", 1.0)?;
        closed_form!("the mean", Tolerance::new(1e-13)?, |R| R::formulas(self).moment(Moment::Mean))
            .map_or_else(|| self.integrated_mean(), |mean| Ok(mean?.value))
    }

    pub(crate) fn variance(self) -> Result<f64> {
        self.check_finite_moment("variance", 2.0)?;
        let closed = closed_form!("the variance", Tolerance::new(1e-13)?, |R| {
            R::formulas(self).moment(Moment::Variance)
        });
        match closed.map_or_else(|| self.integrated_variance(), |variance| Ok(variance?.value))? {
            f64::INFINITY => Err(self.lacks("variance")),
            variance => Ok(variance),
        }
    }

    fn check_finite_moment(self, name: &str, power: f64) -> Result<()> {
        self.check_univariate("a single mean or variance")?;
        for (_, part) in self.parts::<f64>() {
            let support = part.support();
            if support == Space::Circle {
                break;
            }
            for (end, tail) in ends(&support).into_iter().zip(part.tails::<Tracked>()) {
                let heavy = matches!(tail.leading(), (Growth::Ln, index) if index.value <= power);
                if end.is_infinite() && heavy {
                    return Err(self.lacks(name));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn lacks(self, name: &str) -> Error {
        Error::Undefined(format!("this `{}` has no finite {name}", self.name()))
    }

    /// The default of [`Family::shrunk`](crate::Family::shrunk).
    pub(crate) fn centre(self) -> Result<Vec<(f64, Numbers)>> {
        if !self.is_univariate() && !matches!(self.support(), Space::Finite { .. }) {
            return Ok(vec![(1.0, self.mean_vector()?)]);
        }
        let centre = match self.mean_vector() {
            Ok(mean) => mean[0],
            Err(Error::Undefined(_)) if self.support() != Space::Circle => {
                self.quantile(Shares::from_below(0.5))?
            }
            Err(error) => return Err(error),
        };
        let discrete = matches!(self.support(), Space::Counts { .. } | Space::Finite { .. });
        // A mean such as 10 · 0.3 is whole but for the rounding of its parameter.
        let whole = (centre - centre.round()).abs() <= 4.0 * f64::EPSILON * centre.abs();
        let centre = if discrete && whole { centre.round() } else { centre };
        let points = match self.ln_density(&[centre])? {
            f64::NEG_INFINITY if discrete => self.modes()?,
            f64::NEG_INFINITY => return Err(self.lacks("density at its mean")),
            _ => vec![centre],
        };
        Ok(points.iter().map(|&x| (1.0 / points.len() as f64, Numbers::from_slice(&[x]))).collect())
    }

    /// The most probable counts, found by bisection from the median of each component.
    fn modes(self) -> Result<Vec<f64>> {
        self.check_univariate("the search for a mode")?;
        let formulas = (Tracked::<f64>::formulas(self), Tracked::<Wide>::formulas(self));
        let plain = formulas.0.ln_density_function();
        let precise = LazyCell::new(|| formulas.1.ln_density_function());
        // Probabilities that differ only by the rounding of a parameter are tied.
        let tie = 8.0 * f64::EPSILON;
        let rises = |counts: [f64; 2]| {
            let [from, to] = counts.map(|k| plain(Site::at(Tracked::constant(k))));
            let Tracked { value, error } = to - from;
            if (value - tie).abs() > error {
                return value > tie;
            }
            let [from, to] = counts.map(|k| (*precise)(Site::at(Tracked::constant(k))).value);
            (to - from).above(tie)
        };
        let [low, high] = ends(&self.support());
        let mut peaks = Vec::new();
        for (_, part) in self.parts::<f64>() {
            let start = part.quantile(Shares::from_below(0.5))?;
            let peak =
                super::cumulative::first_count(start, [low, high], |k| Ok(!rises([k, k + 1.0])))?;
            peaks.extend([peak, high.min(peak + 1.0)]);
        }
        peaks.sort_by(f64::total_cmp);
        peaks.dedup();
        let best =
            peaks[1..].iter().fold(peaks[0], |best, &k| if rises([best, k]) { k } else { best });
        peaks.retain(|&k| k == best || !rises([k, best]));
        Ok(peaks)
    }
}
