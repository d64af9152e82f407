//! The versions that an upgrade must pass, since kubeadm takes one minor version at a time.

use caulk_base::Diagnostic;

use crate::Version;

/// A refusal names at most this many minor versions.
const MOST_NAMED: usize = 20;

/// Those of the `offered` versions that lie between the `running` ones and `target`, oldest first.
/// Nodes run two versions while an upgrade is unfinished, and its own is then the first stop.
pub fn stops_on_route<T>(
    running: &[Version],
    mut offered: Vec<(Version, T)>,
    target: &Version,
) -> Result<Vec<(Version, T)>, Diagnostic> {
    let Some(oldest) = running.iter().min_by_key(|it| it.numbers()) else { return Ok(Vec::new()) };
    offered.retain(|(version, _)| {
        let numbers = version.numbers();
        oldest.numbers() < numbers
            && numbers < target.numbers()
            && running.iter().all(|it| it.numbers() <= numbers)
    });
    offered.sort_by_key(|(version, _)| version.numbers());
    offered.dedup_by_key(|(version, _)| version.numbers());

    let stops: Vec<&Version> = offered.iter().map(|(version, _)| version).collect();
    refuse_gaps(oldest, &stops, target)?;
    let first = stops.first().copied().unwrap_or(target);
    running.iter().try_for_each(|old| first.check_reachable_from(old))?;
    Ok(offered)
}

/// Names every minor version between `old` and `new` that none of the stops has.
pub(crate) fn refuse_gaps(
    old: &Version,
    stops: &[&Version],
    new: &Version,
) -> Result<(), Diagnostic> {
    let ((major, from, _), (new_major, to, _)) = (old.numbers(), new.numbers());
    if new_major > major {
        return Err(Diagnostic::error(format!("caulk knows no upgrade from {old} to {new}"))
            .help(format!("run a rootfs of Kubernetes {major}")));
    }
    let between = from.saturating_add(1)..to;
    let lacking = between.filter(|minor| stops.iter().all(|stop| stop.numbers().1 != *minor));
    let lacking: Vec<String> = lacking.take(MOST_NAMED).map(|it| format!("{major}.{it}")).collect();
    let Some(first) = lacking.first() else { return Ok(()) };
    Err(Diagnostic::error(format!(
        "an upgrade from Kubernetes {old} to {new} would skip a minor version: it has no rootfs of {}",
        lacking.join(", ")
    ))
    .help(format!(
        "list one of each under `via` in the Clusterfile's entry of the rootfs, or run a rootfs of {first} first"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(running: &str, offered: &str, target: &str) -> String {
        let versions = |text: &str| -> Vec<Version> {
            text.split_whitespace().map(|it| it.parse().unwrap()).collect()
        };
        let offered = versions(offered).into_iter().map(|it| (it, ())).collect();
        match stops_on_route(&versions(running), offered, &target.parse().unwrap()) {
            Ok(stops) => Vec::from_iter(stops.iter().map(|(it, ())| it.to_string())).join(" "),
            Err(refusal) => refusal.message,
        }
    }

    #[test]
    fn only_the_versions_that_lie_ahead_are_passed_and_in_their_order() {
        let offered = "1.33.4 1.30.1 1.35.0 1.32.3 1.34.3 1.32.3 1.31.9";
        for (running, expected) in [
            ("1.31.4", "v1.31.9 v1.32.3 v1.33.4"),
            ("1.31.9 1.32.3", "v1.32.3 v1.33.4"),
            ("1.32.3", "v1.33.4"),
            ("1.33.4 1.34.3", ""),
            ("1.34.3", ""),
            ("", ""),
        ] {
            assert_eq!(route(running, offered, "1.34.3"), expected, "from {running}");
        }
    }

    #[test]
    fn a_refusal_names_every_minor_version_that_is_missing() {
        for (running, offered, target, ending) in [
            ("1.30.3", "1.32.3", "1.34.3", "no rootfs of 1.31, 1.33"),
            ("1.31.4 1.32.5", "1.32.3 1.33.4", "1.34.3", "no rootfs of 1.32"),
            ("1.34.3", "1.33.4", "1.32.3", "cannot be downgraded to v1.32.3"),
            ("1.34.3", "", "2.0.0", "no upgrade from v1.34.3 to v2.0.0"),
            ("1.34.3", "", "1.4000000000.0", "1.53, 1.54"),
        ] {
            let refusal = route(running, offered, target);
            assert!(refusal.ends_with(ending), "{refusal}");
        }
    }
}
