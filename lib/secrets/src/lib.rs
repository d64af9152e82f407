//! SOPS files, `ref+` values, and keeping both out of logs. Internal to caulk.
//!
//! One [`Secrets`] serves a whole run. It reads each key and each reference once, and its [`Mask`]
//! learns every value that it hands out.

mod age;
pub mod mask;
mod program;
mod refs;
mod sops;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use caulk_base::{Diagnostic, Limits, Source};
use caulk_yaml::Node;

pub use self::age::{Recipients, encrypt};
pub use self::mask::{HIDDEN, Mask};
pub use self::refs::has_reference;
use self::sops::Format;

#[derive(Clone, Default)]
pub struct Settings {
    /// The environment that caulk was started with.
    pub env: BTreeMap<String, String>,
    pub limits: Limits,
    pub http: caulk_fetch::Options,
    /// Refuses `ref+exec`.
    pub refuses_exec: bool,
    /// Set for files from an image. It refuses SOPS, and every `ref+` back end that reads more than
    /// `env`.
    pub is_confined: bool,
}

impl Settings {
    /// An empty variable counts as unset.
    fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn refuse_if_confined(&self) -> Result<(), Diagnostic> {
        if !self.is_confined {
            return Ok(());
        }
        Err(Diagnostic::error("an image's helmfile reads no key or secret of this machine")
            .help("give the value from the Clusterfile's secrets, in the app's env or `values`"))
    }

    fn home(&self) -> Option<PathBuf> {
        self.var("HOME").map(PathBuf::from)
    }

    /// A file that holds a key, a token or a password. No error quotes it.
    fn read_private(&self, path: &Path) -> Result<String, Diagnostic> {
        let source = Source::read(path, self.limits.file_bytes).map_err(without_quotes)?;
        Ok(source.text().to_owned())
    }
}

/// Names the place in the message, since a label would show the line.
fn without_quotes(mut diagnostic: Diagnostic) -> Diagnostic {
    match std::mem::take(&mut diagnostic.labels).first() {
        Some(label) => diagnostic.context(&label.span),
        None => diagnostic,
    }
}

/// Decrypts SOPS files and resolves `ref+` values. Threads can share it.
#[derive(Default)]
pub struct Secrets {
    settings: Settings,
    keyring: age::Keyring,
    cache: refs::Cache,
    mask: Mask,
    /// The age public keys that can each decrypt, alone, every SOPS file read so far.
    readers: Mutex<Option<Vec<String>>>,
}

impl Secrets {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    /// The documents of a SOPS file, in the format that its name implies.
    ///
    /// Nodes point into the encrypted file, so an error about one never shows its value.
    pub fn decrypt(&self, source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
        sops::decrypt(self, source, Format::of_name(source.name()))?.into_documents(self)
    }

    /// A SOPS file as the text that was encrypted, without its comments.
    pub fn decrypt_text(&self, source: &Arc<Source>) -> Result<String, Diagnostic> {
        Ok(sops::decrypt(self, source, Format::of_name(source.name()))?.into_text())
    }

    /// The age public keys whose holders can read every SOPS file that has been decrypted.
    pub fn readers(&self) -> Vec<String> {
        self.readers.lock().unwrap_or_else(PoisonError::into_inner).clone().unwrap_or_default()
    }

    fn narrow_readers(&self, of_file: Vec<String>) {
        let mut readers = self.readers.lock().unwrap_or_else(PoisonError::into_inner);
        readers.get_or_insert_with(|| of_file.clone()).retain(|key| of_file.contains(key));
    }

    /// Decrypts a message in age's ASCII armor.
    pub fn decrypt_age(&self, armor: &str) -> Result<Vec<u8>, Diagnostic> {
        self.keyring.decrypt(armor, &self.settings).ok_or_else(|| self.no_age_key("them"))
    }

    /// Opens a file that `age` has encrypted. Reading fails where it is damaged.
    pub fn open_age(&self, path: &Path) -> Result<impl Read, Diagnostic> {
        let plain = self.keyring.open(move || File::open(path).ok(), &self.settings);
        plain.ok_or_else(|| self.no_age_key("it"))
    }

    fn no_age_key(&self, what: &str) -> Diagnostic {
        let causes = [format!("no age key was found that decrypts {what}")].into_iter();
        Diagnostic::error(Vec::from_iter(causes.chain(self.keyring.faults().cloned())).join("; "))
            .help("put the key in ~/.config/sops/age/keys.txt, or set SOPS_AGE_KEY_FILE")
    }

    /// Replaces each reference in the tree's strings. Relative paths start at `folder`.
    pub fn resolve(&self, node: &mut Node, folder: &Path) -> Result<(), Diagnostic> {
        refs::Resolver { secrets: self, folder }.tree(node)
    }

    pub fn resolve_text(&self, text: &str, folder: &Path) -> Result<String, Diagnostic> {
        refs::Resolver { secrets: self, folder }.text(text)
    }
}
