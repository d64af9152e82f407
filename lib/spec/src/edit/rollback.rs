//! Takes a Spec's images, env and files back to those of an earlier Spec.

use std::collections::BTreeSet;

use crate::{Config, Entry, Spec};

/// Some entries of a Spec, with the apps that their images hold.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub images: BTreeSet<String>,
    pub apps: BTreeSet<String>,
}

impl Part {
    /// Whether the Config names one of these images, as `spec` knows them, or one of these apps.
    fn has_config(&self, config: &Config, spec: &Spec) -> bool {
        let mut entries = spec.image.iter().filter(|entry| self.images.contains(entry.id()));
        match &config.app_name {
            Some(app) if config.image.is_none() => self.apps.contains(app.as_str()),
            _ => entries.any(|entry| config.names(entry)),
        }
    }
}

/// Returns all but `staying` to `earlier`. Hosts and Kubernetes' settings are not touched.
pub fn return_all_but(spec: &mut Spec, earlier: &Spec, staying: &Part) {
    let present = spec.clone();
    spec.env = earlier.env.clone();
    spec.image = earlier.image.clone();
    spec.apps = earlier.apps.clone();
    spec.app_names = earlier.app_names.clone();
    spec.skip_apps = earlier.skip_apps.clone();
    spec.configs = earlier.configs.clone();
    take_part(spec, &present, staying);
}

/// Returns `part` alone to `earlier`. The other images go on using the shared env, so the entries
/// get its earlier values as their own.
pub fn return_only(spec: &mut Spec, earlier: &Spec, part: &Part) {
    take_part(spec, earlier, part);
    for entry in spec.image.iter_mut().filter(|entry| part.images.contains(entry.id())) {
        for (key, items) in earlier.env.iter() {
            if !entry.env.contains(key) && spec.env.get(key) != earlier.env.get(key) {
                entry.env.set(key, items);
            }
        }
    }
}

/// Makes `spec` say of `part` what `source` says.
fn take_part(spec: &mut Spec, source: &Spec, part: &Part) {
    let before = spec.clone();
    let has_app = |name: &str| part.apps.contains(name);
    let has_entry = |entry: &Entry| part.images.contains(entry.id());
    take_items(&mut spec.image, &source.image, has_entry);
    take_items(&mut spec.apps, &source.apps, |app| has_app(&app.app_name));
    take_items(&mut spec.skip_apps, &source.skip_apps, |name| has_app(name));
    take_items(&mut spec.configs, &source.configs, |config| {
        part.has_config(config, &before) || part.has_config(config, source)
    });
    if let Some((names, of_source)) = spec.app_names.as_mut().zip(source.app_names.as_ref()) {
        take_items(names, of_source, |name| has_app(name));
    }
}

/// Replaces the chosen items with those of `source`, each at the position that it has there.
fn take_items<T: Clone>(items: &mut Vec<T>, source: &[T], is_chosen: impl Fn(&T) -> bool) {
    items.retain(|item| !is_chosen(item));
    for (position, item) in source.iter().enumerate().filter(|(_, item)| is_chosen(item)) {
        items.insert(position.min(items.len()), item.clone());
    }
}
