//! The rows of delimited text. Clean and messy files take the same path: each field is first tried
//! as a plain number, and is looked at more closely only if it is not one.

use mutua_study::table::{Origin, Reader, Rows, quoted};

use super::blocks::{Block, Blocks};
use super::fields::{Cursor, SPACES};
use super::opening::{Opening, expected_keys};
use super::refuse;
use crate::failure::Result;

pub(super) fn read(mut blocks: Blocks, origin: &Origin, reader: &mut Reader) -> Result<()> {
    let opening = Opening::read(&mut blocks, &expected_keys(reader))?;
    let delimiter = opening.delimiter.unwrap_or(b',');
    let rows = opening.records.iter().filter(|record| !record.is_comment);
    let hashes = rows.clone().filter(|row| row.cells[0].text().starts_with('#')).count();
    let has_hashtags = 2 * hashes > rows.count();
    let (header, top) = opening.into_header(origin, reader)?;
    blocks.start_records(top.end, delimiter);
    reader.table(header, origin, blocks, |block, rows| fill(block, delimiter, has_hashtags, rows))
}

/// `has_hashtags` if most rows start with `#`, which then marks no comment.
fn fill(block: &Block, delimiter: u8, has_hashtags: bool, rows: &mut Rows) -> Result<()> {
    let mut cursor = Cursor::new(&block.text, delimiter, block.line);
    let (roles, is_plain) = (rows.roles(), rows.takes_plain_numbers());
    while let Some(first) = cursor.rest().first() {
        let line = cursor.line();
        // Blanks, quotes and `#` sort before digits, signs and letters; `;`, a fence and a no-break
        // space do not.
        let may_be_remark = *first < b'-' || matches!(first, b';' | b'`' | 0xc2);
        if may_be_remark && skip_remark(&mut cursor, has_hashtags, rows)? {
            continue;
        }
        let mut fields = 0;
        for (column, &role) in roles.iter().enumerate() {
            match (is_plain && role.is_number()).then(|| cursor.plain_number()).flatten() {
                Some(number) => rows.finite(column, number),
                None => match cursor.plain_field() {
                    Some(field) => rows.text(column, field),
                    None => rows.text(column, &cursor.field()?),
                },
            }
            fields += 1;
            if !cursor.is_inside_record() {
                break;
            }
        }
        if cursor.is_inside_record() {
            let beyond = cursor.record()?;
            fields += beyond.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
        }
        if fields != roles.len() {
            rows.miscounted(fields, delimiter != SPACES);
        }
        rows.end(line)?;
    }
    Ok(())
}

/// Steps over a record that is blank, a comment, or the fence of a code block.
#[inline]
fn skip_remark(cursor: &mut Cursor, has_hashtags: bool, rows: &mut Rows) -> Result<bool> {
    let line = cursor.line();
    if cursor.comment().is_some() {
        rows.comment(line);
        return Ok(true);
    }
    // `#1` is a label and `#N/A` a value, but `#Elm` may be a label or a row that was struck out.
    if let ([b'#', next, ..], false) = (cursor.rest(), has_hashtags) {
        let (mut ahead, is_word) = (cursor.clone(), next.is_ascii_alphabetic() || !next.is_ascii());
        let record = ahead.record()?;
        let first = String::from_utf8_lossy(&record[0]);
        if is_word && first != "#N/A" && !first.ends_with(['!', '?']) {
            if record.iter().any(|field| fast_float2::parse::<f64, _>(field).is_ok()) {
                return refuse(format!(
                    "line {line}: {} may start a comment or be a label; put a space after the `#` of a comment, and a label in quotes",
                    quoted(&first)
                ));
            }
            *cursor = ahead;
            rows.comment(line);
            return Ok(true);
        }
    }
    Ok(cursor.skip_blank())
}
