//! Builds shell scripts in which every value from a user or an image is quoted.

use std::borrow::Borrow;

use caulk_base::shell::{DISCARD, quote};

use super::libraries::Libraries;
use crate::error::{HostError, Result};

const COMMON: &str = include_str!("../scripts/common.sh");

/// This many paths fit on any command line, even if each has the greatest length.
pub(crate) const PATHS_PER_CALL: usize = 100;

/// Libraries of functions, and calls to them that stop at the first failure.
pub(crate) struct Script {
    purpose: String,
    libraries: Vec<&'static str>,
    calls: String,
}

impl Script {
    /// `purpose` completes "cannot …".
    pub(crate) fn new(purpose: impl Into<String>, libraries: &[&'static str]) -> Self {
        Self { purpose: purpose.into(), libraries: libraries.to_vec(), calls: String::new() }
    }

    pub(crate) fn call(
        &mut self,
        function: &'static str,
        arguments: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> &mut Self {
        self.calls.push_str(function);
        for argument in arguments {
            self.calls.push(' ');
            self.calls.push_str(&quote(argument.as_ref()));
        }
        self.calls.push('\n');
        self
    }

    /// Calls `function` as often as it takes to give it every path.
    pub(crate) fn call_on_each(&mut self, function: &'static str, paths: &[String]) -> &mut Self {
        paths.chunks(PATHS_PER_CALL).fold(self, |script, paths| script.call(function, paths))
    }

    /// Refuses a NUL character. Shells drop it or stop at it, which would turn one path into
    /// another.
    pub(crate) fn check(&self) -> Result<()> {
        if self.calls.contains('\0') {
            let purpose = self.purpose.replace('\0', "\\0");
            let cause = "a path or a value holds a NUL character, which no program can be given";
            return Err(HostError::invalid(format!("cannot {purpose}: {cause}")));
        }
        Ok(())
    }

    pub(crate) fn purpose(&self) -> &str {
        &self.purpose
    }

    /// The text for a shell that has `libraries`, with `guard` ahead of this script.
    pub(super) fn text(&self, guard: Option<&Self>, libraries: &mut Libraries) -> String {
        let mut text = libraries.source(&[COMMON, DISCARD]);
        for script in guard.into_iter().chain([self]) {
            text += &libraries.source(&script.libraries);
            text += &script.calls;
        }
        text
    }
}

/// Joins names into a list that a script can search for ` NAME `.
pub(crate) fn spaced<T: Borrow<str>>(names: &[T]) -> String {
    format!(" {} ", names.join(" "))
}

/// Encodes `text` as one line of printable ASCII, which `read` leaves alone and `printf %b`
/// decodes.
pub(super) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for byte in text.bytes() {
        match byte {
            b'\n' => line.push_str(r"\n"),
            b'\\' => line.push_str(r"\\"),
            b' '..=b'~' => line.push(byte.into()),
            _ => line.push_str(&format!("\\0{byte:03o}")),
        }
    }
    line + "\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::shell::REQUEST_LOOP;

    const SHELLS: [&[&str]; 3] = [&["sh"], &["bash"], &["bash", "--posix"]];
    const AWKWARD: &str =
        r#"(\$\(exit\)|\\[0-9c]|['"\\\n$`%!*~ ]|[\x01-\x7f]|[\x80-\x9f]|[^\x00]){0,30}"#;

    fn serve(shell: &[&str], requests: &str) -> String {
        let run = duct::cmd(shell[0], [&shell[1..], &["-c", REQUEST_LOOP]].concat());
        let output = run.stdin_bytes(requests).stdout_capture().run();
        let output = output.unwrap_or_else(|error| panic!("{shell:?} is needed: {error}"));
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_request_that_was_cut_short_is_not_run() {
        for shell in SHELLS {
            assert_eq!(serve(shell, "echo whole\necho half"), "whole\n");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(32))]

        #[test]
        fn arguments_reach_every_shell_byte_for_byte(words in prop::collection::vec(AWKWARD, 1..20)) {
            let mut script = Script::new("", &["show() { printf '%s\\0' \"$@\"; }\n"]);
            let mut libraries = Libraries::default();
            let text = script.call("show", &words).text(None, &mut libraries);
            let request = one_line(&(libraries.take_definitions() + &text));
            for shell in SHELLS {
                prop_assert_eq!(serve(shell, &request), words.join("\0") + "\0", "{:?}", shell);
            }
        }
    }
}
