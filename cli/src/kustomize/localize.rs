//! `kustomize localize`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::options::BuildFlags;
use crate::settings::Settings;
use crate::{Outcome, terminal};

/// Copy a kustomization with every file that it needs, the remote ones too
#[derive(Args)]
#[command(after_help = "Example:\n  caulk kustomize localize overlays/site offline --scope .")]
pub(super) struct Localize {
    /// The kustomization's folder, here or in a git repository at a ref
    #[arg(default_value = ".")]
    target: PathBuf,

    /// The new folder [default: localized-TARGET]
    destination: Option<PathBuf>,

    /// The folder that holds all the local files it needs [default: the target]
    #[arg(long, value_name = "FOLDER")]
    scope: Option<PathBuf>,

    /// Do not check that the copy builds to the same text
    #[arg(long)]
    no_verify: bool,
}

impl Localize {
    pub(super) fn run(self, settings: &Settings) -> Outcome {
        let Self { target, destination, scope, no_verify } = self;
        let job = caulk_kustomize::Localize { target, scope, destination, verify: !no_verify };
        let copy = job.run(&BuildFlags::default().options(settings)?)?;
        let verified = if no_verify { "" } else { ", which builds the same" };
        terminal::say(&format!("copied to {}{verified}", copy.display()));
        Ok(ExitCode::SUCCESS)
    }
}
