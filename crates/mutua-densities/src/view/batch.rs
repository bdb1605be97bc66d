//! Log-densities on SIMD lanes.

use mutua_core::Points;
use mutua_numerics::{Kernel, Lanes, Numbers, dispatch};

use super::View;
use crate::{Family, Site};

/// A batch of [`Site`]s that share their origin.
#[derive(Debug, Clone, Copy)]
pub struct Sites<'a> {
    /// The origin.
    pub origin: f64,
    /// The offset of each site from it.
    pub offsets: &'a [f64],
    /// `ln |offset|` for each, if that is known.
    pub ln_distances: Option<&'a [f64]>,
}

/// A member whose constants have been worked out, to be evaluated many times.
#[derive(Debug, Clone)]
pub struct Prepared<'a> {
    member: View<'a>,
    constants: Numbers,
    /// The logarithm of the weight, less the normaliser.
    pub(crate) shift: f64,
}

impl<'a> Prepared<'a> {
    /// The density of `member`, times `weight`.
    #[inline]
    pub fn new(member: View<'a>, weight: f64) -> Self {
        let (constants, ln_normalizer) = member.0.constants_and_normalizer();
        let ln_weight = if weight == 1.0 { 0.0 } else { weight.ln() };
        Self { member, constants, shift: ln_weight - ln_normalizer }
    }

    /// Writes its logarithm at each point. They must be inside the support.
    pub fn ln_at_points(&self, points: Points<'_>, values: &mut [f64]) {
        self.member.0.ln_at_points(&self.constants, self.shift, points, values);
    }

    /// Writes the logarithm of a univariate density at each site. They must be inside the support.
    #[inline]
    pub fn ln_at(&self, sites: Sites<'_>, values: &mut [f64]) {
        self.member.0.ln_at_sites(&self.constants, self.shift, sites, values);
    }
}

struct AtSites<'a, F> {
    family: &'a F,
    constants: &'a [f64],
    shift: f64,
    sites: Sites<'a>,
    values: &'a mut [f64],
}

impl<F: Family> Kernel for AtSites<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        // A short batch would feel the cost of moving a list of lanes.
        let (mut few, many) = ([L::zero(); 4], self.constants.len() > 4);
        for (lanes, &constant) in few.iter_mut().zip(self.constants) {
            *lanes = L::constant(constant);
        }
        let all = if many { splat::<L>(self.constants) } else { Vec::new() };
        let constants = if many { &all[..] } else { &few[..self.constants.len()] };
        let Sites { origin, offsets, ln_distances } = self.sites;
        for (block, values) in self.values.chunks_mut(L::LEN).enumerate() {
            let start = block * L::LEN;
            let mut ln_distance = None;
            if let Some(all) = ln_distances {
                ln_distance = Some(L::load_padded(&all[start..]));
            }
            let site = Site::new(origin, L::load_padded(&offsets[start..]), ln_distance);
            (self.family.ln_kernel_at(constants, site) + self.shift).store_truncated(values);
        }
    }
}

pub(super) fn at_sites(
    family: &impl Family,
    constants: &[f64],
    shift: f64,
    sites: Sites<'_>,
    values: &mut [f64],
) {
    dispatch(AtSites {
        family,
        constants,
        shift,
        sites,
        values: &mut values[..sites.offsets.len()],
    });
}

struct AtPoints<'a, F> {
    family: &'a F,
    constants: &'a [f64],
    shift: f64,
    points: Points<'a>,
    values: &'a mut [f64],
}

impl<F: Family> Kernel for AtPoints<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let constants = splat::<L>(self.constants);
        let mut point = Numbers::from_elem(L::zero(), self.points.width());
        for (block, values) in self.values.chunks_mut(L::LEN).enumerate() {
            for (axis, entry) in point.iter_mut().enumerate() {
                *entry = L::load_padded(&self.points.coordinate(axis)[block * L::LEN..]);
            }
            (self.family.ln_kernel_given(&constants, &point) + self.shift).store_truncated(values);
        }
    }
}

pub(super) fn at_points(
    family: &impl Family,
    constants: &[f64],
    shift: f64,
    points: Points<'_>,
    values: &mut [f64],
) {
    dispatch(AtPoints { family, constants, shift, points, values: &mut values[..points.count()] });
}

/// A mixture's components have their own supports, so each is asked through its checked method.
pub(super) fn of_components(mixture: View<'_>, shift: f64, points: Points<'_>, values: &mut [f64]) {
    let values = &mut values[..points.count()];
    let shift = mixture.ln_densities(points, values).map_or(f64::NAN, |()| shift);
    values.iter_mut().for_each(|value| *value += shift);
}

pub(super) fn of_components_at_sites(
    mixture: View<'_>,
    shift: f64,
    sites: Sites<'_>,
    values: &mut [f64],
) {
    let x: Vec<f64> = sites.offsets.iter().map(|offset| sites.origin + offset).collect();
    of_components(mixture, shift, Points::new(&x, x.len()), values);
}

#[inline(always)]
fn splat<L: Lanes>(numbers: &[f64]) -> Vec<L> {
    let mut splatted = Vec::with_capacity(numbers.len());
    for &number in numbers {
        splatted.push(L::constant(number));
    }
    splatted
}
