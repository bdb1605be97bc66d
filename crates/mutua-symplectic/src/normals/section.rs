//! The form Ω, on two copies of the unitriangular group.

use mutua_core::Result;
use mutua_numerics::Real;

use super::{ReducedPoint, Unitriangular};
use crate::check::check_dimension;
use crate::{Form, Map, Metric, Symbol};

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
        check_dimension(second.variables(), first.variables())?;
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
        let (n, places, coframe) = (self.0[0].variables(), self.0[0].places(), self.coframe());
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
    pub fn reduce(&self, point: &[f64]) -> Result<ReducedPoint> {
        check_dimension(point.len(), self.dimension())?;
        let (first, second) = point.split_at(self.0[0].dimension());
        let (first, second) = (self.0[0].reduce(first)?, self.0[1].reduce(second)?);
        Ok(ReducedPoint {
            point: [first.point, second.point].concat(),
            gamma: [first.gamma, second.gamma].concat(),
        })
    }
}
