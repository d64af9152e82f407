//! Container images that a cluster image needs: finds where they are named, and stages them.
//!
//! It looks where sealos does, in the build folder and in the files that the build copies, and in
//! the folders of apps.

mod carrier;
mod charts;
pub(super) mod dependencies;
mod exclusions;
mod files;
mod findings;
mod gather;
mod kustomizations;
pub mod launches;
mod release;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Platform, Reference};
use caulk_objects::images::Certainty;
use caulk_oci::{ContainerImage, Store, Transaction};
use caulk_registry::client::RemoteName;

pub use self::carrier::carrier;
pub(super) use self::charts::KUBE_VERSION;
pub(super) use self::exclusions::Exclusions;
pub(super) use self::files::{SearchFiles, copied_files};
use self::search::Search;
use super::BuildOptions;
use super::content::Content;
use super::context::Context;
use crate::Remote;

/// A container image, and the first place that names it.
#[derive(Clone, Debug)]
pub struct FoundImage {
    pub image: ContainerImage,
    pub place: String,
}

/// A place where a container image is named.
#[derive(Clone)]
struct Mention {
    name: RemoteName,
    place: String,
    certainty: Certainty,
    /// The archive that an image list says it is in.
    archive: Option<Content>,
}

pub(super) struct Containers<'a> {
    store: &'a Store,
    transaction: &'a Transaction,
    remote: Remote<'a>,
    options: &'a BuildOptions,
    exclusions: Exclusions,
    wanted: BTreeMap<Reference, (Mention, BTreeSet<Platform>)>,
    problems: Diagnostics,
}

impl<'a> Containers<'a> {
    pub(super) fn new(
        store: &'a Store,
        transaction: &'a Transaction,
        remote: Remote<'a>,
        options: &'a BuildOptions,
        exclusions: Exclusions,
    ) -> Self {
        let wanted = BTreeMap::new();
        let problems = Diagnostics::default();
        Self { store, transaction, remote, options, exclusions, wanted, problems }
    }

    /// Notes what the image for `platform` needs, given the files that it has `copied`.
    pub(super) fn search(
        &mut self,
        folder: &Context,
        copied: SearchFiles,
        platform: &Platform,
    ) -> Result<(), Diagnostic> {
        if self.exclusions.exclude_everything() {
            return Ok(());
        }
        let (mut files, mut ignored) = files::in_build_folder(folder)?;
        ignored.retain(|path| !copied.contains_key(path));
        files.extend(copied);
        let findings = Search::new(&files, &ignored, self.transaction, self.options).run();
        for mention in findings.mentions {
            if !files::is_in_registry_folder(&files, &mention.name.reference) {
                self.want(mention, std::slice::from_ref(platform));
            }
        }
        self.report(findings.problems);
        Ok(())
    }

    fn want(&mut self, mention: Mention, platforms: &[Platform]) {
        let name = mention.name.reference.clone();
        if self.exclusions.exclude(&name) {
            return;
        }
        let (known, wanted) =
            self.wanted.entry(name).or_insert_with(|| (mention.clone(), BTreeSet::new()));
        let archive = known.archive.take().or_else(|| mention.archive.clone());
        if mention.certainty < known.certainty {
            *known = mention;
        }
        known.archive = archive;
        wanted.extend(platforms.iter().cloned());
    }

    /// Each platform has much the same files, so a problem that is already known is skipped.
    fn report(&mut self, problems: Diagnostics) {
        let mut known: BTreeSet<String> = self.problems.iter().map(Diagnostic::to_string).collect();
        self.problems.extend(problems.into_iter().filter(|it| known.insert(it.to_string())));
    }

    /// Stages all that were found, and gives them with any warnings. Every failure is reported.
    pub(super) fn gather(mut self) -> Result<(Vec<FoundImage>, Diagnostics), Diagnostics> {
        let mut found = Vec::new();
        for (mention, platforms) in self.wanted.values() {
            let platforms: Vec<Platform> = platforms.iter().cloned().collect();
            let staged = self.stage(mention, &platforms).map_err(|error| mention.lacking(error));
            let staged = self.problems.keep(staged);
            found.extend(staged.map(|image| FoundImage { image, place: mention.place.clone() }));
        }
        Ok((found, self.problems.into_result()?))
    }
}

impl Mention {
    /// Says that the image cannot be had. That is an error only if it is certainly needed.
    fn lacking(&self, cause: Diagnostic) -> Diagnostic {
        let Self { name, place, certainty, .. } = self;
        let other_way = format!("to leave it out, add `{name}` to .sealignore");
        let help = cause.help.iter().chain([&other_way]).cloned().collect::<Vec<_>>().join("; ");
        match certainty {
            Certainty::Certain => {
                cause.context(format!("{place}: cannot get the container image {name}"))
            }
            Certainty::Doubtful => cause.into_warning().context(format!(
                "{place}: {name} may be a container image that is needed, and cannot be had"
            )),
        }
        .help(help)
    }
}
