//! Positive functions, held as logarithms and evaluated in batches, and the volume forms made of them.

use std::fmt;
use std::sync::Arc;

use mutua_numerics::{Formula, Kernel, Lanes, Numbers, dispatch};

/// A batch of points, one coordinate after another so that lanes load straight from it.
#[derive(Debug, Clone, Copy)]
pub struct Points<'a> {
    numbers: &'a [f64],
    count: usize,
}

impl<'a> Points<'a> {
    /// `count` points: `numbers` holds every first coordinate, then every second, and so on.
    pub fn new(numbers: &'a [f64], count: usize) -> Self {
        Self { numbers, count }
    }

    /// How many points.
    pub fn count(self) -> usize {
        self.count
    }

    /// How many numbers each point holds.
    pub fn width(self) -> usize {
        self.numbers.len().checked_div(self.count).unwrap_or(0)
    }

    /// One coordinate of every point.
    #[inline]
    pub fn coordinate(self, axis: usize) -> &'a [f64] {
        &self.numbers[axis * self.count..][..self.count]
    }

    /// One point.
    pub fn point(self, index: usize) -> Numbers {
        self.numbers[index..].iter().step_by(self.count).copied().collect()
    }

    /// Writes the value of `formula` at each point, computed on SIMD lanes.
    pub fn evaluate(self, formula: &impl Formula, values: &mut [f64]) {
        dispatch(AtPoints { points: self, formula, values });
    }

    /// For a [`Kernel`]: writes `function` of each point, which it is given on lanes.
    #[inline(always)]
    pub fn evaluate_on<L: Lanes>(self, values: &mut [f64], function: impl Fn(&[L]) -> L) {
        let mut point = Numbers::from_elem(L::zero(), self.width());
        let point = point.as_mut_slice();
        let (mut start, values) = (0, &mut values[..self.count]);
        while start < self.count {
            let is_whole = start + L::LEN <= self.count;
            for (axis, entry) in point.iter_mut().enumerate() {
                let at = axis * self.count + start;
                *entry = match is_whole {
                    true => L::load(&self.numbers[at..at + L::LEN]),
                    false => L::load_padded(&self.coordinate(axis)[start..]),
                };
            }
            function(point).store_truncated(&mut values[start..]);
            start += L::LEN;
        }
    }
}

struct AtPoints<'a, F> {
    points: Points<'a>,
    formula: &'a F,
    values: &'a mut [f64],
}

impl<F: Formula> Kernel for AtPoints<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        self.points.evaluate_on::<L>(
            self.values,
            #[inline(always)]
            |point| self.formula.evaluate(point),
        );
    }
}

/// A positive function on a [`Space`](crate::Space), held as its logarithm. Where the function is
/// zero, that is `−∞`.
pub trait Field: Send + Sync {
    /// Writes the logarithm of the function at each point.
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]);

    /// The logarithm of the function at one point.
    fn ln_value(&self, point: &[f64]) -> f64 {
        let mut value = [0.0];
        self.ln_values(Points::new(point, 1), &mut value);
        value[0]
    }
}

/// The [`Field`] whose logarithm is a closure, called for one point at a time.
#[derive(Debug, Clone, Copy)]
pub struct LnFn<F>(pub F);

impl<F: Fn(&[f64]) -> f64 + Send + Sync> Field for LnFn<F> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        for (index, value) in values[..points.count].iter_mut().enumerate() {
            *value = self.0(&points.point(index));
        }
    }
}

/// The [`Field`] whose logarithm is a [`Formula`], evaluated on SIMD lanes.
#[derive(Debug, Clone, Copy)]
pub struct LnFormula<F>(pub F);

impl<F: Formula + Send + Sync> Field for LnFormula<F> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        points.evaluate(&self.0, values);
    }
}

/// A named volume form: the coordinate volume of a [`Space`](crate::Space), times a [`Field`].
#[derive(Clone)]
pub struct Volume {
    name: String,
    density: Option<Arc<dyn Field>>,
}

impl Volume {
    /// The space's own volume: length, area, or counting.
    pub fn coordinate() -> Self {
        Self { name: "coordinate".into(), density: None }
    }

    /// `density` times the coordinate volume.
    pub fn new(name: impl Into<String>, density: impl Field + 'static) -> Self {
        Self { name: name.into(), density: Some(Arc::new(density)) }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Its density against the coordinate volume.
impl Field for Volume {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        match &self.density {
            Some(density) => density.ln_values(points, values),
            None => values.fill(0.0),
        }
    }
}

impl fmt::Debug for Volume {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Volume").field(&self.name).finish()
    }
}
