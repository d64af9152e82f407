//! Tells helm of the state's repositories, and logs in to its registries.

use std::thread;
use std::time::{Duration, Instant};

use caulk_base::Diagnostic;
use caulk_helm::{Call, Version};

use super::arguments::{Words, first};
use super::job::Job;
use super::{Result, lock};
use crate::{Release, Repository};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How often a pause checks whether the user has asked for the run to stop.
const INTERRUPT_POLL: Duration = Duration::from_millis(100);

impl Job<'_> {
    /// Adds the repositories to helm, unless a flag or `helmDefaults` says to skip that. Even then it
    /// logs in to the registries that these releases must pull from.
    pub(super) fn add_repositories_if_wanted<'r>(
        &self,
        releases: impl IntoIterator<Item = &'r Release>,
    ) -> Result<()> {
        let options = self.options;
        let spec = &self.state.spec;
        let skips = options.skip_deps
            || options.skip_refresh
            || spec.helm_defaults.skip_deps
            || spec.helm_defaults.skip_refresh;
        if !skips {
            return self.add_repositories(&Words::default());
        }
        let installed = releases.into_iter().filter(|release| release.is_installed());
        let used = installed.filter_map(|release| Some(spec.repository_of(&release.chart)?.0));
        self.add_each(used.filter(|repository| repository.oci), &Words::default())
    }

    pub(super) fn add_repositories(&self, extra: &Words) -> Result<()> {
        self.add_each(&self.state.spec.repositories, extra)
    }

    fn add_each<'r>(
        &self,
        repositories: impl IntoIterator<Item = &'r Repository>,
        extra: &Words,
    ) -> Result<()> {
        for repository in repositories {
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
        self.run_with_retries(&if logs_in { call.args(login).input(password + "\n") } else { call })
    }

    /// Tries again as often as `--repo-retries` says, after a pause that doubles each time.
    fn run_with_retries(&self, call: &Call) -> Result<()> {
        let is_interrupted = || self.runner.console.is_interrupted();
        let mut pause = FIRST_PAUSE;
        for _ in 0..self.options.repository_retries.unwrap_or(0) {
            match self.run_and_show(call.clone(), false) {
                Err(error) if !is_interrupted() => {
                    self.say(&format!("Trying again in {}s: {}", pause.as_secs(), error.message));
                }
                ended => return ended,
            }
            let end = Instant::now() + pause;
            while Instant::now() < end && !is_interrupted() {
                thread::sleep(INTERRUPT_POLL);
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        self.run_and_show(call.clone(), false)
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
