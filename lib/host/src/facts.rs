//! Gathers a host's facts: its name, its architecture, its lease, and the cluster it belongs to.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{HostError, Result};
use crate::files::Codec;
use crate::host::{Host, absolute};
use crate::shell::Script;
use crate::{Holder, Lease};

const FUNCTIONS: &[&str] = &[include_str!("scripts/facts.sh")];
const IDENTITY_VERSION: u32 = 1;

/// Every program that the scripts need.
const TOOLS: [&str; 30] = [
    "cat",
    "chmod",
    "chown",
    "cp",
    "date",
    "dd",
    "du",
    "env",
    "id",
    "ln",
    "ls",
    "mkdir",
    "mv",
    "readlink",
    "rm",
    "rmdir",
    "sed",
    "sha256sum",
    "sleep",
    "sort",
    "stat",
    "sync",
    "tail",
    "tar",
    "tee",
    "touch",
    "tr",
    "truncate",
    "uname",
    "wc",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    /// The architecture, as `uname -m` prints it.
    pub machine: String,
    pub hostname: String,
    pub identity: Option<Identity>,
    /// Identifies a host that has no identity file yet. It is the same through each of the host's
    /// addresses, and differs between hosts.
    pub instance: Option<String>,
    pub lease: Lease,
    /// On a master, the summary of the copy of the record that it stores.
    pub replica_stamp: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub cluster_id: String,
    pub cluster_name: String,
    pub host_id: String,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredIdentity {
    version: u32,
    cluster_id: String,
    cluster_name: String,
    host_id: String,
}

impl Host {
    /// Reads the host's facts without changing anything. It fails if the host lacks a program that
    /// caulk needs.
    pub fn observe(&mut self, data_root: &str) -> Result<Facts> {
        let mut script = Script::new("use the host", FUNCTIONS);
        script.call("find_unpacker", Codec::ALL.map(Codec::program));
        script.call("observe", [absolute(data_root)?].into_iter().chain(TOOLS));
        let output = self.ask(&script)?;
        let output = String::from_utf8_lossy(&output);
        let (reported, stored) = output.split_once('\0').unwrap_or((&output, ""));
        let reported: HashMap<_, _> =
            reported.lines().filter_map(|line| line.split_once('=')).collect();
        let unpacker = reported.get("unpacker");
        self.codec = Codec::ALL.into_iter().find(|codec| Some(&codec.program()) == unpacker);
        let uname = reported.get("uname").unwrap_or(&"");
        let (hostname, machine) = uname.rsplit_once(' ').unwrap_or(("", uname));
        let identity = (!stored.is_empty()).then(|| parse_identity(stored)).transpose();
        let identity = identity.map_err(|error| error.context(format!("{data_root}/identity")))?;
        Ok(Facts {
            machine: machine.to_owned(),
            hostname: hostname.to_owned(),
            identity,
            instance: reported.get("instance").map(ToString::to_string),
            lease: parse_lease(&reported),
            replica_stamp: reported.get("kept").map(ToString::to_string),
        })
    }

    /// Makes `data_root`, and writes there which cluster the host belongs to.
    pub fn claim(&mut self, data_root: &str, identity: &Identity) -> Result<()> {
        let Identity { cluster_id, cluster_name, host_id } = identity.clone();
        let stored =
            StoredIdentity { version: IDENTITY_VERSION, cluster_id, cluster_name, host_id };
        let mut script = Script::new(format!("write {data_root}/identity"), FUNCTIONS);
        script.call("claim", [absolute(data_root)?, &serde_json::json!(stored).to_string()]);
        self.ask(&script).map(drop)
    }
}

fn parse_lease(reported: &HashMap<&str, &str>) -> Lease {
    let text = |key| reported.get(key).map(ToString::to_string);
    let number = |key| reported.get(key).and_then(|text| text.parse::<u64>().ok()).unwrap_or(0);
    let holder = |id| Holder {
        id,
        name: text("name").unwrap_or_else(|| "another operator".to_owned()),
        // The difference is absolute, so that a clock that was set back cannot keep a lease live
        // for years.
        silent_for: Duration::from_secs(number("now").abs_diff(number("renewed"))),
    };
    Lease {
        generation: number("generation"),
        holder: text("holder").map(holder),
        run: text("run"),
        revision: text("revision").and_then(|text| text.parse().ok()),
    }
}

fn parse_identity(text: &str) -> Result<Identity> {
    let damaged = |error| {
        HostError::failed(format!("the file is damaged: {error}"))
            .help("remove it if the host belongs to no other cluster")
    };
    let Versioned { version } = serde_json::from_str(text).map_err(damaged)?;
    if version > IDENTITY_VERSION {
        return Err(HostError::newer_format(version));
    }
    let StoredIdentity { cluster_id, cluster_name, host_id, .. } =
        serde_json::from_str(text).map_err(damaged)?;
    Ok(Identity { cluster_id, cluster_name, host_id })
}
