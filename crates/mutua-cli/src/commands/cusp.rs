//! `mutua cusp`.

mod picture;
mod text;

use std::str::FromStr;

use mutua::symplectic::{BigInt, Cusp};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};
use crate::plot::PlotFile;

/// Build a Hilbert modular cusp for N-variate normals, in exact integers
///
/// It prints the polynomial of a totally real field of degree 2N, the 2N−1 scalings ζ(k), their
/// integer matrices Aₖ, and the lattice basis B, with diag(ζ(k)) B = B Aₖ.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  mutua cusp 2\n  mutua cusp 1 --polynomial -1,-1,1 --unit 1,1 --plot cusp.svg"
)]
pub(crate) struct Arguments {
    /// The number of variables, from 1 to 32
    #[arg(value_name = "N", allow_negative_numbers = true)]
    variables: usize,
    /// Your own monic polynomial of degree 2N, constant term first
    #[arg(long, value_name = "C0,C1,…", allow_hyphen_values = true, requires = "units")]
    polynomial: Option<Coefficients>,
    /// A totally positive unit, as a polynomial in the root; give 2N−1 of them
    #[arg(
        long = "unit",
        value_name = "C0,C1,…",
        allow_hyphen_values = true,
        requires = "polynomial"
    )]
    units: Vec<Coefficients>,
    /// Draw the lattice and an orbit, for N = 1 (.svg or .png)
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PlotFile>,
}

/// Integers between commas, with or without the brackets that the JSON output has.
#[derive(Debug, Clone)]
struct Coefficients(Vec<BigInt>);

impl FromStr for Coefficients {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let integer = |entry: &str| {
            entry
                .trim()
                .replace('−', "-")
                .parse()
                .map_err(|_| format!("`{}` is not an integer", entry.trim()))
        };
        text.trim()
            .trim_matches(['[', ']'])
            .split(',')
            .map(integer)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// A list of integers of any size, written as JSON numbers.
struct Integers<'a>(&'a [BigInt]);

impl Serialize for Integers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let digits: Vec<_> = self.0.iter().map(BigInt::to_string).collect();
        let list = RawValue::from_string(format!("[{}]", digits.join(",")));
        list.map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    polynomial: Integers<'a>,
    scalings: &'a [Vec<f64>],
    monodromies: Vec<Vec<Integers<'a>>>,
    lattice: Vec<Vec<f64>>,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    if arguments.plot.is_some() && arguments.variables != 1 {
        return Err(Failure::BadInput("--plot needs N = 1, whose lattice lies in a plane".into()));
    }
    crate::files::check_outputs([], arguments.plot.as_ref().map(PlotFile::path))?;
    let cusp = invocation.timed(Phase::Compute, || build(arguments))?;
    if let Some(file) = &arguments.plot {
        invocation.timed(Phase::Write, || file.save(picture::panels(&cusp)?))?;
    }
    let matrices = cusp.monodromies().iter();
    let answer = Answer {
        polynomial: Integers(cusp.polynomial()),
        scalings: cusp.bundle().scalings(),
        monodromies: matrices.map(|rows| rows.iter().map(|row| Integers(row)).collect()).collect(),
        lattice: cusp.lattice(),
    };
    invocation.answer(&answer, |output| text::describe(&cusp, output))
}

fn build(arguments: &Arguments) -> Result<Cusp> {
    let Some(Coefficients(polynomial)) = &arguments.polynomial else {
        return Ok(Cusp::new(arguments.variables)?);
    };
    let degree = polynomial.len() - 1;
    if Some(degree) != arguments.variables.checked_mul(2) {
        return Err(Failure::BadInput(format!(
            "the polynomial has degree {degree}, which is not twice N = {}",
            arguments.variables
        )));
    }
    let units: Vec<_> = arguments.units.iter().map(|unit| unit.0.clone()).collect();
    Ok(Cusp::from_units(polynomial, &units)?)
}
