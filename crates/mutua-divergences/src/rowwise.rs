//! Divergences row by row: of each of many members from the member in the same row of another.

pub(crate) mod closed;

use std::sync::atomic::{AtomicUsize, Ordering};

use mutua_core::parallel::{checkpoint, map_chunks_mut};
use mutua_core::{Error, Estimate, Method};
use mutua_densities::{Family, Members, MembersView, Operand, RowError, View};
use smallvec::SmallVec;

use crate::{Accuracy, Divergence, Kind, Route};
use closed::{ClosedForm, underflows};

/// How many numbers of each side a thread takes at a time: they stay in the cache.
const TASK_NUMBERS: usize = 8192;
const QUICK_ROWS: usize = TASK_NUMBERS / 4;
/// How many rows it takes where each is an integral, of a microsecond or much more.
const TASK_INTEGRALS: usize = 8;

/// The result of [`Divergence::rowwise`].
#[derive(Debug, Clone, PartialEq)]
pub struct Rowwise {
    /// The divergence in each row. Infinity means truly infinite, and none is NaN.
    pub values: Vec<f64>,
    /// An estimate of the absolute error of each.
    pub errors: Vec<f64>,
    /// The least exact method that a row needed.
    pub method: Method,
}

impl Rowwise {
    /// What holds of the errors of all rows.
    pub fn accuracy(&self) -> Accuracy {
        let of_row =
            |(&value, &error)| Accuracy::of(Estimate { value, error, method: self.method });
        self.values.iter().zip(&self.errors).map(of_row).fold(Accuracy::EXACT, Accuracy::and)
    }

    /// How many rows a comparison of these two has.
    ///
    /// # Errors
    /// Their lengths differ, and neither is 1.
    pub fn len_of(p: MembersView<'_>, q: MembersView<'_>) -> Result<usize, RowError> {
        match (p.len(), q.len()) {
            (1, len) | (len, 1) => Ok(len),
            (len, other) if len == other => Ok(len),
            (len, other) => Err(RowError::from(Error::InvalidInput(format!(
                "row by row needs as many rows on both sides, or one on either, not {len} and {other}"
            )))),
        }
    }
}

impl Divergence {
    /// The divergence of each row of `p` from the same row of `q`. A single row on either side is
    /// compared with every row of the other.
    ///
    /// Closed forms run on SIMD lanes with a bound on their rounding. A row that misses the
    /// tolerance there, or has no closed form, is found as [`between`](Self::between) finds it.
    /// The number of threads changes no bit of the answer.
    ///
    /// ```
    /// use mutua_divergences::Divergence;
    /// use mutua_divergences::densities::{Members, Normal};
    ///
    /// let codes = Members::from_rows(Normal::STANDARD, vec![1.0, 1.0, -2.0, 1.0])?;
    /// let found = Divergence::default().rowwise(&codes, &Members::of(&[Normal::STANDARD])?)?;
    /// assert_eq!(found.values, [0.5, 2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// The lengths do not fit, or a row has no answer; the error has the first such row.
    pub fn rowwise(
        self,
        p: &Members<'_, impl Family>,
        q: &Members<'_, impl Family>,
    ) -> Result<Rowwise, RowError> {
        let len = Rowwise::len_of(p.view(), q.view())?;
        let (mut values, mut errors) = (vec![0.0; len], vec![0.0; len]);
        let method = self.rowwise_into(p.view(), q.view(), &mut values, &mut errors)?;
        Ok(Rowwise { values, errors, method })
    }

    /// The same, written into `values` and, unless that is empty, `errors`.
    ///
    /// # Errors
    /// As for [`rowwise`](Self::rowwise), or the room is not that of the rows.
    pub fn rowwise_into(
        self,
        p: MembersView<'_>,
        q: MembersView<'_>,
        values: &mut [f64],
        errors: &mut [f64],
    ) -> Result<Method, RowError> {
        let len = Rowwise::len_of(p, q)?;
        if values.len() != len || !(errors.len() == len || errors.is_empty()) {
            let message = format!("the room for the answer is not that of {len} rows");
            return Err(Error::InvalidInput(message).into());
        }
        let closed = ClosedForm::new([p, q], self);
        let length = match closed {
            Some(_) => (TASK_NUMBERS / p.width().max(4)).next_multiple_of(8),
            None => TASK_INTEGRALS,
        };
        let mut errors = errors.chunks_mut(length);
        let mut runs: Vec<_> = values.chunks_mut(length).map(|run| (run, errors.next())).collect();
        let job = Job { sides: [p, q], divergence: self, closed };
        let methods = try_chunks(&mut runs, 1, |index, run| match &mut run[0] {
            (values, Some(errors)) => job.fill(index * length, values, errors),
            (values, None) => job.fill(index * length, values, &mut vec![0.0; values.len()]),
        })?;
        Ok(methods.into_iter().max().unwrap_or(Method::ClosedForm))
    }

    /// Tries the same on `columns` that nobody has checked, for the family of `like`, each of whose
    /// parameters must be one number. It is true only if a quick formula answered every row, and
    /// that proves them members. It spares [`Members`] their pass over the memory, which for
    /// normals is a quarter of the time.
    pub fn try_rowwise(self, like: View<'_>, columns: [&[&[f64]]; 2], values: &mut [f64]) -> bool {
        let (len, width) = (values.len(), like.signature().len());
        let fits = |side: &[&[f64]]| {
            side.len() == width && side.iter().all(|own| own.len() == len || own.len() == 1)
        };
        let attempt = |task: usize, values: &mut [f64]| {
            let rows = task * QUICK_ROWS..task * QUICK_ROWS + values.len();
            let [p, q] = columns.map(|side| -> SmallVec<[&[f64]; 4]> {
                side.iter()
                    .map(|&own| if own.len() == 1 { own } else { &own[rows.clone()] })
                    .collect()
            });
            let (pairs, errors) = ([&p, &q].map(|own| Operand::exact(own)), &mut [0.0; QUICK_ROWS]);
            let found = [values, &mut errors[..rows.len()]];
            like.quick_kls(pairs, self.tolerance().relative(), found).then_some(()).ok_or(())
        };
        (self.kind(), self.route()) == (Kind::Kl, Route::Auto)
            && like.parameters().len() == width
            && columns.into_iter().all(fits)
            && try_chunks(values, QUICK_ROWS, attempt).is_ok()
    }
}

struct Job<'a> {
    sides: [MembersView<'a>; 2],
    divergence: Divergence,
    closed: Option<ClosedForm<'a>>,
}

impl Job<'_> {
    /// Answers the rows from `first` on.
    fn fill(
        &self,
        first: usize,
        values: &mut [f64],
        errors: &mut [f64],
    ) -> Result<Method, RowError> {
        let ([p, q], mut method) = (self.sides, Method::ClosedForm);
        let rows = |side: MembersView<'_>| {
            if side.len() == 1 { 0..1 } else { first..first + values.len() }
        };
        let (of_p, of_q) = (rows(p), rows(q));
        if let Some(closed) = &self.closed {
            let (mut first_room, mut second_room) = (Vec::new(), Vec::new());
            let of_p = p.columns(of_p.clone(), &mut first_room);
            let of_q = q.columns(of_q.clone(), &mut second_room);
            let accepts = |all, (&value, &error)| all & closed.accepts(value, error);
            let is_sure = closed.evaluate(&of_p, &of_q, values, errors)
                || values.iter().zip(&*errors).fold(true, accepts);
            if is_sure && !p.has_originals() && !q.has_originals() {
                return Ok(method);
            }
        }
        // A single member is constructed once, and not for every row.
        let mut members = [(usize::MAX, p.like().into()), (usize::MAX, q.like().into())];
        for (at, (value, error)) in values.iter_mut().zip(errors).enumerate() {
            let rows = [&of_p, &of_q].map(|rows| (rows.start + at).min(rows.end - 1));
            let is_sure = self.closed.as_ref().is_some_and(|closed| closed.accepts(*value, *error));
            if is_sure && !underflows(p, rows[0]) && !underflows(q, rows[1]) {
                continue;
            }
            checkpoint();
            for ((held, side), row) in members.iter_mut().zip(self.sides).zip(rows) {
                if held.0 != row {
                    *held = (row, side.member(row));
                }
            }
            let found = self.divergence.between_views(members[0].1.view(), members[1].1.view());
            let found: Estimate = found.map_err(|cause| RowError::at(first + at, cause))?;
            (*value, *error, method) = (found.value, found.error, method.max(found.method));
        }
        Ok(method)
    }
}

/// Runs `task` on each chunk, on all threads, until one fails. The error is that of the first chunk
/// that fails, whatever the number of threads.
pub(crate) fn try_chunks<I: Send, T: Send, E: Send>(
    items: &mut [I],
    length: usize,
    task: impl Fn(usize, &mut [I]) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |index, chunk: &mut [I]| {
        (index < first_failure.load(Ordering::Relaxed)).then(|| {
            task(index, chunk).inspect_err(|_| {
                first_failure.fetch_min(index, Ordering::Relaxed);
            })
        })
    };
    map_chunks_mut(items, length, attempt).into_iter().flatten().collect()
}
