//! The Bhattacharyya, Hellinger and Rényi divergences of normals, in one dimension or several.
//!
//! With `S = (1 − α) Σₚ + α Σ_q` and the gap `δ` between the means,
//! `−2 ln ∫ pᵅ q¹⁻ᵅ = α (1 − α) δᵀ S⁻¹ δ + ln det S − (1 − α) ln det Σₚ − α ln det Σ_q`.
//! That takes one factorisation for each entry. It cancels for close pairs, which are found singly.

use mutua_core::parallel::map_indices;
use mutua_densities::Pooling;
use mutua_densities::triangular::factorise;
use mutua_numerics::{Lanes, Matrix, Numbers, Real, Tracked, inlined, outlined};

use super::{Care, Embedder, Embedding, Side, Terms};
use crate::Kind;
use crate::pairwise::kernels::{Pairing, Tile};
use crate::pairwise::operands::Operands;

pub(super) fn embedder(
    all: &Operands<'_>,
    pooling: Pooling,
    kind: Kind,
    tolerance: f64,
) -> Option<Box<dyn Embedder>> {
    let order = match kind {
        Kind::Bhattacharyya | Kind::Hellinger => 0.5,
        Kind::Renyi(order) if order > 0.0 && order.is_finite() && order != 1.0 => order,
        _ => return None,
    };
    let is_diagonal = match pooling {
        Pooling::Normal | Pooling::DiagonalNormal => true,
        Pooling::MultivariateNormal => false,
        _ => return None,
    };
    let size = all.like().support().width();
    // The logarithm of the determinant, its error, the mean, and the variances or the covariance.
    let features = map_indices(all.len(), |member| {
        let mut features = all.parameters(member);
        let add_ln = |sum: Tracked, sd: f64| sum + Tracked::exact(sd).ln() * 2.0;
        let ln = if is_diagonal {
            let ln = features[size..].iter().copied().fold(Tracked::zero(), add_ln);
            features[size..].iter_mut().for_each(|sd| *sd *= *sd);
            Tracked { error: ln.error + f64::EPSILON * size as f64, ..ln }
        } else {
            let (factor, rounding) = factorise(size, &features[size..]);
            (0..size).map(|i| factor[(i, i)]).fold(Tracked { value: 0.0, error: rounding }, add_ln)
        };
        features.insert_from_slice(0, &[ln.value, ln.error]);
        features
    });
    Some(Box::new(Overlap { features, size, is_diagonal, order, kind, tolerance }))
}

/// Its features need no centre.
struct Overlap {
    features: Vec<Numbers>,
    size: usize,
    is_diagonal: bool,
    order: f64,
    kind: Kind,
    tolerance: f64,
}

impl Embedder for Overlap {
    fn about(&self, _rows: &[usize], _care: Care) -> Box<dyn Embedding + '_> {
        Box::new(self)
    }

    fn has_centre(&self) -> bool {
        false
    }
}

impl Embedding for &Overlap {
    fn width(&self) -> usize {
        self.features[0].len()
    }

    fn embed(&self, _side: Side, members: &[usize], features: &mut [f64], _terms: &mut [Terms]) {
        for (&member, features) in members.iter().zip(features.chunks_mut(self.width())) {
            features.copy_from_slice(&self.features[member]);
        }
    }

    fn is_product(&self) -> bool {
        false
    }

    fn combine(&self, tile: Tile<'_, '_>) {
        tile.evaluate(*self, self.tolerance);
    }
}

impl Overlap {
    /// `δᵀ S⁻¹ δ` and `ln det S`, with errors from the condition of `S`, since a running bound would
    /// cost more and grow exponentially with the size.
    fn of_vectors<R: Real>(&self, p: &[Tracked<R>], q: &[Tracked<R>]) -> [Tracked<R>; 2] {
        outlined!(R, {
            let (size, order, mut between) = (self.size, self.order, Vec::with_capacity(p.len()));
            for k in 2 + size..p.len() {
                between.push(p[k].value * (1.0 - order) + q[k].value * order);
            }
            let (factor, rounding) = if order < 1.0 {
                // The condition of a mean of two matrices is at most the sum of theirs.
                (Matrix::from_upper_triangle(size, &between).cholesky(), p[1].value + q[1].value)
            } else {
                // Here the terms of `S` cancel, which magnifies their rounding.
                let ((factor, rounding), mut most, mut at) =
                    (factorise(size, &between), R::one(), 0);
                for i in 0..size {
                    let terms = (p[2 + size + at].value + q[2 + size + at].value) * order;
                    (most, at) = (most.max(terms / between[at]), at + size - i);
                }
                (factor, rounding * most)
            };
            let gap = Matrix::from_fn(
                size,
                1,
                #[inline(always)]
                |i, _| p[2 + i].value - q[2 + i].value,
            );
            let (gap, mut ln) =
                (factor.solve_lower(gap), Tracked { value: R::zero(), error: rounding });
            for i in 0..size {
                ln += Tracked::exact(factor[(i, i)]).ln();
            }
            let distance = gap.dot(&gap);
            [Tracked { value: distance, error: distance * rounding * 2.0 }, ln * 2.0]
        })
    }
}

impl Pairing for Overlap {
    #[inline(always)]
    fn entry<L: Lanes>(&self, p: &[Tracked<L>], q: &[Tracked<L>]) -> Tracked<L> {
        inlined!(L, {
            let rest = Tracked::constant(self.order).complement();
            let [mut distance, mut ln] = [Tracked::zero(); 2];
            if self.is_diagonal {
                for i in 2..2 + self.size {
                    let between = p[self.size + i] * rest + q[self.size + i] * self.order;
                    (distance, ln) =
                        (distance + (p[i] - q[i]).square() / between, ln + between.ln());
                }
            } else {
                [distance, ln] = self.of_vectors(p, q);
            }
            let (of_p, of_q) =
                (Tracked { error: p[1].value, ..p[0] }, Tracked { error: q[1].value, ..q[0] });
            let chernoff =
                (distance * (rest * self.order) + (ln - of_p * rest - of_q * self.order)) * 0.5;
            match self.kind {
                Kind::Hellinger => -(-chernoff).exp_m1(),
                Kind::Renyi(_) => chernoff / rest,
                _ => chernoff,
            }
        })
    }
}
