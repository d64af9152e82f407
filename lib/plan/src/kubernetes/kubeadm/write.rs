//! The documents as one node's kubeadm gets them.

use caulk_base::Diagnostic;
use caulk_spec::record::Node;
use caulk_yaml::{emit_all, to_node};
use serde_json::{Value, json};

use super::read::{FLAGS, take};
use super::{Documents, TOKEN_DESCRIPTION, merge};
use crate::kubernetes::Version;

/// Holds the join token while kubeadm runs. /run is not on the disk.
pub(crate) const JOIN_KUBECONFIG: &str = "/run/caulk-join.conf";

/// Where the documents are used.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) node: &'a Node,
    /// The version of the program that reads them.
    pub(crate) kubeadm: &'a Version,
    /// Whether a master takes ordinary Pods, unless the documents say otherwise.
    pub(crate) takes_pods: bool,
}

impl Documents {
    /// All but the JoinConfiguration, for a cluster at `version`.
    pub(crate) fn for_init(&self, place: Place<'_>, version: &str) -> Result<String, Diagnostic> {
        let (mut init, mut cluster) = (self.of_node(&self.init, place), self.cluster.clone());
        let token = json!({"description": TOKEN_DESCRIPTION, "ttl": "1m"});
        let own = json!({"localAPIEndpoint": self.endpoint(place), "bootstrapTokens": [token]});
        merge(&mut init, &own, "");
        merge(&mut cluster, &json!({"kubernetesVersion": version}), "");
        if self.has_external_etcd() {
            take(&mut cluster, "/etcd/local");
        }
        if place.kubeadm.is_at_least(31) {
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
            of_kubeadm("InitConfiguration", init, place.kubeadm),
            of_kubeadm("ClusterConfiguration", cluster, place.kubeadm),
            headed("kubelet.config.k8s.io/v1beta1", "KubeletConfiguration", &kubelet),
            headed("kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration", &self.proxy),
        ])
    }

    pub(crate) fn for_join(&self, place: Place<'_>) -> Result<String, Diagnostic> {
        let mut join = self.of_node(&self.join, place);
        take(&mut join, "/controlPlane");
        join["discovery"] = json!({"file": {"kubeConfigPath": JOIN_KUBECONFIG}});
        if place.node.is_master {
            join["controlPlane"] = json!({"localAPIEndpoint": self.endpoint(place)});
        }
        if !place.kubeadm.is_at_least(31)
            && let Some(timeout) = take(&mut join, "/timeouts/discovery")
        {
            join["discovery"]["timeout"] = timeout;
        }
        text([of_kubeadm("JoinConfiguration", join, place.kubeadm)])
    }

    fn endpoint(&self, place: Place<'_>) -> Value {
        json!({"advertiseAddress": place.node.address, "bindPort": self.api_port()})
    }

    fn of_node(&self, given: &Value, place: Place<'_>) -> Value {
        let mut registration = json!({"name": place.node.name});
        // With two families the kubelet must find both addresses itself.
        if !self.setting("/networking/podSubnet").is_some_and(|it| it.contains(',')) {
            registration["kubeletExtraArgs"] = json!({"node-ip": [place.node.address]});
        }
        if place.node.is_master && place.takes_pods {
            registration["taints"] = json!([]);
        }
        let mut document = json!({"nodeRegistration": registration});
        merge(&mut document, given, "");
        // They are given as a flag, which v1beta2 needs.
        take(&mut document, "/skipPhases");
        document
    }
}

fn of_kubeadm(kind: &str, mut document: Value, kubeadm: &Version) -> Value {
    let is_current = kubeadm.is_at_least(31);
    let format = match kubeadm.is_at_least(22) {
        _ if is_current => "v1beta4",
        true => "v1beta3",
        false => "v1beta2",
    };
    if document["timeouts"] == json!({}) {
        take(&mut document, "/timeouts");
    }
    write_flags(&mut document, is_current);
    headed(&format!("kubeadm.k8s.io/{format}"), kind, &document)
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
