//! Where copies go, under the names that kustomize gives them.

use std::path::{Path, PathBuf};

use caulk_base::RelPath;
use caulk_fetch::{Url, percent_decode};

use crate::remote::{self, Address};
use crate::{Result, clean_path};

/// Remote files are copied into this subfolder of the kustomization that names them.
const REMOTE_FILES: &str = "localized-files";

pub(super) fn destination(folder: &Path, address: Option<&Address>) -> PathBuf {
    let name = match address {
        Some(address) => {
            let repository = address.path.trim_end_matches(".git").rsplit('/').next();
            let name = repository
                .filter(|_| address.folder.is_root())
                .unwrap_or(address.folder.file_name());
            format!("-{name}-{}", address.reference.replace('/', "-"))
        }
        None => folder.file_name().map(|name| format!("-{}", name.display())).unwrap_or_default(),
    };
    format!("localized{name}").into()
}

pub(super) fn of_url(url: &Url) -> Result<RelPath> {
    let text = url.to_string();
    joined(&[
        url.host().trim_matches(['[', ']']),
        &percent_decode(text.splitn(4, '/').nth(3).unwrap_or_default()),
    ])
}

pub(super) fn of_repository(address: &Address) -> Result<RelPath> {
    let authority =
        address.host.rsplit(['@', '/']).find(|part| !part.is_empty()).unwrap_or_default();
    let host = match authority.strip_prefix('[') {
        _ if address.host == "file://" => Some("file-schemed"),
        Some(bracketed) => bracketed.split(']').next(),
        None => authority.split(':').next(),
    };
    joined(&[host.unwrap_or_default(), address.path.trim_end_matches(".git"), &address.reference])
}

/// Joins the parts of a path, and refuses one that climbs out of the part before it.
fn joined(parts: &[&str]) -> Result<RelPath> {
    parts.iter().try_fold(REMOTE_FILES.parse()?, |path: RelPath, part| {
        Ok(path.join(&part.trim_start_matches('/').parse()?))
    })
}

/// How the kustomization in `folder` names `copy`: as `written`, if that still leads there.
pub(super) fn as_reference(written: &str, folder: &Path, copy: &Path) -> String {
    let shared = folder.components().zip(copy.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    let path = clean_path(&up.chain(copy.components().skip(shared)).collect::<PathBuf>());
    let is_same = !remote::is_remote(written) && clean_path(Path::new(written)) == path;
    if is_same { written.to_owned() } else { path.to_string_lossy().into_owned() }
}
