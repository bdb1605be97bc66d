//! Spaced text, comments, gzip, several files, JSON Lines and arrays.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;

use crate::saved_forms::array;
use crate::support::*;

const TRIALS_MEAN: f64 = 8.875 / 5.25;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn columns_may_be_set_apart_by_spaces() {
    for table in [
        "  label   mean    sd \n      a      1     1 \n      b      2   0.5 \n      c   -0.5     2 \n",
        "\"label\" \"mean\" \"sd\"\n\"1\" \"a b\" 1 1\n\"2\" \"b\" 2 0.5\n\"3\" \"c\" -0.5 2\n",
        "# mean sd\n1.0e+00 1.0e+00\n2.0e+00 5.0e-01\n-5.0e-01 2.0e+00\n",
        "Results, 2024\nlabel mean sd\na 1 1\nb 2 0,5\nc -0,5 \t 2",
    ] {
        assert_near(&learn(table, ""), MEAN, TRIALS_MEAN, 1e-15);
    }
    assert_refused("label mean sd\na 1 1\nSmith 2001 2 0.5\n", "", &["line 3", "4 fields"]);
    assert_refused("label mean sd note\na 1 1 x\n2 0.5 7\n", "", &["line 3", "3 fields"]);
}

#[test]
fn an_unheaded_last_column_shifts_nothing() {
    for table in [
        "study\tmean\tsd\na\t1\t2\t30\nb\t2\t1\t40\n",
        "mean sd\n5 2 30\n7 1 40\n",
        "\"site\",\"mean\",\"sd\"\n\"a\",1,2,30\n",
    ] {
        assert_refused(table, "", &["line 2", "every column needs a heading"]);
    }
    assert_near(&learn("mean\tsd\na\t1\t2\nb\t3\t2\n", ""), MEAN, 2.0, 1e-15);
}

#[test]
fn comments_are_skipped_and_listed_but_a_numbered_label_is_none() {
    let answer =
        learn(format!("# mean, sd, in 2024\n{TRIALS}# Elm,9,0.1\n# he said, \"no\n#draft\n"), "");
    assert_near(&answer, MEAN, TRIALS_MEAN, 1e-15);
    assert!(answer["warnings"].to_string().contains("3 comments, on lines 6, 7, 8"));
    assert_eq!(learn("label,mean,sd\n#1,1,1\nb,3,1\n", "")["sources"][0]["label"], "#1");
    assert_eq!(learn("#tag,mean,sd\n#cats,1,1\n#dogs,3,1\n", "")["rows"], 2);
    assert_refused(format!("{TRIALS}#Elm,9,0.1\n"), "", &["line 5", "comment", "label"]);
}

#[test]
fn gzip_is_unpacked_whole_or_refused() {
    let (head, tail) = TRIALS.as_bytes().split_at(17);
    assert_near(&learn([gzip(head), gzip(tail)].concat(), ""), MEAN, TRIALS_MEAN, 1e-15);
    let packed = gzip(TRIALS.as_bytes());
    assert_refused(&packed[..packed.len() - 6], "", &["gzip", "cut short"]);
}

#[test]
fn several_files_are_one_table_and_their_names_are_labels() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| run_in(folder.path(), &format!("learn --json {arguments}"), "");
    for (name, table) in [
        ("north.tsv", b"ID\tA1\tBETA\tSE\nv\tA\t1\t1\nw\tC\t5\t1\n".to_vec()),
        ("south.txt.gz", gzip(b"SE BETA ID\n0.5 2 v\n")),
        ("ratios.csv", b"ID,OR,L95,U95\nv,2,1,4\n".to_vec()),
        ("ab.csv", b"a,b\n1,0\n".to_vec()),
        ("ba.csv", b"b,a\n0.5,0.5\n0,1\n".to_vec()),
        ("ac.csv", b"a,c\n1,0\n".to_vec()),
    ] {
        fs::write(folder.path().join(name), table).unwrap();
    }
    let first = &json(run("north.tsv south.txt.gz --by ID"))["groups"][0];
    assert_near(first, MEAN, 1.8, 1e-15);
    assert_eq!([0, 1].map(|row| &first["sources"][row]["label"]), ["north", "south"]);
    assert_bad_input(run("north.tsv ratios.csv"), &["ratios.csv", "ratios", "plain numbers"]);
    assert_near(
        &json(run("ab.csv ba.csv --counts")),
        "/population/mode/probabilities/0",
        2.5 / 3.0,
        1e-15,
    );
    assert_bad_input(run("ab.csv ac.csv --counts"), &["ac.csv", "classes"]);
}

#[test]
fn json_lines_may_have_keys_of_their_own() {
    let lines = "{\"id\":\"NaN\",\"p\":[0.5,0.5],\"x\":NaN,\"words\":[1]}\n{\"p\":[1,0],\"x\":-Infinity,\"words\":[1,2]}\n";
    assert_near(
        &learn(lines, "--column probabilities=p"),
        "/population/mode/probabilities/0",
        0.75,
        1e-15,
    );
    assert_refused(
        format!("{lines}{{\"p\":[1,0,0]}}"),
        "--column probabilities=p",
        &["line 3", "`p`", "shape"],
    );
    let estimates = "{\"b\":1,\"se\":1}\n{\"se\":1,\"b\":4,\"weight\":2}\n";
    assert_near(&learn(estimates, "--column mean=b"), MEAN, 3.0, 1e-15);
    let track = r#"{"x":[1,2],"P":[[4,1],[1,9]]}"#;
    assert_near(
        &learn(track, "--column mean=x --column cov=P"),
        "/consensus/mode/covariance/1/1",
        9.0,
        1e-14,
    );
}

#[test]
fn json_lines_lose_nothing_silently() {
    let line = |rest: &str| format!("{{\"family\":\"normal\",{rest}}}\n");
    let ids = ["18446744073709551617", "18446744073709551618"];
    let answer =
        learn(ids.map(|id| line(&format!(r#""mean":1,"sd":1,"id":{id}"#))).concat(), "--by id");
    assert_eq!([0, 1].map(|group| &answer["groups"][group]["group"]), ids);
    for twice in [r#""mean":1,"sd":1,"mean":5"#, r#""mean":1,"sd":1,"Mean":5"#] {
        assert_refused(line(twice), "", &["line 1", "`mean`", "twice"]);
    }
    let with_nan = line(r#""mean":NaN,"sd":1"#) + &line(r#""mean":3,"sd":1"#);
    assert_refused(&with_nan, "", &["line 1", "`mean`", "--skip-missing"]);
    assert_near(&learn(&with_nan, "--skip-missing"), MEAN, 3.0, 0.0);
    assert_refused(line(r#""mean":"high","sd":1"#), "", &["`mean`", "`high` is not a number"]);
    let coded = line(r#""mean":-9,"sd":1"#) + &line(r#""mean":3,"sd":1"#);
    assert_near(&learn(coded, "--missing -9 --skip-missing"), MEAN, 3.0, 0.0);
    let weighted = [(1.0, 3.0), (0.5, 12.0), (2.0, 0.75)]
        .map(|(sd, weight)| line(&format!(r#""mean":1,"sd":{sd},"weight":{weight}"#)));
    assert_refused(weighted.concat(), "", &["proportional to the precisions"]);
}

#[test]
fn arrays_may_be_half_precision_or_big_endian() {
    // 0x3400 is ¼ and 0x3a00 is ¾.
    for (kind, bytes) in [("<f2", [0x00, 0x34, 0x00, 0x3a]), (">f2", [0x34, 0x00, 0x3a, 0x00])] {
        let answer = learn(array(kind, false, "(1, 2)", &bytes), "");
        assert_near(&answer, "/population/mode/probabilities/1", 0.75, 0.0);
        assert_eq!(
            (&answer["classes"][0], &answer["sources"][0]["label"]),
            (&"0".into(), &"0".into())
        );
    }
}

#[test]
fn each_item_of_an_ensemble_is_a_group() {
    // Two models on three items: model m gives item i the counts (1 + m + 2i, 7 − m − 2i).
    let count = |[model, item, class]: [u8; 3]| {
        [1 + model + 2 * item, 7 - model - 2 * item][usize::from(class)]
    };
    let models_first: Vec<_> = (0..12).map(|at| count([at / 6, at / 2 % 3, at % 2])).collect();
    let items_first: Vec<_> = (0..12).map(|at| count([at / 2 % 2, at / 4, at % 2])).collect();
    let by_columns: Vec<_> = (0..12).map(|at| count([at % 2, at / 2 % 3, at / 6])).collect();
    for (file, axis) in [
        (array("|u1", false, "(2, 3, 2)", &models_first), 1),
        (array("|u1", false, "(3, 2, 2)", &items_first), 0),
        (array("|u1", true, "(2, 3, 2)", &by_columns), 1),
    ] {
        assert_refused(&file, "--counts", &["--items-axis"]);
        assert_refused(&file, "--counts --items-axis 2", &["--items-axis", "0 or 1"]);
        let last = &learn(&file, &format!("--counts --items-axis {axis}"))["groups"][2];
        assert_eq!((&last["group"], &last["sources"][1]["label"]), (&"2".into(), &"1".into()));
        assert_near(last, "/population/mode/probabilities/0", 5.5 / 8.0, 1e-15);
    }
}

#[test]
fn a_stack_of_matrices_is_covariances() {
    let stack = array("|u1", false, "(2, 2, 2)", &[4, 1, 1, 2, 2, 1, 1, 6]);
    let table = "mean_1,mean_2,cov_1_1,cov_1_2,cov_2_2\n0,0,4,1,2\n0,0,2,1,6\n";
    assert_same_posteriors(&learn(stack, "--family multivariate_normal"), &learn(table, ""));
    let lopsided = array("|u1", false, "(2, 2, 2)", &[4, 1, 1, 2, 4, 1, 2, 6]);
    assert_refused(lopsided, "--family multivariate_normal", &["row 1", "symmetric"]);
}
