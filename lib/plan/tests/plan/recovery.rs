//! Timed snapshots, new addresses and a rebuild: their order, their refusals, and how they resume.

use caulk_base::{Diagnostic, Limits};
use caulk_image::Digest;
use caulk_plan::{Operation, Rebuild};
use caulk_spec::Moves;
use caulk_spec::record::{HostId, StepKind};

use crate::kubernetes::{running, spec};
use crate::world::World;

const KUBE: &str = "kube:1.34.0, pods:1";
const ALL: &str = "192.0.2.1-4=192.0.2.5-8";

impl World {
    fn readdress(&mut self, moves: &str) -> Result<bool, Diagnostic> {
        let moves = moves.split(' ').map(|it| Moves::parse(it, Limits::default().hosts));
        let mut record = self.record.clone();
        let has_changed = record.readdress(&moves.collect::<Result<Vec<_>, _>>()?)?;
        self.record = record;
        Ok(has_changed)
    }
}

fn moved(moves: &str) -> World {
    let mut world = running(KUBE, &[1, 2, 3], &[4]);
    assert!(world.readdress(moves).expect("valid moves"));
    world
}

fn without_masters() -> World {
    let mut world = running(KUBE, &[1, 2, 3], &[4]);
    let old_masters = world.record.forget_masters();
    world.want(&spec(KUBE, &[1, 2, 3], &[4], ""));
    world.operation =
        Operation::Rebuild(Box::new(Rebuild { snapshot: Digest::of(b"a"), old_masters }));
    world
}

#[test]
fn only_a_new_cluster_or_one_whose_file_asks_takes_snapshots() {
    let with = |more| spec(KUBE, &[1], &[2], more);
    let mut world = World::new();
    assert!(!world.apply(&with("etcdSnapshots: {keep: 0}")).concat().contains("snapshot"));
    assert_eq!(world.outline(&with("")), "");
    assert_eq!(world.outline(&with("etcdSnapshots: {}")), "StartSnapshots 1");
    world.execute(usize::MAX);
    assert_eq!(world.outline(&with("")), "");
    assert_eq!(world.outline(&with("etcdSnapshots: {interval: 1h}")), "StartSnapshots 1");
    assert_eq!(world.outline(&with("etcdSnapshots: {keep: 0}")), "StopSnapshots 1");
    world.execute(usize::MAX);
    assert_eq!(world.outline(&with("")), "");
    assert!(
        running(KUBE, &[1], &[2])
            .outline(&spec(KUBE, &[1, 3], &[2], ""))
            .contains("StartSnapshots 3")
    );
}

#[test]
fn only_what_has_moved_is_mended() {
    assert_eq!(
        moved(ALL).steps(),
        "Services 5678, RedirectPeers 567, Readdress 5678, UpdateMembers 5, RemoveRedirects 5, \
         RemoveRedirects 6, RemoveRedirects 7, AwaitAddress 5678, FinishReaddress 5"
    );
    assert_eq!(
        moved("192.0.2.2=192.0.2.9").steps(),
        "Services 1934, RedirectPeers 193, Readdress 9, UpdateMembers 1, RemoveRedirects 1, \
         RemoveRedirects 9, RemoveRedirects 3, AwaitAddress 9, FinishReaddress 1"
    );
    assert_eq!(
        moved("192.0.2.4=192.0.2.9").steps(),
        "Services 9, Readdress 9, AwaitAddress 9, FinishReaddress 1"
    );
}

#[test]
fn wherever_a_move_stops_the_same_command_finishes_it_and_only_the_redirects_are_made_again() {
    let is_redirect = |line: &String| line.contains("redirect etcd");
    let mut expected = moved(ALL).execute(usize::MAX);
    expected.retain(|line| !is_redirect(line));
    for stop in (0..200).step_by(7) {
        let mut world = moved(ALL);
        let first = world.execute(stop);
        assert!(!world.readdress(ALL).unwrap());
        let second = world.execute(usize::MAX);
        if second.iter().any(|line| line.contains("member update")) {
            assert_eq!(second.iter().filter(|line| is_redirect(line)).count(), 3, "stop {stop}");
        }
        // The balancer's step is quick, and starts over.
        let is_kept = |line: &&String| {
            !["balancer", "registry", "redirect etcd"].iter().any(|it| line.contains(it))
        };
        let ran = Vec::from_iter(first.iter().chain(&second).filter(is_kept));
        assert_eq!(ran, Vec::from_iter(expected.iter().filter(is_kept)), "stop {stop}");
        assert_eq!(
            (world.steps().as_str(), world.record.moved_nodes().count()),
            ("", 0),
            "stop {stop}"
        );
    }
}

#[test]
fn a_second_move_within_the_first_leads_every_former_address_to_the_latest() {
    let mut world = moved(ALL);
    world.readdress("192.0.2.5=192.0.2.9").unwrap();
    let ran = world.execute(usize::MAX).join("\n");
    assert!(
        ran.contains("member update 192.0.2.1 to 192.0.2.9, 192.0.2.5 to 192.0.2.9, 192.0.2.2 to"),
        "{ran}"
    );
}

#[test]
fn moves_that_cannot_be_carried_out_or_repeated_are_refused() {
    for (moves, more, expected) in [
        ("192.0.2.9=192.0.2.10", "", "names no address"),
        ("192.0.2.1=192.0.2.2", "", "two of the cluster's hosts"),
        ("192.0.2.1=192.0.2.9 192.0.2.2=192.0.2.9", "", "two of the cluster's hosts"),
        ("192.0.2.1=192.0.2.8 192.0.2.1=192.0.2.9", "", "two new addresses"),
        ("192.0.2.1-2=192.0.2.2-3", "", "both an old address and a new one"),
        ("192.0.2.1=2001:db8::1", "", "another family"),
        ("192.0.2.1=192.0.2.100", "vip: 192.0.2.100", "two of the cluster's hosts"),
        (
            "192.0.2.1=192.0.2.9",
            "kubeadm: [{kind: ClusterConfiguration, controlPlaneEndpoint: '192.0.2.1:6443'}]",
            "controlPlaneEndpoint",
        ),
    ] {
        let mut world = World::new();
        world.apply(&spec(KUBE, &[1], &[2], more));
        let refusal = world.readdress(moves).unwrap_err().message;
        assert!(refusal.contains(expected), "{moves}: {refusal}");
    }
}

#[test]
fn a_move_needs_most_masters_and_nothing_else_is_planned_meanwhile() {
    let mut world = moved(ALL);
    world.operation = Operation::RenewCertificates;
    assert!(world.try_plan().unwrap_err().to_string().contains("caulk readdress"));
    world.operation = Operation::Converge;
    world.observed.unreachable = [HostId(2), HostId(3)].into();
    assert!(world.try_plan().unwrap_err().to_string().contains("no quorum"));
    world.observed.unreachable = [HostId(3)].into();
    assert!(world.execute(usize::MAX).concat().contains("192.0.2.3 to 192.0.2.7"));
    world.observed.unreachable.clear();
    assert!(world.steps().contains("Readdress 7,"), "{}", world.steps());
}

#[test]
fn kubeadms_settings_and_the_vip_move_with_the_hosts() {
    let more = "vip: 192.0.2.100, kubeadm: [{kind: ClusterConfiguration, apiServer: {certSANs: [192.0.2.1, 192.0.2.10]}}]";
    let mut world = World::new();
    world.apply(&spec(KUBE, &[1], &[2], more));
    world.readdress("192.0.2.1=192.0.2.5 192.0.2.100=192.0.2.101").unwrap();
    assert!(
        world.steps().ends_with("FinishReaddress 5, Configure 5, StartVip 5"),
        "{}",
        world.steps()
    );
    world.execute(usize::MAX);
    let more = more.replace(".100", ".101").replace(".1,", ".5,");
    assert_eq!(world.outline(&spec(KUBE, &[5], &[2], &more)), "");
}

#[test]
fn a_rebuild_starts_one_master_from_the_backup_and_runs_no_app_again() {
    let mut world = without_masters();
    let steps = world.steps();
    assert!(
        steps.contains("Prepare 123, Enrol 1, Enrol 2, Enrol 3, RestartKubelet 4, Settle 1"),
        "{steps}"
    );
    assert!(
        !world.plan().tasks().any(|task| task.key.kind == StepKind::Run && task.key.host.is_none())
    );
    world.operation = Operation::Converge;
    assert!(world.try_plan().unwrap_err().to_string().contains("no master left"));
}

#[test]
fn wherever_a_rebuild_stops_the_backup_is_unpacked_once_and_no_new_master_is_deleted() {
    for stop in (0..200).step_by(7) {
        let mut world = without_masters();
        let mut ran = world.execute(stop);
        if stop == 0 || world.record.maintenance.is_some() {
            ran.extend(world.execute(usize::MAX));
        }
        let count = |text: &str| ran.iter().filter(|line| line.contains(text)).count();
        assert_eq!((count("the backup's keys"), count("delete node h1")), (1, 0), "stop {stop}");
        let last = |text: &str| ran.iter().rposition(|line| line.contains(text));
        assert!(last("delete node h3") < last("3: kubeadm join"), "stop {stop}");
        world.operation = Operation::Converge;
        assert_eq!((world.steps().as_str(), &world.record.maintenance), ("", &None), "stop {stop}");
    }
}

#[test]
fn a_rebuild_from_another_backup_does_not_resume_the_first_masters_start() {
    let starts = |world: &World| {
        let plan = world.plan();
        let mut lines = plan.tasks().flat_map(|task| task.remaining_lines());
        lines.any(|line| line.text.contains("the backup's keys"))
    };
    let mut worlds = (0..).map(|stop| {
        let mut world = without_masters();
        world.execute(stop * 2);
        world
    });
    let mut world = worlds.find(|world| !starts(world)).unwrap();
    assert!(world.record.has_lost_its_masters());
    let other = Rebuild { snapshot: Digest::of(b"b"), old_masters: Vec::new() };
    world.operation = Operation::Rebuild(Box::new(other));
    assert!(starts(&world));
}
