//! Renders a bundle's apps as its Clusterfile will launch them, and adds the container images that
//! they then lack.

use std::collections::BTreeMap;
use std::path::Path;

use caulk_base::{Diagnostic, Diagnostics, did_you_mean};
use caulk_engine::rendered::{Part, Rendered};
use caulk_engine::{ApplyRequest, Cluster, Context, Observer, Progress, Proposal, Request};
use caulk_image::{Digest, Reference};
use caulk_oci::{Store, Transaction};
use caulk_pack::bundle::CreateOptions;
use caulk_pack::launches::{self, Completed, Launch, Release, Site};
use caulk_pack::{FoundImage, Remote};
use clap::Args;

use crate::settings::Settings;
use crate::terminal;

#[derive(Args)]
pub(super) struct Render {
    /// Take these apps and images as they are, since they render only on site
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    no_render: Vec<String>,
}

impl Render {
    /// Gives the store as the bundle is to see it. The real one keeps its images as they were.
    pub(super) fn complete(
        &self,
        options: &CreateOptions,
        folder: &Path,
        transaction: &mut Transaction,
        remote: Remote<'_>,
        settings: &Settings,
    ) -> Result<Store, Diagnostics> {
        let context = crate::cluster::context(settings)?;
        // No cluster can have this name, so the folder holds no record.
        let context = Context { clusters: context.clusters.join(".none"), ..context };
        let images = obtain_images(options, &context.store, remote)?;
        let Some(Rendered { kubernetes, parts }) = render(options, &context)? else {
            return Ok(context.store);
        };
        let mut problems = self.check_names(&parts);
        let parts = parts.into_iter().filter(|part| !self.no_render.contains(&part.name));
        let launches = Vec::from_iter(parts.filter_map(|part| problems.keep(launch_of(part))));

        let external = options.cluster.spec.registry.external_registry.as_ref();
        let own = kubernetes.as_ref().map(|it| it.registry.domain.as_str());
        let version = kubernetes.as_ref().map(|it| it.version.to_string());
        let site = Site {
            images: &images,
            platforms: &options.platforms,
            kube_version: version.as_deref(),
            registry: external.map(|it| it.domain.as_str()).or(own),
            is_registry_external: external.is_some(),
            refuses_network_policy: kubernetes.as_ref().is_some_and(|it| it.refuses_network_policy),
            folder,
        };
        if kubernetes.as_ref().is_some_and(|it| it.vip.is_some() && !it.brings_keepalived) {
            let warning = Diagnostic::warning("spec.vip needs keepalived, which the rootfs lacks");
            problems
                .push(warning.help("build the rootfs with it, unless the masters have their own"));
        }
        let completed = launches::complete(&context.store, transaction, remote, &launches, &site);
        let (completed, said) = completed.unwrap_or_else(|errors| (Vec::new(), errors));
        problems.extend(said);
        problems.into_result()?.iter().for_each(terminal::report);
        for Completed { name, digest, added } in completed {
            for FoundImage { image, place } in added {
                terminal::say(&format!(
                    "Added {} ({}) for {place}",
                    image.name,
                    image.digest.short()
                ));
            }
            transaction.set_name(&name, &digest);
        }
        Ok(transaction.preview()?)
    }

    fn check_names(&self, parts: &[Part]) -> Diagnostics {
        let known = || parts.iter().map(|part| part.name.as_str());
        let mut problems = Diagnostics::default();
        for name in self.no_render.iter().filter(|name| known().all(|it| it != *name)) {
            let message =
                format!("--no-render names {name}, which the Clusterfile does not launch");
            problems.push(Diagnostic::error(message).help(did_you_mean(name, known())));
        }
        problems
    }
}

fn obtain_images(
    options: &CreateOptions,
    store: &Store,
    remote: Remote<'_>,
) -> Result<BTreeMap<Reference, Digest>, Diagnostics> {
    let mut problems = Diagnostics::default();
    let mut images = BTreeMap::new();
    for entry in &options.cluster.spec.image {
        for name in entry.via.iter().chain([&entry.name]) {
            let digest = remote.obtain(store, &name.value.clone().into(), &options.platforms);
            let digest = problems.keep(digest.map_err(|error| error.at(name.span.as_ref())));
            // No app can count on the containers of a rootfs that the cluster only passes.
            let digest = digest.filter(|_| *name == entry.name);
            images.extend(digest.map(|digest| (name.value.clone(), digest)));
        }
    }
    problems.into_result().map(|_| images)
}

/// A fault of the Clusterfile as a whole is a warning, since a corrected file may be given on site.
fn render(options: &CreateOptions, context: &Context) -> Result<Option<Rendered>, Diagnostic> {
    let request = Request::Apply(Box::new(ApplyRequest {
        file: Some((String::new(), options.cluster.spec.clone())),
        concealed: options.concealed.clone(),
        ..ApplyRequest::default()
    }));
    let cluster = Cluster::open(context, options.cluster.name())?;
    let rendered = Proposal::render(cluster, request, &SilentObserver).inspect_err(|faults| {
        for fault in faults.iter().cloned() {
            let context = "as it is, the bundle will not apply, and its apps are unchecked";
            terminal::report(&fault.into_warning().context(context));
        }
    });
    Ok(rendered.ok())
}

fn launch_of(Part { image, name, is_app, contents }: Part) -> Result<Launch, Diagnostic> {
    let title = if is_app { format!("app {name} of {image}") } else { image.to_string() };
    let help = format!("if it renders only on site, give --no-render {name}");
    let contents = contents.map_err(|error| {
        let help = Vec::from_iter(error.help.iter().chain([&help]).cloned()).join("; ");
        error.context(&title).help(help)
    })?;
    let releases = contents.upgrades.into_iter().map(|upgrade| Release {
        name: upgrade.release.name,
        namespace: upgrade.release.namespace,
        chart: upgrade.chart,
        words: upgrade.for_helm4,
    });
    Ok(Launch {
        image,
        title,
        help,
        folder: contents.folder,
        changed: contents.changed.into_iter().map(|file| (file.path, file.bytes)).collect(),
        manifests: contents.manifests,
        releases: releases.collect(),
        has_commands: contents.has_commands,
    })
}

struct SilentObserver;

impl Observer for SilentObserver {
    fn notice(&self, _: &Diagnostic) {}

    fn progress(&self, _: Progress<'_>) {}
}
