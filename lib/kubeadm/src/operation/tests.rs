use std::io::Write;
use std::process::{Command, Stdio};

use super::*;

const ODD: &str = "a b'$(exit 9)\n\"";

fn paths() -> NodePaths {
    NodePaths { state_dir: format!("/{ODD}"), certificates_dir: format!("/pki/{ODD}") }
}

fn every_operation() -> Vec<NodeOp> {
    let text = || ODD.to_owned();
    let list = || vec![text()];
    let version = || "v1.34.3".parse::<Version>().unwrap();
    let through = Some("192.0.2.1".parse().unwrap());
    let restore = EtcdRestore {
        snapshot: text(),
        data_dir: text(),
        name: text(),
        peer_url: text(),
        members: vec![(text(), text())],
        stamp: text(),
        revision: 7,
    };
    let backup = DeliveredBackup { keys: text(), etcd: restore.clone() };
    let address = "192.0.2.1".parse().unwrap();
    let moves = || vec![Move { old: "198.51.100.1".parse().unwrap(), new: address }];
    let tags = || vec![MovedTag { name: text(), digest: text(), spellings: list() }];
    vec![
        NodeOp::StartBalancer,
        NodeOp::StartRegistry { port: 1 },
        NodeOp::StopRegistry,
        NodeOp::UseRegistry {
            certs_dir: ODD,
            authority: text(),
            prefix: text(),
            skip_verify: true,
            urls: list(),
        },
        NodeOp::LogInToRegistry { hosts: list() },
        NodeOp::FillRegistry { delivered: text(), data_dir: text() },
        NodeOp::WriteHtpasswd,
        NodeOp::UntagOutdatedImages { tags: tags() },
        NodeOp::RestartWorkloads { tags: tags() },
        NodeOp::WriteFile { path: text(), mode: FileMode::default() },
        NodeOp::RemoveFile { path: text() },
        NodeOp::RemoveAllFiles,
        NodeOp::ReloadChangedFiles,
        NodeOp::RestrictFileModes,
        NodeOp::IssueEncryptionKey,
        NodeOp::InstallEncryptionKey,
        NodeOp::BeginEncrypting,
        NodeOp::RewriteSecrets,
        NodeOp::DefragmentEtcd,
        NodeOp::RefuseNetworkPolicies(true),
        NodeOp::RefuseNetworkPolicies(false),
        NodeOp::PrepareVolumes { directories: list() },
        NodeOp::PublishVolumes(vec![NewVolume {
            name: text(),
            node: text(),
            directory: text(),
            capacity: text(),
            claim: Some(text()),
        }]),
        NodeOp::ResizeVolume { name: text(), capacity: text() },
        NodeOp::ReserveVolumes { names: list() },
        NodeOp::NoteClaims(vec![(text(), text())]),
        NodeOp::WithdrawVolumes { names: list() },
        NodeOp::StartVip("192.0.2.1:6443".parse().unwrap()),
        NodeOp::StopVip,
        NodeOp::NoteUnreadyWorkloads { node: text() },
        NodeOp::AwaitWorkloads { node: text() },
        NodeOp::RequireQuorum { peer: "192.0.2.1:2380".parse().unwrap() },
        NodeOp::Reboot { stamp: text(), peer: None },
        NodeOp::AwaitNode { node: text(), is_master: true, has_etcd: true },
        NodeOp::StartSnapshots { seconds_between: 60 },
        NodeOp::StopSnapshots,
        NodeOp::Readdress(ReaddressOp::RedirectPeers { own: address, peers: moves() }),
        NodeOp::Readdress(ReaddressOp::RemoveRedirects),
        NodeOp::Readdress(ReaddressOp::IssueCertificates { has_etcd: true }),
        NodeOp::Readdress(ReaddressOp::IssuePeerCertificate),
        NodeOp::Readdress(ReaddressOp::EditControlPlane(moves())),
        NodeOp::Readdress(ReaddressOp::EditKubelet(moves())),
        NodeOp::Readdress(ReaddressOp::UpdateMembers(moves())),
        NodeOp::Readdress(ReaddressOp::AwaitEtcd),
        NodeOp::Readdress(ReaddressOp::RestartEtcd),
        NodeOp::Readdress(ReaddressOp::AwaitAddress { node: text(), address }),
        NodeOp::Readdress(ReaddressOp::RestartHostDaemons { node: text() }),
        NodeOp::Readdress(ReaddressOp::AwaitDns),
        NodeOp::Init { skipped_phases: list(), encrypts_secrets: true, backup: None },
        NodeOp::Init {
            skipped_phases: list(),
            encrypts_secrets: true,
            backup: Some(Box::new(backup)),
        },
        NodeOp::CreateJoinToken { for_master: true },
        NodeOp::Join { node: text(), role: JoinAs::Master { through }, skipped_phases: list() },
        NodeOp::RevokeJoinTokens,
        NodeOp::SetLabelsAndTaints { node: text(), labels: list(), taints: list() },
        NodeOp::UploadConfig { with_rootfs_kubeadm: true },
        NodeOp::PlanUpgrade { version: version(), flags: list() },
        NodeOp::SnapshotBefore { version: version() },
        NodeOp::Cordon { nodes: list() },
        NodeOp::Drain { nodes: list() },
        NodeOp::Uncordon { nodes: list() },
        NodeOp::UncordonOthers { except: list() },
        NodeOp::UpgradeCluster { version: version(), flags: list() },
        NodeOp::UpgradeNode { is_master: true, flags: list() },
        NodeOp::ReplacePrograms { removed_flags: vec![ODD] },
        NodeOp::RemoveKubelet,
        NodeOp::OpenFirewall { firewall: Firewall::Firewalld, nodes: list(), pod_subnets: list() },
        NodeOp::CloseFirewall(Firewall::Ufw),
        NodeOp::LinkRootfs { cluster: text(), rootfs_dir: text() },
        NodeOp::IssueKubeconfig { offline_config: text(), hours: 1 },
        NodeOp::RestartKubelet { node: text(), is_master: true, is_new_version: true },
        NodeOp::IssueApiCertificate,
        NodeOp::DrainForRemoval { node: text() },
        NodeOp::RemoveEtcdMember { node: text(), peer: "192.0.2.1:2380".parse().unwrap() },
        NodeOp::DeleteNode { node: text() },
        NodeOp::Reset,
        NodeOp::RemoveServices { cluster_id: text() },
        NodeOp::RunSavedScripts { rootfs_dir: text(), phase: ODD },
        NodeOp::UnpackSnapshot { image: text(), restore: Box::new(restore) },
        NodeOp::StopControlPlane,
        NodeOp::ReplaceEtcdData { data_dir: text(), stamp: text() },
        NodeOp::StartControlPlane { data_dir: text() },
        NodeOp::AwaitApiServer,
        NodeOp::RegisterNodeAgain,
        NodeOp::RenewCertificates { offline_config: text() },
        NodeOp::IssueKubeletCertificate { node: text(), offline_config: text() },
        NodeOp::InstallKubeletCertificate,
        NodeOp::RestartControlPlane,
    ]
}

#[test]
fn every_operation_calls_only_functions_that_it_defines() {
    for operation in every_operation() {
        assert_eq!(operation.script(&paths()).undefined(), [""; 0], "{operation}");
    }
    assert_eq!(Diagnosis::Node.script().undefined(), [""; 0]);
}

/// With `-n` the shell reads a script, and runs none of it.
#[test]
fn every_operation_is_a_whole_script_whatever_its_arguments_hold() {
    for operation in every_operation() {
        let Program::Shell(text) = operation.program(&paths()) else { panic!("{operation}") };
        let mut shell = Command::new("/bin/sh").arg("-n").stdin(Stdio::piped()).spawn().unwrap();
        shell.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(shell.wait().unwrap().success(), "{operation}");
    }
}

#[test]
fn a_worker_is_given_no_keys_and_waits_for_no_api_server_of_its_own() {
    let calls = |role| {
        let join = NodeOp::Join { node: "n".to_owned(), role, skipped_phases: Vec::new() };
        let Program::Shell(text) = join.program(&paths()) else { panic!("{join}") };
        text.rsplit("CAULK_PKI=").next().unwrap().to_owned()
    };
    for name in ["place_shared_keys", "await_own_api"] {
        assert!(calls(JoinAs::Master { through: None }).contains(name));
        assert!(!calls(JoinAs::Worker).contains(name));
    }
}
