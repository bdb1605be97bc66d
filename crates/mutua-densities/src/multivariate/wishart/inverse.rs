//! The inverse Wishart family.

use mutua_core::{Error, Estimate};

use super::{
    InverseWishart, bartlett_factor, entry_covariances, formulas, inverse_from_natural, inverted,
    prefixed, write_square,
};
use crate::multivariate::comparison::{Comparison, estimate};
use crate::multivariate::definite::{
    Definite, factor_of, inverse_of, ln_determinant, to_coefficients,
};
use crate::multivariate::prelude::*;

impl InverseWishart {
    pub(in crate::multivariate) fn definite_scale(&self) -> &Definite {
        &self.scale
    }

    /// A random `R` for which `R Rᵀ` has this distribution.
    pub(in crate::multivariate) fn draw_root(&self, rng: &mut dyn Rng) -> Matrix {
        bartlett_factor(rng, self.df, self.dimension())
            .solve_lower(self.scale.factor().transpose())
            .transpose()
    }

    /// `df − d − 1`, if that is more than `least`, as this `moment` needs.
    fn excess_df(&self, moment: &str, least: f64) -> Result<f64> {
        let size = self.dimension() as f64;
        match self.df - size - 1.0 {
            excess if excess > least => Ok(excess),
            _ => Err(Error::Undefined(format!(
                "the {moment} is infinite unless `df` is above {}",
                size + 1.0 + least
            ))),
        }
    }
}

impl Family for InverseWishart {
    df_and_scale!(Family);

    fn facts(&self) -> Facts {
        Facts::of(Metric::Wishart { size: self.dimension(), inverse: true })
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        formulas::inverse_kernel(parameters, &factor_of(self.dimension(), point))
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(formulas::kl(
            p[0],
            q[0],
            &Comparison::new(self.dimension(), &q[1..], &p[1..], [&[], &[]]),
        ))
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        let mean_ln_determinant = -self.expectation_parameters(parameters)?[0];
        Some(formulas::entropy(self.dimension(), parameters[0], mean_ln_determinant))
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(prefixed(
            parameters[0] * 0.5,
            to_coefficients(self.dimension(), parameters[1..].iter().copied()),
        ))
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(formulas::expectation(
            self.dimension(),
            parameters[0],
            &inverted(self.dimension(), parameters)[1..],
        ))
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        let size = self.dimension();
        Some(prefixed(
            -ln_determinant(&factor_of(size, point)),
            inverse_of(size, point).upper_triangle(),
        ))
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        inverse_from_natural(self.dimension(), natural)
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        Some(inverted(
            self.dimension(),
            &formulas::from_expectation(self.dimension(), expectation)?,
        ))
    }

    fn mean_vector(&self) -> Result<Numbers> {
        let excess = self.excess_df("mean", 0.0)?;
        let mean: Numbers = self.scale.triangle().iter().map(|entry| entry / excess).collect();
        checks::representable("the mean", &mean).map(|()| mean)
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        let excess = self.excess_df("variance", 2.0)?;
        let m = Matrix::from_upper_triangle(self.dimension(), &self.mean_vector()?);
        entry_covariances(self.dimension(), |[i, j, k, l]| {
            let crossed = m[(i, k)] * m[(j, l)] + m[(i, l)] * m[(j, k)];
            (2.0 * m[(i, j)] * m[(k, l)] + excess * crossed) / (excess + 1.0) / (excess - 2.0)
        })
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        write_square(&self.draw_root(rng), point)
    }

    /// A matrix has no median, so without a mean it is the mode.
    fn shrunk(&self) -> Result<Vec<(f64, Numbers)>> {
        let divisor = self.df + self.dimension() as f64 + 1.0;
        let mode = |_| self.scale.triangle().iter().map(|entry| entry / divisor).collect();
        Ok(vec![(1.0, self.mean_vector().unwrap_or_else(mode))])
    }
}

impl Shortcuts for InverseWishart {
    fn quick_kl(&self, other: View<'_>) -> Option<Estimate> {
        let other: &Self = other.downcast_ref()?;
        let scales = Comparison::quick(&other.scale, &self.scale, [&[], &[]]);
        estimate(formulas::kl(Tracked::exact(self.df), Tracked::exact(other.df), &scales))
    }
}
