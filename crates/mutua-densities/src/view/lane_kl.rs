//! The closed KL of a built-in univariate family, for many pairs at once on SIMD lanes.

use mutua_numerics::{Kernel, Lanes, Real, Tracked, dispatch};

use super::View;
use crate::Family;
use crate::univariate::with_univariate_families;

const MOST_PARAMETERS: usize = 3;
/// How many pairs are packed at a time.
const BATCH: usize = 32;

/// A member's parameters, padded.
pub type LaneParameters = [f64; MOST_PARAMETERS];

/// A family's [`kl_formula`](Family::kl_formula), with its rounding bound.
#[derive(Clone, Copy)]
pub struct LaneKl<'a>(&'a dyn OfBatch);

/// Pairs of members, one parameter after another, and their divergences.
#[derive(Default)]
struct Batch {
    count: usize,
    p: [[f64; BATCH]; MOST_PARAMETERS],
    q: [[f64; BATCH]; MOST_PARAMETERS],
    values: [f64; BATCH],
    errors: [f64; BATCH],
}

impl<'a> LaneKl<'a> {
    /// The formula of the family of `member`, if that is built in and univariate, and has one.
    pub fn of(member: View<'a>) -> Option<Self> {
        fn of_family<'a, F: Family>(member: View<'a>) -> Option<LaneKl<'a>> {
            let member = member.downcast_ref::<F>()?;
            let parameters = member.parameters();
            member.kl_formula(&parameters, &parameters)?;
            (parameters.len() <= MOST_PARAMETERS).then_some(LaneKl(member))
        }
        macro_rules! first_that_fits {
            ([$($type:ident)+] []) => { None$(.or_else(|| of_family::<crate::$type>(member)))+ };
        }
        with_univariate_families!(first_that_fits, [])
    }

    /// The parameters of a member of the family.
    pub fn parameters(member: &impl Family) -> LaneParameters {
        let parameters = member.parameters();
        std::array::from_fn(|k| parameters.get(k).copied().unwrap_or_default())
    }

    /// Appends KL(p ‖ q) for each pair `[p, q]`. A value that is not finite says nothing.
    pub fn extend<'p>(
        self,
        found: &mut Vec<Tracked>,
        mut pairs: impl Iterator<Item = [&'p LaneParameters; 2]>,
    ) {
        let mut batch = Batch::default();
        loop {
            batch.count = 0;
            for (place, [p, q]) in (0..BATCH).zip(&mut pairs) {
                for k in 0..MOST_PARAMETERS {
                    (batch.p[k][place], batch.q[k][place]) = (p[k], q[k]);
                }
                batch.count = place + 1;
            }
            if batch.count == 0 {
                return;
            }
            // Spare lanes repeat a pair, since zeros would take the slow branches.
            for entries in batch.p.iter_mut().chain(&mut batch.q).filter(|_| batch.count < BATCH) {
                let first = entries[0];
                entries[batch.count..].fill(first);
            }
            self.0.evaluate(&mut batch);
            let both = batch.values.iter().zip(&batch.errors).take(batch.count);
            found.extend(both.map(|(&value, &error)| Tracked { value, error }));
        }
    }
}

trait OfBatch: Sync {
    fn evaluate(&self, batch: &mut Batch);
}

impl<F: Family> OfBatch for F {
    fn evaluate(&self, batch: &mut Batch) {
        dispatch(Evaluation { family: self, batch });
    }
}

struct Evaluation<'a, F> {
    family: &'a F,
    batch: &'a mut Batch,
}

impl<F: Family> Kernel for Evaluation<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { family, batch } = self;
        for at in (0..batch.count).step_by(L::LEN) {
            let [mut p, mut q] = [[Tracked::<L>::zero(); MOST_PARAMETERS]; 2];
            for k in 0..MOST_PARAMETERS {
                (p[k].value, q[k].value) = (L::load(&batch.p[k][at..]), L::load(&batch.q[k][at..]));
            }
            let kl = family.kl_formula(&p, &q).unwrap_or(Real::constant(f64::NAN));
            kl.value.store(&mut batch.values[at..]);
            kl.error.store(&mut batch.errors[at..]);
        }
    }
}
