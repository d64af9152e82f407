//! Takes the secrets out of the output that a host keeps of a job.
//!
//! Only the operator who gave a job its secrets knows them all. Once this is done, `logs` is safe
//! for any other operator, and after any rotation.

use std::io::{self, Seek, Write};

use caulk_host::{Host, JobEvent};
use caulk_secrets::Mask;
use caulk_secrets::mask::MaskedStream;
use tempfile::SpooledTempFile;

/// Up to this size a host keeps a job's output in one piece, from its first byte.
const MOST_BYTES_WATCHED: u64 = 4 << 20;

/// Many hosts are at work at once, so a longer transcript waits in a file.
const MOST_BYTES_IN_MEMORY: usize = 64 << 10;

/// A job's output with its secrets hidden. Each stream is masked by itself, since on the host a
/// piece of stderr may stand in the middle of a line of stdout.
pub(super) struct Transcript<'a> {
    mask: &'a Mask,
    stdout: MaskedStream<'a>,
    stderr: MaskedStream<'a>,
    masked: SpooledTempFile,
    bytes_seen: u64,
    /// Whether it has all that the host has.
    is_whole: bool,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(mask: &'a Mask) -> Self {
        Self {
            mask,
            stdout: mask.stream_of_values(),
            stderr: mask.stream_of_values(),
            masked: SpooledTempFile::new(MOST_BYTES_IN_MEMORY),
            bytes_seen: 0,
            is_whole: true,
        }
    }

    pub(super) fn watch(&mut self, event: JobEvent<'_>) {
        self.is_whole &= self.bytes_seen < MOST_BYTES_WATCHED;
        match event {
            JobEvent::Stdout(_) | JobEvent::Stderr(_) if self.is_whole => self.take(event),
            // The host has output of an earlier attempt, or from before this run came to the job.
            _ => self.is_whole = false,
        }
    }

    fn take(&mut self, event: JobEvent<'_>) {
        let (stream, bytes) = match event {
            JobEvent::Stdout(bytes) => (&mut self.stdout, bytes),
            JobEvent::Stderr(bytes) => (&mut self.stderr, bytes),
            _ => return,
        };
        self.bytes_seen += bytes.len() as u64;
        self.is_whole &= self.masked.write_all(&stream.push(bytes)).is_ok();
    }

    /// Replaces the output of the ended job in `folder` if it held a secret. Returns how many bytes
    /// of it are now known to hold none.
    pub(super) fn store(mut self, host: &mut Host, folder: &str) -> io::Result<u64> {
        if !self.is_whole {
            self = Self::new(self.mask);
            let mut take = |bytes: &[u8]| self.take(JobEvent::Stdout(bytes));
            host.job_output(folder, &mut take).map_err(io::Error::other)?;
        }
        if !self.is_whole {
            return Err(io::Error::other("there is no room for a temporary file"));
        }
        self.masked.write_all(&[self.stdout.finish(), self.stderr.finish()].concat())?;
        if !self.stdout.has_hidden() && !self.stderr.has_hidden() {
            return Ok(self.bytes_seen);
        }
        let length = self.masked.stream_position()?;
        self.masked.rewind()?;
        host.replace_job_output(folder, length, &mut self.masked).map_err(io::Error::other)?;
        Ok(length)
    }
}
