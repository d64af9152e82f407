//! Writing to stdout and stderr, where a failure to write is a failure of the command.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;

use caulk_base::Diagnostic;
use caulk_engine::Stream;

/// The first failure of [`relay`].
static LOSS: OnceLock<Diagnostic> = OnceLock::new();

/// An unbuffered stdout. Rust's own handle hides the error of a descriptor that is not open for
/// writing.
pub(crate) fn stdout() -> Result<File, Diagnostic> {
    let copy = io::stdout().as_fd().try_clone_to_owned();
    copy.map(File::from).map_err(|error| unwritable(Stream::Out, &error))
}

pub(crate) fn is_stdout(path: &Path) -> bool {
    let own = stdout().ok().and_then(|file| file.metadata().ok());
    own.zip(fs::metadata(path).ok()).is_some_and(|(a, b)| (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

/// Writes to stdout. A closed pipe, as after `head`, is not a failure.
pub(crate) fn print(data: impl AsRef<[u8]>) -> Result<(), Diagnostic> {
    write(Stream::Out, data.as_ref())
}

/// Prints the output of work that must not stop halfway. A failure to write is saved, and [`loss`]
/// returns it at the end.
pub(crate) fn relay(stream: Stream, data: &[u8]) {
    if let Err(error) = write(stream, data) {
        LOSS.get_or_init(|| error.help("the work went on, and only its output is incomplete"));
    }
}

pub(crate) fn loss() -> Option<&'static Diagnostic> {
    LOSS.get()
}

/// Fails if the write failed for any reason but a closed pipe.
pub(crate) fn check(stream: Stream, written: io::Result<()>) -> Result<(), Diagnostic> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable(stream, &error)),
        _ => Ok(()),
    }
}

fn write(stream: Stream, data: &[u8]) -> Result<(), Diagnostic> {
    let written = match stream {
        Stream::Out => {
            let _one_writer = io::stdout().lock();
            stdout()?.write_all(data)
        }
        Stream::Err => io::stderr().write_all(data),
    };
    check(stream, written)
}

fn unwritable(stream: Stream, error: &io::Error) -> Diagnostic {
    let name = if stream == Stream::Out { "standard output" } else { "standard error" };
    Diagnostic::error(format!("cannot write to {name}: {error}"))
}
