//! `kustomize create`.

use std::path::Path;
use std::process::ExitCode;

use caulk_kustomize::Disk;
use caulk_kustomize::edit::{Editor, Metadata, Name, PathList};
use clap::Args;

use super::options::BuildFlags;
use crate::settings::Settings;
use crate::{Outcome, terminal};

/// Start a kustomization in this folder
#[derive(Args)]
#[command(
    visible_alias = "init",
    after_help = "Examples:\n  caulk kustomize create --autodetect\n  \
                  caulk kustomize create --resources ../base --namespace staging"
)]
pub(super) struct Create {
    /// Files, folders, patterns or remote addresses, with commas between
    #[arg(long, value_name = "PATHS", value_delimiter = ',')]
    resources: Vec<String>,

    /// Add the files in this folder that hold Kubernetes objects
    #[arg(long)]
    autodetect: bool,

    /// With --autodetect: those below it too
    #[arg(long)]
    recursive: bool,

    /// Set namespace
    #[arg(long)]
    namespace: Option<String>,

    /// Set namePrefix
    #[arg(long, value_name = "PREFIX")]
    nameprefix: Option<String>,

    /// Set nameSuffix
    #[arg(long, value_name = "SUFFIX", allow_hyphen_values = true)]
    namesuffix: Option<String>,

    /// Set commonLabels, with commas between
    #[arg(long, value_name = "KEY:VALUE", value_delimiter = ',')]
    labels: Vec<String>,

    /// Set commonAnnotations, with commas between
    #[arg(long, value_name = "KEY:VALUE", value_delimiter = ',')]
    annotations: Vec<String>,
}

impl Create {
    pub(super) fn run(mut self, settings: &Settings) -> Outcome {
        for list in [&mut self.resources, &mut self.labels, &mut self.annotations] {
            list.retain(|item| !item.is_empty());
        }
        let options = BuildFlags::default().options(settings)?;
        let mut editor = Editor::create(&Disk, Path::new("."), &options)?;
        editor.add_matching(PathList::Resources, &self.resources)?;
        if self.autodetect {
            editor.detect_resources(self.recursive);
        }
        let names = [
            (Name::Prefix, self.nameprefix),
            (Name::Suffix, self.namesuffix),
            (Name::Namespace, self.namespace),
        ];
        for (name, value) in names {
            editor.set_name(name, &value.unwrap_or_default());
        }
        editor.add_metadata(Metadata::Labels, &self.labels, true)?;
        editor.add_metadata(Metadata::Annotations, &self.annotations, true)?;
        editor.save()?.iter().for_each(terminal::report);
        Ok(ExitCode::SUCCESS)
    }
}
