//! What a node prints when it is asked, and versions of Kubernetes.

use caulk_kubeadm::Version;
use caulk_kubeadm::probe::{AdminKubeconfig, Nodes, OwnEtcdMember, Probe, Status};
use caulk_kubeadm::survey::Survey;

/// Says whether the input describes a member of etcd.
pub fn check(input: &[u8]) -> bool {
    let output = String::from_utf8_lossy(input);
    for version in output.lines().filter_map(|line| line.parse::<Version>().ok()) {
        assert_eq!(version.to_string().parse::<Version>().ok(), Some(version));
    }
    let network = Survey::parse(&output, 0.0, 1.0).network;
    assert!(network.source.is_none_or(|source| network.addresses.contains(&source)));
    assert!(Nodes.parse(&output).is_ok_and(|nodes| nodes.iter().all(|it| !it.name.is_empty())));
    assert!(AdminKubeconfig.parse(&output).is_ok());
    // Only a master's answer can be refused, for want of the time that its certificates go by.
    assert!(Status { is_master: false }.parse(&output).is_ok());
    _ = Status { is_master: true }.parse(&output);
    OwnEtcdMember.parse(&output).is_ok_and(|member| {
        assert!(![member.name, member.peer_url, member.data_dir].contains(&String::new()));
        true
    })
}
