//! `caulk node wrap`: a helm and a kubectl that point what they apply at the site's registry.
//!
//! A launch finds them first on its PATH, so they also serve the scripts of images that know nothing
//! of caulk.

mod helm;
mod hooks;
mod kubectl;
mod secrets;
mod words;

use std::convert::Infallible;
use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use caulk_base::{Diagnostic, Limits};
use caulk_objects::relocation::{Relocated, Relocation};
use clap::Subcommand;
use nix::unistd::{AccessFlags, access};
use serde::de::DeserializeOwned;

use self::secrets::{Connection, Secrets};
use crate::settings::Settings;

/// Run helm or kubectl so that their Pods pull from the site's registry
#[derive(Subcommand)]
#[command(after_help = "Example:\n  caulk node wrap kubectl -- apply -f shop.yaml")]
pub(crate) enum Wrap {
    /// Run helm with caulk as its post-renderer
    #[command(after_help = "Example:\n  caulk node wrap helm -- install shop ./shop")]
    Helm {
        /// Its arguments
        #[arg(last = true)]
        words: Vec<String>,
    },
    /// Run kubectl on renamed copies of its manifests
    #[command(after_help = "Example:\n  caulk node wrap kubectl -- apply -f shop.yaml")]
    Kubectl {
        /// Its arguments
        #[arg(last = true)]
        words: Vec<String>,
    },
    /// Be helm's post-renderer
    #[command(after_help = "Example:\n  caulk node wrap post-render /tmp/folder")]
    PostRender {
        /// The folder that the wrapper of helm has made
        folder: PathBuf,
    },
    /// Give the cluster's pull Secrets the login in CAULK_REGISTRY_AUTH
    #[command(after_help = "Example:\n  caulk node wrap update-secrets")]
    UpdateSecrets,
    /// Delete the cluster's pull Secrets
    #[command(after_help = "Example:\n  caulk node wrap remove-secrets")]
    RemoveSecrets,
}

/// The copy of caulk that a run has put on the host, with the settings beside it.
struct Wrapper {
    caulk: PathBuf,
    relocation: Relocation,
    limits: Limits,
}

impl Wrap {
    pub(super) fn run(self, settings: &Settings) -> Result<ExitCode, Diagnostic> {
        let caulk = env::current_exe().map_err(Diagnostic::from_io)?;
        let relocation = read_json(&caulk.with_file_name(Relocation::FILE)).map_err(|error| {
            error.help("only a launch on an existing cluster runs this command")
        })?;
        let wrapper = Wrapper { caulk, relocation, limits: settings.limits };
        let everywhere = Connection::default();
        // Without kubectl, no launch has made a Secret.
        let secrets =
            Secrets::of(&wrapper, &everywhere).filter(|_| wrapper.real("kubectl").is_ok());
        match self {
            Self::Helm { words } => return helm::run(&wrapper, &words),
            Self::Kubectl { words } => return kubectl::run(&wrapper, &words),
            Self::PostRender { folder } => helm::post_render(&wrapper, &folder),
            Self::UpdateSecrets => secrets.map_or(Ok(()), |it| it.update_all()),
            Self::RemoveSecrets => secrets.map_or(Ok(()), |it| it.remove_all()),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Wrapper {
    /// Only what follows the wrappers on the PATH counts, or two runs' wrappers would call each other.
    fn real(&self, name: &str) -> Result<PathBuf, Diagnostic> {
        let own = self.caulk.with_file_name("bin");
        let folders: Vec<PathBuf> =
            env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let is_own = |folder: &PathBuf| folder.canonicalize().is_ok_and(|it| it == own);
        let start = folders.iter().position(is_own).unwrap_or(0);
        let others = folders[start..].iter().filter(|folder| !is_own(folder));
        others
            .map(|folder| folder.join(name))
            .find(|file| file.is_file() && access(file, AccessFlags::X_OK).is_ok())
            .ok_or_else(|| {
                Diagnostic::error(format!("{name}: command not found")).help(
                    "install it on the host's PATH, or list an image that does before the app's",
                )
            })
    }

    /// Becomes the real program. It keeps its bare name, by which its plugins call the wrapper.
    fn pass_on(&self, name: &str, words: &[String]) -> Result<Infallible, Diagnostic> {
        let error = std::process::Command::new(self.real(name)?).arg0(name).args(words).exec();
        Err(Diagnostic::from_io(error).context(name))
    }

    fn relocate(&self, manifests: &str) -> Result<Relocated, Diagnostic> {
        self.relocation.apply(manifests, &self.limits)
    }
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T, Diagnostic> {
    let bytes = fs_err::read(file).map_err(Diagnostic::from_io)?;
    serde_json::from_slice(&bytes)
        .map_err(|error| Diagnostic::error(error.to_string()).context(file.display()))
}

/// What the program printed, or else what it said of its failure.
fn output_of(program: &duct::Expression) -> Result<String, Diagnostic> {
    let captured = program.stdout_capture().stderr_capture().unchecked();
    let output = captured.run().map_err(Diagnostic::from_io)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(Diagnostic::error(String::from_utf8_lossy(&output.stderr).trim()))
}
