//! The password of the site's registry, which a bundle leaves out.

use caulk_base::Diagnostic;
use caulk_registry::client::Credential;
use caulk_spec::{ExternalRegistry, Secret, Spec};

use super::Editor;

impl Editor<'_> {
    /// A file that names only the user gets that user's password from `caulk login`, or else the
    /// one that the cluster has. No other user's login is taken, since it goes into the cluster.
    pub(super) fn complete_registry_login(&self, spec: &mut Spec) -> Result<(), Diagnostic> {
        let lacks_password =
            |it: &&mut ExternalRegistry| it.username.is_some() && it.password.is_none();
        let Some(registry) = spec.registry.external_registry.as_mut().filter(lacks_password) else {
            return Ok(());
        };
        let host = registry.host().parse()?;
        let path = registry.path();
        for file in &self.context.registries.auth_files {
            if let Some(Credential::Password { user, password }) =
                file.find(&host, path.trim_start_matches('/'))?
                && registry.username.as_ref() == Some(&user)
            {
                registry.password = Some(Secret::Typed(password));
                return Ok(());
            }
        }
        let recorded = self.record.spec.registry.external_registry.as_ref();
        let same =
            recorded.filter(|it| it.host() == registry.host() && it.username == registry.username);
        registry.password = same.and_then(|it| it.password.clone());
        Ok(())
    }
}
