//! `caulk registry serve`.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Diagnostics, Source};
use caulk_oci::Store;
use caulk_registry::server::{Event, Options, Passwords, Server, Tls};
use clap::Args;

use super::secret::{password_in, without_excerpt};
use crate::images::open_store;
use crate::settings::{Settings, most_connections};
use crate::terminal;

/// Serve images and the container images in them, take pushes, and print the URL
#[derive(Args)]
#[command(after_help = "Examples:
  caulk registry serve
  caulk registry serve --address 0.0.0.0 --tls-cert hub.crt --tls-key hub.key --htpasswd users
  caulk registry serve --read-only ./registry")]
pub(crate) struct Serve {
    /// A folder to serve and push to instead of the store; it may be a sealos registry/ folder
    #[arg(value_name = "FOLDER", num_args = 0..=2)]
    words: Vec<PathBuf>,

    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    address: IpAddr,

    /// The port to listen on; 0 takes a free one
    #[arg(short, long, default_value_t = 5000)]
    port: u16,

    /// The server's certificate, followed by any intermediate ones
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Let in only the users in this file, made by `htpasswd -B`
    #[arg(long, value_name = "FILE", conflicts_with = "username")]
    htpasswd: Option<PathBuf>,

    /// Let in only this user
    #[arg(long, value_name = "USER", requires = "password_file")]
    username: Option<String>,

    /// The file that holds that user's password
    #[arg(long, value_name = "FILE", requires = "username")]
    password_file: Option<PathBuf>,

    /// Refuse pushes
    #[arg(long)]
    read_only: bool,

    /// Do not log each request
    #[arg(short, long)]
    quiet: bool,
}

impl Serve {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let options = self.options(settings)?;
        let scheme = if options.tls.is_some() { "https" } else { "http" };
        let exposure = match (&options.passwords, &options.tls) {
            (None, _) if !self.read_only => {
                Some(("anybody who can connect can push new images", "--htpasswd or --read-only"))
            }
            (Some(_), None) => {
                Some(("passwords cross the network in the clear", "--tls-cert and --tls-key"))
            }
            _ => None,
        };
        let server = Server::bind(SocketAddr::new(self.address, self.port), options)?;
        if let Some((danger, flags)) = exposure.filter(|_| !self.address.is_loopback()) {
            terminal::report(&Diagnostic::warning(danger).help(format!("give {flags}")));
        }
        terminal::print(format!("{scheme}://{}\n", server.address()))?;
        server.run(&|event| match event {
            Event::Answered { .. } if self.quiet => {}
            Event::Answered { method, path, status } => {
                terminal::say(&format!("{status} {method} {path}"))
            }
            Event::Failed(error) => terminal::report(error),
        })
    }

    fn options(&self, settings: &Settings) -> Result<Options, Diagnostic> {
        let read =
            |file: &Path| Source::read(file, settings.limits.file_bytes).map_err(without_excerpt);
        let tls = match self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            Some((chain, key)) => Some(Tls::from_pem(&*read(chain)?, &*read(key)?)?),
            None => None,
        };
        let passwords =
            match (&self.htpasswd, self.username.as_ref().zip(self.password_file.as_ref())) {
                (Some(file), _) => Some(Passwords::from_htpasswd(&read(file)?)?),
                (None, Some((user, file))) => {
                    Some(Passwords::single(user, &password_in(read(file))?))
                }
                (None, None) => None,
            };
        let folder = self.folder()?;
        let store = match folder {
            Some(folder) => Store::open_with_limits(folder, settings.limits)?,
            None => open_store(settings)?,
        };
        Ok(Options {
            store,
            folder: folder.cloned(),
            tls,
            passwords,
            read_only: self.read_only,
            most_connections: most_connections(),
        })
    }

    /// Returns the folder to serve. sealos' command line has the word `filesystem` before it.
    fn folder(&self) -> Result<Option<&PathBuf>, Diagnostic> {
        let folder = match &self.words[..] {
            [] => return Ok(None),
            [driver, ..] if driver == Path::new("inmem") => {
                let refusal = Diagnostic::error("a registry in memory (`inmem`) is not supported");
                return Err(refusal.help("name an empty folder"));
            }
            [folder] => folder,
            [driver, folder] if driver == Path::new("filesystem") || driver == Path::new("fs") => {
                folder
            }
            _ => return Err(Diagnostic::error("only one folder can be served")),
        };
        if !folder.is_dir() {
            let absence = format!("there is no folder {}", folder.display());
            if !self.read_only || folder.exists() {
                return Err(Diagnostic::error(absence).help("check its name, or make it first"));
            }
            terminal::report(&Diagnostic::warning(absence).help("it is served once it is there"));
        }
        Ok(Some(folder))
    }
}
