//! How one release is compared, from the flags and from arguments meant for the helm-diff plugin.

use caulk_base::Diagnostic;
use regex::RegexSet;

use crate::Options;
use crate::run::arguments::{Words, first_list};
use crate::run::{Arguments, DiffFlags, Result};

/// These flags are ignored: they ask for what is done anyway, or concern only the real upgrade.
const IGNORED_FLAGS: [&str; 14] = [
    "--allow-unreleased",
    "--atomic",
    "--cleanup-on-fail",
    "--color",
    "--create-namespace",
    "--debug",
    "--detailed-exitcode",
    "--dry-run",
    "--force",
    "--install",
    "--no-color",
    "--timeout",
    "--wait",
    "--wait-for-jobs",
];

const UNSUPPORTED: [&str; 4] = ["--find-renames", "-D", "--include-crds", "--show-secrets-decoded"];

/// The plugin's variables, with the flag that each stands for.
const VARIABLES: [(&str, &str); 2] = [
    ("HELM_DIFF_THREE_WAY_MERGE", "--three-way-merge"),
    ("HELM_DIFF_NORMALIZE_MANIFESTS", "--normalize-manifests"),
];

pub(super) struct Settings {
    pub(super) flags: DiffFlags,
    pub(super) suppressed_lines: RegexSet,
    /// Whether objects are compared as data, and not as text.
    pub(super) normalizes: bool,
    /// Whether what others have changed in the cluster counts.
    pub(super) sees_drift: bool,
    /// Whether the cluster is asked about the new manifests.
    pub(super) validates: bool,
    /// Stand-ins for the cluster's answers, which count only when it is not asked.
    pub(super) capabilities: Vec<String>,
    pub(super) for_helm: Vec<String>,
}

impl Settings {
    pub(super) fn of(arguments: &Arguments<'_>, options: &Options) -> Result<Self> {
        let release = arguments.release;
        let defaults = &arguments.spec.helm_defaults;
        let mut flags = arguments.flags.diff.clone();
        flags.is_suppressed |= release.suppress_diff == Some(true);
        let lists = [
            &release.suppress_output_line_regex,
            &flags.suppressed_lines,
            &defaults.suppress_output_line_regex,
        ];
        flags.suppressed_lines = first_list(lists).to_vec();
        let own = Words::given_or(&flags.args, &defaults.diff_args);
        let implied = VARIABLES.iter().fold(Words::default(), |words, (name, flag)| {
            words.switch(flag, options.variable(name) == Some("true"))
        });
        let words = implied.and(own).and(arguments.for_rendering()).and(arguments.extra());

        let mut settings = Self {
            flags,
            suppressed_lines: RegexSet::empty(),
            normalizes: false,
            sees_drift: false,
            validates: release.disable_validation.or(defaults.disable_validation) != Some(true),
            capabilities: Vec::new(),
            for_helm: Vec::new(),
        };
        words.flags().try_for_each(|flag| settings.take(flag))?;
        settings.suppressed_lines =
            RegexSet::new(&settings.flags.suppressed_lines).map_err(|error| {
                Diagnostic::error(format!("a pattern of lines to suppress is wrong: {error}"))
            })?;
        Ok(settings)
    }

    fn take(&mut self, words: &[String]) -> Result<()> {
        let next = words.get(1).map_or("", String::as_str);
        let (name, value) = words[0].split_once('=').unwrap_or((&words[0], next));
        let flags = &mut self.flags;
        let is_on = value != "false";
        match name {
            "--context" | "-C" => flags.context = value.parse().ok(),
            "--output" => flags.format = value.parse().map_err(Diagnostic::error)?,
            "--include-tests" => flags.include_tests = is_on,
            "--no-hooks" => flags.no_hooks = is_on,
            "--show-secrets" => flags.show_secrets = is_on,
            "--strip-trailing-cr" => flags.strip_trailing_cr = is_on,
            "--suppress" => flags.suppressed_kinds.push(value.to_owned()),
            "--suppress-secrets" | "-q" => {
                flags.suppressed_kinds.extend(is_on.then(|| "Secret".to_owned()))
            }
            "--suppress-output-line-regex" => flags.suppressed_lines.push(value.to_owned()),
            "--normalize-manifests" => self.normalizes = is_on,
            "--three-way-merge" => self.sees_drift = is_on,
            "--disable-validation" => self.validates = !is_on,
            "--api-versions" | "-a" | "--kube-version" => {
                self.capabilities.extend_from_slice(words)
            }
            _ if UNSUPPORTED.contains(&name) && is_on => {
                return Err(Diagnostic::error(format!("the diff flag {name} is not supported"))
                    .help("take it out of diffArgs and --diff-args"));
            }
            _ if IGNORED_FLAGS.contains(&name) || UNSUPPORTED.contains(&name) => {}
            _ => self.for_helm.extend_from_slice(words),
        }
        Ok(())
    }
}
