//! A family of your own. Seven short methods give it a CDF, quantiles, moments, entropy, samples,
//! divergences, geometry and learning.

use mutua::Result;
use mutua::prelude::*;

/// The hyperbolic secant distribution, with the density `sech(z) / (π scale)` for
/// `z = (x − location) / scale`. It has no closed form for KL or for a posterior.
#[derive(Debug, Clone, PartialEq)]
struct Secant {
    location: f64,
    scale: f64,
}

impl Family for Secant {
    fn name(&self) -> &'static str {
        "secant"
    }

    fn signature(&self) -> Vec<Parameter> {
        vec![Parameter::location("location"), Parameter::scale("scale")]
    }

    fn parameters(&self) -> Numbers {
        Numbers::from_slice(&[self.location, self.scale])
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        Parameter::check_all(&self.signature(), parameters)?;
        Ok(Self { location: parameters[0], scale: parameters[1] })
    }

    fn support(&self) -> Space {
        Space::LINE
    }

    // Inlining lets the formula run on SIMD lanes at full speed.
    #[inline(always)]
    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        // −ln(2 cosh z), written so that it cannot overflow.
        let size = ((point[0] - parameters[0]) / parameters[1]).abs();
        -size - (size * -2.0).exp().ln_1p()
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        (parameters[1] * R::pi() * 0.5).ln()
    }
}

fn main() -> Result<()> {
    let rows = [(1.2, 0.8), (0.7, 1.1), (1.9, 0.6), (1.4, 0.9), (0.3, 1.3), (1.1, 0.7), (2.4, 1.0)]
        .map(|(location, scale)| Secant { location, scale });

    let [p, q, ..] = &rows;
    println!("P(X ≤ 2) = {:.6}, and the 99th percentile is {:.6}", p.cdf(2.0)?, p.quantile(0.99)?);
    println!("variance {:.6}, entropy {:.6}", p.variance()?, p.entropy()?);
    println!("three draws: {:.3?}", p.sample(3, 1)?);
    println!("KL to another member: {:.6}", kl(p, q)?);
    println!("KL to a normal: {:.6}", kl(p, &Normal::new(1.0, 1.0)?)?);
    println!("Fisher–Rao distance: {:.6}", distance(p, q)?);

    println!("\n{:.3}", learn(&rows)?);
    Ok(())
}
