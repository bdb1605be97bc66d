//! The end of a row: it joins the batch, is skipped, fails its group, or fails the table.

use super::{NOT_UTF_8, Rows, Severity};
use crate::failure::{Failure, Result};
use crate::table::batch::{BadRow, Moderator, Skip};
use crate::table::cell::{self, Fault};
use crate::table::form::{Flaw, Form};
use crate::table::names::{self, quoted};

impl Rows<'_> {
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
}
