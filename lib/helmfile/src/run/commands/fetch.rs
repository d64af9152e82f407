//! `fetch`: puts each release's chart in a folder of its own.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use caulk_base::output::{self, Content};
use caulk_base::{Diagnostic, input};

use super::installed;
use crate::Release;
use crate::run::arguments::first;
use crate::run::chart::{CHART_FILE, copy_folder, list_files};
use crate::run::job::{Job, about};
use crate::run::{Output, Result, Waves};

const OUTPUT_FOLDER: &str = "{{ .OutputDir }}{{ with .Release.Namespace }}/{{ . }}{{ end }}\
    {{ with .Release.KubeContext }}/{{ . }}{{ end }}\
    /{{ .Release.Name }}/{{ .ChartName }}/{{ or .Release.Version \"latest\" }}";

impl Job<'_> {
    pub(super) fn fetch(&self, waves: &Waves, output: &Output, writes_state: bool) -> Result<()> {
        let passing = self.new_path("charts").display().to_string();
        let top = first([&output.folder, &passing]);
        let template = first([&output.template, OUTPUT_FOLDER]);
        let mut releases = installed(waves);
        for release in &mut releases {
            let chart_folder =
                self.save_chart(release, top, template).map_err(|error| about(release, error))?;
            (release.chart, release.chart_path) =
                (chart_folder.display().to_string(), String::new());
        }
        releases.extend(waves.iter().flatten().filter(|it| !it.is_installed()).cloned());
        if writes_state {
            self.runner.console.print(&self.state.document(releases))
        } else {
            Ok(())
        }
    }

    /// Saves a release's chart. As in helmfile, a pulled chart lies one folder deeper than a copied
    /// one.
    fn save_chart(&self, release: &Release, top: &str, template: &str) -> Result<PathBuf> {
        let from = self.state.working_folder.join(&release.chart_path);
        let own_name = from.file_name().unwrap_or_default().to_string_lossy();
        let is_pulled = self.was_pulled(&from);
        let is_named =
            is_pulled && !self.arguments(release).is_oci() && !release.chart.contains("://");
        let address = release.chart.split('?').next().unwrap_or_default();
        let written = Path::new(address).file_name().unwrap_or_default().to_string_lossy();
        let name = if is_named {
            release.chart.as_str()
        } else if is_pulled {
            &own_name
        } else {
            &written
        };
        let data = [("OutputDir", top.into()), ("ChartName", name.into())];
        let mut chart_folder = PathBuf::from(self.state.render(template, &data, Some(release))?);
        chart_folder.extend((is_pulled || from.is_file()).then_some(own_name.as_ref()));

        let to = self.state.working_folder.join(&chart_folder);
        self.say(&format!("Fetching {} to {}", release.chart, chart_folder.display()));
        if from.is_file() {
            input::note(&from);
            copy_file(&from, &to)?;
        } else if is_pulled && to.join(CHART_FILE).is_file() {
            replace_folder(&from, &to).map_err(Diagnostic::from_io)?;
        } else {
            input::note_folder(&from);
            let files = list_files(&from).map_err(Diagnostic::from_io)?;
            files.iter().try_for_each(|file| copy_file(&from.join(file), &to.join(file)))?;
        }
        Ok(chart_folder)
    }
}

/// Copies a file. An executable stays executable.
fn copy_file(from: &Path, to: &Path) -> Result<()> {
    to.parent().map_or(Ok(()), fs_err::create_dir_all).map_err(Diagnostic::from_io)?;
    let is_new = !to.exists();
    output::write(to, &fs_err::read(from).map_err(Diagnostic::from_io)?, Content::Plain)?;
    if is_new && from.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0) {
        fs_err::set_permissions(to, PermissionsExt::from_mode(0o755))
            .map_err(Diagnostic::from_io)?;
    }
    Ok(())
}

/// Replaces the folder as a whole, so that no old template remains. The old one is removed only
/// after the copy is complete.
fn replace_folder(from: &Path, to: &Path) -> io::Result<()> {
    let to = fs_err::canonicalize(to)?;
    let staging = tempfile::tempdir_in(to.parent().unwrap_or(&to))?;
    let new = staging.path().join("new");
    let old = staging.path().join("old");
    copy_folder(from, &new)?;
    fs_err::rename(&to, &old)?;
    fs_err::rename(new, &to).inspect_err(|_| _ = fs_err::rename(&old, &to))
}
