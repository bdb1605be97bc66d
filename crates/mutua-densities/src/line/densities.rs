//! The logarithm of a weighted sum of densities, on lanes and one point at a time.

use mutua_numerics::{Kernel, Lanes, dispatch};
use smallvec::SmallVec;

use crate::{Precision, Prepared, Site, Sites, View};

/// How many sites a mixture is evaluated at in one go.
const BLOCK: usize = 128;

/// The log-density of a univariate member or mixture, ready for batches of sites.
#[derive(Debug, Clone)]
pub struct LnDensity<'a>(Parts<'a>);

#[derive(Debug, Clone)]
enum Parts<'a> {
    One(Prepared<'a>),
    Many(Vec<Prepared<'a>>),
}

impl<'a> LnDensity<'a> {
    /// The sum of these members, each times its weight.
    #[inline]
    pub fn new(parts: &[(f64, View<'a>)]) -> Self {
        let prepare = |&(weight, part): &(f64, View<'a>)| Prepared::new(part, weight);
        Self(match parts {
            [only] => Parts::One(prepare(only)),
            _ => Parts::Many(parts.iter().map(prepare).collect()),
        })
    }

    /// The size of the largest constant that is added to a kernel, which bounds its rounding.
    #[inline]
    pub fn largest_shift(&self) -> f64 {
        match &self.0 {
            Parts::One(only) => only.shift.abs(),
            Parts::Many(parts) => parts.iter().fold(0.0, |most, part| part.shift.abs().max(most)),
        }
    }

    /// Writes the logarithm at each site. They must be in the support of every part.
    #[inline]
    pub fn ln_at(&self, sites: Sites<'_>, values: &mut [f64]) {
        match &self.0 {
            Parts::One(only) => only.ln_at(sites, values),
            Parts::Many(parts) => ln_sum(parts, sites, values),
        }
    }
}

fn ln_sum(parts: &[Prepared<'_>], sites: Sites<'_>, values: &mut [f64]) {
    if parts.is_empty() {
        return values.fill(f64::NEG_INFINITY);
    }
    let stride = values.len().min(BLOCK).next_multiple_of(8);
    let mut terms = vec![0.0; stride * parts.len()];
    for (block, values) in values.chunks_mut(BLOCK).enumerate() {
        let range = block * BLOCK..block * BLOCK + values.len();
        let offsets = &sites.offsets[range.clone()];
        let ln_distances = sites.ln_distances.map(|all| &all[range]);
        for (part, terms) in parts.iter().zip(terms.chunks_mut(stride)) {
            part.ln_at(Sites { offsets, ln_distances, ..sites }, terms);
        }
        dispatch(LnSum { terms: &terms, stride, values });
    }
}

struct LnSum<'a> {
    terms: &'a [f64],
    stride: usize,
    values: &'a mut [f64],
}

impl Kernel for LnSum<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for (block, values) in self.values.chunks_mut(L::LEN).enumerate() {
            let (mut largest, mut sum) = (L::constant(f64::MIN), L::zero());
            for terms in self.terms.chunks_exact(self.stride) {
                largest = largest.max(L::load(&terms[block * L::LEN..]));
            }
            for terms in self.terms.chunks_exact(self.stride) {
                sum += (L::load(&terms[block * L::LEN..]) - largest).exp();
            }
            (sum.ln() + largest).store_truncated(values);
        }
    }
}

type Function<'a, R> = Box<dyn Fn(Site<R>) -> R + 'a>;

/// The log-density of each part of a member, with a rounding bound.
pub(super) struct PreciseDensity<'a, R> {
    /// The logarithm of each weight, and each log-density.
    parts: Vec<(R, Function<'a, R>)>,
}

impl<'a, R: Precision> PreciseDensity<'a, R> {
    pub(super) fn new(member: Option<View<'a>>) -> Self {
        let prepare = |(weight, part): (R, View<'a>)| -> (R, Function<'a, R>) {
            (weight.ln(), Box::new(R::formulas(part).ln_density_function()))
        };
        Self { parts: member.into_iter().flat_map(View::parts).map(prepare).collect() }
    }

    /// The largest of the `present` parts, and by how many nats it leads the next.
    pub(super) fn leader(&self, present: &[usize], x: Site<R>) -> (usize, f64) {
        let (mut leader, mut top) = (0, [R::constant(f64::NEG_INFINITY); 2]);
        for &part in present {
            let term = self.ln_at(&[part], x);
            if top[0].less(term) {
                (leader, top) = (part, [term, top[0]]);
            } else {
                top[1] = top[1].max(term);
            }
        }
        (leader, (top[0] - top[1]).to_f64())
    }

    /// The logarithm of the sum of the `present` parts.
    pub(super) fn ln_at(&self, present: &[usize], x: Site<R>) -> R {
        let term = |&part: &usize| self.parts[part].0 + self.parts[part].1(x);
        if let [only] = present {
            return term(only);
        }
        let terms: SmallVec<[R; 8]> = present.iter().map(term).collect();
        let nothing = R::constant(f64::NEG_INFINITY);
        let largest = terms.iter().fold(nothing, |largest, &term| term.max(largest));
        if !nothing.less(largest) {
            return largest;
        }
        // Taking the largest as exact keeps its error from being counted three times.
        let level = largest.without_error();
        let mut felt = terms.iter().map(|&term| term - level).filter(|term| !term.below(-200.0));
        if felt.clone().count() == 1 {
            return felt.next().map_or(largest, |only| only + level);
        }
        felt.fold(R::zero(), |sum, term| sum + term.exp()).ln() + level
    }
}
