//! Intensive e-geodesics.

use std::marker::PhantomData;

use mutua_core::Result;
use mutua_numerics::Real;

use super::Chart;
use crate::Map;
use crate::check::{check_dimension, check_finite, check_positive};

/// The e-geodesic `mᵢ/sᵢ² = aᵢ t + bᵢ`, `1/sᵢ² = cᵢ t` of a leaf, for `t > 0`: all its precisions
/// grow in proportion (Definition 1).
#[derive(Debug, Clone, PartialEq)]
pub struct IntensiveGeodesic<C> {
    coefficients: [Vec<f64>; 3],
    chart: PhantomData<C>,
}

impl<C: Chart> IntensiveGeodesic<C> {
    /// The geodesic with these coefficients.
    ///
    /// # Errors
    /// Unless they have one length, `a` and `b` are finite, and `c` is positive.
    pub fn new(a: &[f64], b: &[f64], c: &[f64], _chart: C) -> Result<Self> {
        for (name, values) in [("a", a), ("b", b)] {
            check_dimension(values.len(), c.len())?;
            check_finite(name, values)?;
        }
        check_positive("c", c)?;
        Ok(Self { coefficients: [a, b, c].map(<[f64]>::to_vec), chart: PhantomData })
    }

    /// `[a, b, c]`.
    pub fn coefficients(&self) -> [&[f64]; 3] {
        self.coefficients.each_ref().map(Vec::as_slice)
    }

    /// The curve `t ↦ (m, s)`.
    pub fn curve(&self) -> Map {
        let [a, b, c] = &self.coefficients;
        Map::new(1, |t| {
            let means = (0..c.len()).map(|i| (a[i] * t[0] + b[i]) / (c[i] * t[0]));
            means.chain(c.iter().map(|&c| (c * t[0]).sqrt().recip())).collect::<Vec<_>>()
        })
    }
}
