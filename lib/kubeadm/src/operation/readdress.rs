//! The things that are done to a cluster whose hosts have new addresses.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use crate::script::{READDRESS, Script};
use crate::{NodePaths, ports};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub old: IpAddr,
    pub new: IpAddr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReaddressOp {
    /// Lets the etcd at `own` reach its peers under the addresses that it knows them by.
    RedirectPeers {
        own: IpAddr,
        peers: Vec<Move>,
    },
    RemoveRedirects,
    /// Issues those of the API server and of a local etcd, with the names that the documents have.
    IssueCertificates {
        has_etcd: bool,
    },
    IssuePeerCertificate,
    /// Edits the static Pods and the kubeconfigs, which may name any master.
    EditControlPlane(Vec<Move>),
    /// Edits the kubelet's flags, and restarts it.
    EditKubelet(Vec<Move>),
    UpdateMembers(Vec<Move>),
    AwaitEtcd,
    /// Closes the connections that were redirected, which would hang once their routes are gone.
    RestartEtcd,
    AwaitAddress {
        node: String,
        address: IpAddr,
    },
    /// Replaces the node's Pods that belong to a DaemonSet and are on the host's network.
    RestartHostDaemons {
        node: String,
    },
    AwaitDns,
}

impl ReaddressOp {
    pub(super) fn script(&self, paths: &NodePaths) -> Script {
        let script = Script::with(READDRESS);
        let peer = |address| SocketAddr::new(address, ports::ETCD_PEER).to_string();
        let issue = |script: Script, authority: &str, name: &str| {
            script.call_with("issue_certificate", [&paths.staged_certificates(), authority, name])
        };
        match self {
            Self::RedirectPeers { own, peers } => {
                let tables = if own.is_ipv4() { "iptables" } else { "ip6tables" };
                let peers = peers.iter().flat_map(|it| [it.old.to_string(), peer(it.new)]);
                script.call_with(
                    "add_redirects",
                    [tables.to_owned(), own.to_string()].into_iter().chain(peers),
                )
            }
            Self::RemoveRedirects => script.call("remove_redirects"),
            Self::IssueCertificates { has_etcd } => {
                let of_etcd = ["etcd/server", "etcd/peer"].into_iter().filter(|_| *has_etcd);
                of_etcd
                    .fold(issue(script, "ca", "apiserver"), |it, name| issue(it, "etcd/ca", name))
            }
            Self::IssuePeerCertificate => issue(script, "etcd/ca", "etcd/peer"),
            Self::EditControlPlane(moves) => {
                script.call_with("edit_control_plane", [sed_script(moves)])
            }
            Self::EditKubelet(moves) => script.call_with("edit_kubelet", [sed_script(moves)]),
            Self::UpdateMembers(moves) => script.call_with(
                "update_members",
                moves.iter().flat_map(|it| [peer(it.old), peer(it.new)]),
            ),
            Self::AwaitEtcd => script.call("await_own_etcd"),
            Self::RestartEtcd => {
                script.call_with("restart_static_pod", ["etcd"]).call("await_own_etcd")
            }
            Self::AwaitAddress { node, address } => {
                script.call_with("await_address", [node, &address.to_string()])
            }
            Self::RestartHostDaemons { node } => script.call_with("restart_host_daemons", [node]),
            Self::AwaitDns => script.call("await_dns"),
        }
    }
}

/// Replaces whole addresses. Two of them may share the character between, so it goes over a line again.
fn sed_script(moves: &[Move]) -> String {
    let substitution = |Move { old, new }: &Move| {
        let edge = if old.is_ipv4() { "[^0-9A-Za-z.]" } else { "[^0-9A-Za-z.:]" };
        let old = old.to_string().replace('.', r"\.");
        format!("s/(^|{edge}){old}({edge}|$)/\\1{new}\\2/\n")
    };
    format!(":again\n{}t again", moves.iter().map(substitution).collect::<String>())
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.old, self.new)
    }
}

impl fmt::Display for ReaddressOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |moves: &[Move]| Vec::from_iter(moves.iter().map(Move::to_string)).join(", ");
        match self {
            Self::RedirectPeers { peers, .. } => {
                write!(f, "redirect etcd's connections from {}", list(peers))
            }
            Self::RemoveRedirects => write!(f, "remove the redirects"),
            Self::IssueCertificates { .. } => write!(f, "kubeadm init phase certs"),
            Self::IssuePeerCertificate => write!(f, "kubeadm init phase certs etcd-peer"),
            Self::EditControlPlane(moves) => {
                write!(f, "in the static Pods and kubeconfigs, change {}", list(moves))
            }
            Self::EditKubelet(moves) => write!(f, "in the kubelet's flags, change {}", list(moves)),
            Self::UpdateMembers(moves) => write!(f, "etcdctl member update {}", list(moves)),
            Self::RestartEtcd => write!(f, "restart etcd"),
            Self::AwaitEtcd => write!(f, "wait for etcd"),
            Self::AwaitAddress { node, address } => {
                write!(f, "wait for {node} to report {address}")
            }
            Self::RestartHostDaemons { .. } => {
                write!(f, "restart the DaemonSets' Pods on the host's network")
            }
            Self::AwaitDns => write!(f, "wait for CoreDNS"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn sed_replaces_whole_addresses_and_no_others() {
        let moves = [("10.0.0.1", "10.0.0.12"), ("fd00::1", "fd00::1:2")];
        let moves =
            moves.map(|(old, new)| Move { old: old.parse().unwrap(), new: new.parse().unwrap() });
        let mut sed = Command::new("sed");
        sed.args(["-E", &sed_script(&moves)]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut sed = sed.spawn().unwrap();
        let text = "10.0.0.1,10.0.0.1 https://10.0.0.1:2380 110.0.0.1 10.0.0.13 10a0b0c1 [fd00::1]:1 fd00::12\n";
        sed.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert_eq!(
            String::from_utf8(sed.wait_with_output().unwrap().stdout).unwrap(),
            "10.0.0.12,10.0.0.12 https://10.0.0.12:2380 110.0.0.1 10.0.0.13 10a0b0c1 [fd00::1:2]:1 fd00::12\n"
        );
    }
}
