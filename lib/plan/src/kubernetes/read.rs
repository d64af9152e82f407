//! Reads from the rootfs and the Spec which Kubernetes is wanted.

use std::net::IpAddr;
use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, RelPath};
use caulk_kubeadm::{Documents, NodePaths, Version};
use caulk_spec::record::HostId;
use caulk_spec::{Env, MASTER, NODE, REGISTRY, Runtime, is_host_name, load_plugins};
use caulk_yaml::Node;
use serde_json::json;

use super::builtins::Builtins;
use super::hooks::{self, Hook};
use super::images::Carried;
use super::plugins::Plugins;
use super::registry::Candidates;
use super::safeguards::WantedSafeguards;
use super::{Convention, Kubernetes, Registry, RegistryKind, Wanted};
use crate::builder::Builder;
use crate::files::Folder;
use crate::steps::{Target, Targets};
use crate::{Inputs, unsupported};

const RUNTIME_LABEL: &str = "cluster.alpha.sealer.io/container-runtime-type";

impl<'a> Wanted<'a> {
    /// Returns `None` if no image brings Kubernetes. The rootfs is read as `master` gets it.
    pub(crate) fn read(
        inputs: Inputs<'a>,
        master: HostId,
        out: &mut Builder,
    ) -> Result<Option<Self>, Diagnostic> {
        let record = inputs.record;
        let mut wanted = None;
        if let Some(entry) = record.spec.image.iter().find(|entry| inputs.is_rootfs(entry)) {
            let rootfs = Targets { inputs, kubernetes: None, site: None }.get(entry, master);
            let read = rootfs.and_then(|rootfs| Reader { inputs, rootfs }.read(out));
            wanted = read.map_err(|error| error.context(&entry.name))?;
        }
        let is_there = record.steps.keys().any(|key| key.kind.sets_up_node());
        if is_there && wanted.is_none() && inputs.staying().next().is_some() {
            return Err(Diagnostic::error(
                "the cluster has Kubernetes, and cannot be without its rootfs",
            )
            .help("keep a Kubernetes rootfs among the images; `caulk reset` removes it all"));
        }
        Ok(wanted)
    }
}

struct Reader<'a> {
    inputs: Inputs<'a>,
    rootfs: Target<'a>,
}

impl<'a> Reader<'a> {
    fn read(&self, out: &mut Builder) -> Result<Option<Wanted<'a>>, Diagnostic> {
        let Self { inputs, rootfs } = self;
        unsupported::in_rootfs(&rootfs.image)?;
        if !rootfs.image.has("bin/kubeadm") {
            return Ok(None);
        }
        let (masters, workers) = self.sort_hosts()?;
        let convention = Convention::of(&rootfs.image);
        let runtime = self.runtime()?;

        // Each file may be a template that uses the variables that the one before it gave.
        let mut builtins = Builtins::new();
        let labelled = rootfs.image.description.labels.get("version").cloned();
        if let Some(version) = &labelled {
            builtins.set("SEALOS_SYS_KUBE_VERSION", version);
        }
        builtins.set("ContainerRuntime", runtime.name());
        let registry = self.read_registry(&builtins, runtime, &masters)?;
        builtins.add_registry(&registry);
        let own = self.documents_in(&builtins, "etc/kubeadm.yml")?;
        let version = version_of(labelled, &own)?;
        version.check_supported()?;
        builtins.set("SEALOS_SYS_KUBE_VERSION", &version);

        let spec = &inputs.record.spec;
        let vip = spec.vip.as_ref().map(|vip| vip.value);
        let mut given = self.layer_documents(&own, &version, out)?;
        if let Some(vip) = vip {
            given.overlay(&Documents::of_cluster(json!({"apiServer": {"certSANs": [vip]}})));
        }
        // The recipe of every release has this script.
        let is_caulks = rootfs.image.has("scripts/pod-network");
        let safeguards = WantedSafeguards::decide(inputs.record, is_caulks, &given)?;
        let mut documents = self.lowest_documents(runtime, &version, &registry);
        documents.overlay(&safeguards.documents(&given));
        documents.overlay(&given);
        given.overlay(&safeguards.marks());
        // `sealos gen` writes containerd's usual socket, whatever runtime the rootfs brings.
        if let Some(socket) = self.own_cri_socket() {
            documents.overlay(&Documents::of_nodes(&json!({"criSocket": socket})));
        }
        documents.check()?;
        let carried = Carried(rootfs.image.container_tags(inputs.limits)?.into_keys().collect());
        let uncarried = carried.fit(&mut documents, &registry);
        if let Some(warning) = uncarried.filter(|_| inputs.record.kubernetes.is_none()) {
            out.warn(warning);
        }
        let subnet = |name| documents.setting(name).unwrap_or_default().to_owned();
        let pod_subnet = subnet("/networking/podSubnet");
        let service_subnet = subnet("/networking/serviceSubnet");
        builtins.add_subnets(&pod_subnet, &service_subnet)?;
        let plugins = self.read_plugins(&builtins)?;

        let bin: RelPath = "bin".parse()?;
        let model = Kubernetes {
            rootfs: rootfs.entry.id().to_owned(),
            version,
            convention,
            runtime,
            programs: rootfs.image.below(&bin).map(|it| it.path.file_name().to_owned()).collect(),
            api_port: documents.api_port(),
            pod_subnet,
            service_subnet,
            allows_swap: documents.allows_swap(),
            allows_cgroup_v1: documents.allows_cgroup_v1(),
            skips_system_verification: documents.ignores_check("SystemVerification"),
            vxlan_port: self.vxlan_port(),
            // An adopted node keeps the network that it came with.
            refuses_network_policy: is_caulks
                && self.vxlan_port().is_some()
                && self.inherited().is_empty()
                && !spec.allow_unenforced_network_policy,
            vip,
            brings_keepalived: ["bin/keepalived", "tools/bin/keepalived"]
                .iter()
                .any(|it| rootfs.image.has(it)),
            has_external_etcd: documents.has_external_etcd(),
            etcd_tag: carried.etcd_tag(&documents),
            carries_etcd: carried.has_etcd(&documents),
            registry,
            masters,
            workers,
        };
        let paths = NodePaths {
            state_dir: inputs.layout.kubernetes(),
            certificates_dir: documents.certificates_dir().to_owned(),
        };
        Ok(Some(Wanted {
            inputs: *inputs,
            model: Arc::new(model),
            entry: rootfs.entry,
            documents,
            given,
            safeguards,
            plugins,
            paths,
            builtins,
        }))
    }

    fn sort_hosts(&self) -> Result<(Vec<HostId>, Vec<HostId>), Diagnostic> {
        let (masters, workers): (Vec<_>, Vec<_>) =
            self.inputs.staying().partition(|it| self.inputs.has_role(*it, MASTER));
        if let Some(host) = workers.iter().find(|host| !self.inputs.has_role(**host, NODE)) {
            let host = &self.inputs.record.hosts[host];
            return Err(Diagnostic::error(format!("{host} is neither a master nor a node")).help(
                "give it one of those roles; a host that only runs the registry is not supported",
            ));
        }
        if masters.is_empty() {
            return Err(Diagnostic::error("Kubernetes needs a master, and would have none")
                .help("name one with --masters; `caulk reset` removes a whole cluster"));
        }
        Ok((masters, workers))
    }

    fn runtime(&self) -> Result<Runtime, Diagnostic> {
        let image = &self.rootfs.image;
        let asked = self.inputs.record.spec.container_runtime.map(|it| it.kind);
        if Convention::of(image) == Convention::Sealos {
            let socket = self.portable_env().get("SEALOS_SYS_CRI_ENDPOINT").unwrap_or_default();
            let own = if socket.contains("docker") { Runtime::Docker } else { Runtime::Containerd };
            return match asked.filter(|asked| *asked != own) {
                Some(asked) => {
                    Err(Diagnostic::error(format!("it does not bring {}", asked.name()))
                        .help("remove spec.containerRuntime, or take another rootfs"))
                }
                None => Ok(own),
            };
        }
        let brings = |runtime: &Runtime| image.gives(&format!("scripts/{}.sh", runtime.name()));
        let label = image.description.labels.get(RUNTIME_LABEL);
        let all = || [Runtime::Docker, Runtime::Containerd].into_iter();
        let labelled = all().find(|runtime| label.is_some_and(|name| name == runtime.name()));
        let runtime = asked.or(labelled).or_else(|| all().find(brings)).unwrap_or(Runtime::Docker);
        Some(runtime).filter(brings).ok_or_else(|| {
            Diagnostic::error(format!(
                "it has no scripts/{}.sh to install its runtime",
                runtime.name()
            ))
            .help("set spec.containerRuntime.type to a runtime that it brings")
        })
    }

    fn read_registry(
        &self,
        builtins: &Builtins,
        runtime: Runtime,
        masters: &[HostId],
    ) -> Result<Registry, Diagnostic> {
        let wanted = &self.inputs.record.spec.registry;
        let is_named = |host: &HostId| self.inputs.has_role(*host, REGISTRY);
        let candidates =
            Candidates { named: self.inputs.staying().filter(is_named).collect(), masters };
        if hooks::lines(&self.rootfs.image, Hook::InitRegistry, runtime).is_empty() {
            return Registry::of_spec(
                wanted,
                Convention::of(&self.rootfs.image),
                runtime,
                candidates,
            );
        }
        let file = self.documents_in(builtins, "etc/registry.yml")?.pop();
        Registry::of_rootfs(&file.unwrap_or_default(), wanted, candidates)
    }

    /// caulk's defaults. An adopted cluster takes only those that concern its new nodes.
    fn lowest_documents(
        &self,
        runtime: Runtime,
        version: &Version,
        registry: &Registry,
    ) -> Documents {
        let mut documents = if self.inherited().is_empty() {
            Documents::defaults(version)
        } else {
            Documents::default()
        };
        let socket = format!("unix://{}", version.default_cri_socket(runtime));
        // caulk has checked these three itself, and the user may have waived them.
        let mut ignored = vec!["NumCPU", "Mem", "Swap"];
        // There the kubelet pulls through the image's shim, which kubeadm's own pull goes past.
        if matches!(registry.kind, RegistryKind::Rootfs { .. }) {
            ignored.push("ImagePull");
        }
        let registration = json!({"criSocket": socket, "ignorePreflightErrors": ignored});
        documents.overlay(&Documents::of_nodes(&registration));
        documents
    }

    fn vxlan_port(&self) -> Option<u16> {
        let env = self.portable_env();
        env.get("vxlanPort")
            .filter(|_| env.get("CNI").is_some_and(|it| it == "vxlan"))?
            .parse()
            .ok()
    }

    fn own_cri_socket(&self) -> Option<String> {
        let socket = self.portable_env().get("SEALOS_SYS_CRI_ENDPOINT")?;
        Some(format!("unix://{}", socket.trim_start_matches("unix://")))
    }

    /// The env of the rootfs without any host's.
    fn portable_env(&self) -> Env {
        self.rootfs.layers(None).portable
    }

    fn inherited(&self) -> &'a [Node] {
        self.inputs.record.kubernetes.as_ref().map_or(&[], |state| &state.inherited)
    }

    /// From lowest to highest: the image's or an adopted cluster's own, the env's, the Spec's.
    fn layer_documents(
        &self,
        own: &[Node],
        version: &Version,
        out: &mut Builder,
    ) -> Result<Documents, Diagnostic> {
        let mut documents = Documents::read_quietly(own)?;
        documents.drop_their_endpoint();
        if Convention::of(&self.rootfs.image) == Convention::Sealer {
            documents.drop_placeholders();
        }
        if !self.inherited().is_empty() {
            documents.inherit(&Documents::read_quietly(self.inherited())?);
        }

        let spec = &self.inputs.record.spec;
        let mut warnings = Diagnostics::default();
        let is_moot = |text: &str| {
            text.parse().is_ok_and(|named: Version| named == *version)
                || spec.hosts.iter().any(|host| host.address.name() == text)
        };
        let mut of_spec = Documents::read(&spec.kubeadm, is_moot, &mut warnings)?;
        of_spec.drop_their_endpoint();
        if self.inputs.goal.images.contains(self.rootfs.entry.id()) {
            warnings.into_iter().for_each(|warning| out.warn(warning));
        }
        let image_env = Env::from(self.rootfs.image.description.env.as_slice());
        documents.overlay(&of_env(&image_env, [&spec.env, &self.rootfs.entry.env], &of_spec)?);
        documents.overlay(&of_spec);
        let removed = Vec::from_iter(documents.drop_removed(version));
        if !removed.is_empty()
            && self
                .inputs
                .record
                .kubernetes
                .as_ref()
                .is_none_or(|it| it.version != version.to_string())
        {
            let removed = removed.join(", ");
            out.warn(Diagnostic::warning(format!("left out, since {version} lacks it: {removed}")));
        }
        Ok(documents)
    }

    fn read_plugins(&self, builtins: &Builtins) -> Result<Plugins, Diagnostic> {
        let mut plugins = Vec::new();
        if Convention::of(&self.rootfs.image) == Convention::Sealer {
            let folder: RelPath = "plugins".parse()?;
            let paths = self.rootfs.image.below(&folder).map(|entry| entry.path.as_str());
            for path in paths.filter(|path| path.ends_with(".yaml") || path.ends_with(".yml")) {
                plugins.extend(load_plugins(&self.documents_in(builtins, path)?)?);
            }
        }
        Plugins::new(plugins.into_iter().chain(self.inputs.record.spec.plugins.iter().cloned()))
    }

    /// One file of the rootfs, rendered with no host's env, so that it is the same for all.
    fn documents_in(&self, builtins: &Builtins, path: &str) -> Result<Vec<Node>, Diagnostic> {
        let mut env = self.portable_env();
        builtins.lay_over(
            &mut env,
            &Env::layered([&self.inputs.record.spec.env, &self.rootfs.entry.env]),
        );
        let path: RelPath = path.parse()?;
        let folder: Folder<'_> =
            self.rootfs.rendering(&env, false).render_one(&path, &self.rootfs.configs)?;
        if folder.has(&path) { folder.documents(&path) } else { Ok(Vec::new()) }
    }
}

fn version_of(labelled: Option<String>, own: &[Node]) -> Result<Version, Diagnostic> {
    let stated = own.iter().find_map(|document| document.get("kubernetesVersion")?.as_str());
    let unstated = || {
        Diagnostic::error("it brings kubeadm, and does not say which Kubernetes")
            .help("give it a label such as version=v1.34.3")
    };
    labelled.as_deref().or(stated).ok_or_else(unstated)?.parse()
}

/// What sealer's `PodCIDR`, `SvcCIDR` and `CertSANS` say. Every layer's names count.
fn of_env(image: &Env, given: [&Env; 2], of_spec: &Documents) -> Result<Documents, Diagnostic> {
    let mut cluster = json!({});
    for (key, field) in [("PodCIDR", "podSubnet"), ("SvcCIDR", "serviceSubnet")] {
        let Some(subnet) = Env::layered(given).get(key) else { continue };
        if of_spec.setting(&format!("/networking/{field}")).is_some_and(|other| other != subnet) {
            return Err(Diagnostic::error(format!("the env {key} and networking.{field} differ"))
                .help("remove one of them"));
        }
        cluster["networking"][field] = json!(subnet);
    }
    let lists = given.into_iter().chain([image]).filter_map(|env| env.get("CertSANS"));
    let lists: Vec<String> = lists.collect();
    let names = lists.iter().flat_map(|list| list.split([',', ';'])).map(str::trim);
    let names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
    let is_name = |name: &str| {
        name.parse::<IpAddr>().is_ok() || is_host_name(name.strip_prefix("*.").unwrap_or(name))
    };
    if let Some(name) = names.iter().copied().chain(of_spec.alt_names()).find(|name| !is_name(name))
    {
        return Err(Diagnostic::error(format!(
            "{name:?} cannot be a name in the API's certificate"
        ))
        .help("give CertSANS and certSANs only DNS names and IP addresses"));
    }
    if !names.is_empty() {
        cluster["apiServer"] = json!({"certSANs": names});
    }
    Ok(Documents::of_cluster(cluster))
}
