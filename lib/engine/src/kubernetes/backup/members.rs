//! The members that etcd has after a restore.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_spec::Address;
use caulk_spec::record::HostId;

use super::restore::FUNCTIONS;
use crate::kubernetes::etcd;
use crate::kubernetes::remote::Call;
use crate::kubernetes::sections::Sections;
use crate::kubernetes::visit::{Visit, sort_out};

/// A master's member of etcd.
pub(super) struct Member {
    pub(super) name: String,
    pub(super) peer_url: String,
    /// The master's `ca.crt`.
    pub(super) authority: String,
    /// 0 if etcd is down.
    pub(super) revision: u64,
}

/// Every master but those named must answer, and those named must not.
pub(super) fn describe_members(
    visit: &mut Visit<'_>,
    without: &[Address],
) -> Result<BTreeMap<HostId, Member>, Diagnostics> {
    let call = Call::bare("restore", FUNCTIONS, "describe_member");
    let mut answers =
        visit.ask(&visit.masters(), |_, host| Ok(Member::parse(&call.text(host)?)))?;
    for id in visit.cluster.record.find_hosts(without)?.into_iter().collect::<BTreeSet<_>>() {
        // An earlier restore that was cut off has already left it out.
        if visit.cluster.record.is_member(id)
            && (answers.remove(&id).is_none() || !visit.is_lost(id))
        {
            let host = visit.name(id);
            let error =
                Diagnostic::error(format!("--without names {host}, which is no lost master"));
            return Err(error
                .help("a master that answers would go on serving its old data")
                .into());
        }
    }
    let lost: Vec<String> =
        answers.keys().filter(|id| visit.is_lost(**id)).map(|id| visit.name(*id)).collect();
    let (members, mut failures) = sort_out(answers);
    if !lost.is_empty() {
        failures.push(
            Diagnostic::error("nothing was changed: a restore needs every master")
                .help(format!("if they are gone for good, give --without {}", lost.join(","))),
        );
    } else if members.is_empty() && !failures.has_errors() {
        failures.push(Diagnostic::error("no master is left to restore on"));
    }
    failures.into_result().map(|_| members)
}

impl Member {
    fn parse(output: &str) -> Self {
        let sections = Sections::new(output);
        Self {
            name: sections.text("name"),
            peer_url: sections.text("peer"),
            authority: sections.text("authority"),
            revision: etcd::standing(&sections).map_or(0, |standing| standing.header.revision),
        }
    }
}
