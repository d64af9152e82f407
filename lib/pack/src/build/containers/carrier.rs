//! An image with no files and no command, which only carries a container image to a cluster.

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};
use caulk_objects::images::Certainty;
use caulk_oci::{ContainerImage, Store, Transaction};
use caulk_registry::client::RemoteName;

use super::{Containers, Exclusions, Mention};
use crate::Remote;
use crate::build::BuildOptions;
use crate::build::stage::Stage;
use crate::build::variables::VariableUsage;

/// Stages an image that carries `source` under the name `served`, and gives its name and digest.
///
/// Each served name has a repository of its own, and so an entry of its own in a cluster.
pub fn carrier(
    store: &Store,
    transaction: &Transaction,
    remote: Remote<'_>,
    (source, served): (&RemoteName, &Reference),
    platforms: &[Platform],
) -> Result<(Reference, Digest), Diagnostic> {
    let options = BuildOptions::default();
    let containers = Containers::new(store, transaction, remote, &options, Exclusions::default());
    let certainty = Certainty::Certain;
    let mention = Mention { name: source.clone(), place: String::new(), certainty, archive: None };
    let staged = containers.stage(&mention, platforms);
    let staged = staged.map_err(|error| error.context(format!("cannot get {source}")))?;

    let usage = VariableUsage::new(store.blobs().limits().file_bytes);
    let empty = Stage::default().store(transaction, &Platform::native(), true, &usage)?;
    let name = served.in_full();
    let last_part = served.path().rsplit('/').next().unwrap_or_default();
    let own_name = format!(
        "hotfix/{last_part}-{}:{}",
        &Digest::of(name.as_bytes()).hex()[..6],
        served.tag().unwrap_or("pinned")
    );
    let container = ContainerImage { name, ..staged };
    Ok((own_name.parse()?, transaction.attach(&empty.digest, &[container])?))
}
