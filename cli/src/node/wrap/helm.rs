//! helm, with caulk as the post-renderer of each install and upgrade.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::process::ExitCode;

use caulk_base::{Diagnostic, Source};
use caulk_helm::Version;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use super::secrets::{Connection, Namespaces, Secrets, run_with_secrets};
use super::words::Words;
use super::{Wrapper, hooks, output_of, read_json};
use crate::terminal;

const VALUED: &str = "-f --values --set --set-string --set-file --set-json --set-literal -o --output
    -n --namespace -l --labels --description --name-template --timeout --history-max --version --repo
    --username --password --keyring --cert-file --key-file --ca-file --post-renderer
    --post-renderer-args --kubeconfig --kube-context --kube-token --kube-as-user --kube-as-group
    --kube-apiserver --kube-ca-file --kube-tls-server-name --registry-config --repository-config
    --repository-cache --content-cache --burst-limit --qps --color --colour";

/// helm's flag and variable, and kubectl's flag, for each thing that selects a cluster.
const CONNECTION: [(&str, &str, &str); 8] = [
    ("--kubeconfig", "", "--kubeconfig"),
    ("--kube-context", "HELM_KUBECONTEXT", "--context"),
    ("--kube-apiserver", "HELM_KUBEAPISERVER", "--server"),
    ("--kube-token", "HELM_KUBETOKEN", "--token"),
    ("--kube-as-user", "HELM_KUBEASUSER", "--as"),
    ("--kube-as-group", "HELM_KUBEASGROUPS", "--as-group"),
    ("--kube-ca-file", "HELM_KUBECAFILE", "--certificate-authority"),
    ("--kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME", "--tls-server-name"),
];

/// helm 4 takes a post-renderer only as a plugin, whose command it splits at spaces.
const PLUGIN: &str = "{apiVersion: v1, type: postrenderer/v1, name: caulk, version: 1.0.0,
  runtime: subprocess, runtimeConfig: {platformCommand: [{command: $CAULK_POST_RENDERER}]}}";

/// The files through which the wrapper and its post-renderer talk.
const REQUEST: &str = "request.json";
const WAITING: &str = "waiting.json";
const FAILURE: &str = "failure";

#[derive(Serialize, Deserialize)]
struct Request {
    connection: Connection,
    /// The user's own post-renderer with its arguments, which runs first.
    theirs: Vec<String>,
}

pub(super) fn run(wrapper: &Wrapper, given: &[String]) -> Result<ExitCode, Diagnostic> {
    let mut words = Words::parse(given, VALUED);
    if !matches!(words.plain()[..], ["install" | "upgrade", _, ..])
        || words.is_on(&["-h", "--help"])
    {
        match wrapper.pass_on("helm", given)? {}
    }
    let helm = wrapper.real("helm")?;
    let version = output_of(&duct::cmd!(&helm, "version", "--short").stdin_null())?;
    let version =
        Version::find(&version).filter(|it| *it >= Version::new(3, 9, 0)).ok_or_else(|| {
            Diagnostic::error("only helm 3.9 or later lets caulk rename a chart's images")
                .help("install a newer helm, or set externalRegistry.mirror")
        })?;
    let theirs = words.take(&["--post-renderer", "--post-renderer-args"]);
    let program = theirs.values(&["--post-renderer"]).pop();
    let arguments = program.iter().flat_map(|_| theirs.values(&["--post-renderer-args"]));
    let theirs: Vec<String> = program.iter().cloned().chain(arguments).collect();
    if version.major > 3 && !theirs.is_empty() {
        return Err(Diagnostic::error(
            "helm 4 takes one post-renderer, and caulk needs that place",
        )
        .help("do without --post-renderer, use helm 3, or set externalRegistry.mirror"));
    }

    let scratch = TempDir::with_prefix("caulk-helm").map_err(Diagnostic::from_io)?;
    let folder = scratch.path();
    let request = Request { connection: connection(&words), theirs };
    write(&folder.join(REQUEST), json!(request).to_string())?;
    let mut of_hooks = Namespaces::new();
    let mut plugins = None;
    if version.major == 3 {
        of_hooks = hooks::relocate(wrapper, version, &mut words, folder)?;
        words.add("--post-renderer", wrapper.caulk.to_string_lossy());
    } else {
        write(&folder.join("plugins/caulk/plugin.yaml"), PLUGIN)?;
        let usual = output_of(&duct::cmd!(&helm, "env", "HELM_PLUGINS").stdin_null())?;
        plugins = Some(format!("{}/plugins:{}", folder.display(), usual.trim()));
        words.add("--post-renderer", "caulk");
    }
    for argument in ["node", "wrap", "post-render", &folder.to_string_lossy()] {
        words.add("--post-renderer-args", argument);
    }
    let mut command = duct::cmd(helm, words.to_vec());
    if let Some(plugins) = plugins {
        command = command.env("HELM_PLUGINS", plugins).env("CAULK_POST_RENDERER", &wrapper.caulk);
    }
    let waiting = || &of_hooks | &read_json(&folder.join(WAITING)).unwrap_or_default();
    let ended = run_with_secrets(wrapper, &request.connection, &command, waiting);
    // helm 4 drops what a post-renderer says.
    match fs_err::read_to_string(folder.join(FAILURE)) {
        Ok(failure) => Err(Diagnostic::error(failure)),
        Err(_) => ended,
    }
}

/// Runs between helm's rendering and its applying, which is the time to make the pull Secrets.
pub(super) fn post_render(wrapper: &Wrapper, folder: &Path) -> Result<(), Diagnostic> {
    let render = || {
        let Request { connection, theirs } = read_json(&folder.join(REQUEST))?;
        let manifests = match theirs.split_first() {
            Some((program, arguments)) => output_of(&duct::cmd(program, arguments))?,
            None => {
                let limit = wrapper.limits.file_bytes;
                let name = "helm's output".to_owned();
                Source::from_reader(name, std::io::stdin(), limit)?.text().to_owned()
            }
        };
        let relocated = wrapper.relocate(&manifests)?;
        let mut waiting = BTreeSet::new();
        if let Some(secrets) = Secrets::of(wrapper, &connection) {
            waiting = &relocated.namespaces - &secrets.give_to_all(&relocated.namespaces)?;
        }
        write(&folder.join(WAITING), json!(waiting).to_string())?;
        // helm takes an empty output for a failure, even where the chart has no objects.
        let is_empty = relocated.text.trim().is_empty();
        terminal::print(if is_empty { "# The chart has no objects.\n" } else { &relocated.text })
    };
    render().inspect_err(|error| _ = write(&folder.join(FAILURE), &error.message))
}

fn connection(words: &Words) -> Connection {
    let given = |names: &[&str], variable: &str| {
        words.values(names).pop().or_else(|| env::var(variable).ok()).filter(|it| !it.is_empty())
    };
    let for_kubectl = |(own, variable, flag): (&str, &str, &str)| {
        Some(format!("{flag}={}", given(&[own], variable)?))
    };
    let skips_tls = words.is_on(&["--kube-insecure-skip-tls-verify"]);
    let skips_tls = skips_tls.then(|| "--insecure-skip-tls-verify".to_owned());
    Connection {
        flags: CONNECTION.into_iter().filter_map(for_kubectl).chain(skips_tls).collect(),
        namespace: given(&["-n", "--namespace"], "HELM_NAMESPACE"),
        is_dry_run: words.is_on(&["--dry-run"]),
    }
}

pub(super) fn write(file: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Diagnostic> {
    let made = file.parent().map_or(Ok(()), fs_err::create_dir_all);
    made.and_then(|()| fs_err::write(file, bytes)).map_err(Diagnostic::from_io)
}
