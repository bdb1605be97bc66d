//! A family's formulas for many members at once, one member in each SIMD lane.

use mutua_numerics::{Kernel, Lanes, Real, Tracked, dispatch};

use super::View;
use crate::{Family, KernelKind};

/// The most parameters of a built-in univariate family.
const FEW_PARAMETERS: usize = 3;

/// The parameters of many members, by column. A column of one number serves for all of them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Operand<'a> {
    /// A column for each entry of the parameters.
    pub columns: &'a [&'a [f64]],
    /// The error of each entry, laid out likewise; or no columns, if there is none.
    pub errors: &'a [&'a [f64]],
    /// A further error of every entry, as a fraction of it.
    pub rounding: f64,
}

impl<'a> Operand<'a> {
    /// Parameters that have no error.
    pub fn exact(columns: &'a [&'a [f64]]) -> Self {
        Self { columns, ..Self::default() }
    }

    /// Loads the members from `start` on.
    #[inline(always)]
    pub(super) fn load<L: Lanes>(self, start: usize, lanes: &mut [L]) {
        for (lanes, column) in lanes.iter_mut().zip(self.columns) {
            *lanes = load(column, start);
        }
    }

    #[inline(always)]
    fn load_tracked<L: Lanes>(self, start: usize, lanes: &mut [Tracked<L>]) {
        for (entry, (lanes, column)) in lanes.iter_mut().zip(self.columns).enumerate() {
            let value = load::<L>(column, start);
            *lanes = Tracked { value, error: value.abs() * self.rounding };
            if let Some(errors) = self.errors.get(entry) {
                lanes.error += load::<L>(errors, start);
            }
        }
    }
}

#[inline(always)]
fn load<L: Lanes>(column: &[f64], start: usize) -> L {
    match column.get(start..start + L::LEN) {
        Some(whole) => L::load(whole),
        None if column.len() == 1 => L::constant(column[0]),
        None => L::load(&padded(&column[start..])),
    }
}

/// Out of line, so that the many loads of the kernels stay small.
#[inline(never)]
fn padded(last: &[f64]) -> [f64; 8] {
    std::array::from_fn(|lane| last[lane.min(last.len() - 1)])
}

/// Which formula to evaluate, and where its results go.
pub(super) enum Task<'a> {
    Kl(&'a mut [f64]),
    BoundedKl(&'a mut [f64], &'a mut [f64]),
    /// The second operand holds points.
    LnDensity(&'a mut [f64]),
}

impl View<'_> {
    /// Writes [`kl_formula`](Family::kl_formula), or NaN if there is none, for members of this
    /// family whose parameters are in the columns `p` and `q`. Each column is as long as `values`,
    /// or holds one number.
    pub fn kls(self, p: &[&[f64]], q: &[&[f64]], values: &mut [f64]) {
        self.0.on_lanes([p, q].map(Operand::exact), Task::Kl(values));
    }

    /// The same with bounds on the rounding, which may stop tightening once they are below the
    /// fraction `enough` of their values. An infinite value may be an overflow. It is true if all
    /// are finite and have such bounds for certain.
    pub fn bounded_kls(self, pairs: [Operand<'_>; 2], enough: f64, found: [&mut [f64]; 2]) -> bool {
        let [values, errors] = found;
        if !self.shortcuts().quick_kls(pairs, [values, errors]) {
            self.0.on_lanes(pairs, Task::BoundedKl(values, errors));
            return false;
        }
        if dispatch(AllWithin(enough, values, errors)) {
            return true;
        }
        let is_enough = |(&value, &error): (&f64, &f64)| error < enough * value;
        let rows: Vec<_> =
            (0..values.len()).filter(|&at| !is_enough((&values[at], &errors[at]))).collect();
        let mut numbers = Vec::with_capacity(2 * rows.len() * pairs[0].columns.len());
        for column in pairs.iter().flat_map(|operand| operand.columns) {
            numbers.extend(rows.iter().map(|&row| column[row.min(column.len() - 1)]));
        }
        if rows.is_empty() {
            return false;
        }
        let columns: Vec<&[f64]> = numbers.chunks(rows.len()).collect();
        let (p, q) = columns.split_at(pairs[0].columns.len());
        let doubtful = [Operand { columns: p, ..pairs[0] }, Operand { columns: q, ..pairs[1] }];
        let (mut again, mut bounds) = (vec![0.0; rows.len()], vec![0.0; rows.len()]);
        self.0.on_lanes(doubtful, Task::BoundedKl(&mut again, &mut bounds));
        for (row, (value, error)) in rows.into_iter().zip(again.into_iter().zip(bounds)) {
            if error < errors[row] || !errors[row].is_finite() {
                (values[row], errors[row]) = (value, error);
            }
        }
        false
    }

    /// Whether the family's [quick formula](crate::Shortcuts::quick_kls) alone gives such bounds.
    pub fn quick_kls(self, pairs: [Operand<'_>; 2], enough: f64, found: [&mut [f64]; 2]) -> bool {
        let [values, errors] = found;
        self.shortcuts().quick_kls(pairs, [values, errors])
            && dispatch(AllWithin(enough, values, errors))
    }

    /// Writes the log-density of each member at its own point, which must be in its support. Both
    /// are by column, as for [`kls`](Self::kls). A mixture gives NaN.
    pub fn ln_density_of_each(self, members: &[&[f64]], at: &[&[f64]], values: &mut [f64]) {
        self.0.on_lanes([members, at].map(Operand::exact), Task::LnDensity(values));
    }
}

/// Whether all values are finite, with errors below this fraction of them.
struct AllWithin<'a>(f64, &'a [f64], &'a [f64]);

impl Kernel for AllWithin<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self) -> bool {
        let is_within =
            |(&value, &error): (&f64, &f64)| (error < self.0 * value) & (value < f64::INFINITY);
        self.1.iter().zip(self.2).fold(true, |all, found| all & is_within(found))
    }
}

pub(super) fn evaluate<F: Family>(family: &F, operands: [Operand<'_>; 2], task: Task<'_>) {
    if const { !matches!(F::KERNEL, KernelKind::OfComponents) } {
        return dispatch(OnLanes { family, operands, task });
    }
    let (Task::Kl(values) | Task::BoundedKl(values, _) | Task::LnDensity(values)) = task;
    values.fill(f64::NAN);
}

struct OnLanes<'a, 'b, F> {
    family: &'a F,
    operands: [Operand<'a>; 2],
    task: Task<'b>,
}

/// Room for the entries of one operand. In an array of known length they stay in registers.
struct Room<R>([R; FEW_PARAMETERS], Vec<R>);

impl<R: Real> Room<R> {
    #[inline(always)]
    fn new<F: Family>(operand: Operand<'_>) -> Self {
        let is_small = const { matches!(F::KERNEL, KernelKind::AtSites) };
        let many = if is_small { Vec::new() } else { vec![R::zero(); operand.columns.len()] };
        Self([R::zero(); FEW_PARAMETERS], many)
    }

    #[inline(always)]
    fn entries<F: Family>(&mut self) -> &mut [R] {
        if const { matches!(F::KERNEL, KernelKind::AtSites) } { &mut self.0 } else { &mut self.1 }
    }
}

impl<F: Family> Kernel for OnLanes<'_, '_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { family, operands: [first, second], task } = self;
        let is_kl = matches!(task, Task::Kl(_));
        match task {
            Task::BoundedKl(values, errors) => {
                let (mut p, mut q) = (Room::new::<F>(first), Room::new::<F>(second));
                let (p, q) = (p.entries::<F>(), q.entries::<F>());
                for start in (0..values.len()).step_by(L::LEN) {
                    first.load_tracked::<L>(start, p);
                    second.load_tracked::<L>(start, q);
                    let kl = family.kl_formula(p, q).unwrap_or(Real::constant(f64::NAN));
                    kl.value.store_truncated(&mut values[start..]);
                    kl.error.store_truncated(&mut errors[start..]);
                }
            }
            Task::Kl(values) | Task::LnDensity(values) => {
                let (mut p, mut q) = (Room::new::<F>(first), Room::new::<F>(second));
                let (p, q) = (p.entries::<F>(), q.entries::<F>());
                for start in (0..values.len()).step_by(L::LEN) {
                    first.load::<L>(start, p);
                    second.load::<L>(start, q);
                    let value = match is_kl {
                        true => family.kl_formula(p, q).unwrap_or(L::constant(f64::NAN)),
                        false => family.ln_kernel(p, q) - family.ln_normalizer(p),
                    };
                    value.store_truncated(&mut values[start..]);
                }
            }
        }
    }
}
