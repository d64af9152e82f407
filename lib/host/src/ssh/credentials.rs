//! The keys and passwords to try on a host, in order.

use std::fmt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Diagnostic, Limits, Source};
use ssh_key::Certificate;
use ssh2::PublicKey;

use super::agent;
use super::client::{SshOptions, SshTarget};
use super::route::Hop;

pub(super) enum Credential {
    Key(PrivateKey),
    Agent { socket: PathBuf, identity: PublicKey },
    Password(String),
}

impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => f.write_str(&key.name),
            Self::Agent { identity, .. } => write!(f, "the agent's key `{}`", identity.comment()),
            Self::Password(_) => f.write_str("the password"),
        }
    }
}

#[derive(Clone)]
pub(super) struct PrivateKey {
    name: String,
    pub(super) text: String,
    pub(super) passphrase: String,
    /// The line of a certificate that is shown in place of the public key.
    pub(super) certificate: Option<String>,
    file: Option<PathBuf>,
}

#[derive(Default)]
pub(super) struct GivenKeys {
    keys: Vec<PrivateKey>,
    missing: Option<String>,
}

impl PrivateKey {
    /// The keys that the target itself names. A missing key file is reported only if the login
    /// fails, since sealos and sealer write `~/.ssh/id_rsa` beside every password.
    pub(super) fn given(target: &SshTarget, options: &SshOptions) -> Result<GivenKeys, Diagnostic> {
        let mut given = GivenKeys::default();
        if let Some(text) = &target.key_data {
            given.keys.push(Self::new("the inline key".into(), text, target)?);
        }
        if let Some(written) = &target.key_file {
            match options.expand_home(written).ok().filter(|path| path.exists()) {
                Some(path) => given.keys.push(Self::read(&path, target)?),
                None => given.missing = Some(format!("the key {} is not found", written.display())),
            }
        }
        Ok(given)
    }

    fn read(path: &Path, target: &SshTarget) -> Result<Self, Diagnostic> {
        // The diagnostic's labels are dropped, since they would show a line of the key.
        let source = Source::read(path, Limits::default().file_bytes).map_err(|error| {
            Diagnostic::error(error.message).help("name the file of a private SSH key")
        })?;
        let key = Self::new(format!("the key {}", path.display()), source.text(), target)?;
        Ok(Self { file: Some(path.to_owned()), ..key })
    }

    fn new(name: String, text: &str, target: &SshTarget) -> Result<Self, Diagnostic> {
        // libssh2 cannot read CRLF, indented lines, or a last line without a newline.
        let lines = text.trim_start_matches('\u{feff}').trim().lines();
        let text: String = lines.flat_map(|line| [line.trim(), "\n"]).collect();
        if text.lines().any(|it| it.starts_with("-----BEGIN") && it.ends_with("PRIVATE KEY-----"))
            && text.lines().count() > 2
        {
            let passphrase = target.key_passphrase.clone().unwrap_or_default();
            return Ok(Self { name, text, passphrase, certificate: None, file: None });
        }
        let help = match &text {
            it if it.starts_with("PuTTY") => "convert it with `puttygen KEY -O private-openssh`",
            it if it.starts_with("ssh-") || it.starts_with("ecdsa-") => {
                "it is a public key; give its other half, the file without `.pub`"
            }
            _ => {
                "a key starts with a line `-----BEGIN … PRIVATE KEY-----`, and keeps its line ends"
            }
        };
        Err(Diagnostic::error(format!("{name} is not a private key")).help(help))
    }

    /// The key with each of its certificates, and then alone. A certificate that `CertificateFile`
    /// names is passed over if it is known to be another key's.
    fn credentials(self, hop: &Hop, failures: &mut Vec<String>) -> Vec<Credential> {
        let beside = self.file.iter().map(|file| {
            let mut name = file.clone().into_os_string();
            name.push("-cert.pub");
            PathBuf::from(name)
        });
        let public = self.file.as_deref().and_then(public_half);
        let mut all = Vec::new();
        for path in hop.certificate_files.iter().cloned().chain(beside).filter(|it| it.exists()) {
            let Some(blob) = read_public(&path) else {
                failures.push(format!("{} is not a certificate", path.display()));
                continue;
            };
            let kind = String::from_utf8_lossy(agent::split_string(&blob).unwrap_or_default().0);
            if public.is_none() || public == Some(without_certificate(&blob)) {
                let name = format!("{} with the certificate {}", self.name, path.display());
                let certificate = Some(format!("{kind} {}", BASE64_STANDARD.encode(&blob)));
                all.push(Credential::Key(Self { name, certificate, ..self.clone() }));
            }
        }
        all.push(Credential::Key(self));
        all
    }

    /// Guesses why libssh2 could not load the key, since it gives no reason.
    pub(super) fn fault(&self) -> &'static str {
        let body: String = self.text.lines().filter(|line| !line.starts_with('-')).collect();
        let body = BASE64_STANDARD.decode(body).unwrap_or_default();
        let encrypted =
            self.text.contains("ENCRYPTED") || body.windows(6).any(|bytes| bytes == b"bcrypt");
        match (encrypted, self.passphrase.is_empty()) {
            (true, true) => "needs a passphrase",
            (true, false) => "does not open with the passphrase",
            (false, _) => "is damaged, or is not an Ed25519, ECDSA or RSA key",
        }
    }
}

/// The credentials still to try, and the reasons why others failed or could not be used.
pub(super) struct Credentials {
    pub(super) untried: Vec<Credential>,
    pub(super) failures: Vec<String>,
}

impl Credentials {
    /// Lists the credentials to try. Those that the user gave come first, since sshd allows few
    /// attempts. A bastion is sent the host's password only after every key has failed.
    pub(super) fn gather(hop: &Hop, target: &SshTarget, given: &GivenKeys, bastion: bool) -> Self {
        let mut all =
            Self { untried: Vec::new(), failures: given.missing.iter().cloned().collect() };
        let mut password = target.password.clone().map(Credential::Password);
        for key in &given.keys {
            all.untried.extend(key.clone().credentials(hop, &mut all.failures));
        }
        all.untried.extend(password.take_if(|_| !bastion));
        if let Some(socket) = &hop.agent {
            let files = given.keys.iter().flat_map(|key| &key.file).chain(&hop.identity_files);
            all.add_agent(socket, &files.flat_map(|it| public_half(it)).collect::<Vec<_>>(), hop);
        }
        let is_given = |path| given.keys.iter().any(|key| key.file.as_ref() == Some(path));
        for path in hop.identity_files.iter().filter(|path| path.exists() && !is_given(path)) {
            match PrivateKey::read(path, target) {
                Ok(key) => all.untried.extend(key.credentials(hop, &mut all.failures)),
                Err(error) => all.failures.push(error.message),
            }
        }
        all.untried.extend(password);
        all
    }

    fn add_agent(&mut self, socket: &Path, named: &[Vec<u8>], hop: &Hop) {
        match agent::identities(socket) {
            Err(_) => {
                self.failures.push(format!("the agent at {} does not answer", socket.display()))
            }
            Ok(identities) => {
                let is_named = |it: &PublicKey| named.contains(&without_certificate(it.blob()));
                let (named, others): (Vec<_>, Vec<_>) = identities.into_iter().partition(is_named);
                let others = others.into_iter().filter(|_| !hop.identities_only);
                let credential = |identity| Credential::Agent { socket: socket.into(), identity };
                self.untried.extend(named.into_iter().chain(others).map(credential));
            }
        }
    }
}

/// Reads the public key from the `.pub` file beside `path`, or from `path` itself.
fn public_half(path: &Path) -> Option<Vec<u8>> {
    read_public(&path.with_added_extension("pub")).or_else(|| read_public(path))
}

fn read_public(path: &Path) -> Option<Vec<u8>> {
    let source = Source::read(path, Limits::default().file_bytes).ok()?;
    BASE64_STANDARD.decode(source.text().split_whitespace().nth(1)?).ok()
}

/// The key that a certificate is for, or else `blob` itself.
fn without_certificate(blob: &[u8]) -> Vec<u8> {
    let key = Certificate::from_bytes(blob).map(|it| it.public_key().clone());
    key.and_then(|key| ssh_key::PublicKey::from(key).to_bytes()).unwrap_or_else(|_| blob.to_vec())
}
