//! Copies every image of a registry's folder to another registry.

use std::path::Path;
use std::str::FromStr;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::Descriptor;

use super::parts::Parts;
use super::{Host, Registries, Repository};
use crate::layout::{Contents, Distribution};

/// `HOST[:PORT][/PREFIX]`.
#[derive(Clone, Debug)]
pub struct Destination {
    host: Host,
    /// Empty, or ending in `/`.
    prefix: String,
}

pub enum Published<'a> {
    /// The registry now has this image, by tag or by digest.
    Image(&'a str),
    Warning(Diagnostic),
}

impl FromStr for Destination {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        if text.contains("://") {
            return Err(Diagnostic::error("write it as HOST[:PORT][/PREFIX], with no scheme"));
        }
        let parts = text.split('/').skip(1).filter(|part| !part.is_empty());
        let prefix = parts.map(|part| format!("{part}/")).collect();
        let destination = Self { host: text.parse()?, prefix };
        match destination.path("image") {
            Some(_) => Ok(destination),
            None => Err(Diagnostic::error(
                "a prefix is lower-case letters and digits, joined by . _ - or /",
            )),
        }
    }
}

impl Destination {
    /// Returns the repository's path at the destination, or `None` if that is no valid name.
    fn path(&self, repository: &str) -> Option<String> {
        let path = format!("{}{repository}", self.prefix);
        format!("registry.invalid/{path}:tag").parse::<Reference>().ok().map(|_| path)
    }
}

impl Registries {
    /// Sends only what the registry lacks. `folder` holds `docker/registry/v2`.
    pub fn publish(
        &self,
        folder: &Path,
        to: &Destination,
        events: &dyn Fn(Published<'_>),
    ) -> Result<(), Diagnostic> {
        let layout = Distribution::in_folder(folder).ok_or_else(|| {
            Diagnostic::error(format!("{} holds no docker/registry/v2", folder.display()))
                .help("name the folder that a registry keeps its images in")
        })?;
        for (repository, contents) in layout.repositories() {
            let name = format!("{}/{}{repository}", to.host, to.prefix);
            let publish = || {
                let path = to.path(&repository).ok_or_else(|| {
                    Diagnostic::error("a registry takes no repository of this name")
                })?;
                let parts = Parts::new(&layout, self.limits);
                self.open_at(&to.host, path, "pull,push")?.publish(&name, &contents, parts, events)
            };
            publish().map_err(|error| error.context(format_args!("cannot push {name}")))?;
        }
        Ok(())
    }
}

impl Repository {
    fn publish(
        &self,
        name: &str,
        Contents { tags, revisions }: &Contents,
        mut parts: Parts<'_>,
        events: &dyn Fn(Published<'_>),
    ) -> Result<(), Diagnostic> {
        for image in revisions {
            parts.add(image)?;
        }
        self.push_blobs(&parts, &|_| ())?;
        for (document, bytes) in &parts.documents {
            self.ensure_document(&document.digest.to_string(), document, bytes)?;
        }
        for image in revisions {
            let (document, bytes, refusal) = self.whole_or_narrowed(image, &mut parts)?;
            let own_tags: Vec<_> = tags.iter().filter(|(_, it)| *it == image).collect();
            for (tag, _) in &own_tags {
                self.ensure_document(tag, &document, &bytes)?;
                events(Published::Image(&format!("{name}:{tag}")));
            }
            match refusal {
                None if !own_tags.is_empty() => {}
                None => events(Published::Image(&format!("{name}@{image}"))),
                Some(refusal) => events(Published::Warning(
                    Diagnostic::warning(format!(
                        "{name}@{image} lacks some of its platforms, and was refused: {}",
                        refusal.message
                    ))
                    .help("a Pod that names this digest cannot start; name a tag, or one platform's digest"),
                )),
            }
        }
        Ok(())
    }

    /// Pushes an index that lacks platforms unchanged, so that it keeps its digest. If the registry
    /// refuses that, returns the index without those platforms, and the refusal.
    fn whole_or_narrowed(
        &self,
        image: &Digest,
        parts: &mut Parts<'_>,
    ) -> Result<(Descriptor, Vec<u8>, Option<Diagnostic>), Diagnostic> {
        let (sent, (_, bytes)) = (parts.add(image)?, parts.read(image)?);
        let whole = Descriptor::new(&sent.media_type, image.clone(), bytes.len() as u64);
        let is_narrowed = whole != sent;
        match is_narrowed.then(|| self.ensure_document(&image.to_string(), &whole, &bytes)) {
            None | Some(Ok(())) => Ok((whole, bytes, None)),
            Some(Err(refusal)) => {
                let narrowed = parts.documents.iter().find(|(document, _)| *document == sent);
                let bytes = narrowed.map(|(_, bytes)| bytes.clone()).unwrap_or_default();
                Ok((sent, bytes, Some(refusal)))
            }
        }
    }

    /// Pushes a document unless it is there, since a registry with immutable tags may refuse even
    /// the same bytes again.
    fn ensure_document(
        &self,
        name: &str,
        document: &Descriptor,
        bytes: &[u8],
    ) -> Result<(), Diagnostic> {
        match self.digest_of(name)? {
            Some(there) if there == document.digest => Ok(()),
            _ => self.put_document(name, document, bytes),
        }
    }
}
