//! What columns are called.

use std::borrow::Cow;

use mutua_densities::Distribution;
use unicode_normalization::UnicodeNormalization;

pub const MEAN: &[&str] = &["mean", "yi", "estimate"];
pub const SD: &[&str] = &["sd", "std", "stdev", "std_dev", "standard_deviation"];
pub const SE: &[&str] = &["se", "sei", "sem", "stderr", "std_err", "std_error", "standard_error"];
pub const VARIANCE: &[&str] = &["variance", "vi", "var"];
pub const LOWER: &[&str] = &["lower", "ci_lb", "ci_low", "conf_low", "lcl", "lci"];
pub const UPPER: &[&str] = &["upper", "ci_ub", "ci_high", "conf_high", "ucl", "uci"];
pub const SIZE: &[&str] = &["n", "ni", "sample_size"];
pub const ANGLE: &[&str] = &["angle", "bearing", "heading", "direction", "azimuth"];
pub const WEIGHT: &[&str] = &["weight", "weights"];
pub const LABEL: &[&str] = &["label"];
pub const VOTE: &[&str] = &["label", "class"];
pub const ANNOTATOR: &[&str] = &["annotator", "annotator_id", "rater", "worker", "coder"];

const IDENTIFIERS: &[&str] = &[
    "id",
    "idx",
    "index",
    "key",
    "uid",
    "row",
    "number",
    "nr",
    "num",
    "item",
    "image",
    "sample",
    "subject",
    "case",
    "example",
    "record",
    "question",
    "fold",
    "seed",
    "year",
    "date",
    "timestamp",
];
const SUMMARIES: &[&str] = &[
    "total",
    "totals",
    "grand_total",
    "sum",
    "overall",
    "pooled",
    "summary",
    "combined",
    "average",
    "mean",
    "fe_model",
    "re_model",
    "fixed_effect_model",
    "common_effect_model",
    "random_effects_model",
];

/// A name without its case, padding, punctuation or bracketed unit: `Std. Error (mm)` is `std_error`.
pub fn key(name: &str) -> String {
    let name = match name.split_once(['(', '[']) {
        Some((stem, note)) if !stem.is_empty() && !note.chars().all(is_index_symbol) => stem,
        _ => name,
    };
    let mut spaced = String::new();
    for symbol in name.nfkc().flat_map(char::to_lowercase) {
        if symbol.is_ascii_digit() && spaced.ends_with(char::is_alphabetic) {
            spaced.push(' ');
        }
        spaced.push(if symbol.is_alphanumeric() { symbol } else { ' ' });
    }
    let words: Vec<_> = spaced.split_whitespace().collect();
    let is_filler = |word: &str| {
        ["ci", "confidence", "limit", "bound", "68", "80", "90", "95", "99"].contains(&word)
    };
    match words.iter().filter(|word| !is_filler(word)).collect::<Vec<_>>()[..] {
        [&limit @ ("lower" | "upper")] => limit.into(),
        _ => words.join("_"),
    }
}

fn is_index_symbol(symbol: char) -> bool {
    symbol.is_ascii_digit() || ",[]() ".contains(symbol)
}

/// Whether a column with this key has a meaning in some table.
pub fn is_known(key: &str) -> bool {
    let stem = key.trim_end_matches(|symbol: char| symbol.is_ascii_digit() || symbol == '_');
    let lists = [MEAN, SD, SE, VARIANCE, LOWER, UPPER, ANGLE, WEIGHT, VOTE, ANNOTATOR, &["cov"]];
    let parameters = Distribution::families().iter().map(|family| family.parameters);
    lists.into_iter().chain(parameters).any(|names| names.contains(&stem))
}

/// Whether R or pandas made this column of row numbers.
pub fn is_index(name: &str) -> bool {
    name.is_empty() || name == "...1" || name.starts_with("Unnamed: ")
}

pub fn is_identifier(name: &str) -> bool {
    let key = key(name);
    IDENTIFIERS.contains(&key.as_str())
        || ANNOTATOR.contains(&key.as_str())
        || [" id", "_id", ".id", "Id", "ID", "_index", "_idx"].iter().any(|end| name.ends_with(end))
        || key.starts_with("id_")
        || matches!(name, "#" | "No." | "no.")
}

/// Whether a row with this label seems to sum up the rows above it.
pub fn is_summary(label: &str) -> bool {
    SUMMARIES.contains(&key(label).as_str())
}

/// One spelling for text that looks the same, so that a group or a class is not split in two.
pub fn canonical(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    text.trim().nfc().map(|symbol| if symbol == '\u{a0}' { ' ' } else { symbol }).collect()
}

/// `text` on one line of at most `longest` characters. The middle gives way, since labels often
/// differ only at their ends. Control characters, which terminals obey and XML forbids, are blanked.
pub fn shortened(text: &str, longest: usize) -> String {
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

/// A user's text as messages show it.
pub fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text, 40))
}

/// The first few of `names`, quoted.
pub fn listed(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(12).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
