//! `caulk init`.

mod apps;
mod files;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use caulk_base::output::{self, Content};
use caulk_base::{Diagnostic, Source, shell};
use caulk_image::Reference;
use clap::Args;

use self::apps::App;
use crate::images::parse_new_name;
use crate::settings::Settings;
use crate::{Outcome, terminal};

/// Write a starting Kubefile and Clusterfile for the charts and manifests in a folder
///
/// Each Helm chart, helmfile, kustomization and folder of manifests becomes an app of one image.
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk init\n  caulk init deploy -t shop:1.0")]
pub(crate) struct Init {
    /// The folder to look in, and to write to
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// The image's name [default: the folder's, at 0.1.0]
    #[arg(short, long, value_name = "NAME", value_parser = parse_new_name)]
    tag: Option<Reference>,

    /// Overwrite the files if they exist
    #[arg(short, long)]
    force: bool,
}

impl Init {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        let folder = fs_err::canonicalize(&self.folder).map_err(Diagnostic::from_io)?;
        let name = apps::name_of(&folder);
        let apps = apps::find(&folder, &settings.limits)?;
        if apps.is_empty() {
            let message = format!("{} holds no chart and no manifest", folder.display());
            let help = "name a folder with a Chart.yaml, a helmfile, a kustomization or manifests";
            return Err(Diagnostic::error(message).help(help).into());
        }
        let image = self.tag.as_ref().map_or(format!("{name}:0.1.0"), ToString::to_string);
        let mut texts = vec![
            ("Kubefile", files::kubefile(&apps)?),
            ("Clusterfile", files::clusterfile(&name, &image, &apps)),
        ];
        if apps.iter().any(App::is_whole_folder) {
            let patterns = files::ignored(&own_patterns(&folder, settings)?);
            texts.push(("Kubefile.containerignore", patterns));
        }
        self.write(&texts)?;
        self.tell(&apps, &image, &texts);
        Ok(ExitCode::SUCCESS)
    }

    /// If one file is in the way, none is written.
    fn write(&self, texts: &[(&str, String)]) -> Result<(), Diagnostic> {
        let mut paths = texts.iter().map(|(name, _)| self.folder.join(name));
        if let Some(path) = paths.find(|path| path.symlink_metadata().is_ok() && !self.force) {
            return Err(Diagnostic::error(format!("{} exists", path.display()))
                .help("nothing was written; give --force to overwrite it"));
        }
        texts.iter().try_for_each(|(name, text)| {
            output::write(&self.folder.join(name), text.as_bytes(), Content::Plain)
        })
    }

    fn tell(&self, apps: &[App], image: &str, texts: &[(&str, String)]) {
        for app in apps {
            terminal::say(&format!("Found the app {}: {} in {}", app.name, app.kind, app.place()));
        }
        let names: Vec<&str> = texts.iter().map(|(name, _)| *name).collect();
        terminal::say(&format!("Wrote {}.\n", names.join(", ")));
        terminal::say("Say in the Clusterfile where the apps are to run. Then:");
        if self.folder != Path::new(".") {
            terminal::say(&format!("  cd {}", shell::quote(&self.folder.to_string_lossy())));
        }
        terminal::say(&format!("  caulk build -t {image} .\n  caulk plan\n  caulk apply"));
    }
}

/// The patterns that a build of the folder would have gone by, which the new file takes the place of.
fn own_patterns(folder: &Path, settings: &Settings) -> Result<String, Diagnostic> {
    let names = ["Kubefile.dockerignore", ".containerignore", ".dockerignore"];
    let Some(path) = names.iter().map(|name| folder.join(name)).find(|path| path.is_file()) else {
        return Ok(String::new());
    };
    Ok(Source::read(&path, settings.limits.file_bytes)?.text().to_owned())
}
