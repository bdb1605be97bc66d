//! Distribution functions, their inverses, and sampling by inversion.

use std::f64::consts::PI;

use mutua_core::{Error, Result, Space};
use mutua_numerics::bracketed_root;
use mutua_numerics::special::Shares;
use rand::distr::Open01;
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

use super::{View, ends};

impl View<'_> {
    /// The mass up to and including `x`, and above it.
    ///
    /// # Errors
    /// As for [`Family::cdf`](crate::Family::cdf).
    pub fn shares(self, x: f64) -> Result<Shares> {
        self.check_univariate("a CDF")?;
        if x.is_nan() {
            return Err(Error::invalid_parameter("x", "a number", x));
        }
        let (support, [low, high]) = (self.support(), self.range()?);
        let discrete = matches!(support, Space::Counts { .. });
        let x = if discrete { x.floor() } else { x };
        if x >= high {
            return Ok(Shares::from_above(0.0));
        }
        if x < low || x == low && !discrete {
            return Ok(Shares::from_below(0.0));
        }
        if self.mixed().is_some() && support != Space::Circle {
            let (mut below, mut above) = (0.0, 0.0);
            for (weight, part) in self.parts::<f64>() {
                let own = part.shares(x)?;
                (below, above) = (below + weight * own.below, above + weight * own.above);
            }
            return Ok(Shares { below: below / (below + above), above: above / (below + above) });
        }
        match self.0.closed_shares(x) {
            Some(shares) if (shares.below + shares.above).is_finite() => Ok(shares),
            _ => self.integrated_shares([low, x, high]),
        }
    }

    /// The ends of the support; for an angle, half a turn either side of the mean.
    pub(crate) fn range(self) -> Result<[f64; 2]> {
        if self.support() != Space::Circle {
            return Ok(ends(&self.support()));
        }
        let centre = match self.mean() {
            Err(Error::Undefined(_)) => 0.0,
            mean => mean?,
        };
        Ok([centre - PI, centre + PI])
    }

    pub(crate) fn quantile(self, target: Shares) -> Result<f64> {
        self.check_univariate("a quantile")?;
        if !(target.below >= 0.0 && target.above >= 0.0) {
            let given = if target.below < 0.0 { target.below } else { 1.0 - target.above };
            return Err(Error::invalid_parameter("probability", "from 0 to 1", given));
        }
        let [low, high] = self.range()?;
        if target.smaller() == 0.0 {
            return Ok(if target.below == 0.0 { low } else { high });
        }
        let x = match self.0.closed_quantile(target) {
            Some(x) if !x.is_nan() => x.clamp(low, high),
            _ if matches!(self.support(), Space::Counts { .. }) => {
                let start = self.0.declared_bulk().map_or(0.0, |bulk| bulk.centre.round());
                // A share that is met exactly must not be missed by its rounding.
                let slack = 8.0 * f64::EPSILON * (1.0 - target.smaller().ln());
                first_count(start, [low, high], |k| Ok(excess(self.shares(k)?, target) >= -slack))?
            }
            _ => self.solved_quantile(target, [low, high])?,
        };
        if x.is_finite() { Ok(x) } else { Err(Error::Overflow("the quantile".into())) }
    }

    fn solved_quantile(self, target: Shares, [mut low, mut high]: [f64; 2]) -> Result<f64> {
        if self.mixed().is_some() && self.support() != Space::Circle {
            // It lies between the quantiles of the parts.
            let own: Result<Vec<f64>> =
                self.parts::<f64>().iter().map(|(_, part)| part.quantile(target)).collect();
            if let Ok(own) = own {
                (low, high) =
                    own.iter().fold((high, low), |(low, high), &x| (x.min(low), x.max(high)));
            }
        }
        let mut failure = None;
        let mut excess_at = |x: f64| match self.shares(x) {
            // On a flat stretch, the least x is wanted.
            Ok(found) if excess(found, target) == 0.0 => f64::MIN_POSITIVE,
            Ok(found) => excess(found, target),
            Err(error) => {
                failure = Some(error);
                f64::NAN
            }
        };
        let [least, most] = [low.max(f64::MIN), high.min(f64::MAX)];
        let root = match (excess_at(least), excess_at(most)) {
            (0.0.., _) => Some(low),
            (_, ..0.0) => Some(high),
            _ => bracketed_root(excess_at, least, most, 0.0).map(|root| root.value),
        };
        root.ok_or_else(|| {
            failure.unwrap_or(Error::NotConverged("the search for a quantile".into()))
        })
    }

    pub(crate) fn sample(self, count: usize, seed: u64) -> Result<Vec<f64>> {
        let width = self.support().width();
        let numbers = count.saturating_mul(width);
        Error::check_limit("the size of the sample", numbers, 1 << 30)?;
        let (mut rng, mut points) = (StdRng::seed_from_u64(seed), vec![0.0; numbers]);
        if self.is_known_only_by_density() {
            crate::line::sample_by_table(self, &mut rng, &mut points)?;
        } else if let Some(categorical) = self.as_categorical() {
            categorical.draw_many(&mut rng, &mut points);
        } else {
            points.chunks_mut(width).try_for_each(|point| self.0.draw_point(&mut rng, point))?;
        }
        Ok(points)
    }

    /// Whether it is continuous and declares nothing, so that each quantile costs many integrals.
    fn is_known_only_by_density(self) -> bool {
        matches!(self.support(), Space::Interval { .. } | Space::Circle)
            && self.declared_bulk().is_none()
            && self.mixed().is_none()
            && self.0.closed_quantile(Shares::from_below(0.5)).is_none()
    }

    pub(crate) fn draw_by_inversion(self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let x = &mut crate::multivariate::checks::room(point, 1)?[0];
        // Half the unit interval, on either side, so that both tails are drawn as finely.
        let (tail, is_lower) =
            (Shares::from_below(0.5 * rng.sample::<f64, _>(Open01)), rng.random());
        // This stays if the quantile overflows.
        *x = if is_lower { f64::NEG_INFINITY } else { f64::INFINITY };
        let found = self.quantile(if is_lower { tail } else { tail.reversed() })?;
        *x = if self.support() == Space::Circle { mutua_core::wrap_angle(found) } else { found };
        Ok(())
    }
}

/// How far `found` is past `target`, as the logarithm of a ratio on the smaller side.
fn excess(found: Shares, target: Shares) -> f64 {
    if target.below < target.above {
        (found.below / target.below).ln()
    } else {
        (target.above / found.above).ln()
    }
}

/// The first count in `range` from which on `holds` does, taking it to hold at the upper end.
pub(super) fn first_count(
    start: f64,
    [low, high]: [f64; 2],
    holds: impl Fn(f64) -> Result<bool>,
) -> Result<f64> {
    let holds = |k: f64| if k < low || k >= high { Ok(k >= high) } else { holds(k) };
    let start = start.clamp(low, high);
    let direction = if holds(start)? { -1.0 } else { 1.0 };
    let (mut near, mut far) = (start, start + direction);
    let mut step = 1.0;
    while far.is_finite() && holds(far)? == (direction < 0.0) {
        step *= 4.0;
        (near, far) = (far, far + direction * step);
    }
    let (mut failing, mut passing) = (near.min(far), near.max(far));
    loop {
        let middle = failing.midpoint(passing).floor();
        if !(failing < middle && middle < passing) {
            return Ok(passing);
        }
        *(if holds(middle)? { &mut passing } else { &mut failing }) = middle;
    }
}
