//! Configs: which images each one touches, and what it does to a file.

use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Limits, RelPath, Source, did_you_mean};
use caulk_image::Reference;
use caulk_spec::{Config, Entry, Processor, Spec, Strategy, load_configs};

use super::folder::{Folder, new_file_mode};
use super::template::template_of;
use crate::Image;

/// The Configs for one image, its own first, with paths from its root and nothing else to decide.
pub(crate) fn configs_for(
    spec: &Spec,
    entry: &Entry,
    image: &Image,
    limits: &Limits,
) -> Result<Vec<Config>, Diagnostic> {
    let mut own = own_configs(image, limits)?;
    let given = spec.configs.iter().filter_map(|config| aim(config, entry, image));
    let given: Vec<(&String, Config)> = given.collect();
    own.retain(|config| {
        config.name.is_empty() || !given.iter().any(|(name, _)| **name == config.name)
    });
    let own = own.iter().filter_map(|config| aim(config, entry, image));
    Ok(own.chain(given).map(|(_, config)| config).collect())
}

fn aim<'a>(config: &'a Config, entry: &Entry, image: &Image) -> Option<(&'a String, Config)> {
    if config.image.as_ref().is_some_and(|name| !entry.answers_to(name)) {
        return None;
    }
    let path: RelPath = match &config.app_name {
        Some(name) => image
            .description
            .apps
            .iter()
            .find(|app| app.name == **name)?
            .folder()
            .join(&config.path),
        None => (**config.path).clone(),
    };
    let holds_file = [Some(path.clone()), template_of(&path)]
        .iter()
        .flatten()
        .any(|path| image.entry(path).is_some());
    let is_aimed = config.image.is_some() || config.app_name.is_some();
    if config.strategy != Strategy::Override && !is_aimed && !holds_file {
        return None;
    }
    let path = config.path.clone().map(|_| path.into());
    Some((
        &config.name,
        Config { name: String::new(), path, image: None, app_name: None, ..config.clone() },
    ))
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

/// A Config that would touch nothing is nearly always a slip.
pub(crate) fn check_configs(
    spec: &Spec,
    images: &[(&Entry, Arc<Image>)],
    problems: &mut Diagnostics,
) {
    let is_idle =
        |config: &&Config| images.iter().all(|(entry, image)| aim(config, entry, image).is_none());
    for config in spec.configs.iter().filter(is_idle) {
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
            Some(entry) => Diagnostic::error(format!(
                "a Config matches {name}, but the image is {}",
                entry.name
            ))
            .help(format!(
                "write `match: {}`, or `match: {}` for every version",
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
        self.settle(path)?;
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
