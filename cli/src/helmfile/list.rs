//! `helmfile list`.

use caulk_base::Diagnostic;
use caulk_helmfile::run::Hooks;
use caulk_helmfile::{Listed, Order};
use clap::Args;

use super::{Frame, output};
use crate::{Outcome, terminal};

const HEADER: [&str; 7] =
    ["NAME", "NAMESPACE", "ENABLED", "INSTALLED", "LABELS", "CHART", "VERSION"];

/// List the releases
#[derive(Args)]
#[command(after_help = "Example:\n  caulk helmfile list -l tier=web --output json")]
pub(super) struct List {
    /// With json, print an array
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<String>,

    /// Run no `prepare` or `cleanup` hook
    #[arg(long)]
    skip_charts: bool,

    /// Accepted, and without effect: listing makes no temporary folder
    #[arg(long, hide = true)]
    keep_temp_dir: bool,
}

impl List {
    pub(super) fn run(self, frame: &Frame) -> Outcome {
        let mut releases = Vec::new();
        let matched = frame.helmfile.visit(Order::Forward, &mut |state| {
            let hooks = Hooks { state, console: frame };
            let listed = if self.skip_charts {
                state.list()?
            } else {
                hooks.around("list", || state.list())?
            };
            let has_releases = !listed.is_empty();
            releases.extend(listed);
            Ok(has_releases)
        })?;
        releases.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        if !releases.is_empty() {
            let is_json = self.output.as_deref() == Some("json");
            terminal::print(if is_json { json(&releases)? } else { table(releases) })?;
        }
        frame.finish(matched)
    }
}

fn json(releases: &[Listed]) -> Result<String, Diagnostic> {
    let json = serde_json::to_string(releases)
        .map_err(|error| Diagnostic::error(format!("cannot write JSON: {error}")))?;
    Ok(output::escaped(json) + "\n")
}

/// Scripts split helmfile's table at tabs.
fn table(releases: Vec<Listed>) -> String {
    let row = |Listed { name, namespace, enabled, installed, labels, chart, version }| {
        [name, namespace, enabled.to_string(), installed.to_string(), labels, chart, version]
    };
    output::table(HEADER, releases.into_iter().map(row), "\t")
}
