//! Mixtures of normals on even nodes, by fast Gaussian gridding: each value of a density follows
//! from the one before by two products, and needs no exponential.

use std::f64::consts::TAU;

use mutua_densities::Normal;
use mutua_densities::Sites;
use mutua_numerics::{Kernel, Lanes, Mask, dispatch};
use mutua_quadrature::trapezoid::{Convergence, Found, Nodes, Sums, Trapezoid};

use super::terms::{Form, with_buffers};
use super::{ROUNDING, Task};

/// The rounding that a batch of products gathers. It grows with the square of their number.
const DRIFT: f64 = 100.0 * ROUNDING;
/// How many sds either side of a mean hold all but 1e-16 of the mass.
const COVERED: f64 = 8.3;
/// How many sds either side of a mean are added, short of underflow.
const FELT: f64 = 36.0;
/// A sum below this may lack a component that was left out.
const FAINT: f64 = 1e-260;
/// The nodes that advance together.
const RUN: usize = 8;

struct Component {
    /// Its distance from the origin.
    mean: f64,
    inverse_sd: f64,
    height: f64,
}

/// The integral, if it has the logarithm of a sum, and all parts are normal and of like sd.
pub(super) fn integrate(task: &Task<'_, '_>) -> Option<(Found, f64)> {
    let (pair, form) = (task.pair, task.form);
    if !task.is_mixed() || task.tolerance.relative() < 30.0 * DRIFT {
        return None;
    }
    let (origin, mut components) =
        (pair.outlines[0].bulk.centre, Vec::with_capacity(pair.parts.len()));
    let (mut range, mut narrowest) = ([0.0_f64; 2], f64::INFINITY);
    for (index, &(weight, part)) in pair.parts.iter().enumerate() {
        part.downcast_ref::<Normal>()?;
        let (mean, sd) =
            (pair.outlines[index].bulk.centre - origin, pair.outlines[index].bulk.spread);
        if index < pair.covered(form).len() {
            range = [range[0].min(mean - COVERED * sd), range[1].max(mean + COVERED * sd)];
        }
        narrowest = narrowest.min(sd);
        components.push(Component {
            mean,
            inverse_sd: sd.recip(),
            height: weight / (sd * TAU.sqrt()),
        });
    }
    // A run of eight steps must be short enough for its factor of growth not to overflow.
    let rule =
        Trapezoid::even(range, 0.19 * narrowest).filter(|_| (1e-9..1e9).contains(&narrowest))?;
    let (of_p, of_q) = components.split_at(pair.split);
    // A drift of the densities is shared by many nodes, so it does not cancel as rounding does.
    let rounding = if matches!(form, Form::PlainKl) { DRIFT } else { 16.0 * DRIFT };
    let (allowed, mut densities) = (|found: &Found| task.allowed(rounding, found.value), None);
    let found = with_buffers(|buffers| {
        rule.integrate(Convergence::Unknown, &allowed, &mut |nodes, sums| {
            let [offsets, _, terms, p, q] = buffers.first(nodes.z.len());
            if !dispatch(Gridding { nodes, sides: [of_p, of_q], values: [p, q], form, terms, sums })
            {
                // Too far from every component for products, but not for logarithms.
                let [of_p, of_q] = densities.get_or_insert_with(|| task.densities());
                offsets
                    .iter_mut()
                    .zip(nodes.z)
                    .for_each(|(x, z)| *x = nodes.start + nodes.scale * z);
                of_p.ln_at(Sites { origin, offsets, ln_distances: None }, p);
                of_q.ln_at(Sites { origin, offsets, ln_distances: None }, q);
            } else if matches!(form, Form::PlainKl) {
                return;
            }
            terms.fill(0.0);
            form.add([p, q], terms, sums);
        })
    });
    Some((found?, rounding))
}

/// Adds the terms of plain KL to the sums; for another form, writes both log-densities. It is false
/// if a density is too faint.
struct Gridding<'a> {
    nodes: Nodes<'a>,
    sides: [&'a [Component]; 2],
    values: [&'a mut [f64]; 2],
    form: Form<'a>,
    terms: &'a mut [f64],
    sums: &'a mut Sums,
}

impl Kernel for Gridding<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self) -> bool {
        let Self { nodes, sides, values: [p, q], form, terms, sums } = self;
        let is_plain = matches!(form, Form::PlainKl);
        // Where p is a factor of the integrand, its far tails do not matter.
        add_components::<L>(nodes, sides[0], if is_plain { COVERED + 1.0 } else { FELT }, p);
        add_components::<L>(nodes, sides[1], FELT, q);
        let (mut least, mut mass) = (L::constant(f64::INFINITY), L::zero());
        for at in (0..terms.len()).step_by(L::LEN) {
            let (of_p, of_q) = (L::load(&p[at..]), L::load(&q[at..]));
            let ratio = (of_p / of_q.max(L::constant(FAINT))).max(L::constant(FAINT));
            if is_plain {
                (least, mass) = (least.min(of_q), mass + of_p);
                (of_p * ratio.ln()).store(&mut terms[at..]);
            } else {
                least = least.min(of_p).min(of_q);
                of_p.max(L::constant(FAINT)).ln().store(&mut p[at..]);
                of_q.max(L::constant(FAINT)).ln().store(&mut q[at..]);
            }
        }
        let is_clear = !least.below(FAINT).any();
        if is_plain && is_clear {
            sums.add(terms);
            sums.controls[0] += mass.sum();
        }
        is_clear
    }
}

/// Writes the sum of the `components`, each as far as `reach` sds from its mean.
#[inline(always)]
fn add_components<L: Lanes>(
    nodes: Nodes<'_>,
    components: &[Component],
    reach: f64,
    values: &mut [f64],
) {
    values.fill(0.0);
    let runs = values.as_chunks_mut::<RUN>().0;
    for &Component { mean, inverse_sd, height } in components {
        let (start, step) = ((nodes.start - mean) * inverse_sd, nodes.scale * inverse_sd);
        let (stride, per_sd) = (RUN as f64 * step, (RUN as f64 * step).recip());
        let to = (((reach - start) * per_sd + 1.0) as usize).min(runs.len());
        let from = (((-reach - start) * per_sd) as usize).min(to);
        if from == to {
            continue;
        }
        let bend = L::constant(-stride * stride).exp();
        for place in (0..RUN).step_by(L::LEN) {
            let z = L::load(&nodes.z[from * RUN + place..]) * step + start;
            let mut density = (z.square() * -0.5).exp();
            let mut growth = ((z + 0.5 * stride) * -stride).exp();
            for run in &mut runs[from..to] {
                density
                    .mul_add(L::constant(height), L::load(&run[place..]))
                    .store(&mut run[place..]);
                (density, growth) = (density * growth, growth * bend);
            }
        }
    }
}
