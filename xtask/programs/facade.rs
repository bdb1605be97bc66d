//! A user's program that depends on the facade.

use mutua::prelude::*;

fn main() -> mutua::Result<()> {
    let learned = learn(&[Normal::new(1.0, 1.0)?, Normal::new(6.0, 2.0)?])?;
    let mean = learned.consensus.mode.expect("normal rows have a consensus").mean();
    println!("the consensus mean is {mean}");
    // The precision-weighted mean, (1 + 6/4) / (1 + 1/4).
    assert!((mean - 2.0).abs() < 1e-14);
    Ok(())
}
