//! Randomised quasi-Monte Carlo on the unit cube.

use mutua_core::{Error, Estimate, Method, Points, Result, Tolerance, parallel};
use mutua_numerics::{Kernel, Lanes, dispatch};
use sobol_burley::NUM_DIMENSIONS;
use sobol_burley::parts::{hash, owen_scramble_rev, sobol_rev};

/// An Owen-scrambled Sobol sequence in any dimension. Each point is uniform in the open unit cube,
/// and sequences with different seeds are independent.
///
/// Its points are evenly spread within each run of 2¹⁶ points and each group of 256 coordinates;
/// different runs and groups are independent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sobol {
    seed: u32,
}

impl Sobol {
    /// The sequence that this seed chooses.
    pub fn new(seed: u64) -> Self {
        Self { seed: hash(hash((seed >> 32) as u32) ^ seed as u32) }
    }

    /// Another sequence, independent of this one and of its other replicates.
    #[must_use]
    pub fn replicate(self, index: usize) -> Self {
        Self { seed: hash(self.seed.wrapping_add(hash(index as u32))) }
    }

    /// Writes `count` points from number `first` on, laid out as [`Points`] are. Their dimension is
    /// the length of `numbers` over `count`.
    pub fn fill(self, first: usize, count: usize, numbers: &mut [f64]) {
        let count = count.max(1);
        for (axis, coordinates) in (0_u32..).zip(numbers.chunks_mut(count)) {
            let (group, dimension) = (axis / NUM_DIMENSIONS, axis % NUM_DIMENSIONS);
            // Adding 1 to the index flips a run of its low bits, and the digits are linear in those.
            let mut flips = [0; 17];
            (0..16).for_each(|bit| {
                flips[bit + 1] = flips[bit] ^ sobol_rev(1 << (31 - bit), dimension)
            });
            let (mut digits, mut shuffle, mut scramble) = (0, 0, 0);
            for (index, coordinate) in (first..).zip(coordinates) {
                let place = index as u32 & 0xffff;
                if index == first || place == 0 {
                    shuffle = hash(self.replicate(index >> 16).seed ^ group);
                    scramble = hash(shuffle.wrapping_add(axis + 1));
                    digits = sobol_rev(place.reverse_bits(), dimension);
                } else if group == 0 {
                    digits ^= flips[place.trailing_zeros() as usize + 1];
                }
                if group > 0 {
                    digits = sobol_rev(owen_scramble_rev(place.reverse_bits(), shuffle), dimension);
                }
                let scrambled = owen_scramble_rev(digits, scramble).reverse_bits();
                *coordinate = (f64::from(scrambled) + 0.5) / (1_u64 << 32) as f64;
            }
        }
    }
}

/// Integrals over the unit cube by randomised quasi-Monte Carlo.
///
/// The error is four standard errors of 16 independent replicates. It covers the truth about 999
/// times in 1000, if the integrand has a finite variance.
///
/// ```
/// use mutua_quadrature::UnitCube;
///
/// let mean_square = UnitCube::new(20).integrate(1, |points, values| {
///     for (i, value) in values.iter_mut().enumerate() {
///         *value = points.point(i).iter().map(|x| x * x).sum();
///     }
/// })?[0];
/// assert!((mean_square.value - 20.0 / 3.0).abs() <= mean_square.error);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct UnitCube {
    dimension: usize,
    tolerance: Option<Tolerance>,
    seed: u64,
}

/// Writes each function's values at a batch of points.
pub(crate) type Functions<'a> = dyn Fn(Points<'_>, &mut [f64]) + Sync + 'a;

/// The mean of one function over the points so far.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Average {
    pub(crate) value: f64,
    pub(crate) error: f64,
    /// The mean of the absolute value.
    pub(crate) magnitude: f64,
}

/// The points in one call of the integrand.
pub(crate) const BATCH: usize = 256;
const REPLICATES: usize = 16;

impl UnitCube {
    /// The most points at which the integrand is evaluated.
    pub const MAX_EVALUATIONS: usize = 1 << 22;
    /// The relative tolerance, unless another is set.
    pub const DEFAULT_TOLERANCE: f64 = 1e-3;

    /// The cube of this dimension.
    pub fn new(dimension: usize) -> Self {
        Self { dimension, tolerance: None, seed: 0 }
    }

    /// Sets the error accepted.
    pub fn with_tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Sets the seed of the scrambling; the default is 0.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Integrates `count` functions, doubling the points until all meet the tolerance. Function `k`
    /// at point `i` goes in `values[k * points.count() + i]`.
    ///
    /// # Errors
    /// [`Error::NotFinite`] if a value is, and [`Error::ToleranceMissed`] at the
    /// [limit](Self::MAX_EVALUATIONS).
    pub fn integrate(
        &self,
        count: usize,
        integrand: impl Fn(Points<'_>, &mut [f64]) + Sync,
    ) -> Result<Vec<Estimate>> {
        let tolerance = self.tolerance.unwrap_or(Tolerance::new(Self::DEFAULT_TOLERANCE)?);
        let is_enough = |average: &Average| average.error <= tolerance.allowed_error(average.value);
        let judge = |average: Average| match average {
            _ if !average.magnitude.is_finite() => Err(Error::NotFinite("the integrand".into())),
            Average { value, error, .. } if is_enough(&average) => {
                Ok(Estimate { value, error, method: Method::QuasiMonteCarlo })
            }
            Average { value, error, .. } => Err(Error::ToleranceMissed { value, error }),
        };
        self.average(count, &integrand, &|_, average, _| is_enough(average))
            .into_iter()
            .map(judge)
            .collect()
    }

    /// Doubles the points until each function `is_enough(index, average, points)`.
    pub(crate) fn average(
        &self,
        count: usize,
        integrand: &Functions<'_>,
        is_enough: &dyn Fn(usize, &Average, usize) -> bool,
    ) -> Vec<Average> {
        let sobol = Sobol::new(self.seed);
        let mut totals = vec![[Sums::default(); REPLICATES]; count];
        let mut batches = 0..1;
        loop {
            let round = parallel::map_indices(REPLICATES, |replicate| {
                self.sum(sobol.replicate(replicate), batches.clone(), count, integrand)
            });
            for (replicate, sums) in round.into_iter().enumerate() {
                for (totals, sums) in totals.iter_mut().zip(sums) {
                    totals[replicate].absorb(sums);
                }
            }
            let averages: Vec<_> = totals.iter().map(|sums| average(sums, batches.end)).collect();
            let points = batches.end * BATCH * REPLICATES;
            let is_done = |(index, average): (usize, &Average)| {
                is_enough(index, average, points) || !average.magnitude.is_finite()
            };
            if averages.iter().enumerate().all(is_done) || points >= Self::MAX_EVALUATIONS {
                return averages;
            }
            batches = batches.end..2 * batches.end;
        }
    }

    fn sum(
        &self,
        sobol: Sobol,
        batches: std::ops::Range<usize>,
        count: usize,
        integrand: &Functions<'_>,
    ) -> Vec<Sums> {
        let (mut numbers, mut values) =
            (vec![0.0; BATCH * self.dimension], vec![0.0; BATCH * count]);
        let mut totals = vec![Sums::default(); count];
        for batch in batches {
            sobol.fill(batch * BATCH, BATCH, &mut numbers);
            integrand(Points::new(&numbers, BATCH), &mut values);
            dispatch(Adding { values: &values, totals: &mut totals });
        }
        totals
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Sums {
    value: f64,
    magnitude: f64,
    largest: f64,
}

impl Sums {
    fn absorb(&mut self, other: Self) {
        self.value += other.value;
        self.magnitude += other.magnitude;
        self.largest = self.largest.max(other.largest);
    }
}

/// Adds a batch of each function's values to its sums.
struct Adding<'a> {
    values: &'a [f64],
    totals: &'a mut [Sums],
}

impl Kernel for Adding<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for (total, values) in self.totals.iter_mut().zip(self.values.chunks(BATCH)) {
            let (mut sum, mut magnitude, mut largest) = (L::zero(), L::zero(), L::zero());
            for values in values.chunks_exact(L::LEN) {
                let value = L::load(values);
                (sum, magnitude, largest) =
                    (sum + value, magnitude + value.abs(), largest.max(value.abs()));
            }
            let mut lanes = [0.0; 8];
            largest.store(&mut lanes);
            let largest = lanes.into_iter().fold(0.0, f64::max);
            total.absorb(Sums { value: sum.sum(), magnitude: magnitude.sum(), largest });
        }
    }
}

fn average(replicates: &[Sums; REPLICATES], batches: usize) -> Average {
    let (runs, points) = (REPLICATES as f64, (batches * BATCH * REPLICATES) as f64);
    let mut all = Sums::default();
    replicates.iter().for_each(|&sums| all.absorb(sums));
    let spread =
        replicates.iter().fold(0.0_f64, |norm, sums| norm.hypot(sums.value - all.value / runs));
    let standard_error = spread * (runs / (runs - 1.0)).sqrt();
    // Where single points stand out, larger ones are yet to be drawn, and the spread is too hopeful.
    let outlier = (all.largest - 64.0 * all.magnitude / points).max(0.0);
    let error = 4.0 * standard_error + outlier + 64.0 * f64::EPSILON * all.magnitude;
    Average { value: all.value / points, error: error / points, magnitude: all.magnitude / points }
}
