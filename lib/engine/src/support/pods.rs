//! What the API says: objects, events, and the Pods that fail, with their logs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::Diagnostic;
use caulk_host::Host;
use caulk_kubeadm::NodePaths;
use caulk_kubeadm::probe::{Excerpt, Listing};
use caulk_objects::live::Live;
use caulk_objects::pods::{Culprit, Log, crashes, culprit};
use caulk_secrets::Mask;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::text_of;
use crate::Cluster;
use crate::fleet::Fleet;
use crate::kubernetes::remote;

/// When more fail than this, they share a cause.
const MOST_PODS: usize = 30;
/// The kubelet too forgives a crash once the container has run for this long.
const LATELY: SignedDuration = SignedDuration::from_mins(10);

/// What is wrong with a Pod, and the log that would say more.
type Problem = (String, Option<Excerpt>);

/// Gives each part's title and text. Without the Secrets to hide, no Pod's log is read.
pub(super) fn gather(
    cluster: &Cluster<'_>,
    fleet: &mut Fleet,
    mask: &Mask,
    causes: &mut Vec<String>,
) -> Vec<(String, String)> {
    let record = &cluster.record;
    let paths = cluster.layout().node_paths(record);
    let failure =
        match fleet.ask_in_turn(record.masters(), |master| ask(master, &paths, mask, causes)) {
            Ok(parts) => return parts,
            Err(failure) => failure.map(|(_, error)| error.message),
        };
    let why =
        failure.or_else(|| record.kubernetes.as_ref().map(|_| "no master answers".to_owned()));
    Vec::from_iter(why.map(|why| ("Objects".to_owned(), format!("None could be listed: {why}"))))
}

fn ask(
    master: &mut Host,
    paths: &NodePaths,
    mask: &Mask,
    causes: &mut Vec<String>,
) -> Result<Vec<(String, String)>, Diagnostic> {
    for secret in Live::all_in(remote::ask(master, &Listing::Secrets, paths)?) {
        let values = secret.value["data"].as_object().into_iter().flat_map(|data| data.values());
        let decoded = values.filter_map(|value| BASE64_STANDARD.decode(value.as_str()?).ok());
        decoded.for_each(|bytes| mask.add(&String::from_utf8_lossy(&bytes)));
    }
    let pods = Live::all_in(remote::ask(master, &Listing::Pods, paths)?);
    pods.iter().for_each(|pod| hide_variables(pod, mask));

    let mut read = |excerpt| text_of(remote::ask(master, &excerpt, paths));
    let mut parts = vec![
        ("Objects".to_owned(), read(Excerpt::Objects)),
        ("Events".to_owned(), read(Excerpt::Events)),
    ];
    let failing = failing(&pods, Timestamp::now());
    for (pod, (problem, log)) in failing.iter().take(MOST_PODS) {
        let name =
            format!("{}/{}", pod.object.namespace.as_deref().unwrap_or_default(), pod.object.name);
        causes.push(format!("the Pod {name} {problem}"));
        parts.extend(log.clone().map(|log| (format!("Log of {name}"), read(log))));
    }
    if failing.len() > MOST_PODS {
        causes.push(format!("{} more Pods fail", failing.len() - MOST_PODS));
    }
    Ok(parts)
}

/// A password may stand in a Pod's env, and in no Secret.
fn hide_variables(pod: &Live, mask: &Mask) {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let containers = ["initContainers", "containers"].map(|kind| items(&pod.value["spec"][kind]));
    for variable in containers.iter().flatten().flat_map(|container| items(&container["env"])) {
        if let Some((name, value)) = variable["name"].as_str().zip(variable["value"].as_str()) {
            mask.add_variable(name, value);
        }
    }
}

/// The Pods that fail now, and then those that have crashed lately.
fn failing(pods: &[Live], now: Timestamp) -> Vec<(&Live, Problem)> {
    let (mut down, mut crashed) = (Vec::new(), Vec::new());
    for pod in pods {
        match problem(pod) {
            Some(problem) => down.push((pod, problem)),
            None => crashed.extend(recent_crash(pod, now).map(|crash| (pod, crash))),
        }
    }
    down.into_iter().chain(crashed).collect()
}

fn problem(pod: &Live) -> Option<Problem> {
    let conditions = pod.value["status"]["conditions"].as_array().into_iter().flatten();
    let mut unmet = conditions.filter(|it| it["type"] == "PodScheduled" && it["status"] == "False");
    if let Some(condition) = unmet.next() {
        return Some((
            format!("has no node: {}", condition["message"].as_str().unwrap_or_default()),
            None,
        ));
    }
    if pod.text("/status/reason") == Some("Evicted") {
        return Some((
            format!("was evicted: {}", pod.text("/status/message").unwrap_or_default()),
            None,
        ));
    }
    let culprit = culprit(pod)?;
    let lacks_image =
        ["ErrImage", "ImagePullBackOff"].iter().any(|it| culprit.problem.contains(it));
    let verb = if lacks_image { "lacks an image that the registry does not have" } else { "fails" };
    Some(blame(pod, verb, culprit))
}

fn recent_crash(pod: &Live, now: Timestamp) -> Option<Problem> {
    let is_recent = |time: &str| time.parse().is_ok_and(|time| now.duration_since(time) < LATELY);
    let (culprit, time) = crashes(pod).find(|(_, time)| is_recent(time))?;
    Some(blame(pod, &format!("runs, but crashed at {time}"), culprit))
}

fn blame(pod: &Live, verb: &str, Culprit { container, problem, log }: Culprit) -> Problem {
    let text = format!("{verb}: its container {container} {problem}");
    let log = log.map(|log| Excerpt::PodLog {
        namespace: pod.object.namespace.clone().unwrap_or_default(),
        pod: pod.object.name.clone(),
        container,
        is_previous: log == Log::Previous,
    });
    (text, log)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_that_is_up_between_crashes_is_named_after_those_that_are_down() {
        let pod = |name: &str, state: &str, code: i32, reason: &str, time: &str| {
            let finished = format!("2026-03-01T{time}:00Z");
            let crash = json!({"exitCode": code, "reason": reason, "finishedAt": finished});
            let status = json!({"name": "c", "ready": state == "running", "state": {state: {}},
                "lastState": {"terminated": crash}});
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name},
                "status": {"containerStatuses": [status]}})
        };
        let pods = Live::all_in(json!({"apiVersion": "v1", "kind": "List", "items": [
            pod("flapping", "running", 3, "Error", "11:58"),
            pod("recovered", "running", 3, "Error", "11:40"),
            pod("rebooted", "running", 255, "Unknown", "11:58"),
            pod("finished", "running", 0, "Completed", "11:58"),
            pod("down", "waiting", 137, "OOMKilled", "11:58"),
        ]}));
        let found = failing(&pods, "2026-03-01T12:00:00Z".parse().unwrap());
        let found: Vec<_> =
            found.iter().map(|(pod, (text, _))| format!("{} {text}", pod.object.name)).collect();
        let expected = [
            "down fails: its container c exited with 137 (OOMKilled), and keeps being restarted",
            "flapping runs, but crashed at 2026-03-01T11:58:00Z: its container c exited with 3 (Error)",
        ];
        assert_eq!(found, expected);
    }
}
