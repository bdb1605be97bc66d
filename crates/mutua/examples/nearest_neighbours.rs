//! Finds, for each soft label, the most similar other one, and the centroid of them all.

use mutua::densities::Categorical;
use mutua::divergences::{Divergence, Kind, Pairwise, right_centroid};

fn main() -> mutua::Result<()> {
    let names = ["tabby", "terrier", "lynx", "wolf"];
    let shares = [[0.9, 0.05, 0.05], [0.1, 0.85, 0.05], [0.7, 0.0, 0.3], [0.0, 0.6, 0.4]];
    let labels = shares.iter().map(|row| Categorical::new(row)).collect::<Result<Vec<_>, _>>()?;

    let similarity = Divergence::new(Kind::JensenShannon);
    let nearest = Pairwise::new(&labels).with_divergence(similarity).nearest_others(1)?;
    for (row, name) in names.iter().enumerate() {
        let neighbour = nearest.row(row)[0];
        println!("{name} is most like {}, at {:.3} nats", names[neighbour.column], neighbour.value);
    }
    println!("their centroid is {:.3?}", right_centroid(&labels, None)?.probabilities());
    Ok(())
}
