//! The split normal, or two-piece normal, distribution.

use std::f64::consts::FRAC_2_PI;

use mutua_numerics::{Dual, Matrix};
use rand_distr::StandardNormal;

use super::prelude::*;

family! {
    /// Two halves of normals that meet at `mode`, with the sd `minus` below it and `plus` above: a
    /// value with asymmetric error bars. The density is `√(2/π) exp(−z²/2) / (minus + plus)`, where
    /// `z` is `x − mode` over the sd on its side.
    SplitNormal = "split_normal" {
        mode ["mode", "mean"]: Finite, Location;
        minus: Positive, Shape;
        plus: Positive, Shape;
    }
}

impl Family for SplitNormal {
    basics!();

    fn facts(&self) -> Facts {
        // As either sd shrinks the density tends to a half-normal, and the Fisher–Rao volume diverges.
        let default_volume = DefaultVolume::Coordinate;
        // Not proved: the search for a second geodesic found none among a thousand random pairs.
        Facts {
            default_volume,
            has_unique_geodesics: true,
            ..Facts::of(Metric::Information(information))
        }
    }

    fn support(&self) -> Space {
        Space::LINE
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        smallvec![parameters[0], parameters[1].recip(), parameters[2].recip()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        let gap = x.minus(constants[0]);
        (gap * R::select(gap.below(0.0), constants[1], constants[2])).square() * -0.5
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        (parameters[1] * 0.5 + parameters[2] * 0.5).ln() + R::ln_2pi() * 0.5
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        outlined!(R, {
            // Mirroring both changes nothing, so q's mode may be taken to be the higher.
            let (shift, rises) = (q[0] - p[0], !q[0].less(p[0]));
            let p = [R::select(rises, p[1], p[2]), R::select(rises, p[2], p[1])];
            let q = [R::select(rises, q[1], q[2]), R::select(rises, q[2], q[1])];
            let t = R::select(rises, shift, -shift) / p[1];
            let (is_far, mut kl) = (t.above(FAR), t);
            if !is_far.all() {
                kl = near_kl(p, q, R::select(is_far, R::zero(), t));
            }
            if is_far.any() {
                kl = R::select(
                    is_far,
                    far_kl(p, q, R::select(is_far, t, R::constant(4.0 * FAR))),
                    kl,
                );
            }
            Some(kl)
        })
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(self.ln_normalizer(parameters) + 0.5)
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (minus, plus) = (parameters[1], parameters[2]);
        let bias = (plus - minus) * mean_of_half::<R>();
        match moment {
            Moment::Mean => Some(parameters[0] + bias),
            Moment::Variance => Some((plus - minus).square() - bias.square() + minus * plus),
            _ => None,
        }
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        let is_below = x < self.mode;
        let (own, share, rest) = self.side(is_below);
        let z = (x - self.mode).abs() / own;
        // The mass between the mode and x is found by itself, since the other side may be slight.
        let within = gamma_shares(0.5, 0.5 * z * z).below;
        let (below, above) = (rest + share * within, 2.0 * share * normal_shares(z).above);
        Some(if is_below { Shares { below: above, above: below } } else { Shares { below, above } })
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        let is_below = shares.below * self.plus < shares.above * self.minus;
        let (own, share, rest) = self.side(is_below);
        let Shares { below, above } = if is_below { shares.reversed() } else { shares };
        let z = match above / share {
            beyond @ ..0.5 => normal_quantile(Shares::from_above(0.5 * beyond)),
            _ => {
                let within = if below < above { below - rest } else { share - above }.max(0.0);
                (2.0 * gamma_quantile(0.5, Shares::from_below(within / share))).sqrt()
            }
        };
        Some(z.mul_add(if is_below { -own } else { own }, self.mode))
    }

    fn bulk(&self) -> Option<Bulk> {
        let spread = self.minus.min(self.plus);
        Some(Bulk { centre: self.mode, spread, smooth: self.minus == self.plus })
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        let of_side = |side: usize| {
            let tails = crate::Normal::STANDARD.tails(&[parameters[0], parameters[side + 1]]);
            tails.map(|tails| tails[side])
        };
        Some([of_side(0)?, of_side(1)?])
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let sd = if rng.random::<f64>() < self.side(true).1 { -self.minus } else { self.plus };
        put_draw(rng.sample::<f64, _>(StandardNormal).abs().mul_add(sd, self.mode), point)
    }
}

impl SplitNormal {
    /// The sd on one side of the mode, the mass there, and the mass on the other side.
    fn side(&self, is_below: bool) -> (f64, f64, f64) {
        let (own, other) = if is_below { (self.minus, self.plus) } else { (self.plus, self.minus) };
        (own, (1.0 + other / own).recip(), (1.0 + own / other).recip())
    }
}

/// `E |Z| = √(2/π)` for a standard normal `Z`.
#[inline(always)]
fn mean_of_half<R: Real>() -> R {
    (R::constant(2.0) / R::pi()).sqrt()
}

/// Up to this many sds between the modes, [`near_kl`] loses at most four digits.
const FAR: f64 = 2.5;

/// KL from the two sds of each, where q's mode is `t` of p's upper sds above p's.
#[inline(always)]
fn near_kl<R: Real>(p: [R; 2], q: [R; 2], t: R) -> R {
    let (total, shift) = (p[0] + p[1], t * p[1]);
    let ratio = [p[0] / q[0], p[1] / q[1]];
    let excess = [(p[0] - q[0]) / q[0], (p[1] - q[1]) / q[1]];
    let [mut close, mut apart, mut shifting] = [R::zero(); 3];
    for side in 0..2 {
        let share = p[side] / total;
        close += share * excess[side].square() * (ratio[side].recip() + 0.5);
        apart += share * excess[side] * (ratio[side] + 1.0) * 0.5;
        shifting += share * (shift / q[side]).square() * 0.5;
    }
    // Two forms of the KL at one mode: the first keeps its digits where the sds are close.
    let growth = ((q[0] - p[0]) + (q[1] - p[1])) / total;
    let stretching = R::select(
        growth.abs().below(0.3),
        close - ln_1p_remainder(growth),
        apart + ((q[0] + q[1]) / total).ln(),
    );
    let tilting = shift / total * (excess[0] - excess[1]) * (ratio[0] + ratio[1]);

    // So far the mass between the modes has had q's upper sd. The series is that of
    // Φ(t) − ½ = φ(t) (t + t³/3 + t⁵/15 + …), and gives ∫₀ᵗ (t − z)² φ(z) dz.
    let (square, mut term, mut odd) = (t.square(), R::ratio(1.0, 3.0), 5.0);
    let mut series = term;
    while odd < 9.0 || (series * (R::EPSILON / 16.0)).less(term).any() {
        term *= square * R::ratio(1.0, odd);
        (series, odd) = (series + term, odd + 2.0);
    }
    let fall = (square * -0.5).exp_m1();
    let between = t * ((fall + 1.0) * square * ((square + 1.0) * series + 1.0) * 0.5 + fall);
    let contrast = (q[1] - q[0]) / q[0] * ratio[1] * (ratio[1] + p[1] / q[0]);
    stretching + shifting + (tilting + contrast * p[1] / total * between) * mean_of_half::<R>()
}

/// The same from the little mass that lies above q's mode.
#[inline(always)]
fn far_kl<R: Real>(p: [R; 2], q: [R; 2], t: R) -> R {
    // Miller's backward recurrence for hₙ = ∫ₜ (z − t)ⁿ φ(z) dz / n!, where h₋₁ = φ(t). From the
    // order n its error falls as exp(−2t√n). Scaling hₙ by tⁿ keeps it from overflowing.
    let mut least = FAR;
    while least < 3.0 * FAR && !t.below(1.4 * least).any() {
        least *= 1.4;
    }
    let (order, inverse) = ((R::EPSILON.ln() / (2.0 * least) - 1.8).powi(2) as u32 + 2, t.recip());
    let (mut h, mut higher, mut second) = (R::one(), R::zero(), R::zero());
    for n in (0..order).rev() {
        second = if n == 2 { h } else { second };
        (h, higher) = ((higher * f64::from(n + 1)).mul_add(inverse.square(), h), h);
    }
    let total = p[0] + p[1];
    // `whole` is E (x − mode)², and `above` the root of the part of it from above the mode.
    let share = second / h * inverse.powi(3) * mean_of_half::<R>() * p[1] / total * 2.0;
    let above = p[1] * share.sqrt() * (t.square() * -0.25).exp();
    let (skew, mean) = (p[1] - p[0], (p[1] - p[0]) * mean_of_half::<R>());
    let whole = (t * p[1] - mean).square() + (skew.square() - mean.square() + p[0] * p[1]);
    let squares = (whole - above.square()) / q[0].square() + (above / q[1]).square();
    ((q[0] + q[1]) / total).ln() + (squares - 1.0) * 0.5
}

fn information(parameters: &[Dual<f64>]) -> Matrix<Dual<f64>> {
    let (minus, plus) = (parameters[1].recip(), parameters[2].recip());
    let total = (parameters[1] + parameters[2]).recip();
    let (mixed, shared) = (total * (2.0 * FRAC_2_PI.sqrt()), total.square());
    let [of_minus, of_plus] = [minus, plus].map(|own| own * total * 3.0 - shared);
    let triangle = [minus * plus, -minus * mixed, plus * mixed, of_minus, -shared, of_plus];
    Matrix::from_upper_triangle(3, &triangle)
}
