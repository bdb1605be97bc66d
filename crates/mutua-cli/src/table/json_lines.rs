//! JSON Lines: a distribution on each line, with its `label` and `weight` among its keys.

use mutua::densities::{Distribution, Family, FamilyName};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::batch::{Batch, Data};
use super::blocks::{self, Block, Blocks, LONGEST_LINE};
use super::fields::count_lines;
use super::form::Classes;
use super::names::{self, listed, quoted};
use super::number::Fault;
use super::options::Plain as Options;
use super::{Request, Weights};
use crate::failure::{Failure, Result};

pub(super) struct JsonLines<'a> {
    options: &'a Options,
    request: &'a Request<'a>,
    /// The first line's distribution, if every other must be of its family.
    like: Option<Distribution>,
    pub(super) ignored: Option<String>,
}

struct Row {
    member: Distribution,
    label: String,
    group: Option<String>,
    weight: f64,
    other_keys: Vec<String>,
}

impl<'a> JsonLines<'a> {
    pub(super) fn new(
        blocks: &mut Blocks,
        options: &'a Options,
        request: &'a Request<'a>,
    ) -> Result<Self> {
        if let Some(option) = options.for_tables_only() {
            return Err(Failure::BadInput(format!(
                "{option} is for tables, but this is JSON Lines"
            )));
        }
        while !blocks.is_exhausted() && count_lines(blocks.ahead().trim_ascii_start()) == 0 {
            if blocks.ahead().len() >= LONGEST_LINE {
                return Err(blocks::too_long(1));
            }
            blocks.read_ahead()?;
        }
        let mut reader = Self { options, request, like: None, ignored: None };
        // A fault is met again, with its line, when the rows are read.
        if let Some(first) = lines(blocks.ahead(), 1).find_map(|(_, text)| reader.row(text).ok()?) {
            options.check_fit(first.member.name())?;
            if ![0, first.member.parameters().len()].contains(&options.classes.len()) {
                return Err(Failure::BadInput("--classes must name each class of the rows".into()));
            }
            let keys = first.other_keys;
            reader.ignored =
                (!keys.is_empty()).then(|| format!("ignored the keys {}", listed(keys)));
            reader.like = Some(first.member).filter(|_| !request.mixes_families);
        }
        Ok(reader)
    }

    pub(super) fn batch(&self, block: &Block) -> Result<Batch> {
        let (mut batch, mut members) = (Batch::new(Data::Members(Vec::new())), Vec::new());
        for (line, text) in lines(&block.text, block.line) {
            let Some(row) =
                self.row(text).map_err(|failure| failure.at(format_args!("line {line}")))?
            else {
                batch.remarks.skipped.push(line);
                continue;
            };
            members.push(row.member);
            batch.weights.push(row.weight);
            if self.request.keeps_labels {
                batch.labels.push(&row.label);
            }
            if let Some(group) = row.group {
                batch.groups.push(&group);
            }
        }
        Ok(Batch { data: Data::Members(members), ..batch })
    }

    /// The row on a line, or `None` if it is skipped for a missing value.
    fn row(&self, line: &[u8]) -> Result<Option<Row>> {
        let refuse = Failure::BadInput;
        let mut object: Map<String, Value> = serde_json::from_slice(line).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            refuse(format!("{cause}; each line must be one JSON object"))
                .at(format_args!("column {}", error.column()))
        })?;
        let group = self.request.by.map(|by| (by, object.get(by).cloned().unwrap_or_default()));
        if !object
            .keys()
            .all(|key| key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'))
        {
            object =
                object.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect();
        }
        if let Some(family) = &self.options.family {
            let written = object.entry("family").or_insert_with(|| family.as_str().into());
            if written != family {
                return Err(refuse(format!("its family is {written}, but --family is {family}")));
            }
        }
        let name = object.get("family").and_then(Value::as_str);
        let family = FamilyName::find(
            name.ok_or_else(|| refuse("it has no `family`; add one, or give --family".into()))?,
        )?;
        let label = object.remove("label").map_or_else(String::new, |label| text(&label));
        let weight = object.remove("weight").filter(|_| self.request.weights != Weights::Ignored);
        let mut other_keys = Vec::new();
        object.retain(|key, _| {
            let is_read = ["family"]
                .iter()
                .chain(family.parameters)
                .chain(family.alternatives)
                .any(|name| name == key);
            if !is_read && !self.request.by.is_some_and(|by| by.eq_ignore_ascii_case(key)) {
                other_keys.push(key.clone());
            }
            is_read
        });

        let values = object.iter().map(|(key, value)| (key.as_str(), value));
        let mut values = values
            .chain(weight.iter().map(|weight| ("weight", weight)))
            .chain(group.iter().map(|(by, group)| (*by, group)));
        match values.find(|(_, value)| value.is_null()) {
            Some(_) if self.options.skip_missing => return Ok(None),
            Some((key, _)) => return Err(refuse(format!("{} {}", quoted(key), Fault::Missing))),
            None => {}
        }
        let weight = weight.as_ref().map_or(Ok(1.0), read_weight)?;
        let member = self.member(object)?;
        Ok(Some(Row {
            member,
            label,
            group: group.map(|(_, group)| text(&group)),
            weight,
            other_keys,
        }))
    }

    fn member(&self, object: Map<String, Value>) -> Result<Distribution> {
        let member = Distribution::deserialize(Value::Object(object))
            .map_err(|error| Failure::BadInput(error.to_string()))?;
        if let Some(like) = self.like.as_ref().filter(|like| !like.is_same_family(&member)) {
            return Err(Failure::BadInput(format!(
                "this {} and the first row's {} differ in family, size or a fixed parameter",
                member.name(),
                like.name()
            )));
        }
        match (&member, self.options.smooth) {
            (Distribution::Categorical(exact), Some(pseudo_count)) => {
                Classes::smoothed(exact.probabilities().to_vec(), pseudo_count)
                    .map_err(|flaw| Failure::BadInput(flaw.cause))
            }
            _ => Ok(member),
        }
    }
}

pub(super) fn opens_with_object(text: &[u8]) -> bool {
    lines(text, 1).next().is_some_and(|(_, line)| line.trim_ascii_start().starts_with(b"{"))
}

/// Whether a line is empty, a comment, or the fence of a code block.
fn is_blank_or_remark(line: &[u8]) -> bool {
    matches!(line, [] | [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..])
}

/// The lines that hold data, with their numbers.
fn lines(text: &[u8], first: u64) -> impl Iterator<Item = (u64, &[u8])> {
    let ended = text.split(|&byte| byte == b'\n');
    let lines = ended
        .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'));
    (first..).zip(lines).filter(|(_, line)| !is_blank_or_remark(line.trim_ascii()))
}

fn read_weight(value: &Value) -> Result<f64> {
    let written = text(value);
    let weight = written.parse().ok().filter(|weight| (0.0..f64::INFINITY).contains(weight));
    weight.ok_or_else(|| {
        Failure::BadInput(format!("`weight` must be zero or positive, but is {}", quoted(&written)))
    })
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => names::canonical(text.trim()).into(),
        other => other.to_string(),
    }
}
