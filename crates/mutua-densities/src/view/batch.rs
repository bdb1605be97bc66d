//! Log-densities on SIMD lanes.

use mutua_core::Points;
use mutua_numerics::{Kernel, Lanes, Numbers, dispatch};

use super::View;
use crate::{Family, KernelKind, Site};

/// The fewest sites that a kernel takes: as many as the widest lanes hold.
const BLOCK: usize = 8;
/// The most [`Family::kernel_constants`] of a built-in univariate family.
const FEW_CONSTANTS: usize = 8;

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
        let (constants, ln_normalizer) = member.0.constants_and_normalizer(None);
        let ln_weight = if weight == 1.0 { 0.0 } else { weight.ln() };
        Self { member, constants, shift: ln_weight - ln_normalizer }
    }

    /// The density of the member of this `family` with these `parameters`, which are not checked.
    /// A mixture gives its own.
    pub fn with_parameters(family: View<'a>, parameters: &[f64]) -> Self {
        let (constants, ln_normalizer) = family.0.constants_and_normalizer(Some(parameters));
        Self { member: family, constants, shift: -ln_normalizer }
    }

    /// Writes its logarithm at each point. They must be inside the support.
    pub fn ln_at_points(&self, points: Points<'_>, values: &mut [f64]) {
        if !self.member.0.ln_at_points(&self.constants, self.shift, points, values) {
            let offsets = points.coordinate(0);
            self.ln_at(Sites { origin: 0.0, offsets, ln_distances: None }, values);
        }
    }

    /// Writes the logarithm of a univariate density at each site. They must be inside the support.
    #[inline]
    pub fn ln_at(&self, sites: Sites<'_>, values: &mut [f64]) {
        match sites.offsets.len() {
            0 => {}
            1..BLOCK => self.ln_at_few(sites, values),
            _ => self.member.0.ln_at_sites(&self.constants, self.shift, sites, values),
        }
    }

    fn ln_at_few(&self, sites: Sites<'_>, values: &mut [f64]) {
        let count = sites.offsets.len();
        let padded =
            |few: &[f64]| -> [f64; BLOCK] { std::array::from_fn(|i| few[i.min(count - 1)]) };
        let (offsets, ln_distances) = (&padded(sites.offsets), sites.ln_distances.map(padded));
        let ln_distances = ln_distances.as_ref().map(|all| &all[..]);
        let mut found = [0.0; BLOCK];
        self.ln_at(Sites { offsets, ln_distances, ..sites }, &mut found);
        values[..count].copy_from_slice(&found[..count]);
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
        // In an array of known length, the constants stay in registers and need no bounds checks.
        let (mut few, mut many) = ([L::zero(); FEW_CONSTANTS], Vec::new());
        for (k, lanes) in few.iter_mut().enumerate() {
            *lanes = L::constant(self.constants.get(k).copied().unwrap_or_default());
        }
        let is_built_in = const { matches!(F::KERNEL, KernelKind::AtSites) };
        if !is_built_in {
            many = splat(self.constants);
        }
        let constants = if is_built_in { &few[..] } else { &many[..] };

        let Sites { origin, offsets, ln_distances } = self.sites;
        let (values, last) = (&mut self.values[..offsets.len()], offsets.len() - L::LEN);
        let mut start = 0;
        while start < offsets.len() {
            // The last block overlaps the one before, so that all are whole.
            start = start.min(last);
            let mut ln_distance = None;
            if let Some(all) = ln_distances {
                ln_distance = Some(L::load(&all[start..]));
            }
            let site = Site::new(origin, L::load(&offsets[start..]), ln_distance);
            (self.family.ln_kernel_at(constants, site) + self.shift).store(&mut values[start..]);
            start += L::LEN;
        }
    }
}

/// There must be at least a [`BLOCK`] of sites.
pub(super) fn at_sites(
    family: &impl Family,
    constants: &[f64],
    shift: f64,
    sites: Sites<'_>,
    values: &mut [f64],
) {
    dispatch(AtSites { family, constants, shift, sites, values });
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
        self.points.evaluate_on::<L>(
            self.values,
            #[inline(always)]
            |point| self.family.ln_kernel_given(&constants, point) + self.shift,
        );
    }
}

pub(super) fn at_points(
    family: &impl Family,
    constants: &[f64],
    shift: f64,
    points: Points<'_>,
    values: &mut [f64],
) {
    dispatch(AtPoints { family, constants, shift, points, values });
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
