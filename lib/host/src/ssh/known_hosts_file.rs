//! Reads a file in OpenSSH's `known_hosts` format. libssh2's own reader accepts revoked keys.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use caulk_base::{Diagnostic, Source};
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::agent::split_string;
use super::pattern::list_matches;

/// The name of a certificate's type ends with this.
pub(super) const CERTIFIED: &str = "-cert-v01@openssh.com";

/// A public key in SSH's wire format. Displays as its type and fingerprint.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct HostKey(pub(super) Vec<u8>);

impl HostKey {
    pub(super) fn algorithm(&self) -> &str {
        let name = split_string(&self.0).and_then(|(name, _)| str::from_utf8(name).ok());
        let is_word =
            |name: &&str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_graphic());
        name.filter(is_word).unwrap_or("unknown")
    }

    pub(super) fn line(&self, name: &str) -> String {
        format!("{name} {} {}\n", self.algorithm(), BASE64_STANDARD.encode(&self.0))
    }
}

impl fmt::Display for HostKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fingerprint = BASE64_STANDARD_NO_PAD.encode(Sha256::digest(&self.0));
        write!(f, "{} SHA256:{fingerprint}", self.algorithm())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Marker {
    Plain,
    Revoked,
    Authority,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) marker: Marker,
    pub(super) key: HostKey,
    pub(super) file: Arc<PathBuf>,
    pub(super) line: usize,
    names: String,
}

impl Entry {
    /// Returns `None` for a comment, and for a line that ssh would skip too.
    pub(super) fn parse(text: &str, file: &Arc<PathBuf>, line: usize) -> Option<Self> {
        let mut words = text.split_whitespace();
        let (marker, names) = match words.next()? {
            "@revoked" => (Marker::Revoked, words.next()?),
            "@cert-authority" => (Marker::Authority, words.next()?),
            other if other.starts_with(['#', '@']) => return None,
            names => (Marker::Plain, names),
        };
        let key = HostKey(BASE64_STANDARD.decode(words.nth(1)?).ok()?);
        Some(Self { marker, key, file: Arc::clone(file), line, names: names.to_owned() })
    }

    pub(super) fn is_for(&self, name: &str) -> bool {
        match self.names.strip_prefix("|1|") {
            Some(hashed) => hashes_to(name, hashed).is_some(),
            None => list_matches(self.names.split(','), name),
        }
    }

    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.file.display(), self.line)
    }
}

fn hashes_to(name: &str, hashed: &str) -> Option<()> {
    let (salt, hash) = hashed.split_once('|')?;
    let mac = Hmac::<Sha1>::new_from_slice(&BASE64_STANDARD.decode(salt).ok()?).ok()?;
    mac.chain_update(name).verify_slice(&BASE64_STANDARD.decode(hash).ok()?).ok()
}

#[derive(Default)]
pub(super) struct KnownHostsFile {
    /// Entries with plain names are indexed, so that a large file is not scanned once for each
    /// host.
    by_name: HashMap<String, Vec<Entry>>,
    patterned: Vec<Entry>,
    revoked: Vec<Entry>,
}

impl KnownHostsFile {
    pub(super) fn read(path: &Path) -> Result<Self, Diagnostic> {
        let mut known = Self::default();
        let file = Arc::new(path.to_owned());
        for (index, text) in read_text(path)?.lines().enumerate() {
            let Some(entry) = Entry::parse(text, &file, index + 1) else { continue };
            if entry.marker == Marker::Revoked {
                known.revoked.push(entry);
            } else if entry.names.contains(['*', '?', '!', '|']) {
                known.patterned.push(entry);
            } else {
                for name in entry.names.split(',') {
                    known.by_name.entry(name.to_lowercase()).or_default().push(entry.clone());
                }
            }
        }
        Ok(known)
    }

    /// Reads the list of public keys that `RevokedHostKeys` names. As for ssh, it must exist.
    pub(super) fn read_revoked(path: &Path) -> Result<Self, Diagnostic> {
        let text = read_text(path)?;
        let refuse = |why: &str, help: &str| {
            Err(Diagnostic::error(format!("RevokedHostKeys {} {why}", path.display())).help(help))
        };
        if !path.exists() {
            return refuse("does not exist", "make the file, or remove the setting");
        } else if text.starts_with("SSHKRL") {
            return refuse("is a KRL, which caulk cannot read", "list its public keys, one a line");
        }
        let file = Arc::new(path.to_owned());
        let lines = text.lines().zip(1..);
        let revoked =
            lines.filter_map(|(key, at)| Entry::parse(&format!("@revoked * {key}"), &file, at));
        Ok(Self { revoked: revoked.collect(), ..Self::default() })
    }

    /// The entries for a name, and every revoked key, whichever name it is listed under.
    pub(super) fn entries(&self, name: &str) -> impl Iterator<Item = &Entry> {
        let patterned = self.patterned.iter().filter(move |entry| entry.is_for(name));
        self.by_name.get(name).into_iter().flatten().chain(patterned).chain(&self.revoked)
    }
}

/// Reads a file as text. A missing file is empty, and bytes in another encoding are tolerated.
pub(super) fn read_text(path: &Path) -> Result<String, Diagnostic> {
    match fs::read(path) {
        Ok(bytes) => Ok(match Source::decode("", &bytes) {
            Ok(source) => source.text().to_owned(),
            Err(_) => String::from_utf8_lossy(&bytes).into_owned(),
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(Diagnostic::error(format!("cannot read {}: {error}", path.display()))),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn whatever_key_a_server_shows_is_recorded_as_one_line(name in "[ -~\n]{0,3}", rest: Vec<u8>) {
            let key = HostKey([&(name.len() as u32).to_be_bytes(), name.as_bytes(), &rest].concat());
            let line = key.line("[host]:2");
            let entry = Entry::parse(&line, &Arc::default(), 1).unwrap();
            prop_assert!(line.lines().count() == 1 && entry.key == key && entry.is_for("[host]:2"));
        }

        #[test]
        fn a_damaged_line_is_for_no_host(line in r"(@revoked |\|1\||\||AAAA|=|,|!| |é){0,12}") {
            prop_assert!(Entry::parse(&line, &Arc::default(), 1).is_none_or(|it| !it.is_for("host")));
        }
    }
}
