//! `kustomize build`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use caulk_base::Diagnostic;
use caulk_base::output::{self, Content};
use caulk_kustomize::{Disk, Kustomizer, Output};
use clap::Args;

use super::options::BuildFlags;
use crate::settings::Settings;
use crate::{Outcome, terminal};

#[derive(Args)]
#[command(
    about = "Print the objects of a kustomization",
    after_help = "Examples:\n  caulk kustomize build overlays/site\n  \
                  caulk kustomize build 'https://git.example/team/app//deploy?ref=v2' -o app.yaml"
)]
pub(super) struct Build {
    /// The folder that holds the kustomization, here or in a git repository
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// Write to this file or, if it is a folder, to a file in it for each object
    #[arg(short, long, value_name = "PATH")]
    output: Option<String>,

    #[command(flatten)]
    flags: BuildFlags,
}

impl Build {
    pub(super) fn with_no_flags(folder: PathBuf) -> Self {
        Self { folder, output: None, flags: BuildFlags::default() }
    }

    pub(super) fn run(self, settings: &Settings) -> Outcome {
        let built = Kustomizer::new(self.flags.options(settings)?).build(&Disk, &self.folder)?;
        built.warnings.iter().for_each(terminal::report);
        match self.output.as_deref().filter(|path| !path.is_empty()).map(Path::new) {
            Some(folder) if folder.is_dir() => write_each(&built, folder)?,
            Some(file) => output::write(file, built.to_yaml().as_bytes(), Content::Plain)?,
            None => print(&built)?,
        }
        // The process is about to end, which frees the objects faster.
        std::mem::forget(built);
        Ok(ExitCode::SUCCESS)
    }
}

/// In batches, since fresh memory for the whole text would cost more than the writes do.
fn print(built: &Output) -> Result<(), Diagnostic> {
    const BATCH_BYTES: usize = 32 << 10;
    let mut batch = String::new();
    for piece in built.yaml_pieces() {
        if batch.len() + piece.len() <= BATCH_BYTES {
            batch += &piece;
        } else {
            terminal::print(std::mem::replace(&mut batch, piece))?;
        }
    }
    terminal::print(batch)
}

fn write_each(built: &Output, folder: &Path) -> Result<(), Diagnostic> {
    let paths: Vec<PathBuf> = built.file_names()?.iter().map(|name| folder.join(name)).collect();
    paths.iter().try_for_each(|path| output::refuse_input(path))?;
    paths.iter().zip(&built.objects).try_for_each(|(path, object)| {
        output::write(path, object.to_yaml().as_bytes(), Content::Plain)
    })
}
