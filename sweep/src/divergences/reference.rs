//! Each kind of divergence from its definition.

use std::convert::Infallible;

use mutua_divergences::Kind;
use mutua_numerics::{Real, Scalar, Tracked, Wide, bracketed_maximum};

use super::integral::{Ray, Scaled, integrate, rays};
use super::textbook::{Height, Law, Point, Shape};
use crate::verdict::Reference;

const INFINITE: Reference = Reference { value: f64::INFINITY, error: 0.0 };
/// The longest sum over counts.
const MAX_TERMS: f64 = 3000.0;

#[derive(Clone, Copy, PartialEq)]
enum Integrand {
    /// `p ln(p/q) − p + q`, from the first law or from the second.
    Kl {
        is_reversed: bool,
    },
    CrossEntropy,
    JensenShannon,
    TotalVariation,
    /// `pᵅ q¹⁻ᵅ`.
    Overlap(f64),
    /// `αp + (1 − α) q − pᵅ q¹⁻ᵅ`.
    Shortfall(f64),
}

/// The divergence, unless it is out of this route's reach. If it `may_be_huge`, the tails are
/// probed even though the integral seems to converge.
pub(super) fn divergence(kind: Kind, laws: &[Law; 2], may_be_huge: bool) -> Option<Reference> {
    let problem = Problem { laws, may_be_huge };
    let plain = |integrand| {
        let Scaled { level, value, error } = problem.integral(integrand)?;
        let root = (0.5 * level).exp();
        Some(if level > 1400.0 {
            INFINITE
        } else {
            Reference { value: value * root * root, error: error * root * root + 1e-290 }
        })
    };
    let times = |it: Reference, factor: f64| Reference {
        value: it.value * factor,
        error: it.error * factor.abs(),
    };
    match kind {
        Kind::Kl => plain(Integrand::Kl { is_reversed: false }),
        Kind::CrossEntropy => plain(Integrand::CrossEntropy),
        Kind::JensenShannon => plain(Integrand::JensenShannon),
        Kind::TotalVariation => plain(Integrand::TotalVariation),
        Kind::Hellinger => plain(Integrand::Shortfall(0.5)),
        Kind::Jeffreys => {
            match [false, true].map(|is_reversed| plain(Integrand::Kl { is_reversed })) {
                [Some(a), Some(b)] => {
                    Some(Reference { value: a.value + b.value, error: a.error + b.error })
                }
                both => both.into_iter().flatten().find(|it| it.value.is_infinite()),
            }
        }
        Kind::Bhattacharyya => Some(times(problem.ln_overlap(0.5)?, -1.0)),
        Kind::Renyi(f64::INFINITY) => problem.ln_supremum(),
        Kind::Renyi(order) => Some(times(problem.ln_overlap(order)?, (order - 1.0).recip())),
        Kind::Chernoff => {
            let mut error = 0.0_f64;
            let at = |logit: f64| {
                let found = problem.ln_overlap(((-logit).exp() + 1.0).recip()).ok_or(())?;
                error = error.max(found.error);
                Ok::<_, ()>(-found.value)
            };
            // The top of a large divergence may be all but a corner.
            let tolerance = (1e-4 / (1.0 - problem.ln_overlap(0.5)?.value).sqrt()).max(1e-8);
            let top = bracketed_maximum(at, [-36.0, 36.0], &[0.0, 1.0, -1.0], tolerance).ok()?;
            Some(Reference {
                value: top.value,
                error: 2.0 * error + 1e-8 * top.value.min(f64::MAX),
            })
        }
        _ => None,
    }
}

struct Problem<'a> {
    laws: &'a [Law; 2],
    may_be_huge: bool,
}

impl Problem<'_> {
    fn at<R: Scalar>(&self, integrand: Integrand, x: Point<R>) -> Scaled {
        integrand.at(self.laws[0].at(x), self.laws[1].at(x))
    }

    /// The last count that holds any mass, if the laws are on counts.
    fn last_count(&self) -> Option<f64> {
        let reaches = self
            .laws
            .iter()
            .flat_map(|law| &law.0)
            .map(|it| it.ends[1].min(it.centre + 12.0 * it.widths[0] + 40.0));
        self.laws[0].is_discrete().then(|| reaches.fold(0.0, f64::max).ceil())
    }

    fn rays(&self) -> Vec<Ray> {
        if self.laws[0].is_discrete() { vec![Ray::COUNTS] } else { rays(self.laws) }
    }

    fn integral(&self, integrand: Integrand) -> Option<Scaled> {
        let (total, is_whole) = match self.last_count() {
            None => integrate(
                self.laws,
                &|x| self.at(integrand, x),
                integrand == Integrand::TotalVariation,
            ),
            Some(MAX_TERMS..) => (Scaled::ZERO, false),
            Some(last) => {
                let term = |k: u32| match last {
                    ..=1.0 => self.at::<Wide>(integrand, count(k)),
                    _ => self.at::<f64>(integrand, count(k)),
                };
                let terms: Vec<Scaled> = (0..=last as u32 + 2).map(term).collect();
                let (total, [.., before, end]) = (Scaled::total(terms.iter().copied()), &terms[..])
                else {
                    unreachable!()
                };
                // The terms that are left out fall at least as fast as the last.
                let rest = end.value.abs() * (end.level - total.level).exp()
                    / -(end.level - before.level).exp_m1();
                (
                    Scaled { error: total.error + rest.max(0.0), ..total },
                    end.value == 0.0
                        || end.level < before.level
                            && end.level < total.level + total.value.abs().ln() - 38.0,
                )
            }
        };
        // Just past the end of one support, the other density may be all but zero.
        let ends = self.laws.iter().flat_map(|law| &law.0).map(|it| it.ends[1]);
        let past = ends.filter(|&end| self.laws[0].is_discrete() && end < 4e9).map(|end| {
            (end + 1.0, [1, 2].map(|step| self.at::<f64>(integrand, count(end as u32 + step))))
        });
        let mut firsts = past.clone().map(|(_, [first, _])| first).chain([total]);
        if let Some(infinite) = firsts.find(|it| it.level == f64::MAX) {
            return Some(infinite);
        }
        // It may also leave a lighter component, against which the terms rise to a far peak.
        let is_missed = |(place, [first, next]): (f64, [Scaled; 2])| {
            Some(place) > self.last_count()
                && (next.level > first.level || first.level > total.level - 38.0)
        };
        let is_whole = is_whole && !{ past }.any(is_missed);
        if self.may_be_huge || !is_whole {
            let height = |x: Point<Wide>| {
                Some(
                    integrand.ln_bound(self.laws[0].at(x), self.laws[1].at(x))?
                        + x.ln_distance.value,
                )
            };
            if self.grows(&height, -1e-3)? {
                return Some(Scaled { level: f64::MAX, value: 1.0, error: 0.0 });
            }
        }
        // What was reached is enough to show that an integral is beyond `f64`, but not its logarithm.
        let is_overflow = total.level > 720.0 && !matches!(integrand, Integrand::Overlap(_));
        (is_overflow || is_whole && total.level < 1e200 && total.error.is_finite()).then_some(total)
    }

    /// Whether `height` gains at least `least`, far beyond the range of `f64` in some tail. `None`
    /// if a component that lies deeper than the probes may yet stop it.
    fn grows(&self, height: &dyn Fn(Point<Wide>) -> Option<Wide>, least: f64) -> Option<bool> {
        // Even extended precision overflows in the doubly exponential tails of two Gumbels.
        let scales = self
            .laws
            .each_ref()
            .map(|law| law.0.iter().find(|it| it.shape == Shape::Gumbel).map(|it| it.widths[0]));
        let far = match scales {
            [Some(a), Some(b)] => [33.0, 34.0].map(|depth| a.min(b).ln() + depth),
            _ => [1e11, 1e12],
        };
        let grows = |ray: Ray, [near, far]: [f64; 2]| {
            // Rounding hides the fall of a vast height.
            let gains = |(near, far): (Wide, Wide)| {
                (far - near - far.abs().min(1e300.into()) * 1e-60).above(least)
            };
            let heights = height(ray.point(near)).zip(height(ray.point(far)));
            heights.is_some_and(|both| gains(both) && both.1.above(-1e9))
        };
        let is_floored = |ray: Ray| {
            // A density that is still falling at the probes is not at its floor.
            let [near, far] = [-1e11, -1e12].map(|depth| self.laws[1].at::<Wide>(ray.point(depth)));
            self.laws[1].surrounds(ray.anchor)
                && near.zip(far).is_some_and(|(a, b)| b.0.less(a.0 - 1.0))
        };
        let (rays, at_end) =
            (self.rays(), |ray: &Ray| ray.is_singular && grows(*ray, [-1e11, -1e12]));
        if rays.iter().any(|&ray| {
            ray.end.is_infinite() && grows(ray, far) || at_end(&ray) && !is_floored(ray)
        }) {
            return Some(true);
        }
        (!rays.iter().any(at_end)).then_some(false)
    }

    fn ln_overlap(&self, order: f64) -> Option<Reference> {
        let Scaled { level, value, error } = self.integral(Integrand::Overlap(order))?;
        let ln = if level == f64::MAX { f64::INFINITY } else { level + value.ln() };
        if ln.is_infinite() {
            return Some(Reference { value: ln, error: 0.0 });
        }
        if ln.abs() > 1e-3 || order == 0.0 {
            // A density too small to hold was raised, and so was this.
            return (error < 0.1 * value && ln > -1e200).then_some(Reference {
                value: ln,
                error: 1.2 * error / value + f64::EPSILON * level.abs(),
            });
        }
        let Scaled { level, value, error } = self.integral(Integrand::Shortfall(order))?;
        Some(Reference {
            value: (-value * level.exp()).ln_1p(),
            error: 1.01 * error * level.exp() + 1e-290,
        })
    }

    /// The greatest `ln(p/q)` on a fine mesh, refined about each local maximum.
    fn ln_supremum(&self) -> Option<Reference> {
        fn ratio<R: Scalar>([p, q]: &[Law; 2], x: Point<R>) -> Option<Tracked<R>> {
            // However small p is where q is zero, the ratio is infinite.
            let (p, Some(q)) = (p.at(x)?, q.at(x)) else {
                return Some(Tracked::constant(f64::INFINITY));
            };
            p.1.is_none().then(|| p.0 - q.0)
        }
        let rise = |x| {
            ratio::<Wide>(self.laws, x)
                .filter(|it| it.above(1e3) && !it.value.less(it.error))
                .map(|it| it.value)
        };
        if self.grows(&rise, 1.0)? {
            return Some(INFINITE);
        }
        let (mut best, mut is_whole) = (Tracked::exact(0.0), true);
        let mut note = |found: Option<Tracked>| {
            let found = found
                .filter(|it| it.error < 1e-6 * (1.0 + it.value.abs()) || it.value == f64::INFINITY);
            best = found.filter(|it| it.value > best.value).unwrap_or(best);
            found.map_or(f64::MIN, |it| it.value)
        };
        if let Some(last) = self.last_count() {
            let heights: Vec<f64> = (0..=last.min(MAX_TERMS) as u32 + 2)
                .map(|k| note(ratio(self.laws, count(k))))
                .collect();
            self.laws[1]
                .0
                .iter()
                .filter(|it| it.ends[1] < 4e9)
                .for_each(|it| _ = note(ratio(self.laws, count(it.ends[1] as u32 + 1))));
            let is_drowned = |k: u32| {
                ratio::<f64>(self.laws, count(k)).is_some() && heights[k as usize] == f64::MIN
            };
            is_whole = last < MAX_TERMS
                && !(0..heights.len() as u32).any(is_drowned)
                && !matches!(heights[..], [.., before, end] if end > before);
        }
        for ray in self.rays().into_iter().filter(|_| !self.laws[0].is_discrete()) {
            let edges = ray.edges(self.laws);
            let places = edges.windows(2).flat_map(|span| {
                (0..=32).map(|k| span[0] + (span[1] - span[0]) * f64::from(k) / 32.0)
            });
            let mut at = |place: f64| note(ratio(self.laws, ray.point(place)));
            let mut points: Vec<[f64; 2]> = places.map(|place| [place, at(place)]).collect();
            points.dedup_by(|a, b| (a[0] - b[0]).abs() < 1e-9);
            // Rounding may drown a ratio that is still rising.
            points.retain(|point| point[1] > f64::MIN);
            let Some(last @ 1..) = points.len().checked_sub(1) else { continue };
            is_whole &= !(ray.is_singular && points[0][1] > points[1][1] + 1e-9
                || ray.end.is_infinite() && points[last][1] > points[last - 1][1] + 1e-9);
            for index in 0..=last {
                let [before, here, after] =
                    [index.saturating_sub(1), index, (index + 1).min(last)].map(|i| points[i]);
                if here[1] >= before[1].max(after[1]) && here[1] > before[1].min(after[1]) + 1e-12 {
                    let Ok(_) = bracketed_maximum(
                        |place| Ok::<_, Infallible>(at(place)),
                        [before[0], after[0]],
                        &[],
                        1e-11,
                    );
                }
            }
        }
        let error = 2.0 * best.error + 1e-9 * (1.0 + best.value);
        if best.value.is_infinite() {
            Some(INFINITE)
        } else {
            (is_whole && best.value < 1e200).then_some(Reference { value: best.value, error })
        }
    }
}

fn count<R: Scalar>(k: u32) -> Point<R> {
    Point {
        anchor: 0.0,
        offset: Tracked::constant(k.into()),
        ln_distance: Tracked::zero(),
        is_above: true,
    }
}

impl Integrand {
    /// The logarithm of the part of it that may fail to converge.
    fn ln_bound(self, p: Option<Height<Wide>>, q: Option<Height<Wide>>) -> Option<Wide> {
        let (p, q) = if self == (Self::Kl { is_reversed: true }) { (q?, p?) } else { (p?, q?) };
        match self {
            Self::Kl { .. } | Self::CrossEntropy => {
                Some((p.0 + q.1.unwrap_or_else(|| (q.0.abs() + 1.0).ln())).value)
            }
            Self::Overlap(order) => {
                Some((p.0 * order + q.0 * Tracked::constant(order).complement()).value)
            }
            _ => None,
        }
    }

    fn at<R: Scalar>(self, p: Option<Height<R>>, q: Option<Height<R>>) -> Scaled {
        let infinite = Scaled { level: f64::MAX, value: 1.0, error: 0.0 };
        let scaled = |ln: Tracked<R>, value: R, error: R| {
            let level = ln.value.to_f64();
            let value = value
                * if R::EXTENDED && level.abs() < 1e15 {
                    (ln.value - level).exp()
                } else {
                    R::one()
                };
            Scaled {
                level,
                value: value.to_f64(),
                error: (error
                    + value.abs()
                        * (ln.error.min(R::one()) * 2.0
                            + f64::EPSILON * (4.0 + level.abs().min(1e3))))
                .to_f64(),
            }
        };
        let alone = |ln: Height<R>, share: f64| {
            scaled(ln.0, R::constant(share), R::constant(f64::EPSILON * share.abs()))
        };
        let (p, q) = if self == (Self::Kl { is_reversed: true }) { (q, p) } else { (p, q) };
        let ((a, _), (b, steep)) = match (self, p, q) {
            (_, Some(p), Some(q)) => (p, q),
            (Self::Kl { .. } | Self::CrossEntropy, Some(_), None) => return infinite,
            (Self::Overlap(order) | Self::Shortfall(order), _, _)
                if p.is_some() && order > 1.0 || q.is_some() && order < 0.0 =>
            {
                return infinite;
            }
            (Self::Kl { .. }, None, Some(q)) => return alone(q, 1.0),
            (Self::JensenShannon, Some(one), None) | (Self::JensenShannon, None, Some(one)) => {
                return alone(one, 0.5 * f64::ln_2());
            }
            (Self::TotalVariation, Some(one), None) | (Self::TotalVariation, None, Some(one)) => {
                return alone(one, 0.5);
            }
            (Self::Shortfall(order), Some(p), None) => return alone(p, order),
            (Self::Shortfall(order), None, Some(q)) => return alone(q, 1.0 - order),
            _ => return Scaled::ZERO,
        };
        let (larger, gap) = (a.max(b), (a - b).value.abs());
        let (lost, rounding) =
            ((-gap).exp_m1(), (a - b).error + gap.min(R::one()) * R::EPSILON * 4.0);
        // All but the total variation are flat where the densities are equal, and where one is negligible.
        let slope =
            (gap + rounding).min(R::one()) * (rounding - gap).min(R::zero()).exp() * (gap + 1.0);
        let flat = rounding * slope + gap.min(R::one()) * R::EPSILON * 8.0;
        match (self, steep) {
            (Self::Kl { .. } | Self::CrossEntropy, Some(steep)) if b.less(a) => {
                scaled(a + steep, R::one(), R::zero())
            }
            (Self::Kl { .. }, _) if b.less(a) => {
                scaled(a, lost + gap, flat + rounding * gap.min(R::one()))
            }
            (Self::Kl { .. }, _) => scaled(b, -lost - gap * (-gap).exp(), flat),
            (Self::CrossEntropy, _) => scaled(a, -b.value, b.error),
            (Self::TotalVariation, _) => {
                scaled(larger, lost * -0.5, flat + rounding * (rounding - gap).min(R::zero()).exp())
            }
            (Self::JensenShannon, _) => {
                let ln_mean = (lost * 0.5).ln_1p();
                scaled(larger, (ln_mean + (-gap).exp() * (gap + ln_mean)) * -0.5, flat)
            }
            (Self::Overlap(order), _) => {
                scaled(a * order + b * Tracked::constant(order).complement(), R::one(), R::zero())
            }
            (Self::Shortfall(order), _) => {
                // The weight of the smaller density.
                let weight =
                    if b.less(a) { R::constant(order).complement() } else { R::constant(order) };
                let rise = -gap * weight;
                if rise.above(40.0) {
                    return scaled(
                        a * order + b * Tracked::constant(order).complement(),
                        -R::one(),
                        R::constant(1e-15),
                    );
                }
                let of_power = rounding
                    * weight.abs()
                    * (rise.exp_m1().abs() + rounding)
                        .min((rise + rounding).min(R::constant(50.0)).exp() * 2.0);
                scaled(
                    larger,
                    lost * weight - rise.exp_m1(),
                    flat * (weight.abs() + 1.0) + of_power,
                )
            }
        }
    }
}
