//! Whether a divergence between univariate distributions is finite, from their supports and tails.

use std::cmp::Ordering;

use mutua_core::Space;
use mutua_densities::{Growth, Tail};
use mutua_densities::{Precision, View};
use mutua_numerics::{Tracked, Wide};
use smallvec::SmallVec;

/// Whether the Rényi divergence of this `order`, which is at least 1, is finite. Order 1 is KL.
pub(crate) fn is_finite(p: View<'_>, q: View<'_>, order: f64) -> bool {
    decide::<Tracked<f64>>(p, q, &|p, q| converges(p, q, order))
        .or_else(|| decide::<Tracked<Wide>>(p, q, &|p, q| converges(p, q, order)))
        .unwrap_or(false)
}

/// Whether `q` is positive wherever `p` is.
pub(crate) fn is_inside(p: View<'_>, q: View<'_>) -> bool {
    decide::<Tracked<f64>>(p, q, &|_, _| Some(true)) == Some(true)
}

struct Part<R> {
    ends: [f64; 2],
    tails: [Tail<R>; 2],
}

impl<R: Precision> Part<R> {
    fn new((_, member): (f64, View<'_>)) -> Self {
        let ends = match member.support() {
            Space::Interval { low, high } => [low, high],
            Space::Counts { low, high } => [low - 0.5, high + 0.5],
            _ => [f64::NEG_INFINITY, f64::INFINITY],
        };
        // A finite run of counts has no tail, whatever its family's formula says there.
        let is_counts = matches!(member.support(), Space::Counts { .. });
        let tails = member.tails();
        let tail = |side: usize| {
            if is_counts && ends[side].is_finite() { Tail::regular() } else { tails[side] }
        };
        Self { ends, tails: [tail(0), tail(1)] }
    }

    /// Its behaviour just above `point` (side 0) or just below it (side 1), if it is positive there.
    fn tail_beside(&self, point: f64, side: usize) -> Option<Tail<R>> {
        let inside = self.ends[0] < point && point < self.ends[1];
        if self.ends[side] == point { Some(self.tails[side]) } else { inside.then(Tail::regular) }
    }
}

/// A judgement of two tails, or `None` if rounding leaves it open.
type Judge<'a, R> = &'a dyn Fn(&Tail<R>, &Tail<R>) -> Option<bool>;

/// Beside every end of every part, each part of `p` needs a part of `q` that `judge` accepts.
fn decide<R: Precision>(p: View<'_>, q: View<'_>, judge: Judge<'_, R>) -> Option<bool> {
    if p.support() == Space::Circle {
        return Some(true);
    }
    let [of_p, of_q] = [p, q].map(|member| -> SmallVec<[Part<R>; 1]> {
        member.parts().into_iter().map(Part::new).collect()
    });
    let mut points: SmallVec<[f64; 32]> =
        of_p.iter().chain(&of_q).flat_map(|part| part.ends).collect();
    points.sort_unstable_by(f64::total_cmp);
    points.dedup();
    for (point, side) in points.into_iter().flat_map(|point| [(point, 0), (point, 1)]) {
        'parts: for own in of_p.iter().filter_map(|part| part.tail_beside(point, side)) {
            for other in of_q.iter().filter_map(|part| part.tail_beside(point, side)) {
                if judge(&own, &other)? {
                    continue 'parts;
                }
            }
            return Some(false);
        }
    }
    Some(true)
}

/// Whether the integrand dies away: whether the leading term of minus its logarithm is positive.
fn converges<R: Precision>(p: &Tail<R>, q: &Tail<R>, order: f64) -> Option<bool> {
    let mut terms = SmallVec::<[(Growth, R); 6]>::from_slice(p.terms());
    if order == 1.0 {
        // The integrand is p |ln q|.
        terms.extend(match q.leading().0 {
            Growth::Ln | Growth::LnSquared => None,
            Growth::Power(power) => Some((Growth::Ln, R::constant(-power))),
            Growth::Factorial => Some((Growth::Ln, -R::one())),
            Growth::Exponential(scale) => Some((Growth::Power(1.0), -R::constant(scale).recip())),
        });
    } else {
        let weight = if order.is_finite() { R::constant(order).recip() - 1.0 } else { -R::one() };
        terms.extend(q.terms().iter().map(|&(growth, coefficient)| (growth, coefficient * weight)));
    }
    while let Some(leading) =
        terms.iter().map(|term| term.0).reduce(|a, b| if b.outgrows(a) { b } else { a })
    {
        let alike = terms.iter().filter(|term| term.0 == leading);
        match sign(alike.fold(R::zero(), |sum, term| sum + term.1))? {
            Ordering::Equal => terms.retain(|term| term.0 != leading),
            sign => return Some(sign.is_gt()),
        }
    }
    // A ratio that tends to a constant is bounded, but has no finite integral.
    Some(order.is_infinite())
}

/// What extended precision cannot tell from zero is zero.
fn sign<R: Precision>(x: R) -> Option<Ordering> {
    if x.is_clear_of_zero() {
        Some(if x.below(0.0) { Ordering::Less } else { Ordering::Greater })
    } else {
        R::EXTENDED.then_some(Ordering::Equal)
    }
}
