//! Whether an object does its job, by the rules of kstatus.
//!
//! Two rules are stricter than there: a Job must be complete, and a workload needs all of its
//! replicas ready whatever its update strategy.

use serde_json::Value;

use crate::live::Live;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// It may yet become ready. The text says what it lacks.
    Waiting(String),
    /// Waiting would not help.
    Failed(String),
}

/// Says what a rule finds lacking.
type Lack = Option<String>;

pub fn of(live: &Live) -> Readiness {
    let lack = match (live.object.group.as_str(), live.object.kind.as_str()) {
        _ if live.is_terminating() => Some("it is being deleted".to_owned()),
        ("batch", "Job") => return job(live),
        ("", "Pod") => return pod(live),
        ("apps", "Deployment") => unseen_workload(live).or_else(|| deployment(live)),
        ("apps", "StatefulSet") => unseen_workload(live).or_else(|| stateful_set(live)),
        ("apps", "DaemonSet") => unseen_workload(live).or_else(|| daemon_set(live)),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            unseen_workload(live).or_else(|| short(live, "readyReplicas", replicas(live), "ready"))
        }
        ("", "PersistentVolumeClaim") => {
            (live.text("/status/phase") != Some("Bound")).then(|| "it is not bound".to_owned())
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => required(live, "Established"),
        ("apiregistration.k8s.io", "APIService") => required(live, "Available"),
        _ => any_kind(live),
    };
    lack.map_or(Readiness::Ready, Readiness::Waiting)
}

/// Whether it keeps containers running, which may crash soon after they were found ready.
pub fn is_workload(live: &Live) -> bool {
    matches!(
        (live.object.group.as_str(), live.object.kind.as_str()),
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
            | ("", "ReplicationController" | "Pod")
    )
}

fn deployment(live: &Live) -> Lack {
    let wanted = replicas(live);
    let old = count(live, "replicas") - count(live, "updatedReplicas");
    let rollout = short(live, "updatedReplicas", wanted, "updated").or_else(|| {
        (old > 0).then(|| format!("the new replicas have yet to replace {old} of the old"))
    });
    rollout
        .filter(|_| live.value["spec"]["paused"] != true)
        .or_else(|| short(live, "readyReplicas", wanted, "ready"))
        .or_else(|| short(live, "availableReplicas", wanted, "available"))
}

fn stateful_set(live: &Live) -> Lack {
    let wanted = replicas(live);
    let partition = number(live, "/spec/updateStrategy/rollingUpdate/partition").unwrap_or(0);
    let to_update = if is_updated_by_hand(live) { 0 } else { wanted - partition };
    let surplus = count(live, "replicas") - wanted;
    short(live, "readyReplicas", wanted, "ready")
        .or_else(|| short(live, "updatedReplicas", to_update, "updated"))
        .or_else(|| (surplus > 0).then(|| format!("{surplus} of its replicas have yet to stop")))
}

fn daemon_set(live: &Live) -> Lack {
    let wanted = count(live, "desiredNumberScheduled");
    let to_update = if is_updated_by_hand(live) { 0 } else { wanted };
    short(live, "updatedNumberScheduled", to_update, "updated")
        .or_else(|| short(live, "numberReady", wanted, "ready"))
        .or_else(|| short(live, "numberAvailable", wanted, "available"))
}

fn job(live: &Live) -> Readiness {
    if let Some(failed) = condition(live, "Failed").filter(|it| it["status"] == "True") {
        Readiness::Failed(describe(failed))
    } else if required(live, "Complete").is_none() || live.value["spec"]["suspend"] == true {
        Readiness::Ready
    } else {
        Readiness::Waiting("it is not complete".to_owned())
    }
}

fn pod(live: &Live) -> Readiness {
    match live.text("/status/phase") {
        Some("Succeeded") => Readiness::Ready,
        Some("Failed") => Readiness::Failed("it has failed".to_owned()),
        _ => required(live, "Ready").map_or(Readiness::Ready, Readiness::Waiting),
    }
}

/// The conventions of custom resources. One that has no status is ready by being there.
fn any_kind(live: &Live) -> Lack {
    let is_behind = number(live, "/status/observedGeneration")
        .is_some_and(|seen| Some(seen) < number(live, "/metadata/generation"));
    if is_behind {
        return Some(UNSEEN.to_owned());
    }
    let busy = ["Stalled", "Reconciling"].into_iter().filter_map(|name| condition(live, name));
    let unready = condition(live, "Ready").filter(|it| it["status"] != "True");
    busy.filter(|it| it["status"] == "True").chain(unready).next().map(describe)
}

const UNSEEN: &str = "its controller has not yet seen its latest change";

/// Until then, the status is that of the workload's earlier version.
fn unseen_workload(live: &Live) -> Lack {
    let seen = number(live, "/status/observedGeneration");
    (seen.is_none() || seen < number(live, "/metadata/generation")).then(|| UNSEEN.to_owned())
}

fn required(live: &Live, name: &str) -> Lack {
    match condition(live, name) {
        Some(found) => (found["status"] != "True").then(|| describe(found)),
        None => Some(format!("it is not {name}")),
    }
}

fn short(live: &Live, field: &str, wanted: i64, state: &str) -> Lack {
    let has = count(live, field);
    (has < wanted).then(|| format!("{has} of {wanted} replicas are {state}"))
}

fn condition<'a>(live: &'a Live, name: &str) -> Option<&'a Value> {
    live.value["status"]["conditions"].as_array()?.iter().find(|it| it["type"] == name)
}

fn describe(condition: &Value) -> String {
    let text = |key: &str| condition[key].as_str().unwrap_or_default();
    let state = format!("{} is {}", text("type"), text("status"));
    let parts = [state.as_str(), text("reason"), text("message")];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

pub(crate) fn is_updated_by_hand(live: &Live) -> bool {
    live.text("/spec/updateStrategy/type") == Some("OnDelete")
}

fn replicas(live: &Live) -> i64 {
    number(live, "/spec/replicas").unwrap_or(1)
}

fn count(live: &Live, field: &str) -> i64 {
    number(live, &format!("/status/{field}")).unwrap_or(0)
}

/// Every count in the API has 32 bits, so the difference of two cannot overflow.
pub(crate) fn number(live: &Live, pointer: &str) -> Option<i64> {
    Some(live.value.pointer(pointer)?.as_i64()?.clamp(i32::MIN.into(), i32::MAX.into()))
}
