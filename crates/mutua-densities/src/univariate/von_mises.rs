//! The von Mises distribution.

use std::f64::consts::PI;

use mutua_core::wrap_angle;
use mutua_numerics::formula;

use super::prelude::*;

family! {
    /// The density `exp(κ cos(x − mean)) / (2π I₀(κ))` on the circle, with `concentration` κ.
    VonMises = "von_mises" {
        mean ["angle", "bearing", "heading", "direction", "azimuth", "mean"]: Angle, Location;
        concentration: NonNegative, Shape;
    }
}

impl Family for VonMises {
    basics!();

    fn facts(&self) -> Facts {
        let precision = Some(self.concentration);
        Facts { pooling: Pooling::VonMises, precision, ..Facts::of(Metric::VonMises) }
    }

    fn support(&self) -> Space {
        Space::Circle
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        -constants[1] * versine(x.minus(constants[0]))
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        R::ln_2pi() + bessel_i(0.0, parameters[1]).ln_scaled
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        inlined!(R, {
            let (of_p, of_q, gap) = (bessel_i(0.0, p[1]), bessel_i(0.0, q[1]), q[1] - p[1]);
            let spreading = R::select(
                p[1].below(1.0),
                of_q.ln - of_p.ln - of_p.ratio * gap,
                of_q.ln_scaled - of_p.ln_scaled + of_p.ratio_complement * gap,
            );
            Some(spreading + of_p.ratio * q[1] * versine(p[0] - q[0]))
        })
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(vector(parameters[0], parameters[1]))
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(vector(parameters[0], bessel_i(0.0, parameters[1]).ratio))
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(vector(point[0], R::one()))
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        Some(Numbers::from_slice(&polar(natural)))
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        let [angle, length] = polar(expectation);
        if length.is_zero() {
            return Some(smallvec![angle, length]);
        }
        let odds = formula!(|x| {
            let bessel = bessel_i(0.0, x[0]);
            bessel.ratio / bessel.ratio_complement
        });
        Some(smallvec![angle, solve_positive(&odds, length / length.complement())?])
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        let bessel = bessel_i(0.0, parameters[1]);
        Some(R::ln_2pi() + bessel.ln_scaled + parameters[1] * bessel.ratio_complement)
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let bessel = bessel_i(0.0, parameters[1]);
        Some(match moment {
            Moment::Mean => R::constant(wrap_angle(parameters[0].to_f64())),
            Moment::Variance if parameters[1].below(1.0) => bessel.ratio.ln() * -2.0,
            Moment::Variance => (-bessel.ratio_complement).ln_1p() * -2.0,
            _ => return None,
        })
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(wrap_angle(self.mean), self.concentration.max(1.0).sqrt().recip()))
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        // The tangent of half the angle, over `narrowing`, is proposed from a Cauchy distribution.
        let kappa = self.concentration;
        let narrowing = (2.0 * kappa + (2.0 * kappa).hypot(1.0)).sqrt().recip();
        let least = 0.5 * (1.0 + narrowing.square());
        loop {
            let angle = 2.0 * (narrowing * (PI * (rng.random::<f64>() - 0.5)).tan()).atan();
            let c = kappa * versine(angle) + least;
            if rng.random::<f64>() <= c * (1.0 - c).exp() {
                return put_draw(wrap_angle(wrap_angle(self.mean) + angle), point);
            }
        }
    }
}

#[inline(always)]
fn vector<R: Real>(angle: R, length: R) -> Numbers<R> {
    let (sine, cosine) = angle.sin_cos();
    smallvec![length * cosine, length * sine]
}

/// The angle and the length of a vector.
fn polar<R: Scalar>(vector: &[R]) -> [R; 2] {
    let (x, y) = (vector[0], vector[1]);
    if x.is_zero() && y.is_zero() {
        return [R::zero(); 2];
    }
    let mut angle = R::constant(y.to_f64().atan2(x.to_f64()));
    // Each step triples the digits, and the number of derivatives that are right.
    for _ in 0..2 {
        let (sine, cosine) = angle.sin_cos();
        angle += (y * cosine - x * sine) / (x * cosine + y * sine);
    }
    [angle, (x.square() + y.square()).sqrt()]
}
