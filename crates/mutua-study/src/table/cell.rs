//! Cells, and numbers as people and spreadsheets write them.

use std::borrow::Cow;

/// How spreadsheets and statistics packages write "no value", in lower case.
const MISSING: [&str; 13] =
    ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "nr", ".", "-", "?"];
/// Longer than any number that a program prints in full.
const MAX_NUMBER_BYTES: usize = 1200;

/// What a cell holds, as far as its source knows.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Cell {
    /// Nothing.
    #[default]
    Missing,
    /// A true number, to which no decimal mark applies.
    Number(f64),
    /// A true number that is shown as a percentage: 0.12 for 12%.
    Percent(f64),
    /// Text, which may spell a number or a missing value.
    Text(String),
    /// A value that cannot be known, and why, as the rest of a sentence about the cell.
    Unknown(&'static str),
}

impl Cell {
    /// The cell as it would be typed.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Missing | Self::Unknown(_) => "".into(),
            Self::Number(number) | Self::Percent(number) => number.to_string().into(),
            Self::Text(text) => text.into(),
        }
    }

    /// Whether it is a number under either decimal mark. A value that is not known counts as one,
    /// so that its column is not passed over.
    pub fn is_number(&self) -> bool {
        match self {
            Self::Missing => false,
            Self::Text(text) => [Mark::Point, Mark::Comma]
                .into_iter()
                .any(|mark| read(text.trim_end_matches('°'), mark).is_some()),
            _ => true,
        }
    }

    /// Whether it holds words, as opposed to a number or a missing value.
    pub fn is_words(&self) -> bool {
        matches!(self, Self::Text(text) if !is_missing(text)) && !self.is_number()
    }
}

/// What parts the whole of a number from its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl Mark {
    fn decimal_and_grouping(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

/// Why a cell gives no number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("is a missing value; fill it in, or leave such rows out with --skip-missing")]
    Missing,
    #[error("is not a number")]
    NotANumber,
    #[error("is not finite")]
    NotFinite,
    #[error(
        "may have a decimal mark or a thousands mark; say which with --decimal comma or --decimal point"
    )]
    AmbiguousMark,
    #[error(
        "does not have the table's decimal mark; write all numbers alike, or give --decimal comma or --decimal point"
    )]
    OtherMark,
}

/// A cell's number. `12%` has the value 0.12.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Number {
    pub(super) value: f64,
    pub(super) is_percentage: bool,
}

/// How one table writes its numbers.
#[derive(Debug, Clone, Copy)]
pub struct Notation {
    mark: Mark,
    /// `1,234` or `1.234` is thousands only on the user's word, or beside a number such as `1,234.5`.
    has_thousands: bool,
}

impl Notation {
    /// The stated mark; or else a comma if some of `cells` need one, and none needs a point.
    pub fn new(stated: Option<Mark>, cells: &mut dyn Iterator<Item = &Cell>) -> Self {
        let texts: Vec<_> = cells
            .filter_map(|cell| match cell {
                Cell::Text(text) => Some(text.trim_end_matches('°')),
                _ => None,
            })
            .collect();
        let cells = texts.iter().copied();
        let is_needed = |mark: Mark, other| {
            let mut marked =
                cells.clone().filter(|cell| cell.contains(mark.decimal_and_grouping().0));
            marked.any(|cell| read(cell, mark).is_some() && read(cell, other).is_none())
        };
        let mark = stated.unwrap_or_else(|| {
            let is_comma =
                is_needed(Mark::Comma, Mark::Point) && !is_needed(Mark::Point, Mark::Comma);
            if is_comma { Mark::Comma } else { Mark::Point }
        });
        let shows_both =
            |cell: &str| cell.contains('.') && cell.contains(',') && read(cell, mark).is_some();
        Self { mark, has_thousands: stated.is_some() || cells.clone().any(shows_both) }
    }

    /// Whether a number as programs write it means the same here.
    pub fn is_plain(self) -> bool {
        self.mark == Mark::Point
    }

    /// The number in a cell, which may be infinite, if it has one.
    pub fn value(self, cell: &Cell) -> Option<f64> {
        match cell {
            Cell::Number(number) | Cell::Percent(number) => Some(*number),
            Cell::Text(text) => Some(self.extended(text.trim_end_matches('°')).ok()?.value),
            Cell::Missing | Cell::Unknown(_) => None,
        }
    }

    /// The number that a text spells, which may be infinite.
    pub(super) fn extended(self, cell: &str) -> Result<Number, Fault> {
        let other = if self.is_plain() { Mark::Comma } else { Mark::Point };
        let Some(number) = read(cell, self.mark) else {
            return Err(match read(cell, other) {
                Some(_) => Fault::OtherMark,
                None if is_missing(cell) => Fault::Missing,
                None => Fault::NotANumber,
            });
        };
        let is_grouped = cell.contains(self.mark.decimal_and_grouping().1);
        if is_grouped && !self.has_thousands && read(cell, other).is_some() {
            return Err(Fault::AmbiguousMark);
        }
        Ok(number)
    }
}

pub(super) fn is_missing(cell: &str) -> bool {
    let cell = cell.trim();
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) || matches!(cell, "–" | "—")
}

/// Among names, words such as `none` and `null` are names like any other.
#[inline]
pub(super) fn is_missing_text(cell: &[u8]) -> bool {
    matches!(cell, b"" | b"NA" | b"<NA>" | b"NaN" | b"#N/A")
}

fn read(cell: &str, mark: Mark) -> Option<Number> {
    let (decimal, grouping) = mark.decimal_and_grouping();
    let cell = Some(cell.trim()).filter(|cell| cell.len() <= MAX_NUMBER_BYTES)?;
    let body = cell.trim_end_matches('%').trim_end();
    let is_percentage = body.len() < cell.len();
    let unsigned = body.strip_prefix(['-', '−', '–', '+']).unwrap_or(body);
    let (whole, fraction) = unsigned.split_once(decimal).unwrap_or((unsigned, ""));

    let mut plain = String::with_capacity(cell.len() + 4);
    if unsigned.len() < body.len() {
        plain.push(if body.starts_with('+') { '+' } else { '-' });
    }
    let is_separator =
        |c: char| c == grouping || matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’');
    for (index, group) in whole.split(is_separator).enumerate() {
        let fits = match index {
            0 => group == whole || ((1..=3).contains(&group.len()) && !group.starts_with('0')),
            _ => group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()),
        };
        plain.push_str(fits.then_some(group)?);
    }
    if whole.len() < unsigned.len() {
        plain.push('.');
        plain.push_str(fraction);
    }
    if !plain.is_ascii() {
        plain = plain.replace('−', "-").replace('∞', "inf");
    }
    let parse = |plain: &str| fast_float2::parse::<f64, _>(plain).ok();
    let mut value = parse(&plain).filter(|value| !value.is_nan())?;
    if is_percentage {
        // Moving the point rounds once, so 7.3% is exactly the number that 0.073 is.
        value = parse(&(plain + "e-2")).unwrap_or(value / 100.0);
    }
    Some(Number { value, is_percentage })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(stated: Option<Mark>, cells: &[&str]) -> Result<Vec<f64>, Fault> {
        let typed: Vec<_> = cells.iter().map(|&cell| Cell::Text(cell.into())).collect();
        let notation = Notation::new(stated, &mut typed.iter());
        cells.iter().map(|cell| Ok(notation.extended(cell)?.value)).collect()
    }

    #[test]
    fn every_spelling_gives_the_plain_number() {
        let points = ["−0.5", "7.3 %", "1,234.5", "1\u{a0}234", "1e−3", "1,234,567"];
        assert_eq!(values(None, &points), Ok(vec![-0.5, 0.073, 1234.5, 1234.0, 1e-3, 1_234_567.0]));
        assert_eq!(values(None, &["1,234", "0,567", "1.234,5"]), Ok(vec![1.234, 0.567, 1234.5]));
    }

    #[test]
    fn a_mark_that_could_be_either_is_never_guessed() {
        assert_eq!(values(None, &["1,234", "12"]), Err(Fault::AmbiguousMark));
        assert_eq!(values(None, &["1.234", "0,5"]), Err(Fault::AmbiguousMark));
        assert_eq!(values(None, &["0.5", "0,5"]), Err(Fault::OtherMark));
        assert_eq!(values(Some(Mark::Point), &["1,234"]), Ok(vec![1234.0]));
        assert_eq!(values(Some(Mark::Comma), &["1,234", "1.234"]), Ok(vec![1.234, 1234.0]));
    }

    #[test]
    fn what_is_not_a_number_says_why() {
        let faults = ["NaN", "--1", "1 2", "(0.5)"].map(|cell| values(None, &[cell]));
        let text = Fault::NotANumber;
        assert_eq!(faults, [Fault::Missing, text, text, text].map(Err));
    }
}
