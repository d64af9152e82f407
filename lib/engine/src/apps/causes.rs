//! Finds out from Pods and events why objects are not ready.

use caulk_base::Limits;
use caulk_host::{Host, Place};
use caulk_objects::live::{Live, resource};
use caulk_objects::pods::{self, Log};
use caulk_objects::readiness::{self, Readiness};

use super::api::{Api, objects_in, output};
use super::inventory::Inventory;
use super::{Look, Result};

/// An app often fails everywhere in the same way, so only its first few objects are explained.
const MOST_OBJECTS: usize = 4;
const MOST_EVENTS: usize = 5;
const LOG_LINES: &str = "--tail=20";

impl Inventory {
    /// Lines for people. What cannot be read is left out, since it must not hide the failure itself.
    pub(crate) fn causes(&self, host: &mut Host, look: &Look, limits: &Limits) -> Vec<String> {
        let api = &mut Api { host, access: &self.access, limits };
        let mut lines = Vec::new();
        for object in look.unready.iter().take(MOST_OBJECTS).filter(|_| self.access.has_kubectl) {
            let pods = api.pods_of(object).unwrap_or_default();
            let broken = pods
                .iter()
                .filter(|it| !it.is_terminating() && readiness::of(it) != Readiness::Ready);
            let pod = broken.max_by_key(|pod| {
                (pods::culprit(pod).is_some(), pod.text("/metadata/creationTimestamp"))
            });
            lines.extend(api.events(object, pod).unwrap_or_default());
            lines.extend(pod.and_then(|pod| api.container_trouble(pod).ok()).unwrap_or_default());
        }
        lines
    }

    /// Deletes each broken Pod that keeps a StatefulSet from taking its update, and names it. The
    /// controller makes it anew, with the same claims.
    pub(crate) fn unblock_updates(
        &self,
        host: &mut Host,
        look: &Look,
        limits: &Limits,
    ) -> Result<Vec<String>> {
        let api = &mut Api { host, access: &self.access, limits };
        let is_updating = |set: &&Live| {
            set.object.kind == "StatefulSet"
                && set.value["status"]["updatedReplicas"] != set.value["status"]["replicas"]
        };
        let mut deleted = Vec::new();
        for set in look.unready.iter().filter(is_updating).filter(|_| self.access.has_kubectl) {
            for pod in api.pods_of(set)?.iter().filter(|pod| pods::blocks_update(pod, set)) {
                let words =
                    ["delete", "--ignore-not-found", "--wait=false", &resource(&pod.object)];
                api.kubectl_in(pod, &words)?;
                deleted.push(pod.id().to_string());
            }
        }
        Ok(deleted)
    }
}

impl Api<'_> {
    fn pods_of(&mut self, owner: &Live) -> Result<Vec<Live>> {
        if owner.object.kind == "Pod" {
            return Ok(vec![owner.clone()]);
        }
        let Some(selector) =
            pods::selector(owner).filter(|_| owner.object.kind != "PersistentVolumeClaim")
        else {
            return Ok(Vec::new());
        };
        let words = ["get", "pods", "--output=json", &format!("--selector={selector}")];
        objects_in(&self.kubectl_in(owner, &words)?)
    }

    /// The latest events of the object and of `pod`. A Deployment's own are on its ReplicaSets.
    fn events(&mut self, object: &Live, pod: Option<&Live>) -> Result<Vec<String>> {
        let mut events =
            objects_in(&self.kubectl_in(object, &["get", "events", "--output=json"])?)?;
        let is_of = |event: &Live, it: &Live| event.text("/involvedObject/uid") == it.uid();
        let is_of_replica_set = |event: &Live| {
            let name = event.text("/involvedObject/name").and_then(|it| it.rsplit_once('-'));
            event.text("/involvedObject/kind") == Some("ReplicaSet")
                && name.is_some_and(|(owner, _)| owner == object.object.name)
        };
        events.retain(|event| {
            // Why a claim is not bound is told in ordinary events.
            let is_news = event.text("/type") == Some("Warning")
                || object.object.kind == "PersistentVolumeClaim";
            is_news
                && (is_of(event, object)
                    || pod.is_some_and(|it| is_of(event, it))
                    || is_of_replica_set(event))
        });
        events.sort_by_key(|it| {
            it.text("/lastTimestamp").or(it.text("/eventTime")).map(str::to_owned)
        });
        let line = |event: &Live| {
            let [kind, name, reason, message] =
                ["/involvedObject/kind", "/involvedObject/name", "/reason", "/message"]
                    .map(|pointer| event.text(pointer).unwrap_or_default());
            format!("event of {kind} {name}: {reason}: {message}")
        };
        Ok(events[events.len().saturating_sub(MOST_EVENTS)..].iter().map(line).collect())
    }

    fn container_trouble(&mut self, pod: &Live) -> Result<Vec<String>> {
        let Some(culprit) = pods::culprit(pod) else { return Ok(Vec::new()) };
        let mut lines =
            vec![format!("{}: the container {} {}", pod.id(), culprit.container, culprit.problem)];
        let container = format!("--container={}", culprit.container);
        let current = ["logs", LOG_LINES, "--limit-bytes=8192", &container, &resource(&pod.object)];
        let previous = [&current[..], &["--previous"]].concat();
        // The kubelet may have removed the log of the container that crashed before.
        let tries: &[&[&str]] = match culprit.log {
            Some(Log::Previous) => &[&previous, &current],
            Some(Log::Current) => &[&current],
            None => &[],
        };
        let is_a_log =
            |text: &String| !text.trim().is_empty() && !text.starts_with("unable to retrieve");
        if let Some(log) =
            tries.iter().find_map(|words| self.kubectl_in(pod, words).ok().filter(is_a_log))
        {
            lines.push("the end of its log:".to_owned());
            lines.extend(log.lines().map(|line| format!("  {line}")));
        }
        Ok(lines)
    }

    /// Runs kubectl in the namespace of `object`, and returns what it printed.
    fn kubectl_in(&mut self, object: &Live, words: &[&str]) -> Result<String> {
        let command = self.access.kubectl(words, object.object.namespace.as_ref());
        output("kubectl", self.run(Place::Folder("/"), vec![command])?.remove(0))
    }
}
