//! What differs between estimates, soft labels, tracks, bearings and other rows.

mod estimates;
mod labels;
mod other;
mod tracks;

use std::ops::Range;

use mutua_densities::{Family, Pooling};

pub(crate) use self::labels::stretch;
use crate::failure::Result;
use crate::format::Sheet;
use crate::format::json::Json;
use crate::format::page::Page;
use crate::format::scale::Scale;
use crate::group::{Context, Group};
#[cfg(feature = "plots")]
use crate::plot::Figure;
use crate::pooled::Pooled;
use crate::report::sources;

/// How many sds a normal 95% interval reaches on each side.
pub(crate) const Z: f64 = 1.959_963_984_540_054;

/// How rows of one kind are answered and shown.
///
/// A method that takes a [`Pooled`] group may use all three posteriors and the diagnostics. The others
/// serve tables of a million groups, and work out only what they give.
pub(crate) trait Kind: Sync {
    /// The columns of `--output` for these groups, which lead with the answer.
    fn answers(&self, context: &Context, groups: Range<usize>) -> Answers;

    /// A group's answer, for a line on the screen or in a figure.
    fn headline(&self, group: Group) -> Result<Headline>;

    /// Everything about one group.
    fn json<'a>(&'a self, pooled: &'a Pooled) -> Result<Box<dyn Json + 'a>>;

    /// Everything about one group, in words.
    fn describe(&self, page: &mut Page, pooled: &Pooled) -> Result<()>;

    /// A picture of one group.
    #[cfg(feature = "plots")]
    fn figure(&self, pooled: &Pooled) -> Result<Figure>;

    /// The columns that `--all` adds after those of the three posteriors.
    fn add_details(&self, _sheet: &mut Sheet, _context: &Context, _groups: &[Result<Pooled>]) {}

    /// Gives `emit` the columns of `--sources` for the rows of a group, a run at a time.
    fn sources(&self, pooled: &Pooled, emit: &mut dyn FnMut(Sheet) -> Result<()>) -> Result<()> {
        sources::emit_sheets(pooled, emit)
    }

    /// What the groups together say of their sensors or annotators.
    fn reliability(&self, _context: &Context) -> Result<Option<Reliability>> {
        Ok(None)
    }
}

/// The answers of a run of groups.
pub(crate) struct Answers {
    pub(crate) sheet: Sheet,
    /// For each group, whether its rows disagree, or why it has no answer.
    pub(crate) verdicts: Vec<Result<bool>>,
}

impl Answers {
    pub(crate) fn new<T>(sheet: Sheet, found: &[Result<T>], disagree: impl Fn(&T) -> bool) -> Self {
        let verdicts =
            found.iter().map(|found| found.as_ref().map(&disagree).map_err(Clone::clone));
        Self { sheet, verdicts: verdicts.collect() }
    }
}

/// One group's answer, in brief.
pub(crate) struct Headline {
    /// A heading and a cell for each column of the table on the screen.
    pub(crate) cells: Vec<(&'static str, String)>,
    /// What a figure draws of it.
    #[cfg_attr(not(feature = "plots"), expect(dead_code))]
    pub(crate) mark: Option<Mark>,
}

/// An estimate with its 95% interval, on the scale that is pooled.
#[cfg_attr(not(feature = "plots"), expect(dead_code))]
pub(crate) struct Mark {
    /// What it is an estimate of, as an axis names it.
    pub(crate) axis: String,
    /// What follows the group's name, such as its leading class.
    pub(crate) note: Option<String>,
    pub(crate) scale: Scale,
    pub(crate) estimate: f64,
    pub(crate) interval: [f64; 2],
}

/// How far each sensor or annotator can be trusted, as JSON, in words and as a table.
pub(crate) struct Reliability {
    /// The keys that stand beside `groups`.
    pub(crate) json: serde_json::Map<String, serde_json::Value>,
    pub(crate) page: Page,
    pub(crate) sheet: Sheet,
}

/// The kind of the study's rows. It refuses options that do not suit them.
pub(crate) fn of(context: &Context) -> Result<Box<dyn Kind>> {
    let pooling = context.study.empty.like().facts().pooling;
    if pooling == Pooling::Normal {
        return estimates::kind(context);
    }
    context.options.refuse_those_for_estimates()?;
    match pooling {
        Pooling::Categorical => labels::kind(context),
        Pooling::MultivariateNormal | Pooling::DiagonalNormal => tracks::kind(context),
        _ => Ok(Box::new(other::Other)),
    }
}
