//! The fields that kustomize 5.8.1 knows to hold the name of another object.

use super::Referent;
use super::defaults::{Specs, gvk};

/// The kinds whose Pods are searched for ConfigMaps and Secrets.
const READERS: &[&str] = &[
    "/v1/Pod",
    "PodTemplate",
    "Deployment",
    "ReplicaSet",
    "DaemonSet",
    "StatefulSet",
    "Job",
    "CronJob",
];

/// The kinds whose Pods are searched for accounts, claims and priorities.
const RUNNERS: &[&str] =
    &["Pod", "StatefulSet", "Deployment", "ReplicationController", "CronJob", "Job", "DaemonSet"];

const ROLE_BINDING: &str = "rbac.authorization.k8s.io/RoleBinding";
const BINDINGS: &[&str] = &[ROLE_BINDING, "rbac.authorization.k8s.io/ClusterRoleBinding"];

pub(super) fn referents() -> Vec<Referent> {
    let with = |kinds: &[&str], path: &str| Specs::default().with(kinds, &[path]);
    let in_pods = |path: &str| Specs::default().in_pods(RUNNERS, &[path]);
    let scaled = || with(&["HorizontalPodAutoscaler"], "spec/scaleTargetRef/name");
    let referents = [
        ("Deployment", scaled()),
        ("ReplicationController", scaled()),
        ("ReplicaSet", scaled()),
        ("StatefulSet", scaled()),
        ("/v1/ConfigMap", config_maps()),
        ("/v1/Secret", secrets()),
        ("/v1/Service", services()),
        ("rbac.authorization.k8s.io/Role", with(&[ROLE_BINDING], "roleRef/name")),
        ("rbac.authorization.k8s.io/ClusterRole", with(BINDINGS, "roleRef/name")),
        ("/v1/ServiceAccount", in_pods("serviceAccountName").with(BINDINGS, &["subjects"])),
        ("/v1/PersistentVolumeClaim", in_pods("volumes/persistentVolumeClaim/claimName")),
        (
            "/v1/PersistentVolume",
            with(&["PersistentVolumeClaim"], "spec/volumeName")
                .with(&["ClusterRole"], &["rules/resourceNames"]),
        ),
        (
            "storage.k8s.io/v1/StorageClass",
            with(&["PersistentVolume", "PersistentVolumeClaim"], "spec/storageClassName")
                .with(&["StatefulSet"], &["spec/volumeClaimTemplates/spec/storageClassName"]),
        ),
        ("scheduling.k8s.io/v1/PriorityClass", in_pods("priorityClassName")),
        // kustomize has a version in this group's name, so no IngressClass is ever found.
        ("networking.k8s.io/v1/v1/IngressClass", with(&["Ingress"], "spec/ingressClassName")),
        (
            "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
            with(
                &["admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding"],
                "spec/policyName",
            ),
        ),
    ];
    let referent = |(kind, specs): (&str, Specs)| Referent {
        group: gvk(kind).group.to_owned(),
        version: gvk(kind).version.to_owned(),
        kind: gvk(kind).kind.to_owned(),
        field_specs: specs.0,
    };
    referents.into_iter().map(referent).collect()
}

fn config_maps() -> Specs {
    let in_pods = [
        "volumes/configMap/name",
        "volumes/projected/sources/configMap/name",
        "containers/env/valueFrom/configMapKeyRef/name",
        "containers/envFrom/configMapRef/name",
        "initContainers/env/valueFrom/configMapKeyRef/name",
        "initContainers/envFrom/configMapRef/name",
    ];
    let fastcgi = r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap";
    Specs::default()
        .in_pods(READERS, &in_pods)
        .with(&["Node"], &["spec/configSource/configMap"])
        .with(&["Role", "ClusterRole"], &["rules/resourceNames"])
        .with(&["Ingress"], &[fastcgi])
}

fn secrets() -> Specs {
    let in_pods = [
        "containers/env/valueFrom/secretKeyRef/name",
        "containers/envFrom/secretRef/name",
        "initContainers/env/valueFrom/secretKeyRef/name",
        "initContainers/envFrom/secretRef/name",
        "imagePullSecrets/name",
        "volumes/secret/secretName",
        "volumes/projected/sources/secret/name",
    ];
    let in_ingresses = [
        "spec/tls/secretName",
        r"metadata/annotations/ingress.kubernetes.io\/auth-secret",
        r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret",
        r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret",
        // kustomize looks here twice, which shows when one Secret's new name is another's old one.
        "spec/tls/secretName",
    ];
    let in_storage_classes = [
        "parameters/secretName",
        "parameters/adminSecretName",
        "parameters/userSecretName",
        "parameters/secretRef",
    ];
    Specs::default()
        .in_pods(READERS, &in_pods)
        .in_pods(&["serving.knative.dev/v1/Service"], &in_pods[..1])
        .with(&["Ingress"], &in_ingresses)
        .with(&["ServiceAccount"], &["imagePullSecrets/name"])
        .with(&["StorageClass"], &in_storage_classes)
        .with(&["Role", "ClusterRole"], &["rules/resourceNames"])
        .with(&["PersistentVolume"], &["spec/azureFile/secretName"])
}

fn services() -> Specs {
    let backends = [
        "spec/rules/http/paths/backend/serviceName",
        "spec/backend/serviceName",
        "spec/rules/http/paths/backend/service/name",
        "spec/defaultBackend/service/name",
    ];
    let webhooks = [
        "admissionregistration.k8s.io/ValidatingWebhookConfiguration",
        "admissionregistration.k8s.io/MutatingWebhookConfiguration",
    ];
    Specs::default()
        .with(&["apps/StatefulSet"], &["spec/serviceName"])
        .with(&["Ingress"], &backends)
        .with(&["apiregistration.k8s.io/APIService"], &["spec/service/name"])
        .with(&webhooks, &["webhooks/clientConfig/service"])
}
