//! Damaged input gets an answer or a refusal: never a panic, a hang or a NaN.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::saved_forms::array;
use crate::support::*;

const PIECES: [&str; 24] = [
    "", "", ",", ";", "\t", "\n", "\r", "\"", "-", "0", "9", ".", "%", "e308", "e-320", "inf",
    "NA", "[", "]", "{", "}", "null", "\0", "\u{feff}",
];

/// Where to cut, how many bytes, and what to put there.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    prop::collection::vec((any::<Index>(), 0..3_usize, select(&PIECES[..])), 1..4)
}

fn edited(original: &[u8], edits: Vec<(Index, usize, &str)>) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for (at, length, piece) in edits {
        let at = at.index(bytes.len());
        bytes.splice(at..bytes.len().min(at + length), piece.bytes());
    }
    bytes
}

fn tables() -> Vec<(Vec<u8>, &'static str)> {
    vec![
        (TRIALS.into(), ""),
        (TRIALS.into(), "--json --by label"),
        (sample("ratios.csv").into(), "--log"),
        (sample("tracks.csv").into(), ""),
        (sample("annotations.csv").into(), "--by item"),
        (sample("headings.csv").into(), "--unit degrees"),
        ("a,b,c,weight\n3,0,1,2\n0,2,2,5\n".into(), "--counts"),
        (r#"{"family":"normal","mean":1.5,"sd":2.5,"weight":3}"#.into(), "--json"),
        (array("|u1", false, "(2, 2)", &[1, 0, 0, 1]), ""),
        (include_bytes!("trials.xlsx").into(), ""),
    ]
}

fn assert_sound(arguments: &str, input: Vec<u8>) {
    let output = run(arguments, input);
    let (answer, message) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    match output.status.code() {
        Some(0) => assert!(!answer.is_empty() && !answer.contains("NaN"), "{answer}"),
        Some(1 | 2) => assert!(message.starts_with("error: "), "{message}"),
        code => panic!("exit code {code:?}: {message}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 64, max_shrink_iters: 20, ..Default::default()
    })]

    #[test]
    fn a_mutated_table_is_answered_or_refused((table, options) in select(tables()), edits in edits()) {
        assert_sound(&format!("learn - {options}"), edited(&table, edits));
    }

    #[test]
    fn a_mutated_summary_is_answered_or_refused(edits in edits()) {
        assert_sound("merge -", edited(include_bytes!("state_1.json"), edits));
    }

    #[test]
    fn a_mutated_distribution_is_answered_or_refused(
        prior in select(&["normal(0.5,sd=2.5)", r#"{"family":"normal","mean":0.5,"sd":2.5}"#, "mixture([1],[normal(0,1)])"][..]),
        edits in edits(),
    ) {
        let prior = String::from_utf8_lossy(&edited(prior.as_bytes(), edits)).replace('\0', "");
        assert_sound(&format!("learn - --prior={prior}"), TRIALS.into());
    }
}
