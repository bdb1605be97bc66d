//! Integrals of a positive function over a space of any dimension.

mod factor;
mod frame;
mod frontier;
mod gauss;
mod importance;
mod iterated;
mod lattice;
mod law;
mod marginal;
mod modes;
mod nested;
mod newton;
mod peaks;
mod piece;
mod product;
mod sampled;
mod sinc;
mod summary;
mod tails;
mod tile;
mod totals;

use mutua_core::{Error, Estimate, Field, Points, Result, Space, Tolerance, parallel};

pub use self::importance::Proposal;
pub use self::law::MarginalLaw;
pub use self::marginal::Marginal;
pub use self::modes::Mode;
use self::peaks::Surveyed;
use self::piece::{Density, Piece};
pub use self::summary::{Quantity, Spread, Summary};
pub use self::tails::Tail;
use self::totals::{Job, Totals};
use crate::cube::Functions;
use crate::{Sobol, UnitCube};

/// The mass and the expectations of a [`Field`] on a [`Space`], against its coordinate volume.
///
/// On each connected part of the space it finds the peaks of the density in free coordinates, and
/// whitens by the curvature at each, so the cost does not depend on how narrow they are. Up to
/// five dimensions it then spreads a trapezoid lattice outward until the terms vanish; its steps
/// widen with distance, to follow heavy tails. A field with kinks or jumps falls back on iterated
/// adaptive rules up to two dimensions. Everything else is sampled by randomised quasi-Monte Carlo.
///
/// Mass that lies beyond a valley deeper than the tolerance is found only if a scattered search
/// happens on it, or if it is named with [`start`](Self::start).
///
/// # Errors
/// - [`Error::Divergent`] if the field rises, or fails to fall, towards a boundary or infinity.
/// - [`Error::NotConverged`] if the search for a mode fails.
/// - [`Error::ToleranceMissed`] at the [limit](Self::MAX_EVALUATIONS) on work.
/// - [`Error::NotFinite`] if the field is NaN where it has mass.
/// - [`Error::Undefined`] if it is zero wherever it was tried.
/// - [`Error::InvalidInput`] or [`Error::LimitExceeded`] for a malformed or oversized space or start.
///
/// ```
/// use mutua_core::{LnFn, Space};
/// use mutua_quadrature::Cubature;
///
/// // A Dirichlet(2, 3, 5) density without its constant.
/// let field = LnFn(|p: &[f64]| p[0].ln() + 2.0 * p[1].ln() + 4.0 * p[2].ln());
/// let moments = Cubature::new(&Space::Simplex { classes: 3 }, &field).moments()?;
/// assert!((moments.means[1].clone()?.value - 0.3).abs() < 1e-8);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Cubature<'a> {
    space: &'a Space,
    field: &'a dyn Field,
    starts: Vec<Vec<f64>>,
    tolerance: Option<Tolerance>,
    seed: u64,
    is_smooth: bool,
    marks: Option<Marks>,
    proposal: Option<&'a dyn Proposal>,
    /// The most points, where a smaller error is not worth more.
    budget: Option<usize>,
}

/// Places along one entry where the field needs care.
#[derive(Clone)]
struct Marks {
    entry: usize,
    landmarks: Vec<f64>,
    kinks: Vec<f64>,
}

/// The mass of a field, and the means of some functions under it.
#[derive(Debug, Clone, PartialEq)]
pub struct Expectations {
    /// The logarithm of the integral of the field.
    pub ln_mass: Estimate,
    /// Each function's mean, or why it has none.
    pub means: Vec<Result<Estimate>>,
}

/// The mass of a field, and the mean and variance under it of each entry of a point.
#[derive(Debug, Clone, PartialEq)]
pub struct Moments {
    /// The logarithm of the integral of the field.
    pub ln_mass: Estimate,
    /// Each entry's mean, or why it has none. An angle is taken within half a turn of the mode.
    pub means: Vec<Result<Estimate>>,
    /// Each entry's variance, or why it has none.
    pub variances: Vec<Result<Estimate>>,
}

/// The most dimensions for a lattice.
const MAX_AXES: usize = 5;

impl<'a> Cubature<'a> {
    /// The most points in the lattices about one peak. Where they fail, the fallback may take as many
    /// again. A space may have 2²⁰ connected parts.
    pub const MAX_EVALUATIONS: usize = 1 << 26;
    /// The most dimensions.
    pub const MAX_DIMENSIONS: usize = 256;
    /// The relative tolerance up to five dimensions, unless another is set. Beyond, it is
    /// [that of quasi-Monte Carlo](UnitCube::DEFAULT_TOLERANCE).
    pub const DEFAULT_TOLERANCE: f64 = 1e-8;

    /// Integrals of `field` over `space`.
    pub fn new(space: &'a Space, field: &'a dyn Field) -> Self {
        let starts = Vec::new();
        Self {
            space,
            field,
            starts,
            tolerance: None,
            seed: 0,
            is_smooth: false,
            marks: None,
            proposal: None,
            budget: None,
        }
    }

    /// Names a point from which to search for a mode. Call it once for each mode: given any start,
    /// no scattered search is made.
    pub fn start(mut self, point: &[f64]) -> Self {
        self.starts.push(point.to_vec());
        self
    }

    /// Sets the error accepted: relative to the mass, and for the mean of `g` to the mean of `|g|`.
    pub fn with_tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Promises that the field and the functions are analytic. The error of a lattice is then
    /// extrapolated from how fast it converges, which takes two to four times fewer points,
    /// and Gauss rules take fewer still on a nearly normal peak, or a wide one on a bounded space.
    /// Otherwise the error allows for a faint kink or jump, though beyond two dimensions one may by
    /// chance go unseen.
    pub fn smooth(self) -> Self {
        Self { is_smooth: true, ..self }
    }

    /// For [`summaries`](Self::summaries) and [`tails`](Self::tails), names values of one `entry`,
    /// which ranges over the whole line: `landmarks` where the field may have a narrow peak, and `kinks`.
    pub fn with_marks(self, entry: usize, landmarks: Vec<f64>, mut kinks: Vec<f64>) -> Self {
        kinks.sort_by(f64::total_cmp);
        kinks.dedup();
        Self { marks: Some(Marks { entry, landmarks, kinks }), ..self }
    }

    /// Makes [`summaries`](Self::summaries) sample from this `proposal`, unless a tolerance is set
    /// that a lattice may meet. There must be a [start](Self::start).
    pub fn with_proposal(self, proposal: &'a dyn Proposal) -> Self {
        Self { proposal: Some(proposal), ..self }
    }

    /// Says that a smaller error is not worth much more than this many `points`.
    pub fn with_budget(self, points: usize) -> Self {
        Self { budget: Some(points), ..self }
    }

    /// Sets the seed for quasi-Monte Carlo; the default is 0.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The logarithm of the integral of the field.
    ///
    /// # Errors
    /// See [`Cubature`].
    pub fn ln_mass(&self) -> Result<Estimate> {
        Ok(self.expectations(0, |_, _| ())?.ln_mass)
    }

    /// The mass, and the means of `count` functions. Function `k` at point `i` goes in
    /// `values[k * points.count() + i]`.
    ///
    /// # Errors
    /// See [`Cubature`], for the mass. Each mean fails on its own.
    pub fn expectations(
        &self,
        count: usize,
        functions: impl Fn(Points<'_>, &mut [f64]) + Sync,
    ) -> Result<Expectations> {
        self.integrate(&self.survey()?, count, &functions)
    }

    /// The mass, and the mean and variance of each entry of a point.
    ///
    /// # Errors
    /// See [`Cubature`], for the mass. Each moment fails on its own.
    pub fn moments(&self) -> Result<Moments> {
        let survey = self.survey()?;
        // Moments about the highest peak do not cancel, however far it is from zero.
        let (piece, centre) = peaks::highest(&survey);
        let angles = piece.angle_entries();
        let about_centre = |points: Points<'_>, values: &mut [f64]| {
            let (offsets, squares) = values.split_at_mut(values.len() / 2);
            let rows = offsets.chunks_mut(points.count()).zip(squares.chunks_mut(points.count()));
            for (entry, (offsets, squares)) in rows.enumerate() {
                let (origin, is_angle) = (centre[entry], angles.contains(&entry));
                for ((offset, square), x) in
                    offsets.iter_mut().zip(squares).zip(points.coordinate(entry))
                {
                    *offset =
                        if is_angle { mutua_core::wrap_angle(x - origin) } else { x - origin };
                    *square = *offset * *offset;
                }
            }
        };
        let Expectations { ln_mass, means } =
            self.integrate(&survey, 2 * centre.len(), &about_centre)?;
        let (offsets, squares) = means.split_at(centre.len());
        let mean = |(offset, centre): (&Result<Estimate>, &f64)| match offset.clone() {
            Ok(Estimate { value, error, method }) => Ok(Estimate {
                value: centre + value,
                error: error + f64::EPSILON * centre.abs(),
                method,
            }),
            Err(Error::ToleranceMissed { value, error }) => {
                Err(Error::ToleranceMissed { value: centre + value, error })
            }
            failure => failure,
        };
        let variance = |(offset, square): (&Result<Estimate>, &Result<Estimate>)| {
            let (square, offset) = (square.clone()?, offset.clone()?);
            let error = square.error + offset.error * (2.0 * offset.value.abs() + offset.error);
            Ok(Estimate { value: (square.value - offset.value.powi(2)).max(0.0), error, ..square })
        };
        Ok(Moments {
            ln_mass,
            means: offsets.iter().zip(&centre).map(mean).collect(),
            variances: offsets.iter().zip(squares).map(variance).collect(),
        })
    }

    /// An importance sample of about `count` points, with weights that sum to 1. A point of a
    /// discrete space appears once, with its probability.
    ///
    /// # Errors
    /// See [`Cubature`], but the field's mass is not checked: ask for [`ln_mass`](Self::ln_mass) first.
    pub fn weighted_points(&self, count: usize) -> Result<Vec<(Vec<f64>, f64)>> {
        Error::check_limit("the number of points", count, Self::MAX_EVALUATIONS)?;
        let job = self.job(0, &|_, _| (), self.tolerance_or_default()?);
        let survey = peaks::list_long_sums(self.survey()?, &job)?;
        importance::Sampler::new(&survey, self.seed).draw(
            count,
            Sobol::new(self.seed),
            &<[f64]>::to_vec,
        )
    }

    fn pieces(&self, density: Density) -> Result<Vec<Piece<'a>>> {
        Error::check_limit("the dimension", self.space.dimension(), Self::MAX_DIMENSIONS)?;
        let width = self.space.width();
        if let Some(start) = self.starts.iter().find(|start| start.len() != width) {
            let found = start.len();
            return Err(Error::InvalidInput(format!(
                "a start has {found} entries, but a point has {width}"
            )));
        }
        Piece::all(self.space, self.field, density)
    }

    /// The connected parts of the space that have mass, each with its peaks.
    fn survey(&self) -> Result<Vec<Surveyed<'a>>> {
        let pieces = self.pieces(Density::InChart)?;
        let surveyed = parallel::map_indices(pieces.len(), |index| {
            peaks::survey(pieces[index].clone(), &self.starts)
        });
        let mut survey = surveyed.into_iter().collect::<Result<Vec<_>>>()?;
        survey.retain(|(_, peaks)| !peaks.is_empty());
        if survey.is_empty() { Err(peaks::nothing_found()) } else { Ok(survey) }
    }

    /// The one piece of a connected and continuous space, with at least one peak. A start from which
    /// none is found, as on a shelf or below a spike, stands in for one.
    fn lenient_survey(&self) -> Result<Surveyed<'a>> {
        self.marks.iter().try_for_each(|marks| self.check_entry(marks.entry))?;
        if !self.space.has_chart() {
            return Err(Error::InvalidInput(format!(
                "{} is not connected and continuous",
                self.space
            )));
        }
        peaks::at_start(self.pieces(Density::InChart)?.swap_remove(0), &self.starts)
            .map(peaks::above_starts)
    }

    fn check_entry(&self, entry: usize) -> Result<()> {
        Error::check_limit(
            "the number of the entry, from 1,",
            entry.saturating_add(1),
            self.space.width(),
        )
    }

    fn tolerance_or_default(&self) -> Result<Tolerance> {
        let default = match self.space.dimension() {
            0..=MAX_AXES => Self::DEFAULT_TOLERANCE,
            _ => UnitCube::DEFAULT_TOLERANCE,
        };
        self.tolerance.map_or(Tolerance::new(default), Ok)
    }

    fn job<'f>(&self, count: usize, functions: &'f Functions<'f>, tolerance: Tolerance) -> Job<'f> {
        // A mean has the errors of two integrals.
        let tolerance = 0.5 * tolerance.relative();
        Job {
            count,
            functions,
            tolerance,
            seed: self.seed,
            is_smooth: self.is_smooth,
            keeps_profiles: false,
            budget: self.budget,
        }
    }

    fn integrate(
        &self,
        survey: &[Surveyed<'_>],
        count: usize,
        functions: &Functions<'_>,
    ) -> Result<Expectations> {
        let tolerance = self.tolerance_or_default()?;
        let job = self.job(count, functions, tolerance);
        let all_totals = parallel::map_indices(survey.len(), |index| {
            job.over(&survey[index].0, &survey[index].1)
        });
        Totals::sum(all_totals.into_iter().collect::<Result<_>>()?).judge(tolerance)
    }
}
