//! Diagnostics in the shape that the command prints as JSON.

use serde::{Serialize, Serializer};

use super::{Diagnostics, GTest, RandomEffects, Rayleigh, Spread, Veto};

#[derive(Serialize)]
struct Shape<'a> {
    disagree: bool,
    q: Option<f64>,
    df: Option<f64>,
    p_value: Option<f64>,
    i_squared: Option<f64>,
    #[serde(flatten)]
    from_rows: Option<FromRows>,
    consensus_divergence: Option<f64>,
    population_divergence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mutual_information: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    g_test: Option<GTest>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    spread: &'a [Spread],
    #[serde(skip_serializing_if = "Option::is_none")]
    rayleigh: Option<Rayleigh>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    vetoes: &'a [Veto],
}

#[derive(Serialize)]
struct FromRows {
    tau_squared: Option<f64>,
    random_effects: Option<RandomEffects>,
}

/// The fields of [`heterogeneity`](Self::heterogeneity) stand at the top, and are null without it.
impl Serialize for Diagnostics {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let (test, fit) = (self.heterogeneity, self.random_effects.as_ref());
        let from_rows = self.is_from_rows.then(|| FromRows {
            tau_squared: fit.map(|fit| fit.tau_squared),
            random_effects: fit.copied(),
        });
        let shape = Shape {
            disagree: self.disagree,
            q: test.map(|test| test.q),
            df: test.map(|test| test.df),
            p_value: test.map(|test| test.p_value),
            i_squared: test.map(|test| test.i_squared),
            from_rows,
            consensus_divergence: self.consensus_divergence,
            population_divergence: self.population_divergence,
            mutual_information: self.mutual_information,
            g_test: self.g_test,
            spread: &self.spread,
            rayleigh: self.rayleigh,
            vetoes: &self.vetoes,
        };
        shape.serialize(output)
    }
}
