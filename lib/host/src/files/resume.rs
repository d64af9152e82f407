//! Resumes the transfer of a large file that was left half written.

use std::io::{self, BufReader, Read};

use caulk_image::{FileEntry, FileKind};

use super::Opener;
use super::archive::{BUFFER_BYTES, with_path};
use super::changes::state_of;
use super::manifest::{self, Manifest, PathState};
use crate::error::Result;
use crate::host::Host;
use crate::shell::Script;

const FUNCTIONS: &[&str] = &[include_str!("../scripts/resume.sh")];

impl Host {
    /// Completes the partly sent files and adds them to `manifest`. Returns the bytes sent for
    /// each.
    pub(super) fn resume_files<'a>(
        &mut self,
        folder: &str,
        manifest: &mut Manifest,
        entries: impl Iterator<Item = &'a FileEntry>,
        open: &Opener<'_>,
    ) -> Result<Vec<u64>> {
        let mut sent = Vec::new();
        for entry in entries {
            let FileKind::File { size, digest } = &entry.kind else { continue };
            if !matches!(manifest.get(&entry.path), Some(PathState::Begun(it)) if it == digest.hex())
            {
                continue;
            }
            let file = format!("{folder}/pristine/{}", entry.path);
            let mut script = Script::new(format!("measure {file}"), FUNCTIONS);
            let length = self.run(script.call("measure", [&file]), &mut |_, _| ())?;
            let Some(length) = length.trim().parse().ok().filter(|it| it <= size) else { continue };

            let mut script = Script::new(format!("finish {file}"), FUNCTIONS);
            let mode = format!("{:o}", entry.mode);
            let line = manifest::line(&entry.path, &state_of(entry));
            // gzip refuses an empty input.
            let rest = if length < *size { &[entry][..] } else { &[] };
            let encoding = self.encoding_for(rest, 0, open);
            let arguments = [folder, &file, digest.hex(), &mode, &line];
            script.call("finish_file", arguments.into_iter().chain(encoding.decoder()));
            let mut feed = |stdin: &mut dyn io::Write| {
                let mut content = BufReader::with_capacity(BUFFER_BYTES, open(&entry.path)?);
                io::copy(&mut content.by_ref().take(length), &mut io::sink())
                    .and_then(|_| {
                        encoding.encode(stdin, |rest| io::copy(&mut content, rest).map(drop))
                    })
                    .map_err(with_path(&entry.path))
            };
            if self.run_last(&script, &mut feed, &mut |_, _| ())? == "whole" {
                manifest.insert(entry.path.clone(), state_of(entry));
                sent.push(size - length);
            }
        }
        Ok(sent)
    }
}
