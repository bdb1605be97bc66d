//! The forms in which a row of numbers can write a distribution.

mod classes;
mod estimates;
mod parameters;

use mutua_densities::{Distribution, FamilyName};

pub use self::classes::Classes;
pub use self::estimates::Estimates;
pub use self::parameters::Parameters;
use super::batch::Data;
use super::header::Header;
use super::names::{self, listed};
use super::options::{Options, Unit};
use crate::failure::{Failure, Result};

#[derive(Debug)]
pub enum Form {
    Estimates(Estimates),
    /// Angles whose concentration is common, and fixed if it is given.
    Bearings {
        column: usize,
        unit: Unit,
        concentration: Option<f64>,
    },
    Classes(Classes),
    /// One vote in each row: the name of a class.
    Votes {
        column: usize,
    },
    Parameters(Parameters),
}

/// What is wrong with a row.
#[derive(Debug, Clone)]
pub struct Flaw {
    pub column: Option<usize>,
    pub cause: String,
}

impl Flaw {
    #[cold]
    fn out_of_range(column: usize, value: f64, requirement: &str) -> Self {
        Self { column: Some(column), cause: format!("it must be {requirement}, but is {value:?}") }
    }

    pub fn unless_non_negative(column: usize, value: f64) -> Result<f64, Self> {
        if value >= 0.0 {
            Ok(value)
        } else {
            Err(Self::out_of_range(column, value, "zero or positive"))
        }
    }
}

impl From<mutua_core::Error> for Flaw {
    fn from(error: mutua_core::Error) -> Self {
        Self { column: None, cause: error.to_string() }
    }
}

/// A family whose columns are all there.
pub struct Fit {
    pub family: &'static str,
    /// The columns of numbers that it reads.
    pub columns: Vec<usize>,
    /// A table can fit and still be ambiguous.
    pub form: Result<Form>,
}

/// The column or columns that a family needs and the table lacks.
type Lack = String;

impl Fit {
    /// The fit of the stated family, or else of the one that explains the most columns.
    /// `angles` are the coordinates of a track that wrap, from 0.
    pub fn choose(header: &Header, options: &Options, angles: &[usize]) -> Result<Self> {
        let fit = |family: &FamilyName| match family.name {
            "normal" => estimates::fit(header, options),
            "von_mises" => bearings(family, header, options),
            "categorical" => classes::fit(header, options),
            _ => parameters::fit(family, header, options, angles),
        };
        let columns = listed(&header.names);
        if let Some(name) = options.stated_family() {
            return fit(FamilyName::find(name)?).map_err(|lack| {
                Failure::BadInput(format!(
                    "{name} rows need {lack}, but the columns are {columns}; --column NAME=COLUMN reads one under another name"
                ))
            });
        }
        let mut fits: Vec<_> =
            Distribution::families().iter().filter_map(|family| fit(family).ok()).collect();
        let most = fits.iter().map(|fit| fit.columns.len()).max();
        fits.retain(|fit| Some(fit.columns.len()) == most);
        if fits.len() > 1 {
            let families = listed(fits.iter().map(|fit| fit.family));
            return Err(Failure::BadInput(format!(
                "the columns {columns} fit the families {families}; choose with --family"
            )));
        }
        fits.pop().ok_or_else(|| {
            Failure::BadInput(format!(
                "no family fits the columns {columns}\n  \
                 estimates need `mean` with `sd`, `se`, `variance`, or `lower` and `upper`\n  \
                 tracks need `mean_1`, `mean_2`, … with `cov_1_1`, `cov_1_2`, …\n  \
                 bearings need `angle`, and soft labels need --family categorical\n  \
                 --column mean=effect reads a column under another name\n  \
                 fields are parted by commas, semicolons or tabs"
            ))
        })
    }
}

fn bearings(family: &FamilyName, header: &Header, options: &Options) -> Result<Fit, Lack> {
    let Some(column) = header.find(names::ANGLE) else {
        return parameters::fit(family, header, options, &[]).map_err(|_| "`angle`".into());
    };
    if header.find(&["concentration"]).is_some() {
        return parameters::fit(family, header, options, &[]);
    }
    let concentration = options.concentration;
    let form = options.stated_unit().map(|unit| Form::Bearings { column, unit, concentration });
    Ok(Fit { family: family.name, columns: vec![column], form })
}

impl Form {
    /// Where rows of this form are gathered.
    pub fn no_data(&self) -> Data {
        match *self {
            Self::Estimates(_) => Data::Estimates { means: Vec::new(), sds: Vec::new() },
            Self::Bearings { concentration, .. } => {
                Data::Bearings { angles: Vec::new(), concentration }
            }
            _ => Data::Members(Vec::new()),
        }
    }

    /// Adds to `data` what the `row` of numbers writes; its entries are in the table's columns.
    #[inline(always)]
    pub fn push(&self, row: &[f64], data: &mut Data) -> Result<(), Flaw> {
        match (self, data) {
            (Self::Estimates(form), Data::Estimates { means, sds }) => {
                let (mean, sd) = form.mean_and_sd(row)?;
                means.push(mean);
                sds.push(sd);
            }
            (Self::Bearings { column, unit, .. }, Data::Bearings { angles, .. }) => {
                angles.push(unit.to_radians(row[*column]));
            }
            (Self::Classes(form), Data::Members(members)) => members.push(form.member(row)?),
            (Self::Parameters(form), Data::Members(members)) => members.push(form.member(row)?),
            // A vote is text, and becomes a distribution once every class is known.
            _ => {}
        }
        Ok(())
    }

    pub fn holds_ratios(&self) -> bool {
        matches!(self, Self::Estimates(form) if form.holds_ratios())
    }
}
