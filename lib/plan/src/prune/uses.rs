//! The container images that something names. In doubt, an image counts as named.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_image::Digest;

use crate::Inputs;

/// A Pod can spell one image in many ways, with the registry's own name or none before it. So a name
/// is known here only by the last part of its repository, and by its tag.
#[derive(Clone, Debug, Default)]
pub struct ImageUses {
    /// Each is written `LAST_PART:TAG`.
    names: HashSet<String>,
    digests: HashSet<Digest>,
}

impl ImageUses {
    /// What the cluster's images carry, and those that a rollback may return to, and what the Spec
    /// itself names.
    pub(crate) fn of_record(inputs: Inputs<'_>) -> Result<Self, Diagnostic> {
        let record = inputs.record;
        let mut uses = Self::default();
        let present = record.images.values().map(|image| &image.digest);
        let launched = record.apps.iter().map(|app| &app.digest);
        let earlier = record.images_of_good_states().map(|image| &image.digest);
        for image in present.chain(launched).chain(earlier) {
            for carried in inputs.catalog.carried(image)?.iter() {
                uses.add_word(&carried.name.to_string());
                uses.digests.extend(carried.digest.clone());
            }
            // A tag that has been rebuilt no longer leads to the image that a rollback needs.
            let tags = inputs.catalog.image(image, None)?.container_tags(inputs.limits)?;
            uses.digests.extend(tags.into_values());
        }
        for spec in record.good_states.iter().map(|state| &state.spec).chain([&record.spec]) {
            uses.add_text(&serde_json::to_string_pretty(spec).unwrap_or_default());
        }
        Ok(uses)
    }

    /// Takes every word of the text for a name, and also the names that it gives in pieces.
    pub fn add_text(&mut self, text: &str) {
        caulk_objects::images::find(text).iter().for_each(|found| self.add_word(&found.name));
        // JSON's escapes must not stick to the word that follows them.
        let text = text.replace("\\n", " ").replace("\\t", " ");
        let is_of_name = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
        let words: HashSet<&str> = text.split(|c| !is_of_name(c)).collect();
        words.into_iter().for_each(|word| self.add_word(word));
    }

    fn add_word(&mut self, word: &str) {
        let last = word.rsplit('/').next().unwrap_or_default();
        // A shell's `${IMAGE:-web:1}` puts a dash before a name.
        let parts = last.split([':', '@']).map(|part| part.trim_start_matches('-'));
        let parts: Vec<&str> = parts.collect();
        match parts[..] {
            [name] => _ = self.names.insert(format!("{name}:latest")),
            _ => self.names.extend(parts.windows(2).map(|pair| pair.join(":"))),
        }
        self.digests.extend(parts.into_iter().filter_map(Digest::from_hex));
    }

    pub fn extend(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.digests.extend(other.digests.iter().cloned());
    }

    pub(crate) fn add_digests(&mut self, digests: impl IntoIterator<Item = Digest>) {
        self.digests.extend(digests);
    }

    /// A node that does not answer cannot say which sandbox it runs, so every one stays. They are tiny.
    pub(super) fn has_tag(&self, repository: &str, tag: &str) -> bool {
        let last = repository.rsplit('/').next().unwrap_or_default();
        last == "pause" || self.names.contains(&format!("{last}:{tag}"))
    }

    pub(super) fn has_digest(&self, digest: &Digest) -> bool {
        self.digests.contains(digest)
    }
}
