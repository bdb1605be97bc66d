//! Integrating the stretches that a scan has kept.

use std::convert::Infallible;

use mutua_core::{Error, Estimate, Method, Result, Tolerance, parallel};
use mutua_numerics::{Scalar, bracketed_maximum, bracketed_root};
use mutua_quadrature::{Integral, Size};

use super::layout::Layout;
use super::ray::Chart;
use super::scan::{Height, NEGLIGIBLE, Peaks, Probe, Scan, Stop, scan_all};
use super::task::Task;
use super::{Goal, MAX_EVALUATIONS, Node, Summand, unsettled};
use crate::Precision;

/// How far from 1 the mass of a density may come out. The masses are integrated to about 1e-8.
const MASS_SLACK: f64 = 1e-6;
/// A stretch is integrated for the sake of a mass if it may hold `exp` of this: far below the slack.
const LN_NEGLIGIBLE_MASS: f64 = -25.0;
/// An integral that cannot be told from zero is zero, if its error is below this.
const AS_GOOD_AS_ZERO: f64 = 1e-50;

/// The integral, computed in `R`.
pub(super) fn add_up<R: Precision>(
    layout: &Layout<'_>,
    summand: &impl Summand,
    tolerance: Tolerance,
) -> Result<Estimate> {
    let probe = Probe::<R>::new(layout.members);
    // Where ln q overflows, only more digits can tell whether the fall of p makes up for it.
    let overflows = |node: Node<R>| !R::EXTENDED && summand.ln_bound(node).above(f64::MAX);
    // Far from any feature, a power of q raises peaks, and a steep ln q one for each part of p.
    let is_mixed = layout.pieces.iter().any(|piece| piece.present[0].len() > 1);
    let peaks = match (summand.may_peak_anywhere(), is_mixed) {
        (true, _) => Peaks::AtCrossings,
        (false, true) => Peaks::Anywhere,
        (false, false) => Peaks::Single,
    };
    let height: Height<'_, R> = &|node, again| match summand.ln_bound(node) {
        bound if R::EXTENDED || !bound.above(f64::MAX) => bound + node.ln_weight,
        _ => {
            let node = again();
            R::constant((summand.ln_bound(node) + node.ln_weight).to_f64())
        }
    };
    let (scans, level) = scan_all(layout, &probe, height, peaks);
    let discrete = scans.iter().any(|scan| scan.ray.chart == Chart::Counts);
    let method = if discrete { Method::Summation } else { Method::Quadrature };
    if scans.iter().any(|scan| scan.stops.is_empty()) {
        return Err(Error::NotFinite("a density at its own centre".into()));
    }
    let (goal, ln_scale) = (summand.goal(), level.to_f64());
    let is_lost = |stop: &Stop<R>| {
        stop.node.ln_q.below(f64::MIN)
            && stop.height.above(ln_scale - 200.0)
            && overflows(stop.node)
    };
    if !R::EXTENDED && (ln_scale.abs() > 1e5 || scans.iter().flat_map(|it| &it.stops).any(is_lost))
    {
        return Err(unsettled());
    }
    if level.equal(R::constant(f64::NEG_INFINITY)) {
        return Ok(Estimate::exact(if goal == Goal::Logarithm { ln_scale } else { 0.0 }));
    }
    if ln_scale > 900.0 && goal != Goal::Logarithm || ln_scale.is_infinite() {
        return Err(Error::Overflow("the integral".into()));
    }
    // Still rising where the range of `R` ends, it has a peak that was not seen.
    let is_rising = |scan: &Scan<'_, R>| match scan.stops[..] {
        [.., before, last] if scan.is_open => before.height.min(level - 1.0).less(last.height),
        _ => false,
    };
    if scans.iter().any(is_rising) {
        return Err(unsettled());
    }
    // The scale must be exactly the one that is multiplied back in.
    let level = R::constant(ln_scale);
    let scaled = match goal {
        // The width of the peak changes the logarithm by less than this.
        Goal::Logarithm if tolerance.allowed_error(ln_scale) > 200.0 => {
            return Ok(Estimate {
                value: ln_scale,
                error: 100.0 + f64::EPSILON * ln_scale.abs(),
                method,
            });
        }
        Goal::Logarithm => Tolerance::new(
            (0.5 * tolerance.allowed_error(ln_scale.abs() - 3.0).max(0.1 * tolerance.relative()))
                .clamp(1e-15, 1e-3),
        )?,
        _ => tolerance.or_absolute(tolerance.absolute() * (-ln_scale).exp().min(1e300)),
    };
    let total = Task { layout, summand, probe, level, tolerance: scaled }.run(&scans)?;
    finish(total, ln_scale, goal, tolerance).map(|[value, error]| Estimate { value, error, method })
}

/// Sums over stretches, in units of `exp(level)`.
#[derive(Default)]
struct Total {
    value: f64,
    magnitude: f64,
    error: f64,
    /// The masses of p and q, if they were wanted.
    masses: Option<[f64; 2]>,
}

fn finish(total: Total, ln_scale: f64, goal: Goal, tolerance: Tolerance) -> Result<[f64; 2]> {
    // Two factors, since the scale alone may be out of range. A scale that is far below it gives 0.
    let root = (0.5 * ln_scale).exp();
    let unscaled = |x: f64| x * root * root;
    let rounding = 2.0 * f64::EPSILON * total.value.abs();
    let (value, error, size) = match goal {
        Goal::Logarithm => {
            let value = ln_scale + total.value.ln();
            (value, total.error / total.value + f64::EPSILON * ln_scale.abs(), value)
        }
        Goal::Value => {
            (unscaled(total.value), unscaled(total.error + rounding), unscaled(total.value))
        }
        Goal::SignedValue => {
            (unscaled(total.value), unscaled(total.error + rounding), unscaled(total.magnitude))
        }
    };
    let slack = MASS_SLACK.max(tolerance.relative());
    let is_amiss = |mass: &f64| !(1.0 - slack..=1.0 + slack).contains(mass);
    if !value.is_finite() {
        Err(Error::Overflow("the integral".into()))
    } else if let Some(mass) = total.masses.into_iter().flatten().find(is_amiss) {
        Err(Error::Undefined(format!(
            "a density was found to have the mass {mass:.6}, not 1: its normaliser is wrong, or it has a peak too narrow to find"
        )))
    } else if error <= tolerance.allowed_error(size) {
        Ok([value, error])
    } else if value.abs() <= error && error < AS_GOOD_AS_ZERO {
        Ok([0.0, 2.0 * error])
    } else {
        Err(Error::ToleranceMissed { value, error })
    }
}

impl<R: Precision, S: Summand> Task<'_, R, S> {
    fn depth(&self, stop: &Stop<R>) -> f64 {
        (stop.height - self.level).to_f64()
    }

    /// A first idea of the integral of the absolute value, and a bound on its rounding.
    fn survey(&self, scans: &[Scan<'_, R>]) -> (f64, f64) {
        let (mut rough, mut noise) = (0.0, 0.0);
        for scan in scans {
            let mut last = 0.0;
            for (index, stop) in
                scan.stops.iter().enumerate().filter(|stop| self.depth(stop.1) > -600.0)
            {
                let [before, after] =
                    [index.saturating_sub(1), (index + 1).min(scan.stops.len() - 1)];
                let least = if scan.ray.chart == Chart::Counts {
                    1.0 / (scan.ray.spread * stop.v.cosh()).abs()
                } else {
                    0.0
                };
                let width = (0.5 * (scan.stops[after].v - scan.stops[before].v)).max(least);
                let found = self.value(stop.node).accurate();
                (rough, noise) = (rough + found.value.abs() * width, noise + found.error * width);
                // The nodes are plain `f64` at any precision, and a far, narrow peak feels their rounding.
                let change = found.value - std::mem::replace(&mut last, found.value);
                if scan.ray.chart != Chart::Counts {
                    noise += 0.5 * f64::EPSILON * (stop.v * change).abs();
                }
            }
        }
        (rough, noise)
    }

    fn run(&self, scans: &[Scan<'_, R>]) -> Result<Total> {
        let (rough, noise) = self.survey(scans);
        if !(rough + noise).is_finite()
            || !R::EXTENDED && noise > self.tolerance.allowed_error(rough)
        {
            return Err(Error::ToleranceMissed { value: rough, error: noise });
        }
        let size = rough.max(noise).max(1e-200);
        let floor = size.ln().min(0.0) - NEGLIGIBLE;
        let matters = |stop: &Stop<R>| self.depth(stop) + stop.v.ln_1p() > floor;
        if scans.iter().any(|scan| scan.is_open && scan.stops.last().is_some_and(matters)) {
            return Err(unsettled());
        }
        let slack = (1e-3 * self.tolerance.allowed_error(rough)).max(noise) / scans.len() as f64;
        let checks_mass = self.layout.is_whole && self.summand.goal() != Goal::Logarithm;
        let is_kept = |stop: &Stop<R>| {
            let Node { ln_p, ln_q, ln_weight, .. } = stop.node;
            matters(stop) || checks_mass && (ln_p.max(ln_q) + ln_weight).above(LN_NEGLIGIBLE_MASS)
        };
        // The masses ride along, in a unit that asks a hundredth of the integral's accuracy of them.
        let mass_factor = checks_mass.then(|| (1e-2 * size).max(1e8 * slack));
        let (mut total, mut masses) = (Total::default(), [0.0; 2]);
        let parts = self.layout.members.iter().flatten().map(|member| member.parts::<f64>().len());
        let mut budget = MAX_EVALUATIONS * parts.sum::<usize>();
        for scan in scans {
            let densities = if R::EXTENDED { None } else { Some(self.densities(scan)) };
            for integral in self.stretches(scan, &is_kept) {
                let tolerance = self.tolerance.scaled(0.25).or_absolute(slack);
                let count = if checks_mass { 3 } else { 1 };
                let integral = integral.with_tolerance(tolerance).relative_to(Size::Largest);
                let found = integral.of_several(count, |v, values| {
                    parallel::checkpoint();
                    budget = budget.saturating_sub(v.len());
                    match &densities {
                        _ if budget == 0 => values.fill(f64::NAN),
                        Some(densities) => self.on_lanes(scan, densities, v, mass_factor, values),
                        None => self.one_by_one(scan, v, mass_factor, values),
                    }
                });
                if budget == 0 {
                    return Err(Error::NotConverged(
                        "the integral, within its limit of work,".into(),
                    ));
                }
                let found = found.map_err(|error| match error {
                    Error::ToleranceMissed { .. } => {
                        Error::NotConverged("the integral, at this tolerance,".into())
                    }
                    error => error,
                })?;
                total.value += found[0].value;
                total.magnitude += found[0].value.abs();
                total.error += found[0].error;
                masses.iter_mut().zip(&found[1..]).for_each(|(mass, found)| *mass += found.value);
            }
        }
        // A survey that stepped over a part of the integral missed that part's rounding too.
        total.error += noise * (total.magnitude / size).max(1.0);
        if self.layout.members[1].is_none() {
            masses[1] = masses[0];
        }
        Ok(Total { masses: mass_factor.map(|factor| masses.map(|mass| mass / factor)), ..total })
    }

    /// The integrals that make up one ray. On the counts their variable is the number of steps.
    fn stretches(&self, scan: &Scan<'_, R>, matters: &dyn Fn(&Stop<R>) -> bool) -> Vec<Integral> {
        let mut edges: Vec<[f64; 2]> = Vec::new();
        for pair in scan.stops.windows(2).filter(|pair| pair.iter().any(matters)) {
            let mut from = pair[0].v;
            for to in self.kinks(scan, pair[0].v, pair[1].v).into_iter().chain([pair[1].v]) {
                edges.push([from, to]);
                from = to;
            }
        }
        if scan.ray.chart != Chart::Counts {
            // Where two components cross steeply, the logarithm of their sum all but has a corner.
            let stretch = |&[from, to]: &[f64; 2]| match Integral::over(from, to) {
                open if self.summand.has_kink() => open,
                open => open.closed(),
            };
            return edges.iter().map(stretch).collect();
        }
        let centre = (scan.ray.spread > 0.0 && matters(&scan.stops[0])).then_some([0.0, 0.0]);
        let runs = edges
            .iter()
            .map(|edges| edges.map(|v| scan.ray.steps(v)))
            .map(|[from, to]| [from + 1.0, to]);
        let mut joined: Vec<[f64; 2]> = Vec::new();
        for [from, to] in centre.into_iter().chain(runs).filter(|[from, to]| from <= to) {
            match joined.last_mut() {
                Some(last) if last[1] + 1.0 == from && to - last[0] < 1000.0 => last[1] = to,
                _ => joined.push([from, to]),
            }
        }
        let with_kinks = |sum: Integral, [from, to]: [f64; 2]| match self.summand.has_kink() {
            true => sum.break_at(from).break_at(to),
            false => sum,
        };
        joined
            .iter()
            .map(|&[from, to]| with_kinks(Integral::counts(from, to), [from, to]))
            .collect()
    }

    /// Where the densities cross between two stops, if that matters.
    fn kinks(&self, scan: &Scan<'_, R>, from: f64, to: f64) -> Vec<f64> {
        const STEPS: i32 = 8;
        if !self.summand.has_kink() || scan.piece.present.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        let excess = |v: f64| {
            let node = self.probe.at(scan.piece, scan.ray.site(v));
            (node.ln_p - node.ln_q).to_f64()
        };
        let step = (to - from) / f64::from(STEPS);
        let mut points: Vec<_> =
            (-1..=STEPS + 1).map(|k| from + f64::from(k) * step).map(|v| (v, excess(v))).collect();
        // Densities that all but touch at a point may cross twice beside it.
        let dip = |three: &[(f64, f64)]| {
            let sign = three[1].1.signum();
            let [before, gap, after] = [0, 1, 2].map(|index| sign * three[index].1);
            (gap <= before.min(after) && 2.0 * gap < before.max(after)).then_some(())?;
            let overshoot = |v| Ok::<_, Infallible>(-sign * excess(v));
            let Ok(top) = bracketed_maximum(overshoot, [three[0].0, three[2].0], &[], 1e-6 * step);
            Some((top.point, -sign * top.value))
        };
        let dips: Vec<_> = points.windows(3).filter_map(dip).collect();
        points.extend(dips);
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let crossings = points.windows(2).filter(|pair| pair[0].1.signum() * pair[1].1 < 0.0);
        let roots =
            crossings.filter_map(|pair| bracketed_root(excess, pair[0].0, pair[1].0, 1e-13 * step));
        roots
            .map(|root| root.value)
            .filter(|&v| from + 1e-9 * step < v && v < to - 1e-9 * step)
            .collect()
    }
}
