//! One line of JSON Lines, with each value still as its text, so that a long identifier keeps its digits.

use std::borrow::Cow;
use std::fmt;

use mutua_study::table::{Cell, quoted};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::failure::Result;
use crate::table::opening::text_cell;
use crate::table::refuse;

/// Keys as they are written, without their padding.
pub(super) struct Object<'a>(pub(super) Vec<(Cow<'a, str>, &'a RawValue)>);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = map.next_entry()? {
            self.0
                .push((if key.trim() == key { key } else { key.trim().to_owned().into() }, value));
        }
        Ok(self)
    }
}

impl<'a> Object<'a> {
    /// `line` must have been through [`standard`].
    pub(super) fn parse(line: &'a [u8]) -> Result<Self> {
        let mut input = serde_json::Deserializer::from_slice(line);
        let object =
            input.deserialize_map(Self(Vec::new())).and_then(|object| input.end().map(|()| object));
        let object = object.or_else(|error| {
            refuse(format!(
                "column {}: {}; each line must be one JSON object",
                error.column(),
                cause(&error)
            ))
        })?;
        let mut keys: Vec<_> = object.0.iter().map(|(key, _)| key).collect();
        keys.sort_unstable();
        match keys.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => refuse(format!("the key {} is given twice", quoted(pair[0]))),
            None => Ok(object),
        }
    }

    /// The text of the key `family`.
    pub(super) fn family(&self) -> Option<Cow<'a, str>> {
        let (_, value) = self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case("family"))?;
        Some(text(value))
    }
}

/// The message of an `error`, without its place in a text that the user never saw.
pub(super) fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into()
}

/// A line in which Python's `NaN` has become `null`, and its `Infinity` the text `"inf"`.
pub(super) fn standard(line: &[u8]) -> Cow<'_, [u8]> {
    const WORDS: [(&[u8], &[u8]); 3] =
        [(b"NaN", b"null"), (b"Infinity", b"\"inf\""), (b"-Infinity", b"\"-inf\"")];
    let may_start_word = |at| WORDS.iter().any(|(word, _)| line[at..].starts_with(word));
    if !memchr::memchr2_iter(b'N', b'I', line).any(may_start_word) {
        return line.into();
    }
    let (mut changed, mut rest, mut is_in_string) = (Vec::new(), line, false);
    while let Some(&byte) = rest.first() {
        let word = WORDS.iter().find(|(word, _)| !is_in_string && rest.starts_with(word));
        let length =
            word.map_or(if byte == b'\\' { rest.len().min(2) } else { 1 }, |(word, _)| word.len());
        changed.extend(word.map_or(&rest[..length], |(_, replacement)| replacement));
        (rest, is_in_string) = (&rest[length..], is_in_string != (byte == b'"'));
    }
    changed.into()
}

/// What a string says, nothing for `null`, and any other value as it is written.
pub(super) fn text(value: &RawValue) -> Cow<'_, str> {
    match value.get() {
        "null" => "".into(),
        written if written.starts_with('"') => {
            serde_json::from_str(written).map_or(written.into(), |Text(text)| text)
        }
        written => written.into(),
    }
}

pub(super) fn number(value: &RawValue) -> Option<f64> {
    fast_float2::parse(value.get()).ok()
}

pub(super) fn cell(value: &RawValue) -> Cell {
    number(value).map_or_else(|| text_cell(&text(value)), Cell::Number)
}

/// The entries of a list or a list of rows, or else the value itself, and the shape that they have.
pub(super) fn entries(value: &RawValue) -> (Vec<&RawValue>, Vec<usize>) {
    let list = |value| -> Option<Vec<&RawValue>> {
        let text = RawValue::get(value);
        text.starts_with('[').then(|| serde_json::from_str(text).ok())?
    };
    let Some(outer) = list(value) else { return (vec![value], Vec::new()) };
    let rows: Option<Vec<_>> = outer.iter().map(|&row| list(row)).collect();
    match rows.filter(|rows| !rows.is_empty() && rows.iter().all(|row| row.len() == rows[0].len()))
    {
        Some(rows) => (rows.concat(), vec![rows.len(), rows[0].len()]),
        None => (outer.clone(), vec![outer.len()]),
    }
}
