//! A table of nodes, placed to suit two densities.

use std::cell::Cell;

use mutua_densities::internal::line::LnDensity;
use mutua_densities::internal::{Outline, Sites};
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::Side;
use super::sums::{Form, Sums};
use super::table::{HALF_COUNTS, REACH, Table};

/// The most nodes whose densities are held at once.
const BLOCK: usize = 256;

thread_local! {
    /// Clearing fresh buffers would take a twentieth of the time of an integral.
    static BUFFERS: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

#[repr(align(64))]
struct Buffers([[f64; BLOCK]; 5]);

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

/// The range that holds all but a negligible part of the mass, from the `reach` of a tail of each
/// spread and [index](Outline::indices).
#[inline]
fn range(covered: &[Side<'_>], reach: impl Fn(f64, f64) -> f64) -> [f64; 2] {
    let mut range = [f64::INFINITY, f64::NEG_INFINITY];
    for outline in covered.iter().flat_map(|side| side.outlines) {
        let Outline { centre, spread, indices: [lower, upper], .. } = *outline;
        let below = reach(spread, lower);
        let above = if upper == lower { below } else { reach(spread, upper) };
        range = [range[0].min(centre - below), range[1].max(centre + above)];
    }
    range
}

impl Grid {
    /// Centred where the poles of two rational densities would be equally far from the nodes: at
    /// the hyperbolic midpoint of the bulks.
    #[inline]
    pub(super) fn on_line(
        sides: &[Side<'_>; 2],
        covered: &[Side<'_>],
        is_mixed: bool,
    ) -> Option<Self> {
        let ((a, s), (b, t)) = (hull(sides[0].outlines), hull(sides[1].outlines));
        let (share, total) = (s / (s + t), 2.0 * (s + t));
        let scale = (share * (1.0 - share) * (total * total + (a - b) * (a - b))).sqrt();
        // Only against a power law is the tail of the integrand that of p.
        let mut indices = sides[1].outlines.iter().flat_map(|outline| outline.indices);
        let is_trimmed = indices.all(f64::is_normal);
        let range = range(covered, |spread, index| match index {
            _ if !is_trimmed => f64::INFINITY,
            f64::INFINITY => spread * FALL * 1.2,
            _ => spread * (index + 1.0).sqrt() * (FALL / index).exp(),
        });
        let grid =
            Self { centre: a + share * (b - a), scale, range, is_logarithmic: false, level: 0 };
        grid.resolving(sides, 0.205, is_mixed)
    }

    #[inline]
    pub(super) fn in_ln(
        sides: &[Side<'_>; 2],
        covered: &[Side<'_>],
        is_mixed: bool,
    ) -> Option<Self> {
        let range @ [low, high] = range(covered, |spread, index| 9.0 * spread + FALL / index);
        let (centre, spread) = hull(sides[0].outlines);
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
    #[inline]
    fn resolving(self, sides: &[Side<'_>; 2], fineness: f64, is_mixed: bool) -> Option<Self> {
        // The square of the least distance in v over which a density changes.
        let mut square: f64 = 1.0;
        for Outline { centre, spread, .. } in sides.iter().flat_map(|side| side.outlines) {
            let offset = centre - self.centre;
            square = square.min(spread * spread / (self.scale * self.scale + offset * offset));
        }
        // The step is `fineness` times that distance for a mixture, and times its power ¾ otherwise.
        // Their eighth powers are compared, which takes no roots.
        let allowed = square.powi(3) * if is_mixed { square } else { 1.0 } * fineness.powi(8);
        let is_coarse = |&&count: &&u16| (REACH / f64::from(count)).powi(8) > allowed;
        let level = HALF_COUNTS.iter().filter(is_coarse).count();
        (self.scale < 1e100 && self.scale > 1e-100 && level < HALF_COUNTS.len())
            .then_some(Self { level, ..self })
    }

    /// With `factor` times as many nodes, if there is such a table.
    pub(super) fn refined(self, factor: f64) -> Option<Self> {
        let wanted = f64::from(HALF_COUNTS[self.level]) * factor.max(1.01);
        let level = HALF_COUNTS.iter().position(|&count| f64::from(count) >= wanted)?;
        Some(Self { level, ..self })
    }

    #[inline]
    pub(super) fn sums(&self, densities: &[LnDensity<'_>; 2], form: Form<'_>) -> Sums {
        let table = Table::get(self.level);
        let all = table.covering(self.range.map(|end| (end - self.centre) / self.scale));
        let mut buffers = BUFFERS.take().unwrap_or_else(|| Box::new(Buffers([[0.0; BLOCK]; 5])));
        let (mut sums, ln_scale) = (Sums::default(), self.scale.ln());
        for start in all.clone().step_by(BLOCK) {
            let end = (start + BLOCK).min(all.end);
            let [offsets, ln_x, terms, ln_p, ln_q] = &mut buffers.0;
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
            if start == all.start {
                sums.end_with(terms[0], terms[1]);
            }
            if end == all.end {
                sums.end_with(terms[terms.len() - 1], terms[terms.len() - 2]);
            }
        }
        BUFFERS.set(Some(buffers));
        sums
    }
}

/// The middle of some bulks, and a spread that covers their centres.
#[inline]
fn hull(bulks: &[Outline]) -> (f64, f64) {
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
