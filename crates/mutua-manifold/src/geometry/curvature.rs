//! The curvature of the α-connections.

use mutua_core::{Error, Result};
use mutua_numerics::Matrix;

use super::frame::Frame;
use super::local::{Connections, Local, pair_index, seconds};
use super::quantity::indices;
use crate::cholesky::total;
use crate::precision::Bounded;

/// The form `Q` on pairs of directions for which `R(i, j, k, l) = Q(jk, il) − Q(ik, jl)`.
///
/// With `a = (1 + α)/2` and `b = (1 − α)/2`, it is `a N(B|A) + b N(A|B) − ab T(A)·T(B)`, where
/// `N(A|B) = ⟨A|B⟩ − Γᵐ(A)·Γᵉ(B)` and `T` is the cubic tensor.
pub(super) struct Forms<R> {
    alpha: f64,
    directions: usize,
    /// Against an orthonormal frame.
    connections: Connections<R>,
    /// `⟨A|B⟩`, unless `N` is known to vanish.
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
        let fourth = (!at.geometry.is_dually_flat).then(|| at.pair(&pairs, &pairs)).transpose()?;
        let connections = frame.connections(at, &pairs)?;
        Ok(Self { alpha, directions: directions.len(), connections, fourth })
    }

    fn form(&self, first: usize, second: usize) -> R {
        let Connections { mixture, exponential } = &self.connections;
        let cubic = |pair, k| self.connections.cubic((pair, k));
        let frame = 0..mixture.columns();
        let (a, b) = (R::constant(self.alpha) + 1.0, R::constant(self.alpha).complement());
        let skew = total(frame.clone().map(|k| cubic(first, k) * cubic(second, k))) * a * b * -0.25;
        let Some(fourth) = &self.fourth else { return skew };
        let normal = |left, right| {
            let along = frame.clone().map(|k| mixture[(left, k)] * exponential[(right, k)]);
            fourth[(left, right)] - total(along)
        };
        (normal(second, first) * a + normal(first, second) * b) * 0.5 + skew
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

pub(super) fn scalar<R: Bounded>(at: Local<'_>, alpha: f64, frame: &Frame<R>) -> Result<R> {
    let (forms, unit) = (Forms::new(at, alpha, &frame.vectors, frame)?, frame.doubt * 2.0 + 1.0);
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
