//! `helmfile write-values`.

use std::path::PathBuf;

use caulk_base::Diagnostic;
use caulk_base::output::{self, Content};
use caulk_helmfile::run::Hooks;
use caulk_helmfile::{Order, Release, State};
use clap::Args;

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
        // Files are written last, when all inputs are known, so that none of those is overwritten.
        let mut pending = Vec::new();
        let matched = helmfile.visit(Order::Forward, &mut |state| {
            let hooks = Hooks { state, console: frame };
            let releases = state.selected()?;
            hooks.around(NAME, || {
                let installed = || releases.iter().filter(|release| release.is_installed());
                for release in installed() {
                    pending.push(self.file_for(release, state, frame)?);
                }
                // A hook may use the files.
                if !state.spec.hooks.is_empty() || installed().any(|it| !it.hooks.is_empty()) {
                    write_all(std::mem::take(&mut pending), frame)?;
                }
                installed().for_each(|release| hooks.clean_up(release, NAME));
                Ok(!releases.is_empty())
            })
        })?;
        write_all(pending, frame)?;
        frame.finish(matched)
    }

    fn file_for(
        &self,
        release: &Release,
        state: &State,
        frame: &Frame,
    ) -> Result<ValuesFile, Diagnostic> {
        let text = state.merged_values(release, &self.values)?;
        let template = self.output_file_template.as_deref().unwrap_or_default();
        let is_secret = frame.helmfile.secrets().mask().finds(&text);
        let content = if is_secret { Content::Secret } else { Content::Plain };
        Ok(ValuesFile { path: state.values_path(release, template)?, text, content })
    }
}

struct ValuesFile {
    path: PathBuf,
    text: String,
    content: Content,
}

fn write_all(files: Vec<ValuesFile>, frame: &Frame) -> Result<(), Diagnostic> {
    files.iter().try_for_each(|file| output::refuse_input(&file.path))?;
    files.into_iter().try_for_each(|ValuesFile { path, text, content }| {
        frame.say(&format!("Writing values file {}", frame.helmfile.layers().name(&path)));
        path.parent().map_or(Ok(()), fs_err::create_dir_all).map_err(Diagnostic::from_io)?;
        output::write(&path, text.as_bytes(), content)
    })
}
