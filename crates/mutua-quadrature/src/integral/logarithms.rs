//! Integrands held as logarithms.

use mutua_core::{Error, Estimate, Method, Result, Tolerance};

use super::{Domain, Hint, Integral};

/// How far a logarithm may rise above the level that is taken out of the integral, well short of overflow.
const HEADROOM: f64 = 200.0;

/// The last power of two in the scan for a peak.
const FARTHEST_SCANNED: f64 = (1_u64 << 63) as f64;

type LnIntegrand<'a> = dyn FnMut(&[f64], &mut [f64]) + 'a;

impl Integral {
    /// `ln ∫ exp(g)`, for a function that writes `g` at a batch of nodes. It neither overflows nor
    /// underflows, and the relative tolerance bounds the absolute error of the logarithm.
    ///
    /// With no [hint](Self::around), the highest peak is first searched for at every scale.
    ///
    /// # Errors
    /// See [`Integral`].
    pub fn ln_of(&self, mut ln_integrand: impl FnMut(&[f64], &mut [f64])) -> Result<Estimate> {
        self.ln_of_erased(&mut ln_integrand)
    }

    /// The same integral, with a hint at the highest peak if it had none.
    pub(crate) fn located(&self, ln_integrand: &mut LnIntegrand<'_>) -> Result<Self> {
        self.validate()?;
        let mut integral = self.clone();
        if self.hints.is_empty()
            && let Some(peak) = self.find_peak(self.scan(), ln_integrand)
        {
            // An integrand that is still rising at the end of the scan is taken to rise for ever.
            let end = if peak.centre < 0.0 { self.low } else { self.high };
            if end.is_infinite() && peak.centre.abs() >= FARTHEST_SCANNED {
                return Err(Error::Divergent("the integral".into()));
            }
            integral.hints.push(peak);
        }
        Ok(integral)
    }

    /// Where the first hint is.
    pub(crate) fn centre(&self) -> Option<f64> {
        self.hints.first().map(|hint| hint.centre)
    }

    fn ln_of_erased(&self, ln_integrand: &mut LnIntegrand<'_>) -> Result<Estimate> {
        let relative = Tolerance::new(self.tolerance.relative())?;
        let mut integral = self.located(ln_integrand)?.with_tolerance(relative);
        let mut level = f64::NEG_INFINITY;
        for _ in 0..32 {
            let (mut highest, mut beside_highest) = (level, [0.0; 2]);
            let outcome = integral.of_batch(|x, values| {
                ln_integrand(x, values);
                for (i, &value) in values.iter().enumerate() {
                    if value > highest {
                        highest = value;
                        beside_highest = [x[i.saturating_sub(1)], x[(i + 1).min(x.len() - 1)]];
                    }
                }
                if level == f64::NEG_INFINITY {
                    level = highest;
                }
                if highest - level > HEADROOM {
                    // This ends the attempt at once.
                    return values.fill(f64::NAN);
                }
                mutua_numerics::exponentiate(values, level.max(f64::MIN));
            });
            if highest == f64::INFINITY {
                return Err(Error::NotFinite("the integrand".into()));
            }
            if highest <= level + HEADROOM {
                return logarithm(outcome, level);
            }
            let peak = self.find_peak(evenly(beside_highest).collect(), ln_integrand);
            integral.hints.extend(peak);
            level = highest;
        }
        Err(Error::Divergent("the integral".into()))
    }

    /// Points at every scale from zero and from each end.
    fn scan(&self) -> Vec<f64> {
        let [low, high] =
            if self.domain == Domain::Circle { [-4.0, 4.0] } else { [self.low, self.high] };
        let steps = (-40..64).map(|power| 2_f64.powi(power));
        let scaled = steps.flat_map(|step| [low + step, -step, step, high - step]);
        scaled.chain(evenly([low, high])).filter(|&x| low < x && x < high).collect()
    }

    /// Closes in on the highest of the points `x` until its peak is resolved.
    fn find_peak(&self, mut x: Vec<f64>, ln_integrand: &mut LnIntegrand<'_>) -> Option<Hint> {
        for _ in 0..16 {
            if self.domain == Domain::Counts {
                x.iter_mut().for_each(|x| *x = x.round());
            }
            x.retain(|&x| self.low < x && x < self.high && !self.breaks.contains(&x));
            x.sort_by(f64::total_cmp);
            x.dedup();
            let count = x.len();
            x.resize(count.next_multiple_of(8), *x.last()?);
            let mut values = vec![0.0; x.len()];
            ln_integrand(&x, &mut values);
            let finite = (0..count).filter(|&i| values[i].is_finite());
            let best = finite.max_by(|&i, &j| values[i].total_cmp(&values[j]))?;
            let [before, after] = [best.saturating_sub(1), (best + 1).min(count - 1)];
            let drop = values[best] - values[before].min(values[after]);
            if drop < 2.0
                || x[after] - x[before] <= 64.0 * f64::EPSILON * x[best].abs()
                || count <= 3
            {
                let scale = (x[after] - x[before]) / drop.clamp(0.01, 4.0).sqrt() * 0.5;
                return (scale > 0.0).then_some(Hint { centre: x[best], scale });
            }
            x = evenly([x[before], x[after]]).collect();
        }
        None
    }
}

fn evenly([low, high]: [f64; 2]) -> impl Iterator<Item = f64> {
    (0..32).map(move |i| low + (high - low) * (f64::from(i) / 31.0))
}

/// The logarithm of `e^level` times an outcome.
fn logarithm(outcome: Result<Estimate>, level: f64) -> Result<Estimate> {
    // The logarithms are themselves rounded, and no rule can be better than they are.
    let rounding = 2.0 * f64::EPSILON * level.abs();
    let method = Method::Quadrature;
    match outcome {
        Ok(zero) if level == f64::NEG_INFINITY => Ok(Estimate { value: level, ..zero }),
        Ok(Estimate { value: 0.0, .. }) => {
            Err(Error::NotConverged("the search for the peak".into()))
        }
        Ok(Estimate { value, error, method }) => {
            Ok(Estimate { value: value.ln() + level, error: error / value + rounding, method })
        }
        Err(Error::ToleranceMissed { value, error }) => {
            let (value, error) = (value.ln() + level, error / value);
            if error <= (16.0 * rounding).min(0.1) {
                Ok(Estimate { value, error: error + rounding, method })
            } else {
                Err(Error::ToleranceMissed { value, error })
            }
        }
        Err(other) => Err(other),
    }
}
