//! The top of the command line. Each group of commands defines its own arguments.

use std::fmt::Display;
use std::io::{self, Write};
use std::{env, process};

use caulk_engine::Stream;
use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use crate::{
    bundle, cluster, helmfile, images, kustomize, node, registry, sealos_and_sealer, terminal,
    tools,
};

/// Install Kubernetes clusters and their applications over SSH, with no internet
#[derive(Parser)]
#[command(name = "caulk", version, max_term_width = 100)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,

    /// First say which caulk, folders and default registry are in use
    #[arg(short, long, global = true, help_heading = "Diagnosis")]
    pub(crate) debug: bool,
}

impl Arguments {
    /// Reads the command line, or ends the program with its help or a usage error.
    pub(crate) fn of_process() -> Self {
        let words = sealos_and_sealer::translate(env::args_os().collect());
        Self::try_parse_from(&words)
            .unwrap_or_else(|stop| exit(&sealos_and_sealer::advise(stop, &words)))
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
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
