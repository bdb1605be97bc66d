//! JSON Lines. Each key is a column, and a list `p` is the columns `p_1`, `p_2`, …; but the keys of
//! a distribution in its own notation are read as one.

mod object;

use std::collections::HashMap;

use memchr::memchr2;
use mutua::densities::{Distribution, Family, FamilyName, Shape};
use mutua_study::table::{Cell, Header, Origin, Reader, Role, Rows, names, quoted};
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::value::RawValue;

use self::object::Object;
use super::blocks::Blocks;
use super::{fields, refuse};
use crate::failure::{Failure, Result};

#[derive(Default)]
struct Keys<'a> {
    /// The first column of each key, in lower case, and the shape of its value.
    columns: HashMap<String, (usize, Vec<usize>)>,
    names: Vec<String>,
    /// The column `weight`, in which a line that lacks the key has 1.
    weight: Option<usize>,
    /// Whether the lines are distributions in their own notation.
    are_written: bool,
    stated_family: Option<&'a str>,
    /// The first line's distribution, if every other must be of its family.
    like: Option<Distribution>,
}

pub(super) fn read(mut blocks: Blocks, origin: &Origin, reader: &mut Reader) -> Result<()> {
    let options = reader.options;
    blocks.read_opening()?;
    let whole = if blocks.is_exhausted() {
        blocks.ahead().len()
    } else {
        fields::whole_records(blocks.ahead(), None)
    };
    let texts = lines(&blocks.ahead()[..whole], 1).take(Header::SAMPLE_ROWS);
    let texts: Vec<_> = texts.map(|(line, text)| (line, object::standard(text))).collect();
    let is_whole = blocks.is_exhausted() && texts.len() < Header::SAMPLE_ROWS;
    let Some((line, first)) = texts.first() else { return refuse("it has no rows of data") };
    let at_line = |failure: Failure| failure.at(format_args!("line {line}"));
    let first = Object::parse(first).map_err(at_line)?;
    // A fault further down is met again, with its line, when the rows are read.
    let objects: Vec<_> = texts.iter().filter_map(|(_, text)| Object::parse(text).ok()).collect();

    let mut keys = Keys { stated_family: options.family.as_deref(), ..Keys::default() };
    let family = keys.family(&first).map_err(at_line)?;
    keys.are_written = family.is_some_and(|family| {
        let given = first.0.iter().filter(|(key, _)| parameter(family, key).is_some());
        given.count() >= family.parameters.len() && !options.describe_columns()
    });
    objects.iter().for_each(|object| keys.learn(object));
    for key in ["label", "weight"]
        .into_iter()
        .filter(|_| keys.are_written && !is_whole)
        .collect::<Vec<_>>()
    {
        keys.add(key, Vec::new());
    }
    keys.weight = keys.columns.get("weight").map(|(column, _)| *column);
    let like = objects.iter().find_map(|object| keys.member(object, family?).ok());
    if let Some(like) = like.filter(|_| keys.are_written) {
        if ![0, like.parameters().len()].contains(&options.classes.len()) {
            return refuse("--classes must name each class of the rows");
        }
        keys.like = Some(like).filter(|_| !reader.request.mixes_families);
    }

    let sample = objects.iter().map(|object| keys.cells(object)).collect();
    let mut header = Header::new(keys.names.clone(), sample, is_whole);
    if let Some(family) = family {
        header = header.of_family(family, keys.are_written);
    }
    drop((first, objects));
    drop(texts);
    reader.table(header, origin, blocks, |block, rows| {
        for (line, text) in lines(&block.text, block.line) {
            let filled =
                Object::parse(&object::standard(text)).and_then(|object| keys.fill(&object, rows));
            filled.map_err(|failure| failure.at(format_args!("line {line}")))?;
            rows.end(line)?;
        }
        Ok(())
    })
}

/// The parameter of `family` that `key` names.
fn parameter(family: &FamilyName, key: &str) -> Option<&'static str> {
    family
        .parameters
        .iter()
        .chain(family.alternatives)
        .copied()
        .find(|name| name.eq_ignore_ascii_case(key))
}

impl Keys<'_> {
    /// The family that a line or the options name.
    fn family(&self, object: &Object) -> Result<Option<&'static FamilyName>> {
        let written = object.family();
        if let Some((written, stated)) =
            written.as_deref().zip(self.stated_family).filter(|(a, b)| a != b)
        {
            return refuse(format!("its family is {}, but --family is {stated}", quoted(written)));
        }
        Ok(written.as_deref().or(self.stated_family).map(FamilyName::find).transpose()?)
    }

    /// The keys of a line that are columns.
    fn beside<'o>(
        &self,
        object: &'o Object,
    ) -> impl Iterator<Item = (&'o str, &'o RawValue)> + use<'o> {
        let family = self.family(object).ok().flatten().filter(|_| self.are_written);
        let is_own = move |key: &str| {
            family.is_some_and(|family| {
                key.eq_ignore_ascii_case("family") || parameter(family, key).is_some()
            })
        };
        object.0.iter().map(|(key, value)| (&**key, *value)).filter(move |(key, _)| !is_own(key))
    }

    fn learn(&mut self, object: &Object) {
        for (key, value) in self.beside(object).filter(|(_, value)| value.get() != "null") {
            let (entries, shape) = object::entries(value);
            let is_numeric =
                !self.are_written && entries.iter().any(|entry| object::cell(entry).is_number());
            self.add(key, if is_numeric { shape } else { Vec::new() });
        }
    }

    fn add(&mut self, key: &str, shape: Vec<usize>) {
        self.columns.entry(key.to_lowercase()).or_insert_with(|| {
            let first = self.names.len();
            self.names.extend((0..shape.iter().product()).map(|at: usize| match shape[..] {
                [] => key.into(),
                [_, size] => format!("{key}_{}_{}", at / size + 1, at % size + 1),
                _ => format!("{key}_{}", at + 1),
            }));
            (first, shape)
        });
    }

    fn find(&self, key: &str) -> Option<&(usize, Vec<usize>)> {
        self.columns.get(key).or_else(|| self.columns.get(&key.to_lowercase()))
    }

    fn cells(&self, object: &Object) -> Vec<Cell> {
        let mut cells = vec![Cell::Missing; self.names.len()];
        for (key, value) in self.beside(object) {
            let Some((first, shape)) = self.find(key) else { continue };
            let entries = if shape.is_empty() { vec![value] } else { object::entries(value).0 };
            let own = cells[*first..].iter_mut().take(shape.iter().product());
            own.zip(entries).for_each(|(cell, entry)| *cell = object::cell(entry));
        }
        cells
    }

    fn fill(&self, object: &Object, rows: &mut Rows) -> Result<()> {
        let (roles, mut values) = (rows.roles(), vec![None; self.names.len()]);
        for (key, value) in self.beside(object).filter(|(_, value)| value.get() != "null") {
            let (first, shape) = match self.find(key) {
                Some(found) => found,
                None if self.are_written || !names::is_known(&names::key(key)) => continue,
                None => {
                    return refuse(format!(
                        "the key {} is not in the first lines, which settle the columns",
                        quoted(key)
                    ));
                }
            };
            if roles[*first] == Role::Ignored {
                continue;
            }
            if values[*first].replace(value).is_some() {
                return refuse(format!("the key {} is given twice", quoted(key)));
            }
            if !shape.is_empty() {
                let (entries, own) = object::entries(value);
                if own != *shape {
                    return refuse(format!(
                        "{} has the shape {own:?}, but had {shape:?} at first",
                        quoted(key)
                    ));
                }
                values[*first..]
                    .iter_mut()
                    .zip(entries)
                    .for_each(|(value, entry)| *value = Some(entry));
            }
        }
        let has_weight = || object.0.iter().any(|(key, _)| key.eq_ignore_ascii_case("weight"));
        for (column, value) in values.into_iter().enumerate() {
            match value.filter(|_| roles[column].is_number()).and_then(object::number) {
                Some(number) => rows.number(column, number),
                None if Some(column) == self.weight && !has_weight() => rows.number(column, 1.0),
                None => {
                    rows.text(column, value.map(object::text).unwrap_or_default().trim().as_bytes())
                }
            }
        }
        if self.are_written {
            self.fill_member(object, rows)?;
        }
        Ok(())
    }

    fn fill_member(&self, object: &Object, rows: &mut Rows) -> Result<()> {
        let Some(family) = self.family(object)? else {
            return refuse("it has no `family`; add one, or give --family");
        };
        let member = self.member(object, family);
        if let Some((member, like)) =
            member.as_ref().ok().zip(self.like.as_ref()).filter(|(a, b)| !a.is_same_family(b))
        {
            let (own, first) = (member.name(), like.name());
            return refuse(format!(
                "this {own} and the first row's {first} differ in family, size or a fixed parameter"
            ));
        }
        // Among a family's numbers, a word would be taken for the name of a component.
        let is_mixture = family.shapes.contains(&Shape::Distributions);
        let own = object
            .0
            .iter()
            .filter(|(key, _)| member.is_err() && !is_mixture && parameter(family, key).is_some());
        let cells = own.flat_map(|(key, value)| {
            object::entries(value).0.into_iter().map(move |entry| (key, object::cell(entry)))
        });
        match cells.into_iter().find(|(_, cell)| !cell.is_number()) {
            Some((key, cell)) if cell.is_words() => rows.member(Err(format!(
                "{}: {} is not a number",
                quoted(key),
                quoted(&cell.text())
            ))),
            Some((key, _)) => rows.lacks(key),
            None => rows.member(member),
        }
        Ok(())
    }

    fn member(&self, object: &Object, family: &FamilyName) -> Result<Distribution, String> {
        let name = format!("\"{}\"", family.name);
        let name = serde_json::from_str::<&RawValue>(&name).map(|name| ("family", name));
        let own =
            object.0.iter().filter_map(|(key, value)| Some((parameter(family, key)?, *value)));
        Distribution::deserialize(MapDeserializer::new(name.into_iter().chain(own)))
            .map_err(|error| object::cause(&error))
    }
}

pub(super) fn opens_with_object(text: &[u8]) -> bool {
    lines(text, 1).next().is_some_and(|(_, line)| line.trim_ascii_start().starts_with(b"{"))
}

/// The lines that hold data, with their numbers: not those that are empty, comments, or the fences
/// of a code block.
fn lines(text: &[u8], first: u64) -> impl Iterator<Item = (u64, &[u8])> {
    let is_remark =
        |line: &[u8]| matches!(line, [] | [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..]);
    let mut rest = Some(text);
    let lines = std::iter::from_fn(move || {
        let text = rest?;
        let (line, ending) = text.split_at(memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
        rest = ending.strip_prefix(b"\r\n").or(ending.get(1..));
        Some(line)
    });
    (first..).zip(lines).filter(move |(_, line)| !is_remark(line.trim_ascii()))
}
