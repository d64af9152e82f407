//! Finds the files in an image's folder that somebody else has added or changed.

use std::collections::{BTreeSet, HashSet};

use caulk_base::RelPath;
use caulk_image::Digest;

use super::aside::{self, PreservedFile};
use super::ledger::{Ledger, ancestors, in_tree};
use super::manifest::PathState;
use super::sync;
use crate::error::Result;
use crate::host::Host;
use crate::shell::Script;

impl Host {
    /// Lists what others would lose if `part` of the working copy were removed: the files that they
    /// added or changed and, for the whole copy, all that was moved aside. It changes nothing.
    ///
    /// The result pairs each folder with the paths in it. `rendered` lists the record's rendered
    /// files.
    pub fn foreign_files(
        &mut self,
        folder: &str,
        part: &RelPath,
        rendered: &[(RelPath, Digest)],
    ) -> Result<Vec<(String, Vec<String>)>> {
        let work = self.working_copy(folder, rendered)?;
        let top = in_tree("work", part);
        let tops = if part.is_root() { vec![&*top, "aside"] } else { vec![&*top] };
        let mut listed = self.list_trees(folder, &tops)?;
        listed
            .retain(|name| !path_in("work", name).is_some_and(|path| work.mounts.contains(&path)));
        let foreign = self.without_own_files(folder, "work", &work.ledger, listed)?;
        let below = |top: &&str| {
            let paths = foreign.iter().filter_map(|name| name.strip_prefix(top)?.strip_prefix('/'));
            let paths: Vec<_> = paths.filter(|path| !path.is_empty()).map(str::to_owned).collect();
            (!paths.is_empty()).then(|| (format!("{folder}/{top}"), paths))
        };
        Ok(tops.iter().filter_map(below).collect())
    }

    /// Before `part` of the working copy is removed, moves to `<folder>/saved` the files that caulk
    /// did not place and that are not among `agreed`, such as a dump that a delete command has made.
    pub fn save_unlisted(
        &mut self,
        folder: &str,
        part: &RelPath,
        agreed: &HashSet<String>,
        report: &mut dyn FnMut(PreservedFile),
    ) -> Result<()> {
        let work = self.working_copy(folder, &[])?;
        let is_known = |path: RelPath| {
            let is_own = |state: &PathState| !matches!(state, PathState::Folder(_));
            path == *part || work.mounts.contains(&path) || work.ledger.versions(&path).any(is_own)
        };
        let mut listed = self.list_trees(folder, &[&in_tree("work", part)])?;
        listed.retain(|name| {
            let is_agreed = agreed.contains(&format!("{folder}/{name}"));
            !(is_agreed || name.ends_with('/') || path_in("work", name).is_none_or(is_known))
        });
        if listed.is_empty() {
            return Ok(());
        }
        let mut script = Script::new(format!("save files in {folder}"), aside::FUNCTIONS);
        script.call("cd", [folder]).call_on_each("save", &listed);
        let report = |path, place| report(PreservedFile::Saved { path, place });
        self.run(&script, &mut aside::listener(folder, report)).map(drop)
    }

    /// Moves aside the files that were added to the pristine copy or changed in it, and makes the
    /// next [`Self::sync_tree`] send everything.
    pub fn invalidate_pristine(
        &mut self,
        folder: &str,
        report: &mut dyn FnMut(PreservedFile),
    ) -> Result<()> {
        let mut script =
            Script::new(format!("tidy {folder}"), &[sync::FUNCTIONS, aside::FUNCTIONS].concat());
        if let Some(manifest) = self.read_manifest(folder)? {
            let mut listed = self.list_trees(folder, &["pristine"])?;
            // A partly transferred file is not somebody's edit, so it need not be saved.
            let is_unfinished = |path| {
                matches!(manifest.get(&path), Some(PathState::Unknown | PathState::Begun(_)))
            };
            listed.retain(|name| {
                !name.ends_with('/') && !path_in("pristine", name).is_some_and(is_unfinished)
            });
            let changed =
                self.without_own_files(folder, "pristine", &Ledger::new(manifest, &[]), listed)?;
            script.call("cd", [folder]).call_on_each("set_aside", &changed);
        }
        script.call("forget_manifest", [folder]);
        self.run(
            &script,
            &mut aside::listener(folder, |path, place| {
                report(PreservedFile::SetAside { path, place })
            }),
        )
        .map(drop)
    }

    /// Returns those of the listed names that the ledger of `tree` does not account for.
    fn without_own_files(
        &mut self,
        folder: &str,
        tree: &str,
        ledger: &Ledger,
        mut listed: Vec<String>,
    ) -> Result<Vec<String>> {
        let known = listed.iter().filter_map(|name| path_in(tree, name));
        let known = known.filter(|path| ledger.versions(path).next().is_some());
        let paths: BTreeSet<RelPath> =
            known.flat_map(|path| ancestors(&path).chain([path])).collect();
        if !paths.is_empty() {
            let stats = self.stat_paths(folder, tree, &paths)?;
            let is_own = |path| stats.get(&path).is_some_and(|found| ledger.owns(&path, found));
            listed.retain(|name| !path_in(tree, name).is_some_and(is_own));
        }
        Ok(listed)
    }
}

fn path_in(tree: &str, name: &str) -> Option<RelPath> {
    name.strip_prefix(tree)?.strip_prefix('/')?.parse().ok()
}
