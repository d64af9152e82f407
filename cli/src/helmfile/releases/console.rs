//! Progress, output and questions on the terminal while helm runs.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use caulk_base::Diagnostic;
use caulk_engine::Stream;
use caulk_helmfile::run::Console;

use crate::helmfile::Frame;
use crate::{interrupt, terminal};

const RED: u8 = 31;
const GREEN: u8 = 32;

/// How often a prompt checks whether the user has pressed Ctrl-C.
const INTERRUPT_POLL: Duration = Duration::from_millis(100);

impl Console for Frame {
    fn print(&self, data: &str) -> Result<(), Diagnostic> {
        terminal::relay(Stream::Out, data.as_bytes());
        Ok(())
    }

    fn print_diff(&self, diff: &str) -> Result<(), Diagnostic> {
        let paint = |line: &str| match line.chars().next().filter(|_| self.helmfile.options().color)
        {
            Some('-') => format!("\x1b[{RED}m{line}\x1b[0m\n"),
            Some('+') => format!("\x1b[{GREEN}m{line}\x1b[0m\n"),
            _ => format!("{line}\n"),
        };
        self.print(&terminal::printable(diff).lines().map(paint).collect::<String>())
    }

    fn say(&self, progress: &str) {
        Frame::say(self, progress);
    }

    fn confirm(&self, question: &str) -> bool {
        terminal::say(&format!("{question} [y/N]"));
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || {
            sender.send(io::stdin().lines().next().and_then(Result::ok).unwrap_or_default())
        });
        while !interrupt::has_come() {
            match answers.recv_timeout(INTERRUPT_POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                answer => {
                    return ["y", "yes"]
                        .contains(&answer.unwrap_or_default().trim().to_lowercase().as_str());
                }
            }
        }
        false
    }

    fn is_interrupted(&self) -> bool {
        interrupt::has_come()
    }
}
