//! G §2.5, second part: the correspondences `F(ε, δ)` and their symmetries.

use mutua_core::Result;
use mutua_densities::{BayesianProduct, Convolve, Family, Normal};
use mutua_divergences::kl;
use mutua_numerics::Real;
use mutua_symplectic::{
    Chart, Contact, Correspondence, Fourier, IntensiveGeodesic, Map, RootTwoSigma, Sigma, Sign,
    Submanifold, Symbol, residual,
};

use super::cholesky::e_geodesic_residual;
use super::trial::{LOCATION, SCALE, Trial, leaf_inclusion, normal_on_leaf};
use super::{Check, worst};

pub(super) const CHECKS: &[Check] = &[
    Check::holds("G Proposition 4", "F(ε, δ) is Lagrangian for dλ₋", lagrangian),
    Check::holds("G Proposition 5", "its slices s = const are integral for η₊", integral),
    Check::holds(
        "G (38)",
        "f(ε, δ) is the relative entropy across F(ε, δ), in both charts",
        |trial| {
            worst([
                stereograph(trial, Sigma, Sigma),
                stereograph(trial, RootTwoSigma, RootTwoSigma),
            ])
        },
    ),
    Check::fails("G (38)", "as printed, with s = √2 σ", |trial| {
        stereograph(trial, Sigma, RootTwoSigma)
    }),
    Check::holds("G §1", "(m, σ) ↦ (−m/σ², 1/σ) is δ = 2 with s = √2 σ", |trial| {
        involution(trial, 2.0)
    })
    .when(|n| n == 1),
    Check::fails("G §1", "that map is δ = 1 with s = √2 σ", |trial| involution(trial, 1.0))
        .when(|n| n == 1),
    Check::holds(
        "G Proposition 6",
        "φ(ε, ζ) preserves f(ε, δ) when ζ₂ᵢ₋₁ ζ₂ᵢ = 1",
        |trial| symmetry(trial, 0.0),
    ),
    Check::fails(
        "G §2.6",
        "the same for M ↦ e⁻ᵗ(M − ε), without ε added back",
        |trial| symmetry(trial, 1.0),
    ),
    Check::holds(
        "G Proposition 7",
        "any φ(ε, ζ) preserves λ± and permutes the (f, F)",
        permutation,
    ),
    Check::holds("G Proposition 7", "φ(ε, ζ) preserves N when Π ζ = 1", hypersurface),
    Check::holds(
        "G Proposition 8, (39)",
        "F(0, δ) exchanges convolution and the Bayesian product",
        exchange,
    ),
    Check::holds(
        "G Proposition 9",
        "F(ε, δ) takes intensive e-geodesics to such, with 1/t for t",
        geodesics,
    ),
];

fn lagrangian(trial: &Trial) -> Result<f64> {
    let (pair, fourier) = (trial.pair()?, trial.fourier(Sigma)?);
    let (omega, seeds) = (pair.leaf().omega(), trial.on_graph(&fourier)?);
    let by_equations = Submanifold::zero_set(trial.warp(4 * trial.n).then(&fourier.equations()));
    worst([
        by_equations.lagrangian_residual(&pair.symplectic(Sign::Minus), &seeds),
        fourier.correspondence()?.lagrangian_residual(&seeds),
        Correspondence::graph(&omega, &omega, &fourier.map())?
            .lagrangian_residual(&trial.on_leaf()),
    ])
}

fn integral(trial: &Trial) -> Result<f64> {
    let (n, pair) = (trial.n, trial.pair()?);
    let fourier = Fourier::new(&trial.numbers(n, LOCATION), &trial.balanced(n), Sigma)?;
    let contact = Contact::new(pair.contact(Sign::Plus).form().pull_back(&trial.warp(4 * n - 1)))?;
    worst(trial.on_graph(&fourier)?.iter().map(|point| {
        let slice = Submanifold::zero_set(Map::new(4 * n - 1, |x| {
            let mut equations = pair.hypersurface().then(&fourier.equations()).apply(x);
            equations.extend((n..2 * n).map(|k| x[k] - point[k]));
            equations
        }));
        let seed = point[..4 * n - 1].to_vec();
        let dimension = residual(&[slice.dimension_near(&seed)? as f64], &[n as f64]);
        worst([dimension, slice.integral_residual(&contact, &[seed])])
    }))
}

/// The function of one chart, at points whose coordinates are read in another.
fn stereograph(trial: &Trial, formula: impl Chart, reading: impl Chart) -> Result<f64> {
    let (n, fourier) = (trial.n, trial.fourier(formula)?);
    let (function, map) = (fourier.stereograph(), fourier.map().then(&trial.warp(2 * n)));
    let inclusion = leaf_inclusion(n, &trial.triangle(), reading);
    worst(trial.on_pair().iter().map(|x| {
        let (p, q) = x.split_at(2 * n);
        let truth = kl(&normal_on_leaf(&inclusion, p)?, &normal_on_leaf(&inclusion, q)?)?.value;
        residual(&[function.at(&[p, &map.at(q)?].concat())?], &[truth])
    }))
}

fn involution(trial: &Trial, delta: f64) -> Result<f64> {
    let fourier = Fourier::new(&[0.0], &[delta + trial.flaw], RootTwoSigma)?;
    worst(trial.on_leaf().iter().map(|x| {
        let image = fourier.carry_normal(&Normal::new(x[0], x[1])?)?;
        residual(&[image.mean(), image.sd()], &[-x[0] / x[1].square(), x[1].recip()])
    }))
}

/// `lost` is the share of ε that the map fails to add back.
fn symmetry(trial: &Trial, lost: f64) -> Result<f64> {
    let (n, fourier) = (trial.n, trial.fourier(Sigma)?);
    let zeta: Vec<_> = (0..n).flat_map(|_| trial.balanced(2)).collect();
    let scaling = trial.pair()?.scaling(fourier.epsilon(), &zeta)?.then(&trial.warp(4 * n));
    let map = Map::new(4 * n, |x| {
        let mut image = scaling.apply(x);
        (0..n).for_each(|i| image[2 * n + i] -= Symbol::from(lost * fourier.epsilon()[i]));
        image
    });
    fourier.stereograph().pull_back(&map).residual(&fourier.stereograph(), &trial.on_pair())
}

fn permutation(trial: &Trial) -> Result<f64> {
    let (n, pair, fourier) = (trial.n, trial.pair()?, trial.fourier(RootTwoSigma)?);
    let (zeta, points) = (trial.numbers(2 * n, SCALE), trial.on_pair());
    let map = pair.scaling(fourier.epsilon(), &zeta)?.then(&trial.warp(4 * n));
    let delta: Vec<_> =
        (0..n).map(|i| zeta[2 * i] * zeta[2 * i + 1] * fourier.delta()[i]).collect();
    let image = Fourier::new(fourier.epsilon(), &delta, RootTwoSigma)?;
    let forms = Sign::BOTH
        .map(|sign| pair.lambda(sign).pull_back(&map).residual(&pair.lambda(sign), &points));
    worst(forms.into_iter().chain([
        image.stereograph().pull_back(&map).residual(&fourier.stereograph(), &points),
        map.then(&image.equations()).size(&trial.on_graph(&fourier)?),
    ]))
}

fn hypersurface(trial: &Trial) -> Result<f64> {
    let (n, pair) = (trial.n, trial.pair()?);
    let map = pair.scaling(&trial.numbers(n, LOCATION), &trial.moved(&trial.balanced(2 * n))?)?;
    pair.hypersurface().then(&map).then(pair.height().as_map()).size(&trial.on_hypersurface())
}

fn exchange(trial: &Trial) -> Result<f64> {
    let n = trial.n;
    let fourier = Fourier::new(&vec![trial.flaw; n], &trial.numbers(n, SCALE), RootTwoSigma)?;
    let inclusion = leaf_inclusion(n, &trial.triangle(), RootTwoSigma);
    worst(trial.on_pair().iter().map(|x| {
        let (p, q) =
            (normal_on_leaf(&inclusion, &x[..2 * n])?, normal_on_leaf(&inclusion, &x[2 * n..])?);
        let (big_p, big_q) = (fourier.carry_normal(&p)?, fourier.carry_normal(&q)?);
        let pairs = [
            (p.bayesian_product(&q)?, big_p.convolve(&big_q)?),
            (p.convolve(&q)?, big_p.bayesian_product(&big_q)?),
        ];
        worst(pairs.map(|(first, second)| {
            residual(&fourier.carry_normal(&first)?.parameters(), &second.parameters())
        }))
    }))
}

fn geodesics(trial: &Trial) -> Result<f64> {
    let (n, fourier) = (trial.n, trial.fourier(RootTwoSigma)?);
    let [a, b, c] = [LOCATION, LOCATION, SCALE].map(|range| trial.numbers(n, range));
    let geodesic = IntensiveGeodesic::new(&a, &b, &c, RootTwoSigma)?;
    let image = Map::new(1, |t| [t[0].recip()])
        .then(&geodesic.curve())
        .then(&fourier.map())
        .then(&trial.warp(2 * n));
    let (inclusion, times) =
        (leaf_inclusion(n, &trial.triangle(), RootTwoSigma), trial.numbers(5, SCALE));
    worst([
        e_geodesic_residual(n, &geodesic.curve().then(&inclusion), &times),
        e_geodesic_residual(n, &image.then(&inclusion), &times),
        image.residual(&fourier.carry_geodesic(&geodesic)?.curve(), &trial.points(&[(1, SCALE)])),
    ])
}
