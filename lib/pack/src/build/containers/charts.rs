//! Renders charts with the real helm, since only that tells which images they use.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_helm::{Call, Helm, HelmError};
use caulk_oci::{Compression, Transaction};

use super::files::{APPS, CHARTS, SearchFiles, under};
use crate::build::content::Content;

/// The version to render for by default. helm's own default can be older than a chart's
/// `kubeVersion` allows.
pub(in crate::build) const KUBE_VERSION: &str = "1.34.0";

pub(super) struct Chart<'a> {
    /// A folder, or a `.tgz` file.
    root: &'a str,
    files: &'a SearchFiles,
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
    pub(super) fn root(&self) -> &'a str {
        self.root
    }

    /// Renders the chart. The inner error is helm's complaint about the chart, and the outer one is
    /// any other failure.
    pub(super) fn render(
        &self,
        transaction: &Transaction,
        kube_version: Option<&str>,
    ) -> Result<Result<String, Diagnostic>, Diagnostic> {
        let most = transaction.blobs().limits().file_bytes.value;
        if self.contents().all(|(_, content)| says_image(content, most).is_ok_and(|says| !says)) {
            return Ok(Ok(String::new()));
        }
        let scratch = transaction.scratch_path();
        self.contents()
            .try_for_each(|(path, content)| content.copy_to(&scratch.join(path)))
            .map_err(Diagnostic::from_io)?;
        let description = match self.helm(&scratch, &["show", "chart", self.root])? {
            Ok(description) => description,
            complaint => return Ok(complaint.map_err(|it| it.help("mend the chart, or move it"))),
        };
        let field = |name: &str| {
            description.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
        };
        if field("type:") == Some("library") {
            return Ok(Ok(String::new()));
        }
        let version = format!("--kube-version={}", kube_version.unwrap_or(KUBE_VERSION));
        let mut arguments = vec!["template", "release", self.root, "--include-crds", &version];
        let values = format!("{CHARTS}{}.values.yaml", field("name:").unwrap_or_default());
        if let Some(content) = self.files.get(&values) {
            content.copy_to(&scratch.join("values.yaml")).map_err(Diagnostic::from_io)?;
            arguments.push("--values=values.yaml");
        }
        Ok(self
            .helm(&scratch, &arguments)?
            .map_err(|it| it.help(format!("give it values in {values}"))))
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

/// Whether the file may contain the word `image`. A chart that does not need not be rendered.
fn says_image(content: &Content, most: usize) -> io::Result<bool> {
    let mut text = Vec::new();
    Compression::decode(content.open()?)?.1.take(most as u64).read_to_end(&mut text)?;
    let is_sign = |word: &[u8]| word.eq_ignore_ascii_case(b"image") || word.ends_with(b".tgz");
    Ok(text.len() == most || text.windows(5).any(is_sign))
}
