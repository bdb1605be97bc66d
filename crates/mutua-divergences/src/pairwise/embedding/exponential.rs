//! KL in any exponential family, from its natural and expectation parameters.

use std::iter::repeat_n;

use mutua_densities::internal::{LaneKl, LaneParameters, Precision};
use mutua_densities::{Family, Role};
use mutua_numerics::{Accurate, Numbers, Tracked, Wide};

use super::{Care, Embedder, Embedding, Side, Terms, mean, sample};
use crate::pairwise::lanes::LaneFormula;

/// A thorough embedding finds features again if their relative error is above this.
const COARSE: f64 = 1e-13;

pub(super) fn embedder<'a, F: Family>(
    members: &'a [&'a F],
    formula: Option<&'a LaneFormula<'a>>,
) -> Option<Box<dyn Embedder + 'a>> {
    let like = members[0];
    let parameters = like.precise_parameters::<Tracked>();
    like.kl_formula(&parameters, &parameters).and(like.expectation_parameters(&parameters))?;
    let width = like.natural_parameters(&parameters).filter(|_| like.has_fixed_support())?.len();
    let locations = like
        .signature()
        .into_iter()
        .flat_map(|it| repeat_n(it.role == Role::Location, it.space.width()));
    Some(Box::new(Members { members, formula, width, locations: locations.collect() }))
}

struct Members<'a, F> {
    members: &'a [&'a F],
    formula: Option<&'a LaneFormula<'a>>,
    width: usize,
    /// Which parameters shift the distribution.
    locations: Vec<bool>,
}

impl<F: Family> Embedder for Members<'_, F> {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        let like = self.members[rows[rows.len() / 2]];
        let centre =
            like.with_parameters(&mean(sample(rows).map(|row| self.members[row].parameters())));
        let centre = centre.as_ref().unwrap_or(like);
        // Shifting every member alike changes no divergence, and keeps θ and η from cancelling.
        let origin: Numbers = centre
            .parameters()
            .iter()
            .zip(&self.locations)
            .map(|(&value, &moves)| if moves { value } else { 0.0 })
            .collect();
        let mut about = About {
            members: self.members,
            formula: self.formula.map(|formula| (formula, LaneKl::parameters(centre))),
            quick: Centre::new(centre, &origin),
            thorough: (care == Care::Thorough).then(|| Centre::new(centre, &origin)),
            weights: vec![1.0; self.width],
        };
        about.balance(rows);
        Box::new(about)
    }
}

struct About<'a, F> {
    members: &'a [&'a F],
    /// A faster way to the offsets, with the centre's parameters.
    formula: Option<(&'a LaneFormula<'a>, LaneParameters)>,
    quick: Centre<Tracked>,
    thorough: Option<Centre<Tracked<Wide>>>,
    /// In a norm, a row's features are multiplied by these and a column's divided, which leaves
    /// their product as it is and takes away their units.
    weights: Vec<f64>,
}

/// The centre's parameters in three forms, after a shift.
struct Centre<R> {
    origin: Numbers,
    parameters: Numbers<R>,
    natural: Numbers<R>,
    expectation: Numbers<R>,
}

fn shifted<R: Precision>(member: &impl Family, origin: &[f64]) -> Numbers<R> {
    let mut parameters = member.precise_parameters::<R>();
    for (parameter, &origin) in
        parameters.iter_mut().zip(origin).filter(|(_, origin)| **origin != 0.0)
    {
        *parameter = *parameter - origin;
    }
    parameters
}

impl<R: Precision> Centre<R> {
    fn new(centre: &impl Family, origin: &[f64]) -> Self {
        let parameters = shifted(centre, origin);
        let natural = centre.natural_parameters(&parameters).unwrap_or_default();
        let expectation = centre.expectation_parameters(&parameters).unwrap_or_default();
        Self { origin: origin.into(), parameters, natural, expectation }
    }

    /// Writes the features of `member`, and returns its terms. Its `offset` may be known already.
    fn embed(
        &self,
        member: &impl Family,
        side: Side,
        offset: Option<R>,
        weights: &[f64],
        features: &mut [f64],
    ) -> Option<Terms> {
        let own = shifted::<R>(member, &self.origin);
        let (offset, from, to) = match side {
            Side::Row => (
                offset.or_else(|| member.kl_formula(&own, &self.parameters))?,
                &self.expectation,
                &member.expectation_parameters(&own)?,
            ),
            Side::Column => (
                offset.or_else(|| member.kl_formula(&self.parameters, &own))?,
                &member.natural_parameters(&own)?,
                &self.natural,
            ),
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

impl<F: Family> About<'_, F> {
    /// Sets the weights so that each feature has the same typical size on both sides.
    fn balance(&mut self, rows: &[usize]) {
        let mut sums = vec![(0.0, 0.0); self.width()];
        for row in sample(rows) {
            let [of_row, of_column] = [Side::Row, Side::Column].map(|side| {
                let mut features = vec![0.0; self.width()];
                self.quick.embed(self.members[row], side, None, &self.weights, &mut features);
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

impl<F: Family> Embedding for About<'_, F> {
    fn width(&self) -> usize {
        self.weights.len()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        let mut offsets = Vec::with_capacity(members.len());
        if let Some((formula, centre)) = &self.formula {
            let owns = members.iter().map(|&member| &formula.parameters[member]);
            let pair = |own| if side == Side::Row { [own, centre] } else { [centre, own] };
            formula.kl.extend(&mut offsets, owns.map(pair));
        }
        let mut offsets = offsets.into_iter();
        for ((&member, features), terms) in
            members.iter().zip(features.chunks_mut(self.width())).zip(terms)
        {
            let member = self.members[member];
            let mut found = self.quick.embed(member, side, offsets.next(), &self.weights, features);
            let fine = |terms: Terms| {
                terms.slack <= COARSE * terms.size && terms.error <= 10.0 * COARSE * terms.offset
            };
            if let Some(thorough) = self.thorough.as_ref().filter(|_| !found.is_some_and(fine)) {
                found = thorough.embed(member, side, None, &self.weights, features);
            }
            *terms = found.unwrap_or(Terms::UNKNOWN);
        }
    }
}
