//! Avoids sending a file that the host already has in another image's folder.

use std::collections::HashMap;

use caulk_base::RelPath;
use caulk_image::FileEntry;

use super::changes::state_of;
use super::manifest::{self, PathState};
use super::sync::FUNCTIONS;
use crate::error::Result;
use crate::host::Host;
use crate::shell::Script;

impl Host {
    /// Gives a `folder` that has no files yet a copy of those of `lender`, so that
    /// [`Self::sync_tree`] sends only what differs.
    pub fn start_from(&mut self, folder: &str, lender: &str) -> Result<()> {
        if self.read_manifest(folder)?.is_some() || self.read_manifest(lender)?.is_none() {
            return Ok(());
        }
        let mut script = Script::new(format!("copy {lender} to {folder}"), FUNCTIONS);
        script.call("begin_transfer", [folder]).call("copy_pristine", [lender]);
        self.ask(script.call("flush", [folder])).map(drop)
    }

    /// Hard-links into `<folder>/pristine` those top-level files of `entries` that it lacks and
    /// that `<lender>/pristine` has with the same content and mode. [`Self::sync_tree`] sends the
    /// rest.
    ///
    /// Since the links are hard, neither folder's files may ever be changed in place.
    pub fn borrow(&mut self, folder: &str, entries: &[FileEntry], lender: &str) -> Result<()> {
        let Some(offered) = self.read_manifest(lender)? else { return Ok(()) };
        let files = offered.iter().filter(|(_, state)| matches!(state, PathState::File(..)));
        let sources: HashMap<_, _> = files.map(|(path, state)| (state, path)).collect();
        let own = self.read_manifest(folder)?;

        let is_lacking = |path: &RelPath| own.as_ref().is_none_or(|own| !own.contains_key(path));
        let link = |entry: &FileEntry| {
            let path = &entry.path;
            let state = state_of(entry);
            let is_due = path.parent().is_some_and(|parent| parent.is_root()) && is_lacking(path);
            let from = format!("{lender}/pristine/{}", sources.get(&state).filter(|_| is_due)?);
            Some([from, format!("pristine/{path}"), manifest::line(path, &state)])
        };
        let links: Vec<_> = entries.iter().filter_map(link).collect();
        if links.is_empty() {
            return Ok(());
        }

        let mut script = Script::new(format!("link files into {folder}"), FUNCTIONS);
        script.call("begin_transfer", [folder]);
        if own.is_none() {
            script.call("start_afresh", [manifest::header()]);
        }
        for link in links {
            script.call("link_file", link);
        }
        self.ask(script.call("flush", [folder])).map(drop)
    }
}
