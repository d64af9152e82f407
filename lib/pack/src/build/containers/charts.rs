//! Renders charts with the real helm, since only that tells which images they use.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source};
use caulk_helm::{Call, Helm, HelmError};
use caulk_oci::{Compression, Transaction};
use caulk_yaml::Node;

use super::files::{APPS, CHARTS, SearchFiles, under};
use super::findings::Findings;
use crate::build::content::Content;

/// The version to render for by default. helm's own default can be older than a chart's
/// `kubeVersion` allows.
pub(in crate::build) const KUBE_VERSION: &str = "1.34.0";

pub(super) struct Chart<'a> {
    /// A folder, or a `.tgz` file.
    root: &'a str,
    pub(super) files: &'a SearchFiles,
}

/// Each chart in `charts/` or in an app's folder, but none that is part of another.
pub(super) fn find(files: &SearchFiles) -> Vec<Chart<'_>> {
    let depth_below =
        |path: &str, top: &str| path.strip_prefix(top).map(|it| it.matches('/').count());
    let paths = under(files, CHARTS).chain(under(files, APPS)).map(|(path, _)| path.as_str());
    let roots = paths
        .filter_map(|path| path.strip_suffix("/Chart.yaml").or(is_packed(path).then_some(path)));
    let roots: BTreeSet<&str> = roots
        .filter(|root| {
            depth_below(root, CHARTS) == Some(0) || matches!(depth_below(root, APPS), Some(0 | 1))
        })
        .collect();
    let is_outermost =
        |root: &&str| root.rsplit_once('/').is_none_or(|(parent, _)| !roots.contains(parent));
    roots.iter().copied().filter(is_outermost).map(|root| Chart { root, files }).collect()
}

fn is_packed(path: &str) -> bool {
    path.ends_with(".tgz")
}

impl<'a> Chart<'a> {
    pub(super) fn at(root: &'a str, files: &'a SearchFiles) -> Self {
        Self { root, files }
    }

    pub(super) fn root(&self) -> &'a str {
        self.root
    }

    /// Its `Chart.yaml`, or the packed chart.
    pub(super) fn main_file(&self) -> String {
        let ending = if is_packed(self.root) { "" } else { "/Chart.yaml" };
        format!("{}{ending}", self.root)
    }

    /// Gives the images that the chart's annotations list, and its manifests or helm's complaint
    /// about it. Any other failure is the outer error.
    pub(super) fn search(
        &self,
        transaction: &Transaction,
        kube_version: Option<&str>,
    ) -> Result<(Findings, Result<String, Diagnostic>), Diagnostic> {
        let limits = transaction.blobs().limits();
        if !self.may_name_images(limits) {
            return Ok((Findings::default(), Ok(String::new())));
        }
        let scratch = transaction.scratch_path();
        self.copy_into(&scratch)?;
        let description = match self.helm(&scratch, &["show", "chart", self.root])? {
            Ok(description) => parse(&Source::new(self.main_file(), description), limits)?,
            Err(complaint) => {
                return Ok((
                    Findings::default(),
                    Err(complaint.help("mend the chart, or move it")),
                ));
            }
        };
        let field = |name: &str| description.get(name).and_then(Node::text).unwrap_or_default();
        let listed = in_annotations(&description, &self.main_file());
        if field("type") == "library" {
            return Ok((listed, Ok(String::new())));
        }
        let version = format!("--kube-version={}", kube_version.unwrap_or(KUBE_VERSION));
        let mut arguments = vec!["template", "release", self.root, "--include-crds", &version];
        let values = format!("{CHARTS}{}.values.yaml", field("name"));
        if let Some(content) = self.files.get(&values) {
            content.copy_to(&scratch.join("values.yaml")).map_err(Diagnostic::from_io)?;
            arguments.push("--values=values.yaml");
        }
        let help = match self.root.starts_with(APPS) {
            true => "`bundle create` renders it again, with the Clusterfile's values".to_owned(),
            false => format!("give it values in {values}"),
        };
        Ok((listed, self.helm(&scratch, &arguments)?.map_err(|it| it.help(help))))
    }

    pub(super) fn may_name_images(&self, limits: &Limits) -> bool {
        let most = limits.file_bytes.value;
        self.contents().any(|(_, content)| says_image(content, most).unwrap_or(true))
    }

    pub(super) fn has_templates(&self) -> bool {
        is_packed(self.root) || self.contents().any(|(path, _)| path.contains("/templates/"))
    }

    /// Copies its files, each under its whole path.
    pub(super) fn copy_into(&self, folder: &Path) -> Result<(), Diagnostic> {
        self.contents()
            .try_for_each(|(path, content)| content.copy_to(&folder.join(path)))
            .map_err(Diagnostic::from_io)
    }

    fn contents(&self) -> impl Iterator<Item = (&'a String, &'a Content)> {
        let root = self.root;
        let is_own =
            move |path: &str| path.len() == root.len() || path[root.len()..].starts_with('/');
        under(self.files, root).filter(move |(path, _)| is_own(path))
    }

    fn helm(
        &self,
        folder: &Path,
        arguments: &[&str],
    ) -> Result<Result<String, Diagnostic>, Diagnostic> {
        match Helm::default().run(&Call::new(arguments).folder(folder)) {
            Ok(output) => Ok(Ok(output.stdout)),
            Err(HelmError::Unusable { cause }) => Err(Diagnostic::error(format!(
                "cannot look for container images in {}: {cause}",
                self.root
            ))
            .help("install helm, or build with --save-image=false")),
            Err(reason) => Ok(Err(Diagnostic::error(format!(
                "helm cannot render {}, so its container images are unknown: {reason}",
                self.root
            )))),
        }
    }
}

/// The first document of a chart's `Chart.yaml`, or of one of its like.
pub(super) fn parse(source: &Arc<Source>, limits: &Limits) -> Result<Node, Diagnostic> {
    let documents = caulk_yaml::parse_allowing_repeats(source, limits, &mut Vec::new())?;
    Ok(documents.into_iter().next().unwrap_or_else(Node::null))
}

/// The images that a chart lists under `helm.sh/images`, `artifacthub.io/images` or `images`. Such
/// a list also has those of parts that are switched off, so none is certain.
fn in_annotations(description: &Node, place: &str) -> Findings {
    let annotations = description.get("annotations").and_then(Node::as_mapping);
    let mut findings = Findings::default();
    for (key, list) in annotations.into_iter().flat_map(|it| it.iter()) {
        if let Some(list) = list.text().filter(|_| key.rsplit('/').next() == Some("images")) {
            let indented = format!("images:\n  {}", list.replace('\n', "\n  "));
            findings.extend(Findings::in_output(&indented, place));
        }
    }
    findings.into_doubtful()
}

/// Whether the file may contain the word `image`. A chart that does not need not be rendered.
fn says_image(content: &Content, most: usize) -> io::Result<bool> {
    let mut text = Vec::new();
    Compression::decode(content.open()?)?.1.take(most as u64).read_to_end(&mut text)?;
    let is_sign = |word: &[u8]| word.eq_ignore_ascii_case(b"image") || word.ends_with(b".tgz");
    Ok(text.len() == most || text.windows(5).any(is_sign))
}
