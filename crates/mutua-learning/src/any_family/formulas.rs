//! What integration needs of a family, with its type erased.

use mutua_core::{Points, Result};
use mutua_densities::internal::View;
use mutua_densities::{Family, Parameter};
use mutua_numerics::{Formula, Numbers, Real, Tracked, Wide};

use super::vast::Vast;

/// The formulas of a family in one type of number.
pub(super) trait FormulasIn<R> {
    /// The closed form of `KL(p ‖ q)`, or NaN.
    fn closed_kl(&self, p: &[R], q: &[R]) -> R;
    fn ln_density_of(&self, parameters: &[R], point: &[R]) -> R;
}

/// One member of a family, standing for all of them.
pub(super) trait Formulas:
    Sync + FormulasIn<Tracked<f64>> + FormulasIn<Vast> + FormulasIn<Wide>
{
    fn member(&self) -> View<'_>;
    fn own_parameters(&self) -> Numbers;
    fn layout(&self) -> Vec<Parameter>;
    fn support_moves(&self) -> bool;
    fn has_closed_kl(&self) -> bool;
    /// The closed form of KL on SIMD lanes. Each point holds the parameters of `p`, then those of `q`.
    fn closed_kls(&self, pairs: Points<'_>, values: &mut [f64]);
    fn lend(&self, parameters: &[f64], task: &mut dyn FnMut(View<'_>)) -> Result<()>;
}

impl dyn Formulas + '_ {
    /// What `task` makes of the member that has these parameters.
    pub(super) fn with<T>(
        &self,
        parameters: &[f64],
        task: impl FnOnce(View<'_>) -> T,
    ) -> Result<T> {
        let (mut task, mut found) = (Some(task), None);
        self.lend(parameters, &mut |member| found = task.take().map(|task| task(member)))?;
        Ok(found.expect("a member that is valid is lent once"))
    }
}

impl<F: Family, R: Real> FormulasIn<R> for F {
    fn closed_kl(&self, p: &[R], q: &[R]) -> R {
        self.kl_formula(p, q).unwrap_or(R::constant(f64::NAN))
    }

    fn ln_density_of(&self, parameters: &[R], point: &[R]) -> R {
        self.ln_kernel(parameters, point) - self.ln_normalizer(parameters)
    }
}

struct Kl<'a, F>(&'a F);

impl<F: Family> Formula for Kl<'_, F> {
    #[inline(always)]
    fn evaluate<R: Real>(&self, pair: &[R]) -> R {
        let (p, q) = pair.split_at(pair.len() / 2);
        self.0.kl_formula(p, q).unwrap_or(R::constant(f64::NAN))
    }
}

impl<F: Family> Formulas for F {
    fn member(&self) -> View<'_> {
        self.view()
    }

    fn own_parameters(&self) -> Numbers {
        self.parameters()
    }

    fn layout(&self) -> Vec<Parameter> {
        self.signature()
    }

    fn support_moves(&self) -> bool {
        !self.has_fixed_support()
    }

    fn has_closed_kl(&self) -> bool {
        self.kl_formula(&self.parameters(), &self.parameters()).is_some()
    }

    fn closed_kls(&self, pairs: Points<'_>, values: &mut [f64]) {
        pairs.evaluate(&Kl(self), values);
    }

    fn lend(&self, parameters: &[f64], task: &mut dyn FnMut(View<'_>)) -> Result<()> {
        self.with_parameters(parameters).map(|member| task(member.view()))
    }
}
