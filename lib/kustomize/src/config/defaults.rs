//! The fields that kustomize 5.8.1 changes by default, with its omissions and mistakes.

use super::{Config, references};
use crate::model::FieldSpec;
use crate::resource::Gvk;

const TEMPLATE: &str = "spec/template/spec";
const JOB_TEMPLATE: &str = "spec/jobTemplate/spec/template/spec";

/// Kinds are written `group/version/Kind`, `group/Kind` or `Kind`.
pub(super) fn gvk(text: &str) -> Gvk<'_> {
    let (api, kind) = cut_at_last_slash(text).unwrap_or(("", text));
    let (group, version) = cut_at_last_slash(api).unwrap_or((api, ""));
    Gvk { group, version, kind }
}

/// Each build calls this hundreds of times, and `rsplit_once` is slow on so short a text.
fn cut_at_last_slash(text: &str) -> Option<(&str, &str)> {
    let at = text.bytes().rposition(|byte| byte == b'/')?;
    Some((&text[..at], &text[at + 1..]))
}

#[derive(Default)]
pub(super) struct Specs(pub(super) Vec<FieldSpec>);

impl Specs {
    /// Adds each of the paths for each of the kinds.
    pub(super) fn with(self, kinds: &[&str], paths: &[&str]) -> Self {
        self.add(kinds, "", paths, false)
    }

    /// Like [`Self::with`], for fields that are made where they are missing.
    fn creating(self, kinds: &[&str], paths: &[&str]) -> Self {
        self.add(kinds, "", paths, true)
    }

    /// Like [`Self::with`], for paths within the spec of each kind's Pods.
    pub(super) fn in_pods(mut self, kinds: &[&str], paths: &[&str]) -> Self {
        self.0.reserve(kinds.len() * paths.len());
        kinds.iter().fold(self, |specs, kind| {
            let pod = match gvk(kind).kind {
                "Pod" => "spec",
                "PodTemplate" => "template/spec",
                "CronJob" => JOB_TEMPLATE,
                _ => TEMPLATE,
            };
            specs.add(&[kind], pod, paths, false)
        })
    }

    fn add(mut self, kinds: &[&str], base: &str, paths: &[&str], create: bool) -> Self {
        for Gvk { group, version, kind } in kinds.iter().map(|text| gvk(text)) {
            self.0.extend(paths.iter().map(|&path| FieldSpec {
                group: group.to_owned(),
                version: version.to_owned(),
                kind: kind.to_owned(),
                path: if base.is_empty() { path.to_owned() } else { [base, path].join("/") },
                create,
            }));
        }
        self
    }
}

pub(super) fn config() -> Config {
    let name = || Specs::default().with(&[""], &["metadata/name"]).0;
    let scaled = ["Deployment", "ReplicationController", "ReplicaSet", "StatefulSet"];
    Config {
        name_prefix: name(),
        name_suffix: name(),
        namespace: namespace().0,
        common_labels: selectors(templates("labels", "apps/StatefulSet")).0,
        labels: Vec::new(),
        template_labels: claims(templates("labels", "apps/StatefulSet")).0,
        common_annotations: templates("annotations", "StatefulSet").0,
        var_reference: vars().0,
        images: images().0,
        replicas: Specs::default().creating(&scaled, &["spec/replicas"]).0,
        name_reference: references::referents(),
    }
}

fn namespace() -> Specs {
    Specs::default()
        .creating(&["Namespace"], &["metadata/name"])
        .creating(&["apiregistration.k8s.io/APIService"], &["spec/service/namespace"])
        .with(
            &["apiextensions.k8s.io/CustomResourceDefinition"],
            &["spec/conversion/webhook/clientConfig/service/namespace"],
        )
}

/// The labels or the annotations of an object, and of what it makes.
fn templates(field: &str, stateful_set: &str) -> Specs {
    let at = |base: &str| format!("{base}metadata/{field}");
    let workloads = ["/v1/ReplicationController", "Deployment", "ReplicaSet", "DaemonSet"];
    Specs::default()
        .creating(&[""], &[&at("")])
        .creating(&workloads, &[&at("spec/template/")])
        .creating(&[stateful_set, "batch/Job"], &[&at("spec/template/")])
        .creating(
            &["batch/CronJob"],
            &[&at("spec/jobTemplate/"), &at("spec/jobTemplate/spec/template/")],
        )
}

fn claims(specs: Specs) -> Specs {
    specs.creating(&["apps/StatefulSet"], &["spec/volumeClaimTemplates[]/metadata/labels"])
}

fn selectors(specs: Specs) -> Specs {
    let mut specs = claims(specs)
        .creating(&["/v1/Service", "/v1/ReplicationController"], &["spec/selector"])
        .creating(
            &["Deployment", "ReplicaSet", "DaemonSet", "apps/StatefulSet"],
            &["spec/selector/matchLabels"],
        )
        .with(&["batch/Job", "policy/PodDisruptionBudget"], &["spec/selector/matchLabels"])
        .with(&["batch/CronJob"], &["spec/jobTemplate/spec/selector/matchLabels"])
        .with(
            &["networking.k8s.io/NetworkPolicy"],
            &[
                "spec/podSelector/matchLabels",
                "spec/ingress/from/podSelector/matchLabels",
                "spec/egress/to/podSelector/matchLabels",
            ],
        );
    for place in [
        "affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
        "affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution",
        "affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
        "affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution",
        "topologySpreadConstraints",
    ] {
        let path = format!("{place}/labelSelector/matchLabels");
        specs = specs.in_pods(&["apps/Deployment", "apps/StatefulSet"], &[&path]);
    }
    specs
}

fn images() -> Specs {
    let paths = ["containers[]/image", "initContainers[]/image", "volumes[]/image/reference"];
    Specs::default().add(&[""], "spec", &paths, true).add(&[""], TEMPLATE, &paths, true)
}

fn vars() -> Specs {
    let with_nfs = ["DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet"];
    let in_containers = [
        "containers/args",
        "containers/command",
        "containers/env/value",
        "containers/volumeMounts/mountPath",
        "initContainers/args",
        "initContainers/command",
        "initContainers/env/value",
        "initContainers/volumeMounts/mountPath",
    ];
    Specs::default()
        .in_pods(&with_nfs, &in_containers)
        .in_pods(&["CronJob", "StatefulSet"], &in_containers)
        .in_pods(&with_nfs, &["volumes/nfs/server"])
        .with(&["CronJob"], &["spec/jobTemplate/spec/template/volumes/nfs/server"])
        .with(&["StatefulSet"], &["spec/volumeClaimTemplates/spec/nfs/server"])
        .with(&["PersistentVolume"], &["spec/nfs/server"])
        .with(&["Deployment"], &["spec/template/metadata/annotations"])
        .with(&["Ingress"], &["spec/rules/host", "spec/tls/hosts", "spec/tls/secretName"])
        .with(&["Service"], &["spec/ports/port", "spec/ports/targetPort"])
        .with(&[""], &["metadata/labels", "metadata/annotations"])
}
