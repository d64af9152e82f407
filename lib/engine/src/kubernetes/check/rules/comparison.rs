//! Hosts against each other: names, addresses, machine ids and clocks.

use std::collections::HashMap;

use jiff::SignedDuration;

use super::{Stage, Subject};
use crate::kubernetes::check::{Check, Finding};
use caulk_kubeadm::survey::Clock;

/// In seconds. etcd complains from about here.
const NOTICEABLE_SKEW: f64 = 2.0;
/// An API server allows a token this much, so with more it refuses those of its comparison.
const HARMFUL_SKEW: f64 = 60.0;
/// The most that a new certificate is dated back by.
const OPERATORS_SKEW: f64 = 300.0;

pub(super) fn judge(subjects: &[Subject<'_>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (host, name, other) in shared(subjects, |it| Some(it.node?.name.clone())) {
        let finding = Finding::error(Check::Name, format!("its name {name} is also {other}'s"));
        findings.push(finding.mend("rename one: hostnamectl set-hostname NAME").on(host));
    }
    for (host, address, other) in shared(subjects, |it| Some(it.node?.address.to_string())) {
        let problem = format!("its address {address} is also {other}'s");
        let mend = "set HostIP in each host's env to the address that other nodes reach it at";
        findings.push(Finding::error(Check::Address, problem).mend(mend).on(host));
    }
    for (host, _, other) in shared(subjects, |it| it.survey?.machine_id.clone()) {
        let problem = format!("its /etc/machine-id is also {other}'s");
        let mend = "rm /etc/machine-id && systemd-machine-id-setup";
        findings.push(Finding::warning(Check::MachineId, problem).mend(mend).on(host));
    }
    for (host, _, other) in shared(subjects, |it| it.survey?.product_uuid.clone()) {
        let problem = format!("its product_uuid is also {other}'s");
        let mend = "give each virtual machine its own, if storage drivers are to tell them apart";
        findings.push(Finding::warning(Check::MachineId, problem).mend(mend).on(host));
    }
    findings.extend(clocks(subjects));
    findings
}

/// The judged hosts whose value is taken, each with the value and the host that has it first.
fn shared<'a>(
    subjects: &'a [Subject<'a>],
    value: impl Fn(&Subject<'_>) -> Option<String>,
) -> Vec<(&'a str, String, &'a str)> {
    let mut by_seniority: Vec<&Subject<'_>> = subjects.iter().collect();
    by_seniority.sort_by_key(|it| (it.is_judged, it.stage != Stage::Member));
    let mut owners = HashMap::new();
    let claim = |subject: &'a Subject<'a>| {
        let value = value(subject)?;
        let owner: &Subject<'_> = owners.entry(value.clone()).or_insert(subject);
        let is_taken = subject.is_judged && !std::ptr::eq(owner, subject);
        is_taken.then_some((subject.host.as_str(), value, owner.host.as_str()))
    };
    by_seniority.into_iter().filter_map(claim).collect()
}

fn clocks(subjects: &[Subject<'_>]) -> Vec<Finding> {
    let timed: Vec<(&Subject<'_>, Clock)> =
        subjects.iter().filter_map(|it| Some((it, it.survey?.clock?))).collect();
    let Some((standard, time)) = standard(&timed) else { return Vec::new() };
    let mend = "point all hosts at one time server, or set the clock with `date -s`";
    let mut findings = Vec::new();
    for (subject, clock) in timed.iter().filter(|(subject, _)| subject.is_judged) {
        let lead = clock.lead_over(&time);
        let problem = format!("its clock is {} {}'s", difference(lead), standard.host);
        let finding = match lead.abs() {
            skew if skew > HARMFUL_SKEW => Finding::error(Check::Clock, problem),
            skew if skew > NOTICEABLE_SKEW => Finding::warning(Check::Clock, problem),
            _ => continue,
        };
        findings.push(finding.mend(mend).on(&subject.host));
    }
    let lead = time.lead_over(&Clock { least: 0.0, most: 0.0 });
    if lead.abs() > OPERATORS_SKEW && standard.is_judged {
        let problem = format!("its clock is {} this machine's", difference(lead));
        let mend = "set whichever is wrong, since certificates are dated by both";
        findings.push(Finding::warning(Check::Clock, problem).mend(mend).on(&standard.host));
    }
    findings
}

/// The median of the cluster's masters, or else of all. Of two, it is the nearer to this machine's.
fn standard<'a>(timed: &[(&'a Subject<'a>, Clock)]) -> Option<(&'a Subject<'a>, Clock)> {
    let mut voters = timed.to_vec();
    let is_senior = |subject: &Subject<'_>| subject.is_master && subject.stage == Stage::Member;
    if voters.iter().any(|(subject, _)| is_senior(subject)) {
        voters.retain(|(subject, _)| is_senior(subject));
    }
    voters.sort_by(|a, b| a.1.least.total_cmp(&b.1.least));
    let middle = voters.get(voters.len().checked_sub(1)? / 2..=voters.len() / 2)?;
    middle.iter().min_by(|a, b| a.1.least.abs().total_cmp(&b.1.least.abs())).copied()
}

fn difference(lead: f64) -> String {
    let side = if lead < 0.0 { "behind" } else { "ahead of" };
    format!("{:#} {side}", SignedDuration::from_secs(lead.abs().round() as i64))
}
