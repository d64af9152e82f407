//! The charts and plugins that generated kustomizations use.

use crate::grammar::{Writer, in_blocks};

const VALUES_MAP: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: '{{ .Release.Name }}-values'}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
  server: {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has \"a.test/v1\" }}
";

/// In the grammar's terms.
const CHART: [(&str, &str); 5] = [
    ("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
    ("values.yaml", "@values"),
    ("crds/a.yaml", "@chart-definition"),
    ("templates/hook.yaml", "@chart-hook"),
    ("templates/workload.yaml", "@chart-workload"),
];

/// Gives the writer's folder a chart in each chart home, and a function that runs its arguments.
/// The installed plugin does so too, after the file of its settings.
pub(crate) fn add(writer: &mut Writer) {
    let folder = writer.folder.clone();
    for home in ["charts", "mine"] {
        for (name, rule) in CHART {
            let text = in_blocks(&writer.expand(rule));
            writer.files.insert(format!("{folder}/{home}/app/{name}"), text);
        }
        writer.files.insert(format!("{folder}/{home}/app/templates/map.yaml"), VALUES_MAP.into());
    }
    writer.files.insert(format!("{folder}/run.sh"), "#!/bin/sh\nexec \"$@\"\n".into());
    let installed = ".config/kustomize/plugin/tools.test/v1/run/Run";
    writer.files.insert(installed.into(), "#!/bin/sh\nshift\nexec \"$@\"\n".into());
}
