//! kubeadm's five documents, in layers.
//!
//! Each layer is read into one form: v1beta4, but with flags as maps, so that they merge by name.
//! The result is written in the form that the rootfs' kubeadm reads.

mod read;
mod removed;
pub mod safeguards;
mod write;

use std::collections::BTreeMap;
use std::net::IpAddr;

use caulk_base::Diagnostic;
use caulk_spec::Record;
use caulk_spec::record::Fingerprint;
use serde_json::{Map, Value, json};

pub use write::{NodeSettings, offline_config};

use crate::paths::DEFAULT_CERTIFICATES_DIR;
use crate::version::ConfigVersion;
use crate::{API_NAME, Version, ports};

/// Marks the join tokens that are caulk's to delete.
const TOKEN_DESCRIPTION: &str = "caulk";
const CERTIFICATES_DIR: &str = "certificatesDir";
const IGNORED: &str = "ignorePreflightErrors";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Documents {
    init: Value,
    join: Value,
    cluster: Value,
    kubelet: Value,
    proxy: Value,
}

impl Documents {
    pub fn defaults(version: &Version) -> Self {
        let mut cluster = json!({
            "controlPlaneEndpoint": format!("{API_NAME}:{}", ports::BALANCER),
            "networking": {
                "podSubnet": "100.64.0.0/10",
                "serviceSubnet": "10.96.0.0/22",
                "dnsDomain": "cluster.local",
            },
            "apiServer": {"certSANs": [API_NAME, "localhost", "127.0.0.1"]},
        });
        // kubeadm's one year assumes yearly upgrades, which an air-gapped site may never get.
        if version.config_version() == ConfigVersion::V1beta4 {
            cluster["certificateValidityPeriod"] = json!("87600h");
            cluster["caCertificateValidityPeriod"] = json!("876000h");
        }
        Self { cluster, ..Self::default() }
    }

    pub fn of_cluster(cluster: Value) -> Self {
        Self { cluster, ..Self::default() }
    }

    /// The same `nodeRegistration` for the first node and for those that join.
    pub fn of_nodes(registration: &Value) -> Self {
        let document = json!({"nodeRegistration": registration});
        Self { init: document.clone(), join: document, ..Self::default() }
    }

    pub fn overlay(&mut self, higher: &Self) {
        merge(&mut self.init, &higher.init, "");
        merge(&mut self.join, &higher.join, "");
        merge(&mut self.cluster, &higher.cluster, "");
        merge(&mut self.kubelet, &higher.kubelet, "");
        merge(&mut self.proxy, &higher.proxy, "");
    }

    /// Replaces the documents that a cluster stores with those of a running one.
    pub fn inherit(&mut self, running: &Self) {
        self.cluster = Value::Null;
        self.kubelet = Value::Null;
        self.proxy = Value::Null;
        self.overlay(running);
    }

    /// A text of the ClusterConfiguration, by a path such as `/networking/podSubnet`.
    pub fn setting(&self, path: &str) -> Option<&str> {
        self.cluster.pointer(path)?.as_str()
    }

    /// The one place that says where a cluster's certificates and keys lie.
    pub fn certificates_dir(&self) -> &str {
        let given = self.setting("/certificatesDir").map(|it| it.trim_end_matches('/'));
        given.unwrap_or(DEFAULT_CERTIFICATES_DIR)
    }

    /// Refuses settings that kubeadm would take, and that caulk cannot manage.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let path = self.certificates_dir();
        // `kubeadm reset` empties it.
        let parts: Vec<&str> = path.split('/').collect();
        let is_plain = |part: &&str| !["", ".", ".."].contains(part);
        if matches!(parts.as_slice(), ["", rest @ ..] if rest.len() >= 2 && rest.iter().all(is_plain))
        {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{path:?} cannot be the certificatesDir"))
            .help("give the absolute path of a directory of its own, such as /srv/pki"))
    }

    pub fn api_port(&self) -> u16 {
        let port = self.init["localAPIEndpoint"]["bindPort"].as_u64();
        port.and_then(|port| u16::try_from(port).ok())
            .filter(|port| *port != 0)
            .unwrap_or(ports::API)
    }

    pub fn allows_swap(&self) -> bool {
        self.kubelet["failSwapOn"] == json!(false)
    }

    pub fn allows_cgroup_v1(&self) -> bool {
        self.kubelet["failCgroupV1"] == json!(false)
    }

    /// Whether kubeadm is told to pass over this preflight check, on the first node or on others.
    pub fn ignores_check(&self, check: &str) -> bool {
        let lists = [&self.init, &self.join].map(|it| &it["nodeRegistration"][IGNORED]);
        lists.into_iter().flat_map(texts).any(|it| it.eq_ignore_ascii_case(check) || it == "all")
    }

    pub fn has_external_etcd(&self) -> bool {
        self.cluster["etcd"]["external"].is_object()
    }

    pub fn etcd_data_dir(&self) -> &str {
        self.setting("/etcd/local/dataDir").unwrap_or("/var/lib/etcd")
    }

    /// The same documents for a first master whose etcd has data already.
    #[must_use]
    pub fn with_etcd_data(&self) -> Self {
        let check = format!("DirAvailable-{}", self.etcd_data_dir().replace('/', "-"));
        let mut documents = self.clone();
        documents.overlay(&Self::of_nodes(&json!({IGNORED: [check]})));
        documents
    }

    /// The same documents, with more addresses in the certificate that etcd shows its peers.
    #[must_use]
    pub fn with_peer_addresses(&self, addresses: impl Iterator<Item = IpAddr>) -> Self {
        let given = texts(&self.cluster["etcd"]["local"]["peerCertSANs"]).map(str::to_owned);
        let names: Vec<String> = given.chain(addresses.map(|it| it.to_string())).collect();
        let mut documents = self.clone();
        documents.overlay(&Self::of_cluster(json!({"etcd": {"local": {"peerCertSANs": names}}})));
        documents
    }

    pub fn phases_skipped_by_init(&self, kubeadm: &Version) -> Vec<String> {
        // That phase would tell people to join nodes by hand.
        let advice = kubeadm.is_at_least(27).then_some("show-join-command");
        texts(&self.init["skipPhases"]).chain(advice).map(str::to_owned).collect()
    }

    pub fn phases_skipped_by_join(&self) -> Vec<String> {
        texts(&self.join["skipPhases"]).map(str::to_owned).collect()
    }

    /// What `kubeadm upgrade` must be told again, since the cluster does not keep it.
    pub fn upgrade_flags(&self) -> Vec<String> {
        let patches =
            [&self.init, &self.join].into_iter().find_map(|it| it["patches"]["directory"].as_str());
        let patches = patches.map(|folder| format!("--patches={folder}"));
        self.preflight_flags().into_iter().chain(patches).collect()
    }

    pub fn preflight_flags(&self) -> Vec<String> {
        let mut ignored = Value::Null;
        for document in [&self.init, &self.join] {
            merge(&mut ignored, &document["nodeRegistration"][IGNORED], IGNORED);
        }
        texts(&ignored).map(|check| format!("--ignore-preflight-errors={check}")).collect()
    }

    pub fn alt_names(&self) -> Vec<&str> {
        texts(&self.cluster["apiServer"]["certSANs"]).collect()
    }

    /// The settings that a running cluster cannot change.
    pub fn fixed(&self) -> BTreeMap<String, String> {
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
            (CERTIFICATES_DIR.to_owned(), self.certificates_dir().to_owned()),
            ("localAPIEndpoint.bindPort".to_owned(), self.api_port().to_string()),
        ])
        .collect()
    }

    /// The `certificatesDir` of a recorded cluster. The first release did not note it among the
    /// fixed settings, so the recorded documents are asked too.
    pub fn recorded_certificates_dir(record: &Record) -> String {
        let state = record.kubernetes.as_ref();
        if let Some(fixed) = state.and_then(|state| state.fixed.get(CERTIFICATES_DIR)) {
            return fixed.clone();
        }
        let inherited = state.iter().flat_map(|state| &state.inherited);
        let nodes: Vec<_> = inherited.chain(&record.spec.kubeadm).cloned().collect();
        Self::read_quietly(&nodes).unwrap_or_default().certificates_dir().to_owned()
    }

    /// Covers the documents that the cluster stores in its ConfigMaps.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut stored = json!([self.cluster, self.kubelet, self.proxy]);
        stored.sort_all_objects();
        Fingerprint::of(&stored)
    }

    /// Covers the settings that a node must be set up again for. The certificate's names and
    /// kube-proxy's settings are not among them.
    pub fn node_fingerprint(&self, is_master: bool) -> Fingerprint {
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

/// A list replaces the one below it. Only names, ignored checks and volumes add up.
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
