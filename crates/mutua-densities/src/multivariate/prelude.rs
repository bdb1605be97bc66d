//! What the files of the multivariate families share.

pub(super) use mutua_core::{Result, Space};
pub(super) use mutua_numerics::{Matrix, Numbers, Real, Scalar, Tracked, outlined};
pub(super) use rand::Rng;

pub(super) use super::{checks, draws};
pub(super) use crate::notation::{Arguments, Notation};
pub(super) use crate::view::quick::{quick, quick_entropies};
pub(super) use crate::{
    Facts, Family, Metric, Operand, Parameter, Pooling, Role, Shape, Shortcuts, View,
};

/// The methods of `Family` that are the same in all of them.
macro_rules! basics {
    () => {
        fn name(&self) -> &'static str {
            Self::NAME
        }

        fn is_same_family(&self, other: &Self) -> bool {
            self.dimension() == other.dimension()
        }

        fn shortcuts(&self) -> &dyn Shortcuts {
            self
        }

        // Inlined, it would compile the whole erased family again in the crate that calls it.
        #[inline(never)]
        fn view(&self) -> View<'_> {
            View::new(self)
        }
    };
}
pub(super) use basics;
