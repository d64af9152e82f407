//! The working copy of an image, in which its commands run.

use std::collections::BTreeSet;
use std::iter;

use caulk_base::RelPath;

use super::archive::naming;
use crate::error::{HostError, Result};
use crate::host::{Host, absolute};
use crate::shell::Script;

const FUNCTIONS: &str =
    concat!(include_str!("../scripts/flush.sh"), include_str!("../scripts/checkout.sh"));

/// It has no `Debug`, since the bytes may hold secrets.
#[derive(Clone, PartialEq, Eq)]
pub struct RenderedFile {
    /// Relative to the image's root.
    pub path: RelPath,
    pub mode: u32,
    pub bytes: Vec<u8>,
}

impl Host {
    /// Makes each `<folder>/work/<part>` a fresh copy of `<folder>/pristine/<part>`, or an empty folder
    /// if the image has no such part, and writes `rendered` over them. It never writes through a link.
    ///
    /// The paths in `keep`, relative to the image's root, stay as they are where they exist.
    pub fn checkout(
        &mut self,
        folder: &str,
        parts: &[RelPath],
        keep: &[RelPath],
        rendered: &[RenderedFile],
    ) -> Result<()> {
        let mut script = Script::new(format!("prepare {folder}/work"), FUNCTIONS);
        script.call("enter_image", [absolute(folder)?]);
        for ancestor in parts.iter().flat_map(ancestors).collect::<BTreeSet<_>>() {
            script.call("descend", [rooted(&ancestor)]);
        }
        for part in parts {
            script
                .call("refresh", iter::once(part).chain(keep).map(rooted))
                .call("make_if_missing", [rooted(part)]);
        }
        if rendered.is_empty() {
            return self.ask(script.call("finish", [folder])).map(drop);
        }

        let folders: BTreeSet<_> = rendered.iter().flat_map(|file| ancestors(&file.path)).collect();
        if let Some(file) =
            rendered.iter().find(|it| it.path.is_root() || folders.contains(&it.path))
        {
            let message = format!("`{}` is a folder, and cannot be written as a file", file.path);
            return Err(HostError::invalid(message));
        }
        let files: Vec<_> = rendered.iter().map(|file| format!("work/{}", file.path)).collect();
        script
            .call_on_each("make_folders", &folders.iter().map(rooted).collect::<Vec<_>>())
            .call_on_each("discard", &files)
            .call("receive_rendered", [""; 0])
            .call("finish", [folder]);
        self.send_archive(&script, |archive| {
            rendered.iter().try_for_each(|RenderedFile { path, mode, bytes }| {
                archive.bytes(path.as_str(), *mode, bytes).map_err(naming(path))
            })
        })
    }
}

fn ancestors(path: &RelPath) -> impl Iterator<Item = RelPath> + use<> {
    iter::successors(path.parent(), RelPath::parent)
}

fn rooted(path: &RelPath) -> String {
    if path.is_root() { String::new() } else { format!("/{path}") }
}
