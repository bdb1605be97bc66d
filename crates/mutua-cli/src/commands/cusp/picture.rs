//! The lattice and the scaling of a cusp in one variable.

use kuva::prelude::Layout;
use mutua::symplectic::Cusp;

use crate::failure::Result;
use crate::plot::{self, Panel};

pub(super) fn panels(cusp: &Cusp) -> Result<Vec<Panel>> {
    Ok(vec![fibre(cusp)?, base(cusp)])
}

/// The plane `(m, M)`: the lattice, one cell, and the orbit of the lattice point 1.
fn fibre(cusp: &Cusp) -> Result<Panel> {
    let reach = 5.0 * cusp.lattice().concat().iter().fold(0.0, |most, entry| entry.abs().max(most));
    let is_visible = |&(x, y): &(f64, f64)| x.abs().max(y.abs()) <= reach;
    let vertex = |steps: [i64; 2]| {
        cusp.translation(&steps)?.at(&[0.0, 1.0, 0.0, 1.0]).map(|point| (point[0], point[2]))
    };
    let grid = (-20..=20).flat_map(|i| (-5..=5).map(move |j| vertex([i, j])));
    let lattice = grid.collect::<mutua::Result<Vec<_>>>()?.into_iter().filter(is_visible);
    let cell = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]].into_iter().map(vertex);
    let zeta = &cusp.bundle().scalings()[0];
    let orbit = (-4..=4).map(|k| (zeta[0].powi(k), zeta[1].powi(k))).filter(is_visible);
    let hyperbola = (-50..=50).map(|k| reach.powf(f64::from(k) / 50.0)).map(|m| (m, m.recip()));
    let plots = vec![
        plot::dots(lattice, plot::GREY).with_size(3.0).with_legend("lattice").into(),
        plot::line(cell.collect::<mutua::Result<Vec<_>>>()?, plot::BLUE)
            .with_legend("one cell")
            .into(),
        plot::line(hyperbola, plot::ORANGE).with_legend("mM = 1").into(),
        plot::dots(orbit, plot::VERMILION).with_size(6.0).with_legend("orbit of 1").into(),
    ];
    Ok(Panel::new("Fibre: the scaling preserves the lattice", ["m", "M"], plots)
        .with_layout(Layout::with_equal_aspect))
}

/// The plane `(ln s, ln S)`, whose level sets of `H` the scaling rolls up.
fn base(cusp: &Cusp) -> Panel {
    let zeta = &cusp.bundle().scalings()[0];
    let place = |k: f64| (k * zeta[0].ln(), k * zeta[1].ln());
    let orbit = [-2.0, -1.0, 0.0, 1.0, 2.0].map(place);
    let plots = vec![
        plot::line([-2.5, 2.5].map(place), plot::ORANGE).with_legend("N: sS = 1").into(),
        plot::line([0.0, 1.0].map(place), plot::BLUE)
            .with_stroke_width(4.0)
            .with_legend("one turn")
            .into(),
        plot::dots(orbit, plot::VERMILION).with_size(6.0).with_legend("orbit of 1").into(),
    ];
    Panel::new("Base: the scaling rolls it into a cylinder", ["ln s", "ln S"], plots)
        .with_layout(Layout::with_equal_aspect)
}
