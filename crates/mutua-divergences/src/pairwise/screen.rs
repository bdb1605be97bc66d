//! Exact nearest neighbours by filter and refine: a matrix product in single precision, with a bound
//! on its rounding, rules out most columns, and the few that are left are found in full.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};
use mutua_core::Result;
use mutua_core::parallel::map_chunks_mut;

use super::answers::{Accuracy, Answer, Smallest};
use super::buffer::Buffer;
use super::direct::Job;
use super::embedding::{Embedding, Side, Terms};
use super::tiles::Row;
use crate::rowwise::try_chunks;

/// How many numbers a vector holds.
const LANES: usize = 16;
/// How many columns are packed side by side.
const PANEL: usize = 2 * LANES;
/// A panel starts with each column's offset, its size, and the rest of its error.
const HEADER: usize = 3;
/// The rows of a task. They share each panel that is read from memory, and fill whole strips.
const BLOCK: usize = 96;
/// Features are kept between these sizes, so that no product overflows or is subnormal.
const SMALL: f64 = 1e-18;
const LARGE: f64 = 1e8;
/// A row with more candidates than this, beyond those it asks for, is left to double precision.
const MAX_SPARE: usize = 256;

/// Whether screening repays its second look at `count` neighbours of each row.
pub(super) fn pays(embedding: &dyn Embedding, columns: usize, count: usize) -> bool {
    // Narrower products are bound by their stores, and wider ones round too much in `f32`.
    embedding.is_product() && (16..=8192).contains(&embedding.width()) && columns >= 256 * count
}

/// Answers the rows whose neighbours single precision can narrow down, and returns the others.
pub(super) fn fill<'r, 'a>(
    job: &Job<'_>,
    embedding: &dyn Embedding,
    mut rows: Vec<Row<'r, 'a>>,
) -> Result<(Accuracy, Vec<Row<'r, 'a>>)> {
    let screen = Screen::new(job, embedding);
    let blocks = try_chunks(&mut rows, BLOCK, |_, rows| screen.block(rows))?;
    let (accuracies, done): (Vec<_>, Vec<_>) = blocks.into_iter().unzip();
    let mut done = done.into_iter().flatten();
    rows.retain(|_| done.next() != Some(true));
    Ok((Accuracy::of_all(accuracies), rows))
}

struct Screen<'a> {
    job: &'a Job<'a>,
    embedding: &'a dyn Embedding,
    width: usize,
    panels: Buffer<f32>,
}

/// One row's search. An entry is within `error + column's error + size · column's size` of its sum.
struct Search {
    header: [f32; HEADER],
    /// The least upper bounds of entries so far.
    uppers: Smallest,
    /// No column whose lower bound is above this is a neighbour.
    bound: f32,
    /// The columns that might be, with their lower bounds.
    candidates: Vec<(usize, f32)>,
    room: usize,
}

impl Search {
    #[cold]
    fn offer(&mut self, column: usize, lower: f32, upper: f32) {
        if upper.is_finite() {
            self.uppers.offer(column, upper.into());
            self.bound = self.bound.min(self.uppers.bound() as f32);
        }
        self.candidates.push((column, lower));
        if self.candidates.len() > 2 * self.room && !self.prune() {
            // Its entries cancel too much, and it takes no more offers.
            (self.bound, self.header) = (f32::NEG_INFINITY, [0.0; HEADER]);
        }
    }

    /// Drops the candidates that have been ruled out, and tells whether few enough are left.
    fn prune(&mut self) -> bool {
        self.candidates.retain(|&(_, lower)| lower <= self.bound || lower.is_nan());
        self.candidates.len() <= self.room && self.bound > f32::NEG_INFINITY
    }
}

impl<'a> Screen<'a> {
    fn new(job: &'a Job<'a>, embedding: &'a dyn Embedding) -> Self {
        /// How many panels a thread packs at a time.
        const TASK: usize = 4;
        let width = embedding.width();
        let mut screen = Self { job, embedding, width, panels: Buffer::zeros(0) };
        let stride = PANEL * (HEADER + width);
        let mut panels = Buffer::<f32>::zeros(job.columns.div_ceil(PANEL) * stride);
        map_chunks_mut(&mut panels, TASK * stride, |task, panels| {
            let (mut room, mut features) = (Vec::new(), Vec::new());
            for (index, panel) in (task * TASK..).zip(panels.chunks_mut(stride)) {
                // The last panel repeats the last column.
                let member = |at: usize| {
                    job.operands.first_column + (index * PANEL + at).min(job.columns - 1)
                };
                let members: [usize; PANEL] = std::array::from_fn(member);
                let headers = screen.embed(Side::Column, &members, &mut room, &mut features);
                for (k, lanes) in panel.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
                    *lanes = match k.checked_sub(HEADER) {
                        Some(k) => std::array::from_fn(|at| features[at * width + k]),
                        None => std::array::from_fn(|at| headers[at][k]),
                    };
                }
            }
        });
        screen.panels = panels;
        screen
    }

    /// Writes the members' features in single precision, and returns their headers.
    fn embed(
        &self,
        side: Side,
        members: &[usize],
        room: &mut Vec<f64>,
        features: &mut Vec<f32>,
    ) -> Vec<[f32; HEADER]> {
        let mut terms = vec![Terms::default(); members.len()];
        room.resize(members.len() * self.width, 0.0);
        self.embedding.embed(side, members, room, &mut terms);
        features.clear();
        features.extend(room.iter().map(|&x| if x.abs() < SMALL { 0.0 } else { x as f32 }));
        // The worst case of a sum of this many terms, with a few units for the conversions.
        let unit = 0.5 * f64::from(f32::EPSILON);
        let rounding = 1.01 * (self.width + 8) as f64 * unit;
        let header = |(terms, own): (&Terms, &[f64])| {
            let fits = own.iter().fold(true, |all, x| all & (x.abs() < LARGE));
            // The slack is folded into the size: (s + k/r)(s′ + k′/r) r ≥ s s′ r + s k′ + k s′.
            let size = (terms.size + terms.slack / rounding) * rounding.sqrt();
            let flushed = self.width as f64 * SMALL * LARGE;
            let error = 1.01 * terms.error + 8.0 * unit * terms.offset.abs() + flushed;
            [if fits { terms.offset } else { f64::NAN }, size, error].map(|x| x as f32)
        };
        terms.iter().zip(room.chunks(self.width)).map(header).collect()
    }

    /// Tells for each row whether it was answered.
    fn block(&self, rows: &mut [Row<'_, '_>]) -> Result<(Accuracy, Vec<bool>)> {
        let (job, mut features) = (self.job, Vec::new());
        let members: Vec<usize> = rows.iter().map(|row| row.index).collect();
        let headers = self.embed(Side::Row, &members, &mut Vec::new(), &mut features);
        let start = |(row, header): (&Row<'_, '_>, _)| Search {
            header,
            uppers: job.smallest(row.index, row.answer.len()),
            bound: f32::INFINITY,
            candidates: Vec::new(),
            room: row.answer.len() + MAX_SPARE,
        };
        let mut searches: Vec<Search> = rows.iter().zip(headers).map(start).collect();
        fearless_simd::dispatch!(Level::new(), simd => self.sweep_on(simd, &features, &mut searches));

        let (mut accuracy, mut done) = (Accuracy::EXACT, Vec::with_capacity(rows.len()));
        for (row, mut search) in rows.iter_mut().zip(searches) {
            done.push(search.prune());
            let (Answer::Nearest(kept), Some(true)) = (&mut row.answer, done.last()) else {
                continue;
            };
            let places: Vec<_> =
                search.candidates.iter().map(|found| [row.index, found.0]).collect();
            let (mut values, mut smallest) =
                (vec![0.0; places.len()], job.smallest(row.index, kept.len()));
            accuracy = accuracy.and(job.find(&places, &mut values)?);
            places.iter().zip(values).for_each(|(place, value)| smallest.offer(place[1], value));
            smallest.write(kept);
            (job.reporting.progress)(job.columns);
        }
        Ok((accuracy, done))
    }

    /// The sums take 24 of AVX-512's registers, or 12 of AVX2's.
    #[inline(always)]
    fn sweep_on<S: Simd>(&self, simd: S, features: &[f32], searches: &mut [Search]) {
        if const { size_of::<S::f32s>() == size_of::<[f32; LANES]>() } {
            self.sweep::<S, 12, 2>(simd, features, searches);
        } else {
            self.sweep::<S, 6, 1>(simd, features, searches);
        }
    }

    /// Takes every column, against `ROWS` rows and `VECTORS` vectors of columns at a time.
    #[inline(always)]
    fn sweep<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        features: &[f32],
        searches: &mut [Search],
    ) {
        let width = self.width;
        // Each strip's features are interleaved, so that one pointer walks all its rows.
        let mut strips = vec![[0.0; ROWS]; searches.len().div_ceil(ROWS) * width];
        for (at, &feature) in features.iter().enumerate() {
            strips[at / width / ROWS * width + at % width][at / width % ROWS] = feature;
        }
        for (index, panel) in self.panels.as_chunks::<PANEL>().0.chunks(HEADER + width).enumerate()
        {
            for (strip, searches) in strips.chunks(width).zip(searches.chunks_mut(ROWS)) {
                for lane in (0..PANEL).step_by(VECTORS * LANES) {
                    let sums = products::<S, ROWS, VECTORS>(simd, strip, &panel[HEADER..], lane);
                    for (search, sums) in searches.iter_mut().zip(&sums) {
                        for (lane, sum) in (lane..).step_by(LANES).zip(sums) {
                            self.review(simd, search, sum, panel, [index * PANEL, lane]);
                        }
                    }
                }
            }
        }
    }

    /// Offers the search those of a vector's columns that it cannot rule out.
    #[inline(always)]
    fn review<S: Simd>(
        &self,
        simd: S,
        search: &mut Search,
        sums: &[f32; LANES],
        panel: &[[f32; PANEL]],
        [first, lane]: [usize; 2],
    ) {
        let [offset, size, error] = search.header;
        let value = load(simd, sums) + (load(simd, &panel[0][lane..]) + offset);
        let error = load(simd, &panel[1][lane..]) * size + (load(simd, &panel[2][lane..]) + error);
        // A NaN is not above the bound, and so stays in.
        let is_out = (value - error).simd_gt(f32x16::splat(simd, search.bound));
        if is_out.all_true() || search.bound == f32::NEG_INFINITY {
            return;
        }
        let (values, errors): ([f32; LANES], [f32; LANES]) = (value.into(), error.into());
        for (column, (value, error)) in
            (first + lane..self.job.columns).zip(values.iter().zip(errors))
        {
            if value - error <= search.bound || (value - error).is_nan() {
                search.offer(column, value - error, value + error);
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, numbers: &[f32]) -> f32x16<S> {
    f32x16::from_slice(simd, &numbers[..LANES])
}

/// The dot products of a strip's rows with a panel's columns from `lane` on.
#[inline(always)]
fn products<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    strip: &[[f32; ROWS]],
    panel: &[[f32; PANEL]],
    lane: usize,
) -> [[[f32; LANES]; VECTORS]; ROWS] {
    let mut sums = [[f32x16::splat(simd, 0.0); VECTORS]; ROWS];
    for (of_rows, of_columns) in strip.iter().zip(panel) {
        for r in 0..ROWS {
            let of_row = f32x16::splat(simd, of_rows[r]);
            for v in 0..VECTORS {
                sums[r][v] =
                    load(simd, &of_columns[lane + v * LANES..]).mul_add(of_row, sums[r][v]);
            }
        }
    }
    let mut stored = [[[0.0; LANES]; VECTORS]; ROWS];
    for r in 0..ROWS {
        for v in 0..VECTORS {
            sums[r][v].store_slice(&mut stored[r][v]);
        }
    }
    stored
}
