//! Integrals up to any point, from the interpolants on the panels.

use std::collections::HashMap;

use mutua_core::{Error, Estimate, Result};
use mutua_numerics::bracketed_root;

use super::adaptive::Adaptive;
use super::{Domain, Integral};
use crate::rules::{PANEL, legendre};

/// The integral of a function up to any point, as a distribution function and its quantiles need.
///
/// Each answer is within the error of the [total](Self::total), so a far tail has few correct digits:
/// integrate over that tail itself to get more.
///
/// ```
/// use mutua_quadrature::Integral;
///
/// let decay = Integral::over(0.0, f64::INFINITY).cumulative(|x, values| {
///     values.iter_mut().zip(x).for_each(|(value, x)| *value = (-x).exp());
/// })?;
/// assert!((decay.quantile(0.5)? - 2_f64.ln()).abs() < 1e-10);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Cumulative {
    pieces: Vec<Piece>,
    total: Estimate,
}

/// A Legendre series on one panel.
#[derive(Debug, Clone)]
struct Piece {
    span: [f64; 2],
    coefficients: [f64; PANEL],
    /// The integrals over all the pieces below it, and above it.
    outside: [f64; 2],
}

impl Piece {
    fn half_width(&self) -> f64 {
        0.5 * self.span[1] - 0.5 * self.span[0]
    }

    fn mass(&self) -> f64 {
        2.0 * self.half_width() * self.coefficients[0]
    }

    /// Where `x` lies, from −1 to 1.
    fn place(&self, x: f64) -> f64 {
        ((x - self.span[0]) / self.half_width() - 1.0).clamp(-1.0, 1.0)
    }

    /// The integral from its lower edge to `x`, by `(2k + 1) ∫ Pₖ = Pₖ₊₁ − Pₖ₋₁`.
    fn mass_below(&self, x: f64) -> f64 {
        let t = self.place(x);
        let integrals =
            legendre(t).skip(2).zip(legendre(t)).map(|(next, previous)| next - previous);
        let terms = self.coefficients.iter().enumerate().skip(1).zip(integrals);
        let rest: f64 = terms.map(|((k, c), integral)| c * integral / (2 * k + 1) as f64).sum();
        self.half_width() * (self.coefficients[0] * (t + 1.0) + rest)
    }
}

impl Integral {
    /// Integrates as [`of_batch`](Self::of_batch) does, and keeps the integral up to every point.
    ///
    /// # Errors
    /// See [`Integral`]. [`Error::InvalidInput`] for a sum over counts.
    pub fn cumulative(&self, mut integrand: impl FnMut(&[f64], &mut [f64])) -> Result<Cumulative> {
        Cumulative::new(self, &mut integrand)
    }
}

impl Cumulative {
    fn new(integral: &Integral, integrand: &mut dyn FnMut(&[f64], &mut [f64])) -> Result<Self> {
        if integral.domain == Domain::Counts {
            return Err(Error::InvalidInput("a sum over counts has no interpolant".into()));
        }
        let key = |anchor: f64, span: [f64; 2]| [anchor, span[0], span[1]].map(f64::to_bits);
        let mut series = HashMap::new();
        let mut adaptive = Adaptive::new(integral, 1);
        adaptive.run(&mut |x, panels, values| {
            integrand(x, values);
            for (panel, values) in panels.iter().zip(values.chunks(PANEL)) {
                let coefficients = (panel.rule().to_legendre.each_ref())
                    .map(|row| row.iter().zip(values).map(|(weight, value)| weight * value).sum());
                series.insert(key(panel.anchor, panel.span), coefficients);
            }
        })?;
        let mut pieces: Vec<Piece> = (adaptive.panels.iter())
            .map(|panel| Piece {
                span: panel.span.map(|offset| panel.anchor + offset),
                coefficients: series[&key(panel.anchor, panel.span)],
                outside: [0.0; 2],
            })
            .collect();
        pieces.sort_by(|a, b| a.span[0].total_cmp(&b.span[0]));
        for below in 1..pieces.len() {
            let above = pieces.len() - 1 - below;
            pieces[below].outside[0] = pieces[below - 1].outside[0] + pieces[below - 1].mass();
            pieces[above].outside[1] = pieces[above + 1].outside[1] + pieces[above + 1].mass();
        }
        Ok(Self { pieces, total: adaptive.estimate(0) })
    }

    /// The integral over the whole range.
    pub fn total(&self) -> Estimate {
        self.total
    }

    /// The last piece that starts below `x`, or else the first.
    fn piece_at(&self, x: f64) -> Option<&Piece> {
        self.pieces.get(self.pieces.partition_point(|piece| piece.span[0] < x).saturating_sub(1))
    }

    /// The integral from the lower end to `x`.
    pub fn below(&self, x: f64) -> Estimate {
        let value = self.piece_at(x).map_or(0.0, |piece| piece.outside[0] + piece.mass_below(x));
        Estimate { value, ..self.total }
    }

    /// The integral from `x` to the upper end.
    pub fn above(&self, x: f64) -> Estimate {
        let above = |piece: &Piece| piece.outside[1] + (piece.mass() - piece.mass_below(x));
        Estimate { value: self.piece_at(x).map_or(0.0, above), ..self.total }
    }

    /// The interpolant of the integrand at `x`; zero outside the part of the range that has mass.
    pub fn integrand(&self, x: f64) -> f64 {
        let piece = self.piece_at(x).filter(|piece| piece.span[0] <= x && x <= piece.span[1]);
        piece.map_or(0.0, |piece| {
            piece.coefficients.iter().zip(legendre(piece.place(x))).map(|(c, p)| c * p).sum()
        })
    }

    /// The point below which lies this share of the integral of a function that is nowhere negative.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless `share` is between 0 and 1, and [`Error::Undefined`] if it
    /// is nearer to either than the error of the total.
    pub fn quantile(&self, share: f64) -> Result<f64> {
        if !(0.0..=1.0).contains(&share) {
            return Err(Error::invalid_parameter("share", "between 0 and 1", share));
        }
        if share.min(1.0 - share) * self.total.value <= self.total.error {
            return Err(Error::Undefined(format!(
                "the quantile at {share:?} lies in a tail that holds less than the integral's error"
            )));
        }
        let target = share * self.total.value;
        let piece =
            &self.pieces[self.pieces.partition_point(|piece| piece.outside[0] < target) - 1];
        let shortfall = |x: f64| piece.outside[0] + piece.mass_below(x) - target;
        let root = bracketed_root(shortfall, piece.span[0], piece.span[1], 0.0);
        // With no change of sign, rounding has put the target just past this piece.
        Ok(root.map_or(piece.span[1], |root| root.value))
    }
}
