//! The closed forms of divergences within one family, for many pairs at once on SIMD lanes.
//!
//! Every kind is reduced to KL, so that a family needs only that one kernel.

use mutua_core::Tolerance;
use mutua_densities::{Formulas, MembersView, Operand, Pooling, Precision, View};
use mutua_numerics::{Numbers, Real, Tracked};
use smallvec::SmallVec;

use crate::{Divergence, Kind, Route};

/// With more parameters than this, eight members at once no longer fit in the cache.
const MAX_WIDTH: usize = 4096;
const UNKNOWN: Tracked = Tracked { value: f64::NAN, error: f64::NAN };

/// The parameters of some members, by column. A column of one number serves for all of them.
pub(crate) type Columns<'a> = &'a [&'a [f64]];

/// One kind of divergence in one family.
pub(crate) struct ClosedForm<'a> {
    like: View<'a>,
    formulas: Formulas<'a, Tracked>,
    kind: Kind,
    tolerance: Tolerance,
    /// The relative error of the parameters.
    rounding: f64,
    supports_move: bool,
}

/// Whether a row's numbers miss a probability that it has, so that no kernel can be trusted with it.
pub(crate) fn underflows(members: MembersView<'_>, row: usize) -> bool {
    members.original(row).and_then(View::as_categorical).is_some_and(|label| label.underflows())
}

/// Whether both are of one and the same family, and may be compared by its formulas.
pub(crate) fn share_formulas([p, q]: [MembersView<'_>; 2], divergence: Divergence) -> bool {
    divergence.route() == Route::Auto
        && p.is_one_family()
        && q.is_one_family()
        && p.like().is_same_family(q.like())
}

/// The columns of `count` numbers each that stand one after another in `numbers`.
pub(crate) fn split(numbers: &[f64], count: usize) -> SmallVec<[&[f64]; 8]> {
    numbers.chunks(count.max(1)).collect()
}

impl<'a> ClosedForm<'a> {
    pub(crate) fn new(sides: [MembersView<'a>; 2], divergence: Divergence) -> Option<Self> {
        let like = sides[0].like();
        if !(share_formulas(sides, divergence) && sides[0].width() <= MAX_WIDTH) {
            return None;
        }
        let (formulas, pooling) = (Tracked::formulas(like), like.facts().pooling);
        // The natural parameters of a normal vector lose more digits than its own formula does.
        let is_exponential =
            || pooling != Pooling::MultivariateNormal && formulas.natural().is_some();
        let kind = match divergence.kind() {
            Kind::Renyi(1.0) => Kind::Kl,
            kind => kind,
        };
        let is_closed = match kind {
            Kind::Kl | Kind::Jeffreys => true,
            Kind::CrossEntropy => formulas.entropy().is_some(),
            Kind::Hellinger | Kind::Bhattacharyya => is_exponential(),
            Kind::Renyi(order) => order > 0.0 && order.is_finite() && is_exponential(),
            Kind::JensenShannon | Kind::TotalVariation => pooling == Pooling::Categorical,
            _ => false,
        };
        let (tolerance, rounding) = (divergence.tolerance(), sides[0].rounding());
        let supports_move = !like.has_fixed_support();
        (is_closed && like.has_closed_kl()).then_some(Self {
            like,
            formulas,
            kind,
            tolerance,
            rounding,
            supports_move,
        })
    }

    /// Whether a value meets the tolerance. An infinity is sure only where the formula has compared
    /// two supports, which leaves it no error; any other may come from an underflow.
    #[inline]
    pub(crate) fn accepts(&self, value: f64, error: f64) -> bool {
        (error < self.tolerance.relative() * value.abs()) & (value.is_finite() | self.supports_move)
    }

    /// Writes the divergence of each pair, and a bound on its error. Either may be NaN. It is true if
    /// all are known to be [accepted](Self::accepts).
    pub(crate) fn evaluate(
        &self,
        p: Columns<'_>,
        q: Columns<'_>,
        values: &mut [f64],
        errors: &mut [f64],
    ) -> bool {
        let (count, pair) = (values.len(), [p, q].map(|columns| self.operand(columns)));
        if self.kind == Kind::Kl {
            return self.like.bounded_kls(pair, self.tolerance.relative(), [values, errors]);
        }
        let found = match self.kind {
            Kind::Jeffreys => {
                combine(self.kls(pair, count), self.kls([pair[1], pair[0]], count), |a, b| a + b)
            }
            Kind::CrossEntropy => {
                let entropy = |at| self.member(p, at).entropy().unwrap_or(UNKNOWN);
                combine(self.kls(pair, count), (0..count).map(entropy).collect(), |a, b| a + b)
            }
            Kind::TotalVariation => (0..count).map(|at| self.total_variation(p, q, at)).collect(),
            Kind::JensenShannon => self.jensen_shannon(pair, count),
            Kind::Renyi(order) => {
                let factor = Tracked::constant(order).complement().recip();
                self.chernoff(pair, order, count).into_iter().map(|it| it * factor).collect()
            }
            Kind::Hellinger => {
                self.chernoff(pair, 0.5, count).into_iter().map(|it| -(-it).exp_m1()).collect()
            }
            _ => self.chernoff(pair, 0.5, count),
        };
        for ((value, error), found) in values.iter_mut().zip(errors).zip(found) {
            (*value, *error) = (found.value, found.error);
        }
        false
    }

    fn operand<'c>(&self, columns: Columns<'c>) -> Operand<'c> {
        Operand { rounding: self.rounding, ..Operand::exact(columns) }
    }

    fn entry(&self, column: &[f64], at: usize) -> Tracked {
        let value = column[at.min(column.len() - 1)];
        Tracked { value, error: self.rounding * value.abs() }
    }

    fn member(&self, columns: Columns<'_>, at: usize) -> Formulas<'a, Tracked> {
        self.formulas
            .at(&columns.iter().map(|column| self.entry(column, at)).collect::<Numbers<_>>())
    }

    fn kls(&self, pair: [Operand<'_>; 2], count: usize) -> Vec<Tracked> {
        let (mut values, mut errors) = (vec![0.0; count], vec![0.0; count]);
        // Half of the tolerance is left for what is made of them.
        self.like.bounded_kls(pair, 0.5 * self.tolerance.relative(), [&mut values, &mut errors]);
        values.into_iter().zip(errors).map(|(value, error)| Tracked { value, error }).collect()
    }

    fn total_variation(&self, p: Columns<'_>, q: Columns<'_>, at: usize) -> Tracked {
        let gaps = p.iter().zip(q).map(|(p, q)| (self.entry(p, at) - self.entry(q, at)).abs());
        (gaps.fold(Tracked::zero(), |sum, gap| sum + gap) * 0.5).min(Tracked::one())
    }

    /// The mean of two categoricals is one too.
    fn jensen_shannon(&self, [p, q]: [Operand<'_>; 2], count: usize) -> Vec<Tracked> {
        let mut means = Vec::with_capacity(count * p.columns.len());
        for (p, q) in p.columns.iter().zip(q.columns) {
            means.extend(
                (0..count).map(|at| 0.5 * (self.entry(p, at).value + self.entry(q, at).value)),
            );
        }
        let means = split(&means, count);
        let mean = Operand { rounding: self.rounding + f64::EPSILON, ..Operand::exact(&means) };
        let half_sum = |a: Tracked, b: Tracked| ((a + b) * 0.5).min(Tracked::ln_2());
        combine(self.kls([p, mean], count), self.kls([q, mean], count), half_sum)
    }

    /// `−ln ∫ pᵅ q¹⁻ᵅ = α KL(m ‖ p) + (1 − α) KL(m ‖ q)`, where `θₘ = α θₚ + (1 − α) θ_q`.
    fn chernoff(&self, [p, q]: [Operand<'_>; 2], order: f64, count: usize) -> Vec<Tracked> {
        let natural = |side: Operand<'_>, at| self.member(side.columns, at).natural();
        let single = [p, q].map(|side| natural(side, 0).filter(|_| side.columns[0].len() == 1));
        let between = |at: usize| {
            let mut mixed = single[0].clone().or_else(|| natural(p, at))?;
            for (mixed, q) in mixed.iter_mut().zip(single[1].clone().or_else(|| natural(q, at))?) {
                *mixed = (*mixed - q) * order + q;
            }
            // On the boundary of a family, such as at a probability of 0, θ is infinite.
            mixed.iter().all(|entry| entry.value.is_finite()).then_some(())?;
            self.formulas.with_natural(&mixed)
        };
        let numbers = count * p.columns.len();
        let (mut values, mut errors) = (vec![f64::NAN; numbers], vec![f64::NAN; numbers]);
        for (at, member) in (0..count).filter_map(|at| Some((at, between(at)?))) {
            for (k, entry) in member.parameters().iter().enumerate() {
                (values[k * count + at], errors[k * count + at]) = (entry.value, entry.error);
            }
        }
        let (columns, errors) = (split(&values, count), split(&errors, count));
        let between = Operand { columns: &columns, errors: &errors, rounding: 0.0 };
        let rest = Tracked::constant(order).complement();
        let weighted = |a: Tracked, b: Tracked| a * order + b * rest;
        combine(self.kls([between, p], count), self.kls([between, q], count), weighted)
    }
}

fn combine(
    mut first: Vec<Tracked>,
    second: Vec<Tracked>,
    rule: impl Fn(Tracked, Tracked) -> Tracked,
) -> Vec<Tracked> {
    first.iter_mut().zip(second).for_each(|(first, second)| *first = rule(*first, second));
    first
}
