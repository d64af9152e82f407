//! Cleans up what `Drop` cannot: a suite's shared servers, and whatever a killed suite leaves.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

/// Each reaper waits for its stdin to close, which happens however this process ends.
static REAPERS: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// Runs a shell script, with `arguments` as `$1` and so on, once this process has ended.
pub fn at_exit(script: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) {
    let reaper = Command::new("sh")
        .args(["-c", &format!("read -r _; {script}"), "reaper"])
        .args(arguments)
        // Ctrl-C must reach the suite, and not its reaper.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("a shell");
    REAPERS.lock().expect("the list of reapers").push(reaper);
}
