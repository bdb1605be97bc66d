//! Two sensors report the position of one target, each with its own covariance.

use mutua::prelude::*;

fn main() -> mutua::Result<()> {
    let radar = MultivariateNormal::new(&[10.2, 4.1], &[[0.09, 0.02], [0.02, 1.0]])?;
    let camera = MultivariateNormal::new(&[9.5, 4.6], &[[1.2, -0.1], [-0.1, 0.04]])?;
    println!("If their errors are independent: {:.3}", radar.bayesian_product(&camera)?);

    let tracks = Rows::of(&[radar, camera])?;
    let safest = tracks.covariance_intersection(Criterion::Determinant)?;
    println!("However they are correlated:     {safest:.3}");

    if let Some(test) = tracks.diagnostics(0.95)?.heterogeneity {
        println!(
            "Are they of one target? Q = {:.2} on {} df, p = {:.2}",
            test.q, test.df, test.p_value
        );
    }
    Ok(())
}
