//! Changes to a Spec's images, apps and Configs.

use caulk_base::Diagnostic;

use crate::{Config, Env, Spec};

/// What a command line does to the env that an image remembers.
#[derive(Clone, Debug, Default)]
pub struct EnvChange {
    pub set: Env,
    pub unset: Vec<String>,
}

impl EnvChange {
    pub fn apply_to(&self, env: &mut Env) {
        self.unset.iter().for_each(|key| _ = env.unset(key));
        env.overlay(&self.set);
    }
}

pub fn add_configs(spec: &mut Spec, configs: Vec<Config>) {
    for config in configs {
        let is_same = |known: &Config| {
            *known == config || (!config.name.is_empty() && config.replaces(known))
        };
        match spec.configs.iter().position(is_same) {
            Some(position) => spec.configs[position] = config,
            None => spec.configs.push(config),
        }
    }
}

/// Moves `spec.command` to the first entry, so that it stays with that image.
pub fn give_command_to_first_image(spec: &mut Spec) -> Result<(), Diagnostic> {
    let lines = std::mem::take(&mut spec.command);
    match spec.image.first_mut() {
        _ if lines.is_empty() => Ok(()),
        None => Err(Diagnostic::error("the file has a command, but no image to run it in")),
        Some(entry) if entry.own_command().is_some() => Err(Diagnostic::error(format!(
            "{} has a command of its own, and spec.command too",
            entry.name
        ))
        .at(entry.name.span.as_ref())
        .help("remove one of them")),
        Some(entry) => {
            entry.cmds = lines;
            Ok(())
        }
    }
}

/// Removes an image and the Configs for it, along with the settings of `apps`, which are the apps
/// that no other image has.
pub fn remove_image(spec: &mut Spec, id: &str, apps: &[String]) {
    let Some(position) = spec.image.iter().position(|entry| entry.id() == id) else { return };
    let entry = spec.image.remove(position);
    spec.configs.retain(|config| {
        let is_for_image = config.image.as_ref().is_some_and(|name| {
            entry.answers_to(name) && !spec.image.iter().any(|other| other.answers_to(name))
        });
        !is_for_image && !config.app_name.as_ref().is_some_and(|name| apps.contains(name))
    });
    spec.skip_apps.retain(|name| !apps.contains(name));
    apps.iter().for_each(|app| unlist_app(spec, app));
}

/// Removes an app, and adds it to `skipApps` so that it stays off until it is named again.
pub fn remove_app(spec: &mut Spec, name: &str) {
    unlist_app(spec, name);
    if !spec.skip_apps.iter().any(|skipped| skipped == name) {
        spec.skip_apps.push(name.to_owned());
    }
}

fn unlist_app(spec: &mut Spec, name: &str) {
    spec.apps.retain(|app| *app.app_name != name);
    if let Some(names) = &mut spec.app_names {
        names.retain(|listed| **listed != name);
    }
    let lists = spec.image.iter_mut().filter_map(|entry| entry.apps.as_mut());
    lists.for_each(|names| names.retain(|listed| listed != name));
}
