//! Across the leaves: the unitriangular group.

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Real, Wide};

use super::check_variables;
use crate::check::{check_dimension, check_point, check_positive};
use crate::{Form, Function, Map, Metric, Symbol, VectorField};

/// The group of upper unitriangular matrices `r`, as the normals of fixed μ and σ. Its coordinates
/// are the entries above the diagonal, row by row.
///
/// Its frame, coframe and metric are invariant under multiplication on the right.
#[derive(Debug, Clone, PartialEq)]
pub struct Unitriangular {
    sigma: Vec<f64>,
}

/// What [`Unitriangular::reduce`] makes of a point `r`.
#[derive(Debug, Clone, PartialEq)]
pub struct ReducedPoint {
    /// The coordinates of `r γ`, each from 0 to 1.
    pub point: Vec<f64>,
    /// The coordinates of γ, which are whole numbers.
    pub gamma: Vec<f64>,
}

impl Unitriangular {
    /// The group through the normals with these σ.
    ///
    /// # Errors
    /// Unless there are from 1 to 64 of them, all positive.
    pub fn new(sigma: &[f64]) -> Result<Self> {
        check_variables(sigma.len())?;
        check_positive("sigma", sigma)?;
        Ok(Self { sigma: sigma.to_vec() })
    }

    /// The number `n` of variables.
    pub fn variables(&self) -> usize {
        self.sigma.len()
    }

    /// The place `(i, j)` of each coordinate, counted from 0. The frame is in the same order.
    pub fn places(&self) -> Vec<(usize, usize)> {
        let n = self.sigma.len();
        (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j))).collect()
    }

    /// `n(n − 1)/2`.
    pub fn dimension(&self) -> usize {
        self.sigma.len() * (self.sigma.len() - 1) / 2
    }

    fn matrix<R: Real>(&self, entries: &[R]) -> Matrix<R> {
        let mut matrix = Matrix::identity(self.sigma.len());
        self.places().into_iter().zip(entries).for_each(|(place, &entry)| matrix[place] = entry);
        matrix
    }

    fn inverse(&self, entries: &[Symbol]) -> Matrix<Symbol> {
        self.matrix(entries).transpose().solve_lower(Matrix::identity(self.sigma.len())).transpose()
    }

    /// The orthonormal fields `eᵢⱼ = (σⱼ/σᵢ) Σ rⱼₖ ∂/∂rᵢₖ` (44), with `[eᵢⱼ, eₖₗ] = δᵢₗ eₖⱼ − δₖⱼ eᵢₗ`.
    pub fn frame(&self) -> Vec<VectorField> {
        let field = |(i, j): (usize, usize)| {
            VectorField::new(self.dimension(), |x| {
                let (r, length) = (self.matrix(x), self.sigma[j] / self.sigma[i]);
                let component =
                    move |(row, k)| if row == i { r[(j, k)] * length } else { Real::zero() };
                self.places().into_iter().map(component)
            })
        };
        self.places().into_iter().map(field).collect()
    }

    /// The dual forms `eⁱʲ = (σᵢ/σⱼ) Σ rᵏʲ drᵢₖ`, with `deⁱʲ = Σ eⁱᵏ ∧ eᵏʲ` (45).
    pub fn coframe(&self) -> Vec<Form> {
        let form = |(i, j): (usize, usize)| {
            Form::new(self.dimension(), |x| {
                let (inverse, length) = (self.inverse(x), self.sigma[i] / self.sigma[j]);
                let row =
                    self.places().into_iter().enumerate().filter(move |(_, (row, _))| *row == i);
                row.map(move |(index, (_, k))| ([index], inverse[(k, j)] * length))
            })
        };
        self.places().into_iter().map(form).collect()
    }

    /// The Fisher metric `Σ (eⁱʲ)²` (43).
    pub fn metric(&self) -> Metric {
        Metric::from_coframe(self.dimension(), self.coframe())
    }

    /// What a step from `r` to `r′` adds to the relative entropy `D((μ′, σ′, r′), (μ, σ, r))`, for
    /// `σ′ = moved_sigma`: `½ Σ ((σᵢ′/σⱼ) Σ rᵏʲ (r′ − r)ᵢₖ)²`, as a function of `(r′, r)` (40). With
    /// `σ′ = σ` it is the second term of the Pythagorean formula (41), (42).
    ///
    /// # Errors
    /// Unless `moved_sigma` is `n` positive numbers.
    pub fn divergence(&self, moved_sigma: &[f64]) -> Result<Function> {
        check_dimension(moved_sigma.len(), self.sigma.len())?;
        check_positive("sigma", moved_sigma)?;
        Ok(Function::new(2 * self.dimension(), |x| {
            let (moved, base) = x.split_at(self.dimension());
            let (steps, inverse) =
                (moved.iter().zip(base).map(|(&a, &b)| a - b), self.inverse(base));
            let steps = self.matrix(&steps.collect::<Vec<_>>());
            let term = |(i, j): (usize, usize)| {
                let shear: Symbol = (i + 1..=j).map(|k| steps[(i, k)] * inverse[(k, j)]).sum();
                0.5 * (shear * (moved_sigma[i] / self.sigma[j])).square()
            };
            self.places().into_iter().map(term).sum()
        }))
    }

    /// The map `r ↦ r γ`, for the element γ with these coordinates.
    ///
    /// # Errors
    /// They are not those of a point.
    pub fn translation(&self, gamma: &[f64]) -> Result<Map> {
        check_point(gamma, self.dimension())?;
        let gamma =
            self.matrix(&gamma.iter().map(|&entry| Symbol::from(entry)).collect::<Vec<_>>());
        Ok(Map::new(self.dimension(), |x| {
            let product = self.matrix(x).times(&gamma);
            self.places().into_iter().map(move |place| product[place])
        }))
    }

    /// The point `r γ` of the unit cube, and the integer γ that takes `r` there. So the quotient by
    /// the integer matrices is compact.
    ///
    /// # Errors
    /// The point does not fit, or an entry of γ would pass 2⁵³.
    pub fn reduce(&self, point: &[f64]) -> Result<ReducedPoint> {
        check_point(point, self.dimension())?;
        let r = self.matrix(&point.iter().map(|&entry| Wide::from(entry)).collect::<Vec<_>>());
        let (mut gamma, mut reduced) = (self.matrix::<f64>(&[]), self.matrix::<f64>(&[]));
        // Entry (i, j) of r γ is γᵢⱼ plus terms from the rows of γ below i.
        for (i, j) in self.places().into_iter().rev() {
            let rest = (i + 1..=j).fold(Wide::zero(), |sum, k| sum + r[(i, k)] * gamma[(k, j)]);
            let nearby = f64::from(rest).floor();
            let whole = nearby - f64::from(rest.below(nearby));
            if whole.abs() >= 2_f64.powi(53) {
                return Err(Error::Overflow("a whole entry of the lattice element".into()));
            }
            (gamma[(i, j)], reduced[(i, j)]) = (0.0 - whole, (rest - whole).into());
        }
        let entries = |matrix: Matrix| self.places().iter().map(|&place| matrix[place]).collect();
        Ok(ReducedPoint { point: entries(reduced), gamma: entries(gamma) })
    }
}
