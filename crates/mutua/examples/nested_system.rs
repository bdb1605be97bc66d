//! A system within a system: the potential between two colleagues learns from their manager.

use mutua::learning::{Agents, Belief, Order, System};
use mutua::{LnFn, Result, Space};

fn main() -> Result<()> {
    let agent = || Belief::new(Space::LINE, LnFn(|x: &[f64]| -0.5 * x[0].powi(2)));
    // λ(x, y): the colleagues want to put in the same effort.
    let team = System::new(agent(), agent(), LnFn(|xy: &[f64]| -0.5 * (xy[0] - xy[1]).powi(2)))?;
    // τ((x, y), z): their efforts should add up to the manager's demand.
    let firm =
        System::new(team, agent(), LnFn(|xyz: &[f64]| -0.5 * (xyz[0] + xyz[1] - xyz[2]).powi(2)))?;

    let rounds = [[0.2, 1.0, 3.0], [0.9, 1.1, 2.5], [1.3, 1.0, 2.6]];
    for order in [Order::MembersFirst, Order::PotentialFirst] {
        let mut firm = firm.clone().with_order(order);
        rounds.iter().try_for_each(|actions| firm.learn(actions))?;
        let mean = |belief: &Belief| Ok(belief.normalise()?.mean(0)?.value);
        let means: Vec<f64> = firm.beliefs().into_iter().map(mean).collect::<Result<_>>()?;
        println!("{order:?}: the next actions have the means {means:.3?}");
    }
    println!("the two orders disagree by {:.4} nats", firm.disagreement(&rounds)?.total.value);
    Ok(())
}
