//! Globally adaptive Gauss quadrature: panels are split, and tails extended, until the tolerance is met.

use mutua_core::{Error, Estimate, Method, Result, parallel};
use mutua_numerics::dispatch;
use smallvec::SmallVec;

use super::mesh::Panels;
use super::panel::{Edge, GROWTH, Panel, Summation, Sums};
use super::{Domain, Integral, Integrand, counts};
use crate::rules::{PANEL, extrapolated_error};

/// The most panels in one call of the integrand.
const BATCH: usize = 4;
/// A panel is left alone after this many splits in a row that only met noise.
const MAX_STALLS: u8 = 4;
/// How many panels into a tail before it must have begun to fall: a factor of 1e36.
const PATIENCE: u16 = 40;
/// Tails stop where squares overflow, since many integrands then drop to a false zero.
const FARTHEST: f64 = 1e150;

pub(super) struct Adaptive<'a> {
    integral: &'a Integral,
    count: usize,
    exact_ends: bool,
    origin: f64,
    evaluations: usize,
    /// How many times each tail has been extended.
    extensions: [u16; 2],
    pub(super) panels: Panels,
    /// By panel, then function.
    pub(super) sums: SmallVec<[Sums; 24]>,
    totals: SmallVec<[Sums; 1]>,
}

/// A panel that was split, for comparison with its parts.
struct Parent {
    parts: [usize; 2],
    excess: f64,
}

impl<'a> Adaptive<'a> {
    #[inline]
    pub(super) fn new(integral: &'a Integral, count: usize) -> Self {
        Self {
            integral,
            count,
            exact_ends: false,
            origin: 0.0,
            evaluations: 0,
            extensions: [0; 2],
            panels: SmallVec::new(),
            sums: SmallVec::new(),
            totals: SmallVec::from_elem(Sums::default(), count),
        }
    }

    /// Lets panels close in on the ends beyond the resolution of `x`.
    pub(super) fn with_exact_ends(self) -> Self {
        Self { exact_ends: true, ..self }
    }

    pub(super) fn estimate(&self, function: usize) -> Estimate {
        let method = match self.integral.domain {
            Domain::Counts => Method::Summation,
            _ => Method::Quadrature,
        };
        let total = self.totals[function];
        let allowed = self.integral.allowed_error(total.value, total.magnitude, total.magnitude);
        let spare = allowed - total.total_error();
        let doubt = match self.integral.is_smooth && spare > 0.0 {
            true => extrapolated_error(total.error, spare),
            false => 0.0,
        };
        Estimate { value: total.value, error: total.total_error() + doubt, method }
    }

    pub(super) fn run(&mut self, integrand: &mut Integrand<'_>) -> Result<()> {
        self.integral.validate()?;
        self.origin = self.integral.mesh(&mut self.panels);
        let mut pending: SmallVec<[usize; 32]> = (0..self.panels.len()).collect();
        let mut parents: SmallVec<[Parent; 16]> = SmallVec::new();
        let mut weights: SmallVec<[f64; 4]> = SmallVec::from_elem(0.0, self.count);
        let limit = Integral::MAX_EVALUATIONS + 64 * PANEL * self.panels.len();
        loop {
            parallel::checkpoint();
            self.evaluate(&pending, integrand)?;
            pending.clear();
            for parent in parents.drain(..) {
                self.note_stall(&parent, &weights);
            }
            let failing = self.add_up(&mut weights);
            if self.is_blind() {
                self.search(&mut pending)?;
            } else if failing.is_some() {
                self.refine(&weights, &mut pending, &mut parents);
            }
            if pending.is_empty() && failing.is_none() {
                return Ok(());
            }
            if pending.is_empty() || self.evaluations + PANEL * pending.len() > limit {
                return Err(self.failure(failing.unwrap_or(0)));
            }
        }
    }

    fn sums_of(&self, panel: usize) -> &[Sums] {
        &self.sums[panel * self.count..][..self.count]
    }

    fn evaluate(&mut self, pending: &[usize], integrand: &mut Integrand<'_>) -> Result<()> {
        let (count, origin) = (self.count, self.origin);
        self.sums.resize(self.panels.len() * count, Sums::default());
        if self.integral.domain == Domain::Counts {
            for &index in pending {
                let sums = &mut self.sums[index * count..][..count];
                self.evaluations += counts::sum_terms(&self.panels[index], origin, integrand, sums);
            }
        } else {
            let mut x = [[0.0; PANEL]; BATCH];
            let mut values =
                SmallVec::<[f64; BATCH * PANEL]>::from_elem(0.0, BATCH * PANEL * count);
            let mut sums = SmallVec::<[Sums; BATCH]>::from_elem(Sums::default(), BATCH * count);
            for batch in pending.chunks(BATCH) {
                let mut panels = [self.panels[batch[0]]; BATCH];
                for ((panel, x), &index) in panels.iter_mut().zip(&mut x).zip(batch) {
                    *panel = self.panels[index];
                    *x = panel.nodes_from(0.0);
                }
                let panels = &panels[..batch.len()];
                let values = &mut values[..batch.len() * PANEL * count];
                let sums = &mut sums[..batch.len() * count];
                integrand(x[..batch.len()].as_flattened(), panels, values);
                dispatch(Summation {
                    panels,
                    values,
                    sums,
                    origin,
                    is_smooth: self.integral.is_smooth,
                });
                for (&index, sums) in batch.iter().zip(sums.chunks(count)) {
                    self.sums[index * count..][..count].copy_from_slice(sums);
                }
            }
            self.evaluations += PANEL * pending.len();
        }
        for &index in pending {
            if let Some(sums) = self.sums_of(index).iter().find(|sums| !sums.magnitude.is_finite())
            {
                return Err(self.not_finite(&self.panels[index], sums.magnitude));
            }
        }
        Ok(())
    }

    /// Sums the panels afresh, sets each function's weight to the inverse of its allowed error, and
    /// returns the first function that misses the tolerance.
    fn add_up(&mut self, weights: &mut [f64]) -> Option<usize> {
        let mut largest = 0.0_f64;
        for (function, total) in self.totals.iter_mut().enumerate() {
            let (mut sum, mut lost) = (Sums::default(), 0.0);
            for sums in self.sums.iter().skip(function).step_by(self.count) {
                // Kahan's compensation keeps thousands of panels within the rounding allowed for.
                let (before, term) = (sum.value, sums.value - lost);
                sum.value += term;
                lost = (sum.value - before) - term;
                sum.magnitude += sums.magnitude;
                sum.error += sums.error;
                sum.beyond += sums.beyond;
            }
            *total = sum;
            largest = largest.max(sum.magnitude);
        }
        let mut failing = None;
        for (function, (total, weight)) in self.totals.iter().zip(weights).enumerate().rev() {
            let allowed = self.integral.allowed_error(total.value, total.magnitude, largest);
            *weight = allowed.max(total.rounding()).max(f64::MIN_POSITIVE).recip();
            if !(total.total_error() <= allowed && total.magnitude.is_finite()) {
                failing = Some(function);
            }
        }
        failing
    }

    /// The largest of some kind of error on a panel, in units of the error allowed.
    fn excess(&self, panel: usize, weights: &[f64], kind: impl Fn(&Sums) -> f64) -> f64 {
        let weighted = self.sums_of(panel).iter().zip(weights);
        weighted.fold(0.0, |worst, (sums, weight)| (kind(sums) * weight).max(worst))
    }

    fn note_stall(&mut self, parent: &Parent, weights: &[f64]) {
        let errors = parent.parts.map(|part| self.excess(part, weights, |sums| sums.error));
        // Noise is shared by both parts, where a kink or a peak falls in one.
        let is_spread = errors[0].min(errors[1]) > 0.05 * parent.excess;
        for (part, error) in parent.parts.into_iter().zip(errors) {
            let is_noise =
                is_spread && error < 1e-5 * self.excess(part, weights, |sums| sums.magnitude);
            let panel = &mut self.panels[part];
            panel.stalls = if is_noise { panel.stalls + 1 } else { 0 };
        }
    }

    fn can_split(&self, panel: &Panel) -> bool {
        let is_exact = self.exact_ends
            && (panel.anchor == self.integral.low || panel.anchor == self.integral.high);
        panel.stalls < MAX_STALLS
            && panel.is_divisible(is_exact)
            && !(self.integral.domain == Domain::Counts && counts::is_short(panel))
    }

    fn can_extend(&self, index: usize, side: usize) -> bool {
        let distance = (self.panels[index].span[side] - self.origin).abs();
        let is_patient = self.extensions[side] < PATIENCE;
        self.panels[index].edges[side] == Edge::Open
            && distance < if is_patient { 1e306 } else { FARTHEST }
            && (is_patient || !self.is_growing(index))
    }

    /// Splits and extends where the errors are largest. It does nothing once the errors that cannot
    /// be lessened both miss the tolerance and outweigh the rest.
    fn refine(
        &mut self,
        weights: &[f64],
        pending: &mut SmallVec<[usize; 32]>,
        parents: &mut SmallVec<[Parent; 16]>,
    ) {
        let (mut worst, mut curable, mut incurable) = (0.0_f64, 0.0, 0.0);
        let mut excesses: SmallVec<[[f64; 2]; 32]> = SmallVec::with_capacity(self.panels.len());
        for (index, panel) in self.panels.iter().enumerate() {
            let mut own = [
                self.excess(index, weights, |sums| sums.error),
                self.excess(index, weights, |sums| sums.beyond),
            ];
            let has_cure = [
                self.can_split(panel),
                own[1] > 0.0 && (self.can_extend(index, 0) || self.can_extend(index, 1)),
            ];
            for (excess, has_cure) in own.iter_mut().zip(has_cure) {
                if has_cure {
                    (worst, curable) = (worst.max(*excess), curable + *excess);
                } else {
                    incurable += std::mem::take(excess);
                }
            }
            excesses.push(own);
        }
        if curable < 0.01 || incurable > curable.max(1.0) {
            return;
        }
        let threshold = (worst / 1024.0).max(0.5).min(0.5 * worst);
        for (index, [error, beyond]) in excesses.into_iter().enumerate() {
            if beyond >= threshold && beyond >= error {
                self.extend(index, pending);
            } else if error >= threshold {
                let parts = self.split(index);
                pending.extend(parts);
                parents.push(Parent { parts, excess: error });
            }
        }
    }

    fn split(&mut self, index: usize) -> [usize; 2] {
        let panel = self.panels[index];
        let [left, right] = match self.integral.domain {
            Domain::Counts => panel.split_at(panel.middle().floor() + 0.5),
            _ => panel.split(),
        };
        self.panels[index] = left;
        self.panels.push(right);
        [index, self.panels.len() - 1]
    }

    /// Adds a panel past each open edge of this one.
    fn extend(&mut self, index: usize, pending: &mut SmallVec<[usize; 32]>) {
        for side in 0..2 {
            if self.can_extend(index, side) {
                let edge = self.panels[index].anchor + self.panels[index].span[side];
                let mut outer = Panel::new([edge; 2], [Edge::Shared; 2]);
                outer.edges[side] = Edge::Open;
                outer.span[side] = self.origin + GROWTH * (edge - self.origin);
                if self.integral.domain == Domain::Counts {
                    outer.span[side] = outer.span[side].floor() + 0.5;
                }
                self.panels[index].edges[side] = Edge::Shared;
                self.extensions[side] += 1;
                pending.push(self.panels.len());
                self.panels.push(outer);
            }
        }
        self.sums[index * self.count..][..self.count].iter_mut().for_each(|sums| sums.beyond = 0.0);
    }

    /// Whether nothing but underflow has been seen, with no hint of where to look. A finite range
    /// is given the benefit of the doubt after a short search.
    fn is_blind(&self) -> bool {
        let Integral { hints, tolerance, low, high, .. } = self.integral;
        hints.is_empty()
            && tolerance.absolute() == 0.0
            && self.totals.iter().all(|total| total.magnitude < 1e-300)
            && (self.evaluations < 4096
                || self.integral.domain != Domain::Circle && high - low == f64::INFINITY)
    }

    /// Looks farther and finer for any value that is not zero.
    fn search(&mut self, pending: &mut SmallVec<[usize; 32]>) -> Result<()> {
        if self.evaluations > Integral::MAX_EVALUATIONS / 8 {
            return Err(Error::Undefined(
                "the integrand is zero at every node tried: say where its mass is with `around`"
                    .into(),
            ));
        }
        for index in 0..self.panels.len() {
            if self.panels[index].edges.contains(&Edge::Open) {
                self.extend(index, pending);
            } else if self.can_split(&self.panels[index]) {
                pending.extend(self.split(index));
            }
        }
        Ok(())
    }

    /// Whether the integrand falls too slowly to converge, towards the open or hard edge of a panel:
    /// the last whole step of the approach holds as much as the step two before it.
    fn is_growing(&self, index: usize) -> bool {
        let panel = &self.panels[index];
        let (origin, reach, step) = match (panel.only_side(Edge::Open), panel.only_side(Edge::Hard))
        {
            (Some(side), _) => {
                (self.origin, panel.anchor + panel.span[side] - self.origin, 1.0 / GROWTH)
            }
            (_, Some(side)) => (panel.anchor, panel.span[1 - side], GROWTH),
            _ => return false,
        };
        let held = |steps: i32| -> f64 {
            let [near, far] = [steps, steps + 1].map(|steps| reach * step.powi(steps));
            let panels = self.panels.iter().zip(self.sums.chunks(self.count));
            let inside = panels.filter(|(other, _)| {
                let middle = (other.anchor - origin) + other.middle();
                near.min(far) < middle && middle < near.max(far)
            });
            inside.flat_map(|(_, sums)| sums).map(|sums| sums.magnitude).sum()
        };
        held(2) > 0.0 && held(0) >= 0.999 * held(2)
    }

    #[cold]
    fn failure(&self, function: usize) -> Error {
        let Estimate { value, error, .. } = self.estimate(function);
        let is_stuck = |index: usize| {
            let (panel, sums) = (&self.panels[index], self.sums.get(index * self.count + function));
            let is_at_limit = panel.edges.contains(&Edge::Open)
                && self.extensions.iter().any(|&n| n >= PATIENCE)
                || panel.edges.contains(&Edge::Hard) && !panel.is_divisible(false);
            is_at_limit
                && sums.is_some_and(|sums| sums.total_error() > 0.1 * error)
                && self.is_growing(index)
        };
        if (0..self.panels.len()).any(is_stuck) {
            self.divergent()
        } else if value.is_finite() {
            Error::ToleranceMissed { value, error }
        } else {
            Error::Overflow("the integral".into())
        }
    }

    #[cold]
    fn not_finite(&self, panel: &Panel, magnitude: f64) -> Error {
        let is_closing_in = panel.edges.contains(&Edge::Hard) && panel.depth > 12
            || panel.edges.contains(&Edge::Open) && self.extensions != [0; 2];
        if magnitude.is_infinite() && is_closing_in {
            return self.divergent();
        }
        let [low, high] = panel.span.map(|offset| panel.anchor + offset);
        Error::NotFinite(format!("the integrand, somewhere from {low:?} to {high:?},"))
    }

    fn divergent(&self) -> Error {
        let what = if self.integral.domain == Domain::Counts { "the sum" } else { "the integral" };
        Error::Divergent(what.into())
    }
}
