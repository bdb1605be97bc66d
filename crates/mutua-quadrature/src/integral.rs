//! Integrals and sums in one dimension.

mod adaptive;
mod counts;
mod cumulative;
mod logarithms;
mod mesh;
mod panel;
mod smooth;

use mutua_core::{Error, Estimate, Points, Result, Space, Tolerance, parallel};
use mutua_numerics::Formula;
use smallvec::SmallVec;

use self::adaptive::Adaptive;
pub use self::cumulative::Cumulative;
use self::panel::Panel;
use crate::rules::PANEL;

/// An integral over an interval or the circle, or a sum over counts, waiting for its integrand.
///
/// The range is cut into panels of 32 Gauss-type nodes. Those with the largest errors are split, and
/// infinite tails are followed outward until they vanish. The ends and the
/// [break points](Self::break_at) are never evaluated, so the integrand may be singular there.
///
/// No rule sees a peak that lies between all its nodes: name each narrow one with
/// [`around`](Self::around). Nothing is extrapolated past the range of `f64`: at the default tolerance
/// a tail must fall as fast as `x^−1.08`, and a singularity at zero be no worse than `x^−0.96`. One
/// at any other end may need [`of_distances`](Self::of_distances).
///
/// # Errors
/// Every way of integrating fails with
/// - [`Error::ToleranceMissed`] if rounding, or the [limit](Self::MAX_EVALUATIONS) on work, keeps
///   the error above the tolerance;
/// - [`Error::Divergent`] if a tail or a singularity holds no less at each step towards it;
/// - [`Error::NotFinite`] if the integrand is NaN or infinite at a node;
/// - [`Error::InvalidParameter`] if the ends are out of order, or a hint is not finite.
///
/// ```
/// use mutua_quadrature::Integral;
///
/// let basel = Integral::counts(1.0, f64::INFINITY).of(|k| k.powi(-2))?;
/// assert!((basel.value - std::f64::consts::PI.powi(2) / 6.0).abs() < 1e-10);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Integral {
    domain: Domain,
    low: f64,
    high: f64,
    hints: SmallVec<[Hint; 2]>,
    breaks: Vec<f64>,
    tolerance: Tolerance,
    size: Size,
    is_smooth: bool,
    is_closed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Domain {
    Interval,
    Circle,
    Counts,
}

#[derive(Debug, Clone, Copy)]
struct Hint {
    centre: f64,
    scale: f64,
}

/// What a relative tolerance is a fraction of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Size {
    /// `|∫ f|`.
    #[default]
    Value,
    /// `∫ |f|`, for an integral that may cancel to zero.
    Magnitude,
    /// The largest `∫ |fₖ|` among several integrands, some of which may be only rounding noise.
    Largest,
}

/// A batch of nodes with their distances to the ends, which stay exact where `x` rounds to an end.
#[derive(Debug, Clone, Copy)]
pub struct Distances<'a> {
    /// The nodes.
    pub x: &'a [f64],
    /// `x − low`.
    pub from_low: &'a [f64],
    /// `high − x`.
    pub to_high: &'a [f64],
}

/// Writes each function's values at the nodes, which fill the given panels in order.
type Integrand<'a> = dyn FnMut(&[f64], &[Panel], &mut [f64]) + 'a;

impl Integral {
    /// The most nodes at which one integral evaluates its integrand, beyond those that its hints and
    /// break points call for.
    pub const MAX_EVALUATIONS: usize = 1 << 21;

    /// The integral from `low` to `high`. Either may be infinite.
    #[inline]
    pub fn over(low: f64, high: f64) -> Self {
        Self {
            domain: Domain::Interval,
            low,
            high,
            hints: SmallVec::new(),
            breaks: Vec::new(),
            tolerance: Tolerance::DEFAULT,
            size: Size::Value,
            is_smooth: false,
            is_closed: false,
        }
    }

    /// The integral over the whole line.
    #[inline]
    pub fn line() -> Self {
        Self::over(f64::NEG_INFINITY, f64::INFINITY)
    }

    /// The integral of a function of period 2π over one turn, centred on the first hint.
    pub fn circle() -> Self {
        Self { domain: Domain::Circle, ..Self::line() }
    }

    /// The sum over the whole numbers from `low` to `high`. Either may be infinite.
    ///
    /// Short runs are added term by term. A long run on which the terms vary slowly is summed from a
    /// few hundred of them, so the cost does not grow with the width.
    pub fn counts(low: f64, high: f64) -> Self {
        Self { domain: Domain::Counts, ..Self::over(low.ceil(), high.floor()) }
    }

    /// The integral or sum over a space whose points are single numbers.
    ///
    /// # Errors
    /// [`Error::InvalidInput`] for any other space.
    pub fn on(space: &Space) -> Result<Self> {
        match *space {
            Space::Interval { low, high } => Ok(Self::over(low, high)),
            Space::Circle => Ok(Self::circle()),
            Space::Counts { low, high } => Ok(Self::counts(low, high)),
            Space::Finite { size } => Ok(Self::counts(0.0, size as f64 - 1.0)),
            _ => Err(Error::InvalidInput(format!("the points of {space} are not single numbers"))),
        }
    }

    /// Says that the integrand has mass, or changes, within about `scale` of `centre`. Call it once
    /// for each such place, such as each component of a mixture.
    #[inline]
    pub fn around(mut self, centre: f64, scale: f64) -> Self {
        self.hints.push(Hint { centre, scale });
        self
    }

    /// Says that the integrand has a kink, a jump or a singularity at `x`. A point outside the range
    /// is ignored.
    pub fn break_at(mut self, x: f64) -> Self {
        self.breaks.push(x);
        self
    }

    /// Promises that the integrand is analytic between its break points, which makes it two to five
    /// times quicker. The error is then extrapolated from how fast the rule converges, where otherwise
    /// it allows for a faint kink or jump anywhere.
    ///
    /// On the whole line with one or two hints, one function is first tried by trapezoid rules. They
    /// evaluate it up to 1e18 scales away, where it may be NaN once it has vanished.
    #[inline]
    pub fn smooth(mut self) -> Self {
        self.is_smooth = true;
        self
    }

    /// Promises that the integrand is continuous up to its finite ends. They are then nodes, so that
    /// no corner can hide beside one.
    pub fn closed(mut self) -> Self {
        self.is_closed = true;
        self
    }

    /// Sets the error accepted; the default is 1e-10 relative.
    #[inline]
    pub fn with_tolerance(mut self, tolerance: Tolerance) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Sets what the relative tolerance is a fraction of.
    #[inline]
    pub fn relative_to(mut self, size: Size) -> Self {
        self.size = size;
        self
    }

    /// Integrates a closure, one node at a time.
    ///
    /// # Errors
    /// See [`Integral`].
    pub fn of(&self, mut integrand: impl FnMut(f64) -> f64) -> Result<Estimate> {
        self.of_batch(|x, values| {
            for (value, &x) in values.iter_mut().zip(x) {
                *value = integrand(x);
            }
        })
    }

    /// Integrates a formula of `x[0]`, on SIMD lanes.
    ///
    /// # Errors
    /// See [`Integral`].
    pub fn of_formula(&self, integrand: &impl Formula) -> Result<Estimate> {
        self.of_batch(|x, values| Points::new(x, x.len()).evaluate(integrand, values))
    }

    /// Integrates a function that writes its values at a batch of nodes, a multiple of eight.
    ///
    /// # Errors
    /// See [`Integral`].
    pub fn of_batch(&self, mut integrand: impl FnMut(&[f64], &mut [f64])) -> Result<Estimate> {
        self.of_erased(&mut integrand)
    }

    fn of_erased(&self, integrand: &mut dyn FnMut(&[f64], &mut [f64])) -> Result<Estimate> {
        self.by_trapezoids(integrand).map_or_else(|| Ok(self.by_panels(1, integrand)?[0]), Ok)
    }

    fn by_panels(
        &self,
        count: usize,
        integrand: &mut dyn FnMut(&[f64], &mut [f64]),
    ) -> Result<Vec<Estimate>> {
        let mut adaptive = Adaptive::new(self, count);
        if count > 0 {
            adaptive.run(&mut |x, _, values| integrand(x, values))?;
        }
        Ok((0..count).map(|function| adaptive.estimate(function)).collect())
    }

    /// Integrates `count` functions on the same nodes, until all meet the tolerance. Function `k`
    /// at node `i` goes in `values[k * x.len() + i]`.
    ///
    /// # Errors
    /// See [`Integral`]; the first function that fails gives the error.
    pub fn of_several(
        &self,
        count: usize,
        mut integrand: impl FnMut(&[f64], &mut [f64]),
    ) -> Result<Vec<Estimate>> {
        self.by_panels(count, &mut integrand)
    }

    /// Integrates `count` unrelated functions, each on its own nodes, spread over threads. The
    /// integrand is first given the function's index.
    pub fn of_each(
        &self,
        count: usize,
        integrand: impl Fn(usize, &[f64], &mut [f64]) + Sync,
    ) -> Vec<Result<Estimate>> {
        parallel::map_indices(count, |index| self.of_batch(|x, values| integrand(index, x, values)))
    }

    /// Integrates a function of the distances to the ends, such as `(1 − x)^−0.9`, whose mass lies
    /// nearer an end than `x` can tell.
    ///
    /// # Errors
    /// See [`Integral`]. [`Error::InvalidInput`] unless the range is an interval.
    pub fn of_distances(
        &self,
        mut integrand: impl FnMut(Distances<'_>, &mut [f64]),
    ) -> Result<Estimate> {
        if self.domain != Domain::Interval {
            return Err(Error::InvalidInput("only an interval has distances to its ends".into()));
        }
        let mut adaptive = Adaptive::new(self, 1).with_exact_ends();
        adaptive.run(&mut |x, panels, values| {
            let batches = x.chunks(PANEL).zip(values.chunks_mut(PANEL));
            for (panel, (x, values)) in panels.iter().zip(batches) {
                let from_low = &panel.nodes_from(self.low);
                let to_high = &panel.nodes_from(self.high).map(|offset| -offset);
                integrand(Distances { x, from_low, to_high }, values);
            }
        })?;
        Ok(adaptive.estimate(0))
    }

    /// The error accepted in an integral, given `∫ |f|` for it and the largest such among its fellows.
    #[inline]
    fn allowed_error(&self, value: f64, magnitude: f64, largest: f64) -> f64 {
        self.tolerance.allowed_error(match self.size {
            Size::Value => value,
            Size::Magnitude => magnitude,
            Size::Largest => largest,
        })
    }
}
