//! Goes through manifests, kustomizations, charts and lists, and collects the names in them.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Diagnostics, RelPath};
use caulk_oci::Transaction;

use super::Mention;
use super::charts::{self, Chart};
use super::files::{self, APPS, ARCHIVES, IMAGE_LIST, LISTS, MANIFESTS, SearchFiles, under};
use super::kustomizations;
use super::mentions::{Value, image_values};
use crate::build::BuildOptions;
use crate::build::content::Content;

const ARCHIVE_LIST: &str = "images/skopeo/tar.txt";

pub(super) struct Search<'a> {
    files: &'a SearchFiles,
    transaction: &'a Transaction,
    options: &'a BuildOptions,
    pub(super) mentions: Vec<Mention>,
    pub(super) problems: Diagnostics,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        files: &'a SearchFiles,
        transaction: &'a Transaction,
        options: &'a BuildOptions,
    ) -> Self {
        Self { files, transaction, options, mentions: Vec::new(), problems: Diagnostics::default() }
    }

    pub(super) fn run(&mut self) {
        let files = self.files;
        let charts = charts::find(self.files);
        let roots: BTreeSet<&str> = charts.iter().map(Chart::root).collect();
        let is_in_chart =
            |path: &str| path.match_indices('/').any(|(end, _)| roots.contains(&path[..end]));
        let built_from = self.kustomizations(is_in_chart);
        for (path, content) in under(files, MANIFESTS).chain(under(files, APPS)) {
            if is_manifest(path) && !is_in_chart(path) && !built_from.contains(path.as_str()) {
                let searched = self.manifest(path, content);
                self.problems.keep(searched);
            }
        }
        for chart in &charts {
            let searched = self.chart(chart);
            self.problems.keep(searched);
        }
        let sealer_lists = [IMAGE_LIST.to_owned(), format!("{MANIFESTS}{IMAGE_LIST}")];
        let others = sealer_lists.iter().map(String::as_str).chain([ARCHIVE_LIST]);
        for (path, content) in
            under(files, LISTS).chain(others.filter_map(|it| files.get_key_value(it)))
        {
            let searched = self.list(path, content);
            self.problems.keep(searched);
        }
    }

    fn manifest(&mut self, path: &str, content: &Content) -> Result<(), Diagnostic> {
        let source = files::read(path, content, self.transaction.blobs().limits())?;
        for Value { line, text } in image_values(source.text()) {
            self.value(text, format!("{path}:{line}"));
        }
        Ok(())
    }

    /// Searches the output of the kustomizations, and returns the files that they were built from.
    fn kustomizations(&mut self, is_in_chart: impl Fn(&str) -> bool) -> BTreeSet<&'a str> {
        let mut inputs = BTreeSet::new();
        for built in kustomizations::outermost(self.files, self.transaction.blobs().limits()) {
            match built.output {
                _ if is_in_chart(built.path) => {}
                Ok(output) => {
                    image_values(&output)
                        .iter()
                        .for_each(|it| self.value(it.text, built.path.to_owned()));
                    inputs.extend(built.inputs);
                }
                // This is only a warning, since a Clusterfile may supply the missing files.
                Err(error) => self.problems.push(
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

    fn chart(&mut self, chart: &Chart<'_>) -> Result<(), Diagnostic> {
        match chart.render(self.transaction, self.options.kube_version.as_deref())? {
            Ok(rendered) => {
                image_values(&rendered)
                    .iter()
                    .for_each(|it| self.value(it.text, chart.root().to_owned()));
                Ok(())
            }
            // An app's values may come from a Clusterfile, which a build does not have.
            Err(error) if chart.root().starts_with(APPS) => Err(error.into_warning()),
            Err(error) => Err(error),
        }
    }

    fn value(&mut self, text: &str, place: String) {
        match text.parse() {
            Ok(name) => self.mentions.push(Mention { name, place, archive: None }),
            Err(_) => self.problems.push(
                Diagnostic::warning(format!(
                    "{place}: `{text}` is no image name, so it does not ride along"
                ))
                .help(format!("list what it stands for in a file under {LISTS}")),
            ),
        }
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
                Ok(Mention { name: name.parse()?, place: place.clone(), archive })
            });
            self.mentions.extend(self.problems.keep(mention.map_err(|error| error.context(place))));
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

fn is_manifest(path: &str) -> bool {
    [".yaml", ".yml", ".json"].iter().any(|ending| path.trim_end_matches(".tmpl").ends_with(ending))
        || path.starts_with(MANIFESTS) && path.ends_with(".tmpl")
}
