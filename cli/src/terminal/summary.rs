//! Each host's result at the end of a run.

use std::collections::BTreeMap;

use caulk_engine::{HostOutcome, HostResult};

/// Hosts with the same outcome share a line. A single host gets a line only if a command is still
/// running on it.
pub(super) fn lines(results: &[HostResult]) -> Vec<String> {
    if matches!(results, [only] if !matches!(only.outcome, HostOutcome::Running(_))) {
        return Vec::new();
    }
    let mut alike: BTreeMap<&HostOutcome, Vec<&str>> = BTreeMap::new();
    results.iter().for_each(|it| alike.entry(&it.outcome).or_default().push(&it.host));
    let line = |(outcome, hosts): (&HostOutcome, Vec<&str>)| {
        let what = match outcome {
            HostOutcome::Succeeded => "Succeeded".to_owned(),
            HostOutcome::Pending(step) => format!("Still to do, from `{step}`"),
            HostOutcome::Running(line) => format!("Still running `{line}`"),
            HostOutcome::Failed(step) => format!("Failed in `{step}`"),
        };
        format!("{what}: {}", hosts.join(", "))
    };
    alike.into_iter().map(line).collect()
}
