//! The connected parts of a space, each seen as a density on its free coordinates.

use mutua_core::{Error, Field, Points, Result, Space, wrap_angle};
use mutua_numerics::{Kernel, Lanes, Matrix, Numbers, dispatch};
use nalgebra::DMatrix;

use crate::Integral;

/// The most connected parts of a space.
const MOST_PIECES: usize = 1 << 20;
/// Longer ranges of counts are summed adaptively.
const MOST_LISTED: f64 = 1024.0;

/// Whether the Jacobian of the chart multiplies the field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Density {
    Plain,
    InChart,
}

/// What kind of free coordinate an axis is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Axis {
    Linear,
    /// A logarithm or a logit.
    Logarithmic,
    Angle,
}

impl Axis {
    /// How large the coordinate may be before the chart overflows.
    pub(super) fn limit(self) -> f64 {
        if self == Self::Logarithmic { 700.0 } else { 1e300 }
    }
}

/// A factor that has a chart.
#[derive(Debug, Clone)]
struct Factor<'a> {
    space: &'a Space,
    /// Where its entries begin in a point.
    offset: usize,
    /// For a sphere, the entry that is swapped with the last and the sign that it takes, to put
    /// the chart's singular point where the field is low.
    pole: Option<(usize, f64)>,
}

/// A range of counts that is too long to list.
#[derive(Debug, Clone, Copy)]
struct LongSum {
    low: f64,
    high: f64,
    entry: usize,
}

#[derive(Clone)]
pub(super) struct Piece<'a> {
    field: &'a dyn Field,
    density: Density,
    /// A point with the discrete entries filled in.
    template: Vec<f64>,
    /// Which entries of the template choose this piece.
    labels: Vec<usize>,
    factors: Vec<Factor<'a>>,
    long_sums: Vec<LongSum>,
    /// Angles come last, so that no other axis is sheared along one.
    axes: Vec<Axis>,
    /// For each free coordinate of the factors in turn, its place among the axes.
    places: Vec<usize>,
}

impl<'a> Piece<'a> {
    pub(super) fn all(
        space: &'a Space,
        field: &'a dyn Field,
        density: Density,
    ) -> Result<Vec<Self>> {
        let mut pieces = vec![Self {
            field,
            density,
            template: vec![0.0; space.width()],
            labels: Vec::new(),
            factors: Vec::new(),
            long_sums: Vec::new(),
            axes: Vec::new(),
            places: Vec::new(),
        }];
        pieces = expand(pieces, space, 0)?;
        for piece in &mut pieces {
            let axes = std::mem::take(&mut piece.axes);
            let mut order: Vec<usize> = (0..axes.len()).collect();
            order.sort_by_key(|&index| axes[index] == Axis::Angle);
            piece.places = order.clone();
            for (place, index) in order.into_iter().enumerate() {
                piece.places[index] = place;
                piece.axes.push(axes[index]);
            }
        }
        Ok(pieces)
    }

    pub(super) fn axes(&self) -> &[Axis] {
        &self.axes
    }

    pub(super) fn width(&self) -> usize {
        self.template.len()
    }

    pub(super) fn angle_entries(&self) -> Vec<usize> {
        let circles = self.factors.iter().filter(|factor| *factor.space == Space::Circle);
        circles.map(|factor| factor.offset).collect()
    }

    pub(super) fn last_long_sum(&self) -> Option<Integral> {
        self.long_sums.last().map(|sum| Integral::counts(sum.low, sum.high))
    }

    /// One term of the last long sum.
    pub(super) fn term(&self, count: f64) -> Self {
        let mut term = self.clone();
        if let Some(sum) = term.long_sums.pop() {
            term.template[sum.entry] = count;
        }
        term
    }

    /// Takes the counts at which a term of it stands, and how that term turns its spheres.
    pub(super) fn stand_at(&mut self, term: Self) {
        (self.template, self.factors) = (term.template, term.factors);
    }

    /// Whether `point` has the discrete entries of this piece.
    pub(super) fn holds(&self, point: &[f64]) -> bool {
        self.labels.iter().all(|&entry| point[entry] == self.template[entry])
    }

    /// Turns each sphere's chart so that its singular point is at the lowest end of an axis.
    pub(super) fn turn_spheres(&mut self) {
        for index in 0..self.factors.len() {
            if let Space::Sphere { entries } = *self.factors[index].space {
                let mut point = self.point(&vec![0.0; self.axes.len()]);
                let offset = self.factors[index].offset;
                let mut at_singular_point = |(entry, sign): (usize, f64)| {
                    point[offset..][..entries].fill(0.0);
                    point[offset + entry] = -sign;
                    (self.field.ln_value(&point), (entry, sign))
                };
                let poles = (0..entries).rev().flat_map(|entry| [(entry, 1.0), (entry, -1.0)]);
                let lowest = poles.map(&mut at_singular_point).min_by(|a, b| a.0.total_cmp(&b.0));
                self.factors[index].pole = lowest.map(|(_, pole)| pole);
            }
        }
    }

    /// The coordinates of `point` on the axes.
    pub(super) fn free(&self, point: &[f64]) -> Vec<f64> {
        let in_chart_order = self.factors.iter().flat_map(|factor| {
            let mut own = point[factor.offset..][..factor.space.width()].to_vec();
            if let Some((entry, sign)) = factor.pole {
                own[entry] *= sign;
                own.swap(entry, factor.space.width() - 1);
            }
            factor.space.free_coordinates(&own)
        });
        let mut free = vec![0.0; self.axes.len()];
        in_chart_order.zip(&self.places).for_each(|(value, &place)| free[place] = value);
        free
    }

    pub(super) fn point(&self, free: &[f64]) -> Vec<f64> {
        let mut point = self.template.clone();
        Chart {
            piece: self,
            free: Points::new(free, 1),
            points: &mut point,
            ln_jacobians: &mut [0.0],
        }
        .run::<f64>();
        self.angle_entries().into_iter().for_each(|entry| point[entry] = wrap_angle(point[entry]));
        point
    }

    pub(super) fn in_chart_order(&self, matrix: &DMatrix<f64>) -> Matrix {
        let size = self.places.len();
        Matrix::from_fn(size, size, |i, j| matrix[(self.places[i], self.places[j])])
    }

    /// Room for the points of a batch, with their discrete entries filled in.
    pub(super) fn blank_points(&self, count: usize) -> Vec<f64> {
        let mut points = Vec::with_capacity(count * self.width());
        self.template.iter().for_each(|&entry| points.resize(points.len() + count, entry));
        points
    }

    /// Fills in [blank points](Self::blank_points), writes the logarithm of the field at them, and
    /// adds that of the chart's Jacobian to `ln_weights`.
    pub(super) fn evaluate(
        &self,
        free: Points<'_>,
        points: &mut [f64],
        ln_field: &mut [f64],
        ln_weights: &mut [f64],
    ) {
        dispatch(Chart { piece: self, free, points, ln_jacobians: ln_weights });
        self.field.ln_values(Points::new(points, free.count()), ln_field);
    }

    /// The logarithm of the density at each point.
    pub(super) fn ln_densities(&self, free: Points<'_>) -> Vec<f64> {
        let count = free.count();
        let mut values = vec![0.0; 2 * count];
        let (ln_field, ln_jacobians) = values.split_at_mut(count);
        self.evaluate(free, &mut self.blank_points(count), ln_field, ln_jacobians);
        if self.density == Density::InChart {
            ln_field.iter_mut().zip(ln_jacobians).for_each(|(value, jacobian)| *value += *jacobian);
        }
        values.truncate(count);
        values
    }
}

/// Each of `pieces` times each connected part of `space`, whose entries begin at `offset`.
fn expand<'a>(
    mut pieces: Vec<Piece<'a>>,
    space: &'a Space,
    offset: usize,
) -> Result<Vec<Piece<'a>>> {
    let labelled = |pieces: &[Piece<'a>], label: f64| {
        let mut copies = pieces.to_vec();
        for copy in &mut copies {
            copy.template[offset] = label;
            copy.labels.push(offset);
        }
        copies
    };
    let check =
        |count: usize| Error::check_limit("the number of connected parts", count, MOST_PIECES);
    let (low, high, axis) = match *space {
        Space::Product(ref factors) => {
            let mut offset = offset;
            for factor in factors {
                pieces = expand(pieces, factor, offset)?;
                offset += factor.width();
            }
            return Ok(pieces);
        }
        Space::Union(ref parts) => {
            let mut all = Vec::new();
            for (index, part) in parts.iter().enumerate() {
                all.extend(expand(labelled(&pieces, index as f64), part, offset + 1)?);
                check(all.len())?;
            }
            return Ok(all);
        }
        Space::Finite { size } => (0.0, size as f64 - 1.0, None),
        Space::Counts { low, high } if low <= high => (low.ceil(), high.floor(), None),
        Space::Circle => (0.0, 0.0, Some(Axis::Angle)),
        Space::Sphere { entries: 2.. } => (0.0, 0.0, Some(Axis::Linear)),
        Space::Interval { .. } if *space == Space::LINE => (0.0, 0.0, Some(Axis::Linear)),
        Space::Interval { low, high } if low < high => (0.0, 0.0, Some(Axis::Logarithmic)),
        Space::Simplex { classes: 1.. } => (0.0, 0.0, Some(Axis::Logarithmic)),
        Space::PositiveDefinite { size } => {
            let kind = |i, j| if i == j { Axis::Logarithmic } else { Axis::Linear };
            for piece in &mut pieces {
                piece.axes.extend((0..size).flat_map(|i| (i..size).map(move |j| kind(i, j))));
                piece.factors.push(Factor { space, offset, pole: None });
            }
            return Ok(pieces);
        }
        _ => return Err(Error::InvalidInput(format!("{space} has no interior to integrate over"))),
    };
    if let Some(axis) = axis {
        for piece in &mut pieces {
            piece.axes.extend(std::iter::repeat_n(axis, space.dimension()));
            piece.factors.push(Factor { space, offset, pole: None });
        }
    } else if matches!(space, Space::Counts { .. }) && high - low > MOST_LISTED {
        pieces
            .iter_mut()
            .for_each(|piece| piece.long_sums.push(LongSum { low, high, entry: offset }));
    } else {
        let count = (high - low + 1.0) as usize;
        check(count.saturating_mul(pieces.len()))?;
        pieces = (0..count).flat_map(|index| labelled(&pieces, low + index as f64)).collect();
    }
    Ok(pieces)
}

struct Chart<'a> {
    piece: &'a Piece<'a>,
    free: Points<'a>,
    points: &'a mut [f64],
    ln_jacobians: &'a mut [f64],
}

impl Kernel for Chart<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let count = self.free.count();
        let mut places = self.piece.places.as_slice();
        for factor in &self.piece.factors {
            let (own_places, width);
            (own_places, places) = places.split_at(factor.space.dimension());
            width = factor.space.width();
            let points = &mut self.points[factor.offset * count..][..width * count];
            if *factor.space == Space::LINE {
                points.copy_from_slice(self.free.coordinate(own_places[0]));
                continue;
            }
            let mut free = Numbers::from_elem(L::zero(), own_places.len());
            let mut point = Numbers::from_elem(L::zero(), width);
            let (free, point) = (free.as_mut_slice(), point.as_mut_slice());
            for (block, ln_jacobians) in self.ln_jacobians.chunks_mut(L::LEN).enumerate() {
                let first = block * L::LEN;
                for (value, &place) in free.iter_mut().zip(own_places) {
                    *value = L::load_padded(&self.free.coordinate(place)[first..]);
                }
                (L::load_padded(ln_jacobians) + factor.space.point_at(free, point))
                    .store_truncated(ln_jacobians);
                if let Some((entry, sign)) = factor.pole {
                    point.swap(entry, width - 1);
                    point[entry] = point[entry] * sign;
                }
                for (entry, value) in point.iter().enumerate() {
                    value.store_truncated(&mut points[entry * count + first..(entry + 1) * count]);
                }
            }
        }
    }
}
