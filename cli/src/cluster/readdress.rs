//! `caulk readdress`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::Request;
use caulk_spec::Moves;
use clap::Args;

use super::options::{Login, Which};
use super::recovery::Recovery;
use crate::settings::Settings;
use crate::terminal;

/// Mend a cluster whose hosts have new addresses
///
/// Give it once the hosts answer at the new ones. It mends certificates, etcd's members, the
/// kubelets, the balancers and the record. Nodes keep their names, and volumes their data. If it is
/// cut off, give it again: it goes on where it stopped.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk readdress 192.0.2.0/24=198.51.100.0/24 --dry-run
  caulk readdress 192.0.2.2-4=198.51.100.12-14 192.0.2.9=198.51.100.30")]
pub(crate) struct Readdress {
    /// The old and the new address of a host, a node or the vip; or two ranges or networks of one size
    #[arg(required = true, value_name = "OLD=NEW")]
    moves: Vec<String>,

    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    recovery: Recovery,

    #[command(flatten)]
    login: Login,
}

impl Readdress {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let moves = self.moves.iter().map(|text| Moves::parse(text, settings.limits.hosts));
        let moves = moves.collect::<Result<_, _>>()?;
        let context = super::context(settings)?;
        let name = self.which.to_change(&context, self.recovery.yes)?;
        let request = Request::Readdress { moves, login: self.login.ssh() };
        let consequence = format!(
            "This gives the cluster {name} the new addresses, and restarts what uses them."
        );
        if self.recovery.run(&context, &name, request, &consequence)? {
            let note = Diagnostic::note(
                "Clusterfiles, bundles and kubeconfigs still have the old addresses",
            );
            terminal::report(
                &note.help("`caulk config` and `caulk kubeconfig` print the new ones"),
            );
        }
        Ok(())
    }
}
