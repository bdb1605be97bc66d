//! Geodesics of the α-connections.

mod boundary;
mod transport;

use std::fmt;
use std::sync::Arc;

use mutua_core::{Error, Result, Tolerance, parallel};
use mutua_densities::{Family, Precision, View};
use mutua_numerics::{Numbers, Real, Tracked, Wide};

pub use transport::Transported;

use crate::Geometry;
use crate::distance::{Solver, check_same_family};
use crate::flat::{Flat, exactly, rounded};
use crate::geometry::finite_alpha;
use crate::shortest::Path;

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
    let (path, error) = path(p.view(), q.view(), alpha)?;
    let like = p.clone();
    let member = Arc::new(move |t| like.with_parameters(&path(t)?).map_err(beyond_range));
    Ok(Geodesic { ends: [p.clone(), q.clone()], member, error })
}

/// A member that a computation gave is no fault of the input.
pub(crate) fn beyond_range(error: Error) -> Error {
    Error::Undefined(format!("a point of the path cannot be held in 64-bit numbers: {error}"))
}

/// The path, and how far a point of it may be from the true one.
fn path(p: View<'_>, q: View<'_>, alpha: f64) -> Result<(Path, f64)> {
    check_same_family(p, q)?;
    // A path needs twice the digits of its length, so it is held to less.
    let (solver, tolerance) = (Solver::new(p)?, Tolerance::new(1e-9)?);
    let flat = Flat::of_alpha(finite_alpha(alpha)?).filter(|_| Flat::suits(p));
    if alpha == 0.0 || p == q {
        solver.route(p, q, tolerance).map(|route| (route.path, route.deviation))
    } else if let Some(flat) = flat {
        straight_path(flat, p, q)
    } else {
        Geometry::of_view(p)?.with_tolerance(tolerance).path_to(&q.parameters(), alpha)
    }
}

fn straight_path(flat: Flat, p: View<'_>, q: View<'_>) -> Result<(Path, f64)> {
    /// A point is found again with 74 digits if its rounding bounds reach farther than this in the metric.
    const MAX_DEVIATION: f64 = 1e-12;
    fn between<R: Real>([from, to]: &[Numbers<R>; 2], t: f64) -> Numbers<R> {
        from.iter().zip(to).map(|(&a, &b)| a * R::constant(t).complement() + b * t).collect()
    }
    let (from, to) =
        (flat.coordinates(&Precision::formulas(p))?, flat.coordinates(&Precision::formulas(q))?);
    let quick: [Numbers<Tracked>; 2] = [exactly(&from), exactly(&to)];
    let precise: [Numbers<Tracked<Wide>>; 2] = [exactly(&from), exactly(&to)];
    let like = p.to_owned();
    let path = move |t| {
        if let Ok(found) = flat.member(&Precision::formulas(like.view()), &between(&quick, t)) {
            let moved = |by: f64| {
                let entries =
                    found.parameters().iter().map(|x| Tracked::exact(x.value + by * x.error));
                found.at(&entries.collect::<Numbers<Tracked>>())
            };
            if moved(0.0)
                .kl(&moved(1.0))
                .is_some_and(|kl| 2.0 * (kl.value + kl.error) < MAX_DEVIATION.square())
            {
                return Ok(rounded(found.parameters()));
            }
        }
        Ok(rounded(
            flat.member(&Precision::formulas(like.view()), &between(&precise, t))?.parameters(),
        ))
    };
    Ok((Box::new(path), MAX_DEVIATION))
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
    pub const MAX_POINTS: usize = 1_000_000;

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
    /// `count` is below 2 or above [`MAX_POINTS`](Self::MAX_POINTS), or as for [`point`](Self::point).
    pub fn points(&self, count: usize) -> Result<Vec<P>> {
        Error::check_limit("the number of points", count, Self::MAX_POINTS)?;
        if count < 2 {
            return Err(Error::invalid_parameter("points", "at least 2", count as f64));
        }
        /// The points in one task, since a closed form takes less time than starting one.
        const BLOCK: usize = 256;
        let of_block = |block: usize| -> Result<Vec<P>> {
            let indices = block * BLOCK..count.min((block + 1) * BLOCK);
            indices.map(|index| self.point(index as f64 / (count - 1) as f64)).collect()
        };
        let mut points = Vec::with_capacity(count);
        for block in parallel::map_indices(count.div_ceil(BLOCK), of_block) {
            points.append(&mut block?);
        }
        Ok(points)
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
