//! Checks, when a bundle is created, that its helmfiles can be launched from it.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::{ApplyRequest, Cluster, Context, Mode, Observer, Progress, Proposal, Request};
use caulk_helmfile::run::app::NOT_CARRIED;
use caulk_image::AppKind;
use caulk_pack::bundle::CreateOptions;

use crate::settings::Settings;
use crate::terminal;

/// Plans a first `apply` offline. It fails if the Clusterfile's values choose a chart or a remote
/// file that the image's build did not collect. Any other error is a warning, since `-e` may fix it
/// on site.
pub(super) fn check_helmfiles(
    options: &CreateOptions,
    settings: &Settings,
) -> Result<(), Diagnostics> {
    let spec = &options.cluster.spec;
    let context = crate::cluster::context(settings)?;
    let mut has_helmfile = spec.apps.iter().any(|app| app.launch.helmfile.is_some());
    for entry in &spec.image {
        let Some(digest) = context.store.resolve(&entry.name)? else { continue };
        let images = context.store.blobs().images(&digest)?;
        let mut apps = images.iter().flat_map(|image| &image.cluster.apps);
        has_helmfile |= apps.any(|app| app.kind == Some(AppKind::Helmfile));
    }
    if !has_helmfile {
        return Ok(());
    }
    // No cluster can have this name, so the folder holds no record.
    let context = Context { clusters: context.clusters.join(".none"), ..context };
    let request = ApplyRequest {
        file: Some((String::new(), spec.clone())),
        concealed: options.concealed.clone(),
        ..ApplyRequest::default()
    };
    let cluster = Cluster::open(&context, options.cluster.name())?;
    let Err(faults) =
        Proposal::new(cluster, Request::Apply(Box::new(request)), Mode::Offline, &SilentObserver)
    else {
        return Ok(());
    };
    if faults.iter().any(|fault| fault.message.ends_with(NOT_CARRIED)) {
        return Err(faults);
    }
    for fault in faults.iter().cloned() {
        let warning = fault.into_warning();
        terminal::report(&warning.context("as it is, the bundle will not apply"));
    }
    Ok(())
}

struct SilentObserver;

impl Observer for SilentObserver {
    fn notice(&self, _: &Diagnostic) {}

    fn progress(&self, _: Progress<'_>) {}
}
