//! From cells to a batch, one row at a time.

use std::fmt::Display;
use std::io::Write;

use mutua_densities::{Distribution, Members};

use super::batch::{BadRow, Batch, Data, Moderator, Skip};
use super::cell::{self, Cell, Fault};
use super::form::{self, Flaw, Form};
use super::layout::{Layout, Role};
use super::names::{self, quoted};
use super::options::{Options, Unit};
use crate::failure::{Failure, Result};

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
        // Writing to a vector cannot fail, and integers are written far faster.
        let _ =
            if whole as f64 == number { write!(text, "{whole}") } else { write!(text, "{number}") };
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

    /// Ends the row, which stands on this `line` of its source.
    ///
    /// # Errors
    /// The row is bad, and there is no group for it to fail instead.
    #[inline(always)]
    pub fn end(&mut self, line: u64) -> Result<()> {
        if self.push_plain(line) { Ok(()) } else { self.end_any(line) }
    }

    /// Adds the row if it is a plain estimate in which nothing is amiss. Those come by the million,
    /// and take half the time this way.
    #[inline(always)]
    fn push_plain(&mut self, line: u64) -> bool {
        let (Some(([mean, error], is_variance)), layout) = (self.plain, self.layout) else {
            return false;
        };
        let error = self.numbers[error];
        if error <= 0.0 || self.flaw.is_some() || !self.percentages.is_empty() {
            return false;
        }
        let ascii =
            |column: usize| str::from_utf8(&self.texts[column]).ok().filter(|text| text.is_ascii());
        let group = layout
            .group
            .map(|column| ascii(column).filter(|text| !cell::is_missing_text(text.as_bytes())));
        let label = layout.label.filter(|_| self.keeps_labels).map(ascii);
        if group == Some(None) || label == Some(None) {
            return false;
        }
        group.flatten().inspect(|group| self.batch.groups.push(group));
        label
            .flatten()
            .or(layout.table_label.as_deref().filter(|_| self.keeps_labels))
            .inspect(|label| self.batch.labels.push(label));
        self.parameters[0].push(self.numbers[mean]);
        self.parameters[1].push(if is_variance { error.sqrt() } else { error });
        self.batch.lines.push(line);
        self.remember_label(line);
        true
    }

    #[inline(always)]
    fn remember_label(&mut self, line: u64) {
        if let Some(column) = self.layout.label {
            let (last, label) = self.batch.remarks.last_row.get_or_insert_default();
            *last = line;
            std::mem::swap(label, &mut self.texts[column]);
        }
    }

    fn end_any(&mut self, line: u64) -> Result<()> {
        if !(self.codes.is_empty() && self.percentages.is_empty()) {
            self.check_spellings();
        }
        if !self.texts.is_empty() {
            self.check_texts();
        }
        if self.flaw.is_none() {
            let length = self.parameters[0].len();
            if let Err(flaw) = self.push(line) {
                self.parameters[0].truncate(length);
                self.flaw = Some((Severity::Row, flaw));
            }
        }
        self.flaw.take().map_or(Ok(()), |(severity, flaw)| self.reject(severity, flaw, line))
    }

    fn check_spellings(&mut self) {
        let layout = self.layout;
        for (column, role) in layout.roles.iter().enumerate() {
            if role.is_number() && self.codes.contains(&self.numbers[column]) {
                self.fault(column, &self.numbers[column].to_string(), Fault::Missing);
            }
        }
        let marked =
            layout.on_one_scale.iter().filter(|column| self.percentages.contains(column)).count();
        if (1..layout.on_one_scale.len()).contains(&marked) {
            self.note(
                Severity::Row,
                None,
                "only some of its numbers carry %; write the estimate and its error alike",
            );
        }
        self.batch.remarks.has_percent_weights |=
            layout.weight.is_some_and(|column| self.percentages.contains(&column));
        self.percentages.clear();
    }

    /// Brings each text to its one spelling, and looks for those that are missing.
    #[inline]
    fn check_texts(&mut self) {
        let layout = self.layout;
        for &column in &layout.texts {
            let is_label = Some(column) == layout.label && Some(column) != layout.annotator;
            if is_label && !self.keeps_labels {
                continue;
            }
            let text = &mut self.texts[column];
            if !text.is_ascii() {
                match str::from_utf8(text) {
                    Ok(valid) => *text = names::canonical(valid).as_bytes().into(),
                    Err(_) => {
                        let cell = quoted(&String::from_utf8_lossy(text));
                        self.note(
                            Severity::Table,
                            Some(column),
                            format_args!("{cell} {NOT_UTF_8}"),
                        );
                    }
                }
            }
            if Some(column) == layout.family_column
                && ![layout.family.as_bytes(), b""].contains(&&self.texts[column][..])
            {
                let (own, first) = (quoted(&self.shown(Some(column))), layout.family);
                self.note(
                    Severity::Table,
                    Some(column),
                    format_args!("its family is {own}, but the first row's is `{first}`"),
                );
            }
            let is_optional = is_label || Some(column) == layout.annotator;
            let is_ballot = matches!(layout.form, Form::Ballots(_)) && Some(column) != layout.group;
            if !is_optional && !is_ballot && self.is_missing(column) {
                self.fault(column, &self.shown(Some(column)), Fault::Missing);
            }
        }
    }

    #[inline]
    fn is_missing(&self, column: usize) -> bool {
        // A group may well be called 999.
        let is_code = |code: &String| {
            code.as_bytes() == self.texts[column]
                && (Some(column) != self.layout.group || code.parse::<f64>().is_err())
        };
        cell::is_missing_text(&self.texts[column]) || self.options.missing.iter().any(is_code)
    }

    fn shown(&self, column: Option<usize>) -> String {
        column.map_or(String::new(), |column| String::from_utf8_lossy(&self.texts[column]).into())
    }

    #[inline(always)]
    fn push(&mut self, line: u64) -> Result<(), Flaw> {
        let (layout, row, start) = (self.layout, &self.numbers, self.parameters[0].len());
        if let Some(column) = layout.weight {
            Flaw::unless(row, column, row[column] >= 0.0, "zero or positive")?;
        }
        if !layout.form.push(row, &mut self.parameters, &mut self.batch, self.keeps_labels)? {
            self.skip(Skip::Uninformative, self.place(line));
            return Ok(());
        }
        if self.is_careful {
            layout.form.check(row, &self.parameters[0][start..])?;
        }
        match &layout.form {
            Form::Ballots(columns) => {
                for &column in columns {
                    if !self.is_missing(column) {
                        self.push_beside(line, Some(column));
                    }
                }
            }
            Form::Votes(column) => self.push_beside(line, Some(*column)),
            Form::Given => {
                self.members.extend(self.member.take());
                self.push_beside(line, None);
            }
            _ => self.push_beside(line, None),
        }
        self.remember_label(line);
        Ok(())
    }

    /// Adds all that goes beside a distribution, or beside the `vote` in a column.
    #[inline(always)]
    fn push_beside(&mut self, line: u64, vote: Option<usize>) {
        let (layout, batch) = (self.layout, &mut self.batch);
        let text = |column: usize| str::from_utf8(&self.texts[column]).unwrap_or_default();
        batch.lines.push(line);
        batch.weights.extend(layout.weight.map(|column| self.numbers[column]));
        if layout.by.is_some() {
            match layout.group {
                Some(column) => batch.groups.push(text(column)),
                None => batch.groups.push(&line.to_string()),
            }
        }
        let mut annotator = layout.annotator.map(text);
        if let Some(column) = vote {
            let mut class = text(column);
            if let Form::Ballots(_) = layout.form {
                // pandas writes 1 as 1.0 in just those columns that have a gap.
                class = class
                    .strip_suffix(".0")
                    .filter(|whole| whole.parse::<i64>().is_ok())
                    .unwrap_or(class);
                annotator = Some(&layout.header.names[column]);
            }
            batch.votes.push(class);
        }
        annotator.inspect(|annotator| batch.annotators.push(annotator));
        if self.keeps_labels {
            let own =
                if let Form::Ballots(_) = layout.form { annotator } else { layout.label.map(text) };
            own.or(layout.table_label.as_deref()).inspect(|label| batch.labels.push(label));
        }
        for (moderator, &column) in batch.moderators.iter_mut().zip(&layout.moderators) {
            match moderator {
                Moderator::Numbers(numbers) => numbers.push(self.numbers[column]),
                Moderator::Levels(levels) => levels.push(text(column)),
            }
        }
    }

    /// The number of a line, with the row's label.
    fn place(&self, line: u64) -> String {
        match self.shown(self.layout.label).as_str() {
            "" => line.to_string(),
            label => format!("{line} ({})", quoted(label)),
        }
    }

    #[cold]
    fn reject(&mut self, severity: Severity, flaw: Flaw, line: u64) -> Result<()> {
        if severity <= Severity::Incomplete && self.options.skip_missing {
            self.skip(Skip::Missing, line);
            return Ok(());
        }
        let layout = self.layout;
        let column = flaw.column.map(|column| format!(", column {}", layout.header.shown(column)));
        let place = self.place(line) + &column.unwrap_or_default();
        let failure =
            |prefix: &str| Failure::BadInput(flaw.cause).at(format_args!("{prefix} {place}"));
        if layout.group.is_none() || matches!(severity, Severity::Incomplete | Severity::Table) {
            return Err(failure(layout.line));
        }
        let (group, before) = (self.shown(layout.group), self.batch.len());
        self.batch.bad_rows.push(BadRow { group, line, before, failure: failure(&layout.prefix) });
        Ok(())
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
