//! Stages one container image: from its archive, from the store, or from its registry.

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::{Descriptor, Index, archive, media_type};
use caulk_registry::client::Selection;

use super::{Containers, Mention};
use crate::build::content::Content;

impl Containers<'_> {
    /// Stages a container image. A name with a digest gets exactly that content, and any other is
    /// narrowed to `platforms`.
    pub(super) fn stage(
        &self,
        mention: &Mention,
        platforms: &[Platform],
    ) -> Result<Digest, Diagnostic> {
        let name = &mention.name.reference;
        let whole = match &mention.archive {
            Some(archive) => self.unpack(archive, name)?,
            None => self.find(mention, platforms)?,
        };
        let entry = |platform| {
            let image = self.transaction.blobs().image(&whole, platform)?;
            let (manifest, _) = self.transaction.blobs().document(&image.manifest)?;
            Ok(Descriptor { platform: Some(image.config.platform), ..manifest })
        };
        let mut entries = platforms.iter().map(entry).collect::<Result<Vec<_>, Diagnostic>>()?;
        entries.dedup();
        match (name.digest(), &entries[..]) {
            (Some(pinned), _) if *pinned == whole => Ok(whole),
            (Some(_), _) => Err(Diagnostic::error(format!("its archive holds {whole}"))),
            (None, [only]) => Ok(only.digest.clone()),
            (None, _) => {
                Ok(self.transaction.put_json(media_type::INDEX, &Index::new(entries))?.digest)
            }
        }
    }

    fn find(
        &self,
        Mention { name, .. }: &Mention,
        platforms: &[Platform],
    ) -> Result<Digest, Diagnostic> {
        let reference = &name.reference;
        let can_pull = self.remote.registries.can_locate(name);
        if self.options.names.contains(reference) {
            return Err(Diagnostic::error("that is the name of the image being built")
                .help("give -t another"));
        }
        let suits =
            |digest: &Digest| platforms.iter().all(|it| self.store.image(digest, it).is_ok());
        match self.store.resolve(reference)? {
            Some(stored) if suits(&stored) || !can_pull => Ok(stored),
            None if !can_pull => {
                Err(Diagnostic::error("it is not in the store, and its name has no registry")
                    .help("load it, or set CAULK_DEFAULT_REGISTRY, to docker.io for Docker Hub"))
            }
            // All platforms are pulled, since no registry would accept the pinned index without
            // them.
            _ if reference.digest().is_some() => {
                self.remote.stage(name, Selection::Everything, self.transaction)
            }
            _ => self.remote.stage(name, Selection::Platforms(platforms), self.transaction),
        }
    }

    fn unpack(&self, archive: &Content, name: &Reference) -> Result<Digest, Diagnostic> {
        let images =
            archive::stage(self.transaction, archive.open().map_err(Diagnostic::from_io)?)?;
        let only = images.first().filter(|first| images.iter().all(|it| it.digest == first.digest));
        let image = only.or_else(|| images.iter().find(|image| image.name.as_ref() == Some(name)));
        let several =
            || Diagnostic::error("its archive holds several images, and none of that name");
        Ok(image.ok_or_else(several)?.digest.clone())
    }
}
