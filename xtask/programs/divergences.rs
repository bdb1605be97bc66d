//! A user's program that depends on `mutua-divergences` alone.

use mutua_divergences::densities::{Cauchy, Normal};
use mutua_divergences::kl;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let divergence = kl(&Normal::new(0.0, 1.0)?, &Cauchy::new(0.0, 1.0)?)?;
    println!("KL is {divergence}");
    // From mpmath.
    assert!((divergence.value - 0.259_244_532_488_862).abs() < 1e-10);
    Ok(())
}
