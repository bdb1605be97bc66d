//! KL in any exponential family, from its natural and expectation parameters.

use std::iter::repeat_n;

use mutua_densities::{Formulas, Operand, Precision, Role, View};
use mutua_numerics::{Accurate, Numbers, Real, Tracked, Wide};

use super::{Care, Embedder, Embedding, Side, Terms, mean, sample};
use crate::pairwise::operands::Operands;
use crate::rowwise::closed::split;

/// A thorough embedding finds features again if their relative error is above this, which is the
/// tightest tolerance that a product serves.
const COARSE: f64 = 1e-13;

pub(super) fn embedder<'a>(all: &'a Operands<'a>) -> Option<Box<dyn Embedder + 'a>> {
    let (like, formulas) = (all.like(), Tracked::<f64>::formulas(all.like()));
    formulas.expectation().filter(|_| like.has_fixed_support() && like.has_closed_kl())?;
    let roles = like.signature().into_iter().flat_map(|it| repeat_n(it.role, it.space.width()));
    Some(Box::new(Exponential { all, width: formulas.natural()?.len(), roles: roles.collect() }))
}

struct Exponential<'a> {
    all: &'a Operands<'a>,
    width: usize,
    /// That of each entry of the parameters.
    roles: Vec<Role>,
}

impl Embedder for Exponential<'_> {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        let (all, like) = (self.all, self.all.like());
        let centre = like.with_parameters(&mean(sample(rows).map(|row| all.parameters(row))));
        let centre = centre.unwrap_or_else(|_| all.member(rows[rows.len() / 2]).view().to_owned());
        let parameters = centre.view().parameters();
        // Shifting every member alike changes no divergence, and keeps θ and η from cancelling.
        let shift =
            |(&value, &role): (&f64, &Role)| if role == Role::Location { value } else { 0.0 };
        let origin: Numbers = parameters.iter().zip(&self.roles).map(shift).collect();
        let mut about = About {
            all,
            centre: parameters,
            quick: Centre::new(like, centre.view(), &origin),
            thorough: (care == Care::Thorough).then(|| Centre::new(like, centre.view(), &origin)),
            weights: vec![1.0; self.width],
        };
        about.balance(rows);
        Box::new(about)
    }
}

struct About<'a> {
    all: &'a Operands<'a>,
    centre: Numbers,
    quick: Centre<'a, Tracked>,
    thorough: Option<Centre<'a, Tracked<Wide>>>,
    /// In a norm, a row's features are multiplied by these and a column's divided, which leaves
    /// their product as it is and takes away their units.
    weights: Vec<f64>,
}

/// The centre's parameters in three forms, after a shift.
struct Centre<'a, R> {
    origin: Numbers,
    formulas: Formulas<'a, R>,
    natural: Numbers<R>,
    expectation: Numbers<R>,
}

fn shifted<R: Real>(parameters: impl Iterator<Item = R>, origin: &[f64]) -> Numbers<R> {
    let mut shifted = Numbers::new();
    for (own, &origin) in parameters.zip(origin) {
        shifted.push(if origin == 0.0 { own } else { own - origin });
    }
    shifted
}

impl<'a, R: Precision> Centre<'a, R> {
    fn new(like: View<'a>, centre: View<'_>, origin: &[f64]) -> Self {
        let parameters = shifted(R::formulas(centre).parameters().iter().copied(), origin);
        let formulas = R::formulas(like).at(&parameters);
        let [natural, expectation] =
            [formulas.natural(), formulas.expectation()].map(Option::unwrap_or_default);
        Self { origin: origin.into(), formulas, natural, expectation }
    }

    /// Writes the features of a member, and returns its terms. Its `offset` may be known already.
    fn embed(
        &self,
        parameters: impl Iterator<Item = R>,
        side: Side,
        offset: Option<R>,
        weights: &[f64],
        features: &mut [f64],
    ) -> Option<Terms> {
        let (own, centre) = (self.formulas.at(&shifted(parameters, &self.origin)), &self.formulas);
        let (offset, from, to) = match side {
            Side::Row => {
                (offset.or_else(|| own.kl(centre))?, &self.expectation, &own.expectation()?)
            }
            Side::Column => (offset.or_else(|| centre.kl(&own))?, &own.natural()?, &self.natural),
        };
        let (mut size, mut slack) = (0.0, 0.0);
        for (k, (feature, &weight)) in features.iter_mut().zip(weights).enumerate() {
            let Accurate { value, error, .. } = (*to.get(k)? - *from.get(k)?).accurate();
            let weight = if side == Side::Row { weight } else { weight.recip() };
            (*feature, size, slack) =
                (value, size + (value * weight).powi(2), slack + (error * weight).powi(2));
        }
        let Accurate { value: offset, error, .. } = offset.accurate();
        (offset + size).is_finite().then_some(Terms {
            offset,
            size: size.sqrt(),
            slack: slack.sqrt(),
            error,
        })
    }
}

impl About<'_> {
    fn quickly(
        &self,
        parameters: impl Iterator<Item = f64>,
        side: Side,
        offset: Tracked,
        features: &mut [f64],
    ) -> Option<Terms> {
        let rounded = |x: f64| Tracked::uncertain(x, self.all.rows.rounding() * x.abs());
        self.quick.embed(parameters.map(rounded), side, Some(offset), &self.weights, features)
    }

    /// Sets the weights so that each feature has the same typical size on both sides.
    fn balance(&mut self, rows: &[usize]) {
        let mut sums = vec![(0.0, 0.0); self.width()];
        for row in sample(rows) {
            let [of_row, of_column] = [Side::Row, Side::Column].map(|side| {
                let mut features = vec![0.0; self.width()];
                self.quickly(
                    self.all.parameters(row).into_iter(),
                    side,
                    Tracked::zero(),
                    &mut features,
                );
                features
            });
            for ((sum, count), ratio) in sums
                .iter_mut()
                .zip(of_column.iter().zip(of_row).map(|(a, b)| a.abs().ln() - b.abs().ln()))
            {
                if ratio.is_finite() {
                    (*sum, *count) = (*sum + ratio, *count + 1.0);
                }
            }
        }
        self.weights =
            sums.into_iter().map(|(sum, count)| (0.5 * sum / f64::max(count, 1.0)).exp()).collect();
    }
}

impl Embedding for About<'_> {
    fn width(&self) -> usize {
        self.weights.len()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        let (count, gathered) = (members.len(), self.all.gather(members.iter().copied()));
        let (own, centre) = (split(&gathered, count), split(&self.centre, 1));
        let pair = if side == Side::Row { [&own, &centre] } else { [&centre, &own] };
        let rounding = self.all.rows.rounding();
        let pair = pair.map(|columns| Operand { rounding, ..Operand::exact(columns) });
        let (mut offsets, mut errors) = (vec![0.0; count], vec![0.0; count]);
        self.all.like().bounded_kls(pair, 0.1 * COARSE, [&mut offsets, &mut errors]);
        for (at, (features, terms)) in features.chunks_mut(self.width()).zip(terms).enumerate() {
            let offset = Tracked { value: offsets[at], error: errors[at] };
            let mut found =
                self.quickly(own.iter().map(|column| column[at]), side, offset, features);
            let fine = |terms: Terms| {
                terms.slack <= COARSE * terms.size && terms.error <= 10.0 * COARSE * terms.offset
            };
            if let Some(thorough) = self.thorough.as_ref().filter(|_| !found.is_some_and(fine)) {
                let member = self.all.member(members[at]);
                let precise = Precision::formulas(member.view());
                found = thorough.embed(
                    precise.parameters().iter().copied(),
                    side,
                    None,
                    &self.weights,
                    features,
                );
            }
            *terms = found.unwrap_or(Terms::UNKNOWN);
        }
    }
}
