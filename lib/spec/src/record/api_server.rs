//! The Kubernetes that a kubeconfig leads to, where caulk did not install it.

use serde::{Deserialize, Serialize};

use super::{Record, StepKey, StepKind};
use crate::is_default;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiServer {
    /// The UID of the Namespace `kube-system`, unless the kubeconfig's user may not read it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uid: Option<String>,
    /// The URL at which it was last reached.
    pub server: String,
    /// The context through which it was last reached.
    pub context: String,
    /// That context's namespace, which holds the recorded objects that name none.
    pub namespace: String,
}

impl ApiServer {
    /// The key of the API server that the host's own kubeconfig leads to.
    pub const USUAL: &str = "";

    /// The key of the API server of an app, or of an image's command, whose env names a kubeconfig.
    pub fn key_of(step: &StepKey) -> String {
        key(step.image.as_deref().unwrap_or_default(), step.app.as_deref())
    }
}

fn key(image: &str, app: Option<&str>) -> String {
    app.map_or_else(|| image.to_owned(), |app| format!("{image} {app}"))
}

impl Record {
    /// Forgets what a launch or a command did in a Kubernetes that has since been rebuilt, so that
    /// it runs again and nothing is deleted on its account.
    pub fn forget_work_in_kubernetes(&mut self, step: &StepKey) {
        for kind in [StepKind::Run, StepKind::Launch, StepKind::Delete] {
            self.steps.remove(&StepKey { kind, ..step.clone() });
        }
        let (Some(image), Some(name)) = (&step.image, &step.app) else { return };
        if let Some(app) = self.apps.iter_mut().find(|app| app.is(image, name)) {
            app.created.clear();
            app.delete_cmds.clear();
        }
    }

    pub(super) fn forget_unused_api_servers(&mut self) {
        let of_apps = self.apps.iter().map(|app| key(&app.image, Some(&app.name)));
        let used: Vec<String> = of_apps.chain(self.images.keys().cloned()).collect();
        self.api_servers.retain(|key, _| key == ApiServer::USUAL || used.contains(key));
    }
}
