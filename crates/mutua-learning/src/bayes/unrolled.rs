//! Coordinates in which the boundaries of a product of spaces lie at infinity.

use mutua_core::{Field, Points, Space};
use mutua_numerics::{Kernel, Lanes, Numbers, Real, dispatch};

/// One factor of a product, and the coordinates that stand for it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Factor {
    /// Its free coordinates, each on the whole line.
    Free(Space),
    /// Its own entries.
    Kept(Space),
    /// One entry that does not vary, and takes no coordinate.
    Held(f64),
}

/// How one coordinate reaches the boundary.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    /// It is a number on the line.
    Linear,
    /// It is a logarithm or a logit. Each end is the size of the boundary that it tends to, which
    /// is infinite if there is none.
    Logarithmic { ends: [f64; 2] },
    /// It is an entry of a [kept](Factor::Kept) factor.
    Kept,
}

/// A product of spaces, some of whose factors are replaced by their free coordinates.
#[derive(Debug, Clone)]
pub(crate) struct Unrolled {
    pub(crate) factors: Vec<Factor>,
}

impl Factor {
    /// How many entries of a point it has.
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Free(space) | Self::Kept(space) => space.width(),
            Self::Held(_) => 1,
        }
    }

    /// How many coordinates stand for it.
    pub(crate) fn span(&self) -> usize {
        match self {
            Self::Free(space) => space.dimension(),
            Self::Kept(space) => space.width(),
            Self::Held(_) => 0,
        }
    }

    /// The entry that has this coordinate, where each entry has its own.
    pub(crate) fn entry_at(&self, coordinate: f64) -> f64 {
        let mut entry = [coordinate];
        if let Self::Free(space @ Space::Interval { .. }) = self {
            space.point_at(&[coordinate], &mut entry);
        }
        entry[0]
    }

    fn axes(&self) -> Vec<Axis> {
        let positive = Axis::Logarithmic { ends: [0.0, f64::INFINITY] };
        match *self {
            Self::Free(Space::Interval { low, high }) => vec![match [low.abs(), high.abs()] {
                [f64::INFINITY, f64::INFINITY] => Axis::Linear,
                ends => Axis::Logarithmic { ends },
            }],
            Self::Free(Space::PositiveDefinite { size }) => (0..size)
                .flat_map(|i| (i..size).map(move |j| if i == j { positive } else { Axis::Linear }))
                .collect(),
            Self::Free(_) => vec![Axis::Logarithmic { ends: [0.0, 1.0] }; self.span()],
            _ => vec![Axis::Kept; self.span()],
        }
    }
}

impl Unrolled {
    /// `space` with its intervals unrolled.
    pub(crate) fn intervals(space: &Space) -> Self {
        let factors = match space {
            Space::Product(factors) => {
                factors.iter().flat_map(|factor| Self::intervals(factor).factors).collect()
            }
            Space::Interval { .. } => vec![Factor::Free(space.clone())],
            _ => vec![Factor::Kept(space.clone())],
        };
        Self { factors }
    }

    /// The same with every other factor that has a boundary unrolled too.
    pub(crate) fn wholly(&self) -> Self {
        let unroll = |factor: &Factor| match factor {
            Factor::Kept(space @ (Space::Simplex { .. } | Space::PositiveDefinite { .. })) => {
                Factor::Free(space.clone())
            }
            _ => factor.clone(),
        };
        Self { factors: self.factors.iter().map(unroll).collect() }
    }

    /// Each factor, with where its entries begin in a point and where its coordinates begin.
    pub(crate) fn layout(&self) -> impl Iterator<Item = (&Factor, usize, usize)> {
        self.factors.iter().scan((0, 0), |(entry, axis), factor| {
            let placed = (factor, *entry, *axis);
            (*entry, *axis) = (*entry + factor.width(), *axis + factor.span());
            Some(placed)
        })
    }

    /// How many entries a point has.
    pub(crate) fn width(&self) -> usize {
        self.factors.iter().map(Factor::width).sum()
    }

    pub(crate) fn axes(&self) -> Vec<Axis> {
        self.factors.iter().flat_map(Factor::axes).collect()
    }

    /// The factors of the space of the coordinates.
    pub(crate) fn spaces(&self) -> Vec<Space> {
        let spaces = |factor: &Factor| match factor {
            Factor::Kept(space) => vec![space.clone()],
            _ => vec![Space::LINE; factor.span()],
        };
        self.factors.iter().flat_map(spaces).collect()
    }

    /// The coordinates of `point`, with 0 for any that would not be finite.
    pub(crate) fn coordinates(&self, point: &[f64]) -> Vec<f64> {
        let own = |(factor, entry, _): (&Factor, usize, usize)| match factor {
            Factor::Free(space) => space.free_coordinates(&point[entry..][..factor.width()]),
            _ => point[entry..][..factor.span()].to_vec(),
        };
        self.layout().flat_map(own).map(|x| if x.is_finite() { x } else { 0.0 }).collect()
    }

    /// Writes the point that has these coordinates, and returns the logarithm of the Jacobian.
    #[inline(always)]
    pub(crate) fn point_at<R: Real>(&self, coordinates: &[R], point: &mut [R]) -> R {
        let (mut ln_jacobian, mut entry, mut axis) = (R::zero(), 0, 0);
        for factor in &self.factors {
            let own = &mut point[entry..][..factor.width()];
            let coordinates = &coordinates[axis..][..factor.span()];
            match factor {
                Factor::Free(space) => ln_jacobian += space.point_at(coordinates, own),
                Factor::Kept(_) => own.copy_from_slice(coordinates),
                Factor::Held(value) => own[0] = R::constant(*value),
            }
            if let Factor::Free(Space::Interval { high, .. }) = factor {
                // Rounding must not carry a point past the end, where a support would stop.
                own[0] = own[0].min(R::constant(*high));
            }
            (entry, axis) = (entry + own.len(), axis + coordinates.len());
        }
        ln_jacobian
    }

    /// The points at a batch of coordinates, laid out as [`Points`], and the logarithms of the Jacobians.
    pub(crate) fn place(&self, coordinates: Points<'_>) -> (Vec<f64>, Vec<f64>) {
        dispatch(Placing { chart: self, coordinates })
    }

    /// The point at these coordinates.
    pub(crate) fn point(&self, coordinates: &[f64]) -> Vec<f64> {
        self.place(Points::new(coordinates, 1)).0
    }
}

struct Placing<'a> {
    chart: &'a Unrolled,
    coordinates: Points<'a>,
}

impl Kernel for Placing<'_> {
    type Output = (Vec<f64>, Vec<f64>);

    #[inline(always)]
    fn run<L: Lanes>(self) -> Self::Output {
        let (count, width) = (self.coordinates.count(), self.chart.width());
        let (mut points, mut ln_jacobians) = (vec![0.0; width * count], vec![0.0; count]);
        let mut coordinates = Numbers::from_elem(L::zero(), self.coordinates.width());
        let mut point = Numbers::from_elem(L::zero(), width);
        for start in (0..count).step_by(L::LEN) {
            for (axis, lanes) in coordinates.iter_mut().enumerate() {
                *lanes = L::load_padded(&self.coordinates.coordinate(axis)[start..]);
            }
            self.chart
                .point_at(&coordinates, &mut point)
                .store_truncated(&mut ln_jacobians[start..]);
            for (lanes, entries) in point.iter().zip(points.chunks_mut(count)) {
                lanes.store_truncated(&mut entries[start..]);
            }
        }
        (points, ln_jacobians)
    }
}

/// A density on a space, as a density on its unrolled coordinates.
pub(crate) struct InCoordinates<'a> {
    pub(crate) chart: &'a Unrolled,
    pub(crate) density: &'a dyn Field,
}

impl Field for InCoordinates<'_> {
    fn ln_values(&self, coordinates: Points<'_>, values: &mut [f64]) {
        let (points, ln_jacobians) = self.chart.place(coordinates);
        self.density.ln_values(Points::new(&points, coordinates.count()), values);
        values.iter_mut().zip(ln_jacobians).for_each(|(value, jacobian)| *value += jacobian);
    }
}
