//! Cutting the line into pieces, and each piece into rays from the features of the densities.

use std::f64::consts::TAU;

use mutua_core::{Error, Result, Space, wrap_angle};
use mutua_numerics::{Real, Scalar, Wide};

use super::ray::{Chart, Ray};
use crate::view::ends;
use crate::{Bulk, View};

/// A stretch on which the same parts of each density are positive.
pub(super) struct Piece {
    /// Which of the [parts](View::parts) of p and of q.
    pub(super) present: [Vec<usize>; 2],
    pub(super) rays: Vec<Ray>,
}

pub(super) struct Layout<'a> {
    pub(super) members: [Option<View<'a>>; 2],
    pub(super) pieces: Vec<Piece>,
    /// Whether the pieces cover both supports whole.
    pub(super) is_whole: bool,
}

/// A place where a density changes, in some chart.
#[derive(Clone, Copy)]
struct Feature {
    chart: Chart,
    centre: Wide,
    spread: f64,
    smooth: bool,
}

struct Part {
    ends: [f64; 2],
    feature: Feature,
}

impl<'a> Layout<'a> {
    /// Covers both supports, or what lies of them within `range`, ends included.
    pub(super) fn new(p: View<'a>, q: Option<View<'a>>, range: Option<[f64; 2]>) -> Result<Self> {
        let (members, space) = ([Some(p), q], p.support());
        let parts_of = |member: Option<View<'_>>| -> Result<Vec<Part>> {
            member
                .into_iter()
                .flat_map(View::parts::<f64>)
                .map(|(_, part)| Part::new(part))
                .collect()
        };
        let parts = [parts_of(members[0])?, parts_of(members[1])?];
        let pieces = match space {
            Space::Circle => vec![circle(&parts, range)],
            _ => pieces(&parts, range, matches!(space, Space::Counts { .. })),
        };
        let layout = Self { members, pieces, is_whole: range.is_none() };
        layout.check_work::<f64>().map(|()| layout)
    }

    /// Whether `f64` can tell apart the points of every feature.
    pub(super) fn suits_f64(&self) -> bool {
        self.pieces.iter().flat_map(|piece| &piece.rays).all(Ray::suits_f64)
    }

    /// Refuses mixtures with so many separate peaks that the integral would take minutes in `R`.
    pub(super) fn check_work<R: Real>(&self) -> Result<()> {
        let work =
            |piece: &Piece| piece.rays.len() * (piece.present[0].len() + piece.present[1].len());
        let (what, limit) = match R::EXTENDED {
            true => (
                "in extended precision, the number of components times that of their peaks",
                50_000,
            ),
            false => ("the number of components times that of their peaks", 10_000_000),
        };
        Error::check_limit(what, self.pieces.iter().map(work).sum::<usize>() / 2, limit)
    }
}

impl Part {
    fn new(member: View<'_>) -> Result<Self> {
        let (support, Bulk { centre, spread, smooth }) = (member.support(), member.bulk()?);
        if !(centre.is_finite() && spread > 0.0) {
            return Err(Error::NotFinite(format!("the bulk of `{}`", member.name())));
        }
        let [low, high] = ends(&support);
        let from_low = Chart::Logarithmic { origin: low, side: 1.0 };
        let from_high = Chart::Logarithmic { origin: high, side: -1.0 };
        let (chart, centre) = match (&support, low.is_finite(), high.is_finite()) {
            (Space::Counts { .. }, ..) => (Chart::Counts, centre.round()),
            (_, false, false) => (Chart::Linear, centre),
            (_, true, false) => (from_low, centre),
            (_, false, true) => (from_high, -centre),
            (_, true, true) => {
                let ln_distance =
                    (high - low).ln() - mutua_numerics::special::softplus(centre.abs());
                (if centre < 0.0 { from_low } else { from_high }, ln_distance)
            }
        };
        // Counts own the half units beyond their first and last.
        let margin = if chart == Chart::Counts { 0.5 } else { 0.0 };
        let feature = Feature { chart, centre: centre.into(), spread: spread.min(1e300), smooth };
        Ok(Self { ends: [low - margin, high + margin], feature })
    }
}

impl Feature {
    fn mark(chart: Chart, centre: f64) -> Self {
        Self { chart, centre: centre.into(), spread: 1.0, smooth: true }
    }

    /// The same feature in another `chart`, which is logarithmic unless it is its own.
    fn seen_in(self, chart: Chart) -> Self {
        let Chart::Logarithmic { origin, side } = chart else { return self };
        let (from_origin, width) = match self.chart {
            own if own == chart => return self,
            Chart::Logarithmic { origin: own_origin, side: own_side } => {
                let distance = self.centre.exp();
                (
                    distance * own_side + (Wide::from(own_origin) - origin),
                    distance * self.spread.min(1.0),
                )
            }
            _ => (self.centre - origin, self.spread.into()),
        };
        let distance = from_origin * side;
        let (centre, spread) = match width.less(distance) || distance.above(0.0) && !self.smooth {
            true => (distance.ln(), (width / distance).to_f64().clamp(1e-300, 1.0)),
            false => (distance.abs().max(width).ln(), 1.0),
        };
        Self { chart, centre, spread, ..self }
    }
}

fn circle(parts: &[Vec<Part>; 2], range: Option<[f64; 2]>) -> Piece {
    let middle =
        range.map_or(parts[0][0].feature.centre.to_f64(), |[low, high]| low.midpoint(high));
    let bounds = range
        .map_or([Wide::from(middle) - Wide::pi(), Wide::from(middle) + Wide::pi()], |range| {
            range.map(Wide::from)
        });
    let images = |part: &Part| {
        let (feature, own) = (part.feature, part.feature.centre.to_f64());
        let nearest =
            if (own - middle).abs() < 3.0 { own } else { middle + wrap_angle(own - middle) };
        [nearest, nearest - TAU.copysign(nearest - middle)]
            .map(|centre| Feature { centre: centre.into(), ..feature })
    };
    let features = parts.iter().flatten().flat_map(images).collect();
    let present = parts.each_ref().map(|parts| (0..parts.len()).collect());
    Piece { present, rays: rays(Chart::Linear, bounds, features) }
}

fn pieces(parts: &[Vec<Part>; 2], range: Option<[f64; 2]>, discrete: bool) -> Vec<Piece> {
    let margin = if discrete { 0.5 } else { 0.0 };
    let [first, last] =
        range.map_or(ends(&Space::LINE), |[low, high]| [low - margin, high + margin]);
    let mut cuts: Vec<f64> = parts.iter().flatten().flat_map(|part| part.ends).collect();
    cuts.extend([first, last]);
    // The logarithm of the distance from a far end would blur a narrow peak: it becomes a cut too.
    let ends: Vec<f64> = cuts.iter().copied().filter(|cut| cut.is_finite()).collect();
    let lost = parts.iter().flatten().map(|part| part.feature).filter(|feature| {
        let is_far = |end: &f64| (feature.centre.to_f64() - end).abs() > 1e3 * feature.spread;
        feature.chart == Chart::Linear && ends.iter().any(is_far)
    });
    cuts.extend(lost.map(|feature| feature.centre.to_f64()));
    cuts.retain(|&cut| first <= cut && cut <= last);
    cuts.sort_by(f64::total_cmp);
    cuts.dedup();
    let piece = |bounds: &[f64]| {
        let (low, high) = (bounds[0], bounds[1]);
        let covers = |part: &Part| part.ends[0] <= low && high <= part.ends[1];
        let present =
            parts.each_ref().map(|parts| (0..parts.len()).filter(|&i| covers(&parts[i])).collect());
        let inside: Vec<&Part> = parts.iter().flatten().filter(|part| covers(part)).collect();
        (!inside.is_empty()).then(|| Piece { present, rays: rays_between(low, high, &inside) })
    };
    cuts.windows(2).filter_map(piece).collect()
}

fn rays_between(low: f64, high: f64, parts: &[&Part]) -> Vec<Ray> {
    let mut features: Vec<Feature> = parts.iter().map(|part| part.feature).collect();
    if features[0].chart == Chart::Counts {
        let bounds = [low + 0.5, high - 0.5];
        features.extend(
            bounds
                .iter()
                .filter(|end| end.is_finite())
                .map(|&end| Feature::mark(Chart::Counts, end)),
        );
        return rays(Chart::Counts, bounds.map(Wide::from), features);
    }
    if low.is_infinite() && high.is_infinite() {
        return rays(Chart::Linear, [low.into(), high.into()], features);
    }
    let ln_half = ((Wide::from(high) - low) * 0.5).ln();
    let half = |(origin, side): (f64, f64)| {
        let chart = Chart::Logarithmic { origin, side };
        let mut seen: Vec<Feature> =
            features.iter().map(|feature| feature.seen_in(chart)).collect();
        // A density changes on the scale of the distance to its own ends, and so may any at the middle.
        let far_ends = parts.iter().flat_map(|part| part.ends).map(|end| (end - origin).abs().ln());
        let marks = far_ends.chain([ln_half.to_f64()]).filter(|ln| ln.is_finite());
        seen.extend(marks.map(|ln| Feature::mark(chart, ln)));
        rays(chart, [f64::NEG_INFINITY.into(), ln_half], seen)
    };
    [(low, 1.0), (high, -1.0)].into_iter().filter(|end| end.0.is_finite()).flat_map(half).collect()
}

/// Two rays from each feature, to halfway to the next, or to the `bounds`.
fn rays(chart: Chart, [low, high]: [Wide; 2], mut features: Vec<Feature>) -> Vec<Ray> {
    for feature in &mut features {
        let inside = feature.centre.max(low).min(high);
        let beyond = (feature.centre - inside).abs().to_f64();
        if beyond > 0.0 {
            let spread =
                if chart == Chart::Counts { 1.0 } else { feature.spread.max(beyond).min(1.0) };
            *feature = Feature { centre: inside, spread, smooth: true, chart };
        }
    }
    features.sort_by(|a, b| (a.centre - b.centre).to_f64().total_cmp(&0.0));
    // Of two features closer than the broader's spread, the sharper serves for both.
    let mut kept: Vec<Feature> = Vec::with_capacity(features.len());
    for mut feature in features {
        while let Some(&last) = kept.last() {
            let (sharper, broader) =
                if last.spread <= feature.spread { (last, feature) } else { (feature, last) };
            let gap = (feature.centre - last.centre).to_f64();
            if gap > 0.0 && (gap > broader.spread || !broader.smooth) {
                break;
            }
            feature = Feature { smooth: sharper.smooth && broader.smooth, ..sharper };
            kept.pop();
        }
        kept.push(feature);
    }
    // A sharp feature reaches past a broad neighbour, whose rays must start finely enough to see it.
    let forward = (1..kept.len()).map(|index| [index - 1, index]);
    for [from, to] in forward.clone().chain(forward.rev().map(|[a, b]| [b, a])) {
        let gap = (kept[to].centre - kept[from].centre).abs().to_f64();
        kept[to].spread = kept[to].spread.min(kept[from].spread + gap);
    }
    let mut rays = Vec::with_capacity(2 * kept.len());
    for (index, &Feature { centre, spread, .. }) in kept.iter().enumerate() {
        let halfway = |other: &Feature| {
            let middle = (other.centre + centre) * 0.5;
            if chart == Chart::Counts { (middle.to_f64().floor() + 0.5).into() } else { middle }
        };
        let before = index.checked_sub(1).map_or(low, |before| halfway(&kept[before]));
        let after = kept.get(index + 1).map_or(high, halfway);
        rays.extend(Ray::new(chart, centre, -spread, before));
        rays.extend(Ray::new(chart, centre, spread, after));
    }
    rays
}
