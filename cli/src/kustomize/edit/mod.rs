//! `kustomize edit`.

mod add;
mod flags;
mod remove;
mod set;

use std::path::Path;
use std::process::ExitCode;

use caulk_kustomize::edit::Editor;
use caulk_kustomize::{Disk, builtin_plugins};
use clap::Subcommand;

use super::options::BuildFlags;
use crate::settings::Settings;
use crate::{Outcome, terminal};

#[derive(Subcommand)]
pub(super) enum Edit {
    /// Add to a field
    #[command(subcommand)]
    Add(Box<add::Add>),
    /// Set a field
    #[command(subcommand)]
    Set(set::Set),
    /// Remove from a field
    #[command(subcommand)]
    Remove(Box<remove::Remove>),
    /// Rewrite deprecated fields, wherever that leaves the build as it is
    #[command(after_help = "Example:\n  caulk kustomize edit fix --vars")]
    Fix {
        /// Turn vars into replacements too
        #[arg(long)]
        vars: bool,
    },
    /// List the kinds that `apiVersion: builtin` may have
    #[command(after_help = "Example:\n  caulk kustomize edit alpha-list-builtin-plugin")]
    AlphaListBuiltinPlugin,
}

impl Edit {
    pub(super) fn run(self, settings: &Settings) -> Outcome {
        let options = BuildFlags::default().options(settings)?;
        let change = |change: &dyn Fn(&mut Editor<'_>) -> Result<(), caulk_base::Diagnostic>| {
            let mut editor = Editor::open(&Disk, Path::new("."), &options)?;
            change(&mut editor)?;
            editor.save().map(|notes| notes.iter().for_each(terminal::report))
        };
        match self {
            Self::Add(add) => change(&|editor| add.apply(editor)),
            Self::Set(set) => change(&|editor| set.apply(editor)),
            Self::Remove(remove) => change(&|editor| remove.apply(editor)),
            Self::Fix { vars } => change(&|editor| editor.fix(vars)),
            Self::AlphaListBuiltinPlugin => {
                let list: String = builtin_plugins().map(|kind| format!(" * {kind}\n")).collect();
                terminal::print(format!("Builtin plugins:\n\n{list}"))
            }
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The end of the help of `edit WORDS`.
fn example(words: &str) -> String {
    format!("Example:\n  caulk kustomize edit {words}")
}
