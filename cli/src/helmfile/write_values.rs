//! `helmfile write-values`.

use std::io::{self, Write};
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_helmfile::run::Hooks;
use caulk_helmfile::{Order, Release, State};
use clap::Args;
use fs_err::os::unix::fs::OpenOptionsExt;

use super::Frame;
use crate::Outcome;

const NAME: &str = "write-values";

/// Write each release's merged values to a file
#[derive(Args)]
#[command(
    after_help = "Example:\n  caulk helmfile write-values --output-file-template 'out/{{ .Release.Name }}.yaml'"
)]
pub(super) struct WriteValues {
    /// The path of each file [default: {{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}/{{ .Release.Name }}.yaml]
    #[arg(long, value_name = "TEMPLATE")]
    output_file_template: Option<String>,

    /// A values file to lay over each release's own
    #[arg(long, value_name = "FILE")]
    values: Vec<String>,

    /// Accepted, and without effect, as in helmfile
    #[arg(long, hide = true)]
    set: Vec<String>,

    /// Accepted, and without effect: no helm is run
    #[arg(long, hide = true)]
    concurrency: Option<usize>,
}

impl WriteValues {
    pub(super) fn run(self, frame: &Frame) -> Outcome {
        let helmfile = &frame.helmfile;
        if !self.set.is_empty() {
            let warning =
                Diagnostic::warning("--set has no effect on write-values, as in helmfile");
            helmfile.report(warning.help("put the values in a file, and give it with --values"));
        }
        frame.finish(helmfile.visit(Order::Forward, &mut |state| {
            let (hooks, releases) = (Hooks { state, console: frame }, state.selected()?);
            hooks.around(NAME, || {
                for release in releases.iter().filter(|release| release.is_installed()) {
                    self.write_for(release, state, frame)?;
                    hooks.clean_up(release, NAME);
                }
                Ok(!releases.is_empty())
            })
        })?)
    }

    fn write_for(&self, release: &Release, state: &State, frame: &Frame) -> Result<(), Diagnostic> {
        let values = state.merged_values(release, &self.values)?;
        let template = self.output_file_template.as_deref().unwrap_or_default();
        let path = state.values_path(release, template)?;
        frame.say(&format!("Writing values file {}", frame.helmfile.layers().name(&path)));
        let is_private = frame.helmfile.secrets().mask().finds(&values);
        write(&path, &values, is_private).map_err(Diagnostic::from_io)
    }
}

/// In place, since the path may be `/dev/stdout`.
fn write(path: &Path, text: &str, is_private: bool) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs_err::create_dir_all)?;
    let mut options = fs_err::OpenOptions::new();
    options.write(true).create(true).truncate(true).mode(if is_private { 0o600 } else { 0o644 });
    options.open(path)?.write_all(text.as_bytes())
}
