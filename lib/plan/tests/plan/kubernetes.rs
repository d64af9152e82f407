//! Which Kubernetes steps are planned, on which hosts, and which changes are refused.

use std::collections::BTreeSet;

use caulk_plan::{Operation, Share};
use caulk_spec::record::{HostId, StepKey, StepKind};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::world::World;

/// Hosts are the last numbers of their addresses.
pub(crate) fn spec(images: &str, masters: &[u8], workers: &[u8], more: &str) -> String {
    let ips =
        |hosts: &[u8]| Vec::from_iter(hosts.iter().map(|it| format!("192.0.2.{it}"))).join(", ");
    let masters = ips(masters);
    let workers = ips(workers);
    format!(
        "{{image: [{images}], hosts: [{{ips: [{masters}], roles: [master]}}, {{ips: [{workers}], roles: [node]}}], {more}}}"
    )
}

pub(crate) fn running(images: &str, masters: &[u8], workers: &[u8]) -> World {
    let mut world = World::new();
    world.apply(&spec(images, masters, workers, ""));
    world
}

impl World {
    /// Each step as its kind and the hosts that it runs on, but for those that copy.
    pub(crate) fn outline(&mut self, spec: &str) -> String {
        self.want(spec);
        self.steps()
    }

    pub(crate) fn steps(&self) -> String {
        let step = |step: &caulk_plan::Step| {
            let hosts = step.tasks.iter().map(|task| self.record.hosts[&task.host()].to_string());
            format!("{:?} {}", step.kind, hosts.collect::<String>().replace("192.0.2.", ""))
        };
        let steps = self.plan().steps;
        let shown = steps.iter().filter(|it| ![StepKind::Join, StepKind::Copy].contains(&it.kind));
        shown.map(step).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn refusal(&mut self, spec: &str) -> String {
        let before = self.record.clone();
        self.want(spec);
        let refusal = self.try_plan().expect_err("a refusal").to_string();
        self.record = before;
        refusal
    }
}

#[test]
fn masters_join_one_by_one_and_workers_together() {
    assert_eq!(
        World::new().outline(&spec("kube:1.33.0, pods:1", &[1, 2, 3], &[4, 5], "")),
        "Services 12345, Stock 123, Stock 123, Prepare 12345, Enrol 1, Enrol 2, Enrol 3, Enrol 45, Settle 1, StartSnapshots 123, Run 1"
    );
}

#[test]
fn only_a_registry_with_tls_and_a_login_hands_files_on() {
    let seeds = |more: &str| {
        let mut world = World::new();
        world.want(&spec("kube:1.33.0", &[1, 2, 3], &[4], more));
        world.plan().seeds
    };
    let default = seeds("").expect("seeds");
    let addresses = Vec::from_iter(default.registries.iter().map(|(_, it)| it.to_string()));
    assert_eq!(addresses, ["192.0.2.1:5000", "192.0.2.2:5000", "192.0.2.3:5000"]);
    assert_eq!(default.nodes.len(), 4);
    assert!(seeds("registry: {localRegistry: {insecure: true}}").is_none());
    assert!(seeds("registry: {externalRegistry: {domain: hub.example}}").is_none());
}

#[test]
fn an_upgrade_saves_etcd_and_goes_node_by_node_before_a_new_host_joins() {
    let mut world = running("kube:1.33.0", &[1, 2], &[4]);
    assert_eq!(
        world.outline(&spec("kube:1.34.0", &[1, 2], &[4, 5], "")),
        "Services 5, Stock 12, Snapshot 1, Drain 1, Upgrade 1, Uncordon 1, Drain 1, Upgrade 2, Uncordon 1, Drain 1, Upgrade 4, Uncordon 1, Prepare 5, Enrol 5, Settle 1, PruneRegistry 12"
    );
    let ran = world.execute(usize::MAX);
    let upgrades: Vec<_> = ran
        .iter()
        .filter(|it| it.contains("upgrade apply") || it.contains("upgrade node"))
        .collect();
    let expected = [
        "1: kubeadm upgrade apply v1.34.0 --yes",
        "2: kubeadm upgrade node",
        "4: kubeadm upgrade node",
    ];
    assert_eq!(upgrades, expected.map(|line| format!("192.0.2.{line}")).each_ref());
}

#[test]
fn a_tenth_of_the_workers_is_upgraded_at_a_time() {
    let workers: Vec<u8> = (10..35).collect();
    let mut world = running("kube:1.33.0", &[1], &workers);
    world.want(&spec("kube:1.34.0", &[1], &workers, ""));
    let steps = world.plan().steps;
    let batches = steps.iter().filter(|it| it.kind == StepKind::Upgrade).map(|it| it.tasks.len());
    assert_eq!(batches.collect::<Vec<_>>(), [1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1]);
}

#[test]
fn batch_sets_how_many_workers_are_upgraded_at_a_time_and_never_how_many_masters() {
    let workers: Vec<u8> = (10..20).collect();
    for (batch, expected) in
        [(Share::Hosts(4), &[1, 1, 4, 4, 2][..]), (Share::Percent(100), &[1, 1, 10])]
    {
        let mut world = running("kube:1.33.0", &[1, 2], &workers);
        world.batch = Some(batch);
        world.want(&spec("kube:1.34.0", &[1, 2], &workers, ""));
        let steps = world.plan().steps;
        let upgrades = steps.iter().filter(|it| it.kind == StepKind::Upgrade);
        assert_eq!(upgrades.map(|it| it.tasks.len()).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn wherever_an_upgrade_stops_each_node_is_upgraded_while_cordoned_and_none_stays_so() {
    for stop in (0..100).step_by(3) {
        let mut world = running("kube:1.33.0", &[1, 2], &[4]);
        world.want(&spec("kube:1.34.0", &[1, 2], &[4], ""));
        let mut cordoned = BTreeSet::new();
        for line in [world.execute(stop), world.execute(usize::MAX)].concat() {
            let (host, text) = line.split_once(": ").unwrap();
            if let Some(node) = text.strip_prefix("kubectl cordon ") {
                cordoned.insert(node.to_owned());
            } else if let Some(rest) = text.strip_prefix("kubectl uncordon the nodes") {
                cordoned.retain(|node| rest.contains(&format!(" {node}")));
            } else if let Some(node) = text.strip_prefix("kubectl uncordon ") {
                cordoned.remove(node);
            } else if text == "restart the kubelet" {
                assert_eq!(cordoned, [host.replace("192.0.2.", "h")].into(), "stop {stop}");
            }
        }
        assert_eq!(cordoned, BTreeSet::new(), "stop {stop}");
    }
}

#[test]
fn what_a_failed_join_has_left_is_cleared_away_in_a_step_of_its_own() {
    let mut world = running("kube:1.33.0", &[1], &[]);
    let grown = spec("kube:1.33.0", &[1, 2], &[], "");
    world.want(&grown);
    world.record.abandon(&[StepKey::of_host(StepKind::Enrol, HostId(2))]);
    let ran = world.execute(usize::MAX);
    let start = ran.iter().position(|line| line.contains("etcdctl")).unwrap();
    let expected = ["1: etcdctl member remove h2", "1: kubectl delete node h2", "2: kubeadm join"];
    assert_eq!(ran[start..start + 3], expected.map(|line| format!("192.0.2.{line}")));
}

#[test]
fn a_kubernetes_before_the_oldest_is_refused_by_name() {
    let refusal = World::new().refusal(&spec("kube:1.21.14", &[1], &[], ""));
    assert!(refusal.contains("Kubernetes v1.21.14 is not supported"), "{refusal}");
    assert!(refusal.contains("1.22"), "{refusal}");
}

#[test]
fn every_line_and_document_has_the_one_certificates_dir_and_it_cannot_change() {
    let with = |path: &str| {
        let more = format!("kubeadm: [{{kind: ClusterConfiguration, certificatesDir: '{path}'}}]");
        spec("kube:1.34.0", &[1, 2], &[4], &more)
    };
    let mut world = World::new();
    world.want(&with("/srv/pki/"));
    for task in world.plan().tasks().filter(|task| task.key.kind == StepKind::Enrol) {
        assert!(task.node.files[0].text.contains("/srv/pki"), "{}", task.node.files[0].text);
        assert!(format!("{:?}", task.lines[0].program).contains("CAULK_PKI=/srv/pki\\n"));
    }
    world.execute(usize::MAX);
    assert!(world.refusal(&with("/srv/other")).contains("certificatesDir is \"/srv/pki\""));
    for path in ["pki", "/", "/etc", "/srv/../etc"] {
        assert!(
            World::new().refusal(&with(path)).contains("cannot be the certificatesDir"),
            "{path}"
        );
    }
}

#[test]
fn a_change_touches_only_the_nodes_that_it_must() {
    let cases = [
        ("env: [REGION=eu]", ""),
        ("env: [criData=/d]", "Upgrade 1, Upgrade 4"),
        ("env: [CertSANS=api.example]", "Configure 1, Certify 1"),
        (
            "kubeadm: [{kind: ClusterConfiguration, scheduler: {extraArgs: {v: 3}}}]",
            "Configure 1, Upgrade 1",
        ),
        (
            "kubeadm: [{kind: KubeletConfiguration, maxPods: 9}]",
            "Configure 1, Upgrade 1, Upgrade 4",
        ),
        ("kubeadm: [{kind: KubeProxyConfiguration, mode: nftables}]", "Configure 1"),
        ("kubeadm: [{kind: JoinConfiguration, skipPhases: [preflight]}]", ""),
        ("registry: {localRegistry: {port: 5001}}", "Services 14"),
    ];
    for (change, expected) in cases {
        let mut world = running("kube:1.33.0", &[1], &[4]);
        assert_eq!(world.outline(&spec("kube:1.33.0", &[1], &[4], change)), expected, "{change}");
    }
}

#[test]
fn labels_and_taints_that_leave_the_file_are_taken_off() {
    let with = |marks: &str| {
        format!("{{image: [kube:1.33.0], hosts: [{{ips: [192.0.2.1], roles: [master], {marks}}}]}}")
    };
    let mut world = World::new();
    world.apply(&with("labels: {a: '1', b: '2'}, taints: ['t=x:NoSchedule']"));
    let ran = world.apply(&with("labels: {b: '3'}"));
    assert_eq!(ran.last().unwrap(), "192.0.2.1: mark h1: a- b=3 t=x:NoSchedule-");
}

#[test]
fn a_dead_master_holds_up_nothing_and_catches_up_later() {
    let mut world = running("kube:1.33.0", &[1, 2, 3], &[]);
    world.observed.unreachable = [HostId(1)].into();
    let grown = spec("kube:1.33.0, pods:1", &[1, 2, 3], &[4], "");
    assert_eq!(world.outline(&grown), "Services 4, Stock 23, Prepare 4, Enrol 4, Settle 2, Run 2");
    assert!(!world.plan().hosts().contains(&HostId(1)));
    world.execute(usize::MAX);
    world.observed.unreachable.clear();
    assert_eq!(world.outline(&grown), "Stock 1");
}

#[test]
fn a_dead_master_goes_before_its_successor_comes_and_a_live_one_after() {
    let replaced = spec("kube:1.33.0", &[2, 3, 6], &[], "");
    let mut world = running("kube:1.33.0", &[1, 2, 3], &[]);
    assert_eq!(
        world.outline(&replaced),
        "Services 236, Stock 6, Prepare 6, Enrol 6, Settle 2, StartSnapshots 6, Evict 2, Services 236, Clean 1, Release 1"
    );
    world.observed.unreachable = [HostId(1)].into();
    assert_eq!(
        world.outline(&replaced),
        "Evict 2, Services 236, Stock 6, Prepare 6, Enrol 6, Settle 2, StartSnapshots 6, Release 1"
    );
}

#[test]
fn delete_takes_a_master_out_of_the_balancers_that_stay() {
    for unreachable in [[].into(), [HostId(1)].into()] {
        let mut world = running("kube:1.33.0", &[1, 2, 3], &[4]);
        world.observed.unreachable = unreachable;
        world.operation = Operation::Remove;
        let shrunk = spec("kube:1.33.0", &[2, 3], &[4], "");
        let outline = world.outline(&shrunk);
        assert!(outline.starts_with("Evict 2, Services 234, "), "{outline}");
        world.execute(usize::MAX);
        world.operation = Operation::Converge;
        assert_eq!(world.outline(&shrunk), "");
    }
}

#[test]
fn what_would_break_the_cluster_is_refused() {
    let subnet = "kubeadm: [{kind: ClusterConfiguration, networking: {podSubnet: 10.0.0.0/8}}]";
    let cases: [(&[u32], _, _); 9] = [
        (&[], spec("kube:1.25.0", &[1, 2, 3], &[4], ""), "cannot be downgraded"),
        (&[], spec("kube:1.34.0", &[1, 2, 3], &[4], ""), "run a rootfs of 1.33 first"),
        (&[], spec("kube:1.32.0", &[1, 2, 3], &[4], subnet), "networking.podSubnet"),
        (&[], spec("kube:1.32.0", &[1, 2], &[3, 4], ""), "cannot change between master and node"),
        (&[], spec("kube:1.32.0", &[], &[4], ""), "needs a master"),
        (&[], spec("tool:1", &[1, 2, 3], &[4], ""), "cannot be without its rootfs"),
        (&[1], spec("kube:1.32.0", &[1, 3], &[4], ""), "would lose etcd's quorum"),
        (&[1, 2], spec("kube:1.32.0", &[3], &[4], ""), "etcd has no quorum"),
        (&[1], spec("kube:1.32.0", &[1, 2, 3, 5], &[4], ""), "while 192.0.2.1 is down"),
    ];
    for (down, spec, expected) in cases {
        let mut world = running("kube:1.32.0", &[1, 2, 3], &[4]);
        world.observed.unreachable = down.iter().copied().map(HostId).collect();
        let refusal = world.refusal(&spec);
        assert!(refusal.contains(expected), "{spec}: {refusal}");
    }
    assert!(World::new().refusal(&spec("k3s:1", &[1], &[], "")).contains("k3s distribution"));
}

#[test]
fn a_reset_needs_no_api_and_undoes_only_what_was_begun() {
    let mut world = running("kube:1.33.0, pods:1", &[1], &[4]);
    world.record.want_nothing();
    let ran = world.execute(usize::MAX);
    let cleaning =
        ["kubeadm reset", "run the clean scripts", "remove the balancer and the registry"];
    let on = |host| cleaning.map(|line| format!("192.0.2.{host}: {line}"));
    assert_eq!(ran[0], "192.0.2.1: stop the timer for snapshots of etcd");
    assert_eq!(ran[1..], [on(1), on(4)].concat());
    assert!(world.record.hosts.is_empty());

    let mut world = World::new();
    world.want(&spec("kube:1.33.0", &[1], &[], ""));
    // It is marked and has the copy, and no more.
    world.execute(6);
    world.record.want_nothing();
    assert_eq!(world.execute(usize::MAX), [""; 0]);
}

#[test]
fn their_images_run_their_own_hooks_and_plugins_in_order() {
    let hooks = |images: &str, more: &str| -> Vec<String> {
        let ran = World::new().apply(&spec(images, &[1], &[4], more));
        let is_theirs =
            |line: &String| ["bash", "Plugin", "kubeadm"].iter().any(|it| line.contains(it));
        ran.into_iter().filter(is_theirs).map(|line| line.replace("192.0.2.", "")).collect()
    };
    let init = "bash init-cri.sh $pw && bash init.sh";
    let expected = [
        "1: bash init-registry.sh",
        &format!("1: {init}"),
        &format!("4: {init}"),
        "1: kubeadm init",
        "4: kubeadm join",
    ];
    assert_eq!(hooks("sealos:1.27.7", "env: [pw=x]"), expected);

    let plugin = "plugins: [{name: a, type: SHELL, action: pre-install|pre-init-host|post-init-host|post-install, scope: master|node}]";
    let expected = [
        "1: Plugin a (pre-install)",
        "1: Plugin a (pre-init-host)",
        "4: Plugin a (pre-init-host)",
        "4: Plugin b (pre-init-host)",
        "1: bash containerd.sh",
        "1: bash init-kube.sh",
        "4: bash containerd.sh",
        "4: bash init-kube.sh",
        "1: kubeadm init",
        "1: Plugin a (post-init-host)",
        "4: kubeadm join",
        "4: Plugin a (post-init-host)",
        "1: Plugin a (post-install)",
    ];
    assert_eq!(hooks("sealer:1", plugin), expected);
    let old = spec("sealer:1", &[1], &[], "plugins: [{name: a, type: SHELL, action: PreInit}]");
    assert!(World::new().refusal(&old).contains("\"PreInit\", which is not supported"));
}

fn any_spec() -> impl Strategy<Value = String> {
    let images = select(&["kube:1.33.0", "kube:1.34.0", "kube:1.34.0, pods:1"]);
    let more = select(&[
        "",
        "env: [CertSANS=a.example]",
        "env: [criData=/d]",
        "registry: {localRegistry: {ha: false}}",
    ]);
    (images, subsequence(vec![1, 2, 3], 1..=3), subsequence(vec![4, 5], 0..=2), more)
        .prop_map(|(images, masters, workers, more)| spec(images, &masters, &workers, more))
}

/// Each step finds what it needs: a master that is a member, and a host that is ready.
fn check_order(world: &World) {
    let masters = world.record.members().filter(|(_, node)| node.is_master);
    let mut masters: BTreeSet<HostId> = masters.map(|(id, _)| id).collect();
    for step in world.plan().steps {
        let needs_master = [
            StepKind::Snapshot,
            StepKind::Configure,
            StepKind::Drain,
            StepKind::Uncordon,
            StepKind::ClearNode,
            StepKind::Settle,
            StepKind::Evict,
        ];
        for task in &step.tasks {
            if let Some(host) = task.key.host.filter(|_| step.kind == StepKind::Evict) {
                masters.remove(&host);
            }
            let master = step.grant.as_ref().map(|grant| grant.host);
            let master = master.or(needs_master.contains(&step.kind).then(|| task.host()));
            assert!(master.is_none_or(|host| masters.contains(&host)), "{}", step.title);
            assert!(step.kind != StepKind::Clean || !masters.contains(&task.host()));
            assert!(step.kind != StepKind::Enrol || step.grant.is_some() || masters.is_empty());
            masters.extend(
                task.outcome.node.iter().filter(|node| node.is_master).map(|_| task.host()),
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn from_any_half_done_change_interrupted_runs_reach_the_wanted_cluster(
        past in vec((any_spec(), 0..150_usize), 0..4),
        wanted in any_spec(),
        stops in vec(0..40_usize, 0..4),
    ) {
        let wanted = wanted.replace("1.33", "1.34");
        let mut worlds = [World::new(), World::new()];
        for world in &mut worlds {
            for (spec, stop) in &past {
                let before = world.record.clone();
                world.want(spec);
                match world.try_plan() {
                    Ok(_) => drop(world.execute(*stop)),
                    Err(_) => world.record = before,
                }
            }
        }
        let [whole, interrupted] = &mut worlds;
        let kubeadm = |ran: Vec<String>| Vec::from_iter(ran.into_iter().filter(|it| it.contains(": kubeadm ")));
        let expected = kubeadm(whole.apply(&wanted));

        let mut ran = Vec::new();
        for stop in stops.into_iter().chain([usize::MAX]) {
            interrupted.want(&wanted);
            check_order(interrupted);
            ran.extend(interrupted.execute(stop));
        }
        prop_assert_eq!(kubeadm(ran), expected);

        for world in &worlds {
            let record = &world.record;
            prop_assert!(world.plan().is_empty(), "{:?}", Vec::from_iter(world.plan().steps.iter().map(|it| &it.title)));
            prop_assert_eq!(record.hosts.len(), record.spec.hosts.len());
            let versions: Vec<_> = record.members().map(|(_, node)| node.version.as_deref()).collect();
            prop_assert_eq!(versions, vec![Some("v1.34.0"); record.hosts.len()]);
            prop_assert_eq!(record.steps.iter().find(|(_, state)| state.attempt.is_some()), None);
        }
    }
}
