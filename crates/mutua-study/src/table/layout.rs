//! What each column of a table is used for.

use super::form::{Fit, Flaw, Form};
use super::header::Header;
use super::names::{self, listed};
use super::number::Notation;
use super::options::Options;
use super::{Request, Weights};
use crate::failure::{Failure, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Number,
    Label,
    Group,
    Vote,
    Ignored,
}

#[derive(Debug)]
pub struct Layout {
    pub header: Header,
    pub roles: Vec<Role>,
    /// Indexed by [`Role`], since it is asked for each row.
    has_role: [bool; 5],
    pub form: Form,
    /// How many columns the form reads.
    pub form_width: usize,
    pub weight: Option<usize>,
    pub notation: Notation,
    /// A row may leave off trailing text, but a row that lacks a number may have slipped sideways.
    pub fewest_fields: usize,
}

impl Layout {
    pub fn new(mut header: Header, options: &Options, request: &Request) -> Result<Self> {
        header.apply(options)?;
        let group = request.by.map(|name| header.withhold(name, "--by")).transpose()?;
        let Fit { family, columns, form } = Fit::choose(&header, options, request.angles)?;
        options.check_fit(family)?;
        let form = form?;
        let weight = header.find(names::WEIGHT).filter(|_| request.weights != Weights::Ignored);
        let vote = if let Form::Votes { column } = form { Some(column) } else { None };

        let mut roles = vec![Role::Ignored; header.names.len()];
        let numbers: Vec<_> = columns.iter().copied().chain(weight).collect();
        let uses = numbers.iter().map(|&column| (Some(column), Role::Number));
        for (column, role) in uses.chain([(group, Role::Group), (vote, Role::Vote)]) {
            let Some(column) = column else { continue };
            let shown = || header.shown(column);
            if std::mem::replace(&mut roles[column], role) != Role::Ignored {
                return Err(Failure::BadInput(format!("the column {} is given two uses", shown())));
            }
            if let (Some(twin), false) = (header.twin(column), matches!(form, Form::Classes(_))) {
                return Err(Failure::BadInput(format!(
                    "the columns {} and {} have the same name; rename one",
                    shown(),
                    header.shown(twin)
                )));
            }
        }
        let is_unused = |column: &usize| roles[*column] == Role::Ignored;
        let named =
            [names::LABEL, names::ANNOTATOR].into_iter().filter_map(|keys| header.find(keys));
        let wordy = (0..roles.len()).filter(|&column| {
            header.is_free(column) && is_unused(&column) && header.has_text(column)
        });
        if let Some(label) = named.filter(is_unused).chain(wordy).next() {
            roles[label] = Role::Label;
        }
        if let Some((key, _)) =
            header.renamed.iter().find(|&&(_, column)| roles[column] == Role::Ignored)
        {
            return Err(Failure::BadInput(format!(
                "--column gives `{key}`, which these {family} rows do not use"
            )));
        }

        let is_needed = |&column: &usize| {
            !matches!(roles[column], Role::Ignored | Role::Label) || header.has_numbers(column)
        };
        let fewest_fields = (0..roles.len()).rfind(is_needed).map_or(0, |column| column + 1);
        let notation = header.notation(&numbers, options);
        let mut has_role = [false; 5];
        roles.iter().for_each(|&role| has_role[role as usize] = true);
        Ok(Self {
            header,
            roles,
            has_role,
            form,
            form_width: columns.len(),
            weight,
            notation,
            fewest_fields,
        })
    }

    pub fn column(&self, role: Role) -> Option<usize> {
        self.roles.iter().position(|&other| other == role)
    }

    #[inline]
    pub fn has(&self, role: Role) -> bool {
        self.has_role[role as usize]
    }

    /// The failure of the row at `place`.
    pub fn locate(&self, flaw: Flaw, place: String) -> Failure {
        let column = flaw.column.map(|column| format!(", column {}", self.header.shown(column)));
        Failure::BadInput(flaw.cause).at(place + &column.unwrap_or_default())
    }

    /// The names of the classes, if each has a column.
    pub fn classes(&self) -> Vec<String> {
        let Form::Classes(classes) = &self.form else { return Vec::new() };
        classes
            .columns
            .iter()
            .map(|&column| names::canonical(&self.header.names[column]).into())
            .collect()
    }

    /// A note of the columns that hold something and are not read.
    pub fn ignored(&self) -> Option<String> {
        let header = &self.header;
        let is_worth_a_note = |&column: &usize| {
            let is_padding =
                names::is_index(&header.names[column]) && (column == 0 || header.is_blank(column));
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
