//! A distribution with its type erased, so that algorithms are compiled once for all families.

mod batch;
mod cumulative;
mod density;
mod erased;
mod formulas;
pub mod jets;
mod lanes;
mod moments;
mod outline;
pub(crate) mod quick;
mod tails;

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use mutua_core::{Error, Estimate, Result, Space};
use mutua_numerics::Tracked;
use rand::Rng;
use smallvec::SmallVec;

pub use batch::{Prepared, Sites};
pub(crate) use density::{contains, ends, outside};
pub use formulas::{Formulas, Precision};
pub use lanes::Operand;
pub use outline::Outline;
pub use tails::Decay;

use crate::multivariate::checks;
use crate::{Bulk, Categorical, Family, MultivariateNormal, Shortcuts};
use erased::Erased;
use jets::{Derivatives, Fast, Precise};

/// A borrowed member of any [`Family`], from [`Family::view`].
///
/// It is the one erased form of a family: it has the family's formulas on SIMD lanes, with rounding
/// bounds in two [precisions](Precision), and on [jets]. Code that takes it is compiled once.
#[derive(Clone, Copy)]
pub struct View<'a>(&'a dyn Erased);

/// A member of any [`Family`] that may own its parameters.
#[derive(Debug, Clone)]
pub struct AnyMember<'a>(Holder<'a>);

#[derive(Debug, Clone)]
enum Holder<'a> {
    Borrowed(View<'a>),
    Owned(Arc<dyn Erased>),
}

impl AnyMember<'_> {
    /// The member.
    pub fn view(&self) -> View<'_> {
        match &self.0 {
            Holder::Borrowed(view) => *view,
            Holder::Owned(member) => View(&**member),
        }
    }
}

impl<'a> From<View<'a>> for AnyMember<'a> {
    fn from(view: View<'a>) -> Self {
        Self(Holder::Borrowed(view))
    }
}

impl<'a> View<'a> {
    pub(crate) fn new(member: &'a impl Family) -> Self {
        Self(member)
    }

    /// A copy of the member.
    pub fn to_owned(self) -> AnyMember<'static> {
        AnyMember(Holder::Owned(self.0.shared()))
    }

    /// [`Family::with_parameters`].
    ///
    /// # Errors
    /// As there.
    pub fn with_parameters(self, parameters: &[f64]) -> Result<AnyMember<'static>> {
        Ok(AnyMember(Holder::Owned(self.0.sibling(parameters)?)))
    }

    pub(crate) fn check_parameters(self, parameters: &[f64]) -> Result<()> {
        self.0.check_parameters(parameters)
    }

    /// Whether the family has a [`kl_formula`](Family::kl_formula).
    pub fn has_closed_kl(self) -> bool {
        // The shortcut spares a matrix family two factorisations with rounding bounds.
        self.quick_kl(self).is_some() || {
            let own = Tracked::<f64>::formulas(self);
            own.kl(&own).is_some()
        }
    }

    /// The family's formulas on jets of `f64`.
    pub fn fast_derivatives(self) -> &'a dyn Derivatives<Fast> {
        self.0
    }

    /// The same in extended precision.
    pub fn precise_derivatives(self) -> &'a dyn Derivatives<Precise> {
        self.0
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

    #[inline]
    pub(crate) fn declared_bulk(self) -> Option<Bulk> {
        self.0.declared_bulk()
    }

    #[inline]
    pub(crate) fn shortcuts(self) -> &'a dyn Shortcuts {
        self.0.own_shortcuts()
    }

    /// [`Shortcuts::quick_kl`], for another member of the same family.
    pub fn quick_kl(self, other: View<'_>) -> Option<Estimate> {
        self.shortcuts().quick_kl(other)
    }

    /// [`Shortcuts::quick_chernoff`], likewise.
    pub fn quick_chernoff(self, other: View<'_>, order: f64) -> Option<Estimate> {
        self.shortcuts().quick_chernoff(other, order)
    }

    /// [`Shortcuts::mixed`].
    #[inline]
    pub fn mixed(self) -> Option<Vec<(f64, View<'a>)>> {
        self.shortcuts().mixed()
    }

    /// [`Shortcuts::as_normal`].
    pub fn as_normal(self) -> Option<Cow<'a, MultivariateNormal>> {
        self.shortcuts().as_normal()
    }

    /// [`Shortcuts::as_categorical`].
    pub fn as_categorical(self) -> Option<&'a Categorical> {
        self.shortcuts().as_categorical()
    }

    pub(crate) fn is_rounded(self) -> bool {
        self.shortcuts().is_rounded()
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

    /// [`Family::draw`].
    ///
    /// # Errors
    /// As there.
    pub fn draw_into(self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        self.0.draw_point(rng, checks::room(point, self.support().width())?)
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
