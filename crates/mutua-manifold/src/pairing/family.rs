//! The pairings of KL within a family, by the cheapest exact route that it offers.

use mutua_core::{Error, Result};
use mutua_densities::{AnyMember, View};
use mutua_numerics::{Matrix, Numbers, Real};

use super::{Germs, Request, by_formula, dot_products, scores};
use crate::precision::{Bounded, Germ};
use crate::symmetry::Symmetries;

/// Passes when the family has a Fisher metric.
pub(crate) fn check_support(member: View<'_>) -> Result<()> {
    if member.has_fixed_support() {
        return Ok(());
    }
    Err(Error::Undefined(format!(
        "`{}` has no Fisher metric, because its support depends on its parameters",
        member.name()
    )))
}

#[derive(Clone)]
pub(crate) struct OfFamily {
    pub(crate) member: AnyMember<'static>,
    pub(crate) symmetries: Symmetries,
    /// Whether to integrate, as one must where there is no formula.
    pub(crate) integrates: bool,
}

impl OfFamily {
    /// In an exponential family `⟨A|B⟩ = ∂_A η · ∂_B θ`.
    fn by_dual_coordinates<R: Bounded>(&self, request: &Request<'_, R>) -> Option<Matrix<R>> {
        let family = R::derivatives(self.member.view());
        let mixed = |image: Numbers<Germ<R>>| image.iter().map(|entry| entry.mixed()).collect();
        let of_left = |point: Vec<_>| family.expectation_along(&point).map(mixed);
        let of_right = |point: Vec<_>| family.natural_along(&point).map(mixed);
        let left: Option<Vec<Vec<R>>> = request.left.germs().map(of_left).collect();
        let right: Option<Vec<Vec<R>>> = request.right.germs().map(of_right).collect();
        Some(dot_products(&left?, &right?))
    }

    pub(super) fn pair<R: Bounded>(&self, request: &Request<'_, R>) -> Result<Matrix<R>> {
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
            left: Germs { germ: &left, ..request.left },
            right: Germs { germ: &right, ..request.right },
            ..*request
        };
        let member = self.member.view();
        if !self.integrates {
            if !request.on_cone
                && let Some(pairings) = self.by_dual_coordinates(&request)
            {
                return Ok(pairings);
            }
            if member.has_closed_kl() {
                let (family, missing) = (R::derivatives, || Real::constant(f64::NAN));
                let kl = |x: &[_], y: &[_]| family(member).kl_along(x, y).unwrap_or_else(missing);
                return Ok(by_formula(&request, &kl));
            }
        }
        scores::by_quadrature(member.with_parameters(&values(left(0)))?.view(), &request)
    }
}
