//! `helmfile build`.

use caulk_helmfile::Order;
use caulk_helmfile::run::Hooks;
use clap::Args;

use super::Frame;
use crate::{Outcome, terminal};

/// Print each state file as it is once merged and rendered
#[derive(Args)]
#[command(after_help = "Example:\n  caulk helmfile build -e production")]
pub(super) struct Build {
    /// Put what each release's values files hold in place of their names
    #[arg(long)]
    embed_values: bool,
}

impl Build {
    pub(super) fn run(self, frame: &Frame) -> Outcome {
        frame.finish(frame.helmfile.visit(Order::Forward, &mut |state| {
            Hooks { state, console: frame }.once_prepared("build", || {
                let (document, has_releases) = state.build(self.embed_values)?;
                terminal::print(document).map(|()| has_releases)
            })
        })?)
    }
}
