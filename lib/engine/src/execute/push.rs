//! Pushes carried container images from this machine to the site's registry.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use caulk_base::Diagnostic;
use caulk_image::Reference;
use caulk_plan::Push;
use caulk_registry::client::{self, Credential, Published, Registries};

use super::Executor;
use super::failure::Failure;
use crate::Progress;

impl Executor<'_> {
    /// Its progress is shown under `host`, whose launches it serves.
    pub(super) fn push(&self, host: &str, push: &Push) -> Result<(), Failure> {
        let context = self.supplies.context;
        let mut registries = context.registries.clone();
        registries.http.trust.skips_verification = push.insecure;
        if let Some(login) = &push.login {
            let password = self.supplies.password(login)?;
            registries.credential =
                Some(Credential::Password { user: login.username.clone(), password });
        }

        let targets: BTreeMap<&Reference, &Reference> =
            push.names.iter().map(|(name, target)| (name, target)).collect();
        let target = |name: &Reference| {
            let unplanned = || Diagnostic::error(format!("the plan has no place for {name}"));
            targets.get(name).map(|&target| target.clone()).ok_or_else(unplanned)
        };
        let [sent, total] = [AtomicU64::new(0), AtomicU64::new(0)];
        let count = |progress| {
            match progress {
                client::Progress::Planned(bytes) => total.fetch_add(bytes, Ordering::Relaxed),
                client::Progress::Moved(bytes) => sent.fetch_add(bytes, Ordering::Relaxed),
            };
            let [sent, total] = [&sent, &total].map(|it| it.load(Ordering::Relaxed));
            self.observer.progress(Progress::Sending { host, sent, total });
        };
        let tell = |event: Published<'_>| match event {
            Published::Image(name) => {
                self.observer.progress(Progress::Status { host, text: &format!("pushed {name}") });
            }
            Published::Warning(warning) => self.observer.notice(&warning),
        };
        registries.push_carried(&context.store, &push.image, &target, &count, &tell)?;
        // A pinned name may have neither its tag nor its digest at the site, as the push has said.
        let mut tagged = push.names.iter().filter(|(_, name)| name.digest().is_none());
        if let Some((_, name)) = tagged.next().filter(|_| push.is_pulled_anonymously) {
            require_anonymous_pull(registries, name)?;
        }
        Ok(())
    }
}

/// The operator's stored login may have made the push, and Pods do not have that.
fn require_anonymous_pull(registries: Registries, name: &Reference) -> Result<(), Diagnostic> {
    let anonymous = Registries { credential: None, auth_files: Vec::new(), ..registries };
    let repository = anonymous.to_pull(&name.clone().into());
    repository.and_then(|it| it.require(name.tag().unwrap_or_default())).map_err(|error| {
        error.context(format_args!("Pods would have no login for {name}")).help(
            "give externalRegistry a `username` or a `pullSecret`, or `nodeLogin: true` if the \
             nodes have a login of their own",
        )
    })
}
