//! Sums over panels of whole numbers, whose edges lie halfway between two terms. A long sum becomes
//! the integral of a cell-averaged reconstruction, as in finite-volume methods.

use mutua_numerics::{DoubleDouble, Real, dispatch};

use super::Integrand;
use super::panel::{Edge, Panel, Summation, Sums, tail_bound};
use crate::rules::PANEL;

/// The most terms that are added one by one: about the cost of integrating a panel and its halves twice.
const SHORT: f64 = 1024.0;

/// Row `j` is the weight of term `k + j − 2` in the quartic, in powers of `x − k`, whose integral
/// over the unit cell about each of those five terms is that term.
const CELL_QUARTIC: [[f64; 5]; 5] = [
    [3.0 / 640.0, 5.0 / 48.0, -1.0 / 16.0, -1.0 / 12.0, 1.0 / 24.0],
    [-29.0 / 480.0, -17.0 / 24.0, 3.0 / 4.0, 1.0 / 6.0, -1.0 / 6.0],
    [1067.0 / 960.0, 0.0, -11.0 / 8.0, 0.0, 1.0 / 4.0],
    [-29.0 / 480.0, 17.0 / 24.0, 3.0 / 4.0, -1.0 / 6.0, -1.0 / 6.0],
    [3.0 / 640.0, -5.0 / 48.0, -1.0 / 16.0, 1.0 / 12.0, 1.0 / 24.0],
];

pub(super) fn is_short(panel: &Panel) -> bool {
    2.0 * panel.half_width() <= SHORT
}

/// Writes each function's sums over `panel`, and returns how many terms were evaluated.
pub(super) fn sum_terms(
    panel: &Panel,
    origin: f64,
    integrand: &mut Integrand<'_>,
    sums: &mut [Sums],
) -> usize {
    if is_short(panel) {
        add_each_term(panel, origin, integrand, sums)
    } else {
        integrate_cells(panel, origin, integrand, sums)
    }
}

fn add_each_term(
    panel: &Panel,
    origin: f64,
    integrand: &mut Integrand<'_>,
    sums: &mut [Sums],
) -> usize {
    let terms = (2.0 * panel.half_width()) as usize;
    let padded = terms.next_multiple_of(8).max(8);
    let last = terms.saturating_sub(1);
    let x: Vec<f64> = (0..padded).map(|i| panel.span[0] + 0.5 + i.min(last) as f64).collect();
    let mut values = vec![0.0; padded * sums.len()];
    integrand(&x, &[], &mut values);
    for (sums, values) in sums.iter_mut().zip(values.chunks(padded)) {
        let values = &values[..terms];
        let outermost = [&values[..terms.min(3)], &values[terms.saturating_sub(3)..]];
        let open_sides = (0..2).filter(|&side| panel.edges[side] == Edge::Open);
        *sums = Sums {
            value: values
                .iter()
                .fold(DoubleDouble::<f64>::default(), |sum, &term| sum + term)
                .value(),
            magnitude: values.iter().map(|term| term.abs()).sum(),
            error: 0.0,
            beyond: open_sides
                .map(|side| tail_bound(outermost[side], panel.span[side] - origin))
                .sum(),
        };
    }
    padded
}

/// The piecewise quartic has exactly the sum as its integral, and is smooth where the terms vary slowly.
fn integrate_cells(
    panel: &Panel,
    origin: f64,
    integrand: &mut Integrand<'_>,
    sums: &mut [Sums],
) -> usize {
    let nodes = panel.nodes_from(0.0);
    let x: Vec<f64> = nodes
        .iter()
        .flat_map(|x| [-2.0, -1.0, 0.0, 1.0, 2.0].map(|step| x.round() + step))
        .collect();
    let mut terms = vec![0.0; x.len() * sums.len()];
    integrand(&x, &[], &mut terms);
    let quartic = |(terms, x): (&[f64], &f64)| -> f64 {
        terms
            .iter()
            .zip(&CELL_QUARTIC)
            .map(|(term, row)| term * (x - x.round()).polynomial(row))
            .sum()
    };
    let values: Vec<f64> = terms.chunks(5).zip(nodes.iter().cycle()).map(quartic).collect();
    dispatch(Summation { panels: &[*panel], values: &values, sums, origin, is_smooth: false });
    5 * PANEL
}
