//! Runs programs that only read, and so need no job on the host.

use caulk_base::Diagnostic;
use caulk_host::{Host, JobEvent};
use caulk_kubeadm::NodePaths;
use caulk_kubeadm::probe::Probe;
use caulk_kubeadm::survey::{Questions, Survey};
use caulk_spec::Program;
use jiff::Timestamp;

use crate::execute::for_host;

/// How much of the end of stderr is kept to explain a failure.
const COMPLAINT_BYTES: usize = 4096;

pub(crate) fn ask<P: Probe>(
    host: &mut Host,
    probe: &P,
    paths: &NodePaths,
) -> Result<P::Answer, Diagnostic> {
    let mut output = Vec::new();
    stream(host, P::PURPOSE, &probe.program(paths), &mut |bytes| output.extend_from_slice(bytes))?;
    probe.parse(&String::from_utf8_lossy(&output))
}

pub(crate) fn survey(
    host: &mut Host,
    questions: &Questions,
    paths: &NodePaths,
) -> Result<Survey, Diagnostic> {
    let now = || Timestamp::now().as_duration().as_secs_f64();
    let asked = now();
    let mut answered = None;
    let mut output = Vec::new();
    stream(host, "survey the host", &questions.program(paths), &mut |bytes| {
        output.extend_from_slice(bytes);
        if answered.is_none() && Survey::has_read_clock(&output) {
            answered = Some(now());
        }
    })?;
    Ok(Survey::parse(&String::from_utf8_lossy(&output), asked, answered.unwrap_or_else(now)))
}

/// Passes on the program's stdout as it comes. Its stderr is seen only if it fails, in an error
/// that begins "cannot `purpose`".
pub(crate) fn stream(
    host: &mut Host,
    purpose: &str,
    program: &Program,
    stdout: &mut dyn FnMut(&[u8]),
) -> Result<(), Diagnostic> {
    try_stream(host, purpose, program, stdout)?
}

/// The same, with a failure of the link kept apart from one of the program.
pub(crate) fn try_stream(
    host: &mut Host,
    purpose: &str,
    program: &Program,
    stdout: &mut dyn FnMut(&[u8]),
) -> Result<Result<(), Diagnostic>, caulk_host::HostError> {
    let mut complaint = Vec::new();
    let exit = host.exec(&[], &for_host(program), &mut |event| match event {
        JobEvent::Stdout(bytes) => stdout(bytes),
        JobEvent::Stderr(bytes) => {
            complaint.extend_from_slice(bytes);
            complaint.drain(..complaint.len().saturating_sub(COMPLAINT_BYTES));
        }
        _ => {}
    })?;
    if exit.success() {
        return Ok(Ok(()));
    }
    let cause = match String::from_utf8_lossy(&complaint).trim() {
        "" => exit.to_string(),
        complaint => complaint.to_owned(),
    };
    Ok(Err(Diagnostic::error(format!("cannot {purpose}: {cause}"))))
}
