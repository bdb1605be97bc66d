//! Integrals and sums of a function of one or two univariate densities, at any scale.
//!
//! The line is cut at the ends of the supports, and each piece gets a coordinate in which its ends
//! are infinitely far away. From each feature of each density a ray runs either way, stretched by
//! sinh. The rays are scanned for where the integrand matters, and only that is integrated: in
//! `f64` on SIMD lanes if a rounding bound allows it, and otherwise in extended precision.

mod bulk;
mod densities;
mod expectation;
mod layout;
mod ray;
mod scan;
mod sum;
mod supremum;
mod task;

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_numerics::{Tracked, Wide};

pub(crate) use bulk::sample_by_table;
pub use densities::LnDensity;
use layout::Layout;
pub use supremum::ln_supremum;

use crate::{Precision, Site, Sites, View};

/// The most nodes at which an integral is evaluated in one precision, for each distribution or
/// component in it. Most integrals take under a thousand.
const MAX_EVALUATIONS: usize = 1 << 16;

/// What an integrand is given at one point.
#[derive(Debug, Clone, Copy)]
pub struct Node<R> {
    /// `ln p`, which is `−∞` outside its support.
    pub ln_p: R,
    /// `ln q`, likewise.
    pub ln_q: R,
    /// The logarithm of a factor to multiply the value by. Add it before exponentiating.
    pub ln_weight: R,
    /// The point.
    pub x: Site<R>,
}

/// A batch of [`Node`]s.
#[derive(Debug, Clone, Copy)]
pub struct Nodes<'a> {
    /// `ln p` at each.
    pub ln_p: &'a [f64],
    /// `ln q` at each.
    pub ln_q: &'a [f64],
    /// The logarithm of each one's factor.
    pub ln_weights: &'a [f64],
    /// The points.
    pub x: Sites<'a>,
}

impl Nodes<'_> {
    /// Writes the values of `summand`, one node at a time.
    pub fn evaluate(self, summand: &(impl Summand + ?Sized), values: &mut [f64]) {
        for (i, value) in values.iter_mut().enumerate() {
            let [ln_p, ln_q, ln_weight, offset] =
                [self.ln_p, self.ln_q, self.ln_weights, self.x.offsets]
                    .map(|all| Tracked::exact(all[i]));
            let x = Site::new(
                self.x.origin,
                offset,
                self.x.ln_distances.map(|all| Tracked::exact(all[i])),
            );
            *value = summand.value(Node { ln_p, ln_q, ln_weight, x }).value;
        }
    }
}

/// What is wanted of an integral, and what its tolerance is a fraction of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Its value.
    Value,
    /// Its value, to a fraction of the integral of the absolute value.
    SignedValue,
    /// Its logarithm. The integrand must equal its own [bound](Summand::ln_bound).
    Logarithm,
}

/// A function of the densities at a point, to be integrated or summed.
pub trait Summand {
    /// Its value times the node's weight.
    fn value<R: Precision>(&self, node: Node<R>) -> R;

    /// Roughly the logarithm of a bound on its size, without the weight. Unless the goal is a
    /// logarithm it must bound both densities too, since their masses are checked on the way.
    fn ln_bound<R: Precision>(&self, node: Node<R>) -> R;

    /// What is wanted of the integral.
    fn goal(&self) -> Goal;

    /// Whether it may have several peaks far from every feature of the densities.
    fn may_peak_anywhere(&self) -> bool {
        self.goal() == Goal::Logarithm
    }

    /// Whether it may have a kink where the densities are equal.
    fn has_kink(&self) -> bool {
        false
    }

    /// [`value`](Summand::value) at a batch of nodes.
    fn values(&self, nodes: Nodes<'_>, values: &mut [f64]) {
        nodes.evaluate(self, values);
    }
}

/// The integral or sum of `summand` over the supports of `p` and `q`, which are univariate and on
/// one space. Without a `q`, its logarithm is `−∞` everywhere. The caller has made sure that the
/// integral is finite.
///
/// # Errors
/// The tolerance is missed, a tail does not die away, the answer overflows, or a density is found
/// not to have unit mass.
pub fn integrate(
    p: View<'_>,
    q: Option<View<'_>>,
    summand: &impl Summand,
    tolerance: Tolerance,
) -> Result<Estimate> {
    integrate_on(&Layout::new(p, q, None)?, summand, tolerance)
}

fn integrate_on(
    layout: &Layout<'_>,
    summand: &impl Summand,
    tolerance: Tolerance,
) -> Result<Estimate> {
    let quick = layout.suits_f64().then(|| sum::add_up::<Tracked<f64>>(layout, summand, tolerance));
    match (quick, layout.check_work::<Tracked<Wide>>()) {
        (Some(Ok(estimate)), _) => Ok(estimate),
        (Some(Err(error)), Err(_)) | (None, Err(error)) => Err(error),
        (_, Ok(())) => sum::add_up::<Tracked<Wide>>(layout, summand, tolerance),
    }
}

fn unsettled() -> Error {
    Error::NotConverged("a tail of the integral".into())
}
