//! The top level of a helmfile.

use std::collections::BTreeMap;

use caulk_yaml::Node;

use super::record::record;
use super::{Hook, Release};

record! {
    /// One part of a helmfile, or all of its parts and bases laid over each other.
    Spec {
        helm_binary: String = "helmBinary",
        kustomize_binary: String = "kustomizeBinary",
        values: Vec<Node> = "values",
        environments: BTreeMap<String, EnvironmentSpec> = "environments",
        bases: Vec<String> = "bases",
        helm_defaults: HelmDefaults = "helmDefaults",
        helmfiles: Vec<SubHelmfile> = "helmfiles",
        kube_context: String = "kubeContext",
        namespace: String = "namespace",
        chart: String = "chart",
        repositories: Vec<Repository> = "repositories",
        common_labels: BTreeMap<String, String> = "commonLabels",
        releases: Vec<Release> = "releases",
        /// The settings of `doctor`, which no other command reads.
        llm: BTreeMap<String, Node> = "llm",
        api_versions: Vec<String> = "apiVersions",
        kube_version: String = "kubeVersion",
        hooks: Vec<Hook> = "hooks",
        templates: BTreeMap<String, Release> = "templates" always,
        default_inherit: Vec<String> = "defaultInherit",
        missing_file_handler: Option<String> = "missingFileHandler",
        missing_file_handler_config: Option<MissingFileConfig> = "missingFileHandlerConfig",
        lock_file_path: String = "lockFilePath",
    }
}

record! {
    /// An entry of `environments`.
    EnvironmentSpec {
        values: Vec<Node> = "values",
        secrets: Vec<String> = "secrets",
        kube_context: String = "kubeContext",
        missing_file_handler: Option<String> = "missingFileHandler",
        missing_file_handler_config: Option<MissingFileConfig> = "missingFileHandlerConfig",
        merge_strategy: String = "mergeStrategy",
    }
}

record! {
    /// What holds for each release that does not say otherwise.
    HelmDefaults {
        kube_context: String = "kubeContext",
        args: Vec<String> = "args",
        diff_args: Vec<String> = "diffArgs",
        sync_args: Vec<String> = "syncArgs",
        template_args: Vec<String> = "templateArgs",
        verify: bool = "verify" always,
        keyring: String = "keyring",
        enable_dns: bool = "enableDNS" always,
        skip_schema_validation: Option<bool> = "skipSchemaValidation",
        devel: bool = "devel" always,
        wait: bool = "wait" always,
        wait_retries: i64 = "waitRetries" always,
        wait_for_jobs: bool = "waitForJobs" always,
        timeout: i64 = "timeout" always,
        recreate_pods: bool = "recreatePods" always,
        force: bool = "force" always,
        atomic: bool = "atomic" always,
        rollback_on_failure: bool = "rollbackOnFailure",
        cleanup_on_fail: bool = "cleanupOnFail",
        force_conflicts: bool = "forceConflicts" always,
        history_max: Option<i64> = "historyMax",
        create_namespace: Option<bool> = "createNamespace",
        skip_crds: bool = "skipCRDs",
        skip_deps: bool = "skipDeps" always,
        skip_refresh: bool = "skipRefresh" always,
        reuse_values: bool = "reuseValues" always,
        post_renderer: Option<String> = "postRenderer",
        post_renderer_args: Vec<String> = "postRendererArgs",
        cascade: Option<String> = "cascade",
        suppress_output_line_regex: Vec<String> = "suppressOutputLineRegex",
        disable_auto_detected_kube_version_for_diff: Option<bool> = "disableAutoDetectedKubeVersionForDiff",
        disable_validation: Option<bool> = "disableValidation",
        disable_openapi_validation: Option<bool> = "disableOpenAPIValidation",
        insecure_skip_tls_verify: bool = "insecureSkipTLSVerify",
        plain_http: bool = "plainHttp",
        delete_wait: bool = "deleteWait",
        delete_timeout: i64 = "deleteTimeout",
        sync_release_labels: Option<bool> = "syncReleaseLabels",
        take_ownership: Option<bool> = "takeOwnership",
        server_side: Option<String> = "serverSide",
        track_mode: String = "trackMode",
        helm_stuck_grace: i64 = "helmStuckGrace",
    }
}

record! {
    /// A chart repository or an OCI registry.
    Repository {
        name: String = "name",
        url: String = "url",
        ca_file: String = "caFile",
        cert_file: String = "certFile",
        key_file: String = "keyFile",
        username: String = "username",
        password: String = "password",
        registry_config: String = "registryConfig",
        managed: String = "managed",
        oci: bool = "oci",
        verify: bool = "verify",
        keyring: String = "keyring",
        pass_credentials: bool = "passCredentials",
        skip_tls_verify: bool = "skipTLSVerify",
        plain_http: bool = "plainHttp",
    }
}

record! {
    /// An item of `helmfiles`.
    SubHelmfile {
        path: String = "path",
        selectors: Vec<String> = "selectors",
        selectors_inherited: bool = "selectorsInherited",
        inherits: Vec<String> = "inherits",
        values: Vec<Node> = "values",
    }
}

record! {
    /// What else counts as a missing file.
    MissingFileConfig {
        ignore_missing_git_branch: bool = "ignoreMissingGitBranch",
    }
}
