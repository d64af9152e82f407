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
mod from_backup;
mod images;
mod notes;
mod parcel;
mod stamp;

use caulk_spec::record::HostId;
use caulk_spec::{MASTER, Record};

pub(crate) use self::copies::Copies;
pub(crate) use self::fetch::download;
pub use self::fetch::{FetchRequest, Found, fetch};
pub(crate) use self::stamp::Stamp;

/// No etcd is run with more members.
const MOST_REPLICAS: usize = 7;

/// The hosts that keep a copy: the masters, or the first host if none is one. This machine needs none.
pub(crate) fn replica_hosts(record: &Record) -> Vec<HostId> {
    let listed = || record.hosts.keys().filter_map(|id| Some((*id, record.host_spec(*id)?)));
    let masters = listed().filter(|(_, host)| host.has_role(MASTER));
    let mut hosts: Vec<HostId> = masters.map(|(id, _)| id).take(MOST_REPLICAS).collect();
    if hosts.is_empty() {
        hosts.extend(listed().next().map(|(id, _)| id));
    }
    hosts
}
