//! The posteriors that need an integral: by a family's conjugate structure where it has one, and by
//! the engine for any family otherwise.

use mutua_core::{Error, Result, Route, Volume};
use mutua_densities::{Formulas, Metric, Precision, View};
use mutua_numerics::{Numbers, Real, Scalar, Tracked, Wide};

use super::{Setting, directions, wishart};
use crate::any_family::{self, Data, MAX_PARAMETERS};
use crate::summary::function::{Peak, Terms};
use crate::{Posterior, Side};

/// Beyond this weight a shape's posterior is too narrow for `f64`, and its normal limit serves.
const MAX_WEIGHT: f64 = 1e13;
/// The most rows and points that are pooled here. Longer tables come pooled from their summary.
const MAX_POOLED: usize = 64;

/// The posterior of `terms`, with the parameters of its mode.
pub(super) fn posterior(
    family: View<'_>,
    terms: &Terms,
    volume: &Volume,
    setting: Setting<'_>,
) -> Result<Posterior<Vec<f64>>> {
    let metric = family.facts().metric.filter(|_| setting.options.route == Route::Auto);
    let (layout, size) = (metric.and_then(wishart::Layout::of), family.parameters().len());
    let is_direction = matches!(metric, Some(Metric::VonMisesFisher)) && size > 3;
    let has_shape = layout.is_some() || is_direction || matches!(metric, Some(Metric::Dirichlet));
    let pooled =
        (has_shape && setting.side != Side::Consensus).then(|| pooled(family, terms)).flatten();
    let terms = pooled.as_ref().unwrap_or(terms);
    let data = Data::new(setting.side, terms);
    if has_shape && data.is_one_point() {
        let reason = "it cannot be normalised: the rows shrink to one point, which ever narrower members fit ever better";
        return Ok(Posterior::improper(None, reason));
    }
    let mut posterior = match data
        .only_row()
        .filter(|own| own.1 < MAX_WEIGHT && size <= MAX_PARAMETERS)
    {
        Some((row, weight)) if layout.is_some() || is_direction => {
            let found = match layout {
                Some(layout) => wishart::posterior(family, layout, (&row, weight), volume, setting),
                None => directions::posterior(family, (&row, weight), volume, setting),
            };
            Posterior::of_outcome(found, Some(row.to_vec()))?
        }
        _ => any_family::posterior(family, data, (setting.volume, volume), setting.options)?,
    };
    if let Some(ln_evidence) = &mut posterior.ln_evidence {
        *ln_evidence += terms.ln_constant;
        posterior.error += terms.error;
    }
    Ok(posterior)
}

impl Posterior<Vec<f64>> {
    /// With its `mode`. [`Error::Undefined`] says why it is improper, and any other cause why it failed.
    pub(crate) fn of_outcome(
        outcome: Result<Posterior<()>>,
        mode: Option<Vec<f64>>,
    ) -> Result<Self> {
        match outcome {
            Ok(found) => Ok(found.with_mode(mode)),
            Err(Error::Undefined(reason)) => Ok(Self::improper(mode, reason)),
            Err(bad) if bad.is_bad_input() => Err(bad),
            Err(cause) => Ok(Self::failed(mode, cause)),
        }
    }
}

/// A population's rows and points as one centroid, as is needed after a prior or one more draw is added.
fn pooled(family: View<'_>, terms: &Terms) -> Option<Terms> {
    type Number = Tracked<Wide>;
    let (rows, points) = (terms.rows.weights.len(), terms.points.weights.len());
    (rows > 0 && (2..=MAX_POOLED).contains(&(rows + points))).then_some(())?;
    let like = Number::formulas(family);
    let lifted =
        |item: &[f64]| item.iter().map(|&own| Number::constant(own)).collect::<Numbers<_>>();
    let rows: Vec<(Formulas<'_, Number>, f64)> =
        terms.rows.iter().map(|(row, weight)| (like.at(&lifted(row)), weight)).collect();
    let of_points =
        terms.points.iter().map(|(point, weight)| (like.statistic(&lifted(point)), weight));
    let (mut sums, mut total) = (Numbers::new(), Number::zero());
    for (coordinates, weight) in
        rows.iter().map(|(row, weight)| (row.expectation(), *weight)).chain(of_points)
    {
        sums.resize(coordinates.as_ref()?.len(), Number::zero());
        sums.iter_mut().zip(coordinates?).for_each(|(sum, own)| *sum += own * weight);
        total += Number::constant(weight);
    }
    let centroid =
        like.with_expectation(&sums.into_iter().map(|sum| sum / total).collect::<Numbers<_>>())?;
    let mut height = terms.points.iter().fold(Number::zero(), |sum, (point, weight)| {
        sum + centroid.ln_density(&lifted(point)) * weight
    });
    for (row, weight) in &rows {
        height -= row.kl(&centroid)? * *weight;
    }
    let mode = centroid.parameters().iter().map(|own| own.to_f64()).collect();
    let peak = Peak::new(mode, total.to_f64(), &[height.to_f64(), terms.ln_constant]);
    peak.ln_height.is_finite().then(|| Peak { error: peak.error + terms.error, ..peak }.into())
}
