//! The integrand and the masses of the densities, at a batch of nodes.

use std::cell::Cell;

use mutua_densities::Sites;
use mutua_densities::line::LnDensity;
use mutua_numerics::{Kernel, Lanes, dispatch};
use mutua_quadrature::trapezoid::{Sums, Trapezoid};

use crate::integrand::{Integrand, unless_underflowing};

/// What is integrated.
#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// `p ln(p/q)`, which costs least but cancels when KL is small.
    PlainKl,
    NonNegative(Integrand<'a>),
}

impl Form<'_> {
    /// Whether the nodes must hold the mass of `p`, or of both.
    pub(super) fn masses(self) -> usize {
        if matches!(self, Self::PlainKl) { 1 } else { 2 }
    }

    /// The error in this `value` from the `rounding` of the log-densities. A non-negative form is
    /// flat where they are equal, so it feels less: an error that all nodes share changes it only
    /// in proportion, and the others partly cancel.
    pub(super) fn noise(self, rounding: f64, value: f64) -> f64 {
        match self {
            Self::PlainKl => rounding * (1.0 + value.abs()),
            Self::NonNegative(_) => rounding * (0.125 * value.abs().sqrt() + 0.5 * value.abs()),
        }
    }

    /// The integrand, `p` and `q`, each times the weight.
    #[inline(always)]
    fn at<L: Lanes>(self, ln_p: L, ln_q: L, ln_weight: L) -> [L; 3] {
        let Self::NonNegative(integrand) = self else {
            let (mass, ratio) = ((ln_p + ln_weight).exp(), ln_p - ln_q);
            let term = L::select(mass.is_zero(), mass, mass * ratio);
            // The nodes are far apart out there, so the warning must come early.
            return [unless_underflowing(term, ln_p + ln_weight, ratio, 1e40), mass, L::zero()];
        };
        integrand.with_masses(ln_p, ln_q, ln_weight)
    }

    /// Adds whole runs of nodes, and leaves their terms in `ln_weights`.
    pub(super) fn add(self, logarithms: [&[f64]; 2], ln_weights: &mut [f64], sums: &mut Sums) {
        dispatch(Terms { form: self, logarithms, terms: ln_weights, masses: Masses::Summed(sums) });
    }
}

#[repr(align(64))]
pub(super) struct Buffers([[f64; Trapezoid::BATCH]; 5]);

impl Buffers {
    #[inline]
    pub(super) fn first(&mut self, count: usize) -> [&mut [f64]; 5] {
        let [a, b, c, d, e] = &mut self.0;
        [&mut a[..count], &mut b[..count], &mut c[..count], &mut d[..count], &mut e[..count]]
    }
}

/// Lends this thread's buffers. Clearing fresh ones would take a tenth of the time of an integral.
#[inline]
pub(super) fn with_buffers<T>(work: impl FnOnce(&mut Buffers) -> T) -> T {
    thread_local!(static BUFFERS: Cell<Option<Box<Buffers>>> = const { Cell::new(None) });
    let mut buffers = BUFFERS.take().unwrap_or_else(|| Box::new(Buffers([[0.0; _]; _])));
    let result = work(&mut buffers);
    BUFFERS.set(Some(buffers));
    result
}

/// Writes the integrand at each node, and then each density whose mass is checked.
pub(super) fn with_masses(
    origin: f64,
    offsets: &[f64],
    densities: &[LnDensity<'_>; 2],
    form: Form<'_>,
    buffers: &mut Buffers,
    values: &mut [f64],
) {
    let [ln_p, ln_q, ..] = buffers.first(offsets.len());
    densities[0].ln_at(Sites { origin, offsets, ln_distances: None }, ln_p);
    densities[1].ln_at(Sites { origin, offsets, ln_distances: None }, ln_q);
    let (terms, masses) = values.split_at_mut(offsets.len());
    terms.fill(0.0);
    dispatch(Terms { form, logarithms: [ln_p, ln_q], terms, masses: Masses::Written(masses) });
}

struct Terms<'a> {
    form: Form<'a>,
    logarithms: [&'a [f64]; 2],
    /// The logarithms of the weights, to be replaced.
    terms: &'a mut [f64],
    masses: Masses<'a>,
}

enum Masses<'a> {
    Summed(&'a mut Sums),
    Written(&'a mut [f64]),
}

impl Kernel for Terms<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        // The usual case gets a loop with no choices in it.
        match self {
            Self { form: Form::PlainKl, masses: Masses::Summed(sums), .. } => {
                Self { form: Form::PlainKl, masses: Masses::Summed(sums), ..self }.fill::<L>()
            }
            _ => self.fill::<L>(),
        }
    }
}

impl Terms<'_> {
    #[inline(always)]
    fn fill<L: Lanes>(self) {
        let Self { form, logarithms: [ln_p, ln_q], terms, mut masses } = self;
        let (count, mut totals) = (terms.len(), [L::zero(); 2]);
        for at in (0..count).step_by(L::LEN) {
            let [term, p, q] =
                form.at(L::load(&ln_p[at..]), L::load(&ln_q[at..]), L::load(&terms[at..]));
            term.store(&mut terms[at..]);
            totals = [totals[0] + p, totals[1] + q];
            if let Masses::Written(masses) = &mut masses {
                p.store(&mut masses[at..]);
                if masses.len() > count {
                    q.store(&mut masses[count + at..]);
                }
            }
        }
        if let Masses::Summed(sums) = masses {
            sums.add(terms);
            sums.controls[0] += totals[0].sum();
            sums.controls[1] += totals[1].sum();
        }
    }
}
