//! `caulk maintain`.

use std::time::Duration;

use caulk_base::Diagnostics;
use caulk_engine::{HostChoice, MaintainRequest, Request, RunOptions, Share};
use clap::{ArgGroup, Args};

use super::adhoc::program_of;
use super::change::execute;
use super::maintenance::Maintenance;
use super::options::{Which, addresses, batch};
use crate::settings::Settings;
use crate::terminal::Console;

/// A server may spend many minutes in its firmware.
const TIME_TO_BOOT: Duration = Duration::from_secs(20 * 60);

/// Drain nodes in turn, run a command on them or reboot them, and return them to service
///
/// The masters go one by one, and then the workers in batches. It stops at the first host that fails
/// or does not come back, and the same command goes on from there.
#[derive(Args)]
#[command(group = ArgGroup::new("work").required(true).multiple(true))]
#[command(after_help = "Examples:
  caulk maintain --reboot
  caulk maintain --roles node --batch 3 --reboot -- 'apt-get -y upgrade'
  caulk maintain 192.0.2.5-9 --dry-run -- systemctl restart containerd")]
pub(crate) struct Maintain {
    /// The hosts to work on [default: all nodes]
    hosts: Vec<String>,

    #[command(flatten)]
    which: Which,

    /// Only hosts with one of these roles
    #[arg(short, long, value_delimiter = ',')]
    roles: Vec<String>,

    /// Reboot each host after the command, and wait up to 20 minutes for it, or --reconnect-for
    #[arg(long, group = "work")]
    reboot: bool,

    /// How many workers are out of service at a time, such as 5 or 20% [default: 10%]
    #[arg(long, value_name = "N", value_parser = batch)]
    batch: Option<Share>,

    /// Work on a master even if the API is down meanwhile, as it is with fewer than three
    #[arg(long)]
    allow_downtime: bool,

    #[command(flatten)]
    maintenance: Maintenance,

    /// One argument is a shell line, and several are a program and its arguments
    #[arg(last = true, group = "work")]
    command: Vec<String>,
}

impl Maintain {
    pub(super) fn run(mut self, settings: &Settings) -> Result<(), Diagnostics> {
        let addresses = addresses(&self.hosts, &settings.limits)?;
        // A variable that a script forgot to set must not mean all hosts.
        if addresses.is_empty() && !self.hosts.is_empty() {
            crate::args::misuse("HOSTS is empty; leave it out to mean all nodes");
        }
        let request = Request::Maintain(MaintainRequest {
            hosts: HostChoice { roles: self.roles, addresses },
            command: (!self.command.is_empty()).then(|| program_of(self.command)),
            reboots: self.reboot,
            allows_downtime: self.allow_downtime,
        });
        if self.reboot {
            self.maintenance.supervision.reconnect_for.get_or_insert(TIME_TO_BOOT);
        }
        let options = RunOptions { batch: self.batch, ..self.maintenance.supervision.options() };
        let context = super::context(settings)?;
        let console = Console::new();
        let name = self.which.to_change(&context, false)?;
        match self.maintenance.propose_with(options, &context, &name, request, &console)? {
            Some(proposal) => execute(proposal, console),
            None => Ok(()),
        }
    }
}
