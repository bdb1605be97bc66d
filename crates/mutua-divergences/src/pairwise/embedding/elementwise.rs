//! Closed forms that are no matrix product, evaluated for eight columns at once.

use mutua_densities::{Cauchy, Family, Gumbel, Laplace, View, Weibull};
use mutua_numerics::{Formula, Real};

use super::{Care, Embedder, Embedding, Side, Terms, downcast};
use crate::Kind;
use crate::pairwise::kernels::Tile;

pub(super) fn embedder<'a>(
    views: &[View<'a>],
    kind: Kind,
    tolerance: f64,
) -> Option<Box<dyn Embedder + 'a>> {
    fn of<'a, G: Family>(views: &[View<'a>], tolerance: f64) -> Option<Box<dyn Embedder + 'a>> {
        Some(Box::new(Elementwise { members: downcast::<G>(views)?, tolerance }))
    }
    let families = [of::<Cauchy>, of::<Gumbel>, of::<Laplace>, of::<Weibull>];
    families.iter().filter(|_| kind == Kind::Kl).find_map(|of| of(views, tolerance))
}

/// A member's features are its parameters.
#[derive(Clone)]
struct Elementwise<'a, G> {
    members: Vec<&'a G>,
    tolerance: f64,
}

impl<G: Family> Embedder for Elementwise<'_, G> {
    fn about(&self, _rows: &[usize], _care: Care) -> Box<dyn Embedding + '_> {
        Box::new(self.clone())
    }

    fn has_centre(&self) -> bool {
        false
    }
}

impl<G: Family> Embedding for Elementwise<'_, G> {
    fn width(&self) -> usize {
        self.members[0].parameters().len()
    }

    fn embed(&self, _side: Side, members: &[usize], features: &mut [f64], _terms: &mut [Terms]) {
        for (&member, features) in members.iter().zip(features.chunks_mut(self.width())) {
            features.copy_from_slice(&self.members[member].parameters());
        }
    }

    fn combine(&self, tile: Tile<'_, '_>) {
        tile.evaluate(self, self.tolerance);
    }
}

impl<G: Family> Formula for Elementwise<'_, G> {
    #[inline(always)]
    fn evaluate<R: Real>(&self, pair: &[R]) -> R {
        let (p, q) = pair.split_at(pair.len() / 2);
        self.members[0].kl_formula(p, q).unwrap_or(R::constant(f64::NAN))
    }
}
