//! `uninstall`: images with their apps, or apps alone.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, did_you_mean};
use caulk_plan::{Goal, Operation};
use caulk_spec::{Ssh, edit};

use super::{Editor, Intent, joined};

impl Editor<'_> {
    pub(super) fn uninstall(
        &mut self,
        images: &[String],
        apps: &[String],
        login: &Ssh,
    ) -> Result<Intent, Diagnostic> {
        let mut spec = self.spec_with(login);
        let mut goal = Goal::of(Operation::Remove);
        for name in apps {
            let installed = || self.record.apps.iter().map(|app| app.name.as_str());
            if !installed().any(|installed| installed == name) {
                return Err(Diagnostic::error(format!("no app named {name} is installed"))
                    .help(did_you_mean(name, installed())));
            }
            edit::remove_app(&mut spec, name);
            goal.apps.insert(name.clone());
        }
        for name in images {
            goal.images.insert(self.the_entry_named(name)?);
        }
        let staying = self.record.images.keys().filter(|id| !goal.images.contains(*id));
        let held_elsewhere: BTreeSet<String> = staying.flat_map(|id| self.apps_of(id)).collect();
        for id in &goal.images {
            let mut own = self.apps_of(id);
            own.retain(|app| !held_elsewhere.contains(app));
            edit::remove_image(&mut spec, id, &own);
            // If it is run again, it comes from the command line, and no file's omission removes it.
            edit::remove_image(&mut self.record.last_file, id, &own);
        }
        self.want(spec)?;
        Ok(Intent {
            goal,
            description: format!("uninstall {}", joined(images.iter().chain(apps))),
            ..Intent::default()
        })
    }

    fn the_entry_named(&self, name: &str) -> Result<String, Diagnostic> {
        let mut ids = self.ids_named(name);
        if ids.len() > 1 {
            return Err(Diagnostic::error(format!(
                "{name} is installed more than once: as {}",
                joined(&ids)
            ))
            .help("name one of those"));
        }
        ids.pop().ok_or_else(|| {
            let help = if self.record.apps.iter().any(|app| app.name == name) {
                format!("to delete the app, use --app {name}")
            } else {
                did_you_mean(name, self.record.images.keys().map(String::as_str))
            };
            Diagnostic::error(format!("the cluster has no image {name}")).help(help)
        })
    }
}
