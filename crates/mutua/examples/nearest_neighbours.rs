//! Finds, for each bus route, the other whose waiting times are most like its own.

use mutua::prelude::*;

fn main() -> mutua::Result<()> {
    let routes = ["harbour", "airport", "campus", "old town"];
    let waits = [
        Gamma::new(2.0, 0.4)?,
        Gamma::new(30.0, 2.0)?,
        Gamma::new(3.0, 0.5)?,
        Gamma::new(9.0, 0.8)?,
    ];

    let nearest = Pairwise::new(&waits).with_divergence(Kind::Hellinger).nearest_others(1)?;
    for (route, neighbours) in routes.iter().zip(nearest.iter()) {
        let (other, divergence) = (routes[neighbours[0].column], neighbours[0].value);
        println!(
            "{route} is most like {other}, at a squared Hellinger distance of {divergence:.3}"
        );
    }
    Ok(())
}
