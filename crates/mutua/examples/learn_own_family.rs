//! Mutual learning on a family of one's own: hyperbolic secant distributions, which have no closed
//! form for KL or for a posterior. The seven required methods are all that learning needs.

use mutua::densities::{Error, Family, Numbers, Parameter, Real, Result, Role, Space};
use mutua::learning::{CoarseGraining, Options, learn};

/// The density `sech(z) / (π scale)` with `z = (x − location) / scale`.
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
        vec![
            Parameter { name: "location", space: Space::LINE, role: Role::Location },
            Parameter { name: "scale", space: Space::POSITIVE, role: Role::Scale },
        ]
    }

    fn parameters(&self) -> Numbers {
        Numbers::from_slice(&[self.location, self.scale])
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        match *parameters {
            [location, scale] if location.is_finite() && scale.is_finite() && scale > 0.0 => {
                Ok(Self { location, scale })
            }
            _ => Err(Error::InvalidInput("a secant needs a location and a positive scale".into())),
        }
    }

    fn support(&self) -> Space {
        Space::LINE
    }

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

    let learned = learn(&rows)?;
    let sides = [
        ("consensus", &learned.consensus),
        ("population", &learned.population),
        ("conventional", &learned.conventional),
    ];
    for (side, posterior) in sides {
        println!("{side}: the mode is {:.4?}", posterior.mode);
        if let Some(reason) = &posterior.reason {
            println!("  {reason}");
        }
        for marginal in &posterior.parameters {
            if let (Some(median), Some([low, high])) = (marginal.median, marginal.interval) {
                println!("  {:<8} {median:.4}, from {low:.4} to {high:.4}", marginal.name);
            }
        }
    }

    // As the rows shrink to points, the population becomes the conventional posterior.
    let coarse = CoarseGraining::of(&rows)?;
    for kept in [0.1, 0.01] {
        let divergence = coarse.divergence(kept, &Options::default())?;
        println!(
            "with {kept} of each row's variance, they differ by {:.2e} nats",
            divergence.value
        );
    }
    Ok(())
}
