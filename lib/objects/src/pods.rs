//! What a workload's Pods say about why it is not ready.

use serde_json::Value;

use crate::live::Live;
use crate::readiness::{self, Readiness, is_updated_by_hand, number};

/// A container that keeps its Pod from being ready.
#[derive(Debug, PartialEq, Eq)]
pub struct Culprit {
    pub container: String,
    pub problem: String,
    /// Which of its logs would show the cause.
    pub log: Option<Log>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    Current,
    /// The log of the container that crashed before this one.
    Previous,
}

/// The label selector of a workload's or a Job's Pods, as kubectl takes it.
pub fn selector(owner: &Live) -> Option<String> {
    let selector = &owner.value["spec"]["selector"];
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let labels = labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?)));
    let expressions = selector["matchExpressions"].as_array().into_iter().flatten();
    let expressions = expressions.filter_map(|it| {
        let key = it["key"].as_str()?;
        let values = it["values"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let values = values.collect::<Vec<_>>().join(",");
        Some(match it["operator"].as_str()? {
            "In" => format!("{key} in ({values})"),
            "NotIn" => format!("{key} notin ({values})"),
            "Exists" => key.to_owned(),
            _ => format!("!{key}"),
        })
    });
    Some(labels.chain(expressions).collect::<Vec<_>>().join(",")).filter(|it| !it.is_empty())
}

/// The first container, init containers first, that is not as it should be.
pub fn culprit(pod: &Live) -> Option<Culprit> {
    container_statuses(pod).find_map(|status| {
        let state = &status["state"];
        let crash = &status["lastState"]["terminated"];
        let (problem, log) = if status["ready"] == true || state["terminated"]["exitCode"] == 0 {
            return None;
        } else if state["terminated"].is_object() {
            (exit(&state["terminated"]), Some(Log::Current))
        } else if crash.is_object() && !text(&state["waiting"]["reason"]).contains("Image") {
            (format!("{}, and keeps being restarted", exit(crash)), Some(Log::Previous))
        } else if state["waiting"].is_object() {
            let [reason, message] = ["reason", "message"].map(|key| text(&state["waiting"][key]));
            let problem =
                format!("waits with the image {}: {reason} {message}", text(&status["image"]));
            (problem.trim_end().to_owned(), None)
        } else {
            ("runs, and is not ready".to_owned(), Some(Log::Current))
        };
        Some(Culprit { container: text(&status["name"]), problem, log })
    })
}

/// Each container that runs again after a crash, with the time of that crash. One that keeps
/// crashing is ready in between, unless it has a probe.
pub fn crashes(pod: &Live) -> impl Iterator<Item = (Culprit, &str)> {
    container_statuses(pod).filter_map(|status| {
        let crash = &status["lastState"]["terminated"];
        // The reason is unknown for every container of a node that was restarted.
        let has_crashed = crash["exitCode"] != 0 && crash["reason"] != "Unknown";
        let time = crash["finishedAt"].as_str()?;
        let culprit = Culprit {
            container: text(&status["name"]),
            problem: exit(crash),
            log: Some(Log::Previous),
        };
        (has_crashed && status["state"]["running"].is_object()).then_some((culprit, time))
    })
}

/// Whether the Pod holds up the update of its StatefulSet for good. The controller replaces no Pod
/// while one is not ready, and that includes the very Pod that the update would mend.
pub fn blocks_update(pod: &Live, set: &Live) -> bool {
    let is_current =
        number(set, "/status/observedGeneration") == number(set, "/metadata/generation");
    let revision = pod.text("/metadata/labels/controller-revision-hash");
    let is_outdated = revision.zip(set.text("/status/updateRevision")).is_some_and(|(a, b)| a != b);
    let ordinal = pod.object.name.rsplit('-').next().and_then(|it| it.parse::<i64>().ok());
    let first = number(set, "/spec/ordinals/start").unwrap_or(0)
        + number(set, "/spec/updateStrategy/rollingUpdate/partition").unwrap_or(0);
    // A Pod that is only starting, perhaps with a long recovery, is left to get ready.
    let is_broken = culprit(pod).is_some_and(|it| {
        it.log == Some(Log::Previous)
            || it.problem.contains("BackOff")
            || it.problem.contains("Error")
    });
    is_current
        && is_outdated
        && is_broken
        && ordinal.is_some_and(|ordinal| ordinal >= first)
        && pod.owners().any(|owner| Some(owner) == set.uid())
        && !(is_updated_by_hand(set) || pod.is_terminating())
        && readiness::of(pod) != Readiness::Ready
}

fn container_statuses(pod: &Live) -> impl Iterator<Item = &Value> {
    let lists = ["initContainerStatuses", "containerStatuses"].map(|it| &pod.value["status"][it]);
    lists.into_iter().filter_map(Value::as_array).flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn exit(terminated: &Value) -> String {
    let reason = terminated["reason"].as_str().unwrap_or("no reason given");
    format!("exited with {} ({reason})", terminated["exitCode"])
}
