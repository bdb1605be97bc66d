//! Messages for a front end whose options are keywords.

use mutua_densities::FamilyName;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A `message` with its flags spelled as Python's keywords. The type `O` of the options tells which
/// words are their values, so there is no list to keep. Text in backticks is a user's, and stays.
///
/// ```
/// use mutua_study::table::{Options, as_keywords};
///
/// let message = "give --sd-of sample, --counts or --column se=err; `--x` is not among --classes";
/// assert_eq!(
///     as_keywords::<Options>(message),
///     r#"give sd_of="sample", counts=True or column={"se": "err"}; `--x` is not among `classes`"#
/// );
/// ```
pub fn as_keywords<O: DeserializeOwned>(message: &str) -> String {
    respell(message, &|options| serde_json::from_value::<O>(options).is_ok())
}

fn respell(mut rest: &str, accepts: &dyn Fn(Value) -> bool) -> String {
    let mut spelled = String::new();
    while let Some((before, after)) = rest.split_once("--") {
        spelled += before;
        let end = after.find(|c: char| !c.is_ascii_lowercase() && c != '-').unwrap_or(after.len());
        if end == 0 || spelled.matches('`').count() % 2 == 1 {
            (spelled, rest) = (spelled + "--", after);
            continue;
        }
        let (keyword, after) = (after[..end].replace('-', "_"), &after[end..]);
        let takes = |value: Value| accepts(json!({ &keyword: value }));
        let (value, length) = value(after, &takes).unzip();
        spelled += &match value {
            Some(value) => format!("{keyword}={value}"),
            None if takes(true.into()) && !takes(json!([[]])) => format!("{keyword}=True"),
            None => format!("`{keyword}`"),
        };
        rest = &after[length.unwrap_or(0)..];
    }
    spelled + rest
}

/// The value with which `text` starts, as Python writes it, and its length in `text`.
fn value(text: &str, takes: &dyn Fn(Value) -> bool) -> Option<(String, usize)> {
    let rest = text.strip_prefix([' ', '='])?;
    let quoted = rest.strip_prefix('\'').and_then(|rest| Some(rest.split_once('\'')?.0));
    let bare = rest.split([' ', ';', '\n', ')']).next()?.trim_end_matches([',', '.', ':']);
    let (word, length) = quoted.map_or((bare, 1 + bare.len()), |word| (word, 3 + word.len()));
    let is_choice = takes(word.into()) && (!takes("?".into()) || FamilyName::find(word).is_ok());
    let value = match word.split_once('=') {
        Some((name, column)) => format!("{{{name:?}: {column:?}}}"),
        None if word.parse::<f64>().is_ok() => word.into(),
        None if is_choice || quoted.is_some() => format!("{word:?}"),
        None => return None,
    };
    Some((value, length))
}
