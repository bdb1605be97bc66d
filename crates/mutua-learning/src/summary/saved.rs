//! The saved form of a summary. Later releases must go on opening every version of it, so the names
//! of the fields of [`Sums`] and of its parts are fixed.

use std::borrow::Cow;

use mutua_densities::{Family, Pooling};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Summary, Sums, Total};

const FORMAT: &str = "mutua-summary";
/// Version 2 added the digest of estimates, and changed nothing else.
const VERSION: u32 = 2;

/// Every field is optional, so that a foreign document is refused as foreign.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "a mutua summary")]
struct Saved<'a, F: Clone> {
    #[serde(default, deserialize_with = "known_format")]
    format: Option<String>,
    #[serde(default, deserialize_with = "known_version")]
    version: Option<u32>,
    like: Option<Cow<'a, F>>,
    rows: Option<u64>,
    weight: Option<Total>,
    sums: Option<Cow<'a, Sums>>,
}

fn foreign<E: de::Error>() -> E {
    E::custom(format!("this is not a mutua summary: its `format` is not \"{FORMAT}\""))
}

fn known_format<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    match Option::<String>::deserialize(input)? {
        Some(format) if format == FORMAT => Ok(Some(format)),
        _ => Err(foreign()),
    }
}

/// Refuses at once, before the fields of a later version can fail with a less helpful message.
fn known_version<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    match Option::deserialize(input)? {
        Some(version) if version > VERSION => Err(de::Error::custom(format!(
            "the summary has version {version}, from a newer mutua; this one reads up to version {VERSION}"
        ))),
        version => Ok(version),
    }
}

impl<F: Family + Serialize> Serialize for Summary<F> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        if !self.is_valid() {
            return Err(ser::Error::custom("a sum over the rows is too large for a 64-bit number"));
        }
        let settled = self.settled();
        let saved = Saved {
            format: Some(FORMAT.into()),
            version: Some(VERSION),
            like: Some(Cow::Borrowed(&self.like)),
            rows: Some(self.rows),
            weight: Some(self.weight),
            sums: Some(Cow::Borrowed(&settled.sums)),
        };
        saved.serialize(output)
    }
}

impl<'de, F: Family + Deserialize<'de>> Deserialize<'de> for Summary<F> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let Saved { format, version, like, rows, weight, sums } = Saved::<F>::deserialize(input)?;
        format.ok_or_else(foreign)?;
        let missing = de::Error::missing_field;
        version.filter(|&version| version > 0).ok_or_else(|| missing("version"))?;
        let like = like.ok_or_else(|| missing("like"))?.into_owned();
        let summary = Self {
            rows: rows.ok_or_else(|| missing("rows"))?,
            weight: weight.ok_or_else(|| missing("weight"))?,
            ..Self::holding(like, sums.ok_or_else(|| missing("sums"))?.into_owned())
        };
        let is_of_family = match &summary.sums {
            Sums::Bearings(_) => summary.like.facts().pooling == Pooling::VonMises,
            sums => {
                std::mem::discriminant(sums) == std::mem::discriminant(&Sums::new(&summary.like))
            }
        };
        if !(is_of_family && summary.is_valid()) {
            return Err(de::Error::custom(format!(
                "the summary is damaged: no {} rows have its sums",
                summary.like.name()
            )));
        }
        Ok(summary)
    }
}
