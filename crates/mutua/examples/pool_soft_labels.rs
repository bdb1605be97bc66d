//! Four classifiers label one picture. The consensus is the label that agrees with them all, and the
//! population is the one that would vote as they do.

use mutua::densities::Categorical;
use mutua::learning::{learn, smoothed_shares};

const CLASSES: [&str; 3] = ["cat", "dog", "fox"];
const VOTES: [[f64; 3]; 4] = [[12.0, 5.0, 3.0], [9.0, 2.0, 9.0], [14.0, 6.0, 0.0], [8.0, 4.0, 8.0]];

fn main() -> mutua::Result<()> {
    // One zero vetoes a class in the consensus, unless a pseudo-count smooths it away.
    for pseudo_count in [0.0, 0.5] {
        let mut labels = Vec::new();
        for mut votes in VOTES {
            smoothed_shares(&mut votes, pseudo_count)?;
            labels.push(Categorical::new(&votes)?);
        }
        let learned = learn(&labels)?;

        println!("With a pseudo-count of {pseudo_count}:");
        for (name, side) in [("consensus", learned.consensus), ("population", learned.population)] {
            println!("  {name}");
            for (class, marginal) in CLASSES.iter().zip(&side.parameters) {
                if let (Some(mean), Some([low, high])) = (marginal.mean, marginal.interval) {
                    println!("    {class} {mean:.2} ({low:.2} to {high:.2})");
                }
            }
            if let Some(reason) = side.reason {
                println!("    {reason}");
            }
        }
    }
    Ok(())
}
