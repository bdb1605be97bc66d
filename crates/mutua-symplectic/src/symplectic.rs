//! Symplectic forms.

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Real};

use crate::linear::{solve, solve_vector};
use crate::{Form, Function, Map, Poisson, VectorField};

/// A closed, non-degenerate 2-form ω.
///
/// Both properties are the caller's claim. [`closed_residual`](Self::closed_residual) and
/// [`Form::rank_at`] test them.
///
/// ```
/// use mutua_symplectic::{Function, Real, Symplectic};
///
/// let pendulum = Function::new(2, |x| 0.5 * x[1] * x[1] - x[0].cos());
/// let field = Symplectic::canonical(1).hamiltonian_field(&pendulum);
/// assert_eq!(field.at(&[1.0, 2.0])?, [2.0, -1_f64.sin()]);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Symplectic(pub(crate) Form);

impl Symplectic {
    /// Takes this form as ω.
    ///
    /// # Errors
    /// Unless it is a 2-form on a space of even dimension.
    pub fn new(form: Form) -> Result<Self> {
        form.check_degree(2)?;
        match form.dimension() {
            even if even.is_multiple_of(2) => Ok(Self(form)),
            odd => Err(Error::invalid_parameter("dimension", "even", odd as f64)),
        }
    }

    /// `Σ dpᵢ ∧ dqᵢ` in the coordinates `(q₁ … qₙ, p₁ … pₙ)`, so that `q̇ = ∂H/∂p`, `ṗ = −∂H/∂q`.
    pub fn canonical(n: usize) -> Self {
        Self(Form::new(2 * n, |_| (0..n).map(|i| ([n + i, i], Real::one()))))
    }

    /// The form ω.
    pub fn form(&self) -> &Form {
        &self.0
    }

    /// The dimension of the space.
    pub fn dimension(&self) -> usize {
        self.0.dimension()
    }

    /// `−ω`.
    #[must_use]
    pub fn opposite(&self) -> Self {
        Self(self.0.scaled(-1.0))
    }

    /// `ω₁ + ω₂` on the product, whose first coordinates are those of `self`.
    #[must_use]
    pub fn product(&self, other: &Self) -> Self {
        let (split, dimension) = (self.dimension(), self.dimension() + other.dimension());
        let first = self.0.pull_back(&Map::new(dimension, |x| x[..split].to_vec()));
        Self(first.plus(&other.0.pull_back(&Map::new(dimension, |x| x[split..].to_vec()))))
    }

    /// The field with `ι_X ω = −dH`.
    pub fn hamiltonian_field(&self, hamiltonian: &Function) -> VectorField {
        VectorField::new(self.dimension(), |x| {
            solve_vector(&self.0.matrix(x), &hamiltonian.gradient(x))
        })
    }

    /// The field with `ι_Z ω = λ`. It is a Liouville field, `L_Z ω = ω`, when `dλ = ω`.
    pub fn liouville_field(&self, primitive: &Form) -> VectorField {
        VectorField::new(self.dimension(), |x| {
            solve_vector(&self.0.matrix(x).transpose(), &primitive.covector(x))
        })
    }

    /// The bivector `Π = −ω⁻¹`, which has the same Hamiltonian fields.
    pub fn poisson(&self) -> Poisson {
        let size = self.dimension();
        Poisson::new(size, |x| {
            let inverse = solve(&self.0.matrix(x), &Matrix::identity(size));
            let pairs = (0..size).flat_map(|j| (0..j).map(move |i| [i, j]));
            pairs.map(move |[i, j]| ([i, j], -inverse[(i, j)]))
        })
    }

    /// The residual of `dω = 0`.
    ///
    /// # Errors
    /// As for [`Map::size`].
    pub fn closed_residual(&self, points: &[Vec<f64>]) -> Result<f64> {
        self.0.d().size(points)
    }

    /// The residual of `L_Z ω = ω`.
    ///
    /// # Errors
    /// As for [`Map::residual`].
    pub fn liouville_residual(&self, field: &VectorField, points: &[Vec<f64>]) -> Result<f64> {
        self.0.lie_derivative(field).residual(&self.0, points)
    }
}
