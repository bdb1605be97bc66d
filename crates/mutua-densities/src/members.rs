//! Many members of one family, with no object for each.

mod arrays;
mod column;
mod error;
mod evaluation;
mod labels;
mod table;
mod validation;
mod view;

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::Arc;

use mutua_core::{Error, Result};

pub use arrays::Array;
pub use column::Column;
pub use error::RowError;
pub use table::ParameterTable;
pub use view::MembersView;

use crate::{Distribution, Family};
use error::invalid;
use table::Layout;
use validation::Screen;

/// Rows of more numbers than this are stored whole, since kernels then run along each row.
const MAX_WIDTH_BY_COLUMN: usize = 16;
/// How many numbers a thread checks at a time: they stay in the second cache.
const TASK_NUMBERS: usize = 1 << 15;

/// Many valid members of one family, held as a [table](ParameterTable) of their parameters.
///
/// The numbers may be borrowed, at any stride. They are checked once, on SIMD lanes and threads.
/// Members that are given as objects may also be of several families, as binomials of unequal
/// `trials` are: see [`check_one_family`](Self::check_one_family).
///
/// ```
/// use mutua_densities::{Column, Members, Normal};
///
/// let means = [0.5, 1.5, 4.0];
/// let rows = Members::new(Normal::STANDARD, vec![means[..].into(), Column::constant(2.0)])?;
/// assert_eq!(rows.get(1), Normal::new(1.5, 2.0)?);
///
/// let error = Members::from_rows(Normal::STANDARD, vec![0.0, 1.0, 0.0, -1.0]).unwrap_err();
/// assert_eq!(error.to_string(), "row 2: `sd` must be positive and finite, but is -1.0");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Members<'a, F = Distribution> {
    like: Arc<F>,
    table: ParameterTable<'a>,
    /// The members that their rows cannot give back, by row, up to the last of them.
    originals: Vec<Option<Arc<F>>>,
    /// All the members, if they came as a slice; otherwise empty.
    source: &'a [F],
    is_one_family: bool,
}

impl<'a, F: Family> Members<'a, F> {
    /// Members of the family of `like`, from one column for each entry of its
    /// [`parameters`](Family::parameters). A column of one number serves for every row.
    ///
    /// # Errors
    /// The columns do not fit the family or each other, or a row is not a member.
    pub fn new(like: F, columns: Vec<Column<'a>>) -> Result<Self, RowError> {
        let (name, width, found) = (like.name(), like.parameters().len(), columns.len());
        if found != width {
            return Err(invalid(format!("this `{name}` takes {width} columns, not {found}")));
        }
        let len = columns.iter().map(Column::len).find(|&len| len != 1).unwrap_or(1);
        let columns: Option<_> = columns.into_iter().map(|column| column.broadcast(len)).collect();
        let columns = columns.ok_or_else(|| invalid("the columns differ in length".into()))?;
        Self::checked(like, Layout::Columns(columns), len)
    }

    /// The same from the parameters of one member after another.
    ///
    /// # Errors
    /// The numbers are not whole rows, or a row is not a member.
    pub fn from_rows(like: F, numbers: impl Into<Cow<'a, [f64]>>) -> Result<Self, RowError> {
        let numbers = numbers.into();
        let len = row_count(numbers.len(), like.parameters().len())?;
        Self::checked(like, Layout::Rows(numbers), len)
    }

    fn checked(mut like: F, given: Layout<'a>, len: usize) -> Result<Self, RowError> {
        let width = like.parameters().len();
        let mut table = ParameterTable { given, divisors: Vec::new(), len, width };
        if len > 0 {
            let first = like.with_parameters(&table.given_row(0));
            like = first.map_err(|cause| RowError::at(0, cause))?;
        }
        let is_one_family = Screen::of(like.view()).check(like.view(), &mut table)?;
        Ok(Self { like: like.into(), table, originals: Vec::new(), source: &[], is_one_family })
    }

    /// No members yet, of the family of `like`.
    pub fn empty(like: F) -> Self {
        let width = like.parameters().len();
        let given = match width {
            ..=MAX_WIDTH_BY_COLUMN => Layout::Columns(vec![Vec::new().into(); width]),
            _ => Layout::Rows(Vec::new().into()),
        };
        let divisors = Screen::of(like.view()).no_divisors(0);
        let table = ParameterTable { given, divisors, len: 0, width };
        Self { like: like.into(), table, originals: Vec::new(), source: &[], is_one_family: true }
    }

    /// These `members`.
    ///
    /// # Errors
    /// There are none, so that the family is unknown.
    pub fn of(members: &'a [F]) -> Result<Self> {
        let none = || Error::InvalidInput("there are no distributions".into());
        let mut all = Self::empty(members.first().ok_or_else(none)?.clone());
        all.table.given = Layout::Rows(Vec::with_capacity(members.len() * all.width()).into());
        members.iter().for_each(|member| all.add(Cow::Borrowed(member)));
        Ok(Self { source: members, ..all })
    }

    /// The same, with nothing borrowed.
    ///
    /// # Errors
    /// As for [`of`](Self::of).
    pub fn from_vec(members: Vec<F>) -> Result<Self> {
        Members::of(&members).map(Members::into_owned)
    }

    /// A member that stands for the family: the first, if there was one to begin with.
    pub fn like(&self) -> &F {
        &self.like
    }

    /// The member in this `row`, exactly as its constructor gives it. It panics if there is none.
    pub fn get(&self, row: usize) -> F {
        self.member(row).into_owned()
    }

    fn member(&self, row: usize) -> Cow<'_, F> {
        self.source.get(row).or_else(|| self.original(row)).map(Cow::Borrowed).unwrap_or_else(
            || {
                let member = self.like.with_parameters(&self.table.given_row(row));
                Cow::Owned(member.expect("every row has been checked"))
            },
        )
    }

    /// Each member in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = F> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// The member in this `row`, if it is more than its numbers tell: a soft label with a
    /// probability too small for `f64`, say, or a member of another family.
    pub fn original(&self, row: usize) -> Option<&F> {
        self.originals.get(row)?.as_deref()
    }

    /// Whether any row has an [`original`](Self::original).
    pub fn has_originals(&self) -> bool {
        !self.originals.is_empty()
    }

    /// Passes when all rows are of the [same family](Family::is_same_family). If they are not,
    /// only [`get`](Self::get) tells what a row is, and the table of parameters does not.
    ///
    /// # Errors
    /// It names the first row that differs from the first.
    pub fn check_one_family(&self) -> Result<(), RowError> {
        self.view().check_one_family()
    }

    /// Some `rows`, borrowed. It panics if they do not all exist.
    pub fn slice(&self, rows: Range<usize>) -> Members<'_, F> {
        let source = self.source.get(rows.clone()).unwrap_or_default();
        self.derived(self.table.part(rows.clone()), rows, source)
    }

    /// These `rows`, in this order. It panics if they do not all exist.
    pub fn select(&self, rows: &[usize]) -> Members<'static, F> {
        self.derived(self.table.chosen(rows), rows.iter().copied(), &[])
    }

    fn derived<'b>(
        &self,
        table: ParameterTable<'b>,
        rows: impl Iterator<Item = usize>,
        source: &'b [F],
    ) -> Members<'b, F> {
        if !self.is_one_family {
            // These rows may be of one family after all.
            let mut members = Members::empty(self.like().clone());
            rows.for_each(|row| members.add(self.member(row)));
            return members;
        }
        let mut originals = Vec::new();
        if self.has_originals() {
            originals.extend(rows.map(|row| self.originals.get(row).cloned().flatten()));
            originals.truncate(originals.iter().rposition(Option::is_some).map_or(0, |at| at + 1));
        }
        Members { like: self.like.clone(), table, originals, source, is_one_family: true }
    }

    /// Adds one `member` at the end.
    pub fn push(&mut self, member: F) {
        self.add(Cow::Owned(member));
    }

    fn add(&mut self, member: Cow<'_, F>) {
        if self.is_empty() && *member != *self.like {
            *self = Self::empty(F::clone(&member));
        }
        let fits = self.like.is_same_family(&member);
        match fits {
            true => self.table.push_row(&member.parameters()),
            false => self.table.push_row(&vec![f64::NAN; self.width()]),
        }
        self.is_one_family &= fits;
        if !fits || member.view().is_rounded() {
            self.originals.resize(self.table.len - 1, None);
            self.originals.push(Some(member.into_owned().into()));
        }
    }

    /// Adds all of `other` at the end.
    pub fn append(&mut self, other: &Members<'_, F>) {
        if self.is_empty() && !other.is_empty() {
            *self = Self::empty(other.get(0));
        }
        if !(other.is_one_family && self.like.is_same_family(&other.like)) {
            return (0..other.len()).for_each(|row| self.add(other.member(row)));
        }
        if !other.originals.is_empty() {
            self.originals.resize(self.table.len, None);
            self.originals.extend_from_slice(&other.originals);
        }
        self.table.extend(&other.table);
    }

    /// The same members, with nothing borrowed.
    pub fn into_owned(self) -> Members<'static, F> {
        let Self { like, table, originals, is_one_family, .. } = self;
        Members { like, table: table.owned(), originals, source: &[], is_one_family }
    }
}

fn row_count(numbers: usize, width: usize) -> Result<usize, RowError> {
    match numbers.checked_rem(width) {
        Some(0) => Ok(numbers / width),
        _ => Err(invalid(format!("{numbers} numbers are not whole rows of {width}"))),
    }
}

impl<'a, F> Deref for Members<'a, F> {
    type Target = ParameterTable<'a>;

    fn deref(&self) -> &Self::Target {
        &self.table
    }
}
