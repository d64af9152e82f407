//! The same files twice: one copy for caulk, and one for kustomize.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, tool};

pub(crate) const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - {name: main, image: 'web:1'}
";

pub(crate) fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  colour: red\n")
}

pub(crate) struct Pair {
    pub(crate) ours: Caulk,
    pub(crate) theirs: Caulk,
}

impl Pair {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let pair = Self { ours: Caulk::new(), theirs: Caulk::new() };
        files.iter().for_each(|(name, text)| pair.write(name, text));
        pair
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        self.ours.write(name, text);
        self.theirs.write(name, text);
    }

    /// One of caulk's files.
    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.ours.home().join(name)).expect(name)
    }

    /// `caulk kustomize WORDS`. They are split at spaces, and `␣` is a space within a word.
    pub(crate) fn command(&self, words: &str) -> Command {
        equipped(self.ours.command("kustomize"), &self.ours.home(), words)
    }

    #[track_caller]
    pub(crate) fn caulk(&self, words: &str) -> Outcome {
        Outcome::of(&mut self.command(words))
    }

    /// Runs both, which must both succeed or both fail. Gives caulk's outcome and kustomize's.
    #[track_caller]
    pub(crate) fn both(&self, words: &str) -> (Outcome, Outcome) {
        let (ours, theirs) = (self.caulk(words), kustomize(&self.theirs.home(), words));
        let agree = matches!((ours.code, theirs.code), (Some(0), Some(0)) | (Some(1 | 2), Some(1)));
        assert!(agree, "{ours}\n{theirs}");
        (ours, theirs)
    }

    /// As [`Self::both`], and they must print the same.
    #[track_caller]
    pub(crate) fn agree(&self, words: &str) -> Outcome {
        let (ours, theirs) = self.both(words);
        assert!(ours.stdout == theirs.stdout, "{ours}\n{theirs}");
        ours
    }

    /// The files below a folder of each copy, caulk's first.
    pub(crate) fn trees(&self, folder: &str) -> [BTreeMap<String, String>; 2] {
        [&self.ours, &self.theirs].map(|side| tree(&side.home().join(folder)))
    }
}

/// The real tool, in `folder`.
#[track_caller]
pub(crate) fn kustomize(folder: &Path, words: &str) -> Outcome {
    let mut command = Command::new(tool("kustomize/bin/kustomize"));
    command.env_clear().env("HOME", folder).current_dir(folder);
    Outcome::of(&mut equipped(command, folder, words))
}

/// Programs in the home's `bin` come first.
fn equipped(mut command: Command, home: &Path, words: &str) -> Command {
    let helm = tool("helm4/bin/helm");
    let helm = helm.parent().expect("its folder").display();
    command.env("PATH", format!("{}/bin:{helm}:/usr/bin:/bin", home.display()));
    // The submodules of the tests' repositories are on this machine.
    command.env("GIT_ALLOW_PROTOCOL", "file:http");
    command.args(words.split(' ').map(|word| word.replace('␣', " ")));
    command
}

pub(crate) fn tree(folder: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).expect("a folder").flatten() {
        let name = entry.file_name().display().to_string();
        match fs::read(entry.path()) {
            Ok(bytes) => _ = files.insert(name, String::from_utf8_lossy(&bytes).into_owned()),
            Err(_) => files.extend(
                tree(&entry.path()).into_iter().map(|it| (format!("{name}/{}", it.0), it.1)),
            ),
        }
    }
    files
}
