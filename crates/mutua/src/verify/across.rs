//! G §3: the geometry across the leaves.

use mutua_core::Result;
use mutua_divergences::kl;
use mutua_manifold::CholeskyPoint;
use mutua_numerics::Real;
use mutua_symplectic::{
    BiUnitriangular, Form, Leaf, ReducedPoint, Sigma, Symbol, Unitriangular, VectorField, residual,
};

use super::cholesky::inner;
use super::trial::{LOCATION, SCALE, Trial};
use super::{Check, worst};

const fn has_r(n: usize) -> bool {
    n > 1
}

pub(super) const CHECKS: &[Check] = &[
    Check::holds("G (40)", "D is the leaf's D plus half the double sum", |trial| split(trial, 1.0)),
    Check::fails("G (40)", "with the whole double sum", |trial| split(trial, 2.0)).when(has_r),
    Check::holds("G (41)", "the Pythagorean formula", pythagoras),
    Check::holds("G (42)", "a step in r costs half the double sum", |trial| shear(trial, 1.0))
        .when(has_r),
    Check::fails("G (42)", "it costs the whole double sum", |trial| shear(trial, 2.0)).when(has_r),
    Check::holds("G (43)", "the Fisher metric at fixed μ and σ", metric).when(has_r),
    Check::holds("G (44)", "the frame with σⱼ/σᵢ is orthonormal", |trial| {
        orthonormal(trial, 1)
    })
    .when(has_r),
    Check::fails("G (44)", "the frame with σᵢ/σⱼ is orthonormal", |trial| {
        orthonormal(trial, -1)
    })
    .when(has_r),
    Check::holds("G (44)", "[eᵢⱼ, eₖₗ] = δᵢₗ eₖⱼ − δₖⱼ eᵢₗ", brackets).when(|n| n > 2),
    Check::holds("G (45)", "the coframe is dual, and deⁱʲ = Σ eⁱᵏ ∧ eᵏʲ", structure).when(has_r),
    Check::holds("G (46)", "Ω is closed, and non-degenerate from n = 3", closed).when(has_r),
    Check::holds("G (46)", "Ωⁿ = ±n! vol for odd n", top_power).when(|n| n > 1 && n % 2 == 1),
    Check::fails("G (46)", "the same for even n, where Ωⁿ = 0", top_power).when(|n| n % 2 == 0),
    Check::holds("G (46)", "the metric and Ω descend to the compact quotient", quotient)
        .when(has_r),
];

fn divergence(p: &CholeskyPoint, q: &CholeskyPoint) -> Result<f64> {
    Ok(kl(&p.to_normal()?, &q.to_normal()?)?.value)
}

fn triangle(point: &CholeskyPoint) -> Vec<f64> {
    point.coordinates().split_off(2 * point.dimension())
}

/// The second term of (40), from the base point `q`.
fn across(p: &CholeskyPoint, q: &CholeskyPoint) -> Result<f64> {
    Unitriangular::new(q.sigma())?.divergence(p.sigma())?.at(&[triangle(p), triangle(q)].concat())
}

fn split(trial: &Trial, factor: f64) -> Result<f64> {
    let within = Leaf::new(trial.n, Sigma)?.divergence();
    trial.repeat(&|| {
        let (p, q) = (trial.cholesky_point()?, trial.cholesky_point()?);
        let level = CholeskyPoint::new(p.mean(), p.sigma(), &triangle(&q))?;
        let along =
            within.at(&[&level.leaf_means(), p.sigma(), &q.leaf_means(), q.sigma()].concat())?;
        residual(&[along + factor * across(&p, &q)?], &[divergence(&trial.moved_point(&p)?, &q)?])
    })
}

fn pythagoras(trial: &Trial) -> Result<f64> {
    trial.repeat(&|| {
        let (q, mean, r) =
            (trial.cholesky_point()?, trial.numbers(trial.n, LOCATION), trial.triangle());
        let sigma = trial.moved(q.sigma())?;
        let from = |mean: &[f64], r: &[f64]| divergence(&CholeskyPoint::new(mean, &sigma, r)?, &q);
        residual(&[from(&mean, &r)?], &[from(&mean, &triangle(&q))? + from(q.mean(), &r)?])
    })
}

fn shear(trial: &Trial, factor: f64) -> Result<f64> {
    trial.repeat(&|| {
        let q = trial.cholesky_point()?;
        let p = CholeskyPoint::new(q.mean(), q.sigma(), &trial.triangle())?;
        residual(&[factor * across(&p, &q)?], &[divergence(&trial.moved_point(&p)?, &q)?])
    })
}

/// The Fisher metric on two vectors that move `r` alone.
fn fisher(point: &CholeskyPoint, u: &[f64], v: &[f64]) -> f64 {
    let still = vec![0.0; 2 * point.dimension()];
    inner(&point.metric(), &[&still, u].concat(), &[&still, v].concat())
}

fn metric(trial: &Trial) -> Result<f64> {
    trial.repeat(&|| {
        let (point, u, v) = (trial.cholesky_point()?, trial.triangle(), trial.triangle());
        let metric =
            Unitriangular::new(&trial.moved(point.sigma())?)?.metric().at(&triangle(&point))?;
        residual(&[inner(&metric, &u, &v)], &[fisher(&point, &u, &v)])
    })
}

/// The frame of the σ raised to `power`, so that −1 gives the printed one.
fn orthonormal(trial: &Trial, power: i32) -> Result<f64> {
    let point = trial.cholesky_point()?;
    let sigma: Vec<_> = trial.moved(point.sigma())?.iter().map(|sigma| sigma.powi(power)).collect();
    let frame = Unitriangular::new(&sigma)?.frame();
    let vectors: Vec<_> =
        frame.iter().map(|field| field.at(&triangle(&point))).collect::<Result<_>>()?;
    worst(
        pairs(vectors.len()).map(|(a, b)| {
            residual(&[fisher(&point, &vectors[a], &vectors[b])], &[f64::from(a == b)])
        }),
    )
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count * count).map(move |index| (index / count, index % count))
}

fn group(trial: &Trial) -> Result<Unitriangular> {
    Unitriangular::new(&trial.numbers(trial.n, SCALE))
}

/// The member of a frame or coframe at a place above the diagonal.
fn member<'a, T>(group: &Unitriangular, members: &'a [T], place: (usize, usize)) -> Option<&'a T> {
    members.get(group.places().iter().position(|&other| other == place)?)
}

fn brackets(trial: &Trial) -> Result<f64> {
    let (group, points) = (group(trial)?, trial.points(&[(trial.above(), LOCATION)]));
    let frame: Vec<_> = group.frame().iter().map(|field| field.scaled(1.0 + trial.flaw)).collect();
    let (places, zero) =
        (group.places(), VectorField::new(trial.above(), |x| vec![Symbol::zero(); x.len()]));
    worst(pairs(frame.len()).map(|(a, b)| {
        let ((i, j), (k, l)) = (places[a], places[b]);
        let first = member(&group, &frame, (k, j)).filter(|_| i == l).cloned();
        let second =
            member(&group, &frame, (i, l)).filter(|_| k == j).map(|field| field.scaled(-1.0));
        frame[a].bracket(&frame[b]).residual(first.or(second).as_ref().unwrap_or(&zero), &points)
    }))
}

fn structure(trial: &Trial) -> Result<f64> {
    let (group, size) = (group(trial)?, trial.above());
    let (frame, points) = (group.frame(), trial.points(&[(size, LOCATION)]));
    let coframe: Vec<_> =
        group.coframe().iter().map(|form| form.times(&trial.bump(size))).collect();
    let dual = pairs(size).map(|(a, b)| {
        let expected = Form::new(size, |_| [([], f64::from(a == b).into())]);
        coframe[a].interior(&frame[b]).residual(&expected, &points)
    });
    let equations = group.places().into_iter().zip(&coframe).map(|((i, j), form)| {
        let term =
            |k| Some(member(&group, &coframe, (i, k))?.wedge(member(&group, &coframe, (k, j))?));
        let sum =
            (i + 1..j).filter_map(term).fold(form.d().scaled(0.0), |sum, term| sum.plus(&term));
        form.d().residual(&sum, &points)
    });
    worst(dual.chain(equations))
}

/// Two copies of the group, their Ω with the flaw, and points.
fn two_copies(trial: &Trial) -> Result<(BiUnitriangular, Form, Vec<Vec<f64>>)> {
    let both = BiUnitriangular::new(group(trial)?, group(trial)?)?;
    let (omega, points) = (
        both.omega().times(&trial.bump(both.dimension())),
        trial.points(&[(both.dimension(), LOCATION)]),
    );
    Ok((both, omega, points))
}

fn closed(trial: &Trial) -> Result<f64> {
    let (both, omega, points) = two_copies(trial)?;
    let rank = if trial.n > 2 { both.dimension() } else { 1 };
    let found = [omega.rank_at(&points[0])? as f64, omega.degree() as f64];
    worst([omega.d().size(&points), residual(&found, &[rank as f64, trial.n as f64 - 1.0])])
}

fn top_power(trial: &Trial) -> Result<f64> {
    let (both, omega, points) = two_copies(trial)?;
    let volume = both.coframe().iter().fold(omega.power(0), |volume, form| volume.wedge(form));
    let (power, factorial) = (omega.power(trial.n), (1..=trial.n).product::<usize>() as f64);
    worst(points.iter().map(|x| {
        let ratio = power.at(x)?.values().sum::<f64>() / volume.at(x)?.values().sum::<f64>();
        residual(&[ratio.abs()], &[factorial])
    }))
}

fn quotient(trial: &Trial) -> Result<f64> {
    let (both, omega, points) = two_copies(trial)?;
    let far = trial.numbers(both.dimension(), -4.0..4.0);
    let ReducedPoint { point: reduced, gamma } = both.reduce(&far)?;
    let (translation, metric) = (both.translation(&gamma)?, both.metric());
    let inside: Vec<_> = reduced.iter().map(|entry| entry.clamp(0.0, 1.0)).collect();
    worst([
        residual(&translation.at(&far)?, &inside),
        residual(&gamma, &gamma.iter().map(|entry| entry.round()).collect::<Vec<_>>()),
        omega.pull_back(&translation).residual(&omega, &points),
        metric.pull_back(&translation).residual(&metric, &points),
    ])
}
