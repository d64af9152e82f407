//! Pulls and pushes the signatures, attestations and other referrers of an image.

use std::collections::BTreeMap;
use std::io::Read;

use caulk_base::Diagnostic;
use caulk_image::Digest;
use caulk_oci::{ImageConfig, Signature, SignatureKind, Transaction, media_type};
use serde_json::{Value, json};

use super::parts::{Encoded, Foreign, ImageSource, Parts};
use super::{Repository, Selection};

impl Repository {
    /// Stages what the registry has about one manifest or index.
    pub(super) fn stage_signatures_of(
        &self,
        subject: &Digest,
        transaction: &Transaction,
    ) -> Result<Vec<Signature>, Diagnostic> {
        if self.skips_signatures {
            return Ok(Vec::new());
        }
        let stage = |kind| {
            let bytes = match kind {
                SignatureKind::Referrers => self.index_of_referrers(subject)?,
                _ => self.optional_document(&kind.tag(subject))?,
            };
            let Some(bytes) = bytes else { return Ok(None) };
            let digest = transaction.put("", &bytes[..])?.digest;
            self.stage_digest(&digest, Selection::Everything, transaction, &|_| ())?;
            Ok(Some(Signature { subject: subject.clone(), kind, digest }))
        };
        let staged = SignatureKind::ALL.into_iter().filter_map(|kind| stage(kind).transpose());
        staged.collect::<Result<_, Diagnostic>>().map_err(|error| {
            error
                .context("its signatures")
                .help("try again, or give `build` or `pull` --remove-signatures")
        })
    }

    /// Lists the referrers that the API or the tag names and that still exist. They are sorted, so
    /// that a build gives the same digest however the registry orders them.
    fn index_of_referrers(&self, subject: &Digest) -> Result<Option<Vec<u8>>, Diagnostic> {
        let tagged = self.optional_document(&SignatureKind::Referrers.tag(subject))?;
        let tagged = tagged.map(|bytes| items(&bytes, "manifests")).unwrap_or_default();
        let mut referrers = BTreeMap::new();
        for entry in tagged.into_iter().chain(self.referrers(subject)?.unwrap_or_default()) {
            if let Some(digest) = digest_in(&entry)
                && self.has_optional_document(&digest.to_string())?
            {
                referrers.insert(digest, entry);
            }
        }
        if referrers.is_empty() {
            return Ok(None);
        }
        let manifests: Vec<Value> = referrers.into_values().collect();
        let index =
            json!({"schemaVersion": 2, "mediaType": media_type::INDEX, "manifests": manifests});
        Ok(Some(Encoded::json(media_type::INDEX, &index)?.bytes))
    }

    /// Adds to the signatures that the registry has. A site may have signed the image too.
    pub(super) fn push_signature(
        &self,
        source: &ImageSource,
        signature: &Signature,
    ) -> Result<(), Diagnostic> {
        let tag = signature.tag();
        let push = || {
            let parts = Parts::of(source, &signature.digest, Foreign::Kept)?;
            self.ensure_below(&parts, &|_| ())?;
            // A registry with the referrers API has listed them as they came.
            if signature.kind == SignatureKind::Referrers
                && self.referrers(&signature.subject)?.is_some()
            {
                return Ok(());
            }
            let document = match self.other_document(&tag, parts.digest())? {
                Some(theirs) => self.union(signature.kind, parts.top, &theirs)?,
                None => Some(parts.top),
            };
            document.map_or(Ok(()), |document| self.ensure_document(&tag, &document))
        };
        push().map_err(|error| error.context(format!("its signature {tag}")))
    }

    /// Returns `None` if the registry's document is to stay.
    fn union(
        &self,
        kind: SignatureKind,
        ours: Encoded,
        theirs: &[u8],
    ) -> Result<Option<Encoded>, Diagnostic> {
        // Signatures of one payload share their layer, and differ in its annotations.
        let (field, is_same): (_, fn(&Value, &Value) -> bool) = match kind {
            SignatureKind::Sbom => return Ok(None),
            SignatureKind::Referrers => ("manifests", |a, b| a["digest"] == b["digest"]),
            SignatureKind::Signatures | SignatureKind::Attestations => ("layers", |a, b| a == b),
        };
        let own = items(&ours.bytes, field);
        let mut all = items(theirs, field);
        let new: Vec<_> = own.iter().filter(|it| !all.iter().any(|a| is_same(a, it))).collect();
        if new.is_empty() {
            return Ok(None);
        }
        all.extend(new.into_iter().cloned());
        if all.len() == own.len() {
            return Ok(Some(ours));
        }
        let media_type = &ours.descriptor.media_type;
        let mut union = json!({"schemaVersion": 2, "mediaType": media_type});
        if kind != SignatureKind::Referrers {
            let mut config = ImageConfig::default();
            config.rootfs.diff_ids = all.iter().filter_map(digest_in).collect();
            let config = Encoded::json(media_type::CONFIG, &config)?;
            self.upload(&config.descriptor, &|| Ok(Box::new(&config.bytes[..]) as Box<dyn Read>))?;
            union["config"] = json!(config.descriptor);
        }
        union[field] = all.into();
        Encoded::json(media_type, &union).map(Some)
    }
}

/// The descriptors in a field of a document, with all that they say.
fn items(document: &[u8], field: &str) -> Vec<Value> {
    let document: Value = serde_json::from_slice(document).unwrap_or_default();
    document[field].as_array().cloned().unwrap_or_default()
}

fn digest_in(descriptor: &Value) -> Option<Digest> {
    descriptor["digest"].as_str()?.parse().ok()
}
