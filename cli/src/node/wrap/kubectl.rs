//! kubectl, with the images of its manifests and of its arguments renamed.

use std::collections::BTreeSet;
use std::process::ExitCode;

use caulk_base::Diagnostic;
use serde_json::Value;

use super::secrets::{Connection, run_with_secrets};
use super::words::Words;
use super::{Wrapper, output_of};

const VALUED: &str = "-f --filename -k --kustomize -n --namespace -l --selector -o --output -v --v
    -p --patch --image --field-manager --request-timeout --cache-dir --kuberc --vmodule";
/// These say which cluster is meant, and who asks.
const CONNECTION: &str = "--kubeconfig --context --cluster --user -s --server --token --username
    --password --as --as-group --as-uid --certificate-authority --client-certificate --client-key
    --tls-server-name";
const INPUTS: [&str; 6] = ["-f", "--filename", "-k", "--kustomize", "-R", "--recursive"];

pub(super) fn run(wrapper: &Wrapper, given: &[String]) -> Result<ExitCode, Diagnostic> {
    let mut words = Words::parse(given, &format!("{VALUED} {CONNECTION}"));
    let flags: Vec<&str> =
        CONNECTION.split_whitespace().chain(["--insecure-skip-tls-verify"]).collect();
    let connection = Connection {
        flags: words.clone().take(&flags).to_vec(),
        namespace: words.values(&["-n", "--namespace"]).pop(),
        is_dry_run: words.is_on(&["--dry-run"]) || words.plain().first() == Some(&"diff"),
    };
    let kubectl = wrapper.real("kubectl")?;
    let has_manifests = matches!(words.plain()[..], ["apply" | "create" | "replace" | "diff"])
        && !words.values(&INPUTS).is_empty()
        && !words.is_on(&["-h", "--help", "--raw"]);
    if has_manifests {
        // kubectl reads the folders, lists, kustomizations and pipes itself, and asks no server.
        let read = ["patch", "--local", "--type=merge", "--patch={}", "--output=json"];
        let read = [&read.map(str::to_owned)[..], &words.take(&INPUTS).to_vec(), &connection.flags];
        let objects = output_of(&duct::cmd(&kubectl, read.concat()))?;
        let mut manifests = String::new();
        let mut namespaces = BTreeSet::new();
        for object in serde_json::Deserializer::from_str(&objects).into_iter::<Value>() {
            let unreadable = |_| Diagnostic::error("kubectl did not print the manifests as JSON");
            let relocated = wrapper.relocate(&format!("{:#}", object.map_err(unreadable)?))?;
            manifests.extend([&relocated.text, "\n"]);
            namespaces.extend(relocated.namespaces);
        }
        words.add("--filename", "-");
        let apply = duct::cmd(kubectl, words.to_vec()).stdin_bytes(manifests);
        return run_with_secrets(wrapper, &connection, &apply, || namespaces.clone());
    }
    let before = words.to_vec();
    rename_arguments(wrapper, &mut words);
    if words.to_vec() == before {
        match wrapper.pass_on("kubectl", given)? {}
    }
    run_with_secrets(wrapper, &connection, &duct::cmd(kubectl, words.to_vec()), || [None].into())
}

/// Covers `run`, `create KIND`, `debug`, `set image` and `patch`.
fn rename_arguments(wrapper: &Wrapper, words: &mut Words) {
    let relocation = &wrapper.relocation;
    for image in words.values_mut(&["--image"]) {
        *image = relocation.rename(image).unwrap_or_else(|| image.clone());
    }
    match words.plain()[..] {
        ["set", "image", ..] => {
            for word in words.plain_mut() {
                let Some((container, image)) = word.split_once('=') else { continue };
                if let Some(image) = relocation.rename(image) {
                    *word = format!("{container}={image}");
                }
            }
        }
        ["patch", ..] => {
            for patch in words.values_mut(&["-p", "--patch"]) {
                *patch = relocation.rename_all(patch);
            }
        }
        _ => {}
    }
}
