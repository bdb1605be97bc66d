//! One piece of the range: its nodes, its sums, and how it is split.

use mutua_numerics::{Kernel, Lanes};

use crate::rules::{PANEL, PanelRule};

/// How much wider each panel is than the last, going away from a peak or a singularity. A power
/// law is resolved to about 1e-10 on such a panel.
pub(super) const GROWTH: f64 = 8.0;

/// What lies at one side of a panel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    /// Another panel, or a closed end. The edge is a node, so that no jump can hide beside it.
    Shared,
    /// An end or a break point, where the integrand may be singular.
    Hard,
    /// A tail that is yet to be integrated.
    Open,
}

/// The range from `anchor + span[0]` to `anchor + span[1]`. Beside a hard edge the anchor is that
/// edge, so that distances to it are exact.
#[derive(Debug, Clone, Copy)]
pub(super) struct Panel {
    pub(super) anchor: f64,
    pub(super) span: [f64; 2],
    pub(super) edges: [Edge; 2],
    /// How many splits made it.
    pub(super) depth: u16,
    /// How many of the last splits failed to lessen an error that looks like rounding noise.
    pub(super) stalls: u8,
}

impl Panel {
    pub(super) fn new(span: [f64; 2], edges: [Edge; 2]) -> Self {
        Self { anchor: 0.0, span, edges, depth: 0, stalls: 0 }
    }

    #[inline]
    pub(super) fn rule(&self) -> &'static PanelRule {
        PanelRule::get([self.edges[0] != Edge::Hard, self.edges[1] != Edge::Hard])
    }

    #[inline]
    pub(super) fn half_width(&self) -> f64 {
        0.5 * self.span[1] - 0.5 * self.span[0]
    }

    #[inline]
    pub(super) fn middle(&self) -> f64 {
        0.5 * self.span[0] + 0.5 * self.span[1]
    }

    /// The nodes, less `origin`.
    #[inline(always)]
    pub(super) fn nodes_from(&self, origin: f64) -> [f64; PANEL] {
        let (shift, middle, half_width) = (self.anchor - origin, self.middle(), self.half_width());
        let mut nodes = self.rule().nodes;
        for node in &mut nodes {
            *node = shift + (middle + half_width * *node);
        }
        nodes
    }

    /// The side that has this kind of edge, if just one has.
    pub(super) fn only_side(&self, edge: Edge) -> Option<usize> {
        (self.edges[0] != self.edges[1]).then(|| self.edges.iter().position(|&own| own == edge))?
    }

    /// Whether the nodes of its parts would still differ from each other and from the edges.
    pub(super) fn is_divisible(&self, anchor_is_exact: bool) -> bool {
        let offset = self.span[0].abs().max(self.span[1].abs());
        let position = if anchor_is_exact { offset } else { offset.max(self.anchor.abs()) };
        let floats = if self.edges.contains(&Edge::Hard) { 4096.0 } else { 16.0 };
        self.half_width() > (floats * f64::EPSILON * position).max(1e-300)
    }

    /// Its halves; or, where splits keep closing in on a hard edge, a small part beside that edge
    /// and the rest.
    pub(super) fn split(&self) -> [Self; 2] {
        let cut = match self.only_side(Edge::Hard) {
            Some(side) if self.depth >= 3 => {
                self.span[side] + (self.span[1 - side] - self.span[side]) / GROWTH
            }
            _ => self.middle(),
        };
        self.split_at(cut).map(|mut part| {
            if let Some(side) = part.only_side(Edge::Hard).filter(|_| part.anchor == 0.0) {
                part.anchor = part.span[side];
                part.span = part.span.map(|edge| edge - part.anchor);
            }
            part
        })
    }

    pub(super) fn split_at(&self, cut: f64) -> [Self; 2] {
        [1, 0].map(|inner| {
            let mut part = Self { depth: self.depth + 1, ..*self };
            (part.span[inner], part.edges[inner]) = (cut, Edge::Shared);
            part
        })
    }
}

/// What the nodes of a panel, or of all panels, say about one function.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sums {
    pub(super) value: f64,
    /// The integral of the absolute value.
    pub(super) magnitude: f64,
    /// The error of the rule.
    pub(super) error: f64,
    /// A bound on what lies past an open edge.
    pub(super) beyond: f64,
}

impl Sums {
    /// The error from all causes.
    pub(super) fn total_error(&self) -> f64 {
        self.error + self.beyond + self.rounding()
    }

    pub(super) fn rounding(&self) -> f64 {
        4.0 * f64::EPSILON * self.magnitude
    }
}

/// What lies between a node and a singularity, or past it in a tail, is at most this many times the
/// value there times the distance, for any power law that can converge within the range of `f64`.
const POWER_LAW_REACH: f64 = 64.0;

/// Bounds a tail from the `outermost` values, which lie at `distance` from the mass.
pub(super) fn tail_bound(outermost: &[f64], distance: f64) -> f64 {
    outermost.iter().fold(0.0, |largest, value| value.abs().max(largest))
        * distance.abs()
        * POWER_LAW_REACH
}

/// Sums the values of each function on each of a batch of panels.
pub(super) struct Summation<'a> {
    pub(super) panels: &'a [Panel],
    /// By function, then panel, then node.
    pub(super) values: &'a [f64],
    /// By panel, then function.
    pub(super) sums: &'a mut [Sums],
    /// The point from which distances into the tails are measured.
    pub(super) origin: f64,
    pub(super) is_smooth: bool,
}

impl Kernel for Summation<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let count = self.sums.len() / self.panels.len();
        let values = self.values.as_chunks::<PANEL>().0;
        for (index, panel) in self.panels.iter().enumerate() {
            for function in 0..count {
                let values = &values[function * self.panels.len() + index];
                self.sums[index * count + function] =
                    sum_panel::<L>(panel, values, self.origin, self.is_smooth);
            }
        }
    }
}

/// The error of a panel's rule over its last Legendre coefficients, which are this `share` of its
/// magnitude. The rule is exact to twice their degree, but a faint kink under a smooth function
/// would make an extrapolation to that degree a lie.
#[inline(always)]
fn error_factor(panel: &Panel, share: f64, is_smooth: bool) -> f64 {
    let node_rounding = f64::EPSILON * (panel.anchor + panel.middle()).abs() / panel.half_width();
    if is_smooth && share > 64.0 * node_rounding {
        // Set by the sweep, on mixtures and kinked densities.
        (800.0 * share.sqrt()).clamp(0.24, 8.0)
    } else if panel.depth >= 3 && panel.stalls == 0 && share > 64.0 * node_rounding {
        // Splits that go so deep are closing in on a cusp, where the coefficients fall slowly.
        32.0
    } else if panel.stalls == 0 && share > 64.0 * node_rounding {
        // Under a jump or a kink the coefficients swing, and the last few may be small by chance.
        4.0
    } else {
        1.0
    }
}

#[inline(always)]
fn sum_panel<L: Lanes>(panel: &Panel, values: &[f64; PANEL], origin: f64, is_smooth: bool) -> Sums {
    let (rule, half_width) = (panel.rule(), panel.half_width());
    let [mut value, mut magnitude] = [L::zero(); 2];
    let mut highest = [L::zero(); 4];
    for block in 0..PANEL / L::LEN {
        let at = block * L::LEN;
        let (f, weight) = (L::load(&values[at..]), L::load(&rule.weights[at..]));
        value = f.mul_add(weight, value);
        magnitude = f.abs().mul_add(weight, magnitude);
        for (sum, row) in highest.iter_mut().zip(&rule.to_legendre[PANEL - 4..]) {
            *sum = f.mul_add(L::load(&row[at..]), *sum);
        }
    }
    let magnitude = magnitude.sum();
    let mut last = highest[2].sum().abs() + highest[3].sum().abs();
    if !is_smooth {
        last = last.max(0.5 * (highest[0].sum().abs() + highest[1].sum().abs()));
    }
    let last = (last - 32.0 * f64::EPSILON * magnitude).max(0.0)
        * error_factor(panel, last / magnitude, is_smooth);
    let mut sums = Sums {
        value: value.sum() * half_width,
        magnitude: magnitude * half_width,
        error: last * half_width,
        beyond: 0.0,
    };
    for (side, [first, second], outermost) in
        [(0, [0, 1], &values[..3]), (1, [PANEL - 1, PANEL - 2], &values[PANEL - 3..])]
    {
        match panel.edges[side] {
            Edge::Open => {
                sums.beyond += tail_bound(outermost, panel.anchor + panel.span[side] - origin);
            }
            Edge::Hard if values[first].abs() > 2.0 * values[second].abs() => {
                sums.error *= POWER_LAW_REACH;
            }
            _ => {}
        }
    }
    sums
}
