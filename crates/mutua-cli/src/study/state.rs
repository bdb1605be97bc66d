//! The file that `--save` writes and `merge` reads.

use std::io::Read;
use std::path::Path;

use mutua::densities::Distribution;
use mutua::learning::Summary;
use serde::{Deserialize, Serialize};
use serde_json::error::Category;

use super::{Groups, Study};
use crate::failure::{Failure, Result};
use crate::table::Meaning;
use crate::{files, json};

const VERSION: u32 = 1;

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
            VERSION => Ok(Self(version)),
            0 => Err("there is no version 0".into()),
            _ => Err(format!(
                "it has version {version}, from a newer mutua; this one reads version {VERSION}"
            )),
        }
    }
}

impl Study {
    pub(super) fn save(&self, path: &Path) -> Result<()> {
        let state = State {
            format: Format::State,
            version: Version(VERSION),
            meaning: self.meaning.clone(),
            by: self.by.clone(),
            groups: self.groups.iter().map(|(name, pool)| (name, pool.summary())).collect(),
        };
        files::write_atomically(path, |output| Ok(json::write_line(output, &state)?))
    }

    pub(crate) fn load(path: &Path) -> Result<Self> {
        // Parsing a slice is twice as fast as parsing a reader.
        let mut text = Vec::new();
        let read = files::open_text(path)?.read_to_end(&mut text);
        read.map_err(|error| Failure::from(error).at(files::name(path)))?;
        let state = serde_json::from_slice(&text).map_err(|error| {
            Failure::BadInput(match error.classify() {
                Category::Eof => "it is empty or truncated".into(),
                _ => {
                    format!(
                        "it is not a summary from `mutua learn --save` that can be read: {error}"
                    )
                }
            })
        });
        drop(text);
        state.and_then(Self::from_state).map_err(|failure| failure.at(files::name(path)))
    }

    fn from_state(state: State<String, Summary<Distribution>>) -> Result<Self> {
        let damaged =
            || Failure::BadInput("the summary is damaged: its groups do not fit together".into());
        let (_, like) = state.groups.first().ok_or_else(damaged)?;
        let classes = like.like().downcast_ref().map_or(0, mutua::densities::Categorical::classes);
        let count = state.groups.len();
        let fits = state.groups.iter().all(|(_, summary)| like.check_fits(summary).is_ok())
            && [0, classes].contains(&state.meaning.classes.len())
            && (state.by.is_some() || (count == 1 && state.groups[0].0.is_empty()));
        let groups: Groups =
            state.groups.into_iter().map(|(name, summary)| (name, summary.into())).collect();
        if !fits || groups.len() < count {
            return Err(damaged());
        }
        Ok(Self { meaning: state.meaning, by: state.by, groups, notes: Vec::new() })
    }
}
