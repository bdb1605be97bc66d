//! The consensus's sum for a family with no closed KL: `W E_x[L − ln h_x]`, where
//! `L = Σ w ln h_row / W` does not depend on the member `x`.
//!
//! The mean is taken by nested double-exponential trapezoid rules. Members of about one centre and
//! one width share a rule, so `L` is summed over the rows only once for each of its nodes.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use mutua_core::{Error, Result, Space, Tolerance};
use mutua_densities::{Bulk, Parameter, Prepared, Role, Sites, View};
use mutua_numerics::{Kernel, Lanes, Numbers, add_multiple, dispatch};
use mutua_quadrature::{Integral, Size};

use super::{place, sites};
use crate::any_family::data::Weighted;
use crate::any_family::modes::SEARCH_WEIGHT;

/// The nodes of the coarsest rule, and its step. They reach e²⁷⁰ widths, where squares still fit in
/// `f64`. From two rows, a Student t with a `df` of 0.1 has mass, and needs most of that.
const COARSEST: usize = 32;
const STEP: f64 = 0.7;
/// How often the step is halved before an adaptive rule takes over.
const LEVELS: usize = 6;
const BLOCKS: usize = 1 << (LEVELS - 1);
/// The most rules that are kept. Members far out in a tail each have their own.
const MAX_KEPT: usize = 4096;
/// The rows that stand for all in telling where `L` is sharp.
const MAX_SAMPLED: usize = 256;
/// The error in the mean that a search for the mode needs, and the least that rounding allows.
const SEARCH_ACCURACY: f64 = 1e-11;
const ROUNDING: f64 = 2e-14;
/// The most noise, in nats of the whole sum, that an integral over the parameters bears in its tails.
const MAX_NOISE: f64 = 3e-4;
/// The error grows as the density to the power −0.7, which in three dimensions averages to this.
const MEAN_GROWTH: f64 = 6.0;

pub(super) struct MemberRule<'a> {
    family: View<'a>,
    /// Each with its share of the weight.
    rows: Vec<(Prepared<'a>, f64)>,
    weight: f64,
    /// Where some of the rows have their mass.
    bulks: Vec<Bulk>,
    support: Space,
    /// Whether each density has a kink at its centre.
    has_corner: bool,
    /// The place of the location, and the bulk at location 0 and scale 1, of a family that has no
    /// other parameter. It spares a search for each member's.
    standard: Option<(usize, Bulk)>,
    /// The centre and the width of the sharpest row.
    sharpest: Bulk,
    rules: Mutex<BTreeMap<[u64; 2], Arc<Rule>>>,
    /// The mean at one of the rows, which is no more than its maximum.
    attained: f64,
}

/// The nodes `centre + width · sinh(2 sinh(t/2))`, in the free coordinate of the support.
struct Rule {
    centre: f64,
    width: f64,
    /// For each count of the coarsest nodes, the level whose step resolves every row among them.
    resolving: [usize; COARSEST + 1],
    /// The coarsest nodes, and then those that each halving of the step adds, in order of `|t|`. So a
    /// member with light tails needs only the first blocks of each level.
    blocks: [OnceLock<Box<Block>>; BLOCKS],
}

struct Block {
    offsets: [f64; COARSEST],
    /// `dx/dt`.
    slopes: [f64; COARSEST],
    /// `L`.
    means: [f64; COARSEST],
}

/// The offset and the slope of each node, at width 1.
static STANDARD: LazyLock<Vec<[f64; 2]>> = LazyLock::new(|| {
    let node = |level: usize, index: usize| {
        let steps = if level == 0 { index.div_ceil(2) } else { index | 1 };
        let half = STEP * steps as f64 / f64::from(2_u32 << level)
            * if index.is_multiple_of(2) { 1.0 } else { -1.0 };
        [(2.0 * half.sinh()).sinh(), (2.0 * half.sinh()).cosh() * half.cosh()]
    };
    (0..LEVELS)
        .flat_map(|level| {
            (0..COARSEST << level.saturating_sub(1)).map(move |index| node(level, index))
        })
        .collect()
});

impl<'a> MemberRule<'a> {
    pub(super) fn new(family: View<'a>, rows: &Weighted, has_corner: bool) -> Result<Self> {
        let (weight, standard) = (rows.total(), standard_bulk(family));
        let member =
            |(row, own): (Numbers, f64)| (Prepared::with_parameters(family, &row), own / weight);
        let bulk = |(row, _): (Numbers, f64)| {
            bulk_of(family.with_parameters(&row)?.view(), &row, standard)
        };
        let bulks: Vec<Bulk> = rows.thinned(MAX_SAMPLED).iter().map(bulk).collect::<Result<_>>()?;
        let mut rule = Self {
            family,
            rows: rows.iter().map(member).collect(),
            weight,
            sharpest: bulks
                .iter()
                .fold(bulks[0], |best, &own| if own.spread < best.spread { own } else { best }),
            bulks,
            support: family.support(),
            has_corner,
            standard,
            rules: Mutex::default(),
            attained: f64::NEG_INFINITY,
        };
        let at_rows = rows
            .thinned(3)
            .iter()
            .map(|(row, _)| rule.value(&row, 1e-3 * weight))
            .fold(f64::NEG_INFINITY, f64::max);
        rule.attained = at_rows / weight;
        Ok(rule)
    }

    /// The error in the mean, near the mode, for an `accuracy` in the sum; or for a search, if that is 0.
    fn least_error(&self, accuracy: f64) -> f64 {
        let wanted =
            if accuracy > 0.0 { accuracy / MEAN_GROWTH / self.weight } else { SEARCH_ACCURACY };
        wanted.max(ROUNDING * (1.0 + self.attained.abs().min(1e6)))
    }

    /// The error that values of this `accuracy` leave in an integral.
    pub(super) fn error(&self, accuracy: f64) -> f64 {
        MEAN_GROWTH * self.weight * self.least_error(accuracy)
    }

    /// The error in a `mean` that adds next to nothing to an integral. It is larger where there is less mass.
    fn harmless_error(&self, mean: f64, accuracy: f64) -> f64 {
        let depth = (self.attained - mean).max(0.0) * self.weight.min(SEARCH_WEIGHT);
        self.least_error(accuracy) * (0.7 * depth).exp()
    }

    /// The same, but small enough that an interpolant does not take it for structure.
    fn allowed_error(&self, mean: f64, accuracy: f64) -> f64 {
        let quiet = (MAX_NOISE / self.weight)
            .max(1e-5 * (self.attained - mean))
            .max(self.least_error(accuracy));
        self.harmless_error(mean, accuracy).min(quiet).max(ROUNDING * mean.abs())
    }

    /// `−Σ w KL(x ‖ row)`, or NaN.
    pub(super) fn value(&self, parameters: &[f64], accuracy: f64) -> f64 {
        let mean = || {
            let member = self.family.with_parameters(parameters)?;
            let (density, bulk) = (
                Prepared::new(member.view(), 1.0),
                bulk_of(member.view(), parameters, self.standard)?,
            );
            let is_smooth = matches!(self.support, Space::Interval { .. }) && !self.has_corner;
            match is_smooth.then(|| self.by_trapezoids(&density, bulk, accuracy)) {
                Some(Ok(mean)) => Ok(mean),
                Some(Err(rough)) if self.harmless_error(rough, accuracy) > 1.0 => Ok(rough),
                Some(Err(rough)) => {
                    self.adaptively(&density, bulk, self.allowed_error(rough, accuracy))
                }
                None => self.adaptively(&density, bulk, self.least_error(accuracy)),
            }
        };
        mean().map_or(f64::NAN, |mean| mean * self.weight)
    }

    /// The rule for a member with this `bulk`. A wide one that covers the sharpest row takes that
    /// row's, whose nodes are spaced in proportion to their distance from it.
    fn rule(&self, bulk: Bulk) -> Arc<Rule> {
        let covers = bulk.spread > 4.0 * self.sharpest.spread
            && (bulk.centre - self.sharpest.centre).abs() < bulk.spread;
        let Bulk { centre, spread, .. } = if covers { self.sharpest } else { bulk };
        // The power of 2 between 1.4 and 2.8 spreads.
        let width = f64::from_bits((2.8 * spread).to_bits() >> 52 << 52);
        let centre = if centre.abs() < 1e15 * width {
            (2.0 * centre / width).round() * 0.5 * width
        } else {
            centre
        };
        let (key, mut rules) = (
            [centre, width].map(f64::to_bits),
            self.rules.lock().unwrap_or_else(|own| own.into_inner()),
        );
        if let Some(rule) = rules.get(&key) {
            return rule.clone();
        }
        let mut resolving = [0; COARSEST + 1];
        for row in &self.bulks {
            let bent = ((row.centre - centre) / width).abs().asinh();
            let step = STEP * width * bent.cosh() * (0.5 * bent).hypot(1.0);
            let (level, count) = (
                (0.5 * step / row.spread).log2().ceil() as usize,
                (4.0 / STEP * (0.5 * bent).asinh()) as usize,
            );
            resolving.iter_mut().skip(count).for_each(|own| *own = level.max(*own));
        }
        let rule = Arc::new(Rule { centre, width, resolving, blocks: Default::default() });
        if rules.len() < MAX_KEPT {
            rules.insert(key, rule.clone());
        }
        rule
    }

    /// On the line, nodes are offsets from a centre, so that a narrow member keeps its digits.
    fn origin(&self, centre: f64) -> f64 {
        if self.support == Space::LINE { centre } else { 0.0 }
    }

    fn block(&self, rule: &Rule, index: usize) -> Box<Block> {
        let (origin, mut block) = (
            self.origin(rule.centre),
            Block { offsets: [0.0; _], slopes: [0.0; _], means: [0.0; _] },
        );
        for (at, [offset, slope]) in STANDARD[index * COARSEST..][..COARSEST].iter().enumerate() {
            let (x, jacobian) = place(&self.support, rule.centre - origin + rule.width * offset);
            (block.offsets[at], block.slopes[at]) = (x, slope * rule.width * jacobian);
        }
        block
            .means
            .copy_from_slice(&self.mean_ln_density(Sites { origin, ..sites(&block.offsets) }));
        // A node that `f64` cannot hold is left out; the check of the mass shows if it mattered.
        for (slope, mean) in block.slopes.iter_mut().zip(block.means) {
            *slope = if (mean + *slope).is_finite() { *slope } else { 0.0 };
        }
        block.into()
    }

    /// The mean, or else the best guess at it.
    fn by_trapezoids(&self, density: &Prepared<'_>, bulk: Bulk, accuracy: f64) -> Result<f64, f64> {
        let (rule, mut room) = (self.rule(bulk), [0.0; 2 * COARSEST]);
        let (origin, negligible) = (self.origin(rule.centre), 0.01 * self.least_error(accuracy));
        let (mut sums, mut reach, mut scale, mut coarser) =
            ([0.0; 2], COARSEST, 1.0, [f64::NAN; 2]);
        // The less of a member the nodes hold, the farther the rest lies, and the larger its KL.
        // The mean over the nodes alone would level off, and look like a tail of infinite mass.
        let extrapolated = |[mass, mean]: [f64; 2]| mean / (2.0 * mass).min(1.0);
        for level in 0..LEVELS {
            let count = (reach << level.saturating_sub(1)).next_multiple_of(8);
            for (index, start) in ((1 << level) / 2..).zip((0..count).step_by(COARSEST)) {
                let (block, length) = (
                    rule.blocks[index].get_or_init(|| self.block(&rule, index)),
                    COARSEST.min(count - start),
                );
                let (terms, masses) = room.split_at_mut(COARSEST);
                density.ln_at(
                    Sites { origin, ..sites(&block.offsets[..length]) },
                    &mut terms[..length],
                );
                let own = dispatch(Weighing {
                    slopes: &block.slopes[..length],
                    means: &block.means,
                    terms,
                    masses,
                });
                sums = [sums[0] + own[0], sums[1] + own[1]];
            }
            let (mass, mean) = (sums[0] * STEP / f64::from(1_u32 << level), sums[1] / sums[0]);
            if level == 0 {
                let size = |index: usize| {
                    (room[index] - mean * room[COARSEST + index]).abs() + room[COARSEST + index]
                };
                scale = (0..COARSEST).map(size).sum::<f64>() / sums[0];
                reach = (0..COARSEST)
                    .rfind(|&index| size(index) > negligible)
                    .map_or(COARSEST, |last| (last + 3).min(COARSEST));
            }
            // Once the step resolves the rows, halving it squares the error, or nearly.
            let change = ((mean - coarser[1]).abs() / scale) + (mass - coarser[0]).abs();
            let error = if level > rule.resolving[reach] {
                change * change.sqrt() * change.sqrt().sqrt()
            } else {
                change
            };
            let error = (error + (mass - 1.0).abs() - 0.5 * ROUNDING) * scale;
            // A slow rule is not worth refining just to keep the noise low where there is no mass.
            // Mass beyond the nodes is where `L` is lowest, so leaving it out only overstates the mean.
            let highest = mean + 2.0 * change * scale;
            let is_slow = level >= 3 && error <= self.harmless_error(highest, accuracy);
            if is_slow || error <= self.allowed_error(mean, accuracy) {
                return Ok(extrapolated([mass, mean]));
            }
            coarser = [mass, mean];
        }
        Err(extrapolated(coarser))
    }

    fn adaptively(&self, density: &Prepared<'_>, bulk: Bulk, accuracy: f64) -> Result<f64> {
        /// A kink is a cut of its own, but a few smooth rows are enough to guide the rule.
        const MAX_HINTS: usize = 8;
        /// Only a vast KL needs more nodes, beside those for the kinks.
        const MAX_NODES: usize = 8192;
        let (origin, is_interval) =
            (self.origin(bulk.centre), matches!(self.support, Space::Interval { .. }));
        let mut integral =
            if is_interval { Integral::line() } else { Integral::on(&self.support)? };
        let every = if self.has_corner { 1 } else { self.bulks.len().div_ceil(MAX_HINTS) };
        integral = integral.around(bulk.centre - origin, bulk.spread);
        for own in self.bulks.iter().step_by(every).chain([&bulk]) {
            let at = own.centre - origin;
            integral = if self.has_corner {
                integral.break_at(at)
            } else {
                integral.around(at, own.spread)
            };
        }
        let tolerance = Tolerance::new(accuracy.min(1e-4))?.or_absolute(accuracy.min(1e-4));
        let mut budget = MAX_NODES + 64 * self.bulks.len() / every;
        let found = integral.with_tolerance(tolerance).relative_to(Size::Magnitude).of_several(
            2,
            |free, values| {
                budget = budget.saturating_sub(free.len());
                if budget == 0 {
                    return values.fill(f64::NAN);
                }
                let placed = |&free: &f64| {
                    if is_interval { place(&self.support, free) } else { (free, 1.0) }
                };
                let (offsets, slopes): (Vec<f64>, Vec<f64>) = free.iter().map(placed).unzip();
                let (at, (masses, terms)) =
                    (Sites { origin, ..sites(&offsets) }, values.split_at_mut(free.len()));
                density.ln_at(at, terms);
                dispatch(Weighing {
                    slopes: &slopes,
                    means: &self.mean_ln_density(at),
                    terms,
                    masses,
                });
            },
        )?;
        // A member whose peak was missed would seem to have no divergence at all.
        let is_whole = (found[0].value - 1.0).abs() < (10.0 * accuracy).clamp(1e-8, 1e-3);
        is_whole
            .then(|| found[1].value / found[0].value)
            .ok_or_else(|| Error::NotConverged("a KL".into()))
    }

    /// `L` at each site.
    fn mean_ln_density(&self, at: Sites<'_>) -> Vec<f64> {
        let (mut means, mut terms) = (vec![0.0; at.offsets.len()], vec![0.0; at.offsets.len()]);
        for (row, share) in &self.rows {
            row.ln_at(at, &mut terms);
            add_multiple(&mut means, *share, &terms);
        }
        means
    }
}

/// From the member's log-densities in `terms`, writes its `masses`, and those times `L − ln h`. Returns both sums.
struct Weighing<'a> {
    slopes: &'a [f64],
    means: &'a [f64],
    terms: &'a mut [f64],
    masses: &'a mut [f64],
}

impl Kernel for Weighing<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn run<L: Lanes>(self) -> [f64; 2] {
        let mut sums = [L::zero(); 2];
        for at in (0..self.slopes.len()).step_by(L::LEN) {
            let ln_density = L::load(&self.terms[at..]);
            let mass = ln_density.exp() * L::load(&self.slopes[at..]);
            let term = L::select(
                mass.above(0.0),
                mass * (L::load(&self.means[at..]) - ln_density),
                L::zero(),
            );
            let mass = L::select(mass.above(0.0), mass, L::zero());
            mass.store(&mut self.masses[at..]);
            term.store(&mut self.terms[at..]);
            sums = [sums[0] + mass, sums[1] + term];
        }
        [sums[0].sum(), sums[1].sum()]
    }
}

fn bulk_of(member: View<'_>, parameters: &[f64], standard: Option<(usize, Bulk)>) -> Result<Bulk> {
    let Some((location, bulk)) = standard else { return member.bulk() };
    let scale = parameters[1 - location];
    Ok(Bulk {
        centre: parameters[location] + bulk.centre * scale,
        spread: bulk.spread * scale,
        ..bulk
    })
}

fn standard_bulk(family: View<'_>) -> Option<(usize, Bulk)> {
    let roles: Vec<Role> = family.signature().iter().map(|own: &Parameter| own.role).collect();
    let (location, parameters) = match roles[..] {
        _ if family.support() != Space::LINE => return None,
        [Role::Location, Role::Scale] => (0, [0.0, 1.0]),
        [Role::Scale, Role::Location] => (1, [1.0, 0.0]),
        _ => return None,
    };
    Some((location, family.with_parameters(&parameters).ok()?.view().bulk().ok()?))
}
