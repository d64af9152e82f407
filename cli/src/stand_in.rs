//! The tools that caulk stands in for, as `caulk NAME` or when it is linked or copied as `NAME`.
//!
//! Scripts run these once for each folder, so they start without the rest of the command line.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use clap::{ArgAction, Command, FromArgMatches, value_parser};

use crate::{Outcome, args, helmfile, kustomize};

type Main = fn(Invocation) -> Outcome;

const TOOLS: &[(&str, Main)] = &[("helmfile", helmfile::main), ("kustomize", kustomize::main)];

/// Runs the tool that the command line names, if it names one.
pub(crate) fn run() -> Option<Outcome> {
    let mut words = env::args_os();
    let program = words.next()?;
    let named = |name: &std::ffi::OsStr| TOOLS.iter().find(|(tool, _)| name == *tool);
    let (name, main) = match Path::new(&program).file_name().and_then(named) {
        Some((tool, main)) => ((*tool).to_owned(), main),
        None => named(&words.next()?).map(|(tool, main)| (format!("caulk {tool}"), main))?,
    };
    Some(main(Invocation { name, words: words.collect() }))
}

pub(crate) struct Invocation {
    /// What was typed before `words`, for usage lines.
    name: String,
    words: Vec<OsString>,
}

impl Invocation {
    /// Consumes the next word if it is `subcommand`, and returns whether it was.
    pub(crate) fn enter(&mut self, subcommand: &str) -> bool {
        let is_next = self.words.first().is_some_and(|word| word == subcommand);
        if is_next {
            self.words.remove(0);
            self.name = format!("{} {subcommand}", self.name);
        }
        is_next
    }

    /// Moves the subcommand to the front. Otherwise a repeated flag that stands on both sides of it
    /// would lose the values before it.
    pub(crate) fn put_subcommand_first(&mut self, command: &Command) {
        let takes_value = |word: &str| {
            let mut flags = command.get_arguments().filter(|flag| flag.get_action().takes_values());
            flags.any(|flag| match word.strip_prefix("--") {
                Some(long) => flag.get_long() == Some(long),
                None => word.len() == 2 && flag.get_short() == word.chars().last(),
            })
        };
        let mut position = 0;
        while let Some(word) = self.words.get(position).map(|word| word.to_string_lossy()) {
            if !word.starts_with('-') {
                return self.words[..=position].rotate_right(1);
            }
            position += 1 + usize::from(takes_value(&word));
        }
    }

    /// Reads the words as `command`, or ends the program with its help or a usage error.
    pub(crate) fn parse<T: FromArgMatches>(self, command: Command) -> T {
        let command = with_go_flags(command).bin_name(self.name).no_binary_name(true);
        let command = command.args_override_self(true).max_term_width(100);
        let mut matches =
            command.try_get_matches_from(self.words).unwrap_or_else(|stop| args::exit(&stop));
        T::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit())
    }
}

/// Lets each switch also be written `--name=true` or `--name=false`, as in the original Go
/// programs.
fn with_go_flags(command: Command) -> Command {
    command.mut_subcommands(with_go_flags).mut_args(|argument| match argument.get_action() {
        ArgAction::SetTrue => argument
            .action(ArgAction::Set)
            .value_parser(value_parser!(bool))
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_value("false")
            .default_missing_value("true")
            .hide_default_value(true)
            .hide_possible_values(true),
        _ => argument,
    })
}
