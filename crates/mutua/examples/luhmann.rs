//! Luhmann's double contingency: one potential couples a rower's heading with a choice of buoy.

use std::f64::consts::TAU;

use mutua::learning::{Belief, System};
use mutua::{LnFn, Result, Space};

fn main() -> Result<()> {
    // A heading fits the buoy that it points at. The three buoys are a third of a turn apart.
    let potential = LnFn(|xy: &[f64]| 2.0 * (xy[0] - TAU * xy[1] / 3.0).cos());
    let (rower, coach) = (Belief::flat(Space::Circle), Belief::flat(Space::Finite { size: 3 }));
    let mut crew = System::new(rower, coach, potential)?;

    for heading_and_buoy in [[1.9, 1.0], [2.6, 1.0], [3.4, 2.0]] {
        crew.learn(&heading_and_buoy)?;
    }
    // The two sides need not see the same data.
    crew.first_learns(&[1.0])?;

    let (heading, buoy) = (crew.first().belief().normalise()?, crew.second().belief().normalise()?);
    println!("heading: {:.3} ± {:.3} radians", heading.mean(0)?.value, heading.sd(0)?.value);
    for choice in 0..3 {
        println!(
            "buoy {choice}: probability {:.4}",
            buoy.ln_density(&[choice.into()])?.value.exp()
        );
    }
    Ok(())
}
