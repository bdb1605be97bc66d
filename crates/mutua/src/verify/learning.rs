//! D §3: mutual learning of categorical, normal and von Mises distributions.

use mutua_core::{Error, Result};
use mutua_densities::{
    Categorical, Dirichlet, Distribution, Family, MultivariateNormal, Normal, VonMises,
};
use mutua_divergences::kl;
use mutua_learning::{Learned, Options, Posterior, Summary, VolumeKind};
use mutua_manifold::CholeskyPoint;
use mutua_numerics::Real;
use mutua_numerics::special::ln_gamma;
use mutua_quadrature::Integral;
use mutua_symplectic::{Function, Symbol, residual};

use super::trial::{LOCATION, SCALE, Trial};
use super::{Check, worst};

const ROWS: usize = 12;
/// What is left of each row's spread, at the end of a coarse graining.
const GRAIN: f64 = 1e-14;

pub(super) const CHECKS: &[Check] = &[
    Check::holds(
        "D Proposition 1",
        "fₙ peaks at the geometric mean, and gₙ at the arithmetic",
        modes,
    ),
    Check::holds("D Theorem 1", "coarse graining makes gₙ the conventional Dirichlet", categorical),
    Check::holds("D §3.2.1", "the Fisher metric is twice Poincaré's in (m/√2, s)", |trial| {
        poincare(trial, 2.0)
    })
    .when(|n| n == 1),
    Check::fails("D §3.2.1", "it is half of Poincaré's", |trial| poincare(trial, 0.5))
        .when(|n| n == 1),
    Check::holds("D Theorem 2", "coarse graining makes gₙ the conventional NIG", |trial| {
        normal(trial, 0.0)
    })
    .when(|n| n == 1),
    Check::fails("D Definition 2", "with (n + 1)/2 as the standard NIG's shape", |trial| {
        normal(trial, 0.5)
    })
    .when(|n| n == 1),
    Check::holds(
        "D Theorem 2",
        "and, in several variables, the normal-inverse-Wishart",
        multivariate,
    )
    .when(|n| n > 1),
    Check::holds("D §3.3", "the normalised integral is the relative entropy", |trial| {
        von_mises(trial, 1)
    })
    .when(|n| n == 1),
    Check::fails("D §3.3", "the integral, without 2π I₀(k)", |trial| von_mises(trial, 0))
        .when(|n| n == 1),
];

/// Against the papers' volumes. The rows are `Distribution`s, for which learning is compiled already.
fn learn<F: Clone + Into<Distribution>>(rows: &[F]) -> Result<Learned<Distribution>> {
    let rows: Vec<Distribution> = rows.iter().cloned().map(F::into).collect();
    let volume = rows[0].view().as_categorical().map(|_| VolumeKind::Coordinate);
    Summary::of(&rows)?.learn(&Options { volume, ..Options::default() })
}

fn missing(what: &str) -> Error {
    Error::Undefined(format!("the posterior has no {what}"))
}

/// The posterior means and sds of the parameters, in their order.
fn moments<F>(posterior: &Posterior<F>) -> Result<(Vec<f64>, Vec<f64>)> {
    let pairs = posterior.parameters.iter().map(|marginal| marginal.mean.zip(marginal.sd));
    pairs.collect::<Option<_>>().ok_or_else(|| missing("mean or sd"))
}

fn shares(weights: &[f64]) -> Vec<f64> {
    weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
}

fn categorical_rows(trial: &Trial) -> Vec<Vec<f64>> {
    (0..ROWS).map(|_| shares(&trial.numbers(trial.n + 1, 0.1..1.0))).collect()
}

fn modes(trial: &Trial) -> Result<f64> {
    let (classes, rows) = (trial.n + 1, categorical_rows(trial));
    let member = |row: &Vec<f64>| {
        Categorical::new(&shares(&trial.moved(&row.iter().map(|x| 10.0 * x).collect::<Vec<_>>())?))
    };
    let learned = learn(&rows.iter().map(member).collect::<Result<Vec<_>>>()?)?;
    let sums = |of: fn(f64) -> f64| {
        (0..classes).map(|k| rows.iter().map(|row| of(row[k])).sum()).collect::<Vec<f64>>()
    };
    let geometric: Vec<_> = sums(f64::ln).iter().map(|sum| (sum / ROWS as f64).exp()).collect();
    type Term = fn(Symbol, f64) -> Symbol;
    let sides: [(_, _, Term); 2] = [
        (learned.consensus.mode, shares(&geometric), |x, y| x * (x / y).ln()),
        (learned.population.mode, shares(&sums(|x| x)), |y, x| x * (x / y).ln()),
    ];
    worst(sides.map(|(mode, stated, term)| {
        // Both sums of relative entropies are convex, so the point where one is level is its minimum.
        let sum = Function::new(trial.n, |x| {
            let point = [x, &[1.0 - x.iter().copied().sum::<Symbol>()]].concat();
            rows.iter()
                .flat_map(|row| point.iter().zip(row).map(|(&x, &datum)| term(x, datum)))
                .sum()
        });
        let found = residual(&mode.ok_or_else(|| missing("mode"))?.parameters(), &stated);
        worst([found, sum.d().size(&[stated[..trial.n].to_vec()])])
    }))
}

fn categorical(trial: &Trial) -> Result<f64> {
    let (mut alpha, mut rows, grain) = (vec![1.0; trial.n + 1], Vec::new(), GRAIN + trial.flaw);
    for row in categorical_rows(trial) {
        let vertex = (0..=trial.n).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0);
        let mut grained: Vec<_> = row.iter().map(|share| share * grain).collect();
        grained[vertex] += 1.0 - grain;
        alpha[vertex] += 1.0;
        rows.push(Categorical::new(&grained)?);
    }
    let (population, conventional) = (learn(&rows)?.population, Dirichlet::new(&alpha)?);
    let ((means, sds), covariance) = (moments(&population)?, conventional.covariance_matrix()?);
    let ln_beta =
        alpha.iter().map(|&a| ln_gamma(a)).sum::<f64>() - ln_gamma(alpha.iter().sum::<f64>());
    worst([
        residual(&means, &shares(&alpha)),
        residual(&sds, &(0..=trial.n).map(|k| covariance[(k, k)].sqrt()).collect::<Vec<_>>()),
        residual(population.ln_evidence.as_slice(), &[ln_beta]),
    ])
}

fn poincare(trial: &Trial, factor: f64) -> Result<f64> {
    trial.repeat(&|| {
        let point = trial.cholesky_point()?;
        let (fisher, scale) = (
            CholeskyPoint::metric(&trial.moved_point(&point)?),
            factor / point.sigma()[0].square(),
        );
        residual(fisher.entries(), &[0.5 * scale, 0.0, 0.0, scale])
    })
}

/// Against the standard normal-inverse-gamma whose shape is `n/2 + excess`.
fn normal(trial: &Trial, excess: f64) -> Result<f64> {
    let (data, count) = (trial.numbers(ROWS, LOCATION), ROWS as f64);
    let sds = trial.numbers(ROWS, SCALE).into_iter().map(|sd| sd * (GRAIN + trial.flaw).sqrt());
    let rows: Vec<_> =
        data.iter().zip(sds).map(|(&m, s)| Normal::new(m, s)).collect::<Result<_>>()?;
    let (means, sds) = moments(&learn(&rows)?.population)?;
    let centre = data.iter().sum::<f64>() / count;
    let (shape, scale) =
        (0.5 * count + excess, 0.5 * data.iter().map(|m| (m - centre).square()).sum::<f64>());
    let (variance, sd) =
        (scale / (shape - 1.0), scale.sqrt() * (ln_gamma(shape - 0.5) - ln_gamma(shape)).exp());
    residual(
        &[means, sds].concat(),
        &[centre, sd, (variance / count).sqrt(), (variance - sd * sd).sqrt()],
    )
}

fn multivariate(trial: &Trial) -> Result<f64> {
    let (n, count) = (trial.n, ROWS as f64);
    let data: Vec<_> = (0..ROWS).map(|_| trial.numbers(n, LOCATION)).collect();
    let row = |mean: &Vec<f64>| {
        let covariance = trial.cholesky_point()?.covariance();
        let grained: Vec<_> =
            covariance.upper_triangle().map(|entry| entry * (GRAIN + trial.flaw)).collect();
        MultivariateNormal::from_upper_triangle(mean, &grained)
    };
    let (means, _) =
        moments(&learn(&data.iter().map(row).collect::<Result<Vec<_>>>()?)?.population)?;
    let centre: Vec<_> = (0..n).map(|i| data.iter().map(|x| x[i]).sum::<f64>() / count).collect();
    let scatter = |i: usize, j: usize| {
        data.iter().map(|x| (x[i] - centre[i]) * (x[j] - centre[j])).sum::<f64>()
    };
    let places = (0..n).flat_map(|i| (i..n).map(move |j| (i, j)));
    let covariance: Vec<_> =
        places.map(|(i, j)| scatter(i, j) / (count - n as f64 - 1.0)).collect();
    residual(&means, &[&centre[..], &covariance].concat())
}

/// The printed integral, over the density's mass to this power.
fn von_mises(trial: &Trial, power: i32) -> Result<f64> {
    let (m, other, k) = (
        trial.numbers(1, -1.5..-0.5)[0],
        trial.numbers(1, 0.5..1.5)[0],
        trial.numbers(1, 1.0..9.0)[0],
    );
    let (circle, exponent) = (Integral::circle(), |w: f64, centre: f64| k * (w - centre).cos());
    let mass = circle.of(|w| exponent(w, 0.0).exp())?.value;
    let integral =
        circle.of(|w| exponent(w, other).exp() * (exponent(w, other) - exponent(w, m)))?.value;
    let truth = kl(&VonMises::new(m + trial.flaw, k)?, &VonMises::new(other, k)?)?.value;
    residual(&[integral / mass.powi(power)], &[truth])
}
