//! Contact forms.

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Real};

use crate::linear::solve_vector;
use crate::{Form, Function, Map, Symplectic, VectorField};

/// A 1-form η on a space of dimension `2n + 1`, with `η ∧ (dη)ⁿ` nowhere zero.
///
/// That is the caller's claim, which [`volume`](Self::volume) tests.
///
/// ```
/// use mutua_symplectic::{Contact, Function};
///
/// // A damped oscillator, in the coordinates (q, p, z).
/// let energy = Function::new(3, |x| 0.5 * (x[0] * x[0] + x[1] * x[1]) + 0.25 * x[2]);
/// let field = Contact::canonical(1).hamiltonian_field(&energy);
/// assert_eq!(field.at(&[1.0, 2.0, 0.0])?, [2.0, -1.5, 1.5]);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Contact {
    pub(crate) form: Form,
    pub(crate) projection: Option<Map>,
}

impl Contact {
    /// Takes this form as η.
    ///
    /// # Errors
    /// Unless it is a 1-form on a space of odd dimension.
    pub fn new(form: Form) -> Result<Self> {
        form.check_degree(1)?;
        match form.dimension() {
            even if even.is_multiple_of(2) => {
                Err(Error::invalid_parameter("dimension", "odd", even as f64))
            }
            _ => Ok(Self { form, projection: None }),
        }
    }

    /// `Σ pᵢ dqᵢ − dz` in the coordinates `(q₁ … qₙ, p₁ … pₙ, z)`, so that `q̇ = ∂h/∂p`,
    /// `ṗ = −∂h/∂q − p ∂h/∂z` and `ż = p · ∂h/∂p − h`.
    pub fn canonical(n: usize) -> Self {
        let form = Form::new(2 * n + 1, |x| {
            (0..n).map(|i| ([i], x[n + i])).chain([([2 * n], (-1.0).into())]).collect::<Vec<_>>()
        });
        let projection = Map::new(2 * n + 2, |x| {
            let (positions, momenta) = x.split_at(n + 1);
            let p: Vec<_> = momenta[..n].iter().map(|&momentum| -momentum / momenta[n]).collect();
            [&positions[..n], &p, &positions[n..]].concat()
        });
        Self { form, projection: Some(projection) }
    }

    /// Supplies what the contact [`integrator`](Self::integrator) needs.
    ///
    /// Where `η = Σ aᵢ dqᵢ` uses just `n + 1` of the coordinates, these `q` and the momenta
    /// `P = eᵗ a` are canonical coordinates of the symplectisation. `projection` takes `(q, P)`
    /// back to the point, whatever `t` is.
    #[must_use]
    pub fn with_projection(self, projection: Map) -> Self {
        Self { projection: Some(projection), ..self }
    }

    /// The form η.
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// The dimension of the space.
    pub fn dimension(&self) -> usize {
        self.form.dimension()
    }

    /// `η ∧ (dη)ⁿ`.
    pub fn volume(&self) -> Form {
        self.form.wedge(&self.form.d().power(self.dimension() / 2))
    }

    /// The field with `η(R) = 1` and `ι_R dη = 0`.
    pub fn reeb_field(&self) -> VectorField {
        self.hamiltonian_field(&Function::new(self.dimension(), |_| Real::one()))
    }

    /// The field with `η(Y) = h` and `η ∧ L_Y η = 0`.
    pub fn hamiltonian_field(&self, hamiltonian: &Function) -> VectorField {
        let (size, derivative) = (self.dimension(), self.form.d());
        // With L_Y η = μ η, Cartan's formula makes both conditions linear in (Y, μ).
        VectorField::new(size, |x| {
            let (form, derivative) = (self.form.covector(x), derivative.matrix(x));
            let bordered = Matrix::from_fn(size + 1, size + 1, |i, j| match (i < size, j < size) {
                (true, true) => derivative[(i, j)],
                (true, false) => form[i],
                (false, true) => form[j],
                (false, false) => Real::zero(),
            });
            let right = [hamiltonian.gradient(x), vec![hamiltonian.apply(x)]].concat();
            solve_vector(&bordered, &right).into_iter().take(size)
        })
    }

    /// `d(eᵗ η)`, with `t` as a new first coordinate.
    pub fn symplectisation(&self) -> Symplectic {
        let dimension = self.dimension() + 1;
        let form = self.form.pull_back(&Map::new(dimension, |x| x[1..].to_vec()));
        Symplectic(form.times(&Function::new(dimension, |x| x[0].exp())).d())
    }

    /// The residual of `η ∧ L_Y η = 0`: how far the field is from preserving the contact structure.
    ///
    /// # Errors
    /// As for [`Map::size`].
    pub fn contact_field_residual(&self, field: &VectorField, points: &[Vec<f64>]) -> Result<f64> {
        self.form.wedge(&self.form.lie_derivative(field)).size(points)
    }
}
