//! The report as JSON.

use std::io::Write;

use mutua_densities::{Distribution, Family};
use mutua_learning::{Concentration, Learned};
use serde::Serialize;

use super::Report;
use super::rounds::{Depth, Task};
use crate::failure::Result;
use crate::format::json::Json;
use crate::pooled::Pooled;

/// The keys that every group has. A kind of row adds its `own`, which lead with `answer`, and may
/// have its own form of `diagnostics` and `sources`.
#[derive(Serialize)]
pub(crate) struct GroupJson<'a, Own, Diagnostics, Sources> {
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    family: &'static str,
    rows: u64,
    weight: f64,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    classes: &'a [String],
    #[serde(flatten)]
    concentration: Option<ConcentrationJson>,
    #[serde(flatten)]
    own: Own,
    #[serde(flatten)]
    learned: &'a Learned<Distribution>,
    diagnostics: Diagnostics,
    #[serde(flatten)]
    sources: Sources,
    pub(crate) warnings: Vec<String>,
}

#[derive(Serialize)]
struct ConcentrationJson {
    concentration: f64,
    concentration_is_estimated: bool,
}

impl<'a, Own, Diagnostics, Sources> GroupJson<'a, Own, Diagnostics, Sources> {
    pub(crate) fn new(
        pooled: &'a Pooled,
        own: Own,
        diagnostics: Diagnostics,
        sources: Sources,
    ) -> Self {
        let (study, summary) = (pooled.study(), pooled.summary());
        let mut warnings = pooled.warnings();
        if study.by.is_none() {
            warnings.extend_from_slice(&study.notes);
        }
        Self {
            group: study.by.as_ref().map(|_| pooled.group.name()),
            family: pooled.like().name(),
            rows: summary.rows(),
            weight: summary.weight(),
            classes: &study.meaning.classes,
            concentration: summary.concentration().map(|concentration| ConcentrationJson {
                concentration: concentration.value(),
                concentration_is_estimated: matches!(concentration, Concentration::Estimated(_)),
            }),
            own,
            learned: &pooled.learned,
            diagnostics,
            sources,
            warnings,
        }
    }
}

impl Report<'_> {
    /// Everything, as one line of JSON.
    ///
    /// # Errors
    /// The rows are not grouped, and have no answer.
    pub fn json(&self) -> Result<String> {
        let mut bytes = Vec::new();
        self.write_json(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Writes the [`json`](Self::json), without holding it.
    ///
    /// # Errors
    /// As for that, or the output fails.
    pub fn write_json(&self, output: &mut dyn Write) -> Result<()> {
        let mut bytes = Vec::new();
        let only = |pooled: &Pooled| {
            Ok(self.timer.computing(|| self.kind.json(pooled))?.write(&mut bytes)?)
        };
        if let Some(written) = self.of_only(only) {
            written?;
        } else {
            let mut rest =
                self.found_reliability()?.map(|found| found.json.clone()).unwrap_or_default();
            rest.insert("warnings".into(), self.context.study.notes.clone().into());
            output.write_all(b"{\"groups\":[")?;
            self.pass(Depth::Full, &|task| self.groups_as_json(task), &mut |part| {
                Ok(output.write_all(&part)?)
            })?;
            output.write_all(b"]")?;
            // The other keys go on in the same object, so their opening brace becomes a comma.
            rest.write(&mut bytes)?;
            bytes[0] = b',';
        }
        bytes.push(b'\n');
        Ok(output.write_all(&bytes)?)
    }

    fn groups_as_json(&self, task: &mut Task) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for index in task.groups.clone() {
            let group = self.context.group(index);
            bytes.extend((index > 0).then_some(b','));
            let written =
                task.timer.computing(|| Pooled::new(group.checked()?)).and_then(|pooled| {
                    task.timer.computing(|| self.kind.json(&pooled))?.write(&mut bytes)?;
                    Ok(pooled.failed_integral())
                });
            if let Err(failure) = &written {
                serde_json::json!({"group": group.name(), "failure": failure.to_string()})
                    .write(&mut bytes)?;
            }
            task.note(index, written.and_then(|failed| failed.map_or(Ok(false), Err)));
        }
        Ok(bytes)
    }
}
