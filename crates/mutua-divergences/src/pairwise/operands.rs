//! The rows and the columns of a matrix, numbered together.

use std::borrow::Cow;
use std::sync::OnceLock;

use mutua_core::Result;
use mutua_densities::{AnyMember, Family, Members, MembersView, View};
use mutua_numerics::Numbers;

use crate::rowwise::closed::underflows;

/// The rows or the columns, as the caller gave them.
pub(super) enum Given<'a, F> {
    Objects(&'a [F]),
    Members(&'a Members<'a, F>),
}

impl<'a, F: Family> Given<'a, F> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Objects(objects) => objects.len(),
            Self::Members(members) => members.len(),
        }
    }

    pub(super) fn members(&self) -> Result<Cow<'a, Members<'a, F>>> {
        match *self {
            Self::Objects(objects) => Members::of(objects).map(Cow::Owned),
            Self::Members(members) => Ok(Cow::Borrowed(members)),
        }
    }

    pub(super) fn objects(&self) -> Cow<'a, [F]> {
        match *self {
            Self::Objects(objects) => objects.into(),
            Self::Members(members) => members.iter().collect(),
        }
    }
}

/// Row `i` is member `i`. The columns follow, unless they are the rows.
pub(super) struct Operands<'a> {
    pub(super) rows: MembersView<'a>,
    pub(super) columns: MembersView<'a>,
    pub(super) first_column: usize,
    /// Each member that a single call has needed. Most matrices need none, not even the list.
    objects: OnceLock<Vec<OnceLock<AnyMember<'static>>>>,
}

impl<'a> Operands<'a> {
    pub(super) fn new(rows: MembersView<'a>, columns: Option<MembersView<'a>>) -> Self {
        let first_column = columns.map_or(0, |_| rows.len());
        Self { rows, columns: columns.unwrap_or(rows), first_column, objects: OnceLock::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.first_column + self.columns.len()
    }

    pub(super) fn like(&self) -> View<'a> {
        self.rows.like()
    }

    fn locate(&self, member: usize) -> (&MembersView<'a>, usize) {
        match member.checked_sub(self.first_column) {
            Some(column) => (&self.columns, column),
            None => (&self.rows, member),
        }
    }

    /// The member itself, made anew.
    pub(super) fn member(&self, member: usize) -> AnyMember<'a> {
        let (side, row) = self.locate(member);
        side.member(row)
    }

    /// The same, kept for the next call.
    pub(super) fn kept(&self, member: usize) -> View<'_> {
        let objects = self.objects.get_or_init(|| vec![OnceLock::new(); self.len()]);
        objects[member].get_or_init(|| self.member(member).view().to_owned()).view()
    }

    pub(super) fn underflows(&self, member: usize) -> bool {
        let (side, row) = self.locate(member);
        underflows(*side, row)
    }

    pub(super) fn parameters(&self, member: usize) -> Numbers {
        let (side, row) = self.locate(member);
        side.parameters(row)
    }

    /// The same, with no copy unless one into `scratch` is needed.
    pub(super) fn row<'s>(&'s self, member: usize, scratch: &'s mut Vec<f64>) -> &'s [f64] {
        let (side, row) = self.locate(member);
        side.rows(row..row + 1, scratch)
    }

    /// The parameters of some `members`, one column after another.
    pub(super) fn gather(&self, members: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
        let (count, mut scratch) = (members.len(), Vec::new());
        let mut columns = vec![0.0; count * self.rows.width()];
        for (at, member) in members.enumerate() {
            for (k, &entry) in self.row(member, &mut scratch).iter().enumerate() {
                columns[k * count + at] = entry;
            }
        }
        columns
    }
}
