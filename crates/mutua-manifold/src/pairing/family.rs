//! The pairings of KL within a family, by the cheapest exact route that it offers.

use mutua_core::{Error, Result};
use mutua_densities::Family;
use mutua_numerics::{Matrix, Numbers, Real};

use super::{Derivatives, Pairing, Request, by_formula, dot_products, scores};
use crate::precision::{Bounded, Germ};
use crate::symmetry::Symmetries;

/// Passes when the family has a Fisher metric.
pub(crate) fn check_support(member: &impl Family) -> Result<()> {
    if member.has_fixed_support() {
        return Ok(());
    }
    Err(Error::Undefined(format!(
        "`{}` has no Fisher metric, because its support depends on its parameters",
        member.name()
    )))
}

pub(crate) struct OfFamily<F> {
    member: F,
    symmetries: Symmetries,
    /// Whether to integrate even where there is a formula.
    integrates: bool,
}

impl<F: Family> OfFamily<F> {
    pub(crate) fn new(member: &F) -> Self {
        Self { member: member.clone(), symmetries: Symmetries::of(member), integrates: false }
    }

    pub(crate) fn integrated(member: &F) -> Self {
        Self { integrates: true, ..Self::new(member) }
    }

    /// In an exponential family `⟨A|B⟩ = ∂_A η · ∂_B θ`.
    fn by_dual_coordinates<R: Bounded>(&self, request: &Request<'_, R>) -> Option<Matrix<R>> {
        let mixed = |image: Numbers<Germ<R>>| image.iter().map(|entry| entry.mixed()).collect();
        let of_left = |point: Vec<_>| self.member.expectation_parameters(&point).map(mixed);
        let of_right = |point: Vec<_>| self.member.natural_parameters(&point).map(mixed);
        let left: Option<Vec<Vec<R>>> = request.left.germs().map(of_left).collect();
        let right: Option<Vec<Vec<R>>> = request.right.germs().map(of_right).collect();
        Some(dot_products(&left?, &right?))
    }
}

impl<F: Family> Pairing for OfFamily<F> {
    fn pair<R: Bounded>(&self, request: &Request<'_, R>) -> Result<Matrix<R>> {
        let values = |point: Vec<Germ<R>>| -> Vec<f64> {
            let width = point.len() - usize::from(request.on_cone);
            point[..width].iter().map(|entry| entry.value().to_f64()).collect()
        };
        let base = values((request.left.germ)(0));
        let standard = |mut point: Vec<Germ<R>>| {
            self.symmetries.standardise(&base, &mut point);
            point
        };
        let left = |index| standard((request.left.germ)(index));
        let right = |index| standard((request.right.germ)(index));
        let request = Request {
            left: Derivatives { germ: &left, ..request.left },
            right: Derivatives { germ: &right, ..request.right },
            ..*request
        };
        if !self.integrates {
            if !request.on_cone
                && let Some(pairings) = self.by_dual_coordinates(&request)
            {
                return Ok(pairings);
            }
            if self.member.kl_formula(&base, &base).is_some() {
                let missing = || Real::constant(f64::NAN);
                let kl = |x: &[_], y: &[_]| self.member.kl_formula(x, y).unwrap_or_else(missing);
                return Ok(by_formula(&request, &kl));
            }
        }
        scores::by_quadrature(&self.member.with_parameters(&values(left(0)))?, &request)
    }
}
