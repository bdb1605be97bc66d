//! G §2.3–2.4: the relative entropy of normals, and the geometry that it induces.

use mutua_core::Result;
use mutua_densities::{Family, Normal};
use mutua_divergences::{Unnormalised, kl};
use mutua_manifold::{Axis, CholeskyPoint};
use mutua_numerics::{Matrix, Real};
use mutua_symplectic::{Fourier, Function, Map, Sigma, Symbol, VectorField, residual};

use super::trial::{LOCATION, Trial};
use super::{Check, worst};

pub(super) const CHECKS: &[Check] = &[
    Check::holds("G (2)", "the stereograph is the relative entropy", stereograph).when(|n| n == 1),
    Check::fails("G (2)", "the second line, with +ln(s²/s′²)", printed_stereograph)
        .when(|n| n == 1),
    Check::holds("G (5), (6)", "along the cone the symmetric sum is eᵗ dt²", cone).when(|n| n == 1),
    Check::holds("G (7), (8)", "the density is that of covariance CᵀC", density),
    Check::holds("G (9)–(11)", "both formulas give the relative entropy", divergence),
    Check::holds("G (12)–(14)", "the metric is the 2-jet of (9)", metric),
    Check::holds("G (15)–(21)", "Levi-Civita symbols, from the 3-jet of (9)", |trial| {
        connection(trial, 0.0)
    }),
    Check::holds("G (22)–(28)", "symbols of the e-connection, likewise", |trial| {
        connection(trial, 1.0)
    }),
    Check::holds("G (29)–(35)", "symbols of the m-connection, likewise", |trial| {
        connection(trial, -1.0)
    }),
    Check::fails("G (29)", "with σⱼ on the right", printed_m_symbol).when(|n| n > 1),
];

/// The residual of the two lines of (2), where the second has this sign on its logarithm.
fn stereograph_with(trial: &Trial, sign: f64) -> Result<f64> {
    let fourier = Fourier::new(&[0.0], &[1.0], Sigma)?;
    worst(trial.on_pair().iter().map(|x| {
        let first =
            fourier
                .stereograph()
                .at(&[&x[..2], &fourier.map().at(&trial.moved(&x[2..])?)?].concat())?;
        let ratio = (x[1] / x[3]).square();
        let second = 0.5 * (((x[0] - x[2]) / x[3]).square() + ratio - 1.0 + sign * ratio.ln());
        let truth = kl(&Normal::new(x[0], x[1])?, &Normal::new(x[2], x[3])?)?.value;
        residual(&[first, second], &[truth; 2])
    }))
}

fn stereograph(trial: &Trial) -> Result<f64> {
    stereograph_with(trial, -1.0)
}

fn printed_stereograph(trial: &Trial) -> Result<f64> {
    stereograph_with(trial, 1.0)
}

fn cone(trial: &Trial) -> Result<f64> {
    // The next term of the series and the rounding of the masses are both near 1e-11.
    const STEP: f64 = 2e-5;
    worst(trial.numbers(5, LOCATION).iter().map(|&t| {
        let multiple = |ln_mass: f64| Unnormalised::new(ln_mass.exp(), Normal::STANDARD);
        let (up, down) = (multiple(t + 0.5 * STEP + trial.flaw)?, multiple(t - 0.5 * STEP)?);
        let sum = up.relative_entropy(&down)?.value + down.relative_entropy(&up)?.value;
        residual(&[sum / STEP.square()], &[t.exp()])
    }))
}

fn density(trial: &Trial) -> Result<f64> {
    trial.repeat(&|| {
        let (point, y) = (trial.cholesky_point()?, trial.numbers(trial.n, LOCATION));
        residual(
            &[trial.moved_point(&point)?.ln_density(&y)],
            &[point.to_normal()?.ln_density(&y)?],
        )
    })
}

/// (9) as printed, a function of two points `(μ, σ, r)`.
fn printed_divergence(n: usize) -> Function {
    Function::new(n * (n + 3), |x| {
        let (first, second) = x.split_at(x.len() / 2);
        let [p, q] = [first, second].map(|x| CholeskyPoint::from_coordinates(n, x));
        let whiten = |right: Matrix<Symbol>| q.factor().transpose().solve_lower(right);
        let shift = whiten(Matrix::from_fn(n, 1, |i, _| q.mean()[i] - p.mean()[i]));
        let ratio = whiten(p.factor().transpose());
        let logarithms: Symbol = (0..n).map(|i| (p.sigma()[i] / q.sigma()[i]).ln()).sum();
        0.5 * (shift.dot(&shift) + ratio.dot(&ratio) - n as f64) - logarithms
    })
}

fn divergence(trial: &Trial) -> Result<f64> {
    let printed = printed_divergence(trial.n);
    trial.repeat(&|| {
        let (p, q) = (trial.cholesky_point()?, trial.cholesky_point()?);
        let (truth, p) = (kl(&p.to_normal()?, &q.to_normal()?)?.value, trial.moved_point(&p)?);
        residual(
            &[printed.at(&[p.coordinates(), q.coordinates()].concat())?, p.kl(&q)],
            &[truth; 2],
        )
    })
}

/// The derivative along a constant vector.
fn along(function: &Function, vector: &[f64]) -> Function {
    VectorField::new(vector.len(), |_| vector.iter().map(|&entry| entry.into()))
        .derivative_of(function)
}

/// Minus the derivative of (9) on the diagonal, along `first` in its first point and `second` in its
/// second. The metric and the symbols are such derivatives.
fn jet(point: &CholeskyPoint, first: &[&[f64]], second: &[&[f64]]) -> Result<f64> {
    let (x, still) = (point.coordinates(), vec![0.0; point.axes().len()]);
    let firsts = first.iter().map(|vector| [vector, &still[..]].concat());
    let vectors = firsts.chain(second.iter().map(|vector| [&still[..], vector].concat()));
    let derivative =
        vectors.fold(printed_divergence(point.dimension()), |f, vector| along(&f, &vector));
    Ok(-derivative.at(&[&x[..], &x].concat())?)
}

/// Random vectors, on which two tensors agree only if every entry does.
fn vectors<const COUNT: usize>(trial: &Trial) -> [Vec<f64>; COUNT] {
    std::array::from_fn(|_| trial.numbers(2 * trial.n + trial.above(), -1.0..1.0))
}

pub(super) fn inner(metric: &Matrix, u: &[f64], v: &[f64]) -> f64 {
    metric.times(&Matrix::from_column(u)).dot(&Matrix::from_column(v))
}

fn metric(trial: &Trial) -> Result<f64> {
    trial.repeat(&|| {
        let (point, [u, v]) = (trial.cholesky_point()?, vectors(trial));
        residual(
            &[inner(&trial.moved_point(&point)?.metric(), &u, &v)],
            &[jet(&point, &[&u], &[&v])?],
        )
    })
}

/// `Γ^α(u, v; ∂ₖ)` for each axis `k`, from the explicit symbols.
fn symbols(point: &CholeskyPoint, alpha: f64, u: &[f64], v: &[f64]) -> Vec<f64> {
    let axes = point.axes();
    let pairs = || {
        axes.iter().zip(u).flat_map(|first| axes.iter().zip(v).map(move |second| (first, second)))
    };
    let sum = |&k: &Axis| {
        pairs().map(|((&i, u), (&j, v))| u * v * point.christoffel(alpha, [i, j, k])).sum()
    };
    axes.iter().map(sum).collect()
}

fn connection(trial: &Trial, alpha: f64) -> Result<f64> {
    trial.repeat(&|| {
        let (point, [u, v, w]) = (trial.cholesky_point()?, vectors(trial));
        let explicit = symbols(&trial.moved_point(&point)?, alpha, &u, &v);
        let (e, m) = (jet(&point, &[&w], &[&u, &v])?, jet(&point, &[&u, &v], &[&w])?);
        let automatic = 0.5 * (1.0 + alpha) * e + 0.5 * (1.0 - alpha) * m;
        residual(&[explicit.iter().zip(&w).map(|(a, b)| a * b).sum()], &[automatic])
    })
}

fn printed_m_symbol(trial: &Trial) -> Result<f64> {
    trial.repeat(&|| {
        let point = trial.cholesky_point()?;
        let unit = |axis: Axis| {
            point.axes().iter().map(|&other| f64::from(other == axis)).collect::<Vec<_>>()
        };
        let (mean, sigma) = (unit(Axis::Mean(0)), unit(Axis::Sigma(1)));
        let printed = 2.0 * point.christoffel(0.0, [Axis::Mean(0), Axis::Mean(0), Axis::Sigma(0)]);
        residual(&[printed], &[jet(&point, &[&mean, &mean], &[&sigma])?])
    })
}

/// The residual of the e-connection's geodesic equation `g ẍ = −Γ(ẋ, ẋ)`, for a curve of points
/// `(μ, σ, r)` at these times.
pub(super) fn e_geodesic_residual(n: usize, curve: &Map, times: &[f64]) -> Result<f64> {
    let clock = VectorField::new(1, |_| [Symbol::one()]);
    let velocity = clock.push_forward(curve);
    let acceleration = clock.push_forward(&velocity);
    worst(times.iter().map(|&t| {
        let (point, v) = (CholeskyPoint::from_coordinates(n, &curve.at(&[t])?), velocity.at(&[t])?);
        let force: Vec<_> = symbols(&point, 1.0, &v, &v).iter().map(|symbol| -symbol).collect();
        residual(
            point.metric().times(&Matrix::from_column(&acceleration.at(&[t])?)).entries(),
            &force,
        )
    }))
}
