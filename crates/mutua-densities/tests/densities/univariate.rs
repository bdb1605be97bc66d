//! The univariate families, mixtures and notation. The laws that hold for every family are stated
//! with those of the divergences, in that crate.

mod notation;
mod own_family;
mod values;

use mutua_densities::Distribution;

fn parsed(text: &str) -> Distribution {
    text.parse().unwrap()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= relative * expected.abs(), "{found:e} is not {expected:e}");
}
