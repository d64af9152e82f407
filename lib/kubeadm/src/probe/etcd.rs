//! What a master's own etcd says, and how it is set up.

use caulk_base::{Diagnostic, Limits, Source};
use caulk_spec::Program;
use serde::Deserialize;
use serde_json::Value;

use super::{Probe, call};
use crate::NodePaths;
use crate::sections::Sections;

/// Fails unless the master's member is part of a quorum.
pub struct EtcdIsHealthy;

/// Describes the master's member. It works while etcd and the API are down.
pub struct OwnEtcdMember;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EtcdMember {
    pub name: String,
    pub peer_url: String,
    pub data_dir: String,
    pub image: String,
    /// The master's `ca.crt`, by which a snapshot is known to be this cluster's.
    pub cluster_authority: String,
    /// The name of the key that the master's API server has for Secrets, if that is caulk's.
    pub encryption_key: Option<String>,
    /// This is 0 if etcd is down.
    pub revision: u64,
}

/// How a master's member stands.
#[derive(Debug)]
pub struct EtcdStatus {
    /// This is `None` if the member does not answer.
    pub endpoint: Option<EndpointStatus>,
    pub is_healthy: bool,
    /// Without a quorum, etcd lists no members.
    pub members: Option<Vec<ListedMember>>,
}

/// The output of `etcdctl endpoint status`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointStatus {
    header: Header,
    #[serde(default)]
    leader: u64,
    #[serde(default)]
    pub is_learner: bool,
}

#[derive(Debug, Deserialize)]
struct Header {
    member_id: u64,
    revision: u64,
}

/// An item of `etcdctl member list`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedMember {
    #[serde(rename = "ID")]
    pub id: u64,
    /// The name is empty until the member has started.
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub is_learner: bool,
}

impl Probe for EtcdIsHealthy {
    type Answer = ();
    const PURPOSE: &'static str = "use its etcd";

    fn program(&self, paths: &NodePaths) -> Program {
        call("require_healthy_etcd", paths)
    }

    fn parse(&self, _: &str) -> Result<(), Diagnostic> {
        Ok(())
    }
}

impl Probe for OwnEtcdMember {
    type Answer = EtcdMember;
    const PURPOSE: &'static str = "restore";

    fn program(&self, paths: &NodePaths) -> Program {
        call("show_etcd_member", paths)
    }

    fn parse(&self, output: &str) -> Result<EtcdMember, Diagnostic> {
        let sections = Sections::new(output);
        if sections.first("kubelet") != Some("active") {
            return Err(Diagnostic::error("the kubelet is not running, and it starts etcd")
                .help("start it with `systemctl start kubelet`"));
        }
        let source = Source::new("etcd.yaml", sections.text("manifest") + "\n");
        let pod = serde_json::json!(caulk_yaml::parse(&source, &Limits::default())?.first());
        let container = &pod["spec"]["containers"][0];
        let lacking = |what: &str| Diagnostic::error(format!("etcd's manifest names no {what}"));
        let flag = |name: &str| {
            let words = ["command", "args"].iter().filter_map(|key| container[key].as_array());
            let mut values = words.flatten().filter_map(Value::as_str).filter_map(|word| {
                word.strip_prefix(name)?.strip_prefix('=').filter(|value| !value.is_empty())
            });
            // Where a flag is repeated, etcd takes the last.
            values.next_back().map(str::to_owned).ok_or_else(|| lacking(name))
        };
        Ok(EtcdMember {
            name: flag("--name")?,
            peer_url: flag("--initial-advertise-peer-urls")?,
            data_dir: flag("--data-dir")?,
            image: container["image"].as_str().ok_or_else(|| lacking("image"))?.to_owned(),
            cluster_authority: sections.text("authority"),
            encryption_key: sections.first("encryption-key").map(str::to_owned),
            revision: EndpointStatus::read(&sections).map_or(0, |status| status.header.revision),
        })
    }
}

impl EtcdStatus {
    /// Returns `None` where etcd is external.
    pub(super) fn read(sections: &Sections<'_>) -> Option<Self> {
        #[derive(Deserialize)]
        struct List {
            members: Vec<ListedMember>,
        }
        sections.first("etcd-local")?;
        let list = serde_json::from_str::<List>(&sections.text("etcd-members"));
        Some(Self {
            endpoint: EndpointStatus::read(sections),
            is_healthy: sections.first("etcd-health").is_some(),
            members: list.ok().map(|list| list.members),
        })
    }
}

impl EndpointStatus {
    pub fn member_id(&self) -> u64 {
        self.header.member_id
    }

    pub fn is_leader(&self) -> bool {
        self.leader == self.header.member_id
    }

    fn read(sections: &Sections<'_>) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Endpoint {
            status: EndpointStatus,
        }
        let [endpoint]: [Endpoint; 1] = serde_json::from_str(&sections.text("etcd-status")).ok()?;
        Some(endpoint.status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = r#"
#kubelet
active
#manifest
apiVersion: v1
kind: Pod
spec:
  containers:
  - command:
    - etcd
    - --data-dir=/var/lib/etcd
    - "--data-dir=/srv/my etcd"
    - --initial-advertise-peer-urls=https://[2001:db8::2]:2380
    - --name=edge-1
    image: 'registry.k8s.io/etcd:3.5.21-0'
#authority
PEM
#encryption-key
caulk-0a
#etcd-status
[{"Status": {"header": {"member_id": 5, "revision": 812}, "leader": 5}}]
"#;

    #[test]
    fn a_member_is_read_from_its_manifest() {
        let expected = EtcdMember {
            name: "edge-1".to_owned(),
            peer_url: "https://[2001:db8::2]:2380".to_owned(),
            data_dir: "/srv/my etcd".to_owned(),
            image: "registry.k8s.io/etcd:3.5.21-0".to_owned(),
            cluster_authority: "PEM".to_owned(),
            encryption_key: Some("caulk-0a".to_owned()),
            revision: 812,
        };
        assert_eq!(OwnEtcdMember.parse(OUTPUT).unwrap(), expected);
    }

    #[test]
    fn what_would_stop_a_restore_halfway_is_named() {
        for (from, to, expected) in [
            ("\nactive", "\ninactive", "kubelet is not running"),
            ("--name=edge-1", "--name=", "no --name"),
            ("image:", "other:", "no image"),
        ] {
            let error = OwnEtcdMember.parse(&OUTPUT.replace(from, to)).unwrap_err();
            assert!(error.message.contains(expected), "{error}");
        }
    }
}
