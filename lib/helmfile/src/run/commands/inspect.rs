//! The commands that change no release: `template`, `lint`, `status` and `test`.

use caulk_base::Diagnostic;

use super::installed;
use crate::Release;
use crate::run::arguments::first;
use crate::run::chart::Charts;
use crate::run::job::{Job, about};
use crate::run::{Collected, Result, TemplateFlags, Waves};

const OUTPUT_FOLDER: &str =
    "{{ .OutputDir }}/{{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}-{{ .Release.Name }}";

impl Job<'_> {
    pub(super) fn template(&self, waves: &Waves, flags: &TemplateFlags) -> Result<()> {
        let mut failures = Vec::new();
        let render = |release: &Release| self.render_release(release, flags);
        for rendered in self.attempt_each(&installed(waves), self.local_concurrency(), &render) {
            match rendered {
                Ok(manifests) if !failures.is_empty() || manifests.is_empty() => {}
                Ok(manifests) => self.runner.console.print(&(manifests + "\n"))?,
                Err(failure) => failures.push(failure),
            }
        }
        self.fail_with(failures)
    }

    pub(in crate::run) fn collect(
        &self,
        take: &mut dyn FnMut(Collected<'_>) -> Result<()>,
    ) -> Result<bool> {
        self.with_releases(Charts::Downloaded, &mut |waves| {
            for release in waves.iter().flatten() {
                let chart = release
                    .is_installed()
                    .then(|| self.state.working_folder.join(&release.chart_path));
                let render = |_| self.ask_for_manifests(release, &TemplateFlags::default(), "");
                let manifests =
                    chart.as_ref().map(render).transpose().map_err(|it| about(release, it))?;
                let chart = chart.as_deref();
                let manifests = manifests.as_deref().unwrap_or_default();
                take(Collected { state: self.state, release, chart, manifests })?;
            }
            installed(waves).iter().for_each(|release| self.hooks.clean_up(release, self.command));
            Ok(())
        })
    }

    /// Returns the manifests, or an empty text if they were written to a folder.
    fn render_release(&self, release: &Release, flags: &TemplateFlags) -> Result<String> {
        self.say(&format!("Templating release={}, chart={}", release.name, release.chart));
        let output = &flags.output;
        let rendered = if first([&output.folder, &output.template]).is_empty() {
            self.ask_for_manifests(release, flags, "")
        } else {
            let template = first([&output.template, OUTPUT_FOLDER]);
            let folder = self.state.render(
                template,
                &[("OutputDir", output.folder.as_str().into())],
                Some(release),
            )?;
            fs_err::create_dir_all(self.state.working_folder.join(&folder))
                .map_err(Diagnostic::from_io)?;
            self.ask_for_manifests(release, flags, &folder)
                .map(|said| self.say(&said))
                .map(|()| String::new())
        };
        self.hooks.clean_up(release, self.command);
        rendered
    }

    fn ask_for_manifests(
        &self,
        release: &Release,
        flags: &TemplateFlags,
        folder: &str,
    ) -> Result<String> {
        let words = self.arguments(release).template(&self.inputs(release)?, flags, folder);
        let output = self.ask(&self.call(words))?;
        self.say(&output.stderr);
        Ok(output.stdout)
    }

    /// Lints one release at a time, so that each report appears under its release's name.
    pub(super) fn lint(&self, waves: &Waves) -> Result<()> {
        let lint = |release: &Release| {
            self.say(&format!("Linting release={}, chart={}", release.name, release.chart));
            let words = self.inputs(release).map(|inputs| self.arguments(release).lint(&inputs));
            let linted = words.and_then(|words| self.run_and_show(self.call(words), true));
            self.hooks.clean_up(release, self.command);
            linted
        };
        self.each(&installed(waves), 1, &lint).map(drop)
    }

    pub(super) fn status(&self, waves: &Waves) -> Result<()> {
        let status = |release: &Release| {
            self.say(&format!("Getting status {}", release.name));
            self.run_and_show(self.call(self.arguments(release).status()), true)
        };
        self.each(&installed(waves), self.local_concurrency(), &status).map(drop)
    }

    pub(super) fn test(&self, waves: &Waves, timeout: Option<i64>, logs: bool) -> Result<()> {
        let test = |release: &Release| {
            self.say(&format!("Testing {}", release.name));
            self.run_and_show(self.call(self.arguments(release).test(timeout, logs)), true)
        };
        self.each(&installed(waves), self.cluster_concurrency(), &test).map(drop)
    }
}
