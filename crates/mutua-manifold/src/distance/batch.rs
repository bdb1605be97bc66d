//! Distances between many members. A closed form runs on SIMD lanes with a bound on its rounding,
//! and each pair that misses the tolerance that way is found again on its own.

use std::ops::Range;

use mutua_core::{Error, Estimate, Method, Result, Tolerance, parallel};
use mutua_densities::{Family, Members, MembersView, RowError};
use mutua_numerics::{Kernel, Lanes, Real, dispatch};

use super::{FisherRao, Solver, check_same_family, covariances};
use crate::shortest::closed::{MAX_MAGNITUDE, arc_length};
use crate::shortest::normal::MAX_VARIATES;

/// The most lanes that there are.
const LANES: usize = 8;

impl<F: Family> FisherRao<F> {
    /// Prepares for the distances of `rows` from `columns`, or from each other.
    ///
    /// ```
    /// use mutua_manifold::FisherRao;
    /// use mutua_manifold::densities::{Members, Poisson};
    ///
    /// let rows = Members::from_rows(Poisson::new(1.0)?, vec![1.0, 4.0, 16.0])?;
    /// let (metric, mut values) = (FisherRao::new(rows.like())?, [0.0; 3]);
    /// metric.prepare(&rows, None)?.fill(0, 0..3, &mut values).map_err(|(_, cause)| cause)?;
    /// assert_eq!(values, [0.0, 2.0, 6.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// They are not all of this family.
    pub fn prepare<'a>(
        &'a self,
        rows: &'a Members<'_, F>,
        columns: Option<&'a Members<'_, F>>,
    ) -> Result<Distances<'a>> {
        for members in std::iter::once(rows).chain(columns) {
            members.check_one_family().map_err(mutua_densities::RowError::into_error)?;
            self.check(members.like().view())?;
        }
        let columns = columns.map(|columns| (columns.view(), 0..columns.len()));
        Ok(Distances::new(&self.solver, self.tolerance, (rows.view(), 0..rows.len()), columns))
    }

    /// Writes the distance of each row of `p` from the same row of `q`, and its absolute error
    /// unless `errors` is empty. A side of one row serves for all. Returns the least exact method.
    ///
    /// # Errors
    /// The lengths do not fit, or a row has no [`distance`](crate::distance).
    pub fn rowwise(
        &self,
        p: &Members<'_, F>,
        q: &Members<'_, F>,
        values: &mut [f64],
        errors: &mut [f64],
    ) -> Result<Method, RowError> {
        self.check(p.like().view())?;
        rowwise(&self.solver, self.tolerance, [p.view(), q.view()], values, errors)
    }
}

fn rowwise(
    solver: &Solver,
    tolerance: Tolerance,
    [p, q]: [MembersView<'_>; 2],
    values: &mut [f64],
    errors: &mut [f64],
) -> Result<Method, RowError> {
    let count = if p.len() == 1 { q.len() } else { p.len() };
    if ![1, count].contains(&q.len())
        || values.len() != count
        || ![0, count].contains(&errors.len())
    {
        let message = format!(
            "there are {} rows against {}, and room for {}",
            p.len(),
            q.len(),
            values.len()
        );
        return Err(Error::InvalidInput(message).into());
    }
    let is_one_family = p.is_one_family() && q.is_one_family() && p.like().is_same_family(q.like());
    // The distance is symmetric, so the side that repeats can always be the first.
    let [p, q] = if q.len() == 1 && is_one_family { [q, p] } else { [p, q] };
    // The numbers of one task stay in the cache. A solver is slow, so its tasks are short.
    let is_closed = matches!(solver, Solver::Closed(..) | Solver::Sphere { .. });
    let length = if is_closed { (4096 / p.width()).max(8 * LANES) } else { 2 * LANES };
    let mut errors = errors.chunks_mut(length);
    let mut tasks: Vec<_> =
        values.chunks_mut(length).map(|values| (values, errors.next())).collect();
    let methods = parallel::map_chunks_mut(&mut tasks, 1, |index, task| {
        let ((values, errors), first) = (&mut task[0], index * length);
        let (rows, mut method) = (first..first + values.len(), Method::ClosedForm);
        let mut keep = |k: usize, found: Estimate| {
            (values[k], method) = (found.value, method.max(found.method));
            errors.iter_mut().for_each(|errors| errors[k] = found.error);
        };
        if is_one_family {
            let (row, own) = if p.len() == 1 { (Some(0), 0..1) } else { (None, rows.clone()) };
            let distances = Distances::new(solver, tolerance, (p, own), Some((q, rows.clone())));
            distances
                .visit(row, 0..rows.len(), &mut keep)
                .map_err(|(k, cause)| RowError::at(first + k, cause))?;
        } else {
            // Binomials of unequal trials, say, where each pair still has its own family.
            for row in rows {
                let [p, q] = [p, q].map(|side| side.member(row % side.len()));
                let solver =
                    check_same_family(p.view(), q.view()).and_then(|()| Solver::new(p.view()));
                let found =
                    solver.and_then(|solver| solver.distance(p.view(), q.view(), tolerance));
                keep(row - first, found.map_err(|cause| RowError::at(row, cause))?);
            }
        }
        Ok(method)
    });
    methods
        .into_iter()
        .try_fold(Method::ClosedForm, |worst, method| method.map(|own: Method| worst.max(own)))
}

/// The distances between some rows and columns, from [`FisherRao::prepare`].
#[derive(Debug)]
pub struct Distances<'a> {
    solver: &'a Solver,
    tolerance: Tolerance,
    rows: Side<'a>,
    columns: Option<Side<'a>>,
}

/// Some members, from the `first` on, with what the lanes need of them.
#[derive(Debug)]
struct Side<'a> {
    members: MembersView<'a>,
    first: usize,
    len: usize,
    /// One feature of all members after another, each with room for a last block of lanes. It is
    /// empty if the solver has no form for lanes.
    features: Vec<f64>,
}

impl<'a> Side<'a> {
    fn new(solver: &Solver, (members, rows): (MembersView<'a>, Range<usize>)) -> Self {
        let (mut features, stride, scratch) = (Vec::new(), rows.len() + LANES, &mut Vec::new());
        let mut push = |column: &[f64], feature: fn(f64) -> f64| {
            features.extend(column.iter().map(|&entry| feature(entry)).chain([1.0; LANES]));
        };
        match *solver {
            Solver::Closed(..) => {
                members.columns(rows.clone(), scratch).iter().for_each(|column| push(column, |x| x))
            }
            Solver::Sphere { is_binomial, .. } => {
                let columns = members.columns(rows.clone(), scratch);
                for column in &columns[if is_binomial { columns.len() - 1 } else { 0 }..] {
                    push(column, f64::sqrt);
                    if is_binomial {
                        push(column, |p| p.complement().sqrt());
                    }
                }
            }
            Solver::Normals(size @ ..=MAX_VARIATES) => {
                features.resize(covariances::width(size) * stride, 1.0);
                for (index, row) in rows.clone().enumerate() {
                    let own = covariances::features(size, members.rows(row..row + 1, scratch));
                    features[index..]
                        .iter_mut()
                        .step_by(stride)
                        .zip(own)
                        .for_each(|(place, own)| *place = own);
                }
            }
            _ => {}
        }
        Self { members, first: rows.start, len: rows.len(), features }
    }

    fn columns(&self) -> std::slice::ChunksExact<'_, f64> {
        self.features.chunks_exact(self.len + LANES)
    }
}

impl<'a> Distances<'a> {
    fn new(
        solver: &'a Solver,
        tolerance: Tolerance,
        rows: (MembersView<'a>, Range<usize>),
        columns: Option<(MembersView<'a>, Range<usize>)>,
    ) -> Self {
        let columns = columns.map(|columns| Side::new(solver, columns));
        Self { solver, tolerance, rows: Side::new(solver, rows), columns }
    }

    /// Writes the distances of one `row` from some `columns`, and returns the one whose relative
    /// error is largest, with the least exact method. It panics if they do not exist.
    ///
    /// # Errors
    /// The first column that has no [`distance`](crate::distance), and why.
    pub fn fill(
        &self,
        row: usize,
        columns: Range<usize>,
        values: &mut [f64],
    ) -> Result<Estimate, (usize, Error)> {
        let (mut worst, mut method) =
            (Estimate { value: 1.0, ..Estimate::exact(0.0) }, Method::ClosedForm);
        self.visit(Some(row), columns, &mut |k, found| {
            (values[k], method) = (found.value, method.max(found.method));
            if found.error * worst.value > worst.error * found.value && found.value > 0.0 {
                worst = found;
            }
        })?;
        Ok(Estimate { method, ..worst })
    }

    /// Gives `keep` the distance of `row` from each of the `columns`, by its place among them.
    /// With no `row`, each column is paired with the row of its own number.
    fn visit(
        &self,
        row: Option<usize>,
        columns: Range<usize>,
        keep: &mut dyn FnMut(usize, Estimate),
    ) -> Result<(), (usize, Error)> {
        let (p, q) = (&self.rows, self.columns.as_ref().unwrap_or(&self.rows));
        let mut found = vec![f64::NAN; 2 * (columns.len() + LANES)];
        let (values, errors) = found.split_at_mut(columns.len() + LANES);
        if !q.features.is_empty() {
            dispatch(OnLanes {
                solver: self.solver,
                sides: [p, q],
                row,
                columns: columns.clone(),
                values,
                errors,
            });
        }
        for (k, column) in columns.enumerate() {
            let mut found =
                Estimate { value: values[k], error: errors[k], method: Method::ClosedForm };
            if let Solver::Sphere { radius, .. } = *self.solver {
                found = arc_length(found, radius);
            }
            if !(found.error <= self.tolerance.allowed_error(found.value)
                && found.value.is_finite())
            {
                parallel::checkpoint();
                let (p, q) = (
                    p.members.member(p.first + row.unwrap_or(column)),
                    q.members.member(q.first + column),
                );
                found = self
                    .solver
                    .distance(p.view(), q.view(), self.tolerance)
                    .map_err(|cause| (column, cause))?;
            }
            keep(k, found);
        }
        Ok(())
    }
}

struct OnLanes<'a> {
    solver: &'a Solver,
    sides: [&'a Side<'a>; 2],
    row: Option<usize>,
    columns: Range<usize>,
    values: &'a mut [f64],
    errors: &'a mut [f64],
}

impl Kernel for OnLanes<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let (mut p, mut scratch) = (Vec::new(), Vec::new());
        for column in self.sides[0].columns() {
            p.push(L::constant(column[self.row.unwrap_or(0)]));
        }
        let (mut q, terms) = (p.clone(), p.len() as f64);
        for (k, first) in self.columns.clone().enumerate().step_by(L::LEN) {
            for (side, lanes) in
                self.sides.iter().zip([&mut p, &mut q]).skip(usize::from(self.row.is_some()))
            {
                for (lanes, column) in lanes.iter_mut().zip(side.columns()) {
                    *lanes = L::load(&column[first..]);
                }
            }
            let (value, error) = match *self.solver {
                Solver::Closed(form, share) => {
                    // A formula has about a dozen roundings, and a sum of squares one for each plane.
                    let value = form.length(&p, &q);
                    let mut error = value * (share + (12.0 + 0.25 * terms) * f64::EPSILON);
                    for &entry in p.iter().chain(&q) {
                        let is_moderate = entry.abs().below(MAX_MAGNITUDE)
                            & entry.abs().above(MAX_MAGNITUDE.recip());
                        error =
                            L::select(is_moderate | entry.is_zero(), error, L::constant(f64::NAN));
                    }
                    (value, error)
                }
                Solver::Normals(size) => covariances::length(size, &p, &q, &mut scratch),
                _ => {
                    let mut squares = L::zero();
                    for (&a, &b) in p.iter().zip(&q) {
                        squares = (a - b).mul_add(a - b, squares);
                    }
                    // Each of the two unit vectors is rounded, however close they are.
                    (squares.sqrt(), (squares.sqrt() * (0.25 * terms) + 2.0) * f64::EPSILON)
                }
            };
            value.store(&mut self.values[k..]);
            error.store(&mut self.errors[k..]);
        }
    }
}
