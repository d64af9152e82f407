//! Reads the output of a host's jobs, waits for them, and removes old ones.

use std::io::{self, Read};

use crate::error::Result;
use crate::host::{Host, absolute};
use crate::shell::{Script, Stream, spaced};

const FUNCTIONS: &[&str] = &[include_str!("scripts/process.sh"), include_str!("scripts/jobs.sh")];

/// How many jobs of one cluster a host keeps.
const MAX_JOBS: u32 = 2000;
/// How much disk space the jobs may use before the older ones lose their output.
const MAX_KIB: u32 = 64 << 10;

/// How much of a job's output its host still had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobOutput {
    Whole,
    /// Only the end is left: the start, or all of it, was deleted to save space.
    End,
    /// The job never started, or has been removed.
    None,
}

/// What to do about a job that still runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WhenRunning {
    #[default]
    Wait,
    /// Its process group gets SIGTERM, and SIGKILL five seconds later.
    Stop,
}

impl Host {
    /// Streams the stdout and stderr of every attempt at the job to `sink`.
    pub fn job_output(&mut self, folder: &str, sink: &mut dyn FnMut(&[u8])) -> Result<JobOutput> {
        let mut script = Script::new(format!("read the output in {folder}"), FUNCTIONS);
        script.call("print_output", [absolute(folder)?]);
        Ok(match self.run(&script, &mut |_, bytes| sink(bytes))?.as_str() {
            "whole" => JobOutput::Whole,
            "end" => JobOutput::End,
            _ => JobOutput::None,
        })
    }

    /// Replaces the stored output of a finished job with the `length` bytes of `text`.
    pub fn replace_job_output(
        &mut self,
        folder: &str,
        length: u64,
        text: &mut dyn Read,
    ) -> Result<()> {
        let mut script = Script::new(format!("replace the output in {folder}"), FUNCTIONS);
        script.call("replace_output", [absolute(folder)?, &length.to_string()]);
        self.run_last(&script, &mut |input| io::copy(text, input).map(drop), &mut |_, _| {})
            .map(drop)
    }

    /// The name and the note of each job in the folder `jobs` whose note starts with the line `heading`.
    pub fn job_notes(&mut self, jobs: &str, heading: &str) -> Result<Vec<(String, String)>> {
        let mut script = Script::new(format!("read the notes in {jobs}"), FUNCTIONS);
        let output = self.ask(script.call("print_notes", [absolute(jobs)?, heading]))?;
        let output = String::from_utf8_lossy(&output);
        let notes = output.split_terminator('\0').filter_map(|text| text.split_once('\n'));
        Ok(notes.map(|(name, note)| (name.to_owned(), note.to_owned())).collect())
    }

    /// Returns once no job in the folder `jobs` is running, except those named in `spared`. `found`
    /// gets the command line of each running job, which is empty if the job did not store it.
    pub fn await_jobs(
        &mut self,
        jobs: &str,
        spared: &[&str],
        when_running: WhenRunning,
        found: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let action = match when_running {
            WhenRunning::Wait => "wait",
            WhenRunning::Stop => "stop",
        };
        let mut script = Script::new(format!("wait for the jobs in {jobs}"), FUNCTIONS);
        script.call("await_jobs", [absolute(jobs)?, &spaced(spared), action]);
        let mut held = Vec::new();
        let mut read_lines = |stream, bytes: &[u8]| {
            held.extend(bytes.iter().filter(|_| stream == Stream::Stdout));
            while let Some(end) = held.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = held.drain(..=end).collect();
                String::from_utf8_lossy(&line[..end]).strip_prefix('=').map(&mut *found);
            }
        };
        self.run(&script, &mut read_lines).map(drop)
    }

    /// Removes the files that finished jobs no longer need, and the oldest jobs beyond the limits.
    /// The jobs named in `spared` keep their status and their output.
    pub fn tidy_jobs(&mut self, jobs: &str, spared: &[&str]) -> Result<()> {
        let [count, size] = [MAX_JOBS, MAX_KIB].map(|limit| limit.to_string());
        let mut script = Script::new(format!("tidy {jobs}"), FUNCTIONS);
        self.ask(script.call("tidy_jobs", [absolute(jobs)?, &spaced(spared), &count, &size]))
            .map(drop)
    }
}
