//! The connected components of a space, each seen as a density on its free coordinates.

use mutua_core::{Error, Field, Points, Result, Space, wrap_angle};
use mutua_numerics::{Kernel, Lanes, Matrix, dispatch};
use nalgebra::DMatrix;
use smallvec::SmallVec;

use super::factor::{Axis, Factor};
use crate::Integral;

/// The most connected parts of a space.
pub(super) const MAX_PIECES: usize = 1 << 20;
/// Longer ranges of counts are summed adaptively.
const MAX_LISTED: f64 = 1024.0;

/// Whether the Jacobian of the chart multiplies the field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Density {
    Plain,
    InChart,
}

/// A range of counts that is too long to list.
#[derive(Debug, Clone, Copy)]
pub(super) struct LongSum {
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) entry: usize,
}

impl LongSum {
    pub(super) fn integral(self) -> Integral {
        Integral::counts(self.low, self.high)
    }
}

#[derive(Clone)]
pub(super) struct Piece<'a> {
    pub(super) field: &'a dyn Field,
    density: Density,
    /// A point with the discrete entries filled in.
    template: Vec<f64>,
    /// Which entries of the template choose this piece.
    labels: Vec<usize>,
    factors: Vec<Factor<'a>>,
    long_sums: Vec<LongSum>,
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
        let whole = Self {
            field,
            density,
            template: vec![0.0; space.width()],
            labels: Vec::new(),
            factors: Vec::new(),
            long_sums: Vec::new(),
            axes: Vec::new(),
            places: Vec::new(),
        };
        let mut pieces = expand(vec![whole], space, 0)?;
        for piece in &mut pieces {
            if density == Density::InChart {
                piece.factors.iter_mut().for_each(Factor::suit_to_integrals);
            }
            piece.order_axes(None);
        }
        Ok(pieces)
    }

    /// Puts the `leading` free coordinate first, and angles last, since nothing is sheared along them.
    fn order_axes(&mut self, leading: Option<usize>) {
        let kinds = self
            .factors
            .iter()
            .flat_map(|factor| (0..factor.space.dimension()).map(|i| factor.axis(i)));
        let mut order: Vec<(usize, Axis)> = kinds.enumerate().collect();
        order.sort_by_key(|&(index, axis)| (Some(index) != leading, axis == Axis::Angle));
        self.axes = order.iter().map(|&(_, axis)| axis).collect();
        self.places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &(index, _))| self.places[index] = place);
    }

    /// The piece, in charts whose first axis alone gives `entry` through the chart of the returned
    /// space. `None` if the entry is constant on it.
    pub(super) fn leading_with(&self, entry: usize) -> Option<(Vec<Self>, Space)> {
        let index = self
            .factors
            .iter()
            .position(|factor| factor.entries.contains(&entry) && factor.space.dimension() > 0)?;
        let (space, offset) =
            (self.factors[index].space, *self.factors[index].entries.iter().min()?);
        let mut piece = self.clone();
        piece.factors[index] = Factor::new(space, offset);
        let (coordinate, range) = piece.factors[index].lead_with(entry - offset);
        let earlier: usize =
            self.factors[..index].iter().map(|factor| factor.space.dimension()).sum();
        piece.order_axes(Some(earlier + coordinate));
        let mut halves = vec![piece];
        if *space == (Space::Sphere { entries: 2 }) {
            // One entry of a point on a circle leaves the sign of the other open.
            halves.push(halves[0].clone());
            halves[1].factors[index].sign = -1.0;
        }
        Some((halves, range))
    }

    /// The pieces on which one of its intervals is held at a finite end.
    pub(super) fn faces(&self) -> Vec<Self> {
        let mut faces = Vec::new();
        for (index, factor) in self.factors.iter().enumerate() {
            if let Space::Interval { low, high } = *factor.space {
                for end in [low, high].into_iter().filter(|end| end.is_finite()) {
                    let mut face = self.clone();
                    face.template[face.factors.remove(index).entries[0]] = end;
                    face.order_axes(None);
                    faces.push(face);
                }
            }
        }
        faces
    }

    pub(super) fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The factor that an axis is a coordinate of.
    pub(super) fn factor_of(&self, axis: usize) -> &Factor<'a> {
        let owners =
            self.factors.iter().flat_map(|own| std::iter::repeat_n(own, own.space.dimension()));
        let found = owners.zip(&self.places).find(|&(_, &place)| place == axis);
        found.expect("each axis is the place of one coordinate").0
    }

    /// The axis of an entry, where every factor is an interval or a circle.
    pub(super) fn axis_of(&self, entry: usize) -> usize {
        self.places[entry]
    }

    /// The [`Factor::logit_origin`] of each axis, if all have one.
    pub(super) fn logit_origins(&self) -> Option<Vec<f64>> {
        let in_chart_order = self
            .factors
            .iter()
            .flat_map(|factor| (0..factor.space.dimension()).map(|i| factor.logit_origin(i)));
        let mut origins = vec![0.0; self.axes.len()];
        for (origin, &place) in in_chart_order.zip(&self.places) {
            origins[place] = origin?;
        }
        Some(origins)
    }

    pub(super) fn angle_entries(&self) -> Vec<usize> {
        let circles = self.factors.iter().filter(|factor| *factor.space == Space::Circle);
        circles.map(|factor| factor.entries[0]).collect()
    }

    pub(super) fn last_long_sum(&self) -> Option<LongSum> {
        self.long_sums.last().copied()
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
            let factor = &self.factors[index];
            let at_singular_point = |(pole, sign): (usize, f64)| {
                let mut point = self.point(&vec![0.0; self.axes.len()]);
                factor.entries.iter().for_each(|&entry| point[entry] = 0.0);
                point[factor.entries[pole]] = -sign;
                (self.field.ln_value(&point), pole, sign)
            };
            let poles = factor.poles().rev().flat_map(|pole| [(pole, 1.0), (pole, -1.0)]);
            if let Some((_, pole, sign)) =
                poles.map(at_singular_point).min_by(|a, b| a.0.total_cmp(&b.0))
            {
                let factor = &mut self.factors[index];
                factor.entries.swap(pole, factor.space.width() - 1);
                factor.sign = sign;
            }
        }
    }

    /// The coordinates of `point` on the axes.
    pub(super) fn free(&self, point: &[f64]) -> Vec<f64> {
        let mut free = vec![0.0; self.axes.len()];
        let in_chart_order = self.factors.iter().flat_map(|factor| factor.free(point));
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
        let mut points = Vec::with_capacity(count * self.template.len());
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
        let mut values = Vec::with_capacity((2 + self.template.len()) * count);
        for &entry in [0.0; 2].iter().chain(&self.template) {
            values.resize(values.len() + count, entry);
        }
        let (ln_field, rest) = values.split_at_mut(count);
        let (ln_jacobians, points) = rest.split_at_mut(count);
        self.evaluate(free, points, ln_field, ln_jacobians);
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
        |count: usize| Error::check_limit("the number of connected parts", count, MAX_PIECES);
    let listed = |first: f64, count: usize| {
        check(count.saturating_mul(pieces.len()))?;
        Ok((0..count).flat_map(|index| labelled(&pieces, first + index as f64)).collect())
    };
    let has_interior = match *space {
        Space::Interval { low, high } => low < high,
        Space::Counts { low, high } => {
            low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY
        }
        Space::Sphere { entries } => entries > 1,
        Space::Simplex { classes: size } | Space::PositiveDefinite { size } => size > 0,
        _ => true,
    };
    if !has_interior {
        return Err(Error::InvalidInput(format!("{space} has no interior to integrate over")));
    }
    match *space {
        Space::Product(ref factors) => {
            let mut offset = offset;
            for factor in factors {
                pieces = expand(pieces, factor, offset)?;
                offset += factor.width();
            }
        }
        Space::Union(ref parts) => {
            let mut all = Vec::new();
            for (index, part) in parts.iter().enumerate() {
                all.extend(expand(labelled(&pieces, index as f64), part, offset + 1)?);
                check(all.len())?;
            }
            return Ok(all);
        }
        Space::Finite { size } => return listed(0.0, size),
        Space::Counts { low, high } if high - low <= MAX_LISTED => {
            return listed(low.ceil(), (high.floor() - low.ceil() + 1.0) as usize);
        }
        Space::Counts { low, high } => {
            let sum = LongSum { low, high, entry: offset };
            pieces.iter_mut().for_each(|piece| piece.long_sums.push(sum));
        }
        _ => pieces.iter_mut().for_each(|piece| piece.factors.push(Factor::new(space, offset))),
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
        let mut later_places = self.piece.places.as_slice();
        for factor in &self.piece.factors {
            let places;
            (places, later_places) = later_places.split_at(factor.space.dimension());
            if matches!(factor.space, Space::Circle | &Space::LINE) {
                self.points[factor.entries[0] * count..][..count]
                    .copy_from_slice(self.free.coordinate(places[0]));
                continue;
            }
            let mut room = SmallVec::<[L; 12]>::new();
            for _ in 0..places.len() + factor.entries.len() {
                room.push(L::zero());
            }
            let (free, point) = room.split_at_mut(places.len());
            for (block, ln_jacobians) in self.ln_jacobians.chunks_mut(L::LEN).enumerate() {
                let first = block * L::LEN;
                for (value, &place) in free.iter_mut().zip(places) {
                    *value = L::load_padded(&self.free.coordinate(place)[first..]);
                }
                (factor.point_at(free, point) + L::load_padded(ln_jacobians))
                    .store_truncated(ln_jacobians);
                for (value, entry) in point.iter().zip(&factor.entries) {
                    value.store_truncated(
                        &mut self.points[entry * count + first..(entry + 1) * count],
                    );
                }
            }
        }
    }
}
