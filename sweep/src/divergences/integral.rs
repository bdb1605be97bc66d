//! Adaptive Clenshaw–Curtis quadrature in the logarithm of the distance from each end and peak.

use std::f64::consts::PI;
use std::sync::LazyLock;

use mutua_numerics::{Real, Scalar, Tracked};

use super::textbook::{Law, Point, Shape};

/// The degree of the rule. Its error is taken from the rule on every other node.
const DEGREE: usize = 24;
/// The largest logarithm of a distance whose square, over that of any scale, stays finite.
const FARTHEST: f64 = 300.0;
const MAX_PANELS: usize = 1500;

/// The number `value · exp(level)`, with its error in the same unit.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scaled {
    pub(super) level: f64,
    pub(super) value: f64,
    pub(super) error: f64,
}

impl Scaled {
    pub(super) const ZERO: Self = Self { level: f64::MIN, value: 0.0, error: 0.0 };

    pub(super) fn total(terms: impl Iterator<Item = Self> + Clone) -> Self {
        let level = terms.clone().fold(f64::MIN, |level, term| term.level.max(level));
        terms.filter(|term| term.level > level - 700.0 || term.level == level).fold(
            Self { level, ..Self::ZERO },
            |sum, term| {
                let unit = (term.level - level).exp();
                let value = sum.value + term.value * unit;
                let size = (term.value * unit).abs();
                let rounding = f64::EPSILON * size + size.min(0.5 * f64::EPSILON * value.abs());
                Self { level, value, error: sum.error + term.error * unit + rounding }
            },
        )
    }

    fn ln_size(self) -> f64 {
        self.level + self.value.abs().ln()
    }
}

/// From `anchor`, up or down, to the distance `exp(end)`.
#[derive(Clone, Copy)]
pub(super) struct Ray {
    pub(super) anchor: f64,
    is_above: bool,
    pub(super) end: f64,
    /// Whether a density may be singular at the anchor.
    pub(super) is_singular: bool,
}

impl Ray {
    pub(super) const COUNTS: Self =
        Self { anchor: 0.0, is_above: true, end: f64::INFINITY, is_singular: false };

    pub(super) fn point<R: Scalar>(self, ln_distance: f64) -> Point<R> {
        // Rounding the distance only moves the node.
        let distance = Tracked::exact(R::constant(ln_distance).exp());
        let offset = if self.is_above { distance } else { -distance };
        Point {
            anchor: self.anchor,
            offset,
            ln_distance: Tracked::constant(ln_distance),
            is_above: self.is_above,
        }
    }

    /// The edges of its first panels: close where a density changes, and ever wider beyond.
    pub(super) fn edges(self, laws: &[Law; 2]) -> Vec<f64> {
        let densities = laws.iter().flat_map(|law| &law.0);
        let marks = densities
            .flat_map(|it| it.widths.map(|width| (width + (it.centre - self.anchor).abs()).ln()));
        let end = self.end.min(FARTHEST);
        let low = marks.clone().fold(end, f64::min) - 2.0;
        let high = marks.fold(low, f64::max) + 3.0;
        let depths = [3e4, 4e3, 600.0, 120.0, 40.0, 8.0].into_iter().skip(if self.is_singular {
            0
        } else {
            4
        });
        let within = (0..).map(|k| low + 2.5 * f64::from(k)).take_while(|&edge| edge < high);
        let all = depths
            .map(|depth| low - depth)
            .chain(within)
            .chain([0.0, 4.0, 20.0, 80.0].map(|step| high + step));
        all.filter(|&edge| edge < end).chain([end]).collect()
    }
}

/// Two rays from each end and each narrow peak, to halfway to the next.
pub(super) fn rays(laws: &[Law; 2]) -> Vec<Ray> {
    let densities = || laws.iter().flat_map(|law| &law.0);
    let is_circle = laws[0].0[0].shape == Shape::VonMises;
    let peaks = densities().filter(|it| it.ends[0] != 0.0 || it.widths[0] < 0.3 * it.centre);
    let mut anchors: Vec<f64> =
        densities().flat_map(|it| it.ends).chain(peaks.map(|it| it.centre)).collect();
    anchors.retain(|anchor| anchor.is_finite());
    // On the circle a peak keeps its own angle, and only its place in the order is wrapped.
    let place = |anchor: f64| if is_circle { anchor.rem_euclid(2.0 * PI) } else { anchor };
    anchors.sort_by(|a, b| place(*a).total_cmp(&place(*b)));
    anchors.dedup();
    let around = if is_circle {
        place(anchors[0]) + 2.0 * PI - place(anchors[anchors.len() - 1])
    } else {
        f64::INFINITY
    };
    let gaps: Vec<f64> =
        anchors.windows(2).map(|pair| place(pair[1]) - place(pair[0])).chain([around]).collect();
    let both = |(index, &anchor): (usize, &f64)| {
        [(false, gaps[(index + gaps.len() - 1) % gaps.len()]), (true, gaps[index])].map(
            |(is_above, gap)| {
                let is_singular = densities().any(|it| {
                    it.ends[usize::from(!is_above)] == anchor
                        && !matches!(it.shape, Shape::Uniform | Shape::Pareto)
                });
                Ray { anchor, is_above, end: (0.5 * gap).ln(), is_singular }
            },
        )
    };
    let is_used = |ray: &Ray| laws.iter().any(|law| law.at(ray.point::<f64>(0.0)).is_some());
    anchors.iter().enumerate().flat_map(both).filter(is_used).collect()
}

struct Panel {
    ray: Ray,
    span: [f64; 2],
    /// Its error is rounding.
    sum: Scaled,
    /// The error of the rule, in the unit of the sum.
    error: f64,
    /// The logarithm of how high a peak between its nodes could rise.
    hidden: f64,
    /// Whether the integrand all but vanishes at a node, as beside two kinks that are close together.
    dips: bool,
}

/// The weights of the rule of this degree on the Chebyshev points.
fn weights(degree: usize) -> Vec<f64> {
    let weight = |k: usize| {
        let term = |j: usize| {
            let share = if 2 * j == degree { 1.0 } else { 2.0 };
            share * (2.0 * PI * (j * k % degree) as f64 / degree as f64).cos()
                / (4 * j * j - 1) as f64
        };
        let share = if k.is_multiple_of(degree) { 1.0 } else { 2.0 };
        share * (1.0 - (1..=degree / 2).map(term).sum::<f64>()) / degree as f64
    };
    (0..=degree).map(weight).collect()
}

impl Panel {
    fn new(ray: Ray, span: [f64; 2], integrand: &dyn Fn(Point<f64>) -> Scaled) -> Self {
        static RULE: LazyLock<[Vec<f64>; 3]> = LazyLock::new(|| {
            let nodes = (0..=DEGREE).map(|k| (0.5 * PI * k as f64 / DEGREE as f64).sin().powi(2));
            [nodes.collect(), weights(DEGREE), weights(DEGREE / 2)]
        });
        let ([nodes, fine, coarse], width) = (&*RULE, span[1] - span[0]);
        let terms: [Scaled; DEGREE + 1] = std::array::from_fn(|k| {
            let ln_distance = span[0] + width * nodes[k];
            let term = integrand(ray.point(ln_distance));
            Scaled { level: term.level + ln_distance, ..term }
        });
        let top =
            (0..=DEGREE).fold(0, |top, k| if terms[k].level > terms[top].level { k } else { top });
        let mut last = [0.0; 2];
        let (mut sum, mut rough) = (Scaled { level: terms[top].level, ..Scaled::ZERO }, 0.0);
        for (k, term) in
            terms.iter().enumerate().filter(|(_, term)| term.level >= terms[top].level - 700.0)
        {
            let unit = 0.5 * width * (term.level - sum.level).exp();
            sum.value += fine[k] * term.value * unit;
            // Adding the logarithm of the weight to the level rounds it.
            sum.error += fine[k]
                * unit
                * (term.error
                    + f64::EPSILON * (4.0 + term.level.abs() + span[1].abs()) * term.value.abs());
            let signed =
                term.value * unit * [2.0, -2.0][k % 2] / if k % DEGREE == 0 { 2.0 } else { 1.0 };
            last = [last[0] + signed, last[1] + signed * (1.0 - 2.0 * nodes[k])];
            rough += if k % 2 == 0 { coarse[k / 2] * term.value * unit } else { 0.0 };
        }
        // At a kink any one estimate may vanish by chance, so the last two Chebyshev coefficients join it.
        let error = (sum.value - rough).abs() + (last[0].abs() + last[1].abs()) / DEGREE as f64;
        let drop = match top {
            1..DEGREE => {
                sum.level
                    - terms[top - 1]
                        .level
                        .max(terms[top + 1].level)
                        .min(sum.level)
                        .midpoint(terms[top - 1].level.min(terms[top + 1].level))
            }
            _ => 0.0,
        };
        let hidden = if drop > 10.0 { sum.level + drop } else { f64::NEG_INFINITY };
        let dips = terms.windows(3).any(|three| {
            let [before, here, after] = [0, 1, 2].map(|k| three[k].value);
            here <= before.min(after) && 2.0 * here < before.max(after)
        });
        Self { ray, span, sum, error, hidden, dips }
    }
}

/// The integral, and whether all that matters of it was reached.
pub(super) fn integrate(
    laws: &[Law; 2],
    integrand: &dyn Fn(Point<f64>) -> Scaled,
    has_kinks: bool,
) -> (Scaled, bool) {
    let (mut panels, mut outermost) = (Vec::new(), f64::NEG_INFINITY);
    for ray in rays(laws) {
        let edges = ray.edges(laws);
        panels.extend(edges.windows(2).map(|span| Panel::new(ray, [span[0], span[1]], integrand)));
        for edge in [edges[0]].into_iter().chain((ray.end > FARTHEST).then_some(FARTHEST)) {
            outermost = outermost.max(integrand(ray.point(edge)).ln_size() + edge);
        }
    }
    loop {
        let size =
            Scaled::total(panels.iter().map(|it| Scaled { value: it.sum.value.abs(), ..it.sum }));
        let is_rough = |panel: &Panel| {
            let is_felt = panel.sum.level + panel.error.ln() > size.ln_size() - 27.0;
            let is_divisible = panel.span[1] - panel.span[0] > 1e-11 * (1.0 + panel.span[1].abs());
            let may_hide_kinks = has_kinks
                && panel.dips
                && panel.span[1] - panel.span[0] > 0.01
                && panel.sum.level > size.ln_size() - 20.0;
            is_divisible
                && (may_hide_kinks
                    || is_felt && panel.error > 4.0 * panel.sum.error
                    || panel.hidden > size.ln_size() - 30.0)
        };
        let rough: Vec<Panel> = panels.extract_if(.., |panel| is_rough(panel)).collect();
        if rough.is_empty() || panels.len() + rough.len() > MAX_PANELS {
            let terms =
                panels.iter().map(|it| Scaled { error: it.sum.error + 4.0 * it.error, ..it.sum });
            let total = Scaled::total(terms);
            let total = Scaled { error: total.error + 1e-13 * size.value, ..total };
            return (
                total,
                rough.is_empty() && (outermost < size.ln_size() - 34.0 || size.value == 0.0),
            );
        }
        for Panel { ray, span: [low, high], .. } in rough {
            let middle = low.midpoint(high);
            panels.extend(
                [[low, middle], [middle, high]].map(|span| Panel::new(ray, span, integrand)),
            );
        }
    }
}
