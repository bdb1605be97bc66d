//! Each row's part in the consensus, as JSON and as columns.

use std::borrow::Cow;

use mutua_core::parallel;
use mutua_densities::{Distribution, Family, Pooling};
use mutua_learning::{Rows, Source, Sources};
use serde::Serialize;

use crate::failure::Result;
use crate::format::Sheet;
use crate::format::json::Number;
use crate::pooled::Pooled;

/// The JSON of a longer table lists only its rows of largest share, and those that lie farthest out.
pub(crate) const MAX_LISTED: usize = 1000;
pub(crate) const TOP_LISTED: usize = 20;
/// Up to this many rows, each gets a search for the mode without it.
const SHORT: usize = 30;
/// So many rows of a table are held at once.
pub(crate) const RUN: usize = 4096;

#[derive(Serialize)]
pub(crate) struct SourcesJson<S> {
    pub(crate) sources: Vec<S>,
    pub(crate) sources_omitted: usize,
}

#[derive(Serialize)]
pub(crate) struct SourceJson<'a> {
    label: Cow<'a, str>,
    weight: f64,
    share: f64,
    residual: Number,
    p_value: Option<f64>,
    stands_out: bool,
    without: Option<Without>,
}

#[derive(Serialize)]
struct Without {
    mode: Distribution,
}

/// The consensus mode without one of `listed` rows; for soft labels the population's, which is their
/// answer. Unless the family is exponential, each is a search over the other rows, so in a long list
/// only a row that matters gets one.
pub(crate) fn without(
    pooled: &Pooled,
    sources: &Sources<Distribution>,
    source: &Source,
    listed: usize,
) -> Option<Distribution> {
    let like = pooled.like();
    if like.facts().pooling == Pooling::Categorical {
        return sources.summary_without(source.index).ok()?.population_mode().ok()?;
    }
    let is_cheap = !pooled.summary().keeps_rows() || pooled.summary().rows() <= SHORT as u64;
    let is_wanted = is_cheap || listed == 1 || source.share * SHORT as f64 > 1.0;
    is_wanted.then(|| sources.without(source.index).ok()?).flatten()
}

/// Optimal weights say nothing of which rows are wrong, so those are judged as they were given.
fn as_given<'a>(pooled: &'a Pooled) -> Result<Option<Sources<'a, Distribution>>> {
    let given = pooled.given.as_ref().filter(|_| pooled.context().options.criterion().is_some());
    Ok(given.map(Rows::sources).transpose()?)
}

fn describe<'a>(
    pooled: &Pooled<'a>,
    sources: &Sources<Distribution>,
    given: Option<&Sources<Distribution>>,
    source: &Source,
    listed: usize,
) -> Result<SourceJson<'a>> {
    let verdict = given.map_or(Ok(*source), |given| given.get(source.index))?;
    Ok(SourceJson {
        label: pooled.group.label(source.index),
        weight: pooled.rows().map_or(Ok(1.0), |rows| rows.weight(source.index))?,
        share: source.share,
        residual: Number(verdict.residual),
        p_value: verdict.p_value,
        stands_out: verdict.stands_out,
        without: without(pooled, sources, source, listed).map(|mode| Without { mode }),
    })
}

/// Nothing, unless the rows are kept.
pub(crate) fn json<'a>(pooled: &Pooled<'a>) -> Result<Option<SourcesJson<SourceJson<'a>>>> {
    let Some(sources) = pooled.sources()? else { return Ok(None) };
    let (rows, given) = (pooled.summary().rows() as usize, as_given(pooled)?);
    let mut listed: Vec<Source> = if rows <= MAX_LISTED {
        sources.iter().collect::<Result<_, _>>()?
    } else {
        let farthest = given.as_ref().unwrap_or(&sources).farthest(TOP_LISTED)?;
        let both = sources.largest_shares(TOP_LISTED)?.into_iter().chain(farthest);
        both.map(|source| sources.get(source.index)).collect::<Result<_, _>>()?
    };
    listed.sort_unstable_by_key(|source| source.index);
    listed.dedup_by_key(|source| source.index);
    // Each row may take a search, which is then worth a thread.
    let runs: Vec<_> = listed
        .chunks(if pooled.summary().keeps_rows() && rows <= SHORT { 1 } else { MAX_LISTED })
        .collect();
    let of_run = |run: usize| {
        let of_row = |source| describe(pooled, &sources, given.as_ref(), source, listed.len());
        runs[run].iter().map(of_row).collect::<Vec<_>>()
    };
    let described = parallel::map_indices(runs.len(), of_run).into_iter().flatten();
    Ok(Some(SourcesJson {
        sources: described.collect::<Result<_>>()?,
        sources_omitted: rows - listed.len(),
    }))
}

pub(crate) fn emit_sheets(
    pooled: &Pooled,
    emit: &mut dyn FnMut(Sheet) -> Result<()>,
) -> Result<()> {
    let Some(sources) = pooled.sources()? else { return Ok(()) };
    let (rows, entries, mut all) =
        (pooled.summary().rows() as usize, pooled.study().entry_names(), sources.iter());
    let given = as_given(pooled)?;
    for _ in (0..rows).step_by(RUN) {
        let run = all.by_ref().take(RUN).map(|source| {
            let row = describe(pooled, &sources, given.as_ref(), &source?, rows)?;
            Ok(Ok::<_, ()>((row.without.as_ref().map(|without| without.mode.parameters()), row)))
        });
        let (run, mut sheet) = (run.collect::<Result<Vec<_>>>()?, Sheet::default());
        let mut columns = sheet.of(&run);
        columns
            .text("label", |(_, row)| &row.label)
            .number("weight", |(_, row)| row.weight)
            .number("share", |(_, row)| row.share)
            .number("residual", |(_, row)| row.residual.0)
            .number("residual_p_value", |(_, row)| row.p_value)
            .truth("stands_out", |(_, row)| row.stands_out);
        for (at, entry) in entries.iter().enumerate() {
            columns
                .number(format!("without_{entry}"), |(mode, _)| mode.as_ref().map(|mode| mode[at]));
        }
        emit(sheet)?;
    }
    Ok(())
}
