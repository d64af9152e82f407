//! The fields that layer a file. Loading consumes them, so these types exist only for the schema.
#![expect(dead_code, reason = "only the schema is made from them")]

use std::collections::BTreeMap;

use schemars::JsonSchema;

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct Layering {
    /// Files that this part is laid over, in order.
    bases: Option<Vec<String>>,
    /// What `--environment` chooses from.
    environments: Option<BTreeMap<String, Option<Environment>>>,
    /// State values below those of any environment.
    values: Option<Vec<Values>>,
    /// Files that each add hosts, images or apps to this one.
    clusterfiles: Option<Vec<SubFile>>,
    missing_file_handler: Option<MissingFileHandler>,
    missing_file_handler_config: Option<MissingFileHandlerConfig>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, rename_all = "camelCase")]
struct Environment {
    values: Option<Vec<Values>>,
    /// SOPS files of values.
    secrets: Option<Vec<String>>,
    /// `override`, or `fallback` for the first file to win.
    merge_strategy: Option<String>,
    missing_file_handler: Option<MissingFileHandler>,
    missing_file_handler_config: Option<MissingFileHandlerConfig>,
}

/// A file of values, or the values themselves.
#[derive(JsonSchema)]
#[schemars(untagged)]
enum Values {
    File(String),
    Given(serde_json::Map<String, serde_json::Value>),
}

/// A path, a pattern or a remote address, or that with settings.
#[derive(JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
enum SubFile {
    Path(String),
    #[schemars(rename_all = "camelCase")]
    Entry {
        path: String,
        /// State values over those of the file that names it.
        values: Option<Vec<Values>>,
        missing_file_handler: Option<MissingFileHandler>,
    },
}

/// What a file of values that does not exist gives.
#[derive(JsonSchema)]
enum MissingFileHandler {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, rename_all = "camelCase")]
struct MissingFileHandlerConfig {
    ignore_missing_git_branch: Option<bool>,
}
