//! Short programs whose output caulk reads. They make no job, and leave nothing on the host.

use std::io::{self, BufWriter, Write};

use tar::{Builder, EntryType, Header};

use crate::error::{HostError, Result};
use crate::host::{Host, absolute};
use crate::job::Program;
use crate::launch::launch_text;
use crate::shell::{Script, Stream};

const FUNCTIONS: &[&str] = &[include_str!("scripts/query.sh")];

/// The working directory of a query's programs.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    Folder(&'a str),
    /// A temporary folder that holds these files.
    Scratch(&'a [ScratchFile]),
}

pub enum ScratchFile {
    Plain { path: String, mode: u32, bytes: Vec<u8> },
    Link { path: String, target: String },
}

/// The result of one program. It has no `Debug`, since the output may hold secrets.
pub struct Answer {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Host {
    /// Runs programs that print text, one after the other, in one round trip.
    pub fn query(
        &mut self,
        place: Place<'_>,
        env: &[(String, String)],
        programs: &[Program],
    ) -> Result<Vec<Answer>> {
        let mut script = Script::new("ask the host", FUNCTIONS);
        let workdir = match place {
            Place::Folder(folder) => absolute(folder)?,
            Place::Scratch(_) => {
                script.call("enter_scratch", [""; 0]);
                "."
            }
        };
        for program in programs {
            script.call("answer", [launch_text(&self.base_env, Some(workdir), env, program)?]);
        }
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let mut sink = |stream, bytes: &[u8]| match stream {
            Stream::Stdout => stdout.extend_from_slice(bytes),
            Stream::Stderr => stderr.extend_from_slice(bytes),
        };
        match place {
            Place::Folder(_) => self.run(&script, &mut sink)?,
            Place::Scratch(files) => {
                self.run_last(&script, &mut |to| pack(files, to), &mut sink)?
            }
        };
        answers(&stdout, &stderr, programs.len())
    }
}

fn answers(stdout: &[u8], stderr: &[u8], count: usize) -> Result<Vec<Answer>> {
    let stdout = String::from_utf8_lossy(stdout);
    let stderr = String::from_utf8_lossy(stderr);
    let parts: Vec<&str> = stdout.split_terminator('\0').collect();
    if parts.len() != 2 * count {
        return Err(HostError::failed("a program on the host printed something that is not text"));
    }
    let mut stderr_parts = stderr.split('\0');
    let answer = |part: &[&str]| Answer {
        succeeded: part[1] == "0",
        stdout: part[0].to_owned(),
        stderr: stderr_parts.next().unwrap_or_default().to_owned(),
    };
    Ok(parts.chunks(2).map(answer).collect())
}

/// Writes the files as a tar. Links come last, so that no file is written through one.
fn pack(files: &[ScratchFile], to: &mut dyn Write) -> io::Result<()> {
    let header = |kind, mode: u32, size: usize| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode & 0o777 | 0o400);
        header.set_size(size as u64);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(1);
        header
    };
    let mut archive = Builder::new(BufWriter::new(to));
    for file in files {
        if let ScratchFile::Plain { path, mode, bytes } = file {
            let mut header = header(EntryType::Regular, *mode, bytes.len());
            archive.append_data(&mut header, path, bytes.as_slice())?;
        }
    }
    for file in files {
        if let ScratchFile::Link { path, target } = file {
            archive.append_link(&mut header(EntryType::Symlink, 0o777, 0), path, target)?;
        }
    }
    archive.into_inner()?.flush()
}
