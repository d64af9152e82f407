//! Where a bundle is written to: a file, parts, or standard output.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use caulk_base::Diagnostic;
use caulk_base::output::{self, Content, Output};
use caulk_oci::Compression;
use caulk_pack::bundle::{Draft, PartSize, PartWriter, SecretKey};
use clap::Args;

use super::medium::is_stream;
use crate::images::progress;
use crate::{settings, terminal};

#[derive(Args)]
pub(super) struct Destination {
    /// The bundle, or - for standard output; with the ending .gz, .tgz or .zst it is compressed
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Write it as FILE.001 and on, in parts of at most this size, such as 4GiB or 4.7GB
    #[arg(long, value_name = "SIZE")]
    split: Option<PartSize>,
}

impl Destination {
    pub(super) fn is_stdout(&self) -> bool {
        is_stream(&self.output) || terminal::is_stdout(&self.output)
    }

    /// Finds what would refuse the bundle, before the long work of making it.
    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        match self.split {
            Some(_) if self.is_stdout() => crate::args::misuse("--split needs a file's name in -o"),
            Some(size) => PartWriter::create(&self.output, size).map(drop),
            None if !is_stream(&self.output) => output::refuse_input(&self.output),
            None if io::stdout().is_terminal() => {
                Err(Diagnostic::error("a bundle is not for a terminal")
                    .help("name a file with -o FILE"))
            }
            None => Ok(()),
        }
    }

    /// Returns the words that say where the bundle now is.
    pub(super) fn write(
        &self,
        draft: &Draft<'_>,
        key: Option<&SecretKey>,
    ) -> Result<String, Diagnostic> {
        let name = match is_stream(&self.output) {
            true => "to standard output".to_owned(),
            false => self.output.display().to_string(),
        };
        let bar = progress("Writing", None, false);
        let write = |output: &mut dyn Write| {
            (draft.write(key, bar.wrap_write(output), Compression::of_file_name(&self.output)))
                .map_err(|error| error.context(format!("cannot write {name}")))
        };
        if let Some(size) = self.split {
            // Each part stays open until the last is written.
            settings::allow_many_files();
            let mut parts = PartWriter::create(&self.output, size)?;
            write(&mut parts)?;
            return Ok(match parts.finish()? {
                1 => format!("{name}.001"),
                last => format!("{name}.001 to {name}.{last:03}"),
            });
        }
        if is_stream(&self.output) {
            write(&mut terminal::stdout()?)?;
        } else {
            let mut output = Output::create(&self.output, Content::Plain)?;
            write(&mut output)?;
            output.finish()?;
        }
        Ok(name)
    }
}
