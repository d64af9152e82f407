//! Calls of the shell functions in `scripts/` that leave no job on the host.

use caulk_base::Diagnostic;
use caulk_host::{Host, JobEvent, Program};

use crate::execute::for_host;

/// In scope for every call, besides the planner's own.
const SHARED: &str =
    concat!(include_str!("scripts/section.sh"), include_str!("scripts/control_plane.sh"));

/// How much of the end of stderr is kept to explain a failure.
const COMPLAINT_BYTES: usize = 4096;

pub(crate) struct Call {
    /// Completes "cannot …".
    purpose: &'static str,
    program: Program,
}

impl Call {
    pub(crate) fn new(
        purpose: &'static str,
        functions: &str,
        name: &str,
        arguments: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let arguments: Vec<_> = arguments.into_iter().collect();
        let words: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
        Self::of(
            purpose,
            &caulk_plan::kubernetes::call(&[SHARED, functions].concat(), name, &words),
        )
    }

    /// With no arguments.
    pub(crate) fn bare(purpose: &'static str, functions: &str, name: &str) -> Self {
        Self::new(purpose, functions, name, [""; 0])
    }

    pub(crate) fn of(purpose: &'static str, program: &caulk_spec::Program) -> Self {
        Self { purpose, program: for_host(program) }
    }

    pub(crate) fn text(&self, host: &mut Host) -> Result<String, Diagnostic> {
        let mut output = Vec::new();
        self.stream(host, &mut |bytes| output.extend_from_slice(bytes))?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Passes on its stdout as it comes. Its stderr is seen only if it fails.
    pub(crate) fn stream(
        &self,
        host: &mut Host,
        stdout: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Diagnostic> {
        let mut complaint = Vec::new();
        let exit = host.exec(&[], &self.program, &mut |event| match event {
            JobEvent::Stdout(bytes) => stdout(bytes),
            JobEvent::Stderr(bytes) => {
                complaint.extend_from_slice(bytes);
                complaint.drain(..complaint.len().saturating_sub(COMPLAINT_BYTES));
            }
            _ => {}
        })?;
        if exit.success() {
            return Ok(());
        }
        let cause = match String::from_utf8_lossy(&complaint).trim() {
            "" => exit.to_string(),
            complaint => complaint.to_owned(),
        };
        Err(Diagnostic::error(format!("cannot {}: {cause}", self.purpose)))
    }
}
