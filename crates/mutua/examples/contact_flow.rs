//! Follows the contact flow from a normal: convolution on one side, Bayesian learning on the other.

use mutua::prelude::*;
use mutua::symplectic::{LeafPair, Sigma, Sign};

fn main() -> mutua::Result<()> {
    let lift = Lift::new(&Normal::new(1.0, 0.5)?)?;

    // The same flow from its definition: solve for the contact Hamiltonian field, and integrate it
    // from (m, s, M), which are coordinates on the hypersurface sS = 1.
    let field = LeafPair::new(1, Sigma)?.contact_field(Sign::Plus);
    let curve = field.flow(&[1.0, 0.5, -4.0], 5.0, Tolerance::DEFAULT)?;

    println!("copies   time   convolution      Bayesian product   integrated (m, s, M)");
    for copies in [1.0, 1.5, 2.0, 4.0, 9.0] {
        let end = lift.after_copies(copies)?;
        let [first, second] =
            [end.first, end.second].map(|p| format!("{:.3} ± {:.3}", p.mean(), p.sd()));
        println!(
            "{copies:6.1} {:6.3}   {first:16} {second:18} {:.3?}",
            end.time,
            curve.at(end.time)?
        );
    }
    println!("The integrated curve is right to {:.0e}.", curve.error());
    Ok(())
}
