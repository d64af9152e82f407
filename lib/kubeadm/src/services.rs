//! The files from which a node starts caulk's balancer, its registry, keepalived and etcd's snapshots.

use std::net::{IpAddr, SocketAddr};

use caulk_spec::{EtcdSnapshots, quote};
use serde_json::json;

use crate::paths::CAULK;
use crate::script::{SNAPSHOTS, Script};
use crate::{API_NAME, NodePaths, etc_hosts};

/// A file for a node. It holds no credential, and only root can read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostFile {
    pub path: String,
    pub text: String,
}

/// A port on a node's loopback, which the balancer passes on to the first backend that is up.
pub struct Listener {
    pub port: u16,
    pub backends: Vec<SocketAddr>,
    /// Whether the backends are API servers, which say by `/readyz` whether they are up.
    pub is_api: bool,
}

pub struct RegistryServer<'a> {
    pub port: u16,
    pub has_tls: bool,
    pub username: Option<&'a str>,
    /// The names and addresses in its certificate.
    pub names: &'a [String],
}

/// `registry` is the name of the cluster's own registry, with the address that it has on this node.
pub fn balancer_files(
    paths: &NodePaths,
    cluster_id: &str,
    listeners: &[Listener],
    registry: Option<(&str, IpAddr)>,
) -> Vec<HostFile> {
    let describe = |Listener { port, backends, is_api }: &Listener| {
        let check = if *is_api { "readyz" } else { "tcp" };
        json!({"listen": format!("127.0.0.1:{port}"), "backends": backends, "check": check})
    };
    let listeners: Vec<_> = listeners.iter().map(describe).collect();
    let entries = match registry {
        None => vec![format!("127.0.0.1 {API_NAME}")],
        Some((name, address)) if address.is_loopback() => {
            vec![format!("127.0.0.1 {API_NAME} {name}")]
        }
        Some((name, address)) => vec![format!("127.0.0.1 {API_NAME}"), format!("{address} {name}")],
    };
    let tag = etc_hosts::kubernetes_tag(cluster_id);
    let state = quote(&paths.state_dir);
    let files = [
        ("balancer.json", format!("{:#}\n", json!({"version": 1, "listeners": listeners}))),
        ("write-hosts", etc_hosts::script(&entries, &tag) + "\n"),
        // Some hosts write /etc/hosts anew when they boot.
        (
            "start-balancer",
            format!("sh {state}/write-hosts\nexec {CAULK} node balance {state}/balancer.json\n"),
        ),
    ];
    files
        .into_iter()
        .map(|(name, text)| HostFile { path: paths.in_state_dir(name), text })
        .collect()
}

/// The script that gives containerd the login for a site's registry.
pub fn login_file(paths: &NodePaths) -> HostFile {
    let text = include_str!("scripts/add_login.sh").to_owned();
    HostFile { path: paths.in_state_dir("add-login"), text }
}

/// `vip` has the API servers' port. `own` is this master's address, and `peers` are the others'.
pub fn vip_files(
    paths: &NodePaths,
    vip: SocketAddr,
    own: IpAddr,
    peers: &[IpAddr],
) -> Vec<HostFile> {
    let script = paths.in_state_dir("keepalived.sh");
    let masters = Vec::from_iter([own].iter().chain(peers).map(IpAddr::to_string)).join(" ");
    let (address, port) = (vip.ip(), vip.port());
    let start = format!("exec sh {} \"${{1:-run}}\" {address} {port} {masters}\n", quote(&script));
    vec![
        HostFile { path: script, text: include_str!("scripts/keepalived.sh").to_owned() },
        HostFile { path: paths.in_state_dir("start-vip"), text: start },
    ]
}

/// The script that the timer runs.
pub fn snapshot_file(paths: &NodePaths, settings: &EtcdSnapshots) -> HostFile {
    let bounds = [settings.keep().into(), settings.max_bytes()];
    let script = Script::with(SNAPSHOTS).call_with("take_timed_snapshot", bounds);
    HostFile { path: paths.in_state_dir("take-snapshot"), text: script.text(paths) + "\n" }
}

pub fn registry_file(paths: &NodePaths, server: &RegistryServer<'_>) -> HostFile {
    let mut flags = format!("--quiet --read-only --address \"$any\" --port {}", server.port);
    if server.has_tls {
        flags += " --tls-cert registry.crt --tls-key registry.key";
    }
    if let Some(username) = server.username {
        flags += &format!(" --username={} --password-file registry.password", quote(username));
    }
    // The names are in the file so that the registry restarts when its certificate must change.
    let text = format!(
        "# Serves {}\ncd {} && mkdir -p registry/pristine || exit\n\
         if [ -e /proc/net/if_inet6 ]; then any=::; else any=0.0.0.0; fi\n\
         exec {CAULK} registry serve {flags} registry/pristine\n",
        server.names.join(" "),
        quote(&paths.state_dir),
    );
    HostFile { path: paths.in_state_dir("start-registry"), text }
}
