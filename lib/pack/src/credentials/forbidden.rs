//! The credentials that must never be packed, and where an operator keeps them.

use std::fs;
use std::path::{Path, PathBuf};

use caulk_base::{Limit, Limits, Source};
use caulk_spec::{Secret, Spec, Ssh};

use super::key_line::key_line;
use super::logins::logins_in;
use crate::bundle::{SecretKey, Signer};

/// No key and no Clusterfile is larger than this, so a larger file is not read as text.
pub(super) const LARGEST_TEXT: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct Forbidden {
    home: Option<PathBuf>,
    /// For each key, bytes that occur only in a copy of it, and a description of the key.
    pub(super) keys: Vec<(Vec<u8>, String)>,
    pub(super) passwords: Vec<(String, String)>,
    /// The public halves of keys that sign bundles.
    pub(super) signers: Vec<Signer>,
}

impl Forbidden {
    /// Starts with the private keys in `~/.ssh`, which ssh logs in with.
    pub fn new(home: Option<&Path>) -> Self {
        let mut forbidden = Self { home: home.map(Path::to_owned), ..Self::default() };
        for file in home.into_iter().flat_map(|home| files_in(&home.join(".ssh"))) {
            forbidden.add_ssh_key_file(&file);
        }
        forbidden
    }

    pub fn add_signer(&mut self, signer: Signer) {
        self.signers.push(signer);
    }

    /// `pem` is the file of `key`, which may be encrypted.
    pub fn add_signing_key(&mut self, pem: &Source, key: &SecretKey) {
        let what = format!("the signing key {}", pem.name());
        self.add_key(pem.text(), &what);
        self.add_key(&String::from_utf8_lossy(&key.private_pem().unwrap_or_default()), &what);
        self.keys.extend(key.private_bytes().map(|bytes| (bytes, what)));
    }

    /// Forbids the SSH logins of a Spec. `whose` names a Clusterfile or a cluster, worded to follow
    /// "of".
    pub fn add_logins(&mut self, spec: &Spec, whose: &str) {
        let logins = spec.hosts.iter().map(|host| &host.ssh).chain([&spec.ssh]);
        let mut seen: Vec<&Ssh> = Vec::new();
        for login in logins {
            if !seen.contains(&login) {
                self.add_login(login, whose);
                seen.push(login);
            }
        }
    }

    pub fn add_login(&mut self, login: &Ssh, whose: &str) {
        let typed = |secret: &Option<Secret>| match secret {
            Some(Secret::Typed(text)) if !text.is_empty() => Some(text.clone()),
            _ => None,
        };
        for (secret, what) in [(&login.passwd, "password"), (&login.pk_passwd, "key's passphrase")]
        {
            self.passwords
                .extend(typed(secret).map(|it| (it, format!("the SSH {what} of {whose}"))));
        }
        if let Some(key) = typed(&login.pk_data) {
            self.add_key(&key, &format!("the SSH key of {whose}"));
        }
        if let Some(path) = login.pk.as_deref().map(Path::new) {
            let in_home = self.home.as_ref().zip(path.strip_prefix("~").ok());
            let file = in_home.map_or_else(|| path.to_owned(), |(home, rest)| home.join(rest));
            self.add_ssh_key_file(&file);
        }
    }

    /// Adds the pairs of signing keys, and the logins of the Clusterfiles, at the top of a folder.
    pub fn add_folder(&mut self, folder: &Path) {
        for file in files_in(folder) {
            let Some(text) = peek(&file) else { continue };
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let Some(key) = SecretKey::in_plain_pem(&text).filter(|key| has_pair(&file, key)) {
                self.add_signing_key(&Source::new(&name, &text), &key);
            }
            for mut login in logins_in(&text) {
                let is_relative = |path: &&mut String| !path.starts_with(['/', '~']);
                if let Some(path) = login.pk.as_mut().filter(is_relative) {
                    *path = folder.join(&path).display().to_string();
                }
                self.add_login(&login, &name);
            }
        }
    }

    fn add_ssh_key_file(&mut self, file: &Path) {
        if file.is_file()
            && let Ok(source) = Source::read(file, text_limit())
        {
            self.add_key(source.text(), &format!("the SSH key {}", file.display()));
        }
    }

    fn add_key(&mut self, pem: &str, what: &str) {
        self.keys.extend(key_line(pem).map(|line| (line.into(), what.to_owned())));
    }
}

/// Whether `NAME.pub` is beside `NAME.key`, as `caulk bundle keygen` leaves them.
fn has_pair(file: &Path, key: &SecretKey) -> bool {
    let public = peek(&file.with_extension("pub"));
    let signer = public.and_then(|text| Signer::from_pem(&Source::new("", text)).ok());
    file.extension().is_some_and(|it| it == "key")
        && signer.is_some()
        && signer == key.signer().ok()
}

/// Reads a small file without noting it as an input, so that an output may still replace it.
fn peek(file: &Path) -> Option<String> {
    let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_TEXT as u64);
    is_small.then(|| fs::read_to_string(file).ok()).flatten()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|it| it.path()).filter(|it| it.is_file()).collect();
    files.sort();
    files
}

fn text_limit() -> Limit {
    Limit { value: LARGEST_TEXT, ..Limits::default().file_bytes }
}
