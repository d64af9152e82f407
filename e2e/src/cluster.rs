//! A site of systemd hosts, whose operator has the Kubernetes image and a web app.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::host::quote;
use crate::queue::{Queue, Ticket};
use crate::{Host, HostSpec, Outcome, Site, caulk_binary, reaper, repo_file, wait_until};

pub const OLD_KUBERNETES: &str = "1.33.4";
pub const NEW_KUBERNETES: &str = "1.34.3";

/// Prints whatever Kubernetes, its image or caulk has left on a host.
const LEFTOVERS: &str = r"
    pgrep -l '^(kube|etcd|containerd|coredns|httpd|caulk|pod-network|docker-registry)' || :
    ls /sys/class/net | grep -E '^(cni|pod-|veth|kube)' || :
    grep -E 'kubelet|containerd|netns/cni' /proc/mounts || :
    grep -E 'cluster\.local|\.hub' /etc/hosts || :
    systemctl list-unit-files --no-legend 'kube*' 'containerd*' 'caulk*' 'pod-network*' | grep -v transient || :
    find /usr/local/bin /usr/local/sbin /usr/local/libexec /opt/cni /etc/kubernetes /etc/cni /etc/containerd \
        /var/lib/caulk /var/lib/containerd /var/lib/etcd /var/lib/kubelet /root/.kube/config \
        ! -type d 2>/dev/null || :";

const CERTIFICATES: &str = "/etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt \
    /etc/kubernetes/admin.conf /etc/kubernetes/controller-manager.conf /etc/kubernetes/scheduler.conf";

/// The suite's images, each built once by the binary under test.
struct Images {
    home: PathBuf,
    versions: BTreeSet<String>,
}

impl Images {
    fn new() -> Self {
        let home = TempDir::with_prefix("caulk-images").expect("a temporary folder").keep();
        reaper::at_exit(r#"rm -rf "$1""#, [&home]);
        Self { home, versions: BTreeSet::new() }
    }

    fn build(&mut self, version: &str) {
        if !self.versions.contains(version) {
            let mut build = Command::new(repo_file("e2e/kubernetes/build"));
            build.arg(caulk_binary()).arg(version);
            Outcome::of(build.env("CAULK_HOME", &self.home).env("CAULK_OFFLINE", "1")).succeeds();
            self.versions.insert(version.to_owned());
        }
    }
}

/// What a test has passed on to the next.
struct Passed {
    site: Arc<Site>,
    state: &'static str,
}

static PASSED: Mutex<Option<Passed>> = Mutex::new(None);
static QUEUE: Queue = Queue::new();

/// For a test that starts hosts of its own. No [`Cluster`] starts until the result is dropped.
pub fn wait_for_turn() -> impl Drop {
    QUEUE.join().wait_for_turn()
}

/// Derefs to its [`Site`]. A cluster takes all of a small machine, so a suite has one at a time,
/// and its tests take turns in the order of their names.
pub struct Cluster {
    site: Arc<Site>,
    state: Option<&'static str>,
    _turn: Ticket,
}

impl Cluster {
    /// Bare hosts. The store has `kubernetes:VERSION` for each version, and the app `web:1`.
    pub fn start(hosts: usize, versions: &[&str]) -> Self {
        Self::reuse_or_start(&[], hosts, versions)
    }

    /// The cluster that the test before has passed on in one of `states`, or else bare hosts.
    pub fn reuse_or_start(states: &[&str], hosts: usize, versions: &[&str]) -> Self {
        Self::take_turn(states, &vec![HostSpec::systemd(); hosts], versions)
    }

    /// As [`Self::start`], on other kinds of host.
    pub fn start_on(hosts: &[HostSpec], versions: &[&str]) -> Self {
        Self::take_turn(&[], hosts, versions)
    }

    fn take_turn(states: &[&str], hosts: &[HostSpec], versions: &[&str]) -> Self {
        static IMAGES: LazyLock<Mutex<Images>> = LazyLock::new(|| Mutex::new(Images::new()));
        // A failed test poisons the lock, and does the images no harm.
        let images = || IMAGES.lock().unwrap_or_else(PoisonError::into_inner);

        // While the images are built, the other tests that began with this one join the queue.
        let ticket = QUEUE.join();
        versions.iter().for_each(|version| images().build(version));
        let turn = ticket.wait_for_turn();

        let passed = PASSED.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(passed) = passed.filter(|passed| states.contains(&passed.state)) {
            return Self { site: passed.site, state: Some(passed.state), _turn: turn };
        }
        let site = Site::of(hosts);
        site.caulk.wait_for_apps();
        fs::create_dir_all(site.caulk.state()).expect("caulk's home");
        // A cluster that no later test takes is never dropped.
        let folders = [site.caulk.state(), site.hosts.key()];
        reaper::at_exit(r#"rm -rf "$@""#, folders.iter().filter_map(|it| it.parent()));

        let images = images();
        let mut link = Command::new("cp");
        link.args(["--archive", "--link"]).arg(images.home.join("images")).arg(site.caulk.state());
        Outcome::of(&mut link).succeeds();
        Self { site: Arc::new(site), state: None, _turn: turn }
    }

    /// The state in which it was passed on. Bare hosts have none.
    pub fn state(&self) -> Option<&'static str> {
        self.state
    }

    /// Leaves the cluster to the next test. One that fails never gets here, so its hosts go.
    pub fn pass_on(self, state: &'static str) {
        let passed = Passed { site: Arc::clone(&self.site), state };
        *PASSED.lock().unwrap_or_else(PoisonError::into_inner) = Some(passed);
    }

    /// The names of etcd's members in order, as `caulk status` has them. All must be healthy.
    #[track_caller]
    pub fn healthy_etcd_members(&self) -> Vec<String> {
        let status = self.run("status -o json").json();
        let members = status["kubernetes"]["etcd"].as_array().expect("etcd's members");
        assert!(members.iter().all(|member| member["healthy"] == true), "{members:?}");
        let mut names: Vec<_> = members.iter().filter_map(|it| it["name"].as_str()).collect();
        names.sort_unstable();
        names.into_iter().map(str::to_owned).collect()
    }

    /// An address in the hosts' subnet that none has, since Docker gives them out from the lowest.
    pub fn free_address(&self) -> String {
        format!("{}.200", self[0].address().rsplit_once('.').expect("an IPv4 address").0)
    }

    /// Whether a backup that is taken now, and saved as `file`, holds this text.
    #[track_caller]
    pub fn backup_holds(&self, file: &str, text: &str) -> bool {
        self.run(&format!("backup -o {file}")).succeeds();
        let bytes = fs::read(self.caulk.home().join(file)).expect("the backup");
        String::from_utf8_lossy(&bytes).contains(text)
    }

    /// Runs `renew`, which must replace every certificate but the authorities on these masters,
    /// and restart the programs that read theirs only once.
    #[track_caller]
    pub fn assert_renews<T>(&self, masters: &[Host], renew: impl FnOnce() -> T) -> T {
        let expiries = || {
            let listed = self.run("cert -o json").succeeds().json();
            let all = listed.as_array().expect("certificates").iter();
            let served = all.filter(|it| it["name"] == "apiserver");
            served.map(|it| it["expires"].as_str().expect("a date").to_owned()).collect::<Vec<_>>()
        };
        let readers = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
        let old_expiries = expiries();
        let old_serials: Vec<_> = masters.iter().map(Host::certificate_serials).collect();
        let old_pids: Vec<_> = masters.iter().map(|it| readers.map(|name| it.pid(name))).collect();

        let result = renew();

        let new_expiries = expiries();
        assert_eq!([old_expiries.len(), new_expiries.len()], [masters.len(); 2]);
        assert!(
            old_expiries.iter().max() < new_expiries.iter().min(),
            "{old_expiries:?} became {new_expiries:?}"
        );
        for (index, master) in masters.iter().enumerate() {
            let serials = master.certificate_serials();
            for (file, old) in &old_serials[index] {
                let is_authority = file.ends_with("ca.crt");
                assert_eq!(serials[file] == *old, is_authority, "the serial of {file} on {master}");
            }
            for (name, old) in readers.into_iter().zip(old_pids[index]) {
                assert_ne!(master.pid(name), old, "{name} on {master} was not restarted");
            }
            let own_api = format!("--server https://{master}:6443 get --raw /livez");
            assert_eq!(master.kubectl(&own_api), "ok");
        }
        result
    }
}

impl Drop for Cluster {
    /// A cluster takes minutes to make again, so a developer may want to look at one that failed.
    #[expect(clippy::print_stderr, reason = "a test has no other way to say where its hosts are")]
    fn drop(&mut self) {
        if thread::panicking() && env::var_os("CAULK_E2E_HOLD").is_some() {
            let (home, login) = (self.caulk.state(), self.hosts.flags());
            eprintln!("held until the suite is stopped: CAULK_HOME={} {login}", home.display());
            loop {
                thread::park();
            }
        }
    }
}

impl Deref for Cluster {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

/// What a test asks of a master, or of a host that was a node.
impl Host {
    /// Runs `kubectl WORDS`, which must succeed, through a shell, and returns its trimmed stdout.
    #[track_caller]
    pub fn kubectl(&self, words: &str) -> String {
        self.try_kubectl(words).succeeds().stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn try_kubectl(&self, words: &str) -> Outcome {
        self.try_sh(&format!(
            "/usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf {words}"
        ))
    }

    /// One field, as a jsonpath, of each object that `kubectl get WHAT` lists.
    #[track_caller]
    pub fn fields(&self, what: &str, path: &str) -> Vec<String> {
        let format = quote(&format!(r#"jsonpath={{range .items[*]}}{path}{{"\n"}}{{end}}"#));
        self.kubectl(&format!("get {what} -o {format}")).lines().map(str::to_owned).collect()
    }

    /// The names of the nodes that are Ready and not cordoned, in order.
    #[track_caller]
    pub fn ready_nodes(&self) -> Vec<String> {
        let path = r#"{.metadata.name} {.status.conditions[?(@.type=="Ready")].status}{.spec.unschedulable}"#;
        let nodes = self.fields("nodes", path);
        nodes.iter().filter_map(|node| Some(node.strip_suffix(" True")?.to_owned())).collect()
    }

    /// Asserts that this many kubelets and API servers, and no others, run this version.
    #[track_caller]
    pub fn assert_version(&self, version: &str, nodes: usize, masters: usize) {
        let kubelets = self.fields("nodes", "{.status.nodeInfo.kubeletVersion}");
        assert_eq!(kubelets, vec![format!("v{version}"); nodes]);
        let servers = "pods -n kube-system -l component=kube-apiserver";
        let image = format!("registry.k8s.io/kube-apiserver:v{version}");
        assert_eq!(self.fields(servers, "{.spec.containers[0].image}"), vec![image; masters]);
    }

    /// The id of the one process that runs this program.
    #[track_caller]
    pub fn pid(&self, program: &str) -> u32 {
        // The kernel cuts a process's name short, so this goes by its command line.
        let ids = self.sh(&format!("pgrep -f '^([^ ]*/)?{program}( |$)'"));
        ids.trim().parse().unwrap_or_else(|_| panic!("{program} has the ids {ids:?} on {self}"))
    }

    /// The serial number of each certificate that kubeadm keeps on a master, by its file.
    #[track_caller]
    fn certificate_serials(&self) -> BTreeMap<String, String> {
        let serial = |file: &str| {
            let read = if file.ends_with(".conf") {
                format!("sed -n 's/^ *client-certificate-data: //p' {file} | base64 -d")
            } else {
                format!("cat {file}")
            };
            let mut openssl = Command::new("openssl");
            openssl.args(["x509", "-noout", "-serial"]);
            Outcome::with_input(&mut openssl, self.sh(&read).as_bytes()).succeeds().stdout
        };
        let files = self.sh(&format!("ls {CERTIFICATES}"));
        files.lines().map(|file| (file.to_owned(), serial(file))).collect()
    }

    /// Waits until each client of an app made from `web:1` has had an answer from each server, by
    /// the Service's name. Gives the number of those pairs that are on two nodes.
    #[track_caller]
    pub fn answers_across_nodes(&self, app: &str) -> usize {
        let running = "--field-selector status.phase=Running";
        let path = "{.spec.nodeName}{.metadata.deletionTimestamp}";
        let nodes = self.ready_nodes();
        let mut servers = self.fields(&format!("pods {running} -l app={app}"), path);
        servers.retain(|server| nodes.contains(server));
        let clients =
            self.fields(&format!("pods -l app={app}-client"), "{.metadata.name} {.spec.nodeName}");
        assert!(!servers.is_empty() && !clients.is_empty(), "{app} has no servers or no clients");

        let mut crossings = 0;
        for (client, node) in clients.iter().filter_map(|client| client.split_once(' ')) {
            let mut unheard: BTreeSet<&str> = servers.iter().map(String::as_str).collect();
            crossings += unheard.iter().filter(|server| **server != node).count();
            let ask = format!("for _ in 1 2 3 4; do timeout 3 wget -qO- {app} || break; done");
            wait_until(&format!("{client} on {node} hears from all of {servers:?}"), || {
                let answers = self.try_kubectl(&format!("exec {client} -- sh -c '{ask}'")).stdout;
                unheard.retain(|server| !answers.lines().any(|answer| answer == *server));
                unheard.is_empty()
            });
        }
        crossings
    }

    /// The processes, links, mounts, names, units and files of Kubernetes and caulk on this host.
    #[track_caller]
    pub fn leftovers(&self) -> String {
        self.sh(LEFTOVERS)
    }
}
