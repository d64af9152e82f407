//! The certificate authorities that a client trusts, and its own client certificate.

use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Limits, Source};
use openssl::error::ErrorStack;
use openssl::pkey::PKey;
use openssl::x509::X509;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig, TlsProvider};

/// By default, only the system's certificate authorities are trusted.
#[derive(Clone, Default)]
pub struct Trust {
    pub skips_verification: bool,
    authorities: Vec<Certificate<'static>>,
    /// If it is set, no other authority counts.
    only: Option<Certificate<'static>>,
    identity: Option<ClientCert>,
}

impl Trust {
    /// Adds a folder in the form of docker's `certs.d`: each `*.crt` holds authorities, and
    /// `NAME.cert` with `NAME.key` is a client certificate.
    pub fn add_folder(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let paths = fs_err::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> =
            paths.map_err(|error| Diagnostic::error(error.to_string()))?;
        paths.sort();
        for path in paths {
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("crt") => self.add_authorities(&path)?,
                Some("cert") if self.identity.is_none() => {
                    self.set_identity(&path, &path.with_extension("key"))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn add_authorities(&mut self, file: &Path) -> Result<(), Diagnostic> {
        certificates(file).map(|found| self.authorities.extend(found))
    }

    /// Trusts the authority with this certificate, and none of the system's.
    pub fn trust_only(&mut self, pem: &str) -> Result<(), Diagnostic> {
        let certificate = Certificate::from_pem(pem.as_bytes());
        let wrong =
            |error| Diagnostic::error(format!("cannot read the authority's certificate: {error}"));
        self.only = Some(certificate.map_err(wrong)?);
        Ok(())
    }

    pub fn set_identity(&mut self, certificate: &Path, key: &Path) -> Result<(), Diagnostic> {
        let key = private_key(key)?;
        self.identity = Some(ClientCert::new_with_certs(&certificates(certificate)?, key));
        Ok(())
    }

    pub(crate) fn config(&self) -> TlsConfig {
        let roots = if let Some(only) = &self.only {
            RootCerts::from([only.clone()])
        } else if self.authorities.is_empty() {
            RootCerts::PlatformVerifier
        } else {
            // Redirects lead to public hosts, so the system's authorities still count.
            let system = openssl_probe::probe().cert_file.and_then(|file| certificates(&file).ok());
            RootCerts::from(self.authorities.iter().cloned().chain(system.unwrap_or_default()))
        };
        TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(roots)
            .client_cert(self.identity.clone())
            .disable_verification(self.skips_verification)
            .build()
    }
}

fn certificates(file: &Path) -> Result<Vec<Certificate<'static>>, Diagnostic> {
    let convert = |certificate: &X509| Ok(Certificate::from_der(&certificate.to_der()?).to_owned());
    let parsed: Result<Vec<_>, ErrorStack> = X509::stack_from_pem(pem(file)?.as_bytes())
        .and_then(|certificates| certificates.iter().map(convert).collect());
    parsed.ok().filter(|list| !list.is_empty()).ok_or_else(|| not_pem(file, "certificate"))
}

fn private_key(file: &Path) -> Result<PrivateKey<'static>, Diagnostic> {
    // The empty passphrase keeps OpenSSL from prompting for one.
    let pkcs8 = PKey::private_key_from_pem_passphrase(pem(file)?.as_bytes(), b"")
        .and_then(|key| key.private_key_to_pem_pkcs8());
    let key = pkcs8.ok().and_then(|pkcs8| PrivateKey::from_pem(&pkcs8).ok());
    key.ok_or_else(|| not_pem(file, "unencrypted private key"))
}

fn pem(file: &Path) -> Result<String, Diagnostic> {
    let source = Source::read(file, Limits::default().file_bytes);
    // The error's labels are dropped, since they would quote a line of a private key.
    let source = source.map_err(|error| Diagnostic::error(error.message).help(AS_PEM))?;
    Ok(source.text().to_owned())
}

const AS_PEM: &str = "give it in PEM form, which starts with -----BEGIN";

fn not_pem(file: &Path, what: &str) -> Diagnostic {
    Diagnostic::error(format!("{} holds no {what}", file.display())).help(AS_PEM)
}
