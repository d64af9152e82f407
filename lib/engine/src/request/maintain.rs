//! `maintain`: the nodes that are meant, and what is done on each.

use caulk_base::Diagnostic;
use caulk_plan::{Goal, Maintain, Operation};
use caulk_spec::Program;

use super::{Editor, Intent, joined};
use crate::HostChoice;
use crate::adhoc::choose;

pub struct MaintainRequest {
    pub hosts: HostChoice,
    pub command: Option<Program>,
    pub reboots: bool,
    /// Whether a master may be worked on although the API is down meanwhile.
    pub allows_downtime: bool,
}

impl Editor<'_> {
    pub(super) fn maintain(&self, request: MaintainRequest) -> Result<Intent, Diagnostic> {
        let MaintainRequest { hosts: choice, command, reboots, allows_downtime } = request;
        let record = &self.record;
        if reboots && record.is_local() {
            return Err(Diagnostic::error(
                "the cluster is this machine, which caulk cannot wait for",
            )
            .help("reboot it yourself"));
        }
        let hosts = choose(record, &choice)?;
        if let Some(host) = hosts.iter().find(|host| !record.is_member(**host)) {
            return Err(Diagnostic::error(format!("{} is not a node", record.hosts[host]))
                .help("name the other hosts, or first give `caulk apply`"));
        }
        let mut description = "maintain".to_owned();
        if hosts.len() < record.hosts.len() {
            description += &format!(" {}", joined(hosts.iter().map(|id| &record.hosts[id])));
        }
        if reboots {
            description += " --reboot";
        }
        let maintain = Maintain { hosts, command, reboots, allows_downtime };
        let goal = Goal::of(Operation::Maintain(Box::new(maintain)));
        Ok(Intent { goal, description, ..Intent::default() })
    }
}
