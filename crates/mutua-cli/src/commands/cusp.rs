//! `mutua cusp`.

use std::io::{self, Write};
use std::str::FromStr;

use kuva::prelude::Layout;
use mutua::symplectic::{BigInt, Cusp};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};
use crate::plot::{self, Panel, PlotFile};
use crate::rounding::significant;

/// The largest degree at which the readable output lists the matrices.
const LARGEST_SHOWN: usize = 4;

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
    let cusp = invocation.timed(Phase::Compute, || build(arguments))?;
    if let Some(file) = &arguments.plot {
        invocation.timed(Phase::Write, || file.save(vec![fibre(&cusp)?, base(&cusp)]))?;
    }
    let matrices = cusp.monodromies().iter();
    let answer = Answer {
        polynomial: Integers(cusp.polynomial()),
        scalings: cusp.bundle().scalings(),
        monodromies: matrices.map(|rows| rows.iter().map(|row| Integers(row)).collect()).collect(),
        lattice: cusp.lattice(),
    };
    invocation.answer(&answer, |output| describe(&cusp, output))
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

fn describe(cusp: &Cusp, output: &mut dyn Write) -> io::Result<()> {
    let degree = cusp.polynomial().len() - 1;
    writeln!(
        output,
        "A bundle of tori T^{degree} over T^{} × ℝ, from the lattice ℤ[θ] where",
        degree - 1
    )?;
    writeln!(output, "  {} = 0", polynomial_text(cusp.polynomial()))?;
    if degree > LARGEST_SHOWN {
        return writeln!(
            output,
            "--json prints its {} scalings, their matrices and the lattice.",
            degree - 1
        );
    }
    let number = |value: &f64| significant(*value, 6);
    for (k, (zeta, matrix)) in (1..).zip(cusp.bundle().scalings().iter().zip(cusp.monodromies())) {
        let zeta: Vec<_> = zeta.iter().map(number).collect();
        writeln!(output, "\nscaling {k}: ({}), with the matrix", zeta.join(", "))?;
        write_matrix(output, matrix, BigInt::to_string)?;
    }
    writeln!(output, "\nlattice basis, as columns:")?;
    write_matrix(output, &cusp.lattice(), number)
}

/// A monic polynomial, highest power first.
fn polynomial_text(coefficients: &[BigInt]) -> String {
    let term = |(power, coefficient): (usize, &BigInt)| {
        let sign = if *coefficient < BigInt::ZERO { " − " } else { " + " };
        let size = coefficient.magnitude().to_string();
        let size = if size == "1" && power > 0 { "" } else { &size };
        match power {
            0 => format!("{sign}{size}"),
            1 => format!("{sign}{size}θ"),
            _ => format!("{sign}{size}θ^{power}"),
        }
    };
    let terms = coefficients.iter().enumerate().rev().filter(|(_, term)| **term != BigInt::ZERO);
    terms.map(term).collect::<String>().trim_start_matches(" + ").into()
}

fn write_matrix<T>(
    output: &mut dyn Write,
    rows: &[Vec<T>],
    text: impl Fn(&T) -> String,
) -> io::Result<()> {
    let width = rows.iter().flatten().map(|entry| text(entry).len()).max().unwrap_or(0) + 2;
    rows.iter().try_for_each(|row| {
        row.iter().try_for_each(|entry| write!(output, "{:>width$}", text(entry)))?;
        writeln!(output)
    })
}

/// The plane `(m, M)`: the lattice, one cell, and the orbit of the lattice point 1.
fn fibre(cusp: &Cusp) -> Result<Panel> {
    let reach = 5.0 * cusp.lattice().concat().iter().fold(0.0, |most, entry| entry.abs().max(most));
    let is_visible = |&(x, y): &(f64, f64)| x.abs().max(y.abs()) <= reach;
    let vertex = |steps: [i64; 2]| {
        cusp.translation(&steps)?.at(&[0.0, 1.0, 0.0, 1.0]).map(|point| (point[0], point[2]))
    };
    let grid = (-20..=20).flat_map(|i| (-5..=5).map(move |j| vertex([i, j])));
    let lattice = grid.collect::<mutua::Result<Vec<_>>>()?.into_iter().filter(is_visible);
    let cell = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]].into_iter().map(vertex);
    let zeta = &cusp.bundle().scalings()[0];
    let orbit = (-4..=4).map(|k| (zeta[0].powi(k), zeta[1].powi(k))).filter(is_visible);
    let hyperbola = (-50..=50).map(|k| reach.powf(f64::from(k) / 50.0)).map(|m| (m, m.recip()));
    let plots = vec![
        plot::dots(lattice, plot::GREY).with_size(3.0).with_legend("lattice").into(),
        plot::line(cell.collect::<mutua::Result<Vec<_>>>()?, plot::BLUE)
            .with_legend("one cell")
            .into(),
        plot::line(hyperbola, plot::ORANGE).with_legend("mM = 1").into(),
        plot::dots(orbit, plot::VERMILION).with_size(6.0).with_legend("orbit of 1").into(),
    ];
    Ok(Panel::new("Fibre: the scaling preserves the lattice", ["m", "M"], plots)
        .with_layout(Layout::with_equal_aspect))
}

/// The plane `(ln s, ln S)`, whose level sets of `H` the scaling rolls up.
fn base(cusp: &Cusp) -> Panel {
    let zeta = &cusp.bundle().scalings()[0];
    let place = |k: f64| (k * zeta[0].ln(), k * zeta[1].ln());
    let orbit = [-2.0, -1.0, 0.0, 1.0, 2.0].map(place);
    let plots = vec![
        plot::line([-2.5, 2.5].map(place), plot::ORANGE).with_legend("N: sS = 1").into(),
        plot::line([0.0, 1.0].map(place), plot::BLUE)
            .with_stroke_width(4.0)
            .with_legend("one turn")
            .into(),
        plot::dots(orbit, plot::VERMILION).with_size(6.0).with_legend("orbit of 1").into(),
    ];
    Panel::new("Base: the scaling rolls it into a cylinder", ["ln s", "ln S"], plots)
        .with_layout(Layout::with_equal_aspect)
}
