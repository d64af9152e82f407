//! A restore and a renewal of certificates: their order, their refusals, and how they resume.

use caulk_image::Digest;
use caulk_kubeadm::probe::{Certificate, EtcdMember};
use caulk_plan::{Operation, Restore};
use caulk_spec::record::{HostId, StepKey, StepKind};
use jiff::{SignedDuration, Timestamp};

use crate::kubernetes::{running, spec};
use crate::world::World;

const WHOLE_RESTORE: &str = "UnpackSnapshot 123, StopControlPlane 123, ReplaceEtcdData 123, \
    StartControlPlane 123, AwaitApiServer 123, RestartKubelet 4";
const WHOLE_RENEWAL: &str = "RenewCertificates 1, RenewCertificates 2, RenewCertificates 3, \
    RestartControlPlane 1, RestartControlPlane 2, RestartControlPlane 3";
/// Each task writes this many lines to the journal.
const EVENTS: usize = 5;

fn restore(snapshot: &str, without: &[u32]) -> Operation {
    Operation::Restore(Box::new(Restore {
        snapshot: Digest::of(snapshot.as_bytes()),
        without: without.iter().copied().map(HostId).collect(),
        undone: vec![StepKey::of_image(StepKind::Run, "pods", None)],
        has_other_settings: false,
        has_plain_secrets: false,
        from_start: false,
    }))
}

fn reboot_all(allows_downtime: bool) -> Operation {
    let hosts = (1..=4).map(HostId).collect();
    let command = Some(caulk_spec::Program::Shell("patch".to_owned()));
    Operation::Maintain(Box::new(caulk_plan::Maintain {
        hosts,
        command,
        reboots: true,
        allows_downtime,
    }))
}

#[test]
fn wherever_maintain_stops_each_node_is_patched_and_rebooted_once_while_it_alone_is_cordoned() {
    for stop in 0..100 {
        let mut world = cluster(reboot_all(false));
        let ran = [world.execute(stop), world.execute(usize::MAX)].concat();
        let mut cordoned = None;
        let mut done = Vec::new();
        for (host, text) in ran.iter().filter_map(|line| line.split_once(": ")) {
            let node = host.replace("192.0.2.", "h");
            if let Some(name) = text.strip_prefix("kubectl cordon ") {
                assert!(cordoned.replace(name.to_owned()).is_none() && name != node, "stop {stop}");
            } else if text.starts_with("kubectl uncordon") {
                cordoned = None;
            } else if ["patch", "systemctl reboot"].contains(&text) {
                assert_eq!(cordoned.as_ref(), Some(&node), "stop {stop}");
                done.push(node);
            }
        }
        assert_eq!((done.concat().as_str(), cordoned), ("h1h1h2h2h3h3h4h4", None), "stop {stop}");
    }
}

#[test]
fn maintain_refuses_a_master_that_the_quorum_needs() {
    for allows_downtime in [false, true] {
        let mut world = running("kube:1.34.0", &[1, 2], &[3, 4]);
        world.operation = reboot_all(allows_downtime);
        assert_eq!(world.try_plan().is_ok(), allows_downtime);
    }
    let mut world = cluster(reboot_all(false));
    world.observed.unreachable.insert(HostId(3));
    assert!(world.try_plan().unwrap_err().to_string().contains("start the masters that are down"));
}

fn certificate(name: &str, expired: bool) -> Certificate {
    Certificate {
        name: name.to_owned(),
        issued: Timestamp::UNIX_EPOCH,
        expires: Timestamp::UNIX_EPOCH + SignedDuration::from_hours(87_600),
        expired,
        names: Vec::new(),
        authority: name == "ca",
    }
}

/// Three masters and a worker, all of which have answered.
fn cluster(operation: Operation) -> World {
    let mut world = running("kube:1.34.0, pods:1", &[1, 2, 3], &[4]);
    world.operation = operation;
    world.observed.certificates.insert(HostId(4), Vec::new());
    for host in 1..=3 {
        let member = EtcdMember {
            name: format!("h{host}"),
            peer_url: format!("https://192.0.2.{host}:2380"),
            data_dir: "/var/lib/etcd".to_owned(),
            image: "etcd".to_owned(),
            cluster_authority: String::new(),
            encryption_key: None,
            revision: 700 + u64::from(host),
        };
        world.observed.etcd_members.insert(HostId(host), member);
        world.observed.certificates.insert(HostId(host), vec![certificate("apiserver", false)]);
    }
    world
}

impl World {
    fn lose(&mut self, host: u32) {
        self.observed.unreachable.insert(HostId(host));
        self.observed.etcd_members.remove(&HostId(host));
        self.observed.certificates.remove(&HostId(host));
    }

    fn wait(&mut self, hours: i64) {
        self.observed.now += SignedDuration::from_hours(hours);
    }

    fn error(&self) -> String {
        self.try_plan().expect_err("a refusal").to_string()
    }

    fn programs(&self, kind: StepKind) -> Vec<String> {
        let plan = self.plan();
        let tasks = plan.tasks().filter(|task| task.key.kind == kind);
        tasks.map(|task| format!("{:?}", task.lines[0].program)).collect()
    }
}

#[test]
fn wherever_either_stops_the_next_run_does_the_rest_and_a_third_begins_anew() {
    for (operation, whole) in
        [(restore("a", &[]), WHOLE_RESTORE), (Operation::RenewCertificates, WHOLE_RENEWAL)]
    {
        let expected = cluster(operation.clone()).execute(usize::MAX);
        for stop in 0..=expected.len() * EVENTS {
            let mut world = cluster(operation.clone());
            assert_eq!(world.steps(), whole);
            let mut ran = world.execute(stop);
            world.wait(1);
            ran.extend(world.execute(usize::MAX));
            assert_eq!(ran, expected, "stop {stop}");
            assert_eq!(world.record.maintenance, None);
            assert_eq!(world.steps(), whole);
        }
    }
}

#[test]
fn every_member_is_unpacked_with_the_same_token_and_revision_in_any_run() {
    let mut world = cluster(restore("a", &[]));
    let before = world.programs(StepKind::UnpackSnapshot);
    assert!(before[0].contains(" 703 --name=h1 "), "{}", before[0]);
    world.execute(EVENTS);
    world.wait(1);
    world.observed.etcd_members.values_mut().for_each(|member| member.revision += 50);
    assert_eq!(world.programs(StepKind::UnpackSnapshot), before[1..]);
}

#[test]
fn only_the_same_recent_restore_is_resumed() {
    let changes: [fn(&mut World); 3] = [
        |world| world.operation = restore("b", &[]),
        |world| world.wait(24),
        |world| world.record.serial += 1,
    ];
    for change in changes {
        let mut world = cluster(restore("a", &[]));
        world.execute(3 * EVENTS);
        world.wait(1);
        assert!(world.steps().starts_with("StopControlPlane 123"));
        change(&mut world);
        assert_eq!(world.steps(), WHOLE_RESTORE);
    }
}

#[test]
fn while_the_control_plane_is_stopped_only_a_restore_or_a_reset_is_planned() {
    let mut world = cluster(restore("a", &[]));
    world.execute(7 * EVENTS);
    world.wait(1000);
    assert!(world.steps().starts_with("ReplaceEtcdData 23"));
    // Another restore takes its place, and stops before it has come as far.
    world.operation = restore("b", &[]);
    world.execute(1);
    for operation in [Operation::Converge, Operation::Remove, Operation::RenewCertificates] {
        world.operation = operation;
        assert!(world.error().contains("has stopped the control plane"));
    }
    world.record.want_nothing();
    assert!(world.steps().contains("Clean 1234"));
}

#[test]
fn the_record_forgets_what_a_restore_undoes_only_once_data_is_replaced() {
    let mut world = cluster(restore("a", &[]));
    world.execute(3 * EVENTS);
    world.operation = Operation::Converge;
    assert_eq!(world.steps(), "");
    assert!(world.plan().warnings.to_string().contains("was not finished"));
    world.operation = restore("a", &[]);
    world.execute(usize::MAX);
    world.operation = Operation::Converge;
    let steps = world.steps();
    assert!(["Run 1", "Run 2", "Run 3"].contains(&steps.as_str()), "{steps}");
}

#[test]
fn a_restore_needs_every_master_but_those_that_are_gone_and_named() {
    let mut world = cluster(restore("a", &[2]));
    assert!(world.error().contains("192.0.2.2, which is no lost master"));
    world.lose(2);
    world.lose(3);
    assert!(world.error().contains("--without 192.0.2.3"));
    world.operation = restore("a", &[2, 3]);
    let unpack = world.programs(StepKind::UnpackSnapshot).concat();
    assert!(unpack.contains("--initial-cluster=h1=https://192.0.2.1:2380 "), "{unpack}");
    world.execute(usize::MAX);
    world.operation = Operation::Remove;
    world.want(&spec("kube:1.34.0, pods:1", &[1], &[4], ""));
    assert!(world.steps().starts_with("Evict 1, Evict 1, "), "{}", world.steps());
}

#[test]
fn a_renewal_goes_on_without_a_master_fails_for_it_and_takes_it_up_later() {
    let mut world = cluster(Operation::RenewCertificates);
    let all = world.observed.clone();
    world.lose(1);
    assert!(world.plan().shortfalls.to_string().contains("192.0.2.1"));
    world.execute(usize::MAX);
    world.observed = all;
    assert_eq!(world.steps(), "RenewCertificates 1, RestartControlPlane 1");
}

#[test]
fn an_expired_kubelet_gets_a_certificate_before_any_restart_and_an_expired_authority_is_refused() {
    let mut world = cluster(Operation::RenewCertificates);
    world.observed.certificates.insert(HostId(4), vec![certificate("kubelet-client", true)]);
    assert!(world.steps().contains("RenewCertificates 3, RenewKubeletCertificate 4, Restart"));
    let renewal = world.programs(StepKind::RenewCertificates).concat();
    assert!(renewal.contains("certificateValidityPeriod: 87600h"), "{renewal}");
    world.observed.certificates.insert(HostId(2), vec![certificate("ca", true)]);
    assert!(world.error().contains("192.0.2.2: the authority ca has expired"));
}
