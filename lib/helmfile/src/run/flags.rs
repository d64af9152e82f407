//! What is asked for on the command line. An empty string is a flag that was not given.

pub enum Command {
    Template(TemplateFlags),
    Lint,
    Diff,
    Apply,
    Sync,
    Destroy { skip_charts: bool },
    Status,
    Test { timeout: Option<i64>, logs: bool },
    Deps { skip_repos: bool },
    Repos,
    Fetch { output: Output, write_output: bool },
}

impl Command {
    /// The command's name, as hooks see it.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Template(_) => "template",
            Self::Lint => "lint",
            Self::Diff => "diff",
            Self::Apply => "apply",
            Self::Sync => "sync",
            Self::Destroy { .. } => "destroy",
            Self::Status => "status",
            Self::Test { .. } => "test",
            Self::Deps { .. } => "deps",
            Self::Repos => "repos",
            Self::Fetch { .. } => "pull",
        }
    }
}

#[derive(Clone, Default)]
pub struct Flags {
    /// More arguments for helm, parted by spaces.
    pub args: String,
    /// The most releases at work at once, or 0 for no bound.
    pub concurrency: usize,
    pub needs: Needs,
    /// Refuses a release that needs one with `installed: false`.
    pub enforce_needs: bool,
    /// Leaves the temporary values files and charts.
    pub skip_cleanup: bool,
    pub render: RenderFlags,
    pub upgrade: UpgradeFlags,
    pub diff: DiffFlags,
    pub uninstall: UninstallFlags,
}

/// What becomes of a release that is needed and not selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Needs {
    #[default]
    Skip,
    Include,
    Refuse,
}

/// What shapes a release's manifests.
#[derive(Clone, Default)]
pub struct RenderFlags {
    pub values: Vec<String>,
    pub set: Vec<String>,
    pub post_renderer: String,
    pub post_renderer_args: Vec<String>,
    pub skip_schema_validation: bool,
    pub kube_version: String,
    /// More arguments for rendering, in place of `templateArgs`.
    pub template_args: String,
    pub validate: bool,
    pub skip_crds: bool,
}

#[derive(Clone, Default)]
pub struct TemplateFlags {
    pub output: Output,
    pub no_hooks: bool,
    pub skip_tests: bool,
    pub show_only: Vec<String>,
}

/// Where each release's files go.
#[derive(Clone, Default)]
pub struct Output {
    pub folder: String,
    pub template: String,
}

#[derive(Clone, Default)]
pub struct UpgradeFlags {
    pub args: String,
    pub wait: bool,
    pub wait_for_jobs: bool,
    /// The timeout in seconds. With 0, the helmfile's is used.
    pub timeout: i64,
    pub reuse_values: bool,
    pub reset_values: bool,
    pub description: String,
    pub hide_notes: bool,
    pub take_ownership: bool,
    pub server_side: String,
    pub sync_release_labels: bool,
    pub track_mode: String,
}

#[derive(Clone, Default)]
pub struct DiffFlags {
    /// More flags, as the helm-diff plugin spells them.
    pub args: String,
    /// Lines around each change. With none, an object is shown whole.
    pub context: Option<usize>,
    pub format: DiffFormat,
    pub include_tests: bool,
    pub no_hooks: bool,
    pub show_secrets: bool,
    pub skip_on_install: bool,
    pub skip_validation_on_install: bool,
    pub strip_trailing_cr: bool,
    /// Prints nothing at all.
    pub is_suppressed: bool,
    pub suppressed_kinds: Vec<String>,
    pub suppressed_lines: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DiffFormat {
    #[default]
    Lines,
    Simple,
    Json,
}

impl std::str::FromStr for DiffFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "" | "diff" => Ok(Self::Lines),
            "simple" => Ok(Self::Simple),
            "json" => Ok(Self::Json),
            _ => {
                Err(format!("the diff format `{name}` is not supported: use diff, simple or json"))
            }
        }
    }
}

#[derive(Clone, Default)]
pub struct UninstallFlags {
    pub cascade: String,
    pub wait: bool,
    /// The timeout in seconds. With 0, the helmfile's is used.
    pub timeout: i64,
}
