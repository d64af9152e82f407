//! `cert --alt-names`.

use caulk_base::Diagnostic;
use caulk_plan::Goal;

use super::{Editor, Intent, joined};

const KEY: &str = "CertSANS";

impl Editor<'_> {
    /// The names go to the rootfs' entry, since a change of `spec.env` would run every image again.
    pub(super) fn alt_names(&mut self, names: &[String]) -> Result<Intent, Diagnostic> {
        let mut spec = self.record.spec.clone();
        let is_rootfs = |id: &str| self.record.images.get(id).is_some_and(|image| image.is_rootfs);
        let Some(rootfs) = spec.image.iter_mut().find(|entry| is_rootfs(entry.id())) else {
            return Err(Diagnostic::error("the cluster's Spec has no rootfs image")
                .help("finish its reset, or run the rootfs again"));
        };
        let known = rootfs.env.iter().filter(|(key, _)| *key == KEY);
        let mut list: Vec<String> = known.flat_map(|(_, items)| items).cloned().collect();
        for name in names.iter().map(|name| name.trim()) {
            if name.is_empty() {
                return Err(Diagnostic::error("--alt-names holds an empty name"));
            }
            if !list.iter().any(|known| known == name) {
                list.push(name.to_owned());
            }
        }
        rootfs.env.set(KEY, &list);
        let goal = Goal { images: [rootfs.id().to_owned()].into(), ..Goal::default() };
        self.want(spec)?;
        Ok(Intent { goal, description: format!("cert {}", joined(names)), ..Intent::default() })
    }
}
