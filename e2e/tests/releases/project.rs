//! A folder with a helmfile and a small chart, and a helm that notes each of its calls.

use std::fs;
use std::ops::Deref;
use std::process::Command;

use caulk_e2e::{ApiServer, Caulk, Helm, Outcome, tool};

const CONFIG_MAP: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  version: {{ .Chart.Version }}
  {{- range $key, $value := .Values.data }}
  {{ $key }}: {{ $value | toString | quote }}
  {{- end }}
";

pub(crate) struct Project {
    caulk: Caulk,
    server: Option<&'static ApiServer>,
    namespace: String,
}

impl Project {
    /// `app/` is a chart of one ConfigMap, which has the release's name and holds `.Values.data`.
    pub(crate) fn new(helm: Helm, helmfile: &str) -> Self {
        let project = Self { caulk: Caulk::new(), server: None, namespace: String::new() };
        let (calls, helm) = (project.home().join("calls"), tool(helm.tool()));
        let script = format!(
            "#!/bin/sh\necho \"$*\" >>'{}'\nexec '{}' \"$@\"\n",
            calls.display(),
            helm.display()
        );
        project.write("bin/helm", script);
        project.write("helmfile.yaml", helmfile);
        project.chart("app", "1.0.0");
        project
    }

    /// All of its releases go to a namespace of this name.
    pub(crate) fn in_cluster(helm: Helm, namespace: &str, helmfile: &str) -> Self {
        Self {
            server: Some(ApiServer::shared()),
            namespace: namespace.into(),
            ..Self::new(helm, helmfile)
        }
    }

    pub(crate) fn chart(&self, name: &str, version: &str) {
        self.write(
            &format!("{name}/Chart.yaml"),
            format!("apiVersion: v2\nname: {name}\nversion: {version}\n"),
        );
        self.write(&format!("{name}/templates/config.yaml"), CONFIG_MAP);
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home().join(name)).unwrap_or_default()
    }

    /// Reads a file and empties it.
    pub(crate) fn take(&self, name: &str) -> String {
        let text = self.read(name);
        self.write(name, "");
        text
    }

    #[track_caller]
    pub(crate) fn edit(&self, old: &str, new: &str) {
        let text = self.read("helmfile.yaml");
        assert!(text.contains(old), "no `{old}` in the helmfile");
        self.write("helmfile.yaml", text.replace(old, new));
    }

    #[track_caller]
    pub(crate) fn helmfile(&self, words: &str) -> Outcome {
        Outcome::of(&mut self.helmfile_command(words))
    }

    pub(crate) fn helmfile_command(&self, words: &str) -> Command {
        let mut command = self.command(&format!("helmfile {words}"));
        self.equip(&mut command);
        command.env("HELMFILE_NAMESPACE", &self.namespace);
        command
    }

    /// Runs a tool, or a program of this machine, as the operator would.
    #[track_caller]
    pub(crate) fn other(&self, program: &str, words: &str) -> Outcome {
        Outcome::of(&mut self.other_command(program, words))
    }

    pub(crate) fn other_command(&self, program: &str, words: &str) -> Command {
        let mut command =
            Command::new(if program.contains('/') { tool(program) } else { program.into() });
        command
            .args(words.split_whitespace())
            .current_dir(self.home())
            .env_clear()
            .env("HOME", self.home());
        self.equip(&mut command);
        command
    }

    /// What has been installed, upgraded or uninstalled since the last look, in order.
    pub(crate) fn take_changes(&self) -> Vec<String> {
        let change = |call: &str| match call.split(' ').collect::<Vec<_>>()[..] {
            ["upgrade", "--install", name, ..] if !call.contains("--dry-run") => {
                Some(format!("+{name}"))
            }
            ["uninstall", name, ..] => Some(format!("-{name}")),
            _ => None,
        };
        self.take("calls").lines().filter_map(change).collect()
    }

    /// One field of an object in the project's namespace, or nothing if there is no such object.
    #[track_caller]
    pub(crate) fn field(&self, object: &str, path: &str) -> String {
        let words =
            format!("get {object} -n {} --ignore-not-found -o jsonpath={{{path}}}", self.namespace);
        ApiServer::shared().kubectl(&words).succeeds().stdout
    }

    fn equip(&self, command: &mut Command) {
        command.env("PATH", format!("{}:/usr/bin:/bin", self.home().join("bin").display()));
        command.envs(self.server.map(|server| ("KUBECONFIG", server.kubeconfig())));
    }
}

impl Deref for Project {
    type Target = Caulk;

    fn deref(&self) -> &Caulk {
        &self.caulk
    }
}
