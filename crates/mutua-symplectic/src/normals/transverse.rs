//! Across the leaves: the unitriangular group, and the form Ω on two copies of it.

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Real, Wide};

use super::check_variables;
use crate::check::{check_dimension, check_point, check_positive};
use crate::{Form, Function, Map, Metric, Symbol, VectorField};

/// The group of upper unitriangular matrices `r`, as the normals of fixed μ and σ. Its coordinates
/// are the entries above the diagonal, row by row.
///
/// Its frame, coframe and metric are invariant under multiplication on the right.
#[derive(Debug, Clone)]
pub struct Unitriangular {
    sigma: Vec<f64>,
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
    pub fn reduce(&self, point: &[f64]) -> Result<[Vec<f64>; 2]> {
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
        Ok([reduced, gamma]
            .map(|matrix| self.places().iter().map(|&place| matrix[place]).collect()))
    }
}

/// Two copies of the [`Unitriangular`] group, with the coordinates `(r, R)`: a section across the
/// primary foliation. Its metric and Ω descend to the compact quotient by the integer matrices.
#[derive(Debug, Clone)]
pub struct BiUnitriangular([Unitriangular; 2]);

impl BiUnitriangular {
    /// The product of the two.
    ///
    /// # Errors
    /// Their sizes differ.
    pub fn new(first: Unitriangular, second: Unitriangular) -> Result<Self> {
        check_dimension(second.sigma.len(), first.sigma.len())?;
        Ok(Self([first, second]))
    }

    /// `n(n − 1)`.
    pub fn dimension(&self) -> usize {
        2 * self.0[0].dimension()
    }

    /// Every `eⁱʲ`, then every `Eⁱʲ`.
    pub fn coframe(&self) -> Vec<Form> {
        let half = self.0[0].dimension();
        let lifted = |k: usize| {
            let projection = Map::new(2 * half, |x| x[k * half..(k + 1) * half].to_vec());
            self.0[k].coframe().into_iter().map(move |form| form.pull_back(&projection))
        };
        lifted(0).chain(lifted(1)).collect()
    }

    /// The sum of the two Fisher metrics.
    pub fn metric(&self) -> Metric {
        Metric::from_coframe(self.dimension(), self.coframe())
    }

    /// The closed form Ω of degree `n − 1` (46): the sum over `i` of the wedge of row `i` of the
    /// `eⁱʲ` with row `n + 1 − i` of the `Eⁱʲ`.
    ///
    /// It is non-degenerate for `n ≥ 3`. `Ωⁿ` is `± n!` times the volume for odd `n`, and for even `n`
    /// already `Ω ∧ Ω = 0`.
    pub fn omega(&self) -> Form {
        let (n, places, coframe) = (self.0[0].sigma.len(), self.0[0].places(), self.coframe());
        let (first, second) = coframe.split_at(places.len());
        let one = Form::new(self.dimension(), |_| [([], Symbol::one())]);
        let row = |forms: &[Form], row: usize| {
            let chosen = forms.iter().zip(&places).filter(|(_, (i, _))| *i == row);
            chosen.fold(one.clone(), |product, (form, _)| product.wedge(form))
        };
        let term = |i: usize| row(first, i).wedge(&row(second, n - 1 - i));
        (1..n).fold(term(0), |sum, i| sum.plus(&term(i)))
    }

    /// The map `(r, R) ↦ (r γ, R Γ)`.
    ///
    /// # Errors
    /// `(γ, Γ)` is not a point.
    pub fn translation(&self, gamma: &[f64]) -> Result<Map> {
        check_dimension(gamma.len(), self.dimension())?;
        let half = self.0[0].dimension();
        let first = self.0[0].translation(&gamma[..half])?;
        let second = self.0[1].translation(&gamma[half..])?;
        Ok(Map::new(2 * half, |x| [first.apply(&x[..half]), second.apply(&x[half..])].concat()))
    }

    /// [`Unitriangular::reduce`] in both factors.
    ///
    /// # Errors
    /// As for that.
    pub fn reduce(&self, point: &[f64]) -> Result<[Vec<f64>; 2]> {
        check_dimension(point.len(), self.dimension())?;
        let (first, second) = point.split_at(self.0[0].dimension());
        let (first, second) = (self.0[0].reduce(first)?, self.0[1].reduce(second)?);
        Ok([0, 1].map(|k| [&first[k][..], &second[k]].concat()))
    }
}
