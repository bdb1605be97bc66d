//! The curvature of the α-connections.

use mutua_core::{Error, Result};
use mutua_numerics::Matrix;

use super::frame::Frame;
use super::local::{Connections, Derivative, Local, pair_index, seconds};
use super::quantity::indices;
use crate::precision::Bounded;
use crate::vectors::total;

/// The form `Q` on pairs of directions for which `R(i, j, k, l) = Q(jk, il) − Q(ik, jl)`.
///
/// With `a = (1 + α)/2` and `b = (1 − α)/2`, it is `a N(B|A) + b N(A|B) − ab T(A)·T(B)`, where
/// `N(A|B) = ⟨A|B⟩ − Γᵐ(A)·Γᵉ(B)` and `T` is the cubic tensor.
pub(super) struct Forms<R> {
    alpha: f64,
    directions: usize,
    /// Against an orthonormal frame.
    connections: Connections<R>,
    /// `N(A|B)`, unless it is known to vanish.
    fourth: Option<Matrix<R>>,
}

impl<R: Bounded> Forms<R> {
    pub(super) fn new(
        at: Local<'_>,
        alpha: f64,
        directions: &[Vec<R>],
        frame: &Frame<R>,
    ) -> Result<Self> {
        let pairs = seconds(directions);
        let connections = frame.connections(at, &pairs)?;
        let fourth = (!at.geometry.is_dually_flat)
            .then(|| normal_pairings(at, &pairs, &connections, frame))
            .transpose()?;
        Ok(Self { alpha, directions: directions.len(), connections, fourth })
    }

    fn form(&self, first: usize, second: usize) -> R {
        let cubic = |pair, k| self.connections.cubic((pair, k));
        let frame = 0..self.connections.mixture.columns();
        let (a, b) = (R::constant(self.alpha) + 1.0, R::constant(self.alpha).complement());
        let skew = total(frame.map(|k| cubic(first, k) * cubic(second, k))) * a * b * -0.25;
        let Some(fourth) = &self.fourth else { return skew };
        (fourth[(second, first)] * a + fourth[(first, second)] * b) * 0.5 + skew
    }

    pub(super) fn riemann(&self, [i, j, k, l]: [usize; 4]) -> R {
        if i == j {
            return R::zero();
        }
        self.form(pair_index(j, k), pair_index(i, l))
            - self.form(pair_index(i, k), pair_index(j, l))
    }

    pub(super) fn ricci(&self, inverse_metric: &[Vec<R>], [j, k]: [usize; 2]) -> R {
        let term = |[i, l]: [usize; 2]| inverse_metric[i][l] * self.riemann([i, j, k, l]);
        total(indices(self.directions).map(term))
    }
}

/// `N(A|B)` is the pairing of the covariant derivatives. Subtracting the connections before pairing
/// keeps an integral from cancelling, and their errors then count only as a product.
fn normal_pairings<R: Bounded>(
    at: Local<'_>,
    pairs: &[Derivative<'_, R>],
    connections: &Connections<R>,
    frame: &Frame<R>,
) -> Result<Matrix<R>> {
    let [(left, left_errors), (right, right_errors)] =
        [&connections.mixture, &connections.exponential].map(|symbols| {
            let of_pair = |pair| {
                let exact: Vec<R> =
                    frame.combine(symbols.row(pair)).into_iter().map(R::trusted).collect();
                (exact, total(symbols.row(pair).iter().map(|symbol| symbol.error())))
            };
            (0..pairs.len()).map(of_pair).collect::<(Vec<Vec<R>>, Vec<R>)>()
        });
    let pairings = at.pair(&covariant(pairs, &left), &covariant(pairs, &right))?;
    let uncertainty =
        |a: usize, b: usize| R::with_error(0.0, 1.0) * left_errors[a] * right_errors[b];
    Ok(Matrix::from_fn(pairs.len(), pairs.len(), |a, b| pairings[(a, b)] + uncertainty(a, b)))
}

fn covariant<'a, R: Copy>(
    pairs: &[Derivative<'a, R>],
    symbols: &'a [Vec<R>],
) -> Vec<Derivative<'a, R>> {
    let corrected = |(&pair, symbol): (&Derivative<'a, R>, &'a Vec<R>)| match pair {
        Derivative::Second(u, v) => Derivative::Covariant(u, v, symbol),
        other => other,
    };
    pairs.iter().zip(symbols).map(corrected).collect()
}

pub(super) fn scalar<R: Bounded>(at: Local<'_>, alpha: f64, frame: &Frame<R>) -> Result<R> {
    let (forms, unit) =
        (Forms::new(at, alpha, &frame.vectors, frame)?, frame.uncertainty * 2.0 + 1.0);
    Ok(total(indices(forms.directions).map(|[i, j]| forms.riemann([i, j, j, i]) * unit)))
}

pub(super) fn sectional<R: Bounded>(
    at: Local<'_>,
    alpha: f64,
    plane: &[Vec<R>; 2],
    frame: &Frame<R>,
) -> Result<R> {
    let products = at.metric(plane)?;
    let area = products[(0, 0)] * products[(1, 1)] - products[(0, 1)].square();
    if !area.error().less(area) {
        return Err(Error::Undefined("the two vectors do not span a plane".into()));
    }
    // The two orders differ unless the connection is metric, and only their mean belongs to the plane.
    let forms = Forms::new(at, alpha, plane, frame)?;
    Ok((forms.riemann([0, 1, 1, 0]) + forms.riemann([1, 0, 0, 1])) / area * 0.5)
}
