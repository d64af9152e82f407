//! How one application of an image is configured, launched and removed.

use caulk_yaml::Spanned;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Content, Duration, InnerPath};
use crate::{Env, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields, rename = "App")]
pub struct AppSpec {
    /// The name after `APP` in the image's Kubefile.
    pub app_name: Spanned<String>,
    /// Variables for this application alone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Env,
    /// Changes to its files, made in order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub app_files: Vec<AppFile>,
    /// Replaces the image's own way to launch it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub launch: Launch,
    /// When the application counts as running.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ready: Ready,
    #[serde(default, skip_serializing_if = "is_default")]
    pub delete: Delete,
    /// Being listed here neither launches the application, nor removes it when the listing goes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub configure_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct AppFile {
    /// Relative to the application's folder.
    pub file_path: Spanned<InnerPath>,
    #[serde(default)]
    pub values: Content,
    #[serde(default)]
    pub value_type: ValueType,
    /// Turns the values into a manifest. Only with `raw`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pre_processor: Option<PreProcessor>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ValueType {
    /// The values become the file.
    #[default]
    Raw,
    /// The values are merged into each YAML document of the file.
    Section,
    /// The file is a template, and the values are `KEY=value` lines for it.
    Args,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PreProcessor {
    /// A Secret with a key for each entry of a map, or else one key named after the file.
    ToSecret,
    /// The Namespace that the values name.
    ToNamespace,
}

/// Either `cmds`, or any of the others, which run in the order helm, helmfile, shell, kube.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Launch {
    /// Shell lines.
    #[serde(skip_serializing_if = "is_default")]
    pub cmds: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub helm: Option<HelmLaunch>,
    #[serde(skip_serializing_if = "is_default")]
    pub helmfile: Option<HelmfileLaunch>,
    #[serde(skip_serializing_if = "is_default")]
    pub shell: Option<ShellLaunch>,
    #[serde(skip_serializing_if = "is_default")]
    pub kube: Vec<KubeLaunch>,
}

/// Installs or upgrades the chart in the application's folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct HelmLaunch {
    /// The release's name. The default is the application's.
    #[serde(skip_serializing_if = "is_default")]
    pub chart_name: Option<Spanned<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<Spanned<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub create_namespace: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub disable_hooks: bool,
    #[serde(rename = "skipCRDs", skip_serializing_if = "is_default")]
    pub skip_crds: bool,
    /// How long helm waits for any one operation.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<Duration>,
    /// Whether helm waits until the release is ready.
    #[serde(skip_serializing_if = "is_default")]
    pub wait: bool,
    /// Files in the application's folder, or URLs that the host can reach.
    #[serde(skip_serializing_if = "is_default")]
    pub value_files: Vec<Spanned<String>>,
    /// As for helm's `--set`: `k=v,k2=v2`.
    #[serde(skip_serializing_if = "is_default")]
    pub values: String,
}

/// Installs or upgrades the releases of the helmfile in the application's folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct HelmfileLaunch {
    /// A state file or a folder of them. The default is helmfile.yaml, helmfile.yaml.gotmpl or
    /// helmfile.d.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<Spanned<InnerPath>>,
    /// One of the helmfile's own environments.
    #[serde(skip_serializing_if = "is_default")]
    pub environment: String,
    /// As helmfile's `--namespace`.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<Spanned<String>>,
    /// As helmfile's `--selector`: a release is launched if it matches any.
    #[serde(skip_serializing_if = "is_default")]
    pub selectors: Vec<String>,
    /// Files of state values in the application's folder.
    #[serde(skip_serializing_if = "is_default")]
    pub value_files: Vec<Spanned<InnerPath>>,
    /// A mapping of state values, over those of the files.
    #[serde(skip_serializing_if = "is_default")]
    pub values: Content,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct ShellLaunch {
    /// Variables that override the application's own.
    #[serde(skip_serializing_if = "is_default")]
    pub envs: Env,
    /// The scripts to run, in order. The default is every `.sh` file.
    #[serde(skip_serializing_if = "is_default")]
    pub file_paths: Vec<Spanned<InnerPath>>,
}

/// With neither `fileNames` nor `directory`, it takes every manifest of the application.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct KubeLaunch {
    /// Manifests, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub file_names: Vec<Spanned<InnerPath>>,
    /// A folder whose own manifests follow those.
    #[serde(skip_serializing_if = "is_default")]
    pub directory: Option<Spanned<InnerPath>>,
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<Spanned<String>>,
    pub action: KubeAction,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum KubeAction {
    #[default]
    Apply,
    /// Refuses an object that exists, unless this application made it.
    Create,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Delete {
    /// Shell lines that remove the application, in place of removing what its launch recorded.
    pub cmds: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Ready {
    /// How long a run waits for it. The default is 5m.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "super::duration::needs_unit")]
    pub timeout: Option<Duration>,
    /// Shell lines that must succeed once its objects are ready. They may be run many times.
    #[serde(skip_serializing_if = "is_default")]
    pub cmds: Vec<String>,
}
