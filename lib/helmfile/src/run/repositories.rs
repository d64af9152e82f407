//! Tells helm of the state's repositories, and logs in to its registries.

use caulk_base::Diagnostic;
use caulk_helm::Version;

use super::arguments::{Words, first};
use super::job::Job;
use super::{Result, lock};
use crate::Repository;

impl Job<'_> {
    /// Adds the repositories to helm, unless a flag or `helmDefaults` says to skip that.
    pub(super) fn add_repositories_if_wanted(&self) -> Result<()> {
        let options = self.options;
        let defaults = &self.state.spec.helm_defaults;
        let skips = options.skip_deps
            || options.skip_refresh
            || defaults.skip_deps
            || defaults.skip_refresh;
        if skips { Ok(()) } else { self.add_repositories(&Words::default()) }
    }

    pub(super) fn add_repositories(&self, extra: &Words) -> Result<()> {
        for repository in &self.state.spec.repositories {
            if lock(&self.runner.repositories)
                .insert((repository.name.clone(), repository.url.clone()))
            {
                self.add_repository(repository, extra).map_err(|error| {
                    let place = repository.written.get("name").and_then(|name| name.span());
                    error.context(format!("repository {}", repository.name)).at(place)
                })?;
            }
        }
        Ok(())
    }

    fn add_repository(&self, repository: &Repository, extra: &Words) -> Result<()> {
        if !repository.managed.is_empty() {
            return Err(Diagnostic::error("`managed` repositories are not supported")
                .help("use the registry with `oci: true`, after `helm registry login`"));
        }
        let user = self.login(repository, &repository.username, "USERNAME")?;
        let password = self.login(repository, &repository.password, "PASSWORD")?;
        self.mask().add(&password);
        let logs_in = !user.is_empty() && !password.is_empty();
        let words = if !repository.oci {
            self.say(&format!("Adding repo {} {}", repository.name, repository.url));
            Words::of(&["repo", "add", &repository.name, &repository.url])
                .switch("--force-update", !self.options.disable_force_update)
                .switch("--pass-credentials", repository.pass_credentials)
                .switch("--insecure-skip-tls-verify", repository.skip_tls_verify)
        } else if logs_in {
            let host = registry(repository).split('/').next().unwrap_or_default();
            let is_plain = repository.plain_http || self.options.oci_plain_http;
            self.say(&format!("Logging in to registry {host}"));
            Words::of(&["registry", "login", host])
                .switch("--insecure", repository.skip_tls_verify)
                .switch("--plain-http", is_plain && self.version >= Version::new(3, 18, 0))
        } else {
            return Ok(());
        };
        let words = words.and(certificates(repository)).and(extra).and(self.global_arguments());
        let call = self.call(words);
        let login = ["--username", &user, "--password-stdin"];
        self.run_and_show(
            if logs_in { call.args(login).input(password + "\n") } else { call },
            false,
        )
    }

    /// What the file says, or else a variable such as `MY_REPO_PASSWORD`.
    fn login(&self, repository: &Repository, written: &str, part: &str) -> Result<String> {
        let name = format!("{}_{part}", repository.name.to_uppercase().replace('-', "_"));
        let written =
            self.runner.helmfile.secrets().resolve_text(written, &self.state.working_folder)?;
        Ok(first([&written, self.options.variable(&name).unwrap_or_default()]).to_owned())
    }

    pub(super) fn global_arguments(&self) -> Words {
        Words::given([&self.flags.args].into_iter().chain(&self.state.spec.helm_defaults.args))
            .global()
    }
}

pub(super) fn certificates(repository: &Repository) -> Words {
    Words::default()
        .value("--ca-file", &repository.ca_file)
        .value("--cert-file", &repository.cert_file)
        .value("--key-file", &repository.key_file)
}

/// The repository's address as it is written in a chart's `dependencies`.
pub(super) fn address(repository: &Repository) -> String {
    if repository.oci { format!("oci://{}", registry(repository)) } else { repository.url.clone() }
}

fn registry(repository: &Repository) -> &str {
    repository.url.rsplit("://").next().unwrap_or_default().trim_end_matches('/')
}
