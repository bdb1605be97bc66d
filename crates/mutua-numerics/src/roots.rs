//! Roots of a function of one variable.

/// A root, and how far it may be from the change of sign.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Root {
    /// The end of the last bracket at which the function is nearer zero.
    pub value: f64,
    /// The width of the last bracket.
    pub error: f64,
}

/// A point between `low` and `high` where `function` changes sign, to within `tolerance` or four
/// units in the last place. The ends and the values may be infinite.
///
/// It interpolates where Chandrupatla's test allows, and bisects otherwise. It takes at most 260
/// evaluations, and returns `None` if the ends have the same sign or a value is NaN.
///
/// ```
/// let root = mutua_numerics::bracketed_root(|x| x.ln() + 600.0, 0.0, f64::INFINITY, 0.0).unwrap();
/// assert!((root.value / (-600_f64).exp() - 1.0).abs() < 1e-12);
/// ```
pub fn bracketed_root(
    mut function: impl FnMut(f64) -> f64,
    low: f64,
    high: f64,
    tolerance: f64,
) -> Option<Root> {
    let mut sample = |x: f64| Some((x, function(x))).filter(|(x, y)| !x.is_nan() && !y.is_nan());
    let (mut newest, mut opposite) = (sample(low)?, sample(high)?);
    let mut discarded = opposite;
    for step in 0_u32.. {
        let ((a, fa), (b, fb), (c, fc)) = (newest, opposite, discarded);
        let value = if fa.abs() < fb.abs() { a } else { b };
        if fa == 0.0 || fb == 0.0 {
            return Some(Root { value, error: 0.0 });
        }
        if (fa < 0.0) == (fb < 0.0) {
            break;
        }
        let (width, floats) = ((b - a).abs(), rank(a).abs_diff(rank(b)));
        if width <= tolerance || floats <= 4 {
            return Some(Root { value, error: width });
        }

        let (position, height) = ((a - b) / (c - b), (fa - fb) / (fc - fb));
        let fraction = if height * height < position && (1.0 - height).powi(2) < 1.0 - position {
            fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        } else {
            0.5
        };
        let margin = ((0.5 * tolerance).max(f64::EPSILON * value.abs()) / width).min(0.5);
        let mut x = a + fraction.max(margin).min(1.0 - margin) * (b - a);
        // Halving the count of floats now and then bounds the work, whatever the scale of the root.
        if !(a.min(b) < x && x < a.max(b)) || step >= 12 && step % 3 == 0 {
            x = from_rank(rank(a).midpoint(rank(b)));
        }
        newest = sample(x)?;
        (opposite, discarded) =
            if (newest.1 < 0.0) == (fa < 0.0) { ((b, fb), (a, fa)) } else { ((a, fa), (b, fb)) };
    }
    None
}

/// The place of `x` among all floats in increasing order, counted from zero.
fn rank(x: f64) -> i64 {
    let size = x.abs().to_bits() as i64;
    if x < 0.0 { -size } else { size }
}

fn from_rank(rank: i64) -> f64 {
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}
