//! Each row's part in the consensus, as JSON and as columns.

use std::borrow::Cow;

use mutua_densities::{Distribution, Family};
use mutua_learning::{Source, Sources};
use serde::Serialize;

use crate::failure::Result;
use crate::format::Sheet;
use crate::format::json::Number;
use crate::pooled::Pooled;

/// The JSON of a longer table lists only its rows of largest share, and those that lie farthest out.
pub(crate) const MAX_LISTED: usize = 1000;
pub(crate) const TOP_LISTED: usize = 20;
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

/// The consensus mode without one of `listed` rows. Unless the family is exponential, each is a search
/// over the other rows, so in a long list only a row that matters gets one.
pub(crate) fn without(
    pooled: &Pooled,
    sources: &Sources<Distribution>,
    source: &Source,
    listed: usize,
) -> Option<Distribution> {
    const SHORT: usize = 30;
    let like = pooled.like();
    let is_cheap = like.natural_parameters(&like.parameters()).is_some()
        || pooled.summary().rows() <= SHORT as u64;
    let is_wanted = is_cheap || listed == 1 || source.share * SHORT as f64 > 1.0;
    is_wanted.then(|| sources.without(source.index).ok()?).flatten()
}

fn describe<'a>(
    pooled: &Pooled<'a>,
    sources: &Sources<Distribution>,
    source: &Source,
    listed: usize,
) -> Result<SourceJson<'a>> {
    Ok(SourceJson {
        label: pooled.group.label(source.index),
        weight: pooled.rows().map_or(Ok(1.0), |rows| rows.weight(source.index))?,
        share: source.share,
        residual: Number(source.residual),
        p_value: source.p_value,
        stands_out: source.stands_out,
        without: without(pooled, sources, source, listed).map(|mode| Without { mode }),
    })
}

/// Nothing, unless the rows are kept.
pub(crate) fn json<'a>(pooled: &Pooled<'a>) -> Result<Option<SourcesJson<SourceJson<'a>>>> {
    let Some(sources) = pooled.sources()? else { return Ok(None) };
    let rows = pooled.summary().rows() as usize;
    let mut listed: Vec<Source> = if rows <= MAX_LISTED {
        sources.iter().collect::<Result<_, _>>()?
    } else {
        [sources.largest_shares(TOP_LISTED)?, sources.farthest(TOP_LISTED)?].concat()
    };
    listed.sort_by_key(|source| source.index);
    listed.dedup_by_key(|source| source.index);
    let described = listed.iter().map(|source| describe(pooled, &sources, source, listed.len()));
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
    for _ in (0..rows).step_by(RUN) {
        let run = all.by_ref().take(RUN).map(|source| {
            let row = describe(pooled, &sources, &source?, rows)?;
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
