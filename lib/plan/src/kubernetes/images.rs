//! Holds the container images that kubeadm will ask for against those that the rootfs carries.

use caulk_base::Diagnostic;
use caulk_kubeadm::Documents;
use serde_json::json;

use super::Registry;

/// The full names, with their tags.
pub(super) struct Carried(pub(super) Vec<String>);

impl Carried {
    fn tags_of(&self, path: &str) -> impl Iterator<Item = &str> {
        let names = self.0.iter().filter_map(|name| name.rsplit_once(':'));
        names.filter(move |(name, _)| name.ends_with(path)).map(|(_, tag)| tag)
    }

    /// The tag of the etcd that kubeadm will run, if that can be told.
    pub(super) fn etcd_tag(&self, documents: &Documents) -> Option<String> {
        let carried = || match self.tags_of("/etcd").collect::<Vec<_>>()[..] {
            [only] => Some(only),
            _ => None,
        };
        let tag = documents.setting("/etcd/local/imageTag").or_else(carried);
        tag.filter(|_| !documents.has_external_etcd()).map(str::to_owned)
    }

    pub(super) fn has_etcd(&self, documents: &Documents) -> bool {
        self.etcd_tag(documents).is_some_and(|tag| self.tags_of("/etcd").any(|it| it == tag))
    }

    /// Under any `imageRepository` but the default, kubeadm asks for `coredns` and not for
    /// `coredns/coredns`. Returns a warning if the cluster's registry has none of those names.
    pub(super) fn fit(&self, documents: &mut Documents, registry: &Registry) -> Option<Diagnostic> {
        let repository = documents.setting("/imageRepository")?.trim_end_matches('/').to_owned();
        let (authority, path) =
            repository.split_at(repository.find('/').unwrap_or(repository.len()));
        let is_own = authority.split(':').next() == Some(&registry.domain);
        let path = if is_own { path.strip_prefix(&registry.path).unwrap_or(path) } else { path };
        let has = |name: &str| self.tags_of(&format!("{path}/{name}")).next().is_some();
        if self.tags_of("/kube-apiserver").next().is_some() && !has("kube-apiserver") {
            let message = format!(
                "the rootfs carries no {repository}/kube-apiserver, so the nodes must reach that registry"
            );
            return Some(
                Diagnostic::warning(message)
                    .help("or take imageRepository out of the ClusterConfiguration"),
            );
        }
        if is_own && documents.setting("/dns/imageRepository").is_none() && has("coredns/coredns") {
            let dns = json!({"dns": {"imageRepository": format!("{repository}/coredns")}});
            documents.overlay(&Documents::of_cluster(dns));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kubernetes::RegistryKind;

    #[test]
    fn an_image_repository_is_fitted_to_what_is_carried_or_warned_of() {
        let names = ["kube-apiserver:v1.34.3", "coredns/coredns:v1.12.1", "etcd:3.6.5-0"];
        let carried = Carried(names.map(|name| format!("registry.k8s.io/{name}")).into());
        let registry = Registry {
            kind: RegistryKind::External,
            domain: "harbor.example".to_owned(),
            port: 443,
            path: "/site".to_owned(),
            login: None,
            insecure: false,
            hosts: Vec::new(),
        };
        for (repository, dns, is_warned) in [
            ("registry.k8s.io", None, false),
            ("harbor.example/site", Some("harbor.example/site/coredns"), false),
            ("mirror.example/google_containers", None, true),
        ] {
            let mut documents = Documents::of_cluster(json!({"imageRepository": repository}));
            assert_eq!(carried.fit(&mut documents, &registry).is_some(), is_warned);
            assert_eq!(documents.setting("/dns/imageRepository"), dns);
            assert_eq!(carried.etcd_tag(&documents).unwrap(), "3.6.5-0");
        }
    }
}
