//! What the path of a request names. Nothing in it is ever a path on the disk.

use caulk_fetch::percent_decode;
use caulk_image::{Digest, Reference};

use super::failure::Failure;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Route {
    Base,
    Catalog,
    In(String, Endpoint),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Endpoint {
    Tags,
    Manifest(Version),
    Blob(Digest),
    NewUpload,
    Upload(String),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Version {
    Tag(String),
    Digest(Digest),
}

impl Route {
    pub(super) fn parse(path: &str) -> Result<Self, Failure> {
        let path = percent_decode(path);
        let segments: Vec<&str> = path.strip_suffix('/').unwrap_or(&path).split('/').collect();
        let (name, endpoint) = match &segments[..] {
            ["", "v2"] => return Ok(Self::Base),
            ["", "v2", "_catalog"] => return Ok(Self::Catalog),
            ["", "v2", name @ .., "tags", "list"] => (name, Endpoint::Tags),
            ["", "v2", name @ .., "manifests", text] => (name, Endpoint::Manifest(version(text)?)),
            ["", "v2", name @ .., "blobs", "uploads"] => (name, Endpoint::NewUpload),
            ["", "v2", name @ .., "blobs", text] => (name, Endpoint::Blob(digest(text)?)),
            ["", "v2", name @ .., "blobs", "uploads", id] => {
                (name, Endpoint::Upload((*id).to_owned()))
            }
            _ => return Err(Failure::new(404, "UNSUPPORTED", "there is no such endpoint")),
        };
        let name = name.join("/");
        if name.contains([':', '@']) || name.parse::<Reference>().is_err() {
            return Err(Failure::new(400, "NAME_INVALID", "the repository's name is malformed"));
        }
        Ok(Self::In(name, endpoint))
    }
}

fn version(text: &str) -> Result<Version, Failure> {
    if text.contains(':') {
        digest(text).map(Version::Digest)
    } else {
        Ok(Version::Tag(text.to_owned()))
    }
}

pub(super) fn digest(text: &str) -> Result<Digest, Failure> {
    text.parse().map_err(|_| Failure::new(400, "DIGEST_INVALID", "expected a sha256 digest"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_name_may_hold_the_words_of_an_endpoint() {
        let route = Route::parse("/v2/blobs/manifests/tags/manifests/1").ok();
        let tag = Endpoint::Manifest(Version::Tag("1".to_owned()));
        assert_eq!(route, Some(Route::In("blobs/manifests/tags".to_owned(), tag)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_accepted_name_climbs(name in "(a|/|\\.|%2e|%2f|%00){0,6}") {
            if let Ok(Route::In(name, _)) = Route::parse(&format!("/v2/{name}/tags/list")) {
                prop_assert!(name.split('/').all(|part| part.starts_with('a')), "{name}");
            }
        }
    }
}
