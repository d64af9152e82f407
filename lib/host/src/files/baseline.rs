//! Detects changes to an image's files on a host by comparing their size, time and mode with a
//! baseline. The baseline is a listing stored in the file `record_baseline` of the image's folder.

use std::collections::BTreeMap;

use caulk_base::RelPath;

use crate::error::Result;
use crate::host::Host;
use crate::shell::Script;

const FUNCTIONS: &[&str] =
    &[include_str!("../scripts/flush.sh"), include_str!("../scripts/baseline.sh")];

/// How an image's folder differs from its baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Damage {
    /// Whether anything is different in the pristine copy.
    pub pristine: bool,
    /// The changed or missing paths of the working copy. A missing folder is listed without its
    /// content.
    pub work: Vec<RelPath>,
}

impl Host {
    /// Records a baseline for each image's folder that has none. [`Self::checkout`] removes the
    /// baseline.
    pub fn record_baseline(&mut self, folders: &[String]) -> Result<()> {
        self.ask(Script::new("list the images' files", FUNCTIONS).call("record_baseline", folders))
            .map(drop)
    }

    /// Compares each folder with its baseline, and returns one result for each, those `idle`
    /// first. It changes nothing.
    ///
    /// A folder that is `busy` or has no baseline counts as damaged only if a power cut may have
    /// truncated its files.
    pub fn inspect(&mut self, idle: &[String], busy: &[String]) -> Result<Vec<Damage>> {
        let mut script = Script::new("look at the images' files", FUNCTIONS);
        idle.iter().for_each(|folder| _ = script.call("inspect", [folder]));
        busy.iter().for_each(|folder| _ = script.call("inspect_writes", [folder]));
        let output = self.ask(&script)?;
        let output = String::from_utf8_lossy(&output);
        let texts: Vec<&str> = output.split('\0').collect();
        Ok(texts.chunks_exact(2).map(|pair| compare(pair[0], pair[1])).collect())
    }
}

fn compare(baseline: &str, now: &str) -> Damage {
    if baseline == "gone" {
        return Damage { pristine: true, work: vec![RelPath::root()] };
    }
    let baseline = parse(baseline);
    let now = parse(now);
    let is_pristine = |(path, _): &(&String, &String)| path.starts_with("pristine/");
    let pristine = !baseline.is_empty()
        && baseline.iter().filter(is_pristine).ne(now.iter().filter(is_pristine));
    let is_damaged = |path: &str| baseline.get(path).is_some_and(|was| now.get(path) != Some(was));
    let is_topmost = |path: &&String| {
        is_damaged(path) && !path.match_indices('/').any(|(end, _)| is_damaged(&path[..end]))
    };
    let work = baseline.keys().filter(is_topmost);
    let work = work.filter_map(|path| format!("./{}", path.strip_prefix("work/")?).parse().ok());
    Damage { pristine, work: work.collect() }
}

/// Maps each path in the output of `ls -lnR --full-time` to the attributes that must not change.
fn parse(listing: &str) -> BTreeMap<String, String> {
    let mut entries = BTreeMap::new();
    for block in listing.split("\n\n") {
        let mut lines = block.lines();
        let Some(folder) = lines.next().and_then(|line| line.strip_suffix(':')) else { continue };
        let found = lines.filter_map(parse_line);
        entries.extend(found.map(|(name, attributes)| (format!("{folder}/{name}"), attributes)));
    }
    entries
}

fn parse_line(line: &str) -> Option<(&str, String)> {
    let mut fields = [""; 8];
    let mut name = line;
    for field in &mut fields {
        (*field, name) = name.trim_start_matches(' ').split_once(' ')?;
    }
    let [mode, _links, user, group, size, day, time, _zone] = fields;
    let mode = mode.get(..10)?;
    match mode.chars().next()? {
        // A folder's time and size are ignored, since they change whenever a program adds a file to
        // it.
        'd' => Some((name, "folder".to_owned())),
        'l' => name.split_once(" -> ").map(|(name, target)| (name, format!("link {target}"))),
        _ => Some((name, format!("{mode} {user} {group} {size} {day} {time}"))),
    }
}
