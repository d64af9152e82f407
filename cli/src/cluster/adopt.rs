//! `caulk adopt`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::{AdoptRequest, Context, FetchRequest, Found, Request};
use caulk_spec::{ClusterName, Host, MASTER, Spec};
use clap::Args;

use super::change::change;
use super::options::{Execution, FileOptions, Login, Which, addresses};
use crate::settings::Settings;
use crate::terminal::{self, Console};

/// Take up a cluster that this machine has no record of, or only a stale one
///
/// Of a cluster that caulk made, it fetches the record and the images from a master. Any other
/// kubeadm cluster is recorded from the Clusterfile that sealos or sealer saved, whose rootfs must be
/// in the store. Neither changes anything that runs.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk adopt --masters 192.0.2.2 -u ops -i ~/.ssh/site   # on a second or a new machine
  caulk adopt --cluster edge                              # after another operator's run
  caulk adopt -f ~/.sealos/default/Clusterfile")]
pub(crate) struct Adopt {
    /// Masters to ask for the record; one is enough
    #[arg(short, long, value_name = "HOSTS", conflicts_with = "file")]
    masters: Vec<String>,

    /// The cluster's dataRoot [default: /var/lib/caulk]
    #[arg(long, value_name = "FOLDER", requires = "masters")]
    data_root: Option<String>,

    /// Take the lease from an operator who still holds it
    #[arg(long)]
    take_over: bool,

    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    file: FileOptions,

    #[command(flatten)]
    login: Login,
}

impl Adopt {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = super::context(settings)?;
        let console = Console::new();
        let login = self.login.ssh();
        let execution = Execution::taking_over(self.take_over);
        let loaded = self.file.load(settings, &self.which)?;
        let Some(((loaded, draws), path)) = loaded.zip(self.file.file) else {
            let masters = addresses(&self.masters, &settings.limits)?;
            let spec = Spec {
                ssh: login.clone(),
                hosts: masters.into_iter().map(|address| Host::new(address, MASTER)).collect(),
                data_root: self.data_root.map(Into::into),
                ..Spec::default()
            };
            let found = Found::among(&context, &spec, &console)?;
            let name = match &found {
                Some(found) => self.which.cluster.unwrap_or_else(|| found.name.clone()),
                None if self.masters.is_empty() => self.which.look_at(&context)?.name().clone(),
                None => return Err(no_record().into()),
            };
            return fetch(&context, &name, FetchRequest { found, file: None, login }, &execution);
        };

        loaded.not_applicable.map_or(Ok(()), Err)?;
        let name = self.which.cluster.clone().unwrap_or_else(|| loaded.cluster.name().clone());
        let spec = loaded.cluster.spec;
        let reached = Spec { ssh: login.over(&spec.ssh), ..spec.clone() };
        let own = super::open(&context, &name)?;
        // What keeps a master from answering is told below, together with the other hosts' troubles.
        let found = Found::among(&context, &reached, &console).ok().flatten();
        if let Some(found) = found.filter(|found| !found.is_known_to(&own)) {
            let name = self.which.cluster.unwrap_or_else(|| found.name.clone());
            // Random values that did not follow from the cluster's seed are not its secrets.
            let is_seeded = own.name() == &name && own.draws().is_some();
            let is_true = is_seeded || !draws.is_some_and(|it| it.gave_random_values());
            let concealed = if is_true { loaded.concealed } else { Default::default() };
            let found = Some(found);
            let file = Some((spec, concealed));
            return fetch(&context, &name, FetchRequest { found, file, login }, &execution);
        }
        let concealed = loaded.concealed;
        let remembered = loaded.remembered;
        let request =
            AdoptRequest { name: path.display().to_string(), spec, concealed, remembered, login };
        let cluster = super::lock(&context, &name)?.with_draws(draws.as_deref());
        change(cluster, Request::Adopt(Box::new(request)), &execution, false)
    }
}

fn fetch(
    context: &Context,
    name: &ClusterName,
    request: FetchRequest,
    execution: &Execution,
) -> Result<(), Diagnostics> {
    let cluster = super::lock(context, name)?.with_options(execution.options());
    terminal::say(&if caulk_engine::fetch(cluster, request, &Console::new())? {
        format!("Adopted {name}. `caulk status --cluster {name}` shows how it stands.")
    } else {
        format!("This machine's record of {name} is current.")
    });
    Ok(())
}

fn no_record() -> Diagnostic {
    Diagnostic::error("that host keeps no record of a cluster").help(
        "name a master, and --data-root if the cluster has its own; for one that caulk did not make, give -f",
    )
}
