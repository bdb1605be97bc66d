//! Posteriors of mutual learning for any family, by integration.

use mutua_core::{Error, Result};
use mutua_densities::Family;
use mutua_numerics::Numbers;

use crate::{Inference, Options, VolumeKind};

/// What one side learns from. Each row and each point comes with its weight.
#[derive(Debug)]
pub(crate) enum Side<'a, F> {
    /// `ln f(x) = −Σ w KL(x ‖ row)`.
    Consensus { rows: &'a [(F, f64)] },
    /// `ln g(y) = −Σ w KL(row ‖ y) + Σ w ln h_y(point)`. Either list may be empty.
    Population { rows: &'a [(F, f64)], points: &'a [(Numbers, f64)] },
}

impl<F: Family> Side<'_, F> {
    /// The posterior over the family of `like`. One that cannot be normalised is no error.
    pub(crate) fn infer(&self, _like: &F, _: VolumeKind, _: &Options) -> Result<Inference<F>> {
        Err(Error::Undefined("this family has no posterior by quadrature yet".into()))
    }

    /// The member of the family of `like` at which the function is largest, if there is one.
    pub(crate) fn mode(&self, _like: &F) -> Result<Option<F>> {
        Err(Error::Undefined("this family has no posterior by quadrature yet".into()))
    }
}
