//! From cells to a batch, one row at a time.

mod end;

use std::fmt::Display;

use mutua_densities::{Distribution, Members};

use super::batch::{Batch, Data, Moderator, Skip};
use super::cell::{Cell, Fault};
use super::form::{self, Flaw, Form};
use super::layout::{Layout, Role};
use super::names::quoted;
use super::options::{Options, Unit};
use crate::failure::Result;

pub(super) const NOT_UTF_8: &str =
    "is not UTF-8 text; save the file as UTF-8 (in Excel, \"CSV UTF-8\")";

/// What a flaw brings down, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Severity {
    /// The row's group, unless such rows are skipped.
    Missing,
    /// The table, unless such rows are skipped: the row has no group, or may have slipped sideways.
    Incomplete,
    /// The row's group.
    Row,
    /// The table: its other rows may be misread in the same way.
    Table,
}

/// Takes the cells of one block of a table. For each row, a source gives every column whose
/// [role](Self::roles) is not to be ignored, and then calls [`end`](Self::end).
#[derive(Debug)]
pub struct Rows<'a> {
    layout: &'a Layout,
    options: &'a Options,
    keeps_labels: bool,
    /// Whether each row is checked by itself. That is slow, and done only to find a bad one.
    is_careful: bool,
    /// The columns of estimates that have nothing beside them but a label and a group.
    plain: Option<([usize; 2], bool)>,
    /// The numbers that `--missing` names.
    codes: Vec<f64>,
    /// The current row, by column, and its worst flaw so far.
    numbers: Vec<f64>,
    texts: Vec<Vec<u8>>,
    percentages: Vec<usize>,
    member: Option<Distribution>,
    flaw: Option<(Severity, Flaw)>,
    /// The good rows so far.
    parameters: [Vec<f64>; 2],
    members: Vec<Distribution>,
    batch: Batch,
}

/// The batch of the rows that `fill` gives.
pub(super) fn batch(
    layout: &Layout,
    options: &Options,
    keeps_labels: bool,
    fill: &dyn Fn(&mut Rows) -> Result<()>,
) -> Result<Batch> {
    let attempt = |is_careful| {
        let mut rows = Rows::new(layout, options, keeps_labels, is_careful);
        fill(&mut rows)?;
        rows.finish()
    };
    attempt(false).or_else(|_| attempt(true))
}

impl<'a> Rows<'a> {
    fn new(layout: &'a Layout, options: &'a Options, keeps_labels: bool, is_careful: bool) -> Self {
        let moderator = |&column: &usize| match layout.roles[column] {
            Role::Text => Moderator::Levels(Default::default()),
            _ => Moderator::Numbers(Vec::new()),
        };
        let last_text = layout.roles.iter().rposition(|&role| role == Role::Text);
        let (percentages, member, flaw, parameters, members) = Default::default();
        let is_bare = layout.weight.or(layout.family_column).is_none()
            && layout.moderators.is_empty()
            && options.missing.is_empty();
        Self {
            plain: if let (Form::Estimates(form), true) = (&layout.form, is_bare) {
                form.plain()
            } else {
                None
            },
            codes: options
                .missing
                .iter()
                .filter_map(|code| layout.notation.value(&Cell::Text(code.clone())))
                .collect(),
            numbers: vec![0.0; layout.roles.len()],
            texts: vec![Vec::new(); last_text.map_or(0, |last| last + 1)],
            batch: Batch {
                moderators: layout.moderators.iter().map(moderator).collect(),
                ..Batch::new(layout.prefix.clone())
            },
            layout,
            options,
            keeps_labels,
            is_careful,
            percentages,
            member,
            flaw,
            parameters,
            members,
        }
    }

    /// How each column is read.
    pub fn roles(&self) -> &'a [Role] {
        &self.layout.roles
    }

    /// Whether a number that is written as programs write them means just that. A source may then
    /// parse it itself, and give it to [`finite`](Self::finite).
    pub fn takes_plain_numbers(&self) -> bool {
        self.layout.notation.is_plain()
    }

    /// A finite number, in a column of numbers.
    #[inline(always)]
    pub fn finite(&mut self, column: usize, number: f64) {
        self.numbers[column] = number;
    }

    /// Any number. NaN is a missing value.
    #[inline]
    pub fn number(&mut self, column: usize, number: f64) {
        match self.layout.roles[column] {
            Role::Ignored => {}
            Role::Text if number.is_nan() => self.texts[column].clear(),
            Role::Text => self.number_as_text(column, number),
            _ if number.is_finite() => self.numbers[column] = number,
            _ if number.is_nan() => self.fault(column, "NaN", Fault::Missing),
            Role::Extended | Role::Optional => self.numbers[column] = number,
            _ => self.fault(column, &number.to_string(), Fault::NotFinite),
        }
    }

    /// The numbers of the first columns, which must all be columns of numbers or ignored.
    #[inline]
    pub fn numbers(&mut self, numbers: &[f64]) {
        if numbers.iter().fold(true, |all, number| all & number.is_finite()) {
            self.numbers[..numbers.len()].copy_from_slice(numbers);
        } else {
            numbers.iter().enumerate().for_each(|(column, &number)| self.number(column, number));
        }
    }

    fn number_as_text(&mut self, column: usize, number: f64) {
        let (text, whole) = (&mut self.texts[column], number as i64);
        text.clear();
        // Integers are written far faster.
        match whole as f64 == number {
            true => text.extend(itoa::Buffer::new().format(whole).bytes()),
            false => text.extend(number.to_string().bytes()),
        }
    }

    /// Text without its padding. It may spell a number or a missing value.
    #[inline(always)]
    pub fn text(&mut self, column: usize, text: &[u8]) {
        match self.layout.roles[column] {
            Role::Ignored => {}
            Role::Text => {
                self.texts[column].clear();
                self.texts[column].extend_from_slice(text);
            }
            role => self.written_number(column, role, &String::from_utf8_lossy(text)),
        }
    }

    /// Any cell.
    pub fn cell(&mut self, column: usize, cell: &Cell) {
        match *cell {
            Cell::Missing => self.text(column, b""),
            Cell::Text(ref text) => self.text(column, text.as_bytes()),
            Cell::Number(number) => self.number(column, number),
            Cell::Percent(number) => {
                self.percentages.push(column);
                self.number(column, number);
            }
            Cell::Unknown(_) if self.layout.roles[column] == Role::Ignored => {}
            Cell::Unknown(cause) => {
                self.note(Severity::Table, Some(column), format_args!("the cell {cause}"))
            }
        }
    }

    /// The row's distribution, or why it has none, where the source gives those.
    pub fn member(&mut self, member: Result<Distribution, String>) {
        self.member = member.map_err(|cause| self.note(Severity::Row, None, cause)).ok();
    }

    /// Says that the row lacks a value, which has no column and is called `name`.
    pub fn lacks(&mut self, name: &str) {
        self.note(Severity::Missing, None, format_args!("{} {}", quoted(name), Fault::Missing));
    }

    /// Says that the row has `count` fields, which is not as many as the header. Unless the source
    /// `shows_gaps`, any of its cells may be the one that is missing.
    #[cold]
    pub fn miscounted(&mut self, count: usize, shows_gaps: bool) {
        let columns = self.layout.roles.len();
        let counts = format!("it has {count} fields, but the header has {columns}");
        if count > columns {
            let advice = "a field that holds the delimiter must be in quotes, and every column needs a heading";
            self.flaw = None;
            self.note(Severity::Table, None, format_args!("{counts}; {advice}"));
        } else if count < self.layout.min_fields || !shows_gaps {
            self.note(
                Severity::Incomplete,
                None,
                format_args!("{counts}; --skip-missing leaves such rows out"),
            );
        }
        (count..columns).for_each(|column| self.text(column, b""));
    }

    /// Lists a `line` that is a comment.
    pub fn comment(&mut self, line: u64) {
        self.skip(Skip::Comment, line);
    }

    fn skip(&mut self, reason: Skip, line: impl Display) {
        self.batch.remarks.skipped[reason as usize].push(line.to_string());
    }

    fn written_number(&mut self, column: usize, role: Role, text: &str) {
        if self.options.missing.iter().any(|code| code == text) {
            return self.fault(column, text, Fault::Missing);
        }
        let (body, mut scale) = (text.trim_end_matches('°'), 1.0);
        let is_in_degrees = role == Role::Angle || self.options.unit == Some(Unit::Degrees);
        if role == Role::Angle && self.options.unit == Some(Unit::Radians) {
            scale = Unit::Degrees.size();
        }
        match self.layout.notation.extended(if is_in_degrees { body } else { text }) {
            Ok(number) => {
                self.percentages.extend(number.is_percentage.then_some(column));
                self.number(column, if body == text { number.value } else { number.value * scale });
            }
            Err(fault) => match form::compass(text).filter(|_| role == Role::Angle) {
                Some(degrees) => self.numbers[column] = degrees * scale,
                None => self.fault(column, text, fault),
            },
        }
    }

    #[cold]
    fn fault(&mut self, column: usize, text: &str, fault: Fault) {
        let severity = match fault {
            Fault::Missing if self.layout.roles[column] == Role::Optional => {
                return self.numbers[column] = f64::NAN;
            }
            Fault::Missing if Some(column) == self.layout.group => Severity::Incomplete,
            Fault::Missing => Severity::Missing,
            Fault::NotANumber | Fault::NotFinite => Severity::Row,
            Fault::AmbiguousMark | Fault::OtherMark => Severity::Table,
        };
        let cell = if text.is_empty() { "an empty cell".into() } else { quoted(text) };
        self.note(severity, Some(column), format_args!("{cell} {fault}"));
    }

    /// Keeps the first of the row's worst flaws.
    #[cold]
    fn note(&mut self, severity: Severity, column: Option<usize>, cause: impl Display) {
        if self.flaw.as_ref().is_none_or(|(worst, _)| severity > *worst) {
            self.flaw = Some((severity, Flaw { column, cause: cause.to_string() }));
        }
    }

    fn finish(mut self) -> Result<Batch> {
        if let Form::Classes(form) = &self.layout.form {
            self.batch.totals = form.totals(&self.parameters[0]);
        }
        self.batch.data = match self.members.is_empty() {
            true => self.layout.form.data(self.parameters).map_err(|error| error.cause)?,
            false => Data::Members(Members::from_vec(self.members)?.into()),
        };
        Ok(self.batch)
    }
}
