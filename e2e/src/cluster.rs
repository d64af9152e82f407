//! A site of systemd hosts, whose operator has the Kubernetes image and a web app.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::host::quote;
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

/// Derefs to its [`Site`]. A cluster takes all of a small machine, so a suite has one at a time.
pub struct Cluster {
    pub site: Site,
    _turn: MutexGuard<'static, Images>,
}

impl Cluster {
    /// Bare hosts. The store has `kubernetes:VERSION` for each version, and the app `web:1`.
    pub fn start(hosts: usize, versions: &[&str]) -> Self {
        static IMAGES: LazyLock<Mutex<Images>> = LazyLock::new(|| Mutex::new(Images::new()));
        // A failed test poisons the lock, and does the images no harm.
        let mut images = IMAGES.lock().unwrap_or_else(PoisonError::into_inner);
        versions.iter().for_each(|version| images.build(version));

        let site = Site::of(&vec![HostSpec::systemd(); hosts]);
        fs::create_dir_all(site.caulk.state()).expect("caulk's home");
        let mut link = Command::new("cp");
        link.args(["--archive", "--link"]).arg(images.home.join("images")).arg(site.caulk.state());
        Outcome::of(&mut link).succeeds();
        Self { site, _turn: images }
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
