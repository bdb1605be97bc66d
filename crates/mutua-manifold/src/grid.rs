//! Polynomials on [0, 1], held by their values at Gauss nodes.

mod operator;

use std::ops::Deref;
use std::sync::OnceLock;

use mutua_numerics::dot;
use mutua_quadrature::ode::Tableau;
use nalgebra::DMatrix;

use operator::Operator;

/// The number of nodes at each level: whole blocks of lanes.
const SIZES: [usize; 14] = [8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024];

/// Several polynomials are held one after another, each by its values at all the nodes.
#[derive(Debug)]
pub(crate) struct Grid {
    level: usize,
    tableau: Tableau,
    /// Takes values at the nodes to integrals from 0 to them.
    integration: Operator,
    /// Takes values at the nodes of the level below to values at these.
    refinement: Operator,
}

impl Deref for Grid {
    type Target = Tableau;

    fn deref(&self) -> &Tableau {
        &self.tableau
    }
}

impl Grid {
    pub(crate) fn coarsest() -> &'static Self {
        Self::at_level(0)
    }

    pub(crate) fn finer(&self) -> Option<&'static Self> {
        (self.level + 1 < SIZES.len()).then(|| Self::at_level(self.level + 1))
    }

    pub(crate) fn at_level(level: usize) -> &'static Self {
        static GRIDS: [OnceLock<Grid>; SIZES.len()] = [const { OnceLock::new() }; SIZES.len()];
        GRIDS[level].get_or_init(|| {
            let (size, tableau) = (SIZES[level], Tableau::new(SIZES[level]));
            let integration = Operator::new(size, &tableau.stages);
            let coarser = level.checked_sub(1).map(Self::at_level);
            let refinement = coarser.map_or_else(Operator::default, |coarser| {
                let rows = tableau.nodes.iter().flat_map(|&t| coarser.value_weights(t));
                Operator::new(coarser.len(), &rows.collect::<Vec<f64>>())
            });
            Self { level, tableau, integration, refinement }
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The leading coefficient of a Lagrange polynomial, up to a common factor.
    fn barycentric_weight(&self, r: usize) -> f64 {
        let size = (self.nodes[r] * (1.0 - self.nodes[r]) * self.weights[r]).sqrt();
        if r.is_multiple_of(2) { size } else { -size }
    }

    /// Each Lagrange polynomial at `t`, by the barycentric formula.
    fn value_weights(&self, t: f64) -> Vec<f64> {
        let term = |(r, &node): (usize, &f64)| {
            self.barycentric_weight(r) / if t == node { 1e-100 } else { t - node }
        };
        let terms: Vec<f64> = self.nodes.iter().enumerate().map(term).collect();
        let total: f64 = terms.iter().sum();
        terms.iter().map(|term| term / total).collect()
    }

    /// The value of each polynomial at `t`.
    pub(crate) fn values_at(&self, values: &[f64], t: f64) -> Vec<f64> {
        weighted(values, &self.value_weights(t))
    }

    /// The integral of each polynomial from 0 to 1.
    pub(crate) fn totals(&self, values: &[f64]) -> Vec<f64> {
        weighted(values, &self.weights)
    }

    /// Adds `factor` times the integral of each polynomial from 0 to each node.
    pub(crate) fn add_integrals(&self, values: &[f64], factor: f64, sums: &mut [f64]) {
        self.integration.add_images(values, factor, sums);
    }

    /// The matrix that takes values at the nodes to integrals from 0 to them.
    pub(crate) fn integration(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.len(), self.len(), &self.stages)
    }

    /// The same for the integrals whose mean is zero.
    pub(crate) fn centred_integration(&self) -> DMatrix<f64> {
        let mean = |r: usize| self.weights[r] * (1.0 - self.nodes[r]);
        self.integration().map_with_location(|_, r, entry| entry - mean(r))
    }

    /// Whether the term of highest degree in some polynomial is more than `share` of that polynomial.
    pub(crate) fn has_rough_tail(&self, values: &[f64], share: f64) -> bool {
        let pattern: Vec<f64> = (0..self.len()).map(|r| self.barycentric_weight(r)).collect();
        let is_rough = |row: &[f64]| {
            dot(row, &pattern).powi(2) > share * share * dot(row, row) * dot(&pattern, &pattern)
        };
        values.chunks(self.len()).any(is_rough)
    }

    /// The polynomials of the level below, at these nodes.
    pub(crate) fn refined(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; values.len() / SIZES[self.level - 1] * self.len()];
        self.refinement.add_images(values, 1.0, &mut sums);
        sums
    }

    /// Polynomials that are constant.
    pub(crate) fn constants(&self, values: &[f64]) -> Vec<f64> {
        let mut all = Vec::with_capacity(values.len() * self.len());
        values.iter().for_each(|&value| all.resize(all.len() + self.len(), value));
        all
    }

    /// The value of each polynomial at one node.
    pub(crate) fn at_node(&self, values: &[f64], node: usize) -> Vec<f64> {
        values[node..].iter().step_by(self.len()).copied().collect()
    }
}

fn weighted(values: &[f64], weights: &[f64]) -> Vec<f64> {
    values.chunks(weights.len()).map(|row| dot(row, weights)).collect()
}

/// A curve in some coordinates, by its velocity at the nodes.
#[derive(Debug, Clone)]
pub(crate) struct Curve {
    pub(crate) grid: &'static Grid,
    pub(crate) velocity: Vec<f64>,
    /// How far a point may be from the geodesic, as a share of its length.
    pub(crate) deviation: f64,
}

impl Curve {
    /// The change in the coordinates from the start to `t`.
    pub(crate) fn offset(&self, t: f64) -> Vec<f64> {
        weighted(&self.velocity, &self.grid.weights_up_to(t))
    }
}
