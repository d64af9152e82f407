//! Configs: which images each one touches, and what it does to a file.

use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Limits, RelPath, Source, did_you_mean};
use caulk_image::Reference;
use caulk_spec::{Config, Entry, Processor, Spec, Strategy, load_configs};

use super::folder::{Folder, new_file_mode};
use super::template::template_of;
use crate::Image;

/// The Configs that apply to one image, starting with those that it brings itself. Their paths are
/// made relative to the image's root, and their selectors are removed.
pub(crate) fn configs_for(
    spec: &Spec,
    entry: &Entry,
    image: &Image,
    limits: &Limits,
) -> Result<Vec<Config>, Diagnostic> {
    let own = own_configs(image, limits)?;
    let resolved = |(config, path): (&Config, RelPath)| {
        let path = config.path.clone().map(|_| path.into());
        Config { name: String::new(), path, image: None, app_name: None, ..config.clone() }
    };
    Ok(touching(&own, spec, entry, image).into_iter().map(resolved).collect())
}

/// The Configs that touch an image, in order, each with its path from the image's root.
fn touching<'a>(
    own: &'a [Config],
    spec: &'a Spec,
    entry: &Entry,
    image: &Image,
) -> Vec<(&'a Config, RelPath)> {
    let mut touching: Vec<(&Config, RelPath)> = Vec::new();
    for config in own.iter().chain(&spec.configs) {
        let Some(path) = path_in(config, entry, image) else { continue };
        let is_there = |path: &RelPath| {
            image.entry(path).is_some() || touching.iter().any(|(_, made)| made == path)
        };
        let holds_file = is_there(&path) || template_of(&path).is_some_and(|it| is_there(&it));
        let is_aimed = config.image.is_some() || config.app_name.is_some();
        if config.strategy == Strategy::Override || is_aimed || holds_file {
            touching.retain(|(earlier, _)| config.name.is_empty() || earlier.name != config.name);
            touching.push((config, path));
        }
    }
    touching
}

/// The Config's path from the image's root, or `None` if it names another image or an app that this
/// image lacks.
fn path_in(config: &Config, entry: &Entry, image: &Image) -> Option<RelPath> {
    if config.image.as_ref().is_some_and(|name| !entry.answers_to(name)) {
        return None;
    }
    let folder = match &config.app_name {
        Some(name) => image.description.apps.iter().find(|app| app.name == **name)?.folder(),
        None => RelPath::root(),
    };
    Some(folder.join(&config.path))
}

/// A sealos image may bring Configs in `config.yml`. Any other file of that name is just a file.
fn own_configs(image: &Image, limits: &Limits) -> Result<Vec<Config>, Diagnostic> {
    const FILE: &str = "config.yml";
    let bytes = image.read(&FILE.parse()?, limits.file_bytes).ok().flatten().unwrap_or_default();
    let Ok(source) = Source::decode(FILE, &bytes) else { return Ok(Vec::new()) };
    if !source.text().lines().any(|line| line.starts_with("apiVersion:") && line.contains("sealos"))
    {
        return Ok(Vec::new());
    }
    load_configs(&[source], limits).map(|(configs, _)| configs).map_err(|problems| {
        let first =
            problems.into_iter().find(|problem| problem.severity == caulk_base::Severity::Error);
        first.unwrap_or_else(|| Diagnostic::error(format!("cannot read {FILE}")))
    })
}

/// Reports each Config that would change nothing, since that is often a mistake.
pub(crate) fn check_configs(
    spec: &Spec,
    images: &[(&Entry, Arc<Image>)],
    limits: &Limits,
    problems: &mut Diagnostics,
) {
    let mut idle: Vec<&Config> = spec.configs.iter().collect();
    for (entry, image) in images {
        // Errors in an image's own Configs are reported when it is installed.
        let own = own_configs(image, limits).unwrap_or_default();
        let used = touching(&own, spec, entry, image);
        idle.retain(|config| !used.iter().any(|(used, _)| used == config));
    }
    for config in idle {
        let Some(name) = config
            .image
            .as_ref()
            .filter(|name| !spec.image.iter().any(|entry| entry.answers_to(name)))
        else {
            let message =
                format!("no image holds {}, so its Config changes nothing", **config.path);
            problems.push(Diagnostic::warning(message).at(config.path.span.as_ref()));
            continue;
        };
        let repository = name.parse::<Reference>().ok();
        let is_relative = |entry: &&Entry| {
            repository.as_ref().is_some_and(|name| name.repository() == entry.name.repository())
        };
        let problem = match spec.image.iter().find(is_relative) {
            Some(entry) => Diagnostic::note(format!(
                "a Config that matches {name} is passed over, since the image is {}",
                entry.name
            ))
            .help(format!(
                "to use it, write `match: {}`, or `match: {}` for every version",
                entry.name,
                entry.id()
            )),
            None => {
                let names: Vec<String> =
                    spec.image.iter().map(|entry| entry.name.to_string()).collect();
                Diagnostic::warning(format!(
                    "a Config matches {name}, which is not an image of this cluster"
                ))
                .help(did_you_mean(name, names.iter().map(String::as_str)))
            }
        };
        problems.push(problem.at(name.span.as_ref()));
    }
}

impl Folder<'_> {
    pub(super) fn apply_config(&mut self, config: &Config) -> Result<(), Diagnostic> {
        let path: &RelPath = &config.path;
        self.render_pending(path)?;
        let data = self.process(config)?;
        if config.process.contains(&Processor::ToSecret) {
            return self.add_to_secret(path, &data);
        }
        let mode = new_file_mode(path);
        match config.strategy {
            Strategy::Override => self.write(path, data, mode)?,
            Strategy::Merge => self.merge_into(path, &data)?,
            Strategy::Insert => self.write(path, [data, self.read(path)?].join(&b'\n'), mode)?,
            Strategy::Append => self.write(path, [self.read(path)?, data].join(&b'\n'), mode)?,
        }
        if config.process.contains(&Processor::ToBase64) {
            self.mark_secret(path);
        }
        Ok(())
    }
}
