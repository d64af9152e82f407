//! Commands that change a cluster, or look at one.

mod adhoc;
mod adopt;
mod apply;
mod backup;
mod cert;
mod change;
mod check;
mod config;
mod containers;
mod explain;
mod generate;
mod history;
mod hosts;
mod kubeconfig;
mod maintain;
mod maintenance;
mod missing;
mod options;
mod plan;
mod prune;
mod readdress;
mod rebuild;
mod recovery;
mod rollback;
mod run;
mod status;
mod support;
mod uninstall;

use std::env;

use caulk_base::Diagnostic;
use caulk_engine::{Cluster, Context};
use caulk_spec::ClusterName;
use clap::Subcommand;

pub(crate) use self::containers::AddContainers;
pub(crate) use self::options::FileOptions;
pub(crate) use self::prune::PruneRegistry;
use crate::registry::Access;
use crate::settings::{self, Settings};
use crate::{Outcome, images, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    Run(Box<run::Run>),
    Apply(Box<apply::Apply>),
    Upgrade(Box<apply::Upgrade>),
    Plan(Box<plan::Plan>),
    Rollback(Box<rollback::Rollback>),
    Check(Box<check::Check>),
    Add(Box<hosts::Add>),
    /// `add`, as sealer names it; where there is only one cluster, it need not be named
    #[command(hide = true, alias = "scale-up")]
    Join(Box<hosts::Add>),
    Delete(Box<hosts::Delete>),
    Uninstall(Box<uninstall::Uninstall>),
    Reset(Box<hosts::Reset>),
    Adopt(Box<adopt::Adopt>),
    Gen(Box<generate::Gen>),
    Config(Box<config::Config>),
    Status(status::Status),
    Kubeconfig(kubeconfig::Kubeconfig),
    Cert(cert::Cert),
    Backup(backup::Backup),
    Restore(backup::Restore),
    Rebuild(Box<rebuild::Rebuild>),
    Readdress(Box<readdress::Readdress>),
    Maintain(maintain::Maintain),
    Support(support::Support),
    History(history::History),
    Logs(adhoc::Logs),
    Exec(adhoc::Exec),
    Scp(adhoc::Scp),
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self {
            Self::Run(command) => command.run(settings),
            Self::Apply(command) => command.run(settings),
            Self::Upgrade(command) => command.run(settings),
            Self::Plan(command) => return command.run(settings),
            Self::Rollback(command) => command.run(settings),
            Self::Check(command) => return command.run(settings),
            Self::Add(command) => command.run(settings),
            Self::Join(command) => command.join(settings),
            Self::Delete(command) => command.run(settings),
            Self::Uninstall(command) => command.run(settings),
            Self::Reset(command) => command.run(settings),
            Self::Adopt(command) => command.run(settings),
            Self::Gen(command) => command.run(settings),
            Self::Config(command) => command.run(settings),
            Self::Status(command) => return command.run(settings),
            Self::Kubeconfig(command) => command.run(settings),
            Self::Cert(command) => command.run(settings),
            Self::Backup(command) => command.run(settings),
            Self::Restore(command) => command.run(settings),
            Self::Rebuild(command) => command.run(settings),
            Self::Readdress(command) => command.run(settings),
            Self::Maintain(command) => command.run(settings),
            Self::Support(command) => command.run(settings),
            Self::History(command) => command.run(settings),
            Self::Logs(command) => command.run(settings),
            Self::Exec(command) => command.run(settings),
            Self::Scp(command) => command.run(settings),
        }?;
        Ok(std::process::ExitCode::SUCCESS)
    }
}

/// Opens a cluster to look at. From here on, nothing that is printed shows its secrets.
fn open<'a>(context: &'a Context, name: &ClusterName) -> Result<Cluster<'a>, Diagnostic> {
    Cluster::open(context, name).inspect(|cluster| cluster.secrets().add_to_mask(&terminal::MASK))
}

/// The same, to change it.
fn lock<'a>(context: &'a Context, name: &ClusterName) -> Result<Cluster<'a>, Diagnostic> {
    Cluster::lock(context, name).inspect(|cluster| cluster.secrets().add_to_mask(&terminal::MASK))
}

pub(crate) fn context(settings: &Settings) -> Result<Context, Diagnostic> {
    // Each host holds a socket.
    settings::allow_many_files();
    let hostname = first_line("/proc/sys/kernel/hostname");
    let user = env::var("USER").unwrap_or_else(|_| format!("uid {}", nix::unistd::getuid()));
    Ok(Context {
        clusters: settings.clusters()?,
        store: images::open_store(settings)?,
        registries: Access::default().registries(settings)?,
        limits: settings.limits,
        caulk: env::current_exe().ok(),
        home: settings.home.clone(),
        agent: settings::folder("SSH_AUTH_SOCK"),
        local_env: local_env(settings),
        is_kubeconfig_chosen: false,
        is_root: nix::unistd::geteuid().is_root(),
        operator: format!("{}@{hostname}", user.escape_debug()),
        machine: format!("{hostname} {}", first_line("/etc/machine-id")),
    })
}

fn first_line(path: &str) -> String {
    std::fs::read_to_string(path).unwrap_or_default().lines().next().unwrap_or_default().to_owned()
}

/// Only these pass from the user's shell, so that a run does not depend on what else it held.
fn local_env(settings: &Settings) -> Vec<(String, String)> {
    let home = settings.home.as_ref().map_or("/".into(), |home| home.to_string_lossy());
    let variables = [
        ("PATH", Some("/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin".to_owned())),
        ("HOME", Some(home.to_string())),
        ("KUBECONFIG", Some(format!("{home}/.kube/config"))),
        ("USER", None),
        ("LOGNAME", None),
        ("LANG", None),
        ("TMPDIR", None),
    ];
    let given = |name: &str| {
        let value = env::var(name).ok().filter(|value| !value.is_empty())?;
        Some(if name == "KUBECONFIG" { absolute_paths(&value) } else { value })
    };
    variables
        .into_iter()
        .filter_map(|(name, default)| Some((name.to_owned(), given(name).or(default)?)))
        .collect()
}

/// Lines run in other folders, where a relative path would name another file or none.
fn absolute_paths(list: &str) -> String {
    let absolute = |path: &str| match std::path::absolute(path) {
        Ok(absolute) => absolute.to_string_lossy().into_owned(),
        Err(_) => path.to_owned(),
    };
    list.split(':').map(absolute).collect::<Vec<_>>().join(":")
}
