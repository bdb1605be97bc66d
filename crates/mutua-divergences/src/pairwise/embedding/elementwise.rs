//! Closed forms that are no matrix product, evaluated for eight columns at once.

use mutua_densities::internal::View;
use mutua_densities::{Cauchy, Family, Gumbel, Laplace, Weibull};
use mutua_numerics::{Lanes, Numbers, Real, Tracked};

use super::{Care, Embedder, Embedding, Side, Terms, downcast};
use crate::Kind;
use crate::pairwise::kernels::{Pairing, Tile};

pub(super) fn embedder(
    views: &[View<'_>],
    kind: Kind,
    tolerance: f64,
) -> Option<Box<dyn Embedder>> {
    fn of<G: Family>(views: &[View<'_>], tolerance: f64) -> Option<Box<dyn Embedder>> {
        let members = downcast::<G>(views)?;
        let features = members.iter().map(|member| member.parameters()).collect();
        Some(Box::new(Elementwise { features, formula: Kl(members[0].clone()), tolerance }))
    }
    let families = [of::<Cauchy>, of::<Gumbel>, of::<Laplace>, of::<Weibull>];
    families.iter().filter(|_| kind == Kind::Kl).find_map(|of| of(views, tolerance))
}

/// Features that need no centre, and a formula of them.
pub(super) struct Elementwise<P> {
    pub(super) features: Vec<Numbers>,
    pub(super) formula: P,
    pub(super) tolerance: f64,
}

impl<P: Pairing + Sync> Embedder for Elementwise<P> {
    fn about(&self, _rows: &[usize], _care: Care) -> Box<dyn Embedding + '_> {
        Box::new(self)
    }

    fn has_centre(&self) -> bool {
        false
    }
}

impl<P: Pairing + Sync> Embedding for &Elementwise<P> {
    fn width(&self) -> usize {
        self.features[0].len()
    }

    fn embed(&self, _side: Side, members: &[usize], features: &mut [f64], _terms: &mut [Terms]) {
        for (&member, features) in members.iter().zip(features.chunks_mut(self.width())) {
            features.copy_from_slice(&self.features[member]);
        }
    }

    fn combine(&self, tile: Tile<'_, '_>) {
        tile.evaluate(&self.formula, self.tolerance);
    }
}

/// A family's own closed form, whose features are its parameters.
struct Kl<G>(G);

impl<G: Family> Pairing for Kl<G> {
    #[inline(always)]
    fn entry<L: Lanes>(&self, row: &[Tracked<L>], column: &[Tracked<L>]) -> Tracked<L> {
        self.0.kl_formula(row, column).unwrap_or(Real::constant(f64::NAN))
    }
}
