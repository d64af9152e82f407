//! The top of the command line. Each group of commands defines its own arguments.

use clap::{Parser, Subcommand};

use crate::{images, tools};

/// Install Kubernetes clusters and their applications over SSH, with no internet
#[derive(Parser)]
#[command(name = "caulk", version, max_term_width = 100)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Images(images::Command),
    #[command(flatten)]
    Tools(tools::Command),
}
