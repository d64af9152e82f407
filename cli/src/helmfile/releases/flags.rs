//! Groups of flags that several commands share.

use caulk_helmfile::run::{DiffFlags, DiffFormat, Flags, Needs, Output, UpgradeFlags};
use clap::Args;

#[derive(Args)]
pub(in crate::helmfile) struct Helm {
    /// More arguments for helm, parted by spaces
    #[arg(long, allow_hyphen_values = true)]
    args: Option<String>,

    /// The most releases to work on at once; 0 sets no bound on those that change a cluster
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    concurrency: usize,
}

impl Helm {
    pub(super) fn into_flags(self) -> Flags {
        Flags {
            args: self.args.unwrap_or_default(),
            concurrency: self.concurrency,
            ..Flags::default()
        }
    }
}

/// Which releases, with which values.
#[derive(Args)]
pub(in crate::helmfile) struct Releases {
    #[command(flatten)]
    helm: Helm,

    /// A values file to lay over each release's own
    #[arg(long, value_name = "FILE")]
    values: Vec<String>,

    /// A value to set in each release
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// Also take the releases that the selected ones need, and what those need
    #[arg(long)]
    include_needs: bool,

    /// The same as --include-needs
    #[arg(long)]
    include_transitive_needs: bool,

    /// Leave out needed releases that are not selected; if false, they are an error
    #[arg(long, value_name = "BOOL", action = clap::ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "true", default_missing_value = "true")]
    skip_needs: bool,

    /// Refuse a release that needs one with `installed: false`
    #[arg(long)]
    enforce_needs_are_installed: bool,
}

impl Releases {
    pub(super) fn into_flags(self) -> Flags {
        let mut flags = self.helm.into_flags();
        (flags.render.values, flags.render.set) = (self.values, self.set);
        flags.enforce_needs = self.enforce_needs_are_installed;
        flags.needs = match (self.include_needs || self.include_transitive_needs, self.skip_needs) {
            (true, _) => Needs::Include,
            (false, true) => Needs::Skip,
            (false, false) => Needs::Refuse,
        };
        flags
    }
}

#[derive(Args)]
pub(in crate::helmfile) struct Rendering {
    #[command(flatten)]
    releases: Releases,

    /// The post-renderer for releases that name none
    #[arg(long, value_name = "NAME")]
    post_renderer: Option<String>,

    /// An argument for the post-renderer
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true)]
    post_renderer_args: Vec<String>,

    /// Do not check values against each chart's schema
    #[arg(long)]
    skip_schema_validation: bool,

    /// Render charts with what the cluster says of itself
    #[arg(long)]
    validate: bool,

    /// More arguments for each helm that only renders a chart, in place of `templateArgs`
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    template_args: Option<String>,

    /// Keep the temporary values files, which may hold secrets
    #[arg(long)]
    skip_cleanup: bool,
}

impl Rendering {
    pub(super) fn into_flags(self) -> Flags {
        let mut flags = Flags { skip_cleanup: self.skip_cleanup, ..self.releases.into_flags() };
        flags.render.post_renderer = self.post_renderer.unwrap_or_default();
        flags.render.post_renderer_args = self.post_renderer_args;
        flags.render.skip_schema_validation = self.skip_schema_validation;
        flags.render.template_args = self.template_args.unwrap_or_default();
        flags.render.validate = self.validate;
        flags
    }
}

#[derive(Args)]
pub(in crate::helmfile) struct Folders {
    /// The folder to write to
    #[arg(long, value_name = "FOLDER")]
    pub(super) output_dir: Option<String>,

    /// Each release's folder, from .OutputDir, .Release, .State, .Environment and, in fetch, .ChartName
    #[arg(long, value_name = "TEMPLATE")]
    output_dir_template: Option<String>,
}

impl Folders {
    pub(super) fn into_output(self) -> Output {
        let [folder, template] =
            [self.output_dir, self.output_dir_template].map(Option::unwrap_or_default);
        Output { folder, template }
    }
}

#[derive(Args)]
pub(in crate::helmfile) struct Comparing {
    #[command(flatten)]
    rendering: Rendering,

    /// Exit with 2 if there are changes
    #[arg(long)]
    pub(super) detailed_exitcode: bool,

    /// Show only this many lines around each change
    #[arg(long, value_name = "LINES", allow_negative_numbers = true)]
    context: Option<isize>,

    /// How changes are shown: diff, simple or json
    #[arg(long, value_name = "FORMAT")]
    output: Option<DiffFormat>,

    /// More flags for the diff, as the helm-diff plugin spells them
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    diff_args: Option<String>,

    /// Also compare the charts' tests
    #[arg(long)]
    include_tests: bool,

    /// Do not compare the charts' hooks
    #[arg(long)]
    no_hooks: bool,

    /// Show the values of secrets
    #[arg(long)]
    show_secrets: bool,

    /// Show nothing of a release that is not installed yet
    #[arg(long)]
    skip_diff_on_install: bool,

    /// Do not ask the cluster about a release that is not installed yet
    #[arg(long)]
    skip_diff_validation_on_install: bool,

    /// Take CRLF and LF for the same
    #[arg(long)]
    strip_trailing_cr: bool,

    /// Say only that an object of this kind has changed
    #[arg(long, value_name = "KIND")]
    suppress: Vec<String>,

    /// The same as --suppress Secret
    #[arg(long)]
    suppress_secrets: bool,

    /// Show no changes at all
    #[arg(long)]
    suppress_diff: bool,

    /// Show no line that matches
    #[arg(long, value_name = "REGEX")]
    suppress_output_line_regex: Vec<String>,

    /// Start from the values that each release has in the cluster
    #[arg(long)]
    reuse_values: bool,

    /// Start from the chart's values, whatever `reuseValues` says
    #[arg(long)]
    reset_values: bool,

    /// Take over objects that another release, or none, owns
    #[arg(long)]
    take_ownership: bool,

    /// Whether helm 4 applies on the server, for releases with no `serverSide`: true, false or auto
    #[arg(long, value_name = "MODE")]
    server_side: Option<String>,
}

impl Comparing {
    pub(super) fn into_flags(mut self) -> Flags {
        self.suppress.extend(self.suppress_secrets.then(|| "Secret".to_owned()));
        let diff = DiffFlags {
            args: self.diff_args.unwrap_or_default(),
            context: self
                .context
                .and_then(|lines| lines.try_into().ok())
                .filter(|lines| *lines > 0),
            format: self.output.unwrap_or_default(),
            include_tests: self.include_tests,
            no_hooks: self.no_hooks,
            show_secrets: self.show_secrets,
            skip_on_install: self.skip_diff_on_install,
            skip_validation_on_install: self.skip_diff_validation_on_install,
            strip_trailing_cr: self.strip_trailing_cr,
            is_suppressed: self.suppress_diff,
            suppressed_kinds: self.suppress,
            suppressed_lines: self.suppress_output_line_regex,
        };
        let upgrade = UpgradeFlags {
            reuse_values: self.reuse_values,
            reset_values: self.reset_values,
            take_ownership: self.take_ownership,
            server_side: self.server_side.unwrap_or_default(),
            ..UpgradeFlags::default()
        };
        Flags { diff, upgrade, ..self.rendering.into_flags() }
    }
}
