//! The files that `learn` writes.

use std::fs;

use crate::support::*;

const HOSTILE: &str = "label,mean,sd\n<script>,1,1\n=1+1,2,0.5\n\"$a$ \u{1b}[2J\",-0.5,2\n";

#[test]
fn labels_stay_text_in_plots_tables_and_terminals() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    run_in(folder.path(), "learn - --plot plot.svg --sources rows.csv", HOSTILE);
    let plot = read("plot.svg");
    assert!(
        plot.contains(">&lt;script&gt;<")
            && plot.contains(">$a$  [2J<")
            && !plot.contains("<script")
    );
    assert!(read("rows.csv").contains("\n'=1+1,2,0.5,1,"));

    let screen = run_in(folder.path(), "learn - --by label --output groups.csv", HOSTILE).stdout;
    assert!(screen.contains(&b'$') && !screen.contains(&0x1b));
    let groups = read("groups.csv");
    assert!(groups.starts_with("group,estimate,lower,upper,"));
    // 2 − 1.959964 × 0.5
    assert!(groups.contains("\n'=1+1,2,1.020018"), "{groups}");
}

#[test]
fn each_kind_of_data_has_its_plot() {
    let folder = tempfile::tempdir().unwrap();
    let kinds = [
        ("ratios.csv", "--log", "Dogwood"),
        ("tracks.csv", "", "lidar"),
        ("votes.csv", "--counts", "fox"),
        ("headings.csv", "--unit degrees", "12 rows"),
        ("annotations.csv", "--by item", "photo 2: dog"),
    ];
    for (table, options, word) in kinds {
        json(run_in(
            folder.path(),
            &format!("learn - --json --plot plot.svg {options}"),
            sample(table),
        ));
        let plot = fs::read_to_string(folder.path().join("plot.svg")).unwrap();
        assert!(plot.contains(word) && plot.contains("95%") && !plot.contains("NaN"), "{table}");
    }
}

#[test]
fn an_input_is_never_overwritten_and_a_failed_run_leaves_outputs_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept.csv");
    fs::write(&path, TRIALS).unwrap();
    assert_bad_input(
        run_in(folder.path(), "learn kept.csv --output ./kept.csv", ""),
        &["also an input"],
    );
    assert_bad_input(
        run_in(folder.path(), "learn - --sources kept.csv", "mean,sd\n1,0\n"),
        &["line 2"],
    );
    assert_bad_input(
        run_in(folder.path(), "learn - --save kept.csv --prior poisson(1)", TRIALS),
        &["--prior"],
    );
    assert_eq!(fs::read_to_string(path).unwrap(), TRIALS);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
