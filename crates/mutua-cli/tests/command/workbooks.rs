//! A workbook's cells keep their types.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use crate::support::*;

/// The XML of a cell: `12%` and `@45000.5` (a date) are styled numbers, `=0` is a formula with that
/// stored value, and a `'` makes text of a number.
fn cell(text: &str) -> String {
    let number = |style, value: &str| format!(r#"<c s="{style}"><v>{value}</v></c>"#);
    match (text.split_at(text.len().min(1)), text.strip_suffix('%')) {
        (("=", stored), _) => format!("<c><f>LN(2)</f><v>{stored}</v></c>"),
        (("@", days), _) => number(2, days),
        (_, Some(percent)) => number(1, &format!("{percent}e-2")),
        _ if text.is_empty() || text.parse::<f64>().is_ok() => number(0, text),
        _ => format!(r#"<c t="inlineStr"><is><t>{}</t></is></c>"#, text.trim_start_matches('\'')),
    }
}

/// A workbook of `sheets`, whose cells are parted by `|`. A row that starts with `~` is hidden.
fn workbook(sheets: &[&str], awaits_calculation: bool) -> Vec<u8> {
    const TYPES: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        let stored =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(name, stored).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    };
    let link = |id, kind, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{TYPES}/{kind}" Target="{target}"/>"#)
    };
    let (mut names, mut links) = (String::new(), String::new());
    for (index, sheet) in sheets.iter().enumerate() {
        let row = |row: &str| {
            let cells: String = row.trim_start_matches('~').split('|').map(cell).collect();
            format!(r#"<row hidden="{}">{cells}</row>"#, u8::from(row.starts_with('~')))
        };
        let (part, rows): (_, String) =
            (format!("worksheets/{index}.xml"), sheet.lines().map(row).collect());
        add(&format!("xl/{part}"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
        names += &format!(r#"<sheet name="s{index}" r:id="r{index}"/>"#);
        links += &link(index, "worksheet", &part);
    }
    add(
        "_rels/.rels",
        format!("<Relationships>{}</Relationships>", link(0, "officeDocument", "xl/workbook.xml")),
    );
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    add(
        "xl/workbook.xml",
        format!(
            r#"<workbook xmlns:r="{TYPES}"><sheets>{names}</sheets><calcPr fullCalcOnLoad="{awaits_calculation}"/></workbook>"#
        ),
    );
    // The standard numbers its formats: 10 is `0.00%`, and 22 a date with its time.
    add("xl/styles.xml", r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="10"/><xf numFmtId="22"/></cellXfs></styleSheet>"#.into());
    archive.finish().unwrap().into_inner()
}

fn sheet(rows: &str) -> Vec<u8> {
    workbook(&[rows], false)
}

#[test]
fn a_column_with_no_heading_shifts_nothing() {
    let answer = learn(sheet("study|mean|sd\na|1|2|30\nb|3|2|40"), "");
    assert_near(&answer, MEAN, 2.0, 1e-15);
    assert!(answer["warnings"].to_string().contains("column 4"));
}

#[test]
fn a_formula_that_was_never_calculated_is_refused() {
    assert_refused(sheet("a|b|c\n1|2|=\n2|2|="), "--counts", &["line 2", "`c`", "formula"]);
    let zeros = "mean|sd\n=0|1\n=0|1";
    assert_refused(workbook(&[zeros], true), "", &["line 2", "`mean`", "formula"]);
    assert_near(&learn(sheet(zeros), ""), MEAN, 0.0, 0.0);
    assert_near(&learn(workbook(&["mean|sd|note\n=0|1|=\n=4|1|="], true), ""), MEAN, 2.0, 0.0);
}

#[test]
fn percent_formats_and_milliseconds_are_kept() {
    assert_refused(sheet("mean|sd|weight\n1|1|12%\n2|1|15%"), "", &["percentages", "--weights"]);
    assert_refused(sheet("mean|sd\n12%|3"), "", &["line 2", "%"]);
    // Noon, and a quarter of a second later.
    let answer = learn(sheet("t|mean|sd\n@45292.5|1|1\n@45292.500002893519|2|1"), "--by t");
    let groups = [0, 1].map(|group| &answer["groups"][group]["group"]);
    assert_eq!(groups, ["2024-01-01 12:00:00", "2024-01-01 12:00:00.250"]);
}

#[test]
fn a_decimal_comma_applies_only_to_text() {
    assert_near(&learn(sheet("mean|sd\n1.125|1\n'2,875|1"), "--decimal comma"), MEAN, 2.0, 1e-15);
}

#[test]
fn a_sheet_of_numbers_stored_as_text_is_a_table() {
    let two = workbook(&["mean|sd\n'1|'1", "mean|sd\n9|1", "A note on the data"], false);
    assert_refused(&two, "", &["`s0`, `s1` hold", "--sheet"]);
    assert_near(&learn(&two, "--sheet s0"), MEAN, 1.0, 0.0);
}

#[test]
fn hidden_rows_must_be_explained() {
    let filtered = sheet("mean|sd\n1|1\n~8|1\n3|1");
    assert_refused(&filtered, "", &["`3`", "--hidden-rows skip", "--hidden-rows keep"]);
    assert_near(&learn(&filtered, "--hidden-rows skip"), MEAN, 2.0, 1e-15);
    assert_near(&learn(&filtered, "--hidden-rows keep"), MEAN, 4.0, 1e-15);
}
