//! Parsons' double contingency: a seller and a buyer, each with their own idea of the other.

use mutua::learning::{Belief, Parsons, Simulation};
use mutua::{LnFn, Result, Space};

fn main() -> Result<()> {
    let about = |price: f64| {
        Belief::new(Space::POSITIVE, LnFn(move |x: &[f64]| -8.0 * (x[0] / price).ln().powi(2)))
    };
    // The seller expects a bid of nine tenths of the asking price, and is sure of it to 30%.
    let seller = |ask: &[f64], bid: &[f64]| -0.5 * ((bid[0] / (0.9 * ask[0])).ln() / 0.3).powi(2);
    // The buyer expects to be asked a fifth more than the bid, and is far less sure.
    let buyer = |bid: &[f64], ask: &[f64]| -0.5 * ((ask[0] / (1.2 * bid[0])).ln() / 0.6).powi(2);

    let mut haggling = Simulation::new(Parsons::new(about(120.0), seller, about(60.0), buyer), 1);
    for round in 1..=8 {
        let actions = haggling.round()?;
        println!("round {round}: ask {:6.1}, bid {:6.1}", actions[0][0], actions[1][0]);
    }
    let [low, high] = haggling.agents().first().normalise()?.marginal(0)?.interval(0.95)?;
    println!("the next ask is between {:.1} and {:.1}, 19 times in 20", low.value, high.value);
    Ok(())
}
