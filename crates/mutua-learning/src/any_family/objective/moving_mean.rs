//! The consensus's sum for a family with no closed KL: `E_x[L − W ln h_x]`, where
//! `L = Σ w ln h_row` does not depend on `x`.
//!
//! `L` is tabulated once, on trapezoid rules about its own peak. A rule serves any `x` whose mass it
//! finds to be 1. Only a member that is much narrower, or far away, needs an integral of its own.

use std::sync::OnceLock;

use mutua_core::{Result, Space, Tolerance};
use mutua_densities::internal::{Prepared, Sites, View};
use mutua_densities::{Bulk, Parameter, Role};
use mutua_numerics::{Numbers, add_multiple, dot, exponentiate};
use mutua_quadrature::{Integral, Size};

use super::{place, sites};
use crate::any_family::data::Weighted;
use crate::any_family::summits::SEARCH_WEIGHT;
use crate::formulas::Formulas;

/// The rules have 128, 256, … nodes.
const LEVELS: usize = 4;
/// The rules reach `sinh(2 sinh(HALF_RANGE / 2))` widths, which is 1e23.
const HALF_RANGE: f64 = 8.0;
/// The rows that stand for all in an integral of its own, which is only needed far from the mode.
const MOST_ROWS: usize = 256;
/// The most nodes in such an integral, beside those for kinks. Only a vast KL needs more.
const MOST_NODES: usize = 4096;
/// The rows that stand for all in a first, rough integral, and its tolerance.
const FEW_ROWS: usize = 4;
const ROUGH: f64 = 1e-4;
/// How far below the peak, in nats, the rough integral is enough.
const NO_MASS: f64 = 40.0;

pub(super) struct MovingMean<'a> {
    family: &'a dyn Formulas,
    rows: Weighted,
    sample: Sample,
    few: Sample,
    support: Space,
    /// Whether each density has a kink at its centre.
    has_corner: bool,
    /// The parameter that shifts a member along the line.
    location: Option<usize>,
    /// See [`standard_bulk`].
    standard: Option<Bulk>,
    /// The peak of `L`, and the width of a typical row.
    peak: Bulk,
    tables: [OnceLock<Table>; LEVELS],
    /// The mean at one of the rows, which is no more than its maximum.
    attained: f64,
}

/// Some of the rows, and where their mass is.
struct Sample {
    rows: Weighted,
    bulks: Vec<Bulk>,
}

impl Sample {
    fn new(family: &dyn Formulas, rows: Weighted) -> Result<Self> {
        let bulk = |(row, _): (Numbers, f64)| family.with(&row, |row| row.bulk())?;
        Ok(Self { bulks: rows.iter().map(bulk).collect::<Result<_>>()?, rows })
    }

    /// The centre of the row at which `L` is highest, and the width of a typical row.
    fn peak(&self, family: &dyn Formulas, support: &Space) -> Bulk {
        let Self { rows, bulks } = self;
        let centres: Vec<f64> = bulks.iter().map(|bulk| place(support, bulk.centre).0).collect();
        let heights = mean_ln_density(family, rows, sites(&centres));
        let highest = (0..bulks.len()).max_by(|&a, &b| heights[a].total_cmp(&heights[b]));
        let sharpness: Vec<f64> = bulks.iter().map(|bulk| bulk.spread.recip()).collect();
        let spread = rows.total() / dot(&rows.weights, &sharpness);
        Bulk::new(highest.map_or(0.0, |index| bulks[index].centre), spread)
    }
}

/// A trapezoid rule, with the nodes of the rule of twice its step first.
struct Table {
    x: Vec<f64>,
    weights: Vec<f64>,
    /// `L / W` at each node.
    means: Vec<f64>,
}

impl<'a> MovingMean<'a> {
    /// The error accepted in the mean of KL over the rows, near the mode.
    pub(super) const ACCURACY: f64 = 1e-11;

    pub(super) fn new(family: &'a dyn Formulas, rows: Weighted, has_corner: bool) -> Result<Self> {
        let support = family.member().support();
        let sample = Sample::new(family, rows.thinned(MOST_ROWS))?;
        let location = family.layout().iter().position(|own| own.role == Role::Location);
        let mut mean = Self {
            family,
            few: Sample::new(family, rows.thinned(FEW_ROWS))?,
            location: location.filter(|_| support == Space::LINE),
            standard: standard_bulk(family),
            peak: sample.peak(family, &support),
            tables: Default::default(),
            attained: f64::NEG_INFINITY,
            rows,
            sample,
            support,
            has_corner,
        };
        let at_rows: Vec<f64> =
            mean.rows.thinned(5).iter().map(|(row, _)| mean.value(&row)).collect();
        mean.attained = at_rows.into_iter().fold(mean.attained, f64::max) / mean.rows.total();
        Ok(mean)
    }

    /// How many nats below the peak a member with this mean is, at least.
    fn depth(&self, mean: f64) -> f64 {
        (self.attained - mean).max(0.0) * self.rows.total().min(SEARCH_WEIGHT)
    }

    /// The error accepted in this mean. It is larger where the posterior has less mass.
    fn allowed_error(&self, mean: f64) -> f64 {
        (Self::ACCURACY * (0.7 * self.depth(mean)).exp()).min(ROUGH)
    }

    /// `−Σ w KL(x ‖ row)`.
    pub(super) fn value(&self, parameters: &[f64]) -> f64 {
        let mean = match self.family.with(parameters, |x| self.on_tables(x)) {
            Ok(Some(mean)) => mean,
            Ok(None) => self.on_its_own(parameters).unwrap_or(f64::NAN),
            Err(_) => f64::NAN,
        };
        mean * self.rows.total()
    }

    fn table(&self, level: usize) -> Table {
        let count = 128 << level;
        let step = 2.0 * HALF_RANGE / count as f64;
        let node = |index: usize| {
            let half = 0.5 * (index as f64 * step - HALF_RANGE);
            let (bent, width) = (2.0 * half.sinh(), 2.0 * self.peak.spread);
            let (x, jacobian) = place(&self.support, self.peak.centre + width * bent.sinh());
            (x, step * half.cosh() * bent.cosh() * width * jacobian)
        };
        let order = (0..count).step_by(2).chain((1..count).step_by(2));
        let (mut x, mut weights): (Vec<f64>, Vec<f64>) = order.map(node).unzip();
        let mut means = mean_ln_density(self.family, &self.rows, sites(&x));
        // A node that `f64` cannot hold is left out; the check of the mass shows if it mattered.
        for index in
            (0..count).filter(|&i| !(means[i] + weights[i]).is_finite()).collect::<Vec<_>>()
        {
            (x[index], weights[index], means[index]) =
                (place(&self.support, self.peak.centre).0, 0.0, 0.0);
        }
        Table { x, weights, means }
    }

    fn on_tables(&self, member: View<'_>) -> Option<f64> {
        if !matches!(self.support, Space::Interval { .. }) {
            return None;
        }
        let density = Prepared::new(member, 1.0);
        for (level, table) in self.tables.iter().enumerate() {
            let Table { x, weights, means } = table.get_or_init(|| self.table(level));
            let mut room = vec![0.0; 2 * x.len()];
            let (terms, densities) = room.split_at_mut(x.len());
            density.ln_at(sites(x), terms);
            densities.copy_from_slice(terms);
            exponentiate(densities, 0.0);
            for ((term, &density), mean) in terms.iter_mut().zip(&*densities).zip(means) {
                *term = if density > 0.0 { density * (mean - *term) } else { 0.0 };
            }
            let (mass, half) = (dot(weights, densities), x.len() / 2);
            let [even, odd] = [0, half].map(|from| dot(&weights[from..][..half], &terms[from..]));
            // Halving the step squares the error, or nearly.
            let doubt = ((even - odd).abs() / (1.0 + (even + odd).abs())).powf(1.7);
            let error = (mass - 1.0).abs().max(doubt);
            let allowed = self.allowed_error(even + odd);
            if error <= allowed {
                return Some((even + odd) / mass);
            }
            if error.is_nan() || error.powi(1 << (LEVELS - 1 - level)) > 1e3 * allowed {
                break;
            }
        }
        None
    }

    /// Most members that no table serves have no mass, and a rough integral shows that.
    fn on_its_own(&self, parameters: &[f64]) -> Result<f64> {
        let rough = self.integrate(parameters, &self.few, ROUGH)?;
        // The few rows may be wrong by a good part of the depth.
        let cautious = rough.midpoint(self.attained);
        if rough.is_nan() || self.depth(cautious) > NO_MASS {
            return Ok(rough);
        }
        self.integrate(parameters, &self.sample, self.allowed_error(cautious))
    }

    /// Integrates about the member's own location, where a narrow one keeps its digits.
    fn integrate(&self, parameters: &[f64], sample: &Sample, accuracy: f64) -> Result<f64> {
        let mut centred = Numbers::from_slice(parameters);
        let origin = self.location.map_or(0.0, |entry| std::mem::take(&mut centred[entry]));
        let kinked = if self.has_corner { &sample.bulks[..] } else { &[] };
        let [mass, mean] = self.family.with(&centred, |member| -> Result<_> {
            let bulk = self.scaled_bulk(parameters).map_or_else(|| member.bulk(), Ok)?;
            let (axis, density) =
                (Axis { support: &self.support, bulk }, Prepared::new(member, 1.0));
            let kinks = kinked.iter().map(|row| row.centre - origin);
            let kinks = kinks.chain(self.has_corner.then_some(bulk.centre));
            let integral = kinks
                .fold(axis.integral()?, |integral, kink| integral.break_at(axis.variable(kink)))
                .with_tolerance(Tolerance::new(accuracy)?.or_absolute(accuracy))
                .relative_to(Size::Magnitude);
            let mut spent = 0;
            let found = integral.of_several(2, |nodes, values| {
                spent += nodes.len();
                if spent > MOST_NODES + 64 * kinked.len() {
                    return values.fill(f64::NAN);
                }
                let (x, jacobians) = axis.points(nodes);
                let means =
                    mean_ln_density(self.family, &sample.rows, Sites { origin, ..sites(&x) });
                let (masses, terms) = values.split_at_mut(x.len());
                density.ln_at(sites(&x), terms);
                masses.copy_from_slice(terms);
                exponentiate(masses, 0.0);
                for (i, (mass, term)) in masses.iter_mut().zip(terms).enumerate() {
                    *mass = if *mass > 0.0 { *mass * jacobians[i] } else { 0.0 };
                    *term = if *mass > 0.0 { *mass * (means[i] - *term) } else { 0.0 };
                }
            })?;
            Ok([found[0].value, found[1].value])
        })??;
        // A member whose peak was missed would seem to have no divergence at all.
        Ok(if (mass - 1.0).abs() < (10.0 * accuracy).max(1e-8) { mean / mass } else { f64::NAN })
    }

    /// The bulk of a member at location 0, if the family has only a location and a scale.
    fn scaled_bulk(&self, parameters: &[f64]) -> Option<Bulk> {
        let (standard, scale) = (self.standard?, parameters[1 - self.location?]);
        Some(Bulk { centre: standard.centre * scale, spread: standard.spread * scale, ..standard })
    }
}

/// The bulk at location 0 and scale 1 of a family that has no other parameter. It spares a search
/// for each member.
fn standard_bulk(family: &dyn Formulas) -> Option<Bulk> {
    let standard = |parameter: &Parameter| match parameter.role {
        Role::Location => Some(0.0),
        Role::Scale => Some(1.0),
        _ => None,
    };
    let parameters: Vec<f64> = family.layout().iter().map(standard).collect::<Option<_>>()?;
    (parameters.len() == 2).then(|| family.with(&parameters, |member| member.bulk()).ok()?.ok())?
}

/// The variable of a member's own integral. On an interval it is the inverse hyperbolic sine of the
/// free coordinate in units of the bulk, so that a tail which spans many scales is short.
struct Axis<'a> {
    support: &'a Space,
    bulk: Bulk,
}

impl Axis<'_> {
    fn is_bent(&self) -> bool {
        matches!(self.support, Space::Interval { .. })
    }

    fn integral(&self) -> Result<Integral> {
        Ok(match self.is_bent() {
            true => Integral::line().around(0.0, 1.0),
            false => Integral::on(self.support)?.around(self.bulk.centre, self.bulk.spread),
        })
    }

    fn variable(&self, free: f64) -> f64 {
        if self.is_bent() { ((free - self.bulk.centre) / self.bulk.spread).asinh() } else { free }
    }

    /// The point at each value of the variable, and the Jacobian there.
    fn points(&self, variables: &[f64]) -> (Vec<f64>, Vec<f64>) {
        const FARTHEST: f64 = 600.0;
        if !self.is_bent() {
            return (variables.to_vec(), vec![1.0; variables.len()]);
        }
        let mut growths: Vec<f64> = variables.iter().map(|u| u.abs().min(FARTHEST)).collect();
        exponentiate(&mut growths, 0.0);
        let half = 0.5 * self.bulk.spread;
        let point = |(u, growth): (&f64, f64)| {
            let offset = (half * (growth - growth.recip())).copysign(*u);
            let (x, jacobian) = place(self.support, self.bulk.centre + offset);
            (x, if u.abs() < FARTHEST { jacobian * half * (growth + growth.recip()) } else { 0.0 })
        };
        variables.iter().zip(growths).map(point).unzip()
    }
}

/// `L / W` at each site.
fn mean_ln_density(family: &dyn Formulas, rows: &Weighted, at: Sites<'_>) -> Vec<f64> {
    let (count, total) = (at.offsets.len(), rows.total());
    let (mut means, mut terms) = (vec![0.0; count], vec![0.0; count]);
    for (row, weight) in rows.iter() {
        if family.with(&row, |row| Prepared::new(row, 1.0).ln_at(at, &mut terms)).is_err() {
            terms.fill(f64::NAN);
        }
        add_multiple(&mut means, weight / total, &terms);
    }
    means
}
