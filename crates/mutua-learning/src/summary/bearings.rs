//! The summary of angles that share one concentration: bearings.

use mutua_core::{Error, Result, wrap_angle};
use mutua_numerics::special::bessel_i;
use mutua_numerics::{Kernel, Lanes, Numbers, Real, bracketed_root};
use smallvec::smallvec;

use super::batch::run_on_rows;
use super::function::Peak;
use super::scatter::Scatter;
use super::total::clear_residue;
use crate::{Heterogeneity, Side};

/// The concentration κ that all the bearings share.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Concentration {
    /// It was given.
    Fixed(f64),
    /// It is the maximum-likelihood estimate from the angles: `I₁(κ)/I₀(κ)` is their mean resultant
    /// length.
    Estimated(f64),
}

impl Concentration {
    /// κ.
    pub fn value(self) -> f64 {
        let (Self::Fixed(value) | Self::Estimated(value)) = self;
        value
    }
}

/// The scatter of the unit vectors is `1 − R²`, with none of the cancellation of that form.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Bearings {
    /// `None` if it is to be estimated.
    pub(crate) concentration: Option<f64>,
    cosines: Scatter,
    sines: Scatter,
}

/// Of angles and their weights.
struct Summarise<'a>(&'a [f64], Option<&'a [f64]>);

impl Kernel for Summarise<'_> {
    type Output = [Scatter; 2];

    #[inline(always)]
    fn run<L: Lanes>(self) -> [Scatter; 2] {
        let Self(angles, weights) = self;
        let mut cosines: Numbers = smallvec![0.0; angles.len()];
        let mut sines = cosines.clone();
        for start in (0..angles.len()).step_by(L::LEN) {
            let (sine, cosine) = L::load_padded(&angles[start..]).sin_cos();
            cosine.store_truncated(&mut cosines[start..]);
            sine.store_truncated(&mut sines[start..]);
        }
        [Scatter::of::<L>(&cosines, 1.0, weights), Scatter::of::<L>(&sines, 1.0, weights)]
    }
}

impl Bearings {
    pub(crate) fn new(concentration: Option<f64>) -> Self {
        Self { concentration, ..Self::default() }
    }

    /// The summary of these `angles` alone, of which there must be one.
    pub(crate) fn of(&self, angles: &[f64], weights: Option<&[f64]>) -> Self {
        let [cosines, sines] = run_on_rows(angles.len(), Summarise(angles, weights));
        Self { cosines, sines, ..*self }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.cosines.merge(&other.cosines);
        self.sines.merge(&other.sines);
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.cosines.reweigh(factor);
        self.sines.reweigh(factor);
    }

    pub(crate) fn clear_residues(&mut self, before: &Self) {
        clear_residue(&mut self.cosines.squares, before.cosines.squares);
        clear_residue(&mut self.sines.squares, before.sines.squares);
    }

    pub(crate) fn is_valid(&self) -> bool {
        check_concentration(self.concentration).is_ok()
            && self.cosines.is_valid()
            && self.sines.is_valid()
            && self.resultant_length() <= 1.0 + 1e-9
    }

    pub(crate) fn weight(&self) -> f64 {
        self.cosines.weight.value()
    }

    /// The length of the mean unit vector: 0 if the angles balance to within rounding.
    pub(crate) fn resultant_length(&self) -> f64 {
        let length = self.cosines.mean.value().hypot(self.sines.mean.value());
        if length <= 32.0 * f64::EPSILON { 0.0 } else { length }
    }

    pub(crate) fn direction(&self) -> f64 {
        wrap_angle(self.sines.mean.value().atan2(self.cosines.mean.value()))
    }

    /// 1 minus the resultant length.
    fn dispersion(&self) -> f64 {
        (self.cosines.variance() + self.sines.variance()) / (1.0 + self.resultant_length())
    }

    /// The test of a given concentration, and whether the bearings [disagree](crate::Diagnostics::disagree).
    pub(crate) fn verdict(&self) -> (Option<Heterogeneity>, bool) {
        let Some(given) = self.concentration else { return (None, self.resultant_length() < 0.5) };
        let q = self.weight() * self.dispersion() / bessel_i(0.0, given).ratio_complement;
        let test = Heterogeneity::new(q, 1, self.weight());
        (test, test.is_some_and(Heterogeneity::is_significant))
    }

    pub(crate) fn shared_concentration(&self) -> Result<Concentration> {
        if let Some(fixed) = self.concentration {
            return Ok(Concentration::Fixed(fixed));
        }
        let (length, dispersion) = (self.resultant_length(), self.dispersion());
        let excess = |concentration: f64| {
            let bessel = bessel_i(0.0, concentration);
            if length < 0.5 { bessel.ratio - length } else { dispersion - bessel.ratio_complement }
        };
        // Angles that differ only by their rounding have a dispersion below this.
        (dispersion > 1e-29)
            .then(|| bracketed_root(excess, length, 2.0 / dispersion, 0.0))
            .flatten()
            .map(|root| Concentration::Estimated(root.value))
            .ok_or_else(|| {
                Error::InvalidInput(
                    "the concentration cannot be estimated from angles that are all equal: give it"
                        .into(),
                )
            })
    }

    /// The peak of one side's function, times that of a `prior`. Its weight is 0 if the angles balance.
    ///
    /// Both `f` and `g` are `exp(−Σ w c (1 − cos))`. A point pulls with κ in place of `c`, so it counts
    /// as `κ/c` rows.
    pub(crate) fn peak(&self, side: Side, prior: Option<&Self>) -> Result<Peak> {
        let concentration = self.shared_concentration()?.value();
        let (bessel, mut all) = (bessel_i(0.0, concentration), *self);
        let mut ln_constant = 0.0;
        if side == Side::Conventional {
            ln_constant = -self.weight() * (f64::ln_2pi() + bessel.ln_scaled);
            if concentration > 0.0 {
                all.reweigh(bessel.ratio.recip());
            }
        }
        if let Some(prior) = prior {
            all.merge(prior);
        }
        let spread = all.weight() * fisher_information(concentration) * all.dispersion();
        let weight = all.weight() * all.resultant_length();
        Ok(Peak::new(smallvec![all.direction(), concentration], weight, &[ln_constant, -spread]))
    }
}

pub(crate) fn check_concentration(given: Option<f64>) -> Result<()> {
    match given.filter(|&value| !(value > 0.0 && value.is_finite())) {
        Some(value) => Err(Error::invalid_parameter("concentration", "positive and finite", value)),
        None => Ok(()),
    }
}

/// `c = κ I₁(κ)/I₀(κ)`, for which `KL = c (1 − cos)`.
pub(crate) fn fisher_information(concentration: f64) -> f64 {
    concentration * bessel_i(0.0, concentration).ratio
}
