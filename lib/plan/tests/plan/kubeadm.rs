//! What kubeadm is given, from documents in any of their forms.

use caulk_base::{Limits, Source};
use caulk_spec::record::StepKind;
use serde_json::{Value, json};

use crate::kubernetes::spec;
use crate::world::World;

/// The documents of a master that starts a cluster, and then of a worker, with the warnings.
fn documents(image: &str, more: &str) -> (Vec<Value>, String) {
    let mut world = World::new();
    world.want(&spec(image, &[1], &[4], more));
    let plan = world.plan();
    let files =
        plan.tasks().filter(|it| it.key.kind == StepKind::Enrol).flat_map(|it| &it.node.files);
    let parse =
        |text: &str| caulk_yaml::parse(&Source::new("kubeadm.yaml", text), &Limits::default());
    let nodes = files.flat_map(|file| parse(&file.text).expect("YAML"));
    (nodes.map(|node| json!(node)).collect(), plan.warnings.to_string())
}

#[test]
fn every_form_of_a_setting_gives_the_form_that_the_rootfs_reads() {
    let forms = [
        "{apiVersion: kubeadm.k8s.io/v1beta2, kind: ClusterConfiguration, dns: {type: CoreDNS}, apiServer: {extraArgs: {v: 3}, certSANs: [a]}}",
        "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, apiServer: {extraArgs: [{name: v, value: '3'}], certSANs: [a]}}",
        "{apiVersion: kubeadm.k8s.io/v1beta3, kind: ClusterConfiguration, APIServer: {ExtraArgs: {v: '3'}, CertSANs: [a, a], TimeoutForControlPlane: null}, \
         ControlPlaneEndpoint: 'apiserver.cluster.local:6443', DNS: {ImageTag: '', Type: ''}, Networking: {DNSDomain: ''}}",
    ];
    let targets = [
        ("kube:1.25.0", "v1beta3", json!({"v": "3"})),
        ("kube:1.34.0", "v1beta4", json!([{"name": "v", "value": "3"}])),
    ];
    for (form, (image, version, flags)) in
        forms.iter().flat_map(|form| targets.iter().map(move |it| (form, it)))
    {
        let (documents, warnings) = documents(image, &format!("kubeadm: [{form}]"));
        let cluster = &documents[1];
        assert_eq!(cluster["apiVersion"], format!("kubeadm.k8s.io/{version}"));
        let names = ["apiserver.cluster.local", "localhost", "127.0.0.1", "a"];
        assert_eq!(cluster["apiServer"], json!({"certSANs": names, "extraArgs": flags}), "{form}");
        assert_eq!(cluster["controlPlaneEndpoint"], "apiserver.cluster.local:6444");
        assert_eq!(
            (&cluster["networking"]["dnsDomain"], &cluster["dns"]),
            (&json!("cluster.local"), &Value::Null)
        );
        assert_eq!(warnings, "");
    }
}

#[test]
fn flags_merge_by_name_over_the_images_and_its_placeholders_go() {
    let more = "kubeadm: [{kind: ClusterConfiguration, apiServer: {extraArgs: {w: 'on'}}}], env: [SvcCIDR=10.8.0.0/16]";
    let (documents, _) = documents("sealer:1", more);
    let init = &documents[0];
    let cluster = &documents[1];
    assert_eq!(init["apiVersion"], "kubeadm.k8s.io/v1beta3");
    assert_eq!(init["nodeRegistration"]["criSocket"], "unix:///run/containerd/containerd.sock");
    assert_eq!(cluster["apiServer"]["extraArgs"], json!({"v": "2", "w": "on"}));
    assert_eq!(cluster["imageRepository"], "sea.hub:5000");
    assert_eq!(cluster["networking"]["serviceSubnet"], "10.8.0.0/16");
}

#[test]
fn what_is_a_nodes_own_or_a_secret_is_replaced_with_a_warning() {
    let more = "kubeadm: [{kind: JoinConfiguration, nodeRegistration: {name: all, taints: []}, \
                discovery: {timeout: 9m, bootstrapToken: {token: abcdef.0123456789abcdef}}}, \
                {kind: KubeletConfiguration, resolvConf: '', featureGates: {NodeSwap: true}}]";
    let (documents, warnings) = documents("kube:1.34.0", more);
    let kubelet = &documents[2];
    let join = &documents[4];
    assert_eq!(
        (&kubelet["resolvConf"], &kubelet["featureGates"]),
        (&json!(""), &json!({"NodeSwap": true}))
    );
    assert_eq!(
        (&join["nodeRegistration"]["name"], &join["nodeRegistration"]["taints"]),
        (&json!("h4"), &json!([]))
    );
    assert_eq!(join["discovery"], json!({"file": {"kubeConfigPath": "/run/caulk-join.conf"}}));
    assert_eq!(join["timeouts"], json!({"discovery": "9m"}));
    assert!(
        warnings.contains("nodeRegistration.name") && warnings.contains("discovery of"),
        "{warnings}"
    );
}

#[test]
fn a_slip_is_refused_before_any_step() {
    for (more, expected) in [
        ("kubeadm: [{kind: ClusterConfig}]", "Clusterfile:3"),
        (
            "kubeadm: [{apiVersion: kubeadm.k8s.io/v1beta1, kind: InitConfiguration}]",
            "v1beta1 is not supported",
        ),
        (
            "kubeadm: [{kind: ClusterConfiguration, networking: {podSubnet: 10.0.0.0}}]",
            "ADDRESS/BITS",
        ),
        (
            "kubeadm: [{kind: ClusterConfiguration, networking: {podSubnet: 10.0.0.0/8}}], env: [PodCIDR=10.1.0.0/16]",
            "differ",
        ),
        ("kubeadm: [{kind: ClusterConfiguration, apiServer: 3}], env: ['CertSANS=a b']", "\"a b\""),
        (
            "registry: {externalRegistry: {domain: r.example, username: u}}",
            "both a username and a password",
        ),
        ("containerRuntime: {type: docker}", "does not bring docker"),
    ] {
        let refusal = World::new().refusal(&spec("kube:1.34.0", &[1], &[], more));
        assert!(refusal.contains(expected), "{more}: {refusal}");
    }
}

#[test]
fn what_sealos_gen_writes_yields_to_the_rootfs_and_its_version() {
    let more = "env: [SEALOS_SYS_CRI_ENDPOINT=/run/crio.sock], kubeadm: [
        {kind: InitConfiguration, nodeRegistration: {criSocket: /run/containerd/containerd.sock}},
        {kind: ClusterConfiguration, apiServer: {extraArgs: {feature-gates: 'EphemeralContainers=true,New=true'}}}]";
    let (documents, warnings) = documents("sealos:1.27.7", more);
    assert_eq!(documents[0]["nodeRegistration"]["criSocket"], "unix:///run/crio.sock");
    assert_eq!(documents[1]["apiServer"]["extraArgs"], json!({"feature-gates": "New=true"}));
    assert!(warnings.contains("the feature gate EphemeralContainers"), "{warnings}");
}
