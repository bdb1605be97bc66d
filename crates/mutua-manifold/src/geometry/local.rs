//! Pairings at one point, in one precision, along chosen directions.

use mutua_core::Result;
use mutua_numerics::{Matrix, Real};

use super::Geometry;
use crate::pairing::{Germs, Request};
use crate::precision::{Bounded, Germ, germ};

/// A derivative of one argument of the contrast.
#[derive(Clone, Copy)]
pub(crate) enum Derivative<'a, R> {
    First(&'a [R]),
    Second(&'a [R], &'a [R]),
    /// The second derivative along the first two, less the first derivative along the third.
    Covariant(&'a [R], &'a [R], &'a [R]),
}

pub(crate) fn firsts<R>(directions: &[Vec<R>]) -> Vec<Derivative<'_, R>> {
    directions.iter().map(|direction| Derivative::First(direction)).collect()
}

/// One for each pair of directions, at [`pair_index`].
pub(crate) fn seconds<R>(directions: &[Vec<R>]) -> Vec<Derivative<'_, R>> {
    let up_to = |i: usize| (0..=i).map(move |j| Derivative::Second(&directions[i], &directions[j]));
    (0..directions.len()).flat_map(up_to).collect()
}

pub(crate) fn pair_index(i: usize, j: usize) -> usize {
    i.max(j) * (i.max(j) + 1) / 2 + i.min(j)
}

pub(crate) fn rows<R: Real>(matrix: &Matrix<R>) -> Vec<Vec<R>> {
    (0..matrix.rows()).map(|i| matrix.row(i).to_vec()).collect()
}

/// `Γ(A; k)` of the two dual connections, with a row for each second derivative `A`.
pub(crate) struct Connections<R> {
    pub(crate) mixture: Matrix<R>,
    pub(crate) exponential: Matrix<R>,
}

impl<R: Real> Connections<R> {
    pub(crate) fn symbol(&self, alpha: f64, place: (usize, usize)) -> R {
        self.exponential[place] * (0.5 + 0.5 * alpha) + self.mixture[place] * (0.5 - 0.5 * alpha)
    }

    pub(crate) fn cubic(&self, place: (usize, usize)) -> R {
        self.mixture[place] - self.exponential[place]
    }
}

/// A [`Geometry`], seen in the coordinates of its parameters or at some free coordinates.
#[derive(Clone, Copy)]
pub(crate) struct Local<'a> {
    pub(crate) geometry: &'a Geometry,
    pub(crate) free: Option<&'a [f64]>,
    /// The relative error allowed in an integral.
    pub(crate) accuracy: f64,
}

impl Local<'_> {
    pub(crate) fn axes<R: Real>(self) -> Vec<Vec<R>> {
        rows(&Matrix::identity(self.geometry.dimension()))
    }

    fn germ<R: Bounded>(self, probe: Derivative<'_, R>) -> Vec<Germ<R>> {
        let Geometry { chart, point, .. } = self.geometry;
        let zero = R::zero();
        let entry = |k: usize| {
            let value = self.free.map_or(zero, |free| R::constant(free[k]));
            match probe {
                Derivative::First(u) => germ(value, zero, zero, u[k]),
                Derivative::Second(u, v) => germ(value, u[k], v[k], zero),
                Derivative::Covariant(u, v, w) => germ(value, u[k], v[k], -w[k]),
            }
        };
        let entries: Vec<Germ<R>> = (0..self.geometry.dimension()).map(entry).collect();
        let mut moved = if self.free.is_some() {
            chart.point(point, &entries)
        } else {
            chart.stepped(point, &entries)
        };
        // The point is where it is: only its derivatives can be wrong.
        moved.iter_mut().for_each(|entry| *entry = entry.with_value(entry.value().trusted()));
        moved
    }

    pub(crate) fn pair<R: Bounded>(
        self,
        left: &[Derivative<'_, R>],
        right: &[Derivative<'_, R>],
    ) -> Result<Matrix<R>> {
        let request = Request {
            left: Germs { count: left.len(), germ: &|index| self.germ(left[index]) },
            right: Germs { count: right.len(), germ: &|index| self.germ(right[index]) },
            on_cone: self.geometry.on_cone,
            accuracy: self.accuracy,
        };
        self.geometry.source.pair(&request)
    }

    /// The inner products of the directions.
    pub(crate) fn metric<R: Bounded>(self, directions: &[Vec<R>]) -> Result<Matrix<R>> {
        let probes = firsts(directions);
        let pairs = self.pair(&probes, &probes)?;
        Ok(Matrix::from_fn(probes.len(), probes.len(), |i, j| pairs[(i.min(j), i.max(j))]))
    }

    pub(crate) fn connections<R: Bounded>(
        self,
        along: &[Derivative<'_, R>],
        against: &[Vec<R>],
    ) -> Result<Connections<R>> {
        let against = firsts(against);
        let exponential = self.pair(&against, along)?.transpose();
        Ok(Connections { mixture: self.pair(along, &against)?, exponential })
    }
}
