//! The preconditioner of the descent: the metric along the path, with the ends held fixed.

use nalgebra::{DMatrix, DVector};

use crate::grid::Grid;

/// The inverse of the metric at each node, and the inverse of its integral.
pub(super) enum Preconditioner {
    Diagonal { nodes: Vec<f64>, whole: Vec<f64> },
    Dense { nodes: Vec<DMatrix<f64>>, whole: DMatrix<f64> },
}

impl Preconditioner {
    pub(super) fn diagonal(grid: &Grid, stiffness: &[f64]) -> Self {
        let nodes: Vec<f64> = stiffness.iter().map(|entry| entry.recip()).collect();
        let whole = grid.totals(&nodes).iter().map(|total| total.recip()).collect();
        Self::Diagonal { nodes, whole }
    }

    pub(super) fn dense(grid: &Grid, metrics: Vec<DMatrix<f64>>) -> Option<Self> {
        let inverse = |matrix: DMatrix<f64>| matrix.cholesky().map(|factor| factor.inverse());
        let nodes: Vec<_> = metrics.into_iter().map(inverse).collect::<Option<_>>()?;
        let total = nodes.iter().zip(&grid.weights).map(|(node, &weight)| node * weight);
        Some(Self::Dense { whole: inverse(total.reduce(|sum, term| sum + term)?)?, nodes })
    }

    /// The energy that a diagonal preconditioner gives these `velocities`. A dense one gives 0, since
    /// it is the metric itself and overstates nothing.
    pub(super) fn diagonal_energy(&self, grid: &Grid, velocities: &[f64]) -> f64 {
        let Self::Diagonal { nodes, .. } = self else { return 0.0 };
        let rows = velocities.chunks_exact(grid.len()).zip(nodes.chunks_exact(grid.len()));
        rows.map(|(row, inverses)| {
            integral(grid, row, inverses, |own, inverse| own * own / inverse)
        })
        .sum()
    }

    /// The velocities that have these momenta.
    pub(super) fn velocities(&self, grid: &Grid, mut momenta: Vec<f64>) -> Vec<f64> {
        match self {
            Self::Diagonal { nodes, .. } => {
                momenta.iter_mut().zip(nodes).for_each(|(entry, factor)| *entry *= factor);
            }
            Self::Dense { nodes, .. } => {
                for (node, inverse) in nodes.iter().enumerate() {
                    let velocity = inverse * DVector::from(grid.at_node(&momenta, node));
                    let places = momenta[node..].iter_mut().step_by(grid.len());
                    places.zip(&velocity).for_each(|(entry, value)| *entry = *value);
                }
            }
        }
        momenta
    }

    /// The constant momentum that moves the end by `gap`.
    pub(super) fn momentum(&self, mut gap: Vec<f64>) -> Vec<f64> {
        match self {
            Self::Diagonal { whole, .. } => {
                gap.iter_mut().zip(whole).for_each(|(entry, factor)| *entry *= factor);
                gap
            }
            Self::Dense { whole, .. } => (whole * DVector::from(gap)).data.into(),
        }
    }

    /// Takes away the constant that leaves momenta which do not move the end.
    pub(super) fn anchor(&self, grid: &Grid, momenta: &mut [f64]) {
        if let Self::Diagonal { nodes, whole } = self {
            let rows = momenta.chunks_mut(grid.len()).zip(nodes.chunks(grid.len()));
            for ((row, inverses), whole) in rows.zip(whole) {
                let drift = whole * integral(grid, row, inverses, |own, inverse| own * inverse);
                row.iter_mut().for_each(|entry| *entry -= drift);
            }
            return;
        }
        let drift = self.momentum(grid.totals(&self.velocities(grid, momenta.to_vec())));
        for (row, drift) in momenta.chunks_mut(grid.len()).zip(drift) {
            row.iter_mut().for_each(|entry| *entry -= drift);
        }
    }

    /// The change in the velocities that moves the end by `gap` with the least energy.
    pub(super) fn cheapest_change(&self, grid: &Grid, gap: Vec<f64>) -> Vec<f64> {
        self.velocities(grid, grid.constants(&self.momentum(gap)))
    }
}

/// The integral of a `term` of two polynomials, with sums that do not wait for each other.
fn integral(grid: &Grid, first: &[f64], second: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let [first, second, weights] = [first, second, &grid.weights].map(|all| all.as_chunks::<4>().0);
    let mut sums = [0.0; 4];
    for block in 0..weights.len() {
        (0..4).for_each(|k| sums[k] += term(first[block][k], second[block][k]) * weights[block][k]);
    }
    sums.iter().sum()
}
