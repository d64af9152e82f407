//! `helm upgrade --install`.

use caulk_base::Diagnostic;
use caulk_helm::Version;

use super::{Arguments, Words, first, text};
use crate::run::Result;

const HISTORY: i64 = 10;

/// The labels that helm keeps for itself.
const RESERVED_LABELS: [&str; 6] =
    ["name", "owner", "status", "version", "createdAt", "modifiedAt"];

impl Arguments<'_> {
    pub fn upgrade(&self, inputs: &[String]) -> Result<Vec<String>> {
        let release = self.release;
        let defaults = self.defaults();
        let flags = &self.flags.upgrade;
        if !release.adopt.is_empty() {
            return Err(self.refusal("adopt", "helm has no `adopt`", "use `takeOwnership: true`"));
        }
        let timeout = Some(flags.timeout).filter(|seconds| *seconds > 0).or(release.timeout);
        let history = release.history_max.or(defaults.history_max).unwrap_or(HISTORY);
        // A chart that caulk has already pulled was verified then.
        let is_pulled =
            !release.chart_path.is_empty() && (self.is_oci() || self.repository().is_some());
        let words = Words::of(&["upgrade", "--install", &release.name, self.chart()])
            .and(self.version())
            .switch("--enable-dns", self.enables_dns())
            .and(self.waiting()?)
            .and(if is_pulled { Words::default() } else { self.verification() })
            .timeout(timeout.unwrap_or(defaults.timeout))
            .and(self.force()?)
            .switch("--recreate-pods", release.recreate_pods.unwrap_or(defaults.recreate_pods))
            .and(self.rollback()?)
            .switch(
                "--cleanup-on-fail",
                release.cleanup_on_fail.unwrap_or(defaults.cleanup_on_fail),
            )
            .switch(
                "--create-namespace",
                release.create_namespace.or(defaults.create_namespace) != Some(false),
            )
            .and(self.transport())
            .value("--labels", &self.labels())
            .and(self.post_renderer())
            .value("--description", first([&flags.description, &release.description]))
            .switch("--skip-schema-validation", self.skips_schema())
            .switch("--hide-notes", flags.hide_notes && self.helm >= Version::new(3, 16, 0))
            .and(self.validation())
            .and(self.server_side()?)
            .and(Words::given_or(&flags.args, &defaults.sync_args))
            .and(self.place())
            .and(inputs)
            .switch("--skip-crds", defaults.skip_crds || self.flags.render.skip_crds)
            .switch(self.values_mode(), true)
            .value("--history-max", &history.to_string());
        Ok(words.and(self.extra()).0)
    }

    /// The flags that decide how strictly helm validates the release against the cluster and the
    /// schemas.
    pub(in crate::run) fn validation(&self) -> Words {
        let release = self.release;
        let defaults = self.defaults();
        let skips = release.disable_openapi_validation.or(defaults.disable_openapi_validation);
        let takes = self.flags.upgrade.take_ownership
            || [release.take_ownership, defaults.take_ownership].contains(&Some(true));
        Words::default()
            .switch("--disable-openapi-validation", skips == Some(true))
            .switch("--take-ownership", takes && self.helm >= Version::new(3, 17, 0))
    }

    pub(in crate::run) fn values_mode(&self) -> &'static str {
        let flags = &self.flags.upgrade;
        let usual = self.release.reuse_values.unwrap_or(self.defaults().reuse_values);
        if !flags.reset_values && (flags.reuse_values || usual) {
            "--reuse-values"
        } else {
            "--reset-values"
        }
    }

    fn waiting(&self) -> Result<Words> {
        let release = self.release;
        let defaults = self.defaults();
        let flags = &self.flags.upgrade;
        let wait = match first([&release.track_mode, &flags.track_mode, &defaults.track_mode]) {
            "helm-legacy" if self.helm.major > 3 => "--wait=legacy",
            "" | "helm" | "helm-legacy" => "--wait",
            other => {
                let what = format!("the track mode `{other}` is not supported");
                return Err(self.refusal(
                    "trackMode",
                    &what,
                    "use `wait: true`, and let helm wait",
                ));
            }
        };
        let for_jobs = release.wait_for_jobs.unwrap_or(defaults.wait_for_jobs);
        Ok(Words::default()
            .switch(wait, flags.wait || release.wait.unwrap_or(defaults.wait))
            .switch("--wait-for-jobs", flags.wait_for_jobs || for_jobs))
    }

    fn force(&self) -> Result<Words> {
        let release = self.release;
        let defaults = self.defaults();
        let replaces = release.force.unwrap_or(defaults.force);
        let overrules = release.force_conflicts.unwrap_or(defaults.force_conflicts);
        let refusal = |what, help| Err(self.refusal("forceConflicts", what, help));
        match (overrules, replaces, self.helm.major) {
            (true, _, ..4) => refusal("`forceConflicts` needs helm 4", "remove it, or use helm 4"),
            (true, true, _) => refusal("`force` and `forceConflicts` are both set", "keep one"),
            (true, false, _) => Ok(Words::of(&["--force-conflicts"])),
            (false, _, ..4) => Ok(Words::default().switch("--force", replaces)),
            (false, _, _) => Ok(Words::default().switch("--force-replace", replaces)),
        }
    }

    fn rollback(&self) -> Result<Words> {
        let release = self.release;
        let defaults = self.defaults();
        let is_atomic = release.atomic.unwrap_or(defaults.atomic);
        let rolls_back = release.rollback_on_failure.unwrap_or(defaults.rollback_on_failure);
        let refusal = |what, help| Err(self.refusal("rollbackOnFailure", what, help));
        match (rolls_back, is_atomic, self.helm.major) {
            (true, true, _) => refusal("`atomic` and `rollbackOnFailure` are both set", "keep one"),
            (true, false, 4..) => Ok(Words::of(&["--rollback-on-failure"])),
            // That is helm 3's name for the same thing.
            _ => Ok(Words::default().switch("--atomic", is_atomic || rolls_back)),
        }
    }

    /// As in helmfile, helm 3 is refused the field and spared the flag.
    pub(in crate::run) fn server_side(&self) -> Result<Words> {
        let [own, usual] = [&self.release.server_side, &self.defaults().server_side].map(text);
        let refusal = |what: &str, help| Err(self.refusal("serverSide", what, help));
        match first([own, &self.flags.upgrade.server_side, usual]) {
            _ if self.helm.major < 4 && first([own, usual]).is_empty() => Ok(Words::default()),
            _ if self.helm.major < 4 => {
                refusal("`serverSide` needs helm 4", "remove it, or use helm 4")
            }
            mode @ ("" | "true" | "false" | "auto") => {
                Ok(Words::default().value("--server-side", mode))
            }
            other => {
                refusal(&format!("`{other}` is no `serverSide`"), "write `true`, `false` or `auto`")
            }
        }
    }

    fn labels(&self) -> String {
        let settings = [self.release.sync_release_labels, self.defaults().sync_release_labels];
        let is_asked = self.flags.upgrade.sync_release_labels || settings.contains(&Some(true));
        let is_sent = |name: &str| {
            is_asked && self.helm >= Version::new(3, 13, 0) && !RESERVED_LABELS.contains(&name)
        };
        let labels = self.release.labels.iter().filter(|(name, _)| is_sent(name));
        labels.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",")
    }

    fn refusal(&self, field: &str, what: &str, help: &str) -> Diagnostic {
        let written = [&self.release.written, &self.defaults().written];
        let place = written.into_iter().find_map(|written| written.get(field)?.span());
        Diagnostic::error(what).at(place).help(help)
    }
}
