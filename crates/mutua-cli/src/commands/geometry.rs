//! `mutua geometry`.

mod text;

use mutua::densities::Distribution;
use mutua::manifold::{Geometry, Tensor};
use mutua::names::distinct_names;
use mutua::{Error, Method, Tolerance};
use serde::Serialize;

use crate::failure::Result;
use crate::invocation::{Invocation, Phase};

/// The Fisher metric, cubic tensor, α-connection and curvature of a family at one of its members
#[derive(Debug, clap::Args)]
#[command(after_help = "\
The coordinates are the family's parameters, without fixed ones, the last of a list of
probabilities, or the largest entry of a unit vector. There may be up to 100 of them in an
exponential family, and up to 24 in any other.

Examples:
  mutua geometry 'normal(0, 2)'
  mutua geometry 'student_t(0, 1, 5)' --alpha 1 --json")]
pub(crate) struct Arguments {
    /// The distribution, such as 'gamma(2, 3)'
    p: String,
    /// Which connection: 1 is the e-connection, 0 Levi-Civita's and -1 the m-connection
    #[arg(long, value_name = "A", default_value_t = 0.0, allow_hyphen_values = true)]
    alpha: f64,
    /// The relative error accepted [default: 1e-10, or 1e-8 by quadrature]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

#[derive(Serialize)]
struct Report {
    coordinates: Vec<String>,
    alpha: f64,
    metric: Rows,
    cubic: Vec<Rows>,
    christoffel: Vec<Rows>,
    /// `None` where the metric is singular.
    scalar_curvature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    method: Method,
    errors: Errors,
}

type Rows = Vec<Vec<f64>>;

/// The largest absolute error in each part.
#[derive(Serialize)]
struct Errors {
    metric: f64,
    cubic: f64,
    christoffel: f64,
    scalar_curvature: Option<f64>,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let tolerance = arguments.tolerance.map(Tolerance::new).transpose()?;
    let p = invocation.read_distribution("P", &arguments.p)?;
    let report =
        invocation.timed(Phase::Compute, || Report::new(&p, arguments.alpha, tolerance))?;
    invocation.answer(&report, |output| text::describe(&report, output))
}

impl Report {
    fn new(p: &Distribution, alpha: f64, tolerance: Option<Tolerance>) -> mutua::Result<Self> {
        let geometry = tolerance.into_iter().fold(Geometry::try_from(p)?, Geometry::with_tolerance);
        // It comes first because its limit on the size is the lowest.
        let (curvature, reason) = match geometry.scalar_curvature(alpha) {
            Err(Error::Undefined(reason)) => (None, Some(reason)),
            curvature => (Some(curvature?), None),
        };
        let (metric, cubic, christoffel) =
            (geometry.metric()?, geometry.cubic()?, geometry.christoffel(alpha)?);
        let (size, names) = (geometry.dimension(), distinct_names(p));
        let rows = |entries: &[f64]| entries.chunks(size).map(<[f64]>::to_vec).collect();
        let sheets = |tensor: &Tensor<3>| tensor.entries().chunks(size * size).map(rows).collect();
        let largest =
            |errors: &[f64]| errors.iter().copied().fold(0.0, mutua::numerics::max_or_nan);
        Ok(Self {
            coordinates: geometry
                .coordinates()
                .into_iter()
                .map(|entry| names[entry].clone())
                .collect(),
            alpha,
            metric: rows(metric.entries()),
            cubic: sheets(&cubic),
            christoffel: sheets(&christoffel),
            scalar_curvature: curvature.map(|curvature| curvature.value),
            reason,
            method: geometry.method(),
            errors: Errors {
                metric: largest(metric.errors()),
                cubic: largest(cubic.errors()),
                christoffel: largest(christoffel.errors()),
                scalar_curvature: curvature.map(|curvature| curvature.error),
            },
        })
    }
}
