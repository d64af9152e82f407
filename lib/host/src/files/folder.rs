//! Writes caulk's own small files to a private folder on a host, and downloads a folder.

use std::io::{self, Write};

use caulk_base::RelPath;

use super::archive::with_path;
use crate::error::{HostError, Result};
use crate::host::{Host, absolute};
use crate::shell::{Script, Stream, spaced};

const FUNCTIONS: &[&str] =
    &[include_str!("../scripts/remove.sh"), include_str!("../scripts/folder.sh")];

impl Host {
    /// Sends all the files, and then renames them into place in order. Each subfolder in `pruned`
    /// is then cleaned as by [`Self::keep_only`].
    pub fn put(
        &mut self,
        folder: &str,
        files: &[(RelPath, Vec<u8>)],
        pruned: &[(&str, Vec<String>)],
    ) -> Result<()> {
        let paths: Vec<String> = files.iter().map(|(path, _)| path.to_string()).collect();
        let mut script = Script::new(format!("write to {folder}"), FUNCTIONS);
        script.call("begin_put", [absolute(folder)?]).call_on_each("rename_into_place", &paths);
        for (subfolder, names) in pruned {
            script.call("keep_only", [*subfolder, &spaced(names)]);
        }
        self.send_archive(&script, |archive| {
            files.iter().try_for_each(|(path, bytes)| {
                archive.bytes(path.as_str(), 0o600, bytes).map_err(with_path(path))
            })
        })
    }

    /// Removes the files and image folders that are named after a digest, except those in `names`.
    /// Anything else in the folder is not caulk's, and stays.
    pub fn keep_only(&mut self, folder: &str, names: &[String]) -> Result<()> {
        let mut script = Script::new(format!("tidy {folder}"), FUNCTIONS);
        self.ask(script.call("keep_only", [absolute(folder)?, &spaced(names)])).map(drop)
    }

    /// Appends to a file, which must exist. After a failure, any part of the text may have been
    /// added.
    pub fn append(&mut self, path: &str, text: &str) -> Result<()> {
        let mut script = Script::new(format!("write to {path}"), FUNCTIONS);
        self.ask(script.call("append", [absolute(path)?, text])).map(drop)
    }

    /// Writes a tar of those of the folder's entries that exist.
    pub fn download(&mut self, folder: &str, names: &[&str], tar: &mut dyn Write) -> Result<()> {
        let mut script = Script::new(format!("read {folder}"), FUNCTIONS);
        script.call("pack", [absolute(folder)?].iter().chain(names));
        let mut written: io::Result<()> = Ok(());
        self.run(&script, &mut |stream, bytes| {
            if stream == Stream::Stdout && written.is_ok() {
                written = tar.write_all(bytes);
            }
        })?;
        written.map_err(|error| HostError::invalid(format!("cannot save {folder}: {error}")))
    }
}
