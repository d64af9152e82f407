//! Sends requests to a POSIX shell over its three standard streams.
//!
//! A request is one line, so a shell never runs half of one. A reply is the script's output, then a
//! random mark on each stream. The exit status follows the mark, since SSH reports 0 after a kill.

mod libraries;
mod marked;
mod process;
mod script;

use std::io::{self, Write};
use std::os::fd::AsFd;

use libraries::Libraries;
pub(crate) use libraries::compact;
pub(crate) use marked::MarkedStream;
pub(crate) use process::{Process, Stream, ready, wait_for};
pub(crate) use script::{PATHS_PER_CALL, Script, spaced};

use crate::Stop;
use crate::error::{ErrorKind, HostError, Result};

/// The loop that the shell runs. It has no `'`, `!`, `\` or newline, so any login shell can pass it
/// on.
pub(crate) const REQUEST_LOOP: &str =
    r#"while IFS= read -r request; do eval "$(printf %b "$request")"; done"#;

/// How much of the end of stderr is kept to explain a failure.
const STDERR_TAIL_BYTES: usize = 2048;
/// The exit status with which a script reports that another operator has the lease.
const FENCED: &str = "77";
/// The status of a request whose script succeeded and whose epilogue failed.
const NO_EPILOGUE: &str = "ok";
const READ_BYTES: usize = 64 * 1024;

pub(crate) type Sink<'a> = dyn FnMut(Stream, &[u8]) + 'a;

/// The lease checks and the stop signal that accompany a request.
#[derive(Clone, Copy, Default)]
pub(crate) struct RequestOptions<'a> {
    /// Runs first, and ends the request if the lease is lost.
    pub(crate) guard: Option<&'a Script>,
    /// Runs after the script has succeeded, even if that called `exit`. Its failure does not fail
    /// the request.
    pub(crate) epilogue: &'a str,
    pub(crate) stop: Option<&'a Stop>,
}

pub(crate) struct Reply {
    status: String,
    /// What the script wrote to descriptor 3, which is one line at most.
    answer: String,
    stderr_tail: String,
}

impl Reply {
    /// Whether both the script and its epilogue have succeeded.
    pub(crate) fn is_complete(&self) -> bool {
        self.status == "0"
    }

    pub(crate) fn into_answer(self) -> Result<String> {
        if self.is_complete() || self.status == NO_EPILOGUE {
            return Ok(self.answer);
        }
        Err(match self.stderr_tail.trim() {
            _ if self.status == FENCED => {
                HostError::new(ErrorKind::Fenced, "another operator has taken the cluster over")
                    .help("`caulk adopt` fetches what they have recorded")
            }
            "" => HostError::failed(format!("the shell ended with status {}", self.status)),
            full if full.contains("No space left") => {
                HostError::failed(full).help("make room on the host's disk, and run again")
            }
            stderr_tail => HostError::failed(stderr_tail),
        })
    }
}

pub(crate) struct Shell {
    process: Box<dyn Process>,
    libraries: Libraries,
}

impl Shell {
    /// `process` runs [`REQUEST_LOOP`].
    pub(crate) fn new(process: Box<dyn Process>) -> Self {
        Self { process, libraries: Libraries::default() }
    }

    /// Whether the shell seems to be alive, judged without a round trip.
    pub(crate) fn is_open(&mut self) -> bool {
        matches!(ready(self.process.read(Stream::Stdout, &mut [0])), Ok(None))
    }

    pub(crate) fn answers(&mut self, stop: Option<&Stop>) -> bool {
        let options = RequestOptions { stop, ..RequestOptions::default() };
        self.run(&Script::new("reach the host", &[]), options, &mut |_, _| ()).is_ok()
    }

    pub(crate) fn run(
        &mut self,
        script: &Script,
        options: RequestOptions<'_>,
        sink: &mut Sink<'_>,
    ) -> Result<Reply> {
        let mut exchange = Exchange::new(&mut *self.process, options, sink)?;
        exchange
            .request(script, &mut self.libraries, "</dev/null", "")
            .map_err(HostError::link_lost)?;
        exchange.finish()
    }

    /// Runs a script and then ends the shell, so that unread input is never taken for a request.
    pub(crate) fn run_last(
        mut self,
        script: &Script,
        options: RequestOptions<'_>,
        feed: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
        sink: &mut Sink<'_>,
    ) -> Result<Reply> {
        let mut exchange = Exchange::new(&mut *self.process, options, sink)?;
        exchange.request(script, &mut self.libraries, "", "exit").map_err(HostError::link_lost)?;
        match feed(&mut exchange) {
            Err(error) if !exchange.refused_input => {
                return Err(HostError::invalid(error.to_string()));
            }
            // If the script has stopped reading, its reply says why.
            _ => _ = exchange.process.close_input(),
        }
        let reply = exchange.finish()?;
        self.process.release();
        Ok(reply)
    }
}

/// One request and its reply. Output is read while input is written, or both sides could stall.
struct Exchange<'a, 'sink> {
    process: &'a mut dyn Process,
    options: RequestOptions<'a>,
    sink: &'a mut Sink<'sink>,
    mark: String,
    stdout: MarkedStream,
    stderr: MarkedStream,
    stderr_tail: Vec<u8>,
    buffer: Vec<u8>,
    refused_input: bool,
    broken: Option<String>,
}

impl<'a, 'sink> Exchange<'a, 'sink> {
    fn new(
        process: &'a mut dyn Process,
        options: RequestOptions<'a>,
        sink: &'a mut Sink<'sink>,
    ) -> Result<Self> {
        // The mark starts with a rare byte, so output is seldom held back as a possible start of
        // it.
        let mark = format!("\x1e{}", caulk_base::random::hex(8)?);
        Ok(Self {
            process,
            options,
            sink,
            stdout: MarkedStream::new(&mark),
            stderr: MarkedStream::new(&mark),
            mark,
            stderr_tail: Vec::new(),
            buffer: vec![0; READ_BYTES],
            refused_input: false,
            broken: None,
        })
    }

    fn request(
        &mut self,
        script: &Script,
        libraries: &mut Libraries,
        input: &str,
        then: &str,
    ) -> io::Result<()> {
        let text = script.text(self.options.guard, libraries);
        let definitions = libraries.take_definitions();
        let mark = &self.mark;
        let epilogue = self.options.epilogue;
        let request = format!(
            "{definitions}{{ answer=$(exec 3>&1 >&4 4>&- {input}\n{text}\n); }} 4>&1\n\
             ended=$?; [ $ended != 0 ] || {{ :\n{epilogue}\n}} </dev/null >/dev/null 2>&1 ||\n\
             ended={NO_EPILOGUE}\n\
             echo \"{mark}$ended $answer\"; echo '{mark}' >&2; {then}"
        );
        self.write_all(script::one_line(&request).as_bytes())
    }

    fn finish(mut self) -> Result<Reply> {
        while !self.is_answered() {
            if let Some(cause) = self.broken {
                return Err(HostError::link_lost(cause));
            }
            _ = self.advance(false);
        }
        let trailer = self.stdout.trailer().unwrap_or_default();
        let (status, answer) = trailer.split_once(' ').unwrap_or((&trailer, ""));
        let stderr_tail = String::from_utf8_lossy(&self.stderr_tail).into_owned();
        Ok(Reply { status: status.to_owned(), answer: answer.to_owned(), stderr_tail })
    }

    fn is_answered(&self) -> bool {
        self.stdout.is_complete() && self.stderr.is_complete()
    }

    /// Reads the output that has arrived, or else waits for the process.
    fn advance(&mut self, writing: bool) -> io::Result<()> {
        let advanced = self.receive().and_then(|received| match received {
            true => Ok(()),
            false => self.process.wait(writing, self.options.stop.map(AsFd::as_fd)),
        });
        advanced.inspect_err(|error| self.broken = Some(error.to_string()))?;
        self.check_stop()
    }

    fn check_stop(&mut self) -> io::Result<()> {
        if !self.is_answered() && self.options.stop.is_some_and(Stop::is_requested) {
            return Err(io::Error::other(self.broken.insert("stopped".to_owned()).as_str()));
        }
        Ok(())
    }

    fn receive(&mut self) -> io::Result<bool> {
        let mut received = false;
        for (stream, marked) in
            [(Stream::Stdout, &mut self.stdout), (Stream::Stderr, &mut self.stderr)]
        {
            let count = match ready(self.process.read(stream, &mut self.buffer))? {
                None => continue,
                Some(0) if marked.is_complete() => continue,
                Some(0) => return Err(io::Error::other("the shell on the host ended")),
                Some(count) => count,
            };
            received = true;
            let output = marked.push(&self.buffer[..count]);
            if stream == Stream::Stderr {
                self.stderr_tail.extend_from_slice(&output);
                self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES));
            }
            if !output.is_empty() {
                (self.sink)(stream, &output);
            }
        }
        Ok(received)
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        while !self.is_answered() {
            self.check_stop()?;
            match ready(self.process.write(bytes))? {
                Some(count) => return Ok(count),
                None => self.advance(true)?,
            }
        }
        Err(io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for Exchange<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.refused_input {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        self.send(bytes).inspect_err(|error| {
            self.refused_input = true;
            if error.kind() == io::ErrorKind::TimedOut {
                self.broken = Some(error.to_string());
            }
        })
    }

    /// No input is buffered here, so this only passes on the output that has arrived. It must not
    /// flush an SSH channel, which would discard that output.
    fn flush(&mut self) -> io::Result<()> {
        self.receive().map(drop).inspect_err(|error| {
            self.refused_input = true;
            self.broken = Some(error.to_string());
        })
    }
}
