//! A distribution with its type erased, so that algorithms are compiled once for all families.

mod batch;
mod cumulative;
mod density;
mod formulas;
mod lane_kl;
mod moments;
mod outline;
mod tails;

use std::any::Any;
use std::fmt;

use mutua_core::{Error, Estimate, Points, Result, Space};
use mutua_numerics::special::Shares;
use mutua_numerics::{Matrix, Numbers, Tracked, Wide};
use rand::Rng;
use smallvec::SmallVec;

pub use batch::{Prepared, Sites};
pub(crate) use density::{contains, ends, outside};
pub use formulas::{Formulas, Precision};
pub use lane_kl::{LaneKl, LaneParameters};
pub use outline::Outline;
pub use tails::Decay;

use crate::{Bulk, Family, KernelKind};
use formulas::FormulasIn;

/// A borrowed member of any [`Family`], from [`Family::view`].
#[derive(Clone, Copy)]
pub struct View<'a>(&'a dyn Erased);

/// The methods of [`Family`] that are not generic. Their names differ from its own, since both
/// traits are implemented for the same types.
trait Erased: Any + fmt::Debug + Sync + FormulasIn<Tracked<f64>> + FormulasIn<Tracked<Wide>> {
    fn family_name(&self) -> &'static str;
    fn space(&self) -> Space;
    fn equals(&self, other: &dyn Any) -> bool;
    fn shares_family_with(&self, other: &dyn Any) -> bool;
    fn quick_kl_to(&self, other: &dyn Any) -> Option<Estimate>;
    fn quick_chernoff_to(&self, other: &dyn Any, order: f64) -> Option<Estimate>;
    fn weighted_components(&self) -> Option<Vec<(f64, View<'_>)>>;
    fn declared_bulk(&self) -> Option<Bulk>;
    fn is_stable(&self) -> bool;
    fn declared_outline(&self) -> Option<Outline>;
    fn declared_decay(&self) -> Option<[Decay; 2]>;
    fn closed_shares(&self, x: f64) -> Option<Shares>;
    fn closed_quantile(&self, shares: Shares) -> Option<f64>;
    fn means(&self) -> Result<Numbers>;
    fn covariances(&self) -> Result<Matrix>;
    fn draw_point(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()>;
    fn constants_and_normalizer(&self) -> (Numbers, f64);
    fn ln_at_sites(&self, constants: &[f64], shift: f64, sites: Sites<'_>, values: &mut [f64]);
    /// False if the family is to be asked at sites instead.
    fn ln_at_points(
        &self,
        constants: &[f64],
        shift: f64,
        points: Points<'_>,
        values: &mut [f64],
    ) -> bool;
}

impl<F: Family> Erased for F {
    fn family_name(&self) -> &'static str {
        self.name()
    }

    fn space(&self) -> Space {
        self.support()
    }

    fn equals(&self, other: &dyn Any) -> bool {
        // The diagonal of a matrix asks this of each member and itself.
        other.downcast_ref().is_some_and(|other| std::ptr::eq(self, other) || self == other)
    }

    fn shares_family_with(&self, other: &dyn Any) -> bool {
        other.downcast_ref().is_some_and(|other| self.is_same_family(other))
    }

    fn quick_kl_to(&self, other: &dyn Any) -> Option<Estimate> {
        self.quick_kl(other.downcast_ref()?)
    }

    fn quick_chernoff_to(&self, other: &dyn Any, order: f64) -> Option<Estimate> {
        self.quick_chernoff(other.downcast_ref()?, order)
    }

    fn weighted_components(&self) -> Option<Vec<(f64, View<'_>)>> {
        self.mixed()
    }

    fn declared_bulk(&self) -> Option<Bulk> {
        self.bulk()
    }

    fn declared_decay(&self) -> Option<[Decay; 2]> {
        let [lower, upper] = self.tails::<f64>(&self.parameters())?;
        Some([lower.into(), upper.into()])
    }

    fn declared_outline(&self) -> Option<Outline> {
        Outline::of(self)
    }

    fn is_stable(&self) -> bool {
        self.has_stable_kernel()
    }

    fn closed_shares(&self, x: f64) -> Option<Shares> {
        self.shares_formula(x)
    }

    fn closed_quantile(&self, shares: Shares) -> Option<f64> {
        self.quantile_formula(shares)
    }

    fn means(&self) -> Result<Numbers> {
        self.mean_vector()
    }

    fn covariances(&self) -> Result<Matrix> {
        self.covariance_matrix()
    }

    fn draw_point(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        self.draw(rng, point)
    }

    fn constants_and_normalizer(&self) -> (Numbers, f64) {
        if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            return (Numbers::new(), 0.0);
        }
        let parameters = self.precise_parameters();
        (self.kernel_constants(&parameters), self.ln_normalizer(&parameters))
    }

    fn ln_at_sites(&self, constants: &[f64], shift: f64, sites: Sites<'_>, values: &mut [f64]) {
        if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            batch::of_components_at_sites(self.view(), shift, sites, values);
        } else {
            batch::at_sites(self, constants, shift, sites, values);
        }
    }

    fn ln_at_points(
        &self,
        constants: &[f64],
        shift: f64,
        points: Points<'_>,
        values: &mut [f64],
    ) -> bool {
        if const { matches!(F::KERNEL, KernelKind::AtSites) } {
            return false;
        } else if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            batch::of_components(self.view(), shift, points, values);
        } else {
            batch::at_points(self, constants, shift, points, values);
        }
        true
    }
}

impl<'a> View<'a> {
    pub(crate) fn new(member: &'a impl Family) -> Self {
        Self(member)
    }

    /// [`Family::name`].
    pub fn name(self) -> &'static str {
        self.0.family_name()
    }

    /// [`Family::support`].
    #[inline]
    pub fn support(self) -> Space {
        self.0.space()
    }

    /// Whether it is on the line, the circle or the counts.
    #[inline]
    pub fn is_univariate(self) -> bool {
        matches!(self.support(), Space::Interval { .. } | Space::Circle | Space::Counts { .. })
    }

    /// The member itself, if it is of the family `F`.
    pub fn downcast_ref<F: Family>(self) -> Option<&'a F> {
        (self.0 as &dyn Any).downcast_ref()
    }

    /// [`Family::is_same_family`], which is false for different types.
    #[inline]
    pub fn is_same_family(self, other: View<'_>) -> bool {
        self.0.shares_family_with(other.0)
    }

    /// [`Family::quick_kl`], for another member of the same family.
    pub fn quick_kl(self, other: View<'_>) -> Option<Estimate> {
        self.0.quick_kl_to(other.0)
    }

    /// [`Family::quick_chernoff`], likewise.
    pub fn quick_chernoff(self, other: View<'_>, order: f64) -> Option<Estimate> {
        self.0.quick_chernoff_to(other.0, order)
    }

    #[inline]
    pub(crate) fn declared_bulk(self) -> Option<Bulk> {
        self.0.declared_bulk()
    }

    /// [`Family::has_stable_kernel`].
    #[inline]
    pub fn has_stable_kernel(self) -> bool {
        self.0.is_stable()
    }

    /// [`Family::mixed`].
    #[inline]
    pub fn mixed(self) -> Option<Vec<(f64, View<'a>)>> {
        self.0.weighted_components()
    }

    /// The members that are not mixtures and whose weighted sum this is, each with a positive weight.
    pub fn parts<R: mutua_numerics::Real>(self) -> SmallVec<[(R, View<'a>); 1]> {
        let Some(components) = self.mixed() else {
            return SmallVec::from_buf([(R::one(), self)]);
        };
        let total = components.iter().fold(R::zero(), |total, part| total + part.0);
        let mut parts = SmallVec::with_capacity(components.len());
        for (weight, component) in components.into_iter().filter(|part| part.0 > 0.0) {
            let share = R::constant(weight) / total;
            if component.mixed().is_none() {
                parts.push((share, component));
            } else {
                parts.extend(component.parts::<R>().iter().map(|&(own, part)| (own * share, part)));
            }
        }
        parts
    }

    /// [`Family::mean_vector`].
    ///
    /// # Errors
    /// As there.
    pub fn mean_vector(self) -> Result<Numbers> {
        self.0.means()
    }

    /// [`Family::covariance_matrix`].
    ///
    /// # Errors
    /// As there.
    pub fn covariance_matrix(self) -> Result<Matrix> {
        self.0.covariances()
    }

    /// [`Family::draw`].
    ///
    /// # Errors
    /// As there.
    pub fn draw_into(self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        self.0.draw_point(rng, point)
    }

    /// Passes when both are on one space. All parts of the line count as one, as do all counts.
    ///
    /// # Errors
    /// [`Error::InvalidInput`] otherwise.
    #[inline]
    pub fn check_same_space(self, other: View<'_>) -> Result<()> {
        match (self.support(), other.support()) {
            (Space::Interval { .. }, Space::Interval { .. })
            | (Space::Counts { .. }, Space::Counts { .. }) => Ok(()),
            (own, theirs) if own == theirs => Ok(()),
            (own, theirs) => Err(Error::InvalidInput(format!(
                "the distributions are on different spaces: `{}` on {own}, and `{}` on {theirs}",
                self.name(),
                other.name()
            ))),
        }
    }

    pub(crate) fn check_univariate(self, wanted: &str) -> Result<()> {
        if self.is_univariate() {
            return Ok(());
        }
        let (name, space) = (self.name(), self.support());
        Err(Error::InvalidInput(format!("{wanted} needs one variable, but `{name}` is on {space}")))
    }
}

impl PartialEq for View<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(other.0)
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
