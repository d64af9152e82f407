//! What an image runs, and how `$(KEY)` is expanded in it.

mod argv;
mod shell;

use caulk_base::Diagnostic;
use caulk_image::ClusterImage;
use serde::{Deserialize, Serialize};

use crate::{Env, mask};

pub use shell::quote;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Command {
    /// One program with its arguments, and no shell.
    Argv(Vec<String>),
    /// Shell lines, run in order until one fails.
    Lines(Vec<String>),
}

/// One line of a command with its references expanded, ready for a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    Argv(Vec<String>),
    Shell(String),
}

/// Something that expansion did which the user may not expect.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    /// `$(KEY)` names no variable, and stays as text.
    Unknown(String),
    /// Splitting `$(KEY)` into words has dropped quotes, backslashes or spaces.
    Dropped(String),
}

impl Command {
    /// What an image runs when the user gives no command.
    pub fn default_of(image: &ClusterImage) -> Self {
        if !image.launch_cmds.is_empty() {
            return Self::Lines(image.launch_cmds.clone());
        }
        let is_exec_form = match image.entrypoint.as_slice() {
            [] => false,
            [shell, flag, ..] if shell == "/bin/sh" && flag == "-c" => false,
            [first, ..] => !first.contains(char::is_whitespace),
        };
        let elements = image.entrypoint.iter().chain(&image.cmd).cloned();
        if is_exec_form {
            Self::Argv(elements.collect())
        } else {
            Self::Lines(
                elements
                    .filter(|element| !matches!(element.trim(), "/bin/sh" | "-c" | ""))
                    .collect(),
            )
        }
    }

    pub fn is_empty(&self) -> bool {
        let (Self::Argv(elements) | Self::Lines(elements)) = self;
        elements.is_empty()
    }

    /// Each line as it was written, for people to read, with any secret in it masked.
    pub fn masked_texts(&self) -> Vec<String> {
        match self {
            Self::Argv(words) => vec![mask::argv(words)],
            Self::Lines(lines) => lines.iter().map(|line| mask::settings(line)).collect(),
        }
    }

    /// Expands the command into one program for each line of [`Self::masked_texts`].
    pub fn expand(&self, env: &Env, remarks: &mut Vec<Remark>) -> Result<Vec<Program>, Diagnostic> {
        let (Self::Argv(elements) | Self::Lines(elements)) = self;
        if elements.iter().any(|element| element.contains('\0')) {
            return Err(Diagnostic::error(
                "the command holds a NUL character, which no process can receive",
            ));
        }
        match self {
            Self::Argv(words) => Ok(vec![Program::Argv(
                words.iter().map(|word| argv::expand(word, env, remarks)).collect(),
            )]),
            Self::Lines(lines) => lines
                .iter()
                .map(|line| shell::expand(line, env, remarks).map(Program::Shell))
                .collect(),
        }
    }
}

impl From<&Remark> for Diagnostic {
    fn from(remark: &Remark) -> Self {
        match remark {
            Remark::Unknown(key) => Self::warning(format!("$({key}) is not set, and stays as text"))
                .help(format!("set it with -e {key}=VALUE, or write $$({key}) to mean the text")),
            Remark::Dropped(key) => Self::warning(format!(
                "$({key}) stands unquoted, so it is split into words, which drops quotes, backslashes or spaces"
            ))
            .help(format!("write \"$({key})\" to pass the value exactly")),
        }
    }
}

/// Whether `$(name)` looks like a reference to a variable rather than a command to substitute.
fn is_upper_case(name: &str) -> bool {
    name.contains(|c: char| c.is_ascii_uppercase())
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || "_-.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(texts: &[&str]) -> Vec<String> {
        texts.iter().map(ToString::to_string).collect()
    }

    fn default_of(entrypoint: &[&str], cmd: &[&str]) -> Command {
        Command::default_of(&ClusterImage {
            entrypoint: strings(entrypoint),
            cmd: strings(cmd),
            ..Default::default()
        })
    }

    #[test]
    fn an_exec_form_entrypoint_takes_cmd_as_its_arguments() {
        assert_eq!(
            default_of(&["./run"], &["-c", "a b"]),
            Command::Argv(strings(&["./run", "-c", "a b"]))
        );
    }

    #[test]
    fn any_other_default_is_shell_lines() {
        let lines = Command::Lines(strings(&["a b", "c"]));
        assert_eq!(default_of(&[], &["a b", "c"]), lines);
        assert_eq!(default_of(&["a b"], &["c"]), lines);
        assert_eq!(default_of(&["/bin/sh", "-c", "a b"], &["/bin/sh", "-c", "c"]), lines);
    }
}
