//! Reads the actual state of the files in an image's folder on a host.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use caulk_base::RelPath;
use caulk_image::Digest;

use super::ledger::{Ledger, in_tree};
use super::manifest::{self, PathState};
use crate::error::Result;
use crate::host::{Host, absolute};
use crate::shell::{PATHS_PER_CALL, Script};

const FUNCTIONS: &[&str] = &[include_str!("../scripts/survey.sh")];

const HEX_DIGITS: usize = 64;
const TYPE_BITS: u32 = 0o170_000;
const FOLDER: u32 = 0o040_000;
const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

#[derive(Debug)]
pub(super) enum FileStat {
    Folder {
        mode: u32,
    },
    /// A file that could not be read has no digest.
    File {
        mode: u32,
        is_root_owned: bool,
        digest: Option<String>,
    },
    Link {
        target: String,
    },
    /// A socket, a pipe or a device.
    Other,
}

/// The state of each path that exists. Paths that lead through a symbolic link are left out.
pub(super) type FileStats = BTreeMap<RelPath, FileStat>;

pub(super) struct WorkingCopy {
    pub(super) ledger: Ledger,
    pub(super) exists: bool,
    /// The mount points below the working copy's root.
    pub(super) mounts: BTreeSet<RelPath>,
}

impl FileStat {
    pub(super) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub(super) fn is_empty_file(&self) -> bool {
        matches!(self, Self::File { digest: Some(it), .. } if it == Digest::of(b"").hex())
    }

    pub(super) fn has_content_of(&self, state: &PathState) -> bool {
        match (self, state) {
            (Self::Folder { .. }, PathState::Folder(_)) => true,
            (Self::File { digest, .. }, PathState::File(_, hex)) => digest.as_ref() == Some(hex),
            (Self::Link { target }, PathState::Link(other)) => target == other,
            _ => false,
        }
    }
}

impl Host {
    pub(super) fn working_copy(
        &mut self,
        folder: &str,
        rendered: &[(RelPath, Digest)],
    ) -> Result<WorkingCopy> {
        let mut script = Script::new(format!("look at {folder}/work"), FUNCTIONS);
        let output = self.ask(script.call("describe_work", [absolute(folder)?]))?;
        let output = String::from_utf8_lossy(&output);
        let mut texts = output.split_terminator('\0');
        let placed = manifest::parse(texts.next().unwrap_or_default())
            .map_err(|error| error.context(format!("{folder}/placed")))?;
        Ok(WorkingCopy {
            ledger: Ledger::new(placed.unwrap_or_default(), rendered),
            exists: texts.next() == Some("present"),
            mounts: texts.filter_map(|path| path.parse().ok()).collect(),
        })
    }

    /// Reads the state of paths in `<folder>/<tree>`. `paths` must include all their ancestors.
    pub(super) fn stat_paths(
        &mut self,
        folder: &str,
        tree: &str,
        paths: &BTreeSet<RelPath>,
    ) -> Result<FileStats> {
        let names: Vec<String> = paths.iter().map(|path| in_tree(tree, path)).collect();
        let mut script = Script::new(format!("look at {folder}/{tree}"), FUNCTIONS);
        let output = self.ask(script.call("cd", [folder]).call_on_each("survey", &names))?;
        let output = String::from_utf8_lossy(&output);
        let mut texts = output.split('\0');
        let all = names.chunks(PATHS_PER_CALL).flat_map(|names| parse(names, &mut texts));

        let mut stats = FileStats::new();
        for (path, found) in paths.iter().zip(all) {
            let is_folder = |parent| stats.get(&parent).is_some_and(FileStat::is_folder);
            if let Some(found) = found.filter(|_| path.parent().is_none_or(is_folder)) {
                stats.insert(path.clone(), found);
            }
        }
        Ok(stats)
    }

    /// Lists the files at or below each of the paths in `folder`, and the empty folders with a
    /// trailing `/`. It does not enter mount points.
    pub(super) fn list_trees(&mut self, folder: &str, paths: &[&str]) -> Result<Vec<String>> {
        let mut script = Script::new(format!("list {folder}"), FUNCTIONS);
        for path in paths {
            script.call("list_tree", [absolute(folder)?, path]);
        }
        let output = self.ask(&script)?;
        Ok(String::from_utf8_lossy(&output).split_terminator('\0').map(str::to_owned).collect())
    }
}

/// Reads what one call of `survey` has printed.
fn parse<'a>(names: &[String], texts: &mut impl Iterator<Item = &'a str>) -> Vec<Option<FileStat>> {
    let stats = texts.next().unwrap_or_default().split("//\n");
    let stats: HashMap<_, _> = stats.filter_map(parse_stat).collect();
    let details: Vec<&str> = texts.take(names.len()).collect();
    let sums = texts.next().unwrap_or_default().lines();
    let sums: HashMap<_, _> =
        sums.filter_map(|line| line.split_once("  ")).map(|(sum, name)| (name, sum)).collect();

    let found = |(index, name): (usize, &String)| {
        let &(bits, is_root_owned) = stats.get(name.as_str())?;
        let detail = *details.get(index)?;
        let mode = bits & !TYPE_BITS;
        Some(match bits & TYPE_BITS {
            FOLDER => FileStat::Folder { mode },
            FILE => {
                let digest = sums.get(name.as_str()).copied().or(detail.get(..HEX_DIGITS));
                FileStat::File { mode, is_root_owned, digest: digest.map(str::to_owned) }
            }
            LINK => {
                FileStat::Link { target: detail.strip_suffix('\n').unwrap_or(detail).to_owned() }
            }
            _ => FileStat::Other,
        })
    };
    names.iter().enumerate().map(found).collect()
}

/// Parses a line of `stat` into the name, its type and mode, and whether root owns it.
fn parse_stat(record: &str) -> Option<(&str, (u32, bool))> {
    let mut fields = record.splitn(4, ' ');
    let bits = u32::from_str_radix(fields.next()?, 16).ok()?;
    let is_root_owned = (fields.next()?, fields.next()?) == ("0", "0");
    Some((fields.next()?, (bits, is_root_owned)))
}
