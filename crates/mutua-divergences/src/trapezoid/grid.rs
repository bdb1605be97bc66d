//! Nodes that are even in the bulk and spread doubly exponentially into the tails.

use std::sync::OnceLock;

use mutua_densities::Bulk;
use mutua_densities::internal::line::LnDensity;
use mutua_densities::internal::{Decay, Sites};
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::Side;
use super::sums::{Form, RUN, Sums};

/// The most nodes whose densities are held at once.
const BLOCK: usize = 104;
/// How many nodes there are on each side of the centre, from the coarsest table to the finest.
const HALF_COUNTS: [usize; 16] =
    [28, 32, 36, 40, 48, 56, 64, 76, 88, 104, 128, 160, 208, 288, 400, 576];
/// The range of `v`, at whose ends the nodes are about 1e17 scales out.
const REACH: f64 = 3.4;

/// The nodes `sinh(v + 0.003 sinh 3v)` for evenly spaced `v`, and the logarithms of their weights.
struct Table {
    nodes: Vec<f64>,
    ln_weights: Vec<f64>,
}

impl Table {
    fn get(level: usize) -> &'static Self {
        static TABLES: [OnceLock<Table>; HALF_COUNTS.len()] = [const { OnceLock::new() }; _];
        TABLES[level].get_or_init(|| {
            let half = HALF_COUNTS[level] as f64;
            let step = REACH / half;
            let node = |index: usize| {
                let v = (index as f64 + 0.5 - half) * step;
                let u = v + 0.003 * (3.0 * v).sinh();
                (u.sinh(), (step * u.cosh() * (1.0 + 0.009 * (3.0 * v).cosh())).ln())
            };
            let (nodes, ln_weights) = (0..2 * HALF_COUNTS[level]).map(node).unzip();
            Self { nodes, ln_weights }
        })
    }
}

/// A table, placed at `centre + scale · node` in `x` or in `ln x`.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    centre: f64,
    scale: f64,
    /// The nodes beyond the first outside this range are left out.
    range: [f64; 2],
    is_logarithmic: bool,
    level: usize,
}

/// How many nats a power law must fall to be negligible.
const FALL: f64 = 34.0;

fn range(covered: &[Side<'_>], reach: impl Fn(f64, Decay) -> f64 + Copy) -> [f64; 2] {
    let ranges = covered.iter().map(|side| side.range(reach));
    ranges.fold([f64::INFINITY, f64::NEG_INFINITY], |a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

impl Grid {
    /// Centred where the poles of two rational densities would be equally far from the nodes: at
    /// the hyperbolic midpoint of the bulks.
    pub(super) fn on_line(
        sides: &[Side<'_>; 2],
        covered: &[Side<'_>],
        is_mixed: bool,
    ) -> Option<Self> {
        let ((a, s), (b, t)) = (hull(sides[0].bulks), hull(sides[1].bulks));
        let (share, total) = (s / (s + t), 2.0 * (s + t));
        let scale = (share * (1.0 - share) * (total * total + (a - b) * (a - b))).sqrt();
        // Only against a power law is the tail of the integrand that of p.
        let is_trimmed = sides[1].has_power_laws();
        let range = range(covered, |spread, decay| match decay {
            _ if !is_trimmed => f64::INFINITY,
            Decay::PowerLaw(index) => spread * (index + 1.0).sqrt() * (FALL / index).exp(),
            Decay::Faster(_) => spread * FALL * 1.2,
        });
        let grid =
            Self { centre: a + share * (b - a), scale, range, is_logarithmic: false, level: 0 };
        grid.resolving(sides, 0.205, is_mixed)
    }

    pub(super) fn in_ln(
        sides: &[Side<'_>; 2],
        covered: &[Side<'_>],
        is_mixed: bool,
    ) -> Option<Self> {
        let range @ [low, high] = range(covered, |spread, decay| match decay {
            Decay::PowerLaw(index) => 9.0 * spread + FALL / index,
            Decay::Faster(_) => 9.0 * spread,
        });
        let (centre, spread) = hull(sides[0].bulks);
        // The shorter tail is the steeper, and wants the finer nodes.
        let lean = ((centre - low) - (high - centre)).clamp(-spread, spread);
        let grid = Self {
            centre: centre + lean,
            scale: 3.0 * spread,
            range,
            is_logarithmic: true,
            level: 0,
        };
        (low > -500.0 && high < 300.0).then_some(grid)?.resolving(sides, 0.17, is_mixed)
    }

    /// At the coarsest level that is likely to do. `fineness` was fitted to random pairs.
    fn resolving(self, sides: &[Side<'_>; 2], fineness: f64, is_mixed: bool) -> Option<Self> {
        // The square of the least distance in v over which a density changes.
        let square = sides.iter().flat_map(|side| side.bulks).fold(1.0, |least, bulk| {
            let offset = bulk.centre - self.centre;
            (bulk.spread * bulk.spread / (self.scale * self.scale + offset * offset)).min(least)
        });
        let (distance, root) = (square.sqrt(), square.sqrt().sqrt());
        let step = fineness * if is_mixed { distance } else { root * root.sqrt() };
        (self.scale < 1e100 && self.scale > 1e-100).then_some(self)?.with_half_count(REACH / step)
    }

    fn with_half_count(self, wanted: f64) -> Option<Self> {
        Some(Self { level: HALF_COUNTS.iter().position(|&count| count as f64 >= wanted)?, ..self })
    }

    /// With `factor` times as many nodes, if there is such a table.
    pub(super) fn refined(self, factor: f64) -> Option<Self> {
        self.with_half_count(HALF_COUNTS[self.level] as f64 * factor.max(1.01))
    }

    pub(super) fn sums(&self, densities: &[LnDensity<'_>; 2], form: Form<'_>) -> Sums {
        let table = Table::get(self.level);
        let index = |end: f64| {
            let end = (end - self.centre) / self.scale;
            table.nodes.partition_point(|&node| node < end)
        };
        let (low, high, all) = (index(self.range[0]), index(self.range[1]), table.nodes.len());
        let count = (high - low + 2).next_multiple_of(RUN).min(all);
        let first = (low + high).saturating_sub(count).div_ceil(2).min(all - count);
        let (mut sums, mut buffers, ln_scale) =
            (Sums::default(), [[0.0; BLOCK]; 5], self.scale.ln());
        for start in (first..first + count).step_by(BLOCK) {
            let end = (start + BLOCK).min(first + count);
            let [offsets, ln_x, terms, ln_p, ln_q] = &mut buffers;
            let used = ..end - start;
            let (offsets, ln_x, terms) = (&mut offsets[used], &mut ln_x[used], &mut terms[used]);
            let (ln_p, ln_q) = (&mut ln_p[used], &mut ln_q[used]);
            let (nodes, ln_weights) = (&table.nodes[start..end], &table.ln_weights[start..end]);
            dispatch(Placing { grid: self, ln_scale, nodes, ln_weights, offsets, ln_x, terms });
            let sites = match self.is_logarithmic {
                true => Sites { origin: 0.0, offsets, ln_distances: Some(ln_x) },
                false => Sites { origin: self.centre, offsets, ln_distances: None },
            };
            densities[0].ln_at(sites, ln_p);
            densities[1].ln_at(sites, ln_q);
            sums.add(form, [ln_p, ln_q], terms);
            if start == first {
                sums.end_with(terms[0], terms[1]);
            }
            if end == first + count {
                sums.end_with(terms[terms.len() - 1], terms[terms.len() - 2]);
            }
        }
        sums
    }
}

/// The middle of some bulks, and a spread that covers their centres.
fn hull(bulks: &[Bulk]) -> (f64, f64) {
    let (mut low, mut high, mut spread) = (bulks[0].centre, bulks[0].centre, bulks[0].spread);
    for bulk in &bulks[1..] {
        (low, high, spread) =
            (low.min(bulk.centre), high.max(bulk.centre), spread.min(bulk.spread));
    }
    (low + 0.5 * (high - low), spread + 0.25 * (high - low))
}

struct Placing<'a> {
    grid: &'a Grid,
    ln_scale: f64,
    nodes: &'a [f64],
    ln_weights: &'a [f64],
    offsets: &'a mut [f64],
    ln_x: &'a mut [f64],
    terms: &'a mut [f64],
}

impl Kernel for Placing<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for at in (0..self.nodes.len()).step_by(L::LEN) {
            let mut offset = L::load(&self.nodes[at..]) * self.grid.scale;
            let mut ln_weight = L::load(&self.ln_weights[at..]) + self.ln_scale;
            if self.grid.is_logarithmic {
                let ln_x = offset + self.grid.centre;
                ln_x.store(&mut self.ln_x[at..]);
                (offset, ln_weight) = (ln_x.exp(), ln_weight + ln_x);
            }
            offset.store(&mut self.offsets[at..]);
            ln_weight.store(&mut self.terms[at..]);
        }
    }
}
