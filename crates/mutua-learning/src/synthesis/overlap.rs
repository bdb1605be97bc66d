//! The overlap `∫ L(t) N(t; η, τ²) dt` of a row's likelihood with the population of true values:
//! their convolution, as a function of η for one τ.

use std::sync::Arc;

use mutua_core::{Error, Tolerance};
use mutua_numerics::special::{ln_add_exp, ln_normal_cdf};
use mutua_numerics::{Kernel, Lanes, Real, dispatch, exponentiate};
use mutua_quadrature::Integral;

use super::curve::{Curve, Form, Function, LineTable};

/// Its logarithm, with η and τ measured as the curve's `z` is.
pub(super) enum Overlap {
    Split { sds: [f64; 2], tau: f64 },
    Integrated(LineTable<Function>),
}

impl Overlap {
    /// It will mostly be asked for within two widths of the centre that `bulk` gives.
    pub(super) fn new(curve: &Arc<Curve>, tau: f64, bulk: [f64; 2], accuracy: f64) -> Self {
        if let Form::Split(sds) = curve.form {
            return Self::Split { sds, tau };
        }
        let curve = Arc::clone(curve);
        let function: Function = Box::new(move |eta| integrate(&curve, eta, tau, accuracy));
        Self::Integrated(LineTable::new(function, bulk, accuracy))
    }

    /// Replaces each η by the logarithm of the overlap there.
    pub(super) fn apply(&self, points: &mut [f64]) {
        match *self {
            Self::Split { sds, tau } => dispatch(Halves { sds, tau, points }),
            Self::Integrated(ref table) => table.apply(points),
        }
    }
}

/// Each half of a split normal gives a normal density in η, times the chance of falling on its side.
struct Halves<'a> {
    sds: [f64; 2],
    tau: f64,
    points: &'a mut [f64],
}

impl Kernel for Halves<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let shrinkages = self.sds.map(|sd| sd / sd.hypot(self.tau));
        let ln_shrinkages = shrinkages.map(f64::ln);
        for block in self.points.chunks_mut(L::LEN) {
            let mut halves = [L::zero(); 2];
            for (half, side) in [-1.0, 1.0].into_iter().enumerate() {
                let shrunk = L::load_padded(block) * shrinkages[half];
                halves[half] = ln_normal_cdf(shrunk * (side / self.tau)) + ln_shrinkages[half]
                    - (shrunk / self.sds[half]).square() * 0.5;
            }
            ln_add_exp(halves[0], halves[1]).store_truncated(block);
        }
    }
}

/// The logarithm of one overlap, or NaN if its integral fails.
fn integrate(curve: &Curve, eta: f64, tau: f64, accuracy: f64) -> f64 {
    // Below this, rounding in the exponent hides the integrand's shape, and its height is enough.
    const MIN_HEIGHT: f64 = -1e10;
    // A second peak that holds this much less than the first, in logarithms, adds nothing.
    const NEGLIGIBLE: f64 = 25.0;
    let ln_integrand = |from: f64, offsets: &[f64], values: &mut [f64]| {
        values.iter_mut().zip(offsets).for_each(|(z, offset)| *z = from + offset);
        curve.apply(values);
        let (gap, scale) = (from - eta, tau.recip());
        values
            .iter_mut()
            .zip(offsets)
            .for_each(|(ln, offset)| *ln -= 0.5 * ((gap + offset) * scale).powi(2));
    };
    let ([low, high], shrinkage) = (curve.support, (1.0 + tau * tau).recip());
    let guess = [(eta * shrinkage).clamp(low, high), tau * shrinkage.sqrt()];
    let mut peaks = [find_peak(ln_integrand, guess); 3];
    if curve.is_heavy() && eta.abs() > 2.0 * tau.hypot(1.0) {
        // The true value may be near η with the row far out in its tail, or the other way round.
        peaks[1] = find_peak(ln_integrand, [eta.clamp(low, high), tau]);
        peaks[2] = find_peak(ln_integrand, [curve.mode, tau.min(1.0)]);
        peaks.sort_by(|a, b| b[2].total_cmp(&a[2]));
    }
    let [centre, width, height] = peaks[0];
    let width = width.min(tau);
    let (mut integral, mut is_alone) =
        (Integral::over(low - centre, high - centre).around(0.0, width), true);
    for [other, own_width, own] in peaks {
        if (other - centre).abs() > 2.0 * width
            && own + own_width.ln() > height + width.ln() - NEGLIGIBLE
        {
            (integral, is_alone) = (integral.around(other - centre, own_width), false);
        }
    }
    let ln_scale = height - 0.5 * f64::ln_2pi() - tau.ln();
    if height < MIN_HEIGHT {
        return ln_scale + width.ln();
    }
    let accepted = (0.3 * accuracy * (1.0 + height.abs())).min(1e-3);
    let integrand = |offsets: &[f64], values: &mut [f64]| {
        ln_integrand(centre, offsets, values);
        exponentiate(values, height);
    };
    if !matches!(curve.form, Form::Density(_)) {
        if is_alone && let Some(value) = nearly_normal(integrand, width, accepted) {
            return ln_scale + value.ln();
        }
        integral = integral.smooth();
    }
    let found = Tolerance::new(accepted)
        .and_then(|tolerance| integral.with_tolerance(tolerance).of_batch(integrand));
    match found {
        Ok(estimate) => ln_scale + estimate.value.ln(),
        Err(Error::ToleranceMissed { value, error }) if error < 3.0 * accepted * value => {
            ln_scale + value.ln()
        }
        Err(_) => f64::NAN,
    }
}

/// The integral of an analytic peak of height 1 by one plain trapezoid rule, if its tails are light
/// enough for that. Most are, and it is several times quicker than a rule for the whole line.
fn nearly_normal(integrand: impl Fn(&[f64], &mut [f64]), width: f64, accepted: f64) -> Option<f64> {
    const NODES: usize = 40;
    let (step, mut values) = (0.45 * width, [0.0; NODES]);
    integrand(&std::array::from_fn::<_, NODES, _>(|node| (node as f64 - 19.5) * step), &mut values);
    let [even, odd] = [0, 1].map(|first| values[first..].iter().step_by(2).sum::<f64>());
    // The error is about the square of that of either half of the rule.
    let (total, ends) = (even + odd, values[0] + values[NODES - 1]);
    let halves = ((even - odd) / total).abs();
    (halves * halves.sqrt() + 10.0 * ends / total < accepted).then_some(total * step)
}

/// The place, width and height of a peak of a logarithm, from a guess at the first two. Eight
/// points at a time are moved, spread or gathered until a parabola fits the highest three.
fn find_peak(ln: impl Fn(f64, &[f64], &mut [f64]), [mut centre, mut step]: [f64; 2]) -> [f64; 3] {
    // Enough to spread out over 1e20 widths, and gather again.
    const MAX_ROUNDS: usize = 100;
    let mut height = f64::NEG_INFINITY;
    for _ in 0..MAX_ROUNDS {
        let (offsets, mut values) =
            ([-3., -2., -1., 0., 1., 2., 3., 4.].map(|at| at * step), [0.0; 8]);
        ln(centre, &offsets, &mut values);
        let best = (0..8).fold(3, |best, at| {
            if values[at] > values[best] && values[at].is_finite() { at } else { best }
        });
        (centre, height) = (centre + offsets[best], values[best]);
        if best == 0 || best == 7 {
            step *= 3.0;
            continue;
        }
        // At an end of the support, only one neighbour says how fast it falls.
        let falls = [best - 1, best + 1].map(|at| height - values[at]);
        let fall = if (falls[0] + falls[1]).is_finite() {
            falls[0] + falls[1]
        } else {
            2.0 * falls[0].min(falls[1])
        };
        if fall < 4.0 + 1e-14 * height.abs() {
            return [centre, step / fall.max(0.1).sqrt(), height];
        }
        step /= 3.0;
    }
    [centre, step, height]
}
