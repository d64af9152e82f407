//! Finds private keys where sops looks for them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use caulk_base::Diagnostic;

use super::identity::Identity;
use super::{Message, ssh};
use crate::Settings;
use crate::program::Program;

/// Each set is read when a file first asks for a key of its kind.
#[derive(Default)]
pub(crate) struct Keyring {
    native: OnceLock<Found>,
    ssh: OnceLock<Found>,
}

#[derive(Default)]
struct Found {
    identities: Vec<Identity>,
    /// Why a place that was named gave no key. It matters only if no other key fits.
    faults: Vec<String>,
}

impl Keyring {
    /// What an armored message holds, if one of the keys opens it.
    pub(crate) fn open(&self, armor: &str, settings: &Settings) -> Option<Vec<u8>> {
        let message = Message::from_armor(armor)?;
        let file_key = message.stanzas.iter().find_map(|stanza| {
            let found = if stanza.kind.starts_with("ssh-") {
                self.ssh.get_or_init(|| ssh_keys(settings))
            } else {
                self.native.get_or_init(|| native_keys(settings))
            };
            found.identities.iter().find_map(|identity| identity.unwrap(stanza))
        })?;
        message.open(&file_key)
    }

    pub(crate) fn faults(&self) -> impl Iterator<Item = &String> {
        [&self.native, &self.ssh].into_iter().filter_map(OnceLock::get).flat_map(|it| &it.faults)
    }
}

type Place = (String, Result<String, Diagnostic>);

fn native_keys(settings: &Settings) -> Found {
    let config = settings.var("XDG_CONFIG_HOME").map(PathBuf::from);
    let config = config.or_else(|| Some(settings.home()?.join(".config")));
    let usual = config.map(|config| config.join("sops/age/keys.txt"));
    let mut found = Found::default();
    for (place, text) in places(settings, "SOPS_AGE_KEY", usual.as_slice()) {
        let Some(text) = found.keep(&place, text) else { continue };
        let text = text.replace("\r\n", "\n");
        let lines = text
            .split(['\r', '\n'])
            .zip(1..)
            .filter(|(line, _)| !line.trim_start().starts_with('#'));
        for (word, line) in lines.flat_map(|(it, n)| it.split_whitespace().map(move |it| (it, n))) {
            let Some(identity) = Identity::parse(word) else {
                found.faults.push(format!("{place}, line {line}: {}", describe(word)));
                continue;
            };
            found.identities.push(identity);
        }
    }
    found.faults.truncate(3);
    found
}

fn describe(word: &str) -> &'static str {
    if word.starts_with("AGE-PLUGIN-") {
        "age plugins are not supported"
    } else if word.starts_with("AGE-SECRET-KEY-PQ-") {
        "post-quantum age keys are not supported"
    } else if word.starts_with("-----BEGIN") || word.starts_with("age-encryption.org") {
        "a key file with a passphrase is not supported; SOPS_AGE_KEY_CMD can decrypt it"
    } else {
        "this is no age key"
    }
}

fn ssh_keys(settings: &Settings) -> Found {
    let in_home = |name| Some(settings.home()?.join(".ssh").join(name));
    let usual: Vec<PathBuf> = ["id_ed25519", "id_rsa"].into_iter().filter_map(in_home).collect();
    let mut found = Found::default();
    for (place, text) in places(settings, "SOPS_AGE_SSH_PRIVATE_KEY", &usual) {
        let unusable = || Diagnostic::error("this is no Ed25519 or RSA key without a passphrase");
        let identity = text.and_then(|text| ssh::identity(&text).ok_or_else(unusable));
        let identity = found.keep(&place, identity);
        found.identities.extend(identity);
    }
    found
}

/// The texts that `NAME`, `NAME_FILE` and `NAME_CMD` give, and those of the usual files that exist.
fn places(settings: &Settings, name: &str, usual: &[PathBuf]) -> Vec<Place> {
    let from = |suffix: &str, read: &dyn Fn(&str) -> Result<String, Diagnostic>| {
        let name = format!("{name}{suffix}");
        settings.var(&name).map(read).map(|text| (name, text))
    };
    let run = |line: &str| {
        let words = shlex::split(line).ok_or_else(|| Diagnostic::error("a quote is not closed"))?;
        Program { words, env: Vec::new(), folder: Path::new("."), timeout: None }.output()
    };
    let named = [
        from("", &|text| Ok(text.to_owned())),
        from("_FILE", &|path| settings.read_private(Path::new(path))),
        from("_CMD", &run),
    ];
    let usual = usual.iter().filter(|path| path.exists());
    let usual = usual.map(|path| (path.display().to_string(), settings.read_private(path)));
    named.into_iter().flatten().chain(usual).collect()
}

impl Found {
    fn keep<T>(&mut self, place: &str, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.faults.push(format!("{place}: {}", error.message))).ok()
    }
}
