//! Takes paths out of a pristine copy that transfers only add to.

use std::collections::HashSet;

use caulk_base::RelPath;

use super::manifest;
use super::sync::FUNCTIONS;
use crate::error::Result;
use crate::host::{Host, absolute};
use crate::shell::Script;

impl Host {
    /// Deletes `paths` from `<folder>/pristine`, with all that lies below them.
    ///
    /// The manifest loses them first. So wherever this is cut off, [`Self::sync_tree`] sends them
    /// again when they are next wanted.
    pub fn withdraw(&mut self, folder: &str, paths: &[RelPath]) -> Result<()> {
        let purpose = format!("delete files from {folder}");
        if let Some(mut listed) = self.read_manifest(folder)? {
            let going: HashSet<&RelPath> = paths.iter().collect();
            listed.retain(|path, _| {
                let mut upwards = std::iter::successors(Some(path.clone()), RelPath::parent);
                !upwards.any(|path| going.contains(&path))
            });
            let lines = listed.iter().map(|(path, state)| manifest::line(path, state));
            let text = manifest::header() + &lines.collect::<String>();
            let mut script = Script::new(&purpose, FUNCTIONS);
            script.call("begin_transfer", [folder]).call("receive_tree", [""; 0]);
            self.send_archive(script.call("flush", [folder]), |archive| {
                archive.bytes("manifest.next", 0o644, text.as_bytes())
            })?;
        }
        let folder = absolute(folder)?;
        let doomed = paths.iter().map(|path| format!("{folder}/pristine/{}", path.as_str()));
        let mut script = Script::new(purpose, FUNCTIONS);
        self.ask(script.call_on_each("discard", &Vec::from_iter(doomed))).map(drop)
    }
}
