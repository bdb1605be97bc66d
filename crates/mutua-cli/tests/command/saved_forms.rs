//! A table gives the same answer however it was saved, and a bad row is named.

use crate::support::*;

fn each_line(table: &str, change: impl Fn(usize, &str) -> String) -> String {
    table.lines().enumerate().map(|(index, line)| change(index, line) + "\n").collect()
}

fn ways_to_save(table: &str) -> Vec<(&'static str, Vec<u8>)> {
    let semicolons = table.replace(',', ";");
    let quoted = each_line(table, |_, line| format!("\"{}\"", line.replace(',', "\",\"")));
    let numbered = |heading: &'static str, quote: &'static str, table: &str| {
        each_line(table, |index, line| match index {
            0 => format!("{heading}{line}"),
            _ => format!("{quote}{index}{quote},{line}"),
        })
    };
    let texts = [
        ("tabs", table.replace(',', "\t")),
        ("decimal commas", semicolons.replace('.', ",")),
        ("quoted decimal commas", quoted.replace('.', ",")),
        ("a byte-order mark and CRLF", format!("\u{feff}{}", table.replace('\n', "\r\n"))),
        ("CR", table.replace('\n', "\r")),
        (
            "capitals and padding",
            each_line(
                table,
                |index, line| if index == 0 { line.to_uppercase() } else { line.into() },
            )
            .replace(',', " , "),
        ),
        ("a title", format!("sep=;\nOur results, 2024\n;;\n{semicolons}")),
        ("empty rows and columns", each_line(table, |_, line| format!(",,{line},\n,,,\n  "))),
        ("pandas' index", numbered(",", "", table)),
        ("R's write.csv", numbered("\"\",", "\"", &quoted)),
        ("R's write.table", numbered("", "\"", &quoted)),
        ("a Unicode minus", table.replace('-', "−")),
        ("a code fence and a comment", format!("```csv\n{table}# the end\n```")),
        (
            "notes",
            each_line(table, |index, line| {
                format!("{line},{}", ["notes", "\"two,\nlines\""][index.min(1)])
            }),
        ),
    ];
    let utf_16 = format!("\u{feff}{table}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts
        .into_iter()
        .map(|(way, text)| (way, text.into_bytes()))
        .chain([("UTF-16", utf_16)])
        .collect()
}

#[test]
fn every_way_of_saving_gives_the_clean_answer() {
    let angles = "angle\n10.5\n-20.25\n33\n".to_owned();
    let tables = [
        (sample("bcg.csv"), ""),
        (sample("tracks.csv"), ""),
        ("yes,no,maybe\n0.5,0.5,0\n0.25,0,0.75\n".into(), "--family categorical"),
        (angles, "--unit degrees"),
        ("angle\n8\n19\n130\n".into(), "--unit degrees"),
    ];
    for (table, options) in tables {
        let clean = learn(&table, options);
        for (way, saved) in ways_to_save(&table) {
            assert_eq!(
                learn(saved, options)["population"],
                clean["population"],
                "{way} of {table}"
            );
        }
    }
}

#[test]
fn percentages_are_hundredths() {
    let [percentages, fractions] = ["a,b\n70%,30 %\n12.5%,87.5%\n", "a,b\n0.7,0.3\n0.125,0.875\n"]
        .map(|table| learn(table, "--family categorical"));
    assert_eq!(percentages, fractions);
    assert_refused("mean,sd\n12%,3\n", "", &["line 2", "%"]);
}

#[test]
fn a_workbook_gives_its_one_table_and_refuses_a_date_for_a_number() {
    let workbook = include_bytes!("trials.xlsx");
    assert_same_posteriors(&learn(workbook, ""), &learn(TRIALS, ""));
    assert_refused(workbook, "--sheet slip", &["line 3", "`mean`", "2024-05-01"]);
    assert_refused(&workbook[..2000], "", &["xlsx"]);
}

pub(crate) fn array(kind: &str, is_by_columns: bool, shape: &str, bytes: &[u8]) -> Vec<u8> {
    let order = if is_by_columns { "True" } else { "False" };
    let header = format!(
        "{:<117}\n",
        format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), bytes].concat()
}

#[test]
fn an_array_is_soft_labels_in_either_order() {
    let clean = learn("a,b,c\n0.5,0.25,0.25\n0.125,0.875,0\n", "--family categorical");
    let by_rows = [0.5, 0.25, 0.25, 0.125, 0.875, 0.0].map(f32::to_le_bytes).concat();
    assert_same_posteriors(&learn(array("<f4", false, "(2, 3)", &by_rows), ""), &clean);
    assert_same_posteriors(
        &learn(array("|u1", true, "(2, 3)", &[2, 1, 1, 7, 1, 0]), "--counts"),
        &clean,
    );
    assert_refused(array("<f4", false, "(9000000000, 3)", &by_rows), "", &["not a whole .npy"]);
}

#[test]
fn json_lines_carry_labels_weights_and_groups() {
    let lines = r#"{"family":"normal","mean":1,"sd":1,"label":"a","site":7}
        {"sd":0.5,"mean":2,"weight":2,"family":"normal","site":7}"#;
    let group = &learn(lines, "--by site --weights counts")["groups"][0];
    assert_eq!((&group["group"], &group["sources"][0]["label"]), (&"7".into(), &"a".into()));
    assert_near(group, MEAN, 17.0 / 9.0, 1e-15);
    assert_refused(
        format!("{lines}\n\n{{\"family\":\"poisson\",\"rate\":1}}"),
        "",
        &["line 4", "family"],
    );
}

#[test]
fn a_bad_row_is_named_with_its_column_value_and_cause() {
    assert_refused(
        "label,mean,sd\n\"a\nb\",1,1\nc,2,-1\n",
        "",
        &["line 4 (`c`)", "`sd`", "-1", "positive"],
    );
    assert_refused("mean,sd\n1,1\n1.2x,1\n", "", &["line 3", "`mean`", "`1.2x`", "not a number"]);
    assert_refused(
        "a,b\n0.5,0.5\n0.5,0.7\n",
        "--family categorical",
        &["line 3", "1.2", "--counts"],
    );
    assert_refused(
        "mean_1,mean_2,cov_1_1,cov_1_2,cov_2_2\n0,0,1,2,1\n",
        "",
        &["line 2", "definite"],
    );
    assert_refused("label,mean,sd\nSmith, 2001,1,1\n", "", &["line 2", "4 fields", "quotes"]);
    assert_refused("label,mean,sd,year\na,1,1,2001\n1,1,2002\n", "", &["line 3", "3 fields"]);
    assert_refused("label,mean,sd\na,1,1\n\"b,1,1\n\"c,1,1\n", "", &["line 3", "quotation"]);
    assert_refused(b"label,mean,sd\nM\xfcller,1,1\n", "", &["line 2", "UTF-8"]);
    assert_refused("1,2\n3,5\n", "", &["columns"]);
}

#[test]
fn what_is_skipped_or_ignored_is_listed() {
    let table =
        "label,mean,sd,year\na,1,1,1990\nx,NA,1,1991\nb,2,0.5,1992\ny,3,,1993\nc,-0.5,2,1994\n";
    assert_refused(table, "", &["line 3", "--skip-missing"]);
    let answer = learn(table, "--skip-missing");
    assert_same_posteriors(&answer, &learn(TRIALS, ""));
    let warnings = answer["warnings"].to_string();
    assert!(warnings.contains("`year`") && warnings.contains("lines 3, 5"), "{warnings}");
    assert_refused("mean,sd\nNA,oops\n1,1\n", "--skip-missing", &["`oops`"]);
}

#[test]
fn many_blocks_give_the_same_bits_and_lines_on_any_number_of_threads() {
    let label = "x".repeat(200);
    let row = |index: usize| format!("\"{label}\r\n{index}\",{},{}\r\n", index % 7, 1 + index % 3);
    let table: String =
        ["label,mean,sd\r\n".into()].into_iter().chain((0..5000).map(row)).collect();
    let [one, three] = ["--threads 1", "--threads 3"].map(|threads| learn(&table, threads));
    assert_eq!(one, three);
    let sum = |term: fn(usize) -> usize| {
        (0..5000).map(|index| term(index) as f64 / ((1 + index % 3) as f64).powi(2)).sum::<f64>()
    };
    assert_near(&one, MEAN, sum(|index| index % 7) / sum(|_| 1), 1e-12);
    assert_refused(table + "bad,1,0\r\n", "--threads 3", &["line 10002"]);
}

#[test]
fn an_endless_line_is_refused_at_the_limit() {
    assert_refused(
        format!("{TRIALS}{}", "d,1,1\n".repeat(20)) + &"9".repeat(33 << 20),
        "",
        &["line 25", "16 MiB"],
    );
}
