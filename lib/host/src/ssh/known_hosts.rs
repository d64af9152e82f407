//! Decides whether a host's key is trusted, and keeps the cluster's own `known_hosts`.

use std::collections::{HashMap, HashSet};
use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, atomic};

use super::certificate::HostCertificate;
use super::known_hosts_file::{CERTIFIED, Entry, HostKey, KnownHostsFile, Marker, read_text};
use super::route::Hop;
use crate::error::{ErrorKind, HostError, Result};

pub(super) struct KnownHosts {
    own: PathBuf,
    records: bool,
    files: HashMap<PathBuf, KnownHostsFile>,
    /// The keys that were first seen in this run, by the host's name.
    new_keys: HashMap<String, NewKey>,
    /// By a host's name, the keys that it had under its former one.
    former_keys: HashMap<String, FormerKeys>,
    /// The names of the hosts whose keys in the cluster's own file no longer count.
    reinstalled: HashSet<String>,
}

struct FormerKeys {
    name: String,
    entries: Vec<Entry>,
}

struct NewKey {
    key: HostKey,
    announced: bool,
    /// The file and line where the user trusts a certificate authority for this host.
    authority: Option<String>,
}

impl KnownHosts {
    pub(super) fn new(own: PathBuf, records: bool) -> Self {
        let (files, new_keys, former_keys, reinstalled) = Default::default();
        Self { own, records, files, new_keys, former_keys, reinstalled }
    }

    /// Makes `hop` need a key that is known for `former`.
    pub(super) fn expect_same_key(&mut self, former: &Hop, hop: &Hop) -> Result<()> {
        let mut entries = self.entries(former)?;
        entries.retain(|entry| entry.marker == Marker::Plain);
        if !entries.is_empty() && former.known_as != hop.known_as {
            let name = former.known_as.clone();
            self.former_keys.insert(hop.known_as.clone(), FormerKeys { name, entries });
            self.expect_new_key(hop);
        }
        Ok(())
    }

    /// Lets the key that `hop` shows replace those that the cluster's own file has for it.
    pub(super) fn expect_new_key(&mut self, hop: &Hop) {
        self.reinstalled.insert(hop.known_as.clone());
    }

    pub(super) fn entries(&mut self, hop: &Hop) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for path in hop.known_hosts.iter().chain([&self.own]) {
            if !self.files.contains_key(path) {
                self.files.insert(path.clone(), KnownHostsFile::read(path)?);
            }
            let file = &self.files[path];
            let is_void = *path == self.own && self.reinstalled.contains(&hop.known_as);
            let listed = file.entries(&hop.known_as);
            entries.extend(listed.filter(|it| !is_void || it.marker != Marker::Plain).cloned());
            // As for ssh, an authority that is listed with no port holds for every port.
            let authorities =
                file.entries(&hop.principal).filter(|it| it.marker == Marker::Authority);
            entries.extend(authorities.cloned());
        }
        let former = self.former_keys.get(&hop.known_as);
        entries.extend(former.iter().flat_map(|former| &former.entries).cloned());
        if let Some(path) = &hop.revoked_keys {
            entries.extend(KnownHostsFile::read_revoked(path)?.entries("").cloned());
        }
        Ok(entries)
    }

    /// Checks `key` against the host's [`Self::entries`]. A new key is pinned for the rest of the
    /// run.
    pub(super) fn check(&mut self, hop: &Hop, entries: &[Entry], shown: HostKey) -> Result<()> {
        let refuse = |why: String| {
            HostError::new(ErrorKind::HostKey, format!("the host key of {hop} {why}"))
        };
        let marked = |marker| entries.iter().filter(move |entry| entry.marker == marker);
        let certificate =
            shown.algorithm().ends_with(CERTIFIED).then(|| HostCertificate::parse(&shown));
        let certificate = certificate.transpose().map_err(|error| {
            refuse(format!("has a certificate that cannot be read: {error}"))
                .help("sign the key anew with ssh-keygen")
        })?;
        let key = certificate.as_ref().map_or(&shown, |it| &it.key).clone();
        let authority = certificate.as_ref().map(|it| &it.authority);
        let is_involved = |it: &HostKey| *it == key || *it == shown || Some(it) == authority;
        if let Some(entry) = marked(Marker::Revoked).find(|entry| is_involved(&entry.key)) {
            return Err(refuse(format!("is revoked at {}: {key}", entry.place()))
                .help("give the host a new key"));
        }
        if let Some(entry) = marked(Marker::Plain).find(|entry| entry.key == key) {
            if !entry.is_for(&hop.known_as) && self.former_keys.contains_key(&hop.known_as) {
                let new = NewKey { key, announced: false, authority: None };
                self.new_keys.entry(hop.known_as.clone()).or_insert(new);
            }
            return Ok(());
        }
        let is_trusted = marked(Marker::Authority).any(|entry| Some(&entry.key) == authority);
        if let Some(certificate) = certificate.as_ref().filter(|_| is_trusted) {
            return certificate.check(&hop.principal).map_err(|fault| {
                refuse(format!("has a certificate that {fault}"))
                    .help("sign the host's key anew; HostKeyAlias gives another name to check")
            });
        }
        let same_type = marked(Marker::Plain).find(|it| it.key.algorithm() == key.algorithm());
        if let Some(entry) = same_type.or(marked(Marker::Plain).next()) {
            let why = format!("has changed: it is {key}, and {} has {}", entry.place(), entry.key);
            let former =
                self.former_keys.get(&hop.known_as).filter(|_| !entry.is_for(&hop.known_as));
            return Err(refuse(why).help(format!(
                "another machine may be posing as the host; if it was installed again, \
                 run `ssh-keygen -R '{}' -f '{}'`",
                former.map_or(&hop.known_as, |former| &former.name),
                entry.file.display()
            )));
        }
        let own = self.files.get(&self.own);
        if own.is_some_and(|own| own.entries(&hop.known_as).any(|entry| entry.key == key)) {
            // It was said to have a new key, and still has its old one.
            return Ok(());
        }
        if !hop.accepts_new_key {
            return Err(refuse(format!("is new, and StrictHostKeyChecking is yes: {key}"))
                .help("check the key and add it to your known_hosts"));
        }
        let authority = marked(Marker::Authority).next().map(Entry::place);
        let new = NewKey { key: key.clone(), announced: false, authority };
        match self.new_keys.entry(hop.known_as.clone()).or_insert(new) {
            new if new.key == key => Ok(()),
            new => Err(refuse(format!("has changed during this run, from {} to {key}", new.key))
                .help("another machine may be posing as the host, or two may share its address")),
        }
    }

    /// Records and reports the host's key if it is new. It is called only after a login, so that a
    /// mistyped address leaves nothing behind and no key is recorded without being shown.
    pub(super) fn announce(&mut self, hop: &Hop) -> Result<Option<Diagnostic>> {
        let Some(new) = self.new_keys.get_mut(&hop.known_as).filter(|new| !new.announced) else {
            return Ok(None);
        };
        if self.records {
            if self.reinstalled.contains(&hop.known_as) {
                remove(&self.own, &hop.known_as)?;
            }
            append(&self.own, &new.key.line(&hop.known_as)).map_err(|error| {
                HostError::invalid(format!("cannot write {}: {error}", self.own.display()))
            })?;
        }
        new.announced = true;
        if self.former_keys.contains_key(&hop.known_as) {
            return Ok(None);
        }
        let status = if self.records { "recorded" } else { "not recorded yet" };
        let message = format!("new host key for {}, {status}: {}", hop.known_as, new.key);
        Ok(Some(match &new.authority {
            None => Diagnostic::note(message),
            Some(place) => Diagnostic::warning(message)
                .help(format!("the host has no certificate of the @cert-authority at {place}")),
        }))
    }

    /// Drops a host from the cluster's own file. The user's files are never written.
    pub(super) fn forget(&mut self, name: &str) -> Result<()> {
        self.new_keys.remove(name);
        self.files.remove(&self.own);
        remove(&self.own, name)
    }
}

fn remove(path: &Path, name: &str) -> Result<()> {
    let text = read_text(path)?;
    let file = Arc::new(path.to_owned());
    let is_its = |line: &str| {
        Entry::parse(line, &file, 0).is_some_and(|it| it.marker == Marker::Plain && it.is_for(name))
    };
    let remaining: String = text.split_inclusive('\n').filter(|line| !is_its(line)).collect();
    if remaining.len() < text.len() {
        atomic::write(path, remaining.as_bytes(), 0o600)
            .map_err(|error| HostError::invalid(error.to_string()))?;
    }
    Ok(())
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let mut file =
        OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut last = [b'\n'];
    file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    let separator = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{separator}{line}").as_bytes())
}
