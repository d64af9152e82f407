//! The tools that caulk stands in for, as `caulk NAME` or when it is linked or copied as `NAME`.
//!
//! Scripts run these once for each folder, so they start without the rest of the command line.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, value_parser};

use crate::{Outcome, args, helmfile, kustomize};

type Main = fn(Invocation) -> Outcome;

const TOOLS: &[(&str, Main)] = &[("helmfile", helmfile::main), ("kustomize", kustomize::main)];

/// Runs the tool that the command line names, if it names one.
pub(crate) fn run() -> Option<Outcome> {
    let mut words = env::args_os();
    let program = words.next()?;
    let named = |name: &OsStr| TOOLS.iter().find(|(tool, _)| name == *tool);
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

    /// The only word, if there is just one and it is no flag.
    pub(crate) fn lone_operand(&self) -> Option<&OsStr> {
        let [word] = self.words.as_slice() else { return None };
        word.as_encoded_bytes().first().filter(|&&first| first != b'-').and(Some(word))
    }

    /// Moves the subcommands to the front. Go's programs take a subcommand's flags before it too, and
    /// clap would lose the earlier values of a repeated flag that stands on both sides.
    pub(crate) fn put_subcommands_first(&mut self, top: &Command) {
        let mut command = top;
        let mut front = 0;
        let mut flag = None::<String>;
        for position in 0..self.words.len() {
            let word = self.words[position].to_string_lossy().into_owned();
            let named = command.find_subcommand(&word);
            let is_value = flag.take().is_some_and(|flag| {
                takes_value(top, &flag) || takes_value_below(named.unwrap_or(command), &flag)
            });
            if is_value {
                continue;
            } else if word == "--" || !command.has_subcommands() {
                return;
            } else if word.starts_with('-') {
                flag = Some(word);
                continue;
            }
            self.words[front..=position].rotate_right(1);
            let Some(named) = named else { return };
            (command, front) = (named, front + 1);
        }
    }

    /// Reads the words as `command`, or ends the program with its help or a usage error.
    pub(crate) fn parse<T: FromArgMatches>(self, command: Command) -> T {
        self.try_parse(command).unwrap_or_else(|stop| args::exit(&stop)).0
    }

    /// Also returns the matches, for arguments that `T` does not have.
    pub(crate) fn try_parse<T: FromArgMatches>(
        self,
        command: Command,
    ) -> Result<(T, ArgMatches), clap::Error> {
        let command = with_go_flags(command).bin_name(self.name).no_binary_name(true);
        let command = command.args_override_self(true).max_term_width(100);
        let matches = command.try_get_matches_from(self.words)?;
        Ok((T::from_arg_matches(&matches)?, matches))
    }
}

/// Whether the word after `flag` is its value. Of short flags in one word, that is the last one's.
fn takes_value(command: &Command, flag: &str) -> bool {
    let is_valued = |it: &&Arg| it.get_action().takes_values() && !it.is_require_equals_set();
    let valued = || command.get_arguments().filter(is_valued);
    match flag.strip_prefix("--") {
        Some(long) => valued().any(|it| it.get_long() == Some(long)),
        None => {
            let first = flag.find(|short| valued().any(|it| it.get_short() == Some(short)));
            first.is_some_and(|at| at + 1 == flag.len())
        }
    }
}

fn takes_value_below(command: &Command, flag: &str) -> bool {
    takes_value(command, flag) || command.get_subcommands().any(|it| takes_value_below(it, flag))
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
