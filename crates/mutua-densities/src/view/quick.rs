//! Quick formulas on SIMD lanes: textbook forms in plain `f64`, each with a bound on its rounding
//! that was worked out beforehand. They cancel for close members, which the bound then shows.

use mutua_numerics::{Kernel, Lanes, Real, Tracked, dispatch};

use super::Operand;

/// A function of the parameters of two members, with a bound on its error.
pub(crate) trait Quick {
    /// How many parameters a member has, if that is at most 2. They then stay in registers.
    const WIDTH: Option<usize> = None;

    fn evaluate<R: Real>(p: &[R], q: &[R], rounding: f64) -> Tracked<R>;
}

/// The body of a batch method of [`Shortcuts`](crate::Shortcuts), from closure syntax for a [`Quick`].
/// The last argument is the relative error of the parameters, and the scalar type is `R`.
macro_rules! quick {
    ($operands:expr, $found:expr, $(width = $width:literal,)? |$p:pat_param, $q:pat_param, $rounding:pat_param| $body:expr) => {{
        struct Closure;

        impl $crate::view::quick::Quick for Closure {
            $(const WIDTH: Option<usize> = Some($width);)?

            #[inline(always)]
            fn evaluate<R: Real>($p: &[R], $q: &[R], $rounding: f64) -> mutua_numerics::Tracked<R> {
                $body
            }
        }
        $crate::view::quick::evaluate(Closure, $operands, $found)
    }};
}
pub(crate) use quick;

/// The same for an entropy, whose `formula` is given exact parameters and follows its own rounding.
macro_rules! quick_entropies {
    ($formula:expr) => {
        fn quick_entropies(&self, members: $crate::Operand<'_>, found: [&mut [f64]; 2]) -> bool {
            $crate::view::quick::quick!(
                [members, $crate::Operand::default()],
                found,
                |p, _, rounding| {
                    let mut own = Numbers::<mutua_numerics::Tracked<R>>::with_capacity(p.len());
                    for &value in p {
                        own.push(mutua_numerics::Tracked { value, error: value.abs() * rounding });
                    }
                    $formula(&own)
                }
            )
        }
    };
}
pub(crate) use quick_entropies;

/// `found`, with an infinite error unless all `parameters` are of a size whose products and ratios,
/// four at a time, neither overflow nor underflow.
#[inline(always)]
pub(crate) fn if_moderate<R: Real>(found: Tracked<R>, parameters: [R; 4]) -> Tracked<R> {
    let [a, b, c, d] = parameters;
    let is_moderate = a.min(b).min(c.min(d)).above(1e-70) & a.max(b).max(c.max(d)).below(1e70);
    Tracked { error: R::select(is_moderate, found.error, R::constant(f64::INFINITY)), ..found }
}

pub(crate) fn evaluate<Q: Quick>(
    formula: Q,
    operands: [Operand<'_>; 2],
    found: [&mut [f64]; 2],
) -> bool {
    let is_exact = operands.iter().all(|operand| operand.errors.is_empty());
    is_exact.then(|| dispatch(OnLanes(formula, operands, found))).is_some()
}

struct OnLanes<'a, 'b, Q>(Q, [Operand<'a>; 2], [&'b mut [f64]; 2]);

impl<Q: Quick> Kernel for OnLanes<'_, '_, Q> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self(_, [first, second], [values, errors]) = self;
        let (mut few, mut many) = ([L::zero(); 4], Vec::new());
        let (p, q) = if let Some(width) = Q::WIDTH {
            few[..2 * width].split_at_mut(width)
        } else {
            many.resize(first.columns.len() + second.columns.len(), L::zero());
            many.split_at_mut(first.columns.len())
        };
        for start in (0..values.len()).step_by(L::LEN) {
            first.load(start, p);
            second.load(start, q);
            let Tracked { value, error } = Q::evaluate(p, q, first.rounding.max(second.rounding));
            value.store_truncated(&mut values[start..]);
            (error + f64::MIN_POSITIVE).store_truncated(&mut errors[start..]);
        }
    }
}
