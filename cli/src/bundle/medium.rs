//! Where a bundle or an archive is read from: a file, parts, or standard input.

use std::io::{self, Cursor, IsTerminal, Read};
use std::path::Path;

use caulk_base::{Diagnostic, input};
use caulk_pack::bundle::{Bundle, Parts};
use indicatif::ProgressBar;

use crate::settings::Settings;

/// This many bytes tell a tar archive, compressed or not, from a text.
const START_BYTES: u64 = 16;

pub(crate) struct Medium {
    content: Box<dyn Read>,
    size: Option<u64>,
    parts: Option<Parts>,
    may_be_bundle: bool,
    /// What to try if it turns out to be no bundle.
    hint: Option<String>,
}

impl Medium {
    pub(crate) fn open(path: &Path) -> Result<Self, Diagnostic> {
        if is_stream(path) && io::stdin().is_terminal() {
            return Err(Diagnostic::error("standard input is a terminal").help("name a file"));
        }
        let hint = Parts::first_instead_of(path)
            .map(|first| format!("give the first part, {}", first.display()));
        match Self::read_start(path) {
            Ok(medium) => Ok(Self { hint, ..medium }),
            Err(error) => Err(Diagnostic { help: hint, ..Diagnostic::from_io(error) }),
        }
    }

    fn read_start(path: &Path) -> io::Result<Self> {
        let parts = Parts::open(path)?;
        let (mut content, size): (Box<dyn Read>, _) = match &parts {
            Some(parts) => (Box::new(parts.clone()), Some(parts.size())),
            None if is_stream(path) => {
                input::note(Path::new("/dev/stdin"));
                (Box::new(io::stdin().lock()), None)
            }
            None => {
                let file = input::open(path)?;
                let size = file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
                (Box::new(file), size)
            }
        };
        let mut start = Vec::new();
        (&mut content).take(START_BYTES).read_to_end(&mut start)?;
        let may_be_bundle = Bundle::is_start(&start);
        let content = Box::new(Cursor::new(start).chain(content));
        Ok(Self { content, size, parts, may_be_bundle, hint: None })
    }

    pub(crate) fn size(&self) -> Option<u64> {
        self.size
    }

    pub(super) fn may_be_bundle(&self) -> bool {
        self.may_be_bundle
    }

    pub(super) fn is_in_parts(&self) -> bool {
        self.parts.is_some() && self.may_be_bundle
    }

    pub(super) fn into_bundle(
        self,
        bar: &ProgressBar,
        settings: &Settings,
    ) -> Result<Bundle<'static>, Diagnostic> {
        let content = bar.wrap_read(self.content);
        let bundle = match self.parts {
            Some(parts) => Bundle::open_parts(content, parts, settings.limits),
            None => Bundle::open(content, settings.limits),
        };
        bundle.map_err(|error| match self.hint.filter(|_| !self.may_be_bundle) {
            Some(hint) => error.help(hint),
            None => error,
        })
    }
}

impl Read for Medium {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer)
    }
}

/// Whether the path stands for standard input or output.
pub(super) fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub(super) fn input_name(path: &Path) -> String {
    if is_stream(path) { "standard input".to_owned() } else { path.display().to_string() }
}

/// Exits if both the Clusterfile and the value of `flag` are to come from standard input.
pub(crate) fn refuse_shared_stdin(clusterfile: Option<&Path>, flag: &str, value: &Path) {
    if is_stream(value) && clusterfile.is_some_and(is_stream) {
        crate::args::misuse(format!("-f and {flag} cannot both be standard input"));
    }
}
