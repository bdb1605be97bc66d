//! Many members with their type erased.

use std::fmt;
use std::ops::Deref;

use mutua_core::Error;

use super::{Members, ParameterTable, RowError};
use crate::{AnyMember, Family, View};

/// Borrowed [`Members`] of any family, from [`Members::view`].
#[derive(Clone, Copy)]
pub struct MembersView<'a> {
    pub(super) table: &'a ParameterTable<'a>,
    objects: &'a dyn Objects,
    has_originals: bool,
    is_one_family: bool,
}

impl<F: Family> Members<'_, F> {
    /// These members with their type erased, for code that should be compiled only once.
    pub fn view(&self) -> MembersView<'_> {
        let (is_one_family, has_originals) = (self.is_one_family, self.has_originals());
        MembersView { table: &self.table, objects: self, is_one_family, has_originals }
    }
}

trait Objects: Sync {
    fn like_view(&self) -> View<'_>;
    fn original_view(&self, row: usize) -> Option<View<'_>>;
    fn source_view(&self, row: usize) -> Option<View<'_>>;
}

impl<F: Family> Objects for Members<'_, F> {
    fn like_view(&self) -> View<'_> {
        self.like.view()
    }

    fn original_view(&self, row: usize) -> Option<View<'_>> {
        self.original(row).map(F::view)
    }

    fn source_view(&self, row: usize) -> Option<View<'_>> {
        self.source.get(row).map(F::view)
    }
}

impl<'a> MembersView<'a> {
    /// [`Members::like`].
    pub fn like(self) -> View<'a> {
        self.objects.like_view()
    }

    /// [`Members::get`].
    pub fn member(self, row: usize) -> AnyMember<'a> {
        self.objects.source_view(row).or_else(|| self.original(row)).map(Into::into).unwrap_or_else(
            || {
                let member = self.like().with_parameters(&self.table.given_row(row));
                member.expect("every row has been checked")
            },
        )
    }

    /// [`Members::original`].
    pub fn original(self, row: usize) -> Option<View<'a>> {
        self.objects.original_view(row)
    }

    /// [`Members::has_originals`].
    pub fn has_originals(self) -> bool {
        self.has_originals
    }

    /// Whether all rows are of the [same family](Family::is_same_family).
    pub fn is_one_family(self) -> bool {
        self.is_one_family
    }

    /// [`Members::check_one_family`].
    ///
    /// # Errors
    /// As there.
    pub fn check_one_family(self) -> Result<(), RowError> {
        let rows = 0..if self.is_one_family { 0 } else { self.len() };
        let differs = |&row: &usize| !self.like().is_same_family(self.member(row).view());
        let Some(row) = rows.into_iter().find(differs) else { return Ok(()) };
        let message = match (self.member(row).view().name(), self.like().name()) {
            (own, first) if own == first => {
                format!("this `{own}` differs from the first row in size or in a fixed parameter")
            }
            (own, first) => format!("this is a `{own}`, but the first row is a `{first}`"),
        };
        Err(RowError::at(row, Error::InvalidInput(message + "; all must be of one family")))
    }
}

impl<'a> Deref for MembersView<'a> {
    type Target = ParameterTable<'a>;

    fn deref(&self) -> &Self::Target {
        self.table
    }
}

impl fmt::Debug for MembersView<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} members like {:?}", self.len(), self.like())
    }
}
