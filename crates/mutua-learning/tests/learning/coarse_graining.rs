//! Problem 1 of Mori's paper, beyond its three families.

use mutua_learning::{CoarseGraining, Options};

use crate::{assert_within, integrated, rows};

const PAIRS: [[f64; 2]; 4] = [[2.0, 1.0], [3.5, 0.6], [5.0, 1.4], [2.5, 2.0]];

#[test]
fn the_population_tends_to_the_conventional_posterior() {
    for family in ["gamma", "beta", "log_normal", "gumbel", "logistic"] {
        let weighted = rows(family, &PAIRS).into_iter().map(|row| (row, 8.0)).collect();
        let coarse = CoarseGraining::weighted(weighted).unwrap();
        let [wide, narrow] =
            [1e-2, 1e-3].map(|kept| coarse.divergence(kept, &Options::default()).unwrap());
        // KL is quadratic in a small change of the log-likelihood.
        assert!(narrow.error < 0.01 * narrow.value && narrow.value < 1e-2, "{family}: {narrow}");
        assert!((60.0..140.0).contains(&(wide.value / narrow.value)), "{family}: {wide}, {narrow}");
    }
}

#[test]
fn rows_that_are_narrow_within_their_family_do_so_too() {
    let narrow = rows("logistic", &PAIRS.map(|[location, scale]| [location, 1e-4 * scale]));
    let coarse =
        CoarseGraining::weighted(narrow.into_iter().map(|row| (row, 8.0)).collect()).unwrap();
    assert!(coarse.divergence(1.0, &Options::default()).unwrap().value < 1e-7);
}

#[test]
fn nothing_kept_is_the_conventional_posterior() {
    let rows = rows("poisson", &[[2.0], [3.0], [7.0]]);
    let coarse = CoarseGraining::of(&rows).unwrap();
    let shrunk = coarse.population(0.0, &Options::default()).unwrap();
    // Jeffreys' prior and twelve events in three trials give Gamma(12.5, 3).
    assert_within(shrunk.parameters[0].mean.unwrap(), 12.5 / 3.0, 1e-9);
    assert_within(
        shrunk.ln_evidence.unwrap(),
        integrated(&rows, 1.0, None).conventional.ln_evidence.unwrap(),
        1e-9,
    );
    assert!(coarse.population(1.5, &Options::default()).unwrap_err().is_bad_input());
}
