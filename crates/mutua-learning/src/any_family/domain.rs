//! The part of a family on which a posterior lives, and where to start looking in it.

use mutua_core::{Field, Points, Space};
use mutua_densities::{Role, View};

use super::data::Data;
use crate::Direction;

/// The most rows or points that a search starts from.
const MAX_STARTS: usize = 8;

/// A product of spaces, whose points are the parameters that vary, less an origin.
#[derive(Clone)]
pub(super) struct Domain {
    pub(super) space: Space,
    /// For each entry of a point, its place among the parameters.
    pub(super) places: Vec<usize>,
    /// Parameters that have the values of those that are held.
    template: Vec<f64>,
    /// What was subtracted from each parameter, so that rows far from zero keep their digits.
    pub(super) origin: Vec<f64>,
    /// The entry that shifts the distribution along the line, if there is just one.
    pub(super) location: Option<usize>,
    /// The entries that are ends of the support, each with the limit that the rows set to it.
    pub(super) walls: Vec<(usize, f64)>,
    /// Points inside it, the most central first.
    pub(super) starts: Vec<Vec<f64>>,
}

impl Domain {
    /// Also moves the `data` to the origin. There is none if no member has a finite divergence.
    pub(super) fn new(family: View<'_>, data: &mut Data) -> Option<Self> {
        let mut like = data.rows.middle().unwrap_or_else(|| family.parameters()).to_vec();
        let (mut factors, mut places, mut locations, mut first) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for parameter in family.signature() {
            let (entries, own) =
                (first..first + parameter.space.width(), flattened(parameter.space));
            first = entries.end;
            if parameter.role == Role::Location && own.iter().all(|own| *own == Space::LINE) {
                locations.extend(entries.clone());
            }
            if parameter.role != Role::Fixed {
                places.extend(entries);
                factors.extend(own);
            }
        }
        let ends =
            if family.has_fixed_support() { Vec::new() } else { ends_of_support(family, &like) };
        let mut origin = vec![0.0; like.len()];
        let centre = data.points.middle().filter(|_| data.rows.is_empty());
        for (axis, &place) in locations.iter().enumerate() {
            origin[place] = centre.as_ref().map_or(like[place], |point| point[axis]);
            data.points.shift(axis, origin[place]);
            like[place] = origin[place];
        }
        // Ends that are all the parameters there are shift together.
        if ends.len() == like.len() && factors.iter().all(|own| *own == Space::LINE) {
            origin.fill(centre.map_or(like[0], |point| point[0]));
            data.points.shift(0, origin[0]);
        }
        for (place, &origin) in origin.iter().enumerate() {
            data.rows.shift(place, origin);
            like[place] -= origin;
        }
        let starts = suggested_starts(&like, &locations, data).into_iter();
        let starts =
            starts.map(|start| places.iter().map(|&place| start[place]).collect()).collect();
        let location = places.iter().position(|&place| locations == [place]);
        let space = Space::Product(factors);
        let mut domain =
            Self { space, places, template: like, origin, location, walls: Vec::new(), starts };
        domain.confine(&ends, data)?;
        Some(domain)
    }

    /// Each factor, with its first entry in a point.
    pub(super) fn factors(&self) -> impl Iterator<Item = (usize, &Space)> {
        let Space::Product(factors) = &self.space else { unreachable!("it is made as a product") };
        factors
            .iter()
            .scan(0, |entry, own| Some((std::mem::replace(entry, *entry + own.width()), own)))
    }

    /// Whether each entry has a free coordinate of its own.
    pub(super) fn is_box(&self) -> bool {
        self.factors().all(|(_, own)| matches!(own, Space::Interval { .. } | Space::Circle))
    }

    /// The parameters at a point, less the origin.
    pub(super) fn parameters(&self, point: &[f64]) -> Vec<f64> {
        let mut parameters = self.template.clone();
        self.places.iter().zip(point).for_each(|(&place, &entry)| parameters[place] = entry);
        parameters
    }

    /// Writes a `field` of the parameters at some points.
    pub(super) fn evaluate(&self, points: Points<'_>, field: &mut dyn FnMut(Points<'_>)) {
        if self.places.len() == self.template.len() {
            return field(points);
        }
        let count = points.count();
        let mut numbers: Vec<f64> =
            self.template.iter().flat_map(|&own| std::iter::repeat_n(own, count)).collect();
        for (entry, place) in self.places.iter().enumerate() {
            numbers[place * count..][..count].copy_from_slice(points.coordinate(entry));
        }
        field(Points::new(&numbers, count));
    }

    /// The point that has these free coordinates, and the logarithm of the Jacobian there.
    pub(super) fn point_at(&self, free: &[f64]) -> (Vec<f64>, f64) {
        let mut point = vec![0.0; self.places.len()];
        let ln_jacobian = self.space.point_at(free, &mut point);
        (point, ln_jacobian)
    }

    /// The logarithm of a `field` of the points, as a density in the free coordinates.
    pub(super) fn ln_density(&self, field: &dyn Field, free: &[f64]) -> f64 {
        let (point, ln_jacobian) = self.point_at(free);
        field.ln_value(&point) + ln_jacobian
    }

    /// The face on which the parameter at `place`, which must range over an interval, is held at `value`.
    pub(super) fn holding(&self, place: usize, value: f64) -> Option<Self> {
        let (entry, mut face) = (self.places.iter().position(|&own| own == place)?, self.clone());
        let others = self.factors().filter(|own| own.0 != entry);
        face.space = Space::Product(others.map(|own| own.1.clone()).collect());
        face.template[face.places.remove(entry)] = value;
        face.starts.iter_mut().for_each(|start| _ = start.remove(entry));
        Some(face)
    }

    /// Keeps each end where KL is finite: a consensus lies inside every row, and a population covers
    /// every row and point. The starts are put just inside.
    fn confine(&mut self, ends: &[(usize, bool)], data: &Data) -> Option<()> {
        let is_inner = data.direction == Direction::ToRows;
        let limit = |&(place, is_upper): &(usize, bool)| {
            let rows = data.rows.items().coordinate(place).iter();
            let all = rows.chain(data.points.items().coordinate(0)).copied();
            all.reduce(if is_upper == is_inner { f64::min } else { f64::max })
        };
        let limits: Vec<f64> = ends.iter().map(limit).collect::<Option<_>>()?;
        let width = match limits[..] {
            [first, second] if first != second => (second - first).abs(),
            _ => limits.iter().fold(0.0, |width, limit| limit.abs().max(width)),
        };
        let step = 0.1 * if width > 0.0 { width } else { 1.0 };
        for (side, (&(place, is_upper), &limit)) in ends.iter().zip(&limits).enumerate() {
            let entry = self.places.iter().position(|&own| own == place)?;
            let index = self.factors().position(|own| own.0 == entry)?;
            let Space::Product(factors) = &mut self.space else { continue };
            let Space::Interval { low, high } = &mut factors[index] else { continue };
            let opposite = limits.get(1 - side).filter(|_| is_inner);
            let inside = if is_upper == is_inner {
                (*low, *high) = (opposite.map_or(*low, |other| other.max(*low)), limit);
                limit - step
            } else {
                (*low, *high) = (limit, opposite.map_or(*high, |other| other.min(*high)));
                limit + step
            };
            if low >= high {
                return None;
            }
            self.starts.iter_mut().for_each(|start| start[entry] = inside);
            self.walls.push((entry, limit));
        }
        self.starts.dedup();
        Some(())
    }
}

fn flattened(space: Space) -> Vec<Space> {
    match space {
        Space::Product(factors) => factors.into_iter().flat_map(flattened).collect(),
        space => vec![space],
    }
}

/// Some of the rows, and `like` moved to some of the points.
fn suggested_starts(like: &[f64], locations: &[usize], data: &Data) -> Vec<Vec<f64>> {
    let mut starts = vec![like.to_vec()];
    starts.extend(data.rows.thinned(MAX_STARTS).iter().map(|(row, _)| row.to_vec()));
    for (point, _) in data.points.thinned(MAX_STARTS).iter() {
        let mut moved = like.to_vec();
        locations.iter().zip(point).for_each(|(&place, at)| moved[place] = at);
        starts.extend(Some(moved).filter(|moved| moved != like));
    }
    starts
}

/// The parameters that the ends of the support follow when they are nudged, and whether each is the upper.
fn ends_of_support(family: View<'_>, like: &[f64]) -> Vec<(usize, bool)> {
    let end_at = |is_upper: bool| {
        let follows = |&place: &usize| {
            let mut nudged = like.to_vec();
            nudged[place] = if is_upper { like[place].next_up() } else { like[place].next_down() };
            matches!(
                family.with_parameters(&nudged).map(|member| member.view().support()),
                Ok(Space::Interval { low, high }) if nudged[place] == if is_upper { high } else { low }
            )
        };
        (0..like.len()).find(follows).map(|place| (place, is_upper))
    };
    [false, true].into_iter().filter_map(end_at).collect()
}
