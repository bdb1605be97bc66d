//! A blocked matrix product, with each entry checked against its rounding bound.
//!
//! Rows that lie close together and far from the centre have many entries that cancel. Such a
//! cluster is put off, and taken in another round about a centre of its own.

use std::collections::BTreeMap;
use std::ops::Range;

use mutua_core::Result;
use mutua_core::parallel::map_chunks_mut;
use smallvec::SmallVec;

use super::answers::{Accuracy, Answer, Smallest};
use super::buffer::Buffer;
use super::direct::Job;
use super::embedding::{Care, Embedder, Embedding, Side, Terms};
use super::kernels::{DEPTH, HEADER, PANEL, STRIP, Tile};
use super::screen;
use crate::rowwise::try_chunks;

/// How often clusters are taken within clusters. Each round gains two digits or more, of sixteen.
const MAX_ROUNDS: usize = 8;
/// How many features of columns a tile takes: with their rows they stay in the second cache.
const TILE_FEATURES: usize = 24 * 1024;

pub(super) fn fill(
    job: &Job<'_>,
    embedder: &dyn Embedder,
    answers: &mut [Answer<'_>],
) -> Result<Accuracy> {
    let row = |(index, answer)| Row { index, answer, cluster: None };
    let rows = answers.iter_mut().enumerate().map(row).collect();
    Ok(round(job, embedder, rows, 0)?.and(Accuracy::within(job.divergence)))
}

pub(super) struct Row<'r, 'a> {
    pub(super) index: usize,
    pub(super) answer: &'r mut Answer<'a>,
    /// For a row that was put off, its last doubtful column, which the rows of a cluster share.
    cluster: Option<usize>,
}

fn round(
    job: &Job<'_>,
    embedder: &dyn Embedder,
    mut rows: Vec<Row<'_, '_>>,
    depth: usize,
) -> Result<Accuracy> {
    let indices: Vec<usize> = rows.iter().map(|row| row.index).collect();
    let embedding = embedder.about(&indices, if depth == 0 { Care::Quick } else { Care::Thorough });
    let mut accuracy = Accuracy::EXACT;
    if matches!(&rows[0].answer, Answer::Nearest(kept) if screen::pays(&*embedding, job.columns, kept.len()))
    {
        (accuracy, rows) = screen::fill(job, &*embedding, rows)?;
        if rows.is_empty() {
            return Ok(accuracy);
        }
    }
    let pass = Pass::new(job, &*embedding);
    // A round costs about one single call for each column. So it pays for √columns rows that each
    // have as many doubtful entries, and the work is at most columns^1.5 single calls otherwise.
    let patience = if depth < MAX_ROUNDS && embedder.has_centre() {
        2 * job.columns.isqrt()
    } else {
        usize::MAX
    };
    accuracy = accuracy.and(pass.run(&mut rows, patience)?);

    let mut clusters: BTreeMap<usize, Vec<Row<'_, '_>>> = BTreeMap::new();
    for row in rows {
        if let Some(cluster) = row.cluster {
            clusters.entry(cluster).or_default().push(row);
        }
    }
    let pays = |cluster: &Vec<Row<'_, '_>>| {
        cluster.len() * patience >= 2 * job.columns && (depth == 0 || cluster.len() < indices.len())
    };
    let (clusters, scattered): (Vec<_>, Vec<_>) = clusters.into_values().partition(pays);
    accuracy = accuracy
        .and(pass.run(&mut scattered.into_iter().flatten().collect::<Vec<_>>(), usize::MAX)?);
    drop(pass);
    for cluster in clusters {
        accuracy = accuracy.and(round(job, embedder, cluster, depth + 1)?);
    }
    Ok(accuracy)
}

/// All the columns, packed for one embedding.
struct Pass<'a> {
    job: &'a Job<'a>,
    embedding: &'a dyn Embedding,
    tolerance: f64,
    width: usize,
    panels: Buffer<f64>,
}

/// What one row has gathered from the tiles so far.
struct Gathered {
    smallest: Option<Smallest>,
    doubtful: SmallVec<[usize; 8]>,
}

impl Gathered {
    fn start(job: &Job<'_>, row: &mut Row<'_, '_>) -> Self {
        row.cluster = None;
        let smallest = match &row.answer {
            Answer::Nearest(kept) => Some(job.smallest(row.index, kept.len())),
            Answer::Row(_) => None,
        };
        Self { smallest, doubtful: SmallVec::new() }
    }
}

/// The rows of one tile.
struct Strip<'s, 'r, 'a> {
    rows: &'s mut [Row<'r, 'a>],
    gathered: &'s mut [Gathered],
    features: &'s [f64],
    terms: &'s [Terms],
}

impl<'a> Pass<'a> {
    fn new(job: &'a Job<'a>, embedding: &'a dyn Embedding) -> Self {
        let (width, tolerance) = (embedding.width(), job.divergence.tolerance().relative());
        let mut pass = Self { job, embedding, tolerance, width, panels: Buffer::zeros(0) };
        let (stride, task) = (PANEL * (HEADER + width), (512 / width).clamp(1, 32));
        let mut panels = Buffer::zeros(job.columns.div_ceil(PANEL) * stride);
        map_chunks_mut(&mut panels, task * stride, |index, panels| {
            // The last panel repeats the last column.
            let columns = (index * task * PANEL..).take(panels.len() / stride * PANEL);
            let members: Vec<usize> = columns
                .map(|column| job.operands.first_column + column.min(job.columns - 1))
                .collect();
            let (features, terms) = pass.embed(Side::Column, &members);
            for (column, (features, terms)) in features.chunks(width).zip(terms).enumerate() {
                let (packed, _) =
                    panels[column / PANEL * stride..][..stride].as_chunks_mut::<PANEL>();
                let (header, body) = packed.split_at_mut(HEADER);
                let numbers = [terms.offset, terms.size, terms.slack, terms.error];
                for (packed, numbers) in [(header, &numbers[..]), (body, features)] {
                    packed
                        .iter_mut()
                        .zip(numbers)
                        .for_each(|(lanes, &x)| lanes[column % PANEL] = x);
                }
            }
        });
        pass.panels = panels;
        pass
    }

    /// The members' features, and terms whose errors allow for the sum and are divided by the tolerance.
    fn embed(&self, side: Side, members: &[usize]) -> (Vec<f64>, Vec<Terms>) {
        let (mut features, mut terms) =
            (vec![0.0; members.len() * self.width], vec![Terms::default(); members.len()]);
        self.embedding.embed(side, members, &mut features, &mut terms);
        // The roundings of a long sum add up as independent errors do.
        let rounding = f64::EPSILON * (1.0 + 0.25 * (self.width as f64).sqrt());
        for terms in &mut terms {
            terms.slack = (terms.slack + rounding * terms.size) / self.tolerance;
            terms.error =
                (terms.error + rounding * terms.offset.abs() + f64::MIN_POSITIVE) / self.tolerance;
        }
        (features, terms)
    }

    /// Answers the rows, but puts off each that has more than `patience` doubtful entries.
    fn run(&self, rows: &mut [Row<'_, '_>], patience: usize) -> Result<Accuracy> {
        let block = if self.width <= DEPTH { 4 * STRIP } else { 8 * STRIP };
        let accuracies = try_chunks(rows, block, |_, rows| self.block(rows, patience))?;
        Ok(Accuracy::of_all(accuracies))
    }

    fn block(&self, rows: &mut [Row<'_, '_>], patience: usize) -> Result<Accuracy> {
        let (job, width, mut accuracy) = (self.job, self.width, Accuracy::EXACT);
        let (features, terms) =
            self.embed(Side::Row, &rows.iter().map(|row| row.index).collect::<Vec<_>>());
        let mut gathered: Vec<_> = rows.iter_mut().map(|row| Gathered::start(job, row)).collect();

        // Few features make a tile quickly, and it must be reviewed before it leaves the cache.
        let height = if width <= DEPTH { STRIP } else { rows.len() };
        // Long runs suit the memory of a whole matrix, and short ones keep scratch in the cache.
        let needs_scratch = gathered[0].smallest.is_some();
        let longest = if needs_scratch { 1024 } else { 4096 };
        let length = (TILE_FEATURES / width.min(DEPTH))
            .min(longest)
            .min(job.columns)
            .next_multiple_of(PANEL);
        let mut scratch = vec![0.0; if needs_scratch { height * length } else { 0 }];
        // From the last column back, so that the rows of a cluster meet the same doubtful columns
        // first, even where each stops at the diagonal.
        for first_column in (0..job.columns).step_by(length).rev() {
            let end = job.columns.min(first_column + length);
            let embedded = features.chunks(height * width).zip(terms.chunks(height));
            let strips = rows.chunks_mut(height).zip(gathered.chunks_mut(height));
            for ((rows, gathered), (features, terms)) in strips.zip(embedded) {
                let least = rows.iter().map(|row| row.index).min().filter(|_| job.is_mirrored);
                let columns = first_column.max(least.unwrap_or(0) / PANEL * PANEL)..end;
                if columns.is_empty() || rows.iter().all(|row| row.cluster.is_some()) {
                    continue;
                }
                let mut strip = Strip { rows, gathered, features, terms };
                self.tile(&mut strip, columns, &mut scratch);
                for (row, gathered) in strip.rows.iter_mut().zip(&*strip.gathered) {
                    let doubtful = &gathered.doubtful;
                    row.cluster =
                        doubtful.get(patience).and_then(|_| doubtful.iter().copied().max());
                }
                if patience == usize::MAX {
                    accuracy = accuracy.and(self.settle(rows, gathered)?);
                }
            }
        }

        accuracy = accuracy.and(self.settle(rows, &mut gathered)?);
        for (row, gathered) in rows.iter_mut().zip(gathered) {
            if let (Answer::Nearest(kept), Some(smallest)) = (&mut row.answer, gathered.smallest) {
                smallest.write(kept);
            }
        }
        (job.reporting.progress)(
            job.columns * rows.iter().filter(|row| row.cluster.is_none()).count(),
        );
        Ok(accuracy)
    }

    /// Finds a strip's entries in these columns, but for the doubtful ones, which it gathers.
    fn tile(&self, strip: &mut Strip<'_, '_, '_>, columns: Range<usize>, scratch: &mut [f64]) {
        let mut spare = scratch.chunks_exact_mut(columns.len());
        let (mut indices, mut values) =
            (SmallVec::<[_; STRIP]>::new(), SmallVec::<[_; STRIP]>::new());
        for row in strip.rows.iter_mut() {
            indices.push(row.cluster.is_none().then_some(row.index));
            values.push(match &mut row.answer {
                Answer::Row(values) => &mut values[columns.clone()],
                Answer::Nearest(_) => spare.next().unwrap_or_default(),
            });
        }
        let mut doubtful = Vec::with_capacity(8 * STRIP);
        self.embedding.combine(Tile {
            width: self.width,
            rows: strip.features,
            terms: strip.terms,
            panels: &self.panels[columns.start * (HEADER + self.width)..],
            values: &mut values,
            ceiling: self.embedding.ceiling(),
            doubtful: &mut doubtful,
        });

        for ((index, values), gathered) in indices.iter().zip(&mut values).zip(&mut *strip.gathered)
        {
            let Some(index) = *index else { continue };
            self.embedding.mark_infinite(
                index,
                self.job.operands.first_column + columns.start,
                values,
            );
            self.embedding.transform(values);
            if let Some(smallest) = &mut gathered.smallest {
                smallest.offer_all(columns.start, values);
            }
        }
        for [row, column] in doubtful {
            // An entry that has turned out infinite is no longer in doubt.
            if indices[row].is_some() && values[row][column].is_nan() {
                strip.gathered[row].doubtful.push(columns.start + column);
            }
        }
    }

    /// Finds the doubtful entries each by itself, in the rows that have not been put off.
    fn settle(&self, rows: &mut [Row<'_, '_>], gathered: &mut [Gathered]) -> Result<Accuracy> {
        let mut places = Vec::with_capacity(gathered.iter().map(|row| row.doubtful.len()).sum());
        for (place, (row, gathered)) in rows.iter().zip(&mut *gathered).enumerate() {
            if row.cluster.is_none() {
                places.extend(gathered.doubtful.drain(..).map(|column| (place, column)));
            }
        }
        let mut values = vec![0.0; places.len()];
        let entries: Vec<_> = places.iter().map(|&(at, column)| [rows[at].index, column]).collect();
        let accuracy = self.job.find(&entries, &mut values)?;
        for ((place, column), value) in places.into_iter().zip(values) {
            if let Answer::Row(values) = &mut rows[place].answer {
                values[column] = value;
            } else if let Some(smallest) = &mut gathered[place].smallest {
                smallest.offer(column, value);
            }
        }
        Ok(accuracy)
    }
}
