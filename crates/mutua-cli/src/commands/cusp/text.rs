//! A cusp, for reading.

use std::io::{self, Write};

use mutua::symplectic::{BigInt, Cusp};

use mutua_study::format::rounding::significant;

/// The largest degree at which the readable output lists the matrices.
const MAX_SHOWN: usize = 4;

pub(super) fn describe(cusp: &Cusp, output: &mut dyn Write) -> io::Result<()> {
    let degree = cusp.polynomial().len() - 1;
    writeln!(
        output,
        "A bundle of tori T^{degree} over T^{} × ℝ, from the lattice ℤ[θ] where",
        degree - 1
    )?;
    writeln!(output, "  {} = 0", polynomial_text(cusp.polynomial()))?;
    if degree > MAX_SHOWN {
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
