//! Univariate distributions and their divergences.

mod laws;
mod values;

use mutua_divergences::densities::Distribution;
use mutua_divergences::{Divergence, Estimate, Kind, Result, Route};

fn parsed(text: &str) -> Distribution {
    text.parse().unwrap()
}

/// The divergence by the best route, and by quadrature.
fn by_both_routes(kind: Kind, p: &Distribution, q: &Distribution) -> [Result<Estimate>; 2] {
    [Route::Auto, Route::Quadrature]
        .map(|route| Divergence::new(kind).with_route(route).between(p, q))
}
