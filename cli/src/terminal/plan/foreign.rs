//! Shows the files of others that a removal takes with it.

use std::collections::BTreeMap;

use caulk_engine::report::ForeignFiles;

/// A longer list names folders in place of their files.
const MOST_LINES: usize = 40;

/// Hosts that have the same files are shown together. Each line has its end.
pub(crate) fn text(all: &[ForeignFiles]) -> String {
    let mut hosts: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for files in all {
        hosts.entry((&files.folder, &files.paths)).or_default().push(&files.host);
    }
    let mut text = String::new();
    for ((folder, paths), hosts) in hosts {
        let hosts = hosts.join(", ");
        text += &format!(
            "It also removes these files in {folder} on {hosts}, which caulk did not make:\n"
        );
        for (path, count) in shortened(paths) {
            let path = path.replace('\n', "\\n");
            text += &if count == 1 {
                format!("  {path}\n")
            } else {
                format!("  {path}/ ({count} files)\n")
            };
        }
    }
    text
}

/// The paths, cut at the greatest depth that makes a short list, each with the number of its files.
fn shortened(paths: &[String]) -> Vec<(&str, usize)> {
    let mut shown = cut(paths, 1);
    for depth in 2.. {
        let deeper = cut(paths, depth);
        if deeper.len() > MOST_LINES.max(shown.len()) || deeper == shown {
            break;
        }
        shown = deeper;
    }
    shown
}

/// A file that is alone in its group keeps its whole path.
fn cut(paths: &[String], depth: usize) -> Vec<(&str, usize)> {
    let mut groups: BTreeMap<&str, (&str, usize)> = BTreeMap::new();
    for path in paths {
        let end = path.match_indices('/').nth(depth - 1).map_or(path.len(), |(end, _)| end);
        let group = &path[..end];
        groups.entry(group).and_modify(|it| *it = (group, it.1 + 1)).or_insert((path, 1));
    }
    groups.into_values().collect()
}
