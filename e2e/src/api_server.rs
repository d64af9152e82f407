//! A real kube-apiserver and etcd, with no kubelet or controllers: it stores objects and runs none.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::network::random;
use crate::relay::relay;
use crate::{Host, Hosts, Outcome, reaper, tool, wait_until};

const KUBECTL: &str = "kubernetes/bin/kubectl";
const CERTIFICATE: &str = "apiserver.crt";

#[derive(Clone, Copy, Debug)]
pub enum Helm {
    V3,
    V4,
}

impl Helm {
    /// Its name as a [`tool`].
    pub fn tool(self) -> &'static str {
        match self {
            Self::V3 => "helm3/bin/helm",
            Self::V4 => "helm4/bin/helm",
        }
    }
}

pub struct ApiServer {
    folder: PathBuf,
    address: SocketAddr,
    token: String,
}

impl ApiServer {
    /// The suite's one server. Tests keep apart by using namespaces of their own.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<ApiServer> = LazyLock::new(ApiServer::start);
        &SHARED
    }

    /// A second server, which is another cluster than the shared one.
    pub fn other() -> &'static Self {
        static OTHER: LazyLock<ApiServer> = LazyLock::new(ApiServer::start);
        &OTHER
    }

    /// Its URL on this machine.
    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// Gives one of the hosts kubectl, helm and `/etc/kubernetes/admin.conf`, as a master has.
    pub fn equip(&self, hosts: &Hosts, host: &Host, helm: Helm) {
        host.install_tool(KUBECTL);
        host.install_tool(helm.tool());
        let certificate =
            fs::read(self.folder.join(CERTIFICATE)).expect("the server's certificate");
        host.write(&format!("/etc/kubernetes/{CERTIFICATE}"), certificate);
        let address = relay(hosts.gateway(), self.address);
        host.write("/etc/kubernetes/admin.conf", self.kubeconfig_text(address));
    }

    /// An administrator's kubeconfig for this machine.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("admin.conf")
    }

    /// Runs `kubectl WORDS` on this machine. They are split at white space.
    #[track_caller]
    pub fn kubectl(&self, words: &str) -> Outcome {
        let mut kubectl = Command::new(tool(KUBECTL));
        kubectl.env_clear().env("HOME", &self.folder).env("KUBECONFIG", self.kubeconfig());
        Outcome::of(kubectl.args(words.split_whitespace()))
    }

    fn start() -> Self {
        let folder = TempDir::with_prefix("caulk-api-server").expect("a temporary folder").keep();
        let [client, peer, address] = free_addresses();
        let server = Self { folder, address, token: format!("{:016x}{:016x}", random(), random()) };
        server.write_credentials();

        let etcd = format!(
            "--data-dir=etcd --listen-client-urls=http://{client} --advertise-client-urls=http://{client}
             --listen-peer-urls=http://{peer} --initial-advertise-peer-urls=http://{peer}
             --initial-cluster=default=http://{peer}"
        );
        let api_server = format!(
            "--etcd-servers=http://{client} --cert-dir=. --secure-port={}
             --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
             --token-auth-file=tokens.csv --authorization-mode=RBAC
             --service-account-key-file=sa.key --service-account-signing-key-file=sa.key
             --service-account-issuer=https://kubernetes.default.svc
             --service-cluster-ip-range=10.96.0.0/16 --disable-admission-plugins=ServiceAccount",
            address.port()
        );
        let mut daemons = [("etcd", etcd), ("kube-apiserver", api_server)]
            .map(|(name, flags)| (name, start_daemon(&server.folder, name, &flags)));
        reaper::at_exit(r#"sleep 1; rm -rf "$1""#, [&server.folder]);

        wait_until("the API server is ready", || {
            for (name, daemon) in &mut daemons {
                let log = || fs::read_to_string(server.folder.join(format!("{name}.log")));
                let ended = daemon.try_wait().expect("the daemon's status").is_some();
                assert!(!ended, "{name} ended:\n{}", log().unwrap_or_default());
            }
            TcpStream::connect(address).is_ok()
                && server.kubectl("get --raw /readyz").code == Some(0)
        });
        server
    }

    fn write_credentials(&self) {
        let tokens = format!("{},admin,admin,system:masters\n", self.token);
        fs::write(self.folder.join("tokens.csv"), tokens).expect("the token file");
        fs::write(self.kubeconfig(), self.kubeconfig_text(self.address)).expect("the kubeconfig");
        let mut keygen = Command::new("ssh-keygen");
        keygen.args(["-t", "ecdsa", "-m", "PEM", "-N", "", "-f", "sa.key"]);
        Outcome::of(keygen.current_dir(&self.folder)).succeeds();
    }

    fn kubeconfig_text(&self, address: SocketAddr) -> String {
        let cluster = serde_json::json!({
            "server": format!("https://{address}"),
            "certificate-authority": CERTIFICATE,
            // The certificate cannot name the address of every relay.
            "tls-server-name": "kubernetes",
        });
        let kubeconfig = serde_json::json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "e2e", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "e2e", "context": {"cluster": "e2e", "user": "admin"}}],
            "current-context": "e2e",
        });
        kubeconfig.to_string()
    }
}

fn start_daemon(folder: &Path, name: &str, flags: &str) -> Child {
    let log = File::create(folder.join(format!("{name}.log"))).expect("a log file");
    let daemon = Command::new(tool(&format!("kubernetes/bin/{name}")))
        .args(flags.split_whitespace())
        .current_dir(folder)
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(log)
        .spawn()
        .expect("a started daemon");
    reaper::at_exit(r#"kill -KILL "$1""#, [daemon.id().to_string()]);
    daemon
}

fn free_addresses<const COUNT: usize>() -> [SocketAddr; COUNT] {
    // All are bound before any is released, so they differ.
    let listeners = [(); COUNT].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
    listeners.map(|listener| listener.and_then(|it| it.local_addr()).expect("a free port"))
}
