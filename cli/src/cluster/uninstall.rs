//! `caulk uninstall`.

use caulk_base::Diagnostics;
use caulk_engine::Request;
use clap::Args;

use super::options::{DryRun, Execution, Login, Which};
use crate::settings::Settings;

/// Delete an image's apps, last first, and remove the image; or delete single apps
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk uninstall shop\n  caulk uninstall --app web --yes")]
pub(crate) struct Uninstall {
    /// The images' names or ids
    #[arg(value_name = "IMAGE", required_unless_present = "apps", conflicts_with = "apps")]
    images: Vec<String>,

    /// An app to delete; its image stays
    #[arg(long = "app", value_name = "NAME", value_delimiter = ',')]
    apps: Vec<String>,

    #[command(flatten)]
    which: Which,

    /// The same as --yes
    #[arg(short, long)]
    force: bool,

    #[command(flatten)]
    dry_run: DryRun,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    login: Login,
}

impl Uninstall {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let request =
            Request::Uninstall { images: self.images, apps: self.apps, login: self.login.ssh() };
        let context = self.execution.kubeconfig.context(settings)?;
        let has_yes = self.execution.yes || self.force;
        let cluster = self.dry_run.open_chosen(&context, &self.which, has_yes)?;
        self.dry_run.change(cluster, request, &self.execution, self.force)
    }
}
