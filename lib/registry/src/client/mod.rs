//! Pulls images from registries and pushes them there.
//!
//! [`Registries`] holds the user's settings. It opens a [`Repository`], which finds out the scheme
//! and the kind of login that its registry needs.

mod carried;
mod challenge;
mod credentials;
mod location;
mod obtain;
mod parallel;
mod parts;
mod publish;
mod pull;
mod push;
mod refusal;
mod relay;
mod repository;
mod session;
mod signatures;
mod tags;
mod token;

use std::path::PathBuf;

use caulk_base::{Diagnostic, Limits};
use caulk_fetch::Client;

pub use carried::{CarriedImage, carried_images};
pub use credentials::{AuthFile, Credential};
pub use location::{Host, RemoteName};
pub use publish::{Destination, Published};
pub use pull::Selection;
pub use push::{Pushable, Pushed};
pub use relay::Relay;
pub use repository::Repository;
use session::{Login, Session};

/// How far a pull or a push has come, in bytes.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    Planned(u64),
    Moved(u64),
}

pub type OnProgress<'a> = &'a (dyn Fn(Progress) + Sync);

#[derive(Clone, Default)]
pub struct Registries {
    pub http: caulk_fetch::Options,
    pub limits: Limits,
    /// `HOST[:PORT][/PREFIX]`: where names without a registry are looked for.
    pub default_registry: Option<String>,
    /// Whether Docker Hub is that place where there is no default.
    pub implies_docker_hub: bool,
    /// This login is used instead of any stored one.
    pub credential: Option<Credential>,
    /// The first file that has a login for a registry is used.
    pub auth_files: Vec<AuthFile>,
    /// Certificates for every host.
    pub cert_folder: Option<PathBuf>,
    /// Folders like docker's `certs.d`, with a folder of certificates for each registry.
    pub cert_roots: Vec<PathBuf>,
    /// Whether images are pulled without their signatures.
    pub skips_signatures: bool,
}

impl Registries {
    pub fn to_pull(&self, name: &RemoteName) -> Result<Repository, Diagnostic> {
        self.open(name, "pull")
    }

    pub fn to_push(&self, name: &RemoteName) -> Result<Repository, Diagnostic> {
        self.open(name, "pull,push")
    }

    /// Whether there is a registry to ask for `name`.
    pub fn can_locate(&self, name: &RemoteName) -> bool {
        name.names_registry() || self.default_for(name).is_some()
    }

    /// Where `name` would be pulled from, in full. It is `None` if there is no registry to ask, or
    /// caulk is offline and the registry is on another machine.
    pub fn origin(&self, name: &RemoteName) -> Option<String> {
        let (host, path) = name.locate(self.default_for(name)).ok()?;
        let is_reachable = !self.http.offline || host.api("https").ok()?.is_loopback();
        is_reachable.then(|| format!("{host}/{path}"))
    }

    /// Fails unless the registry takes `credential`.
    pub fn check_login(&self, host: &Host, credential: &Credential) -> Result<(), Diagnostic> {
        let login = Login::Given(credential.clone());
        Session::open(self.client(Some(host))?, host, None, login)?.check()
    }

    /// A client for the registry `host`, or for URLs outside any registry.
    pub fn client(&self, host: Option<&Host>) -> Result<Client, Diagnostic> {
        let own = self.cert_roots.iter().filter_map(|root| Some(root.join(host?.as_str())));
        let mut options = self.http.clone();
        for folder in self.cert_folder.iter().cloned().chain(own.filter(|folder| folder.is_dir())) {
            options.trust.add_folder(&folder)?;
        }
        Ok(Client::new(options))
    }

    fn default_for(&self, name: &RemoteName) -> Option<&str> {
        let is_hubs = self.implies_docker_hub && !name.is_local();
        self.default_registry.as_deref().or(is_hubs.then_some(location::DOCKER_HUB))
    }

    fn open(&self, name: &RemoteName, actions: &str) -> Result<Repository, Diagnostic> {
        let (host, path) = name.locate(self.default_for(name))?;
        self.open_at(&host, path, actions)
    }

    fn open_at(&self, host: &Host, path: String, actions: &str) -> Result<Repository, Diagnostic> {
        let scope = format!("repository:{path}:{actions}");
        self.open_for(host, path, scope)
    }

    fn open_for(&self, host: &Host, path: String, scope: String) -> Result<Repository, Diagnostic> {
        let login = match &self.credential {
            Some(credential) => Login::Given(credential.clone()),
            None => Login::Stored { files: self.auth_files.clone(), path: path.clone() },
        };
        let session = Session::open(self.client(Some(host))?, host, Some(scope), login)?;
        Ok(Repository::new(session, path, self.limits.file_bytes, self.skips_signatures))
    }
}
