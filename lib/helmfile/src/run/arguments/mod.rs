//! Builds helm's arguments for a release, without I/O.
//!
//! Each setting comes from the release, the command line or `helmDefaults`, by helmfile's rule for
//! that setting.

mod upgrade;
mod words;

use std::path::Path;

use caulk_helm::Version;

pub(super) use self::words::Words;
use super::{Flags, TemplateFlags};
use crate::{HelmDefaults, Release, Repository, Spec, State};

/// Methods that take `inputs` want the release's `--values` and `--set` flags there.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub spec: &'a Spec,
    /// Its `chart_path`, if it has one, is given to helm in place of its `chart`.
    pub release: &'a Release,
    /// The kube context of the environment.
    pub context: &'a str,
    pub helm: Version,
    pub flags: &'a Flags,
}

impl<'a> Arguments<'a> {
    pub fn new(state: &'a State, release: &'a Release, helm: Version, flags: &'a Flags) -> Self {
        let environment = state.spec.environments.get(&state.environment.name);
        let context = environment.map_or("", |environment| &environment.kube_context);
        Self { spec: &state.spec, release, context, helm, flags }
    }

    pub fn template(&self, inputs: &[String], flags: &TemplateFlags, folder: &str) -> Vec<String> {
        let render = &self.flags.render;
        Words::of(&["template", &self.release.name, self.chart()])
            .and(self.version())
            .switch("--enable-dns", self.enables_dns())
            .and(self.post_renderer())
            .and(self.capabilities())
            .and(self.transport())
            .values("--show-only", &flags.show_only)
            .switch("--skip-schema-validation", self.skips_schema())
            .and(self.place())
            .and(self.for_rendering())
            .and(inputs)
            .value("--output-dir", folder)
            .switch("--validate", render.validate)
            .switch("--include-crds", !render.skip_crds)
            .switch("--no-hooks", flags.no_hooks)
            .switch("--skip-tests", flags.skip_tests)
            .and(self.extra())
            .0
    }

    pub fn lint(&self, inputs: &[String]) -> Vec<String> {
        let words =
            Words::of(&["lint", self.chart()]).value("--namespace", &self.release.namespace);
        words.and(inputs).and(self.extra()).0
    }

    pub fn uninstall(&self) -> Vec<String> {
        let release = self.release;
        let defaults = self.defaults();
        let flags = &self.flags.uninstall;
        let cascade = first([text(&release.cascade), &flags.cascade, text(&defaults.cascade)]);
        let waits = release.delete_wait.unwrap_or(flags.wait || defaults.delete_wait);
        let usual = if flags.timeout > 0 { flags.timeout } else { defaults.delete_timeout };
        Words::of(&["uninstall", &release.name])
            .and(self.place())
            .value("--cascade", if self.helm >= Version::new(3, 12, 1) { cascade } else { "" })
            .switch("--wait", waits)
            .timeout(if waits { release.delete_timeout.unwrap_or(usual) } else { 0 })
            .and(self.extra())
            .0
    }

    pub fn status(&self) -> Vec<String> {
        Words::of(&["status", &self.release.name]).and(self.place()).and(self.extra()).0
    }

    pub fn test(&self, timeout: Option<i64>, logs: bool) -> Vec<String> {
        Words::of(&["test", &self.release.name])
            .switch("--logs", logs)
            .timeout(timeout.or(self.release.timeout).unwrap_or(self.defaults().timeout))
            .and(self.place())
            .and(self.extra())
            .0
    }

    /// The arguments of a `helm list` that shows the release unless it is gone from the cluster.
    pub fn list(&self) -> Vec<String> {
        Words::of(&["list", "--filter", &format!("^{}$", regex::escape(&self.release.name))])
            .and(self.place())
            .and(Words::of(&["--uninstalling", "--deployed", "--failed", "--pending"]))
            .and(self.extra().global())
            .0
    }

    pub(super) fn chart(&self) -> &'a str {
        first([&self.release.chart_path, &self.release.chart])
    }

    /// The repository that the chart's name starts with, and the rest of that name.
    pub(super) fn repository(&self) -> Option<(&'a Repository, &'a str)> {
        self.spec.repository_of(&self.release.chart)
    }

    pub(super) fn is_oci(&self) -> bool {
        self.release.chart.starts_with("oci://") || self.repository().is_some_and(|(it, _)| it.oci)
    }

    pub(super) fn extra(&self) -> Words {
        Words::given([&self.flags.args].into_iter().chain(&self.defaults().args))
    }

    /// The user's own arguments for each helm that only renders the chart.
    pub(super) fn for_rendering(&self) -> Words {
        Words::given_or(&self.flags.render.template_args, &self.defaults().template_args)
    }

    /// The flags that choose the cluster and the namespace.
    pub(super) fn place(&self) -> Words {
        let context =
            first([&self.release.kube_context, self.context, &self.defaults().kube_context]);
        Words::default()
            .value("--kube-context", context)
            .value("--namespace", &self.release.namespace)
    }

    pub(super) fn version(&self) -> Words {
        Words::default()
            .value("--version", &self.release.version)
            .switch("--devel", self.is_devel())
    }

    pub(super) fn is_devel(&self) -> bool {
        self.release.devel.unwrap_or(self.defaults().devel)
    }

    pub(super) fn transport(&self) -> Words {
        let release = self.release;
        let defaults = self.defaults();
        let has =
            |setting: fn(&Repository) -> bool| self.repository().is_some_and(|(it, _)| setting(it));
        let is_plain = release.plain_http || defaults.plain_http || has(|it| it.plain_http);
        let is_trusting = release.insecure_skip_tls_verify
            || defaults.insecure_skip_tls_verify
            || has(|it| it.skip_tls_verify);
        // Given both, helm would use TLS.
        Words::default()
            .switch("--plain-http", is_plain)
            .switch("--insecure-skip-tls-verify", is_trusting && !is_plain)
    }

    pub(super) fn verification(&self) -> Words {
        let release = self.release;
        let defaults = self.defaults();
        let repository = self.repository().map(|(repository, _)| repository);
        let usual = repository.is_some_and(|it| it.verify) || defaults.verify;
        let keyring = repository.map_or("", |it| &it.keyring);
        Words::default()
            .switch("--verify", release.verify.unwrap_or(usual))
            .value("--keyring", first([&release.keyring, keyring, &defaults.keyring]))
    }

    pub(super) fn capabilities(&self) -> Words {
        let release = self.release;
        let spec = self.spec;
        let version =
            first([&self.flags.render.kube_version, &release.kube_version, &spec.kube_version]);
        Words::default()
            .values("--api-versions", first_list([&release.api_versions, &spec.api_versions]))
            .value("--kube-version", version)
    }

    pub(super) fn skips_schema(&self) -> bool {
        let settings =
            [self.release.skip_schema_validation, self.defaults().skip_schema_validation];
        self.flags.render.skip_schema_validation || settings.contains(&Some(true))
    }

    pub(super) fn enables_dns(&self) -> bool {
        self.release.enable_dns.unwrap_or(self.defaults().enable_dns)
    }

    pub(super) fn post_renderer(&self) -> Words {
        let release = self.release;
        let flags = &self.flags.render;
        let defaults = self.defaults();
        let program = first([
            text(&release.post_renderer),
            &flags.post_renderer,
            text(&defaults.post_renderer),
        ]);
        // helm 4 runs only plugins, and helmfile takes a script's name for its plugin's.
        let is_script = program.ends_with(".sh") || program.ends_with(".bash");
        let plugin = Path::new(program).file_stem().and_then(|stem| stem.to_str());
        let program = plugin.filter(|_| is_script && self.helm.major > 3).unwrap_or(program);
        let lists =
            [&release.post_renderer_args, &flags.post_renderer_args, &defaults.post_renderer_args];
        let arguments = first_list(lists).iter().filter(|argument| !argument.is_empty());
        let arguments: Vec<String> =
            arguments.map(|it| format!("--post-renderer-args={it}")).collect();
        Words::default().value("--post-renderer", program).and(arguments)
    }

    fn defaults(&self) -> &'a HelmDefaults {
        &self.spec.helm_defaults
    }
}

/// The first that is not empty.
pub(super) fn first<const COUNT: usize>(choices: [&str; COUNT]) -> &str {
    choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default()
}

pub(super) fn first_list<const COUNT: usize>(choices: [&Vec<String>; COUNT]) -> &[String] {
    choices.into_iter().find(|choice| !choice.is_empty()).map_or(&[], Vec::as_slice)
}

fn text(setting: &Option<String>) -> &str {
    setting.as_deref().unwrap_or_default()
}
