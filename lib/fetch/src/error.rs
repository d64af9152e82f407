//! Failures, sorted by what can be done about them.

use std::io;
use std::time::Duration;

use caulk_base::{Code, Diagnostic};

use crate::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// No connection was made.
    Unreachable,
    /// The link broke or stalled, or the server is busy.
    Transient,
    /// The server does not speak TLS on this port.
    NotTls,
    /// Trying again would not help.
    Final,
}

#[derive(Debug)]
pub struct FetchError {
    pub kind: ErrorKind,
    pub diagnostic: Diagnostic,
    /// The wait that the server asked for in `Retry-After`.
    pub(crate) retry_after: Option<Duration>,
}

impl FetchError {
    pub(crate) fn new(kind: ErrorKind, diagnostic: Diagnostic) -> Self {
        let diagnostic = match kind {
            ErrorKind::Unreachable | ErrorKind::Transient => diagnostic.or_code(Code::Network),
            ErrorKind::NotTls | ErrorKind::Final => diagnostic,
        };
        Self { kind, diagnostic, retry_after: None }
    }

    pub(crate) fn of_request(url: &Url, proxy: Option<&Url>, error: ureq::Error) -> Self {
        let (kind, cause, help) = classify(error);
        let through = proxy.map(|proxy| format!(" through the proxy {proxy}")).unwrap_or_default();
        let diagnostic = Diagnostic::error(format!("cannot reach {url}{through}: {cause}"));
        Self::new(kind, diagnostic.help(help))
    }

    pub(crate) fn of_body(url: &Url, cause: impl std::fmt::Display) -> Self {
        let broken = Diagnostic::error(format!("the transfer from {url} broke off: {cause}"));
        Self::new(ErrorKind::Transient, broken.help(TRY_AGAIN))
    }
}

const TRY_AGAIN: &str = "try again when the link is better";

fn classify(error: ureq::Error) -> (ErrorKind, String, &'static str) {
    use io::ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof, WouldBlock,
    };
    const CHECK_ADDRESS: &str = "check the address, and HTTPS_PROXY if this network needs a proxy";
    match error {
        ureq::Error::NativeTls(error) => classify_handshake(&error.to_string()),
        ureq::Error::Timeout(ureq::Timeout::Connect | ureq::Timeout::Resolve) => {
            (ErrorKind::Unreachable, "it does not answer".to_owned(), CHECK_ADDRESS)
        }
        ureq::Error::Timeout(_) => {
            let help = "try again, or raise CAULK_HTTP_TIMEOUT";
            (ErrorKind::Transient, "it has gone silent".to_owned(), help)
        }
        ureq::Error::Io(error) => match error.kind() {
            BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof
            | WouldBlock => (ErrorKind::Transient, error.to_string(), TRY_AGAIN),
            _ => (ErrorKind::Unreachable, error.to_string(), CHECK_ADDRESS),
        },
        ureq::Error::HostNotFound | ureq::Error::ConnectionFailed => {
            (ErrorKind::Unreachable, error.to_string(), CHECK_ADDRESS)
        }
        ureq::Error::ConnectProxyFailed(reason) => {
            (ErrorKind::Unreachable, reason, "check the proxy's login, or add the host to NO_PROXY")
        }
        other => (ErrorKind::Final, other.to_string(), "check that the address is an HTTP server"),
    }
}

/// OpenSSL's reasons reach us only as text.
fn classify_handshake(message: &str) -> (ErrorKind, String, &'static str) {
    const PLAIN_ANSWERS: [&str; 3] =
        ["wrong version number", "packet length too long", "record layer failure"];
    if message.contains("certificate verify failed") {
        let reason = message.rsplit_once(" (").map_or("", |(_, why)| why.trim_end_matches(')'));
        let help = "put its CA, as a .crt file, in the folder given to --cert-dir; \
                    --tls-verify=false skips the check";
        (ErrorKind::Final, format!("its certificate is not trusted: {reason}"), help)
    } else if PLAIN_ANSWERS.iter().any(|answer| message.contains(answer)) {
        let help = "for plain HTTP, give --tls-verify=false, or an http:// URL";
        (ErrorKind::NotTls, "it does not speak TLS".to_owned(), help)
    } else {
        let help = "if it wants a client certificate, give one with --cert-dir";
        (ErrorKind::Final, format!("the TLS handshake failed: {message}"), help)
    }
}

impl From<Diagnostic> for FetchError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(ErrorKind::Final, diagnostic)
    }
}

impl From<FetchError> for Diagnostic {
    fn from(error: FetchError) -> Self {
        error.diagnostic
    }
}
