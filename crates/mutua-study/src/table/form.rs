//! The forms in which a row of cells can write a distribution, and the choice among them.

mod angles;
mod ballots;
mod classes;
mod estimates;
mod limits;
mod parameters;
mod raw;

use mutua_densities::{Distribution, FamilyName, Members, Normal, RowError};
use mutua_learning::synthesis::{Measure, Row};

pub(super) use self::angles::{Angle, compass};
pub(super) use self::ballots::annotator;
use self::classes::Classes;
use self::estimates::Estimates;
use self::parameters::Parameters;
use self::raw::Raw;
use super::batch::{Batch, Data};
use super::header::{Header, Kind};
use super::layout::Role;
use super::names::listed;
use super::options::Options;
use super::reading::Meaning;
use super::{Request, refuse};
use crate::failure::Result;

#[derive(Debug)]
pub(super) enum Form {
    Estimates(Estimates),
    Raw(Raw),
    /// Angles whose concentration is common, and fixed if it is given.
    Bearings(Angle, Option<f64>),
    Classes(Classes),
    /// One vote in each row, in this column.
    Votes(usize),
    /// One item in each row, with a vote in each annotator's column.
    Ballots(Vec<usize>),
    Parameters(Parameters),
    /// The source gives each row's distribution.
    Given,
}

/// What is wrong with a row.
#[derive(Debug, Clone)]
pub(super) struct Flaw {
    pub(super) column: Option<usize>,
    pub(super) cause: String,
}

impl Flaw {
    /// The number in a `column` of the `row`, if it `holds` to the `requirement`.
    #[inline(always)]
    pub(super) fn unless(
        row: &[f64],
        column: usize,
        holds: bool,
        requirement: &str,
    ) -> Result<f64, Self> {
        if holds {
            Ok(row[column])
        } else {
            Err(Self::out_of_range(column, row[column], requirement))
        }
    }

    #[cold]
    fn out_of_range(column: usize, value: f64, requirement: &str) -> Self {
        Self { column: Some(column), cause: format!("it must be {requirement}, but is {value:?}") }
    }
}

impl From<mutua_core::Error> for Flaw {
    fn from(error: mutua_core::Error) -> Self {
        Self { column: None, cause: error.to_string() }
    }
}

/// A family whose columns are all there.
pub(super) struct Fit {
    pub(super) family: &'static str,
    /// The columns that it reads, and how.
    pub(super) columns: Vec<(usize, Role)>,
    /// A table can fit and still be ambiguous.
    pub(super) form: Result<Form>,
    /// Whether it leans on names that count only where the first ones explain nothing.
    is_fallback: bool,
}

/// What a family needs and the table lacks, and the columns that it did find.
struct Lack {
    needs: String,
    found: Vec<usize>,
}

fn lack(needs: impl Into<String>, found: &[usize]) -> Lack {
    Lack { needs: needs.into(), found: found.into() }
}

impl Fit {
    fn new(family: &'static str, columns: &[usize], role: Role, form: Result<Form>) -> Self {
        let columns = columns.iter().map(|&column| (column, role)).collect();
        Self { family, columns, form, is_fallback: false }
    }

    /// The fit of the stated family, or else of the one that explains the most columns.
    pub(super) fn choose(header: &Header, options: &Options, request: &Request) -> Result<Self> {
        let stated = options.stated_family().map(FamilyName::find).transpose()?;
        // Three families have forms that people write instead of their parameters.
        let fit = |family: &'static FamilyName| match (family.name, options.measure) {
            (_, Some(measure)) => raw::fit(measure, header, options),
            ("normal", _) => estimates::fit(header, options, request),
            ("von_mises", _) => angles::fit(family, header, options),
            ("categorical", _) => classes::fit(header, options),
            _ => parameters::fit(family, header, options, request.angles),
        };
        let columns = listed(&header.names);
        match (header.family.or(stated), header.kind) {
            (Some(family), Kind::Members) => Ok(Self::new(family.name, &[], Role::Ignored, Ok(Form::Given))),
            (Some(family), _) => fit(family).or_else(|Lack { needs, .. }| {
                if family.name == "normal" && options.measure.is_none() {
                    raw::suggest(header, 0)?;
                }
                let rows = options.measure.map_or(family.name, |measure| measure.name());
                refuse(format!(
                    "{rows} rows need {needs}, but the columns are {columns}; --column NAME=COLUMN reads one under another name"
                ))
            }),
            (None, _) => {
                let (mut fits, mut lacks) = (Vec::new(), Vec::new());
                for family in Distribution::families() {
                    match fit(family) {
                        Ok(fit) => fits.push(fit),
                        Err(lack) => lacks.push((family.name, lack)),
                    }
                }
                Self::best(fits, &lacks, header, request)
            }
        }
    }

    fn best(
        fits: Vec<Self>,
        lacks: &[(&str, Lack)],
        header: &Header,
        request: &Request,
    ) -> Result<Self> {
        let (fallbacks, mut fits): (Vec<_>, Vec<_>) =
            fits.into_iter().partition(|fit| fit.is_fallback);
        // Columns that fit two families are pooled as estimates or tracks, and compared as the
        // family that has no parameter to spare.
        let is_pooled = |family: &str| matches!(family, "normal" | "multivariate_normal");
        let rank =
            |fit: &Self| (fit.columns.len(), is_pooled(fit.family) != request.mixes_families);
        let best = fits.iter().map(rank).max();
        fits.retain(|fit| Some(rank(fit)) == best);
        let is_settled = matches!(&fits[..], [only] if only.form.is_ok() && only.columns.len() > 1)
            || matches!(&fits[..], [Self { form: Ok(Form::Bearings(..) | Form::Votes(_)), .. }]);
        if let (false, Some(fallback)) = (is_settled, fallbacks.into_iter().next()) {
            fits = vec![fallback];
        }
        let explained = fits.first().map_or(0, |fit| fit.columns.len());
        if !fits.iter().any(|fit| fit.family == "normal") {
            raw::suggest(header, explained)?;
        }
        if fits.len() == 1 {
            return Ok(fits.remove(0));
        }
        let columns = listed(&header.names);
        // A lone `p` or `rate` beside an estimate is no reason to suggest a family of counts.
        let nearness = |(name, lack): &&(&str, Lack)| (lack.found.len(), is_pooled(name));
        let nearest = lacks.iter().max_by_key(nearness).filter(|(name, lack)| {
            !lack.found.is_empty() && (explained == 0 || (explained == 1 && *name == "normal"))
        });
        let nearest = match nearest {
            Some((name, Lack { needs, found })) => {
                let found = listed(found.iter().map(|&column| &header.names[column]));
                format!("; the nearest is {name}, which has {found} and also needs {needs}")
            }
            None if fits.is_empty() => String::new(),
            None => {
                let families = listed(fits.iter().map(|fit| fit.family));
                return refuse(format!(
                    "the columns {columns} fit the families {families}; choose with --family"
                ));
            }
        };
        refuse(format!(
            "no family fits the columns {columns}{nearest}\n  \
             estimates need `mean` with `sd`, `se`, `variance`, or `lower` and `upper`\n  \
             tracks need `mean_1`, `mean_2`, … with `cov_1_1`, `cov_1_2`, … or `sd_1`, `sd_2`, …\n  \
             bearings need `angle`\n  \
             a column for each class needs --family categorical, and one for each annotator needs --annotators\n  \
             --column NAME=COLUMN reads a column under another name\n  \
             fields are parted by commas, semicolons, tabs or spaces"
        ))
    }
}

impl Form {
    /// Adds to `numbers` what a `row` writes, or its mean there and its sd to `sds`. The entries of
    /// `row` are in the table's columns. It is false for a study that says nothing.
    #[inline]
    pub(super) fn push(
        &self,
        row: &[f64],
        [numbers, sds]: &mut [Vec<f64>; 2],
        batch: &mut Batch,
        keeps_raw: bool,
    ) -> Result<bool, Flaw> {
        let mut estimate = |Row { mean, sd, shape }, has_shape: bool| {
            numbers.push(mean);
            sds.push(sd);
            batch.shapes.extend(has_shape.then_some(shape));
        };
        match self {
            Self::Estimates(form) => estimate(form.row(row)?, form.has_shapes()),
            Self::Raw(form) => {
                let data = form.data(row);
                let Some(study) = form.measure.row(&data)? else { return Ok(false) };
                estimate(study, matches!(form.measure, Measure::OddsRatio | Measure::Proportion));
                batch.raw.extend(data.iter().filter(|_| keeps_raw));
            }
            Self::Bearings(angle, _) => numbers.push(angle.radians(row)?),
            Self::Classes(form) => form.push(row, numbers),
            Self::Parameters(form) => form.push(row, numbers)?,
            Self::Votes(_) | Self::Ballots(_) | Self::Given => {}
        }
        Ok(true)
    }

    /// The rows that were pushed, if they are all valid.
    pub(super) fn data(&self, [numbers, sds]: [Vec<f64>; 2]) -> Result<Data, RowError> {
        Ok(match self {
            Self::Estimates(_) | Self::Raw(_) | Self::Given => Data::Members(
                Members::new(Normal::STANDARD.into(), vec![numbers.into(), sds.into()])?.into(),
            ),
            &Self::Bearings(_, concentration) => Data::Bearings { angles: numbers, concentration },
            Self::Classes(form) => Data::Members(form.members(numbers)?.into()),
            Self::Parameters(form) => Data::Members(form.members(&numbers)?.into()),
            Self::Votes(_) | Self::Ballots(_) => Data::Votes(Vec::new()),
        })
    }

    /// Refuses the `numbers` of one `row` where [`data`](Self::data) would.
    pub(super) fn check(&self, row: &[f64], numbers: &[f64]) -> Result<(), Flaw> {
        if !matches!(self, Self::Classes(_) | Self::Parameters(_)) {
            return Ok(());
        }
        match (self, self.data([numbers.to_vec(), Vec::new()])) {
            (_, Ok(_)) => Ok(()),
            (Self::Classes(form), Err(error)) => Err(form.explain(row, error.cause)),
            (_, Err(error)) => Err(error.cause.into()),
        }
    }

    /// Adds to `meaning` what the form knows.
    pub(super) fn describe(&self, meaning: &mut Meaning) {
        match self {
            Self::Estimates(form) => meaning.holds_ratios = form.holds_ratios(),
            Self::Raw(form) => meaning.holds_ratios = form.measure.is_ratio(),
            Self::Bearings(angle, _) => meaning.unit = Some(angle.unit),
            Self::Classes(form) => meaning.classes.clone_from(&form.names),
            Self::Parameters(form) => meaning.unit = meaning.unit.or(form.shown_unit),
            Self::Votes(_) | Self::Ballots(_) | Self::Given => {}
        }
    }
}
