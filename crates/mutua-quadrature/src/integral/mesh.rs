//! The first panels: cut at the break points, and graded about each hint so that none is overlooked.

use std::f64::consts::{PI, TAU};

use mutua_core::{Error, Result, wrap_angle};
use smallvec::SmallVec;

use super::panel::{Edge, GROWTH, Panel};
use super::{Domain, Hint, Integral};

/// How many scales wide a panel at a hint may be: 32 nodes resolve a normal density over eight sds.
const REACH: f64 = 8.0;

pub(super) type Panels = SmallVec<[Panel; 24]>;

impl Hint {
    /// The far edge of the widest panel from `start` upward that cannot overlook this place.
    fn farthest_edge(self, start: f64) -> f64 {
        let reach = REACH * self.scale.max(f64::EPSILON * self.centre.abs());
        let distance = self.centre - start;
        if distance > reach {
            self.centre - (distance / GROWTH).max(0.5 * reach)
        } else {
            start + reach.max(-distance * (GROWTH - 1.0))
        }
    }
}

impl Integral {
    pub(super) fn validate(&self) -> Result<()> {
        let slack = if self.domain == Domain::Counts { 1.0 } else { 0.0 };
        if self.low.is_nan() || self.low == f64::INFINITY {
            return Err(Error::invalid_parameter("low", "below infinity", self.low));
        }
        if self.high.is_nan() || self.high == f64::NEG_INFINITY || self.high + slack < self.low {
            return Err(Error::invalid_parameter("high", "at least `low`", self.high));
        }
        for &Hint { centre, scale } in &self.hints {
            if !centre.is_finite() {
                return Err(Error::invalid_parameter("centre", "finite", centre));
            }
            if !(scale > 0.0 && scale.is_finite()) {
                return Err(Error::invalid_parameter("scale", "positive and finite", scale));
            }
        }
        match self.breaks.iter().find(|point| point.is_nan()) {
            Some(&point) => Err(Error::invalid_parameter("break point", "a number", point)),
            None => Ok(()),
        }
    }

    /// Writes the first panels, and returns the point from which tails are measured.
    pub(super) fn mesh(&self, panels: &mut Panels) -> f64 {
        let mut hints: SmallVec<[Hint; 16]> = SmallVec::from_slice(&self.hints);
        let mut breaks = self.breaks.clone();
        let mut ends = [self.low, self.high];
        match self.domain {
            Domain::Interval => {}
            Domain::Circle => ends = unroll_circle(&mut hints, &mut breaks),
            Domain::Counts => {
                // Panels beside an end are then short, and are added term by term.
                let finite_ends = ends.into_iter().filter(|end| end.is_finite());
                hints.extend(finite_ends.map(|centre| Hint { centre, scale: 4.0 }));
                ends = [self.low - 0.5, self.high + 0.5];
                hints.extend(breaks.drain(..).map(|centre| Hint { centre, scale: 1.0 }));
                hints.retain(|hint| hint.centre.is_finite());
                hints.iter_mut().for_each(|hint| hint.scale = hint.scale.max(4.0));
            }
        }
        breaks.retain(|&point| ends[0] < point && point < ends[1]);
        breaks.sort_by(f64::total_cmp);
        if hints.is_empty() && ends.iter().any(|end| end.is_infinite()) {
            let places =
                [0.0_f64.clamp(ends[0], ends[1])].into_iter().chain(breaks.iter().copied());
            hints.extend(places.map(|centre| Hint { centre, scale: 1.0 }));
        }

        let covered = covered_range(ends, &hints, &breaks);
        let finite_edge = if self.is_closed { Edge::Shared } else { Edge::Hard };
        let outer_edges = ends.map(|end| if end.is_finite() { finite_edge } else { Edge::Open });
        let (mut start, mut start_edge) = (covered[0], outer_edges[0]);
        let stops = breaks.iter().map(|&point| (point, Edge::Hard));
        for (stop, stop_edge) in stops.chain([(covered[1], outer_edges[1])]) {
            while start < stop {
                let mut end =
                    hints.iter().fold(stop, |end, hint| end.min(hint.farthest_edge(start)));
                if self.domain == Domain::Counts {
                    end = end.floor() + 0.5;
                }
                // The last panel is stretched a little, so as to leave no sliver.
                let is_last =
                    stop - end <= 0.25 * (end - start) && stop - end <= reach_at(&hints, end);
                let (end, end_edge) = if is_last {
                    (stop, stop_edge)
                } else {
                    (end.max(start.next_up()), Edge::Shared)
                };
                panels.push(Panel::new([start, end], [start_edge, end_edge]));
                (start, start_edge) = (end, end_edge);
            }
        }
        if self.domain == Domain::Counts {
            for edge in panels.iter_mut().flat_map(|panel| &mut panel.span) {
                *edge = edge.floor() + 0.5;
            }
        }
        match ends.map(f64::is_finite) {
            [true, false] => ends[0].max(hints[0].centre.min(covered[1] - REACH * hints[0].scale)),
            [false, true] => ends[1].min(hints[0].centre.max(covered[0] + REACH * hints[0].scale)),
            _ => covered[0].midpoint(covered[1]),
        }
    }
}

/// A quarter of the width that a panel from `start` may have.
fn reach_at(hints: &[Hint], start: f64) -> f64 {
    0.25 * hints
        .iter()
        .fold(f64::INFINITY, |width, hint| width.min(hint.farthest_edge(start) - start))
}

/// The ends, with each infinite one brought in to just past every hint and break point.
fn covered_range(ends: [f64; 2], hints: &[Hint], breaks: &[f64]) -> [f64; 2] {
    let [mut low, mut high] = [f64::MAX, f64::MIN];
    for hint in hints {
        let landmarks = [hint.centre.clamp(ends[0], ends[1])].into_iter();
        for point in landmarks.chain(breaks.first().copied()).chain(breaks.last().copied()) {
            let reach = REACH * hint.scale.max(1024.0 * f64::EPSILON * point.abs());
            (low, high) = (low.min(point - reach), high.max(point + reach));
        }
    }
    [
        if ends[0].is_finite() { ends[0] } else { low.max(f64::MIN) },
        if ends[1].is_finite() { ends[1] } else { high.min(f64::MAX) },
    ]
}

/// Moves hints and break points into the turn about the first hint, and returns its ends.
fn unroll_circle(hints: &mut SmallVec<[Hint; 16]>, breaks: &mut [f64]) -> [f64; 2] {
    let middle = hints.first().map_or(0.0, |hint| wrap_angle(hint.centre));
    let unrolled = |angle: f64| middle + wrap_angle(wrap_angle(angle) - middle);
    for point in breaks {
        *point = unrolled(*point);
    }
    for index in 0..hints.len() {
        let Hint { centre, scale } = hints[index];
        let centre = unrolled(centre);
        hints[index].centre = centre;
        // A peak near the cut shows at both ends.
        hints.push(Hint { centre: centre - TAU.copysign(centre - middle), scale });
    }
    [middle - PI, middle + PI]
}
