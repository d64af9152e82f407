//! The texts that `init` writes.

use caulk_base::Diagnostic;

use super::apps::{App, Kind};

pub(super) fn kubefile(apps: &[App]) -> Result<String, Diagnostic> {
    let mut text = "FROM scratch\n\n".to_owned();
    for app in apps {
        let paths = match &app.files {
            None => vec![app.place()],
            Some(files) => {
                files.iter().map(|it| app.folder.join(it).display().to_string()).collect()
            }
        };
        let sources = paths.iter().map(|path| source(path)).collect::<Result<Vec<_>, _>>()?;
        text += &format!("APP {} {}\n", app.name, sources.join(" \\\n    "));
    }
    let names: Vec<String> = apps.iter().map(|app| format!("\"{}\"", app.name)).collect();
    Ok(text + &format!("\n# The apps are launched in this order.\nLAUNCH [{}]\n", names.join(", ")))
}

/// A path as a word of a Kubefile, where it must match nothing but itself.
fn source(path: &str) -> Result<String, Diagnostic> {
    if path.contains(|c: char| c.is_control() || "'\\*?[\u{fffd}".contains(c)) {
        return Err(Diagnostic::error(format!("a Kubefile cannot name {path:?}"))
            .help("rename it, with no quote, backslash or wildcard"));
    }
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
    Ok(if is_plain { format!("local://{path}") } else { format!("'local://{path}'") })
}

pub(super) fn clusterfile(name: &str, image: &str, apps: &[App]) -> String {
    let settings: String = apps.iter().map(settings).collect();
    format!(
        "\
apiVersion: caulk/v1
kind: Cluster
metadata:
  name: '{name}'
spec:
  # With no hosts, the apps go to the cluster of this machine's kubeconfig.
  # ssh: {{user: root, pk: ~/.ssh/id_ed25519}}
  # hosts:
  #   - {{ips: [192.0.2.2], roles: [master]}}
  #   - {{ips: [192.0.2.3-192.0.2.4], roles: [node]}}

  image:
    # To install Kubernetes on the hosts, put its image first.
    # - kubernetes:1.34.3
    - '{image}'

  # A cluster that caulk did not make gets the container images from the
  # site's registry. If it can pull them by itself, say `direct: true` instead.
  # registry:
  #   externalRegistry: {{domain: registry.example.com}}

  apps:
{settings}"
    )
}

/// An app's entry, with the setting that is most often wanted as a comment.
fn settings(app: &App) -> String {
    let name = &app.name;
    let hint = match app.kind {
        Kind::Chart => format!("launch: {{helm: {{namespace: '{name}', createNamespace: true}}}}"),
        Kind::Overlays => "launch: {kube: [{directory: overlays/NAME}]}  # Choose one.".to_owned(),
        Kind::Manifests | Kind::Kustomization => {
            "launch: {kube: [{namespace: default}]}".to_owned()
        }
        Kind::Helmfile => "env: [KEY=value]".to_owned(),
    };
    format!("    - appName: '{name}'\n      # {hint}\n")
}

/// For an app that is the whole folder, which also gets files that must not reach the hosts.
pub(super) fn ignored(own_patterns: &str) -> String {
    let ours = "# These stay out of the image.\n.git\nClusterfile*\nKubefile*\n*.tar\n*.tar.*\n";
    if own_patterns.is_empty() { ours.to_owned() } else { format!("{own_patterns}\n{ours}") }
}
