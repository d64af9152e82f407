//! The machine on which bundles are made.

use std::fs;
use std::ops::Deref;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome};
use caulk_image::Platform;
use serde_json::Value;

const HEAD: &str = "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: default}\nspec:";

pub(crate) struct Desk(Caulk);

impl Desk {
    /// Its Clusterfile has no hosts, and runs `shop:1`, which prints "shop one".
    pub(crate) fn new() -> Self {
        let desk = Self(Caulk::new());
        desk.image("shop:1", "", "shop one");
        desk.clusterfile("{image: [shop:1]}");
        // The start of a program is all that is checked, and the real one is large.
        for (architecture, machine) in [("amd64", 62), ("arm64", 183)] {
            desk.write(architecture, [&b"\x7fELF\x02\x01"[..], &[0; 12], &[machine, 0]].concat());
        }
        desk
    }

    /// Builds an image that prints `text`, and gives its digest.
    pub(crate) fn image(&self, name: &str, flags: &str, text: &str) -> String {
        self.write(
            "image/Kubefile",
            "FROM scratch\nCOPY data data\nCMD [\"cat data; echo $EXTRA\"]",
        );
        self.write("image/data", text);
        self.run(&format!("build -t {name} {flags} image")).succeeds().stdout.trim().to_owned()
    }

    pub(crate) fn clusterfile(&self, spec: &str) {
        self.write("Clusterfile", clusterfile(spec));
    }

    /// `bundle create`, with a stand-in for this machine's binary.
    pub(crate) fn create(&self, flags: &str) -> Outcome {
        let native = Platform::native();
        self.run(&format!("bundle create --binary {native}={} {flags}", native.architecture()))
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.home().join(name)).expect("a readable file")
    }

    pub(crate) fn carry(&self, name: &str, site: &Caulk) {
        site.write(name, self.read(name));
    }

    /// The items of this type in `bundle list`.
    pub(crate) fn listed(&self, bundle: &str, kind: &str) -> Vec<Value> {
        let items = self.run(&format!("bundle list -o json {bundle}")).succeeds().json();
        items.as_array().expect("a list").iter().filter(|it| it["type"] == kind).cloned().collect()
    }

    pub(crate) fn shell(&self, line: &str) -> Outcome {
        Outcome::of(Command::new("sh").args(["-ec", line]).current_dir(self.home()))
    }
}

impl Deref for Desk {
    type Target = Caulk;

    fn deref(&self) -> &Caulk {
        &self.0
    }
}

pub(crate) fn clusterfile(spec: &str) -> String {
    format!("{HEAD} {spec}\n")
}

/// Where `text` is in `bytes`.
pub(crate) fn position(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}
