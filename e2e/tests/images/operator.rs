//! What these tests ask of caulk again and again.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, caulk_binary};
use caulk_image::Digest;
use serde_json::Value;

pub(crate) trait Operator {
    /// Builds the folder `src` as `app:1`, with this Kubefile and these flags.
    fn try_build(&self, kubefile: &str, flags: &str) -> Outcome;
    /// Writes files under `src`. Each holds its own name.
    fn sources(&self, names: &[&str]);
    fn link(&self, name: &str, target: &str);
    fn read(&self, name: &str) -> Vec<u8>;
    fn inspect(&self, image: &str) -> Value;
    /// The image's files and links, without its folders.
    fn paths(&self, image: &str) -> Vec<String>;
    fn file(&self, image: &str, path: &str) -> Value;
    fn names(&self) -> Vec<String>;
    /// The names and digests of the store's files, apart from its empty locks.
    fn snapshot(&self) -> Vec<(String, Digest)>;
    /// Runs a shell line in the home folder, where `$CAULK` is the binary.
    fn shell(&self, line: &str) -> Outcome;
}

impl Operator for Caulk {
    fn try_build(&self, kubefile: &str, flags: &str) -> Outcome {
        self.write("src/Kubefile", kubefile);
        self.run(&format!("build -t app:1 {flags} src"))
    }

    fn sources(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = self.write(&format!("src/{name}"), name));
    }

    fn link(&self, name: &str, target: &str) {
        symlink(target, self.home().join(name)).expect("a link");
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.home().join(name)).expect("a readable file")
    }

    fn inspect(&self, image: &str) -> Value {
        self.run(&format!("inspect --files -o json {image}")).succeeds().json()
    }

    fn paths(&self, image: &str) -> Vec<String> {
        let details = self.inspect(image);
        let files = items(&details["files"]).iter().filter(|file| file["type"] != "folder");
        files.map(|file| text(&file["path"])).collect()
    }

    fn file(&self, image: &str, path: &str) -> Value {
        let details = self.inspect(image);
        let file = items(&details["files"]).iter().find(|file| file["path"] == path);
        file.unwrap_or_else(|| panic!("no {path} in {details:#}")).clone()
    }

    fn names(&self) -> Vec<String> {
        self.run("images -q").succeeds().stdout.lines().map(str::to_owned).collect()
    }

    fn snapshot(&self) -> Vec<(String, Digest)> {
        let mut files = Vec::new();
        list_files(&self.state(), &mut files);
        files.sort();
        files
    }

    fn shell(&self, line: &str) -> Outcome {
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-c", line]).current_dir(self.home());
        Outcome::of(shell.env("CAULK", caulk_binary()).env("CAULK_HOME", self.state()))
    }
}

fn list_files(folder: &Path, files: &mut Vec<(String, Digest)>) {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry.expect("a folder's entry").path();
        if path.is_dir() {
            list_files(&path, files);
        } else if path.extension().is_none_or(|ending| ending != "lock") {
            let digest = Digest::of(&fs::read(&path).expect("a stored file"));
            files.push((path.display().to_string(), digest));
        }
    }
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().expect("a JSON list")
}

pub(crate) fn text(string: &Value) -> String {
    string.as_str().expect("a JSON string").to_owned()
}

pub(crate) fn digest_of(content: &str) -> String {
    Digest::of(content.as_bytes()).to_string()
}
