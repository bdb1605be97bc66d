//! The mixed derivatives of a contrast on its diagonal, from which every tensor is made.
//!
//! Write `⟨A|B⟩ = −∂_A ∂′_B φ(x, x′)` at `x = x′`. Then `g = ⟨i|j⟩`, the m-connection is `⟨ij|k⟩`,
//! the e-connection is `⟨k|ij⟩`, and curvature needs only `⟨ij|kl⟩` beside them. So no argument is
//! differentiated more than twice.

mod domain;
mod family;
mod scores;

use std::sync::Arc;

use mutua_core::{Result, parallel};
use mutua_numerics::{Matrix, Real};

pub(crate) use family::{OfFamily, check_support};

use crate::Contrast;
use crate::precision::{Bounded, Fast, Germ, Precise, fixed};

/// Derivatives of one argument. Each is the mixed derivative along a germ of points; a first
/// derivative is that of a germ which moves only in its mixed term.
#[derive(Clone, Copy)]
pub(crate) struct Germs<'a, R> {
    pub(crate) count: usize,
    pub(crate) germ: &'a dyn Fn(usize) -> Vec<Germ<R>>,
}

impl<R> Germs<'_, R> {
    fn germs(&self) -> impl Iterator<Item = Vec<Germ<R>>> {
        (0..self.count).inspect(|_| parallel::checkpoint()).map(self.germ)
    }
}

/// Asks for `⟨A|B⟩` for each `A` on the left and each `B` on the right.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a, R> {
    pub(crate) left: Germs<'a, R>,
    pub(crate) right: Germs<'a, R>,
    /// Whether each point ends with the logarithm of a mass.
    pub(crate) on_cone: bool,
    /// The relative error allowed in an integral.
    pub(crate) accuracy: f64,
}

/// What the derivatives are taken of.
#[derive(Clone)]
pub(crate) enum Source {
    Family(OfFamily),
    Contrast(ErasedContrast),
}

impl Source {
    pub(crate) fn pair<R: Bounded>(&self, request: &Request<'_, R>) -> Result<Matrix<R>> {
        match self {
            Self::Family(family) => family.pair(request),
            Self::Contrast(contrast) => Ok(by_formula(request, R::contrast(contrast))),
        }
    }
}

type Nested<R> = Germ<Germ<R>>;
pub(crate) type Between<'a, R> = dyn Fn(&[Nested<R>], &[Nested<R>]) -> Nested<R> + Send + Sync + 'a;

/// A [`Contrast`] in both precisions, so that the tensor algebra is compiled once.
#[derive(Clone)]
pub(crate) struct ErasedContrast {
    pub(crate) fast: Arc<Between<'static, Fast>>,
    pub(crate) precise: Arc<Between<'static, Precise>>,
}

impl ErasedContrast {
    pub(crate) fn new(contrast: impl Contrast) -> Self {
        let own = Arc::new(contrast);
        let shared = Arc::clone(&own);
        Self {
            fast: Arc::new(move |x, y| own.between(x, y)),
            precise: Arc::new(move |x, y| shared.between(x, y)),
        }
    }
}

/// Differentiates the contrast itself.
fn by_formula<R: Bounded>(request: &Request<'_, R>, contrast: &Between<'_, R>) -> Matrix<R> {
    let Request { left, right, on_cone, .. } = *request;
    let outer = |point: Vec<Germ<R>>| point.into_iter().map(|entry| entry.map(fixed)).collect();
    let rights: Vec<Vec<Nested<R>>> = right.germs().map(outer).collect();
    let mut pairings = Matrix::zeros(left.count, right.count);
    for (a, point) in left.germs().enumerate() {
        let x: Vec<Nested<R>> = point.into_iter().map(fixed).collect();
        for (b, y) in rights.iter().enumerate() {
            let value = if on_cone {
                // ∫ eᵗp ln(eᵗp / eˢq), less the terms that depend on one argument alone.
                let last = x.len() - 1;
                x[last].exp() * (contrast(&x[..last], &y[..last]) - y[last])
            } else {
                contrast(&x, y)
            };
            pairings[(a, b)] = -value.mixed().mixed();
        }
    }
    pairings
}

/// The dot product of each of `left` with each of `right`. Zeros on the left cost nothing.
pub(crate) fn dot_products<R: Bounded>(left: &[Vec<R>], right: &[Vec<R>]) -> Matrix<R> {
    let mut products = Matrix::zeros(left.len(), right.len());
    for (a, row) in left.iter().enumerate() {
        let present: Vec<usize> = (0..row.len()).filter(|&k| !row[k].is_exactly_zero()).collect();
        for (b, column) in right.iter().enumerate() {
            let mut sum = R::zero();
            for &k in &present {
                if !column[k].is_exactly_zero() {
                    sum += row[k] * column[k];
                }
            }
            products[(a, b)] = sum;
        }
    }
    products
}
