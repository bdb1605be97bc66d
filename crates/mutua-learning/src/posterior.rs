//! One side's posterior: in closed form where there is one, and by integration otherwise.

pub(crate) mod bearings;
mod cross_entry;
mod directions;
mod integrated;
pub(crate) mod labels;
mod laws;
mod normal;
mod predictive;
mod recent;
mod wishart;

use mutua_core::{Error, Estimate, Method, Result, parallel, wrap_angle};
use mutua_densities::{Categorical, Family};
use mutua_divergences::kl;

pub use self::predictive::Predictive;
use crate::any_family::{self, Data};
use crate::summary::function::{Function, Terms};
use crate::summary::memo::recall;
use crate::summary::sums::Sums;
use crate::{Options, Posterior, Route, Side, Summary, VolumeKind};

/// So many divergences are worth a thread.
const ROWS_IN_TASK: usize = 256;

/// Which posterior is wanted. It names no family, so that the closed forms are compiled once.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) side: Side,
    pub(crate) volume: VolumeKind,
    pub(crate) options: &'a Options,
    /// The probability on each side of an interval.
    pub(crate) tail: f64,
}

/// A posterior that does not know its mode yet.
type Outcome = Posterior<()>;

/// A task for each entry of a vector or matrix, on threads if there are enough to be worth it.
fn for_each_entry<T: Send>(entries: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    const MIN_ON_THREADS: usize = 16;
    if entries < MIN_ON_THREADS {
        (0..entries).map(task).collect()
    } else {
        parallel::map_indices(entries, task)
    }
}

/// The posterior of any family, from the engines that need no closed form.
fn integrate<F: Family>(like: &F, terms: &Terms, setting: Setting<'_>) -> Result<Posterior<F>> {
    let volume = setting.volume.form(like)?;
    Ok(integrated::posterior(like.view(), terms, &volume, setting)?.of_family(like))
}

impl<F: Family> Summary<F> {
    pub(crate) fn posterior(
        &self,
        prior: Option<&Self>,
        setting: Setting<'_>,
    ) -> Result<Posterior<F>> {
        let (like, side) = (self.like(), setting.side);
        let function = match self.sums.function(like.view(), side, prior.map(|prior| &prior.sums)) {
            Err(Error::Undefined(reason)) => return Ok(Posterior::improper(None, reason)),
            function => function?,
        };
        let outcome = match (&function, setting.options.route) {
            (Function::Labels(peak, ln_mode), _) => labels::posterior(peak, ln_mode, setting),
            (Function::Bearings(peak), _) => bearings::posterior(peak, setting),
            (Function::Normal(peak), Route::Auto) => Ok(normal::univariate(peak, setting)),
            (Function::Tracks(peak, packing, angles), Route::Auto) => {
                normal::tracks(peak, *packing, angles, setting)
            }
            (Function::Normal(_) | Function::Tracks(..), Route::Quadrature) => {
                normal::integrated(like, &function, setting)
            }
            (Function::Pooled(peak), _) => {
                Ok(integrate(like, &peak.clone().into(), setting)?.with_mode(None))
            }
            (Function::Terms(terms), _) => {
                let found = integrate(like, terms, setting)?;
                if prior.is_none() && self.keeps_rows() {
                    self.memo.of(side).mode.get_or_init(|| found.mode.as_ref().map(F::parameters));
                }
                return found.checked(setting.options.tolerance);
            }
        };
        let outcome = match outcome {
            Err(cause) if !(cause.is_bad_input() || cause == Error::Interrupted) => {
                Outcome::failed(None, cause)
            }
            outcome => outcome?,
        };
        outcome.with_mode(self.mode_of(&function, side)?).checked(setting.options.tolerance)
    }

    pub(crate) fn mode(&self, side: Side) -> Result<Option<F>> {
        let find = || match self.sums.function(self.like().view(), side, None) {
            Err(Error::Undefined(_)) => Ok(None),
            function => self.mode_of(&function?, side),
        };
        if !self.keeps_rows() {
            return find();
        }
        let mode = recall(&self.memo.of(side).mode, || Ok(find()?.as_ref().map(F::parameters)))?;
        mode.map(|mode| self.like().with_parameters(&mode)).transpose()
    }

    pub(crate) fn mode_of(&self, function: &Function, side: Side) -> Result<Option<F>> {
        if let Function::Terms(terms) = function {
            let mode = any_family::mode(self.like().view(), Data::new(side, terms))?;
            return Ok(mode.and_then(|mode| self.like().with_parameters(&mode).ok()));
        }
        // A peak of no weight is flat.
        let peak = function.peak().filter(|peak| peak.weight > 0.0);
        peak.map(|peak| {
            self.like()
                .with_parameters(&peak.mode)
                .map_err(|error| Error::Undefined(format!("the mode is lost to rounding: {error}")))
        })
        .transpose()
    }

    /// The logarithm of one side's function at `member`.
    pub(crate) fn ln_function(&self, side: Side, member: &F) -> Result<Estimate> {
        self.check_family(member)?;
        let function = self.sums.function(self.like().view(), side, None)?;
        let mut exact_mode = None;
        match &function {
            Function::Bearings(peak) if peak.mode[1] != member.parameters()[1] => {
                let requirement = format!("the shared {}", peak.mode[1]);
                return Err(Error::invalid_parameter(
                    "concentration",
                    requirement,
                    member.parameters()[1],
                ));
            }
            Function::Labels(_, ln_mode) if side == Side::Consensus => {
                exact_mode = Some(Categorical::from_ln_probabilities(ln_mode)?);
            }
            _ => {}
        }
        let mut terms = Terms::from(function);
        let mut sum =
            Estimate { value: terms.ln_constant, error: terms.error, method: Method::ClosedForm };
        self.unwrap_towards(&mut terms.rows.numbers, &member.parameters());
        let rows: Vec<_> = terms.rows.iter().collect();
        let apart = |&(row, _): &(&[f64], f64)| {
            let row = self.like().with_parameters(row)?;
            match (&exact_mode, side) {
                (Some(mode), _) => kl(member, mode),
                (None, Side::Consensus) => kl(member, &row),
                (None, _) => kl(&row, member),
            }
        };
        let runs: Vec<_> = rows.chunks(ROWS_IN_TASK).collect();
        let found = parallel::map_indices(runs.len(), |run| {
            runs[run].iter().map(apart).collect::<Vec<_>>()
        });
        for (apart, (_, weight)) in found.into_iter().flatten().zip(&rows) {
            let apart = apart?;
            sum.value -= weight * apart.value;
            sum.error += weight * apart.error;
            sum.method = sum.method.max(apart.method);
        }
        Ok(sum)
    }

    /// Moves the angular coordinates of a track by whole turns, to lie near those of `near`.
    fn unwrap_towards(&self, track: &mut [f64], near: &[f64]) {
        if let Sums::Tracks(tracks) = &self.sums {
            for at in tracks.angles() {
                track[at] = near[at] + wrap_angle(track[at] - near[at]);
            }
        }
    }
}
