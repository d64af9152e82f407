//! The operator's own credentials, which no image and no bundle may hold.

use std::path::Path;

use caulk_base::Diagnostic;
use caulk_engine::Cluster;
use caulk_pack::Forbidden;

use crate::bundle::Key;
use crate::settings::Settings;

/// Collects the credentials in `~/.ssh` and in `folder`, the logins of recorded clusters, and the
/// trusted signer.
pub(crate) fn of_operator(settings: &Settings, folder: &Path) -> Result<Forbidden, Diagnostic> {
    let mut forbidden = Forbidden::new(settings.home.as_deref());
    forbidden.add_folder(folder);
    // A key or a record that cannot be read is reported by the commands that need it.
    if let Ok(Some(signer)) = Key::default().signer(settings) {
        forbidden.add_signer(signer);
    }
    let context = crate::cluster::context(settings)?;
    for name in Cluster::names(&context).unwrap_or_default() {
        if let Ok(logins) = Cluster::open(&context, &name).and_then(|it| it.secrets().logins()) {
            forbidden.add_logins(&logins, &format!("the cluster {name}"));
        }
    }
    Ok(forbidden)
}
