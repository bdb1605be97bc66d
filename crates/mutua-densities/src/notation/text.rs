//! The notation `normal(mean=0, sd=1)`.

use std::fmt;
use std::str::FromStr;

use mutua_core::{Error, Result};

use super::{Entry, FamilyName, List, Value, check_depth};
use crate::{Distribution, Family};

impl FromStr for Distribution {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        #[cfg(feature = "serde")]
        if text.trim_start().starts_with('{') {
            return serde_json::from_str(text)
                .map_err(|error| Error::InvalidInput(error.to_string()));
        }
        read(text)
    }
}

pub(super) fn read(text: &str) -> Result<Distribution> {
    let mut reader = Reader { text, rest: text };
    let name = reader.word();
    let member = reader.distribution(name, 0)?;
    if reader.rest.trim().is_empty() { Ok(member) } else { Err(reader.expected("nothing more")) }
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// Passes over `symbol`, if it comes next.
    fn eat(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).inspect(|rest| self.rest = rest).is_some()
    }

    /// The next name or number, which is empty if something else comes next.
    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| c.is_whitespace() || "()[],=".contains(c));
        let word;
        (word, self.rest) = rest.split_at(end.unwrap_or(rest.len()));
        word
    }

    fn expected(&self, wanted: &str) -> Error {
        let rest = self.rest.trim_start();
        let column = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        let found = match rest.chars().take(12).collect::<String>() {
            start if start.is_empty() => "the text ends".into(),
            start => format!("found `{}`", start.escape_debug()),
        };
        Error::InvalidInput(format!("expected {wanted} at column {column}, but {found}"))
    }

    /// Reads entries up to `close`, with commas between them and perhaps after the last.
    fn until(&mut self, close: char, mut entry: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.eat(close) {
            entry(self)?;
            if !self.eat(',') && !self.rest.starts_with(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(())
    }

    fn distribution(&mut self, name: &str, depth: usize) -> Result<Distribution> {
        if name.is_empty() {
            return Err(self.expected("a distribution, such as `normal(0, 1)`,"));
        }
        let family = FamilyName::find(name)?;
        if !self.eat('(') {
            return Err(self.expected(&format!("`({})`", family.parameters.join(", "))));
        }
        let mut given = family.no_arguments();
        self.until(')', |reader| {
            let (start, word) = (reader.rest, reader.word());
            let name = if reader.eat('=') {
                family.parameter(word)?
            } else {
                reader.rest = start;
                family.parameter_at(given.values.len())?
            };
            given.add(name, reader.value(depth)?)
        })?;
        family.finish(given)
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        if self.eat('[') {
            check_depth(depth + 1)?;
            let mut list = List::new();
            self.until(']', |reader| list.push(reader.entry(depth + 1)?))?;
            return Ok(list.0);
        }
        let (start, word) = (self.rest, self.word());
        // Text copied from a typeset page has the true minus sign.
        word.parse().or_else(|_| word.replace('−', "-").parse()).map(Value::Number).map_err(|_| {
            self.rest = start;
            self.expected("a number or a list")
        })
    }

    fn entry(&mut self, depth: usize) -> Result<Entry> {
        let (start, word) = (self.rest, self.word());
        if self.rest.trim_start().starts_with('(') {
            return self.distribution(word, depth).map(Entry::Distribution);
        }
        self.rest = start;
        self.value(depth).map(Entry::Value)
    }
}

impl fmt::Display for Distribution {
    /// With a precision, such as `{:.3}`, numbers are rounded; without, they read back exactly.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}(", self.name())?;
        write_all(formatter, &self.arguments(), |formatter, (name, value)| {
            write!(formatter, "{name}=")?;
            value.fmt(formatter)
        })?;
        formatter.write_str(")")
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(x) => write_number(formatter, x),
            Self::Vector(entries) => write_list(formatter, entries, write_number),
            Self::Matrix(rows) => write_list(formatter, rows, |formatter, row| {
                write_list(formatter, row, write_number)
            }),
            Self::Distributions(all) => {
                write_list(formatter, all, |formatter, one| one.fmt(formatter))
            }
        }
    }
}

type Writer<T> = fn(&mut fmt::Formatter<'_>, &T) -> fmt::Result;

fn write_number(formatter: &mut fmt::Formatter<'_>, x: &f64) -> fmt::Result {
    let plain = *x == 0.0 || (1e-4..1e15).contains(&x.abs());
    match (formatter.precision(), plain) {
        (None, true) => write!(formatter, "{x}"),
        (None, false) => write!(formatter, "{x:e}"),
        (Some(digits), true) => write!(formatter, "{x:.digits$}"),
        (Some(digits), false) => write!(formatter, "{x:.digits$e}"),
    }
}

fn write_all<T>(
    formatter: &mut fmt::Formatter<'_>,
    entries: &[T],
    write: Writer<T>,
) -> fmt::Result {
    entries.iter().enumerate().try_for_each(|(index, entry)| {
        formatter.write_str(if index == 0 { "" } else { ", " })?;
        write(formatter, entry)
    })
}

fn write_list<T>(
    formatter: &mut fmt::Formatter<'_>,
    entries: &[T],
    write: Writer<T>,
) -> fmt::Result {
    formatter.write_str("[")?;
    write_all(formatter, entries, write)?;
    formatter.write_str("]")
}
