use std::collections::BTreeSet;

use caulk_plan::kubernetes::{Convention, Registry, RegistryKind};
use caulk_spec::Runtime;
use caulk_spec::record::Firewall;

use super::*;
use caulk_kubeadm::survey::{Clock, Folder, Space};

const DATA_ROOT: &str = "/var/lib/caulk";
const GIB: u64 = 1 << 30;

/// Two sound hosts, a master and a worker, for a case to spoil.
struct Site {
    kubernetes: Kubernetes,
    rootfs: Rootfs,
    master: Machine,
    worker: Machine,
}

struct Machine {
    node: Node,
    survey: Survey,
    stage: Stage,
}

fn set(items: &[&str]) -> BTreeSet<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}

impl Machine {
    fn new(name: &str, address: &str) -> Self {
        let node = Node::new(name.to_owned(), address.parse().unwrap(), name == "master");
        let mut survey = Survey {
            machine_id: Some(name.to_owned()),
            clock: Some(Clock { least: -0.1, most: 0.1 }),
            cpus: Some(2),
            memory: Some(2 * GIB),
            kernel: "6.1.0-9-amd64".to_owned(),
            has_kernel_config: true,
            has_cgroup_v2: true,
            controllers: set(&["cpu", "cpuset", "memory", "pids"]),
            tools: set(&["bash", "grep", "iptables", "losetup", "mount", "sed"]),
            modules: set(&["br_netfilter", "overlay"]),
            paths: set(&[system::SYSTEMD]),
            ..Survey::default()
        };
        survey.network.addresses.insert(node.address);
        Self { node, survey, stage: Stage::Untouched }
    }

    fn folder(&mut self, path: &str) -> &mut Folder {
        let folder = Folder { mount_point: path.to_owned(), ..Folder::default() };
        self.survey.folders.entry(path.to_owned()).or_insert(folder)
    }

    fn move_to(&mut self, address: &str) {
        self.node.address = address.parse().unwrap();
        self.survey.network.addresses.insert(self.node.address);
    }

    fn skew(&mut self, least: f64, most: f64) {
        self.survey.clock = Some(Clock { least, most });
    }

    fn link(&mut self, subnet: &str, interface: &str) {
        self.survey.network.links.push((subnet.parse().unwrap(), interface.to_owned()));
    }

    fn have(&mut self, path: &str) {
        self.survey.paths.insert(path.to_owned());
    }
}

impl Site {
    fn new() -> Self {
        let registry = Registry {
            kind: RegistryKind::Caulk { alt_names: Vec::new() },
            domain: "registry.cluster.local".to_owned(),
            port: 5000,
            path: String::new(),
            login: None,
            insecure: false,
            hosts: Vec::new(),
        };
        let kubernetes = Kubernetes {
            rootfs: "kubernetes".to_owned(),
            version: "v1.34.3".parse().unwrap(),
            convention: Convention::Sealos,
            runtime: Runtime::Containerd,
            programs: BTreeSet::new(),
            api_port: 6443,
            pod_subnet: "100.64.0.0/10".to_owned(),
            service_subnet: "10.96.0.0/22".to_owned(),
            allows_swap: false,
            allows_cgroup_v1: false,
            skips_system_verification: false,
            vxlan_port: Some(4789),
            refuses_network_policy: true,
            vip: None,
            brings_keepalived: false,
            has_external_etcd: false,
            etcd_tag: None,
            carries_etcd: false,
            registry,
            masters: Vec::new(),
            workers: Vec::new(),
        };
        Self {
            kubernetes,
            rootfs: Rootfs { files: set(&["containerd"]), bytes: GIB, ..Rootfs::default() },
            master: Machine::new("master", "192.0.2.1"),
            worker: Machine::new("worker", "192.0.2.2"),
        }
    }

    /// Members are not judged, as in a run that adds a host.
    fn verdict(&self) -> String {
        let subjects =
            [("master", &self.master), ("worker", &self.worker)].map(|(host, it)| Subject {
                host: host.to_owned(),
                stage: it.stage,
                is_master: it.node.is_master,
                node: Some(&it.node),
                survey: Some(&it.survey),
                is_judged: it.stage != Stage::Member,
            });
        let needs =
            Needs { kubernetes: &self.kubernetes, rootfs: &self.rootfs, data_root: DATA_ROOT };
        let findings = judge(&needs, &subjects);
        assert!(findings.iter().all(|finding| !finding.mend.is_empty()), "{findings:?}");
        let lines = findings.iter().map(|it| format!("{} {} {}", it.host, it.check, it.level));
        lines.collect::<Vec<_>>().join(", ")
    }
}

/// A change to the sound site, and all that is then found.
type Row = (fn(&mut Site), &'static str);

/// Each row starts from the sound site with `first` done to it.
#[track_caller]
fn assert_rows(first: fn(&mut Site), rows: &[Row]) {
    for (number, (spoil, expected)) in rows.iter().enumerate() {
        let mut site = Site::new();
        first(&mut site);
        spoil(&mut site);
        assert_eq!(site.verdict(), *expected, "row {}", number + 1);
    }
}

#[test]
fn names_and_addresses() {
    assert_rows(
        |_| (),
        &[
            (|_| (), ""),
            (|it| it.worker.node.name = "1.edge-2.example".into(), ""),
            (|it| it.worker.node.name = "edge_1".into(), "worker name error"),
            (|it| it.worker.node.name = "edge-.example".into(), "worker name error"),
            (|it| it.worker.node.name = "x".repeat(64), "worker name error"),
            (|it| it.worker.node.name = "master".into(), "worker name error"),
            (
                |it| (it.worker.node.name, it.worker.stage) = ("master".into(), Stage::Member),
                "master name error",
            ),
            (|it| it.worker.survey.machine_id = Some("master".into()), "worker machine-id warning"),
            (|it| it.worker.move_to("192.0.2.1"), "worker address error"),
            (|it| it.worker.survey.network.addresses.clear(), "worker address error"),
            (|it| it.master.move_to("2001:db8::1"), "master address error"),
        ],
    );
}

#[test]
fn clocks_are_blamed_only_for_what_the_round_trip_cannot_explain() {
    assert_rows(
        |_| (),
        &[
            (|it| it.worker.skew(1.0, 90.0), ""),
            (|it| it.worker.skew(5.0, 6.0), "worker clock warning"),
            (|it| it.worker.skew(-91.0, -90.0), "worker clock error"),
            (|it| it.master.skew(90.0, 91.0), "master clock error"),
        ],
    );
    assert_rows(
        |it| it.master.skew(3600.0, 3601.0),
        &[
            (|it| it.master.stage = Stage::Member, "worker clock error"),
            (|it| it.worker.skew(3602.0, 3603.0), "master clock warning"),
        ],
    );
}

#[test]
fn the_system() {
    assert_rows(
        |_| (),
        &[
            (|it| it.worker.survey.paths.clear(), "worker systemd error"),
            (|it| _ = it.worker.survey.controllers.remove("memory"), "worker cgroups error"),
            (|it| it.worker.survey.has_cgroup_v2 = false, "worker cgroups error"),
            (|it| _ = it.worker.survey.modules.remove("overlay"), "worker modules error"),
            (|it| it.worker.survey.has_module_list = true, "worker modules error"),
            (|it| _ = it.worker.survey.tools.remove("iptables"), "worker tools warning"),
            (|it| it.worker.survey.enforces_selinux = true, "worker selinux warning"),
            (|it| it.worker.survey.firewall = Some(Firewall::Ufw), "worker firewall warning"),
            (|it| it.worker.survey.drops_input = true, "worker firewall warning"),
            (|it| it.worker.survey.has_kernel_config = false, "worker kernel error"),
            (
                |it| it.kubernetes.version = "v1.31.0".parse().unwrap(),
                "master tools error, worker tools error",
            ),
        ],
    );
    assert_rows(
        |it| _ = it.worker.survey.tools.remove("mount"),
        &[
            (|it| it.rootfs.files = set(&["mountpoint"]), "worker tools error"),
            (|it| it.rootfs.files = set(&["mount"]), ""),
            (|it| it.rootfs.files = set(&["mount_2.38_amd64.deb"]), ""),
        ],
    );
}

#[test]
fn kernels_and_cgroups_are_judged_as_that_kubeadm_does() {
    assert_rows(
        |it| it.worker.survey.kernel = "4.18.0-553.el8_10.x86_64".into(),
        &[
            (|_| (), "worker kernel warning"),
            (|it| it.kubernetes.version = "v1.33.4".parse().unwrap(), "worker kernel error"),
            (|it| it.worker.survey.kernel = "5.14.0-585.el9.x86_64".into(), ""),
        ],
    );
    assert_rows(
        |it| {
            it.kubernetes.version = "v1.35.0".parse().unwrap();
            it.worker.survey.has_cgroup_v2 = false;
            it.worker.survey.controllers.extend(set(&["cpuacct", "devices", "freezer"]));
            it.kubernetes.allows_cgroup_v1 = true;
        },
        &[
            (|_| (), "worker cgroups error"),
            (|it| it.kubernetes.skips_system_verification = true, ""),
        ],
    );
}

#[test]
fn resources() {
    assert_rows(
        |_| (),
        &[
            (|it| it.worker.survey.x86_flags = set(&["sse2", "cx16"]), "worker instructions error"),
            (
                |it| {
                    let flags = ["cx16", "lahf_lm", "popcnt", "sse4_1", "sse4_2", "ssse3"];
                    it.worker.survey.x86_flags = set(&flags);
                },
                "",
            ),
            (|it| it.master.survey.cpus = Some(1), "master cpus error"),
            (|it| it.master.survey.memory = Some(GIB), "master memory error"),
            (|it| (it.worker.survey.cpus, it.worker.survey.memory) = (Some(1), Some(GIB)), ""),
            (|it| it.worker.folder(DATA_ROOT).is_noexec = true, "worker noexec error"),
            (|it| it.worker.folder("/var/lib/etcd").is_noexec = true, ""),
            (|it| it.worker.folder("/usr/local/bin").is_read_only = true, "worker read-only error"),
        ],
    );
    assert_rows(
        |it| it.worker.survey.swaps.push("/swap.img".into()),
        &[
            (|_| (), "worker swap error"),
            (|it| it.rootfs.turns_off_swap = true, "worker swap warning"),
            (|it| it.kubernetes.allows_swap = true, ""),
        ],
    );
    assert_rows(
        |it| it.worker.folder(DATA_ROOT).space = Some(Space { size: 99 * GIB, free: 9 * GIB }),
        &[
            (|_| (), "worker disk warning"),
            (|it| it.rootfs.bytes = 10 * GIB, "worker disk error"),
            (
                |it| (it.rootfs.bytes, it.worker.stage) = (10 * GIB, Stage::Begun),
                "worker disk warning",
            ),
        ],
    );
}

#[test]
fn ports_and_subnets() {
    assert_rows(
        |_| (),
        &[
            (|it| it.worker.survey.network.ports = [22, 2379, 10259].into(), ""),
            (|it| it.worker.survey.network.ports = [6443].into(), "worker ports error"),
            (|it| it.worker.move_to("100.70.0.1"), "worker subnets error"),
            (|it| it.worker.link("10.0.0.0/8", "eth1"), "worker subnets warning"),
            (|it| it.worker.link("10.96.4.0/24", "eth1"), ""),
            (|it| it.worker.link("100.64.1.0/24", "cni0"), ""),
            (|it| it.worker.link("100.64.1.0/24", "eth1"), "worker subnets error"),
            (
                |it| it.worker.survey.network.dropped.push("100.0.0.0/8".parse().unwrap()),
                "worker subnets error",
            ),
        ],
    );
    assert_rows(
        |it| it.master.survey.network.ports = [2379, 5000].into(),
        &[
            (|_| (), "master ports error, master ports error"),
            (|it| it.kubernetes.has_external_etcd = true, "master ports error"),
            (|it| it.kubernetes.registry.kind = RegistryKind::External, "master ports error"),
            (|it| it.master.stage = Stage::Begun, ""),
        ],
    );
}

#[test]
fn leftovers() {
    assert_rows(
        |_| (),
        &[
            (
                |it| it.master.have("/etc/kubernetes/manifests/kube-scheduler.yaml"),
                "master leftovers error",
            ),
            (|it| it.master.have("/var/lib/etcd/member"), "master leftovers error"),
            (|it| it.worker.have("/var/lib/etcd/member"), ""),
            (|it| it.master.have("/etc/kubernetes/pki/ca.crt"), "master leftovers warning"),
            (|it| it.worker.have("/etc/cni/net.d/10-calico.conflist"), "worker leftovers warning"),
        ],
    );
    assert_rows(
        |it| it.worker.survey.programs = set(&["containerd", "kubelet"]),
        &[
            (|_| (), "worker leftovers error, worker runtime error"),
            (|it| it.rootfs.files.clear(), "worker leftovers error"),
            (|it| it.worker.stage = Stage::Begun, ""),
        ],
    );
}
