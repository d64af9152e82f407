//! Renders an image's files for a host, by applying Configs, `appFiles` and templates.

mod app_file;
mod config;
mod documents;
mod folder;
mod kustomization;
mod process;
mod secret;
mod template;

use caulk_base::{Diagnostic, Limits, RelPath};
use caulk_image::App;
use caulk_spec::{AppFile, Config, Env};
use caulk_template::Fixed;

pub(crate) use app_file::arguments_of;
pub(crate) use config::{check_configs, configs_for};
pub(crate) use folder::Folder;
pub(crate) use template::{template_data, template_of};

use crate::Image;

/// The inputs from which an image's files are rendered.
#[derive(Clone, Copy)]
pub(crate) struct Rendering<'a> {
    image: &'a Image,
    env: &'a Env,
    fixed: Fixed,
    limits: &'a Limits,
}

impl<'a> Rendering<'a> {
    pub(crate) fn new(image: &'a Image, env: &'a Env, fixed: Fixed, limits: &'a Limits) -> Self {
        Self { image, env, fixed, limits }
    }

    /// Renders one app's folder, or all that lies outside the apps' folders.
    ///
    /// Changes are made in order. A template is rendered just before the first change to its
    /// output, or else last, so a change may aim at either.
    pub(crate) fn render(
        self,
        app: Option<&App>,
        configs: &[Config],
        files: &[AppFile],
    ) -> Result<Folder<'a>, Diagnostic> {
        let mut folder = Folder::new(self, app);
        for file in files {
            folder.take_arguments(file).map_err(|error| error.at(file.file_path.span.as_ref()))?;
        }
        for config in configs {
            if folder.covers(&config.path) {
                folder.apply_config(config).map_err(|error| error.at(config.path.span.as_ref()))?;
            }
        }
        for file in files {
            folder.apply_app_file(file).map_err(|error| error.at(file.file_path.span.as_ref()))?;
        }
        folder.render_templates()?;
        Ok(folder)
    }

    /// Renders only the file at `path`, which need not exist.
    pub(crate) fn render_one(
        self,
        path: &RelPath,
        configs: &[Config],
    ) -> Result<Folder<'a>, Diagnostic> {
        let mut folder = Folder::new(self, None);
        let paths = [Some(path.clone()), template::template_of(path)];
        for config in
            configs.iter().filter(|it| paths.iter().flatten().any(|path| *path == **it.path))
        {
            folder.apply_config(config).map_err(|error| error.at(config.path.span.as_ref()))?;
        }
        folder.render_pending(path)?;
        Ok(folder)
    }
}
