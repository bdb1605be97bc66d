//! Four panels vote on whether one picture shows a cat, a dog or a fox. The consensus is the label
//! that agrees with them all, and the population is the one that would vote as they do.

use mutua::prelude::*;

const VOTES: [[f64; 3]; 4] = [[12.0, 5.0, 3.0], [9.0, 2.0, 9.0], [14.0, 6.0, 0.0], [8.0, 4.0, 8.0]];

fn main() -> mutua::Result<()> {
    // One zero vetoes a class in the consensus, unless a pseudo-count smooths it away.
    for pseudo_count in [0.0, 0.5] {
        let label = |votes: &[f64; 3]| Categorical::from_counts(&votes.map(|n| n + pseudo_count));
        let labels: mutua::Result<Vec<_>> = VOTES.iter().map(label).collect();
        println!("With a pseudo-count of {pseudo_count}:\n{:.2}\n", learn(&labels?)?);
    }
    Ok(())
}
