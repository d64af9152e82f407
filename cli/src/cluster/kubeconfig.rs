//! `caulk kubeconfig`.

use std::path::PathBuf;

use caulk_base::Diagnostics;
use caulk_base::output::{self, Content};
use caulk_engine::kubernetes::kubeconfig;
use clap::Args;

use super::options::{Which, private_file};
use crate::settings::Settings;
use crate::terminal::{self, Console};

/// Print the administrator's kubeconfig, from any master that answers
#[derive(Args)]
#[command(after_help = "Examples:
  caulk kubeconfig -o ~/.kube/edge
  caulk kubeconfig --server https://api.example.com:6443")]
pub(crate) struct Kubeconfig {
    #[command(flatten)]
    which: Which,

    /// Where kubectl is to reach the API [default: that master]
    #[arg(long, value_name = "URL")]
    server: Option<String>,

    /// Write it to this file; a new one gets mode 0600
    #[arg(short, long, value_name = "FILE", value_parser = private_file)]
    output: Option<PathBuf>,
}

impl Kubeconfig {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = super::context(settings)?;
        let text =
            kubeconfig(&self.which.look_at(&context)?, self.server.as_deref(), &Console::new())?;
        Ok(match &self.output {
            Some(path) => output::write(path, text.as_bytes(), Content::Secret),
            None => terminal::print(text),
        }?)
    }
}
