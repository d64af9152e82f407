//! Turns a login into a root shell, through whatever login shell the user has, and sudo.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connection::{Channel, Connection};
use super::login::QUOTING_HINT;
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

/// The command that starts the root shell. Its arguments are two single-quoted words with no `!`,
/// `\` or newline, which csh and fish read as sh does.
fn command(has_password: bool) -> String {
    let asking = if has_password { r#"-S -p caulk-"password:""# } else { "-n" };
    let serve = format!(r#"echo caulk-"ready"; echo caulk-"ready" >&2; {REQUEST_LOOP}"#);
    let become_root = format!(
        r#"PATH=$PATH:/usr/local/bin:/usr/bin:/bin; LC_ALL=C; export PATH LC_ALL; cd /; [ "$(id -u)" = 0 ] && exec sh -c "$0"; echo caulk-"sudo"; exec sudo {asking} sh -c "$0""#
    );
    format!("exec /bin/sh -c '{become_root}' '{serve}'")
}

pub(super) fn open(
    connection: &Arc<Connection>,
    user: &str,
    password: Option<&str>,
) -> Result<Shell> {
    let mut channel =
        connection.exec(&command(password.is_some())).map_err(HostError::link_lost)?;
    let mut login_output = LoginOutput::new();
    let deadline = Instant::now() + TIMEOUT;
    let mut typed = false;
    while !login_output.is_ready() {
        let outcome = login_output.listen(&mut channel).map_err(HostError::link_lost)?;
        if let Some(password) = password.filter(|_| login_output.take_prompt()) {
            if std::mem::replace(&mut typed, true) {
                let message = format!("sudo refused the password of {user}");
                return Err(HostError::new(ErrorKind::Sudo, message).help(QUOTING_HINT));
            }
            type_password(&mut channel, password)?;
        }
        match outcome {
            ReadOutcome::End => return Err(login_output.failure(user)),
            _ if Instant::now() > deadline => return Err(login_output.failure(user)),
            ReadOutcome::Nothing => {
                channel.wait_with(false, None, Some(deadline)).map_err(HostError::link_lost)?;
            }
            ReadOutcome::Output => {}
        }
    }
    Ok(Shell::new(Box::new(channel)))
}

fn type_password(channel: &mut Channel, password: &str) -> Result<()> {
    // sudo would stop at the line's end, and leave the rest for the shell to run.
    if password.contains(['\n', '\r']) {
        return Err(HostError::new(ErrorKind::Sudo, "the password for sudo holds a line end")
            .help("write the password on one line, without `|`"));
    }
    let line = format!("{password}\n");
    let mut rest = line.as_bytes();
    while !rest.is_empty() {
        match ready(channel.write(rest)).map_err(HostError::link_lost)? {
            Some(count) => rest = &rest[count..],
            None => channel.wait(true, None).map_err(HostError::link_lost)?,
        }
    }
    Ok(())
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
            it if it.contains("password is required") => {
                "give the user's password, or allow the user sudo without one"
            }
            it if it.contains("must have a tty") => "turn off `requiretty` for the user in sudoers",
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
        for command in [command(true), command(false)] {
            for unsafe_text in ["!", "\\", "\n", READY, PROMPT, USING_SUDO] {
                assert!(!command.contains(unsafe_text), "{unsafe_text}");
            }
            assert_eq!(command.matches('\'').count(), 4);
        }
    }
}
