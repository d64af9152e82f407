//! A release, and the records inside it.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, Span};
use caulk_yaml::Node;

use super::record::record;
use super::{Field, Layout, MissingFileConfig};

record! {
    /// An item of `releases`, or one of the `templates` that releases inherit from.
    Release {
        chart: String = "chart",
        chart_path: String = "chartPath",
        directory: String = "directory",
        version: String = "version",
        verify: Option<bool> = "verify",
        keyring: String = "keyring",
        enable_dns: Option<bool> = "enableDNS",
        devel: Option<bool> = "devel",
        wait: Option<bool> = "wait",
        wait_retries: Option<i64> = "waitRetries",
        wait_for_jobs: Option<bool> = "waitForJobs",
        timeout: Option<i64> = "timeout",
        recreate_pods: Option<bool> = "recreatePods",
        force: Option<bool> = "force",
        installed: Option<bool> = "installed",
        update_strategy: String = "updateStrategy",
        atomic: Option<bool> = "atomic",
        rollback_on_failure: Option<bool> = "rollbackOnFailure",
        cleanup_on_fail: Option<bool> = "cleanupOnFail",
        force_conflicts: Option<bool> = "forceConflicts",
        history_max: Option<i64> = "historyMax",
        condition: String = "condition",
        create_namespace: Option<bool> = "createNamespace",
        reuse_values: Option<bool> = "reuseValues",
        disable_openapi_validation: Option<bool> = "disableOpenAPIValidation",
        disable_validation: Option<bool> = "disableValidation",
        disable_validation_on_install: Option<bool> = "disableValidationOnInstall",
        missing_file_handler: Option<String> = "missingFileHandler",
        missing_file_handler_config: Option<MissingFileConfig> = "missingFileHandlerConfig",
        needs: Vec<String> = "needs",
        hooks: Vec<Hook> = "hooks",
        unit_tests: Vec<String> = "unitTests",
        name: String = "name",
        description: String = "description",
        namespace: String = "namespace",
        labels: BTreeMap<String, String> = "labels",
        values: Vec<Node> = "values",
        secrets: Vec<Node> = "secrets",
        set: Vec<SetValue> = "set",
        set_string: Vec<SetValue> = "setString",
        values_template: Vec<Node> = "valuesTemplate",
        set_template: Vec<SetValue> = "setTemplate",
        api_versions: Vec<String> = "apiVersions",
        kube_version: String = "kubeVersion",
        env: Vec<SetValue> = "env",
        values_path_prefix: String = "valuesPathPrefix",
        kube_context: String = "kubeContext",
        insecure_skip_tls_verify: bool = "insecureSkipTLSVerify",
        plain_http: bool = "plainHttp",
        verify_template: Option<String> = "verifyTemplate",
        wait_template: Option<String> = "waitTemplate",
        installed_template: Option<String> = "installedTemplate",
        condition_template: Option<String> = "conditionTemplate",
        dependencies: Vec<Dependency> = "dependencies",
        json_patches: Vec<Node> = "jsonPatches",
        strategic_merge_patches: Vec<Node> = "strategicMergePatches",
        transformers: Vec<Node> = "transformers",
        adopt: Vec<String> = "adopt",
        force_go_getter: bool = "forceGoGetter",
        force_namespace: String = "forceNamespace",
        skip_deps: Option<bool> = "skipDeps",
        skip_refresh: Option<bool> = "skipRefresh",
        post_renderer: Option<String> = "postRenderer",
        skip_schema_validation: Option<bool> = "skipSchemaValidation",
        post_renderer_args: Vec<String> = "postRendererArgs",
        cascade: Option<String> = "cascade",
        suppress_output_line_regex: Vec<String> = "suppressOutputLineRegex",
        disable_auto_detected_kube_version_for_diff: Option<bool> = "disableAutoDetectedKubeVersionForDiff",
        inherit: Vec<Inherit> = "inherit",
        suppress_diff: Option<bool> = "suppressDiff",
        delete_wait: Option<bool> = "deleteWait",
        delete_timeout: Option<i64> = "deleteTimeout",
        sync_release_labels: Option<bool> = "syncReleaseLabels",
        take_ownership: Option<bool> = "takeOwnership",
        server_side: Option<String> = "serverSide",
        track_mode: String = "trackMode",
        track_timeout: Option<i64> = "trackTimeout",
        track_logs: Option<bool> = "trackLogs",
        track_failed_logs: Option<bool> = "trackFailedLogs",
        helm_stuck_grace: Option<i64> = "helmStuckGrace",
        track_kinds: Vec<String> = "trackKinds",
        skip_kinds: Vec<String> = "skipKinds",
        track_resources: Vec<TrackedResource> = "trackResources",
        kubedog_qps: Option<Node> = "kubedogQPS",
        kubedog_burst: Option<i64> = "kubedogBurst",
        track_fail_on_error: Option<bool> = "trackFailOnError",
    }
}

impl Release {
    /// `[context/][namespace/]name`, by which other releases need it.
    pub fn id(&self) -> String {
        id(&self.kube_context, &self.namespace, &self.name)
    }

    pub fn is_installed(&self) -> bool {
        self.installed != Some(false)
    }

    /// Where a field was written, or else the release.
    pub fn place_of(&self, key: &str) -> Option<&Span> {
        self.written.get(key).and_then(Node::span).or(self.written.span())
    }
}

/// Joins the parts of an id. An empty namespace stays after a context, so that `a//b` and `a/b`
/// differ.
pub(crate) fn id(context: &str, namespace: &str, name: &str) -> String {
    match (context, namespace) {
        ("", "") => name.to_owned(),
        ("", _) => format!("{namespace}/{name}"),
        _ => format!("{context}/{namespace}/{name}"),
    }
}

record! {
    /// A command that runs at some events in the life of a release or a state.
    Hook {
        name: String = "name" always,
        events: Vec<String> = "events" always,
        command: String = "command" always,
        kubectl_apply: BTreeMap<String, String> = "kubectlApply",
        args: Vec<String> = "args" always,
        show_logs: bool = "showlogs" always,
    }
}

record! {
    /// An item of `set`, `setString`, `setTemplate` or `env`.
    SetValue {
        name: String = "name",
        value: String = "value",
        file: String = "file",
        values: Vec<SetItem> = "values",
    }
}

/// An item of a [`SetValue`]'s `values`.
#[derive(Clone)]
pub enum SetItem {
    Text(String),
    /// A mapping or a list, which helm is given as JSON.
    Data(Node),
}

impl Default for SetItem {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl Field for SetItem {
    const LAYOUT: Layout = String::LAYOUT;

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        Ok(node.text().map_or_else(|| Self::Data(node.clone()), |text| Self::Text(text.into())))
    }

    fn to_node(&self) -> Node {
        match self {
            Self::Text(text) => text.to_node(),
            Self::Data(node) => node.clone(),
        }
    }

    fn is_zero(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_empty())
    }
}

record! {
    /// A template whose fields a release takes, apart from some.
    Inherit {
        template: String = "template",
        except: Vec<String> = "except",
    }
}

record! {
    /// A chart that is added to a release's own.
    Dependency {
        chart: String = "chart" always,
        version: String = "version" always,
        alias: String = "alias" always,
    }
}

record! {
    /// An item of `trackResources`.
    TrackedResource {
        kind: String = "kind",
        name: String = "name",
        namespace: String = "namespace",
    }
}
