//! Reads sealer's Application document.

use caulk_yaml::{Node, Spanned};
use serde::Deserialize;

use super::reader::Reader;
use super::shorthand::{drop_unset, items};
use crate::{AppFile, AppSpec, Content, Delete, Env, InnerPath, Launch, Spec, ValueType};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Application {
    cmds: Vec<String>,
    launch_apps: Vec<Spanned<String>>,
    configs: Vec<AppConfig>,
}

#[derive(Deserialize)]
struct AppConfig {
    name: Spanned<String>,
    #[serde(default)]
    env: Env,
    #[serde(default)]
    launch: Launch,
    #[serde(default)]
    delete: Delete,
    #[serde(default)]
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    path: Spanned<InnerPath>,
    #[serde(default)]
    data: Content,
    #[serde(default)]
    strategy: Strategy,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Strategy {
    #[default]
    Overwrite,
    Merge,
}

impl Application {
    pub(super) fn read(document: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        let mut spec = document.get("spec").cloned().unwrap_or_default();
        for config in items(&mut spec, "configs") {
            reader.review_env(config);
            items(config, "files").for_each(|file| drop_unset(file, &["strategy"]));
        }
        reader.decode(&spec)
    }

    /// Adds the Application to a Spec. The Cluster's own commands and app names win, as in sealer.
    pub(super) fn add_to(self, spec: &mut Spec) {
        if spec.command.is_empty() {
            spec.command = self.cmds;
        }
        if spec.app_names.is_none() && !self.launch_apps.is_empty() {
            spec.app_names = Some(self.launch_apps);
        }
        spec.apps.extend(self.configs.into_iter().map(|config| AppSpec {
            app_name: config.name,
            env: config.env,
            app_files: config.files.into_iter().map(AppFile::from).collect(),
            launch: config.launch,
            ready: Default::default(),
            delete: config.delete,
            configure_only: true,
        }));
    }
}

impl From<File> for AppFile {
    fn from(file: File) -> Self {
        let value_type = match file.strategy {
            Strategy::Overwrite => ValueType::Raw,
            Strategy::Merge => ValueType::Section,
        };
        Self { file_path: file.path, values: file.data, value_type, pre_processor: None }
    }
}
