//! Weighted least squares at one τ, by Cholesky's method on the normal equations.

use super::design::Design;
use super::mixture::Frame;
use super::terms::Columns;
use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Real, add_multiple, dot};

/// A weighted least-squares fit, with weights `w / (sd² + τ²)`, in a frame.
#[derive(Debug, Clone)]
pub(super) struct LeastSquares {
    pub(super) coefficients: Vec<f64>,
    pub(super) covariance: Matrix,
    /// The weighted sum of the squared residuals.
    pub(super) squares: f64,
    /// With the coefficients integrated out.
    pub(super) ln_likelihood: f64,
    pub(super) ln_information: f64,
}

/// Rows with moderators.
#[derive(Debug, Clone, Copy)]
pub(super) struct Regression<'a> {
    pub(super) rows: Columns<'a>,
    pub(super) design: &'a Design,
    pub(super) frame: Frame,
}

impl Regression<'_> {
    /// Each row's direction, mean, `sd² + τ²` and weight.
    pub(super) fn iter(&self, tau_squared: f64) -> impl Iterator<Item = (&[f64], f64, f64, f64)> {
        self.rows.iter().map(move |(row, mean, sd, weight)| {
            let variance = (sd / self.frame.unit).powi(2) + tau_squared;
            (self.design.row(row), self.frame.inward(mean), variance, weight)
        })
    }

    pub(super) fn equations(&self, tau_squared: f64) -> Equations {
        let mut equations = Equations::new(self.design.width());
        self.iter(tau_squared)
            .for_each(|(x, y, variance, w)| equations.add(x, w / variance, w / variance * y));
        equations
    }

    pub(super) fn at(&self, tau_squared: f64) -> Result<LeastSquares> {
        let (width, reference) = (self.design.width(), 1.0 + tau_squared);
        let (coefficients, covariance, ln_determinant) = self.equations(tau_squared).solve()?;
        let [mut squares, mut ln_variances, mut information] = [0.0; 3];
        for (x, y, variance, weight) in self.iter(tau_squared) {
            squares += weight * (y - dot(x, &coefficients)).powi(2) / variance;
            ln_variances += weight * (f64::ln_2pi() + variance.ln());
            information += weight * (reference / variance).powi(2);
        }
        let ln_likelihood =
            0.5 * (width as f64 * f64::ln_2pi() - ln_determinant - ln_variances - squares);
        let ln_information = information.ln() - 2.0 * reference.ln();
        Ok(LeastSquares { coefficients, covariance, squares, ln_likelihood, ln_information })
    }
}

/// `xᵀ matrix x`.
pub(super) fn quadratic(matrix: &Matrix, x: &[f64]) -> f64 {
    (0..x.len()).map(|i| x[i] * dot(matrix.row(i), x)).sum()
}

/// The normal equations `(Σ precision · x xᵀ) β = Σ pull · x`.
pub(super) struct Equations {
    matrix: Matrix,
    right: Vec<f64>,
}

impl Equations {
    pub(super) fn new(width: usize) -> Self {
        Self { matrix: Matrix::zeros(width, width), right: vec![0.0; width] }
    }

    pub(super) fn add(&mut self, x: &[f64], precision: f64, pull: f64) {
        add_multiple(&mut self.right, pull, x);
        for i in 0..x.len() {
            (0..=i).for_each(|j| self.matrix[(i, j)] += precision * x[i] * x[j]);
        }
    }

    /// The solution, the matrix's inverse, and the logarithm of its determinant.
    pub(super) fn solve(&self) -> Result<(Vec<f64>, Matrix, f64)> {
        // A pivot that has cancelled further leaves the solution under six digits.
        const MIN_PIVOT: f64 = 1e-10;
        let (factor, width) = (self.matrix.cholesky(), self.right.len());
        if !(0..width).all(|i| factor[(i, i)].powi(2) > MIN_PIVOT * self.matrix[(i, i)]) {
            return Err(Error::Undefined(
                "the rows do not determine every coefficient: those that carry the weight are collinear in the moderators".into(),
            ));
        }
        let whitening = factor.solve_lower(Matrix::identity(width));
        let inverse = whitening.transpose().times(&whitening);
        let solution = (0..width).map(|i| dot(inverse.row(i), &self.right)).collect();
        Ok((solution, inverse, 2.0 * factor.ln_diagonal_product()))
    }
}
