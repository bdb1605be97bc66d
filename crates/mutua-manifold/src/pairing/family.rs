//! The pairings of KL within a family, by the cheapest exact route that it offers.

use std::ops::Range;

use mutua_core::{Error, Result, Space};
use mutua_densities::{Family, Role};
use mutua_numerics::{Matrix, Numbers, Real};

use super::{Derivatives, Pairing, Request, by_formula, dot_products, scores};
use crate::precision::{Bounded, Germ};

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

/// The shifts and stretches of the data that act on a family's parameters, and keep its geometry.
#[derive(Debug, Clone, Default)]
pub(crate) struct Symmetries {
    /// The entries of its one location.
    pub(crate) location: Range<usize>,
    /// The entry of its one scale.
    pub(crate) scale: Option<usize>,
}

impl Symmetries {
    pub(crate) fn of(member: &impl Family) -> Self {
        let (mut locations, mut scales, mut entry) = (Vec::new(), Vec::new(), 0);
        for parameter in member.signature() {
            let entries = entry..entry + parameter.space.width();
            entry = entries.end;
            match parameter.role {
                Role::Location => locations.push((entries, parameter.space)),
                Role::Scale => scales.push((entries.start, parameter.space)),
                Role::Shape | Role::Fixed => {}
            }
        }
        let support = member.support();
        let location = match locations.as_slice() {
            [] => 0..0,
            [(entries, space)] if !matches!(space, Space::Sphere { .. }) => entries.clone(),
            _ => return Self::default(),
        };
        let scale = match scales.as_slice() {
            [(entry, Space::POSITIVE)] if [Space::LINE, Space::POSITIVE].contains(&support) => {
                Some(*entry)
            }
            _ => None,
        };
        Self { location, scale }
    }

    /// Applies the map of the data that takes the member at `base` to location 0 and scale 1.
    pub(crate) fn standardise<R: Real>(&self, base: &[f64], point: &mut [R]) {
        let unit = self.scale.map_or(1.0, |entry| base[entry]);
        for entry in self.location.clone() {
            point[entry] = (point[entry] - base[entry]) / unit;
        }
        if let Some(entry) = self.scale {
            point[entry] = point[entry] / unit;
        }
    }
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
