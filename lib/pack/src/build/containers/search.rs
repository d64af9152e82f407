//! Goes through manifests, kustomizations, charts and lists, and collects the names in them.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, RelPath};
use caulk_objects::images::Certainty;
use caulk_oci::Transaction;

use super::Mention;
use super::charts::{self, Chart};
use super::files::{self, APPS, ARCHIVES, IMAGE_LIST, LISTS, MANIFESTS, SearchFiles, under};
use super::findings::Findings;
use super::kustomizations;
use crate::build::BuildOptions;
use crate::build::content::Content;

const ARCHIVE_LIST: &str = "images/skopeo/tar.txt";

pub(super) struct Search<'a> {
    files: &'a SearchFiles,
    /// The files that stay out of the image. Of these, only a list can fail the build.
    ignored: &'a BTreeSet<String>,
    transaction: &'a Transaction,
    options: &'a BuildOptions,
    findings: Findings,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        files: &'a SearchFiles,
        ignored: &'a BTreeSet<String>,
        transaction: &'a Transaction,
        options: &'a BuildOptions,
    ) -> Self {
        Self { files, ignored, transaction, options, findings: Findings::default() }
    }

    pub(super) fn run(mut self) -> Findings {
        let files = self.files;
        let charts = charts::find(self.files);
        let roots: BTreeSet<&str> = charts.iter().map(Chart::root).collect();
        let is_in_chart =
            |path: &str| path.match_indices('/').any(|(end, _)| roots.contains(&path[..end]));
        let built_from = self.kustomizations(is_in_chart);
        for (path, content) in under(files, MANIFESTS).chain(under(files, APPS)) {
            if is_manifest(path) && !is_in_chart(path) && !built_from.contains(path.as_str()) {
                let source = files::read(path, content, self.transaction.blobs().limits());
                self.add(path, source.map(|source| Findings::in_file(source.text(), path)));
            }
        }
        for chart in &charts {
            self.add(&chart.main_file(), self.chart(chart));
        }
        let sealer_lists = [IMAGE_LIST.to_owned(), format!("{MANIFESTS}{IMAGE_LIST}")];
        let others = sealer_lists.iter().map(String::as_str).chain([ARCHIVE_LIST]);
        for (path, content) in
            under(files, LISTS).chain(others.filter_map(|it| files.get_key_value(it)))
        {
            let searched = self.list(path, content);
            self.findings.problems.keep(searched);
        }
        self.findings
    }

    /// Takes in what the search of the file at `path` has come to.
    fn add(&mut self, path: &str, searched: Result<Findings, Diagnostic>) {
        let findings = searched.unwrap_or_else(Findings::from);
        let is_ignored = self.ignored.contains(path);
        self.findings.extend(if is_ignored { findings.into_doubtful() } else { findings });
    }

    /// Searches the output of the kustomizations, and returns the files that they were built from.
    fn kustomizations(&mut self, is_in_chart: impl Fn(&str) -> bool) -> BTreeSet<&'a str> {
        let mut inputs = BTreeSet::new();
        for built in kustomizations::outermost(self.files, self.transaction.blobs().limits()) {
            match built.output {
                _ if is_in_chart(built.path) => {}
                Ok(output) => {
                    self.add(built.path, Ok(Findings::in_output(&output, built.path)));
                    inputs.extend(built.inputs);
                }
                // This is only a warning, since a Clusterfile may supply the missing files.
                Err(error) => self.findings.problems.push(
                    error
                        .into_warning()
                        .context(format!(
                            "{} does not build, so its files are searched as they are",
                            built.path
                        ))
                        .help(format!("list the images that it changes in a file under {LISTS}")),
                ),
            }
        }
        inputs
    }

    fn chart(&self, chart: &Chart<'_>) -> Result<Findings, Diagnostic> {
        let (mut findings, rendered) =
            chart.search(self.transaction, self.options.kube_version.as_deref())?;
        findings.extend(match rendered {
            Ok(output) => Findings::in_output(&output, chart.root()),
            // An app's values may come from a Clusterfile, which a build does not have.
            Err(error) if chart.root().starts_with(APPS) => error.into_warning().into(),
            Err(error) => error.into(),
        });
        Ok(findings)
    }

    fn list(&mut self, path: &str, content: &Content) -> Result<(), Diagnostic> {
        for (number, line) in
            files::listed(&*files::read(path, content, self.transaction.blobs().limits())?)
        {
            let place = format!("{path}:{number}");
            let entry = match path {
                ARCHIVE_LIST => self.archived(line).map(|(name, archive)| (name, Some(archive))),
                _ => Ok((line, None)),
            };
            let mention = entry.and_then(|(name, archive)| {
                let certainty = Certainty::Certain;
                Ok(Mention { name: name.parse()?, place: place.clone(), certainty, archive })
            });
            let Findings { mentions, problems, .. } = &mut self.findings;
            mentions.extend(problems.keep(mention.map_err(|error| error.context(place))));
        }
        Ok(())
    }

    /// The name and the archive in a line of `tar.txt`.
    fn archived<'l>(&self, line: &'l str) -> Result<(&'l str, Content), Diagnostic> {
        let rest =
            ["docker-archive:", "oci-archive:"].iter().find_map(|kind| line.strip_prefix(kind));
        let (file, name) = rest.and_then(|rest| rest.split_once('@')).ok_or_else(|| {
            Diagnostic::error("expected docker-archive:FILE@NAME or oci-archive:FILE@NAME")
        })?;
        let path = format!("{ARCHIVES}{}", file.trim_start_matches('/').parse::<RelPath>()?);
        let archive = self
            .files
            .get(&path)
            .ok_or_else(|| Diagnostic::error(format!("there is no {path}")))?;
        Ok((name, archive.clone()))
    }
}

pub(super) fn is_manifest(path: &str) -> bool {
    [".yaml", ".yml", ".json"].iter().any(|ending| path.trim_end_matches(".tmpl").ends_with(ending))
        || path.starts_with(MANIFESTS) && path.ends_with(".tmpl")
}
