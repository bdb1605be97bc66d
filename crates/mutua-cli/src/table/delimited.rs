//! The rows of a block of delimited text. Clean and messy files take the same path: each field is
//! first tried as a plain number, and is looked at more closely only if it is not one.

use std::borrow::Cow;

use super::Unit;
use super::batch::Batch;
use super::blocks::Block;
use super::fields::Cursor;
use super::form::{Flaw, Form};
use super::header::NOT_UTF_8;
use super::layout::{Layout, Role};
use super::names::{self, quoted};
use super::number::{self, Fault};
use super::options::Plain as Options;
use crate::failure::{Failure, Result};

pub(super) struct Delimited<'a> {
    pub(super) layout: &'a Layout,
    pub(super) delimiter: u8,
    pub(super) options: &'a Options,
    pub(super) keeps_labels: bool,
}

/// What was found in one record, besides its numbers.
#[derive(Default)]
struct Record<'a> {
    label: Cow<'a, [u8]>,
    group: Cow<'a, [u8]>,
    vote: Cow<'a, [u8]>,
    fields: usize,
    percentages: usize,
    has_percent_weight: bool,
    missing: Option<Flaw>,
    flaw: Option<Flaw>,
}

impl Delimited<'_> {
    pub(super) fn batch(&self, block: &Block) -> Result<Batch> {
        let mut batch = Batch::new(self.layout.form.no_data());
        let mut cursor = Cursor::new(&block.text, self.delimiter, block.line);
        let mut row = vec![0.0; self.layout.roles.len()];
        let mut last_row = None;
        while !cursor.rest().is_empty() {
            let start = cursor.clone();
            let mut record = Record::default();
            self.read(&mut cursor, &mut row, &mut record)?;
            match self.push(&row, &mut record, &mut batch) {
                Ok(()) => last_row = Some(start),
                Err(_) if is_blank_or_remark(start.clone())? => {}
                Err(_) if record.missing.is_some() && self.options.skip_missing => {
                    batch.remarks.skipped.push(start.line());
                }
                Err(flaw) => return Err(self.locate(flaw, start.line(), &record.label)),
            }
        }
        if let Some(mut cursor) = last_row {
            let (line, mut record) = (cursor.line(), Record::default());
            self.read(&mut cursor, &mut row, &mut record)?;
            batch.remarks.last_row = Some((line, String::from_utf8_lossy(&record.label).into()));
        }
        Ok(batch)
    }

    #[inline(always)]
    fn read<'t>(
        &self,
        cursor: &mut Cursor<'t>,
        row: &mut [f64],
        record: &mut Record<'t>,
    ) -> Result<()> {
        let is_plain = self.layout.notation.is_plain();
        for (column, (role, number)) in self.layout.roles.iter().zip(row).enumerate() {
            match role {
                Role::Number => {
                    *number = match is_plain.then(|| cursor.plain_number()).flatten() {
                        Some(number) => number,
                        None => self.written_number(&cursor.field()?, column, record),
                    };
                }
                Role::Label => record.label = cursor.field()?,
                Role::Group => record.group = cursor.field()?,
                Role::Vote => record.vote = cursor.field()?,
                Role::Ignored => drop(cursor.field()?),
            }
            record.fields = column + 1;
            if !cursor.is_inside_record() {
                return Ok(());
            }
        }
        let beyond = cursor.record()?;
        record.fields +=
            beyond.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
        Ok(())
    }

    /// The number in a field that is not plain. A fault goes into `record`, so that the rest of
    /// the record is still read.
    fn written_number(&self, field: &[u8], column: usize, record: &mut Record) -> f64 {
        let (text, notation) = (String::from_utf8_lossy(field), self.layout.notation);
        let is_weight = Some(column) == self.layout.weight;
        let number = match &self.layout.form {
            Form::Classes(classes) if classes.holds_logarithms() && !is_weight => {
                notation.extended(&text)
            }
            _ if self.options.unit == Some(Unit::Degrees) => {
                notation.finite(text.trim_end_matches('°'))
            }
            _ => notation.finite(&text),
        };
        match number {
            Ok(number) => {
                record.has_percent_weight |= number.is_percentage && is_weight;
                record.percentages += usize::from(number.is_percentage && !is_weight);
                number.value
            }
            Err(fault) => {
                let first =
                    if fault == Fault::Missing { &mut record.missing } else { &mut record.flaw };
                first.get_or_insert_with(|| cell_flaw(Some(column), field, fault));
                f64::NAN
            }
        }
    }

    /// Adds the row to `batch`, or nothing. If it fails only for a missing value, `record` keeps that.
    #[inline(always)]
    fn push(&self, row: &[f64], record: &mut Record, batch: &mut Batch) -> Result<(), Flaw> {
        let layout = self.layout;
        if record.fields != row.len()
            || record.percentages > 0
            || record.flaw.is_some()
            || record.missing.is_some()
        {
            self.check_irregular(record)?;
        }
        let weight = layout
            .weight
            .map(|column| Flaw::unless_non_negative(column, row[column]))
            .transpose()?;
        if (self.keeps_labels && layout.has(Role::Label))
            || layout.has(Role::Group)
            || layout.has(Role::Vote)
        {
            self.push_with_text(row, record, batch)?;
        } else {
            layout.form.push(row, &mut batch.data)?;
        }
        if let Some(weight) = weight {
            batch.weights.push(weight);
            batch.remarks.has_percent_weights |= record.has_percent_weight;
        }
        Ok(())
    }

    fn push_with_text(
        &self,
        row: &[f64],
        record: &mut Record,
        batch: &mut Batch,
    ) -> Result<(), Flaw> {
        let layout = self.layout;
        let label = if self.keeps_labels && layout.has(Role::Label) {
            Some(self.text(&record.label, Role::Label)?)
        } else {
            None
        };
        let mut key = |role, field| {
            let text = self.text(field, role)?;
            if number::is_missing_text(text) {
                let flaw = cell_flaw(layout.column(role), field, Fault::Missing);
                return Err(record.missing.insert(flaw).clone());
            }
            Ok(text)
        };
        let group = layout.has(Role::Group).then(|| key(Role::Group, &record.group)).transpose()?;
        let vote = layout.has(Role::Vote).then(|| key(Role::Vote, &record.vote)).transpose()?;
        layout.form.push(row, &mut batch.data)?;

        for (texts, text) in
            [(&mut batch.labels, label), (&mut batch.groups, group), (&mut batch.votes, vote)]
        {
            if let Some(text) = text {
                texts.push(&names::canonical(text));
            }
        }
        Ok(())
    }

    #[cold]
    fn check_irregular(&self, record: &mut Record) -> Result<(), Flaw> {
        let layout = self.layout;
        let (fields, columns) = (record.fields, layout.roles.len());
        let miscounted = |advice| Flaw {
            column: None,
            cause: format!("it has {fields} fields, but the header has {columns}{advice}"),
        };
        let flaw = if fields > columns {
            Some(miscounted("; a field that holds the delimiter must be in quotes"))
        } else if record.flaw.is_some() {
            record.flaw.take()
        } else if fields < layout.fewest_fields {
            return Err(record
                .missing
                .insert(miscounted("; --skip-missing leaves such rows out"))
                .clone());
        } else if let Some(missing) = &record.missing {
            return Err(missing.clone());
        } else {
            let is_mixed = matches!(layout.form, Form::Estimates(_))
                && (1..layout.form_width).contains(&record.percentages);
            is_mixed.then(|| Flaw {
                column: None,
                cause: "only some of its numbers carry %; write the estimate and its error alike"
                    .into(),
            })
        };
        record.missing = None;
        flaw.map_or(Ok(()), Err)
    }

    fn text<'t>(&self, field: &'t [u8], role: Role) -> Result<&'t str, Flaw> {
        str::from_utf8(field).map_err(|_| cell_flaw(self.layout.column(role), field, NOT_UTF_8))
    }

    fn locate(&self, flaw: Flaw, line: u64, label: &[u8]) -> Failure {
        let mut place = format!("line {line}");
        if !label.is_empty() {
            place += &format!(" ({})", quoted(&String::from_utf8_lossy(label)));
        }
        self.layout.locate(flaw, place)
    }
}

#[cold]
fn cell_flaw(column: Option<usize>, field: &[u8], cause: impl std::fmt::Display) -> Flaw {
    let cell = if field.is_empty() {
        "an empty cell".into()
    } else {
        quoted(&String::from_utf8_lossy(field))
    };
    Flaw { column, cause: format!("{cell} {cause}") }
}

/// Whether the record is empty, a `# comment`, or the fence of a code block.
fn is_blank_or_remark(mut record: Cursor) -> Result<bool> {
    let fields = record.record()?;
    let mut cells = fields.iter().map(|field| String::from_utf8_lossy(field));
    let first = cells.next().unwrap_or_default();
    let is_remark = first.trim().is_empty()
        || first == "#"
        || first.starts_with("# ")
        || first.starts_with("```");
    Ok(is_remark && cells.all(|cell| cell.trim().is_empty()))
}
