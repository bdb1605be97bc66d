//! Opening inputs, and writing outputs so that nothing is ever lost.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use atomic_write_file::AtomicWriteFile;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use same_file::Handle;

use crate::failure::{Failure, Result};

/// Gzip may expand to this many bytes, or to [`MAX_EXPANSION`] times its own size if that is more.
/// Tables shrink about tenfold at best, and a run of one byte a thousandfold.
const MAX_UNPACKED: u64 = 1 << 30;
const MAX_EXPANSION: u64 = 100;
/// As on Linux; more links than this in a row are a loop.
const MAX_LINKS: usize = 40;

/// Who has standard output to itself.
static OWNER: OnceLock<Owner> = OnceLock::new();

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// `--json`, which promises one value and nothing else.
    Json,
    /// An output that is named `-`, which takes the place of the report.
    Output,
}

/// Gives standard output to `owner`, unless it has one.
pub(crate) fn claim_standard_output(owner: Owner) {
    OWNER.get_or_init(|| owner);
}

/// Whether an output named `-` has taken the place of the report.
pub(crate) fn is_report_displaced() -> bool {
    OWNER.get() == Some(&Owner::Output)
}

/// How messages name an input.
pub(crate) fn name(path: &Path) -> String {
    if is_standard_input(path) { "standard input".into() } else { path.display().to_string() }
}

/// Whether `path` is `-`, which as an output is standard output.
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
    let failed = |error| Failure::from(error).at(format_args!("cannot read {}", name(path)));
    Ok(Box::new(File::open(path).map_err(failed)?))
}

/// Like [`open`], but [`decoded`].
pub(crate) fn open_text(path: &Path) -> Result<impl Read + Send + use<>> {
    decoded(open(path)?).map_err(|failure| failure.at(name(path)))
}

/// The `input` with gzip unpacked, a byte-order mark dropped, and UTF-16 turned into UTF-8.
pub(crate) fn decoded(mut input: impl Read + Send + 'static) -> Result<Box<dyn Read + Send>> {
    let mut start = Vec::new();
    input.by_ref().take(2).read_to_end(&mut start)?;
    let is_gzip = start == [0x1f, 0x8b];
    let input = io::Cursor::new(start).chain(input);
    let input: Box<dyn Read + Send> = match is_gzip {
        true => {
            Box::new(Unpacked { decoder: MultiGzDecoder::new(input.take(u64::MAX)), length: 0 })
        }
        false => Box::new(input),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)))
}

struct Unpacked<R> {
    /// The limit of the inner reader counts down, and so tells how much has been read.
    decoder: MultiGzDecoder<io::Take<R>>,
    length: u64,
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged =
            |error| io::Error::other(format!("its gzip is damaged or cut short ({error})"));
        let length = self.decoder.read(buffer).map_err(damaged)?;
        self.length += length as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.length > MAX_UNPACKED.max(MAX_EXPANSION.saturating_mul(packed)) {
            return Err(io::Error::other(format!(
                "its gzip expands past the limit of 1 GiB or {MAX_EXPANSION} times its size; if it really does, unpack it first"
            )));
        }
        Ok(length)
    }
}

/// What two paths have in common if they name one file.
#[derive(PartialEq)]
enum Identity {
    Existing(Handle),
    /// One that does not exist yet, or cannot be opened.
    Named(PathBuf),
}

/// The identity of a regular file. A device or a pipe holds nothing to lose, and opening it may block.
fn identity(path: &Path, standard: fn() -> io::Result<Handle>) -> io::Result<Option<Identity>> {
    if is_standard_input(path) {
        let is_file =
            |handle: &Handle| handle.as_file().metadata().is_ok_and(|file| file.is_file());
        return Ok(standard().ok().filter(is_file).map(Identity::Existing));
    }
    if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
        return Ok(None);
    }
    Handle::from_path(path)
        .map(Identity::Existing)
        .or_else(|_| resolve(path).map(Identity::Named))
        .map(Some)
}

/// Refuses, before any work is done, an output that is an input, is named twice or cannot be written.
pub(crate) fn check_outputs<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let clash = |output: &Path, role| {
        Err(Failure::BadInput(format!(
            "{} is also {role}; write to another file",
            output.display()
        )))
    };
    let mut seen: Vec<(&Path, Option<Identity>)> = Vec::new();
    for output in outputs {
        if is_standard_input(output) && OWNER.get() == Some(&Owner::Json) {
            return clash(output, "where --json prints");
        }
        let own = if output.is_dir() {
            Err(io::Error::other("it is a folder"))
        } else {
            identity(output, Handle::stdout)
        };
        let own = own.map_err(|error| cannot_write(output, error.into()))?;
        let is_same = |(path, other): &(&Path, _)| {
            if own.is_some() { own == *other } else { is_standard_input(path) && *path == output }
        };
        if seen.iter().any(is_same) {
            return clash(output, "another output");
        }
        seen.push((output, own));
    }
    for input in inputs.into_iter().filter(|_| !seen.is_empty()) {
        let own = identity(input, Handle::stdin).ok().flatten();
        if let Some((output, _)) = seen.iter().find(|(_, other)| own.is_some() && own == *other) {
            return clash(output, "an input");
        }
    }
    Ok(())
}

fn cannot_write(path: &Path, failure: Failure) -> Failure {
    failure.at(format_args!("cannot write {}", path.display()))
}

/// Replaces `path` with what `write` writes, or leaves it whole if that fails or is interrupted.
///
/// A stream is written to in place: `-`, a device, a pipe, or a file that the caller holds open.
/// If its reader has left, as `head` does, the output counts as written, so that later ones still are.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let fill = |output: &mut dyn Write| {
        let mut output = BufWriter::with_capacity(1 << 16, output);
        write(&mut output)?;
        Ok(output.flush()?)
    };
    let written =
        Destination::open(path).map_err(Failure::from).and_then(|destination| match destination {
            Destination::Stream(mut stream) => fill(&mut stream),
            Destination::Draft(mut draft) => fill(&mut draft).and_then(|()| Ok(draft.commit()?)),
        });
    match written {
        Err(Failure::ClosedPipe) => Ok(()),
        written => written.map_err(|failure| cannot_write(path, failure)),
    }
}

enum Destination {
    Stream(Box<dyn Write>),
    /// It is synced before it takes the file's name. On Linux it has no name until then, so no one
    /// can read it, and nothing is left of it however the process ends.
    Draft(AtomicWriteFile),
}

impl Destination {
    fn open(path: &Path) -> io::Result<Self> {
        let own = identity(path, Handle::stdout)?;
        let is = |standard| {
            own.is_some() && identity(Path::new("-"), standard).is_ok_and(|other| other == own)
        };
        if is_standard_input(path) {
            claim_standard_output(Owner::Output);
        }
        if is_standard_input(path) || is(Handle::stdout) {
            return Ok(Self::Stream(Box::new(io::stdout())));
        }
        if is(Handle::stderr) {
            return Ok(Self::Stream(Box::new(io::stderr())));
        }
        let target = resolve(path)?;
        if own.is_none() || is_descriptor(&target) {
            return Ok(Self::Stream(Box::new(File::options().append(true).open(path)?)));
        }
        if fs::metadata(&target).is_ok_and(|file| file.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        AtomicWriteFile::open(target).map(Self::Draft)
    }
}

/// Whether a resolved path is an open descriptor, as `/dev/fd/3` is.
fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || (path.starts_with("/proc") && path.parent().is_some_and(|folder| folder.ends_with("fd")))
}

/// The one name of a file, which need not exist yet, with every link followed.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (folder, file) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        let folder = fs::canonicalize(folder).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
            _ => error,
        })?;
        let resolved = folder.join(file);
        match fs::read_link(&resolved) {
            Ok(link) if !is_descriptor(&resolved) => path = folder.join(link),
            _ => return Ok(resolved),
        }
    }
    Err(io::Error::other("its links form a loop"))
}
