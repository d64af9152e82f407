//! `caulk helmfile`, with the commands and flags of helmfile.

mod build;
mod cache;
mod frame;
mod globals;
mod list;
mod output;
mod print_env;
mod releases;
mod show_dag;
mod write_values;

use std::process::ExitCode;

use caulk_base::Diagnostic;
use caulk_helmfile::HELMFILE_VERSION;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, Parser, Subcommand};

use self::frame::Frame;
use self::globals::Globals;
use crate::settings::{self, Settings};
use crate::stand_in::Invocation;
use crate::{Outcome, args, terminal};

/// Deploy sets of Helm releases, as helmfile does
#[derive(Parser)]
#[command(name = "helmfile")]
pub(crate) struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,

    /// Print the release of helmfile that caulk behaves as
    #[arg(short = 'v', long = "version")]
    wants_version: bool,

    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Verb {
    Build(build::Build),
    List(list::List),
    WriteValues(write_values::WriteValues),
    PrintEnv(print_env::PrintEnv),
    ShowDag(show_dag::ShowDag),
    #[command(flatten)]
    Releases(Box<releases::Verb>),
    /// List or remove the remote files that caulk has fetched
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Print the release of helmfile that caulk behaves as
    #[command(after_help = "Example:\n  caulk helmfile version -o short")]
    Version {
        /// Print only the number
        #[arg(short, long, value_parser = ["short"])]
        output: Option<String>,
    },
    /// Print a completion script for caulk when it is linked as `helmfile`
    #[command(after_help = "Example:\n  caulk helmfile completion bash")]
    Completion {
        shell: clap_complete::Shell,
    },
    #[command(external_subcommand)]
    Other(Vec<String>),
}

/// helmfile's commands that caulk does not have, and what to do instead.
const LACKING: [(&str, &str); 4] = [
    (
        "create",
        "write helmfile.yaml, with a list of `releases` that each have a `name` and a `chart`",
    ),
    ("doctor", "read the changes with `diff`; caulk sends them to no language model"),
    ("init", "install helm; caulk needs none of its plugins"),
    ("unittest", "run `helm unittest` with the files of `write-values`"),
];

/// helmfile's exit code for wrong usage. With `--detailed-exitcode`, 2 means that there are changes.
const WRONG_USAGE: u8 = 3;

/// The words after a command that are no flag and no flag's value.
const STRAY: &str = "stray";

pub(crate) fn main(mut invocation: Invocation) -> Outcome {
    settings::avoid_huge_pages();
    let command = Command::command();
    invocation.put_subcommands_first(&command);
    let (command, matches) = (invocation.try_parse::<Command>(taking_stray_words(command)))
        .unwrap_or_else(|stop| args::exit_with(&stop, WRONG_USAGE.into()));
    if let Some((name, word)) = first_stray_word(&matches) {
        let stray =
            |what| Diagnostic::error(format!("`{name}` takes no argument, so `{word}` {what}"));
        let help =
            "choose a file with --file, an environment with -e, and a release with -l name=NAME";
        // Whoever writes `destroy web` does not mean every release.
        if name == "destroy" {
            return wrong_usage(&stray("is refused").help(help));
        }
        terminal::report(&stray("has no effect").help(help).into_warning());
    }
    command.run(&Settings::from_environment()?)
}

/// helmfile passes over arguments, so scripts have some, as in `helmfile list .`.
fn taking_stray_words(command: clap::Command) -> clap::Command {
    if command.has_subcommands() {
        command.mut_subcommands(taking_stray_words)
    } else if command.get_positionals().next().is_none() {
        command.arg(Arg::new(STRAY).action(ArgAction::Append).hide(true))
    } else {
        command
    }
}

/// The first such word, after the name of its command.
fn first_stray_word(matches: &ArgMatches) -> Option<(&str, &String)> {
    let (name, inner) = matches.subcommand()?;
    let word = inner.try_get_one::<String>(STRAY).ok().flatten();
    word.map(|word| (name, word)).or_else(|| first_stray_word(inner))
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        let frame = || Frame::new(self.globals, settings);
        match self.verb {
            Some(Verb::Build(build)) => build.run(&frame()?),
            Some(Verb::List(list)) => list.run(&frame()?),
            Some(Verb::WriteValues(write)) => write.run(&frame()?),
            Some(Verb::PrintEnv(print)) => print.run(&frame()?),
            Some(Verb::ShowDag(show)) => show.run(&frame()?),
            Some(Verb::Cache(cache)) => cache.run(settings),
            Some(Verb::Releases(verb)) => verb.run(&frame()?),
            Some(Verb::Version { output: Some(_) }) => print(format!("v{HELMFILE_VERSION}\n")),
            None if !self.wants_version => print(Self::command().render_help().to_string()),
            None | Some(Verb::Version { .. }) => {
                print(format!("helmfile version v{HELMFILE_VERSION}\n"))
            }
            Some(Verb::Completion { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "helmfile", &mut script);
                print(script)
            }
            Some(Verb::Other(words)) => refuse(words.first().map_or("", String::as_str)),
        }
    }
}

fn print(data: impl AsRef<[u8]>) -> Outcome {
    terminal::print(data)?;
    Ok(ExitCode::SUCCESS)
}

fn refuse(name: &str) -> Outcome {
    if let Some((_, instead)) = LACKING.iter().find(|(lacking, _)| *lacking == name) {
        let error = Diagnostic::error(format!("caulk does not have helmfile's `{name}`"));
        return Err(error.help(*instead).into());
    }
    let command = Command::command();
    let help =
        caulk_base::did_you_mean(name, command.get_subcommands().map(clap::Command::get_name));
    wrong_usage(&Diagnostic::error(format!("unknown command `{name}`")).help(help))
}

fn wrong_usage(error: &Diagnostic) -> Outcome {
    terminal::report(error);
    Ok(WRONG_USAGE.into())
}
