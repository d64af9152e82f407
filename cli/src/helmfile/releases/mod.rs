//! The commands of `caulk helmfile` that drive helm.

mod console;
mod flags;
mod upgrading;
mod verbs;

use std::process::ExitCode;

use caulk_helmfile::Matched;
use caulk_helmfile::run::{Command, Flags, Runner};

pub(super) use self::verbs::Verb;
use super::Frame;
use crate::{Outcome, interrupt, terminal};

/// With `--detailed-exitcode`, what helmfile exits with when there are changes.
const CHANGED: u8 = 2;
const INTERRUPTED: u8 = 130;

/// A command line, as the library takes it.
struct Request {
    command: Command,
    flags: Flags,
    tells_changes: bool,
}

impl Verb {
    pub(super) fn run(self, frame: &Frame) -> Outcome {
        let Request { command, flags, tells_changes } = self.into_request();
        interrupt::watch()?;
        let outcome = Runner::new(&frame.helmfile, &flags, frame).run(&command);
        if interrupt::has_come() {
            if let Err(error) = outcome {
                terminal::report(&error);
            }
            return Ok(ExitCode::from(INTERRUPTED));
        }
        let outcome = outcome?;
        match outcome.matched {
            Matched::Some if tells_changes && outcome.changed => Ok(ExitCode::from(CHANGED)),
            matched => frame.finish(matched),
        }
    }
}
