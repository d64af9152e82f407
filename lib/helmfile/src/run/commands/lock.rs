//! `deps`: updates local charts' dependencies, and writes the lock file.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_base::output::{self, Content};
use caulk_yaml::Node;

use crate::run::arguments::{Words, first};
use crate::run::chart::read_yaml;
use crate::run::job::{Job, about};
use crate::run::{Result, repositories};
use crate::{HELMFILE_VERSION, Release};

impl Job<'_> {
    pub(super) fn update_dependencies(&self, skips_repositories: bool) -> Result<bool> {
        if !skips_repositories {
            self.add_repositories_if_wanted(&self.state.spec.releases)?;
        }
        let selected = self.state.selected()?;
        let mut seen = HashSet::new();
        for release in selected.iter().filter(|it| it.is_installed() && seen.insert(&it.chart)) {
            self.fetch_dependencies(release, &self.state.folder.join(&release.chart), "update")
                .map_err(|it| about(release, it))?;
        }
        // The lock file is rewritten whole, so it needs all releases and not only the selected
        // ones.
        let wanted: Vec<Node> =
            self.state.releases().iter().filter_map(|it| self.requirement(it)).collect();
        if wanted.is_empty() {
            let file = &self.state.file;
            self.report(Diagnostic::note(format!(
                "{file} has no chart from its `repositories` to lock"
            )));
        } else {
            self.write_lock_file(wanted)?;
        }
        Ok(!selected.is_empty())
    }

    fn requirement(&self, release: &Release) -> Option<Node> {
        let (repository, name) = self.state.spec.repository_of(&release.chart)?;
        // helm takes one chart twice only under two names.
        let alias = format!("{}-{}", release.namespace, release.name).replace('.', "-");
        let fields = [
            ("name", name),
            ("repository", &repositories::address(repository)),
            ("version", first([&release.version, "*"])),
            ("alias", &alias),
        ];
        Some(Node::mapping(fields.map(|(key, value)| (key, Node::string(value)))))
    }

    /// helm resolves the versions, as those of a chart that depends on them all.
    fn write_lock_file(&self, mut wanted: Vec<Node>) -> Result<()> {
        let mut aliases = HashSet::new();
        for (requirement, number) in wanted.iter_mut().zip(1..) {
            let alias = text(requirement, "alias");
            if !aliases.insert(alias.clone()) {
                requirement.insert("alias", Node::string(format!("{alias}-{number}")));
            }
        }
        let chart = self.wrapper_chart(&wanted)?;
        let file = self.state.lock_file();
        let limits = &self.options.limits;
        self.say(&format!("Updating {}", file.display()));
        self.run_dependency("update", &chart, Words::given([&self.flags.args]))?;

        let mut resolved = read_yaml(&chart.join("Chart.lock"), limits)?;
        if let Some(charts) = resolved.get_mut("dependencies").and_then(Node::as_sequence_mut) {
            charts.sort_by_key(|chart| text(chart, "name"));
        }
        // The file is usually committed, so it is not rewritten if only its date would change.
        if read_yaml(&file, limits)
            .is_ok_and(|old| old.get("dependencies") == resolved.get("dependencies"))
        {
            return Ok(());
        }
        output::rewrite(&file, lock_text(&resolved).as_bytes(), Content::Plain)
    }
}

fn lock_text(resolved: &Node) -> String {
    let line = |node: &Node, key: &str| {
        format!("{key}: {}", caulk_yaml::emit(&Node::string(text(node, key))))
    };
    let mut lock = format!("version: v{HELMFILE_VERSION}\ndependencies:\n");
    for chart in resolved.get("dependencies").and_then(Node::as_sequence).unwrap_or_default() {
        let [name, repository, version] =
            ["name", "repository", "version"].map(|key| line(chart, key));
        lock += &format!("  - {name}    {repository}    {version}");
    }
    format!("{lock}{}generated: \"{}\"\n", line(resolved, "digest"), text(resolved, "generated"))
}

fn text(node: &Node, key: &str) -> String {
    node.get(key).and_then(Node::as_str).unwrap_or_default().to_owned()
}
