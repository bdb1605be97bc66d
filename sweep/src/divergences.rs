//! Divergences.

use mutua_densities::Normal;
use mutua_divergences::{Divergence, Route, kl};

use crate::random::Random;
use crate::verdict::{Outcome, judge};

pub(crate) fn case(random: &mut Random) -> Outcome {
    let [p, q] = [(); 2].map(|()| {
        let mean = random.sign() * random.decades(-8.0, 8.0);
        Normal::new(mean, random.decades(-8.0, 8.0)).expect("the sd is positive")
    });
    let found = Divergence::default().with_route(Route::Quadrature).between(&p, &q);
    let verdict = judge(&found, kl(&p, &q).ok().map(Into::into), || format!("{p} {q}"));
    Outcome { kind: "KL", verdict }
}
