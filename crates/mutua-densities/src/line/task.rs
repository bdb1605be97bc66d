//! Evaluating an integrand, and both masses beside it, at a batch of nodes of one ray.

use mutua_core::Tolerance;
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::layout::Layout;
use super::ray::{Chart, Placing};
use super::scan::{Probe, Scan};
use super::{LnDensity, Node, Nodes, Summand};
use crate::{Precision, Sites, View};

/// The most nodes whose densities are held at once.
const BLOCK: usize = 128;

/// One integral, in units of `exp(level)`.
pub(super) struct Task<'a, R, S> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) summand: &'a S,
    pub(super) probe: Probe<'a, R>,
    pub(super) level: R,
    pub(super) tolerance: Tolerance,
}

impl<R: Precision, S: Summand> Task<'_, R, S> {
    /// The integrand, with its rounding bound.
    pub(super) fn value(&self, node: Node<R>) -> R {
        self.summand.value(Node { ln_weight: node.ln_weight - self.level, ..node })
    }

    pub(super) fn densities(&self, scan: &Scan<'_, R>) -> [LnDensity<'_>; 2] {
        [0, 1].map(|side| {
            let parts = self.layout.members[side].map(View::parts::<f64>).unwrap_or_default();
            LnDensity::new(
                &scan.piece.present[side].iter().map(|&index| parts[index]).collect::<Vec<_>>(),
            )
        })
    }

    pub(super) fn one_by_one(
        &self,
        scan: &Scan<'_, R>,
        v: &[f64],
        mass_factor: Option<f64>,
        values: &mut [f64],
    ) {
        for (index, &at) in v.iter().enumerate() {
            let site = match scan.ray.chart {
                Chart::Counts => (scan.ray.count(at), R::zero()),
                _ => scan.ray.site(at),
            };
            let node = self.probe.at(scan.piece, site);
            values[index] = self.value(node).to_f64();
            for (side, ln) in [node.ln_p, node.ln_q].into_iter().enumerate() {
                if let Some(factor) = mass_factor {
                    let ln_mass = (ln + node.ln_weight).to_f64();
                    values[(side + 1) * v.len() + index] = factor * ln_mass.exp();
                }
            }
        }
    }

    pub(super) fn on_lanes(
        &self,
        scan: &Scan<'_, R>,
        densities: &[LnDensity<'_>; 2],
        all: &[f64],
        mass_factor: Option<f64>,
        values: &mut [f64],
    ) {
        let (ray, level) = (scan.ray, self.level.to_f64());
        let mut buffers = [[0.0; BLOCK]; 5];
        for (block, v) in all.chunks(BLOCK).enumerate() {
            let [offsets, ln_distances, ln_weights, ln_p, ln_q] =
                buffers.each_mut().map(|buffer| &mut buffer[..v.len()]);
            if ray.chart == Chart::Counts {
                offsets
                    .iter_mut()
                    .zip(v)
                    .for_each(|(offset, steps)| *offset = steps.copysign(ray.spread));
                ln_weights.fill(-level);
            } else {
                dispatch(Placing { ray, v, level, offsets, ln_distances, ln_weights });
            }
            let ln_distances =
                matches!(ray.chart, Chart::Logarithmic { .. }).then_some(&*ln_distances);
            let x = Sites { origin: ray.origin(), offsets, ln_distances };
            densities[0].ln_at(x, ln_p);
            densities[1].ln_at(x, ln_q);
            let rows = values.chunks_mut(all.len()).map(|row| &mut row[block * BLOCK..][..v.len()]);
            for (row, ln_density) in rows.zip([None, Some(&*ln_p), Some(&*ln_q)]) {
                match ln_density.zip(mass_factor) {
                    Some((ln_density, factor)) => {
                        dispatch(Masses { ln_density, ln_weights, level, factor, row })
                    }
                    None => self.summand.values(Nodes { ln_p, ln_q, ln_weights, x }, row),
                }
            }
        }
    }
}

struct Masses<'a> {
    ln_density: &'a [f64],
    ln_weights: &'a [f64],
    level: f64,
    factor: f64,
    row: &'a mut [f64],
}

impl Kernel for Masses<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for start in (0..self.row.len()).step_by(L::LEN) {
            let ln = L::load(&self.ln_density[start..]) + L::load(&self.ln_weights[start..]);
            ((ln + self.level).exp() * self.factor).store(&mut self.row[start..]);
        }
    }
}
