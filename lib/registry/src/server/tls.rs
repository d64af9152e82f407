//! The server's side of TLS.

use std::io;
use std::net::TcpStream;

use caulk_base::{Diagnostic, Source};
use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod, SslStream};
use openssl::x509::X509;

pub struct Tls(SslAcceptor);

impl Tls {
    /// `chain` holds the server's certificate, and then any that lead to its authority.
    pub fn from_pem(chain: &Source, key: &Source) -> Result<Self, Diagnostic> {
        let lacks = |file: &Source, what: &str| {
            Diagnostic::error(format!("{} holds no {what}", file.name()))
                .help("give it in PEM form, which starts with -----BEGIN")
        };
        let certificates = X509::stack_from_pem(chain.text().as_bytes()).unwrap_or_default();
        let (own, issuers) =
            certificates.split_first().ok_or_else(|| lacks(chain, "certificate"))?;
        // The empty passphrase keeps OpenSSL from prompting for one.
        let private = PKey::private_key_from_pem_passphrase(key.text().as_bytes(), b"")
            .map_err(|_| lacks(key, "unencrypted private key"))?;
        acceptor(own, issuers, &private).map(Self).map_err(|error| {
            let reason = error.errors().first().and_then(|it| it.reason()).unwrap_or("unknown");
            Diagnostic::error(format!("cannot use {} with {}: {reason}", chain.name(), key.name()))
                .help("give a certificate and the key that it was made for")
        })
    }

    pub(super) fn accept<'a>(&self, socket: &'a TcpStream) -> io::Result<SslStream<&'a TcpStream>> {
        self.0.accept(socket).map_err(|error| io::Error::other(error.to_string()))
    }
}

fn acceptor(own: &X509, issuers: &[X509], key: &PKey<Private>) -> Result<SslAcceptor, ErrorStack> {
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    acceptor.set_certificate(own)?;
    issuers.iter().try_for_each(|issuer| acceptor.add_extra_chain_cert(issuer.clone()))?;
    acceptor.set_private_key(key)?;
    acceptor.check_private_key()?;
    Ok(acceptor.build())
}
