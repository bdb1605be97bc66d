//! One group of estimates as JSON.

use mutua_densities::Family;
use mutua_learning::synthesis::{Coefficient, Law, MetaRegression, Subgroup, Synthesis, Tau};
use mutua_learning::{Predictive, Side};
use serde_json::{Map, Value, json};

use super::analysis::Analysis;
use super::{sources, text};
use crate::failure::{Failure, Result};
use crate::format::json::Json;
use crate::format::scale::Scale;
use crate::pooled::Pooled;
use crate::report::json::GroupJson;

pub(super) fn of<'a>(analysis: &Analysis, pooled: &'a Pooled) -> Result<Box<dyn Json + 'a>> {
    let mut own =
        json!({"answer": answer(analysis)?, "random_effects": posterior(&analysis.random)});
    if let Some(measure) = pooled.study().meaning.measure {
        own["measure"] = measure.name().into();
    }
    if let Some(interval) = predictive_interval(pooled) {
        own["predictive_interval"] = json!(interval);
    }
    if analysis.kind.scale == Scale::Ratio {
        own["ratios"] = ratios(analysis)?.into();
    }
    let mut whole = GroupJson::new(pooled, own, diagnostics(analysis), sources::json(analysis)?);
    whole.warnings = text::warnings(analysis);
    whole
        .warnings
        .extend(pooled.study().notes.iter().filter(|_| pooled.study().by.is_none()).cloned());
    Ok(Box::new(whole))
}

/// In JSON, `null` would say that the interval does not exist.
fn reported(analysis: &Analysis, interval: [f64; 2]) -> Result<[f64; 2]> {
    let cause =
        "a limit of a ratio is beyond a 64-bit number; without --log its logarithm is given";
    analysis.kind.reported_interval(interval).ok_or_else(|| Failure::NoAnswer(cause.into()))
}

fn answer(analysis: &Analysis) -> Result<Value> {
    let (answer, kind) = (analysis.brief.answer, analysis.kind);
    let mut found = json!({
        "from": answer.origin(),
        "estimate": kind.reported(answer.mean.median),
        "interval": reported(analysis, answer.mean.interval)?,
        "prediction": answer.prediction.map(|ends| reported(analysis, ends)).transpose()?,
    });
    if let (Err(reason), false) = (&analysis.random, kind.is_common) {
        found["reason"] = reason.as_str().into();
    }
    let subgroup = |&Subgroup { moderator, level, mean, prediction }: &Subgroup| {
        let [name, value] = analysis.subgroup_name(moderator, level);
        Ok(json!({
            "moderator": name,
            "value": value,
            "rows": analysis.subgroup_rows(moderator, level).len(),
            "estimate": kind.reported(mean.quantiles.median),
            "interval": reported(analysis, mean.quantiles.interval)?,
            "prediction": answer.prediction.map(|_| reported(analysis, prediction)).transpose()?,
        }))
    };
    if let Some(effects) = analysis.effects.as_ref().filter(|effects| !effects.subgroups.is_empty())
    {
        found["subgroups"] = effects.subgroups.iter().map(subgroup).collect::<Result<_>>()?;
    }
    Ok(found)
}

fn law(&Law { quantiles, mean, sd }: &Law) -> Value {
    json!({"mean": mean, "sd": sd, "median": quantiles.median, "interval": quantiles.interval, "error": quantiles.error})
}

/// With the keys of the other three posteriors. It has no mode among the rows' family, since τ may be 0.
fn posterior(random: &Result<Synthesis, String>) -> Value {
    let found = match random {
        Ok(found) => found,
        Err(reason) => {
            return json!({"mode": null, "parameters": null, "ln_evidence": null, "status": "improper", "reason": reason});
        }
    };
    let mut parameters: Map<_, _> =
        found.coefficients.iter().map(|(name, own)| (name.clone(), law(own))).collect();
    for (name, own) in [("mean", &found.mean), ("tau", &found.tau), ("new", &found.new)] {
        parameters.entry(name).or_insert_with(|| law(own));
    }
    json!({
        "mode": null,
        "parameters": parameters,
        "probability_positive": found.probability_positive,
        "tau_scale": if let Tau::HalfNormal(scale) = found.tau_prior { Some(scale) } else { None },
        "ln_evidence": found.ln_evidence.value,
        "method": found.ln_evidence.method,
        "error": found.ln_evidence.error,
        "status": "proper",
    })
}

/// Where one more draw from the population is expected.
pub(super) fn predictive_interval(pooled: &Pooled) -> Option<[f64; 2]> {
    let summary =
        pooled.context().options.prior.is_none().then(|| pooled.summary_of(Side::Population))?;
    let Ok(Predictive::StudentT(law)) = summary.predictive(&pooled.context().learning) else {
        return None;
    };
    Some([law.quantile(0.025).ok()?, law.upper_quantile(0.025).ok()?])
}

/// The three posteriors and the classical fit, as ratios.
fn ratios(analysis: &Analysis) -> Result<Map<String, Value>> {
    let sides = analysis.pooled.learned.sides().into_iter().filter_map(|(side, posterior)| {
        let mean = posterior.parameter("mean")?;
        Some((side.name(), mean.median?, mean.interval?))
    });
    let classical = analysis.reml().into_iter().flat_map(|fit| {
        [
            ("random_effects", fit.mean, fit.interval),
            ("prediction", fit.mean, fit.prediction_interval),
        ]
    });
    let ratio = |(name, centre, interval): (&str, f64, _)| {
        Ok((name.into(), json!({"ratio": centre.exp(), "interval": reported(analysis, interval)?})))
    };
    sides.chain(classical).map(ratio).collect()
}

fn diagnostics(analysis: &Analysis) -> Value {
    let (mut found, [z, log10_p]) =
        (json!(analysis.pooled.diagnostics), analysis.brief.consensus.test());
    found["disagree"] = analysis.brief.disagree().into();
    found["consensus_test"] = json!({"z": z, "log10_p": log10_p});
    if let Some(test) = analysis.likelihood_ratio {
        found["likelihood_ratio"] = json!(test);
    }
    if analysis.studies.is_some() {
        found["small_study"] = json!(analysis.small_study());
    }
    if let Some(MetaRegression { tau_squared, coefficients, test, df, residual_test, .. }) =
        &analysis.regression
    {
        let coefficient = |Coefficient { name, mean, sd, knapp_hartung }: &Coefficient| {
            (name.clone(), json!({"mean": mean, "sd": sd, "knapp_hartung": knapp_hartung}))
        };
        (found["tau_squared"], found["random_effects"]) =
            (json!(tau_squared), json!(analysis.reml()));
        found["moderators"] = json!({
            "coefficients": coefficients.iter().map(coefficient).collect::<Map<_, _>>(),
            "f": test.map(|test| test[0]),
            "df": df,
            "p_value": test.map(|test| test[1]),
            "residual_q": residual_test[0],
            "residual_p_value": residual_test[1],
        });
    }
    found
}
