//! Saved summaries.

use std::fs;

use crate::support::*;

#[test]
fn shards_merge_in_any_order_to_the_whole() {
    let folder = tempfile::tempdir().unwrap();
    let far = "mean,sd\n1000000003.4,0.8\n1000000003.9,0.4\n1000000001.2,0.9\n1000000002.5,0.3\n1000000004,1\n";
    let tables = [
        (far.into(), ""),
        (sample("tracks.csv"), ""),
        (sample("votes.csv"), "--counts --classes cat,dog,fox"),
        (sample("headings.csv"), "--unit degrees"),
    ];
    for (table, options) in tables {
        let lines: Vec<_> = table.lines().collect();
        for (name, rows) in [("a", &lines[1..3]), ("b", &lines[3..])] {
            let shard = format!("{}\n{}", lines[0], rows.join("\n"));
            json(run_in(
                folder.path(),
                &format!("learn - --json --save {name}.json {options}"),
                shard,
            ));
        }
        let (merged, whole) =
            (json(run_in(folder.path(), "merge b.json a.json --json", "")), learn(&table, options));
        assert_same_posteriors(&merged, &whole);
        assert!(
            merged.get("sources").is_none() && merged["diagnostics"].get("tau_squared").is_none()
        );
    }
}

#[test]
fn groups_merge_by_name() {
    let folder = tempfile::tempdir().unwrap();
    json(run_in(folder.path(), "learn - --json --by g --save a.json", "g,mean,sd\nx,1,1\ny,2,1\n"));
    json(run_in(folder.path(), "learn - --json --by g --save b.json", "g,mean,sd\nz,5,1\ny,4,1\n"));
    let merged = json(run_in(folder.path(), "merge a.json b.json --json", ""));
    assert_near(&merged["groups"][1], MEAN, 3.0, 1e-15);
    assert_eq!(merged["groups"][2]["group"], "z");
}

#[test]
fn a_truncated_foreign_mismatched_or_newer_file_is_refused_with_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    let save = |table: &str, options: &str| {
        json(run_in(folder.path(), &format!("learn - --json --save saved.json {options}"), table));
        fs::read_to_string(folder.path().join("saved.json")).unwrap()
    };
    let (estimates, renamed) = (save(TRIALS, ""), save("b,a\n1,0\n", "--counts"));
    let good = save("a,b\n1,0\n", "--counts");
    let faults = [
        (&good[..good.len() / 2], "truncated"),
        (r#"{"rows": 3}"#, "not a saved summary"),
        (TRIALS, "not a saved summary"),
        (&good.replacen("\"version\":2", "\"version\":3", 1), "newer"),
        (&estimates, "different families"),
        (&renamed, "--classes"),
    ];
    for (state, reason) in faults {
        assert_bad_input(
            run_in(folder.path(), "merge saved.json -", state),
            &["standard input", reason],
        );
    }
}

/// Later releases must go on reading this.
#[test]
fn version_1_is_read() {
    assert_near(
        &json(run("merge - --json", include_str!("state_1.json"))),
        MEAN,
        8.875 / 5.25,
        1e-15,
    );
}
