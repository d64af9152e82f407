//! `caulk registry add`.

use std::path::Path;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::{Request, RunImage, RunRequest};
use caulk_image::{Platform, Reference};
use caulk_pack::Remote;
use caulk_registry::client::RemoteName;
use clap::Args;

use super::change::change;
use super::options::{Execution, Login, Which};
use crate::images::{load_archive, parse_new_name};
use crate::registry::{Access, Transfer};
use crate::settings::Settings;
use crate::terminal;

/// Put container images, such as a hot fix, into a cluster's registry
///
/// Each becomes an image of the cluster, named hotfix/…, that carries it and runs nothing.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk registry add web-1.4.1.tar
  caulk registry add web:fixed --as registry.example/shop/web:1.4")]
pub(crate) struct AddContainers {
    /// Archives, or images in the store or in a registry
    #[arg(required = true, value_name = "TAR|IMAGE")]
    images: Vec<String>,

    /// The name by which Pods ask for the one image, instead of its own
    #[arg(long = "as", value_name = "NAME", value_parser = parse_new_name)]
    served_name: Option<Reference>,

    /// The platforms of the nodes [default: those of the cluster's hosts]
    #[arg(long = "platform", value_name = "OS/ARCH", value_delimiter = ',')]
    platforms: Vec<Platform>,

    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    login: Login,

    #[command(flatten)]
    access: Access,
}

impl AddContainers {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = self.execution.kubeconfig.context(settings)?;
        let cluster = super::lock(&context, &self.which.to_change(&context, self.execution.yes)?)?;
        let of_hosts = cluster.platforms_to_serve()?;
        let platforms = [self.platforms.clone(), of_hosts].into_iter().find(|it| !it.is_empty());
        let platforms = platforms.unwrap_or_else(|| vec![Platform::native()]);
        let sources = self.sources(settings)?;

        let mut transaction = context.store.begin()?;
        let registries = self.access.registries(settings)?;
        let transfer = Transfer::start("Pulling", false);
        let remote = Remote { registries: &registries, events: &|event| transfer.narrate(event) };
        let mut request = RunRequest { login: self.login.ssh(), ..RunRequest::default() };
        let mut told = Vec::new();
        for source in &sources {
            let served = self.served_name.as_ref().unwrap_or(&source.reference);
            let names = (source, served);
            let (name, digest) =
                caulk_pack::carrier(&context.store, &transaction, remote, names, &platforms)?;
            transaction.set_name(&name, &digest);
            told.push(format!("Adding {}, carried by {name}", served.in_full()));
            request.images.push(RunImage { name, id: None });
        }
        drop(transfer);
        transaction.commit()?;
        told.iter().for_each(|line| terminal::say(line));
        change(cluster, Request::Run(Box::new(request)), &self.execution, false)
    }

    /// The names of the images, once those of the archives are in the store.
    fn sources(&self, settings: &Settings) -> Result<Vec<RemoteName>, Diagnostics> {
        let mut sources = Vec::<RemoteName>::new();
        for word in &self.images {
            let path = Path::new(word);
            let is_file_name = word.starts_with(['.', '/'])
                || [".tar", ".tgz", ".gz", ".zst"].iter().any(|ending| word.ends_with(ending));
            if is_file_name || path.is_file() {
                sources.extend(load_archive(settings, path)?.into_iter().map(RemoteName::from));
            } else {
                sources.push(word.parse()?);
            }
        }
        sources.sort_by(|a, b| a.reference.cmp(&b.reference));
        sources.dedup_by(|a, b| a.reference == b.reference);
        if self.served_name.is_some() && sources.len() > 1 {
            let names = Vec::from_iter(sources.iter().map(ToString::to_string)).join(", ");
            let message = format!("--as goes with one image, and these are several: {names}");
            return Err(Diagnostic::error(message).help("name one of them").into());
        }
        Ok(sources)
    }
}
