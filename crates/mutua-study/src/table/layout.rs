//! What each column of a table is used for.

use std::sync::Arc;

use mutua_densities::FamilyName;

use super::cell::Notation;
use super::form::{self, Fit, Form};
use super::header::{Header, Kind, Origin};
use super::names::{self, LABEL, WEIGHT, listed};
use super::options::Options;
use super::{Request, Weights, refuse};
use crate::failure::Result;

/// How a column's cells are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// As finite numbers.
    Number,
    /// As numbers that may be infinite, as logits may.
    Extended,
    /// As numbers that may be infinite or missing.
    Optional,
    /// As finite numbers, or points of the compass.
    Angle,
    /// As text.
    Text,
    /// Not at all.
    Ignored,
}

impl Role {
    /// Whether the column holds numbers.
    #[inline]
    pub fn is_number(self) -> bool {
        !matches!(self, Self::Text | Self::Ignored)
    }
}

#[derive(Debug)]
pub(super) struct Layout {
    pub(super) header: Header,
    pub(super) family: &'static str,
    pub(super) form: Form,
    pub(super) roles: Vec<Role>,
    /// The columns that are read as text.
    pub(super) texts: Vec<usize>,
    pub(super) weight: Option<usize>,
    pub(super) label: Option<usize>,
    pub(super) group: Option<usize>,
    pub(super) annotator: Option<usize>,
    /// The column in which every row must name the family.
    pub(super) family_column: Option<usize>,
    pub(super) moderators: Vec<usize>,
    /// What the rows are grouped by, if they are.
    pub(super) by: Option<String>,
    /// The label of every row, if it is the table's own name.
    pub(super) table_label: Option<String>,
    /// What stands before a line's number in a message, and the table's name before that.
    pub(super) line: &'static str,
    pub(super) prefix: Arc<str>,
    pub(super) notation: Notation,
    /// The columns that must all carry `%`, or none.
    pub(super) on_one_scale: Vec<usize>,
    /// A row may leave off trailing text, but a row that lacks a number may have slipped sideways.
    pub(super) min_fields: usize,
}

impl Layout {
    pub(super) fn new(
        mut header: Header,
        origin: &Origin,
        options: &Options,
        request: &Request,
    ) -> Result<Self> {
        header.apply(options)?;
        let mut group = request.by.map(|name| header.withhold(name, "--by")).transpose()?;
        let moderators =
            options.moderators.iter().map(|name| header.withhold(name, "--moderators"));
        let moderators: Vec<_> = moderators.collect::<Result<_>>()?;
        let (Fit { family, columns, form, .. }, family_column) =
            fit(&mut header, options, request)?;
        options.check_fit(family)?;
        let form = form?;
        let weight = header
            .find(WEIGHT)
            .filter(|_| request.weights != Weights::Ignored && header.kind != Kind::Array);
        let annotator = form::annotator(&header).filter(|&column| {
            family == "categorical" && columns.iter().all(|read| read.0 != column)
        });

        let mut roles = vec![Role::Ignored; header.names.len()];
        let moderator = |&column: &usize| {
            (column, if header.has_text(column) { Role::Text } else { Role::Number })
        };
        let others = weight
            .map(|column| (column, Role::Number))
            .into_iter()
            .chain(moderators.iter().map(moderator));
        let texts = group
            .into_iter()
            .chain(annotator)
            .chain(family_column)
            .map(|column| (column, Role::Text));
        for (column, role) in columns.iter().copied().chain(others).chain(texts) {
            let shown = || header.shown(column);
            if std::mem::replace(&mut roles[column], role) != Role::Ignored {
                return refuse(format!("the column {} is given two uses", shown()));
            }
            if let (false, Some(twin)) = (matches!(form, Form::Classes(_)), header.twin(column)) {
                return refuse(format!(
                    "the columns {} and {} have the same name; rename one",
                    shown(),
                    header.shown(twin)
                ));
            }
        }
        let (mut label, table_label) = choose_label(&header, origin, &roles, annotator);
        let mut by = request.by.map(str::to_owned);
        match (options.items_axis, header.kind, &form) {
            (Some(_), Kind::Array, _) if group.is_none() => {
                (group, label, by) =
                    (Some(roles.len() - 2), Some(roles.len() - 1), Some("item".into()));
            }
            (Some(_), ..) => {
                return refuse(
                    "--items-axis is for an array of three axes, and stands in for --by",
                );
            }
            // Each row is an item, known by its label or else by its line.
            (_, _, Form::Ballots(_)) if group.is_none() => {
                let is_id = |&column: &usize| {
                    roles[column] == Role::Ignored
                        && names::is_label(&header.names[column])
                        && !header.is_constant(column)
                };
                group = header
                    .free()
                    .find(is_id)
                    .or(label.take())
                    .filter(|&column| is_unique(&header, column));
                by = Some(group.map_or("line".into(), |column| header.names[column].clone()));
            }
            _ => {}
        }
        [label, group].into_iter().flatten().for_each(|column| roles[column] = Role::Text);
        let unused = header.renamed.iter().filter(|&(_, &column)| roles[column] == Role::Ignored);
        if let Some((key, _)) = unused.min() {
            return refuse(format!("--column gives `{key}`, which these {family} rows do not use"));
        }

        let is_needed = |&column: &usize| match &form {
            Form::Ballots(votes) if votes.contains(&column) => false,
            _ => {
                (roles[column] != Role::Ignored && Some(column) != label)
                    || header.has_numbers(column)
            }
        };
        let numbers: Vec<_> =
            (0..roles.len()).filter(|&column| roles[column].is_number()).collect();
        let line = if origin.counts_from_zero { "row" } else { "line" };
        Ok(Self {
            min_fields: (0..roles.len()).rfind(is_needed).map_or(0, |column| column + 1),
            texts: (0..roles.len()).filter(|&column| roles[column] == Role::Text).collect(),
            notation: header.notation(&numbers),
            on_one_scale: if let Form::Estimates(form) = &form {
                form.on_one_scale()
            } else {
                Vec::new()
            },
            prefix: if origin.name.is_empty() {
                line.into()
            } else {
                format!("{}: {line}", origin.name).into()
            },
            header,
            family,
            form,
            roles,
            weight,
            label,
            group,
            annotator,
            family_column,
            moderators,
            by,
            table_label,
            line,
        })
    }

    /// A note of the columns that hold something and are not read.
    pub(super) fn ignored(&self) -> Option<String> {
        let header = &self.header;
        let is_worth_a_note = |&column: &usize| {
            let name = &header.names[column];
            let is_padding = names::is_index(name) && (column == 0 || header.is_blank(column));
            self.roles[column] == Role::Ignored && !is_padding
        };
        let name = |column: usize| match header.names[column].as_str() {
            "" => format!("column {}", column + 1),
            name => name.to_owned(),
        };
        let ignored: Vec<_> = (0..self.roles.len()).filter(is_worth_a_note).map(name).collect();
        (!ignored.is_empty()).then(|| format!("ignored the columns {}", listed(ignored)))
    }
}

/// The table's fit, and its column `family` if that says which it is. The column may mean something
/// else, as it does in a table of regressions, so it counts only if that family fits.
fn fit(header: &mut Header, options: &Options, request: &Request) -> Result<(Fit, Option<usize>)> {
    let column = header.keyed("family").filter(|_| header.kind == Kind::Table);
    let named =
        column.and_then(|column| FamilyName::find(&header.cells(column).next()?.text()).ok());
    if let Some(named) =
        named.filter(|named| options.stated_family().is_none_or(|name| name == named.name))
    {
        let known = header.family.replace(named);
        match Fit::choose(header, options, request) {
            Ok(fit) => return Ok((fit, column)),
            Err(_) => header.family = known,
        }
    }
    Ok((Fit::choose(header, options, request)?, None))
}

fn is_unique(header: &Header, column: usize) -> bool {
    let mut seen = std::collections::HashSet::new();
    header.cells(column).all(|cell| seen.insert(cell.text()))
}

/// The column that labels the rows, or else the table's own name if it is one of several.
fn choose_label(
    header: &Header,
    origin: &Origin,
    roles: &[Role],
    annotator: Option<usize>,
) -> (Option<usize>, Option<String>) {
    let is_unused = |column: &usize| roles[*column] == Role::Ignored;
    let stated = header
        .find(LABEL)
        .filter(is_unused)
        .or(annotator)
        .or(form::annotator(header).filter(is_unused));
    let usual = header.all(LABEL.usual.split(' ')).filter(is_unused);
    if origin.label.is_some() {
        let label = stated.or(usual.into_iter().find(|&column| !header.is_blank(column)));
        return (label, origin.label.clone().filter(|_| label.is_none()));
    }
    let usual: Vec<_> = usual.collect();
    let wordy = usual
        .iter()
        .copied()
        .chain(header.free().filter(is_unused))
        .filter(|&column| header.has_text(column));
    let varying = wordy
        .clone()
        .chain(usual.iter().copied())
        .find(|&column| !header.is_constant(column) && !header.is_blank(column));
    // A column that is constant so far may yet vary.
    (stated.or(varying).or(wordy.into_iter().find(|_| !header.is_sample_whole)), None)
}
