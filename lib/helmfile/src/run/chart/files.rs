//! Lists, copies and removes the files of a chart.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use caulk_base::{Includes, Limits, Source};
use caulk_yaml::Node;

use crate::run::Result;

/// The files in and below a folder, sorted, as paths from it. Links are followed, as helm does.
pub(in crate::run) fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if folder.is_dir() {
        gather(folder, Path::new(""), &mut Vec::new(), &mut Includes::default(), &mut files)?;
    }
    files.sort();
    Ok(files)
}

fn gather(
    top: &Path,
    below: &Path,
    above: &mut Vec<PathBuf>,
    entered: &mut Includes,
    files: &mut Vec<PathBuf>,
) -> io::Result<()> {
    let folder = fs_err::canonicalize(top.join(below))?;
    if above.contains(&folder) {
        return Err(io::Error::other(format!(
            "{} links to a folder above it",
            top.join(below).display()
        )));
    }
    entered.add(&folder, 0, &Limits::default()).map_err(|over| {
        io::Error::other(format!("the links in {} are {}", top.display(), over.message))
    })?;
    above.push(folder.clone());
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        let name = below.join(entry.file_name());
        if entry.path().is_file() {
            files.push(name);
        } else if entry.path().is_dir() && entry.file_name() != ".git" {
            gather(top, &name, above, entered, files)?;
        }
    }
    above.pop();
    Ok(())
}

/// Copies a folder. The copies are always writable, and executables stay executable.
pub(in crate::run) fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let files = list(from)?;
    fs_err::create_dir_all(to)?;
    files.iter().try_for_each(|file| {
        write(&to.join(file), fs_err::read(from.join(file))?)?;
        match fs_err::metadata(from.join(file))?.permissions().mode() & 0o100 {
            0 => Ok(()),
            _ => fs_err::set_permissions(to.join(file), PermissionsExt::from_mode(0o755)),
        }
    })
}

pub(super) fn write(file: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs_err::create_dir_all)?;
    fs_err::write(file, content)
}

/// Removes a file or a folder, if it exists.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.is_dir() {
        true => fs_err::remove_dir_all(path),
        false if path.exists() => fs_err::remove_file(path),
        false => Ok(()),
    }
}

/// The first document of a file, or null if there is no such file.
pub(in crate::run) fn read_yaml(file: &Path, limits: &Limits) -> Result<Node> {
    if !file.exists() {
        return Ok(Node::null());
    }
    let source = Source::read(file, limits.file_bytes)?;
    let documents = caulk_yaml::parse_allowing_repeats(&source, limits, &mut Vec::new())?;
    Ok(documents.into_iter().next().unwrap_or_default())
}
