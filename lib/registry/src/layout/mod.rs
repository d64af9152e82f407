//! The folder in which docker's registry keeps images, as sealos and a cluster's registry do too.
//!
//! | Path below `docker/registry/v2` | Holds |
//! |---|---|
//! | `blobs/sha256/XX/HEX/data` | content |
//! | `repositories/NAME/_layers/sha256/HEX/link` | a blob that the repository may serve |
//! | `repositories/NAME/_manifests/revisions/sha256/HEX/link` | a manifest or index, likewise |
//! | `repositories/NAME/_manifests/tags/TAG/current/link` | the digest that a tag means |

mod read;
mod stock;

use caulk_image::Digest;

pub(crate) use self::read::{Contents, Distribution};
pub use self::stock::Stock;

const TOP: &str = "docker/registry/v2";
const TOP_IN_IMAGE: &str = "registry/docker/registry/v2";
const TAGS: &str = "/_manifests/tags/";
const REVISIONS: &str = "/_manifests/revisions/sha256/";

fn blob_path(blob: &Digest) -> String {
    format!("blobs/sha256/{}/{}/data", &blob.hex()[..2], blob.hex())
}
