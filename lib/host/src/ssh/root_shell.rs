//! Turns a login into a root shell, through whatever login shell the user has, and sudo.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connection::{Channel, Connection};
use super::login::QUOTING_HINT;
use super::terminal;
use crate::error::{ErrorKind, HostError, Result};
use crate::shell::{MarkedStream, Process, REQUEST_LOOP, Shell, Stream, ready};

/// This is long enough for a sudo that waits for a name server which an air-gapped site lacks.
const TIMEOUT: Duration = Duration::from_secs(120);
const NOISE_BYTES: usize = 4096;

// The command spells these markers with quotes inside, so that an error message that repeats the
// command does not match them.
const READY: &str = "caulk-ready";
const PROMPT: &str = "caulk-password:";
const USING_SUDO: &str = "caulk-sudo";

/// The script that becomes root, and the one that it then runs as its `$0`. They hold no `'`, `!`,
/// `\` or newline, so between single quotes csh and fish read them as sh does.
fn scripts(has_password: bool) -> [String; 2] {
    let asking = if has_password { r#"-S -p caulk-"password:""# } else { "-n" };
    let become_root = format!(
        r#"PATH=$PATH:/usr/local/bin:/usr/bin:/bin; LC_ALL=C; export PATH LC_ALL; cd /; [ "$(id -u)" = 0 ] && exec sh -c "$0"; echo caulk-"sudo"; exec sudo {asking} sh -c "$0""#
    );
    [become_root, format!(r#"echo caulk-"ready"; echo caulk-"ready" >&2; {REQUEST_LOOP}"#)]
}

pub(super) struct RootLogin<'a> {
    pub(super) connection: &'a Arc<Connection>,
    pub(super) user: &'a str,
    pub(super) password: Option<&'a str>,
}

impl RootLogin<'_> {
    /// Sets `needs_terminal` if sudo turns out to insist on one.
    pub(super) fn open(&self, needs_terminal: &mut bool) -> Result<Shell> {
        let deadline = Instant::now() + TIMEOUT;
        let mut channel = self.start(*needs_terminal, deadline)?;
        let mut login_output = LoginOutput::new();
        let mut typed = false;
        while !login_output.is_ready() {
            let outcome = login_output.listen(&mut channel).map_err(HostError::link_lost)?;
            if let Some(password) = self.password.filter(|_| login_output.take_prompt()) {
                if std::mem::replace(&mut typed, true) {
                    let message = format!("sudo refused the password of {}", self.user);
                    return Err(HostError::new(ErrorKind::Sudo, message).help(QUOTING_HINT));
                }
                type_password(&mut channel, password)?;
            }
            match outcome {
                ReadOutcome::End if !*needs_terminal && login_output.asks_for_terminal() => {
                    channel.release();
                    *needs_terminal = true;
                    return self.open(needs_terminal);
                }
                ReadOutcome::End => return Err(login_output.failure(self.user)),
                _ if Instant::now() > deadline => return Err(login_output.failure(self.user)),
                ReadOutcome::Nothing => {
                    channel.wait_with(false, None, Some(deadline)).map_err(HostError::link_lost)?;
                }
                ReadOutcome::Output => {}
            }
        }
        Ok(Shell::new(Box::new(channel)))
    }

    fn start(&self, in_terminal: bool, deadline: Instant) -> Result<Channel> {
        let [become_root, serve] = scripts(self.password.is_some());
        if !in_terminal {
            let command = format!("exec /bin/sh -c '{become_root}' '{serve}'");
            return self.connection.exec(&command).map_err(HostError::link_lost);
        }
        terminal::exec(self.connection, &become_root, &serve, deadline).map_err(|error| {
            // libssh2 has no kind of error for a request that sshd denies.
            if error.kind() != io::ErrorKind::Other {
                return HostError::link_lost(error);
            }
            let message = format!("sudo wants a terminal, which sshd does not give: {error}");
            HostError::new(ErrorKind::Sudo, message).help(
                "set `PermitTTY yes` and a `MaxSessions` of 2 or more, or turn off `requiretty`",
            )
        })
    }
}

fn type_password(channel: &mut Channel, password: &str) -> Result<()> {
    // sudo would stop at the line's end, and leave the rest for the shell to run.
    if password.contains(['\n', '\r']) {
        return Err(HostError::new(ErrorKind::Sudo, "the password for sudo holds a line end")
            .help("write the password on one line, without `|`"));
    }
    channel.write_line(password).map_err(HostError::link_lost)
}

enum ReadOutcome {
    Nothing,
    Output,
    End,
}

/// The output that precedes the root shell: that of login scripts, and sudo's prompts and errors.
struct LoginOutput {
    streams: [(Stream, MarkedStream); 2],
    /// The raw output of each stream. The mark's scanner would hold back the start of a prompt,
    /// which is also the start of the mark.
    noise: [String; 2],
}

impl LoginOutput {
    fn new() -> Self {
        let streams =
            [Stream::Stdout, Stream::Stderr].map(|stream| (stream, MarkedStream::new(READY)));
        Self { streams, noise: Default::default() }
    }

    fn is_ready(&self) -> bool {
        self.streams.iter().all(|(_, marked)| marked.is_complete())
    }

    fn listen(&mut self, channel: &mut Channel) -> io::Result<ReadOutcome> {
        let mut outcome = ReadOutcome::Nothing;
        let mut buffer = [0; NOISE_BYTES];
        for ((stream, marked), noise) in self.streams.iter_mut().zip(&mut self.noise) {
            match ready(channel.read(*stream, &mut buffer))? {
                None => {}
                Some(0) => return Ok(ReadOutcome::End),
                Some(count) => {
                    noise.drain(
                        ..noise.floor_char_boundary(noise.len().saturating_sub(NOISE_BYTES)),
                    );
                    marked.push(&buffer[..count]);
                    *noise += &String::from_utf8_lossy(&buffer[..count]);
                    outcome = ReadOutcome::Output;
                }
            }
        }
        Ok(outcome)
    }

    fn take_prompt(&mut self) -> bool {
        let [_, stderr] = &mut self.noise;
        stderr.find(PROMPT).map(|at| drop(stderr.drain(..at + PROMPT.len()))).is_some()
    }

    fn asks_for_terminal(&self) -> bool {
        self.noise[1].contains("must have a tty")
    }

    fn failure(&self, user: &str) -> HostError {
        let [stdout, stderr] = &self.noise;
        if !stdout.contains(USING_SUDO) {
            let reported = format!("{}\n{}", stdout.trim(), stderr.trim());
            let reported =
                Some(reported.trim()).filter(|it| !it.is_empty()).unwrap_or("it says nothing");
            return HostError::new(ErrorKind::Login, format!("{user} gets no shell: {reported}"))
                .help("caulk needs an account that can run /bin/sh without a terminal");
        }
        let help = match stderr {
            // The second is how sudo-rs says it.
            it if it.contains("password is required")
                || it.contains("authentication is required") =>
            {
                "give the user's password, or allow the user sudo without one"
            }
            it if it.contains("not found") => "install sudo on the host, or log in as root",
            _ => "allow the user to run any command with sudo, or log in as root",
        };
        let message = format!("{user} cannot become root with sudo: {}", stderr.trim());
        HostError::new(ErrorKind::Sudo, message).help(help)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_holds_no_mark_and_nothing_that_a_login_shell_would_change() {
        for word in [scripts(true), scripts(false)].concat() {
            for unsafe_text in ["'", "!", "\\", "\n", READY, PROMPT, USING_SUDO] {
                assert!(!word.contains(unsafe_text), "{unsafe_text}");
            }
        }
    }
}
