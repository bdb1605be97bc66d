use mutua_learning::densities::{Binomial, Normal, StudentT};
use mutua_learning::{
    Agents, Belief, Dialogue, Field, LnFn, Order, Parsons, Result, Simulation, Space, System,
};

/// An arbitrary function of whole numbers, different for each `salt`.
fn table(salt: f64, point: &[f64]) -> f64 {
    point.iter().fold(salt, |mixed, entry| (3.7 * mixed + 1.3 * entry + 0.4).sin())
}

const SIZES: [usize; 4] = [2, 3, 2, 3];
const ROUNDS: [[f64; 4]; 3] = [[0.0, 2.0, 1.0, 0.0], [1.0, 1.0, 0.0, 2.0], [1.0, 0.0, 1.0, 1.0]];

/// Agents x and y under λ, that pair and z under τ, and that triple and w under υ.
fn three_levels() -> Result<System> {
    let field = |salt: f64| LnFn(move |point: &[f64]| table(salt, point));
    let agent =
        |index: usize| Belief::new(Space::Finite { size: SIZES[index] }, field(index as f64));
    let pair = System::new(agent(0), agent(1), field(10.0))?;
    System::new(System::new(pair, agent(2), field(20.0))?, agent(3), field(30.0))
}

/// Each agent's probabilities after the rounds, from the definition: `lag` is 1 if a potential has
/// already learned from a round when its members do, and 0 if not.
fn worked_out(lag: usize) -> Vec<Vec<f64>> {
    let upsilon = |x, y, z, w| table(30.0, &[x, y, z, w]);
    let tau = |n: usize, x, y, z| {
        table(20.0, &[x, y, z]) + (0..n).map(|k| upsilon(x, y, z, ROUNDS[k][3])).sum::<f64>()
    };
    let lambda = |n: usize, x, y| {
        table(10.0, &[x, y]) + (0..n).map(|k| tau(k + lag, x, y, ROUNDS[k][2])).sum::<f64>()
    };
    let ln_likelihood = |agent: usize, own: f64, k: usize| {
        let [x, y, z, _] = ROUNDS[k];
        [
            lambda(k + lag, own, y),
            lambda(k + lag, x, own),
            tau(k + lag, x, y, own),
            upsilon(x, y, z, own),
        ][agent]
    };
    let law = |agent: usize| {
        let weight = |own: f64| {
            (table(agent as f64, &[own])
                + (0..3).map(|k| ln_likelihood(agent, own, k)).sum::<f64>())
            .exp()
        };
        let weights: Vec<f64> = (0..SIZES[agent]).map(|own| weight(own as f64)).collect();
        weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
    };
    (0..4).map(law).collect()
}

#[test]
fn a_three_level_system_on_finite_sets_equals_the_direct_sums() -> Result<()> {
    for (order, lag) in [(Order::MembersFirst, 0), (Order::PotentialFirst, 1)] {
        let mut system = three_levels()?.with_order(order);
        ROUNDS.iter().try_for_each(|actions| system.learn(actions))?;
        for (belief, law) in system.beliefs().into_iter().zip(worked_out(lag)) {
            for (action, probability) in law.into_iter().enumerate() {
                let found = belief.normalise()?.ln_density(&[action as f64])?.value;
                assert!((found - probability.ln()).abs() < 1e-12, "{order:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn the_orders_disagree_by_the_jeffreys_divergence_of_the_direct_sums() -> Result<()> {
    let found = three_levels()?.disagreement(&ROUNDS)?;
    let jeffreys = |(a, b): (Vec<f64>, Vec<f64>)| {
        a.iter().zip(b).map(|(a, b)| (a - b) * (a / b).ln()).sum::<f64>()
    };
    let exact: Vec<f64> = worked_out(0).into_iter().zip(worked_out(1)).map(jeffreys).collect();
    for (found, exact) in found.agents.iter().zip(&exact) {
        assert!((found.value - exact).abs() < 1e-10, "{found} against {exact}");
    }
    // The last agent is under the top potential, which never learns.
    assert!(exact[0] > 1e-3 && found.agents[3].value < 1e-14);
    assert!((found.total.value - exact.iter().sum::<f64>()).abs() < 1e-10);
    Ok(())
}

#[test]
fn luhmann_is_parsons_with_one_function_for_both_likelihoods() -> Result<()> {
    let ln_potential = |x: &[f64], y: &[f64]| -(x[0] - y[0]).powi(2) * y[1];
    let (first, second) = (Belief::flat(Space::LINE), Belief::flat(Space::half_plane()));
    let mut luhmann = System::new(
        first.clone(),
        second.clone(),
        LnFn(move |xy: &[f64]| ln_potential(&xy[..1], &xy[1..])),
    )?;
    let mut parsons =
        Parsons::new(first, ln_potential, second, move |y: &[f64], x: &[f64]| ln_potential(x, y));
    luhmann.learn(&[0.5, 1.0, 3.0])?;
    parsons.learn(&[0.5], &[1.0, 3.0])?;
    luhmann.first_learns(&[5.0, 1.0])?;
    parsons.first_learns(&[5.0, 1.0])?;
    luhmann.second_learns(&[2.0])?;
    parsons.second_learns(&[2.0])?;
    assert_eq!(luhmann.second().belief().ln_value(&[1.0, 2.0]), -2.5);
    assert_eq!(parsons.second().ln_value(&[1.0, 2.0]), -2.5);
    for belief in [luhmann.first().belief(), parsons.first()] {
        assert!((belief.normalise()?.mean(0)?.value - 2.0).abs() < 1e-8);
    }
    assert!(
        luhmann.learn(&[0.5, 1.0]).is_err() && parsons.learn(&[f64::NAN], &[1.0, 1.0]).is_err()
    );
    assert_eq!(parsons.first().ln_value(&[1.0]), -16.0);
    Ok(())
}

#[test]
fn agents_draw_from_their_posteriors_and_learn_at_once() -> Result<()> {
    // With these priors and this potential, each posterior is normal, and its precision is 1 + n.
    let prior =
        |mean: f64| Belief::new(Space::LINE, LnFn(move |x: &[f64]| -0.5 * (x[0] - mean).powi(2)));
    let system =
        System::new(prior(-3.0), prior(3.0), LnFn(|xy: &[f64]| -0.5 * (xy[0] - xy[1]).powi(2)))?;
    let (mut sums, mut chi_squared) = ([-3.0, 3.0], 0.0);
    for (actions, precision) in Simulation::new(system, 1).zip((1..=25).map(f64::from)) {
        let actions = actions?.concat();
        chi_squared += (0..2)
            .map(|agent| (actions[agent] - sums[agent] / precision).powi(2) * precision)
            .sum::<f64>();
        sums = [sums[0] + actions[1], sums[1] + actions[0]];
    }
    // The central 99.9% of χ² with 50 degrees of freedom.
    assert!((23.5..89.6).contains(&chi_squared), "{chi_squared}");
    Ok(())
}

#[test]
fn a_dialogue_repeats_with_its_seed_and_pools_the_actions() -> Result<()> {
    let agents = Dialogue::new(&Binomial::new(10.0, 0.2)?, &Binomial::new(10.0, 0.7)?, 2.0)?;
    let trace = |seed| Simulation::new(agents.clone(), seed).take(4).collect::<Result<Vec<_>>>();
    assert_eq!(trace(1)?, trace(1)?);
    assert_ne!(trace(1)?, trace(2)?);
    let mut simulation = Simulation::new(agents, 1);
    let chance = simulation.round()?[0][1];
    assert!((simulation.agents().modes()?[1].p() - (1.4 + chance) / 3.0).abs() < 1e-14);

    let student = StudentT::new(0.0, 1.0, 5.0)?;
    assert!(Dialogue::new(&student, &student, 3.0).unwrap_err().is_bad_input());
    let improper = Dialogue::new(&Normal::new(0.0, 1.0)?, &Normal::new(1.0, 1.0)?, 0.5)?;
    assert!(Simulation::new(improper, 0).round().is_err());
    Ok(())
}
