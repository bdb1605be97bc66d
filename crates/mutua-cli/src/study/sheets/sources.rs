//! The file of `--sources`.

use std::io::Write;

use mutua::densities::{Categorical, Distribution, Family};
use mutua::learning::{Source, Sources};

use super::{entry_names, truth};
use crate::csv_output::CsvWriter;
use crate::failure::Result;
use crate::study::answer::{Answer, Without};
use crate::study::report::Answers;

pub(in crate::study) fn write_sources(answers: &Answers, output: &mut dyn Write) -> Result<()> {
    let study = answers.report.study;
    let like = study.groups[0].summary().like();
    let entries = entry_names(study);
    let mut header: Vec<String> = study.by.iter().map(|_| "group".into()).collect();
    header.extend(
        ["label", "weight", "share", "residual", "p_value", "stands_out"].map(String::from),
    );
    header.extend(entries.iter().map(|entry| match (like, entry.as_str()) {
        (Distribution::Normal(_), "sd") => "without_mean_sd".into(),
        _ => format!("without_{entry}"),
    }));
    header.extend(matches!(like, Distribution::Categorical(_)).then(|| "vetoes".into()));

    let mut outcome = Ok(());
    CsvWriter::write(output, |csv| {
        csv.header(&header)?;
        outcome = answers.for_each(|(group, answer)| {
            let Ok(answer) = answer else { return Ok(()) };
            let Some(sources) = answer.sources()? else { return Ok(()) };
            sources.iter().try_for_each(|source| {
                study.by.iter().try_for_each(|_| csv.text(group))?;
                write_source(csv, answer, &sources, &source?, entries.len())
            })
        });
        Ok(())
    })?;
    outcome
}

fn write_source(
    csv: &mut CsvWriter,
    answer: &Answer,
    sources: &Sources<Distribution>,
    source: &Source,
    entries: usize,
) -> Result<()> {
    let Some(rows) = &answer.rows else { return Ok(()) };
    csv.text(&answer.label(source.index))?;
    for number in [
        Some(rows.weight(source.index)?),
        Some(source.share),
        Some(source.residual),
        source.p_value,
    ] {
        csv.number(number)?;
    }
    csv.text(truth(source.stands_out))?;
    let without = answer.without(sources, source, rows.len())?.map(|without| match without {
        Without::Mean(law) => law.parameters(),
        Without::Mode(mode) => mode.parameters(),
    });
    (0..entries)
        .try_for_each(|entry| csv.number(without.as_ref().map(|numbers| numbers[entry])))?;
    if let Distribution::Categorical(_) = answer.like() {
        let row = rows.row(source.index)?;
        let logarithms = row.downcast_ref().map(Categorical::ln_probabilities).unwrap_or_default();
        let vetoed = (0..logarithms.len()).filter(|&class| logarithms[class] == f64::NEG_INFINITY);
        csv.text(&vetoed.map(|class| answer.study.class(class)).collect::<Vec<_>>().join("; "))?;
    }
    Ok(csv.end_row()?)
}
