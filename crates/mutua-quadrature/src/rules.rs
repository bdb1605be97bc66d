//! Nodes and weights of the classical rules.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};
use std::sync::OnceLock;

use mutua_core::SymmetricEigen;

/// A rule `Σ weightsᵢ f(nodesᵢ)` for the integral of `f` from −1 to 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    /// The nodes, in increasing order.
    pub nodes: Vec<f64>,
    /// Their weights.
    pub weights: Vec<f64>,
}

/// The Gauss–Legendre rule of `count` nodes, exact for polynomials of degree below `2 count`.
/// Its cost grows as `count²`.
pub fn gauss_legendre(count: usize) -> Rule {
    let nodes = gauss_nodes(count, [false; 2]);
    let weights = nodes.iter().map(|&x| christoffel_weight(count, x)).collect();
    Rule { nodes, weights }
}

/// The Gauss–Hermite rule of a few nodes for the whole line: exact for a standard normal density
/// times a polynomial of degree below `2 count`. The weights have that density divided out.
pub(crate) fn gauss_hermite(count: usize) -> Rule {
    // Golub and Welsch: the nodes are the eigenvalues of the recurrence.
    let recurrence = |i: usize, j: usize| if i == j + 1 { (i as f64).sqrt() } else { 0.0 };
    let mut nodes =
        SymmetricEigen::new(count, recurrence).expect("the matrix is a fixed one").values;
    // The last two orthonormal polynomials at `x`.
    let polynomials = |x: f64| {
        (0..count).map(|k| k as f64).fold((0.0, 1.0), |(previous, current), k| {
            (current, (x * current - k.sqrt() * previous) / (k + 1.0).sqrt())
        })
    };
    let polish = |x: &mut f64| {
        let (previous, last) = polynomials(*x);
        *x -= last / (previous * (count as f64).sqrt());
    };
    nodes.iter_mut().for_each(polish);
    let weight =
        |&x: &f64| TAU.sqrt() * (0.5 * x * x).exp() / (count as f64 * polynomials(x).0.powi(2));
    Rule { weights: nodes.iter().map(weight).collect(), nodes }
}

/// A rule for the whole line, as the logit of an interval: Gauss–Legendre in `u`, where the point is
/// `10u³ − 15u⁴ + 6u⁵` of the way along. That map smooths such terms as `x ln x` at the ends.
pub(crate) fn gauss_logit(count: usize) -> Rule {
    let Rule { nodes, weights } = gauss_legendre(count);
    let share = |u: f64| u.powi(3) * (10.0 + u * (6.0 * u - 15.0));
    let mapped = |(node, weight): (f64, f64)| {
        let (u, rest) = (0.5 + 0.5 * node, 0.5 - 0.5 * node);
        let (below, above) = (share(u), share(rest));
        ((below / above).ln(), 15.0 * weight * (u * rest).powi(2) / (below * above))
    };
    let (nodes, weights) = nodes.into_iter().zip(weights).map(mapped).unzip();
    Rule { nodes, weights }
}

/// The Legendre polynomials `P₀(x), P₁(x), …`.
pub fn legendre(x: f64) -> impl Iterator<Item = f64> {
    (0_u32..).scan((0.0, 1.0), move |(previous, current), degree| {
        let (n, value) = (f64::from(degree), *current);
        (*previous, *current) = (value, ((2.0 * n + 1.0) * x * value - n * *previous) / (n + 1.0));
        Some(value)
    })
}

fn christoffel_weight(count: usize, x: f64) -> f64 {
    legendre(x).zip(0..count).map(|(p, k)| (k as f64 + 0.5) * p * p).sum::<f64>().recip()
}

/// The nodes of Gauss, Radau or Lobatto, as `closed` includes neither end, one or both. The inner
/// ones are the zeros of a Jacobi polynomial.
fn gauss_nodes(count: usize, closed: [bool; 2]) -> Vec<f64> {
    let [beta, alpha] = closed.map(f64::from);
    let degree = count - closed.iter().filter(|&&end| end).count();
    let (n, sum) = (degree as f64, alpha + beta);
    let newton_step = |x: f64| {
        let (mut previous, mut current) = (1.0, 0.5 * (alpha - beta + (sum + 2.0) * x));
        for k in (2..=degree).map(|k| k as f64) {
            let m = 2.0 * k + sum;
            let next = (m - 1.0) * (m * (m - 2.0) * x + alpha - beta) * current
                - 2.0 * (k + alpha - 1.0) * (k + beta - 1.0) * m * previous;
            (previous, current) = (current, next / (2.0 * k * (k + sum) * (m - 2.0)));
        }
        let m = 2.0 * n + sum;
        let slope =
            n * (alpha - beta - m * x) * current + 2.0 * (n + alpha) * (n + beta) * previous;
        x - current * m * (1.0 - x * x) / slope
    };
    let inner = (1..=degree).rev().map(|k| {
        let guess = (PI * (k as f64 + 0.5 * alpha - 0.25) / (n + 0.5 * (sum + 1.0))).cos();
        (0..4).fold(guess, |x, _| newton_step(x))
    });
    closed[0].then_some(-1.0).into_iter().chain(inner).chain(closed[1].then_some(1.0)).collect()
}

/// The size of the Fourier transform of a trapezoid rule's terms at ⅛, ¼, ⅜ and ½ of its sampling
/// frequency, from the sums `s` over every eighth node. Of the last, only the real part is seen, and
/// it may be small by chance. The others are no less than `floor`.
#[inline]
pub(crate) fn eighths_of_spectrum(s: [f64; 8], floor: f64) -> [f64; 4] {
    let [a, b, c, d] = [s[0] - s[4], s[1] - s[5], s[2] - s[6], s[3] - s[7]];
    let [e, f, g, h] = [s[0] + s[4], s[1] + s[5], s[2] + s[6], s[3] + s[7]];
    let (real, imaginary) = (FRAC_1_SQRT_2 * (b - d), FRAC_1_SQRT_2 * (b + d));
    let size = |x: f64, y: f64| (x * x + y * y).sqrt() + floor;
    [
        size(a + real, c + imaginary),
        size(e - g, f - h),
        size(a - real, c - imaginary),
        (e - f + g - h).abs(),
    ]
}

/// What to report of an `estimate` that was extrapolated, and is within the error `allowed`. Far
/// below that, the sweep finds some to be 64 times too small.
#[inline]
pub(crate) fn extrapolated_error(estimate: f64, allowed: f64) -> f64 {
    (256.0 * estimate).min(allowed)
}

/// The nodes in one panel: four blocks of SIMD lanes.
pub(crate) const PANEL: usize = 32;

/// A Gauss-type rule of [`PANEL`] nodes, with the transform to Legendre coefficients.
pub(crate) struct PanelRule {
    pub(crate) nodes: [f64; PANEL],
    pub(crate) weights: [f64; PANEL],
    /// Row `k` takes values at the nodes to the coefficient of `Pₖ` in their interpolant.
    pub(crate) to_legendre: [[f64; PANEL]; PANEL],
}

impl PanelRule {
    /// The rule that has a node on each `closed` end.
    #[inline]
    pub(crate) fn get(closed: [bool; 2]) -> &'static Self {
        static RULES: [OnceLock<PanelRule>; 4] = [const { OnceLock::new() }; 4];
        RULES[2 * usize::from(closed[0]) + usize::from(closed[1])].get_or_init(|| Self::new(closed))
    }

    fn new(closed: [bool; 2]) -> Self {
        let found = gauss_nodes(PANEL, closed);
        let nodes: [f64; PANEL] = std::array::from_fn(|i| found[i]);
        let mut inverse_norms: [f64; PANEL] = std::array::from_fn(|k| k as f64 + 0.5);
        if closed == [true; 2] {
            // Lobatto's rule is one degree short of integrating the last square exactly.
            inverse_norms[PANEL - 1] = 0.5 * (PANEL - 1) as f64;
        }
        let mut rule = Self { nodes, weights: [0.0; PANEL], to_legendre: [[0.0; PANEL]; PANEL] };
        for (i, &x) in nodes.iter().enumerate() {
            let terms = || legendre(x).zip(inverse_norms);
            rule.weights[i] = terms().map(|(p, inverse)| inverse * p * p).sum::<f64>().recip();
            for (row, (p, inverse)) in rule.to_legendre.iter_mut().zip(terms()) {
                row[i] = rule.weights[i] * p * inverse;
            }
        }
        rule
    }
}

/// The Gauss rule of a discrete measure, whose atoms are `[place, mass]`.
///
/// It has at most `size` atoms, with the first `2 size` moments of `atoms`, by the methods of Stieltjes and
/// of Golub and Welsch.
pub fn gauss_of_atoms(atoms: &[[f64; 2]], size: usize) -> Vec<[f64; 2]> {
    let atoms: Vec<[f64; 2]> = atoms.iter().copied().filter(|atom| atom[1] > 0.0).collect();
    let ends =
        atoms.iter().fold([f64::MAX, f64::MIN], |[a, b], atom| [a.min(atom[0]), b.max(atom[0])]);
    if atoms.len() <= size || ends[0] == ends[1] {
        return atoms;
    }
    let (middle, half) = (ends[0].midpoint(ends[1]), 0.5 * (ends[1] - ends[0]));
    let mass: f64 = atoms.iter().map(|atom| atom[1]).sum();
    let x: Vec<f64> = atoms.iter().map(|atom| (atom[0] - middle) / half).collect();
    // The last two orthonormal polynomials at each atom, times the root of its share.
    let mut current: Vec<f64> = atoms.iter().map(|atom| (atom[1] / mass).sqrt()).collect();
    let mut previous = vec![0.0; atoms.len()];
    let (mut jacobi, mut link, mut order) = (vec![[0.0; 2]; size], 0.0, 0);
    while order < size && (order == 0 || link > 1e-9) {
        let mean: f64 = x.iter().zip(&current).map(|(x, p)| x * p * p).sum();
        jacobi[order] = [mean, link];
        for ((next, x), p) in previous.iter_mut().zip(&x).zip(&current) {
            *next = (x - mean) * p - link * *next;
        }
        link = previous.iter().map(|p| p * p).sum::<f64>().sqrt();
        previous.iter_mut().for_each(|p| *p /= link);
        std::mem::swap(&mut previous, &mut current);
        order += 1;
    }
    // Should the decomposition fail, the atoms themselves are still a rule.
    let Ok(eigen) = SymmetricEigen::new(order, |i, j| jacobi[i].get(i - j).map_or(0.0, |own| *own))
    else {
        return atoms;
    };
    (0..order)
        .map(|k| [middle + half * eigen.values[k], mass * eigen.vectors[(k, 0)].powi(2)])
        .collect()
}
