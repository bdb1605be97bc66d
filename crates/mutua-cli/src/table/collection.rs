//! A table that is held whole, as members of a collection, and written so that it can be read again.

use std::io::{self, Write};
use std::path::Path;

use mutua::densities::{Distribution, Family, FamilyName, Members, Shape};
use mutua_study::table::{self, Batch, Request};
use npyz::WriterBuilder;
use serde_json::{Map, Value};

use super::{Files, Options, Weights, refuse};
use crate::failure::{Failure, Result};
use crate::files;

/// A table's rows, which may be of several families.
#[derive(Debug)]
pub(crate) struct Collection {
    pub(crate) members: Members<'static>,
    /// Empty if every row counts once.
    pub(crate) weights: Vec<f64>,
    /// A row with no label of its own is labelled by its number.
    pub(crate) labels: Vec<String>,
    /// Whether the rows are an array's, and so numbered from 0.
    pub(crate) is_array: bool,
    /// The names of the classes of soft labels, if they have any.
    pub(crate) classes: Vec<String>,
}

/// All the rows at `path`. What was skipped or ignored is noted on standard error.
pub(crate) fn collection(path: &Path, options: &Options, weights: Weights) -> Result<Collection> {
    let (options, request) = (
        options.plain(),
        Request { weights, keeps_labels: true, mixes_families: true, ..Request::default() },
    );
    if options.items_axis.is_some() || !options.moderators.is_empty() {
        return refuse("--items-axis and --moderators are for `mutua learn`");
    }
    let members = |batch: Batch| {
        let members = match options.smooth {
            Some(pseudo_count) => batch.smoothed(pseudo_count)?,
            None => batch.members()?.into_owned(),
        };
        Ok((members, batch.weights, batch.labels))
    };
    let (mut all, mut weights, mut labels) = (None::<Members>, Vec::new(), Vec::new());
    let reading = table::read(
        &Files(&[path.into()]),
        &options,
        &request,
        members,
        |(members, own, texts)| {
            labels.extend((0..members.len()).map(|row| texts.get(row).to_owned()));
            weights.extend(own);
            match &mut all {
                Some(all) => all.append(&members),
                None => all = Some(members),
            }
            Ok(())
        },
    )?;
    for note in &reading.notes {
        // The rows are worth having even where no one reads the notes.
        let _ = writeln!(io::stderr(), "note: {}: {note}", files::name(path));
    }
    let numbered =
        labels.iter_mut().zip(reading.first_number..).filter(|(label, _)| label.is_empty());
    numbered.for_each(|(label, number)| *label = number.to_string());
    let members = all.expect("a table with no rows is refused");
    Ok(Collection {
        members,
        weights,
        labels,
        is_array: reading.first_number == 0,
        classes: reading.meaning.classes,
    })
}

/// Writes `members` in a form that [`collection`] reads: CSV or an array by the extension of `path`,
/// and otherwise JSON Lines. `weights` and `classes` may be empty; an array holds none.
pub(crate) fn save(
    path: &Path,
    members: &Members,
    weights: &[f64],
    classes: &[String],
) -> Result<()> {
    let object = |row: usize| -> Result<Map<String, Value>> {
        let member = serde_json::to_value(members.get(row)).map_err(io::Error::from)?;
        let Value::Object(mut object) = member else {
            unreachable!("a distribution is written as an object")
        };
        object.extend(weights.get(row).map(|&weight| ("weight".into(), weight.into())));
        Ok(object)
    };
    let mut objects = (0..members.len()).map(object);
    files::write_atomically(path, |output| match files::extension(path).as_str() {
        "csv" => write_csv(objects, classes, output),
        "npy" => write_array(members, output),
        _ => objects.try_for_each(|object| Ok(writeln!(output, "{}", Value::Object(object?))?)),
    })
}

fn needs_json<T>() -> Result<T> {
    refuse(
        "these distributions do not fit one table of numbers; write JSON Lines, to a name that ends in .jsonl",
    )
}

/// Adds the cells of a value, each under its heading.
fn flatten(name: String, value: Value, cells: &mut Vec<(String, String)>) -> Result<()> {
    match value {
        Value::Array(entries) => {
            return entries
                .into_iter()
                .zip(1..)
                .try_for_each(|(entry, index)| flatten(format!("{name}_{index}"), entry, cells));
        }
        Value::Object(_) => return needs_json(),
        Value::String(text) => cells.push((name, text)),
        number => cells.push((name, number.to_string())),
    }
    Ok(())
}

fn write_csv(
    objects: impl Iterator<Item = Result<Map<String, Value>>>,
    classes: &[String],
    output: &mut dyn Write,
) -> Result<()> {
    let (mut writer, mut headings, mut family) =
        (csv::Writer::from_writer(output), Vec::new(), None);
    let failed = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => Failure::BadInput(format!("{other:?}")),
    };
    // A class that is named like another column would be read as that column.
    let is_plain = |class: &String| {
        !table::names::is_label(class)
            && !table::names::is_known(&table::names::key(class))
            && class != "family"
            && class.starts_with(char::is_alphabetic)
    };
    let classes = if classes.iter().all(is_plain) { classes } else { &[] };
    for object in objects {
        let mut cells = Vec::new();
        object?.into_iter().try_for_each(|(name, value)| flatten(name, value, &mut cells))?;
        let (names, cells): (Vec<_>, Vec<_>) = cells.into_iter().unzip();

        if headings.is_empty() {
            let mut classes = classes.iter();
            let heading = |name| {
                if str::starts_with(name, "probabilities_") {
                    classes.next().map_or(name, String::as_str)
                } else {
                    name
                }
            };
            writer.write_record(names.iter().map(String::as_str).map(heading)).map_err(failed)?;
            (headings, family) = (names, Some(cells[0].clone()));
        } else if names != headings || Some(&cells[0]) != family.as_ref() {
            return needs_json();
        }
        writer.write_record(cells).map_err(failed)?;
    }
    Ok(writer.flush()?)
}

/// Each member's parameters in order; or the covariances, if every mean is 0.
fn write_array(members: &Members, output: &mut dyn Write) -> Result<()> {
    let mut numbers = members.rows(0..members.len(), &mut Vec::new()).to_vec();
    let mut shape = vec![members.len() as u64, members.width() as u64];
    let family = FamilyName::find(members.like().name())?;
    let is_flat = family.shapes.iter().all(|shape| matches!(shape, Shape::Number | Shape::Vector));
    match members.like() {
        _ if members.check_one_family().is_err() => return needs_json(),
        Distribution::MultivariateNormal(like) => {
            let size = like.mean().len();
            if numbers
                .chunks(members.width())
                .any(|row| row[..size].iter().any(|&mean| mean != 0.0))
            {
                return needs_json();
            }
            let at = |i: usize, j: usize| size + i * (2 * size - i - 1) / 2 + j;
            let whole = |row: &[f64]| {
                (0..size * size)
                    .map(|k| row[at((k / size).min(k % size), (k / size).max(k % size))])
                    .collect::<Vec<_>>()
            };
            numbers = numbers.chunks(members.width()).flat_map(whole).collect();
            shape.splice(1.., [size as u64; 2]);
        }
        _ if !is_flat => return needs_json(),
        _ => {}
    }
    let mut writer =
        npyz::WriteOptions::new().default_dtype().shape(&shape).writer(output).begin_nd()?;
    writer.extend(numbers)?;
    Ok(writer.finish()?)
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    fn round_trip(rows: [&str; 2], name: &str, flags: &str) -> Result<Collection> {
        let members = Members::from_vec(rows.map(|row| row.parse().unwrap()).into()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        save(&path, &members, &[0.25, 0.75], &["cat".into(), "dog".into()])?;
        let flags = Options::augment_args(clap::Command::new("").no_binary_name(true))
            .get_matches_from(flags.split_whitespace());
        let read =
            collection(&path, &Options::from_arg_matches(&flags).unwrap(), Weights::Trusted)?;
        assert!(read.members.iter().eq(members.iter()), "{rows:?} in {name}");
        Ok(read)
    }

    #[test]
    fn what_is_saved_is_read_back() {
        for rows in [
            ["weibull(2, 3)", "weibull(0.1, 1e-7)"],
            ["von_mises(1, 3)", "von_mises(-2, 1)"],
            ["categorical([0.25, 0.75])", "categorical([1, 0])"],
            ["diagonal_normal([1, 2], [3, 4])", "diagonal_normal([0, 0], [1, 1])"],
            [
                "multivariate_normal([0, 0], [[2, 1], [1, 3]])",
                "multivariate_normal([0, 0], [[1, 0], [0, 4]])",
            ],
        ] {
            for name in ["rows.csv", "rows.jsonl"] {
                let read = round_trip(rows, name, "").unwrap();
                assert_eq!(read.weights, [0.25, 0.75]);
            }
            let family = format!("--family {}", rows[0].split('(').next().unwrap());
            assert_eq!(round_trip(rows, "rows.npy", &family).unwrap().labels, ["0", "1"]);
        }
        assert_eq!(
            round_trip(["categorical([1, 0])"; 2], "rows.csv", "").unwrap().classes,
            ["cat", "dog"]
        );
    }

    #[test]
    fn several_families_need_json_lines() {
        let rows = ["normal(0, 1)", "mixture([0.5, 0.5], [normal(0, 1), laplace(1, 2)])"];
        round_trip(rows, "rows.jsonl", "").unwrap();
        for name in ["rows.csv", "rows.npy"] {
            assert!(round_trip(rows, name, "").unwrap_err().to_string().contains(".jsonl"));
        }
    }
}
