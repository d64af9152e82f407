//! Container images that a cluster image needs: finds where they are named, and stages them.
//!
//! It looks where sealos does, in the build folder and in the files that the build copies, and in
//! the folders of apps.

mod charts;
mod exclusions;
mod files;
mod gather;
mod kustomizations;
mod mentions;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Platform, Reference};
use caulk_oci::{ContainerImage, Store, Transaction};
use caulk_registry::client::RemoteName;

pub(super) use self::charts::KUBE_VERSION;
use self::exclusions::Exclusions;
pub(super) use self::files::{SearchFiles, copied_files};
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
    /// The archive that an image list says it is in.
    archive: Option<Content>,
}

pub(super) struct Containers<'a> {
    store: &'a Store,
    transaction: &'a Transaction,
    remote: Remote<'a>,
    options: &'a BuildOptions,
    /// The build folder without its ignore rules, which keep paths out of the image but not out of
    /// this search.
    folder: Context,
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
        folder: Context,
    ) -> Result<Self, Diagnostic> {
        let exclusions = Exclusions::read(&folder, store.blobs().limits())?;
        let wanted = BTreeMap::new();
        let problems = Diagnostics::default();
        Ok(Self { store, transaction, remote, options, folder, exclusions, wanted, problems })
    }

    /// Notes what the image for `platform` needs, given the files that it has `copied`.
    pub(super) fn search(
        &mut self,
        copied: SearchFiles,
        platform: &Platform,
    ) -> Result<(), Diagnostic> {
        if self.exclusions.exclude_everything() {
            return Ok(());
        }
        let mut files = files::in_build_folder(&self.folder)?;
        files.extend(copied);
        let mut search = search::Search::new(&files, self.transaction, self.options);
        search.run();
        for mention in search.mentions {
            let name = mention.name.reference.clone();
            if self.exclusions.exclude(&name) || files::is_in_registry_folder(&files, &name) {
                continue;
            }
            let (first, platforms) =
                self.wanted.entry(name).or_insert_with(|| (mention.clone(), BTreeSet::new()));
            first.archive = first.archive.take().or(mention.archive);
            platforms.insert(platform.clone());
        }
        // Each platform has much the same files, so problems that were already reported are
        // skipped.
        let known: BTreeSet<String> = self.problems.iter().map(Diagnostic::to_string).collect();
        self.problems
            .extend(search.problems.into_iter().filter(|it| !known.contains(&it.to_string())));
        Ok(())
    }

    /// Stages all that were found, and gives them with any warnings. Every failure is reported.
    pub(super) fn gather(mut self) -> Result<(Vec<FoundImage>, Diagnostics), Diagnostics> {
        let mut found = Vec::new();
        for (name, (mention, platforms)) in &self.wanted {
            let platforms: Vec<Platform> = platforms.iter().cloned().collect();
            let staged = self.stage(mention, &platforms).map_err(|error| {
                let other_way = format!("to leave it out, add `{name}` to .sealignore");
                let help =
                    error.help.iter().chain([&other_way]).cloned().collect::<Vec<_>>().join("; ");
                error
                    .context(format!("{}: cannot get the container image {name}", mention.place))
                    .help(help)
            });
            found.extend(self.problems.keep(staged).map(|digest| FoundImage {
                image: ContainerImage { name: name.in_full(), digest },
                place: mention.place.clone(),
            }));
        }
        Ok((found, self.problems.into_result()?))
    }
}
