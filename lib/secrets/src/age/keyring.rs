//! Finds private keys where sops looks for them.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use age::armor::ArmoredReader;
use age::{Decryptor, Identity, ssh, x25519};
use caulk_base::Diagnostic;
use openssl::pkey::PKey;

use crate::Settings;
use crate::program::Program;

/// Each kind of key is read only when a file needs it, since reading may run a command.
#[derive(Default)]
pub(crate) struct Keyring {
    native: OnceLock<Keys>,
    ssh: OnceLock<Keys>,
}

#[derive(Default)]
struct Keys {
    identities: Vec<Box<dyn Identity + Send + Sync>>,
    /// Why a variable or a file gave no key. These are shown only if no other key fits.
    faults: Vec<String>,
}

impl Keyring {
    /// Decrypts a message in age's ASCII armor. Returns `None` if no key fits or it is damaged.
    pub(crate) fn decrypt(&self, armor: &str, settings: &Settings) -> Option<Vec<u8>> {
        let armor = without_indentation(armor);
        let mut plain = Vec::new();
        self.open(|| Some(armor.as_bytes()), settings)?.read_to_end(&mut plain).ok()?;
        Some(plain)
    }

    /// The same for a message of any length, with or without armor. `from_start` reads it anew.
    pub(crate) fn open<R: Read, F: Fn() -> Option<R>>(
        &self,
        from_start: F,
        settings: &Settings,
    ) -> Option<impl Read + use<R, F>> {
        let message = || Decryptor::new_buffered(ArmoredReader::new(from_start()?)).ok();
        let decrypt_with = |keys: &Keys| {
            let identities = keys.identities.iter().map(|key| key.as_ref() as &dyn Identity);
            message()?.decrypt(identities).ok()
        };
        let header = message()?;
        let is_for = |kind| header.has_recipient_stanza_tag(kind) == Some(true);
        let is_for_ssh = is_for("ssh-ed25519") || is_for("ssh-rsa");
        // A plugin's recipient counts as native, so that the faults say why its key is of no use.
        if (is_for("X25519") || !is_for_ssh)
            && let Some(plain) = decrypt_with(self.native.get_or_init(|| native_keys(settings)))
        {
            return Some(plain);
        }
        is_for_ssh.then(|| decrypt_with(self.ssh.get_or_init(|| ssh_keys(settings))))?
    }

    pub(crate) fn faults(&self) -> impl Iterator<Item = &String> {
        [&self.native, &self.ssh].into_iter().filter_map(OnceLock::get).flat_map(|it| &it.faults)
    }
}

/// The `age` crate refuses the blank lines and indentation that a pasted PEM text often has.
fn without_indentation(pem: &str) -> String {
    let lines = pem.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// The name of a variable or a file, and the text that it gave.
type KeySource = (String, Result<String, Diagnostic>);

fn native_keys(settings: &Settings) -> Keys {
    let config = settings.var("XDG_CONFIG_HOME").map(PathBuf::from);
    let config = config.or_else(|| Some(settings.home()?.join(".config")));
    let usual = config.map(|config| config.join("sops/age/keys.txt"));
    let mut keys = Keys::default();
    for (place, text) in key_sources(settings, "SOPS_AGE_KEY", usual.as_slice()) {
        let Some(text) = keys.ok_or_note(&place, text) else { continue };
        let text = text.replace("\r\n", "\n");
        let lines = text
            .split(['\r', '\n'])
            .zip(1..)
            .filter(|(line, _)| !line.trim_start().starts_with('#'));
        for (word, line) in lines.flat_map(|(it, n)| it.split_whitespace().map(move |it| (it, n))) {
            let Ok(identity) = word.to_ascii_uppercase().parse::<x25519::Identity>() else {
                keys.faults.push(format!("{place}, line {line}: {}", describe(word)));
                continue;
            };
            keys.identities.push(Box::new(identity));
        }
    }
    keys.faults.truncate(3);
    keys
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

fn ssh_keys(settings: &Settings) -> Keys {
    let in_home = |name| Some(settings.home()?.join(".ssh").join(name));
    let usual: Vec<PathBuf> = ["id_ed25519", "id_rsa"].into_iter().filter_map(in_home).collect();
    let mut keys = Keys::default();
    for (place, text) in key_sources(settings, "SOPS_AGE_SSH_PRIVATE_KEY", &usual) {
        let unusable = || Diagnostic::error("this is no Ed25519 or RSA key without a passphrase");
        let identity = text.and_then(|text| ssh_identity(&text).ok_or_else(unusable));
        if let Some(identity) = keys.ok_or_note(&place, identity) {
            keys.identities.push(Box::new(identity));
        }
    }
    keys
}

/// Reads an Ed25519 or RSA key that has no passphrase.
fn ssh_identity(pem: &str) -> Option<ssh::Identity> {
    let pem = if pem.contains("BEGIN OPENSSH PRIVATE KEY") {
        without_indentation(pem).into_bytes()
    } else {
        // The `age` crate reads RSA keys as PKCS #1 and not as PKCS #8, so OpenSSL converts them.
        // The empty passphrase keeps it from prompting for one.
        let key = PKey::private_key_from_pem_passphrase(pem.as_bytes(), b"").ok()?;
        key.rsa().ok()?.private_key_to_pem().ok()?
    };
    let identity = ssh::Identity::from_buffer(pem.as_slice(), None).ok()?;
    matches!(identity, ssh::Identity::Unencrypted(_)).then_some(identity)
}

/// The texts that `NAME`, `NAME_FILE` and `NAME_CMD` give, and those of the usual files that exist.
fn key_sources(settings: &Settings, name: &str, usual: &[PathBuf]) -> Vec<KeySource> {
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

impl Keys {
    fn ok_or_note<T>(&mut self, place: &str, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.faults.push(format!("{place}: {}", error.message))).ok()
    }
}

#[cfg(test)]
mod tests {
    use openssl::rsa::Rsa;
    use openssl::symm::Cipher;

    use super::*;

    #[test]
    #[expect(deprecated, reason = "sops encrypts to SSH keys")]
    fn an_rsa_key_decrypts_in_either_pem_form_unless_it_has_a_passphrase() {
        let rsa = Rsa::generate(2048).unwrap();
        let pkcs1 = String::from_utf8(rsa.private_key_to_pem().unwrap()).unwrap();
        let key = PKey::from_rsa(rsa).unwrap();
        let pkcs8 = key.private_key_to_pem_pkcs8().unwrap();
        let locked = key.private_key_to_pem_pkcs8_passphrase(Cipher::aes_128_cbc(), b"word");
        let recipient = ssh::Recipient::try_from(ssh_identity(&pkcs1).unwrap()).unwrap();
        let armor = age::encrypt_and_armor(&recipient, b"hush").unwrap();
        let decrypt = |pem: Vec<u8>| {
            let env = [("SOPS_AGE_SSH_PRIVATE_KEY".to_owned(), String::from_utf8(pem).unwrap())];
            Keyring::default().decrypt(&armor, &Settings { env: env.into(), ..Settings::default() })
        };

        assert_eq!(decrypt(pkcs1.into_bytes()).unwrap(), b"hush");
        assert_eq!(decrypt(pkcs8).unwrap(), b"hush");
        assert_eq!(decrypt(locked.unwrap()), None);
    }
}
