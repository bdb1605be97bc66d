//! The blocks of a table in parallel, and what is learned about the whole as they go by.

mod totals;

use std::any::Any;
use std::sync::{Mutex, PoisonError};

use mutua_core::parallel;
use mutua_learning::synthesis::Measure;
use serde::{Deserialize, Serialize};

use self::totals::Totals;
use super::batch::{Batch, Data};
use super::form::Form;
use super::header::{Header, Kind, Origin};
use super::layout::{Layout, Role};
use super::names::{listed, quoted};
use super::options::{Log, Options, Unit};
use super::rows::{self, Rows};
use super::weights::WeightProfile;
use super::{Request, Source, heading, refuse, votes};
use crate::failure::Result;

/// Enough that threads seldom wait for the slowest block of a round, in a few megabytes each.
const BLOCKS_PER_THREAD: usize = 8;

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

/// What becomes of one block.
enum Product {
    Nothing,
    Votes(Box<Batch>),
    Worked(Outcome),
}

/// Turns the tables of a [`Source`] into batches.
pub struct Reader<'a> {
    /// How the tables are to be read.
    pub options: &'a Options,
    /// What is wanted of them.
    pub request: &'a Request<'a>,
    work: &'a (dyn Fn(Batch) -> Result<Outcome> + Sync),
    take: &'a mut (dyn FnMut(Outcome) -> Result<()> + Send),
    reading: Reading,
    /// What the first table holds, in words that every other must repeat.
    first: Option<[String; 5]>,
    /// Votes wait here until every class is known.
    votes: Vec<Batch>,
}

impl<'a> Reader<'a> {
    pub(super) fn run(
        source: &dyn Source,
        options: &'a Options,
        request: &'a Request<'a>,
        work: &'a (dyn Fn(Batch) -> Result<Outcome> + Sync),
        take: &'a mut (dyn FnMut(Outcome) -> Result<()> + Send),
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
                _ if is_empty => (own, Product::Nothing),
                Data::Votes(_) => (own, Product::Votes(batch.into())),
                _ => (own, Product::Worked(work(batch)?)),
            })
        };
        // A table of one block is done before threads could start.
        let is_small = blocks.size_hint().1.is_some_and(|most| most <= 1);
        let size = if is_small { 1 } else { BLOCKS_PER_THREAD * rayon::current_num_threads() };
        let blocks = Mutex::new(blocks.enumerate());
        let read_round = || {
            let results = parallel::map_indices(size, |_| {
                let (index, block) =
                    blocks.lock().unwrap_or_else(PoisonError::into_inner).next()?;
                Some((index, block.and_then(on_block)))
            });
            let mut results: Vec<_> = results.into_iter().flatten().collect();
            results.sort_unstable_by_key(|(index, _)| *index);
            results
        };
        let (mut totals, mut round) = (Totals::new(&layout), read_round());
        let mut take_round = |round: Vec<(usize, Result<_>)>| {
            round.into_iter().try_for_each(|(_, result)| {
                let (own, product) = result?;
                totals.add(own);
                match product {
                    Product::Nothing => {}
                    Product::Votes(batch) => self.votes.push(*batch),
                    Product::Worked(outcome) => (self.take)(outcome)?,
                }
                Result::<()>::Ok(())
            })
        };
        // One thread takes a round's results while the others read the next.
        while !is_small && round.len() == size && round.iter().all(|(_, result)| result.is_ok()) {
            let (taken, next) = parallel::join(|| take_round(round), read_round);
            (_, round) = (taken?, next);
        }
        take_round(round)?;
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
            reading.first_number = usize::from(!is_array);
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
