//! A cluster with no hosts, whose apps reach an API server by the operator's own kubeconfig.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use caulk_e2e::{ApiServer, Caulk, Helm, Outcome, indented, tool};
use serde_json::Value;

/// Derefs to its operator. In the texts that it is given, `<ns>` stands for the namespace.
pub(crate) struct Workstation {
    caulk: Caulk,
    namespace: &'static str,
}

impl Workstation {
    /// Its `~/.kube/config` has the contexts `one`, for the shared server, and `two`, for the other.
    pub(crate) fn start(namespace: &'static str, helm: Helm) -> Self {
        let station = Self { caulk: Caulk::new(), namespace };
        fs::create_dir(station.tools()).expect("a folder for programs");
        for name in ["kubernetes/bin/kubectl", helm.tool()] {
            let program = tool(name);
            let link = station.tools().join(program.file_name().expect("a program's name"));
            symlink(program, link).expect("a link");
        }
        let mut kubeconfig = serde_json::json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "one",
            "clusters": [], "users": [], "contexts": [],
        });
        for (name, server) in [("one", ApiServer::shared()), ("two", ApiServer::other())] {
            let mut own: Value = read_json(&server.kubeconfig());
            let certificate = server.kubeconfig().with_file_name("apiserver.crt");
            own["clusters"][0]["cluster"]["certificate-authority"] = certificate.to_str().into();
            own["contexts"][0]["context"] =
                serde_json::json!({"cluster": name, "user": name, "namespace": namespace});
            for list in ["clusters", "users", "contexts"] {
                own[list][0]["name"] = name.into();
                kubeconfig[list].as_array_mut().expect("a list").push(own[list][0].take());
            }
            server.kubectl(&format!("create namespace {namespace}")).succeeds();
        }
        station.write(".kube/config", kubeconfig.to_string());
        station
    }

    /// Builds `shop:1` with these lines and files, and writes a Clusterfile with these `apps`.
    #[track_caller]
    pub(crate) fn want(&self, lines: &str, files: &[(&str, &str)], apps: &str) {
        let filled: Vec<_> = files.iter().map(|(name, text)| (*name, self.named(text))).collect();
        let files: Vec<_> = filled.iter().map(|(name, text)| (*name, text.as_str())).collect();
        self.caulk.build("shop:1", &self.named(&format!("FROM scratch\n{lines}")), &files);
        let head = "apiVersion: caulk/v1\nkind: Cluster\nspec:\n  image: ['shop:1']\n  apps:\n";
        self.write("Clusterfile", head.to_owned() + &indented(&self.named(apps), "    "));
    }

    #[track_caller]
    pub(crate) fn run(&self, words: &str) -> Outcome {
        Outcome::of(&mut self.command(words))
    }

    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = self.caulk.command(&self.named(words));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.tools().display()));
        command
    }

    /// Runs kubectl as the operator does.
    #[track_caller]
    pub(crate) fn kubectl(&self, words: &str) -> Outcome {
        let mut kubectl = Command::new(self.tools().join("kubectl"));
        kubectl.env_clear().env("HOME", self.home());
        Outcome::of(kubectl.args(self.named(words).split_whitespace())).succeeds()
    }

    /// The names of the ConfigMaps on each of the two servers.
    #[track_caller]
    pub(crate) fn config_maps(&self) -> [String; 2] {
        let names = "get configmaps -o jsonpath={.items[*].metadata.name}";
        ["one", "two"].map(|context| self.kubectl(&format!("{names} --context {context}")).stdout)
    }

    pub(crate) fn edit_record(&self, edit: impl FnOnce(&mut Value)) {
        let path = self.state().join("clusters/default/record.json");
        let mut record = read_json(&path);
        edit(&mut record["content"]);
        fs::write(path, record.to_string()).expect("a written record");
    }

    fn tools(&self) -> PathBuf {
        self.home().join("bin")
    }

    fn named(&self, text: &str) -> String {
        text.replace("<ns>", self.namespace)
    }
}

impl Deref for Workstation {
    type Target = Caulk;

    fn deref(&self) -> &Caulk {
        &self.caulk
    }
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).expect("a file")).expect("JSON")
}
