//! Distances that are solved for.
//!
//! The independent route measures the geodesic with the divergences crate: over a short step the
//! Jeffreys divergence is the squared length, with an error in even powers of the step.

use mutua_core::{Estimate, Result, Tolerance};
use mutua_densities::{Dirichlet, Distribution, Family};
use mutua_divergences::{Divergence, Kind};
use mutua_manifold::{FisherRao, Geodesic, distance, geodesic};
use mutua_numerics::{Matrix, Real, Scalar, Wide};

use super::member;
use crate::random::Random;
use crate::verdict::{Outcome, Reference, Verdict, judge};

/// A pair of a family with no closed form, and the family's rows in the report.
fn pair(random: &mut Random) -> ([&'static str; 2], [Distribution; 2]) {
    macro_rules! kinds {
        ($name:literal) => {
            [concat!("distance: ", $name), concat!("distance, reversed: ", $name)]
        };
    }
    let decades = random.pick(&[1.0, 3.0, 8.0]);
    let (shapes, scales) = (random.positive_pair(decades), random.positive_pair(8.0));
    let [others, mild] = [decades, decades.min(3.0)].map(|decades| random.positive_pair(decades));
    let near = random.positive_pair(1.0).map(|scale| scale * scales[0]);
    let (locations, size) = (random.location_pair(near[0], decades.min(3.0)), 2 + random.below(3));
    let of = |like: &str, columns: &[[f64; 2]]| {
        [0, 1]
            .map(|end| member(like, &columns.iter().map(|column| column[end]).collect::<Vec<_>>()))
    };
    let (kinds, pair) = match random.below(100) {
        0..20 => (
            kinds!("gamma"),
            of(random.pick(&["gamma(1, 1)", "inverse_gamma(1, 1)"]), &[shapes, scales]),
        ),
        20..42 => (kinds!("beta"), of("beta(1, 1)", &[shapes, others])),
        42..54 => {
            let classes = if random.chance(0.03) { 128 } else { 1 + size };
            let alpha: Vec<_> =
                (0..classes).map(|_| random.positive_pair(decades.min(4.0))).collect();
            let dirichlet =
                |end: usize| Dirichlet::new(&alpha.iter().map(|own| own[end]).collect::<Vec<_>>());
            (kinds!("Dirichlet"), [0, 1].map(|end| dirichlet(end).map(Distribution::from)))
        }
        54..62 => {
            let first = random.uniform(-3.2, 3.2);
            let turn =
                if random.chance(0.1) { std::f64::consts::PI } else { random.decades(-8.0, 0.5) };
            let start = if random.chance(0.05) { 0.0 } else { shapes[0] };
            (
                kinds!("von Mises"),
                of("von_mises(0, 1)", &[[first, first + turn], [start, shapes[1]]]),
            )
        }
        62..68 => {
            let turn = random.decades(-8.0, 1.0);
            let first: Vec<f64> = (0..=size).map(|_| random.uniform(-1.0, 1.0)).collect();
            let second: Vec<f64> =
                first.iter().map(|x| x + turn * random.uniform(-1.0, 1.0)).collect();
            let pair = [(first, shapes[0]), (second, shapes[1])].map(|(mean, concentration)| {
                let length = mean.iter().map(|x| x * x).sum::<f64>().sqrt();
                let mean: Vec<f64> = mean.iter().map(|x| x / length).collect();
                format!("von_mises_fisher({mean:?}, {concentration:?})").parse()
            });
            (kinds!("von Mises"), pair)
        }
        68..78 => (
            kinds!("Student t"),
            of("student_t(0, 1, 1)", &[locations, near, mild.map(|df| df + 0.2)]),
        ),
        78..84 => {
            let variances = near.map(|scale| scale * scale);
            let counts = random.positive_pair(1.0);
            (
                kinds!("normal-inverse-gamma"),
                of("normal_inverse_gamma(0, 1, 1, 1)", &[locations, counts, mild, variances]),
            )
        }
        84..86 => {
            let skews = random.positive_pair(1.0);
            (
                kinds!("split normal"),
                of(
                    "split_normal(0, 1, 1)",
                    &[locations, near, [0, 1].map(|end| near[end] * skews[end])],
                ),
            )
        }
        choice => {
            let is_conjugate = choice == 86 && random.chance(0.1);
            let (size, step) = (if is_conjugate { 2 } else { size }, random.decades(-6.0, 0.3));
            let first: Vec<f64> = (0..size * size).map(|_| random.uniform(-1.0, 1.0)).collect();
            let second: Vec<f64> =
                first.iter().map(|x| x + step * random.uniform(-1.0, 1.0)).collect();
            let (name, reach) =
                (random.pick(&["wishart", "inverse_wishart"]), step * random.decades(-1.0, 2.0));
            let pair = [(0, first), (1, second)].map(|(end, entries)| {
                let root = Matrix::from_fn(size, size, |i, j| entries[i * size + j] * near[0]);
                let square = root.times(&root.transpose());
                let rows: Vec<&[f64]> = (0..size).map(|i| square.row(i)).collect();
                let mean: Vec<f64> =
                    root.row(0).iter().map(|x| locations[0] + x * reach * end as f64).collect();
                let df = (size - 1) as f64 + mild[end];
                match choice {
                    _ if is_conjugate => {
                        format!("normal_inverse_wishart({mean:?}, 1, {}, {rows:?})", 3 + end)
                    }
                    ..93 => format!("{name}({df:?}, {rows:?})"),
                    _ => format!("multivariate_normal({mean:?}, {rows:?})"),
                }
                .parse()
            });
            (if choice < 93 { kinds!("Wisharts") } else { kinds!("near normals") }, pair)
        }
    };
    match pair {
        [Ok(p), Ok(q)] => (kinds, [p, q]),
        // A random square may be singular once it is rounded.
        _ => self::pair(random),
    }
}

/// Against the same solver from the other end, at a hundredth of the tolerance. It is not
/// independent, but it is cheap, and shows an error estimate that is too small.
pub(super) fn reversed(random: &mut Random) -> Outcome {
    let ([_, kind], [p, q]) = pair(random);
    let back =
        |tolerance| FisherRao::new(&q)?.with_tolerance(Tolerance::new(tolerance)?).distance(&q, &p);
    let reference = back(1e-12).or_else(|_| back(1e-10)).ok().map(Reference::from);
    Outcome { kind, verdict: judge(&distance(&p, &q), reference, || format!("'{p}' '{q}'")) }
}

/// Against the measured length of the geodesic, which no detour may beat.
pub(super) fn measured(random: &mut Random) -> Outcome {
    let ([kind, _], [p, q]) = pair(random);
    let (found, path) = (distance(&p, &q), geodesic(&p, &q, 0.0).ok());
    let describe = || format!("'{p}' '{q}'");
    let (Ok(direct), Some(path)) = (&found, path) else {
        return Outcome { kind, verdict: judge(&found, None, describe) };
    };
    let verdict = match detour(random, &path) {
        Ok(detour) if detour.value + detour.error + direct.error < direct.value => {
            Verdict::Wrong(format!("{} gives {direct}, but a detour is {detour}", describe()))
        }
        _ => judge(
            &found,
            measure(&path, [0.0, 1.0], direct.value, &mut (24 + (6.0 * direct.value) as usize)),
            describe,
        ),
    };
    Outcome { kind, verdict }
}

/// The distance by way of a point that is just off the path.
fn detour(random: &mut Random, path: &Geodesic<Distribution>) -> Result<Estimate> {
    let t = random.uniform(0.2, 0.8);
    let (here, ahead) = (path.point(t)?, path.point(t + 1e-4)?.parameters());
    let mut aside = here.parameters();
    aside
        .iter_mut()
        .zip(ahead)
        .for_each(|(own, ahead)| *own += (ahead - *own) * random.uniform(-1.0, 1.0));
    let aside = here.with_parameters(&aside)?;
    let (there, on) = (distance(&path.point(0.0)?, &aside)?, distance(&aside, &path.point(1.0)?)?);
    let value = there.value + on.value;
    Ok(Estimate { value, error: there.error + on.error + f64::EPSILON * value, ..there })
}

/// The length of a `span` of the path by Romberg's method, halving the span until that settles.
/// `None` if it takes more spans than the `budget`, as when rounding has made the path ragged.
fn measure(
    path: &Geodesic<Distribution>,
    [from, to]: [f64; 2],
    whole: f64,
    budget: &mut usize,
) -> Option<Reference> {
    const STEPS: usize = 32;
    /// Past this length, a span has no chance.
    const MAX_LENGTH: f64 = 1.5;
    *budget = budget.checked_sub(1)?;
    let length = whole * (to - from);
    if whole < 1e-9 {
        // One step is enough, and a point between would be rounded by too much of it.
        let step = squared_step(&path.point(from).ok()?, &path.point(to).ok()?).ok()?;
        let value = step.value.sqrt();
        return Some(Reference {
            value,
            error: 1e-11 * value + step.error / value.max(f64::MIN_POSITIVE),
        });
    } else if length < MAX_LENGTH {
        // A short span needs few steps, and many would only add the rounding of their ends.
        let steps = if length < 1e-4 {
            2
        } else if length < 0.02 {
            8
        } else {
            STEPS
        };
        let at = |k: usize| path.point(from + (to - from) * k as f64 / steps as f64).ok();
        let points: Vec<Distribution> = (0..=steps).map(at).collect::<Option<_>>()?;
        let (mut row, mut change, mut rounding) = (Vec::<f64>::new(), 0.0, 0.0);
        let mut is_even = false;
        for stride in (0..=steps.ilog2()).map(|level| steps >> level) {
            let (mut next, mut extremes) = (vec![0.0], [f64::INFINITY, 0.0]);
            rounding = 0.0;
            for k in (0..steps).step_by(stride) {
                let step = squared_step(&points[k], &points[k + stride]).ok()?;
                next[0] += step.value.sqrt();
                extremes = [extremes[0].min(step.value), extremes[1].max(step.value)];
                rounding += step.error / step.value.sqrt().max(f64::MIN_POSITIVE);
            }
            for (order, earlier) in row.iter().enumerate() {
                next.push(
                    next[order] + (next[order] - earlier) / (4_f64.powi(order as i32 + 1) - 1.0),
                );
                change = (next[order + 1] - earlier).abs();
            }
            if steps == 2 {
                // Rounding moves the middle point about as far off the path as along it.
                rounding += 64.0 * (extremes[1].sqrt() - extremes[0].sqrt()).powi(2) / length;
            }
            // Steps that are far from equal join points that rounding has moved off the path.
            (row, is_even) = (next, extremes[0] > 0.9 * extremes[1]);
        }
        if is_even && change <= 3e-11 * length + rounding {
            // Rounded points may lie on a straight line, which is smooth but longer than the path.
            let nudged: Vec<f64> = points[0].parameters().iter().map(|x| x.next_up()).collect();
            let nudge =
                points[0].with_parameters(&nudged).and_then(|it| squared_step(&points[0], &it));
            let blur = nudge.map_or(0.0, |it| it.value) * steps as f64 / length;
            return Some(Reference { value: *row.last()?, error: 2.0 * change + rounding + blur });
        }
    }
    let middle = 0.5 * (from + to);
    let (first, second) = (
        measure(path, [from, middle], whole, budget)?,
        measure(path, [middle, to], whole, budget)?,
    );
    Some(Reference { value: first.value + second.value, error: first.error + second.error })
}

/// The squared length of a short step.
fn squared_step(p: &Distribution, q: &Distribution) -> Result<Estimate> {
    if !matches!(p, Distribution::StudentT(_)) {
        // A tighter tolerance would often need 74 digits. The error that it has is counted.
        return Divergence::new(Kind::Jeffreys).with_tolerance(Tolerance::new(1e-8)?).between(p, q);
    }
    // Its KL is a slow integral, so this is the textbook's metric at the middle of the step.
    let (p, q) = (p.precise_parameters::<Wide>(), q.precise_parameters::<Wide>());
    let (scale, df) = ((p[1] + q[1]) * 0.5, (p[2] + q[2]) * 0.5);
    let (shift, growth, change) = ((q[0] - p[0]) / scale, (q[1] - p[1]) / scale, q[2] - p[2]);
    // `Σ (−1)ᵏ/(ν + k)²`, by its first terms and then by Boole's summation formula.
    let (mut x, mut sum) = (df, Wide::zero());
    while x.below(40.0) {
        (sum, x) = (sum + (x * 2.0 + 1.0) / (x * (x + 1.0)).square(), x + 2.0);
    }
    let series = x.powi(-2).polynomial(&[1.0, -1.0, 3.0, -17.0, 155.0, -2073.0]);
    sum += (series / x + 1.0) / x.square() * 0.5;
    let of_df = sum - (df + 5.0) / (df * (df + 1.0) * (df + 3.0) * 2.0);
    let others = shift.square() * (df + 1.0) + growth.square() * df * 2.0
        - growth * change * 4.0 / (df + 1.0);
    let value = (others / (df + 3.0) + of_df * change.square()).to_f64();
    Ok(Estimate { error: 1e-13 * value, ..Estimate::exact(value) })
}
