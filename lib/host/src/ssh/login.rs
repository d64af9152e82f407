//! Tries credentials on a server until one is accepted.

use std::sync::Arc;

use ssh2::{ErrorCode, KeyboardInteractivePrompt, Prompt, Session};

use super::agent;
use super::connection::Connection;
use super::credentials::{Credential, Credentials};
use super::dial::NewSession;
use super::route::Hop;
use crate::error::{ErrorKind, HostError, Result};

pub(super) const QUOTING_HINT: &str = "check the password; on a command line put it in single \
                                       quotes, or your shell changes `$`, `!` and `\\` in it";

// libssh2's error codes.
const TIMED_OUT: ErrorCode = ErrorCode::Session(-9);
const PASSWORD_EXPIRED: ErrorCode = ErrorCode::Session(-15);
const REFUSED: ErrorCode = ErrorCode::Session(-18);
const UNVERIFIED: ErrorCode = ErrorCode::Session(-19);

pub(super) fn log_in(
    hop: &Hop,
    credentials: Credentials,
    mut dial: impl FnMut() -> Result<NewSession>,
) -> Result<Arc<Connection>> {
    let Credentials { mut untried, mut failures } = credentials;
    let mut open_session = || {
        let opened = dial()?;
        let methods = offered_methods(&opened.session, hop).map_err(|error| {
            let message = format!("{hop} ended the connection before a login: {}", error.message());
            HostError::new(ErrorKind::Unreachable, message).help("see the log of its sshd")
        })?;
        Ok::<_, HostError>((opened, methods))
    };
    let (mut opened, mut methods) = open_session()?;
    let mut tried_password = false;
    while !opened.session.authenticated() {
        let Some(next) = untried.iter().position(|it| is_offered(it, &methods)) else {
            failures.extend(untried.iter().map(|it| format!("{it} is of no use")));
            return Err(refusal(hop, &failures, &methods, tried_password));
        };
        let credential = untried.remove(next);
        tried_password |= matches!(credential, Credential::Password(_));
        let Err(error) = present(&opened.session, &hop.user, &credential, &methods) else {
            continue;
        };
        failures.push(format!("{credential} {}", explain(&credential, &error)));
        // sshd hangs up after a few attempts, and may ask for a second method after a good key.
        if error.code() != REFUSED && !untried.is_empty() {
            match offered_methods(&opened.session, hop) {
                Ok(now) => methods = now,
                Err(_) => (opened, methods) = open_session()?,
            }
        }
    }
    Ok(Connection::new(opened, hop.keepalive))
}

fn offered_methods(session: &Session, hop: &Hop) -> std::result::Result<String, ssh2::Error> {
    match session.auth_methods(&hop.user) {
        Err(_) if session.authenticated() => Ok(String::new()),
        methods => methods.map(str::to_owned),
    }
}

fn is_offered(credential: &Credential, methods: &str) -> bool {
    methods.split(',').any(|method| match credential {
        Credential::Password(_) => matches!(method, "password" | "keyboard-interactive"),
        _ => method == "publickey",
    })
}

fn present(
    session: &Session,
    user: &str,
    credential: &Credential,
    methods: &str,
) -> std::result::Result<(), ssh2::Error> {
    match credential {
        Credential::Key(key) => {
            let certificate = key.certificate.as_deref();
            session.userauth_pubkey_memory(user, certificate, &key.text, Some(&key.passphrase))
        }
        Credential::Agent { socket, identity } => agent::log_in(session, user, socket, identity),
        // Only one method is tried, since a wrong password sent twice would lock an account twice
        // as fast.
        Credential::Password(password) if methods.split(',').any(|it| it == "password") => {
            session.userauth_password(user, password)
        }
        Credential::Password(password) => {
            session.userauth_keyboard_interactive(user, &mut PasswordResponder(Some(password)))
        }
    }
}

/// Answers only the first hidden prompt with the password. A later one would be asking for a code
/// or a new password.
struct PasswordResponder<'a>(Option<&'a str>);

impl KeyboardInteractivePrompt for PasswordResponder<'_> {
    fn prompt(&mut self, _user: &str, _instructions: &str, prompts: &[Prompt<'_>]) -> Vec<String> {
        let answer =
            |prompt: &Prompt<'_>| self.0.take_if(|_| !prompt.echo).unwrap_or("").to_owned();
        prompts.iter().map(answer).collect()
    }
}

fn explain(credential: &Credential, error: &ssh2::Error) -> &'static str {
    match (error.code(), credential) {
        (TIMED_OUT, _) => "got no answer in time",
        (PASSWORD_EXPIRED, _) => "has expired",
        (REFUSED | UNVERIFIED, _) => "was refused",
        (_, Credential::Key(key)) => key.fault(),
        _ => "was refused",
    }
}

fn refusal(hop: &Hop, failures: &[String], methods: &str, tried_password: bool) -> HostError {
    let cause = match failures {
        [] => "there is no key, agent or password to try".to_owned(),
        _ => failures.join("; "),
    };
    let message = format!("cannot log in to {hop} as {}: {cause}", hop.user);
    HostError::new(ErrorKind::Login, message).help(match tried_password {
        true => QUOTING_HINT.to_owned(),
        false => format!("check the user and the key; the host accepts {methods}"),
    })
}
