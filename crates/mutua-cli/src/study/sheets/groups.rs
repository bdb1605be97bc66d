//! The file of `--output`.

use std::io::{self, Write};

use mutua::densities::{Distribution, Family};
use mutua::learning::{Side, parameter_names};

use super::{entry_names, truth};
use crate::csv_output::CsvWriter;
use crate::failure::Result;
use crate::study::Study;
use crate::study::answer::Answer;
use crate::study::report::{Answers, Outcome};

const STATISTICS: [&str; 5] = ["mode", "mean", "sd", "lower", "upper"];
const TEST: [&str; 3] = ["q", "p_value", "i_squared"];
const RANDOM_EFFECTS: [&str; 7] = [
    "tau_squared",
    "random_effects_mean",
    "random_effects_sd",
    "random_effects_lower",
    "random_effects_upper",
    "prediction_lower",
    "prediction_upper",
];
const RATIOS: [&str; 6] = [
    "consensus_ratio",
    "consensus_ratio_lower",
    "consensus_ratio_upper",
    "random_effects_ratio",
    "random_effects_ratio_lower",
    "random_effects_ratio_upper",
];

/// The columns of `--output` that depend on the kind of data.
fn extra_names(study: &Study) -> Vec<&'static str> {
    let summary = study.groups[0].summary();
    let ratios = if study.meaning.holds_ratios { &RATIOS[..] } else { &[] };
    match summary.like() {
        Distribution::Normal(_) => [&TEST[..], &RANDOM_EFFECTS, ratios].concat(),
        Distribution::MultivariateNormal(_) => TEST.into(),
        Distribution::VonMises(_) => vec!["resultant_length", "rayleigh_p_value"],
        _ => Vec::new(),
    }
}

/// Values for the [`extra_names`], in order, and perhaps beyond them.
fn extra_values(answer: &Answer) -> Vec<Option<f64>> {
    fn spread<const N: usize>(values: Option<[f64; N]>) -> [Option<f64>; N] {
        values.map_or([None; N], |values| values.map(Some))
    }
    let (found, fit) = (&answer.diagnostics, answer.diagnostics.random_effects);
    if let Some(test) = found.rayleigh {
        return vec![Some(test.resultant_length), Some(test.p_value)];
    }
    let ratios = answer.ratios();
    let ratio = |name: &str| {
        let found = ratios.iter().find(|ratio| ratio.name == name);
        found.map_or([None; 3], |ratio| [ratio.value, ratio.interval[0], ratio.interval[1]])
    };
    [
        &spread(found.heterogeneity.map(|test| [test.q, test.p_value, test.i_squared]))[..],
        &spread(fit.map(|fit| [fit.tau_squared, fit.mean, fit.sd])),
        &spread(fit.map(|fit| fit.interval)),
        &spread(fit.map(|fit| fit.prediction_interval)),
        &ratio("consensus"),
        &ratio("random_effects"),
    ]
    .concat()
}

pub(in crate::study) fn write_groups(answers: &Answers, output: &mut dyn Write) -> Result<()> {
    let study = answers.report.study;
    let (entries, extras) = (entry_names(study), extra_names(study));
    let has_classes = matches!(study.groups[0].summary().like(), Distribution::Categorical(_));
    let mut header: Vec<String> = study.by.iter().map(|_| "group".into()).collect();
    header.extend(
        ["rows", "weight", "disagree"]
            .into_iter()
            .chain(has_classes.then_some("leading_class"))
            .map(String::from),
    );
    for side in Side::ALL {
        header.extend(
            entries.iter().flat_map(|entry| {
                STATISTICS.map(|statistic| format!("{side}_{entry}_{statistic}"))
            }),
        );
    }
    header.extend(extras.iter().chain(&["failure"]).map(|&name| name.into()));
    CsvWriter::write(output, |csv| csv.header(&header))?;

    let write_group = |csv: &mut CsvWriter, (group, answer): &Outcome| {
        study.by.iter().try_for_each(|_| csv.text(group))?;
        match answer {
            Ok(answer) => {
                csv.number(answer.summary().rows() as f64)?;
                csv.number(answer.summary().weight())?;
                csv.text(truth(answer.diagnostics.disagree))?;
                if has_classes {
                    let leader = answer.leader(answer.leading_side());
                    csv.text(&leader.map(|leader| leader.name).unwrap_or_default())?;
                }
                write_sides(csv, answer)?;
                let values = extra_values(answer);
                (0..extras.len()).try_for_each(|index| csv.number(values[index]))?;
                csv.text("")?;
            }
            Err(failure) => {
                (2..header.len()).try_for_each(|_| csv.number(None))?;
                csv.text(&failure.to_string())?;
            }
        }
        csv.end_row()
    };
    answers.write_each(output, |_, outcomes, bytes| {
        Ok(CsvWriter::write(bytes, |csv| {
            outcomes.iter().try_for_each(|outcome| write_group(csv, outcome))
        })?)
    })
}

fn write_sides(csv: &mut CsvWriter, answer: &Answer) -> io::Result<()> {
    let entries = answer.like().parameters().len();
    for (_, side) in answer.learned.sides() {
        let mode = side.mode.as_ref().map(Family::parameters);
        // A parameter that is held fixed has no marginal.
        let names = (side.parameters.len() < entries).then(|| parameter_names(answer.like()));
        for entry in 0..entries {
            let marginal = match &names {
                Some(names) if !side.parameters.is_empty() => side.parameter(&names[entry]),
                _ => side.parameters.get(entry),
            };
            let interval = marginal.and_then(|marginal| marginal.interval);
            csv.number(mode.as_ref().map(|mode| mode[entry]))?;
            csv.number(marginal.and_then(|marginal| marginal.mean))?;
            csv.number(marginal.and_then(|marginal| marginal.sd))?;
            (0..2).try_for_each(|end| csv.number(interval.map(|interval| interval[end])))?;
        }
    }
    Ok(())
}
