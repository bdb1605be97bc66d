//! Placing a trapezoid rule to suit two densities.

use mutua_densities::line::LnDensity;
use mutua_densities::{Bulk, Growth};
use mutua_densities::{Decay, Outline, Sites};
use mutua_numerics::{Kernel, Lanes, dispatch};
use mutua_quadrature::trapezoid::{Nodes, Sums, Trapezoid};

use super::terms::{Buffers, Form};
use super::{Outlines, Task};

/// How many nats a density must fall to be negligible: to about 1e-15.
const FALL: f64 = 34.0;
/// How many sds a normal density takes to fall that far, and a little more.
const NORMAL_REACH: f64 = 9.0;

/// The first step, for a unit width. It bears on speed only: on the benchmarks' pairs, a quarter
/// more or less costs 2 to 10% in halvings or in wasted nodes.
const STEP: f64 = 0.16;

/// The free coordinate `t` of the support, in which its ends are infinitely far away.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Chart {
    Line,
    /// `x = exp t`.
    Logarithm,
    /// `x = 1 / (1 + exp(−t))`.
    Logit,
    Counts,
}

impl Chart {
    #[inline]
    pub(super) fn new(pair: &Outlines<'_>, form: Form<'_>) -> Option<Self> {
        let Outline { ends, is_discrete, .. } = pair.outlines[0];
        if is_discrete {
            // One binomial has a finite KL from any count that covers it.
            let is_covered = pair.parts.len() == 2 && matches!(form, Form::PlainKl);
            return (is_covered || pair.share_support()).then_some(Self::Counts);
        }
        match ends {
            _ if !pair.share_support() => None,
            [f64::NEG_INFINITY, f64::INFINITY] => Some(Self::Line),
            [0.0, f64::INFINITY] => Some(Self::Logarithm),
            [0.0, 1.0] => Some(Self::Logit),
            _ => None,
        }
    }
}

/// A rule whose nodes are offsets from `centre` in a chart.
pub(super) struct Grid {
    pub(super) rule: Trapezoid,
    /// How much the rounding of a node is magnified in a log-density, in units of its own rounding.
    pub(super) magnification: f64,
    chart: Chart,
    centre: f64,
    ends: [f64; 2],
}

impl Grid {
    #[inline]
    pub(super) fn new(task: &Task<'_, '_>) -> Option<Self> {
        let (all, covered) = (&task.pair.outlines, task.pair.covered(task.form));
        let (chart, ends, (p, q)) = (task.chart, all[0].ends, task.pair.sides());
        let mut magnification = 0.0;
        let (centre, scale, [low, high]) = match chart {
            Chart::Counts => return Self::on_counts(covered, ends),
            _ if !all.iter().all(|outline| outline.bulk.smooth) => return None,
            Chart::Line => {
                let [centre, scale] = Trapezoid::centre_between(hull(p), hull(q));
                // Only against a power law is the tail of the integrand that of p.
                let is_power_law = |decay| matches!(decay, Decay::PowerLaw(index) if index > 0.0);
                let is_trimmed = q.iter().all(|it| it.decays.into_iter().all(is_power_law));
                let range = range(covered, |spread, decay| match decay {
                    _ if !is_trimmed => f64::INFINITY,
                    Decay::PowerLaw(index) => spread * (index + 1.0).sqrt() * (FALL / index).exp(),
                    Decay::Faster(_) => spread * FALL * 1.2,
                });
                (centre, scale, range)
            }
            Chart::Logarithm | Chart::Logit => {
                let range @ [low, high] = range(covered, |spread, decay| match decay {
                    Decay::PowerLaw(index) => NORMAL_REACH * spread + FALL / index,
                    Decay::Faster(_) => NORMAL_REACH * spread,
                });
                let [centre, spread] = hull(p);
                // The range is cut by the tails, and a distant q could put mass beyond it.
                let is_near =
                    |it: &Outline| (it.bulk.centre - centre).abs() <= 20.0 * it.bulk.spread;
                (low > -500.0 && high < 300.0 && all.iter().all(is_near)).then_some(())?;
                let sharpness = all.iter().fold(0.0, |most, it| it.bulk.spread.recip().max(most));
                magnification =
                    0.125 * (centre.abs() + 2.0) * sharpness * (1.0 + sharpness.min(6.0));
                // The shorter tail is the steeper, and wants the finer nodes.
                let lean = ((centre - low) - (high - centre)).max(-spread).min(spread);
                (centre + lean, 3.0 * spread, range)
            }
        };
        // The least distance, in the variable of the rule, over which a density changes.
        let mut square: f64 = 1.0;
        for Outline { bulk: Bulk { centre: own, spread, .. }, .. } in all {
            square =
                square.min(spread * spread / (scale * scale + (own - centre) * (own - centre)));
        }
        // A narrow density of one part matters only through its logarithm, which is gentler.
        let width = square.sqrt();
        let step = STEP * if task.is_mixed() { width } else { (width * width.sqrt()).sqrt() };
        let rule = Trapezoid::graded([low - centre, high - centre], scale, step)?;
        Some(Self { rule, magnification, chart, centre, ends })
    }

    fn on_counts(covered: &[Outline], ends: [f64; 2]) -> Option<Self> {
        let [low, high] = range(covered, |spread, decay| match decay {
            Decay::Faster(Growth::Power(..2.0)) => spread * FALL * 1.2,
            // A small mean has a tail much longer than its sd suggests.
            _ => NORMAL_REACH * spread + 14.0,
        });
        // Two terms of zero past an end of the support show the rule that nothing lies beyond.
        let range = [low.floor().max(ends[0] - 2.0), high.min(ends[1] + 2.0)];
        let rule = Trapezoid::even(range, 1.0).filter(|_| range[1] < 1e15)?;
        // Log-factorials are good to a few roundings, and are no part of a family's constant. The
        // rounding of a mean shifts all the terms one way.
        let sharpness = |it: &Outline| it.bulk.centre / it.bulk.spread;
        let magnification = 12.0 + 0.5 * covered.iter().map(sharpness).fold(0.0, f64::max);
        Some(Self { rule, magnification, chart: Chart::Counts, centre: 0.0, ends })
    }

    /// Adds the terms of a batch.
    #[inline]
    pub(super) fn add(
        &self,
        nodes: Nodes<'_>,
        densities: &[LnDensity<'_>; 2],
        form: Form<'_>,
        buffers: &mut Buffers,
        sums: &mut Sums,
    ) {
        let [offsets, ln_distances, terms, ln_p, ln_q] = buffers.first(nodes.z.len());
        dispatch(Placing { grid: self, nodes, offsets, ln_distances, ln_weights: terms });
        let is_mapped = matches!(self.chart, Chart::Logarithm | Chart::Logit);
        // On the unit interval each node is measured from the nearer end.
        let split = match self.chart {
            Chart::Logit => nodes.z.partition_point(|z| nodes.scale * z + self.centre < 0.0),
            _ => offsets.len(),
        };
        let first = if is_mapped { 0.0 } else { self.centre };
        for (origin, run) in [(first, 0..split), (1.0, split..offsets.len())] {
            let ln_distances = is_mapped.then(|| &ln_distances[run.clone()]);
            let sites = Sites { origin, offsets: &offsets[run.clone()], ln_distances };
            densities[0].ln_at(sites, &mut ln_p[run.clone()]);
            densities[1].ln_at(sites, &mut ln_q[run]);
        }
        form.add([ln_p, ln_q], terms, sums);
    }
}

/// The range that holds all but a negligible part of the mass, from the `reach` of each tail.
#[inline]
fn range(covered: &[Outline], reach: impl Fn(f64, Decay) -> f64) -> [f64; 2] {
    let mut range = [f64::INFINITY, f64::NEG_INFINITY];
    for &Outline { bulk: Bulk { centre, spread, .. }, decays: [lower, upper], .. } in covered {
        let below = reach(spread, lower);
        let above = if upper == lower { below } else { reach(spread, upper) };
        range = [range[0].min(centre - below), range[1].max(centre + above)];
    }
    range
}

/// The middle of some bulks, and a spread that covers their centres.
#[inline]
fn hull(outlines: &[Outline]) -> [f64; 2] {
    let Bulk { centre, mut spread, .. } = outlines[0].bulk;
    let (mut low, mut high) = (centre, centre);
    for Outline { bulk, .. } in &outlines[1..] {
        (low, high, spread) =
            (low.min(bulk.centre), high.max(bulk.centre), spread.min(bulk.spread));
    }
    [low + 0.5 * (high - low), spread + 0.25 * (high - low)]
}

/// Carries nodes and weights from the chart to the support.
struct Placing<'a> {
    grid: &'a Grid,
    nodes: Nodes<'a>,
    offsets: &'a mut [f64],
    ln_distances: &'a mut [f64],
    ln_weights: &'a mut [f64],
}

impl Kernel for Placing<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Grid { chart, centre, ends: [low, high], .. } = *self.grid;
        for at in (0..self.nodes.z.len()).step_by(L::LEN) {
            let mut offset = L::load(&self.nodes.z[at..]) * self.nodes.scale + self.nodes.start;
            let (t, mut ln_weight) = (offset + centre, L::load(&self.nodes.ln_weights[at..]));
            match chart {
                Chart::Line => {}
                Chart::Logarithm => {
                    t.store(&mut self.ln_distances[at..]);
                    (offset, ln_weight) = (t.exp(), ln_weight + t);
                }
                Chart::Logit => {
                    let odds = (-t.abs()).exp();
                    let (distance, ln_rest) = (odds / (odds + 1.0), -odds.ln_1p());
                    (ln_rest - t.abs()).store(&mut self.ln_distances[at..]);
                    offset = L::select(t.below(0.0), distance, -distance);
                    ln_weight += ln_rest * 2.0 - t.abs();
                }
                Chart::Counts => {
                    offset = t.max(L::constant(low)).min(L::constant(high));
                    ln_weight =
                        L::select(offset.equal(t), ln_weight, L::constant(f64::NEG_INFINITY));
                }
            }
            offset.store(&mut self.offsets[at..]);
            ln_weight.store(&mut self.ln_weights[at..]);
        }
    }
}
