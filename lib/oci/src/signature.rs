//! Signatures and attestations, which a registry keeps beside an image under tags that are made
//! from its digest.

use std::collections::BTreeSet;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};

use crate::{Blobs, Descriptor, Document, Transaction};

/// A manifest or an index that says something about an image: a signature, an attestation or an
/// SBOM.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    /// The manifest or index that it is about.
    pub subject: Digest,
    pub kind: SignatureKind,
    pub digest: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SignatureKind {
    /// A manifest of cosign's with a layer for each signature.
    Signatures,
    /// A manifest of cosign's with a layer for each attestation.
    Attestations,
    Sbom,
    /// An index of OCI referrers. Clients look for its tag where a registry has no referrers API.
    Referrers,
}

impl SignatureKind {
    pub const ALL: [Self; 4] = [Self::Signatures, Self::Attestations, Self::Sbom, Self::Referrers];

    pub fn tag(self, subject: &Digest) -> String {
        let ending = match self {
            Self::Signatures => ".sig",
            Self::Attestations => ".att",
            Self::Sbom => ".sbom",
            Self::Referrers => "",
        };
        format!("sha256-{}{ending}", subject.hex())
    }

    /// Returns the kind and the subject, or `None` for an ordinary tag.
    pub fn of_tag(tag: &str) -> Option<(Self, Digest)> {
        let subject = Digest::from_hex(tag.strip_prefix("sha256-")?.split('.').next()?)?;
        Some((Self::ALL.into_iter().find(|kind| kind.tag(&subject) == tag)?, subject))
    }
}

impl Signature {
    /// Returns `None` if `tag` is an ordinary tag.
    pub fn tagged(tag: &str, digest: &Digest) -> Option<Self> {
        let (kind, subject) = SignatureKind::of_tag(tag)?;
        Some(Self { subject, kind, digest: digest.clone() })
    }

    pub fn tag(&self) -> String {
        self.kind.tag(&self.subject)
    }

    /// Its name in the repository of `image`.
    pub fn name_beside(&self, image: &Reference) -> Result<Reference, Diagnostic> {
        let registry = image.registry().unwrap_or("docker.io");
        Ok(format!("{registry}/{}:{}", image.path(), self.tag()).parse()?)
    }
}

impl Blobs {
    /// Collects the signatures of an image, of those of its platforms that are here, and of its
    /// referrers in turn. `find` gives one subject's, and must leave them among these blobs.
    pub fn signatures(
        &self,
        image: &Digest,
        mut find: impl FnMut(&Digest) -> Result<Vec<Signature>, Diagnostic>,
    ) -> Result<Vec<Signature>, Diagnostic> {
        let mut pending = Vec::new();
        let note = |descriptor: &Descriptor, _: &Document| {
            pending.push((descriptor.digest.clone(), 0));
            Ok(())
        };
        self.walk(image, |entry| !entry.is_attachment(), note)?;
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        while let Some((subject, depth)) = pending.pop() {
            self.limits().includes.check(depth).map_err(|error| error.context("its referrers"))?;
            if !seen.insert(subject.clone()) {
                continue;
            }
            for signature in find(&subject)? {
                if let Document::Index(referrers) = self.document(&signature.digest)?.1 {
                    pending
                        .extend(referrers.manifests.into_iter().map(|it| (it.digest, depth + 1)));
                }
                found.push(signature);
            }
        }
        found.sort();
        Ok(found)
    }
}

impl Transaction {
    /// The signatures of `image` that have names of their own in the store, as a pull leaves them.
    ///
    /// A signature is about a digest, so it holds in any repository. Where several repositories have
    /// one, that of `name` wins.
    pub fn named_signatures(
        &self,
        name: Option<&Reference>,
        image: &Digest,
    ) -> Result<Vec<Signature>, Diagnostic> {
        let mut named = self.preview()?.named()?;
        named.sort_by_key(|(it, _)| {
            name.is_none_or(|name| (it.registry(), it.path()) != (name.registry(), name.path()))
        });
        let mut signatures: Vec<_> = named
            .iter()
            .filter_map(|(name, document)| Signature::tagged(name.tag()?, &document.digest))
            .collect();
        let mut tags = BTreeSet::new();
        signatures.retain(|signature| tags.insert(signature.tag()));
        self.blobs().signatures(image, |subject| {
            Ok(signatures.iter().filter(|it| it.subject == *subject).cloned().collect())
        })
    }
}
