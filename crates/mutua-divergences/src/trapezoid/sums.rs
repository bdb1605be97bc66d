//! The sums of the trapezoid rule, and the spectrum that they reveal.

use mutua_numerics::{Kernel, Lanes, dispatch};
use mutua_quadrature::eighths_of_spectrum;

use crate::integrand::{Integrand, unless_underflowing};

/// Nodes come in runs of this many, and the sums keep them apart by their place in a run.
pub(super) const RUN: usize = 8;

/// What is integrated.
#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// `p ln(p/q)`, which costs least but cancels when KL is small.
    PlainKl,
    NonNegative(Integrand<'a>),
}

#[derive(Default)]
pub(super) struct Sums {
    by_place: [f64; RUN],
    /// The sum of the absolute values.
    pub(super) magnitude: f64,
    /// A bound on what lies past the first and the last node.
    pub(super) beyond: f64,
}

impl Sums {
    /// Adds whole runs of nodes, and leaves their terms in `ln_weights`.
    #[inline]
    pub(super) fn add(
        &mut self,
        form: Form<'_>,
        [ln_p, ln_q]: [&[f64]; 2],
        ln_weights: &mut [f64],
    ) {
        dispatch(Adding { sums: self, form, ln_p, ln_q, terms: ln_weights });
    }

    /// Notes the last two terms at one end, past which the terms fall ever faster.
    pub(super) fn end_with(&mut self, last: f64, before: f64) {
        let (last, before) = (last.abs(), before.abs());
        self.beyond +=
            if last <= 0.5 * before { last + 1e-3 * before } else { 32.0 * (last + before) };
    }

    pub(super) fn value(&self) -> f64 {
        self.by_place.iter().sum()
    }

    /// The amplitude at half the frequency of the nodes. Its phase may hide it, so it is taken to be
    /// no less than the amplitudes at 2/8 and 3/8 of that frequency foretell.
    #[inline]
    pub(super) fn edge(&self) -> f64 {
        let [_, second, third, fourth] = eighths_of_spectrum(self.by_place, 0.0);
        if fourth.is_nan() { fourth } else { fourth.max(third * (third / second).min(1.0)) }
    }

    /// Takes in the sums on the nodes halfway between, and returns how much the value changes.
    pub(super) fn interleave(&mut self, between: &Self) -> f64 {
        let change = 0.5 * (between.value() - self.value()).abs();
        self.by_place = std::array::from_fn(|j| 0.5 * (self.by_place[j] + between.by_place[j]));
        change
    }
}

struct Adding<'a> {
    sums: &'a mut Sums,
    form: Form<'a>,
    ln_p: &'a [f64],
    ln_q: &'a [f64],
    terms: &'a mut [f64],
}

impl Kernel for Adding<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { sums, form, ln_p, ln_q, terms } = self;
        let mut magnitude = L::zero();
        for place in (0..RUN).step_by(L::LEN) {
            let mut sum = L::load(&sums.by_place[place..]);
            for at in (place..terms.len()).step_by(RUN) {
                let (ln_p, ln_q, ln_weight) =
                    (L::load(&ln_p[at..]), L::load(&ln_q[at..]), L::load(&terms[at..]));
                let term = match form {
                    Form::PlainKl => {
                        let mass = (ln_p + ln_weight).exp();
                        let term = L::select(mass.is_zero(), mass, mass * (ln_p - ln_q));
                        // The nodes are far apart out there, so the warning must come early.
                        unless_underflowing(term, ln_p + ln_weight, ln_p - ln_q, 1e40)
                    }
                    Form::NonNegative(integrand) => integrand.weighted(ln_p, ln_q, ln_weight),
                };
                term.store(&mut terms[at..]);
                (sum, magnitude) = (sum + term, magnitude + term.abs());
            }
            sum.store(&mut sums.by_place[place..]);
        }
        sums.magnitude += magnitude.sum();
    }
}
