//! sealer's Plugins: scripts for the phases of a cluster's life.

use caulk_base::{Diagnostic, did_you_mean};
use caulk_spec::{Plugin, Program};

use crate::Line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    PreInstall,
    PostInstall,
    PreScaleUp,
    PostScaleUp,
    PreUninstall,
    PostUninstall,
    Upgrade,
    /// It never comes, since a downgrade is refused.
    Rollback,
    PreInitHost,
    PostInitHost,
    PreCleanHost,
    PostCleanHost,
    UpgradeHost,
}

const PHASES: [(Phase, &str); 13] = [
    (Phase::PreInstall, "pre-install"),
    (Phase::PostInstall, "post-install"),
    (Phase::PreScaleUp, "pre-scaleup"),
    (Phase::PostScaleUp, "post-scaleup"),
    (Phase::PreUninstall, "pre-uninstall"),
    (Phase::PostUninstall, "post-uninstall"),
    (Phase::Upgrade, "upgrade"),
    (Phase::Rollback, "rollback"),
    (Phase::PreInitHost, "pre-init-host"),
    (Phase::PostInitHost, "post-init-host"),
    (Phase::PreCleanHost, "pre-clean-host"),
    (Phase::PostCleanHost, "post-clean-host"),
    (Phase::UpgradeHost, "upgrade-host"),
];

impl Phase {
    pub(crate) fn name(self) -> &'static str {
        PHASES.iter().find(|(phase, _)| *phase == self).map_or("", |(_, name)| name)
    }
}

/// Sorted by name, which is the order in which they run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plugins(Vec<Plugin>);

impl Plugins {
    /// Of two with one name, the later stays.
    pub(crate) fn new(plugins: impl IntoIterator<Item = Plugin>) -> Result<Self, Diagnostic> {
        let mut all: Vec<Plugin> = Vec::new();
        for plugin in plugins {
            check(&plugin).map_err(|error| error.at(plugin.name.span.as_ref()))?;
            all.retain(|earlier| plugin.name.is_empty() || earlier.name != plugin.name);
            all.push(plugin);
        }
        all.sort_by(|a, b| a.name.as_str().cmp(b.name.as_str()));
        Ok(Self(all))
    }

    /// A phase of the whole cluster has no `roles`, and takes no notice of a scope.
    pub(crate) fn lines(&self, phase: Phase, roles: Option<&[String]>) -> Vec<Line> {
        let is_in_scope = |plugin: &&Plugin| match roles {
            Some(roles) if !plugin.scope.trim().is_empty() => {
                items(&plugin.scope).any(|scope| roles.iter().any(|role| role == scope))
            }
            _ => true,
        };
        let line = |plugin: &Plugin| {
            let script = String::from_utf8_lossy(&plugin.data.0).into_owned();
            Line::new(Program::Shell(script), format!("Plugin {} ({})", plugin.name, phase.name()))
        };
        let due = self.0.iter().filter(|it| items(&it.action).any(|action| action == phase.name()));
        due.filter(is_in_scope).map(line).collect()
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split('|').map(str::trim)
}

fn check(plugin: &Plugin) -> Result<(), Diagnostic> {
    let name = &plugin.name;
    if !plugin.kind.eq_ignore_ascii_case("shell") {
        return Err(Diagnostic::error(format!(
            "the Plugin {name} has the type {:?}, which is not supported",
            plugin.kind
        ))
        .help("use `type: SHELL`; hosts have `labels` and `taints` of their own"));
    }
    let known = || PHASES.iter().map(|(_, name)| *name);
    match items(&plugin.action).find(|action| !known().any(|known| known == *action)) {
        Some(action) => Err(Diagnostic::error(format!(
            "the Plugin {name} has the action {action:?}, which is not supported"
        ))
        .help(did_you_mean(action, known()))),
        None => Ok(()),
    }
}
