use mutua_core::Tolerance;
use mutua_symplectic::{
    Contact, Form, Function, Integrator, Leaf, LeafPair, Map, Real, Sigma, Sign, Symplectic,
    VectorField, random_points, residual,
};

use crate::{assert_holds, assert_refused, points};

fn pendulum() -> Function {
    Function::new(2, |x| 0.5 * x[1].square() - x[0].cos())
}

fn kepler() -> Function {
    Function::new(4, |x| {
        0.5 * (x[2].square() + x[3].square()) - (x[0].square() + x[1].square()).sqrt().recip()
    })
}

/// The perihelion of the orbit of this eccentricity and of period 2π.
fn perihelion(eccentricity: f64) -> [f64; 4] {
    [1.0 - eccentricity, 0.0, 0.0, ((1.0 + eccentricity) / (1.0 - eccentricity)).sqrt()]
}

fn gap(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).fold(0.0, |most, (a, b)| most.max((a - b).abs()))
}

#[test]
fn dense_output_follows_keplers_equation_in_both_directions() {
    let (field, e) = (Symplectic::canonical(2).hamiltonian_field(&kepler()), 0.9);
    for direction in [1.0, -1.0] {
        let orbit = field.flow(&perihelion(e), 20.0 * direction, Tolerance::DEFAULT).unwrap();
        for k in 0..=190 {
            let anomaly = 0.1 * f64::from(k) * direction;
            let (x, y) = (anomaly.cos() - e, (1.0 - e * e).sqrt() * anomaly.sin());
            let point = orbit.at(anomaly - e * anomaly.sin()).unwrap();
            assert!(gap(&point[..2], &[x, y]) <= orbit.error(), "{anomaly} {point:?}");
        }
        assert_refused(orbit.at(-direction), "between 0 and");
    }
}

#[test]
fn the_integrated_flow_of_y_is_the_exact_one() {
    for (n, sign, time) in [(1, Sign::Plus, 8.0), (2, Sign::Minus, -5.0), (3, Sign::Plus, 3.0)] {
        let (pair, start) = (LeafPair::new(n, Sigma).unwrap(), &points(4 * n - 1)[0]);
        let exact = |time| pair.hypersurface().then(&pair.flow(time).unwrap()).at(start).unwrap();
        let curve = pair.contact_field(sign).flow(start, time, Tolerance::DEFAULT).unwrap();
        let h = pair.hamiltonian().pull_back(&pair.hypersurface());
        let stepped = pair.contact(sign).integrator(&h, 8).unwrap().advance(start, time / 20.0, 20);
        for (found, time) in [
            (curve.end(), time),
            (&curve.at(0.37 * time).unwrap(), 0.37 * time),
            (&stepped.unwrap().point, time),
        ] {
            assert!(found.iter().zip(exact(time)).all(|(a, b)| (a / b - 1.0).abs() < 1e-10));
        }
    }
}

#[test]
fn a_flow_that_cannot_be_trusted_is_an_error() {
    let explosion = VectorField::new(1, |x| [x[0].square()]);
    assert_refused(explosion.flow(&[1.0], 2.0, Tolerance::DEFAULT), "near time");
    assert_refused(explosion.flow(&[1.0], f64::NAN, Tolerance::DEFAULT), "`time`");
    let lorenz = VectorField::new(3, |x| {
        [10.0 * (x[1] - x[0]), x[0] * (28.0 - x[2]) - x[1], x[0] * x[1] - 8.0 / 3.0 * x[2]]
    });
    assert_refused(lorenz.flow(&[1.0; 3], 60.0, Tolerance::DEFAULT), "tolerance was missed");
}

#[test]
fn a_particle_from_far_away_does_not_leap_over_a_barrier() {
    let energy = Function::new(2, |x| 0.5 * x[1].square() + (-x[0].square()).exp());
    let field = Symplectic::canonical(1).hamiltonian_field(&energy);
    for distance in [50.0, 333.0, 500.0] {
        let curve = field.flow(&[-distance, 1.0], 1000.0, Tolerance::DEFAULT).unwrap();
        assert!((curve.end()[1] + 1.0).abs() <= curve.error());
    }
}

#[test]
fn a_flow_may_stand_still() {
    let growth = VectorField::new(1, |x| [x[0]]);
    for (start, time) in [(0.0, 1e300), (2.0, 0.0), (2.0, 5e-324)] {
        let curve = growth.flow(&[start], time, Tolerance::DEFAULT).unwrap();
        assert_eq!([curve.end(), &curve.at(0.0).unwrap()], [[start]; 2]);
    }
}

#[test]
fn energy_does_not_drift_in_a_hundred_thousand_steps() {
    for (energy, start, step) in
        [(pendulum(), &[2.0, 0.0][..], 0.25), (kepler(), &perihelion(0.6), 0.05)]
    {
        let integrator = Symplectic::canonical(start.len() / 2).integrator(&energy, 4).unwrap();
        let orbit = integrator.orbit(start, step, 100_000).unwrap();
        let level = energy.at(start).unwrap();
        let worst = |points: &[Vec<f64>]| {
            points
                .iter()
                .fold(0.0, |most, point| most.max((energy.at(point).unwrap() - level).abs()))
        };
        // A drift would make the error of the last twentieth about twenty times that of the first.
        let (early, late) = (worst(&orbit[..5000]), worst(&orbit[95_000..]));
        assert!(early < 1e-4 && late < 1.01 * early, "{early:e} {late:e}");
    }
}

/// Central differences of one step: entry `[j][i]` is `∂ endᵢ / ∂ startⱼ`.
fn step_derivatives(integrator: &Integrator, start: &[f64], step: f64) -> Vec<Vec<f64>> {
    let column = |j: usize| {
        let [low, high] = [-1e-6, 1e-6].map(|shift| {
            let mut start = start.to_vec();
            start[j] += shift;
            integrator.advance(&start, step, 1).unwrap().point
        });
        high.iter().zip(low).map(|(high, low)| (high - low) / 2e-6).collect()
    };
    (0..start.len()).map(column).collect()
}

#[test]
fn even_a_long_step_preserves_the_structure() {
    let integrator = Symplectic::canonical(1).integrator(&pendulum(), 2).unwrap();
    let d = step_derivatives(&integrator, &[1.0, 0.5], 0.8);
    assert!((d[0][0] * d[1][1] - d[0][1] * d[1][0] - 1.0).abs() < 1e-8);

    let h = Function::new(3, |x| 0.5 * x[1].square() - x[0].cos() + 0.3 * x[2].square());
    let (integrator, start) = (Contact::canonical(1).integrator(&h, 2).unwrap(), [1.0, 0.5, 0.7]);
    let end = integrator.advance(&start, 0.5, 1).unwrap();
    // The pull-back of p dq − dz must be a multiple of it, although the step is far from exact.
    let pulled: Vec<_> = step_derivatives(&integrator, &start, 0.5)
        .iter()
        .map(|d| end.point[1] * d[0] - d[2])
        .collect();
    assert!(gap(&pulled, &[-start[1] * pulled[2], 0.0]) < 1e-8 && end.error > 1e-3);
}

#[test]
fn the_contact_integrator_has_its_order_on_a_damped_oscillator() {
    let (damping, time) = (0.3, 10.0);
    let h = Function::new(3, |x| 0.5 * (x[0].square() + x[1].square()) + damping * x[2]);
    let (decay, frequency) =
        ((-0.5 * damping * time).exp(), (1.0 - 0.25 * damping * damping).sqrt());
    let (sine, cosine) = (frequency * time).sin_cos();
    let (q, p) = (decay * (cosine + 0.5 * damping / frequency * sine), -decay * sine / frequency);
    // z − qp/2 decays as exp(−γt), and starts at 1.
    let exact = [q, p, 0.5 * q * p + decay * decay];
    for order in [2, 4, 6, 8] {
        let integrator = Contact::canonical(1).integrator(&h, order).unwrap();
        let steps = if order == 2 { 200 } else { 25 };
        let [long, short] = [steps, 2 * steps].map(|steps| {
            let end = integrator.advance(&[1.0, 0.0, 1.0], time / steps as f64, steps).unwrap();
            let error = gap(&end.point, &exact);
            assert!(error <= end.error && end.error < 3.0 * error);
            error
        });
        assert!(((long / short).log2() - order as f64).abs() < 0.1, "{order}: {long:e} {short:e}");
    }
    // Here the factor eᵗ of the symplectisation would reach exp(900).
    let rest =
        Contact::canonical(1).integrator(&h, 4).unwrap().advance(&[1.0, 0.0, 1.0], 0.5, 6000);
    assert!(gap(&rest.unwrap().point, &[0.0; 3]) < 1e-100);
}

#[test]
fn each_start_of_a_batch_fares_as_if_alone() {
    let omega = Symplectic::canonical(2);
    let mut starts = random_points(&[0.9..1.1, -0.1..0.1, -0.1..0.1, 0.8..1.1], 41, 3);
    (starts[3], starts[9], starts[20]) = (vec![0.0; 4], vec![1.0], vec![1.0, 0.0, 0.0, 0.0]);
    let (field, integrator) =
        (omega.hamiltonian_field(&kepler()), omega.integrator(&kepler(), 6).unwrap());
    let adaptive = field.flow_batch(&starts, 2.0, Tolerance::DEFAULT).unwrap();
    let stepped = integrator.advance_batch(&starts, 0.02, 100).unwrap();
    for (index, start) in starts.iter().enumerate() {
        if [3, 9, 20].contains(&index) {
            assert!(adaptive[index].is_err() && stepped[index].is_err(), "{index}");
            continue;
        }
        let alone = field.flow(start, 2.0, Tolerance::DEFAULT).unwrap();
        assert_holds(residual(&adaptive[index].as_ref().unwrap().point, alone.end()));
        let end = stepped[index].as_ref().unwrap();
        assert!(gap(&end.point, alone.end()) <= end.error);
    }
    assert_eq!(field.flow_batch(&starts[21..], 2.0, Tolerance::DEFAULT).unwrap(), adaptive[21..]);
    assert_eq!(integrator.advance_batch(&starts[21..], 0.02, 100).unwrap(), stepped[21..]);
}

#[test]
fn an_integrator_that_would_not_preserve_the_structure_is_refused() {
    let half_plane = Leaf::new(1, Sigma).unwrap().omega();
    assert_refused(half_plane.integrator(&pendulum(), 4), "constant coefficients");
    assert_refused(Symplectic::canonical(1).integrator(&pendulum(), 3), "`order`");
    let integrator = Symplectic::canonical(1).integrator(&kepler(), 4);
    assert_refused(integrator, "dimension");

    let h = Function::new(3, |x| x[0] * x[2]);
    let torus = Contact::new(Form::new(3, |x| [([0], x[2].cos()), ([1], x[2].sin())])).unwrap();
    assert_refused(torus.integrator(&h, 4), "projection");
    let wrong = torus.with_projection(Map::new(4, |x| x[..3].to_vec())).integrator(&h, 4).unwrap();
    assert_refused(wrong.advance(&[1.0; 3], 0.1, 1), "back to the start");
}
