//! Mixtures of normals on even nodes, where each density follows from the last by two products.

use mutua_densities::Normal;
use mutua_densities::internal::line::LnDensity;
use mutua_densities::internal::{Outline, Sites};
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::Side;
use super::sums::{Form, RUN, Sums};

/// The rounding that a run of products gathers, in roundings of a log-density.
pub(super) const DRIFT: f64 = 100.0;
/// How many sds either side of each mean are integrated.
const COVERED: f64 = 8.3;
/// How many sds either side of each mean are added, short of underflow.
const FELT: f64 = 36.0;
/// A sum below this may lack a component that was left out.
const FAINT: f64 = 1e-260;
/// The most nodes, beyond which graded ones do better.
const MOST_NODES: f64 = 20_000.0;

/// The nodes `origin + first + k · step`.
pub(super) struct Grid<'a> {
    sides: &'a [Side<'a>; 2],
    origin: f64,
    first: f64,
    step: f64,
    count: usize,
    is_shifted: bool,
}

impl<'a> Grid<'a> {
    /// Over the mass of the `covered` sides, if all components are normal and of like sd.
    pub(super) fn new(sides: &'a [Side<'a>; 2], covered: &[Side<'_>]) -> Option<Self> {
        if sides
            .iter()
            .flat_map(|side| side.parts)
            .any(|part| part.1.downcast_ref::<Normal>().is_none())
        {
            return None;
        }
        let origin = sides[0].outlines[0].centre;
        let (mut low, mut high) = (0.0_f64, 0.0_f64);
        for Outline { centre, spread, .. } in covered.iter().flat_map(|side| side.outlines) {
            (low, high) = (
                low.min(centre - origin - COVERED * spread),
                high.max(centre - origin + COVERED * spread),
            );
        }
        let spreads = sides.iter().flat_map(|side| side.outlines).map(|outline| outline.spread);
        let step = 0.19 * spreads.fold(f64::INFINITY, f64::min);
        let count = (high - low) / step;
        let count = (count < MOST_NODES / 4.0 && (1e-10..1e10).contains(&step))
            .then_some(count as usize + 1)?;
        Some(Self {
            sides,
            origin,
            first: low,
            step,
            count: count.next_multiple_of(RUN),
            is_shifted: false,
        })
    }

    /// Moves to the nodes halfway between all those so far, unless they would be too many.
    pub(super) fn shift_between(&mut self) -> bool {
        if self.is_shifted {
            (self.first, self.step, self.count) =
                (self.first - 0.5 * self.step, 0.5 * self.step, 2 * self.count);
        }
        (self.first, self.is_shifted) = (self.first + 0.5 * self.step, true);
        (self.count as f64) < MOST_NODES
    }

    pub(super) fn sums(&self, densities: &[LnDensity<'_>; 2], form: Form<'_>) -> Sums {
        let mut buffer = vec![0.0; 3 * self.count];
        let (ln_p, rest) = buffer.split_at_mut(self.count);
        let (ln_q, terms) = rest.split_at_mut(self.count);
        for ((side, density), values) in
            self.sides.iter().zip(densities).zip([&mut *ln_p, &mut *ln_q])
        {
            if dispatch(Marching { grid: self, side, values }) {
                terms
                    .iter_mut()
                    .enumerate()
                    .for_each(|(k, offset)| *offset = self.first + k as f64 * self.step);
                density.ln_at(
                    Sites { origin: self.origin, offsets: terms, ln_distances: None },
                    values,
                );
            }
        }
        let mut sums = Sums::default();
        terms.fill(self.step.ln());
        sums.add(form, [ln_p, ln_q], terms);
        sums.end_with(terms[0], terms[1]);
        sums.end_with(terms[self.count - 1], terms[self.count - 2]);
        sums
    }
}

/// Writes a mixture's log-density over zeros, and says whether it has underflowed anywhere.
struct Marching<'a> {
    grid: &'a Grid<'a>,
    side: &'a Side<'a>,
    values: &'a mut [f64],
}

impl Kernel for Marching<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self) -> bool {
        const PLACES: [f64; RUN] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
        /// Rounding grows with the square of the number of steps since the last exponential.
        const MOST_STEPS: usize = 32;
        let Grid { origin, first, step, .. } = *self.grid;
        let runs = self.values.as_chunks_mut::<RUN>().0;
        for (&(weight, _), &Outline { centre, spread, .. }) in
            self.side.parts.iter().zip(self.side.outlines)
        {
            let height = weight / (spread * std::f64::consts::TAU.sqrt());
            let (start, stride) =
                ((first - (centre - origin)) / spread, RUN as f64 * step / spread);
            let [from, to] =
                [-FELT, FELT].map(|z| (((z - start) / stride) as usize).min(runs.len()));
            let bend = (-stride * stride).exp();
            for (leg, runs) in runs[from..to].chunks_mut(MOST_STEPS).enumerate() {
                for place in (0..RUN).step_by(L::LEN) {
                    let run = (from + leg * MOST_STEPS) as f64;
                    let z = (L::load(&PLACES[place..]) * (1.0 / RUN as f64) + run) * stride + start;
                    let mut density = (z.square() * -0.5).exp();
                    let mut growth = ((z + 0.5 * stride) * -stride).exp();
                    for run in runs.iter_mut() {
                        density
                            .mul_add(L::constant(height), L::load(&run[place..]))
                            .store(&mut run[place..]);
                        (density, growth) = (density * growth, growth * bend);
                    }
                }
            }
        }
        let mut least = L::constant(f64::INFINITY);
        for values in self.values.chunks_exact_mut(L::LEN) {
            let density = L::load(values);
            least = least.min(density);
            density.max(L::constant(FAINT)).ln().store(values);
        }
        mutua_numerics::Mask::any(least.below(FAINT))
    }
}
