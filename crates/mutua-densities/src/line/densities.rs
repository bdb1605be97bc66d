//! The logarithm of a weighted sum of densities, on lanes and one point at a time.

use mutua_numerics::{Kernel, Lanes, dispatch};
use smallvec::SmallVec;

use crate::{Precision, Prepared, Site, Sites, View};

/// How many sites a mixture is evaluated at in one go.
const BLOCK: usize = 128;

/// The log-density of a univariate member or mixture, ready for batches of sites.
#[derive(Debug, Clone)]
pub struct LnDensity<'a> {
    parts: SmallVec<[Prepared<'a>; 1]>,
}

impl<'a> LnDensity<'a> {
    /// The sum of these members, each times its weight.
    pub fn new(parts: impl IntoIterator<Item = (f64, View<'a>)>) -> Self {
        Self {
            parts: parts.into_iter().map(|(weight, part)| Prepared::new(part, weight)).collect(),
        }
    }

    /// The size of the largest constant that is added to a kernel, which bounds its rounding.
    pub fn largest_shift(&self) -> f64 {
        self.parts.iter().fold(0.0, |largest, part| part.shift.abs().max(largest))
    }

    /// Writes the logarithm at each site. They must be in the support of every part.
    pub fn ln_at(&self, sites: Sites<'_>, values: &mut [f64]) {
        match &self.parts[..] {
            [] => values.fill(f64::NEG_INFINITY),
            [only] => only.ln_at(sites, values),
            parts => {
                let stride = values.len().min(BLOCK).next_multiple_of(8);
                let mut terms = SmallVec::<[f64; 8 * BLOCK]>::from_elem(0.0, stride * parts.len());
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
        }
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

    /// The logarithm of the sum of the `present` parts.
    pub(super) fn ln_at(&self, present: &[usize], x: Site<R>) -> R {
        let terms: SmallVec<[R; 8]> =
            present.iter().map(|&i| self.parts[i].0 + self.parts[i].1(x)).collect();
        let nothing = R::constant(f64::NEG_INFINITY);
        if let [only] = terms[..] {
            return only;
        }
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
