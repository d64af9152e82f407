//! The flags that every command of helmfile's takes.

use clap::{ArgAction, Args, ValueEnum};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Globals {
    /// A state file, a folder of them, or - for standard input [default: helmfile.yaml,
    /// helmfile.yaml.gotmpl or helmfile.d]
    #[arg(short, long, global = true, value_name = "PATH")]
    pub(super) file: Option<String>,

    /// The environment whose values are used [default: default]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub(super) environment: Option<String>,

    /// Only releases with these labels, such as tier=web,name!=proxy; repeat it for alternatives
    #[arg(short = 'l', long, global = true, value_name = "LABELS")]
    pub(super) selector: Vec<String>,

    /// Exit with 0, and not 3, when no release matches
    #[arg(long, global = true)]
    pub(super) allow_no_matching_release: bool,

    /// Set state values, such as a.b=1,c[0]=x
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    pub(super) state_values_set: Vec<String>,

    /// Set state values that are always strings
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    pub(super) state_values_set_string: Vec<String>,

    /// Set state values from a file, whose path starts at the state file's folder
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) state_values_file: Vec<String>,

    /// The namespace of every release, and .Namespace in templates
    #[arg(short, long, global = true, value_name = "NAME")]
    pub(super) namespace: Option<String>,

    /// The chart of every release, and .Chart in templates
    #[arg(short, long, global = true)]
    pub(super) chart: Option<String>,

    /// The kubeconfig context of every release
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) kube_context: Option<String>,

    /// The kubeconfig for helm to use
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) kubeconfig: Option<String>,

    /// The helm to run [default: helm]
    #[arg(short = 'b', long, global = true, value_name = "PROGRAM")]
    pub(super) helm_binary: Option<String>,

    /// The kustomize to run [default: the one built in]
    #[arg(short, long, global = true, value_name = "PROGRAM")]
    pub(super) kustomize_binary: Option<String>,

    /// Neither update repositories nor build the dependencies of local charts
    #[arg(long, global = true)]
    pub(super) skip_deps: bool,

    /// Do not update repositories
    #[arg(long, global = true)]
    pub(super) skip_refresh: bool,

    /// Do not pass --force-update to `helm repo add`
    #[arg(long, global = true)]
    pub(super) disable_force_update: bool,

    /// Reach OCI registries over plain HTTP
    #[arg(long, global = true)]
    pub(super) oci_plain_http: bool,

    /// How often to try again to add a repository or to log in to a registry [default: 0]
    #[arg(long, global = true, value_name = "COUNT", allow_negative_numbers = true)]
    pub(super) repo_retries: Option<i32>,

    /// Show helm's output as it comes
    #[arg(long, global = true)]
    pub(super) enable_live_output: bool,

    /// With false, an error shows the values among helm's arguments
    #[arg(long, global = true, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value = "true", default_missing_value = "true")]
    pub(super) strip_args_values_on_exit_error: bool,

    /// Ask before changing a cluster
    #[arg(short, long, global = true)]
    pub(super) interactive: bool,

    /// Say only warnings and errors
    #[arg(short, long, global = true)]
    pub(super) quiet: bool,

    /// Say everything, and pass --debug to helm
    #[arg(long, global = true)]
    pub(super) debug: bool,

    /// How much to say [default: info]
    #[arg(long, global = true, value_name = "LEVEL", ignore_case = true)]
    pub(super) log_level: Option<Level>,

    /// Colour diffs, even in a pipe
    #[arg(long, global = true, conflicts_with = "no_color")]
    pub(super) color: bool,

    /// Never colour diffs
    #[arg(long, global = true)]
    pub(super) no_color: bool,

    /// Accepted, and without effect: state files are always taken in order
    #[arg(long, global = true, hide = true)]
    sequential_helmfiles: bool,

    /// Accepted, and without effect: caulk installs no plugin
    #[arg(long, global = true, hide = true)]
    enforce_plugin_verification: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(super) enum Level {
    Debug,
    Info,
    Warn,
    #[value(aliases = ["dpanic", "panic", "fatal"])]
    Error,
}
