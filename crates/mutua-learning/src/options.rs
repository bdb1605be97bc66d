//! The choices that a caller has in learning.

use std::fmt;

use mutua_core::{Error, LnFn, Result, Route, Space, Tolerance, Volume};
use mutua_densities::Family;
use mutua_manifold::fisher_rao_volume;
use mutua_numerics::special::{Shares, normal_quantile};

/// How to turn the functions `f` and `g` into posteriors.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Options {
    /// The volume form of the flat prior. `None` takes the family's default.
    pub volume: Option<VolumeKind>,
    /// Whether closed forms are used.
    pub route: Route,
    /// The error accepted in anything that is integrated. One that is [given](Tolerance::is_given) is
    /// met, or the posterior has [failed](crate::Status::Failed). The default depends on the number of
    /// parameters: from 1e-10 for one to 3e-3 for six or more.
    pub tolerance: Tolerance,
    /// The probability inside each central interval: 0.95 by default.
    pub level: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { volume: None, route: Route::Auto, tolerance: Tolerance::DEFAULT, level: 0.95 }
    }
}

/// A volume form on a family's parameters. It changes no mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
pub enum VolumeKind {
    /// `√det g` for the Fisher metric `g`: Jeffreys' prior.
    FisherRao,
    /// Lebesgue measure in the parameters: in all but the last of a list of probabilities, and in
    /// the upper triangle of a matrix.
    Coordinate,
    /// Perks' prior `Π p^(1/K − 1)`, for soft labels on `K` classes only. It is worth one row,
    /// however many classes there are.
    Perks,
}

impl VolumeKind {
    /// The form itself, on the parameters of the family of `like`.
    pub(crate) fn form(self, like: &impl Family) -> Result<Volume> {
        match self {
            Self::FisherRao => fisher_rao_volume(like),
            Self::Coordinate => Ok(Volume::coordinate()),
            Self::Perks => {
                self.check(like)?;
                let power = 1.0 / like.parameters().len() as f64 - 1.0;
                let ln_density = move |p: &[f64]| power * p.iter().map(|p| p.ln()).sum::<f64>();
                Ok(Volume::new("perks", LnFn(ln_density)))
            }
        }
    }

    /// Fails unless the family of `like` has this form.
    pub(crate) fn check(self, like: &impl Family) -> Result<()> {
        let is_label = || matches!(&like.signature()[..], [only] if matches!(only.space, Space::Simplex { .. }));
        if self == Self::Perks && !is_label() {
            let name = like.name();
            return Err(Error::InvalidInput(format!(
                "the perks volume is for soft labels, but the rows are {name}"
            )));
        }
        Ok(())
    }
}

impl fmt::Display for VolumeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::FisherRao => "fisher-rao",
            Self::Coordinate => "coordinate",
            Self::Perks => "perks",
        })
    }
}

/// The probability on each side of a central interval that holds `level`.
pub(crate) fn tail_outside(level: f64) -> Result<f64> {
    if level > 0.0 && level <= 0.999_999 {
        Ok(0.5 * (1.0 - level))
    } else {
        Err(Error::invalid_parameter("level", "above 0 and at most 0.999999", level))
    }
}

/// How many sds a normal distribution's central interval at `level` reaches on each side.
pub(crate) fn normal_half_width(level: f64) -> Result<f64> {
    Ok(normal_quantile(Shares::from_above(tail_outside(level)?)))
}
