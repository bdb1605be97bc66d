//! A family of your own. Seven short methods give it a CDF, quantiles, moments, entropy, samples,
//! divergences, geometry and learning.

use mutua::densities::{Family, Gamma, Numbers, Parameter, Real, Role};
use mutua::divergences::kl;
use mutua::numerics::special::softplus;
use mutua::{Error, Result, Space, learning, manifold};

/// The distribution whose CDF is `1 / (1 + (x / scale)^−shape)`, given only by its density.
#[derive(Debug, Clone, PartialEq)]
struct LogLogistic {
    scale: f64,
    shape: f64,
}

impl Family for LogLogistic {
    fn name(&self) -> &'static str {
        "log_logistic"
    }

    fn signature(&self) -> Vec<Parameter> {
        let positive = |(name, role)| Parameter { name, space: Space::POSITIVE, role };
        [("scale", Role::Scale), ("shape", Role::Shape)].map(positive).into()
    }

    fn parameters(&self) -> Numbers {
        Numbers::from_slice(&[self.scale, self.shape])
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        match *parameters {
            [scale, shape] if scale > 0.0 && shape > 0.0 => Ok(Self { scale, shape }),
            _ => Err(Error::InvalidInput("a log-logistic takes two positive numbers".into())),
        }
    }

    fn support(&self) -> Space {
        Space::POSITIVE
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        let z = (point[0] / parameters[0]).ln() * parameters[1];
        z - softplus(z) * 2.0 - point[0].ln()
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        -parameters[1].ln()
    }
}

fn main() -> Result<()> {
    let p = LogLogistic { scale: 2.0, shape: 3.0 };
    let q = LogLogistic { scale: 2.5, shape: 4.0 };
    println!("P(X ≤ 4) = {:.12}, which is 8/9", p.cdf(4.0)?);
    println!("the 99th percentile is {:.6}", p.quantile(0.99)?);
    println!("mean {:.6}, variance {:.6}, entropy {}", p.mean()?, p.variance()?, p.entropy()?);
    println!("three draws: {:.3?}", p.sample(3, 1)?);

    println!("KL to another member: {}", kl(&p, &q)?);
    println!("KL to a gamma: {}", kl(&p, &Gamma::new(2.0, 1.0)?)?);
    println!("Fisher–Rao distance: {}", manifold::distance(&p, &q)?);

    let rows = [p, q, LogLogistic { scale: 2.2, shape: 3.5 }];
    println!("the consensus of three: {:.4?}", learning::Summary::of(&rows)?.consensus_mode()?);
    Ok(())
}
