//! The top-level types of the Cluster document.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Spanned, emit, to_node};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::layering::Layering;
use super::{
    AppSpec, Config, ContainerRuntime, Entry, EtcdSnapshots, Host, NodeFile, Plugin, Registry, Ssh,
    entry, host,
};
use crate::{Env, Secret, is_default};

pub const API_VERSION: &str = "caulk/v1";

/// A cluster: its hosts, and the images and applications on them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Cluster {
    #[schemars(extend("const" = API_VERSION))]
    api_version: String,
    #[schemars(extend("const" = "Cluster"))]
    kind: String,
    #[serde(default)]
    metadata: Metadata,
    pub spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
struct Metadata {
    /// The name that the cluster is recorded under.
    #[schemars(with = "String")]
    name: ClusterName,
    /// For people and other tools.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    labels: IndexMap<String, String>,
    /// For people and other tools.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    annotations: IndexMap<String, String>,
}

/// What the user wants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Spec {
    /// How to log in, unless a host says otherwise.
    #[serde(skip_serializing_if = "is_default")]
    pub ssh: Ssh,
    /// With no hosts, the cluster is this machine.
    #[serde(with = "host::in_groups")]
    #[schemars(with = "Vec<host::Group>")]
    pub hosts: Vec<Host>,
    /// Lines for every host's /etc/hosts.
    #[serde(skip_serializing_if = "is_default")]
    pub host_aliases: Vec<HostAlias>,
    /// Where caulk keeps its files on each host. The default is /var/lib/caulk.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub data_root: Option<Spanned<String>>,
    /// Variables for every image.
    pub env: Env,
    /// The images, in the order in which they run.
    #[schemars(with = "Vec<entry::Written>")]
    pub image: Vec<Entry>,
    /// Shell lines for the first image. Loading moves them to that image's `cmds`.
    #[serde(skip_serializing)]
    pub command: Vec<String>,
    /// How applications are configured, launched and removed.
    #[serde(skip_serializing_if = "is_default")]
    pub apps: Vec<AppSpec>,
    /// Exactly the applications to launch from this file's images, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub app_names: Option<Vec<Spanned<String>>>,
    /// Applications to keep off the cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub skip_apps: Vec<String>,
    /// Changes to images' files. A Config document adds to this list.
    #[serde(skip_serializing_if = "is_default")]
    pub configs: Vec<Config>,
    /// Scripts for the phases of a Kubernetes cluster's life. A Plugin document adds to this list.
    #[serde(skip_serializing_if = "is_default")]
    pub plugins: Vec<Plugin>,
    /// kubeadm's documents, whole or in part. One that stands alone in the file adds to this list.
    #[serde(skip_serializing_if = "is_default")]
    pub kubeadm: Vec<Node>,
    /// Where Pods get their images.
    #[serde(skip_serializing_if = "is_default")]
    pub registry: Registry,
    /// Which of a sealer image's runtimes to install.
    #[serde(skip_serializing_if = "is_default")]
    pub container_runtime: Option<ContainerRuntime>,
    /// Files that Kubernetes' hosts get before they join.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Vec<NodeFile>,
    /// A free address in the masters' subnet, which a live master holds for the API and for ingress.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub vip: Option<Spanned<IpAddr>>,
    /// Whether Secrets are encrypted in etcd. A new cluster from caulk's image has this on.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets_encryption: Option<bool>,
    /// Whether the API servers keep an audit log. A new cluster from caulk's image has this on.
    #[serde(skip_serializing_if = "is_default")]
    pub audit_log: Option<bool>,
    /// The snapshots of etcd that each master takes on a timer. A new cluster takes them.
    #[serde(skip_serializing_if = "is_default")]
    pub etcd_snapshots: Option<EtcdSnapshots>,
    /// Further settings for the control plane, the kubelets and their files.
    #[serde(skip_serializing_if = "is_default")]
    pub profile: Option<Profile>,
    /// Lets apps have a NetworkPolicy on caulk's own Pod network, which enforces none.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_unenforced_network_policy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Profile {
    /// Those of the CIS Kubernetes Benchmark.
    Cis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct HostAlias {
    #[schemars(with = "String")]
    pub ip: IpAddr,
    pub hostnames: Vec<Spanned<String>>,
}

impl Cluster {
    pub fn new(name: ClusterName, spec: Spec) -> Self {
        let metadata = Metadata { name, ..Metadata::default() };
        Self { api_version: API_VERSION.to_owned(), kind: "Cluster".to_owned(), metadata, spec }
    }

    pub fn name(&self) -> &ClusterName {
        &self.metadata.name
    }

    pub fn to_yaml(&self) -> Result<String, Diagnostic> {
        Ok(emit(&to_node(self)?))
    }

    /// The JSON Schema of a `caulk/v1` Cluster.
    pub fn schema() -> impl Serialize {
        let mut generator = schemars::generate::SchemaSettings::draft07().into_generator();
        let layering = Layering::json_schema(&mut generator);
        let mut schema = generator.into_root_schema_for::<Self>();
        let fields = layering.get("properties").and_then(Value::as_object).cloned();
        let fields = fields.unwrap_or_default();
        // A layer need only have the fields that it changes, so any one of them is enough.
        let alone = fields.keys().map(String::as_str).chain(["spec"]);
        let forms: Vec<Value> = alone.map(|field| json!({"required": [field]})).collect();
        schema.remove("required");
        schema.insert("anyOf".to_owned(), forms.into());
        let own = schema.get_mut("properties").and_then(Value::as_object_mut);
        if let Some(own) = own {
            own.extend(fields);
        }
        schema
    }
}

impl Spec {
    pub fn entry(&self, id: &str) -> Option<&Entry> {
        self.image.iter().find(|entry| entry.id() == id)
    }

    pub fn app(&self, name: &str) -> Option<&AppSpec> {
        self.apps.iter().find(|app| *app.app_name == name)
    }

    pub fn secrets_mut(&mut self) -> impl Iterator<Item = &mut Secret> {
        let of_hosts = self.hosts.iter_mut().flat_map(|host| host.ssh.secrets_mut());
        self.ssh.secrets_mut().chain(of_hosts).chain(self.registry.secrets_mut())
    }
}

/// A cluster's name. It names the folder of its record, so it must be one plain word.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ClusterName(String);

impl ClusterName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for ClusterName {
    fn default() -> Self {
        Self("default".to_owned())
    }
}

impl FromStr for ClusterName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_word = text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        if is_word && text.len() <= 128 {
            Ok(Self(text.to_owned()))
        } else {
            Err(format!(
                "{text:?} cannot name a cluster; start with a letter or digit, and go on with up \
                 to 127 of those, `.`, `_` or `-`"
            ))
        }
    }
}

impl TryFrom<String> for ClusterName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for ClusterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
