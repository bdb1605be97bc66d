//! From summaries to the three posteriors.

use mutua_core::{Error, Estimate, Result, parallel};
use mutua_densities::{DefaultVolume, Family};

use crate::options::tail_outside;
use crate::posterior::Setting;
use crate::summary::bearings::fisher_information;
use crate::summary::sums::Sums;
use crate::{Learned, Options, Posterior, Side, Summary, VolumeKind};

/// Learns from `rows`, each with weight 1, with the default [`Options`].
///
/// For weights, streams, shards or other options, use a [`Summary`].
///
/// ```
/// use mutua_densities::Normal;
///
/// let rows = [Normal::new(9.0, 3.0)?, Normal::new(14.0, 4.0)?];
/// let learned = mutua_learning::learn(&rows)?;
/// let mean = learned.consensus.parameter("mean").expect("normal rows have a mean");
/// assert!((mean.mean.unwrap() - 10.8).abs() < 1e-12 && (mean.sd.unwrap() - 2.4).abs() < 1e-12);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// As for [`Summary::of`] and [`Learning::run`].
pub fn learn<F: Family>(rows: &[F]) -> Result<Learned<F>> {
    Summary::of(rows)?.learn(&Options::default())
}

/// Mutual learning in full: each factor may have its own rows, and the prior need not be flat.
///
/// ```
/// use mutua_densities::Normal;
/// use mutua_learning::{Learning, Options, Summary};
///
/// let rows = Summary::of(&[Normal::new(4.0, 1.0)?])?;
/// let prior = Summary::of(&[Normal::new(0.0, 1.0)?])?;
/// let learned = Learning::from(&rows).with_prior(&prior).run(&Options::default())?;
/// assert_eq!(learned.consensus.parameter("mean").and_then(|mean| mean.mean), Some(2.0));
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Learning<'a, F> {
    first: &'a Summary<F>,
    second: &'a Summary<F>,
    prior: Option<&'a Summary<F>>,
}

impl<'a, F> From<&'a Summary<F>> for Learning<'a, F> {
    /// Both factors learn from `rows`, with a flat prior.
    fn from(rows: &'a Summary<F>) -> Self {
        Self { first: rows, second: rows, prior: None }
    }
}

impl<'a, F: Family> Learning<'a, F> {
    /// Gives the second factor its own `rows`: the population and the conventional posterior learn
    /// from these, and only the consensus from the first.
    pub fn with_second(self, rows: &'a Summary<F>) -> Self {
        Self { second: rows, ..self }
    }

    /// Starts from what `earlier` rows have taught, which is the conjugate prior: their `f` for the
    /// consensus, and their `g` for the population and the conventional posterior. Their weight says
    /// how many rows the prior is worth. Like the flat prior, it is not normalised.
    pub fn with_prior(self, earlier: &'a Summary<F>) -> Self {
        Self { prior: Some(earlier), ..self }
    }

    /// The three posteriors. One that has no mode, cannot be normalised or could not be integrated
    /// is not an error: it says so in its [`status`](Posterior::status) and its `reason`.
    ///
    /// # Errors
    /// There are no rows or no weight; the summaries do not fit each other; an option is out of range;
    /// a shared concentration cannot be estimated; or a sum overflows.
    pub fn run(self, options: &Options) -> Result<Learned<F>> {
        let side = |index: usize| self.side(Side::ALL[index], options);
        // Closed forms take less time than waking a thread.
        let [consensus, population, conventional] = match self.first.sums {
            Sums::Pooled(_) | Sums::Kept(_) => {
                parallel::map_indices(3, side).try_into().expect("there are three")
            }
            _ => std::array::from_fn(side),
        };
        Ok(Learned {
            volume: self.volume(options),
            consensus: consensus?,
            population: population?,
            conventional: conventional?,
        })
    }

    /// One of the three posteriors, without the work of the others.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn side(&self, side: Side, options: &Options) -> Result<Posterior<F>> {
        let (tail, volume) = (tail_outside(options.level)?, self.volume(options));
        self.first.check_usable()?;
        let second = Some(self.second).filter(|&second| !std::ptr::eq(second, self.first));
        for summary in second.into_iter().chain(self.prior) {
            self.first.check_fits(summary)?;
            summary.check_usable()?;
        }
        volume.check(self.first.like())?;
        let rows = if side == Side::Consensus { self.first } else { self.second };
        rows.posterior(self.prior, Setting { side, volume, options, tail })
    }

    /// The volume form that `options` ask for, or else the rows' default.
    pub fn volume(&self, options: &Options) -> VolumeKind {
        options.volume.unwrap_or_else(|| self.first.default_volume())
    }
}

impl<F: Family> Summary<F> {
    /// The three posteriors of these rows, with a flat prior.
    ///
    /// # Errors
    /// As for [`Learning::run`].
    pub fn learn(&self, options: &Options) -> Result<Learned<F>> {
        Learning::from(self).run(options)
    }

    /// A [prior](Learning::with_prior) for these rows: `member`, counted as `weight` earlier rows.
    ///
    /// For bearings that share a concentration, `member` to the power `weight` is itself the prior
    /// density of their direction, whatever its concentration.
    ///
    /// # Errors
    /// As for [`Summary::add`], or the bearings' concentration cannot be estimated.
    pub fn prior_from(&self, member: &F, weight: f64) -> Result<Self> {
        let mut prior = self.emptied();
        if let Sums::Bearings(bearings) = &self.sums {
            self.check_family(member)?;
            let (shared, own) = (bearings.shared_concentration()?.value(), member.parameters());
            if shared == 0.0 {
                return Err(Error::Undefined(
                    "the bearings balance, so their concentration is 0: give one to use a prior"
                        .into(),
                ));
            }
            prior
                .add_columns(&[[own[0]]], Some(&[weight * own[1] / fisher_information(shared)]))?;
        } else {
            prior.add(member, weight)?;
        }
        Ok(prior)
    }

    /// The volume form that the family [declares](mutua_densities::Facts::default_volume); but the
    /// coordinate volume for bearings that share a concentration, as in Mori's paper.
    pub fn default_volume(&self) -> VolumeKind {
        match self.like().facts().default_volume {
            _ if self.is_of_bearings() || !self.like().has_fixed_support() => {
                VolumeKind::Coordinate
            }
            DefaultVolume::FisherRao => VolumeKind::FisherRao,
            DefaultVolume::Coordinate => VolumeKind::Coordinate,
            DefaultVolume::Perks => VolumeKind::Perks,
        }
    }

    /// The member `x` that minimises `Σ w KL(x ‖ row)`, if there is one. For normal rows it is their
    /// covariance intersection, and for soft labels their normalised geometric mean.
    ///
    /// # Errors
    /// As for [`Learning::run`].
    pub fn consensus_mode(&self) -> Result<Option<F>> {
        self.check_usable()?;
        self.mode(Side::Consensus)
    }

    /// The member `y` that minimises `Σ w KL(row ‖ y)`, if there is one. In an exponential family it
    /// matches the moments of the mixture of the rows.
    ///
    /// # Errors
    /// As for [`Learning::run`].
    pub fn population_mode(&self) -> Result<Option<F>> {
        self.check_usable()?;
        self.mode(Side::Population)
    }

    /// `ln f(x) = −Σ w KL(x ‖ row)`, which may be `−∞`.
    ///
    /// # Errors
    /// `x` is not of the rows' family, or a divergence cannot be found.
    pub fn ln_consensus(&self, x: &F) -> Result<Estimate> {
        self.check_usable()?;
        self.ln_function(Side::Consensus, x)
    }

    /// `ln g(y) = −Σ w KL(row ‖ y)`, which may be `−∞`.
    ///
    /// # Errors
    /// As for [`ln_consensus`](Self::ln_consensus).
    pub fn ln_population(&self, y: &F) -> Result<Estimate> {
        self.check_usable()?;
        self.ln_function(Side::Population, y)
    }
}
