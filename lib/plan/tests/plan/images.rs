//! The images that the tests know.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{App, ClusterImage, Digest, FileEntry, FileKind, ImageKind, Platform};
use caulk_plan::{Carried, Catalog, Image};

const SEALER_KUBEADM: &str = "
kind: InitConfiguration
nodeRegistration: {criSocket: /var/run/dockershim.sock}
---
kind: ClusterConfiguration
kubernetesVersion: v1.22.15
imageRepository: {{ .RegistryURL }}
controlPlaneEndpoint: apiserver.cluster.local:6443
apiServer: {extraArgs: {etcd-servers: 'https://203.0.113.1:2379', v: 2}}
";
const SEALER_PLUGIN: &str = "
kind: Plugin
metadata: {name: b}
spec: {type: SHELL, action: pre-init-host | post-clean-host, scope: node, data: 'true'}
";
const SEALOS_REGISTRY: &str =
    "{domain: sealos.hub, port: 5000, username: admin, password: '{{ .pw }}'}";

/// `base` is a patch, `tool` an application, and `shop` holds the apps `db` and `web`. `kube` is a
/// rootfs as caulk's own, `own` has its Pod network too, and `checked` has a command. `sealos` and
/// `sealer` are as theirs, and `pods` carries container images.
pub(crate) struct Images(HashMap<Digest, (&'static str, Arc<Image>)>);

impl Images {
    pub(crate) fn new() -> Self {
        let plain = [
            "base:1",
            "base:2",
            "tool:1",
            "tool:2",
            "shop:1",
            "pods:1",
            "pods:same",
            "pods:rebuilt",
        ];
        let versions = ["kube:1.21.14", "kube:1.25.0", "kube:1.32.0", "kube:1.33.0", "kube:1.34.0"];
        let names = plain.into_iter().chain(versions).chain([
            "kube:1.31.0",
            "checked:1.32.0",
            "checked:1.33.0",
            "checked:1.34.0",
            "own:1.34.0",
            "sealos:1.33.0",
            "sealos:1.27.7",
            "sealer:1",
            "k3s:1",
        ]);
        Self(
            names
                .map(|name| (Digest::of(name.as_bytes()), (name, Arc::new(image(name)))))
                .collect(),
        )
    }

    pub(crate) fn is_rootfs(repository: &str) -> bool {
        ["kube", "checked", "own", "sealos", "sealer", "k3s"].contains(&repository)
    }
}

fn image(name: &str) -> Image {
    let (repository, tag) = name.split_once(':').expect("a tag");
    let of_kind = |kind| ClusterImage { kind, ..ClusterImage::default() };
    let rootfs = |label: (&str, &str)| {
        let labels = [("version", &*format!("v{tag}")), label];
        let labels = labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        ClusterImage { labels, ..of_kind(ImageKind::Rootfs) }
    };
    let with_command = |kind| ClusterImage {
        cmd: vec![format!("{name} first"), format!("{name} second")],
        ..of_kind(kind)
    };
    let app = |name: &str| App {
        name: name.to_owned(),
        cmds: vec![format!("start {name}")],
        ..App::default()
    };
    let (description, files): (_, &[(&str, &str)]) = match repository {
        "base" => (with_command(ImageKind::Patch), &[]),
        "shop" => {
            (ClusterImage { apps: vec![app("db"), app("web")], ..ClusterImage::default() }, &[])
        }
        "kube" => (
            rootfs(("upgrade", "upgrade.sh")),
            &[
                ("bin/kubeadm", ""),
                ("scripts/init.sh", ""),
                ("etc/cri.tmpl", "{{ .criData | default 1 }}"),
            ],
        ),
        "checked" => (
            ClusterImage { cmd: with_command(ImageKind::Rootfs).cmd, ..rootfs(("init", "true")) },
            &[("bin/kubeadm", "")],
        ),
        "own" => (
            ClusterImage {
                env: [("CNI", "vxlan"), ("vxlanPort", "4789")]
                    .map(|(key, value)| (key.to_owned(), value.to_owned()))
                    .into(),
                ..rootfs(("upgrade", "upgrade.sh"))
            },
            &[("bin/kubeadm", ""), ("scripts/init.sh", ""), ("scripts/pod-network", "")],
        ),
        "sealos" => (
            rootfs(("init", "init-cri.sh $pw && bash init.sh")),
            &[
                ("bin/kubeadm", ""),
                ("scripts/init-cri.sh", ""),
                ("scripts/init-registry.sh", ""),
                ("etc/registry.yml.tmpl", SEALOS_REGISTRY),
            ],
        ),
        "sealer" => (
            of_kind(ImageKind::KubeInstaller),
            &[
                ("bin/kubeadm", ""),
                ("scripts/containerd.sh", ""),
                ("scripts/init-kube.sh", ""),
                ("etc/kubeadm.yml.tmpl", SEALER_KUBEADM),
                ("plugins/b.yaml", SEALER_PLUGIN),
            ],
        ),
        "k3s" => (rootfs(("sealos.io.distribution", "k3s")), &[]),
        _ => (with_command(ImageKind::Application), &[]),
    };
    let files: BTreeMap<RelPath, &str> =
        files.iter().map(|(path, text)| (path.parse().expect("a path"), *text)).collect();
    let entry = |(path, text): (&RelPath, &&str)| FileEntry {
        path: path.clone(),
        mode: 0o755,
        kind: FileKind::File { size: text.len() as u64, digest: Digest::of(text.as_bytes()) },
    };
    let entries: Vec<FileEntry> = files.iter().map(entry).collect();
    let image = Image::new(description, &entries, Box::new(move |path| Ok(files[path].into())));
    image.with_attached_containers(container(name).into_iter().collect())
}

fn container(name: &str) -> Option<(String, Digest)> {
    let (repository, _) = name.split_once(':')?;
    let container = match name {
        "pods:rebuilt" => Some(("web:1", "second")),
        _ if repository == "pods" => Some(("web:1", "first")),
        _ => ["kube", "sealos"].contains(&repository).then_some(("pause:1", name)),
    };
    container.map(|(name, build)| (name.to_owned(), Digest::of(build.as_bytes())))
}

impl Catalog for Images {
    fn image(&self, digest: &Digest, _: Option<&Platform>) -> Result<Arc<Image>, Diagnostic> {
        Ok(self.0[digest].1.clone())
    }

    fn placed(&self, digest: &Digest) -> Result<Vec<u8>, Diagnostic> {
        Err(Diagnostic::error(format!("no file {digest} was rendered")))
    }

    fn carried(&self, digest: &Digest) -> Result<Arc<[Carried]>, Diagnostic> {
        let carried = |(name, digest): (String, Digest)| Carried {
            name: name.parse().expect("a name"),
            is_in_folder: false,
            digest: Some(digest),
        };
        Ok(container(self.0[digest].0).map(carried).into_iter().collect())
    }
}
