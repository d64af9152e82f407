//! Compares what a release would become with what helm last installed.

mod live;
mod objects;
mod report;
mod settings;

use caulk_base::Diagnostic;
use caulk_helm::{HelmError, Version};
use serde_json::Value;

use self::live::Live;
use self::objects::Objects;
use self::settings::Settings;
use super::Result;
use super::arguments::Words;
use super::job::Job;
use crate::Release;

/// What helm says of a kind that the cluster does not have yet.
const UNKNOWN_KIND: [&str; 2] = ["no matches for kind", "resource mapping not found"];

pub(super) struct Diff {
    pub(super) is_changed: bool,
    /// The diff, with secrets hidden.
    pub(super) text: String,
}

impl Job<'_> {
    pub(super) fn diff(&self, release: &Release) -> Result<Diff> {
        let settings = Settings::of(&self.arguments(release), self.options)?;
        let deployed = self.deployed(release, settings.sees_drift)?;
        if deployed.is_none() && settings.flags.skip_on_install {
            return Ok(Diff { is_changed: true, text: String::new() });
        }
        let mut old = Objects::new(release, &settings, &self.options.limits);
        let mut new = Objects::new(release, &settings, &self.options.limits);
        if let Some(deployed) = &deployed {
            old.add_release(deployed)?;
        }
        self.render_upgrade(release, &settings, deployed.is_some(), &mut new)?;

        if let Some(deployed) = deployed.as_ref().filter(|_| settings.sees_drift) {
            old.take_drift(&Live::of(deployed), &mut new);
        }

        // helm records the manifests of a failed upgrade, although they may not be in the cluster.
        let status = deployed.as_ref().and_then(|it| it["info"]["status"].as_str());
        if let Some(status) = status.filter(|status| *status != "deployed") {
            self.report(Diagnostic::note(format!(
                "release {} is {status}, so it counts as changed",
                release.id()
            )));
        }
        let changes = old.changes_to(&new);
        Ok(Diff {
            is_changed: status != Some("deployed") || !changes.is_empty(),
            text: report::write(release, &changes, &settings, self.mask()),
        })
    }

    /// helm's record of the last revision.
    pub(super) fn deployed(&self, release: &Release, with_objects: bool) -> Result<Option<Value>> {
        let words = Words::of(&["status", &release.name, "--output", "json"]);
        let words = words.switch("--show-resources", with_objects && self.version.major < 4);
        let words = words.and(self.arguments(release).place()).and(self.global_arguments());
        match self.ask(&self.call(words)) {
            Ok(output) => {
                Ok(Some(record(&output.stdout)?).filter(|it| it["info"]["status"] != "uninstalled"))
            }
            Err(error) if error.to_string().contains("release: not found") => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// A dry run on the server sees what the real one will: capabilities, lookups and reused values.
    fn render_upgrade(
        &self,
        release: &Release,
        settings: &Settings,
        exists: bool,
        into: &mut Objects<'_>,
    ) -> Result<()> {
        let arguments = self.arguments(release);
        let shared = Words::of(&[&release.name, arguments.chart()])
            .and(arguments.version())
            .and(arguments.transport())
            .switch("--enable-dns", arguments.enables_dns())
            .switch("--skip-schema-validation", arguments.skips_schema())
            .and(arguments.post_renderer())
            .and(arguments.place());
        let inputs = Words(self.inputs(release)?).and(&settings.for_helm);

        let spares_new = release.disable_validation_on_install == Some(true)
            || settings.flags.skip_validation_on_install;
        if settings.validates && (exists || !spares_new) {
            let dry_run = if self.version >= Version::new(3, 13, 0) {
                "--dry-run=server"
            } else {
                "--dry-run"
            };
            let words = Words::of(&["upgrade", "--install"])
                .and(&shared)
                .and(&inputs)
                .and(arguments.validation())
                .and(arguments.server_side()?);
            let words =
                words.and(Words::of(&[arguments.values_mode(), "--output", "json", dry_run]));
            match self.ask(&self.call(words)) {
                Ok(output) => return into.add_release(&record(&output.stdout)?),
                // Its CRD may come with the chart, or with a release that this one needs.
                Err(error) if awaits_crd(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let mut words = Words::of(&["template"]).and(shared).switch("--is-upgrade", exists);
        if exists && arguments.values_mode() == "--reuse-values" {
            words = words.value("--values", &self.last_values(release)?);
        }
        let words = words.and(arguments.capabilities()).and(&settings.capabilities).and(inputs);
        into.add(&self.ask(&self.call(words))?.stdout)
    }

    fn last_values(&self, release: &Release) -> Result<String> {
        let words = Words::of(&["get", "values", &release.name, "--output", "yaml"]);
        let words = words.and(self.arguments(release).place()).and(self.global_arguments());
        let file = self.new_path("values.yaml");
        fs_err::write(&file, self.ask(&self.call(words))?.stdout).map_err(Diagnostic::from_io)?;
        Ok(file.display().to_string())
    }
}

fn awaits_crd(error: &HelmError) -> bool {
    let said = error.to_string();
    UNKNOWN_KIND.iter().any(|sign| said.contains(sign))
}

/// Parses helm's JSON, which may follow lines about the charts that it pulled.
fn record(output: &str) -> Result<Value> {
    let json = output.find("{\"").map_or(output, |start| &output[start..]);
    serde_json::from_str(json)
        .map_err(|error| Diagnostic::error(format!("helm's answer is not JSON: {error}")))
}
