//! Users' own text, on its way to a terminal, a plot or a spreadsheet.

use std::borrow::Cow;

/// `text` on one line of at most `longest` characters. The middle gives way, since labels often
/// differ only at their ends. Control characters, which terminals obey and XML forbids, are blanked.
pub(crate) fn shortened(text: &str, longest: usize) -> String {
    let is_unprintable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let printable = text.chars().map(|c| if is_unprintable(c) { ' ' } else { c });
    let length = text.chars().count();
    if length <= longest {
        return printable.collect();
    }
    let tail = longest / 3;
    let head = printable.clone().take(longest - tail - 1);
    head.chain(['…']).chain(printable.skip(length - tail)).collect()
}

/// `text` as a CSV field that a spreadsheet will not run as a formula.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
    if is_formula && !text.parse().is_ok_and(f64::is_finite) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_labels_keep_both_ends_and_lose_control_characters() {
        assert_eq!(shortened("a long\nlabel, number 17", 12), "a long …r 17");
        assert_eq!(shortened("Müller\u{1b}", 12), "Müller ");
    }

    #[test]
    fn formulas_are_defused_and_numbers_are_not() {
        assert_eq!(["=1+1", "-a", "-1.5", "a=b"].map(inert), ["'=1+1", "'-a", "-1.5", "a=b"]);
    }
}
