//! An operator and some hosts, which is all that most scenarios need.

use std::fs;
use std::ops::Deref;
use std::process::Command;

use crate::{Caulk, Host, HostSpec, Hosts, Outcome, Running, repo_file};

/// Derefs to its hosts. In the texts that it is given, these stand for what only a running test knows:
///
/// | Text | Stands for |
/// |---|---|
/// | `<host1>`, `<host2>`… | a host's address |
/// | `<key>` | the path of [`Hosts::key`] |
/// | `<hosts>` | [`Hosts::flags`] |
pub struct Site {
    pub caulk: Caulk,
    pub hosts: Hosts,
}

impl Site {
    /// A site of this many plain Debian hosts.
    pub fn start(count: usize) -> Self {
        Self::of(&vec![HostSpec::debian(); count])
    }

    pub fn of(specs: &[HostSpec]) -> Self {
        Self { caulk: Caulk::new(), hosts: Hosts::of(specs) }
    }

    /// Builds an image from the probe and these Kubefile lines. If they give no command, the
    /// image runs `./probe NAME`.
    #[track_caller]
    pub fn image(&self, name: &str, lines: &str) {
        self.image_with(name, lines, &[]);
    }

    /// As [`Self::image`], with more files for the lines to copy.
    #[track_caller]
    pub fn image_with(&self, name: &str, lines: &str, files: &[(&str, &str)]) {
        let mut kubefile = format!("FROM scratch\nCOPY probe probe\n{}", indented(lines, ""));
        if !["CMD", "ENTRYPOINT", "LAUNCH"].iter().any(|command| lines.contains(command)) {
            kubefile += &format!("CMD [\"./probe {name}\"]\n");
        }
        let probe = fs::read_to_string(repo_file("e2e/hosts/probe")).expect("the probe");
        self.caulk.build(name, &kubefile, &[files, &[("probe", &probe)]].concat());
    }

    /// Builds an image that goes to every host and holds `content` as the file `data`. Gives what
    /// sha256sum prints for that content on its stdin.
    #[track_caller]
    pub fn image_of_bytes(&self, name: &str, content: &[u8]) -> String {
        self.write("bytes/Kubefile", "FROM scratch\nLABEL sealos.io.type=patch\nCOPY data data");
        self.caulk.write("bytes/data", content);
        self.run(&format!("build -t {name} bytes")).succeeds();
        Outcome::with_input(&mut Command::new("sha256sum"), content).succeeds().stdout
    }

    /// Writes `Clusterfile` with these lines as its `spec`. Unless they say otherwise, it logs in
    /// with the key, the first host is the master, and the rest are nodes.
    pub fn clusterfile(&self, spec: &str) {
        let mut spec = indented(spec, "  ");
        let lacks = |spec: &str, field| !spec.lines().any(|line| line.starts_with(field));
        if lacks(&spec, "  ssh:") {
            spec += "  ssh: {pk: <key>}\n";
        }
        if lacks(&spec, "  hosts:") {
            spec += "  hosts:\n";
            for (index, host) in self.iter().enumerate() {
                let role = if index == 0 { "master" } else { "node" };
                spec += &format!("    - {{ips: ['{host}'], roles: [{role}]}}\n");
            }
        }
        let head = "apiVersion: caulk/v1\nkind: Cluster\nmetadata: {name: default}\nspec:\n";
        self.write("Clusterfile", &format!("{head}{spec}"));
    }

    /// Writes one of the operator's files, without the indentation that it has in the test.
    pub fn write(&self, name: &str, text: &str) {
        self.caulk.write(name, self.fill(&indented(text, "")));
    }

    /// Writes the [`Self::clusterfile`] and applies it.
    #[track_caller]
    pub fn apply(&self, spec: &str) -> Outcome {
        self.clusterfile(spec);
        self.run("apply -f Clusterfile")
    }

    /// As [`Caulk::run`].
    #[track_caller]
    pub fn run(&self, words: &str) -> Outcome {
        self.caulk.run(&self.fill(words))
    }

    /// As [`Caulk::run_with`]. The arguments are passed as they are.
    #[track_caller]
    pub fn run_with(&self, words: &str, arguments: &[&str]) -> Outcome {
        self.caulk.run_with(&self.fill(words), arguments)
    }

    /// As [`Caulk::spawn`].
    #[track_caller]
    pub fn spawn(&self, words: &str) -> Running {
        self.caulk.spawn(&self.fill(words))
    }

    /// [`Host::ran`] for every host.
    #[track_caller]
    pub fn ran(&self) -> Vec<String> {
        self.iter().map(Host::ran).collect()
    }

    /// The `spec` that `caulk config` shows.
    #[track_caller]
    pub fn recorded_spec(&self) -> serde_json::Value {
        self.run("config -o json").succeeds().json()["spec"].take()
    }

    pub fn fill(&self, text: &str) -> String {
        let text = text
            .replace("<hosts>", &self.hosts.flags())
            .replace("<key>", &self.hosts.key().to_string_lossy());
        let fill = |text: String, (host, number): (&Host, usize)| {
            text.replace(&format!("<host{number}>"), &host.address())
        };
        self.iter().zip(1..).fold(text, fill)
    }
}

impl Deref for Site {
    type Target = [Host];

    fn deref(&self) -> &[Host] {
        &self.hosts
    }
}

/// The lines of `text`, with `margin` in place of the indentation of the first.
pub fn indented(text: &str, margin: &str) -> String {
    let text = text.trim_start_matches('\n').trim_end();
    let old_margin = &text[..text.len() - text.trim_start().len()];
    let lines = text.lines().map(|line| line.strip_prefix(old_margin).unwrap_or(line));
    lines.map(|line| format!("{margin}{line}\n")).collect()
}

/// Bytes that cannot be compressed. The same length gives the same bytes.
pub fn noise(length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length as usize];
    fastrand::Rng::with_seed(length).fill(&mut bytes);
    bytes
}
