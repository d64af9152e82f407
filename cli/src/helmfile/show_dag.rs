//! `helmfile show-dag`.

use caulk_helmfile::run::Hooks;
use caulk_helmfile::{Order, Release};
use clap::Args;

use super::{Frame, output};
use crate::{Outcome, terminal};

/// Print the groups in which the releases go, and what each needs
#[derive(Args)]
#[command(after_help = "Example:\n  caulk helmfile show-dag -e production")]
pub(super) struct ShowDag {}

impl ShowDag {
    pub(super) fn run(self, frame: &Frame) -> Outcome {
        frame.finish(frame.helmfile.visit(Order::Forward, &mut |state| {
            Hooks { state, console: frame }.once_prepared("show-dag", || {
                let waves = state.shown_waves()?;
                let rows = waves.iter().zip(1_usize..).flat_map(|(wave, group)| {
                    let row = move |it: &Release| [group.to_string(), it.id(), it.needs.join(", ")];
                    wave.iter().map(row)
                });
                terminal::print(output::table(["GROUP", "RELEASE", "DEPENDENCIES"], rows, " "))?;
                Ok(!waves.is_empty())
            })
        })?)
    }
}
