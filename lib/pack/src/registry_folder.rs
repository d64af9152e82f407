//! Writes container images into a registry's folder, such as the `registry/` of a sealos image.

use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use caulk_base::output::{Content, Output};
use caulk_base::{Diagnostic, Diagnostics};
use caulk_image::{Digest, FileKind, Platform, Reference};
use caulk_oci::{ContainerImage, Store, Transaction, Verified, archive};
use caulk_registry::client::{RemoteName, Selection};
use caulk_registry::layout::Stock;

use crate::{BuildOptions, Built, Remote, build};

/// The container images to write.
pub struct FolderContents {
    /// A build folder, which is searched as a build would search it.
    pub context: Option<PathBuf>,
    pub images: Vec<RemoteName>,
    pub archives: Vec<NamedArchive>,
    pub platform: Platform,
    /// Whether `images` and `archives` keep their other platforms.
    pub keeps_all_platforms: bool,
}

/// `[docker-archive:|oci-archive:]FILE@NAME`.
#[derive(Clone)]
pub struct NamedArchive {
    file: PathBuf,
    name: Reference,
}

impl FromStr for NamedArchive {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let formats = ["docker-archive:", "oci-archive:"];
        let text = formats.iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text);
        let (file, name) =
            text.split_once('@').ok_or_else(|| Diagnostic::error("write it as FILE@NAME"))?;
        Ok(Self { file: file.into(), name: name.parse()? })
    }
}

/// Adds to what `folder` has, and returns the images' names and any warnings. It writes nothing
/// unless every image can be had.
pub fn fill_registry_folder(
    store: &Store,
    remote: Remote<'_>,
    contents: &FolderContents,
    folder: &Path,
) -> Result<(Vec<String>, Vec<Diagnostic>), Diagnostics> {
    let transaction = store.begin()?;
    let Built { digest: carrier, warnings, .. } = search(store, &transaction, remote, contents)?;
    let mut containers = transaction.blobs().container_images(&carrier)?;
    let mut errors = Diagnostics::default();
    let mut add = |name: &Reference, staged: Result<Digest, Diagnostic>| {
        let digest = staged.and_then(|it| contents.narrow(name, it, &transaction));
        let digest = errors.keep(digest.map_err(|it| it.context(format!("cannot get {name}"))));
        let container =
            |digest| ContainerImage { name: name.in_full(), digest, signatures: vec![] };
        containers.extend(digest.map(container));
    };
    for name in &contents.images {
        add(&name.reference, contents.stage(name, store, &transaction, remote));
    }
    for NamedArchive { file, name } in &contents.archives {
        add(name, unpack(file, &transaction));
    }
    errors.into_result()?;

    let blobs = transaction.blobs();
    let no_files = transaction.tree(&blobs.image(&carrier, &contents.platform)?)?;
    let carrier = transaction.attach(&carrier, &containers)?;
    write(&Stock::of(blobs, &carrier, Arc::new(no_files), false)?, folder)?;
    Ok((containers.into_iter().map(|it| it.name).collect(), warnings))
}

/// Builds an image with no files, which carries what a build of the context would.
fn search(
    store: &Store,
    transaction: &Transaction,
    remote: Remote<'_>,
    contents: &FolderContents,
) -> Result<Built, Diagnostics> {
    let scratch = transaction.scratch_path();
    let kubefile = scratch.join("Kubefile");
    fs_err::create_dir(&scratch)
        .and_then(|()| fs_err::write(&kubefile, "FROM scratch\n"))
        .map_err(Diagnostic::from_io)?;
    let options = BuildOptions {
        folder: contents.context.clone().unwrap_or(scratch),
        kubefile: Some(kubefile),
        platforms: vec![contents.platform.clone()],
        ..BuildOptions::default()
    };
    build(store, transaction, remote, &options)
}

impl FolderContents {
    fn is_kept_whole(&self, name: &Reference) -> bool {
        self.keeps_all_platforms || name.digest().is_some()
    }

    /// As in a build, an image in the store comes before the registry's.
    fn stage(
        &self,
        name: &RemoteName,
        store: &Store,
        transaction: &Transaction,
        remote: Remote<'_>,
    ) -> Result<Digest, Diagnostic> {
        let reference = &name.reference;
        let suits = |digest: &Digest| {
            !self.keeps_all_platforms && store.image(digest, &self.platform).is_ok()
        };
        let can_pull = remote.registries.can_locate(name);
        if let Some(stored) = store.resolve(reference)?.filter(|it| suits(it) || !can_pull) {
            return Ok(stored);
        }
        let selection = if self.is_kept_whole(reference) {
            Selection::Everything
        } else {
            Selection::Platforms(std::slice::from_ref(&self.platform))
        };
        let repository = remote.registries.to_pull(name)?;
        repository.stage_unnamed(reference, selection, transaction, &|it| remote.report(name, it))
    }

    fn narrow(
        &self,
        name: &Reference,
        whole: Digest,
        transaction: &Transaction,
    ) -> Result<Digest, Diagnostic> {
        if self.is_kept_whole(name) {
            return Ok(whole);
        }
        Ok(transaction.blobs().image(&whole, &self.platform)?.manifest)
    }
}

fn unpack(file: &Path, transaction: &Transaction) -> Result<Digest, Diagnostic> {
    let file = fs_err::File::open(file).map_err(Diagnostic::from_io)?;
    match &archive::stage_containers(transaction, file)?[..] {
        [first, others @ ..] if others.iter().all(|it| it.digest == first.digest) => {
            Ok(first.digest.clone())
        }
        _ => Err(Diagnostic::error("its archive holds several images").help("save it alone")),
    }
}

/// Each file appears whole, and a tag after all that it needs, so a registry may be serving them.
fn write(stock: &Stock, folder: &Path) -> Result<(), Diagnostic> {
    for entry in stock.entries() {
        let path = entry.path.under(folder);
        let FileKind::File { size, digest } = entry.kind else {
            fs_err::create_dir_all(path).map_err(Diagnostic::from_io)?;
            continue;
        };
        let is_there = fs_err::File::open(&path).is_ok_and(|file| {
            file.metadata().is_ok_and(|it| it.len() == size)
                && io::copy(&mut Verified::new(file, digest, size), &mut io::sink()).is_ok()
        });
        if !is_there {
            let mut output = Output::create(&path, Content::Plain)?;
            stock
                .open(&entry.path)
                .and_then(|mut content| io::copy(&mut content, &mut output))
                .map_err(|error| Diagnostic::from_io(error).context(path.display()))?;
            output.finish()?;
        }
    }
    Ok(())
}
