//! The random inputs of one check, and the ways to bend its structures.

use std::cell::Cell;
use std::ops::Range;

use mutua_core::Result;
use mutua_densities::MultivariateNormal;
use mutua_manifold::CholeskyPoint;
use mutua_numerics::Real;
use mutua_symplectic::{
    Chart, Fourier, Function, LeafPair, LeafPoint, Map, Sigma, Symbol, random_points,
};

const POINTS: usize = 5;
pub(super) const LOCATION: Range<f64> = -1.5..1.5;
pub(super) const SCALE: Range<f64> = 0.6..1.7;

pub(super) struct Trial {
    pub(super) n: usize,
    /// Zero, unless the check is to be shown failing.
    pub(super) flaw: f64,
    next_seed: Cell<u64>,
}

impl Trial {
    pub(super) fn new(n: usize, seed: u64, flaw: f64) -> Self {
        // Neighbouring seeds must not share their streams.
        Self { n, flaw, next_seed: Cell::new(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15)) }
    }

    /// Points with so many coordinates from each range in turn.
    pub(super) fn points(&self, blocks: &[(usize, Range<f64>)]) -> Vec<Vec<f64>> {
        let ranges: Vec<_> =
            blocks.iter().flat_map(|(count, range)| vec![range.clone(); *count]).collect();
        random_points(&ranges, POINTS, self.next_seed.replace(self.next_seed.get().wrapping_add(1)))
    }

    pub(super) fn numbers(&self, count: usize, range: Range<f64>) -> Vec<f64> {
        self.points(&[(count, range)]).swap_remove(0)
    }

    /// The worst of several runs of a check that draws its own inputs.
    pub(super) fn repeat(&self, check: &dyn Fn() -> Result<f64>) -> Result<f64> {
        super::worst((0..POINTS).map(|_| check()))
    }

    /// The number of entries of `r`.
    pub(super) fn above(&self) -> usize {
        self.n * (self.n - 1) / 2
    }

    pub(super) fn triangle(&self) -> Vec<f64> {
        self.numbers(self.above(), -1.0..1.0)
    }

    /// Points `(m, s)`.
    pub(super) fn on_leaf(&self) -> Vec<Vec<f64>> {
        self.points(&[(self.n, LOCATION), (self.n, SCALE)])
    }

    /// Points `(m, s, M, S)`.
    pub(super) fn on_pair(&self) -> Vec<Vec<f64>> {
        self.on_leaf().into_iter().zip(self.on_leaf()).map(|(a, b)| [a, b].concat()).collect()
    }

    /// Points of `N`, in its own coordinates.
    pub(super) fn on_hypersurface(&self) -> Vec<Vec<f64>> {
        self.on_pair().iter().map(|point| point[..4 * self.n - 1].to_vec()).collect()
    }

    /// Points `(m, s, M, S)` of a tertiary leaf.
    pub(super) fn on_graph(&self, fourier: &Fourier<impl Chart>) -> Result<Vec<Vec<f64>>> {
        let map = fourier.map();
        self.on_leaf()
            .into_iter()
            .map(|point| Ok([&point[..], &map.at(&point)?].concat()))
            .collect()
    }

    pub(super) fn pair(&self) -> Result<LeafPair<Sigma>> {
        LeafPair::new(self.n, Sigma)
    }

    pub(super) fn fourier<C: Chart>(&self, chart: C) -> Result<Fourier<C>> {
        Fourier::new(&self.numbers(self.n, LOCATION), &self.numbers(self.n, SCALE), chart)
    }

    /// `count` positive numbers whose product is 1.
    pub(super) fn balanced(&self, count: usize) -> Vec<f64> {
        let logarithms = self.numbers(count, -0.5..0.5);
        let mean = logarithms.iter().sum::<f64>() / count as f64;
        logarithms.iter().map(|logarithm| (logarithm - mean).exp()).collect()
    }

    pub(super) fn cholesky_point(&self) -> Result<CholeskyPoint> {
        CholeskyPoint::new(
            &self.numbers(self.n, LOCATION),
            &self.numbers(self.n, SCALE),
            &self.triangle(),
        )
    }

    pub(super) fn leaf_point<C: Chart>(&self, r: &[f64], chart: C) -> Result<LeafPoint<C>> {
        LeafPoint::new(&self.numbers(self.n, LOCATION), &self.numbers(self.n, SCALE), r, chart)
    }

    /// The identity, unless there is a flaw: then a map near it that preserves nothing.
    pub(super) fn warp(&self, dimension: usize) -> Map {
        Map::new(dimension, |x| {
            let bend = |i: usize| (x[i] + 0.7 * x[(i + 1) % dimension] + i as f64).sin();
            (0..dimension).map(|i| x[i] + self.flaw * bend(i)).collect::<Vec<_>>()
        })
    }

    /// The constant 1, unless there is a flaw: then a function near it that varies in every direction.
    pub(super) fn bump(&self, dimension: usize) -> Function {
        Function::new(dimension, |x| {
            1.0 + self.flaw * (2.0 + x.iter().copied().sum::<Symbol>().sin())
        })
    }

    /// These numbers, moved by the [`warp`](Self::warp).
    pub(super) fn moved(&self, values: &[f64]) -> Result<Vec<f64>> {
        self.warp(values.len()).at(values)
    }

    /// The point moved by the warp.
    pub(super) fn moved_point(&self, point: &CholeskyPoint) -> Result<CholeskyPoint> {
        Ok(CholeskyPoint::from_coordinates(self.n, &self.moved(&point.coordinates())?))
    }
}

/// The map from `(m, s)` on the leaf `L(r)` to `(μ, σ, r)`.
pub(super) fn leaf_inclusion<C: Chart>(n: usize, r: &[f64], _chart: C) -> Map {
    Map::new(2 * n, |x| {
        let r: Vec<_> = r.iter().map(|&entry| Symbol::from(entry)).collect();
        let unit = CholeskyPoint::from_coordinates(n, &[x, &r].concat());
        let mean = (0..n).map(|j| (0..n).map(|i| unit.triangle()[(i, j)] * x[i]).sum());
        let sigma = x[n..].iter().map(|&s| s / C::SQUARED_RATIO.sqrt());
        mean.chain(sigma).chain(r.iter().copied()).collect::<Vec<_>>()
    })
}

/// The distribution at `(m, s)` on the leaf that `inclusion` names.
pub(super) fn normal_on_leaf(inclusion: &Map, point: &[f64]) -> Result<MultivariateNormal> {
    CholeskyPoint::from_coordinates(point.len() / 2, &inclusion.at(point)?).to_normal()
}
