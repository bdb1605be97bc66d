//! What a heading says besides a name: a unit, a confidence level, or that it holds ratios.

use mutua_learning::normal_from_limits;
use unicode_normalization::UnicodeNormalization;

use super::header::Header;
use super::names::{self, LOG_RATIO, RATIO, among, split_note};
use super::refuse;
use crate::failure::Result;

/// Words of a note in brackets that describe a column, and are no unit.
const DESCRIPTIONS: &str = "adjusted unadjusted robust clustered mean estimate effect coef beta \
    log ln stat total ci";
/// Units that are known for such without brackets, as in `sd_mm`.
const SUFFIXES: &str = "km m cm mm um nm kg g mg s ms us ns deg degrees rad radians pct percent";

/// The unit in a heading. That of a variance loses its square.
pub(super) fn unit(heading: &str) -> Option<String> {
    let (stem, note) = split_note(heading);
    let key = names::key(note);
    let is_description = key.split('_').any(|word| among(DESCRIPTIONS, word)) || RATIO.has(&key);
    let is_level = note.contains('%') && note.contains(|symbol: char| symbol.is_ascii_digit());
    if note.is_empty() || is_description || is_level || coverage(heading).is_some() {
        let suffix = names::key(stem).rsplit_once('_')?.1.to_owned();
        return among(SUFFIXES, &suffix).then_some(suffix);
    }
    let unit: String = note.nfkc().filter(|symbol| !" ()^*".contains(*symbol)).collect();
    let is_variance = names::VARIANCE.has(&names::key(stem));
    Some(unit.strip_suffix('2').filter(|_| is_variance).unwrap_or(&unit).into())
}

/// Refuses an `error` bar or a limit that is in another unit than its `estimate`.
pub(super) fn check_units(header: &Header, estimate: usize, error: usize) -> Result<()> {
    let differ = match [estimate, error].map(|column| unit(&header.names[column])) {
        [Some(ours), Some(theirs)] => ours != theirs,
        // An error in percent beside a plain estimate is a relative one.
        [None, Some(theirs)] => among("% pct percent", &theirs),
        _ => false,
    };
    if differ {
        let [estimate, error] = [estimate, error].map(|column| header.shown(column));
        return refuse(format!(
            "{estimate} and {error} are in different units by their headings; give both in one unit, and head them alike"
        ));
    }
    Ok(())
}

/// Whether a heading says that its column holds ratios, as `OR` and `effect (hazard ratio)` do.
pub(super) fn says_ratio(heading: &str) -> bool {
    let is_ratio = |text: &str| {
        let key = names::key(text);
        let last = key.rsplit('_').next().unwrap_or_default();
        RATIO.has(&key)
            || among("or rr hr aor ahr", last)
            || key.ends_with("odds_ratio")
            || key.ends_with("hazard_ratio")
    };
    let note = split_note(heading).1;
    let is_in_hours = note == "hr" || heading.ends_with("_hr");
    !(is_in_hours || says_logarithm(heading)) && (is_ratio(heading) || is_ratio(note))
}

/// Whether a heading says that its column holds the logarithms of ratios, or their errors.
pub(super) fn says_logarithm(heading: &str) -> bool {
    let key: Vec<_> = heading.split(['(', '[', ')', ']']).map(names::key).collect();
    let key = key.join("_");
    LOG_RATIO.usual.split(' ').any(|name| key.contains(name))
}

/// How many standard errors lie between an estimate and a limit at this confidence `level`.
pub(super) fn sds_at(level: f64) -> Result<f64> {
    Ok(normal_from_limits(-1.0, 1.0, level)?.sd().recip())
}

/// The percentage in a heading, such as that of `L95`, `lower .95` or `Lower (2.5%)`.
fn percentage(heading: &str) -> Option<f64> {
    let (stem, note) = split_note(heading);
    let is_level = note.contains('%') || names::key(note).split('_').any(|word| word == "ci");
    let text = if is_level { heading } else { stem }.replace(',', ".");
    let runs = text.split(|symbol: char| !symbol.is_ascii_digit() && symbol != '.');
    // R turns `lower 95%` into `lower.95.`.
    let number: f64 = runs.into_iter().find_map(|run| run.trim_end_matches('.').parse().ok())?;
    Some(if number < 1.0 && !text.contains('%') { 100.0 * number } else { number })
}

/// How many standard errors a column holds by its heading: `U (k=2)`, `error (2σ)`, `error (95%)`.
pub(super) fn coverage(heading: &str) -> Option<f64> {
    let note = split_note(heading).1.to_lowercase().replace([' ', '-', '±'], "");
    let multiple = |text: &str| {
        let ends = ["σ", "sigma", "sd", "se"].into_iter().filter_map(|end| text.strip_suffix(end));
        ends.chain(text.strip_prefix("k=")).find_map(|factor| factor.parse().ok())
    };
    let level = || sds_at(percentage(&format!("x({note})")).filter(|&at| at >= 50.0)? / 100.0).ok();
    note.split([',', ';']).find_map(multiple).filter(|&factor: &f64| factor > 0.0).or_else(level)
}

/// How many standard errors lie on each side between two limits: by their headings, or else at the
/// `stated` level, or else at 95%.
pub(super) fn limits_coverage(
    header: &Header,
    limits: [usize; 2],
    stated: Option<f64>,
) -> Result<f64> {
    let headings = limits.map(|column| header.names[column].as_str());
    let shown = || limits.map(|column| header.shown(column)).join(" and ");
    let named = match headings.map(percentage) {
        // Quantiles, such as 2.5% and 97.5%.
        [Some(low), Some(high)] if low < high && (low + high - 100.0).abs() < 1e-9 => {
            Some(sds_at((high - low) / 100.0)?)
        }
        [Some(low), Some(high)] if low != high => {
            return refuse(format!(
                "the limits {} have different levels by their headings",
                shown()
            ));
        }
        [low, high] => match low.or(high).filter(|level| (50.0..100.0).contains(level)) {
            Some(level) => Some(sds_at(level / 100.0)?),
            None => headings.into_iter().find_map(coverage),
        },
    };
    match (named, stated.map(sds_at).transpose()?) {
        (Some(named), Some(stated)) if (named - stated).abs() > 1e-9 => {
            refuse(format!("the headings {} give another level than --level does", shown()))
        }
        (named, stated) => named.or(stated).map_or_else(|| sds_at(0.95), Ok),
    }
}
