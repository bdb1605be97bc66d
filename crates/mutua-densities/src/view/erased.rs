//! The table of methods behind a [`View`].

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use mutua_core::{Points, Result, Space};
use mutua_numerics::special::Shares;
use mutua_numerics::{Matrix, Numbers, Tracked, Wide};
use rand::Rng;

use super::formulas::{DensityIn, FormulasIn};
use super::jets::{Derivatives, Fast, Germ, Precise};
use super::{Operand, Outline, Sites, View, batch, lanes};
use crate::{Bulk, Facts, Family, KernelKind, Parameter, Shortcuts};

/// Declares the methods of `Erased`, each with its body for a family. Those before the semicolon
/// are the family's own, which [`View`] passes on.
macro_rules! erase {
    (
        $self:ident: $($own:ident -> $own_output:ty),+;
        $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $output:ty)? $body:block)+
    ) => {
        pub(super) trait Erased:
            Any
            + fmt::Debug
            + Send
            + Sync
            + FormulasIn<Tracked<f64>>
            + FormulasIn<Tracked<Wide>>
            + DensityIn<Germ<Fast>>
            + DensityIn<Germ<Precise>>
            + Derivatives<Fast>
            + Derivatives<Precise>
        {
            $(fn $own(&self) -> $own_output;)+
            $(fn $name(&self, $($argument: $type),*) $(-> $output)?;)+
        }

        impl<F: Family> Erased for F {
            $(fn $own(&self) -> $own_output { Family::$own(self) })+
            $(fn $name(&$self, $($argument: $type),*) $(-> $output)? $body)+
        }

        impl View<'_> {$(
            #[doc = concat!("[`Family::", stringify!($own), "`].")]
            #[allow(clippy::missing_errors_doc, reason = "they are those of the method it links to")]
            #[inline]
            pub fn $own(self) -> $own_output {
                self.0.$own()
            }
        )+}
    };
}

erase! {
    self: name -> &'static str,
    signature -> Vec<Parameter>,
    parameters -> Numbers,
    support -> Space,
    has_fixed_support -> bool,
    has_stable_kernel -> bool,
    facts -> Facts,
    mean_vector -> Result<Numbers>,
    covariance_matrix -> Result<Matrix>,
    shrunk -> Result<Vec<(f64, Numbers)>>;

    fn own_shortcuts() -> &dyn Shortcuts {
        self.shortcuts()
    }

    fn shared() -> Arc<dyn Erased> {
        Arc::new(self.clone())
    }

    fn sibling(parameters: &[f64]) -> Result<Arc<dyn Erased>> {
        Ok(Arc::new(self.with_parameters(parameters)?))
    }

    fn check_parameters(parameters: &[f64]) -> Result<()> {
        self.with_parameters(parameters).map(drop)
    }

    fn equals(other: &dyn Any) -> bool {
        // The diagonal of a matrix asks this of each member and itself.
        other.downcast_ref().is_some_and(|other| std::ptr::eq(self, other) || self == other)
    }

    fn shares_family_with(other: &dyn Any) -> bool {
        other.downcast_ref().is_some_and(|other| self.is_same_family(other))
    }

    fn declared_bulk() -> Option<Bulk> {
        self.bulk()
    }

    fn declared_outline() -> Option<Outline> {
        Outline::of(self)
    }

    fn closed_shares(x: f64) -> Option<Shares> {
        self.shares_formula(x)
    }

    fn closed_quantile(shares: Shares) -> Option<f64> {
        self.quantile_formula(shares)
    }

    fn draw_point(rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        self.draw(rng, point)
    }

    fn constants_and_normalizer(parameters: Option<&[f64]>) -> (Numbers, f64) {
        if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            return (Numbers::new(), 0.0);
        }
        let parameters = parameters.map_or_else(|| self.precise_parameters(), Numbers::from_slice);
        (self.kernel_constants(&parameters), self.ln_normalizer(&parameters))
    }

    fn ln_at_sites(constants: &[f64], shift: f64, sites: Sites<'_>, values: &mut [f64]) {
        if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            batch::of_components_at_sites(self.view(), shift, sites, values);
        } else {
            batch::at_sites(self, constants, shift, sites, values);
        }
    }

    // It is false if the family is to be asked at sites instead.
    fn ln_at_points(constants: &[f64], shift: f64, points: Points<'_>, values: &mut [f64]) -> bool {
        if const { matches!(F::KERNEL, KernelKind::AtSites) } {
            return false;
        } else if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            batch::of_components(self.view(), shift, points, values);
        } else {
            batch::at_points(self, constants, shift, points, values);
        }
        true
    }

    fn on_lanes(operands: [Operand<'_>; 2], task: lanes::Task<'_>) {
        lanes::evaluate(self, operands, task);
    }
}
