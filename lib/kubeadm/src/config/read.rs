//! kubeadm's documents as people and tools write them.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_yaml::Node;
use serde_json::{Map, Value, json};

use super::{Documents, merge};
use crate::{API_NAME, ports};

const GROUP: &str = "kubeadm.k8s.io/";
const VERSIONS: [&str; 3] = ["v1beta2", "v1beta3", "v1beta4"];
pub(super) const FLAGS: [&str; 2] = ["extraArgs", "kubeletExtraArgs"];

/// What differs from node to node, or is a secret, and so is caulk's to fill in.
const MANAGED: [(&str, &str); 8] = [
    ("/bootstrapTokens", "caulk makes short-lived join tokens itself"),
    ("/discovery", "caulk makes short-lived join tokens itself"),
    ("/certificateKey", "caulk hands the keys to new masters itself"),
    ("/controlPlane/certificateKey", "caulk hands the keys to new masters itself"),
    ("/nodeRegistration/name", "each node is named after its host"),
    ("/localAPIEndpoint/advertiseAddress", "give a host another address with its env HostIP"),
    (
        "/controlPlane/localAPIEndpoint/advertiseAddress",
        "give a host another address with its env HostIP",
    ),
    ("/kubernetesVersion", "the rootfs decides the version"),
];

impl Documents {
    /// `is_moot` says whether a managed field only says what holds anyway, and needs no warning.
    pub fn read(
        nodes: &[Node],
        is_moot: impl Fn(&str) -> bool,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostic> {
        let mut documents = Self::default();
        for node in nodes {
            let place = node.get("kind").and_then(Node::span).or(node.span());
            let kind = node.get("kind").and_then(Node::as_str).unwrap_or_default();
            let (slot, is_kubeadms) = match kind {
                "InitConfiguration" => (&mut documents.init, true),
                "JoinConfiguration" => (&mut documents.join, true),
                "ClusterConfiguration" => (&mut documents.cluster, true),
                "KubeletConfiguration" => (&mut documents.kubelet, false),
                "KubeProxyConfiguration" => (&mut documents.proxy, false),
                _ => {
                    return Err(Diagnostic::error(format!("kubeadm has no kind {kind:?}"))
                        .at(place)
                        .help("use Init-, Join-, Cluster-, Kubelet- or KubeProxyConfiguration"));
                }
            };
            let mut document = plain(node).map_err(|error| error.at(place))?;
            if is_kubeadms {
                modernise(&mut document);
            }
            // To the kubelet, an empty text is a setting, as in `resolvConf: ""`.
            drop_unset(&mut document, kind != "KubeletConfiguration");
            for (path, why) in MANAGED.iter().filter(|_| is_kubeadms) {
                if take(&mut document, path).is_some_and(|it| !it.as_str().is_some_and(&is_moot)) {
                    let field = path.trim_start_matches('/').replace('/', ".");
                    let warning = Diagnostic::warning(format!("{field} of the {kind} is not used"));
                    warnings.push(warning.at(place).help(*why));
                }
            }
            merge(slot, &document, "");
        }
        Ok(documents)
    }

    /// For documents that the user has not written, and so could not mend.
    pub fn read_quietly(nodes: &[Node]) -> Result<Self, Diagnostic> {
        Self::read(nodes, |_| true, &mut Diagnostics::default())
    }

    /// sealos and sealer write this for their own balancer, whose place caulk's takes.
    pub fn drop_their_endpoint(&mut self) {
        let endpoint = self.setting("/controlPlaneEndpoint");
        if endpoint.is_some_and(|it| it == API_NAME || it == format!("{API_NAME}:{}", ports::API)) {
            take(&mut self.cluster, "/controlPlaneEndpoint");
        }
    }

    /// sealer's images hold values that sealer always replaces.
    pub fn drop_placeholders(&mut self) {
        take(&mut self.cluster, "/apiServer/extraArgs/etcd-servers");
        take(&mut self.init, "/nodeRegistration/criSocket");
        take(&mut self.join, "/nodeRegistration/criSocket");
    }
}

fn plain(node: &Node) -> Result<Value, Diagnostic> {
    let api_version = node.get("apiVersion").and_then(Node::as_str).unwrap_or_default();
    if api_version.strip_prefix(GROUP).is_some_and(|version| !VERSIONS.contains(&version)) {
        return Err(Diagnostic::error(format!("{api_version} is not supported"))
            .help(format!("write the document as {}", VERSIONS.join(", "))));
    }
    let mut document = serde_json::to_value(node)
        .map_err(|error| Diagnostic::error(format!("kubeadm cannot read this: {error}")))?;
    for field in ["/apiVersion", "/kind", "/metadata"] {
        take(&mut document, field);
    }
    if let Some(Value::Array(levels)) = document.get_mut("enforceNodeAllocatable") {
        // `sealos gen` repeats them, which the kubelet refuses.
        levels.dedup();
    }
    Ok(document)
}

fn modernise(document: &mut Value) {
    respell(document);
    for gone in ["/dns/type", "/useHyperKubeImage", "/ciImageRepository", "/ciKubernetesVersion"] {
        take(document, gone);
    }
    if let Some(timeout) = take(document, "/discovery/timeout").filter(|it| !it.is_null()) {
        merge(document, &json!({"timeouts": {"discovery": timeout}}), "");
    }
    if let Some(Value::String(socket)) = document.pointer_mut("/nodeRegistration/criSocket")
        && socket.starts_with('/')
    {
        socket.insert_str(0, "unix://");
    }
}

/// Gives fields the case that kubeadm reads, and flags the form in which they merge.
fn respell(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(respell),
        Value::Object(fields) => {
            for (key, mut value) in std::mem::take(fields) {
                let key = lower_camel(&key);
                if FLAGS.contains(&key.as_str()) {
                    value = flags_by_name(value);
                } else if key != "featureGates" {
                    respell(&mut value);
                }
                fields.insert(key, value);
            }
        }
        _ => {}
    }
}

/// Old `sealos gen` wrote Go's names: `APIServer` for `apiServer`, `DNS` for `dns`.
fn lower_camel(key: &str) -> String {
    let capitals = key.bytes().take_while(u8::is_ascii_uppercase).count();
    let lowered = if capitals > 1 && capitals < key.len() { capitals - 1 } else { capitals };
    key[..lowered].to_ascii_lowercase() + &key[lowered..]
}

/// Each flag's values as a list of texts, since v1beta4 lets a flag be repeated.
fn flags_by_name(flags: Value) -> Value {
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let pairs: Vec<(String, String)> = match &flags {
        Value::Object(map) => map.iter().map(|(name, it)| (name.clone(), text(it))).collect(),
        Value::Array(list) if list.iter().all(|it| it["name"].is_string()) => {
            list.iter().map(|it| (text(&it["name"]), text(&it["value"]))).collect()
        }
        _ => return flags,
    };
    let mut by_name = Map::new();
    for (name, value) in pairs {
        if let Value::Array(values) = by_name.entry(name).or_insert_with(|| json!([])) {
            values.push(json!(value));
        }
    }
    Value::Object(by_name)
}

/// Go programs write a field that is not set as `null`, `""` or `{}`. An empty list is a setting.
pub(super) fn drop_unset(value: &mut Value, also_empty: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| drop_unset(item, also_empty)),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_unset(field, also_empty);
            !(field.is_null() || (also_empty && (*field == json!("") || *field == json!({}))))
        }),
        _ => {}
    }
}

pub(super) fn take(document: &mut Value, path: &str) -> Option<Value> {
    let (parent, field) = path.rsplit_once('/')?;
    document.pointer_mut(parent)?.as_object_mut()?.shift_remove(field)
}
