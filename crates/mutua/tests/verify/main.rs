//! The statements of both papers, through the checks that `mutua verify` prints.
#![cfg(all(feature = "learning", feature = "symplectic"))]

use mutua::verify::{FAILS_ABOVE, MAX_DIMENSIONS, Outcome, verify, verify_perturbed};

#[test]
fn every_statement_holds_and_every_misprint_fails() {
    let outcomes: Vec<Outcome> = verify(1..=5, 1).unwrap();
    let surprises: Vec<_> = outcomes.iter().filter(|outcome| !outcome.is_as_expected()).collect();
    assert!(surprises.is_empty(), "{surprises:#?}");

    let propositions = (1..=9).map(|number| ("G", format!("Proposition {number}")));
    let equations = (36..=46).map(|number| ("G", format!("({number})")));
    let named = [
        ("G", "Theorem 1"),
        ("G", "Corollary 1"),
        ("D", "Proposition 1"),
        ("D", "Theorem 1"),
        ("D", "Theorem 2"),
    ];
    for (paper, item) in
        propositions.chain(equations).chain(named.map(|(paper, item)| (paper, item.into())))
    {
        let covers = |outcome: &&Outcome| {
            outcome.statement.starts_with(paper)
                && outcome.statement.contains(&item)
                && !outcome.misprint
        };
        let dimensions: Vec<_> =
            outcomes.iter().filter(covers).map(|outcome| outcome.dimension).collect();
        assert!((2..=5).all(|n| dimensions.contains(&n)), "{paper} {item}: {dimensions:?}");
    }
}

#[test]
fn every_check_fails_on_a_perturbed_structure() {
    let outcomes = verify_perturbed(1..=3, 0, 0.01).unwrap().into_iter();
    let blind: Vec<_> = outcomes.filter(|outcome| outcome.residual <= FAILS_ABOVE).collect();
    assert!(blind.is_empty(), "{blind:#?}");
}

#[test]
fn a_dimension_out_of_range_is_refused() {
    assert!(
        [0, MAX_DIMENSIONS + 1]
            .iter()
            .all(|&n| verify(n..=n, 0).is_err_and(|error| error.is_bad_input()))
    );
}
