//! Renames the images of a chart's hooks, which helm 3 keeps from a post-renderer.
//!
//! The chart is rendered once beforehand. A copy of it then gets one more template, which defines
//! the templates of those hooks anew as their renamed text.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_helm::Version;
use serde_json::{Value, json};

use super::helm::write;
use super::secrets::Namespaces;
use super::words::Words;
use super::{Wrapper, output_of};

/// helm parses the first of the top chart's templates last, so its definitions win.
const OVERRIDES: &str = "templates/!caulk.yaml";
const SOURCE: &str = "---\n# Source: ";

/// The flags of `helm upgrade` that `helm template` does not take.
const UPGRADE_ONLY: [&str; 9] = [
    "-i",
    "--install",
    "--reset-values",
    "--reuse-values",
    "--reset-then-reuse-values",
    "--history-max",
    "--cleanup-on-fail",
    "--recreate-pods",
    "--force",
];

/// Changes the chart in `words` if it must, and gives the namespaces in which its hooks pull.
pub(super) fn relocate(
    wrapper: &Wrapper,
    version: Version,
    words: &mut Words,
    scratch: &Path,
) -> Result<Namespaces, Diagnostic> {
    let mut namespaces = Namespaces::new();
    if words.is_on(&["--no-hooks"]) {
        return Ok(namespaces);
    }
    save_piped_values(words, scratch)?;
    // Of a chart that cannot be rendered, helm itself will say why.
    let Some(rendered) = render(&wrapper.real("helm")?, version, words) else {
        return Ok(namespaces);
    };
    let mut templates: BTreeMap<&str, (String, bool)> = BTreeMap::new();
    let documents = format!("\n{rendered}");
    for document in documents.split(&format!("\n{SOURCE}")).skip(1) {
        let (path, text) = document.split_once('\n').unwrap_or((document, ""));
        let text = format!("{text}\n");
        let (whole, has_changed) = templates.entry(path).or_default();
        let relocated =
            text.contains("helm.sh/hook").then(|| wrapper.relocate(&text)).transpose()?;
        let new = relocated.as_ref().map_or(&text, |it| &it.text);
        *has_changed |= *new != text;
        whole.extend(["---\n", new]);
        namespaces.extend(relocated.into_iter().flat_map(|it| it.namespaces));
    }
    // A string of JSON's is one of Go's too.
    let define = |(path, (text, _)): (&&str, &(String, bool))| {
        format!("{{{{- define {} }}}}{{{{ {} }}}}{{{{ end -}}}}\n", json!(path), json!(text))
    };
    let overrides: String = templates.iter().filter(|(_, it)| it.1).map(define).collect();
    if let Some(chart) = words.plain_mut().last().filter(|_| !overrides.is_empty()) {
        let copy = scratch.join("chart");
        copy_chart(Path::new(chart), &copy)?;
        write(&copy.join(OVERRIDES), overrides)?;
        *chart = copy.to_string_lossy().into_owned();
    }
    Ok(namespaces)
}

/// The chart's documents and hooks, each after a comment that names its template.
fn render(helm: &Path, version: Version, words: &Words) -> Option<String> {
    let mut words = words.clone();
    words.take(&["-o", "--output", "--dry-run", "--debug"]);
    let run = |words: &Words, more: &[&str]| {
        let words = words.to_vec().into_iter().chain(more.iter().map(|&it| it.to_owned()));
        output_of(&duct::cmd(helm, words).stdin_null()).ok()
    };
    // Before 3.13, a dry run cannot look objects up.
    let dry_run = if version < Version::new(3, 13, 0) { "--dry-run" } else { "--dry-run=server" };
    if let Some(printed) = run(&words, &[dry_run, "--output=json"]) {
        let line = printed.lines().rfind(|line| line.starts_with('{'))?;
        let release: Value = serde_json::from_str(line).ok()?;
        let mut text = release["manifest"].as_str().unwrap_or_default().to_owned();
        for hook in release["hooks"].as_array().into_iter().flatten() {
            text.extend([SOURCE, hook["path"].as_str()?, "\n", hook["manifest"].as_str()?, "\n"]);
        }
        return Some(text);
    }
    // A first dry run fails on objects of the kinds that the chart itself defines.
    words.take(&UPGRADE_ONLY);
    "template".clone_into(words.plain_mut().next()?);
    run(&words, &[dry_run])
}

/// A pipe can be read only once, and helm now runs twice.
fn save_piped_values(words: &mut Words, scratch: &Path) -> Result<(), Diagnostic> {
    for (number, file) in words.values_mut(&["-f", "--values"]).enumerate() {
        let mut bytes = Vec::new();
        let read = match file.as_str() {
            "-" | "/dev/stdin" => std::io::stdin().read_to_end(&mut bytes),
            path if Path::new(path).exists() && !Path::new(path).is_file() => {
                fs_err::File::open(path).and_then(|mut pipe| pipe.read_to_end(&mut bytes))
            }
            _ => continue,
        };
        read.map_err(Diagnostic::from_io)?;
        let saved = scratch.join(format!("values-{number}.yaml"));
        write(&saved, bytes)?;
        *file = saved.to_string_lossy().into_owned();
    }
    Ok(())
}

fn copy_chart(chart: &Path, copy: &Path) -> Result<(), Diagnostic> {
    let command = if chart.is_dir() {
        duct::cmd!("cp", "-RL", "--", chart, copy)
    } else if chart.is_file() {
        fs_err::create_dir(copy).map_err(Diagnostic::from_io)?;
        duct::cmd!("tar", "-xz", "--strip-components=1", "-C", copy).stdin_path(chart)
    } else {
        let message = format!("helm 3 cannot rename the hooks' images of {}", chart.display());
        return Err(Diagnostic::error(message).help("put the chart in the image, or use helm 4"));
    };
    output_of(&command).map(drop).map_err(|error| error.context("cannot copy the chart"))
}
