//! Naming hosts, and logging in to them.

use std::collections::HashMap;
use std::num::NonZeroU16;

use caulk_base::{Diagnostic, Limits};
use caulk_engine::HostChoice;
use caulk_spec::{Address, Host, MASTER, NODE, Secret, Ssh};
use clap::Args;

#[derive(Args, Default)]
#[command(next_help_heading = "Hosts")]
pub(crate) struct HostOptions {
    /// Masters: addresses or names, ranges FIRST-LAST, or networks BASE/BITS, parted by commas
    #[arg(short, long, value_name = "HOSTS")]
    masters: Vec<String>,

    /// Other hosts, written the same way
    #[arg(short, long, value_name = "HOSTS")]
    nodes: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "SSH")]
pub(crate) struct Login {
    /// The user to log in as; any but root needs sudo [default: root]
    #[arg(short, long)]
    user: Option<String>,

    /// The password for the login and for sudo
    #[arg(
        short,
        long,
        visible_alias = "password",
        value_name = "PASSWORD",
        allow_hyphen_values = true
    )]
    passwd: Option<String>,

    /// A private key's file
    #[arg(short = 'i', long, value_name = "FILE")]
    pk: Option<String>,

    /// The key's passphrase
    #[arg(long, value_name = "PASSPHRASE", allow_hyphen_values = true)]
    pk_passwd: Option<String>,

    /// The port of hosts whose address names none [default: 22]
    #[arg(long)]
    port: Option<NonZeroU16>,

    /// Bastions to go through, as for `ssh -J`
    #[arg(short = 'J', long, value_name = "HOSTS")]
    proxy_jump: Option<String>,
}

#[derive(Args)]
pub(crate) struct ChosenHosts {
    /// Only hosts with one of these roles
    #[arg(short, long, value_delimiter = ',')]
    roles: Vec<String>,

    /// Only these hosts
    #[arg(long, value_name = "HOSTS")]
    ips: Vec<String>,
}

impl HostOptions {
    pub(crate) fn is_empty(&self) -> bool {
        self.masters.is_empty() && self.nodes.is_empty()
    }

    /// A host that is named twice is one host, with both roles.
    pub(crate) fn hosts(&self, limits: &Limits) -> Result<Vec<Host>, Diagnostic> {
        let mut hosts: Vec<Host> = Vec::new();
        let mut places = HashMap::new();
        for (flag, role, lists) in
            [("--masters", MASTER, &self.masters), ("--nodes", NODE, &self.nodes)]
        {
            for address in addresses(lists, limits).map_err(|error| error.context(flag))? {
                let place = *places.entry(address.clone()).or_insert(hosts.len());
                match hosts.get_mut(place) {
                    None => hosts.push(Host::new(address, role)),
                    Some(host) if !host.has_role(role) => host.roles.push(role.to_owned()),
                    Some(_) => {}
                }
            }
        }
        // A variable that a script forgot to set must not make this machine the cluster.
        if hosts.is_empty() && !self.is_empty() {
            return Err(Diagnostic::error("--masters and --nodes name no host")
                .help("for this machine, leave them out"));
        }
        Ok(hosts)
    }
}

impl Login {
    pub(crate) fn ssh(self) -> Ssh {
        Ssh {
            user: self.user,
            passwd: self.passwd.map(Secret::Typed),
            pk: self.pk,
            pk_passwd: self.pk_passwd.map(Secret::Typed),
            port: self.port,
            proxy_jump: self.proxy_jump,
            ..Ssh::default()
        }
    }
}

impl ChosenHosts {
    pub(crate) fn choice(self, limits: &Limits) -> Result<HostChoice, Diagnostic> {
        let addresses = addresses(&self.ips, limits).map_err(|error| error.context("--ips"))?;
        if addresses.is_empty() && !self.ips.is_empty() {
            return Err(
                Diagnostic::error("--ips names no host").help("for all hosts, leave it out")
            );
        }
        Ok(HostChoice { roles: self.roles, addresses })
    }
}

pub(crate) fn addresses(lists: &[String], limits: &Limits) -> Result<Vec<Address>, Diagnostic> {
    let mut addresses = Vec::new();
    for item in lists.iter().flat_map(|list| list.split(',')).filter(|item| !item.trim().is_empty())
    {
        addresses.extend(Address::expand(item, limits.hosts)?);
        limits.hosts.check(addresses.len())?;
    }
    Ok(addresses)
}
