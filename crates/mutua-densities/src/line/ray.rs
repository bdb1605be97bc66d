//! One direction from one feature, in the variable `v` of `centre + spread · sinh v`.

use mutua_numerics::{Kernel, Lanes, Real, Scalar, Wide};

use crate::{Precision, Site};

/// A coordinate `t` on a piece of the line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Chart {
    /// `x = t`.
    Linear,
    /// `x` is `t`, rounded to a whole number.
    Counts,
    /// `x = origin + side · exp(t)`.
    Logarithmic { origin: f64, side: f64 },
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Ray {
    pub(super) chart: Chart,
    pub(super) centre: Wide,
    /// Negative for a ray that runs backward.
    pub(super) spread: f64,
    /// How far it reaches in `t`.
    pub(super) length: f64,
}

/// `sinh v` and `ln cosh v − v`.
#[inline(always)]
fn stretch<R: Real>(v: R) -> (R, R) {
    let growth = v.exp_m1();
    let shrinking = (growth + 1.0).recip();
    ((growth + growth * shrinking) * 0.5, (shrinking.mul_add(shrinking, R::one()) * 0.5).ln())
}

impl Ray {
    /// The ray that ends at `end`, unless it is empty. On the counts it is the backward ray that
    /// leaves out the centre.
    pub(super) fn new(chart: Chart, centre: Wide, spread: f64, end: Wide) -> Option<Self> {
        let length = (end - centre).abs().to_f64();
        let exists = match chart {
            Chart::Counts => spread > 0.0 || length >= 1.0,
            _ => length > 0.0,
        };
        let length = if chart == Chart::Counts { length.floor() } else { length };
        exists.then_some(Self { chart, centre, spread, length })
    }

    pub(super) fn suits_f64(&self) -> bool {
        let centre = self.centre.to_f64();
        match self.chart {
            Chart::Logarithmic { .. } => {
                centre < 300.0 && self.spread.abs() > 1e-6 * (1.0 + centre.abs())
            }
            _ => (1e-140..1e140).contains(&self.spread.abs()),
        }
    }

    /// The last `v`, and whether the ray goes on past it, beyond the range of `R`.
    pub(super) fn reach<R: Real>(&self) -> (f64, bool) {
        let centre = self.centre.to_f64();
        let limit = match self.chart {
            Chart::Linear if R::EXTENDED && self.length.is_infinite() => return (1e16, true),
            Chart::Linear if R::EXTENDED => f64::INFINITY,
            Chart::Linear => 1e150,
            Chart::Counts => 9e15 - centre * self.spread.signum(),
            Chart::Logarithmic { .. } if self.spread > 0.0 && !R::EXTENDED => 345.0 - centre,
            Chart::Logarithmic { .. } => 1e16 - centre * self.spread.signum(),
        };
        let (length, spread) = (self.length.min(limit).max(0.0), self.spread.abs());
        let reach = if length / spread < 1e300 {
            (length / spread).asinh()
        } else {
            length.ln() - spread.ln() + f64::ln_2()
        };
        (reach, limit < self.length)
    }

    /// The whole number of steps along a ray of counts that is nearest to `v`.
    pub(super) fn steps(&self, v: f64) -> f64 {
        (self.spread.abs() * v.sinh()).round().min(self.length)
    }

    /// The point at `v`, and the logarithm of `|dx/dv|` there.
    pub(super) fn site<R: Precision>(&self, v: f64) -> (Site<R>, R) {
        // Rounding the offset only moves the node by a rounding of v, so it counts as exact.
        let (sinh, ln_cosh_rest) = stretch(v.min(300.0));
        let rest = ln_cosh_rest + self.spread.abs().ln();
        let ln_slope = R::uncertain(rest, f64::EPSILON * (1.0 + rest.abs())) + v;
        let offset = match self.chart {
            Chart::Counts => return (self.count(self.steps(v)), ln_slope),
            _ if v > 300.0 || sinh * self.spread.abs() > 1e300 => {
                ((R::constant(v).exp() - (-v).exp()) * (0.5 * self.spread)).without_error()
            }
            _ => R::constant(sinh * self.spread),
        };
        let Chart::Logarithmic { origin, side } = self.chart else {
            return (Site::new(self.centre.to_f64(), offset, None), ln_slope);
        };
        let t = R::from_wide(self.centre) + offset;
        (Site::new(origin, t.exp() * side, Some(t)), ln_slope + t)
    }

    /// The count that is this many `steps` along. It is exact, so that formulas can tell the ends.
    pub(super) fn count<R: Precision>(&self, steps: f64) -> Site<R> {
        let count = R::constant(self.centre.to_f64()) + steps.copysign(self.spread);
        Site::at(if count.below(9e15) { count.without_error() } else { count })
    }

    /// The origin of its sites.
    pub(super) fn origin(&self) -> f64 {
        match self.chart {
            Chart::Logarithmic { origin, .. } => origin,
            _ => self.centre.to_f64(),
        }
    }
}

/// [`Ray::site`] on lanes, for a batch of a multiple of eight nodes.
pub(super) struct Placing<'a> {
    pub(super) ray: &'a Ray,
    pub(super) v: &'a [f64],
    pub(super) level: f64,
    pub(super) offsets: &'a mut [f64],
    pub(super) ln_distances: &'a mut [f64],
    pub(super) ln_weights: &'a mut [f64],
}

impl Kernel for Placing<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let (centre, spread) = (self.ray.centre.to_f64(), self.ray.spread);
        let shift = spread.abs().ln() - self.level;
        for start in (0..self.v.len()).step_by(L::LEN) {
            let v = L::load(&self.v[start..]);
            let (sinh, ln_cosh_rest) = stretch(v);
            let (mut offset, mut ln_weight) = (sinh * spread, v + ln_cosh_rest + shift);
            if let Chart::Logarithmic { side, .. } = self.ray.chart {
                let t = offset + centre;
                t.store(&mut self.ln_distances[start..]);
                (offset, ln_weight) = (t.exp() * side, ln_weight + t);
            }
            offset.store(&mut self.offsets[start..]);
            ln_weight.store(&mut self.ln_weights[start..]);
        }
    }
}
