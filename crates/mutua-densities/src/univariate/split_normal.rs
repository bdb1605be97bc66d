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
        Facts::of(Metric::Information(information))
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
            let (shift, total) = (q[0] - p[0], p[1] + p[2]);
            // Each side's share of p's mass, and its sd over q's.
            let (share, ratio) = ([p[1] / total, p[2] / total], [p[1] / q[1], p[2] / q[2]]);
            let excess = [(p[1] - q[1]) / q[1], (p[2] - q[2]) / q[2]];
            let (mut near, mut far, mut shifting) = (R::zero(), R::zero(), R::zero());
            for side in 0..2 {
                near += share[side] * excess[side].square() * (ratio[side].recip() + 0.5);
                far += share[side] * excess[side] * (ratio[side] + 1.0) * 0.5;
                shifting += share[side] * (shift / q[side + 1]).square() * 0.5;
            }
            // Two forms of the KL at one mode: the first keeps its digits where the sds are close.
            let growth = ((q[1] - p[1]) + (q[2] - p[2])) / total;
            let stretching = R::select(
                growth.abs().below(0.3),
                near - ln_1p_remainder(growth),
                far + ln_ratio(q[1] + q[2], total),
            );
            let skew = (excess[1] - excess[0]) * (ratio[1] + ratio[0]);
            let tilting = -shift / total * skew * mean_of_half::<R>();

            // So far the mass between the two modes has had q's sd of the wrong side.
            let rises = shift.above(0.0);
            let distance = R::select(rises, shift / p[2], -shift / p[1]);
            let (own, of_q) = (R::select(rises, p[2], p[1]), q[1] * q[2]);
            let contrast = (q[2] - q[1]) * own / of_q * ((q[2] + q[1]) * own / of_q);
            let between = R::select(rises, contrast, -contrast) * (own / total);
            Some(stretching + shifting + tilting + between * partial_square(distance))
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

/// `∫₀ᵗ (t − z)² φ(z) dz`, from the series `Φ(t) − ½ = φ(t) (t + t³/3 + t⁵/15 + …)`.
fn partial_square<R: Real>(t: R) -> R {
    outlined!(R, {
        // Beyond this the upper tail of φ is below the precision.
        let is_far = t.square().above(-2.0 * R::EPSILON.ln());
        let square = R::select(is_far, R::zero(), t.square());
        let (mut term, mut odd) = (R::ratio(1.0, 3.0), 5.0);
        let mut series = term;
        loop {
            term *= square * R::ratio(1.0, odd);
            (series, odd) = (series + term, odd + 2.0);
            if !(series * (R::EPSILON / 16.0)).less(term).any() {
                break;
            }
        }
        let cubic = (square * -0.5).exp() * square * ((square + 1.0) * series + 1.0) * 0.5;
        let over_t = R::select(is_far, -R::one(), cubic + (square * -0.5).exp_m1());
        t * over_t * mean_of_half::<R>() + R::select(is_far, (t.square() + 1.0) * 0.5, R::zero())
    })
}

fn information(parameters: &[Dual<f64>]) -> Matrix<Dual<f64>> {
    let (minus, plus) = (parameters[1].recip(), parameters[2].recip());
    let total = (parameters[1] + parameters[2]).recip();
    let (mixed, shared) = (total * (2.0 * FRAC_2_PI.sqrt()), total.square());
    let [of_minus, of_plus] = [minus, plus].map(|own| own * total * 3.0 - shared);
    let triangle = [minus * plus, -minus * mixed, plus * mixed, of_minus, -shared, of_plus];
    Matrix::from_upper_triangle(3, &triangle)
}
