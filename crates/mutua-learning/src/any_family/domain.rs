//! The part of a family on which a posterior lives, and where to start looking in it.

use mutua_core::Space;
use mutua_densities::Role;

use super::data::Data;
use crate::bayes::unrolled::{Factor, Unrolled};
use crate::formulas::{Direction, Formulas};

/// The most rows or points that a search starts from.
const MOST_STARTS: usize = 8;

pub(super) struct Domain {
    /// The parameters, less the [`origin`](Self::origin).
    pub(super) chart: Unrolled,
    /// What was subtracted from each entry, so that rows far from zero keep their digits.
    pub(super) origin: Vec<f64>,
    /// The entries that shift the distribution along the line.
    pub(super) locations: Vec<usize>,
    /// Points inside it, the most central first.
    pub(super) starts: Vec<Vec<f64>>,
}

/// A parameter that is an end of the support.
#[derive(Clone, Copy)]
struct End {
    entry: usize,
    is_upper: bool,
}

impl Domain {
    /// Also moves the `data` to the origin. There is none if no member has a finite divergence.
    pub(super) fn new(family: &dyn Formulas, data: &mut Data) -> Option<Self> {
        let mut like = data.rows.middle().unwrap_or_else(|| family.own_parameters()).to_vec();
        let (mut factors, mut locations) = (Vec::new(), Vec::new());
        for parameter in family.layout() {
            let first: usize = factors.iter().map(Factor::width).sum();
            let entries = first..first + parameter.space.width();
            match parameter.role {
                Role::Fixed => factors.extend(entries.map(|entry| Factor::Held(like[entry]))),
                role => {
                    let own = Unrolled::intervals(&parameter.space).factors;
                    if role == Role::Location && own.iter().all(is_line) {
                        locations.extend(entries);
                    }
                    factors.extend(own);
                }
            }
        }
        let ends = if family.support_moves() { find_ends(family, &like) } else { Vec::new() };
        let mut origin = vec![0.0; like.len()];
        let centre = data.points.middle().filter(|_| data.rows.is_empty());
        // Ends that are all the parameters there are shift together.
        let together = ends.len() == like.len() && factors.iter().all(is_line);
        for (place, &entry) in locations.iter().enumerate() {
            origin[entry] = centre.as_ref().map_or(like[entry], |point| point[place]);
            data.points.shift(place, origin[entry]);
            like[entry] = origin[entry];
        }
        if together {
            origin.fill(centre.map_or(like[0], |point| point[0]));
            data.points.shift(0, origin[0]);
        }
        for (entry, &origin) in origin.iter().enumerate() {
            data.rows.shift(entry, origin);
            like[entry] -= origin;
        }
        let mut domain =
            Self { chart: Unrolled { factors }, origin, locations, starts: Vec::new() };
        domain.starts = domain.suggested_starts(like, data);
        domain.confine(&ends, data)?;
        Some(domain)
    }

    /// The parameters at a point of the chart.
    pub(super) fn parameters(&self, point: &[f64]) -> Vec<f64> {
        point.iter().zip(&self.origin).map(|(entry, origin)| entry + origin).collect()
    }

    /// Some of the rows, or else `like` moved to some of the points.
    fn suggested_starts(&self, like: Vec<f64>, data: &Data) -> Vec<Vec<f64>> {
        let mut starts = vec![like.clone()];
        starts.extend(data.rows.thinned(MOST_STARTS).iter().map(|(row, _)| row.to_vec()));
        for (point, _) in data.points.thinned(MOST_STARTS).iter() {
            let mut moved = like.clone();
            self.locations.iter().zip(point).for_each(|(&entry, at)| moved[entry] = at);
            starts.extend(Some(moved).filter(|moved| *moved != like));
        }
        starts.dedup();
        starts
    }

    /// Keeps each end where KL is finite: a consensus lies inside every row, and a population covers
    /// every row and point. The starts are put just inside.
    fn confine(&mut self, ends: &[End], data: &Data) -> Option<()> {
        let is_inner = data.direction == Direction::ToRows;
        let limit = |end: &End| {
            let rows = data.rows.items().coordinate(end.entry).iter();
            let all = rows.chain(data.points.items().coordinate(0)).copied();
            all.reduce(if end.is_upper == is_inner { f64::min } else { f64::max })
        };
        let limits: Vec<f64> = ends.iter().map(limit).collect::<Option<_>>()?;
        let width = match limits[..] {
            [first, second] if first != second => (second - first).abs(),
            _ => limits.iter().fold(0.0, |width, limit| limit.abs().max(width)),
        };
        for (place, (end, &limit)) in ends.iter().zip(&limits).enumerate() {
            let index = self.chart.layout().position(|(_, entry, _)| entry == end.entry)?;
            let Factor::Free(Space::Interval { low, high }) = &mut self.chart.factors[index] else {
                continue;
            };
            let opposite = limits.get(1 - place).filter(|_| is_inner);
            let step = 0.1 * if width > 0.0 { width } else { 1.0 };
            let inside = if end.is_upper == is_inner {
                (*low, *high) = (opposite.map_or(*low, |other| other.max(*low)), limit);
                limit - step
            } else {
                (*low, *high) = (limit, opposite.map_or(*high, |other| other.min(*high)));
                limit + step
            };
            if low >= high {
                return None;
            }
            self.starts.iter_mut().for_each(|start| start[end.entry] = inside);
        }
        self.starts.dedup();
        Some(())
    }
}

fn is_line(factor: &Factor) -> bool {
    *factor == Factor::Free(Space::LINE)
}

/// The parameters that the ends of the support follow when they are nudged: at most one for each end.
fn find_ends(family: &dyn Formulas, like: &[f64]) -> Vec<End> {
    let end_at = |is_upper: bool| {
        let follows = |&entry: &usize| {
            let mut nudged = like.to_vec();
            nudged[entry] = if is_upper { like[entry].next_up() } else { like[entry].next_down() };
            matches!(
                family.with(&nudged, |member| member.support()),
                Ok(Space::Interval { low, high }) if nudged[entry] == if is_upper { high } else { low }
            )
        };
        (0..like.len()).find(follows).map(|entry| End { entry, is_upper })
    };
    [false, true].into_iter().filter_map(end_at).collect()
}
