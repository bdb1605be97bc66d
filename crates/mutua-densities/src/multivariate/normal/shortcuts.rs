//! The multivariate normal in plain `f64`. Errors are estimated from the condition of the
//! covariances, since a running bound would grow exponentially with their size.

use std::borrow::Cow;

use mutua_core::Estimate;
use mutua_numerics::{Numbers, Real, Tracked, dot};

use super::MultivariateNormal;
use crate::multivariate::comparison::{Comparison, estimate};
use crate::multivariate::definite::{Definite, if_definite, ln_determinant, squared_distance};
use crate::triangular::factorise;
use crate::view::quick::quick;
use crate::{Operand, Shortcuts, View};

impl Shortcuts for MultivariateNormal {
    fn quick_kl(&self, other: View<'_>) -> Option<Estimate> {
        let other: &Self = other.downcast_ref()?;
        let Comparison { divergence, distance, .. } =
            Comparison::quick(&self.covariance, &other.covariance, [&self.mean, &other.mean]);
        estimate((divergence + distance) * 0.5)
    }

    fn quick_chernoff(&self, other: View<'_>, order: f64) -> Option<Estimate> {
        let other: &Self = other.downcast_ref()?;
        let (size, of_p, of_q) = (self.dimension(), &self.covariance, &other.covariance);
        let mixed = |order: f64| -> Numbers {
            of_p.triangle().iter().zip(of_q.triangle()).map(|(p, q)| (q - p) * order + p).collect()
        };
        let Ok(between) = Definite::from_triangle("", size, &mixed(order)) else {
            // If it is indefinite even at a somewhat lower order, rounding is not the cause.
            let lower = mixed(order - 1e-4 * (order - 1.0));
            let is_sure = (1.01..1e3).contains(&order)
                && of_p.rounding() + of_q.rounding() < 1e-10
                && lower.iter().all(|entry| entry.is_finite())
                && if_definite(size, lower).is_none();
            return is_sure.then_some(Estimate::exact(f64::NEG_INFINITY));
        };
        let to_p = Comparison::quick(of_p, &between, [&self.mean, &other.mean]);
        let to_q = Comparison::quick(of_q, &between, [&[], &[]]);
        let weight = Tracked::constant(order);
        let distance = to_p.distance * weight * weight.complement();
        let mut sum = distance + to_p.divergence * weight.complement() + to_q.divergence * weight;
        // The mixed covariance is rounded, by more where its terms cancel. That moves the distance in
        // proportion, but the rest only to second order, since it is stationary there.
        let cancellation = (0..size).fold(1.0_f64, |most, i| {
            let [p, q, mixed] =
                [of_p, of_q, &between].map(|it| dot(it.factor().row(i), it.factor().row(i)));
            most.max((p + order * (q - p).abs()) / mixed)
        });
        let moved = between.rounding() * cancellation;
        sum.error += moved * (distance.value.abs() + moved);
        estimate(sum * 0.5)
    }

    // It has the errors that `Comparison::quick` gives factors that are not close.
    fn quick_kls(&self, pairs: [Operand<'_>; 2], found: [&mut [f64]; 2]) -> bool {
        quick!(pairs, found, |p, q, _| {
            let size = dimension(p.len());
            let ((top, of_top), (bottom, of_bottom)) =
                (factorise(size, &p[size..]), factorise(size, &q[size..]));
            let Comparison { divergence, distance, .. } =
                Comparison::of_factors(top, &bottom, [&p[..size], &q[..size]]);
            // The root of the divergence bounds the norm of the gap between the factors.
            let (rounding, gap) = (of_top + of_bottom, divergence.sqrt());
            let (value, moved) = ((divergence + distance) * 0.5, rounding * (gap + 1.0));
            Tracked { value, error: moved * (gap * 2.0 + moved) + rounding * value * 2.0 }
        })
    }

    fn quick_entropies(&self, members: Operand<'_>, found: [&mut [f64]; 2]) -> bool {
        quick!([members, Operand::default()], found, |p, _, _| {
            let size = dimension(p.len());
            let (factor, error) = factorise(size, &p[size..]);
            let mut sum = (Tracked::ln_2pi() + 1.0) * (0.5 * size as f64)
                + Tracked { value: R::zero(), error };
            for i in 0..size {
                sum += Tracked::exact(factor[(i, i)]).ln();
            }
            sum
        })
    }

    fn quick_ln_density(&self, point: &[f64]) -> Option<f64> {
        let (size, distance) =
            (point.len() as f64, squared_distance(self.cholesky(), point, &self.mean));
        let value = -0.5 * (distance + ln_determinant(self.cholesky()) + size * f64::ln_2pi());
        // The rounding is summed over all directions, and the point lies along just one.
        let error = 0.5 * self.cholesky_error() * (1.0 + distance / size);
        (value.is_finite() && error <= 1e-13 * value.abs().max(size)).then_some(value)
    }

    fn as_normal(&self) -> Option<Cow<'_, Self>> {
        Some(Cow::Borrowed(self))
    }
}

/// The `d` for which a mean and a triangle are `d (d + 3) / 2` numbers.
fn dimension(numbers: usize) -> usize {
    ((9 + 8 * numbers).isqrt() - 3) / 2
}
