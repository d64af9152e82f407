//! kubeadm's five documents, in layers.
//!
//! Each layer is read into one form: v1beta4, but with flags as maps, so that they merge by name.
//! The result is written in the form that the rootfs' kubeadm reads.

mod read;
mod write;

use std::collections::BTreeMap;

use caulk_spec::record::Fingerprint;
use serde_json::{Map, Value, json};

pub(crate) use write::{JOIN_KUBECONFIG, Place};

use super::{API_NAME, BALANCER_PORT, Version};

/// Marks the join tokens that are caulk's to delete.
const TOKEN_DESCRIPTION: &str = "caulk";
const IGNORED: &str = "ignorePreflightErrors";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Documents {
    init: Value,
    join: Value,
    cluster: Value,
    kubelet: Value,
    proxy: Value,
}

impl Documents {
    pub(crate) fn defaults(version: &Version) -> Self {
        let mut cluster = json!({
            "controlPlaneEndpoint": format!("{API_NAME}:{BALANCER_PORT}"),
            "networking": {
                "podSubnet": "100.64.0.0/10",
                "serviceSubnet": "10.96.0.0/22",
                "dnsDomain": "cluster.local",
            },
            "apiServer": {"certSANs": [API_NAME, "localhost", "127.0.0.1"]},
        });
        // kubeadm's one year assumes yearly upgrades, which an air-gapped site may never get.
        if version.is_at_least(31) {
            cluster["certificateValidityPeriod"] = json!("87600h");
            cluster["caCertificateValidityPeriod"] = json!("876000h");
        }
        Self { cluster, ..Self::default() }
    }

    pub(crate) fn of_cluster(cluster: Value) -> Self {
        Self { cluster, ..Self::default() }
    }

    /// The same `nodeRegistration` for the first node and for those that join.
    pub(crate) fn of_nodes(registration: &Value) -> Self {
        let document = json!({"nodeRegistration": registration});
        Self { init: document.clone(), join: document, ..Self::default() }
    }

    pub(crate) fn overlay(&mut self, higher: &Self) {
        merge(&mut self.init, &higher.init, "");
        merge(&mut self.join, &higher.join, "");
        merge(&mut self.cluster, &higher.cluster, "");
        merge(&mut self.kubelet, &higher.kubelet, "");
        merge(&mut self.proxy, &higher.proxy, "");
    }

    /// Replaces all that a cluster keeps with what a running one has.
    pub(crate) fn inherit(&mut self, running: &Self) {
        (self.cluster, self.kubelet, self.proxy) = Default::default();
        self.overlay(running);
    }

    /// A text of the ClusterConfiguration, by a path such as `/networking/podSubnet`.
    pub(crate) fn setting(&self, path: &str) -> Option<&str> {
        self.cluster.pointer(path)?.as_str()
    }

    pub(crate) fn api_port(&self) -> u16 {
        let port = self.init["localAPIEndpoint"]["bindPort"].as_u64();
        port.and_then(|port| u16::try_from(port).ok()).filter(|port| *port != 0).unwrap_or(6443)
    }

    pub(crate) fn allows_swap(&self) -> bool {
        self.kubelet["failSwapOn"] == json!(false)
    }

    pub(crate) fn has_external_etcd(&self) -> bool {
        self.cluster["etcd"]["external"].is_object()
    }

    pub(crate) fn skipped_phases(&self, joins: bool) -> Vec<&str> {
        texts(&if joins { &self.join } else { &self.init }["skipPhases"]).collect()
    }

    /// What `kubeadm upgrade` must be told again, since the cluster does not keep it.
    pub(crate) fn upgrade_flags(&self) -> Vec<String> {
        let patches =
            [&self.init, &self.join].into_iter().find_map(|it| it["patches"]["directory"].as_str());
        let patches = patches.map(|folder| format!("--patches={folder}"));
        self.preflight_flags().into_iter().chain(patches).collect()
    }

    pub(crate) fn preflight_flags(&self) -> Vec<String> {
        let mut ignored = Value::Null;
        for document in [&self.init, &self.join] {
            merge(&mut ignored, &document["nodeRegistration"][IGNORED], IGNORED);
        }
        texts(&ignored).map(|check| format!("--ignore-preflight-errors={check}")).collect()
    }

    pub(crate) fn alt_names(&self) -> Vec<&str> {
        texts(&self.cluster["apiServer"]["certSANs"]).collect()
    }

    /// The settings that a running cluster cannot change.
    pub(crate) fn fixed(&self) -> BTreeMap<String, String> {
        let setting = |path: &str| {
            let name = path.trim_start_matches('/').replace('/', ".");
            (name, self.setting(path).unwrap_or_default().to_owned())
        };
        let etcd = if self.has_external_etcd() { "external" } else { "local" };
        [
            "/networking/podSubnet",
            "/networking/serviceSubnet",
            "/networking/dnsDomain",
            "/controlPlaneEndpoint",
        ]
        .map(setting)
        .into_iter()
        .chain([
            ("etcd".to_owned(), etcd.to_owned()),
            ("localAPIEndpoint.bindPort".to_owned(), self.api_port().to_string()),
        ])
        .collect()
    }

    /// Of what the cluster keeps.
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let mut kept = json!([self.cluster, self.kubelet, self.proxy]);
        kept.sort_all_objects();
        Fingerprint::of(&kept)
    }

    /// Of what a node must be set up again for. Neither names nor kube-proxy are among that.
    pub(crate) fn node_fingerprint(&self, is_master: bool) -> Fingerprint {
        let mut cluster = if is_master { self.cluster.clone() } else { Value::Null };
        if let Some(api_server) = cluster.get_mut("apiServer").and_then(Value::as_object_mut) {
            api_server.shift_remove("certSANs");
        }
        read::drop_unset(&mut cluster, true);
        Self { cluster, kubelet: self.kubelet.clone(), ..Self::default() }.fingerprint()
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// A list replaces the one below it, but for those whose items stand alone.
fn merge(lower: &mut Value, higher: &Value, key: &str) {
    match (higher, key) {
        (Value::Null, _) => {}
        (Value::Object(fields), _) => {
            if !lower.is_object() {
                *lower = Value::Object(Map::new());
            }
            fields.iter().for_each(|(key, value)| merge(&mut lower[key], value, key));
        }
        (Value::Array(items), "certSANs" | IGNORED | "extraVolumes") => {
            let mut all = lower.as_array().cloned().unwrap_or_default();
            let identity = |item: &Value| item.get("name").unwrap_or(item).clone();
            for item in items {
                match all.iter_mut().find(|known| identity(known) == identity(item)) {
                    Some(known) => known.clone_from(item),
                    None => all.push(item.clone()),
                }
            }
            // kubeadm refuses any other beside it.
            if key == IGNORED && all.contains(&json!("all")) {
                all = vec![json!("all")];
            }
            *lower = Value::Array(all);
        }
        _ => lower.clone_from(higher),
    }
}
