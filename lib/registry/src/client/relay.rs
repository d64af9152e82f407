//! Copies images from one registry to another, and leaves nothing of them in the store.

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::{Document, SignatureKind, Store, Transaction};

use super::parts::ImageSource;
use super::{
    Destination, OnProgress, Pushable, Pushed, Registries, RemoteName, Repository, Selection,
};

pub struct Relay<'a> {
    pub registries: &'a Registries,
    /// Its disk holds one image at a time, and its blobs are not downloaded again.
    pub store: &'a Store,
    /// With `None`, every platform that the source has is copied.
    pub platform: Option<Platform>,
    /// Whether a tag is replaced even if it loses platforms.
    pub may_narrow: bool,
}

impl Registries {
    /// Lists the repositories under the prefix of `place`, without that prefix.
    pub fn repositories(&self, place: &Destination) -> Result<Vec<String>, Diagnostic> {
        let Destination { host, prefix } = place;
        let registry = self.open_for(host, String::new(), "registry:catalog:*".to_owned())?;
        let all = registry.catalog().map_err(|error| {
            let error = error.context(format!("cannot list the repositories of {host}"));
            error.help("check the login; where a registry lists none, use `caulk registry copy`")
        })?;
        Ok(all.iter().filter_map(|it| it.strip_prefix(prefix).map(str::to_owned)).collect())
    }

    /// Lists the tags of such a repository, but not those of signatures, which go with their images.
    pub fn image_tags(
        &self,
        place: &Destination,
        repository: &str,
    ) -> Result<Vec<String>, Diagnostic> {
        let tags = self.to_pull(&place.name(repository, "latest")?)?.tags()?;
        Ok(tags.into_iter().filter(|tag| SignatureKind::of_tag(tag).is_none()).collect())
    }
}

impl Destination {
    /// The name of a tag here.
    pub fn name(&self, repository: &str, tag: &str) -> Result<RemoteName, Diagnostic> {
        let name: RemoteName = format!("{}/{}{repository}", self.host, self.prefix).parse()?;
        name.with_tag(tag)
    }
}

impl Relay<'_> {
    /// Copies an image with its signatures. One that is there already is not downloaded.
    pub fn copy(
        &self,
        from: &RemoteName,
        to: &RemoteName,
        progress: OnProgress<'_>,
    ) -> Result<Pushed, Diagnostic> {
        let (source, target) = (self.registries.to_pull(from)?, self.registries.to_push(to)?);
        let transaction = self.store.begin()?;
        let staged = ImageSource::Store(transaction.blobs().clone());
        let digest = source.stage_top(&from.reference, &transaction)?;
        if let Some(tag) = to.reference.tag()
            && target.has_optional_document(tag)?
            && target.other_document(tag, &digest)?.is_none()
        {
            let signatures = source.stage_signatures_of(&digest, &transaction)?;
            signatures.iter().try_for_each(|it| target.push_signature(&staged, it))?;
            return Ok(Pushed { digest, warning: None });
        }
        match &self.platform {
            None => source.stage_what_is_there(&digest, &transaction, progress)?,
            Some(platform) => {
                let selection = Selection::Platforms(std::slice::from_ref(platform));
                source.stage_digest(&digest, selection, &transaction, progress)?;
                transaction.blobs().require_platform(&digest, platform)?;
            }
        }
        let find = |subject: &Digest| source.stage_signatures_of(subject, &transaction);
        let signatures = transaction.blobs().signatures(&digest, find)?;
        let image = Pushable { source: staged, digest, signatures };
        target.push(&image, &to.reference, self.may_narrow, progress)
    }
}

impl Repository {
    /// Stages an image without giving it a name, and returns its digest.
    pub fn stage_unnamed(
        &self,
        name: &Reference,
        selection: Selection<'_>,
        transaction: &Transaction,
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        self.stage(name.tag().unwrap_or_default(), name.digest(), selection, transaction, progress)
    }

    fn stage_top(&self, name: &Reference, transaction: &Transaction) -> Result<Digest, Diagnostic> {
        let top = self.document(name.tag().unwrap_or_default(), name.digest())?;
        Ok(transaction.put("", &top[..])?.digest)
    }

    /// A registry that was itself filled for one platform lacks the others that its indexes list.
    fn stage_what_is_there(
        &self,
        top: &Digest,
        transaction: &Transaction,
        progress: OnProgress<'_>,
    ) -> Result<(), Diagnostic> {
        let Document::Index(index) = transaction.blobs().document(top)?.1 else {
            return self.stage_digest(top, Selection::Everything, transaction, progress);
        };
        for entry in &index.manifests {
            if self.has_optional_document(&entry.digest.to_string())? {
                self.stage_digest(&entry.digest, Selection::Everything, transaction, progress)?;
            }
        }
        transaction.blobs().closure(top).map(drop)
    }
}
