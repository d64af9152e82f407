//! The shell functions that carry out each operation.

use super::{DeliveredBackup, EtcdRestore, JoinAs, MovedTag, NodeOp};
use crate::paths::JOIN_KUBECONFIG;
use crate::script::{
    CERTIFICATES, CLUSTER, ENCRYPTION, FILES, FIREWALL, KUBEADM, MAINTAIN, REBUILD, RESET, RESTORE,
    SERVICES, SNAPSHOTS, Script, TAGS, VIP, VOLUMES,
};
use crate::{API_NAME, NodePaths, etc_hosts, firewall, network_policy, ports, volumes};

/// A newer kubelet starts the control plane anew, some seconds after its own start. Going on to the
/// next master before that would have two down at once.
const SECONDS_STEADY_AFTER_UPGRADE: u32 = 30;

impl NodeOp {
    pub(super) fn script(&self, paths: &NodePaths) -> Script {
        let services = || Script::with(SERVICES);
        let kubeadm = || Script::with(KUBEADM);
        // After a master has stopped, the API can fail for some seconds.
        let cluster = || Script::with(CLUSTER).call("await_api");
        let restore = || Script::with(RESTORE);
        let certificates = || Script::with(CERTIFICATES);
        let maintain = || Script::with(MAINTAIN);
        let encryption = || Script::with(ENCRYPTION);
        let volumes = || Script::with(VOLUMES).call("await_api");
        match self {
            Self::StartBalancer => services().call_with("start_balancer", [ports::BALANCER]),
            Self::StartRegistry { port } => services().call_with("start_registry", [port]),
            Self::StopRegistry => services().call("stop_registry"),
            Self::OpenFirewall { firewall, nodes, pod_subnets } => {
                let rules = firewall::rules(*firewall, nodes, pod_subnets);
                Script::with(FIREWALL)
                    .call_with("set_rules", before(&[&firewall.to_string()], &rules))
            }
            Self::CloseFirewall(firewall) => {
                Script::with(FIREWALL).call_with("set_rules", [firewall])
            }
            Self::LogInToRegistry { hosts } => services().call_with("log_in_to_registry", hosts),
            Self::UseRegistry { certs_dir, authority, prefix, skip_verify, urls } => {
                let fixed = [*certs_dir, authority, prefix, if *skip_verify { "true" } else { "" }];
                let urls = urls.iter().map(String::as_str);
                services().call_with("use_registry", fixed.into_iter().chain(urls))
            }
            Self::FillRegistry { delivered, data_dir } => {
                services().call_with("fill_registry", [delivered, data_dir])
            }
            Self::WriteHtpasswd => services().call("write_htpasswd"),
            Self::UntagOutdatedImages { tags } => {
                Script::with(TAGS).call_with("untag_outdated", names_with_digests(tags))
            }
            Self::RestartWorkloads { tags } => {
                Script::with(TAGS).call_with("restart_outdated", names_with_digests(tags))
            }

            Self::WriteFile { path, mode } => Script::with(FILES)
                .call_with("write_file", [&paths.file_entry(path), path, &mode.to_string()]),
            Self::RemoveFile { path } => {
                Script::with(FILES).call_with("remove_file", [&paths.file_entry(path), path])
            }
            Self::RemoveAllFiles => Script::with(FILES).call("remove_all_files"),
            Self::ReloadChangedFiles => Script::with(FILES).call("reload_changed_files"),
            Self::RestrictFileModes => kubeadm().call("restrict_file_modes"),

            Self::IssueEncryptionKey => encryption()
                .call_with("create_encryption_key", ["reading"])
                .call("print_encryption_key"),
            Self::InstallEncryptionKey => encryption().call("install_encryption_key"),
            Self::BeginEncrypting => encryption()
                .call("begin_encrypting")
                .call_with("restart_static_pod", ["kube-apiserver"])
                .call("await_own_api"),
            Self::RewriteSecrets => encryption().call("rewrite_secrets"),
            Self::DefragmentEtcd => encryption().call("defragment_etcd"),
            Self::RefuseNetworkPolicies(true) => {
                let manifest = network_policy::admission_policy().to_string();
                cluster().call_with("add_admission_policy", [network_policy::NAME, &manifest])
            }
            Self::RefuseNetworkPolicies(false) => {
                cluster().call_with("remove_admission_policy", [network_policy::NAME])
            }

            Self::PrepareVolumes { directories } => {
                Script::with(VOLUMES).call_with("prepare_volumes", directories)
            }
            Self::PublishVolumes(new) => {
                let class = volumes::storage_class().to_string();
                volumes()
                    .call_with("create_storage_class", [volumes::STORAGE_CLASS, &class])
                    .call_with("create_volumes", [volumes::list(new)])
            }
            Self::ResizeVolume { name, capacity } => {
                volumes().call_with("resize_volume", [name, capacity])
            }
            Self::ReserveVolumes { names } => volumes().call_with("reserve_volumes", names),
            Self::NoteClaims(notes) => Script::with(VOLUMES).call_with(
                "note_claims",
                notes.iter().flat_map(|(directory, claim)| [directory, claim]),
            ),
            Self::WithdrawVolumes { names } => volumes().call_with("withdraw_volumes", names),

            Self::StartVip(api) => Script::with(VIP)
                .call_with("start_vip", [api.ip().to_string(), api.port().to_string()]),
            Self::StopVip => Script::with(VIP).call("stop_vip"),

            Self::StartSnapshots { seconds_between } => {
                Script::with(SNAPSHOTS).call_with("start_snapshots", [seconds_between])
            }
            Self::StopSnapshots => Script::with(SNAPSHOTS).call("stop_snapshots"),
            Self::Readdress(operation) => operation.script(paths),

            Self::Init { skipped_phases, encrypts_secrets, backup } => {
                let functions = if backup.is_some() { REBUILD } else { KUBEADM };
                let mut script =
                    Script::with(functions).call("begin_attempt").call("place_files_again");
                if let Some(backup) = backup {
                    script = place_backup(script, backup);
                }
                if *encrypts_secrets {
                    script = script.call_with("create_encryption_key", ["writing"]);
                }
                script
                    .call("place_audit_policy")
                    .call("match_cgroup_driver")
                    .call_with("kubeadm_init", skip_flag(skipped_phases))
                    .call("share_kubeconfig")
            }
            Self::CreateJoinToken { for_master } => {
                cluster().call("print_join_token").call_if(*for_master, "print_shared_keys")
            }
            Self::Join { node, role, skipped_phases } => join(node, *role, skipped_phases),
            Self::RevokeJoinTokens => cluster().call("revoke_join_tokens"),
            Self::SetLabelsAndTaints { node, labels, taints } => cluster()
                .call_with("label_node", [node].into_iter().chain(labels))
                .call_with("taint_node", [node].into_iter().chain(taints)),

            Self::UploadConfig { with_rootfs_kubeadm } => {
                let program = if *with_rootfs_kubeadm { "bin/kubeadm" } else { "kubeadm" };
                kubeadm().call("match_cgroup_driver").call_with("upload_config", [program])
            }
            Self::PlanUpgrade { version, flags } => {
                kubeadm().call_with("plan_upgrade", before(&[&version.to_string()], flags))
            }
            Self::SnapshotBefore { version } => {
                Script::with(CLUSTER).call_with("keep_snapshot", [format!("before-{version}")])
            }
            Self::Cordon { nodes } => cluster().call_with("cordon", nodes),
            Self::Drain { nodes } => cluster().call_with("drain", nodes),
            Self::Uncordon { nodes } => cluster().call_with("uncordon", nodes),
            Self::UncordonOthers { except } => cluster().call_with("uncordon_others", except),
            Self::UpgradeCluster { version, flags } => kubeadm()
                .call("place_audit_policy")
                .call_with("upgrade", before(&["apply", &version.to_string(), "--yes"], flags)),
            Self::UpgradeNode { is_master, flags } => kubeadm()
                .call_if(*is_master, "place_audit_policy")
                .call_with("upgrade", before(&["node"], flags)),
            Self::ReplacePrograms { removed_flags } => {
                kubeadm().call_with("drop_kubelet_flags", removed_flags).call("replace_programs")
            }
            Self::RemoveKubelet => Script::with(RESET).call("remove_kubelet"),
            Self::LinkRootfs { cluster, rootfs_dir } => {
                services().call_with("link_rootfs", [cluster, rootfs_dir])
            }
            Self::IssueKubeconfig { offline_config, hours } => {
                certificates().call_with("print_kubeconfig", [offline_config, &format!("{hours}h")])
            }
            Self::RestartKubelet { node, is_master, is_new_version } => {
                let script = kubeadm().call_with("restart_kubelet", [node]);
                let seconds = if *is_new_version { SECONDS_STEADY_AFTER_UPGRADE } else { 0 };
                if *is_master { script.call_with("await_steady_api", [seconds]) } else { script }
            }
            Self::IssueApiCertificate => certificates()
                .call_with("issue_certificate", [&paths.staged_certificates(), "ca", "apiserver"])
                // A newer API server would notice by itself, but not at a moment to wait for.
                .call_with("restart_static_pod", ["kube-apiserver"])
                .call("await_own_api"),

            Self::NoteUnreadyWorkloads { node } => {
                maintain().call("await_api").call_with("note_unready", [node])
            }
            Self::AwaitWorkloads { node } => {
                maintain().call("await_api").call_with("await_workloads", [node])
            }
            Self::RequireQuorum { peer } => maintain().call_with("require_quorum", [peer]),
            Self::Reboot { stamp, peer } => maintain().call_with(
                "reboot_once",
                [stamp.clone()].into_iter().chain(peer.map(|it| it.to_string())),
            ),
            Self::AwaitNode { node, is_master, has_etcd } => maintain()
                .call_if(*has_etcd, "await_own_etcd")
                .call_if(*is_master, "await_own_api")
                .call_with("await_node", [node]),

            Self::DrainForRemoval { node } => cluster().call_with("drain_for_removal", [node]),
            Self::RemoveEtcdMember { node, peer } => {
                cluster().call_with("remove_etcd_member", [node, &peer.to_string()])
            }
            Self::DeleteNode { node } => cluster().call_with("delete_node", [node]),
            Self::Reset => Script::with(RESET).call("reset_node"),
            Self::RemoveServices { cluster_id } => Script::with(RESET)
                .call("remove_services")
                .call_with("set_hosts", [etc_hosts::kubernetes_tag(cluster_id)]),
            Self::RunSavedScripts { rootfs_dir, phase } => {
                Script::with(RESET).call_with("run_saved_scripts", [rootfs_dir.as_str(), phase])
            }

            Self::UnpackSnapshot { image, restore: settings } => {
                unpack(restore().call_with("find_image", [image]), settings)
            }
            Self::StopControlPlane => restore().call("stop_control_plane"),
            Self::ReplaceEtcdData { data_dir, stamp } => {
                restore().call_with("replace_etcd_data", [data_dir, stamp])
            }
            Self::StartControlPlane { data_dir } => {
                restore().call_with("start_control_plane", [data_dir])
            }
            Self::AwaitApiServer => restore().call("await_own_api"),
            Self::RegisterNodeAgain => restore().call("register_node_again"),

            Self::RenewCertificates { offline_config } => {
                certificates().call_with("renew_certificates", [offline_config])
            }
            Self::IssueKubeletCertificate { node, offline_config } => {
                certificates().call_with("print_kubelet_certificate", [offline_config, node])
            }
            Self::InstallKubeletCertificate => certificates().call("install_kubelet_certificate"),
            Self::RestartControlPlane => certificates().call("restart_control_plane"),
        }
    }
}

fn join(node: &str, role: JoinAs, skipped_phases: &[String]) -> Script {
    let is_master = role != JoinAs::Worker;
    let mut script = Script::with(KUBEADM)
        .call("begin_attempt")
        .call("place_files_again")
        .call_with("write_join_kubeconfig", [JOIN_KUBECONFIG])
        .call_if(is_master, "place_shared_keys")
        .call_if(is_master, "place_audit_policy");
    if let JoinAs::Master { through: Some(address) } = role {
        script = script.call_with("set_hosts_while_joining", [format!("{address} {API_NAME}")]);
    }
    script
        .call_with("kubeadm_join", skip_flag(skipped_phases))
        .call_with("await_registration", [node])
        .call_if(is_master, "share_kubeconfig")
        .call_if(is_master, "await_own_api")
}

fn place_backup(script: Script, DeliveredBackup { keys, etcd }: &DeliveredBackup) -> Script {
    let script = script
        .call_with("place_saved_keys", [keys])
        .call("pull_etcd_image")
        .call_with("claim_etcd_data", [&etcd.data_dir]);
    unpack(script, etcd)
        .call_with("replace_etcd_data", [&etcd.data_dir, &etcd.stamp])
        .call_with("drop_staging", [&etcd.data_dir])
}

/// `script` has found the image of etcd.
fn unpack(script: Script, restore: &EtcdRestore) -> Script {
    let EtcdRestore { snapshot, data_dir, name, peer_url, members, stamp, revision } = restore;
    let members: Vec<String> = members.iter().map(|(name, url)| format!("{name}={url}")).collect();
    let flags = [
        format!("--name={name}"),
        format!("--initial-advertise-peer-urls={peer_url}"),
        format!("--initial-cluster={}", members.join(",")),
        // With a token of its own, the new etcd does not listen to any member of the old.
        format!("--initial-cluster-token=caulk-{stamp}"),
    ];
    script.call_with(
        "unpack_snapshot",
        before(&[snapshot, data_dir, stamp, &revision.to_string()], &flags),
    )
}

fn names_with_digests(tags: &[MovedTag]) -> impl Iterator<Item = String> {
    tags.iter().flat_map(|tag| tag.spellings.iter().map(|name| format!("{name}={}", tag.digest)))
}

fn skip_flag(phases: &[String]) -> Option<String> {
    (!phases.is_empty()).then(|| format!("--skip-phases={}", phases.join(",")))
}

fn before(words: &[&str], flags: &[String]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).chain(flags.iter().cloned()).collect()
}
