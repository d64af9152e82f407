//! Which built-in kinds have no namespace, and which of their lists merge by a key.
//!
//! These are facts from the OpenAPI schema of Kubernetes v1.21.2 (The Kubernetes Authors,
//! Apache-2.0), the one that kustomize 5.8.1 holds. Later versions are left out for that reason.

use crate::resource::Gvk;

/// The fields of a type that are, or lead to, a list that merges.
pub(super) type Fields = &'static [(&'static str, Type)];

#[derive(Clone, Copy)]
pub(crate) enum Type {
    Object(Fields),
    /// The keys that identify an item, and the item's fields. With no keys, items are scalars.
    List(&'static [&'static str], Fields),
}

use Type::{List, Object};

const OBJECT_META: Fields =
    &[("finalizers", List(&[], &[])), ("ownerReferences", List(&["uid"], &[]))];
const METADATA: (&str, Type) = ("metadata", Object(OBJECT_META));
const CONDITIONS: (&str, Type) = ("conditions", List(&["type"], &[]));
const STATUS: (&str, Type) = ("status", Object(&[CONDITIONS]));

const ENV: (&str, Type) = ("env", List(&["name"], &[]));
const DEVICES: (&str, Type) = ("volumeDevices", List(&["devicePath"], &[]));
const MOUNTS: (&str, Type) = ("volumeMounts", List(&["mountPath"], &[]));
const CONTAINER: Fields =
    &[ENV, DEVICES, MOUNTS, ("ports", List(&["containerPort", "protocol"], &[]))];
const VOLUME: Fields = &[("ephemeral", Object(&[("volumeClaimTemplate", Object(&[METADATA]))]))];
const POD_SPEC: Fields = &[
    ("containers", List(&["name"], CONTAINER)),
    ("ephemeralContainers", List(&["name"], &[ENV, DEVICES, MOUNTS])),
    ("hostAliases", List(&["ip"], &[])),
    ("imagePullSecrets", List(&["name"], &[])),
    ("initContainers", List(&["name"], CONTAINER)),
    ("topologySpreadConstraints", List(&["topologyKey", "whenUnsatisfiable"], &[])),
    ("volumes", List(&["name"], VOLUME)),
];
const POD_TEMPLATE: Fields = &[METADATA, ("spec", Object(POD_SPEC))];
const WORKLOAD_SPEC: Fields = &[("template", Object(POD_TEMPLATE))];
const SERVICE_SPEC: Fields = &[("ports", List(&["port", "protocol"], &[]))];

const PLAIN: Fields = &[METADATA];
const WITH_STATUS: Fields = &[METADATA, STATUS];
const WORKLOAD: Fields = &[METADATA, STATUS, ("spec", Object(WORKLOAD_SPEC))];
const CRON_JOB: Fields = &[METADATA, ("spec", Object(&[("jobTemplate", Object(WORKLOAD))]))];
const CSI_NODE: Fields = &[METADATA, ("spec", Object(&[("drivers", List(&["name"], &[]))]))];
const WEBHOOKS: Fields = &[METADATA, ("webhooks", List(&["name"], &[]))];
const POD: Fields = &[
    METADATA,
    ("spec", Object(POD_SPEC)),
    ("status", Object(&[CONDITIONS, ("podIPs", List(&["ip"], &[]))])),
];
const NODE: Fields = &[
    METADATA,
    ("spec", Object(&[("podCIDRs", List(&[], &[]))])),
    ("status", Object(&[CONDITIONS, ("addresses", List(&["type"], &[]))])),
];
pub(super) const KUSTOMIZATION: Fields =
    &[("configMapGenerator", List(&["name"], &[])), ("secretGenerator", List(&["name"], &[]))];

#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub(super) fields: Fields,
    pub(super) cluster_scoped: bool,
}

pub(super) fn kind(gvk: Gvk<'_>) -> Option<Kind> {
    const V1: &[&str] = &["v1"];
    const BETA: &[&str] = &["v1beta1"];
    const BOTH: &[&str] = &["v1", "v1beta1"];
    let namespaced = |fields| Kind { fields, cluster_scoped: false };
    let global = |fields| Kind { fields, cluster_scoped: true };
    let (versions, kind) = match (gvk.group, gvk.kind) {
        ("", "Binding" | "ConfigMap" | "Endpoints" | "Event") => (V1, namespaced(PLAIN)),
        ("", "LimitRange" | "ResourceQuota" | "Secret") => (V1, namespaced(PLAIN)),
        ("", "ComponentStatus") => (V1, global(&[METADATA, CONDITIONS])),
        ("", "Namespace") => (V1, global(WITH_STATUS)),
        ("", "Node") => (V1, global(NODE)),
        ("", "PersistentVolume") => (V1, global(PLAIN)),
        ("", "PersistentVolumeClaim") => (V1, namespaced(WITH_STATUS)),
        ("", "Pod") => (V1, namespaced(POD)),
        ("", "PodTemplate") => (V1, namespaced(&[METADATA, ("template", Object(POD_TEMPLATE))])),
        ("", "Service") => (V1, namespaced(&[METADATA, STATUS, ("spec", Object(SERVICE_SPEC))])),
        ("", "ServiceAccount") => (V1, namespaced(&[METADATA, ("secrets", List(&["name"], &[]))])),
        ("", "ReplicationController")
        | ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job") => (V1, namespaced(WORKLOAD)),
        (
            "admissionregistration.k8s.io",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => (BOTH, global(WEBHOOKS)),
        ("apiregistration.k8s.io", "APIService") => (BOTH, global(WITH_STATUS)),
        ("apps", "ControllerRevision") | ("autoscaling", "Scale") => (V1, namespaced(PLAIN)),
        ("autoscaling", "HorizontalPodAutoscaler") => {
            (["v1", "v2beta1", "v2beta2"].as_slice(), namespaced(PLAIN))
        }
        ("batch", "CronJob") => (BOTH, namespaced(CRON_JOB)),
        ("policy", "PodDisruptionBudget") => (BOTH, namespaced(WITH_STATUS)),
        ("storage.k8s.io", "CSINode") => (BOTH, global(CSI_NODE)),
        ("extensions", "Ingress")
        | ("policy", "Eviction")
        | ("storage.k8s.io", "CSIStorageCapacity") => (BETA, namespaced(PLAIN)),
        ("flowcontrol.apiserver.k8s.io", "FlowSchema" | "PriorityLevelConfiguration")
        | ("policy", "PodSecurityPolicy") => (BETA, global(PLAIN)),
        ("networking.k8s.io", "NetworkPolicy") => (V1, namespaced(PLAIN)),
        ("coordination.k8s.io", "Lease")
        | ("discovery.k8s.io", "EndpointSlice")
        | ("events.k8s.io", "Event")
        | ("networking.k8s.io", "Ingress")
        | ("rbac.authorization.k8s.io", "Role" | "RoleBinding") => (BOTH, namespaced(PLAIN)),
        ("apiextensions.k8s.io", "CustomResourceDefinition")
        | ("certificates.k8s.io", "CertificateSigningRequest")
        | ("networking.k8s.io", "IngressClass")
        | ("node.k8s.io", "RuntimeClass")
        | ("rbac.authorization.k8s.io", "ClusterRole" | "ClusterRoleBinding")
        | ("scheduling.k8s.io", "PriorityClass")
        | ("storage.k8s.io", "CSIDriver" | "StorageClass" | "VolumeAttachment") => {
            (BOTH, global(PLAIN))
        }
        _ => return None,
    };
    versions.contains(&gvk.version).then_some(kind)
}

/// A built-in definition that a custom schema refers to.
pub(super) fn definition(name: &str) -> Option<Fields> {
    Some(match name.strip_prefix("io.k8s.")?.rsplit('.').next()? {
        "Container" => CONTAINER,
        "DaemonSetSpec" | "DeploymentSpec" | "JobSpec" | "StatefulSetSpec" => WORKLOAD_SPEC,
        "JobTemplateSpec" => WORKLOAD,
        "ObjectMeta" => OBJECT_META,
        "PodSpec" => POD_SPEC,
        "PodTemplateSpec" => POD_TEMPLATE,
        "ServiceSpec" => SERVICE_SPEC,
        "Volume" => VOLUME,
        _ => return None,
    })
}
