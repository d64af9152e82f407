//! A pseudo-terminal of 80 by 24, and a model of what it shows.
//!
//! The model stands in for xterm. It wraps long lines and scrolls as that does, and it fails on any
//! control sequence that it does not know.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{OpenptyResult, Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const ROWS: u16 = 24;
const COLUMNS: u16 = 80;
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Terminal {
    child: Child,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    bytes: Vec<u8>,
}

impl Terminal {
    pub(crate) fn start(mut command: Command) -> Self {
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        let OpenptyResult { master, slave } = openpty(&size, None).expect("a pseudo-terminal");
        // Otherwise the jobs, which may outlive caulk, would hold the terminal open.
        for end in [&master, &slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).expect("a descriptor");
        }
        let end = || slave.try_clone().expect("a descriptor");
        command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        let child = command.spawn().expect("caulk starts");
        let keyboard = File::from(master);
        let mut reader = keyboard.try_clone().expect("a descriptor");
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self { child, keyboard, output, bytes: Vec::new() }
    }

    /// Returns the screen once it shows `text`.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) -> String {
        let start = Instant::now();
        while !self.screen().contains(text) {
            match self.output.recv_timeout(PATIENCE.saturating_sub(start.elapsed())) {
                Ok(bytes) => self.bytes.extend(bytes),
                Err(_) => panic!("{text:?} never came:\n{}", self.screen()),
            }
        }
        self.screen()
    }

    pub(crate) fn type_in(&mut self, text: &str) {
        self.keyboard.write_all(text.as_bytes()).expect("a terminal that takes keys");
    }

    pub(crate) fn interrupt(&self) {
        kill(Pid::from_raw(self.child.id() as i32), Signal::SIGINT).expect("a running caulk");
    }

    /// Waits for the exit status `code`, and returns the screen.
    #[track_caller]
    pub(crate) fn exits(mut self, code: i32) -> String {
        loop {
            match self.output.recv_timeout(PATIENCE) {
                Ok(bytes) => self.bytes.extend(bytes),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => panic!("caulk did not end:\n{}", self.screen()),
            }
        }
        let status = self.child.wait().expect("caulk's status");
        assert_eq!(status.code(), Some(code), "{}", self.screen());
        self.screen()
    }

    /// All that can be seen, with what has scrolled away. Each time stands as `T`.
    fn screen(&self) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        let mut model = Model { rows: vec![Vec::new()], row: 0, column: 0 };
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            if character != '\x1b' {
                model.put(character);
                continue;
            }
            let rest = characters.as_str();
            let Some(end) = rest.find(|c: char| c.is_ascii_alphabetic()) else { break };
            model.control(&rest[..end], &rest[end..=end]);
            characters = rest[end + 1..].chars();
        }
        let rows = model.rows.iter().map(|row| without_time(&String::from_iter(row)));
        rows.collect::<Vec<_>>().join("\n")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

struct Model {
    rows: Vec<Vec<char>>,
    row: usize,
    column: usize,
}

impl Model {
    fn put(&mut self, character: char) {
        match character {
            '\r' => self.column = 0,
            '\n' => self.go_down(),
            _ => {
                assert!(!character.is_control(), "the terminal got {character:?}");
                if self.column == usize::from(COLUMNS) {
                    self.column = 0;
                    self.go_down();
                }
                let row = &mut self.rows[self.row];
                row.resize(row.len().max(self.column + 1), ' ');
                row[self.column] = character;
                self.column += 1;
            }
        }
    }

    fn go_down(&mut self) {
        self.row += 1;
        self.rows.resize(self.rows.len().max(self.row + 1), Vec::new());
    }

    fn control(&mut self, parameters: &str, action: &str) {
        match (parameters.strip_prefix('['), action) {
            (Some(_), "m") => {}
            (Some(rows), "A") => {
                let top = self.rows.len().saturating_sub(ROWS.into());
                self.row = self.row.saturating_sub(rows.parse().expect("a number")).max(top);
            }
            (Some(""), "J") => {
                self.rows.truncate(self.row + 1);
                self.rows[self.row].truncate(self.column);
            }
            _ => panic!("the terminal got the sequence {parameters}{action}"),
        }
    }
}

/// A step's time has a column of 10 at the end of its line, which a `T` takes here.
fn without_time(row: &str) -> String {
    match row.strip_prefix("Done in ") {
        Some(_) => "Done in T.".to_owned(),
        None if row.starts_with('[') && row.ends_with(" s") && row.len() == 79 => {
            format!("{}T", &row[..69])
        }
        None => row.to_owned(),
    }
}
