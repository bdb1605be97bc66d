//! G §2.5, first part: one leaf, and the structures on the product of two.

use mutua_core::Result;
use mutua_densities::{BayesianProduct, Convolve, Family, MultivariateNormal};
use mutua_divergences::kl;
use mutua_manifold::CholeskyPoint;
use mutua_numerics::{Matrix, Real};
use mutua_symplectic::{
    Chart, Foliation, Function, Leaf, LeafPoint, Map, Poisson, RootTwoSigma, Sigma, Sign,
    Symplectic, VectorField, residual,
};

use super::cholesky::{e_geodesic_residual, inner};
use super::trial::{LOCATION, SCALE, Trial, leaf_inclusion, normal_on_leaf};
use super::{Check, worst};

pub(super) const CHECKS: &[Check] = &[
    Check::holds(
        "G Proposition 1",
        "lines in (m/s², 1/s²) are e-geodesics of the whole space",
        affine,
    ),
    Check::holds("G Proposition 2, (1), (36)", "a leaf is closed under convolution", |trial| {
        closed_under(trial, LeafPoint::convolution, Convolve::convolve)
    }),
    Check::holds("G Proposition 2, (1)", "a leaf is closed under the Bayesian product", |trial| {
        closed_under(trial, LeafPoint::bayesian_product, BayesianProduct::bayesian_product)
    }),
    Check::holds(
        "G Proposition 3",
        "ω(·, J·) is the Fisher metric, J² = −1 and dω = 0",
        |trial| {
            let plain = kahler(trial, Sigma, &Leaf::new(trial.n, Sigma)?.kahler_form());
            worst([plain, kahler(trial, RootTwoSigma, &Leaf::new(trial.n, RootTwoSigma)?.omega())])
        },
    ),
    Check::fails("G Proposition 3", "the same ω with s = σ", |trial| {
        kahler(trial, Sigma, &Leaf::new(trial.n, Sigma)?.omega())
    }),
    Check::holds("G (37)", "the relative entropy on a leaf, in both charts", |trial| {
        worst([divergence(trial, Sigma, Sigma), divergence(trial, RootTwoSigma, RootTwoSigma)])
    }),
    Check::fails("G (37)", "as printed, with s = √2 σ", |trial| {
        divergence(trial, Sigma, RootTwoSigma)
    }),
    Check::holds("G §2.5", "dλ± = ω₁ ± ω₂", primitives),
    Check::holds("G §2.5", "Π± = −(dλ±)⁻¹ on the primary leaves", inverses),
    Check::holds("G §2.5", "Π± obey Jacobi's identity", jacobi),
    Check::holds(
        "G §2.5",
        "the foliations are nested, with leaves of dimension 4n, 3n, 2n",
        foliations,
    ),
];

fn affine(trial: &Trial) -> Result<f64> {
    let n = trial.n;
    let (start, slope) = (trial.on_leaf().swap_remove(0), trial.numbers(2 * n, 0.1..1.0));
    let line = Map::new(1, |t| (0..2 * n).map(|k| start[k] + slope[k] * t[0]).collect::<Vec<_>>());
    let inverse = Map::new(2 * n, |x| {
        let entry = |k: usize| if k < n { x[k] / x[n + k] } else { x[k].sqrt().recip() };
        (0..2 * n).map(entry).collect::<Vec<_>>()
    });
    let curve = line.then(&inverse).then(&trial.warp(2 * n));
    let coordinates = Leaf::new(n, RootTwoSigma)?.affine_coordinates();
    let inclusion = leaf_inclusion(n, &trial.triangle(), RootTwoSigma);
    worst([
        curve.then(&coordinates).residual(&line, &trial.points(&[(1, SCALE)])),
        e_geodesic_residual(n, &curve.then(&inclusion), &trial.numbers(5, SCALE)),
    ])
}

type Operation<T> = fn(&T, &T) -> Result<T>;

fn closed_under(
    trial: &Trial,
    on_leaf: Operation<LeafPoint<RootTwoSigma>>,
    on_densities: Operation<MultivariateNormal>,
) -> Result<f64> {
    trial.repeat(&|| {
        let r = trial.triangle();
        let (p, q) = (trial.leaf_point(&r, RootTwoSigma)?, trial.leaf_point(&r, RootTwoSigma)?);
        let inclusion = leaf_inclusion(trial.n, &r, RootTwoSigma);
        let density = |x: &[f64]| normal_on_leaf(&inclusion, x);
        let truth = on_densities(
            &density(&trial.moved(&p.coordinates()?)?)?,
            &density(&q.coordinates()?)?,
        )?;
        residual(&on_leaf(&p, &q)?.to_normal(&truth)?.parameters(), &truth.parameters())
    })
}

fn kahler<C: Chart>(trial: &Trial, chart: C, omega: &Symplectic) -> Result<f64> {
    let (n, leaf, points) = (trial.n, Leaf::new(trial.n, chart)?, trial.on_leaf());
    let omega = omega.form().times(&trial.bump(2 * n));
    let inclusion = leaf_inclusion(n, &trial.triangle(), chart);
    let [u, v] = [(); 2].map(|()| {
        VectorField::new(2 * n, |_| trial.numbers(2 * n, LOCATION).into_iter().map(Real::constant))
    });
    let paired = omega.interior(&u).interior(&leaf.complex_structure(&v));
    let compatible = points.iter().map(|x| {
        let metric = CholeskyPoint::from_coordinates(n, &inclusion.at(x)?).metric();
        let fisher =
            inner(&metric, &u.push_forward(&inclusion).at(x)?, &v.push_forward(&inclusion).at(x)?);
        residual(&[paired.at(x)?.values().sum(), leaf.metric().inner(&u, &v).at(x)?], &[fisher; 2])
    });
    let twice = leaf.complex_structure(&leaf.complex_structure(&u));
    worst(compatible.chain([twice.residual(&u.scaled(-1.0), &points), omega.d().size(&points)]))
}

/// The formula of one chart, at points whose coordinates are read in another.
fn divergence(trial: &Trial, formula: impl Chart, reading: impl Chart) -> Result<f64> {
    let n = trial.n;
    let divergence = Leaf::new(n, formula)?.divergence().pull_back(&trial.warp(4 * n));
    let inclusion = leaf_inclusion(n, &trial.triangle(), reading);
    worst(trial.on_pair().iter().map(|x| {
        let (p, q) =
            (normal_on_leaf(&inclusion, &x[..2 * n])?, normal_on_leaf(&inclusion, &x[2 * n..])?);
        residual(&[divergence.at(x)?], &[kl(&p, &q)?.value])
    }))
}

fn primitives(trial: &Trial) -> Result<f64> {
    let (pair, points) = (trial.pair()?, trial.on_pair());
    let omega = pair.leaf().omega();
    worst([(Sign::Plus, omega.clone()), (Sign::Minus, omega.opposite())].map(|(sign, second)| {
        let lambda = pair.lambda(sign).times(&trial.bump(4 * trial.n));
        lambda.d().residual(omega.product(&second).form(), &points)
    }))
}

/// Points `(m, s, M, S, r, R)`.
fn on_whole(trial: &Trial) -> Vec<Vec<f64>> {
    trial
        .on_pair()
        .into_iter()
        .map(|point| [point, trial.triangle(), trial.triangle()].concat())
        .collect()
}

fn inverses(trial: &Trial) -> Result<f64> {
    let (n, pair) = (trial.n, trial.pair()?);
    let weights = trial.numbers(n * (n + 3), LOCATION);
    let function = Function::new(weights.len(), |x| {
        Matrix::from_column(x).dot(&Matrix::from_fn(x.len(), 1, |i, _| weights[i].into())).sin()
    });
    worst(Sign::BOTH.into_iter().zip(on_whole(trial)).map(|(sign, point)| {
        let (on_leaf, across) = point.split_at(4 * n);
        let leaf = Map::new(4 * n, |x| {
            x.iter().copied().chain(across.iter().map(|&r| r.into())).collect::<Vec<_>>()
        });
        let omega = Symplectic::new(pair.symplectic(sign).form().times(&trial.bump(4 * n)))?;
        let mut expected = omega.hamiltonian_field(&function.pull_back(&leaf)).at(on_leaf)?;
        expected.resize(point.len(), 0.0);
        residual(&pair.poisson(sign).hamiltonian_field(&function).at(&point)?, &expected)
    }))
}

fn jacobi(trial: &Trial) -> Result<f64> {
    let (pair, size) = (trial.pair()?, trial.n * (trial.n + 3));
    let flaw = Poisson::new(size, |x| [([0, 2 * trial.n], trial.flaw * x[2 * trial.n])]);
    worst(Sign::BOTH.map(|sign| pair.poisson(sign).plus(&flaw).jacobi_residual(&on_whole(trial))))
}

fn foliations(trial: &Trial) -> Result<f64> {
    let (n, pair, fourier) = (trial.n, trial.pair()?, trial.fourier(Sigma)?);
    let across = [trial.triangle(), trial.triangle()].concat();
    let labels = [&across, fourier.epsilon(), fourier.delta()].concat();
    let kinds = [(Foliation::Primary, 4), (Foliation::Secondary, 3), (Foliation::Tertiary, 2)];
    worst(trial.on_graph(&fourier)?.iter().zip(kinds.iter().cycle()).map(
        |(point, &(foliation, share))| {
            let point = trial.moved(&[&point[..], &across].concat())?;
            let dimension = pair.leaf_through(foliation, &point)?.dimension_near(&point)?;
            let own = pair.leaf_labels(foliation).at(&point)?;
            worst([
                residual(&[dimension as f64], &[(share * n) as f64]),
                residual(&own, &labels[..own.len()]),
            ])
        },
    ))
}
