//! Geodesics of the α-connections.

mod boundary;
mod transport;

use std::fmt;
use std::sync::Arc;

use mutua_core::{Error, Result, Tolerance, parallel};
use mutua_densities::Family;
use mutua_numerics::{Numbers, Real, Scalar, Wide};

pub use transport::Transported;

use crate::distance::check_same_family;
use crate::flat::Flat;
use crate::geometry::finite_alpha;
use crate::shortest::Path;
use crate::{FisherRao, Geometry};

/// The geodesic of the α-connection from `p` to `q`, within their family.
///
/// At α = 0 it is the shortest path, whose length is the [`distance`](crate::distance). In an
/// exponential family it is straight in the natural parameters at α = 1, and in the expectation
/// parameters at α = −1. Any other is solved by collocation, for up to 24 coordinates.
///
/// ```
/// use mutua_densities::Normal;
///
/// let (p, q) = (Normal::new(-3.0, 4.0)?, Normal::new(3.0, 4.0)?);
/// let mixed = mutua_manifold::geodesic(&p, &q, -1.0)?.point(0.5)?;
/// assert_eq!(mixed, Normal::new(0.0, 5.0)?);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// As for [`distance`](crate::distance); or there is no such geodesic, which can happen for α ≠ 0.
pub fn geodesic<F: Family>(p: &F, q: &F, alpha: f64) -> Result<Geodesic<F>> {
    check_same_family(p, q)?;
    let tolerance = Tolerance::new(1e-9)?;
    let metric = FisherRao::new(p)?.with_tolerance(tolerance);
    let flat = Flat::of_alpha(finite_alpha(alpha)?).filter(|_| Flat::suits(p));
    let (path, error) = if alpha == 0.0 || p == q {
        let route = metric.route(p, q)?;
        (route.path, route.deviation)
    } else if let Some(flat) = flat {
        (straight_path(flat, p, q)?, 0.0)
    } else {
        Geometry::of(p)?.with_tolerance(tolerance).path_to(&q.parameters(), alpha)?
    };
    let like = p.clone();
    let member = Arc::new(move |t| like.with_parameters(&path(t)?).map_err(beyond_range));
    Ok(Geodesic { ends: [p.clone(), q.clone()], member, error })
}

/// A member that a computation gave is no fault of the input.
pub(crate) fn beyond_range(error: Error) -> Error {
    Error::Undefined(format!("a point of the path cannot be held in 64-bit numbers: {error}"))
}

fn straight_path<F: Family>(flat: Flat, p: &F, q: &F) -> Result<Path> {
    let (from, to, like) = (flat.coordinates(p)?, flat.coordinates(q)?, p.clone());
    Ok(Box::new(move |t| {
        let share = Wide::from(t);
        let between: Numbers<Wide> =
            from.iter().zip(&to).map(|(&a, &b)| a * share.complement() + b * share).collect();
        Ok(flat.parameters(&like, &between)?.into_iter().map(Scalar::to_f64).collect())
    }))
}

/// A geodesic between two points, which are members of a family or lists of numbers.
#[derive(Clone)]
pub struct Geodesic<P> {
    ends: [P; 2],
    member: Arc<dyn Fn(f64) -> Result<P> + Send + Sync>,
    error: f64,
}

impl<P: Clone + Send + Sync> Geodesic<P> {
    /// The most points that [`points`](Self::points) gives.
    pub const MOST_POINTS: usize = 1_000_000;

    /// The point at `t`, the affine parameter, which runs from 0 to 1.
    ///
    /// # Errors
    /// `t` is outside that range, or the point is too extreme for `f64`.
    pub fn point(&self, t: f64) -> Result<P> {
        match t {
            0.0 => Ok(self.ends[0].clone()),
            1.0 => Ok(self.ends[1].clone()),
            0.0..1.0 => (self.member)(t),
            _ => Err(Error::invalid_parameter("t", "from 0 to 1", t)),
        }
    }

    /// `count` points that are equally spaced in the affine parameter, with both ends.
    ///
    /// # Errors
    /// `count` is below 2 or above [`MOST_POINTS`](Self::MOST_POINTS), or as for [`point`](Self::point).
    pub fn points(&self, count: usize) -> Result<Vec<P>> {
        Error::check_limit("the number of points", count, Self::MOST_POINTS)?;
        if count < 2 {
            return Err(Error::invalid_parameter("points", "at least 2", count as f64));
        }
        parallel::map_indices(count, |index| self.point(index as f64 / (count - 1) as f64))
            .into_iter()
            .collect()
    }

    /// An estimate of how far a point is from the true geodesic, in the metric, before it is rounded.
    pub fn error(&self) -> f64 {
        self.error
    }
}

impl<P: fmt::Debug> fmt::Debug for Geodesic<P> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Geodesic")
            .field("ends", &self.ends)
            .field("error", &self.error)
            .finish()
    }
}
