//! Straight lines between two points of a sphere.

use mutua_core::{Estimate, Result, Tolerance};
use mutua_densities::Family;
use mutua_numerics::{Formula, Numbers, Real};

use crate::shortest::DISTANCE;
use crate::vectors::total;

/// A straight line between two members, which needs the digits of their renormalised parameters.
pub(super) struct Chord<'a, F> {
    pub(super) ends: [&'a F; 2],
    pub(super) kind: ChordKind,
}

#[derive(Clone, Copy)]
pub(super) enum ChordKind {
    /// Between the roots of the parameters.
    Roots,
    /// Between all but the last parameter of one, and this multiple of those of the other.
    Means(f64),
}

impl<F: Family> Chord<'_, F> {
    /// Its length, well enough for a distance that is held to `tolerance`.
    pub(super) fn length(&self, tolerance: Tolerance) -> Result<Estimate> {
        // The absolute part lets a chord be zero, as between equal or opposite means.
        Estimate::closed_form(DISTANCE, self, &[], tolerance.scaled(0.25).or_absolute(1e-60))
    }
}

impl<F: Family> Formula for Chord<'_, F> {
    fn evaluate<R: Real>(&self, _: &[R]) -> R {
        let [p, q]: [Numbers<R>; 2] = self.ends.map(F::precise_parameters);
        match self.kind {
            ChordKind::Roots => chord_of_roots(&p, &q),
            ChordKind::Means(sign) => {
                total((0..p.len() - 1).map(|i| (p[i] - q[i] * sign).square())).sqrt()
            }
        }
    }
}

pub(super) fn chord_of_roots<R: Real>(p: &[R], q: &[R]) -> R {
    let squared_gap = |(&p, &q): (&R, &R)| {
        R::select((p + q).is_zero(), R::zero(), ((p - q) / (p.sqrt() + q.sqrt())).square())
    };
    total(p.iter().zip(q).map(squared_gap)).sqrt()
}
