//! The three-way merge of a file into the recorded Spec.

use std::collections::HashSet;
use std::fmt;

use super::HostIndex;
use crate::{Address, Entry, Env, Spec, Ssh};

/// Something that was added on the command line, and that stays although no file lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Retained {
    Host(Address),
    Image(String),
    /// An env key of one image, or of the whole cluster.
    Key {
        image: Option<String>,
        key: String,
    },
    Command {
        image: String,
    },
    Config(String),
}

#[derive(Clone, Debug)]
pub struct Merged {
    pub spec: Spec,
    pub retained: Vec<Retained>,
}

/// Merges a Clusterfile into the recorded Spec, as `kubectl apply` does.
///
/// What `file` sets wins, and what `last_file` set and `file` omits is removed. The rest of
/// `recorded` came from the command line, and stays unless `prune` is set.
pub fn merge(recorded: &Spec, last_file: &Spec, file: &Spec, prune: bool) -> Merged {
    let mut merger = Merger { recorded, last_file, prune, retained: Vec::new() };
    let mut spec = file.clone();
    spec.ssh = file.ssh.combine(&recorded.ssh, &last_file.ssh);
    merger.env(&mut spec.env, &recorded.env, &last_file.env, None);
    merger.hosts(&mut spec);
    merger.images(&mut spec);
    merger.configs(&mut spec);
    merger.skipped_apps(&mut spec);
    Merged { spec, retained: merger.retained }
}

struct Merger<'a> {
    recorded: &'a Spec,
    last_file: &'a Spec,
    prune: bool,
    retained: Vec<Retained>,
}

impl Merger<'_> {
    /// Returns whether something from the command line stays, and reports it if so.
    fn retains(&mut self, what: Retained) -> bool {
        if !self.prune {
            self.retained.push(what);
        }
        !self.prune
    }

    fn env(&mut self, env: &mut Env, recorded: &Env, last: &Env, image: Option<&str>) {
        for (key, items) in recorded.iter() {
            let retained =
                || Retained::Key { image: image.map(str::to_owned), key: key.to_owned() };
            if !env.contains(key) && !last.contains(key) && self.retains(retained()) {
                env.set(key, items);
            }
        }
    }

    fn hosts(&mut self, spec: &mut Spec) {
        let recorded = self.recorded;
        let last_file = self.last_file;
        let in_record = HostIndex::of(recorded);
        let in_last = HostIndex::of(last_file);
        let mut in_file = HashSet::new();
        for host in &mut spec.hosts {
            let login = host.login(&spec.ssh);
            let Some(position) = in_record.find(&host.address, &login) else { continue };
            in_file.insert(position);
            let last = in_last.find(&host.address, &login).map(|last| &last_file.hosts[last].ssh);
            // A login that was given to `add` is overridden by what the file sets for all hosts.
            let overruled = last.unwrap_or(&Ssh::default()).over(&spec.ssh);
            host.ssh = host.ssh.combine(&recorded.hosts[position].ssh, &overruled);
        }
        for (position, host) in recorded.hosts.iter().enumerate() {
            if !in_file.contains(&position)
                && in_last.find_host(host, recorded).is_none()
                && self.retains(Retained::Host(host.address.clone()))
            {
                spec.hosts.push(host.clone());
            }
        }
    }

    fn images(&mut self, spec: &mut Spec) {
        for recorded in &self.recorded.image {
            let last = self.last_file.entry(recorded.id());
            match spec.image.iter_mut().find(|entry| entry.id() == recorded.id()) {
                Some(entry) => self.entry(entry, recorded, last),
                None if last.is_none()
                    && self.retains(Retained::Image(recorded.name.to_string())) =>
                {
                    spec.image.push(recorded.clone());
                }
                None => {}
            }
        }
    }

    fn entry(&mut self, entry: &mut Entry, recorded: &Entry, last: Option<&Entry>) {
        let id = recorded.id();
        let last_env = last.map(|last| last.env.clone()).unwrap_or_default();
        self.env(&mut entry.env, &recorded.env, &last_env, Some(id));
        if entry.own_command().is_none()
            && last.and_then(Entry::own_command).is_none()
            && recorded.own_command().is_some()
            && self.retains(Retained::Command { image: id.to_owned() })
        {
            entry.set_command(recorded.own_command());
        }
        if entry.apps.is_none() && last.is_none_or(|last| last.apps.is_none()) && !self.prune {
            entry.apps.clone_from(&recorded.apps);
        }
    }

    fn configs(&mut self, spec: &mut Spec) {
        for config in &self.recorded.configs {
            let mut of_files = spec.configs.iter().chain(&self.last_file.configs);
            if !of_files.any(|other| other.replaces(config))
                && self.retains(Retained::Config(config.path.as_str().to_owned()))
            {
                spec.configs.push(config.clone());
            }
        }
    }

    /// Adds the apps that have left the file to `skipApps`, or their images would launch them
    /// again.
    fn skipped_apps(&self, spec: &mut Spec) {
        let mut named: HashSet<String> = launched_by(spec).cloned().collect();
        named.extend(spec.app_names.iter().flatten().map(|name| name.value.clone()));
        named.extend(spec.image.iter().flat_map(|entry| entry.apps.iter().flatten().cloned()));
        let by_hand =
            self.recorded.skip_apps.iter().filter(|name| !self.last_file.skip_apps.contains(name));
        for name in by_hand.chain(launched_by(self.last_file)) {
            if !named.contains(name) && !spec.skip_apps.contains(name) {
                spec.skip_apps.push(name.clone());
            }
        }
    }
}

fn launched_by(spec: &Spec) -> impl Iterator<Item = &String> {
    spec.apps.iter().filter(|app| !app.configure_only).map(|app| &app.app_name.value)
}

impl fmt::Display for Retained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(address) => write!(f, "host {address}"),
            Self::Image(name) => write!(f, "image {name}"),
            Self::Key { image: Some(image), key } => write!(f, "key {key} of {image}"),
            Self::Key { image: None, key } => write!(f, "key {key}"),
            Self::Command { image } => write!(f, "the command of {image}"),
            Self::Config(path) => write!(f, "the Config for {path}"),
        }
    }
}
