//! The rows and the centres of a clustering, in a plane.

use kuva::prelude::Plot;
use mutua::SymmetricEigen;
use mutua::densities::{Distribution, Family, Members};
use mutua::divergences::clustering::Clusters;
use mutua::names::distinct_names;
use mutua::numerics::{add_multiple, dot};

use crate::failure::Result;
use crate::plot::{self, Panel};

/// More dots than this only hide each other.
const MAX_DOTS: usize = 5000;
/// The axes come from no more centres than this, since their cost grows as the cube.
const MAX_CENTRES: usize = 200;

pub(super) fn panel(rows: &Members<'_>, found: &Clusters<Distribution>) -> Result<Panel> {
    let like = rows.like();
    // The roots of probabilities are as far apart as the distributions are.
    let takes_roots = matches!(like, Distribution::Categorical(_)) && rows.width() > 2;
    let entries = |parameters: &[f64]| -> Vec<f64> {
        parameters.iter().map(|&x| if takes_roots { x.sqrt() } else { x }).collect()
    };
    let centres: Vec<Vec<f64>> =
        found.centres.iter().map(|centre| entries(&centre.parameters())).collect();
    let are_located = like.support().width() == 2
        && like.view().as_normal().is_some()
        && centres.iter().any(|own| own[..2] != centres[0][..2]);
    let (names, unit) =
        (distinct_names(like), |k: usize| (0..rows.width()).map(|i| f64::from(i == k)).collect());
    let (axes, names) = match rows.width() {
        1 => ([unit(0), unit(1)], [names[0].as_str(), "cluster"]),
        width if width == 2 || are_located => ([unit(0), unit(1)], [names[0].as_str(), &names[1]]),
        _ => {
            let sample = (0..rows.len()).step_by(rows.len().div_ceil(MAX_CENTRES));
            let sample: Vec<Vec<f64>> = sample.map(|row| entries(&rows.parameters(row))).collect();
            let points = if centres.len() > 2 {
                &centres[..centres.len().min(MAX_CENTRES)]
            } else {
                &sample
            };
            (principal_axes(points)?, ["first principal component", "second principal component"])
        }
    };
    let place = |point: &[f64], cluster: usize| {
        (dot(point, &axes[0]), if point.len() == 1 { cluster as f64 } else { dot(point, &axes[1]) })
    };
    let mut dots = vec![Vec::new(); centres.len()];
    for row in (0..rows.len()).step_by(rows.len().div_ceil(MAX_DOTS)) {
        dots[found.assignments[row]]
            .push(place(&entries(&rows.parameters(row)), found.assignments[row]));
    }
    let of_cluster = |(cluster, own): (usize, Vec<(f64, f64)>)| {
        let dots = plot::dots(own, plot::PALETTE[cluster % plot::PALETTE.len()])
            .with_size(if rows.len() > 500 { 2.0 } else { 4.0 });
        if centres.len() <= plot::PALETTE.len() {
            dots.with_legend(format!("cluster {cluster}"))
        } else {
            dots
        }
        .into()
    };
    let mut plots: Vec<Plot> =
        dots.into_iter().enumerate().filter(|(_, own)| !own.is_empty()).map(of_cluster).collect();
    let marks = centres.iter().enumerate().map(|(cluster, centre)| place(centre, cluster));
    plots.push(plot::dots(marks, "black").with_size(5.5).with_legend("centres").into());
    Ok(Panel::new(&format!("Clusters of {}", like.name()), names, plots))
}

/// The two directions in which these points vary most, or zero where they do not vary.
fn principal_axes(points: &[Vec<f64>]) -> Result<[Vec<f64>; 2]> {
    let (count, mut mean) = (points.len(), vec![0.0; points[0].len()]);
    points.iter().for_each(|point| add_multiple(&mut mean, 1.0 / count as f64, point));
    let mut centred = points.to_vec();
    centred.iter_mut().for_each(|point| add_multiple(point, -1.0, &mean));
    let eigen = SymmetricEigen::new(count, |i, j| dot(&centred[i], &centred[j]))?;
    Ok([1, 2].map(|rank| {
        let mut axis = vec![0.0; mean.len()];
        if let Some(k) = count.checked_sub(rank).filter(|&k| eigen.values[k] > eigen.error) {
            let unit = eigen.values[k].sqrt();
            centred
                .iter()
                .zip(eigen.vectors.row(k))
                .for_each(|(point, weight)| add_multiple(&mut axis, weight / unit, point));
        }
        axis
    }))
}
