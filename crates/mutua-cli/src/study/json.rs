//! The answer as JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use mutua::Method;
use mutua::densities::{Distribution, Family};
use mutua::learning::{Concentration, Marginal, Posterior, Side, Source, Sources, VolumeKind};
use serde::{Serialize, Serializer};

use super::answer::{Answer, Ratio, Without};
use super::report::{Answers, Outcome};
use crate::failure::{Failure, Result};
use crate::json::{Number, write_line};

/// A longer table lists only its rows of largest share, and those that lie farthest out.
const ALL_SOURCES: usize = 1000;
const TOP_SOURCES: usize = 20;
/// The rows that are named for each vetoed class.
const TOP_VETOES: usize = 5;

#[derive(Serialize)]
struct AnswerJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    family: &'static str,
    rows: u64,
    weight: f64,
    volume: VolumeKind,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    classes: &'a [String],
    #[serde(flatten)]
    concentration: Option<ConcentrationJson>,
    consensus: SideJson<'a>,
    population: SideJson<'a>,
    conventional: SideJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    predictive_interval: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    ratios: Vec<Ratio>,
    diagnostics: DiagnosticsJson<'a>,
    #[serde(flatten)]
    sources: Option<SourcesJson<'a>>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct ConcentrationJson {
    concentration: f64,
    concentration_is_estimated: bool,
}

#[derive(Serialize)]
struct SideJson<'a> {
    mode: &'a Option<Distribution>,
    #[serde(serialize_with = "by_name")]
    parameters: &'a [Marginal],
    ln_evidence: Option<Number>,
    method: Method,
    error: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

#[derive(Serialize)]
struct MarginalJson {
    mean: Option<f64>,
    sd: Option<f64>,
    median: Option<f64>,
    interval: Option<[f64; 2]>,
}

#[derive(Serialize)]
struct RatioJson {
    ratio: Option<f64>,
    interval: [Option<f64>; 2],
}

#[derive(Serialize)]
struct DiagnosticsJson<'a> {
    disagree: bool,
    q: Option<f64>,
    df: Option<f64>,
    p_value: Option<f64>,
    i_squared: Option<f64>,
    #[serde(flatten)]
    from_rows: Option<FromRowsJson>,
    consensus_divergence: Option<f64>,
    population_divergence: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    spread: Vec<SpreadJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rayleigh: Option<RayleighJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    vetoes: Vec<VetoJson<'a>>,
}

#[derive(Serialize)]
struct FromRowsJson {
    tau_squared: Option<f64>,
    random_effects: Option<RandomEffectsJson>,
}

#[derive(Serialize)]
struct RandomEffectsJson {
    mean: f64,
    sd: f64,
    interval: [f64; 2],
    prediction_interval: [f64; 2],
}

#[derive(Serialize)]
struct SpreadJson {
    within_sd: f64,
    between_sd: f64,
    intersection_sd: f64,
}

#[derive(Serialize)]
struct RayleighJson {
    resultant_length: f64,
    statistic: f64,
    p_value: f64,
}

#[derive(Serialize)]
struct VetoJson<'a> {
    class: String,
    rows: u64,
    first_labels: Vec<Cow<'a, str>>,
}

#[derive(Serialize)]
struct SourcesJson<'a> {
    sources: Vec<SourceJson<'a>>,
    sources_omitted: usize,
}

#[derive(Serialize)]
struct SourceJson<'a> {
    label: Cow<'a, str>,
    weight: f64,
    share: f64,
    residual: Number,
    p_value: Option<f64>,
    stands_out: bool,
    without: Option<WithoutJson>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum WithoutJson {
    Mean { mean: f64, sd: f64 },
    Mode { mode: Distribution },
}

fn as_map<S: Serializer>(ratios: &[Ratio], output: S) -> Result<S::Ok, S::Error> {
    let entry = |&Ratio { name, value, interval }| (name, RatioJson { ratio: value, interval });
    output.collect_map(ratios.iter().map(entry))
}

fn by_name<S: Serializer>(marginals: &&[Marginal], output: S) -> Result<S::Ok, S::Error> {
    if marginals.is_empty() {
        return output.serialize_none();
    }
    output.collect_map(marginals.iter().map(
        |&Marginal { ref name, mean, sd, median, interval, .. }| {
            let exists = mean.is_some() || sd.is_some() || median.is_some() || interval.is_some();
            // A direction that does not exist keeps its keys, since its posterior does exist.
            (
                name,
                (exists || name == "mean").then_some(MarginalJson { mean, sd, median, interval }),
            )
        },
    ))
}

impl<'a> From<&'a Posterior<Distribution>> for SideJson<'a> {
    fn from(side: &'a Posterior<Distribution>) -> Self {
        Self {
            mode: &side.mode,
            parameters: &side.parameters,
            ln_evidence: side.ln_evidence.map(Number),
            method: side.method,
            error: Number(side.error),
            reason: side.reason.as_deref(),
        }
    }
}

pub(super) fn write(answers: &Answers, output: &mut dyn Write) -> Result<()> {
    let notes = &answers.report.study.notes;
    if let Some(answer) = answers.only() {
        let mut json = answers.computing(|| answer_json(answers, None, answer))?;
        json.warnings.extend_from_slice(notes);
        return Ok(write_line(output, &json)?);
    }
    output.write_all(b"{\"groups\":[")?;
    answers.write_each(output, |start, outcomes, bytes| {
        for (group, outcome) in (start..).zip(outcomes) {
            bytes.extend_from_slice(if group == 0 { b"" } else { b"," });
            write_group(answers, outcome, bytes)?;
        }
        Ok(())
    })?;
    Ok(writeln!(output, "],\"warnings\":{}}}", serde_json::json!(notes))?)
}

fn write_group(answers: &Answers, (group, answer): &Outcome, bytes: &mut Vec<u8>) -> Result<()> {
    let written = match answer {
        Ok(answer) => serde_json::to_writer(bytes, &answer_json(answers, Some(group), answer)?),
        Err(failure) => serde_json::to_writer(
            bytes,
            &serde_json::json!({"group": group, "failure": failure.to_string()}),
        ),
    };
    Ok(written.map_err(io::Error::from)?)
}

fn answer_json<'a>(
    answers: &Answers,
    group: Option<&'a str>,
    answer: &'a Answer,
) -> Result<AnswerJson<'a>> {
    let (summary, ratios) = (answer.summary(), answer.ratios());
    // In JSON, `null` would say that it does not exist.
    if let Some(Ratio { name, .. }) = ratios.iter().find(|ratio| ratio.interval.contains(&None)) {
        let cause = format!(
            "a limit of the {name} ratio is beyond a 64-bit number; without --log its logarithm is given"
        );
        return Err(Failure::NoAnswer(cause));
    }
    let [consensus, population, conventional] = Side::ALL.map(|side| answer.side(side).into());
    Ok(AnswerJson {
        group,
        family: answer.like().name(),
        rows: summary.rows(),
        weight: summary.weight(),
        volume: answer.learned.volume,
        classes: &answer.study.meaning.classes,
        concentration: summary.concentration().map(|concentration| ConcentrationJson {
            concentration: concentration.value(),
            concentration_is_estimated: matches!(concentration, Concentration::Estimated(_)),
        }),
        consensus,
        population,
        conventional,
        predictive_interval: answer.predictive_interval(answers.report),
        ratios,
        diagnostics: diagnostics(answer),
        sources: answer.sources()?.map(|sources| listed_sources(answer, &sources)).transpose()?,
        warnings: answer.warnings(),
    })
}

fn diagnostics<'a>(answer: &'a Answer) -> DiagnosticsJson<'a> {
    let found = &answer.diagnostics;
    let (test, fit) = (found.heterogeneity, found.random_effects);
    let vetoers =
        |class| answer.rows.iter().flat_map(move |rows| rows.vetoes(class)).take(TOP_VETOES);
    DiagnosticsJson {
        disagree: found.disagree,
        q: test.map(|test| test.q),
        df: test.map(|test| test.df),
        p_value: test.map(|test| test.p_value),
        i_squared: test.map(|test| test.i_squared),
        from_rows: answer.rows.as_ref().map(|_| FromRowsJson {
            tau_squared: fit.map(|fit| fit.tau_squared),
            random_effects: fit.map(|fit| RandomEffectsJson {
                mean: fit.mean,
                sd: fit.sd,
                interval: fit.interval,
                prediction_interval: fit.prediction_interval,
            }),
        }),
        consensus_divergence: found.consensus_divergence,
        population_divergence: found.population_divergence,
        spread: (found.spread.iter())
            .map(|spread| SpreadJson {
                within_sd: spread.within_sd,
                between_sd: spread.between_sd,
                intersection_sd: spread.intersection_sd,
            })
            .collect(),
        rayleigh: found.rayleigh.map(|test| RayleighJson {
            resultant_length: test.resultant_length,
            statistic: test.statistic,
            p_value: test.p_value,
        }),
        vetoes: (found.vetoes.iter())
            .map(|veto| VetoJson {
                class: answer.study.class(veto.class),
                rows: veto.rows,
                first_labels: vetoers(veto.class).map(|row| answer.label(row)).collect(),
            })
            .collect(),
    }
}

fn listed_sources<'a>(
    answer: &'a Answer,
    sources: &Sources<Distribution>,
) -> Result<SourcesJson<'a>> {
    let rows = answer.summary().rows() as usize;
    let mut listed: Vec<Source> = if rows <= ALL_SOURCES {
        sources.iter().collect::<Result<_, _>>()?
    } else {
        [sources.largest_shares(TOP_SOURCES)?, sources.farthest(TOP_SOURCES)?].concat()
    };
    listed.sort_by_key(|source| source.index);
    listed.dedup_by_key(|source| source.index);
    let describe = |source: &Source| {
        let without = answer.without(sources, source, listed.len())?.map(|without| match without {
            Without::Mean(law) => WithoutJson::Mean { mean: law.mean(), sd: law.sd() },
            Without::Mode(mode) => WithoutJson::Mode { mode },
        });
        Ok(SourceJson {
            label: answer.label(source.index),
            weight: answer.rows.as_ref().map_or(Ok(1.0), |rows| rows.weight(source.index))?,
            share: source.share,
            residual: Number(source.residual),
            p_value: source.p_value,
            stands_out: source.stands_out,
            without,
        })
    };
    Ok(SourcesJson {
        sources: listed.iter().map(describe).collect::<Result<_>>()?,
        sources_omitted: rows - listed.len(),
    })
}
