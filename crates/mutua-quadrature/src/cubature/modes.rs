//! The maxima of a field itself.

use mutua_core::{Error, Result};
use mutua_numerics::Matrix;

use super::piece::{Density, Piece};
use super::{Cubature, newton, peaks};

/// A local maximum of a field.
#[derive(Debug, Clone, PartialEq)]
pub struct Mode {
    /// Where it is.
    pub point: Vec<f64>,
    /// The logarithm of the field there.
    pub ln_value: f64,
    /// The inverse of minus the Hessian of that logarithm, in the free coordinates of
    /// [`Space::point_at`](mutua_core::Space::point_at). A sphere's are taken about the axis on
    /// which the field is lowest, and an interval at whose end the mode lies is left out.
    pub covariance: Matrix,
}

impl Cubature<'_> {
    /// The local maxima of the field itself, whatever the volume, highest first. The field need not
    /// have a finite mass. A maximum may be at the finite end of an interval; each point of a finite
    /// set counts as one, and a long range of counts gives its highest.
    ///
    /// # Errors
    /// See [`Cubature`]; there is no mode if the field rises towards any other boundary, or is flat
    /// at its top.
    pub fn modes(&self) -> Result<Vec<Mode>> {
        let mut modes = Vec::new();
        for piece in self.pieces(Density::Plain)? {
            modes.extend(self.modes_on(&piece, &mut 0)?);
        }
        modes.sort_by(|a, b| b.ln_value.total_cmp(&a.ln_value));
        if modes.is_empty() { Err(peaks::nothing_found()) } else { Ok(modes) }
    }

    fn modes_on(&self, piece: &Piece<'_>, searches: &mut usize) -> Result<Vec<Mode>> {
        const MAX_SEARCHES: usize = 256;
        *searches += 1;
        let inner = peaks::survey(piece.clone(), &self.starts).and_then(|(piece, peaks)| {
            let polished = |peak| {
                let peak = newton::polish(&piece, peak)?;
                let covariance = piece.in_chart_order(&peak.covariance());
                Ok(Mode {
                    point: piece.point(peak.free.as_slice()),
                    ln_value: peak.ln_value,
                    covariance,
                })
            };
            peaks.into_iter().map(polished).collect()
        });
        let Err(failure) = inner else { return inner };
        let mut modes: Vec<Mode> = Vec::new();
        for face in piece.faces() {
            if *searches >= MAX_SEARCHES {
                return Err(failure);
            }
            for mode in self.modes_on(&face, searches).unwrap_or_default() {
                if self.falls_inward(piece, &mode)
                    && modes.iter().all(|known| known.point != mode.point)
                {
                    modes.push(mode);
                }
            }
        }
        match failure {
            _ if !modes.is_empty() => Ok(modes),
            Error::Divergent(_) => Err(Error::Undefined(
                "the field does not fall towards a boundary, so it has no mode".into(),
            )),
            _ => Err(failure),
        }
    }

    /// Whether the field is lower at every distance inward from a mode on the boundary of a piece.
    fn falls_inward(&self, piece: &Piece<'_>, mode: &Mode) -> bool {
        let free = piece.free(&mode.point);
        let inward = |depth: f64| {
            let moved: Vec<f64> =
                free.iter().map(|&x| if x.is_finite() { x } else { depth * x.signum() }).collect();
            self.field.ln_value(&piece.point(&moved))
        };
        let highest = mode.ln_value + 1e-12 * (1.0 + mode.ln_value.abs());
        inward(0.0) < mode.ln_value && !(-30..=30).any(|depth| inward(depth.into()) > highest)
    }
}
