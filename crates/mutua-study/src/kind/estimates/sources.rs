//! Each row's part in the answer, as JSON and as columns.

use mutua_core::parallel;
use mutua_learning::synthesis::{Consensus, Influence, Influences, Law, Studies};
use serde_json::{Value, json};

use super::analysis::Analysis;
use crate::failure::Result;
use crate::format::Sheet;
use crate::format::json::Number;
use crate::report::sources::{self, MAX_LISTED, RUN, SourcesJson, TOP_LISTED};

pub(super) struct Part {
    pub(super) row: usize,
    pub(super) share: f64,
    pub(super) influence: Influence,
}

/// Where the other rows weigh too little for random effects, their answer is their consensus.
fn consensus_without(analysis: &Analysis, studies: &Studies, row: usize) -> Option<Law> {
    let kind = analysis.kind;
    if kind.is_enough(analysis.brief.consensus.weight - studies.weight(row))
        || analysis.regression.is_some()
    {
        return None;
    }
    let other =
        |other: usize| (studies.row(other).mean, studies.row(other).sd, studies.weight(other));
    let (means, sds, weights): (Vec<_>, Vec<_>, Vec<_>) =
        (0..studies.len()).filter(|&other| other != row).map(other).collect();
    let consensus = kind.brief_of(Consensus::of(&means, &sds, Some(&weights)).ok()?).consensus;
    Some(Law {
        quantiles: kind.normal(consensus),
        mean: Some(consensus.mean),
        sd: Some(consensus.sd),
    })
}

pub(super) fn parts(
    analysis: &Analysis,
    influences: &Influences,
    rows: &[usize],
) -> Result<Vec<Part>> {
    // A normal row takes microseconds, and an exact one a millisecond.
    let run = if analysis.studies.is_some_and(Studies::is_exact) { 1 } else { 64 };
    let part = |&row: &usize| {
        let mut influence = influences.get(row)?;
        influence.without =
            influence.without.or_else(|| consensus_without(analysis, analysis.studies?, row));
        Ok(Part { row, share: influences.share(row), influence })
    };
    let runs: Vec<_> = rows.chunks(run).collect();
    let found =
        parallel::map_indices(runs.len(), |run| runs[run].iter().map(part).collect::<Vec<_>>());
    found.into_iter().flatten().collect()
}

/// The keys `sources` and `sources_omitted`, or `null` unless the rows are kept.
pub(super) fn json(analysis: &Analysis) -> Result<Value> {
    let (Some(influences), Some(studies)) = (analysis.influences()?, analysis.studies) else {
        return Ok(json!(sources::json(analysis.pooled)?));
    };
    let mut rows: Vec<usize> = match studies.len() {
        rows @ ..=MAX_LISTED => (0..rows).collect(),
        _ => [
            influences.heaviest(TOP_LISTED),
            influences.farthest(TOP_LISTED),
            influences.outliers().to_vec(),
        ]
        .concat(),
    };
    rows.sort_unstable();
    rows.dedup();
    let kind = analysis.kind;
    let describe = |Part { row, share, influence }| {
        let without = influence.without.map(|Law { quantiles, mean, sd }| {
            json!({"estimate": kind.reported(quantiles.median), "interval": kind.reported_interval(quantiles.interval), "mean": mean, "sd": sd})
        });
        let shrunken = (influence.shrunken)
            .map(|own| json!({"estimate": kind.reported(own.median), "interval": kind.reported_interval(own.interval)}));
        json!({
            "label": analysis.pooled.group.label(row),
            "weight": studies.weight(row),
            "share": share,
            "residual": influence.residual.map(Number),
            "p_value": influence.p_value,
            "stands_out": influence.stands_out,
            "without": without,
            "shrunken": shrunken,
            "difference": influence.difference,
            "difference_sd": influence.difference_sd,
        })
    };
    let sources = parts(analysis, &influences, &rows)?.into_iter().map(describe).collect();
    Ok(json!(SourcesJson::<Value> { sources, sources_omitted: studies.len() - rows.len() }))
}

pub(super) fn emit_sheets(
    analysis: &Analysis,
    emit: &mut dyn FnMut(Sheet) -> Result<()>,
) -> Result<()> {
    let (Some(influences), Some(studies)) = (analysis.influences()?, analysis.studies) else {
        return sources::emit_sheets(analysis.pooled, emit);
    };
    let kind = analysis.kind;
    for first in (0..studies.len()).step_by(RUN) {
        let rows: Vec<usize> = (first..studies.len().min(first + RUN)).collect();
        let parts: Vec<Result<Part>> =
            parts(analysis, &influences, &rows)?.into_iter().map(Ok).collect();
        let mut sheet = Sheet::default();
        sheet
            .of(&parts)
            .text("label", |part| analysis.pooled.group.label(part.row))
            .number("estimate", |part| kind.reported(studies.row(part.row).mean))
            .number("se", |part| studies.row(part.row).sd)
            .number("weight", |part| studies.weight(part.row))
            .number("share", |part| part.share)
            .number("residual", |part| part.influence.residual)
            .number("residual_p_value", |part| part.influence.p_value)
            .truth("stands_out", |part| part.influence.stands_out)
            .number("without_estimate", |part| {
                kind.reported(part.influence.without?.quantiles.median)
            })
            .interval("without_", |part| {
                kind.reported_interval(part.influence.without?.quantiles.interval)
            })
            .number("shrunken_estimate", |part| kind.reported(part.influence.shrunken?.median))
            .interval("shrunken_", |part| kind.reported_interval(part.influence.shrunken?.interval))
            .number("difference", |part| part.influence.difference)
            .number("difference_sd", |part| part.influence.difference_sd);
        emit(sheet)?;
    }
    Ok(())
}
