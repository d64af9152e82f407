//! The env options of a command line.

use caulk_base::{Diagnostic, did_you_mean};
use caulk_spec::edit::EnvChange;
use caulk_spec::{Assignment, Entry, Env, Spec};

use crate::Observer;

#[derive(Clone, Debug, Default)]
pub struct EnvRequest {
    /// For each image of the command.
    pub change: EnvChange,
    /// For the one image that is named.
    pub of_images: Vec<(String, Assignment)>,
    pub once: Env,
}

impl EnvRequest {
    /// Changes what the entries `ids` remember.
    pub fn apply_to(
        &self,
        spec: &mut Spec,
        ids: &[String],
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let chosen = || spec.image.iter().filter(|entry| ids.iter().any(|id| id == entry.id()));
        if let Some((name, _)) =
            self.of_images.iter().find(|(name, _)| !chosen().any(|entry| entry.answers_to(name)))
        {
            return Err(Diagnostic::error(format!(
                "--image-env names {name}, which is not an image of this command"
            ))
            .help(did_you_mean(name, ids.iter().map(String::as_str))));
        }
        for key in
            self.change.unset.iter().filter(|key| !chosen().any(|entry| entry.env.contains(key)))
        {
            let warning = Diagnostic::warning(format!(
                "--unset {key} does nothing: that key is not remembered"
            ));
            let is_shared = spec.env.contains(key);
            observer.notice(&if is_shared {
                warning.help("it is in the Clusterfile's spec.env; remove it there")
            } else {
                warning
            });
        }
        for entry in spec.image.iter_mut().filter(|entry| ids.iter().any(|id| id == entry.id())) {
            self.change.apply_to(&mut entry.env);
            entry.env.overlay(&self.only_for(entry));
        }
        Ok(())
    }

    fn only_for(&self, entry: &Entry) -> Env {
        self.of_images
            .iter()
            .filter(|(name, _)| entry.answers_to(name))
            .map(|(_, assignment)| assignment.clone())
            .collect()
    }

    /// What this command line sets for an entry, to be remembered.
    pub(super) fn set_for(&self, entry: &Entry) -> Env {
        Env::layered([&self.change.set, &self.only_for(entry)])
    }

    /// The keys of an entry that this command line does not itself give.
    pub(super) fn remembered<'a>(&self, entry: &'a Entry) -> Vec<&'a str> {
        let given = Env::layered([&self.set_for(entry), &self.once]);
        entry.env.keys().filter(|key| !given.contains(key)).collect()
    }
}
