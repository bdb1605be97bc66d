//! A posterior in the shape that the command prints as JSON.

use mutua_core::Method;
use serde::{Serialize, Serializer};

use crate::{Marginal, Posterior, Status};

#[derive(Serialize)]
struct Shape<'a, F> {
    status: Status,
    mode: &'a Option<F>,
    parameters: Option<ByName<'a>>,
    ln_evidence: Option<f64>,
    method: Method,
    error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

/// `parameters` is a map by name, or null if there are none. `error` is null if it is unknown.
impl<F: Serialize> Serialize for Posterior<F> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let Self { status, ref mode, ref parameters, ln_evidence, method, error, .. } = *self;
        let parameters = (!parameters.is_empty()).then_some(ByName(parameters));
        let (error, reason) = (error.is_finite().then_some(error), self.reason.as_deref());
        Shape { status, mode, parameters, ln_evidence, method, error, reason }.serialize(output)
    }
}

struct ByName<'a>(&'a [Marginal]);

impl Serialize for ByName<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.0.iter().map(|own| {
            let exists = own.mean.or(own.sd).or(own.median).is_some() || own.interval.is_some();
            // A direction that does not exist keeps its keys, since its posterior does exist.
            (&own.name, (exists || own.name == "mean").then_some(own))
        }))
    }
}
