//! Encryption, the audit log, files, volumes and the vip: when their steps are due, and in what order.

use caulk_kubeadm::probe::{LocalVolume, VolumeDirectory};
use caulk_spec::record::{Encryption, HostId, Safeguards, StepKind};

use crate::kubernetes::{running, spec};
use crate::world::World;

const OWN: &str = "own:1.34.0";
const DIRECTORY: &str = "/srv/caulk-volumes/1";

fn documents(world: &World) -> String {
    let plan = world.plan();
    let files = plan.tasks().flat_map(|task| &task.node.files);
    files
        .filter(|file| file.path.ends_with("kubeadm.yaml"))
        .map(|file| file.text.as_str())
        .collect()
}

fn safeguards(world: &World) -> Safeguards {
    world.record.kubernetes.as_ref().expect("Kubernetes").safeguards
}

fn with_volumes(volumes: &str) -> String {
    format!(
        "{{image: [{OWN}], hosts: [{{ips: [192.0.2.1], roles: [master]}}, {{ips: [192.0.2.2], roles: [node], volumes: [{volumes}]}}]}}"
    )
}

#[test]
fn only_a_new_cluster_from_caulks_image_has_the_safeguards_unasked() {
    for (image, more, expected) in [
        (OWN, "", [true, true]),
        (OWN, "secretsEncryption: false", [false, true]),
        (
            OWN,
            "kubeadm: [{kind: ClusterConfiguration, apiServer: {extraArgs: {audit-policy-file: /a, encryption-provider-config: /e}}}]",
            [false, false],
        ),
        ("sealos:1.27.7", "", [false, false]),
        ("sealos:1.27.7", "profile: cis", [true, true]),
    ] {
        let mut world = World::new();
        world.want(&spec(image, &[1], &[], more));
        let found =
            ["caulk-encryption.yaml", "audit-log-maxsize"].map(|it| documents(&world).contains(it));
        assert_eq!(found, expected, "{image} {more}");
        assert!(!documents(&world).contains("caulk:"));
    }
}

#[test]
fn a_cluster_keeps_what_it_has_while_its_file_says_nothing() {
    for first in ["", "secretsEncryption: false, auditLog: false"] {
        let mut world = World::new();
        world.apply(&spec(OWN, &[1], &[2], first));
        assert_eq!(world.outline(&spec(OWN, &[1], &[2], "")), "");
    }
}

#[test]
fn wherever_it_stops_no_master_encrypts_before_all_can_read() {
    for stop in 0..90 {
        let mut world = running("kube:1.34.0", &[1, 2], &[3]);
        world.want(&spec("kube:1.34.0", &[1, 2], &[3], "secretsEncryption: true"));
        let ran = [world.execute(stop), world.execute(usize::MAX)].concat();
        let stages =
            ["install the key", "upgrade node", "so that it encrypts", "every Secret", "defrag"];
        let order: Vec<usize> =
            ran.iter().filter_map(|line| stages.iter().position(|it| line.contains(it))).collect();
        assert!(
            order.is_sorted() && order.ends_with(&[0, 0, 1, 1, 2, 2, 3, 4, 4]),
            "stop {stop}: {ran:?}"
        );
        assert_eq!(safeguards(&world).encryption, Encryption::On);
        assert_eq!(world.outline(&spec("kube:1.34.0", &[1, 2], &[3], "")), "");
    }
}

#[test]
fn what_would_make_the_secrets_unreadable_is_refused() {
    let mut world = running(OWN, &[1], &[]);
    let flag = "kubeadm: [{kind: ClusterConfiguration, apiServer: {extraArgs: {encryption-provider-config: /e}}}]";
    for (more, expected) in
        [("secretsEncryption: false", "cannot be undone"), (flag, "need the key")]
    {
        assert!(world.refusal(&spec(OWN, &[1], &[], more)).contains(expected));
    }
}

#[test]
fn a_file_comes_before_kubeadm_and_goes_after_the_settings_that_name_it() {
    let file = |data| format!("files: [{{path: /etc/a, data: {data}, roles: [master]}}]");
    let flag = "kubeadm: [{kind: ClusterConfiguration, apiServer: {extraArgs: {token-auth-file: /etc/a}}}]";
    let with = |data, masters: &[u8]| {
        spec("kube:1.34.0", masters, &[9], &format!("{}, {flag}", file(data)))
    };
    let mut world = World::new();
    world.apply(&with(1, &[1]));
    assert_eq!(
        world.outline(&with(1, &[1, 2])),
        "Services 129, Stock 2, WriteFile 2, Reload 2, Prepare 2, Enrol 2, Settle 1, StartSnapshots 2"
    );
    world.execute(usize::MAX);
    assert_eq!(world.outline(&with(2, &[1, 2])), "WriteFile 12, Reload 1, Reload 2");
    world.execute(usize::MAX);
    assert!(
        world
            .outline(&spec("kube:1.34.0", &[1, 2], &[9], ""))
            .ends_with("Upgrade 2, RemoveFile 12")
    );
    world.execute(usize::MAX);
    assert_eq!(world.steps(), "");
}

#[test]
fn the_vip_starts_once_certificates_name_it_and_leaves_a_master_first() {
    let mut world = running(OWN, &[1, 2, 3], &[4]);
    let with = |masters: &[u8]| spec(OWN, masters, &[4], "vip: 192.0.2.100");
    assert_eq!(
        world.outline(&with(&[1, 2, 3])),
        "Configure 1, Certify 1, Certify 2, Certify 3, StartVip 1, StartVip 2, StartVip 3"
    );
    world.execute(usize::MAX);
    assert!(
        world.outline(&with(&[1, 2])).ends_with(
            "StopVip 3, Evict 1, Services 124, StartVip 1, StartVip 2, Clean 3, Release 3"
        )
    );
    world.execute(usize::MAX);
    assert!(
        world
            .outline(&with(&[5, 1, 2]))
            .ends_with("StartVip 1, StartVip 2, StartVip 5, StartSnapshots 5")
    );
    world.execute(usize::MAX);
    world.apply(&with(&[1, 2]));
    assert_eq!(world.steps(), "");
    assert!(world.outline(&spec(OWN, &[1, 2], &[4], "")).ends_with("StopVip 12"));
    world.execute(usize::MAX);
    assert_eq!(world.steps(), "");
}

#[test]
fn a_directory_with_data_is_offered_only_to_the_claim_that_it_has_served() {
    for (holds_files, claim, expected) in
        [(false, Some("a/b"), Some(false)), (true, Some("a/b"), Some(true)), (true, None, None)]
    {
        let mut world = World::new();
        world.want(&with_volumes("/srv"));
        let claim = claim.map(str::to_owned);
        let found = VolumeDirectory {
            holds_files,
            claim,
            resolved: DIRECTORY.to_owned(),
            ..Default::default()
        };
        world.observed.volume_directories.insert((HostId(2), DIRECTORY.to_owned()), found);
        let plan = world.plan();
        let task = plan.tasks().find(|task| task.key.kind == StepKind::PublishVolumes);
        let is_reserved =
            task.map(|task| format!("{:?}", task.lines).contains("PersistentVolumeClaim"));
        assert_eq!(
            (is_reserved, plan.warnings.iter().count()),
            (expected, usize::from(expected.is_none()))
        );
    }
}

#[test]
fn a_volume_that_a_reset_would_empty_is_refused() {
    for path in ["/var/lib/kubelet/disk", "/var/lib/caulk", "/etc//kubernetes/"] {
        assert!(World::new().refusal(&with_volumes(path)).contains("goes when the node does"));
    }
}

#[test]
fn a_claimed_volume_cannot_leave_the_file_and_is_named_when_its_host_leaves() {
    let mut world = World::new();
    world.apply(&with_volumes("/srv"));
    let [name, node, directory] = ["h2-0-1", "h2", DIRECTORY].map(str::to_owned);
    let claim = Some("shop/db".to_owned());
    let volume = LocalVolume {
        name,
        node,
        directory,
        claim,
        is_bound: true,
        is_caulks: true,
        ..Default::default()
    };
    world.observed.volumes = Some(vec![volume]);
    assert!(world.refusal(&with_volumes("")).contains("the claim shop/db uses it"));
    assert!(world.outline(&spec(OWN, &[1], &[], "")).starts_with("NoteClaims 2, Evict 1"));
    assert!(world.plan().removals[0].to_string().starts_with("volume of the claim shop/db"));
}
