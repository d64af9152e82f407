//! Options that choose the Kubernetes of a cluster with no hosts.

use std::fs;
use std::path::{self, Path, PathBuf};

use caulk_base::{Diagnostic, atomic};
use caulk_engine::Context;
use caulk_image::Digest;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::settings::Settings;

#[derive(Args, Default)]
pub(crate) struct KubeconfigChoice {
    /// The kubeconfig of a cluster with no hosts [default: $KUBECONFIG, or else ~/.kube/config]
    #[arg(long, value_name = "FILE", help_heading = "Kubernetes by kubeconfig")]
    kubeconfig: Option<PathBuf>,

    /// The context to use in it [default: its current one]
    #[arg(long, value_name = "NAME", help_heading = "Kubernetes by kubeconfig")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    context: Option<String>,
}

impl KubeconfigChoice {
    /// The engine's context, in which every line gets the choice as `KUBECONFIG`.
    pub(crate) fn context(&self, settings: &Settings) -> Result<Context, Diagnostic> {
        let mut context = crate::cluster::context(settings)?;
        context.is_kubeconfig_chosen = self.kubeconfig.is_some() || self.context.is_some();
        for (_, files) in context.local_env.iter_mut().filter(|(key, _)| key == "KUBECONFIG") {
            if let Some(file) = &self.kubeconfig {
                *files = listable(file).map_err(|error| error.context("--kubeconfig"))?;
            }
            // The first file that names a current context wins, and the user's own stays as it is.
            if let Some(name) = &self.context {
                *files = format!("{}:{files}", listable(&choosing(name, settings)?)?);
            }
        }
        Ok(context)
    }
}

/// A kubeconfig that only names the current context. It stays, since a line may outlive caulk.
fn choosing(context: &str, settings: &Settings) -> Result<PathBuf, Diagnostic> {
    let folder = settings.clusters()?.with_file_name("contexts");
    let file = folder.join(Digest::of(context.as_bytes()).hex());
    let text =
        serde_json::json!({"apiVersion": "v1", "kind": "Config", "current-context": context});
    fs::create_dir_all(&folder)
        .and_then(|()| atomic::write(&file, text.to_string().as_bytes(), 0o600))
        .map_err(|error| Diagnostic::error(format!("cannot write {}: {error}", file.display())))?;
    Ok(file)
}

/// kubectl passes over a file in `KUBECONFIG` that is missing, and lines run in other folders.
fn listable(file: &Path) -> Result<String, Diagnostic> {
    let cannot = |why: String| Diagnostic::error(format!("cannot use {}: {why}", file.display()));
    let absolute = path::absolute(file).map_err(|error| cannot(error.to_string()))?;
    if !fs::metadata(&absolute).map_err(|error| cannot(error.to_string()))?.is_file() {
        return Err(cannot("it is not a plain file".to_owned()));
    }
    let text = absolute.to_str().filter(|text| !text.contains(':')).map(str::to_owned);
    text.ok_or_else(|| {
        cannot("KUBECONFIG cannot hold its path".to_owned())
            .help("give it a path that is UTF-8 and has no `:`")
    })
}
