//! The Bhattacharyya, Hellinger and Rényi divergences of normals, in one dimension or several.
//!
//! With `S = (1 − α) Σₚ + α Σ_q` and the gap `δ` between the means,
//! `−2 ln ∫ pᵅ q¹⁻ᵅ = α (1 − α) δᵀ S⁻¹ δ + ln det S − (1 − α) ln det Σₚ − α ln det Σ_q`.
//! That takes one factorisation for each entry. It cancels for close pairs, which are found singly.

use mutua_densities::internal::View;
use mutua_densities::{MultivariateNormal, Normal};
use mutua_numerics::{Lanes, Matrix, Numbers, Real, Tracked, inlined, outlined};

use super::{Care, Embedder, Embedding, Side, Terms, downcast};
use crate::Kind;
use crate::pairwise::kernels::{Pairing, Tile};

pub(super) fn embedder(
    views: &[View<'_>],
    kind: Kind,
    tolerance: f64,
) -> Option<Box<dyn Embedder>> {
    let order = match kind {
        Kind::Bhattacharyya | Kind::Hellinger => 0.5,
        Kind::Renyi(order) if order > 0.0 && order.is_finite() && order != 1.0 => order,
        _ => return None,
    };
    // The logarithm of the determinant, its error, the mean, and the covariance.
    let of_normal = |normal: &Normal| {
        let ln = 2.0 * normal.sd().ln();
        Numbers::from_buf([
            ln,
            f64::EPSILON * (1.0 + ln.abs()),
            normal.mean(),
            normal.sd().square(),
        ])
    };
    let of_vector = |normal: &MultivariateNormal| {
        let factor = normal.cholesky();
        let ln = (0..factor.rows())
            .fold(Tracked::zero(), |sum, i| sum + Tracked::exact(factor[(i, i)]).ln())
            * 2.0;
        [&[ln.value, ln.error + normal.cholesky_error()], normal.mean(), normal.upper_triangle()]
            .concat()
            .into()
    };
    let features = downcast(views).map(|members| members.into_iter().map(of_normal).collect());
    let features =
        features.or_else(|| Some(downcast(views)?.into_iter().map(of_vector).collect()))?;
    Some(Box::new(Overlap { features, size: views[0].support().width(), order, kind, tolerance }))
}

/// Its features need no centre.
struct Overlap {
    features: Vec<Numbers>,
    size: usize,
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

    fn combine(&self, tile: Tile<'_, '_>) {
        tile.evaluate(*self, self.tolerance);
    }
}

impl Overlap {
    /// `δᵀ S⁻¹ δ` and `ln det S`.
    fn of_vectors<R: Real>(&self, p: &[R], q: &[R], rest: R) -> [R; 2] {
        outlined!(R, {
            let mut between = Vec::with_capacity(p.len());
            for k in self.size..p.len() {
                between.push(p[k] * rest + q[k] * self.order);
            }
            let factor = Matrix::from_upper_triangle(self.size, &between).cholesky();
            let gap = factor.solve_lower(Matrix::from_fn(
                self.size,
                1,
                #[inline(always)]
                |i, _| p[i] - q[i],
            ));
            [gap.dot(&gap), factor.ln_diagonal_product() * 2.0]
        })
    }
}

impl Pairing for Overlap {
    #[inline(always)]
    fn entry<L: Lanes>(&self, p: &[Tracked<L>], q: &[Tracked<L>]) -> Tracked<L> {
        inlined!(L, {
            let rest = Tracked::constant(self.order).complement();
            let [distance, ln] = if self.size == 1 {
                let between = p[3] * rest + q[3] * self.order;
                [(p[2] - q[2]).square() / between, between.ln()]
            } else {
                self.of_vectors(&p[2..], &q[2..], rest)
            };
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
