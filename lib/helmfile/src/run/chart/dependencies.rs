//! A chart's own dependencies, and those that a release adds to it.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_layers::is_remote;
use caulk_yaml::Node;

use super::{CHART_FILE, Origin, files, read_yaml};
use crate::run::arguments::{Words, first};
use crate::run::job::{Job, about};
use crate::run::{Result, lock, repositories};
use crate::{Dependency, Release};

/// Where charts of `apiVersion: v1` list their dependencies.
const REQUIREMENTS_FILE: &str = "requirements.yaml";
const LOCK_FILES: [&str; 2] = ["Chart.lock", "requirements.lock"];
const DEPENDENCIES: &str = "dependencies";

impl Job<'_> {
    pub(in crate::run) fn skips_dependencies(&self, release: &Release) -> bool {
        self.options.skip_deps
            || release.skip_deps.unwrap_or(self.state.spec.helm_defaults.skip_deps)
    }

    /// Runs `helm dependency build` or `update`, unless the chart has nothing to fetch.
    pub(in crate::run) fn fetch_dependencies(
        &self,
        release: &Release,
        chart: &Path,
        verb: &str,
    ) -> Result<()> {
        if self.listed(&self.state.folder.join(chart))?.is_empty() {
            return Ok(());
        }
        let defaults = &self.state.spec.helm_defaults;
        let is_fresh =
            self.options.skip_refresh || release.skip_refresh.unwrap_or(defaults.skip_refresh);
        self.say(&format!("Building dependency release={}, chart={}", release.name, release.chart));
        self.run_dependency(verb, chart, Words::default().switch("--skip-refresh", is_fresh))
    }

    pub(in crate::run) fn run_dependency(
        &self,
        verb: &str,
        chart: &Path,
        flags: Words,
    ) -> Result<()> {
        let spec = &self.state.spec;
        let is_plain = self.options.oci_plain_http
            || spec.repositories.iter().any(|repository| repository.oci && repository.plain_http);
        let words = Words::of(&["dependency", verb, &chart.display().to_string()]).and(flags);
        let words = words.switch("--plain-http", is_plain).and(self.global_arguments());
        let _alone = lock(&self.indexes);
        self.run_and_show(self.call(words), false)
    }

    /// Gives a copy of the chart at `original` its own dependencies and those that the release
    /// adds.
    pub(super) fn complete(
        &self,
        release: &Release,
        copy: &Path,
        original: &Path,
        origin: Origin,
    ) -> Result<()> {
        let added = release.dependencies.iter().map(|dependency| self.entry(dependency));
        let added = added.collect::<Result<Vec<_>>>()?;
        let mut own = self.listed(copy)?;
        if added.is_empty() && (origin == Origin::Complete || self.skips_dependencies(release)) {
            return Ok(());
        }
        if origin == Origin::Complete {
            // Only the added dependencies are fetched, through a temporary chart that has no
            // others.
            let wrapper_chart = self.wrapper_chart(&added)?;
            self.fetch_dependencies(release, &wrapper_chart, "update")?;
            files::copy_folder(&wrapper_chart.join("charts"), &copy.join("charts"))
                .map_err(Diagnostic::from_io)?;
            return self.list(copy, &[own, added].concat());
        }
        let mut is_edited = !added.is_empty();
        for address in own.iter_mut().filter_map(|dependency| dependency.get_mut("repository")) {
            // A relative path would not resolve from the copy.
            if let Some(path) = address.as_str().and_then(|it| it.strip_prefix("file://")) {
                *address = Node::string(format!("file://{}", original.join(path).display()));
                is_edited = true;
            }
        }
        if is_edited {
            self.list(copy, &self.pinned(copy, [own, added].concat())?)?;
        }
        let fetched =
            self.fetch_dependencies(release, copy, if is_edited { "update" } else { "build" });
        // The user cannot fix a remote chart, and it may already contain its dependencies.
        if origin == Origin::Cached && release.dependencies.is_empty() {
            self.hooks.warn_of(fetched.map_err(|error| about(release, error)));
            return Ok(());
        }
        fetched
    }

    /// A chart that has nothing but these dependencies.
    pub(in crate::run) fn wrapper_chart(&self, dependencies: &[Node]) -> Result<PathBuf> {
        let chart = self.new_path("dependencies");
        files::write(&chart.join(CHART_FILE), "apiVersion: v2\nname: helmfile\nversion: 1.0.0\n")
            .map_err(Diagnostic::from_io)?;
        self.list(&chart, dependencies).map(|()| chart)
    }

    /// Replaces the chart's list of dependencies, which invalidates its lock file.
    pub(super) fn list(&self, chart: &Path, dependencies: &[Node]) -> Result<()> {
        let mut description = read_yaml(&chart.join(CHART_FILE), &self.options.limits)?;
        description.insert(DEPENDENCIES, Node::sequence(dependencies.iter().cloned()));
        let mut obsolete = LOCK_FILES.into_iter().chain([REQUIREMENTS_FILE]);
        obsolete
            .try_for_each(|name| files::remove(&chart.join(name)))
            .and_then(|()| files::write(&chart.join(CHART_FILE), caulk_yaml::emit(&description)))
            .map_err(Diagnostic::from_io)
    }

    fn listed(&self, chart: &Path) -> Result<Vec<Node>> {
        self.entries_in(chart, [CHART_FILE, REQUIREMENTS_FILE])
    }

    /// Keeps the versions that the chart's lock file holds, since that file cannot be kept.
    fn pinned(&self, chart: &Path, mut dependencies: Vec<Node>) -> Result<Vec<Node>> {
        for (dependency, locked) in dependencies.iter_mut().zip(self.entries_in(chart, LOCK_FILES)?)
        {
            if let Some(version) =
                locked.get("version").filter(|_| locked.get("name") == dependency.get("name"))
            {
                dependency.insert("version", version.clone());
            }
        }
        Ok(dependencies)
    }

    fn entries_in(&self, chart: &Path, names: [&str; 2]) -> Result<Vec<Node>> {
        let mut entries = Vec::new();
        for name in names.into_iter().filter(|_| chart.is_dir()) {
            let file = read_yaml(&chart.join(name), &self.options.limits)?;
            entries.extend_from_slice(
                file.get(DEPENDENCIES).and_then(Node::as_sequence).unwrap_or_default(),
            );
        }
        Ok(entries)
    }

    fn entry(&self, dependency: &Dependency) -> Result<Node> {
        let chart = dependency.chart.as_str();
        // An `https://` address is that of a chart repository.
        let is_in_git = chart.contains("::") && is_remote(chart);
        let folder = match is_in_git {
            true => self.state.fetch(chart).map_err(|error| error.at(dependency.written.span()))?,
            false => self.state.folder.join(chart),
        };
        let (name, address) = if folder.is_dir() {
            let description = read_yaml(&folder.join(CHART_FILE), &self.options.limits)?;
            let name = description.get("name").and_then(Node::as_str).unwrap_or_default();
            (name.to_owned(), format!("file://{}", folder.display()))
        } else if let Some((repository, name)) = self.state.spec.repository_of(chart) {
            (name.to_owned(), repositories::address(repository))
        } else if let Some((start, name)) =
            chart.rsplit_once('/').filter(|_| !is_in_git && !chart.starts_with(['.', '/']))
        {
            // helm reads `@name` as a repository that it has been told of.
            (
                name.to_owned(),
                if start.contains("://") { start.to_owned() } else { format!("@{start}") },
            )
        } else {
            return Err(Diagnostic::error(format!("there is no chart at {}", folder.display()))
                .at(dependency.written.span())
                .help("give a folder, REPOSITORY/CHART or oci://…"));
        };
        let condition = format!("{}.enabled", first([&dependency.alias, &name]));
        let fields = [
            ("name", name.as_str()),
            ("repository", &address),
            ("version", first([&dependency.version, "*"])),
            ("alias", &dependency.alias),
            ("condition", &condition),
        ];
        let fields = fields.into_iter().filter(|(_, value)| !value.is_empty());
        Ok(Node::mapping(fields.map(|(key, value)| (key, Node::string(value)))))
    }
}
