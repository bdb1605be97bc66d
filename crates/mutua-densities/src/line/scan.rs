//! Finding the stretches of each ray on which the integrand matters.

use std::cell::OnceCell;

use mutua_numerics::{Tracked, Wide};

use super::Node;
use super::densities::PreciseDensity;
use super::layout::{Layout, Piece};
use super::ray::{Chart, Ray};
use crate::{Precision, View};

/// How far below the integral, in nats, a stretch may be left out: 1e-15, with room for its length.
pub(super) const NEGLIGIBLE: f64 = 45.0;
/// A peak is resolved once its neighbours in the scan are no farther below it than this: for a
/// normal peak, seven sds, which one panel of the adaptive rule covers.
const STEEP: f64 = 25.0;

/// How many peaks an integrand may have along one ray.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Peaks {
    /// One at most, which wide steps cannot miss.
    Single,
    /// Several, with valleys between them.
    Anywhere,
    /// The same, and corners where one part of `q` takes over from another, since `q` divides.
    AtCrossings,
}

/// Evaluates both densities along rays, with rounding bounds.
pub(super) struct Probe<'a, R> {
    members: [Option<View<'a>>; 2],
    densities: [PreciseDensity<'a, R>; 2],
    precise: OnceCell<Box<Probe<'a, Tracked<Wide>>>>,
}

impl<'a, R: Precision> Probe<'a, R> {
    pub(super) fn new(members: [Option<View<'a>>; 2]) -> Self {
        Self { members, densities: members.map(PreciseDensity::new), precise: OnceCell::new() }
    }

    fn precise(&self) -> &Probe<'a, Tracked<Wide>> {
        self.precise.get_or_init(|| Box::new(Probe::new(self.members)))
    }

    pub(super) fn at(&self, piece: &Piece, (x, ln_weight): (crate::Site<R>, R)) -> Node<R> {
        let [ln_p, ln_q] = [0, 1].map(|i| self.densities[i].ln_at(&piece.present[i], x));
        Node { ln_p, ln_q, ln_weight, x }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Stop<R> {
    pub(super) v: f64,
    pub(super) node: Node<R>,
    /// The logarithm of a bound on the weighted integrand.
    pub(super) height: R,
}

/// The stops along one ray.
pub(super) struct Scan<'a, R> {
    pub(super) piece: &'a Piece,
    pub(super) ray: &'a Ray,
    pub(super) stops: Vec<Stop<R>>,
    /// Whether the ray goes on past the last stop.
    pub(super) is_open: bool,
}

/// The logarithm of a bound on the weighted integrand at a node.
///
/// It may ask for the node again, in extended precision.
pub(super) type Height<'a, R> = &'a dyn Fn(Node<R>, &dyn Fn() -> Node<Tracked<Wide>>) -> R;

impl<'a, R: Precision> Scan<'a, R> {
    /// Stops at widening steps, as far as the formulas give numbers.
    fn new(
        (piece, ray): (&'a Piece, &'a Ray),
        probe: &Probe<'_, R>,
        height: Height<'_, R>,
        peaks: Peaks,
    ) -> Self {
        mutua_core::parallel::checkpoint();
        let (reach, is_open) = ray.reach::<R>();
        let mut scan = Self { piece, ray, stops: Vec::with_capacity(24), is_open };
        let mut v = 0.0_f64;
        loop {
            let Some(stop) = scan.stop(v, probe, height) else {
                return Self { is_open: true, ..scan };
            };
            scan.stops.push(stop);
            if v >= reach {
                return scan;
            }
            let step = match v {
                ..50.0 if peaks != Peaks::Single => 0.5,
                // Nearly all of a sum may lie in the count next to the centre.
                ..1.5 if ray.chart == Chart::Counts => 0.75,
                ..20.0 => (0.4 * v).max(1.5),
                _ => v,
            };
            v = if v + 1.25 * step < reach { v + step } else { reach };
        }
    }

    pub(super) fn stop(
        &self,
        v: f64,
        probe: &Probe<'_, R>,
        height: Height<'_, R>,
    ) -> Option<Stop<R>> {
        let node = probe.at(self.piece, self.ray.site(v));
        let infinity = R::constant(f64::INFINITY);
        let height = height(node, &|| probe.precise().at(self.piece, self.ray.site(v)));
        let is_number =
            node.ln_p.less(infinity) && node.ln_q.less(infinity) && height.equal(height);
        is_number.then_some(Stop { v, node, height })
    }

    /// Bisects each step in which another part of `q` takes the lead, until they are about level.
    fn find_crossings(&mut self, probe: &Probe<'_, R>, height: Height<'_, R>) {
        let parts = &self.piece.present[1];
        let leader = |stop: &Stop<R>| probe.densities[1].leader(parts, stop.node.x);
        // Rounding alone may swap the leaders of like parts without end.
        let mut budget = 128 * parts.len();
        let mut ahead: Vec<_> =
            self.stops.drain(..).rev().map(|stop| (stop, leader(&stop))).collect();
        while let Some(here @ (stop, (part, lead))) = ahead.pop() {
            let middle = ahead
                .last()
                .filter(|(_, next)| next.0 != part && lead.max(next.1) > 1.0 && budget > 0)
                .and_then(|(next, _)| self.between(&stop, next, probe, height));
            match middle {
                Some(middle) => {
                    ahead.extend([(middle, leader(&middle)), here]);
                    budget -= 1;
                }
                None => self.stops.push(stop),
            }
        }
    }

    /// The stop halfway, if there is room for one.
    fn between(
        &self,
        a: &Stop<R>,
        b: &Stop<R>,
        probe: &Probe<'_, R>,
        height: Height<'_, R>,
    ) -> Option<Stop<R>> {
        let (middle, steps) = (a.v.midpoint(b.v), self.ray.steps(a.v) - self.ray.steps(b.v));
        let has_room = middle != a.v
            && middle != b.v
            && (self.ray.chart != Chart::Counts || steps.abs() > 1.0);
        has_room.then(|| self.stop(middle, probe, height))?
    }

    /// How far the steepest slope near a stop would fall over the longer of the steps beside it.
    fn fall_beside(&self, index: usize) -> f64 {
        let (height, last) = (self.stops[index].height.accurate(), self.stops.len() - 1);
        // Rounding makes local maxima of its own, whose number would double at each step.
        let noise = height.value.abs() * f64::max(1e-17, 256.0 * R::EPSILON) + 4.0 * height.error;
        let steps =
            |before| self.stops[index.saturating_sub(before)..=last.min(index + 1)].windows(2);
        let width = |step: &[Stop<R>]| step[1].v - step[0].v;
        let slope = |step: &[Stop<R>]| {
            ((step[1].height - step[0].height).to_f64().abs() - noise) / width(step)
        };
        // At the end of the ray, the step before the last stands in for the missing one.
        let steepest = steps(if index == last { 2 } else { 1 }).map(slope).fold(0.0, f64::max);
        steepest * steps(1).map(width).fold(0.0, f64::max)
    }

    /// Halves the steps beside each steep local maximum that may hide something near `best`.
    fn close_in(&mut self, best: &mut R, probe: &Probe<'_, R>, height: Height<'_, R>) -> bool {
        let mut added = Vec::new();
        for (index, stop) in self.stops.iter().enumerate() {
            let neighbours = [index.wrapping_sub(1), index + 1].map(|index| self.stops.get(index));
            let mut others = neighbours.into_iter().flatten();
            if !R::constant(f64::NEG_INFINITY).less(stop.height)
                || others.any(|other| stop.height.less(other.height))
            {
                continue;
            }
            let fall = self.fall_beside(index);
            // A concave function rises between two stops by no more than a few times its fall beside them.
            if fall > STEEP && !(stop.height + 4.0 * fall).less(*best - 2.0 * NEGLIGIBLE) {
                // Both steps are halved, since the peak may lie between two stops of like height.
                let halve = |other| self.between(stop, other, probe, height);
                added.extend(neighbours.into_iter().flatten().filter_map(halve));
            }
        }
        *best = added.iter().fold(*best, |best, stop| best.max(stop.height));
        self.stops.extend(&added);
        self.stops.sort_by(|a, b| a.v.total_cmp(&b.v));
        self.stops.dedup_by_key(|stop| stop.v);
        !added.is_empty()
    }
}

/// Scans every ray, closing in on steep peaks. Also returns the greatest height found.
pub(super) fn scan_all<'a, R: Precision>(
    layout: &'a Layout<'_>,
    probe: &Probe<'_, R>,
    height: Height<'_, R>,
    peaks: Peaks,
) -> (Vec<Scan<'a, R>>, R) {
    let rays =
        layout.pieces.iter().flat_map(|piece| piece.rays.iter().map(move |ray| (piece, ray)));
    let mut scans: Vec<_> = rays.map(|ray| Scan::new(ray, probe, height, peaks)).collect();
    if peaks == Peaks::AtCrossings {
        let mixed = scans.iter_mut().filter(|scan| scan.piece.present[1].len() > 1);
        mixed.for_each(|scan| scan.find_crossings(probe, height));
    }
    let heights = scans.iter().flat_map(|scan| &scan.stops).map(|stop| stop.height);
    let mut best = heights.fold(R::constant(f64::NEG_INFINITY), R::max);
    let mut unsettled: Vec<_> = scans.iter_mut().collect();
    for _ in 0..200 {
        unsettled.retain_mut(|scan| scan.close_in(&mut best, probe, height));
    }
    (scans, best.without_error())
}
