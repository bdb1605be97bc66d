//! What columns are called.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use mutua_densities::Distribution;
use mutua_learning::synthesis::Measure;
use unicode_normalization::UnicodeNormalization;

/// The [keys](key) under which a column is known, each list parted by spaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Name {
    /// Ours, and those that can mean nothing else.
    pub first: &'static str,
    /// Those that other programs write. They count only where the first ones explain nothing.
    pub usual: &'static str,
}

const fn name(first: &'static str, usual: &'static str) -> Name {
    Name { first, usual }
}

pub(super) const MEAN: Name = name(
    "mean yi estimate",
    "beta effect effect_size effect_estimate es te value coef coefficient est md smd",
);
pub(super) const LOG_RATIO: Name = name(
    "",
    "log_or log_rr log_hr ln_or ln_rr ln_hr log_odds_ratio log_risk_ratio log_hazard_ratio",
);
pub(super) const RATIO: Name =
    name("", "or rr hr irr odds_ratio risk_ratio hazard_ratio rate_ratio relative_risk exp_coef");
pub(super) const SE: Name = name(
    "se sei sem stderr std_err std_error standard_error",
    "sete se_te sebeta se_beta se_coef est_error uncertainty standard_uncertainty unc error err",
);
pub(super) const LOG_SE: Name = name("", "log_or_se se_log_or se_log_rr se_log_hr");
pub(super) const VARIANCE: Name = name("variance vi var", "");
pub(super) const SD: Name = name("sd std stdev std_dev standard_deviation", "sigma");
pub(super) const LOWER: Name =
    name("lower ci_lb ci_low conf_low lcl lci low", "ci_l ci_ll ci_start ci_lcl ci_lci");
pub(super) const UPPER: Name =
    name("upper ci_ub ci_high conf_high ucl uci high", "ci_u ci_ul ci_end ci_ucl ci_uci");
pub(super) const MINUS: Name = name("minus error_minus err_minus", "");
pub(super) const PLUS: Name = name("plus error_plus err_plus", "");
pub(super) const DF: Name = name("df dof degrees_of_freedom", "");
pub(super) const SIZE: Name = name("n ni sample_size", "");
pub(super) const ANGLE: Name = name("angle bearing heading direction azimuth", "");
pub(super) const WEIGHT: Name = name("weight weights", "");
pub(super) const LABEL: Name =
    name("label", "study studlab slab study_id author trial cohort lab sensor source model name");
pub(super) const VOTE: Name = name("label class", "vote answer rating");
pub(super) const ANNOTATOR: Name = name(
    "annotator annotator_id rater worker coder",
    "rater_id worker_id workerid coder_id labeler labeller judge",
);

/// Every name, apart from those of the families' parameters and of raw data.
pub const ALL: [Name; 18] = [
    MEAN, LOG_RATIO, RATIO, SE, LOG_SE, VARIANCE, SD, LOWER, UPPER, MINUS, PLUS, DF, SIZE, ANGLE,
    WEIGHT, LABEL, VOTE, ANNOTATOR,
];

const IDENTIFIERS: &str = "id idx index key uid row number nr num item image sample subject case \
    example record question fold seed year date timestamp";
const SUMMARIES: &str = "total totals grand_total sum overall pooled summary combined average mean \
    fe_model re_model fixed_effect_model common_effect_model random_effects_model";

/// Whether `key` is one of the words of `list`.
pub(super) fn among(list: &str, key: &str) -> bool {
    list.split_ascii_whitespace().any(|word| word == key)
}

impl Name {
    /// Whether `key` is one of its keys.
    pub fn has(self, key: &str) -> bool {
        among(self.first, key) || among(self.usual, key)
    }

    /// Our own key.
    pub(super) fn own(self) -> &'static str {
        self.first.split(' ').next().unwrap_or_default()
    }
}

/// A heading without its case, padding, punctuation, bracketed unit or confidence level:
/// `Std. Error (mm)` is `std_error`, `95% CI lower` is `lower`, and `L95` is `ci_l`.
pub fn key(heading: &str) -> String {
    let mut spaced = String::new();
    let stem = split_note(heading).0;
    let stem = if stem.is_ascii() {
        stem.to_ascii_lowercase()
    } else {
        stem.nfkc().flat_map(char::to_lowercase).collect()
    };
    for symbol in stem.chars() {
        if symbol.is_ascii_digit() && spaced.ends_with(char::is_alphabetic) {
            spaced.push(' ');
        }
        spaced.push(if symbol.is_alphanumeric() { symbol } else { ' ' });
    }
    let words: Vec<_> = spaced.split_whitespace().collect();
    let is_level = |word: &&str| word.parse().is_ok_and(|level: u8| (50..100).contains(&level));
    let has_level = words.iter().any(is_level);
    let is_filler = |word: &&str| {
        among("ci cl cri confidence interval limit bound or rr hr", word)
            || (has_level && word.parse::<u16>().is_ok())
    };
    match words.iter().copied().filter(|word| !is_filler(word)).collect::<Vec<_>>()[..] {
        [limit @ ("lower" | "upper")] => limit.into(),
        [end]
            if words.len() > 1
                && among("l u ll ul lb ub lcl ucl lci uci low high start end", end) =>
        {
            format!("ci_{end}")
        }
        [log] if among("logor logrr loghr lnor lnrr lnhr", log) => {
            let (stem, ratio) = log.split_at(log.len() - 2);
            format!("{stem}_{ratio}")
        }
        _ => words.join("_"),
    }
}

/// A heading, and the note in brackets at its end. The brackets of `mean[2]` and `log(OR)` hold none.
pub(super) fn split_note(heading: &str) -> (&str, &str) {
    let is_index = |note: &str| note.chars().all(|c| c.is_ascii_digit() || ",[]() ".contains(c));
    let is_function = |stem: &str| among("log ln exp", &stem.trim().to_lowercase());
    match heading.split_once(['(', '[']) {
        Some((stem, note)) if !(stem.is_empty() || is_index(note) || is_function(stem)) => {
            (stem, note.trim().trim_end_matches([')', ']']).trim())
        }
        _ => (heading, ""),
    }
}

/// Whether a column with this key has a meaning in some table.
pub fn is_known(key: &str) -> bool {
    static RAW: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let names = Measure::ALL
            .iter()
            .flat_map(|measure| measure.columns())
            .flat_map(|column| column.names);
        // `n` and `r` are too short to tell a header by.
        names.filter(|name| name.len() > 1).map(|name| self::key(name)).collect()
    });
    holds_numbers(key) || VOTE.has(key) || ANNOTATOR.has(key) || RAW.contains(key)
}

/// Whether a column with this key holds one of the numbers of a distribution, or its weight.
pub fn holds_numbers(key: &str) -> bool {
    static STEMS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let names = [MEAN, LOG_RATIO, RATIO, SE, VARIANCE, SD, LOWER, UPPER, ANGLE, WEIGHT];
        let keys = names
            .into_iter()
            .flat_map(|name| [name.first, name.usual])
            .flat_map(str::split_whitespace);
        let parameters = Distribution::families().iter().flat_map(|family| family.parameters);
        keys.chain(parameters.copied()).chain(["cov"]).collect()
    });
    STEMS.contains(key.trim_end_matches(|symbol: char| symbol.is_ascii_digit() || symbol == '_'))
}

/// Whether R or pandas made this column of row numbers.
pub(super) fn is_index(heading: &str) -> bool {
    heading.is_empty() || heading == "...1" || heading.starts_with("Unnamed: ")
}

/// Whether a column with this heading tells rows apart, and measures nothing.
pub fn is_identifier(heading: &str) -> bool {
    let key = key(heading);
    among(IDENTIFIERS, &key)
        || among(ANNOTATOR.first, &key)
        || [" id", "_id", ".id", "Id", "ID", "_index", "_idx"]
            .iter()
            .any(|end| heading.ends_with(end))
        || key.starts_with("id_")
        || matches!(heading, "#" | "No." | "no.")
}

/// Whether a column with this heading names the rows.
pub fn is_label(heading: &str) -> bool {
    LABEL.has(&key(heading)) || is_identifier(heading)
}

/// Whether this heading is that of one annotator among several, such as `rater_2`.
pub(super) fn is_one_annotator(heading: &str) -> bool {
    let key = key(heading);
    let stems = "annotator rater worker coder labeler labeller judge reader reviewer expert ann";
    key.split_once('_').is_some_and(|(stem, rest)| among(stems, stem) && rest != "id")
}

/// Whether a row with this label seems to sum up the rows above it.
pub(super) fn is_summary(label: &str) -> bool {
    among(SUMMARIES, &key(label))
}

/// One spelling for text that looks the same, so that a group or a class is not split in two.
pub(super) fn canonical(text: &str) -> Cow<'_, str> {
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

/// A heading as an option's value: in quotes, unless it is one plain word.
pub(super) fn argument(text: &str) -> String {
    let text = shortened(text, 80);
    if text.chars().all(|symbol| symbol.is_alphanumeric() || "_.=".contains(symbol)) {
        text
    } else {
        format!("'{text}'")
    }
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
