//! Finds the stored image that an argument means.

use std::collections::BTreeSet;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::Store;

/// Fewer digits would be too easy to hit with a mistyped name.
const SHORTEST_DIGEST: usize = 6;

pub(crate) struct Found {
    pub(crate) digest: Digest,
    /// The name that was typed, or for a digest every name that points to it.
    pub(crate) names: Vec<Reference>,
}

/// Finds an image by its name, or by the start of its digest.
pub(crate) fn find(store: &Store, text: &str) -> Result<Found, Diagnostic> {
    let named = store.named()?;
    let name = text.parse::<Reference>();
    if let Some((name, image)) = named.iter().find(|(stored, _)| Ok(stored) == name.as_ref()) {
        return Ok(Found { digest: image.digest.clone(), names: vec![name.clone()] });
    }
    let digits = text.rsplit_once("sha256:").map_or(text, |(_, digits)| digits);
    let fits =
        |digest: &&Digest| digits.len() >= SHORTEST_DIGEST && digest.hex().starts_with(digits);
    let mut digests: BTreeSet<Digest> =
        named.iter().map(|(_, image)| &image.digest).filter(fits).cloned().collect();
    digests.extend(Digest::from_hex(digits).filter(|digest| store.contains(digest)));
    match (digests.pop_first(), digests.is_empty()) {
        (Some(digest), true) => {
            let names = named.into_iter().filter(|(_, image)| image.digest == digest);
            Ok(Found { names: names.map(|(name, _)| name).collect(), digest })
        }
        (Some(_), false) => Err(Diagnostic::error(format!("several digests start with {digits}"))
            .help("give more digits")),
        (None, _) => Err(store.not_found(&name?)),
    }
}
