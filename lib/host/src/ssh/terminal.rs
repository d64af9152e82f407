//! Runs a program that insists on a terminal, as sudo does under `requiretty`.
//!
//! A terminal would mix the two outputs and could carry no end of input. So the program starts in
//! a session that has one, and takes its three streams from a second session that has none.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use super::connection::{Channel, Connection};
use crate::shell::{MarkedStream, Process, Stream, ready};

const PID: &str = "caulk-pid:";
const PRINT_PID: &str = r#"echo caulk-"pid:$$""#;

/// `script` and `argument` must be fit to stand between single quotes in any login shell. The
/// script gets the argument as `$0`.
pub(super) fn exec(
    connection: &Arc<Connection>,
    script: &str,
    argument: &str,
    deadline: Instant,
) -> io::Result<Channel> {
    let streams = "</proc/$peer/fd/0 >/proc/$peer/fd/1 2>/proc/$peer/fd/2";
    let mut terminal = connection.exec_in_terminal(&format!(
        r#"exec /bin/sh -c '{PRINT_PID}; read peer || exit; trap "kill $peer" 0; trap exit 1; ({script}) {streams}' '{argument}'"#
    ))?;
    let pid = read_pid(&mut terminal, deadline)?;
    // sshd closes a session's input when its shell ends, so this one lasts as long as the other.
    let mut channel = connection.exec(&format!(
        "exec /bin/sh -c '{PRINT_PID}; (exec <&- >&- 2>&-; while kill -0 {pid}; do sleep 1; done); :'"
    ))?;
    terminal.write_line(&read_pid(&mut channel, deadline)?.to_string())?;
    Ok(channel.with_terminal(terminal))
}

fn read_pid(channel: &mut Channel, deadline: Instant) -> io::Result<u32> {
    let mut marked = MarkedStream::new(PID);
    let mut buffer = [0; 4096];
    while Instant::now() < deadline {
        // What a login script prints there would keep the channel readable for ever.
        ready(channel.read(Stream::Stderr, &mut buffer))?;
        match ready(channel.read(Stream::Stdout, &mut buffer))? {
            Some(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Some(count) => _ = marked.push(&buffer[..count]),
            None => channel.wait_with(false, None, Some(deadline))?,
        }
        if let Some(pid) = marked.trailer() {
            return pid.trim().parse().map_err(io::Error::other);
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
