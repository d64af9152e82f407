//! What each command asks: an edit of the recorded Spec, and a goal for the plan.

mod adopt;
mod alt_names;
mod apply;
mod argument;
mod env;
mod hosts;
mod images;
mod run;
mod uninstall;
mod uninstall_key;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_plan::Goal;
use caulk_spec::edit::Kept;
use caulk_spec::{Address, Host, Spec, Ssh};

pub use adopt::AdoptRequest;
pub use apply::ApplyRequest;
pub use argument::ImageArgument;
pub use env::EnvRequest;
pub use run::{RunImage, RunRequest};
use uninstall_key::SpentUninstalls;

use crate::catalog::StoreCatalog;
use crate::{Cluster, Observer};

/// `login` is what the command line says of SSH.
pub enum Request {
    Run(Box<RunRequest>),
    Apply(Box<ApplyRequest>),
    Adopt(Box<AdoptRequest>),
    Add {
        hosts: Vec<Host>,
        login: Ssh,
    },
    /// With `force`, a host that cannot be cleaned for any reason is forgotten.
    Delete {
        addresses: Vec<Address>,
        login: Ssh,
        force: bool,
    },
    Uninstall {
        images: Vec<String>,
        apps: Vec<String>,
        login: Ssh,
    },
    Reset {
        login: Ssh,
        force: bool,
    },
    /// More names for the API servers' certificates.
    AltNames(Vec<String>),
}

#[derive(Default)]
pub(crate) struct Intent {
    pub(crate) goal: Goal,
    /// For the history. It holds names, and never a value.
    pub(crate) description: String,
    pub(crate) kept: Vec<Kept>,
    pub(crate) force: bool,
    pub(crate) ends_cluster: bool,
    /// Whether the goal is to remove every image that the Spec lacks, even one found later.
    pub(crate) removes_strays: bool,
    pub(crate) spent_uninstalls: SpentUninstalls,
}

impl Intent {
    /// The images that have nothing left to do once the plan has succeeded.
    pub(crate) fn settles(&self) -> Vec<String> {
        self.goal.images.difference(&self.goal.skipped_images).cloned().collect()
    }
}

/// What a request needs besides the cluster.
#[derive(Clone, Copy)]
struct Means<'a> {
    catalog: &'a StoreCatalog,
    observer: &'a dyn Observer,
}

impl Cluster<'_> {
    /// Writes the request into the record in memory.
    pub(crate) fn intend(
        &mut self,
        request: Request,
        catalog: &StoreCatalog,
        observer: &dyn Observer,
    ) -> Result<Intent, Diagnostics> {
        let means = Means { catalog, observer };
        if !matches!(request, Request::Run(_) | Request::Apply(_) | Request::Adopt(_)) {
            self.require_record()?;
        }
        let env = request.env();
        let intent = match request {
            Request::Run(request) => self.intend_run(*request, means)?,
            Request::Apply(request) => self.intend_apply(*request, means)?,
            Request::Adopt(request) => self.intend_adopt(*request, means)?,
            Request::Add { hosts, login } => self.intend_add(hosts, login, means)?,
            Request::Delete { addresses, login, force } => {
                Intent { force, ..self.intend_delete(&addresses, &login)? }
            }
            Request::Uninstall { images, apps, login } => {
                self.intend_uninstall(&images, &apps, &login, means)?
            }
            Request::AltNames(names) => self.intend_alt_names(&names)?,
            Request::Reset { login, force } => Intent { force, ..self.intend_reset(&login)? },
        };
        Ok(Intent { spent_uninstalls: SpentUninstalls::of(&self.record, &env), ..intent })
    }

    /// The recorded Spec, with the command line's login over its own.
    fn spec_with(&self, login: &Ssh) -> Spec {
        let mut spec = self.record.spec.clone();
        spec.ssh = login.over(&spec.ssh);
        spec
    }

    /// An adopted record may refer to secrets that this machine has not been given.
    fn want(&mut self, spec: Spec) -> Result<(), Diagnostic> {
        spec.require_secrets()?;
        self.want_as_it_is(spec)
    }

    /// Every Spec enters the record here, which is where its credentials are taken out.
    pub(crate) fn want_as_it_is(&mut self, mut spec: Spec) -> Result<(), Diagnostic> {
        self.context.limits.hosts.check(spec.hosts.len())?;
        if spec.hosts.is_empty() && spec.ssh != Ssh::default() {
            return Err(Diagnostic::error(
                "SSH settings are given, but no host, which would mean this machine",
            )
            .help("name the hosts with --masters or --nodes, or leave the SSH settings out"));
        }
        for secret in spec.secrets_mut() {
            self.credentials.store(secret);
            self.credentials.reveal(secret)?;
        }
        // A key is found again by a later command, from whichever folder that is given in.
        for login in spec.hosts.iter_mut().map(|host| &mut host.ssh).chain([&mut spec.ssh]) {
            if let Some(path) = login.pk.as_mut().filter(|path| !path.starts_with(['~', '/']))
                && let Ok(absolute) = std::path::absolute(&*path)
            {
                *path = absolute.to_string_lossy().into_owned();
            }
        }
        self.record.want(spec)
    }
}

fn joined(names: impl IntoIterator<Item = impl ToString>) -> String {
    names.into_iter().map(|name| name.to_string()).collect::<Vec<_>>().join(", ")
}
