//! Pulls a chart from a repository or a registry.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;

use super::CHART_FILE;
use crate::Release;
use crate::run::arguments::{Words, first};
use crate::run::job::Job;
use crate::run::{Result, lock, repositories};

impl Job<'_> {
    /// The folder of the unpacked chart. Releases that want the same one share it.
    pub(in crate::run) fn download(&self, release: &Release) -> Result<PathBuf> {
        let words = self.pull_arguments(release)?;
        let slot = lock(&self.downloads).entry(words.0.clone()).or_default().clone();
        let mut slot = lock(&slot);
        if let Some(folder) = &*slot {
            return Ok(folder.clone());
        }
        self.say(&format!("Pulling {}", release.chart));
        let folder = self.new_path("pulled");
        self.run_and_show(self.call(words).args(["--untar", "--untardir"]).arg(&folder), false)?;
        Ok(slot.insert(chart_in(&folder)?).clone())
    }

    pub(in crate::run) fn was_pulled(&self, folder: &Path) -> bool {
        lock(&self.downloads).values().any(|slot| lock(slot).as_deref() == Some(folder))
    }

    fn pull_arguments(&self, release: &Release) -> Result<Words> {
        let arguments = self.arguments(release);
        let words = if arguments.is_oci() {
            let repository = arguments.repository();
            let address =
                repository.map(|(it, name)| format!("{}/{name}", repositories::address(it)));
            let (address, version) =
                oci_reference(address.as_ref().unwrap_or(&release.chart), &release.version)?;
            let repository = repository.map(|(it, _)| it.clone()).unwrap_or_default();
            Words::of(&["pull", &address])
                .value("--version", &version)
                .switch("--devel", arguments.is_devel())
                .switch("--plain-http", self.options.oci_plain_http)
                .value("--registry-config", &repository.registry_config)
                .and(repositories::certificates(&repository))
        } else {
            Words::of(&["pull", &release.chart]).and(arguments.version())
        };
        Ok(words
            .and(arguments.verification())
            .and(arguments.transport())
            .and(self.global_arguments()))
    }
}

/// The address to pull and its `--version`. Either of the two that were given may hold a tag or a digest.
fn oci_reference(chart: &str, version: &str) -> Result<(String, String)> {
    let [(address, own_digest), (version, digest)] =
        [chart, version].map(|text| text.split_once('@').unwrap_or((text, "")));
    let tagged = address.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (address, tag) = tagged.unwrap_or((address, ""));
    match (first([own_digest, digest]), first([version, tag])) {
        (_, "latest") => Err(Diagnostic::error("an OCI chart has no version `latest`")
            .help("give a version, or leave it out for the newest")),
        ("", version) => Ok((address.to_owned(), version.to_owned())),
        (digest, _) => Ok((format!("{address}@{digest}"), String::new())),
    }
}

/// helm unpacks a chart into a folder of the chart's name.
pub(super) fn chart_in(folder: &Path) -> Result<PathBuf> {
    let entries = fs_err::read_dir(folder).map_err(Diagnostic::from_io)?;
    let mut folders = entries.flatten().map(|entry| entry.path());
    folders
        .find(|it| it.join(CHART_FILE).is_file())
        .ok_or_else(|| Diagnostic::error("it holds no chart"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_wins_over_a_version_and_a_version_over_a_tag() {
        let pulled =
            |chart, version| oci_reference(chart, version).map(|(a, b)| format!("{a} {b}")).ok();
        assert_eq!(pulled("oci://r:5000/c", "").unwrap(), "oci://r:5000/c ");
        assert_eq!(pulled("oci://r:5000/c:1", "").unwrap(), "oci://r:5000/c 1");
        assert_eq!(pulled("oci://r/c:1", "2").unwrap(), "oci://r/c 2");
        assert_eq!(pulled("oci://r/c:1", "2@sha256:a").unwrap(), "oci://r/c@sha256:a ");
        assert_eq!(pulled("oci://r/c", "latest"), None);
    }
}
