//! Reads from the rootfs and the Spec which Kubernetes is wanted.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, RelPath};
use caulk_spec::record::HostId;
use caulk_spec::{Entry, Env, MASTER, NODE, REGISTRY, Runtime, is_host_name, load_plugins};
use caulk_yaml::Node;
use serde_json::json;

use super::Wanted;
use crate::files::Folder;
use crate::kubernetes::builtins::Builtins;
use crate::kubernetes::hooks::{self, Hook};
use crate::kubernetes::kubeadm::Documents;
use crate::kubernetes::plugins::Plugins;
use crate::kubernetes::registry::Candidates;
use crate::kubernetes::{Convention, Keeper, Kubernetes, Registry, Version};
use crate::planner::Planner;
use crate::steps::target::Target;
use crate::unsupported;

const RUNTIME_LABEL: &str = "cluster.alpha.sealer.io/container-runtime-type";

impl<'a> Planner<'a> {
    pub(crate) fn describe_kubernetes(&mut self) -> Result<(), Diagnostic> {
        let record = self.record();
        let is_rootfs =
            |entry: &&Entry| record.images.get(entry.id()).is_some_and(|it| it.is_rootfs);
        if let Some(entry) = record.spec.image.iter().find(is_rootfs) {
            let wanted = self.read_rootfs(entry).map_err(|error| error.context(&entry.name))?;
            self.plan.kubernetes = wanted.as_ref().map(|wanted| wanted.model.clone());
            self.course.wanted = wanted.map(Rc::new);
        }
        let is_there = record.steps.keys().any(|key| key.kind.sets_up_node());
        if is_there && !self.course.is_wanted() && self.staying().next().is_some() {
            return Err(Diagnostic::error(
                "the cluster has Kubernetes, and cannot be without its rootfs",
            )
            .help("keep a Kubernetes rootfs among the images; `caulk reset` removes it all"));
        }
        Ok(())
    }

    fn read_rootfs(&mut self, entry: &'a Entry) -> Result<Option<Wanted<'a>>, Diagnostic> {
        let rootfs = self.target(entry, self.master(None))?;
        unsupported::in_rootfs(&rootfs.image)?;
        if !rootfs.image.has("bin/kubeadm") {
            return Ok(None);
        }
        let (masters, workers) = self.sort_hosts()?;
        let (convention, runtime) = (Convention::of(&rootfs.image), self.runtime(&rootfs)?);

        // Each file may be a template that uses what the one before it has settled.
        let mut builtins = Builtins::new();
        let labelled = rootfs.image.description.labels.get("version").cloned();
        labelled.iter().for_each(|version| builtins.set("SEALOS_SYS_KUBE_VERSION", version));
        builtins.set("ContainerRuntime", runtime.name());
        let registry = self.read_registry(&rootfs, &builtins, runtime, &masters)?;
        builtins.add_registry(&registry);
        let own = self.documents_in(&rootfs, &builtins, "etc/kubeadm.yml")?;
        let version = version_of(labelled, &own)?;
        builtins.set("SEALOS_SYS_KUBE_VERSION", &version);

        let given = self.layer_documents(&rootfs, &own, &version)?;
        let mut documents = self.lowest_documents(&rootfs, runtime, &version, &registry);
        documents.overlay(&given);
        let subnet = |name| documents.setting(name).unwrap_or_default().to_owned();
        let (pod_subnet, service_subnet) =
            (subnet("/networking/podSubnet"), subnet("/networking/serviceSubnet"));
        builtins.add_subnets(&pod_subnet, &service_subnet)?;
        let plugins = self.read_plugins(&rootfs, &builtins)?;
        self.course.builtins = Some(builtins);

        let bin: RelPath = "bin".parse()?;
        let model = Kubernetes {
            rootfs: entry.id().to_owned(),
            version,
            convention,
            runtime,
            programs: rootfs.image.below(&bin).map(|it| it.path.file_name().to_owned()).collect(),
            api_port: documents.api_port(),
            pod_subnet,
            service_subnet,
            allows_swap: documents.allows_swap(),
            has_external_etcd: documents.has_external_etcd(),
            registry,
            masters,
            workers,
        };
        Ok(Some(Wanted { model: Arc::new(model), entry, documents, given, plugins }))
    }

    fn sort_hosts(&self) -> Result<(Vec<HostId>, Vec<HostId>), Diagnostic> {
        let has_role = |host: &HostId, role: &str| self.roles(*host).iter().any(|own| own == role);
        let (masters, workers): (Vec<_>, Vec<_>) =
            self.staying().partition(|it| has_role(it, MASTER));
        if let Some(host) = workers.iter().find(|host| !has_role(host, NODE)) {
            let host = &self.record().hosts[host];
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

    fn runtime(&self, rootfs: &Target<'_>) -> Result<Runtime, Diagnostic> {
        let (image, asked) =
            (&rootfs.image, self.record().spec.container_runtime.map(|it| it.kind));
        if Convention::of(image) == Convention::Sealos {
            let socket =
                self.portable_env(rootfs).get("SEALOS_SYS_CRI_ENDPOINT").unwrap_or_default();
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
        rootfs: &Target<'a>,
        builtins: &Builtins,
        runtime: Runtime,
        masters: &[HostId],
    ) -> Result<Registry, Diagnostic> {
        let wanted = &self.record().spec.registry;
        let is_named = |host: &HostId| self.roles(*host).iter().any(|role| role == REGISTRY);
        let candidates = Candidates { named: self.staying().filter(is_named).collect(), masters };
        if hooks::lines(&rootfs.image, Hook::InitRegistry, runtime).is_empty() {
            return Registry::of_spec(wanted, Convention::of(&rootfs.image), runtime, candidates);
        }
        let file = self.documents_in(rootfs, builtins, "etc/registry.yml")?.pop();
        Registry::of_rootfs(&file.unwrap_or_default(), wanted, candidates)
    }

    /// caulk's own, of which an adopted cluster takes only what concerns its new nodes.
    fn lowest_documents(
        &self,
        rootfs: &Target<'_>,
        runtime: Runtime,
        version: &Version,
        registry: &Registry,
    ) -> Documents {
        let mut documents = if self.inherited().is_empty() {
            Documents::defaults(version)
        } else {
            Documents::default()
        };
        let socket = self.portable_env(rootfs).get("SEALOS_SYS_CRI_ENDPOINT");
        let socket = socket.unwrap_or_else(|| default_socket(runtime, version).to_owned());
        let socket = format!("unix://{}", socket.trim_start_matches("unix://"));
        // caulk has checked these three itself, and the user may have waived them.
        let mut ignored = vec!["NumCPU", "Mem", "Swap"];
        // There the kubelet pulls through the image's shim, which kubeadm's own pull goes past.
        if matches!(registry.keeper, Keeper::Rootfs { .. }) {
            ignored.push("ImagePull");
        }
        let registration = json!({"criSocket": socket, "ignorePreflightErrors": ignored});
        documents.overlay(&Documents::of_nodes(&registration));
        documents
    }

    fn inherited(&self) -> &'a [Node] {
        self.record().kubernetes.as_ref().map_or(&[], |state| &state.inherited)
    }

    /// From lowest to highest: the image's or an adopted cluster's own, the env's, the Spec's.
    fn layer_documents(
        &mut self,
        rootfs: &Target<'a>,
        own: &[Node],
        version: &Version,
    ) -> Result<Documents, Diagnostic> {
        let quietly = |nodes| Documents::read(nodes, |_| true, &mut Diagnostics::default());
        let mut documents = quietly(own)?;
        documents.drop_their_endpoint();
        if Convention::of(&rootfs.image) == Convention::Sealer {
            documents.drop_placeholders();
        }
        if !self.inherited().is_empty() {
            documents.inherit(&quietly(self.inherited())?);
        }

        let spec = &self.record().spec;
        let mut warnings = Diagnostics::default();
        let is_moot = |text: &str| {
            text.parse().is_ok_and(|named: Version| named == *version)
                || spec.hosts.iter().any(|host| host.address.name() == text)
        };
        let mut of_spec = Documents::read(&spec.kubeadm, is_moot, &mut warnings)?;
        of_spec.drop_their_endpoint();
        if self.inputs.goal.images.contains(rootfs.entry.id()) {
            warnings.into_iter().for_each(|warning| self.warn(warning));
        }
        let image_env = Env::from(rootfs.image.description.env.as_slice());
        documents.overlay(&of_env(&image_env, [&spec.env, &rootfs.entry.env], &of_spec)?);
        documents.overlay(&of_spec);
        Ok(documents)
    }

    fn read_plugins(
        &self,
        rootfs: &Target<'a>,
        builtins: &Builtins,
    ) -> Result<Plugins, Diagnostic> {
        let mut plugins = Vec::new();
        if Convention::of(&rootfs.image) == Convention::Sealer {
            let folder: RelPath = "plugins".parse()?;
            let paths = rootfs.image.below(&folder).map(|entry| entry.path.as_str());
            for path in paths.filter(|path| path.ends_with(".yaml") || path.ends_with(".yml")) {
                plugins.extend(load_plugins(&self.documents_in(rootfs, builtins, path)?)?);
            }
        }
        Plugins::new(plugins.into_iter().chain(self.record().spec.plugins.iter().cloned()))
    }

    /// One file of the rootfs, rendered with no host's env, so that it is the same for all.
    fn documents_in(
        &self,
        rootfs: &Target<'a>,
        builtins: &Builtins,
        path: &str,
    ) -> Result<Vec<Node>, Diagnostic> {
        let mut env = self.portable_env(rootfs);
        builtins.lay_over(&mut env, &Env::layered([&self.record().spec.env, &rootfs.entry.env]));
        let path: RelPath = path.parse()?;
        let folder: Folder<'_> =
            self.rendering(rootfs, &env, false).render_one(&path, &rootfs.configs)?;
        if folder.has(&path) { folder.documents(&path) } else { Ok(Vec::new()) }
    }
}

impl Wanted<'_> {
    pub(super) fn fixed(&self) -> BTreeMap<String, String> {
        let is_rootfs = matches!(self.model.registry.keeper, Keeper::Rootfs { .. });
        let keeper = if is_rootfs { "the rootfs' own" } else { "spec.registry" };
        let mut fixed = self.documents.fixed();
        fixed.insert("registry".to_owned(), keeper.to_owned());
        fixed
    }
}

fn default_socket(runtime: Runtime, version: &Version) -> &'static str {
    match runtime {
        Runtime::Containerd => "/run/containerd/containerd.sock",
        Runtime::Docker if version.is_at_least(24) => "/var/run/cri-dockerd.sock",
        Runtime::Docker => "/var/run/dockershim.sock",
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
