//! An array of distributions, which may read its parameters from NumPy's arrays in place.

mod methods;

use std::borrow::Cow;

use mutua::densities::{Distribution, FamilyName, Members, RowError};
use pyo3::prelude::*;

use crate::arrays::{Lent, Strided, entries};
use crate::families::SOFT_LABELS;
use crate::fault::{Fault, Result};
use crate::threads::{run, run_here};

/// Checking this many numbers takes about as long as waking another thread.
const MAX_NUMBERS_HERE: usize = 4096;

enum Storage {
    One(Distribution),
    Owned(Members<'static>),
    /// Their owner may change them, so they are checked at every use.
    Arrays(&'static FamilyName, Vec<(String, Strided)>),
}

/// Members in row-major order, and the shape in which Python sees them.
#[pyclass(frozen, module = "mutua._native")]
pub(crate) struct Batch {
    storage: Storage,
    pub(crate) shape: Vec<usize>,
}

/// A [`Batch`], for use without the GIL.
pub(crate) struct Loan<'a> {
    batch: &'a Batch,
    arrays: Vec<(&'a str, Lent<'a>)>,
}

impl<'a> Loan<'a> {
    pub(crate) fn members(&self) -> Result<Cow<'a, Members<'a>>> {
        let members = match &self.batch.storage {
            Storage::One(member) => Ok(Members::of(std::slice::from_ref(member))?),
            Storage::Owned(members) => return Ok(Cow::Borrowed(members)),
            Storage::Arrays(family, _) => self.read(family),
        };
        members.map(Cow::Owned).map_err(|error| self.batch.fault(error))
    }

    /// The family and its columns, unchecked, if each parameter is one contiguous column.
    pub(crate) fn columns(&self) -> Option<(&'static FamilyName, Vec<&'a [f64]>)> {
        let Storage::Arrays(family, _) = self.batch.storage else { return None };
        let column = |name: &&str| self.arrays.iter().find(|own| own.0 == *name)?.1.column();
        Some((family, family.parameters.iter().map(column).collect::<Option<_>>()?))
    }

    fn read(&self, family: &FamilyName) -> std::result::Result<Members<'a>, RowError> {
        if let [(name, array)] = self.arrays[..]
            && let Some((_, convert)) = SOFT_LABELS.iter().find(|(own, _)| *own == name)
            && let &[_, classes] = array.shape
        {
            return convert(classes, array.to_vec());
        }
        family.members(self.arrays.iter().map(|(name, array)| (*name, array.array())))
    }
}

impl From<Distribution> for Batch {
    fn from(member: Distribution) -> Self {
        Self { storage: Storage::One(member), shape: Vec::new() }
    }
}

impl Batch {
    pub(crate) fn new(members: Members<'_>, shape: Vec<usize>) -> Result<Self> {
        if members.len() != entries(&shape)? {
            return Err(Fault::bad_input("the members do not fill the shape"));
        }
        if shape.is_empty() {
            return Ok(members.get(0).into());
        }
        Ok(Self { storage: Storage::Owned(members.into_owned()), shape })
    }

    pub(crate) fn of_vec(members: Vec<Distribution>, shape: Vec<usize>) -> Result<Self> {
        Self::new(Members::of(&members)?, shape)
    }

    pub(crate) fn single(&self) -> Option<&Distribution> {
        if let Storage::One(member) = &self.storage { Some(member) } else { None }
    }

    pub(crate) fn lend(&self, py: Python<'_>) -> Loan<'_> {
        let arrays = match &self.storage {
            Storage::Arrays(_, all) => {
                all.iter().map(|(name, own)| (&**name, own.lend(py))).collect()
            }
            _ => Vec::new(),
        };
        Loan { batch: self, arrays }
    }

    /// [Runs](run) `work` on the members.
    pub(crate) fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Members<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        let loan = self.lend(py);
        run(py, || work(&*loan.members()?))
    }

    /// The same for members that must be of one family. The library would count a misfit from 1.
    pub(crate) fn with_one_family<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Members<'_>) -> mutua::Result<T> + Send,
    ) -> Result<T> {
        self.with(py, |members| self.check_one_family(members).and_then(|()| Ok(work(members)?)))
    }

    /// [`with`](Self::with), for `work` that costs no more than reading the members.
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Members<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        let numbers = match &self.storage {
            Storage::One(_) => 0,
            Storage::Owned(members) => members.len() * members.width(),
            Storage::Arrays(_, all) => {
                all.iter().map(|(_, own)| own.shape.iter().product::<usize>()).sum()
            }
        };
        match numbers {
            ..=MAX_NUMBERS_HERE => run_here(|| work(&*self.lend(py).members()?)),
            _ => self.with(py, work),
        }
    }

    pub(crate) fn fault(&self, error: RowError) -> Fault {
        Fault::in_batch(error, &self.shape)
    }

    /// The shape of the batch, followed by that of each member's part.
    pub(crate) fn shape_with(&self, each: &[usize]) -> Vec<usize> {
        [&self.shape, each].concat()
    }

    pub(crate) fn check_one_family(&self, members: &Members<'_>) -> Result<()> {
        members.check_one_family().map_err(|error| self.fault(error))
    }
}
