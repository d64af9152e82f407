//! The documents as one node's kubeadm gets them.

use std::net::IpAddr;

use caulk_base::Diagnostic;
use caulk_spec::Runtime;
use caulk_spec::record::Node;
use caulk_yaml::{emit_all, to_node};
use serde_json::{Value, json};

use super::read::{FLAGS, take};
use super::{Documents, TOKEN_DESCRIPTION, merge};
use crate::paths::{DEFAULT_CERTIFICATES_DIR, JOIN_KUBECONFIG};
use crate::version::ConfigVersion;
use crate::{NodePaths, Version};

/// What differs from node to node in the documents.
#[derive(Clone, Copy)]
pub struct NodeSettings<'a> {
    pub node: &'a Node,
    /// The version of the program that reads them.
    pub kubeadm: &'a Version,
    /// Whether a master takes ordinary Pods, unless the documents say otherwise.
    pub takes_pods: bool,
}

impl Documents {
    /// All but the JoinConfiguration, for a cluster at `version`.
    pub fn for_init(&self, on: NodeSettings<'_>, version: &str) -> Result<String, Diagnostic> {
        let mut init = self.of_node(&self.init, on);
        let mut cluster = self.cluster.clone();
        let token = json!({"description": TOKEN_DESCRIPTION, "ttl": "1m"});
        let own = json!({"localAPIEndpoint": self.endpoint(on), "bootstrapTokens": [token]});
        merge(&mut init, &own, "");
        merge(&mut cluster, &json!({"kubernetesVersion": version}), "");
        if self.has_external_etcd() {
            take(&mut cluster, "/etcd/local");
        }
        if on.kubeadm.config_version() == ConfigVersion::V1beta4 {
            let timeout = take(&mut cluster, "/apiServer/timeoutForControlPlane");
            let moved =
                timeout.map(|it| json!({"timeouts": {"controlPlaneComponentHealthCheck": it}}));
            merge(&mut init, &moved.unwrap_or_default(), "");
        } else {
            let timeout = take(&mut init, "/timeouts/controlPlaneComponentHealthCheck");
            let moved = timeout.map(|it| json!({"apiServer": {"timeoutForControlPlane": it}}));
            merge(&mut cluster, &moved.unwrap_or_default(), "");
        }
        // The script sets it to what the runtime uses, so it must be there.
        let mut kubelet = json!({"cgroupDriver": "systemd"});
        merge(&mut kubelet, &self.kubelet, "");
        text([
            of_kubeadm("InitConfiguration", init, on.kubeadm),
            of_kubeadm("ClusterConfiguration", cluster, on.kubeadm),
            headed("kubelet.config.k8s.io/v1beta1", "KubeletConfiguration", &kubelet),
            headed("kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration", &self.proxy),
        ])
    }

    /// The documents for the operations that issue a certificate on a running master.
    pub fn for_certificates(
        &self,
        on: NodeSettings<'_>,
        paths: &NodePaths,
    ) -> Result<String, Diagnostic> {
        let mut staged = self.clone();
        staged.overlay(&Self::of_cluster(json!({"certificatesDir": paths.staged_certificates()})));
        staged.for_init(on, &on.kubeadm.to_string())
    }

    pub fn for_join(&self, on: NodeSettings<'_>) -> Result<String, Diagnostic> {
        let mut join = self.of_node(&self.join, on);
        take(&mut join, "/controlPlane");
        join["discovery"] = json!({"file": {"kubeConfigPath": JOIN_KUBECONFIG}});
        // The kubelet's configuration names the authority in the cluster's certificatesDir.
        if self.certificates_dir() != DEFAULT_CERTIFICATES_DIR {
            join["caCertPath"] = json!(format!("{}/ca.crt", self.certificates_dir()));
        }
        if on.node.is_master {
            join["controlPlane"] = json!({"localAPIEndpoint": self.endpoint(on)});
        }
        if on.kubeadm.config_version() == ConfigVersion::V1beta3
            && let Some(timeout) = take(&mut join, "/timeouts/discovery")
        {
            join["discovery"]["timeout"] = timeout;
        }
        text([of_kubeadm("JoinConfiguration", join, on.kubeadm)])
    }

    fn endpoint(&self, on: NodeSettings<'_>) -> Value {
        json!({"advertiseAddress": on.node.address, "bindPort": self.api_port()})
    }

    fn of_node(&self, given: &Value, on: NodeSettings<'_>) -> Value {
        let mut registration = json!({"name": on.node.name});
        // With two families the kubelet must find both addresses itself.
        if !self.setting("/networking/podSubnet").is_some_and(|it| it.contains(',')) {
            registration["kubeletExtraArgs"] = json!({"node-ip": [on.node.address]});
        }
        if on.node.is_master && on.takes_pods {
            registration["taints"] = json!([]);
        }
        let mut document = json!({"nodeRegistration": registration});
        merge(&mut document, given, "");
        // They are given as a flag, together with those that caulk skips.
        take(&mut document, "/skipPhases");
        document
    }
}

/// The least that keeps kubeadm from asking the API, the internet or a runtime. With it, new
/// certificates last for `hours`, where that kubeadm can be told so.
pub fn offline_config(
    address: IpAddr,
    version: &Version,
    paths: &NodePaths,
    hours: i64,
) -> Result<String, Diagnostic> {
    let socket = format!("unix://{}", version.default_cri_socket(Runtime::Containerd));
    let init = json!({
        "localAPIEndpoint": {"advertiseAddress": address},
        "nodeRegistration": {"criSocket": socket},
    });
    let mut cluster = json!({
        "kubernetesVersion": version.to_string(),
        "certificatesDir": paths.certificates_dir,
    });
    if version.config_version() == ConfigVersion::V1beta4 {
        cluster["certificateValidityPeriod"] = json!(format!("{hours}h"));
    }
    text([
        of_kubeadm("InitConfiguration", init, version),
        of_kubeadm("ClusterConfiguration", cluster, version),
    ])
}

fn of_kubeadm(kind: &str, mut document: Value, kubeadm: &Version) -> Value {
    let format = kubeadm.config_version();
    if document["timeouts"] == json!({}) {
        take(&mut document, "/timeouts");
    }
    write_flags(&mut document, format == ConfigVersion::V1beta4);
    headed(format.api_version(), kind, &document)
}

fn write_flags(value: &mut Value, as_list: bool) {
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        let Some(flags) = field.as_object().filter(|_| FLAGS.contains(&key.as_str())) else {
            write_flags(field, as_list);
            continue;
        };
        let pairs = flags.iter().flat_map(|(name, values)| {
            values.as_array().into_iter().flatten().map(move |value| (name.clone(), value.clone()))
        });
        *field = if as_list {
            pairs.map(|(name, value)| json!({"name": name, "value": value})).collect()
        } else {
            Value::Object(pairs.collect())
        };
    }
}

fn headed(api_version: &str, kind: &str, fields: &Value) -> Value {
    let mut document = json!({"apiVersion": api_version, "kind": kind});
    merge(&mut document, fields, "");
    document
}

fn text(documents: impl IntoIterator<Item = Value>) -> Result<String, Diagnostic> {
    let nodes = documents.into_iter().map(|document| to_node(&document));
    Ok(emit_all(&nodes.collect::<Result<Vec<_>, _>>()?))
}
