//! Revisions that helm began and never ended. helm refuses to upgrade a release that has one.

use std::io::{Read, Write};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::Diagnostic;
use caulk_host::Place;
use caulk_objects::live::Live;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Result;
use super::api::{Api, core, output};
use super::releases::Placed;

/// What helm says of a release that has one.
pub(crate) const IN_PROGRESS: &str = "another operation (install/upgrade/rollback) is in progress";

/// This label says which cluster's record began a revision.
const BEGUN_BY: &str = "caulk/begun-by";

/// Prints the host's time, and then the arguments of each helm that runs there, one helm a line.
const TIME_AND_HELMS: &str = r#"date +%s
for name in $(grep -lx helm /proc/[0-9]*/comm 2>/dev/null); do
    tr '\0\n' '  ' <"${name%comm}cmdline" 2>/dev/null; echo
done"#;

/// The last revision of a release, which is `pending-install`, `-upgrade` or `-rollback`.
#[derive(Clone)]
pub(crate) struct Pending {
    pub(super) release: Placed,
    pub(crate) revision: u64,
    pub(crate) status: String,
    pub(super) began: Option<Timestamp>,
}

/// What tells a helm that was cut off from one that is still at work.
pub(crate) struct Signs {
    /// Whether a launch of this cluster's record began the revision.
    pub(crate) is_own: bool,
    /// Whether a helm on the host is changing a release of that name.
    pub(crate) runs_here: bool,
    pub(crate) age: Duration,
    /// The Secret or ConfigMap in which helm keeps the revision.
    stored: Live,
}

impl Pending {
    pub(crate) fn release(&self) -> String {
        self.release.id().to_string()
    }

    fn cannot_recover(&self, reason: &str) -> Diagnostic {
        let Placed { name, namespace } = &self.release;
        let message =
            format!("{} is {}, and caulk cannot recover it: {reason}", self.release(), self.status);
        Diagnostic::error(message).help(format!(
            "once no helm is at work on it, give `helm rollback {name} --namespace {namespace}`"
        ))
    }
}

/// The flag that marks a revision as begun by this cluster's record. helm copies labels to later
/// revisions, whoever makes them, so the mark holds the revision's number.
pub(super) fn signing_flag(cluster_id: &str, revision: u64) -> String {
    format!("--labels={BEGUN_BY}={}", signature(cluster_id, revision))
}

fn signature(cluster_id: &str, revision: u64) -> String {
    format!("{cluster_id}.{revision}")
}

impl Api<'_> {
    /// Returns `None` if the revision has ended in the meantime.
    pub(crate) fn signs_of(
        &mut self,
        pending: &Pending,
        cluster_id: &str,
    ) -> Result<Option<Signs>> {
        let Placed { name, namespace } = &pending.release;
        let kind = match self.access.variable("HELM_DRIVER").unwrap_or_default() {
            "" | "secret" | "secrets" => "Secret",
            "configmap" | "configmaps" => "ConfigMap",
            other => return Err(pending.cannot_recover(&format!("HELM_DRIVER is {other}")).into()),
        };
        if !self.access.has_kubectl {
            return Err(pending.cannot_recover("the host has no kubectl").into());
        }
        // The processes are listed first, so a helm that ends in between has stored its outcome.
        let command = ["sh", "-c", TIME_AND_HELMS].map(str::to_owned);
        let answer = self.run(Place::Folder("/"), vec![command.into()])?.remove(0);
        let listing = output("listing the host's helm processes", answer)?;
        let mut lines = listing.lines();
        let now = lines.next().and_then(|seconds| seconds.parse::<i64>().ok());
        let age = now.zip(pending.began).map_or(0, |(now, began)| now - began.as_second());
        let runs_here = lines.any(|arguments| changes_release(arguments, name));

        let key = format!("sh.helm.release.v1.{name}.v{}", pending.revision);
        let Some(stored) = self.get(&[&core(kind, Some(namespace), &key)])?.pop() else {
            return Ok(None);
        };
        let release = decode(&stored).ok_or_else(|| pending.cannot_recover("it cannot be read"))?;
        let is_own =
            stored.value["metadata"]["labels"][BEGUN_BY] == signature(cluster_id, pending.revision);
        let age = Duration::from_secs(age.try_into().unwrap_or(0));
        let is_pending = release["info"]["status"] == pending.status;
        Ok(is_pending.then_some(Signs { is_own, runs_here, age, stored }))
    }

    /// Records the revision as failed, as helm does when it is interrupted. No object of the release
    /// changes. The server refuses the patch if the revision has changed since `signs` were taken.
    pub(crate) fn mark_failed(&mut self, pending: &Pending, signs: &Signs) -> Result<()> {
        let stored = &signs.stored;
        let text = decode(stored).and_then(|mut release| {
            let info = release.get_mut("info")?.as_object_mut()?;
            info.insert("status".into(), "failed".into());
            info.insert("description".into(), format!("Cut off while {}", pending.status).into());
            encode(&release, stored)
        });
        let patch = json!({
            "metadata": {
                "resourceVersion": stored.text("/metadata/resourceVersion"),
                "labels": {"status": "failed"},
            },
            "data": {"release": text.ok_or_else(|| pending.cannot_recover("it cannot be read"))?},
        });
        self.patch(&[(stored.object.clone(), patch)])
    }
}

fn changes_release(arguments: &str, name: &str) -> bool {
    let has = |wanted: &str| arguments.split(' ').any(|word| word == wanted);
    has(name) && ["install", "upgrade", "rollback"].into_iter().any(has)
}

/// helm stores a revision as gzipped JSON in base64, and a Secret adds base64 of its own.
fn decode(stored: &Live) -> Option<Value> {
    let mut bytes = BASE64_STANDARD.decode(stored.text("/data/release")?).ok()?;
    if stored.object.kind == "Secret" {
        bytes = BASE64_STANDARD.decode(bytes).ok()?;
    }
    let mut json = Vec::new();
    GzDecoder::new(bytes.as_slice()).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}

fn encode(release: &Value, stored: &Live) -> Option<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(release.to_string().as_bytes()).ok()?;
    let text = BASE64_STANDARD.encode(gzip.finish().ok()?);
    Some(if stored.object.kind == "Secret" { BASE64_STANDARD.encode(text) } else { text })
}
