//! The saved form of a study: its groups' summaries, as versioned JSON.

use std::io::Write;

use mutua_core::parallel;
use mutua_densities::{Distribution, Family};
use mutua_learning::Summary;
use serde::{Deserialize, Serialize};
use serde_json::error::Category;

use crate::Study;
use crate::dictionary::Dictionary;
use crate::failure::{Failure, Result};
use crate::format::json;
use crate::study::Store;
use crate::table::Meaning;

/// Version 2 added to the meaning and to the summaries. What version 1 lacks has a default.
const VERSION: u32 = 2;

/// The format and the version come first, so that they are judged before the rest is read.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "a JSON object")]
struct State<Name, Pooled> {
    format: Format,
    version: Version,
    meaning: Meaning,
    by: Option<String>,
    groups: Vec<(Name, Pooled)>,
}

#[derive(Serialize, Deserialize)]
enum Format {
    #[serde(rename = "mutua-state")]
    State,
}

#[derive(Serialize, Deserialize)]
#[serde(try_from = "u32")]
struct Version(u32);

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            1..=VERSION => Ok(Self(version)),
            0 => Err("there is no version 0".into()),
            _ => Err(format!(
                "it has version {version}, from a newer mutua; this one reads up to version {VERSION}"
            )),
        }
    }
}

impl Study {
    /// Writes the summaries of its groups, which every later release can [`load`](Self::load).
    ///
    /// # Errors
    /// It has moderators, second rows or a row that could not be read; or the output fails.
    pub fn save(&self, output: &mut dyn Write) -> Result<()> {
        self.check_summarisable()?;
        let group = |group| Ok((self.names.name(group), self.summary(group)?));
        let groups =
            parallel::map_indices(self.groups(), group).into_iter().collect::<Result<_>>()?;
        let (meaning, by) = (self.meaning.clone(), self.by.clone());
        let state = State { format: Format::State, version: Version(VERSION), meaning, by, groups };
        Ok(json::write_line(output, &state)?)
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// The text is truncated, damaged, foreign or from a newer release.
    pub fn load(text: &[u8]) -> Result<Self> {
        let state: State<String, Summary<Distribution>> =
            serde_json::from_slice(text).map_err(|error| {
                Failure::BadInput(match error.classify() {
                    Category::Eof => "it is empty or truncated".into(),
                    _ => format!("it is not a saved summary that can be read: {error}"),
                })
            })?;
        let State { meaning, by, groups, .. } = state;
        let damaged =
            || Failure::BadInput("the summary is damaged: its groups do not fit together".into());
        let (empty, mut names) =
            (groups.first().ok_or_else(damaged)?.1.emptied(), Dictionary::default());
        let fits = |(index, (name, summary)): (usize, &(String, Summary<_>))| {
            names.number(name) == index
                && empty.check_fits(summary).is_ok()
                && (by.is_some() || name.is_empty())
        };
        let classes = empty.like().view().as_categorical().map_or(0, |like| like.classes());
        if !groups.iter().enumerate().all(fits) || ![0, classes].contains(&meaning.classes.len()) {
            return Err(damaged());
        }
        let summaries = groups.into_iter().map(|(_, summary)| summary).collect();
        Ok(Self::new(meaning, by, names, empty, Store::Summaries(summaries)))
    }
}
