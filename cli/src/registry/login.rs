//! `caulk login` and `caulk logout`.

use std::io;
use std::path::PathBuf;

use caulk_base::{Diagnostic, Diagnostics, Source};
use caulk_registry::client::{AuthFile, Credential, Host};
use clap::Args;

use super::access::auth_files;
use super::{Access, secret};
use crate::settings::Settings;
use crate::terminal;

/// Check a login at a registry, and keep it
#[derive(Args)]
#[command(after_help = "Examples:
  caulk login registry.example
  caulk login -u ops --password-stdin registry.example:5000 < password.txt")]
pub(crate) struct Login {
    /// HOST[:PORT]
    registry: Host,

    /// The user [default: asked for]
    #[arg(short, long)]
    username: Option<String>,

    /// The password, which others on this machine can then see [default: asked for]
    #[arg(short, long, alias = "passwd", allow_hyphen_values = true)]
    password: Option<String>,

    /// Read the password from standard input
    #[arg(long, conflicts_with = "password", requires = "username")]
    password_stdin: bool,

    /// Only print the user who is logged in
    #[arg(long, conflicts_with_all = ["username", "password", "password_stdin"])]
    get_login: bool,

    #[command(flatten)]
    access: Access,
}

/// Forget the login at a registry
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk logout registry.example\n  caulk logout --all")]
pub(crate) struct Logout {
    /// HOST[:PORT]
    #[arg(required_unless_present = "all")]
    registry: Option<Host>,

    /// Forget every login that `caulk login` kept
    #[arg(short, long, conflicts_with = "registry")]
    all: bool,

    /// The file of logins to change
    #[arg(long, value_name = "FILE")]
    authfile: Option<PathBuf>,
}

impl Login {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let registries = self.access.registries(settings)?;
        let host = &self.registry;
        if self.get_login {
            let mut found =
                registries.auth_files.iter().filter_map(|it| it.find(host, "").transpose());
            let credential = found.next().ok_or_else(|| not_logged_in(host))??;
            return Ok(terminal::print(format!("{}\n", terminal::printable(credential.user())))?);
        }
        let user = self.username.map_or_else(|| secret::ask("User", "give -u USER"), Ok)?;
        if user.contains(':') {
            return Err(Diagnostic::error("a user's name cannot hold a colon").into());
        }
        let password = match self.password {
            Some(password) => password,
            None if self.password_stdin => {
                let limit = settings.limits.file_bytes;
                secret::password_in(Source::from_reader(
                    "standard input".into(),
                    io::stdin(),
                    limit,
                ))?
            }
            None => secret::ask_secretly("Password", "give it with --password-stdin")?,
        };
        let credential = Credential::Password { user: user.clone(), password: password.clone() };
        registries.check_login(host, &credential)?;
        registries
            .auth_files
            .iter()
            .take(1)
            .try_for_each(|file| file.store(host, &user, &password))?;
        terminal::say(&format!("Logged in to {host} as {user}"));
        Ok(())
    }
}

impl Logout {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let files = auth_files(self.authfile, settings)?;
        let Some((own, others)) = files.split_first() else { return Ok(()) };
        for host in self.registry.map_or_else(|| own.hosts(), |host| Ok(vec![host]))? {
            let knows = |file: &&AuthFile| file.find(&host, "").is_ok_and(|it| it.is_some());
            let elsewhere = others.iter().find(knows).map(|AuthFile(file)| {
                Diagnostic::warning(format!(
                    "{} has a login at {host}, which caulk uses",
                    file.display()
                ))
                .help("name that file with --authfile to remove it")
            });
            if let Some(warning) = &elsewhere {
                terminal::report(warning);
            }
            if own.remove(&host)? {
                terminal::say(&format!("Logged out of {host}"));
            } else if !self.all {
                return Err(Diagnostic::error(format!(
                    "{} has no login at {host}",
                    own.0.display()
                ))
                .into());
            }
        }
        Ok(())
    }
}

fn not_logged_in(host: &Host) -> Diagnostic {
    Diagnostic::error(format!("nobody is logged in to {host}"))
        .help(format!("run `caulk login {host}`"))
}
