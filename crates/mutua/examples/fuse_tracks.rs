//! Three sensors report the position of one target, each with its own covariance.

use mutua::densities::MultivariateNormal;
use mutua::learning::{Criterion, Options, Rows};

fn main() -> mutua::Result<()> {
    let sensors = ["radar", "camera", "sonar"];
    let tracks = Rows::of(&[
        MultivariateNormal::new(&[10.2, 4.1], &[[0.09, 0.02], [0.02, 1.0]])?,
        MultivariateNormal::new(&[9.5, 4.6], &[[1.2, -0.1], [-0.1, 0.04]])?,
        MultivariateNormal::new(&[10.9, 3.8], &[[0.8, 0.3], [0.3, 0.9]])?,
    ])?;

    println!("If the sensors' errors are independent:");
    let consensus = tracks.summary().learn(&Options::default())?.consensus;
    for coordinate in &consensus.parameters[..2] {
        if let (Some(mean), Some(sd)) = (coordinate.mean, coordinate.sd) {
            println!("  {} = {mean:.2} ± {sd:.2}", coordinate.name);
        }
    }
    if let Some(test) = tracks.diagnostics(0.95)?.heterogeneity {
        println!("  Do they agree? Q = {:.1} on {} df, p = {:.2}", test.q, test.df, test.p_value);
    }

    println!("However they are correlated, by covariance intersection:");
    let weights = tracks.optimal_weights(Criterion::Determinant)?;
    for (sensor, weight) in sensors.iter().zip(&weights) {
        println!("  {sensor} has weight {weight:.2}");
    }
    if let Some(fused) = tracks.reweighted(&weights)?.summary().consensus_mode()? {
        let (mean, covariance) = (fused.mean(), fused.covariance());
        for i in 0..2 {
            println!("  mean_{} = {:.2} ± {:.2}", i + 1, mean[i], covariance[(i, i)].sqrt());
        }
    }
    Ok(())
}
