//! Opening inputs, and writing outputs so that nothing is ever lost.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::failure::{Failure, Result};

/// How messages name an input.
pub(crate) fn name(path: &Path) -> String {
    if is_standard_input(path) { "standard input".into() } else { path.display().to_string() }
}

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// The file's extension in lower case, or "" if it has none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The bytes of a file, or of standard input for `-`.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_standard_input(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(
        File::open(path)
            .map_err(|error| Failure::from(error).at(format_args!("cannot read {}", name(path))))?,
    ))
}

/// Like [`open`], but a byte-order mark is dropped and UTF-16 becomes UTF-8.
pub(crate) fn open_text(path: &Path) -> Result<impl Read + Send + use<>> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(open(path)?))
}

/// Refuses, before any work is done, an output that is one of the inputs or is named twice.
pub(crate) fn check_outputs<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let mut taken: Vec<_> =
        inputs.into_iter().filter_map(|path| Some((resolve(path).ok()?, "an input"))).collect();
    for output in outputs {
        let resolved = resolve(output)?;
        if let Some((_, role)) = taken.iter().find(|(path, _)| *path == resolved) {
            return Err(Failure::BadInput(format!(
                "{} is also {role}; write to another file",
                output.display()
            )));
        }
        taken.push((resolved, "another output"));
    }
    Ok(())
}

/// Replaces `path` with what `write` writes, or leaves it whole if that fails.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    replace(path, write)
        .map_err(|failure| failure.at(format_args!("cannot write {}", path.display())))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut output = BufWriter::with_capacity(1 << 16, file);
        write(&mut output)?;
        Ok(output.flush()?)
    };
    let existing = fs::metadata(path).ok();
    // A device or a named pipe holds nothing to lose, and must not be replaced by a file.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fill(&File::create(path)?);
    }
    let target = resolve(path)?;
    let draft = tempfile::Builder::new()
        .make_in(target.parent().unwrap_or(&target), |draft| File::create_new(draft));
    // The error would otherwise name the draft, which the user never asked for.
    let draft = draft.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
        kind => kind.into(),
    })?;
    fill(draft.as_file())?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.persist(&target).map_err(|failed| failed.error)?;
    Ok(())
}

/// The one name of a file, which need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}
