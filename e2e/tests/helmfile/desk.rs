//! A folder in which caulk and helmfile run the same commands.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, tool};

/// Where commands write their files.
const OUT: &str = "out";

#[derive(Default)]
pub(crate) struct Desk(Caulk);

impl Deref for Desk {
    type Target = Caulk;

    fn deref(&self) -> &Caulk {
        &self.0
    }
}

impl Desk {
    /// Runs both tools, and gives caulk's outcome if they print and write the same.
    ///
    /// `line` is split at white space, and may start with `NAME=value`.
    #[track_caller]
    pub(crate) fn agree(&self, line: &str, code: i32) -> Outcome {
        let mut helmfile = Command::new(tool("helmfile/bin/helmfile"));
        let helm = tool("helm4/bin/helm");
        let path = format!("{}:/usr/bin:/bin", helm.parent().unwrap().display());
        helmfile.current_dir(self.home()).env_clear().env("HOME", self.home()).env("PATH", path);
        let theirs = Outcome::of(with_line(&mut helmfile, line)).exits(code);
        let their_files = self.take_written();
        let ours = self.alone(line).exits(code);
        assert!(
            code == 1 || ours.stdout == theirs.stdout,
            "{}\n{ours}",
            difference(&ours, &theirs)
        );
        assert_eq!(self.take_written(), their_files, "{line}");
        ours
    }

    /// Runs only caulk.
    #[track_caller]
    pub(crate) fn alone(&self, line: &str) -> Outcome {
        Outcome::of(with_line(&mut self.command("helmfile"), line))
    }

    fn take_written(&self) -> BTreeMap<PathBuf, String> {
        let (folder, mut files) = (self.home().join(OUT), BTreeMap::new());
        if folder.exists() {
            collect(&folder, &mut files);
            fs::remove_dir_all(folder).unwrap();
        }
        files
    }
}

fn with_line<'a>(command: &'a mut Command, line: &str) -> &'a mut Command {
    let mut words = line.split_whitespace().peekable();
    while let Some(variable) = words.next_if(|word| word.starts_with(char::is_uppercase)) {
        let (name, value) = variable.split_once('=').unwrap();
        command.env(name, value);
    }
    command.args(words)
}

fn collect(path: &Path, files: &mut BTreeMap<PathBuf, String>) {
    match fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| collect(&entry.unwrap().path(), files)),
        Err(_) => _ = files.insert(path.to_owned(), fs::read_to_string(path).unwrap()),
    }
}

fn difference(ours: &Outcome, theirs: &Outcome) -> String {
    let same = ours.stdout.lines().zip(theirs.stdout.lines()).take_while(|(a, b)| a == b).count();
    let from = |outcome: &Outcome| {
        outcome.stdout.lines().skip(same).take(4).collect::<Vec<_>>().join("\n")
    };
    format!(
        "from line {}, caulk prints\n{}\nand helmfile prints\n{}",
        same + 1,
        from(ours),
        from(theirs)
    )
}
