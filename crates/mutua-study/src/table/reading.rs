//! The blocks of a table in parallel, and what is learned about the whole as they go by.

use std::any::Any;
use std::sync::{Mutex, PoisonError};

use mutua_core::parallel;
use mutua_learning::synthesis::Measure;
use serde::{Deserialize, Serialize};

use super::batch::{Batch, Data, Skip};
use super::form::Form;
use super::header::{Header, Kind, Origin};
use super::layout::{Layout, Role};
use super::names::{self, listed, quoted};
use super::options::{Log, Options, Unit};
use super::rows::{self, Rows};
use super::weights::WeightProfile;
use super::{Request, Source, Weights, heading, refuse, votes};
use crate::failure::{Failure, Result};

/// Enough that threads seldom wait for the slowest block of a round, in a few megabytes each.
const BLOCKS_PER_THREAD: usize = 16;
/// So many skipped lines are listed, and the rest are counted.
const LISTED_LINES: usize = 100;

/// What a table's numbers mean, beyond the distributions that they give.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Meaning {
    /// The names of the classes of soft labels, if they have any.
    pub classes: Vec<String>,
    /// Whether estimates are the logarithms of ratios.
    pub holds_ratios: bool,
    /// The unit in which angles were given, and are shown.
    pub unit: Option<Unit>,
    /// The coordinates of tracks that are angles, from 0.
    pub angles: Vec<usize>,
    /// What estimates from raw data measure.
    #[serde(default)]
    pub measure: Option<Measure>,
    /// Whether bearings are lines, whose angles have been doubled.
    #[serde(default)]
    pub axial: bool,
    /// The columns on which estimates may depend.
    #[serde(default)]
    pub moderators: Vec<String>,
    /// Whether soft labels were given as numbers of votes.
    #[serde(default)]
    pub holds_counts: bool,
}

/// What is known of a source once all of it is read.
#[derive(Debug, Default)]
pub struct Reading {
    /// What its numbers mean.
    pub meaning: Meaning,
    /// What its rows are grouped by. The items of an array, and of a table with a column for each
    /// annotator, are groups without being asked to be.
    pub by: Option<String>,
    /// What was skipped, ignored or concluded.
    pub notes: Vec<String>,
    /// What its weights look like, if they are to be checked.
    pub weights: WeightProfile,
    /// The number of its first row, for rows that have no label: 0 in an array, and otherwise 1.
    pub first_number: usize,
}

type Outcome = Box<dyn Any + Send>;
/// One block, as the work of giving its cells.
type Fill<'a> = Box<dyn Fn(&mut Rows) -> Result<()> + Send + 'a>;

/// Turns the tables of a [`Source`] into batches.
pub struct Reader<'a> {
    /// How the tables are to be read.
    pub options: &'a Options,
    /// What is wanted of them.
    pub request: &'a Request<'a>,
    work: &'a (dyn Fn(Batch) -> Result<Outcome> + Sync),
    take: &'a mut dyn FnMut(Outcome) -> Result<()>,
    reading: Reading,
    /// What the first table holds, in words that every other must repeat.
    first: Option<[String; 5]>,
    /// Votes wait here until every class is known.
    votes: Vec<Batch>,
}

/// What the blocks of one table have told so far.
#[derive(Default)]
struct Totals {
    rows: usize,
    weights: WeightProfile,
    /// How many lines were left out for each reason, and the first of them.
    skipped: [(usize, Vec<String>); 3],
    last_row: Option<(u64, Vec<u8>)>,
    first_failure: Option<Failure>,
}

impl<'a> Reader<'a> {
    pub(super) fn run(
        source: &dyn Source,
        options: &'a Options,
        request: &'a Request<'a>,
        work: &'a (dyn Fn(Batch) -> Result<Outcome> + Sync),
        take: &'a mut dyn FnMut(Outcome) -> Result<()>,
    ) -> Result<Reading> {
        options.check()?;
        let (reading, first, votes) = Default::default();
        let mut reader = Self { options, request, work, take, reading, first, votes };
        source.read(&mut reader)?;
        if reader.first.is_none() {
            return refuse("there is no table to read");
        }
        if !reader.votes.is_empty() {
            reader.reading.meaning.classes = votes::count(&mut reader.votes, &options.classes)?;
            reader.votes.into_iter().try_for_each(|batch| (reader.take)(work(batch)?))?;
        }
        Ok(reader.reading)
    }

    /// Records something that the user should know about the table from this `origin`.
    pub fn note(&mut self, origin: &Origin, note: String) {
        let name = origin.label.as_ref().map(|_| format!("{}: ", origin.name));
        self.reading.notes.push(name.unwrap_or_default() + &note);
    }

    /// Reads one table. `fill` gives the cells of one of its `blocks`, and may be asked twice.
    ///
    /// # Errors
    /// As for [`read`](super::read). The failure does not name the table.
    pub fn table<B: Send>(
        &mut self,
        header: Header,
        origin: &Origin,
        blocks: impl Iterator<Item = Result<B>> + Send,
        fill: impl Fn(&B, &mut Rows) -> Result<()> + Sync,
    ) -> Result<()> {
        let fill = &fill;
        let boxed = |block| Box::new(move |rows: &mut Rows| fill(&block, rows)) as Fill;
        self.follow(header, origin, &mut blocks.map(|block| block.map(boxed)), &|_| {})
    }

    /// The same, where `complete` may change each batch before it is worked on.
    pub(super) fn follow(
        &mut self,
        header: Header,
        origin: &Origin,
        blocks: &mut (dyn Iterator<Item = Result<Fill>> + Send),
        complete: &(dyn Fn(&mut Batch) + Sync),
    ) -> Result<()> {
        let layout = self.settle(header, origin)?;
        let (options, request, work) = (self.options, self.request, self.work);
        let on_block = |fill: Fill| {
            let mut batch = rows::batch(&layout, options, request.keeps_labels, &*fill)?;
            complete(&mut batch);
            let (own, is_empty) =
                (Totals::of(&mut batch), batch.is_empty() && batch.bad_rows.is_empty());
            Ok(match batch.data {
                _ if is_empty => (own, None),
                Data::Votes(_) => (own, Some(Err(batch))),
                _ => (own, Some(Ok(work(batch)?))),
            })
        };
        let mut totals = Totals::default();
        totals.weights.has_percent =
            layout.weight.is_some_and(|at| layout.header.names[at].contains('%'));
        // A table of one block is done before threads could start.
        let round = match blocks.size_hint() {
            (_, Some(0 | 1)) => 1,
            _ => BLOCKS_PER_THREAD * rayon::current_num_threads(),
        };
        let (blocks, mut is_last) = (Mutex::new(blocks.enumerate()), false);
        while !is_last {
            let results = parallel::map_indices(round, |_| {
                let (index, block) =
                    blocks.lock().unwrap_or_else(PoisonError::into_inner).next()?;
                Some((index, block.and_then(on_block)))
            });
            let mut results: Vec<_> = results.into_iter().flatten().collect();
            is_last = results.len() < round;
            results.sort_unstable_by_key(|(index, _)| *index);
            for (_, result) in results {
                let (own, outcome) = result?;
                totals.add(own);
                match outcome {
                    Some(Ok(outcome)) => (self.take)(outcome)?,
                    Some(Err(votes)) => self.votes.push(votes),
                    None => {}
                }
            }
        }
        self.conclude(totals, &layout, origin)
    }

    /// The layout of a table, which must mean the same as the first.
    fn settle(&mut self, header: Header, origin: &Origin) -> Result<Layout> {
        let (options, is_array) = (self.options, header.kind == Kind::Array);
        let mut layout = Layout::new(header, origin, options, self.request)?;
        if let Form::Classes(classes) = &mut layout.form {
            classes.reorder(&self.reading.meaning.classes);
        }
        let mut meaning = Meaning {
            classes: options.classes.clone(),
            holds_ratios: options.log == Some(Log::Logs),
            unit: options.unit,
            angles: self.request.angles.into(),
            measure: options.measure,
            axial: options.axial,
            moderators: options.moderators.clone(),
            holds_counts: options.counts,
        };
        layout.form.describe(&mut meaning);
        let is_concluded =
            meaning.holds_ratios && options.log.is_none() && options.measure.is_none();
        let concluded = is_concluded.then(|| "the table shows that its estimates are ratios or their logarithms, so they are pooled as logarithms".into());
        let annotators = match &layout.form {
            Form::Ballots(columns) if options.annotators.is_empty() => {
                let names = listed(columns.iter().map(|&column| &layout.header.names[column]));
                Some(format!("took the columns {names} for annotators; --annotators names others"))
            }
            _ => None,
        };
        for note in layout.ignored().into_iter().chain(concluded).chain(annotators) {
            if !self.reading.notes.contains(&note) {
                self.reading.notes.push(note);
            }
        }
        let own = describe(&layout, &meaning);
        let Some(first) = &self.first else {
            self.first = Some(own);
            let reading = &mut self.reading;
            (reading.meaning, reading.by) = (meaning, layout.by.clone());
            reading.first_number = usize::from(!(is_array || origin.counts_from_zero));
            return Ok(layout);
        };
        match own
            .iter()
            .zip(first)
            .find(|(own, first)| own != first && !(own.is_empty() || first.is_empty()))
        {
            Some((own, first)) => {
                refuse(format!("it holds {own}, but the first table holds {first}"))
            }
            None if meaning.classes != self.reading.meaning.classes => {
                refuse("its classes are not those of the first table; name them with --classes")
            }
            None => Ok(layout),
        }
    }

    /// Makes the checks that need every row of a table.
    fn conclude(&mut self, totals: Totals, layout: &Layout, origin: &Origin) -> Result<()> {
        if totals.rows == 0 {
            let named = format!("{}: ", origin.name);
            return match (totals.first_failure, totals.skipped.map(|(count, _)| count > 0)) {
                (Some(failure), _) => refuse(failure.to_string().trim_start_matches(&named)),
                (_, [_, _, true]) => refuse(
                    "no study says anything of the ratio: each has no events, or only events",
                ),
                (_, [true, ..]) => refuse("every row has a missing value"),
                (_, [_, true, _]) => {
                    refuse("it has no rows of data, only comments that start with `# `")
                }
                _ => refuse("it has no rows of data"),
            };
        }
        if let Some((line, label)) = totals.last_row.filter(|_| totals.rows > 2) {
            let label = String::from_utf8_lossy(&label);
            if names::is_summary(&label) {
                return refuse(format!(
                    "{} {line}: the last row is labelled {}, and seems to sum up the others; remove it, or rename it if it is a row of its own",
                    layout.line,
                    quoted(&label)
                ));
            }
        }
        if self.request.weights == Weights::Checked {
            totals.weights.check()?;
            self.reading.weights.merge(totals.weights);
        }
        for (reason, one, many) in [
            (Skip::Missing, "row with a missing value", "rows with a missing value"),
            (Skip::Comment, "comment", "comments"),
            (
                Skip::Uninformative,
                "study with no events, or only events",
                "studies with no events, or only events",
            ),
        ] {
            let (count, lines) = &totals.skipped[reason as usize];
            let (what, plural) = if *count == 1 { (one, "") } else { (many, "s") };
            let more = if *count > lines.len() { ", …" } else { "" };
            if *count > 0 {
                let (line, lines) = (layout.line, lines.join(", "));
                self.note(
                    origin,
                    format!("skipped {count} {what}, on {line}{plural} {lines}{more}"),
                );
            }
        }
        Ok(())
    }
}

/// What a table holds, in the respects in which several must agree. An empty one fits any.
fn describe(layout: &Layout, meaning: &Meaning) -> [String; 5] {
    let form = match layout.form {
        Form::Votes(_) | Form::Ballots(_) => "votes".into(),
        Form::Bearings(..) => "bearings with no concentration".into(),
        _ => format!("{} rows", layout.family),
    };
    let unit =
        layout.on_one_scale.first().and_then(|&mean| heading::unit(&layout.header.names[mean]));
    let subgroups = layout
        .moderators
        .iter()
        .zip(&meaning.moderators)
        .filter(|(at, _)| layout.roles[**at] == Role::Text);
    [
        form,
        if meaning.holds_ratios {
            "ratios (--log=logs reads logarithms as such)"
        } else {
            "plain numbers"
        }
        .into(),
        unit.map(|unit| format!("estimates in the unit {}", quoted(&unit))).unwrap_or_default(),
        format!("text in the moderators [{}]", listed(subgroups.map(|(_, name)| name))),
        if layout.by.is_some() { "groups" } else { "no groups" }.into(),
    ]
}

impl Totals {
    fn of(batch: &mut Batch) -> Self {
        let (weights, remarks) = (WeightProfile::of(batch), std::mem::take(&mut batch.remarks));
        Self {
            rows: batch.len(),
            weights,
            skipped: remarks.skipped.map(|lines| (lines.len(), lines)),
            last_row: remarks.last_row,
            first_failure: batch.bad_rows.first().map(|row| row.failure.clone()),
        }
    }

    fn add(&mut self, later: Self) {
        self.rows += later.rows;
        self.weights.merge(later.weights);
        for ((count, lines), (more, later)) in self.skipped.iter_mut().zip(later.skipped) {
            *count += more;
            lines.extend(later.into_iter().take(LISTED_LINES - lines.len()));
        }
        self.last_row = later.last_row.or(self.last_row.take());
        self.first_failure = self.first_failure.take().or(later.first_failure);
    }
}
