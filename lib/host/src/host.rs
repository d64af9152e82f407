//! One host, and the shell that is kept open on it.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::error::{ErrorKind, HostError, Result};
use crate::files::{Codec, Compressor};
use crate::job::OutputOffsets;
use crate::launch::BaseEnv;
use crate::local::ThisMachine;
use crate::shell::{Reply, RequestOptions, Script, Shell, Sink, Stream};
use crate::{HeldLease, Stop};

/// Firewalls and sshd drop idle connections, so one that was idle for this long is tested before
/// use.
const TRUSTED_IDLE: Duration = Duration::from_secs(20);

/// A way to get a shell with the rights that jobs need.
pub(crate) trait Transport: Send {
    fn open_shell(&mut self) -> Result<Shell>;

    /// Makes the next shell start from a new connection.
    fn disconnect(&mut self) {}
}

/// A host that is ready for work. Paths on it are absolute.
///
/// It can be used again after any error, and reconnects if it has to.
pub struct Host {
    // This field comes first so that the shell is dropped before the connection that it runs on.
    idle: Option<(Shell, SystemTime)>,
    transport: Box<dyn Transport>,
    pub(crate) base_env: BaseEnv,
    pub(crate) is_root: bool,
    pub(crate) shown: OutputOffsets,
    pub(crate) held_lease: Option<HeldLease>,
    /// The best format that the host can unpack, once it has been observed.
    pub(crate) codec: Option<Codec>,
    pub(crate) compressor: Option<Arc<Compressor>>,
    stop: Option<Stop>,
}

impl Host {
    /// This machine, as the current user. `env` is the whole base environment of jobs.
    pub fn local(env: Vec<(String, String)>) -> Self {
        Self {
            idle: None,
            transport: Box::new(ThisMachine::new(&env)),
            base_env: BaseEnv::Given(env),
            is_root: nix::unistd::geteuid().is_root(),
            shown: OutputOffsets::default(),
            held_lease: None,
            codec: None,
            compressor: None,
            stop: None,
        }
    }

    pub(crate) fn remote(transport: impl Transport + 'static, shell: Shell) -> Self {
        Self {
            idle: Some((shell, SystemTime::now())),
            transport: Box::new(transport),
            base_env: BaseEnv::Root,
            is_root: true,
            shown: OutputOffsets::default(),
            held_lease: None,
            codec: None,
            compressor: None,
            stop: None,
        }
    }

    /// From now on, a request on `stop` ends any call with [`ErrorKind::Stopped`].
    pub fn set_stop(&mut self, stop: Option<&Stop>) {
        self.stop = stop.cloned();
    }

    /// Runs a script that must succeed, and returns its stdout.
    pub(crate) fn ask(&mut self, script: &Script) -> Result<Vec<u8>> {
        let mut stdout = Vec::new();
        let mut collect = |stream, bytes: &[u8]| {
            if stream == Stream::Stdout {
                stdout.extend_from_slice(bytes);
            }
        };
        self.run(script, &mut collect)?;
        Ok(stdout)
    }

    /// Runs a script that must succeed, and streams its output to `sink`. Returns the line that the
    /// script wrote to descriptor 3.
    pub(crate) fn run(&mut self, script: &Script, sink: &mut Sink<'_>) -> Result<String> {
        let mut shell = self.take_shell(script)?;
        let reply = self.with_request_options(|options| shell.run(script, options, sink));
        if reply.is_ok() {
            // This uses the wall clock, since the monotonic one stands still while a laptop sleeps.
            self.idle = Some((shell, SystemTime::now()));
        }
        self.conclude(script, reply)
    }

    /// Like [`Self::run`], but ends the shell afterwards. It is for a script that reads what `feed`
    /// writes or leaves processes behind.
    pub(crate) fn run_last(
        &mut self,
        script: &Script,
        feed: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
        sink: &mut Sink<'_>,
    ) -> Result<String> {
        let shell = self.take_shell(script)?;
        let reply =
            self.with_request_options(|options| shell.run_last(script, options, feed, sink));
        self.conclude(script, reply)
    }

    fn with_request_options(
        &mut self,
        request: impl FnOnce(RequestOptions<'_>) -> Result<Reply>,
    ) -> Result<Reply> {
        let guard = self.held_lease.as_ref().map(HeldLease::guard);
        let epilogue = self.held_lease.as_ref().map(HeldLease::epilogue).unwrap_or_default();
        let reply = request(RequestOptions {
            guard: guard.as_ref(),
            epilogue: &epilogue,
            stop: self.stop.as_ref(),
        });
        if reply.as_ref().is_ok_and(Reply::is_complete)
            && let Some(held_lease) = &mut self.held_lease
        {
            held_lease.confirm_request();
        }
        reply.map_err(|error| self.check_stop().err().unwrap_or(error))
    }

    fn check_stop(&self) -> Result<()> {
        if self.stop.as_ref().is_some_and(Stop::is_requested) {
            return Err(HostError::new(ErrorKind::Stopped, "caulk was asked to stop"));
        }
        Ok(())
    }

    fn take_shell(&mut self, script: &Script) -> Result<Shell> {
        script.check()?;
        self.check_stop()?;
        if let Some((mut shell, since)) = self.idle.take() {
            let recent = since.elapsed().is_ok_and(|idle| idle < TRUSTED_IDLE);
            if shell.is_open() && (recent || shell.answers(self.stop.as_ref())) {
                return Ok(shell);
            }
            drop(shell);
            self.transport.disconnect();
            self.check_stop()?;
        }
        self.transport.open_shell()
    }

    fn conclude(&mut self, script: &Script, reply: Result<Reply>) -> Result<String> {
        let answer =
            reply.inspect_err(|_| self.transport.disconnect()).and_then(Reply::into_answer);
        answer.map_err(|error| error.context(format_args!("cannot {}", script.purpose())))
    }
}

/// Refuses a relative path, whose meaning would depend on the shell's working directory.
pub(crate) fn absolute(path: &str) -> Result<&str> {
    if path.starts_with('/') {
        return Ok(path);
    }
    Err(HostError::invalid(format!("the path `{path}` on the host is not absolute"))
        .help("write it in full, starting with `/`"))
}
