//! The masters' copy of the record and the images, for a second or a replacement operator.
//!
//! | Path under `dataRoot/kept` | Holds |
//! |---|---|
//! | `record.json`, `runs/`, `files/`, `known_hosts` | as in the operator's folder, with no login |
//! | `credentials.yaml` | the registry's credentials and the seed of templates; nothing for SSH |
//! | `stamp` | which record and images these are |
//! | `store/`, `images/` | the images |

mod copies;
mod fetch;
mod images;
mod notes;
mod parcel;
mod stamp;

use caulk_spec::MASTER;
use caulk_spec::record::HostId;

pub(crate) use self::copies::Copies;
pub use self::fetch::{FetchRequest, Found};
pub(crate) use self::stamp::Stamp;
use crate::Cluster;

/// No etcd is run with more members.
const MOST_KEEPERS: usize = 7;

impl Cluster<'_> {
    /// The masters, or the first host if none is one. This machine needs no copy.
    pub(crate) fn keepers(&self) -> Vec<HostId> {
        let record = &self.record;
        let listed = || record.hosts.keys().filter_map(|id| Some((*id, record.host_spec(*id)?)));
        let masters = listed().filter(|(_, host)| host.has_role(MASTER));
        let mut keepers: Vec<HostId> = masters.map(|(id, _)| id).take(MOST_KEEPERS).collect();
        if keepers.is_empty() {
            keepers.extend(listed().next().map(|(id, _)| id));
        }
        keepers
    }
}
