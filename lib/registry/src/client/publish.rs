//! Copies container images to a site's registry, from a registry's folder or from a cluster image.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::Store;

use super::carried::{Container, version};
use super::parts::{Foreign, ImageSource, Parts};
use super::tags::{Spared, Tagged};
use super::{Host, OnProgress, Pushable, Registries, RemoteName, Repository};
use crate::layout::Distribution;

/// `HOST[:PORT][/PREFIX]`.
#[derive(Clone, Debug)]
pub struct Destination {
    pub(super) host: Host,
    /// Empty, or ending in `/`.
    pub(super) prefix: String,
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
    /// The name that a container image has here: its own, with this in place of its registry.
    pub fn name_for(&self, name: &Reference) -> Result<Reference, Diagnostic> {
        let Self { host, prefix } = self;
        let in_full = name.in_full();
        let (_, rest) = in_full.split_once('/').unwrap_or_default();
        Ok(format!("{host}/{prefix}{rest}").parse()?)
    }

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
        let repositories = layout.repositories();
        let source = ImageSource::Folder(layout, self.limits);
        for (repository, contents) in repositories {
            let name = format!("{}/{}{repository}", to.host, to.prefix);
            let publish = || {
                let path = to.path(&repository).ok_or_else(|| {
                    Diagnostic::error("a registry takes no repository of this name")
                })?;
                let repository = self.open_at(&to.host, path, "pull,push")?;
                let spared = Spared::EveryPlatform;
                Container::in_repository(&source, &contents).iter().try_for_each(|(tag, image)| {
                    let target = Target { repository: &name, tag: tag.as_deref(), spared };
                    repository.publish(image, &target, &|_| (), events)
                })
            };
            publish().map_err(|error| error.context(format_args!("cannot push {name}")))?;
        }
        Ok(())
    }

    /// Sends what the registries lack of the container images that `image` carries, and of their
    /// signatures. `target` gives the name for each, of which the digest is ignored.
    pub fn push_carried(
        &self,
        store: &Store,
        image: &Digest,
        target: &dyn Fn(&Reference) -> Result<Reference, Diagnostic>,
        progress: OnProgress<'_>,
        events: &dyn Fn(Published<'_>),
    ) -> Result<(), Diagnostic> {
        let all = Container::of(store, image)?;
        let mut first_of_tag = BTreeMap::new();
        let mut pushes = Vec::new();
        for container in &all {
            let to = target(&container.name)?;
            let (host, path) = RemoteName::from(to.clone()).locate(None)?;
            let name = format!("{host}/{path}");
            let tagged = to.tag().map(|tag| format!("{name}:{tag}"));
            let spared = match tagged {
                Some(tagged) => claim(
                    container,
                    first_of_tag.entry(tagged.clone()).or_insert(container),
                    &tagged,
                )?,
                None => Spared::Everything,
            };
            pushes.push((container, to, host, path, name, spared));
        }
        for (container, to, host, path, name, spared) in pushes {
            let target = Target { repository: &name, tag: to.tag(), spared };
            self.open_at(&host, path, "pull,push")
                .and_then(|repository| {
                    repository.publish(&container.image, &target, progress, events)
                })
                .map_err(|error| error.context(format_args!("cannot push {name}")))?;
        }
        Ok(())
    }
}

/// Says how far `container` may change the tag `tagged`, to which `first` has the best claim.
fn claim(container: &Container, first: &Container, tagged: &str) -> Result<Spared, Diagnostic> {
    if container.name.digest().is_some() || container.is_in_folder() != first.is_in_folder() {
        Ok(Spared::Everything)
    } else if container.name == first.name || container.image.digest == first.image.digest {
        Ok(Spared::EveryPlatform)
    } else {
        Err(Diagnostic::error(format!(
            "{} and {} would both be {tagged}",
            first.name, container.name
        ))
        .help("give one of them another tag, and build the image again"))
    }
}

struct Target<'a> {
    /// The repository's name with its registry, for messages.
    repository: &'a str,
    tag: Option<&'a str>,
    spared: Spared,
}

impl Repository {
    /// The tag comes last, so that a Pod that finds the image finds its signatures too.
    fn publish(
        &self,
        image: &Pushable,
        &Target { repository, tag, spared }: &Target<'_>,
        progress: OnProgress<'_>,
        events: &dyn Fn(Published<'_>),
    ) -> Result<(), Diagnostic> {
        let mut parts = Parts::of(&image.source, &image.digest, Foreign::LeftOut)?;
        self.ensure_image(&parts, progress)?;
        if *parts.digest() != image.digest {
            // Some registries take an index that lacks platforms, and then it keeps its digest.
            let top = image.source.document(&image.digest)?.1;
            let present = Parts::of(&image.source, &image.digest, Foreign::Kept)?;
            let is_complete = *present.digest() == image.digest;
            let whole = Parts { top, ..present };
            match self.ensure_image(&whole, &|_| ()) {
                Ok(()) => {
                    // Its empty entries must not replace platforms that the tag has.
                    let has_other = |tag| self.other_document(tag, &image.digest);
                    if is_complete || tag.map(has_other).transpose()?.flatten().is_none() {
                        parts = whole;
                    }
                }
                Err(refusal) => events(Published::Warning(
                    Diagnostic::warning(format!(
                        "{repository}@{} lacks some of its platforms, and was refused: {}",
                        image.digest, refusal.message
                    ))
                    .help("a Pod that names this digest cannot start, and no signature of it holds; name a tag, or one platform's digest"),
                )),
            }
        }
        image.signatures.iter().try_for_each(|it| self.push_signature(&image.source, it))?;

        let name = format!("{repository}{}", version(tag, parts.digest()));
        if let Some(tag) = tag {
            let tagged = self.image_for_tag(tag, &parts, spared)?;
            tagged.document(&parts).map_or(Ok(()), |it| self.ensure_document(tag, it))?;
            if let Tagged::Joined(joined) = tagged {
                events(Published::Warning(joined.warning(&name)));
            }
        }
        events(Published::Image(&name));
        Ok(())
    }

    fn ensure_image(&self, parts: &Parts<'_>, progress: OnProgress<'_>) -> Result<(), Diagnostic> {
        self.ensure_below(parts, progress)?;
        self.ensure_document(&parts.digest().to_string(), &parts.top)
    }
}
