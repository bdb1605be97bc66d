//! Poisson bivectors.

use mutua_core::Result;
use mutua_numerics::Matrix;

use crate::check::largest_over;
use crate::{Form, Function, Symbol, VectorField, residual};

/// A bivector `Π = Σ Πⁱʲ ∂ᵢ ∧ ∂ⱼ`, whose rank may vary from point to point.
///
/// ```
/// use mutua_symplectic::{Poisson, random_points};
///
/// let rotations = Poisson::new(3, |x| [([0, 1], x[2]), ([1, 2], x[0]), ([2, 0], x[1])]);
/// let points = random_points(&vec![-1.0..1.0; 3], 10, 1);
/// assert!(rotations.jacobi_residual(&points)? < 1e-15);
/// assert_eq!((rotations.rank_at(&points[0])?, rotations.rank_at(&[0.0; 3])?), (2, 0));
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Poisson {
    /// Held as the 2-form with the same components.
    pub(crate) components: Form,
}

impl Poisson {
    /// The sum of the terms `([i, j], c)`, each of which is `c ∂ᵢ ∧ ∂ⱼ`.
    pub fn new<I: IntoIterator<Item = ([usize; 2], Symbol)>>(
        dimension: usize,
        terms: impl FnOnce(&[Symbol]) -> I,
    ) -> Self {
        Self { components: Form::new(dimension, terms) }
    }

    /// The dimension of the space.
    pub fn dimension(&self) -> usize {
        self.components.dimension()
    }

    /// The sum of two bivectors. It is Poisson only if they are compatible.
    #[must_use]
    pub fn plus(&self, other: &Self) -> Self {
        Self { components: self.components.plus(&other.components) }
    }

    /// The field `Π(dH, ·)`. It is zero for a Casimir function.
    pub fn hamiltonian_field(&self, hamiltonian: &Function) -> VectorField {
        VectorField::new(self.dimension(), |x| {
            let gradient = Matrix::from_column(&hamiltonian.gradient(x));
            gradient.transpose().times(&self.components.matrix(x)).entries().to_vec()
        })
    }

    /// `{f, g} = Π(df, dg)`.
    pub fn bracket(&self, f: &Function, g: &Function) -> Function {
        self.hamiltonian_field(f).derivative_of(g)
    }

    /// The dimension of the symplectic leaf through a point.
    ///
    /// # Errors
    /// As for [`Map::at`](crate::Map::at).
    pub fn rank_at(&self, point: &[f64]) -> Result<usize> {
        self.components.rank_at(point)
    }

    /// The largest [`residual`] between the components of the two bivectors.
    ///
    /// # Errors
    /// As for [`Map::residual`](crate::Map::residual).
    pub fn residual(&self, other: &Self, points: &[Vec<f64>]) -> Result<f64> {
        self.components.residual(&other.components, points)
    }

    /// The residual of Jacobi's identity `{xᵢ, {xⱼ, xₖ}} = {xⱼ, {xᵢ, xₖ}} − {xₖ, {xᵢ, xⱼ}}`, over all
    /// triples of coordinates.
    ///
    /// # Errors
    /// As for [`Map::residual`](crate::Map::residual).
    pub fn jacobi_residual(&self, points: &[Vec<f64>]) -> Result<f64> {
        let (n, matrix) = (self.dimension(), self.components.matrix_map());
        largest_over(points, &|point| {
            let entries = matrix.at(point)?;
            let bivector = Matrix::from_fn(n, n, |l, i| entries[i * n + l]);
            let nested = matrix.jacobian_at(point)?.times(&bivector);
            let bracket = |i: usize, j: usize, k: usize| nested[(j * n + k, i)];
            let triples =
                (0..n).flat_map(|k| (0..k).flat_map(move |j| (0..j).map(move |i| (i, j, k))));
            let (left, right): (Vec<_>, Vec<_>) = triples
                .map(|(i, j, k)| (bracket(i, j, k), bracket(j, i, k) - bracket(k, i, j)))
                .unzip();
            residual(&left, &right)
        })
    }
}
