//! Checking many rows at once.
//!
//! A screen on SIMD lanes passes the rows that lie well inside the spaces of the family's signature.
//! Every other row goes to the family's own constructor, which has the last word and the message.

use std::ops::Range;

use mutua_core::Space;
use mutua_core::parallel::map_indices;
use mutua_numerics::{Kernel, Lanes, Mask, dispatch, dot};

use super::table::{Layout, ParameterTable};
use super::{Column, RowError, TASK_NUMBERS};
use crate::multivariate::{checks, definite};
use crate::triangular::factorise;
use crate::{Role, View};

/// A sum of as many numbers of this size as a row can hold does not overflow.
const LARGE: f64 = 1e300;
/// Eight larger matrices would not stay in the cache, and one alone keeps the processor busy.
const MAX_MATRIX_ON_LANES: usize = 64;

/// What the signature asks of a row.
#[derive(Default)]
pub(super) struct Screen {
    /// The open interval of each entry.
    lows: Vec<f64>,
    highs: Vec<f64>,
    /// The probability vectors and unit vectors, and whether each is of the first kind.
    units: Vec<(Range<usize>, bool)>,
    /// The first entry and the size of each positive-definite matrix.
    matrices: Vec<(usize, usize)>,
    /// The entries that choose the family, and their values in the first member.
    fixed: Vec<(usize, f64)>,
}

/// What one task found.
struct Checked {
    sizes: Vec<Vec<f64>>,
    is_one_family: bool,
}

impl Screen {
    pub(super) fn of(like: View<'_>) -> Self {
        let (mut screen, own) = (Self::default(), like.parameters());
        for parameter in like.signature() {
            let first = screen.lows.len();
            screen.add(&parameter.space);
            for entry in (first..screen.lows.len()).filter(|_| parameter.role == Role::Fixed) {
                (screen.lows[entry], screen.highs[entry]) =
                    (own[entry].next_down(), own[entry].next_up());
                screen.fixed.push((entry, own[entry]));
            }
        }
        screen
    }

    fn add(&mut self, space: &Space) {
        let entries = self.lows.len()..self.lows.len() + space.width();
        let (low, high) = match *space {
            Space::Product(ref factors) => return factors.iter().for_each(|own| self.add(own)),
            Space::Interval { low, high } => (low.max(-LARGE), high.min(LARGE)),
            Space::Counts { .. } | Space::Finite { .. } | Space::Union(_) => (0.0, 0.0),
            Space::Circle => (-LARGE, LARGE),
            Space::Simplex { .. } => {
                self.units.push((entries.clone(), true));
                // The bound lets in zero, and is not subnormal, which would be slow to compare.
                (-f64::MIN_POSITIVE, LARGE)
            }
            Space::Sphere { .. } => {
                self.units.push((entries.clone(), false));
                (-LARGE, LARGE)
            }
            Space::PositiveDefinite { size } => {
                self.matrices.push((entries.start, size));
                (-LARGE, LARGE)
            }
        };
        self.lows.resize(entries.end, low);
        self.highs.resize(entries.end, high);
    }

    /// Divisors that change nothing, for `len` rows.
    pub(super) fn no_divisors(&self, len: usize) -> Vec<(Range<usize>, Column<'static>)> {
        let ones = Column::strided(&[1.0], 0, len);
        self.units.iter().map(|(entries, _)| (entries.clone(), ones.clone())).collect()
    }

    /// Checks every row, sets the table's divisors, and tells whether the rows are of one family.
    pub(super) fn check(
        &self,
        like: View<'_>,
        table: &mut ParameterTable<'_>,
    ) -> Result<bool, RowError> {
        let length = (TASK_NUMBERS / table.width.max(1)).max(1).next_multiple_of(8);
        let tasks = map_indices(table.len.div_ceil(length), |task| {
            let rows = task * length..table.len.min((task + 1) * length);
            self.check_part(like, &table.part(rows), task * length)
        });
        let tasks: Vec<Checked> = tasks.into_iter().collect::<Result<_, _>>()?;
        table.divisors = self.no_divisors(table.len);
        for (unit, (_, sizes)) in table.divisors.iter_mut().enumerate() {
            let found = tasks.iter().flat_map(|task| &task.sizes[unit]).copied();
            if found.clone().any(|size| size != 1.0) {
                *sizes = found.collect::<Vec<_>>().into();
            }
        }
        Ok(tasks.iter().all(|task| task.is_one_family))
    }

    fn check_part(
        &self,
        like: View<'_>,
        part: &ParameterTable<'_>,
        first_row: usize,
    ) -> Result<Checked, RowError> {
        let mut passed = vec![like.facts().has_free_parameters; part.len];
        let sizes = dispatch(Screening { screen: self, part, passed: &mut passed });
        let mut is_one_family = true;
        if passed.iter().fold(true, |all, &passed| all & passed) {
            return Ok(Checked { sizes, is_one_family });
        }
        for row in (0..part.len).filter(|&row| !passed[row]) {
            let given = part.given_row(row);
            like.check_parameters(&given).map_err(|cause| RowError::at(first_row + row, cause))?;
            is_one_family &= self.fixed.iter().all(|&(entry, value)| given[entry] == value);
        }
        Ok(Checked { sizes, is_one_family })
    }
}

struct Screening<'a> {
    screen: &'a Screen,
    part: &'a ParameterTable<'a>,
    passed: &'a mut [bool],
}

impl Kernel for Screening<'_> {
    /// The divisor of each unit in each row.
    type Output = Vec<Vec<f64>>;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Self::Output {
        let Self { screen, part, passed } = self;
        let (mut scratch, width) = (Vec::new(), part.width.max(1));
        let is_by_row = matches!(part.given, Layout::Rows(_)) && width >= 8;
        if !is_by_row || !screen.matrices.is_empty() {
            let columns = part.columns(0..part.len, &mut scratch);
            for (entry, column) in columns.iter().enumerate() {
                let (low, high) = (screen.lows[entry], screen.highs[entry]);
                for (passed, &x) in passed.iter_mut().zip(*column) {
                    *passed &= (low < x) & (x < high);
                }
            }
            for &(first, size) in &screen.matrices {
                screen_matrices::<L>(size, &columns[first..][..size * (size + 1) / 2], passed);
            }
        }
        let mut sizes = vec![Vec::new(); screen.units.len()];
        if !is_by_row && sizes.is_empty() {
            return sizes;
        }
        for (row, passed) in part.rows(0..part.len, &mut scratch).chunks(width).zip(passed) {
            let mut inside = true;
            for ((&x, &low), &high) in row.iter().zip(&screen.lows).zip(&screen.highs) {
                inside &= (low < x) & (x < high);
            }
            for ((entries, is_simplex), sizes) in screen.units.iter().zip(&mut sizes) {
                let own = &row[entries.clone()];
                let size = if *is_simplex { total::<L>(own) } else { dot(own, own).sqrt() };
                // Rows at the very edge of the slack are left to the constructor.
                inside &= (size - 1.0).abs() < 0.99 * checks::UNIT_SLACK;
                sizes.push(if checks::is_one(size) { 1.0 } else { size });
            }
            *passed &= inside;
        }
        sizes
    }
}

/// The sum of probabilities, rounded once, or NaN if one is negative.
#[inline(always)]
fn total<L: Lanes>(probabilities: &[f64]) -> f64 {
    // Adding and subtracting this leaves a multiple of 2⁻⁴², and those add up without rounding.
    const SPLITTER: f64 = 1024.0;
    let (mut high, mut low, mut least) = (L::zero(), L::zero(), L::zero());
    let blocks = probabilities.chunks_exact(L::LEN);
    let rest = blocks.remainder();
    for block in blocks {
        let p = L::load(block);
        let coarse = (p + SPLITTER) - SPLITTER;
        (high, low, least) = (high + coarse, low + (p - coarse), least.min(p));
    }
    let (mut high, mut low, mut is_negative) = (high.sum(), low.sum(), least.below(0.0).any());
    for &p in rest {
        let coarse = (p + SPLITTER) - SPLITTER;
        (high, low, is_negative) = (high + coarse, low + (p - coarse), is_negative | (p < 0.0));
    }
    if is_negative { f64::NAN } else { high + low }
}

#[inline(always)]
fn screen_matrices<L: Lanes>(size: usize, columns: &[&[f64]], passed: &mut [bool]) {
    if size > MAX_MATRIX_ON_LANES {
        return passed.fill(false);
    }
    let (mut triangle, mut roundings) = (vec![L::zero(); columns.len()], [0.0; 8]);
    for (block, passed) in passed.chunks_mut(L::LEN).enumerate() {
        for (lanes, column) in triangle.iter_mut().zip(columns) {
            *lanes = L::load_padded(&column[block * L::LEN..]);
        }
        factorise(size, &triangle).1.store(&mut roundings);
        for (passed, rounding) in passed.iter_mut().zip(roundings) {
            // Lanes round differently from the constructor, and so must stay clear of its limit.
            *passed &= rounding < 1e-3 * definite::SINGULAR_ROUNDING;
        }
    }
}
