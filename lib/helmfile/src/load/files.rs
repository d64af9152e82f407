//! Finds the state files from `--file`, or by their default names.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_layers::{Kind, join};

use crate::Helmfile;

/// The name of standard input.
pub(super) const INPUT: &str = "-";

const USUAL_NAMES: [(&str, Kind); 3] = [
    ("helmfile.yaml", Kind::File),
    ("helmfile.yaml.gotmpl", Kind::File),
    ("helmfile.d", Kind::Folder),
];

/// Absolute paths, in the order of their names.
pub(super) fn find(
    helmfile: &Helmfile,
    written: &str,
    folder: &Path,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let layers = helmfile.layers();
    let path = match written {
        "" => folder.join(usual_name(helmfile, folder)?),
        _ => layers.resolve(written, folder)?,
    };
    match layers.outside().kind(&path) {
        _ if written == INPUT => Ok(vec![path]),
        Some(Kind::File) => Ok(vec![path]),
        Some(Kind::Folder) => {
            let mut names = layers.glob(&path, "*.y*ml")?;
            names.extend(layers.glob(&path, "*.y*ml.gotmpl")?);
            names.sort();
            Ok(names.iter().map(|name| join(&path, name)).collect())
        }
        None => Err(Diagnostic::error(format!("there is no state file {}", layers.name(&path)))),
    }
}

fn usual_name(helmfile: &Helmfile, folder: &Path) -> Result<&'static str, Diagnostic> {
    let outside = helmfile.layers().outside();
    let is_there = |(name, kind): &(&str, Kind)| outside.kind(&folder.join(name)) == Some(*kind);
    let mut present = USUAL_NAMES.into_iter().filter(is_there).map(|(name, _)| name);
    match (present.next(), present.next()) {
        (Some(name), None) => Ok(name),
        (Some(one), Some(other)) => {
            Err(Diagnostic::error(format!("there are both {one} and {other}"))
                .help("remove one, or choose it with --file"))
        }
        (None, _) => Err(Diagnostic::error(
            "there is no helmfile.yaml, helmfile.yaml.gotmpl or helmfile.d here",
        )
        .help("name a file or a folder with --file, or with HELMFILE_FILE_PATH")),
    }
}
