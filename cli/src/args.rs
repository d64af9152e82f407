//! The top of the command line. Each group of commands defines its own arguments.

use std::fmt::Display;
use std::io::{self, Write};
use std::{env, process};

use caulk_engine::Stream;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::terminal::{Format, Verbosity};
use crate::{
    bundle, cluster, helmfile, images, init, kustomize, node, registry, sealos_and_sealer,
    terminal, tools,
};

/// These commands take the flags of the tools that they stand in for, and so none of caulk's.
const WITH_OTHER_FLAGS: [&str; 3] = ["kustomize", "helmfile", "node"];

/// Install Kubernetes clusters and their applications over SSH, with no internet
#[derive(Parser)]
#[command(name = "caulk", version, max_term_width = 100, mut_subcommands = with_common_flags)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,

    /// Say what caulk itself does, and which folders and default registry it uses
    #[arg(short, long, global = true, help_heading = "Output")]
    pub(crate) debug: bool,

    /// Print errors and warnings as text, or as json with their codes [default: json with -o json]
    #[arg(long, global = true, help_heading = "Output", value_enum, value_name = "FORMAT")]
    #[arg(env = "CAULK_ERROR_FORMAT", hide_env = true, hide_possible_values = true)]
    pub(crate) error_format: Option<Format>,

    #[arg(skip)]
    pub(crate) verbosity: Verbosity,
}

impl Arguments {
    /// Reads the command line, or ends the program with its help or a usage error.
    pub(crate) fn of_process() -> Self {
        let words = sealos_and_sealer::translate(env::args_os().collect());
        let matches = Self::command().try_get_matches_from(&words);
        matches
            .and_then(|matches| Self::of(&matches))
            .unwrap_or_else(|stop| exit(&sealos_and_sealer::advise(stop, &words)))
    }

    fn of(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut arguments = Self::from_arg_matches(matches)?;
        if matches.subcommand_name().is_some_and(|name| WITH_OTHER_FLAGS.contains(&name)) {
            return Ok(arguments);
        }
        let mut own = matches;
        while let Some((_, below)) = own.subcommand() {
            own = below;
        }
        let is_given = |flag| matches!(own.try_get_one(flag), Ok(Some(&true)));
        if is_given("quiet") {
            arguments.verbosity = Verbosity::Quiet;
        } else if is_given("verbose") {
            arguments.verbosity = Verbosity::Verbose;
        }
        let mut output = own.try_get_raw("output").ok().flatten().into_iter().flatten();
        if output.any(|format| format == "json") {
            arguments.error_format.get_or_insert(Format::Json);
        }
        Ok(arguments)
    }
}

/// Gives every command `-q`, and every command on a cluster `-v`, so that none can lack them or
/// give them another meaning.
fn with_common_flags(command: clap::Command) -> clap::Command {
    if WITH_OTHER_FLAGS.contains(&command.get_name()) {
        return command;
    }
    if command.has_subcommands() {
        return command.mut_subcommands(with_common_flags);
    }
    let has = |id: &str| command.get_arguments().any(|argument| argument.get_id() == id);
    let flag = |name: &'static str, short| {
        Arg::new(name).short(short).long(name).action(ArgAction::SetTrue).help_heading("Output")
    };
    let quiet = flag("quiet", 'q').help("Print only the result, warnings and errors");
    let verbose = flag("verbose", 'v')
        .help("Show every command, file and variable of a plan, and all the output of a run")
        .conflicts_with("quiet");
    let flags = [(!has("quiet")).then_some(quiet), has("cluster").then_some(verbose)];
    command.args(flags.into_iter().flatten())
}

#[derive(Subcommand)]
pub(crate) enum Command {
    Init(init::Init),
    #[command(flatten)]
    Cluster(cluster::Command),
    #[command(flatten)]
    Images(images::Command),
    #[command(flatten)]
    Registry(Box<registry::Command>),
    /// Carry a cluster's Clusterfile, images and caulk to a site as one file
    #[command(
        subcommand,
        after_help = "Example:\n  caulk bundle create -f Clusterfile -o site.tar"
    )]
    Bundle(bundle::Command),
    Inventory(bundle::Inventory),
    Kustomize(kustomize::Command),
    Helmfile(Box<helmfile::Command>),
    /// What caulk runs on a cluster's nodes
    #[command(subcommand, hide = true)]
    Node(node::Command),
    #[command(flatten)]
    Tools(tools::Command),
}

/// Prints the help, the version or a usage error, and exits. clap's own `exit` ignores a failed
/// write.
pub(crate) fn exit(stop: &clap::Error) -> ! {
    exit_with(stop, stop.exit_code())
}

/// Like [`exit`], for a tool that has its own status for wrong usage.
pub(crate) fn exit_with(stop: &clap::Error, wrong_usage: i32) -> ! {
    let printed = stop.print().and_then(|()| io::stdout().flush());
    match terminal::check(Stream::Out, printed) {
        Err(error) if !stop.use_stderr() => {
            terminal::report(&error);
            process::exit(1)
        }
        _ => process::exit(if stop.use_stderr() { wrong_usage } else { 0 }),
    }
}

/// Exits as clap does for a usage error, for one that clap cannot detect itself.
pub(crate) fn misuse(message: impl Display) -> ! {
    let message = terminal::printable(&format!("{message}\n")).into_owned();
    clap::Error::raw(ErrorKind::ValueValidation, message).exit()
}
