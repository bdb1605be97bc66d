//! G Theorem 1, Corollary 1 and §2.6: the contact flow, and the cusps.

use mutua_core::{Result, Tolerance};
use mutua_densities::{BayesianProduct, Convolve, Family};
use mutua_numerics::Real;
use mutua_symplectic::{
    Contact, Cusp, Form, Fourier, Function, Lift, Map, Sigma, Sign, Submanifold, VectorField,
    residual,
};

use super::cholesky::e_geodesic_residual;
use super::trial::{LOCATION, SCALE, Trial, leaf_inclusion, normal_on_leaf};
use super::{Check, worst};

pub(super) const CHECKS: &[Check] = &[
    Check::holds("G §2.5", "η± are contact, with opposite orientations just for odd n", volumes),
    Check::holds("G Theorem 1", "η₊ and η₋ give one field Y, that of the proof", one_field),
    Check::holds("G Theorem 1, §2.1", "Y descends from the symplectisation", symplectisation),
    Check::holds("G Theorem 1", "Y is tangent to F(ε, δ)", tangent),
    Check::holds(
        "G Theorem 1",
        "its flow lines are intensive e-geodesics in both factors",
        flow_lines,
    ),
    Check::holds("G Theorem 1", "L_Y λ± = λ±/4", |trial| expansion(trial, 0.25)),
    Check::fails("G Theorem 1", "L_Y λ± = λ±", |trial| expansion(trial, 1.0)),
    Check::holds(
        "G Theorem 1",
        "Y integrates to (K m, √K s, M, S/√K) with K = exp(T/2)",
        |trial| integrated(trial, 1.0),
    ),
    Check::fails("G Theorem 1", "Y integrates to (e²ᵗ m, eᵗ s, M, e⁻ᵗ S)", |trial| {
        integrated(trial, 4.0)
    }),
    Check::holds("G Corollary 1", "time 2 ln K convolves, and multiplies, K copies", iteration),
    Check::holds("G §2.6", "the scalings preserve the lattice, and λ± and H descend", cusp),
];

fn volumes(trial: &Trial) -> Result<f64> {
    let (n, pair, points) = (trial.n, trial.pair()?, trial.on_hypersurface());
    // Contracting (dλ±)²ⁿ with the Liouville field gives the coefficient (±1)ⁿ (2n)! 4ⁿ Sₙ.
    let size = (1..=2 * n).map(|k| 2.0 * k as f64).product::<f64>();
    worst([(Sign::Plus, size), (Sign::Minus, size * (-1_f64).powi(n as i32))].map(
        |(sign, size)| {
            let volume = pair.contact(sign).volume().times(&trial.bump(4 * n - 1));
            worst(points.iter().map(|x| {
                residual(
                    &[volume.at(x)?.values().sum()],
                    &[size * pair.hypersurface().at(x)?[4 * n - 1]],
                )
            }))
        },
    ))
}

fn hamiltonian(trial: &Trial) -> Result<Function> {
    let pair = trial.pair()?;
    Ok(pair.hamiltonian().pull_back(&pair.hypersurface()))
}

/// `Y`, solved for from `h` and a contact form that carries the flaw.
fn solved_field(trial: &Trial, sign: Sign) -> Result<VectorField> {
    let (pair, size) = (trial.pair()?, 4 * trial.n - 1);
    let form = pair.contact(sign).form().times(&trial.bump(size));
    Ok(Contact::new(form)?.hamiltonian_field(&hamiltonian(trial)?))
}

fn one_field(trial: &Trial) -> Result<f64> {
    let (pair, points) = (trial.pair()?, trial.on_hypersurface());
    let plus = solved_field(trial, Sign::Plus)?;
    worst([
        plus.residual(&pair.contact_field(Sign::Minus), &points),
        plus.related_residual(&pair.hypersurface(), &pair.extended_field(), &points),
    ])
}

fn symplectisation(trial: &Trial) -> Result<f64> {
    let (size, pair, h) = (4 * trial.n, trial.pair()?, hamiltonian(trial)?);
    let lifted = Function::new(size, |x| x[0].exp() * h.apply(&x[1..]));
    let points: Vec<_> = trial
        .on_hypersurface()
        .into_iter()
        .map(|x| [trial.numbers(1, LOCATION), x].concat())
        .collect();
    worst(Sign::BOTH.map(|sign| {
        let above = pair.contact(sign).symplectisation().hamiltonian_field(&lifted);
        above.related_residual(
            &Map::new(size, |x| x[1..].to_vec()),
            &solved_field(trial, sign)?,
            &points,
        )
    }))
}

/// A tertiary leaf inside `N`.
fn fourier_in_hypersurface(trial: &Trial, epsilon: &[f64]) -> Result<Fourier<Sigma>> {
    Fourier::new(epsilon, &trial.balanced(trial.n), Sigma)
}

fn tangent(trial: &Trial) -> Result<f64> {
    let fourier = fourier_in_hypersurface(trial, &trial.numbers(trial.n, LOCATION))?;
    let leaf = Submanifold::zero_set(trial.pair()?.hypersurface().then(&fourier.equations()));
    let seeds: Vec<_> =
        trial.on_graph(&fourier)?.iter().map(|x| x[..x.len() - 1].to_vec()).collect();
    leaf.tangency_residual(&solved_field(trial, Sign::Minus)?, &seeds)
}

fn flow_lines(trial: &Trial) -> Result<f64> {
    let (n, pair, fourier) = (trial.n, trial.pair()?, trial.fourier(Sigma)?);
    let start = trial.on_graph(&fourier)?.swap_remove(0);
    // The candidate line by its number of copies K: 1/s² is linear in 1/K, and 1/S² in K.
    let line = Map::new(1, |copies| {
        let factors = [copies[0], copies[0].sqrt(), Real::one(), copies[0].sqrt().recip()];
        start.iter().enumerate().map(move |(k, &start)| start * factors[k / n])
    })
    .then(&trial.warp(4 * n));
    let inclusion = leaf_inclusion(n, &trial.triangle(), Sigma);
    let factor = |k: usize| {
        line.then(&Map::new(4 * n, |x| x[2 * n * k..2 * n * (k + 1)].to_vec())).then(&inclusion)
    };
    let (clock, times) = (VectorField::new(1, |copies| [0.5 * copies[0]]), trial.numbers(5, SCALE));
    worst([
        clock.related_residual(&line, &pair.extended_field(), &trial.points(&[(1, SCALE)])),
        e_geodesic_residual(n, &Map::new(1, |t| [t[0].recip()]).then(&factor(0)), &times),
        e_geodesic_residual(n, &factor(1), &times),
    ])
}

fn expansion(trial: &Trial, rate: f64) -> Result<f64> {
    let (pair, points) = (trial.pair()?, trial.on_pair());
    worst(Sign::BOTH.map(|sign| {
        let lambda = pair.lambda(sign).times(&trial.bump(4 * trial.n));
        lambda.lie_derivative(&pair.extended_field()).residual(&lambda.scaled(rate), &points)
    }))
}

/// Where `Y`, as solved for and integrated, takes a point `(m, s, M, S)` of `N`.
fn follow(trial: &Trial, start: &[f64], time: f64) -> Result<Vec<f64>> {
    let (pair, start) = (trial.pair()?, &start[..start.len() - 1]);
    let field = pair.contact_field(Sign::Plus).scaled(1.0 + trial.flaw);
    pair.hypersurface().at(field.flow(start, time, Tolerance::DEFAULT)?.end())
}

/// Against the exact flow for `speed` times as long.
fn integrated(trial: &Trial, speed: f64) -> Result<f64> {
    let (pair, time) = (trial.pair()?, trial.numbers(1, SCALE)[0]);
    let start = pair.hypersurface().at(&trial.on_hypersurface()[0])?;
    residual(&follow(trial, &start, time)?, &pair.flow(speed * time)?.at(&start)?)
}

fn iteration(trial: &Trial) -> Result<f64> {
    let (n, fourier) = (trial.n, fourier_in_hypersurface(trial, &vec![0.0; trial.n])?);
    let inclusion = leaf_inclusion(n, &trial.triangle(), Sigma);
    let factors = |x: &[f64]| -> Result<_> {
        Ok((normal_on_leaf(&inclusion, &x[..2 * n])?, normal_on_leaf(&inclusion, &x[2 * n..])?))
    };
    let (start, time) = (trial.on_graph(&fourier)?.swap_remove(0), 2.0 * 3_f64.ln());
    let ((p, q), (first, second)) = (factors(&start)?, factors(&follow(trial, &start, time)?)?);
    let (sum, product) =
        (p.convolve(&p)?.convolve(&p)?, q.bayesian_product(&q)?.bayesian_product(&q)?);
    let exact = Lift::through(&p, &fourier)?.after_time(time)?;
    let pairs =
        [(&first, &sum), (&exact.first, &sum), (&second, &product), (&exact.second, &product)];
    worst(pairs.map(|(flowed, combined)| residual(&flowed.parameters(), &combined.parameters())))
}

fn cusp(trial: &Trial) -> Result<f64> {
    let (n, pair, points) = (trial.n, trial.pair()?, trial.on_pair());
    let cusp = Cusp::new(n)?.with_epsilon(&trial.numbers(n, LOCATION))?;
    let unit = |count: usize, k: usize| (0..count).map(|j| i64::from(j == k)).collect::<Vec<_>>();
    let invariants: [Form; 3] =
        [pair.lambda(Sign::Plus), pair.lambda(Sign::Minus), (&pair.height()).into()];
    worst(cusp.monodromies().iter().enumerate().map(|(k, monodromy)| {
        let scaling = trial.warp(4 * n).then(&cusp.bundle().scaling(&unit(2 * n - 1, k))?);
        // The scaling turns the translation by 1 into that by the first column of its monodromy.
        let column: Vec<_> =
            monodromy.iter().map(|row| i64::try_from(&row[0]).unwrap_or(i64::MAX)).collect();
        let deck = cusp.translation(&unit(2 * n, 0))?.then(&scaling);
        let conjugate = deck.residual(&scaling.then(&cusp.translation(&column)?), &points);
        worst(
            invariants
                .iter()
                .map(|form| form.pull_back(&deck).residual(form, &points))
                .chain([conjugate]),
        )
    }))
}
