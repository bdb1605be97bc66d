//! The normal family as A. Mori writes it in *Double Contingency of Communications in Bayesian
//! Learning*, §3.2: a point `(m, s)` on the first factor, and `(M, S)` on the second.

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_densities::{Normal, NormalInverseGamma};
use mutua_numerics::formula;
use mutua_numerics::special::ratio_divergence;

use crate::Summary;

/// The symplectic involution `F(m, s) = (−m/s², 1/s)` of the half-plane.
///
/// # Errors
/// The image is beyond the range of `f64`.
pub fn involution(point: &Normal) -> Result<Normal> {
    let image = Normal::new(-point.mean() / point.sd() / point.sd(), point.sd().recip());
    image.map_err(|_| Error::Overflow("the image under the involution".into()))
}

/// The stereograph `D̃(m, s, M, S) = ½ (M/S + S m)² + ½ (s²S² − 1 − ln s²S²)`: the relative entropy
/// from `(m, s)` to `F(M, S)`. Luhmann's potential is `exp(−D̃)`.
///
/// # Errors
/// It is beyond the range of `f64`.
///
/// ```
/// use mutua_learning::densities::Normal;
/// use mutua_learning::{involution, stereograph};
///
/// let point = Normal::new(3.0, 2.0)?;
/// assert_eq!(stereograph(&point, &involution(&point)?)?.value, 0.0);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
pub fn stereograph(first: &Normal, second: &Normal) -> Result<Estimate> {
    let divergence = formula!(|x| ((x[2] / x[3] + x[3] * x[0]).square()
        + ratio_divergence((x[1] * x[3]).square(), R::one()))
        * 0.5);
    let coordinates = [first.mean(), first.sd(), second.mean(), second.sd()];
    Estimate::closed_form("the stereograph", &divergence, &coordinates, Tolerance::DEFAULT)
}

/// The posteriors `fₙ` and `gₙ` from flat priors, in the paper's coordinates and with its constants
/// of proportionality. Angle brackets are means over the data.
#[derive(Debug, Clone, PartialEq)]
pub struct PrintedPosteriors {
    rounds: f64,
    /// `(−⟨M⟩ / ⟨S²⟩, ⟨S²⟩^−½)`.
    consensus: Normal,
    /// `(⟨m⟩, (⟨m²⟩ − ⟨m⟩² + ⟨s²⟩)^½)`.
    population: Normal,
}

impl PrintedPosteriors {
    /// Learns from rounds of data, each a point `(m, s)` and a point `(M, S)`.
    ///
    /// # Errors
    /// There are none, or their means are beyond the range of `f64`.
    pub fn new(rounds: &[[Normal; 2]]) -> Result<Self> {
        let firsts: Vec<Normal> = rounds.iter().map(|[first, _]| *first).collect();
        let seconds: Vec<Normal> =
            rounds.iter().map(|[_, second]| involution(second)).collect::<Result<_>>()?;
        let modes =
            Summary::of(&seconds)?.consensus_mode()?.zip(Summary::of(&firsts)?.population_mode()?);
        let (consensus, population) =
            modes.ok_or_else(|| Error::Overflow("a mean of the data".into()))?;
        Ok(Self { rounds: rounds.len() as f64, consensus, population })
    }

    /// `ln fₙ(m, s)`, where `fₙ = sⁿ exp(−½ n ⟨S²⟩ {(m + ⟨M⟩/⟨S²⟩)² + s²})`.
    pub fn ln_f(&self, point: &Normal) -> f64 {
        let distance =
            (point.mean() - self.consensus.mean()).hypot(point.sd()) / self.consensus.sd();
        self.rounds * (point.sd().ln() - 0.5 * distance * distance)
    }

    /// `ln gₙ(M, S)`, where `gₙ = Sⁿ exp(−½ n S² {(−M/S² − ⟨m⟩)² + ⟨m²⟩ − ⟨m⟩² + ⟨s²⟩})`.
    pub fn ln_g(&self, point: &Normal) -> f64 {
        let (location, scale) = (point.mean(), point.sd());
        let distance =
            (location / scale + scale * self.population.mean()).hypot(scale * self.population.sd());
        self.rounds * (scale.ln() - 0.5 * distance * distance)
    }

    /// The point `(m, s)` at which `fₙ` is largest.
    pub fn f_mode(&self) -> Normal {
        self.consensus
    }

    /// The point `(M, S)` at which `gₙ` is largest.
    ///
    /// # Errors
    /// As for [`involution`].
    pub fn g_mode(&self) -> Result<Normal> {
        involution(&self.population)
    }

    /// The law of `gₙ dM dS / S²` in the mean `m′ = −M/S²` and the variance `v = 1/S²`.
    pub fn nig(&self) -> PrintedNig {
        PrintedNig {
            mu: self.population.mean(),
            nu: self.rounds,
            alpha: 0.5 * (self.rounds + 1.0),
            beta: 0.5 * self.rounds * self.population.sd().powi(2),
        }
    }
}

/// `NIG(μ, ν, α, β)` of the paper's Definition 2, with density in proportion to
/// `v^(−α−1) exp(−ν (m − μ)² / 2v − β/v)` against `dm dv`.
///
/// The textbook density has `v^(−α−3/2)`, so its shape is `α − ½`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PrintedNig {
    /// μ.
    pub mu: f64,
    /// ν.
    pub nu: f64,
    /// α.
    pub alpha: f64,
    /// β.
    pub beta: f64,
}

impl PrintedNig {
    /// The same distribution in the textbook's parameters.
    ///
    /// # Errors
    /// Unless μ is finite, ν and β are positive, and α is above ½.
    pub fn standard(&self) -> Result<NormalInverseGamma> {
        if self.alpha <= 0.5 {
            return Err(Error::invalid_parameter("alpha", "above 0.5", self.alpha));
        }
        NormalInverseGamma::new(self.mu, self.nu, self.alpha - 0.5, self.beta)
    }
}
